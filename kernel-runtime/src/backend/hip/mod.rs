//! AMD's GPUs, through the HIP library that is found at run time.

mod api;
mod module;
mod survey;

use std::{
    ffi::{c_int, c_void},
    path::Path,
    sync::OnceLock,
};

use kernel_abi::{Architecture, Variant};
use kernel_tools::{Gfx, gcn};

use self::api::{Api, Attribute, Basics, Status};
pub(crate) use self::survey::survey;
use crate::{
    Result,
    backend::{
        EventPurpose, Job, RawEvent, RawStream, Word,
        gpu::{Block, Context, Driver, Function, PoolProperties, PoolSetting, Status as _},
    },
    code::KernelCode,
    error::Cause,
    hardware::{Address, DeviceProperties, GpuId, Handle},
};

/// The first version of ROCm with the functions and the layouts of `api.rs`.
const OLDEST_MAJOR_VERSION: c_int = 6;

pub(crate) struct Hip {
    api: Api,
    device: c_int,
    gfx: Gfx,
}

/// Whether there is a GPU for HIP. A library that does not load is an error only where Linux has a driver for one.
pub(crate) fn has_gpu() -> Result<bool> {
    let is_unusable = api::LIBRARY.is_err() && !Path::new("/dev/kfd").exists();
    Ok(!is_unusable && Hip::count()?.is_some_and(|count| count > 0))
}

impl Hip {
    fn attribute(&self, attribute: Attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: it writes only `value`.
        unsafe { self.api.hipDeviceGetAttribute(&mut value, attribute, self.device) }.check("describe the GPU")?;
        Ok(value as u32)
    }
}

#[expect(
    clippy::undocumented_unsafe_blocks,
    reason = "each call writes only its results, and the trait requires the rest"
)]
impl Driver for Hip {
    type Status = Status;

    const POOL_ORDERS_REUSE: bool = false;
    /// ROCm 6.0 deletes a graph at once, though a replay may be running.
    const GRAPH_OUTLIVES_REPLAYS: bool = false;

    fn count() -> Result<Option<usize>> {
        static COUNT: OnceLock<Result<Option<usize>>> = OnceLock::new();
        let start = || {
            if api::LIBRARY.clone()?.is_none() {
                return Ok(None);
            }
            let (basics, mut count, mut version) = (api::bind(Basics::load)?, 0, 0);
            // Any call starts HIP. `hipInit` would too, but versions differ in how it says that there is no GPU.
            match unsafe { basics.hipGetDeviceCount(&mut count) } {
                Status::NO_DEVICE => return Ok(Some(0)),
                status => status.check("start")?,
            }
            unsafe { basics.hipRuntimeGetVersion(&mut version) }.check("give its version")?;
            match version / 10_000_000 {
                OLDEST_MAJOR_VERSION.. => Ok(Some(count as usize)),
                major => Err(Cause::HipTooOld { major, needed: OLDEST_MAJOR_VERSION }.into()),
            }
        };
        COUNT.get_or_init(start).clone()
    }

    fn open(ordinal: usize) -> Result<Context<Self>> {
        let (api, id) = (api::bind(Api::load)?, GpuId::primary::<Self>(ordinal));
        let (name, arch) = survey::name_and_arch(&api, ordinal)?;
        let gfx = arch.parse().map_err(|_| Cause::UnsupportedGpu { gpu: format!("{name} ({id})"), arch })?;
        Ok(Context::new(Self { api, device: ordinal as c_int, gfx }, id, name))
    }

    fn properties(&self) -> Result<DeviceProperties> {
        Ok(DeviceProperties {
            alignment: 256,
            warp_size: self.gfx.warp_size(),
            architecture: Some(Architecture::Amd(self.gfx)),
            // On RDNA, HIP counts pairs of compute units, as `gcn` does.
            multiprocessors: self.attribute(Attribute::MultiprocessorCount)?,
            threads_per_multiprocessor: gcn::max_warps(self.gfx) * self.gfx.warp_size(),
            shared_per_block: self.attribute(Attribute::MaxSharedMemoryPerBlock)? as usize,
            is_synchronous: false,
        })
    }

    fn has_pools(&self) -> Result<bool> {
        Ok(self.attribute(Attribute::MemoryPoolsSupported)? != 0)
    }

    #[inline]
    fn select(&self) -> Status {
        let mut current = 0;
        match unsafe { self.api.hipGetDevice(&mut current) } {
            Status::SUCCESS if current != self.device => unsafe { self.api.hipSetDevice(self.device) },
            status => status,
        }
    }

    fn load(context: &Context<Self>, code: &KernelCode, variant: &'static Variant) -> Result<Function> {
        module::load(context, code, variant)
    }

    fn max_resident_blocks(context: &Context<Self>, variant: &Variant, function: Handle, block: Block) -> Result<u32> {
        module::max_resident_blocks(context, variant, function, block)
    }

    #[inline]
    unsafe fn launch(&self, function: Handle, job: &mut Job, stream: RawStream) -> Status {
        unsafe { module::launch(self, function, job, stream) }
    }

    unsafe fn copy(&self, to: Address, from: Address, size: usize, stream: RawStream) -> Status {
        unsafe { self.api.hipMemcpyAsync(to, from, size, api::MEMCPY_DEFAULT, stream) }
    }

    unsafe fn set(&self, to: Address, word: Word, count: usize, stream: RawStream) -> Status {
        match word {
            Word::U8(word) => unsafe { self.api.hipMemsetD8Async(to, word, count, stream) },
            Word::U16(word) => unsafe { self.api.hipMemsetD16Async(to, word, count, stream) },
            Word::U32(word) => unsafe { self.api.hipMemsetD32Async(to, word.cast_signed(), count, stream) },
        }
    }

    unsafe fn new_stream(&self, stream: &mut RawStream) -> Status {
        unsafe { self.api.hipStreamCreateWithFlags(stream, api::STREAM_NON_BLOCKING) }
    }

    unsafe fn exchange_capture_mode(&self, mode: &mut c_int) -> Status {
        unsafe { self.api.hipThreadExchangeStreamCaptureMode(mode) }
    }

    unsafe fn capture_status(&self, stream: RawStream, status: &mut c_int) -> Status {
        unsafe { self.api.hipStreamIsCapturing(stream, status) }
    }

    unsafe fn query_stream(&self, stream: RawStream) -> Status {
        unsafe { self.api.hipStreamQuery(stream) }
    }

    unsafe fn synchronize(&self, stream: RawStream) -> Status {
        unsafe { self.api.hipStreamSynchronize(stream) }
    }

    unsafe fn stream_wait(&self, stream: RawStream, event: RawEvent) -> Status {
        unsafe { self.api.hipStreamWaitEvent(stream, event, 0) }
    }

    unsafe fn new_event(&self, event: &mut RawEvent, purpose: EventPurpose) -> Status {
        let flags = match purpose {
            EventPurpose::Ordering => api::EVENT_DISABLE_TIMING,
            EventPurpose::Timing => api::EVENT_BLOCKING_SYNC,
        };
        unsafe { self.api.hipEventCreateWithFlags(event, flags) }
    }

    unsafe fn drop_event(&self, event: RawEvent) -> Status {
        unsafe { self.api.hipEventDestroy(event) }
    }

    unsafe fn record(&self, event: RawEvent, stream: RawStream) -> Status {
        unsafe { self.api.hipEventRecord(event, stream) }
    }

    unsafe fn query_event(&self, event: RawEvent) -> Status {
        unsafe { self.api.hipEventQuery(event) }
    }

    unsafe fn wait_for(&self, event: RawEvent) -> Status {
        unsafe { self.api.hipEventSynchronize(event) }
    }

    unsafe fn elapsed(&self, milliseconds: &mut f32, start: RawEvent, end: RawEvent) -> Status {
        unsafe { self.api.hipEventElapsedTime(milliseconds, start, end) }
    }

    unsafe fn memory_use(&self, free: &mut usize, total: &mut usize) -> Status {
        unsafe { self.api.hipMemGetInfo(free, total) }
    }

    unsafe fn new_pool(&self, pool: &mut Handle) -> Status {
        unsafe { self.api.hipMemPoolCreate(pool, &PoolProperties::on(self.device)) }
    }

    unsafe fn configure_pool(&self, pool: Handle, setting: PoolSetting, value: *mut c_void) -> Status {
        let attribute = match setting {
            PoolSetting::ReleaseThreshold => api::POOL_RELEASE_THRESHOLD,
            PoolSetting::InternalDependencies => api::POOL_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
        };
        unsafe { self.api.hipMemPoolSetAttribute(pool, attribute, value) }
    }

    unsafe fn trim_pool(&self, pool: Handle) -> Status {
        unsafe { self.api.hipMemPoolTrimTo(pool, 0) }
    }

    unsafe fn allocate_from(&self, pool: Handle, address: &mut Address, size: usize, stream: RawStream) -> Status {
        unsafe { self.api.hipMallocFromPoolAsync(address, size, pool, stream) }
    }

    unsafe fn free_to_pool(&self, address: Address, stream: RawStream) -> Status {
        unsafe { self.api.hipFreeAsync(address, stream) }
    }

    unsafe fn allocate(&self, address: &mut Address, size: usize) -> Status {
        unsafe { self.api.hipMalloc(address, size) }
    }

    unsafe fn free(&self, address: Address) -> Status {
        unsafe { self.api.hipFree(address) }
    }

    unsafe fn allocate_pinned(&self, address: &mut Address, size: usize) -> Status {
        unsafe { self.api.hipHostMalloc(address, size, api::HOST_MALLOC_MAPPED) }
    }

    unsafe fn free_pinned(&self, address: Address) -> Status {
        unsafe { self.api.hipHostFree(address) }
    }

    unsafe fn begin_capture(&self, stream: RawStream) -> Status {
        unsafe { self.api.hipStreamBeginCapture(stream, api::CAPTURE_MODE_RELAXED) }
    }

    unsafe fn end_capture(&self, stream: RawStream, capture: &mut Handle) -> Status {
        unsafe { self.api.hipStreamEndCapture(stream, capture) }
    }

    unsafe fn drop_capture(&self, capture: Handle) -> Status {
        unsafe { self.api.hipGraphDestroy(capture) }
    }

    unsafe fn instantiate(&self, graph: &mut Handle, capture: Handle) -> Status {
        unsafe { self.api.hipGraphInstantiateWithFlags(graph, capture, 0) }
    }

    unsafe fn replay(&self, graph: Handle, stream: RawStream) -> Status {
        unsafe { self.api.hipGraphLaunch(graph, stream) }
    }

    unsafe fn drop_graph(&self, graph: Handle) -> Status {
        unsafe { self.api.hipGraphExecDestroy(graph) }
    }
}
