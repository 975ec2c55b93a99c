//! Ordering against other libraries. Each test waits for the later work first, which the fake driver then runs first if it may.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream, DevicePtr, DevicePtrMut, result::memcpy_dtod_async};
use kernel_runtime::{
    Device, Grid, Queue, Result, Stream,
    dlpack::Abi,
    nccl::{Communicator, Reduce},
};

use crate::{CUDA, assert_fails, copy, with_driver};

/// Runs `test` on cudarc's default stream, where cudarc tracks nothing, on the per-thread one that candle uses, and on
/// a new one.
pub(crate) fn with_cudarc(test: impl Fn(Arc<CudaStream>) -> Result<()>) {
    with_driver(CUDA, "working", || {
        let context = CudaContext::new(0).unwrap();
        test(context.default_stream())?;
        test(context.per_thread_stream())?;
        test(context.new_stream().unwrap())
    });
}

#[test]
fn a_slice_of_cudarc_is_handed_over_and_back() {
    with_cudarc(|stream| {
        let dev = Device::cuda(0)?;
        let (ours, mut seen) = (dev.stream()?, dev.zeros(1)?);
        let (source, mut target) = (stream.clone_htod(&[1u8]).unwrap(), stream.alloc_zeros(1).unwrap());
        copy(&source, &mut seen).launch(&ours, 1)?;
        assert_eq!(seen.to_vec()?, [1], "our read follows its write");
        copy(&dev.upload(&[2])?, &mut target).launch(&ours, 1)?;
        assert_eq!(stream.clone_dtoh(&target).unwrap(), [2], "its read follows our write");
        ours.fill(&mut target, 3)?;
        assert_eq!(stream.fork().unwrap().clone_dtoh(&target).unwrap(), [3], "and so does one on a third stream");
        copy(&target, &mut seen).launch(&ours, 1)?;
        drop(target);
        stream.synchronize().unwrap();
        assert_eq!(seen.to_vec()?, [3], "it is freed after our read");
        assert_fails(copy(&source, &mut Device::cuda(1)?.zeros(1)?).launch(&Device::cuda(1)?, 1), "another device");
        assert_fails(ours.record(|on| on.copy(&mut seen, &source)), "a graph must keep its memory alive");
        Ok(())
    });
}

#[test]
fn a_buffer_is_lent_to_cudarc_whether_or_not_we_know_its_stream() {
    with_cudarc(|stream| {
        for dev in [Device::cuda(0)?, Device::from_cudarc(&stream)?].into_iter().rev() {
            let (ours, mut buffer, mut theirs) = (dev.stream()?, dev.zeros(1)?, stream.alloc_zeros(1).unwrap());
            ours.fill(&mut buffer, 1u8)?;
            stream.memcpy_dtod(&buffer, &mut theirs).unwrap();
            ours.fill(&mut buffer, 2)?;
            assert_eq!([buffer.to_vec()?, stream.clone_dtoh(&theirs).unwrap()], [[2], [1]]);
            stream.memcpy_dtod(&theirs, &mut buffer).unwrap();
            assert_eq!(buffer.to_vec()?, [1], "our read follows its write");
            stream.memcpy_dtod(&buffer, &mut theirs).unwrap();
            drop(buffer);
            ours.synchronize()?;
            stream.synchronize().unwrap();
        }
        Ok(())
    });
}

#[test]
fn a_wait_while_a_pointer_is_lent_does_not_end_the_loan() {
    with_cudarc(|stream| {
        let dev = Device::from_cudarc(&stream)?;
        let (mut from, mut to, mut spare) = (dev.upload(&[5u8])?, dev.zeros::<u8>(1)?, dev.zeros(1)?);
        {
            let ((source, _read), (target, _written)) = (from.device_ptr(&stream), to.device_ptr_mut(&stream));
            copy(&from, &mut spare).launch(&dev, 1)?;
            dev.synchronize()?;
            // SAFETY: each has that byte.
            unsafe { memcpy_dtod_async(target, source, 1, stream.cu_stream()).unwrap() };
        }
        dev.stream()?.fill(&mut from, 6)?;
        assert_eq!([from.to_vec()?, to.to_vec()?], [[6], [5]]);
        Ok(())
    });
}

#[test]
fn an_adopted_stream_is_kept_until_it_is_idle_and_no_longer() {
    with_driver(CUDA, "working", || {
        let (context, mut buffer) = (CudaContext::new(0).unwrap(), Device::cuda(0)?.zeros(1)?);
        let adopt = || {
            let stream = context.new_stream().unwrap();
            Ok::<_, kernel_runtime::Error>((Device::from_cudarc(&stream)?, Arc::downgrade(&stream)))
        };
        let (dev, first) = adopt()?;
        copy(&[4], &mut buffer).launch(&dev, Grid::new(13, 1))?;
        drop((dev, adopt()?));
        assert!(first.upgrade().is_some());
        assert_fails(buffer.to_vec(), "got 91");
        assert_fails(Device::cuda(0)?.synchronize(), "got 91");
        let (dev, _) = adopt()?;
        assert!(first.upgrade().is_none());
        drop(buffer);
        dev.synchronize()
    });
}

#[test]
fn a_tensor_is_handed_over_on_its_stream() {
    with_cudarc(|stream| {
        let dev = Device::cuda(0)?;
        // SAFETY: its keeper keeps it alive.
        let theirs = unsafe { Stream::from_raw(&dev, stream.cu_stream() as usize, stream.clone())? };
        // The legacy default stream stands for the per-thread one.
        let handle = Some(stream.cu_stream() as usize).filter(|&handle| handle != 2).unwrap_or(0);
        assert_eq!(theirs.raw_stream(), handle);
        let (producer, worker) = (dev.stream()?, dev.stream()?);
        let (mut buffer, mut seen) = (producer.zeros(1)?, dev.zeros(1)?);
        producer.fill(&mut buffer, 1u8)?;
        // SAFETY: it was handed over on that stream, and the buffer is left alone meanwhile.
        let import = |buffer: &mut kernel_runtime::Buffer<u8>| unsafe {
            buffer.view_mut([1])?.to_dlpack(&theirs, Abi::Versioned)?.import::<u8>(&theirs)
        };
        let mut tensor = import(&mut buffer)?;
        copy(&tensor.slice()?, &mut seen).launch(&worker, 1)?;
        assert_eq!(seen.to_vec()?, [1]);
        worker.fill(&mut tensor.slice_mut()?, 2)?;
        drop(tensor);
        assert_eq!(buffer.to_vec()?, [2]);

        let tensor = import(&mut buffer)?;
        producer.copy(&mut seen, &buffer)?;
        copy(&tensor.slice()?, &mut seen).launch(&worker, 1)?;
        drop((buffer, tensor));
        [producer, theirs].iter().try_for_each(Stream::synchronize)?;
        assert_eq!(seen.to_vec()?, [2], "it is freed after the consumer's work");
        Ok(())
    });
}

#[test]
fn nccl_is_ordered_with_launches_and_passes_on_their_panics() {
    with_driver(CUDA, "working", || {
        let mut world = Communicator::from_env()?;
        let dev = world.device().clone();
        let (a, b, [mut x, mut y, mut z]) = (dev.stream()?, dev.stream()?, [(); 3].map(|()| dev.zeros(1).unwrap()));
        copy(&[8], &mut x).launch(&a, 1)?;
        world.all_gather(&b, &mut y, &x)?;
        world.exchange(&a, (&y, 0), (&mut z, 0))?;
        assert_eq!(z.to_vec()?, [8]);
        copy(&[9], &mut x).launch(&a, Grid::new(13, 1))?;
        world.all_gather(&b, &mut y, &x)?;
        assert_fails(y.to_vec(), "got 91");
        assert_fails(
            world.all_reduce(&a, &mut z, Reduce::Sum),
            "NCCL failed to queue an operation: invalid usage\nthe details",
        );
        Ok(())
    });
}
