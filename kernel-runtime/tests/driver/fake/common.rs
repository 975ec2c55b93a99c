//! The functions that CUDA and HIP have under different names.

use super::*;

functions! {
    has_context;
    fn cuMemPoolSetAttribute | hipMemPoolSetAttribute(_: usize, attribute: u32, value: *const u32) {
        assert!([(4, TOTAL_MEMORY as u32 / 8), (3, 0)].contains(&(attribute, *value)), "the setting is not expected")
    }
    fn cuMemPoolTrimTo | hipMemPoolTrimTo(_: usize, _: usize) {}
    fn cuMemGetInfo_v2 | hipMemGetInfo(free: *mut usize, total: *mut usize) {
        (*free, *total) = (driver().free_memory(), TOTAL_MEMORY)
    }
    fn cuMemAllocFromPoolAsync(address: *mut usize, size: usize, pool: usize, stream: usize) {
        assert_eq!(pool, CONTEXT.get(), "the pool is another GPU's");
        return driver().allocate(address, size, Some(stream))
    }
    fn cuMemAlloc_v2 | hipMalloc(address: *mut usize, size: usize) { return driver().allocate(address, size, None) }
    fn cuMemFreeAsync(address: usize, stream: usize) { driver().queue(stream, Work::Free(address)) }
    fn cuMemFree_v2 | hipFree(address: usize) { driver().run(Work::Free(address)) }
    fn cuMemFreeHost | hipHostFree(address: usize) { driver().run(Work::Free(address)) }
    fn cuMemsetD8Async | hipMemsetD8Async(to: usize, word: u8, count: usize, stream: usize) {
        set(to, &[word], count, stream)
    }
    fn cuMemsetD16Async | hipMemsetD16Async(to: usize, word: u16, count: usize, stream: usize) {
        set(to, &word.to_le_bytes(), count, stream)
    }
    fn cuMemsetD32Async | hipMemsetD32Async(to: usize, word: u32, count: usize, stream: usize) {
        set(to, &word.to_le_bytes(), count, stream)
    }

    fn cuStreamCreate | hipStreamCreateWithFlags(stream: *mut usize, flags: u32) {
        *stream = driver().new_stream(flags)
    }
    fn cuStreamQuery | hipStreamQuery(stream: usize) {
        let mut driver = driver();
        assert!(driver.stream(stream).capture.is_none(), "a query has spoiled a capture");
        let mark = driver.mark(stream);
        driver.stream(stream).queries += 1;
        return if driver.stream(stream).queries % MOST_QUERIES == 0 { driver.wait(mark) } else { driver.query(mark) }
    }
    fn cuStreamSynchronize | hipStreamSynchronize(stream: usize) {
        assert!(driver().stream(stream).capture.is_none(), "a wait has spoiled a capture");
        let mark = driver().mark(stream);
        nccl::wait_for_ranks();
        return driver().wait(mark)
    }
    fn cuStreamWaitEvent | hipStreamWaitEvent(stream: usize, event: *mut Mark, _: u32) {
        hip::pool().follow((*event).stream, stream);
        driver().queue(stream, Work::Wait(*event))
    }
    fn cuEventCreate | hipEventCreateWithFlags(event: *mut *mut Mark, _: u32) { *event = boxed(Mark::default()) }
    fn cuEventDestroy_v2 | hipEventDestroy(event: *mut Mark) { drop(Box::from_raw(event)) }
    fn cuEventRecord | hipEventRecord(event: *mut Mark, stream: usize) {
        *event = driver().mark(stream)
    }
    fn cuEventQuery | hipEventQuery(event: *mut Mark) { return driver().query(*event) }
    fn cuEventSynchronize | hipEventSynchronize(event: *mut Mark) {
        nccl::wait_for_ranks();
        return driver().wait(*event)
    }
    fn cuEventElapsedTime | hipEventElapsedTime(milliseconds: *mut f32, start: *mut Mark, end: *mut Mark) {
        let driver = driver();
        let between = driver.streams.get(&(*end).stream).and_then(|it| it.work.get((*start).count..(*end).count));
        *milliseconds = between.into_iter().flatten().map(Work::milliseconds).sum();
        return driver.query(*start).max(driver.query(*end))
    }

    fn cuThreadExchangeStreamCaptureMode | hipThreadExchangeStreamCaptureMode(mode: *mut i32) {
        *mode = CAPTURE_MODE.replace(*mode)
    }
    fn cuStreamIsCapturing | hipStreamIsCapturing(stream: usize, status: *mut i32) {
        *status = driver().stream(stream).capture.is_some().into()
    }
    fn cuStreamBeginCapture_v2 | hipStreamBeginCapture(stream: usize, mode: u32) {
        assert_eq!(mode, 2, "the capture is not relaxed");
        assert!(driver().stream(stream).capture.replace(Vec::new()).is_none(), "the stream is being captured")
    }
    fn cuStreamEndCapture | hipStreamEndCapture(stream: usize, graph: *mut *mut Vec<Work>) {
        let Some(capture) = driver().stream(stream).capture.take() else { return CAPTURE_INVALIDATED };
        *graph = boxed(capture)
    }
    fn cuGraphInstantiateWithFlags | hipGraphInstantiateWithFlags(
        ready: *mut *mut Vec<Work>, graph: *mut Vec<Work>, _: u64
    ) {
        *ready = boxed((*graph).clone())
    }
    fn cuGraphLaunch | hipGraphLaunch(graph: *mut Vec<Work>, stream: usize) {
        let mut driver = driver();
        driver.stream(stream).work.extend_from_slice(&*graph);
        let end = driver.mark(stream);
        driver.replays.push((graph as usize, end))
    }
    fn cuGraphDestroy | hipGraphDestroy(graph: *mut Vec<Work>) { drop(Box::from_raw(graph)) }

    fn cuModuleGetFunction | hipModuleGetFunction(function: *mut usize, module: usize, name: *const c_char) {
        let name = CStr::from_ptr(name).to_str().unwrap();
        if name != "copy" && !driver().modules[module].1.contains(&format!(".entry {name}(")) {
            return 500;
        }
        *function = module
    }
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor | hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut i32, function: usize, block: i32, _: usize
    ) {
        // The module `192` takes twice the registers of any other.
        *blocks = if driver().modules[function].1 == "192" { 192 } else { 384 } / block
    }
}
