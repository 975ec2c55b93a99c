//! The part of `hip_runtime_api.h` that we use, as ROCm 6 and later have it, from a library that is found at run time.
//!
//! A handle or a device's pointer is an integer of its size here.

use std::{
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    mem::offset_of,
    sync::LazyLock,
};

use kernel_tools::{Library, MissingFunction, function_table};

use crate::{
    Error, Result,
    backend::{
        RawEvent, RawStream,
        gpu::{self, PoolProperties},
    },
    error::Cause,
    hardware::{Address, Handle, Vendor},
};

/// The header's `hipError_t`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(c_int);

impl Status {
    pub(super) const NO_DEVICE: Self = Self(100);
}

/// The values of `hipDeviceAttribute_t` that we use.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum Attribute {
    MultiprocessorCount = 63,
    MaxSharedMemoryPerBlock = 74,
    MemoryPoolsSupported = 88,
}

pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const EVENT_BLOCKING_SYNC: c_uint = 1;
pub(super) const EVENT_DISABLE_TIMING: c_uint = 2;
pub(super) const HOST_MALLOC_MAPPED: c_uint = 2;
pub(super) const MEMCPY_DEFAULT: c_int = 4;
pub(super) const CAPTURE_MODE_RELAXED: c_int = 2;
pub(super) const POOL_REUSE_ALLOW_INTERNAL_DEPENDENCIES: c_int = 3;
pub(super) const POOL_RELEASE_THRESHOLD: c_int = 4;
pub(super) const LAUNCH_PARAM_BUFFER_POINTER: usize = 1;
pub(super) const LAUNCH_PARAM_BUFFER_SIZE: usize = 2;
/// The tag that ends a launch's packed parameters. CUDA's is 0.
pub(super) const LAUNCH_PARAM_END: usize = 3;

/// The header's `hipDeviceProp_tR0600`. A later layout would come with a function of another name.
#[repr(C, align(8))]
pub(super) struct Properties {
    pub(super) name: [u8; 256],
    before: [u8; 904],
    /// The architecture with its settings, such as `gfx942:sramecc+:xnack-`.
    pub(super) gcn_arch_name: [u8; 256],
    after: [u8; 56],
}

impl Properties {
    pub(super) const ZERO: Self = Self { name: [0; _], before: [0; _], gcn_arch_name: [0; _], after: [0; _] };
}

const _: () = assert!(
    size_of::<Properties>() == 1472
        && offset_of!(Properties, gcn_arch_name) == 1160
        && size_of::<PoolProperties>() == 88
);

function_table! {
    /// The functions that every version of HIP has, so that an old version with no GPU is no error.
    pub(super) struct Basics {
        fn hipGetDeviceCount(count: *mut c_int) -> Status;
        fn hipRuntimeGetVersion(version: *mut c_int) -> Status;
        fn hipGetErrorName(status: Status) -> *const c_char;
        fn hipGetErrorString(status: Status) -> *const c_char;
    }
}

function_table! {
    /// The functions that need ROCm 6 or later.
    pub(super) struct Api {
        fn hipGetDevice(device: *mut c_int) -> Status;
        fn hipSetDevice(device: c_int) -> Status;
        fn hipGetDevicePropertiesR0600(properties: *mut Properties, device: c_int) -> Status;
        fn hipDeviceGetAttribute(value: *mut c_int, attribute: Attribute, device: c_int) -> Status;
        fn hipDeviceGetPCIBusId(id: *mut c_char, len: c_int, device: c_int) -> Status;
        fn hipDeviceTotalMem(bytes: *mut usize, device: c_int) -> Status;

        fn hipMemGetInfo(free: *mut usize, total: *mut usize) -> Status;
        fn hipMemPoolCreate(pool: *mut Handle, properties: *const PoolProperties) -> Status;
        fn hipMemPoolSetAttribute(pool: Handle, attribute: c_int, value: *mut c_void) -> Status;
        fn hipMemPoolTrimTo(pool: Handle, kept: usize) -> Status;
        fn hipMallocFromPoolAsync(address: *mut Address, size: usize, pool: Handle, stream: RawStream) -> Status;
        fn hipFreeAsync(address: Address, stream: RawStream) -> Status;
        fn hipMalloc(address: *mut Address, size: usize) -> Status;
        fn hipFree(address: Address) -> Status;
        fn hipHostMalloc(address: *mut Address, size: usize, flags: c_uint) -> Status;
        fn hipHostFree(address: Address) -> Status;
        fn hipMemcpyAsync(to: Address, from: Address, size: usize, kind: c_int, stream: RawStream) -> Status;
        fn hipMemsetD8Async(to: Address, word: u8, count: usize, stream: RawStream) -> Status;
        fn hipMemsetD16Async(to: Address, word: u16, count: usize, stream: RawStream) -> Status;
        fn hipMemsetD32Async(to: Address, word: c_int, count: usize, stream: RawStream) -> Status;

        fn hipStreamCreateWithFlags(stream: *mut RawStream, flags: c_uint) -> Status;
        fn hipStreamQuery(stream: RawStream) -> Status;
        fn hipStreamSynchronize(stream: RawStream) -> Status;
        fn hipStreamWaitEvent(stream: RawStream, event: RawEvent, flags: c_uint) -> Status;
        fn hipEventCreateWithFlags(event: *mut RawEvent, flags: c_uint) -> Status;
        fn hipEventDestroy(event: RawEvent) -> Status;
        fn hipEventRecord(event: RawEvent, stream: RawStream) -> Status;
        fn hipEventQuery(event: RawEvent) -> Status;
        fn hipEventSynchronize(event: RawEvent) -> Status;
        fn hipEventElapsedTime(milliseconds: *mut f32, start: RawEvent, end: RawEvent) -> Status;

        fn hipThreadExchangeStreamCaptureMode(mode: *mut c_int) -> Status;
        fn hipStreamIsCapturing(stream: RawStream, status: *mut c_int) -> Status;
        fn hipStreamBeginCapture(stream: RawStream, mode: c_int) -> Status;
        fn hipStreamEndCapture(stream: RawStream, capture: *mut Handle) -> Status;
        fn hipGraphDestroy(capture: Handle) -> Status;
        fn hipGraphInstantiateWithFlags(graph: *mut Handle, capture: Handle, flags: u64) -> Status;
        fn hipGraphLaunch(graph: Handle, stream: RawStream) -> Status;
        fn hipGraphExecDestroy(graph: Handle) -> Status;

        fn hipModuleLoadData(module: *mut Handle, image: *const c_void) -> Status;
        fn hipModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) -> Status;
        fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
            blocks: *mut c_int, function: Handle, threads: c_int, shared: usize
        ) -> Status;
        fn hipModuleLaunchKernel(
            function: Handle, gx: c_uint, gy: c_uint, gz: c_uint, bx: c_uint, by: c_uint, bz: c_uint, shared: c_uint,
            stream: RawStream, arguments: *mut *mut c_void, extra: *mut *mut c_void
        ) -> Status;
        fn hipModuleLaunchCooperativeKernel(
            function: Handle, gx: c_uint, gy: c_uint, gz: c_uint, bx: c_uint, by: c_uint, bz: c_uint, shared: c_uint,
            stream: RawStream, arguments: *mut *mut c_void
        ) -> Status;
    }
}

/// The HIP library, or `None` if the machine has none.
pub(super) static LIBRARY: LazyLock<Result<Option<&libloading::Library>>> =
    LazyLock::new(|| match Library::Hip.load() {
        Err(kernel_tools::Error::Missing(_)) => Ok(None),
        loaded => Ok(Some(loaded?)),
    });

/// Loads [`Basics`] or [`Api`] from the HIP library.
pub(super) fn bind<T>(load: impl FnOnce(&'static libloading::Library) -> Result<T, MissingFunction>) -> Result<T> {
    let library = LIBRARY.clone()?.ok_or(Cause::NoDriver(Vendor::Amd))?;
    load(library).map_err(|missing| Error::no_function("the HIP runtime", missing))
}

impl gpu::Status for Status {
    const VENDOR: Vendor = Vendor::Amd;
    const SUCCESS: Self = Self(0);
    const INVALID_VALUE: Self = Self(1);
    const OUT_OF_MEMORY: Self = Self(2);
    const NOT_READY: Self = Self(600);
    const CAPTURE_IMPLICIT: Self = Self(906);

    /// The fatal errors are `hipErrorECCNotCorrectable`, `hipErrorIllegalAddress`, `hipErrorLaunchTimeOut` and
    /// `hipErrorAssert`. Unlike CUDA, HIP gives `hipErrorLaunchFailure` and `hipErrorContextIsDestroyed` for calls that
    /// it merely refuses.
    fn is_fatal(self) -> bool {
        matches!(self.0, 214 | 700 | 702 | 710)
    }

    #[cold]
    fn describe(self) -> String {
        let basics = bind(Basics::load).expect("it gave this status");
        // SAFETY: each gives a constant string for any number.
        let [meaning, name] = [basics.hipGetErrorString, basics.hipGetErrorName]
            .map(|ask| unsafe { CStr::from_ptr(ask(self)) }.to_string_lossy());
        format!("{meaning} ({name})")
    }
}
