//! Streams that another library is capturing into a graph.

use cudarc::driver::{
    CudaContext, CudaStream,
    result::stream::end_capture,
    sys::{self, CUstreamCaptureMode},
};
use kernel_runtime::{Device, Queue, Stream, dlpack::Abi, nccl::Communicator};

use crate::{CUDA, assert_fails, copy, with_driver};

const REFUSAL: &str = "another library is capturing this stream";

fn while_captured(stream: &CudaStream, work: impl FnOnce()) {
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED).unwrap();
    work();
    // SAFETY: the stream is being captured.
    unsafe { end_capture(stream.cu_stream()) }.unwrap();
}

#[test]
fn work_on_a_captured_stream_is_refused() {
    with_driver(CUDA, "working", || {
        let (stream, mut world) = (CudaContext::new(0).unwrap().new_stream().unwrap(), Communicator::from_env()?);
        let dev = Device::from_cudarc(&stream)?;
        // SAFETY: its keeper keeps it alive.
        let theirs = unsafe { Stream::from_raw(&dev, dev.raw_stream(), stream.clone())? };
        let (ours, from, mut to) = (dev.stream()?, dev.upload(&[4u8])?, dev.zeros::<u8>(1)?);
        let graph = ours.record(|on| copy(&from, &mut to).launch(on, 1))?;
        while_captured(&stream, || {
            assert_fails(copy(&from, &mut to).launch(&theirs, 1), REFUSAL);
            assert_fails(graph.launch(&theirs), REFUSAL);
            assert_fails(theirs.fill(&mut to, 1), REFUSAL);
            assert_fails(theirs.zeros::<u8>(1), REFUSAL);
            assert_fails(theirs.event(), REFUSAL);
            assert_fails(theirs.synchronize(), REFUSAL);
            assert_fails(dev.synchronize(), REFUSAL);
            assert_fails(world.all_gather(&theirs, &mut to, &from), REFUSAL);
            assert_fails(from.view([1]).and_then(|view| view.to_dlpack(&theirs, Abi::Versioned)), REFUSAL);
            // This would have to follow the work that zeroed `to`, which only an event on the captured stream could mark.
            assert_fails(copy(&from, &mut to).launch(&ours, 1), REFUSAL);
            copy(&from, &mut ours.zeros(1).unwrap()).launch(&ours, 1).unwrap();
        });
        copy(&from, &mut to).launch(&theirs, 1)?;
        assert_eq!(to.to_vec()?, [4]);
        Ok(())
    });
}

#[test]
fn so_is_work_on_a_stream_of_ours_that_another_library_captures() {
    with_driver(CUDA, "working", || {
        let dev = Device::cuda(0)?;
        let (ours, from, mut to) = (dev.stream()?, dev.upload(&[4u8])?, dev.upload(&[0u8])?);
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the stream is alive.
        unsafe { sys::cuStreamBeginCapture_v2(ours.raw_stream() as _, mode) }.result().unwrap();
        assert_fails(copy(&from, &mut to).launch(&ours, 1), REFUSAL);
        Ok(())
    });
}

#[test]
fn a_buffer_that_is_dropped_in_a_capture_is_freed_after_it() {
    with_driver(CUDA, "working", || {
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        let dev = Device::from_cudarc(&stream)?;
        let (free, buffer) = (dev.memory()?.free, dev.zeros::<u8>(1000)?);
        while_captured(&stream, || drop(buffer));
        dev.synchronize()?;
        dev.synchronize()?;
        assert_eq!(dev.memory()?.free, free);
        Ok(())
    });
}
