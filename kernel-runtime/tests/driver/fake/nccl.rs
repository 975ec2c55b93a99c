//! An NCCL whose ranks exchange nothing. With several ranks, an all-gather waits on the GPU for one that never comes, and a
//! receive waits on the host to connect to it. Only an abort ends those waits. A broadcast ends by itself.

use std::{thread, time::{Duration, Instant}};

use super::{cudarc::copy, *};

const REMOTE_ERROR: u32 = 6;
const IN_PROGRESS: u32 = 7;

struct Comm {
    context: usize,
    ranks: i32,
    is_connecting: bool,
}

#[repr(C)]
struct Id([u8; 128]);

/// The contexts whose GPU waits for another rank.
static STUCK: Mutex<Vec<usize>> = Mutex::new(Vec::new());

thread_local!(static SENT: Cell<usize> = const { Cell::new(0) });
thread_local!(static GROUP_STATUS: Cell<u32> = const { Cell::new(0) });

fn is_stuck(context: usize) -> bool {
    STUCK.lock().unwrap().contains(&context)
}

/// Blocks while this thread's GPU waits for another rank. A wait that would last for ever ends the process instead.
pub(super) fn wait_for_ranks() {
    let start = Instant::now();
    while is_stuck(CONTEXT.get()) {
        assert!(start.elapsed() < Duration::from_secs(60), "a rank waits for ever");
        thread::sleep(Duration::from_millis(5));
    }
}

fn join(ranks: i32, id: Id) -> *mut Comm {
    assert_eq!(id.0, [7; 128]);
    boxed(Comm { context: CONTEXT.get(), ranks, is_connecting: false })
}

functions! {
    has_context;
    fn ncclGetUniqueId(id: *mut [u8; 128]) { *id = [7; 128] }
    fn ncclCommInitRankConfig(comm: *mut *mut Comm, ranks: i32, id: Id, rank: i32, config: *const [u32; 5]) {
        assert!((0..ranks).contains(&rank));
        assert_eq!(*config, [24, 0, 0xcafebeef, 21400, 0]);
        *comm = join(ranks, id);
        return IN_PROGRESS
    }
    fn ncclCommGetAsyncError(comm: *mut Comm, status: *mut u32) {
        *status = match &*comm {
            comm if mode("network fault") && is_stuck(comm.context) => REMOTE_ERROR,
            comm if comm.is_connecting => IN_PROGRESS,
            _ => 0,
        }
    }
    fn ncclCommAbort(comm: *mut Comm) {
        let comm = Box::from_raw(comm);
        STUCK.lock().unwrap().retain(|&context| context != comm.context)
    }
    fn ncclCommDestroy(comm: *mut Comm) {
        // In this mode another rank has aborted its communicator, and so never takes part in an orderly end.
        assert!(!mode("ends together"), "an orderly end waits for ever");
        wait_for_ranks();
        drop(Box::from_raw(comm))
    }
    fn ncclGroupStart | ncclBroadcast() {}
    fn ncclGroupEnd() { return GROUP_STATUS.take() }
    fn ncclAllReduce() { return 5 }
    fn ncclAllGather(from: usize, to: usize, size: usize, _: i32, comm: *mut Comm, stream: usize) {
        if (*comm).ranks > 1 {
            STUCK.lock().unwrap().push(CONTEXT.get());
        }
        copy(to, from, size, stream)
    }
    fn ncclSend(from: usize) { SENT.set(from) }
    fn ncclRecv(to: usize, size: usize, _: i32, _: i32, comm: *mut Comm, stream: usize) {
        if (*comm).ranks == 1 {
            copy(to, SENT.get(), size, stream);
        } else {
            (*comm).is_connecting = true;
            GROUP_STATUS.set(IN_PROGRESS);
        }
    }
}

#[no_mangle]
extern "C" fn ncclGetErrorString(status: u32) -> *const c_char {
    if status == REMOTE_ERROR { c"remote error" } else { c"invalid usage" }.as_ptr()
}

#[no_mangle]
extern "C" fn ncclGetLastError(_: usize) -> *const c_char {
    c"the details".as_ptr()
}
