//! Panics whose results another library can see. It waits for the work by its own means, and no test synchronizes first.

use cudarc::driver::sys::CUresult;
use kernel_runtime::{Arg, Device, Grid, Queue, Stream, dlpack::Abi};

use crate::{assert_fails, copy, interop::with_cudarc};

const PANIC: &str = "got 91";

fn panicking() -> Grid {
    Grid::new(13, 1)
}

#[test]
fn the_next_call_on_a_borrowed_stream_returns_it_once() {
    with_cudarc(|stream| {
        let dev = Device::from_cudarc(&stream)?;
        let (from, mut to) = (dev.upload(&[1u8])?, dev.upload(&[0u8])?);
        let graph = dev.stream()?.record(|on| copy(&from, &mut on.zeros(1)?).launch(on, panicking()))?;
        for is_replay in [false, true] {
            match is_replay {
                false => copy(&from, &mut dev.zeros(1)?).launch(&dev, panicking())?,
                true => graph.launch(&dev)?,
            }
            copy(&from, &mut to).launch(&dev, 1).expect("it has not run yet, and nothing waits for it");
            stream.clone_dtoh(&stream.alloc_zeros::<u8>(1).unwrap()).unwrap();
            copy(&from, &mut to).launch(&dev.stream()?, 1).expect("this stream is ours alone");
            assert_fails(copy(&from, &mut to).launch(&Device::from_cudarc(&stream)?, 1), PANIC);
            copy(&from, &mut to).launch(&dev, 1)?;
        }
        Ok(())
    });
}

#[test]
fn waiting_for_the_stream_is_enough_for_it_to_be_known() {
    with_cudarc(|stream| {
        let dev = Device::from_cudarc(&stream)?;
        let (from, mut to) = (dev.upload(&[1u8])?, dev.upload(&[0u8])?);
        copy(&from, &mut to).launch(&dev, panicking())?;
        stream.synchronize().unwrap();
        assert_fails(dev.fill(&mut to, 2), PANIC);
        Ok(())
    });
}

#[test]
fn so_does_the_next_call_on_its_memory_whatever_the_stream() {
    with_cudarc(|stream| {
        let (dev, mut theirs) = (Device::cuda(0)?, stream.alloc_zeros::<u8>(1).unwrap());
        let (ours, from) = (dev.stream()?, dev.upload(&[1u8])?);
        copy(&from, &mut theirs).launch(&ours, panicking())?;
        stream.clone_dtoh(&theirs).unwrap();
        assert_fails(dev.fill(&mut theirs, 2), PANIC);

        // Here the panic is on memory and a stream of ours, and only its results are shared.
        let mut spoiled = ours.zeros::<u8>(1)?;
        copy(&from, &mut spoiled).launch(&ours, panicking())?;
        ours.copy(&mut theirs, &spoiled)?;
        assert_fails(theirs.with_slice(|it| it.to_vec())?, PANIC);
        ours.fill(&mut theirs, 2)
    });
}

#[test]
fn a_spoiled_buffer_is_not_exported() {
    with_cudarc(|stream| {
        let dev = Device::cuda(0)?;
        // SAFETY: its keeper keeps it alive.
        let theirs = unsafe { Stream::from_raw(&dev, stream.cu_stream() as usize, stream.clone())? };
        let (ours, mut buffer) = (dev.stream()?, dev.zeros::<u8>(1)?);
        copy(&[1], &mut buffer).launch(&ours, panicking())?;
        ours.event()?.wait()?;
        assert_fails(buffer.view([1])?.to_dlpack(&theirs, Abi::Versioned), PANIC);

        // This export comes too early to know, and the deleter has nobody to tell.
        copy(&[1], &mut buffer).launch(&ours, panicking())?;
        let tensor = buffer.view([1])?.to_dlpack(&theirs, Abi::Versioned)?;
        theirs.event()?.wait()?;
        drop(tensor);
        assert_fails(theirs.fill(&mut dev.zeros::<u8>(1)?, 1), PANIC);
        Ok(())
    });
}

#[test]
fn cudarc_fails_when_it_is_given_a_spoiled_buffer() {
    with_cudarc(|stream| {
        let dev = Device::cuda(0)?;
        let (ours, mut buffer) = (dev.stream()?, dev.zeros::<u8>(1)?);
        copy(&[1], &mut buffer).launch(&ours, panicking())?;
        let read = || stream.clone_dtoh(&buffer).and_then(|_| stream.context().check_err());
        // On a stream that we keep, the first read is queued before the launch has run.
        assert_eq!(read().and_then(|()| read()).unwrap_err().0, CUresult::CUDA_ERROR_ASSERT);
        assert_fails(ours.fill(&mut buffer, 1), PANIC);
        Ok(())
    });
}
