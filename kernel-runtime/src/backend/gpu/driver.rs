//! The calls that a vendor's driver must provide. CUDA and HIP give these calls the same meanings, but for the
//! constants' cases.

use std::ffi::{c_int, c_void};

use kernel_abi::Variant;

use super::{Context, Function};
use crate::{
    Error, Result,
    backend::{EventPurpose, Job, RawEvent, RawStream, Word},
    code::KernelCode,
    error::Cause,
    hardware::{Address, DeviceProperties, GpuId, Handle, Vendor},
};

/// The status code that each call of a driver returns.
pub(crate) trait Status: Copy + PartialEq {
    const VENDOR: Vendor;
    const SUCCESS: Self;
    const NOT_READY: Self;
    const OUT_OF_MEMORY: Self;
    const INVALID_VALUE: Self;
    /// The status for a default stream that cannot be used, since a stream that synchronises with it is being captured.
    const CAPTURE_IMPLICIT: Self;

    /// Tells whether this status leaves the process unable to use the GPU.
    fn is_fatal(self) -> bool;

    /// Asks the driver for the text of this status, since the driver may be newer than our list of its errors.
    fn describe(self) -> String;

    /// Turns the status of a call that was to do `action` into a result. [`Context::check`] also notices a lost GPU.
    fn check(self, action: &'static str) -> Result<()> {
        if self == Self::SUCCESS { Ok(()) } else { Err(self.into_error(action)) }
    }

    /// Makes the error of a call that failed to do `action`.
    #[cold]
    fn into_error(self, action: &'static str) -> Error {
        let is_out_of_memory = self == Self::OUT_OF_MEMORY;
        Cause::Driver { vendor: Self::VENDOR, action, reason: self.describe(), is_out_of_memory }.into()
    }
}

/// A setting of a memory pool, with its value's type.
#[derive(Clone, Copy)]
pub(crate) enum PoolSetting {
    /// A `u64`: the free bytes that the pool keeps when the host waits.
    ReleaseThreshold,
    /// An `i32`: whether an allocation may wait for other work, to use what that frees.
    InternalDependencies,
}

/// The headers' `CUmemPoolProps` and `hipMemPoolProps`, which have one layout.
#[repr(C)]
pub(crate) struct PoolProperties {
    allocation_type: c_int,
    handle_types: c_int,
    location_type: c_int,
    device: c_int,
    rest: [u64; 9],
}

impl PoolProperties {
    /// The allocation type "pinned", at the location type "device".
    pub(crate) fn on(device: c_int) -> Self {
        Self { allocation_type: 1, handle_types: 0, location_type: 1, device, rest: [0; _] }
    }
}

/// A driver, for one of its GPUs.
///
/// # Safety
/// For each unsafe method, the GPU is selected on this thread, each handle is a live one of that GPU, and what the
/// method of the same name in [`Backend`](crate::backend::Backend) requires holds.
pub(crate) trait Driver: Sized + Send + Sync + 'static {
    type Status: Status;

    /// Whether a pool gives a freed block only to work that follows the free.
    const POOL_ORDERS_REUSE: bool;

    /// Whether a graph may be dropped while its replays are queued.
    const GRAPH_OUTLIVES_REPLAYS: bool;

    /// The number of GPUs, or `None` if there is no driver.
    fn count() -> Result<Option<usize>>;

    /// Opens the GPU with this number, which is less than [`count`](Self::count).
    fn open(ordinal: usize) -> Result<Context<Self>>;

    fn properties(&self) -> Result<DeviceProperties>;

    fn has_pools(&self) -> Result<bool>;

    /// Makes this GPU the calling thread's current one. The driver is asked each time, since other libraries change the
    /// current GPU too.
    fn select(&self) -> Self::Status;

    /// Loads a variant for the rest of the process.
    fn load(context: &Context<Self>, code: &KernelCode, variant: &'static Variant) -> Result<Function>;

    /// Gives the number of such blocks that one multiprocessor holds at once.
    fn max_resident_blocks(context: &Context<Self>, variant: &Variant, function: Handle, block: Block) -> Result<u32>;

    /// Queues a launch. The driver copies the parameters before it returns.
    unsafe fn launch(&self, function: Handle, job: &mut Job, stream: RawStream) -> Self::Status;

    /// Queues a copy between any two kinds of memory, which the driver tells apart by their addresses.
    unsafe fn copy(&self, to: Address, from: Address, size: usize, stream: RawStream) -> Self::Status;
    unsafe fn set(&self, to: Address, word: Word, count: usize, stream: RawStream) -> Self::Status;

    /// Creates a stream that does not synchronise with the default stream.
    unsafe fn new_stream(&self, stream: &mut RawStream) -> Self::Status;
    unsafe fn query_stream(&self, stream: RawStream) -> Self::Status;
    unsafe fn synchronize(&self, stream: RawStream) -> Self::Status;
    unsafe fn stream_wait(&self, stream: RawStream, event: RawEvent) -> Self::Status;

    /// Creates an event. A thread that waits for a timing event sleeps, where it would otherwise spin.
    unsafe fn new_event(&self, event: &mut RawEvent, purpose: EventPurpose) -> Self::Status;
    unsafe fn drop_event(&self, event: RawEvent) -> Self::Status;
    unsafe fn record(&self, event: RawEvent, stream: RawStream) -> Self::Status;
    unsafe fn query_event(&self, event: RawEvent) -> Self::Status;
    unsafe fn wait_for(&self, event: RawEvent) -> Self::Status;
    unsafe fn elapsed(&self, milliseconds: &mut f32, start: RawEvent, end: RawEvent) -> Self::Status;

    unsafe fn memory_use(&self, free: &mut usize, total: &mut usize) -> Self::Status;
    unsafe fn new_pool(&self, pool: &mut Handle) -> Self::Status;
    unsafe fn configure_pool(&self, pool: Handle, setting: PoolSetting, value: *mut c_void) -> Self::Status;
    /// Returns all of a pool's free memory to the system.
    unsafe fn trim_pool(&self, pool: Handle) -> Self::Status;
    unsafe fn allocate_from(&self, pool: Handle, address: &mut Address, size: usize, stream: RawStream)
    -> Self::Status;
    unsafe fn free_to_pool(&self, address: Address, stream: RawStream) -> Self::Status;
    unsafe fn allocate(&self, address: &mut Address, size: usize) -> Self::Status;
    unsafe fn free(&self, address: Address) -> Self::Status;
    /// Allocates page-locked host memory, which has the same address on the GPU.
    unsafe fn allocate_pinned(&self, address: &mut Address, size: usize) -> Self::Status;
    unsafe fn free_pinned(&self, address: Address) -> Self::Status;

    /// Writes zero unless the stream is being captured.
    unsafe fn capture_status(&self, stream: RawStream, status: &mut c_int) -> Self::Status;
    /// Swaps `mode` with the calling thread's, which decides what it may do while another library captures.
    unsafe fn exchange_capture_mode(&self, mode: &mut c_int) -> Self::Status;
    /// Starts to capture a stream in the relaxed mode, in which other threads may go on allocating and waiting.
    unsafe fn begin_capture(&self, stream: RawStream) -> Self::Status;
    unsafe fn end_capture(&self, stream: RawStream, capture: &mut Handle) -> Self::Status;
    unsafe fn drop_capture(&self, capture: Handle) -> Self::Status;
    unsafe fn instantiate(&self, graph: &mut Handle, capture: Handle) -> Self::Status;
    unsafe fn replay(&self, graph: Handle, stream: RawStream) -> Self::Status;
    unsafe fn drop_graph(&self, graph: Handle) -> Self::Status;
}

/// The size of a block, and the shared memory that a launch adds to the kernel's own.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub(crate) threads: u32,
    pub(crate) dynamic_shared: usize,
}

impl GpuId {
    pub(crate) fn primary<D: Driver>(ordinal: usize) -> Self {
        Self { vendor: D::Status::VENDOR, ordinal, context: None }
    }
}
