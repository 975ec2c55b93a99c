//! The functions that cudarc calls and the runtime does not.

use super::*;

pub(super) fn copy(to: usize, from: usize, size: usize, stream: usize) {
    driver().queue(stream, Work::Copy { to, from, size })
}

functions! {
    has_context;
    fn cuDevicePrimaryCtxRelease_v2(_: i32) {}
    fn cuCtxSynchronize() {}
    fn cuStreamDestroy_v2(stream: usize) { driver().destroyed.push(stream) }
    fn cuMemAllocAsync(address: *mut usize, size: usize, stream: usize) {
        return driver().allocate(address, size, Some(stream))
    }
    fn cuMemcpyDtoDAsync_v2(to: usize, from: usize, size: usize, stream: usize) { copy(to, from, size, stream) }
    fn cuMemcpyHtoDAsync_v2(to: usize, from: *const u8, size: usize, stream: usize) {
        copy(to, std::slice::from_raw_parts(from, size).to_vec().leak().as_ptr() as usize, size, stream)
    }
    fn cuMemcpyDtoHAsync_v2(to: usize, from: usize, size: usize, stream: usize) {
        copy(to, from, size, stream);
        let mark = driver().mark(stream);
        return driver().wait(mark)
    }
}
