//! The driver's calls, each with its result checked and its context current.

use std::{
    ffi::{CStr, CString, c_int, c_void},
    fmt,
    marker::PhantomData,
    ptr,
    sync::OnceLock,
};

use cudarc::driver::{
    DriverError,
    sys::{self, CUdevice_attribute, CUfunction_attribute, CUjit_option, CUresult},
};

use crate::{
    Result,
    backend::{Address, Contents},
    code::Variant,
    error::Cause,
    grid::Shape,
    params::Params,
};

/// The number of GPUs, or `None` if there is no driver.
pub(crate) fn count() -> Result<Option<usize>> {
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
            result => check(result, "start")?,
        }
        let mut count = 0;
        check(sys::cuDeviceGetCount(&mut count), "count the GPUs")?;
        Ok(Some(count as usize))
    };
    COUNT.get_or_init(start).clone()
}

/// A GPU's primary context, which is never released. It displays as the GPU's name.
pub(super) struct Context {
    handle: sys::CUcontext,
    pub(super) ordinal: usize,
    name: String,
    /// The compute capability: 90 for `sm_90`.
    arch: u32,
    pub(super) multiprocessors: u32,
}

// SAFETY: a context may be current on any number of threads at once, and the driver does its own locking.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    /// `ordinal` is less than [`count`].
    pub(super) fn retain(ordinal: usize) -> Result<Self> {
        let (mut device, mut handle, mut name, mut major, mut minor) = (0, ptr::null_mut(), [0u8; 256], 0, 0);
        let mut multiprocessors = 0;
        let check = |result| check(result, "open the GPU");
        // SAFETY: the driver has started, and each pointer is to a variable of the size that the call writes.
        unsafe {
            check(sys::cuDeviceGet(&mut device, ordinal as c_int))?;
            check(sys::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
            for (part, attribute) in [
                (&mut major, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                (&mut minor, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                (&mut multiprocessors, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            ] {
                check(sys::cuDeviceGetAttribute(part, attribute, device))?;
            }
            check(sys::cuDevicePrimaryCtxRetain(&mut handle, device))?;
        }
        Ok(Self {
            handle,
            ordinal,
            name: text(&name),
            arch: (major * 10 + minor) as u32,
            multiprocessors: multiprocessors as u32,
        })
    }

    /// Makes it this thread's current context. The driver is asked each time, since other libraries change that too.
    pub(super) fn enter(&self) -> Result<Current<'_>> {
        let mut current = ptr::null_mut();
        // SAFETY: the context is alive.
        unsafe {
            check(sys::cuCtxGetCurrent(&mut current), "select the GPU")?;
            if current != self.handle {
                check(sys::cuCtxSetCurrent(self.handle), "select the GPU")?;
            }
        }
        Ok(Current { context: self, this_thread: PhantomData })
    }
}

impl fmt::Display for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (cuda:{})", self.name, self.ordinal)
    }
}

/// A context that is current on this thread. Its copies, fills and launches are all in the order of one stream.
#[derive(Clone, Copy)]
pub(super) struct Current<'a> {
    context: &'a Context,
    this_thread: PhantomData<*const ()>,
}

/// The stream that the driver's copies and fills without `Async` in their names use too.
const DEFAULT_STREAM: sys::CUstream = ptr::null_mut();

/// A kernel in a module that is never unloaded.
#[derive(Clone, Copy)]
pub(super) struct Function(sys::CUfunction);

// SAFETY: it belongs to its context, not to a thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Current<'_> {
    pub(super) fn allocate(self, size: usize, contents: Contents) -> Result<Address> {
        let mut address = 0;
        // SAFETY: it writes only `address`.
        match unsafe { sys::cuMemAlloc_v2(&mut address, size) } {
            // A size that is not zero is invalid only by being past what the driver can address.
            CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_INVALID_VALUE => {
                return Err(Cause::OutOfMemory { bytes: size, device: self.context.to_string() }.into());
            }
            result => check(result, "allocate memory")?,
        }
        if contents == Contents::Zeros {
            // SAFETY: the memory is new. If the fill was not queued, nothing uses it.
            unsafe { self.zero(address, size).or_else(|error| self.free(address).and(Err(error)))? };
        }
        Ok(address)
    }

    /// # Safety
    /// It is an allocation that no work uses, now or later.
    pub(super) unsafe fn free(self, address: Address) -> Result<()> {
        // SAFETY: the caller's promise.
        check(unsafe { sys::cuMemFree_v2(address) }, "free memory")
    }

    /// # Safety
    /// The range is the caller's to write.
    pub(super) unsafe fn zero(self, address: Address, size: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        check(unsafe { sys::cuMemsetD8_v2(address, 0, size) }, "clear memory")
    }

    /// Returns when `from` has been read, which may be before the bytes arrive, but later work waits for them.
    ///
    /// # Safety
    /// Both ranges are valid.
    pub(super) unsafe fn write(self, to: Address, from: *const u8, size: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        check(unsafe { sys::cuMemcpyHtoD_v2(to, from.cast(), size) }, "copy to the GPU")
    }

    /// Returns when earlier work and the copy have ended.
    ///
    /// # Safety
    /// Both ranges are valid.
    pub(super) unsafe fn read(self, to: *mut u8, from: Address, size: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        check(unsafe { sys::cuMemcpyDtoH_v2(to.cast(), from, size) }, "copy from the GPU")
    }

    pub(super) fn synchronize(self) -> Result<()> {
        // SAFETY: the default stream always exists.
        check(unsafe { sys::cuStreamSynchronize(DEFAULT_STREAM) }, "finish the queued work")
    }

    /// # Safety
    /// The function is this context's, and is sound with these parameters and this shape.
    pub(super) unsafe fn launch(self, function: Function, shape: Shape, params: &mut Params) -> Result<()> {
        let mut size = params.size();
        let mut extra = packed(params, &mut size);
        let Shape { grid: [gx, gy, gz], block: [bx, by, bz] } = shape;
        let (unpacked, packed) = (ptr::null_mut(), extra.as_mut_ptr());
        // SAFETY: the caller's promise. The driver copies the parameters before it returns.
        let result =
            unsafe { sys::cuLaunchKernel(function.0, gx, gy, gz, bx, by, bz, 0, DEFAULT_STREAM, unpacked, packed) };
        check(result, "launch a kernel")
    }

    /// The same, with all blocks running at once.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub(super) unsafe fn launch_together(self, function: Function, shape: Shape, params: &mut Params) -> Result<()> {
        let mut size = params.size();
        let mut extra = packed(params, &mut size);
        let Shape { grid: [gx, gy, gz], block: [bx, by, bz] } = shape;
        let mut attribute = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { cooperative: 1 },
        };
        let config = sys::CUlaunchConfig {
            gridDimX: gx,
            gridDimY: gy,
            gridDimZ: gz,
            blockDimX: bx,
            blockDimY: by,
            blockDimZ: bz,
            sharedMemBytes: 0,
            hStream: DEFAULT_STREAM,
            attrs: &raw mut attribute,
            numAttrs: 1,
        };
        // SAFETY: the caller's promise. The driver copies the parameters before it returns.
        let result = unsafe { sys::cuLaunchKernelEx(&config, function.0, ptr::null_mut(), extra.as_mut_ptr()) };
        check(result, "launch a kernel")
    }

    /// Has the driver compile a variant of `kernel` for this GPU.
    pub(super) fn compile(self, kernel: &'static str, variant: &Variant) -> Result<Function> {
        let Context { arch: has, .. } = *self.context;
        let wrong = || Cause::WrongArchitecture { kernel, gpu: self.context.to_string(), has, built: variant.ptx };
        let ptx = variant.ptx_for(has).ok_or_else(wrong)?;
        let [source, entry] = [ptx.text, ptx.entry].map(|text| CString::new(text).expect("PTX holds no NUL"));
        let (mut module, mut function, mut log) = (ptr::null_mut(), ptr::null_mut(), [0u8; 4096]);
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        // SAFETY: the source ends in a NUL, and each of the two options has its value.
        let result = unsafe {
            sys::cuModuleLoadDataEx(&mut module, source.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        match result {
            CUresult::CUDA_SUCCESS => {}
            CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => {
                return Err(Cause::DriverTooOld { kernel, ptx: ptx.version, cuda: cuda_version()? }.into());
            }
            _ => return Err(Cause::Rejected { kernel, reason: describe(result), log: text(&log) }.into()),
        }
        // SAFETY: the module is loaded, and the name ends in a NUL.
        check(unsafe { sys::cuModuleGetFunction(&mut function, module, entry.as_ptr()) }, "load a kernel")?;
        Ok(Function(function))
    }

    /// The largest block that the function's registers and launch bounds allow.
    pub(super) fn most_threads(self, function: Function) -> Result<u32> {
        let (mut threads, attribute) = (0, CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
        // SAFETY: it writes only `threads`.
        check(unsafe { sys::cuFuncGetAttribute(&mut threads, attribute, function.0) }, "inspect a kernel")?;
        Ok(threads as u32)
    }

    /// How many threads one multiprocessor holds at once, in blocks of this size.
    pub(super) fn resident_threads(self, function: Function, block: u32) -> Result<u32> {
        let mut blocks = 0;
        // SAFETY: it writes only `blocks`.
        let result =
            unsafe { sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, function.0, block as c_int, 0) };
        check(result, "inspect a kernel")?;
        Ok(blocks as u32 * block)
    }
}

/// The `extra` of a launch whose parameters are in one piece.
fn packed(params: &mut Params, size: &mut usize) -> [*mut c_void; 5] {
    // `CU_LAUNCH_PARAM_BUFFER_POINTER`, `_BUFFER_SIZE` and `_END`, which are macros in C.
    let [pointer_tag, size_tag, end] = [1, 2, 0].map(ptr::without_provenance_mut::<c_void>);
    [pointer_tag, params.as_mut_ptr().cast(), size_tag, ptr::from_mut(size).cast(), end]
}

/// The latest CUDA that the driver supports, major and minor.
fn cuda_version() -> Result<(u32, u32)> {
    let mut version = 0;
    // SAFETY: it writes only `version`.
    check(unsafe { sys::cuDriverGetVersion(&mut version) }, "give its version")?;
    Ok((version as u32 / 1000, version as u32 % 1000 / 10))
}

fn check(result: CUresult, action: &'static str) -> Result<()> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(Cause::Driver { action, reason: describe(result) }.into()),
    }
}

/// Asks the driver, which may be newer than our list of its errors.
#[cold]
fn describe(result: CUresult) -> String {
    let error = DriverError(result);
    match (error.error_string(), error.error_name()) {
        (Ok(meaning), Ok(name)) => format!("{} ({})", meaning.to_string_lossy(), name.to_string_lossy()),
        _ => format!("error {}", result as u32),
    }
}

fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}
