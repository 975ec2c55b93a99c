//! NVIDIA's GPUs, through the driver that is found at run time. Only this module knows cudarc.

mod jit;
mod link;
mod module;
mod status;
mod survey;
mod tensor_map;

use std::{
    ffi::{c_int, c_void},
    mem, ptr,
    sync::OnceLock,
};

use cudarc::driver::sys::{self, CUdevice_attribute, CUevent_flags, CUmemPool_attribute, CUresult};
use kernel_tools::Arch;

pub(crate) use self::{
    link::link,
    survey::{installed_memory, survey},
    tensor_map::Tiling,
};
use crate::{
    Result,
    backend::{Address, EventPurpose, Job, RawEvent, RawStream, Traits, Word},
    code::{Architecture, KernelCode, Variant},
    gpu::{Block, Context, Driver, Function, Handle, PoolSetting, Status, text},
};

/// A GPU's primary context, which is never released.
pub(crate) struct Cuda {
    context: sys::CUcontext,
    device: sys::CUdevice,
    ordinal: usize,
}

// SAFETY: a context may be current on any number of threads at once, and the driver does its own locking.
unsafe impl Send for Cuda {}
// SAFETY: as above.
unsafe impl Sync for Cuda {}

impl Cuda {
    fn attribute(&self, attribute: CUdevice_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: it writes only `value`.
        unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, self.device) }.check("describe the GPU")?;
        Ok(value as u32)
    }

    /// 90 for `sm_90`.
    fn compute_capability(&self) -> Result<u32> {
        let major = self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok(major * 10 + self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?)
    }

    fn shared_per_block(&self) -> Result<usize> {
        Ok(self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize)
    }
}

fn handle<T>(raw: usize) -> *mut T {
    ptr::with_exposed_provenance_mut(raw)
}

/// For a call that writes a handle.
fn out<T>(raw: &mut usize) -> *mut *mut T {
    ptr::from_mut(raw).cast()
}

#[expect(
    clippy::undocumented_unsafe_blocks,
    reason = "each call writes only its results, and the trait requires the rest"
)]
impl Driver for Cuda {
    type Status = CUresult;

    fn count() -> Result<Option<usize>> {
        static COUNT: OnceLock<Result<Option<usize>>> = OnceLock::new();
        // SAFETY: loading NVIDIA's library is sound, and no function of it is called unless it is there.
        let start = || unsafe {
            if !sys::is_culib_present() {
                return Ok(None);
            }
            match sys::cuInit(0) {
                // The toolkit's stub is for linking against, on machines without a driver.
                CUresult::CUDA_ERROR_STUB_LIBRARY => return Ok(None),
                CUresult::CUDA_ERROR_NO_DEVICE => return Ok(Some(0)),
                status => status.check("start")?,
            }
            let mut count = 0;
            sys::cuDeviceGetCount(&mut count).check("count the GPUs")?;
            Ok(Some(count as usize))
        };
        COUNT.get_or_init(start).clone()
    }

    fn open(ordinal: usize) -> Result<Context<Self>> {
        let (mut device, mut context, mut name, action) = (0, ptr::null_mut(), [0u8; 256], "open the GPU");
        unsafe {
            sys::cuDeviceGet(&mut device, ordinal as c_int).check(action)?;
            sys::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device).check(action)?;
            sys::cuDevicePrimaryCtxRetain(&mut context, device).check(action)?;
        }
        Ok(Context::new(Self { context, device, ordinal }, ordinal, text(&name)))
    }

    fn traits(&self) -> Result<Traits> {
        use CUdevice_attribute::*;
        Ok(Traits {
            alignment: 256,
            warp_size: 32,
            architecture: Some(Architecture::Nvidia(Arch::sm(self.compute_capability()?))),
            multiprocessors: self.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_multiprocessor: self.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            shared_per_block: self.shared_per_block()?,
            works_at_once: false,
        })
    }

    fn has_pools(&self) -> Result<bool> {
        Ok(self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0)
    }

    #[inline]
    fn select(&self) -> CUresult {
        let mut current = ptr::null_mut();
        match unsafe { sys::cuCtxGetCurrent(&mut current) } {
            CUresult::CUDA_SUCCESS if current != self.context => unsafe { sys::cuCtxSetCurrent(self.context) },
            status => status,
        }
    }

    fn load(context: &Context<Self>, code: &KernelCode, variant: &'static Variant) -> Result<Function> {
        module::compile(context, code, variant)
    }

    fn blocks_held(context: &Context<Self>, _: &Variant, function: Handle, block: Block) -> Result<u32> {
        let (function, threads) = (handle(function.0), block.threads as c_int);
        let blocks = context.ask("inspect a kernel", 0, |_, blocks| unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, block.dynamic_shared)
        })?;
        Ok(blocks as u32)
    }

    #[inline]
    unsafe fn launch(&self, function: Handle, job: &mut Job, stream: RawStream) -> CUresult {
        unsafe { module::launch(handle(function.0), job, handle(stream.0)) }
    }

    unsafe fn copy(&self, to: Address, from: Address, size: usize, stream: RawStream) -> CUresult {
        unsafe { sys::cuMemcpyAsync(to, from, size, handle(stream.0)) }
    }

    unsafe fn set(&self, to: Address, word: Word, count: usize, stream: RawStream) -> CUresult {
        match word {
            Word::U8(word) => unsafe { sys::cuMemsetD8Async(to, word, count, handle(stream.0)) },
            Word::U16(word) => unsafe { sys::cuMemsetD16Async(to, word, count, handle(stream.0)) },
            Word::U32(word) => unsafe { sys::cuMemsetD32Async(to, word, count, handle(stream.0)) },
        }
    }

    unsafe fn new_stream(&self, stream: &mut RawStream) -> CUresult {
        unsafe { sys::cuStreamCreate(out(&mut stream.0), sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32) }
    }

    unsafe fn query_stream(&self, stream: RawStream) -> CUresult {
        unsafe { sys::cuStreamQuery(handle(stream.0)) }
    }

    unsafe fn synchronize(&self, stream: RawStream) -> CUresult {
        unsafe { sys::cuStreamSynchronize(handle(stream.0)) }
    }

    unsafe fn hold(&self, stream: RawStream, event: RawEvent) -> CUresult {
        unsafe { sys::cuStreamWaitEvent(handle(stream.0), handle(event.0), 0) }
    }

    unsafe fn new_event(&self, event: &mut RawEvent, purpose: EventPurpose) -> CUresult {
        let flags = match purpose {
            EventPurpose::Ordering => CUevent_flags::CU_EVENT_DISABLE_TIMING,
            EventPurpose::Timing => CUevent_flags::CU_EVENT_BLOCKING_SYNC,
        };
        unsafe { sys::cuEventCreate(out(&mut event.0), flags as u32) }
    }

    unsafe fn drop_event(&self, event: RawEvent) -> CUresult {
        unsafe { sys::cuEventDestroy_v2(handle(event.0)) }
    }

    unsafe fn record(&self, event: RawEvent, stream: RawStream) -> CUresult {
        unsafe { sys::cuEventRecord(handle(event.0), handle(stream.0)) }
    }

    unsafe fn query_event(&self, event: RawEvent) -> CUresult {
        unsafe { sys::cuEventQuery(handle(event.0)) }
    }

    unsafe fn wait_for(&self, event: RawEvent) -> CUresult {
        unsafe { sys::cuEventSynchronize(handle(event.0)) }
    }

    unsafe fn elapsed(&self, milliseconds: &mut f32, start: RawEvent, end: RawEvent) -> CUresult {
        unsafe { sys::cuEventElapsedTime(milliseconds, handle(start.0), handle(end.0)) }
    }

    unsafe fn memory_use(&self, free: &mut usize, total: &mut usize) -> CUresult {
        unsafe { sys::cuMemGetInfo_v2(free, total) }
    }

    unsafe fn new_pool(&self, pool: &mut Handle) -> CUresult {
        // Its fields' names differ between versions of CUDA, and the user's crate may choose any.
        let location = [sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as i32, self.ordinal as i32];
        // SAFETY: zero is a value of each field.
        unsafe {
            let mut properties: sys::CUmemPoolProps = mem::zeroed();
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location = mem::transmute::<[i32; 2], sys::CUmemLocation>(location);
            sys::cuMemPoolCreate(out(&mut pool.0), &properties)
        }
    }

    unsafe fn configure_pool(&self, pool: Handle, setting: PoolSetting, value: *mut c_void) -> CUresult {
        let attribute = match setting {
            PoolSetting::ReleaseThreshold => CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
            PoolSetting::InternalDependencies => CUmemPool_attribute::CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
        };
        unsafe { sys::cuMemPoolSetAttribute(handle(pool.0), attribute, value) }
    }

    unsafe fn trim_pool(&self, pool: Handle) -> CUresult {
        unsafe { sys::cuMemPoolTrimTo(handle(pool.0), 0) }
    }

    unsafe fn allocate_from(&self, pool: Handle, address: &mut Address, size: usize, stream: RawStream) -> CUresult {
        unsafe { sys::cuMemAllocFromPoolAsync(address, size, handle(pool.0), handle(stream.0)) }
    }

    unsafe fn free_to_pool(&self, address: Address, stream: RawStream) -> CUresult {
        unsafe { sys::cuMemFreeAsync(address, handle(stream.0)) }
    }

    unsafe fn allocate(&self, address: &mut Address, size: usize) -> CUresult {
        unsafe { sys::cuMemAlloc_v2(address, size) }
    }

    unsafe fn free(&self, address: Address) -> CUresult {
        unsafe { sys::cuMemFree_v2(address) }
    }

    unsafe fn allocate_pinned(&self, address: &mut Address, size: usize) -> CUresult {
        unsafe { sys::cuMemHostAlloc(ptr::from_mut(address).cast(), size, sys::CU_MEMHOSTALLOC_DEVICEMAP) }
    }

    unsafe fn free_pinned(&self, address: Address) -> CUresult {
        unsafe { sys::cuMemFreeHost(handle(address as usize)) }
    }

    unsafe fn begin_capture(&self, stream: RawStream) -> CUresult {
        unsafe {
            sys::cuStreamBeginCapture_v2(handle(stream.0), sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)
        }
    }

    unsafe fn end_capture(&self, stream: RawStream, capture: &mut Handle) -> CUresult {
        unsafe { sys::cuStreamEndCapture(handle(stream.0), out(&mut capture.0)) }
    }

    unsafe fn drop_capture(&self, capture: Handle) -> CUresult {
        unsafe { sys::cuGraphDestroy(handle(capture.0)) }
    }

    unsafe fn instantiate(&self, graph: &mut Handle, capture: Handle) -> CUresult {
        unsafe { sys::cuGraphInstantiateWithFlags(out(&mut graph.0), handle(capture.0), 0) }
    }

    unsafe fn replay(&self, graph: Handle, stream: RawStream) -> CUresult {
        unsafe { sys::cuGraphLaunch(handle(graph.0), handle(stream.0)) }
    }

    unsafe fn drop_graph(&self, graph: Handle) -> CUresult {
        unsafe { sys::cuGraphExecDestroy(handle(graph.0)) }
    }
}
