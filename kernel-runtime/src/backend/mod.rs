//! The seam between what every device shares and what each kind of device does its own way.
//!
//! A back end only queues and waits. The engine decides which work must wait for which, and who hears of a panic.

pub(crate) mod cpu;
pub(crate) mod cuda;
pub(crate) mod gpu;
pub(crate) mod hip;
pub(crate) mod sanitizer;

use std::{fmt, time::Duration};

use kernel_abi::PanicRecord;

use crate::{
    Error, MemoryUse, Resources, Result,
    code::{KernelCode, VariantId},
    grid::{DEFAULT_THREADS, Shape},
    hardware::{Address, DeviceProperties, GpuId},
    lang::params::Params,
};

/// The operations of one device, which displays as its name. Each handle that a method takes must be a live one of that
/// device.
pub(crate) trait Backend: fmt::Display + Send + Sync {
    fn properties(&self) -> &DeviceProperties;

    /// Identifies the GPU, or gives `None` for the host.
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

    /// Fails if another library is capturing the stream into a graph. So does each method that queues work or waits for
    /// it.
    fn refuse_capture(&self, _: RawStream) -> Result<()> {
        Ok(())
    }

    /// The stream that always exists.
    fn default_stream(&self) -> RawStream;

    /// Creates a stream, which is never destroyed.
    fn new_stream(&self) -> Result<RawStream>;

    fn is_idle(&self, stream: RawStream) -> Result<bool>;

    /// Waits for the work that was queued before the call.
    fn synchronize(&self, stream: RawStream) -> Result<()>;

    fn new_event(&self, purpose: EventPurpose) -> Result<RawEvent>;

    fn drop_event(&self, event: RawEvent);

    /// Makes the event stand for the stream's work so far.
    fn record(&self, event: RawEvent, stream: RawStream) -> Result<()>;

    /// Holds back the stream's later work until what the event now stands for has ended.
    fn stream_wait(&self, stream: RawStream, event: RawEvent) -> Result<()>;

    fn has_passed(&self, event: RawEvent) -> Result<bool>;

    fn wait_for(&self, event: RawEvent) -> Result<()>;

    /// Gives the time between two [timing](EventPurpose::Timing) events that have passed, or zero if `end` came first.
    fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration>;

    /// Allocates from 1 to `isize::MAX` bytes, which are ready for the stream's later work.
    fn allocate(&self, size: usize, place: MemoryKind, contents: Contents, stream: RawStream) -> Result<Address>;

    /// # Safety
    /// The arguments describe an allocation that only the stream's earlier work uses. No work uses it if it is the
    /// host's.
    unsafe fn free(&self, address: Address, size: usize, place: MemoryKind, stream: RawStream) -> Result<()>;

    /// Loads a variant if this is its first use here, and gives what it needs.
    fn load(&self, code: &'static KernelCode, variant_id: VariantId) -> Result<Resources>;

    /// Gives the most threads that a block can have whichever variant runs. It loads all that are not tuned.
    fn max_threads(&self, code: &'static KernelCode) -> Result<u32> {
        let least = |least: u32, variant_id| Ok(least.min(self.load(code, variant_id)?.max_threads as u32));
        code.untuned_variant_ids().try_fold(u32::MAX, least)
    }

    /// Gives a power of two for the size of a kernel's blocks, which keeps the device busiest.
    fn preferred_threads(&self, _: &'static KernelCode) -> Result<u32> {
        Ok(DEFAULT_THREADS)
    }

    /// Gives the linker's log from when this device loaded the kernel, which is empty if no linker ran.
    fn link_log(&self, _: &'static KernelCode, _: VariantId) -> Result<&'static str> {
        Ok("")
    }

    /// Gives the number of such blocks that one multiprocessor holds at once.
    fn max_resident_blocks(
        &self,
        code: &'static KernelCode,
        variant_id: VariantId,
        threads: u32,
        shared: usize,
    ) -> Result<u32>;

    /// Queues a command. A device that [is synchronous](DeviceProperties::is_synchronous) gives its panic, if it has
    /// one.
    ///
    /// # Safety
    /// The command is valid as [`Command`] describes, and its memory stays valid and free of conflicting work until it
    /// ends.
    unsafe fn run(&self, command: &mut Command, stream: RawStream) -> Result<Option<Error>>;

    /// Builds a graph of the commands. Only an asynchronous device has graphs.
    ///
    /// # Safety
    /// The conditions of [`run`](Self::run) hold at each replay.
    unsafe fn new_graph(&self, commands: &mut [Command]) -> Result<RawGraph>;

    /// # Safety
    /// The conditions of [`run`](Self::run) hold, and the stream follows the graph's earlier replays.
    unsafe fn replay(&self, graph: RawGraph, stream: RawStream) -> Result<()>;

    /// Replays that are queued still run.
    fn drop_graph(&self, graph: RawGraph);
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
    /// The event is only waited for by other streams, through [`Backend::stream_wait`].
    Ordering,
    Timing,
}

/// The kind of memory that an allocation is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MemoryKind {
    Device,
    /// Page-locked memory of the host's, which the device can reach.
    Pinned,
}

/// The initial contents of new memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Zeros,
    Unspecified,
}

/// A piece of work for a device. A valid command meets the conditions that its variant, or its [`Job`], states.
#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "a launch must not allocate")]
pub(crate) enum Command {
    Launch(Job),
    /// Copies bytes that do not overlap, and that may include uninitialised padding.
    Copy {
        to: Address,
        from: Address,
        size: usize,
    },
    /// Fills memory with `count` words. `to` is aligned for the word.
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
/// device's, the shape is within its limits, and the variant's conditions hold.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) code: &'static KernelCode,
    pub(crate) variant_id: VariantId,
    pub(crate) shape: Shape,
    /// The block that the user's launch has, if the variant runs in another and does not know it.
    pub(crate) asked_block: Option<[u32; 3]>,
    /// Two timing events, which a GPU records just before and after the launch.
    pub(crate) stopwatch: Option<[RawEvent; 2]>,
    /// The bytes of shared memory for the `#[shared]` parameters.
    pub(crate) dynamic_shared: usize,
    pub(crate) params: Params,
}

/// What it takes to read the panic record of a [`Job`].
#[derive(Clone, Copy)]
pub(crate) struct Fallible {
    code: &'static KernelCode,
    block: [u32; 3],
    asked_block: Option<[u32; 3]>,
}

impl Fallible {
    /// Makes the error for the panic in the launch's record, if it has one. It names a thread of the user's launch.
    pub(crate) fn panic_in(self, record: &PanicRecord) -> Option<Error> {
        let (mut block, mut thread) = (record.block, record.thread);
        for (axis, asked) in self.asked_block.into_iter().flatten().map(u64::from).enumerate() {
            let index = u64::from(block[axis]) * u64::from(self.block[axis]) + u64::from(thread[axis]);
            (block[axis], thread[axis]) = ((index / asked) as u32, (index % asked) as u32);
        }
        record.is_claimed().then(|| self.code.panic(record.site, &record.values, block, thread))
    }
}

impl Command {
    /// Describes the command, if it is a launch that can panic.
    pub(crate) fn fallible(&self) -> Option<Fallible> {
        match *self {
            Command::Launch(Job { code, variant_id, shape, asked_block, .. }) if code.variant(variant_id).can_panic => {
                Some(Fallible { code, block: shape.block, asked_block })
            }
            _ => None,
        }
    }

    /// Gives a launch the address of its panic record. A launch that cannot panic may read the record, but leaves it
    /// zero.
    pub(crate) fn set_panic_record(&mut self, record: Address) {
        if let Command::Launch(job) = self {
            job.params.set_word(0, record);
        }
    }
}
