//! What cudarc needs beyond what we do, and an NCCL for one rank.

use super::*;

fn copy(to: usize, from: usize, size: usize, stream: usize) {
    driver().queue(stream, Work::Copy { to, from, size })
}

thread_local!(static SENT: Cell<usize> = const { Cell::new(0) });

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

    fn ncclGetUniqueId(id: *mut [u8; 128]) { *id = [7; 128] }
    fn ncclCommInitRank(comm: *mut usize, ranks: i32, id: Id, rank: i32) {
        assert_eq!((ranks, id.0, rank), (1, [7; 128], 0));
        *comm = 9
    }
    fn ncclCommDestroy | ncclGroupStart | ncclGroupEnd | ncclBroadcast() {}
    fn ncclAllReduce() { return 5 }
    fn ncclAllGather(from: usize, to: usize, size: usize, _: i32, _: usize, stream: usize) { copy(to, from, size, stream) }
    fn ncclSend(from: usize) { SENT.set(from) }
    fn ncclRecv(to: usize, size: usize, _: i32, _: i32, _: usize, stream: usize) { copy(to, SENT.get(), size, stream) }
}

#[repr(C)]
struct Id([u8; 128]);

#[no_mangle]
extern "C" fn ncclGetErrorString(_: i32) -> *const c_char {
    c"invalid usage".as_ptr()
}

#[no_mangle]
extern "C" fn ncclGetLastError(_: usize) -> *const c_char {
    c"the details".as_ptr()
}
