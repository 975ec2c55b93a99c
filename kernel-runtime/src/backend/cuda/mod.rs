//! NVIDIA's GPUs, through the driver that is found at run time.

mod api;
mod jit;
mod library;
mod link;
mod module;
mod status;
mod survey;
mod tensor_map;

use std::{
    ffi::{c_int, c_void},
    sync::OnceLock,
};

use kernel_abi::{Architecture, Variant};
use kernel_tools::Arch;

use self::{
    api::{API, Attribute},
    status::Status,
};
pub(crate) use self::{
    link::{link, link_inputs},
    survey::{installed_memory, survey},
    tensor_map::Tiling,
};
use crate::{
    Result,
    backend::{
        EventPurpose, Job, RawEvent, RawStream, Word,
        gpu::{Block, Context, Driver, Function, PoolProperties, PoolSetting, Status as _, text},
    },
    code::KernelCode,
    hardware::{Address, DeviceProperties, GpuId, Handle},
};

/// A GPU's context, which is never released.
pub(crate) struct Cuda {
    context: Handle,
    device: c_int,
    ordinal: usize,
}

impl Cuda {
    /// Opens the context that `id` names, or else the GPU's primary one. A context that `id` names must never be
    /// destroyed.
    pub(crate) fn open_context(id: GpuId) -> Result<Context<Self>> {
        let (mut device, mut context, mut name, action) =
            (0, id.context.unwrap_or_default(), [0u8; 256], "open the GPU");
        // SAFETY: each writes only its result.
        unsafe {
            API.cuDeviceGet(&mut device, id.ordinal as c_int).check(action)?;
            API.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device).check(action)?;
            if id.context.is_none() {
                API.cuDevicePrimaryCtxRetain(&mut context, device).check(action)?;
            }
        }
        Ok(Context::new(Self { context, device, ordinal: id.ordinal }, id, text(&name)))
    }

    fn attribute(&self, attribute: Attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: it writes only `value`.
        unsafe { API.cuDeviceGetAttribute(&mut value, attribute, self.device) }.check("describe the GPU")?;
        Ok(value as u32)
    }

    /// Gives the GPU's compute capability: 90 for `sm_90`.
    fn compute_capability(&self) -> Result<u32> {
        let major = self.attribute(Attribute::ComputeCapabilityMajor)?;
        Ok(major * 10 + self.attribute(Attribute::ComputeCapabilityMinor)?)
    }

    fn shared_per_block(&self) -> Result<usize> {
        Ok(self.attribute(Attribute::MaxSharedMemoryPerBlockOptin)? as usize)
    }
}

#[expect(
    clippy::undocumented_unsafe_blocks,
    reason = "each call writes only its results, and the trait requires the rest"
)]
impl Driver for Cuda {
    type Status = Status;

    const POOL_ORDERS_REUSE: bool = true;
    const GRAPH_OUTLIVES_REPLAYS: bool = true;

    fn count() -> Result<Option<usize>> {
        static COUNT: OnceLock<Result<Option<usize>>> = OnceLock::new();
        // SAFETY: each call writes only its result.
        let start = || unsafe {
            if library::get()?.is_none() {
                return Ok(None);
            }
            match API.cuInit(0) {
                // The toolkit's stub is for linking against, on machines without a driver.
                Status::STUB_LIBRARY => return Ok(None),
                Status::NO_DEVICE => return Ok(Some(0)),
                status => status.check("start")?,
            }
            let mut count = 0;
            API.cuDeviceGetCount(&mut count).check("count the GPUs")?;
            Ok(Some(count as usize))
        };
        COUNT.get_or_init(start).clone()
    }

    fn open(ordinal: usize) -> Result<Context<Self>> {
        Self::open_context(GpuId::primary::<Self>(ordinal))
    }

    fn properties(&self) -> Result<DeviceProperties> {
        Ok(DeviceProperties {
            alignment: 256,
            warp_size: 32,
            architecture: Some(Architecture::Nvidia(Arch::sm(self.compute_capability()?))),
            multiprocessors: self.attribute(Attribute::MultiprocessorCount)?,
            threads_per_multiprocessor: self.attribute(Attribute::MaxThreadsPerMultiprocessor)?,
            shared_per_block: self.shared_per_block()?,
            is_synchronous: false,
        })
    }

    fn has_pools(&self) -> Result<bool> {
        Ok(self.attribute(Attribute::MemoryPoolsSupported)? != 0)
    }

    #[inline]
    fn select(&self) -> Status {
        let mut current = Handle::default();
        match unsafe { API.cuCtxGetCurrent(&mut current) } {
            Status::SUCCESS if current != self.context => unsafe { API.cuCtxSetCurrent(self.context) },
            status => status,
        }
    }

    fn load(context: &Context<Self>, code: &KernelCode, variant: &'static Variant) -> Result<Function> {
        module::compile(context, code, variant)
    }

    fn max_resident_blocks(context: &Context<Self>, _: &Variant, function: Handle, block: Block) -> Result<u32> {
        let threads = block.threads as c_int;
        let blocks = context.ask("inspect a kernel", 0, |_, blocks| unsafe {
            API.cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, block.dynamic_shared)
        })?;
        Ok(blocks as u32)
    }

    #[inline]
    unsafe fn launch(&self, function: Handle, job: &mut Job, stream: RawStream) -> Status {
        unsafe { module::launch(function, job, stream) }
    }

    unsafe fn copy(&self, to: Address, from: Address, size: usize, stream: RawStream) -> Status {
        unsafe { API.cuMemcpyAsync(to, from, size, stream) }
    }

    unsafe fn set(&self, to: Address, word: Word, count: usize, stream: RawStream) -> Status {
        match word {
            Word::U8(word) => unsafe { API.cuMemsetD8Async(to, word, count, stream) },
            Word::U16(word) => unsafe { API.cuMemsetD16Async(to, word, count, stream) },
            Word::U32(word) => unsafe { API.cuMemsetD32Async(to, word, count, stream) },
        }
    }

    unsafe fn new_stream(&self, stream: &mut RawStream) -> Status {
        unsafe { API.cuStreamCreate(stream, api::STREAM_NON_BLOCKING) }
    }

    unsafe fn query_stream(&self, stream: RawStream) -> Status {
        unsafe { API.cuStreamQuery(stream) }
    }

    unsafe fn synchronize(&self, stream: RawStream) -> Status {
        unsafe { API.cuStreamSynchronize(stream) }
    }

    unsafe fn stream_wait(&self, stream: RawStream, event: RawEvent) -> Status {
        unsafe { API.cuStreamWaitEvent(stream, event, 0) }
    }

    unsafe fn new_event(&self, event: &mut RawEvent, purpose: EventPurpose) -> Status {
        let flags = match purpose {
            EventPurpose::Ordering => api::EVENT_DISABLE_TIMING,
            EventPurpose::Timing => api::EVENT_BLOCKING_SYNC,
        };
        unsafe { API.cuEventCreate(event, flags) }
    }

    unsafe fn drop_event(&self, event: RawEvent) -> Status {
        unsafe { API.cuEventDestroy_v2(event) }
    }

    unsafe fn record(&self, event: RawEvent, stream: RawStream) -> Status {
        unsafe { API.cuEventRecord(event, stream) }
    }

    unsafe fn query_event(&self, event: RawEvent) -> Status {
        unsafe { API.cuEventQuery(event) }
    }

    unsafe fn wait_for(&self, event: RawEvent) -> Status {
        unsafe { API.cuEventSynchronize(event) }
    }

    unsafe fn elapsed(&self, milliseconds: &mut f32, start: RawEvent, end: RawEvent) -> Status {
        unsafe { API.cuEventElapsedTime(milliseconds, start, end) }
    }

    unsafe fn memory_use(&self, free: &mut usize, total: &mut usize) -> Status {
        unsafe { API.cuMemGetInfo_v2(free, total) }
    }

    unsafe fn new_pool(&self, pool: &mut Handle) -> Status {
        unsafe { API.cuMemPoolCreate(pool, &PoolProperties::on(self.ordinal as c_int)) }
    }

    unsafe fn configure_pool(&self, pool: Handle, setting: PoolSetting, value: *mut c_void) -> Status {
        let attribute = match setting {
            PoolSetting::ReleaseThreshold => api::POOL_RELEASE_THRESHOLD,
            PoolSetting::InternalDependencies => api::POOL_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
        };
        unsafe { API.cuMemPoolSetAttribute(pool, attribute, value) }
    }

    unsafe fn trim_pool(&self, pool: Handle) -> Status {
        unsafe { API.cuMemPoolTrimTo(pool, 0) }
    }

    unsafe fn allocate_from(&self, pool: Handle, address: &mut Address, size: usize, stream: RawStream) -> Status {
        unsafe { API.cuMemAllocFromPoolAsync(address, size, pool, stream) }
    }

    unsafe fn free_to_pool(&self, address: Address, stream: RawStream) -> Status {
        unsafe { API.cuMemFreeAsync(address, stream) }
    }

    unsafe fn allocate(&self, address: &mut Address, size: usize) -> Status {
        unsafe { API.cuMemAlloc_v2(address, size) }
    }

    unsafe fn free(&self, address: Address) -> Status {
        unsafe { API.cuMemFree_v2(address) }
    }

    unsafe fn allocate_pinned(&self, address: &mut Address, size: usize) -> Status {
        unsafe { API.cuMemHostAlloc(address, size, api::MEMHOSTALLOC_DEVICEMAP) }
    }

    unsafe fn free_pinned(&self, address: Address) -> Status {
        unsafe { API.cuMemFreeHost(address) }
    }

    #[inline]
    unsafe fn exchange_capture_mode(&self, mode: &mut c_int) -> Status {
        unsafe { API.cuThreadExchangeStreamCaptureMode(mode) }
    }

    unsafe fn capture_status(&self, stream: RawStream, status: &mut c_int) -> Status {
        unsafe { API.cuStreamIsCapturing(stream, status) }
    }

    unsafe fn begin_capture(&self, stream: RawStream) -> Status {
        unsafe { API.cuStreamBeginCapture_v2(stream, api::CAPTURE_MODE_RELAXED) }
    }

    unsafe fn end_capture(&self, stream: RawStream, capture: &mut Handle) -> Status {
        unsafe { API.cuStreamEndCapture(stream, capture) }
    }

    unsafe fn drop_capture(&self, capture: Handle) -> Status {
        unsafe { API.cuGraphDestroy(capture) }
    }

    unsafe fn instantiate(&self, graph: &mut Handle, capture: Handle) -> Status {
        unsafe { API.cuGraphInstantiateWithFlags(graph, capture, 0) }
    }

    unsafe fn replay(&self, graph: Handle, stream: RawStream) -> Status {
        unsafe { API.cuGraphLaunch(graph, stream) }
    }

    unsafe fn drop_graph(&self, graph: Handle) -> Status {
        unsafe { API.cuGraphExecDestroy(graph) }
    }
}
