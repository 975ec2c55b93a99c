//! Collective operations between processes, each with its own GPU, through NVIDIA's NCCL.
//!
//! Start one process for each GPU with `mpirun`, `torchrun --no-python` or `srun`. Every rank makes the same calls in
//! the same order, with the same lengths. Each call is queued like a launch, and is ordered with other work on its
//! buffers.
//!
//! On the CPU and under the sanitizer, the ranks exchange their data over TCP instead, and each call waits.
//!
//! ```
//! use kernel_runtime::nccl::{Communicator, Reduce};
//!
//! # if kernel_runtime::Device::best()?.is_gpu() { return Ok(()) }
//! let mut world = Communicator::from_env()?;
//! let dev = world.device().clone();
//! let mut count = dev.upload(&[1u32])?;
//! world.all_reduce(&dev, &mut count, Reduce::Sum)?;
//! assert_eq!(count.to_vec()?, [world.ranks() as u32]);
//! # Ok::<(), kernel_runtime::Error>(())
//! ```

mod api;
mod call_history;
mod failure;
mod handshake;
mod launcher;
mod library;
mod links;
mod mesh;
mod peers;
mod reduce;
mod rendezvous;
mod watchdog;

use std::{fmt, net::ToSocketAddrs};

pub(crate) use self::failure::Failure;
pub use self::reduce::{Number, Reduce};
use self::{handshake::JobKey, library::Nccl, mesh::Mesh, reduce::Reduction, rendezvous::Rendezvous};
use crate::{Arg, ArgMut, Device, Element, Queue, Result, Slice, SliceMut, submit::Target};

/// One process's part in a group.
///
/// Dropping it waits for its operations, or aborts them if the thread is panicking. An operation that waits for a rank
/// that has failed or left is aborted too, and its error is then returned as a kernel's panic is, and by each later
/// call. So is one that has waited for ten minutes, or for as many seconds as `KERNEL_RANK_TIMEOUT` gives.
pub struct Communicator {
    device: Device,
    rank_id: RankId,
    transport: Transport,
}

/// A process's place among the others.
#[derive(Clone, Copy, Debug, PartialEq)]
struct RankId {
    rank: usize,
    ranks: usize,
}

enum Transport {
    Nccl(Nccl),
    Mesh(Mesh),
}

/// An operation that ranks do together, on bytes.
enum Operation<'a> {
    AllReduce {
        values: SliceMut<'a, u8>,
        reduction: Reduction,
    },
    Broadcast {
        values: SliceMut<'a, u8>,
        root: usize,
    },
    AllGather {
        all: SliceMut<'a, u8>,
        own: Slice<'a, u8>,
    },
    /// A send and a receive, each with its peer's rank.
    Exchange {
        send: Option<(Slice<'a, u8>, usize)>,
        receive: Option<(SliceMut<'a, u8>, usize)>,
    },
}

impl Communicator {
    /// Joins the processes that a launcher started. With no launcher, this is the only rank.
    ///
    /// Its device is the one that `KERNEL_DEVICE` names. If that has no number, a machine's processes take its GPUs in
    /// turn. The ranks meet on the loopback interface if all are on this machine, and otherwise at `MASTER_ADDR`. The
    /// port is the one after `MASTER_PORT`, or else 29501. Only processes of the launcher's job with the same
    /// `KERNEL_JOB_SECRET` can join.
    ///
    /// # Errors
    /// If a variable is malformed, and as for [`new`](Self::new).
    pub fn from_env() -> Result<Self> {
        let launch = launcher::Launch::from_env()?;
        let (device, key) = (Device::best_for(launch.local_rank)?, JobKey::new(&launch.job));
        let rendezvous = Rendezvous {
            rank_id: launch.rank_id,
            is_gpu: device.is_gpu(),
            key,
            is_named_from_afar: launch.has_host_name(),
        };
        Self::join(&device, &rendezvous, (&*launch.host, launch.port))
    }

    /// Joins `ranks` processes as `rank`, which counts from 0. Rank 0 listens at `address`, and the others connect to
    /// it.
    ///
    /// Only processes with the same `KERNEL_JOB_SECRET` can join. NCCL's own connections are not authenticated.
    ///
    /// # Errors
    /// If the ranks disagree or have not all come within five minutes, if NCCL is missing, or if the device is AMD's.
    pub fn new(device: &Device, rank: usize, ranks: usize, address: impl ToSocketAddrs) -> Result<Self> {
        let (rank_id, key) = (RankId { rank, ranks }, JobKey::new(&[]));
        Self::join(device, &Rendezvous { rank_id, is_gpu: device.is_gpu(), key, is_named_from_afar: false }, address)
    }

    fn join(device: &Device, rendezvous: &Rendezvous, address: impl ToSocketAddrs) -> Result<Self> {
        let (rank_id, timeout) = (rendezvous.rank_id, launcher::timeout()?);
        rank_id.check_peer(rank_id.rank)?;
        let meet = || rendezvous.connect(address);
        let transport = match device.is_gpu() {
            true => Transport::Nccl(Nccl::new(device, rank_id, timeout, meet)?),
            false => Transport::Mesh(Mesh::new(rank_id, meet()?, timeout)?),
        };
        Ok(Self { device: device.clone(), rank_id, transport })
    }

    /// The rank of this process, counted from 0.
    pub fn rank(&self) -> usize {
        self.rank_id.rank
    }

    /// The number of processes.
    pub fn ranks(&self) -> usize {
        self.rank_id.ranks
    }

    /// The device of this rank's buffers and queues.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Replaces each element by the result of `op` over all ranks.
    ///
    /// # Errors
    /// If the queue or the memory is not its device's, a graph is being recorded, or a rank has failed. Also if
    /// a kernel's panic has spoiled what this rank would send, which makes the other ranks fail too.
    pub fn all_reduce<T: Number>(
        &mut self,
        on: &(impl Queue + ?Sized),
        values: &mut (impl ArgMut<T> + ?Sized),
        op: Reduce,
    ) -> Result<()> {
        let reduction = Reduction::of::<T>(op);
        values.with_slice_mut(|values| {
            self.run(on.target(), Operation::AllReduce { values: values.cast()?, reduction })
        })?
    }

    /// Gives every rank the values of `root`.
    ///
    /// # Errors
    /// As for [`all_reduce`](Self::all_reduce). Also if there is no such rank, or `T` has padding or a `bool`.
    pub fn broadcast<T: Element>(
        &mut self,
        on: &(impl Queue + ?Sized),
        values: &mut (impl ArgMut<T> + ?Sized),
        root: usize,
    ) -> Result<()> {
        self.rank_id.check_peer(root)?;
        values.with_slice_mut(|values| self.run(on.target(), Operation::Broadcast { values: values.cast()?, root }))?
    }

    /// Fills `all` with each rank's `own`, in the order of the ranks.
    ///
    /// # Errors
    /// As for [`broadcast`](Self::broadcast), and unless `all` is as many times as long as there are ranks.
    pub fn all_gather<T: Element>(
        &mut self,
        on: &(impl Queue + ?Sized),
        all: &mut (impl ArgMut<T> + ?Sized),
        own: &(impl Arg<T> + ?Sized),
    ) -> Result<()> {
        if own.element_count().checked_mul(self.ranks()) != Some(all.element_count()) {
            let (all, own, ranks) = (all.element_count(), own.element_count(), self.ranks());
            return Err(Failure::GatherLength { all, own, ranks }.into());
        }
        all.with_slice_mut(|all| {
            own.with_slice(|own| self.run(on.target(), Operation::AllGather { all: all.cast()?, own: own.cast()? }))?
        })?
    }

    /// Sends to a rank that calls [`receive`](Self::receive). The queue's later work may wait until it does.
    ///
    /// # Errors
    /// As for [`broadcast`](Self::broadcast), and if `to` is this rank.
    pub fn send<T: Element>(
        &mut self,
        on: &(impl Queue + ?Sized),
        values: &(impl Arg<T> + ?Sized),
        to: usize,
    ) -> Result<()> {
        self.rank_id.check_other(to)?;
        values.with_slice(|it| {
            self.run(on.target(), Operation::Exchange { send: Some((it.cast()?, to)), receive: None })
        })?
    }

    /// Receives what a rank sends.
    ///
    /// # Errors
    /// As for [`send`](Self::send).
    pub fn receive<T: Element>(
        &mut self,
        on: &(impl Queue + ?Sized),
        values: &mut (impl ArgMut<T> + ?Sized),
        from: usize,
    ) -> Result<()> {
        self.rank_id.check_other(from)?;
        values.with_slice_mut(|it| {
            self.run(on.target(), Operation::Exchange { send: None, receive: Some((it.cast()?, from)) })
        })?
    }

    /// Sends to one rank while it receives from another, so that ranks in a ring do not wait for each other for ever.
    /// Both may be this rank.
    ///
    /// # Errors
    /// As for [`broadcast`](Self::broadcast), and if only one of them is this rank.
    pub fn exchange<T: Element>(
        &mut self,
        on: &(impl Queue + ?Sized),
        (outgoing, to): (&(impl Arg<T> + ?Sized), usize),
        (incoming, from): (&mut (impl ArgMut<T> + ?Sized), usize),
    ) -> Result<()> {
        if [to, from] != [self.rank(); 2] {
            self.rank_id.check_other(to).and(self.rank_id.check_other(from))?;
        } else if outgoing.element_count() != incoming.element_count() {
            let (to, from) = (incoming.element_count(), outgoing.element_count());
            return Err(crate::error::Cause::LengthMismatch { to, from }.into());
        }
        incoming.with_slice_mut(|incoming| {
            outgoing.with_slice(|outgoing| {
                let (send, receive) = (Some((outgoing.cast()?, to)), Some((incoming.cast()?, from)));
                self.run(on.target(), Operation::Exchange { send, receive })
            })?
        })?
    }

    fn run(&mut self, on: Target<'_>, operation: Operation<'_>) -> Result<()> {
        on.device.check_owns("communicator", &self.device)?;
        operation.slices().into_iter().flatten().try_for_each(|it| on.device.check_owns("buffer", it.device()))?;
        on.refuse_recording("an operation between ranks")?;
        if let Some(sent) = operation.sent(self.rank_id) {
            // The others must fail too, or they would take this rank's next call for this one.
            on.device.engine.check_before_sending(sent.span.allocation).inspect_err(|error| match &self.transport {
                Transport::Nccl(nccl) => nccl.abort(error),
                Transport::Mesh(mesh) => _ = mesh.abort(error.clone()),
            })?;
        }
        match &mut self.transport {
            Transport::Nccl(nccl) => nccl.run(on, &operation),
            Transport::Mesh(mesh) => mesh.run(operation),
        }
    }
}

impl RankId {
    fn check_peer(self, rank: usize) -> Result<(), Failure> {
        if rank < self.ranks { Ok(()) } else { Err(Failure::NoSuchRank { rank, ranks: self.ranks }) }
    }

    fn check_other(self, rank: usize) -> Result<(), Failure> {
        if rank == self.rank { Err(Failure::OwnRank { rank }) } else { self.check_peer(rank) }
    }
}

impl Operation<'_> {
    /// Gives the memory whose contents go to another rank.
    fn sent(&self, rank_id: RankId) -> Option<Slice<'_, u8>> {
        match self {
            _ if rank_id.ranks == 1 => None,
            Self::AllReduce { values, .. } => Some(values.0),
            Self::Broadcast { values, root } => (*root == rank_id.rank).then_some(values.0),
            Self::AllGather { own, .. } => Some(*own),
            Self::Exchange { send, .. } => send.filter(|&(_, to)| to != rank_id.rank).map(|(values, _)| values),
        }
    }

    /// Gives the memory that the operation only reads, and the memory that it writes.
    fn slices(&self) -> [Option<Slice<'_, u8>>; 2] {
        match self {
            Self::AllReduce { values, .. } | Self::Broadcast { values, .. } => [None, Some(values.0)],
            Self::AllGather { all, own } => [Some(*own), Some(all.0)],
            Self::Exchange { send, receive } => [send.map(|it| it.0), receive.as_ref().map(|it| it.0.0)],
        }
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Communicator(rank {} of {} on {})", self.rank(), self.ranks(), self.device)
    }
}
