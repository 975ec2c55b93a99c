//! The operations on GPUs, through NCCL.

use std::{ffi::c_int, time::Duration};

use super::{
    Failure, Operation, RankId,
    api::{Api, BYTES, Id},
    call_history::{Call, Transfer},
    links::{Links, broadcast},
    peers::Peers,
    rendezvous::failed,
    watchdog::Watchdog,
};
use crate::{
    Device, Error, Result,
    engine::{Access, LateError},
    submit::Target,
};

pub(super) struct Nccl {
    api: &'static Api,
    watchdog: Watchdog,
}

impl Nccl {
    pub(super) fn new(
        device: &Device,
        rank_id: RankId,
        timeout: Duration,
        meet: impl FnOnce() -> Result<Links, Failure>,
    ) -> Result<Self> {
        device.compute_capability().ok_or_else(|| Failure::NeedsNvidia { device: device.clone() })?;
        // The ranks meet even if this one lacks NCCL, so that the others hear of it at once.
        let (api, links) = (Api::get(), meet());
        let (api, links, backend, mut id) = (api?, links?, &*device.engine.backend, Id([0; _]));
        backend.enter()?;
        if rank_id.rank == 0 {
            // SAFETY: it writes only the id.
            api.check(unsafe { api.ncclGetUniqueId(&mut id) }, "start")?;
        }
        broadcast(&links, rank_id, 0, &mut id.0)?;
        let peers = Peers::new(links).map_err(failed("watch the other ranks".into()))?;
        // A lone rank waits for nobody.
        let timeout = if rank_id.ranks == 1 { Duration::MAX } else { timeout };
        let watchdog = Watchdog::start(api, backend, peers, timeout, |comm| api.start_joining(comm, rank_id, id))?;
        Ok(Self { api, watchdog })
    }

    /// Fails every later call with this error, and fails the other ranks' operations with this rank.
    pub(super) fn abort(&self, error: &Error) {
        self.watchdog.abort(error);
    }

    /// Queues an operation. The queue and the memory must be those of this rank's device.
    pub(super) fn run(&mut self, on: Target<'_>, operation: &Operation<'_>) -> Result<()> {
        let (api, slices, error) = (self.api, operation.slices(), LateError::default());
        let uses = slices.iter().zip([Access::Read, Access::Write]);
        let uses = uses.filter_map(|(slice, access)| Some((&**slice.as_ref()?.span.allocation, access)));
        let [(from, sent), (to, received)] = slices.map(|it| it.map_or((0, 0), |it| (it.span.start, it.len())));
        let call = match operation {
            Operation::AllReduce { reduction: it, .. } => {
                Call::AllReduce { bytes: received, type_code: it.type_code, op_code: it.op_code() }
            }
            Operation::Broadcast { root, .. } => Call::Broadcast { bytes: received, root: *root },
            Operation::AllGather { .. } => Call::AllGather { bytes: sent },
            Operation::Exchange { send, receive } => Call::Exchange {
                send: send.map(|it| Transfer { peer: it.1, bytes: sent }),
                receive: receive.as_ref().map(|it| Transfer { peer: it.1, bytes: received }),
            },
        };
        // SAFETY: each address has that many bytes, and the engine orders the work. Nothing else uses the communicator.
        let enqueue = |comm, stream| unsafe {
            match operation {
                Operation::AllReduce { reduction: it, .. } => {
                    api.ncclAllReduce(to, to, received / it.element, it.type_code, it.op_code(), comm, stream)
                }
                Operation::Broadcast { root, .. } => {
                    api.ncclBroadcast(to, to, received, BYTES, *root as c_int, comm, stream)
                }
                Operation::AllGather { .. } => api.ncclAllGather(from, to, sent, BYTES, comm, stream),
                Operation::Exchange { send, receive } => {
                    // A group must be ended whatever happens in it.
                    let statuses = [
                        Some(api.ncclGroupStart()),
                        send.map(|(_, peer)| api.ncclSend(from, sent, BYTES, peer as c_int, comm, stream)),
                        receive.as_ref().map(|it| api.ncclRecv(to, received, BYTES, it.1 as c_int, comm, stream)),
                    ];
                    let end = api.ncclGroupEnd();
                    statuses.into_iter().flatten().find(|status| status.is_error()).unwrap_or(end)
                }
            }
        };
        on.device.engine.submit_external(on.stream, uses, Some(error.clone()), |stream| {
            self.watchdog.queue(call, stream, error, |comm| enqueue(comm, stream))
        })
    }
}
