//! The operations on GPUs, by the part of `nccl.h` that we use, from a library that is found at run time.

use std::{
    ffi::{CStr, c_char, c_int},
    sync::LazyLock,
};

use kernel_tools::Library;

use super::{
    Failure, Operation, Seat,
    meeting::{Links, broadcast},
};
use crate::{
    Device, Result,
    backend::{Address, RawStream},
    engine::Access,
    gpu::Handle,
    stream::Target,
    table::table,
};

/// `ncclResult_t`.
type Status = c_int;

/// `ncclUint8`.
const BYTES: c_int = 1;

/// `ncclUniqueId`.
#[repr(C)]
pub(super) struct Id([u8; 128]);

table! {
    /// Every version from 2.13 on has these.
    Api, "NCCL" {
        fn ncclGetErrorString(status: Status) -> *const c_char;
        fn ncclGetLastError(comm: Handle) -> *const c_char;
        fn ncclGetUniqueId(id: *mut Id) -> Status;
        fn ncclCommInitRank(comm: *mut Handle, ranks: c_int, id: Id, rank: c_int) -> Status;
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

static API: LazyLock<Result<Api>> = LazyLock::new(|| Api::load(Library::Nccl.load()?));

impl Api {
    fn check(&self, status: Status, action: &'static str) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: each gives a string for any argument, which lasts at least until NCCL's next failure.
        let [meaning, detail] = unsafe {
            [(self.ncclGetErrorString)(status), (self.ncclGetLastError)(Handle::default())]
                .map(|text| CStr::from_ptr(text).to_string_lossy())
        };
        Err(Failure::Nccl { action, reason: format!("{meaning}\n{detail}").trim_end().to_owned() }.into())
    }
}

pub(super) struct Nccl {
    api: &'static Api,
    device: Device,
    comm: Handle,
}

impl Nccl {
    pub(super) fn new(device: &Device, seat: Seat, meet: impl FnOnce() -> Result<Links, Failure>) -> Result<Self> {
        device.compute_capability().ok_or_else(|| Failure::NeedsNvidia { device: device.clone() })?;
        let (api, links) = (API.as_ref().map_err(Clone::clone)?, meet()?);
        let (mut id, mut comm) = (Id([0; _]), Handle::default());
        device.engine.backend.enter()?;
        if seat.rank == 0 {
            // SAFETY: it writes only the id.
            api.check(unsafe { (api.ncclGetUniqueId)(&mut id) }, "start")?;
        }
        broadcast(&links, seat, 0, &mut id.0)?;
        // SAFETY: it writes only the handle, and the GPU is this thread's.
        let status = unsafe { (api.ncclCommInitRank)(&mut comm, seat.ranks as c_int, id, seat.rank as c_int) };
        api.check(status, "join the ranks")?;
        Ok(Self { api, device: device.clone(), comm })
    }

    /// The queue and the memory are its device's.
    pub(super) fn run(&mut self, on: Target<'_>, operation: &Operation<'_>) -> Result<()> {
        let (api, comm, slices) = (self.api, self.comm, operation.slices());
        let uses = slices.iter().zip([Access::Read, Access::Write]);
        let uses = uses.filter_map(|(slice, access)| Some((&**slice.as_ref()?.span.allocation, access)));
        let [(from, sent), (to, received)] = slices.map(|it| it.map_or((0, 0), |it| (it.span.start, it.len())));
        // SAFETY: each address has that many bytes, and the engine orders the work. Nothing else uses the communicator.
        on.device.engine.host(on.stream, uses, |stream| unsafe {
            let status = match operation {
                Operation::AllReduce { reduction: it, .. } => {
                    (api.ncclAllReduce)(to, to, received / it.element, it.type_code, it.op_code(), comm, stream)
                }
                Operation::Broadcast { root, .. } => {
                    (api.ncclBroadcast)(to, to, received, BYTES, *root as c_int, comm, stream)
                }
                Operation::AllGather { .. } => (api.ncclAllGather)(from, to, sent, BYTES, comm, stream),
                Operation::Exchange { send, receive } => {
                    // A group must be ended whatever happens in it.
                    let statuses = [
                        (api.ncclGroupStart)(),
                        send.map_or(0, |(_, peer)| (api.ncclSend)(from, sent, BYTES, peer as c_int, comm, stream)),
                        receive
                            .as_ref()
                            .map_or(0, |it| (api.ncclRecv)(to, received, BYTES, it.1 as c_int, comm, stream)),
                        (api.ncclGroupEnd)(),
                    ];
                    statuses.into_iter().find(|&status| status != 0).unwrap_or(0)
                }
            };
            api.check(status, "queue an operation")
        })
    }
}

impl Drop for Nccl {
    fn drop(&mut self) {
        if self.device.engine.backend.enter().is_ok() {
            // SAFETY: nothing uses it again, and NCCL waits for what it has queued.
            unsafe { (self.api.ncclCommDestroy)(self.comm) };
        }
    }
}
