//! cudarc's memory and streams on a real GPU. The driver's tests check each ordering against a fake one.

use std::error::Error;

use cudarc::driver::{CudaContext, result::stream::end_capture, sys::CUstreamCaptureMode};
use kernel_runtime::{Arg, Queue, prelude::*};

use crate::support::{alone, assert_fails, nvidia_gpu};

/// Takes some milliseconds, so that work that is not ordered overtakes it.
#[kernel]
fn add_slowly(from: &[u32], to: &mut [u32]) {
    let i = global_idx().x;
    if i < to.len() {
        let noise = (0..1_000_000).fold(from[i] | 1, |x: u32, _| x.wrapping_mul(x) ^ 2);
        to[i] += from[i] + u32::from(noise == 0);
    }
}

#[test]
fn work_is_ordered_in_both_directions() -> Result<(), Box<dyn Error>> {
    let Some(best) = nvidia_gpu() else { return Ok(()) };
    for context in [CudaContext::new(0)?, CudaContext::new_non_primary(0, 0)?] {
        for (stream, stranger) in [
            (context.default_stream(), None),
            (context.per_thread_stream(), None),
            (context.new_stream()?, Some(context.new_stream()?)),
        ] {
            let dev = Device::from_cudarc(&stream)?;
            // The legacy default stream stands for the per-thread one.
            let handle = Some(stream.cu_stream() as usize).filter(|&handle| handle != 2).unwrap_or(0);
            assert_eq!((dev == best, dev.raw_stream()), (context.is_primary(), handle));
            let (ours, mut theirs, mut buffer) =
                (dev.stream()?, stream.clone_htod(&[1u32, 2])?, dev.upload(&[10, 20])?);
            add_slowly(&buffer, &mut theirs).launch(&ours, 2)?;
            assert_eq!(stranger.as_ref().unwrap_or(&stream).clone_dtoh(&theirs)?, [11, 22]);
            add_slowly(&theirs, &mut buffer).launch(&ours, 2)?;
            drop(theirs);
            let mut copy = stream.clone_dtod(&buffer)?;
            assert_eq!(stranger.as_ref().unwrap_or(&stream).clone_dtoh(&buffer)?, [21, 42]);

            let (first, mut second) = copy.split_at_mut(1);
            add_slowly(&first, &mut second).launch(&dev, 1)?;
            stream.memcpy_dtod(&copy, &mut buffer)?;
            assert_eq!((buffer.to_vec()?, copy.with_slice(|it| it.to_vec())??), (vec![21, 63], vec![21, 63]));
            assert_fails(ours.record(|on| add_slowly(&copy, &mut buffer).launch(on, 2)), "only borrowed");
        }
    }
    Ok(())
}

#[test]
fn a_panic_that_cudarc_has_waited_for_is_returned_by_the_next_launch() {
    let Some(_) = nvidia_gpu() else { return };
    alone(&[], || {
        let context = CudaContext::new(0).unwrap();
        for stream in [context.default_stream(), context.per_thread_stream(), context.new_stream().unwrap()] {
            let (dev, mut theirs) = (Device::from_cudarc(&stream)?, stream.clone_htod(&[1u32, 2]).unwrap());
            add_slowly(&[5], &mut theirs).launch(&dev, 2)?;
            stream.synchronize().unwrap();
            assert_fails(add_slowly(&[5, 6], &mut theirs).launch(&dev, 2), "the len is 1 but the index is 1");
            add_slowly(&[5, 6], &mut theirs).launch(&dev, 2)?;
            assert_eq!(stream.clone_dtoh(&theirs).unwrap()[1], 8);
        }
        Ok(())
    });
}

#[test]
fn a_thread_can_end_with_a_free_queued_behind_its_launch() {
    let Some(_) = nvidia_gpu() else { return };
    alone(&[], || {
        let stream = CudaContext::new(0).unwrap().per_thread_stream();
        let (dev, mut ours) = (Device::from_cudarc(&stream)?, Device::cuda(0)?.zeros::<u32>(1)?);
        let work = || add_slowly(&stream.clone_htod(&[7u32]).unwrap(), &mut ours).launch(&dev, 1);
        std::thread::scope(|scope| scope.spawn(work).join()).unwrap()?;
        assert_eq!(ours.to_vec()?, [7]);
        Ok(())
    });
}

#[test]
fn a_launch_is_refused_while_cudarc_captures_its_stream() {
    let Some(_) = nvidia_gpu() else { return };
    alone(&[], || {
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        let dev = Device::from_cudarc(&stream)?;
        let (from, mut to) = (dev.upload(&[1u32])?, dev.zeros::<u32>(1)?);
        add_slowly(&from, &mut to).launch(&dev, 1)?;
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        assert_fails(add_slowly(&from, &mut to).launch(&dev, 1), "another library is capturing this stream");
        drop(from);
        // SAFETY: the stream is being captured. This fails if the refusal has spoiled the capture.
        unsafe { end_capture(stream.cu_stream()) }.unwrap();
        assert_eq!(to.to_vec()?, [1]);
        Ok(())
    });
}

#[test]
fn measuring_launches_leaves_another_librarys_capture_alone() {
    let Some(_) = nvidia_gpu() else { return };
    alone(&[], || {
        let (dev, theirs) = (Device::cuda(0)?, CudaContext::new(0).unwrap().new_stream().unwrap());
        let (ours, from, mut to) = (dev.stream()?, dev.zeros(4096)?, dev.zeros(4096)?);
        let (launched, first) = kernel_runtime::trace(|| add_slowly(&from, &mut to).launch(&ours, 4096));
        launched.and_then(|()| ours.synchronize())?;
        assert_eq!(first[0].reason(), kernel_runtime::Reason::Trial);
        // The next launch asks the driver for that trial's time.
        theirs.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        let (launched, second) = kernel_runtime::trace(|| add_slowly(&from, &mut to).launch(&ours, 4096));
        // SAFETY: the stream is being captured.
        unsafe { end_capture(theirs.cu_stream()) }.unwrap();
        assert_eq!(second[0].timings().len(), 1);
        launched.and_then(|()| ours.synchronize())
    });
}
