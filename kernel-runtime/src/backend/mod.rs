//! The seam between what every device shares and what each kind of device does its own way.
//!
//! A back end only queues and waits. Which work must wait for which, and who hears of a panic, is the engine's affair.

pub(crate) mod cpu;
pub(crate) mod cuda;
pub(crate) mod gpu;
pub(crate) mod hip;
pub(crate) mod sanitizer;

use std::{fmt, time::Duration};

use kernel_abi::Architecture;

use crate::{
    Error, MemoryUse, Resources, Result,
    code::{KernelCode, Version},
    grid::{BlockFit, Shape},
    hardware::{Address, GpuId},
    lang::params::Params,
};

/// One device. It displays as its name. Each handle that a method takes is one that the same device gave and still has.
pub(crate) trait Backend: fmt::Display + Send + Sync {
    fn traits(&self) -> &Traits;

    /// `None` for the host.
    #[cfg_attr(
        not(any(feature = "cudarc", feature = "dlpack")),
        expect(dead_code, reason = "only other libraries ask")
    )]
    fn gpu(&self) -> Option<GpuId> {
        None
    }

    fn memory_use(&self) -> Result<MemoryUse>;

    /// Makes a GPU this thread's current one, for a call of its driver that is made elsewhere.
    fn enter(&self) -> Result<()> {
        Ok(())
    }

    /// Fails if another library is capturing the stream into a graph. So does each method that queues work or waits for it.
    fn refuse_capture(&self, _: RawStream) -> Result<()> {
        Ok(())
    }

    /// The stream that always exists.
    fn default_stream(&self) -> RawStream;

    /// It is never destroyed.
    fn new_stream(&self) -> Result<RawStream>;

    fn is_idle(&self, stream: RawStream) -> Result<bool>;

    /// Waits for the work that was queued before the call.
    fn synchronize(&self, stream: RawStream) -> Result<()>;

    fn new_event(&self, purpose: EventPurpose) -> Result<RawEvent>;

    fn drop_event(&self, event: RawEvent);

    /// Makes it stand for the stream's work so far.
    fn record(&self, event: RawEvent, stream: RawStream) -> Result<()>;

    /// Holds back the stream's later work until what the event now stands for has ended.
    fn hold(&self, stream: RawStream, event: RawEvent) -> Result<()>;

    fn has_passed(&self, event: RawEvent) -> Result<bool>;

    fn wait_for(&self, event: RawEvent) -> Result<()>;

    /// Both have passed, and are for [`EventPurpose::Timing`]. It is zero if `end` came first.
    fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration>;

    /// `size` is from 1 to `isize::MAX`. The memory is ready for the stream's later work.
    fn allocate(&self, size: usize, place: Place, contents: Contents, stream: RawStream) -> Result<Address>;

    /// # Safety
    /// These describe an allocation, which only the stream's earlier work uses, or no work if it is the host's.
    unsafe fn free(&self, address: Address, size: usize, place: Place, stream: RawStream) -> Result<()>;

    /// Loads the kernel if this is its first use here, and says which blocks suit all of its variants.
    fn load(&self, code: &'static KernelCode) -> Result<BlockFit>;

    fn resources(&self, code: &'static KernelCode, version: Version) -> Result<Resources>;

    /// What the linker said when this device loaded the kernel, if one ran.
    fn link_log(&self, _: &'static KernelCode, _: Version) -> Result<&'static str> {
        Ok("")
    }

    /// How many such blocks one multiprocessor holds at once.
    fn blocks_held(&self, code: &'static KernelCode, version: Version, threads: u32, shared: usize) -> Result<u32>;

    /// Queues a command. A device that [works at once](Traits::works_at_once) gives its panic, if it has one.
    ///
    /// # Safety
    /// The command keeps its own terms, and its memory stays valid and free of conflicting work until it ends.
    unsafe fn run(&self, command: &mut Command, stream: RawStream) -> Result<Option<Error>>;

    /// For a device that does not work at once.
    ///
    /// # Safety
    /// As for [`run`](Self::run), at each replay.
    unsafe fn new_graph(&self, commands: &mut [Command]) -> Result<RawGraph>;

    /// # Safety
    /// As for [`run`](Self::run). The stream must also follow the graph's earlier replays.
    unsafe fn replay(&self, graph: RawGraph, stream: RawStream) -> Result<()>;

    /// Replays that are queued still run.
    fn drop_graph(&self, graph: RawGraph);
}

/// What never changes about a device.
#[derive(Clone, Copy)]
pub(crate) struct Traits {
    /// What the address of every allocation is a multiple of.
    pub(crate) alignment: usize,
    pub(crate) warp_size: u32,
    /// Of a GPU.
    pub(crate) architecture: Option<Architecture>,
    pub(crate) multiprocessors: u32,
    pub(crate) threads_per_multiprocessor: u32,
    /// The most shared memory that a block can have, in bytes.
    pub(crate) shared_per_block: usize,
    /// Whether a command has ended when [`Backend::run`] returns.
    pub(crate) works_at_once: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct RawStream(pub(crate) usize);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct RawEvent(pub(crate) usize);

#[derive(Clone, Copy)]
pub(crate) struct RawGraph(pub(crate) usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EventPurpose {
    /// Only for [`Backend::hold`].
    Ordering,
    Timing,
}

/// Where memory is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Device,
    /// In the host's memory, where the device can reach it.
    Pinned,
}

/// What new memory holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Zeros,
    Unspecified,
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "a launch must not allocate")]
pub(crate) enum Command {
    Launch(Job),
    /// Of bytes that do not overlap, and may include uninitialised padding.
    Copy {
        to: Address,
        from: Address,
        size: usize,
    },
    /// `to` is aligned for the word.
    Set {
        to: Address,
        word: Word,
        count: usize,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Word {
    U8(u8),
    U16(u16),
    U32(u32),
}

/// A launch that has passed every check: the parameters are those that the kernel expects, its buffers are this
/// device's, the shape is within its limits, and the version's conditions hold.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) code: &'static KernelCode,
    pub(crate) version: Version,
    pub(crate) shape: Shape,
    /// In bytes, for the `#[shared]` parameters.
    pub(crate) dynamic_shared: usize,
    pub(crate) params: Params,
}

impl Command {
    /// Its kernel, if it is a launch that can panic.
    pub(crate) fn fallible_code(&self) -> Option<&'static KernelCode> {
        match self {
            Command::Launch(job) if job.code.variant(job.version).can_panic => Some(job.code),
            _ => None,
        }
    }

    /// A launch that cannot panic may read the record, but leaves it zero.
    pub(crate) fn set_panic_record(&mut self, record: Address) {
        if let Command::Launch(job) = self {
            job.params.set_word(0, record);
        }
    }
}
