//! The part of `nccl.h` that we use, from a library that is found at run time.

use std::{
    ffi::{CStr, c_char, c_int, c_uint},
    sync::LazyLock,
};

use kernel_tools::{Library, function_table};

use super::{Failure, RankId};
use crate::{
    Error, Result,
    backend::RawStream,
    hardware::{Address, Handle},
};

/// The header's `ncclResult_t`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Status(c_int);

impl Status {
    pub(super) const SUCCESS: Self = Self(0);
    pub(super) const IN_PROGRESS: Self = Self(7);

    pub(super) fn is_error(self) -> bool {
        self != Self::SUCCESS && self != Self::IN_PROGRESS
    }
}

/// The header's `ncclUint8`.
pub(super) const BYTES: c_int = 1;

/// The header's `ncclUniqueId`.
#[repr(C)]
pub(super) struct Id(pub(super) [u8; 128]);

/// The header's `ncclConfig_t`, as version 2.14 has it. Later versions go by its size and version, and fill in the
/// rest.
#[repr(C)]
pub(super) struct Config {
    size: usize,
    magic: c_uint,
    version: c_uint,
    blocking: c_int,
    /// Padding that is the next field in later versions, where the least `int` means the default.
    undefined: c_int,
}

function_table! {
    /// The functions of `nccl.h`, which every version from 2.14 on has. In earlier versions a call could block, and
    /// then could not be aborted.
    pub(super) struct Api {
        fn ncclGetErrorString(status: Status) -> *const c_char;
        fn ncclGetLastError(comm: Handle) -> *const c_char;
        fn ncclGetUniqueId(id: *mut Id) -> Status;
        fn ncclCommInitRankConfig(comm: *mut Handle, ranks: c_int, id: Id, rank: c_int, config: *mut Config) -> Status;
        fn ncclCommGetAsyncError(comm: Handle, status: *mut Status) -> Status;
        fn ncclCommAbort(comm: Handle) -> Status;
        fn ncclCommDestroy(comm: Handle) -> Status;
        fn ncclGroupStart() -> Status;
        fn ncclGroupEnd() -> Status;
        fn ncclAllReduce(from: Address, to: Address, len: usize, ty: c_int, op: c_int, comm: Handle, on: RawStream) -> Status;
        fn ncclBroadcast(from: Address, to: Address, len: usize, ty: c_int, root: c_int, comm: Handle, on: RawStream) -> Status;
        fn ncclAllGather(from: Address, to: Address, len: usize, ty: c_int, comm: Handle, on: RawStream) -> Status;
        fn ncclSend(from: Address, len: usize, ty: c_int, peer: c_int, comm: Handle, on: RawStream) -> Status;
        fn ncclRecv(to: Address, len: usize, ty: c_int, peer: c_int, comm: Handle, on: RawStream) -> Status;
    }
}

static LIBRARY: LazyLock<Result<Api>> =
    LazyLock::new(|| Api::load(Library::Nccl.load()?).map_err(|missing| Error::no_function("NCCL", missing)));

impl Api {
    pub(super) fn get() -> Result<&'static Self> {
        LIBRARY.as_ref().map_err(Clone::clone)
    }

    /// Starts to make a communicator on this thread's GPU.
    pub(super) fn start_joining(&self, comm: &mut Handle, rank_id: RankId, id: Id) -> Status {
        let (rank, ranks) = (rank_id.rank as c_int, rank_id.ranks as c_int);
        let mut config = Config {
            size: size_of::<Config>(),
            magic: 0xcafe_beef,
            version: 21400,
            blocking: 0,
            undefined: c_int::MIN,
        };
        // SAFETY: it writes only the handle, and copies the configuration.
        unsafe { self.ncclCommInitRankConfig(comm, ranks, id, rank, &mut config) }
    }

    /// Gives back a status that is no error.
    pub(super) fn check(&self, status: Status, action: &'static str) -> Result<Status> {
        if !status.is_error() {
            return Ok(status);
        }
        // SAFETY: each gives a string for any argument, which lasts at least until NCCL's next failure.
        let [meaning, detail] = unsafe {
            [self.ncclGetErrorString(status), self.ncclGetLastError(Handle::default())]
                .map(|text| CStr::from_ptr(text).to_string_lossy())
        };
        Err(Failure::Nccl { action, reason: format!("{meaning}\n{detail}").trim_end().to_owned() }.into())
    }
}
