//! The part of `cuda.h` that we use, from the driver that is found at run time.
//!
//! cudarc's `driver::sys` cannot stand in for this file. Which functions it declares follows the CUDA version of the
//! user's build, and it panics where the driver lacks one. `docs/architecture.md` has the details.
//!
//! A handle or a device's pointer is an integer of its size here.

use std::{
    ffi::{c_char, c_int, c_uint, c_void},
    sync::LazyLock,
};

use kernel_tools::function_table;

use super::{library, status::Status};
use crate::{
    backend::{RawEvent, RawStream, gpu::PoolProperties},
    hardware::{Address, Handle},
};

/// The values of `CUdevice_attribute` that we use.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum Attribute {
    MultiprocessorCount = 16,
    MaxThreadsPerMultiprocessor = 39,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
    MaxSharedMemoryPerBlockOptin = 97,
    MemoryPoolsSupported = 115,
}

/// The values of `CUfunction_attribute` that we use.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum FunctionAttribute {
    MaxThreadsPerBlock = 0,
    SharedSizeBytes = 1,
    LocalSizeBytes = 3,
    NumRegs = 4,
    MaxDynamicSharedSizeBytes = 8,
}

/// The values of `CUjit_option` that we use.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum JitOption {
    InfoLogBuffer = 3,
    InfoLogBufferSizeBytes = 4,
    ErrorLogBuffer = 5,
    ErrorLogBufferSizeBytes = 6,
    Target = 9,
    LogVerbose = 12,
    GenerateLineInfo = 13,
}

/// The values of `CUjitInputType` that we use.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum JitInput {
    Cubin = 0,
    Ptx = 1,
    Fatbinary = 2,
    Object = 3,
    Library = 4,
}

/// The values of `CUtensorMapDataType` that we use.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum MapElement {
    U8 = 0,
    U16 = 1,
    U32 = 2,
    U64 = 4,
}

pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const EVENT_BLOCKING_SYNC: c_uint = 1;
pub(super) const EVENT_DISABLE_TIMING: c_uint = 2;
pub(super) const MEMHOSTALLOC_DEVICEMAP: c_uint = 2;
pub(super) const CAPTURE_MODE_RELAXED: c_int = 2;
pub(super) const POOL_REUSE_ALLOW_INTERNAL_DEPENDENCIES: c_int = 3;
pub(super) const POOL_RELEASE_THRESHOLD: c_int = 4;
pub(super) const LAUNCH_PARAM_END: usize = 0;
pub(super) const LAUNCH_PARAM_BUFFER_POINTER: usize = 1;
pub(super) const LAUNCH_PARAM_BUFFER_SIZE: usize = 2;
pub(super) const MAP_INTERLEAVE_NONE: c_int = 0;
pub(super) const MAP_SWIZZLE_128B: c_int = 3;
pub(super) const MAP_L2_PROMOTION_256B: c_int = 3;
pub(super) const MAP_FLOAT_OOB_FILL_NONE: c_int = 0;

/// The header's `CUtensorMap`.
#[repr(C, align(128))]
pub(super) struct TensorMap(pub(super) [u64; 16]);

/// The header's `CUlaunchAttribute`.
#[repr(C)]
pub(super) struct LaunchAttribute {
    id: c_int,
    padding: c_int,
    value: [u64; 8],
}

impl LaunchAttribute {
    pub(super) const COOPERATIVE: Self = Self { id: 2, padding: 0, value: [1, 0, 0, 0, 0, 0, 0, 0] };
}

/// The header's `CUlaunchConfig`.
#[repr(C)]
pub(super) struct LaunchConfig<'a> {
    pub(super) grid: [c_uint; 3],
    pub(super) block: [c_uint; 3],
    pub(super) shared: c_uint,
    pub(super) stream: RawStream,
    pub(super) attributes: &'a LaunchAttribute,
    pub(super) attribute_count: c_uint,
}

/// The driver's functions. Where there is no driver, each call fails.
pub(super) static API: LazyLock<Api> = LazyLock::new(|| Api::load(library::get().ok().flatten()));

function_table! {
    /// The functions of `cuda.h`. An old driver lacks some, and still runs the kernels that need none of those.
    pub(super) struct Api {
        fn cuInit(flags: c_uint) -> Status;
        fn cuDriverGetVersion(version: *mut c_int) -> Status;
        fn cuGetErrorName(status: Status, name: *mut *const c_char) -> Status;
        fn cuGetErrorString(status: Status, meaning: *mut *const c_char) -> Status;

        fn cuDeviceGetCount(count: *mut c_int) -> Status;
        fn cuDeviceGet(device: *mut c_int, ordinal: c_int) -> Status;
        fn cuDeviceGetName(name: *mut c_char, len: c_int, device: c_int) -> Status;
        fn cuDeviceGetPCIBusId(id: *mut c_char, len: c_int, device: c_int) -> Status;
        fn cuDeviceGetAttribute(value: *mut c_int, attribute: Attribute, device: c_int) -> Status;
        fn cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int) -> Status;
        fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int) -> Status;
        fn cuCtxGetCurrent(context: *mut Handle) -> Status;
        fn cuCtxSetCurrent(context: Handle) -> Status;

        fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) -> Status;
        fn cuMemPoolCreate(pool: *mut Handle, properties: *const PoolProperties) -> Status;
        fn cuMemPoolSetAttribute(pool: Handle, attribute: c_int, value: *mut c_void) -> Status;
        fn cuMemPoolTrimTo(pool: Handle, kept: usize) -> Status;
        fn cuMemAllocFromPoolAsync(address: *mut Address, size: usize, pool: Handle, stream: RawStream) -> Status;
        fn cuMemFreeAsync(address: Address, stream: RawStream) -> Status;
        fn cuMemAlloc_v2(address: *mut Address, size: usize) -> Status;
        fn cuMemFree_v2(address: Address) -> Status;
        fn cuMemHostAlloc(address: *mut Address, size: usize, flags: c_uint) -> Status;
        fn cuMemFreeHost(address: Address) -> Status;
        fn cuMemcpyAsync(to: Address, from: Address, size: usize, stream: RawStream) -> Status;
        fn cuMemsetD8Async(to: Address, word: u8, count: usize, stream: RawStream) -> Status;
        fn cuMemsetD16Async(to: Address, word: u16, count: usize, stream: RawStream) -> Status;
        fn cuMemsetD32Async(to: Address, word: u32, count: usize, stream: RawStream) -> Status;
        fn cuTensorMapEncodeTiled(
            map: *mut TensorMap, element: MapElement, axes: c_uint, start: Address, shape: *const u64, strides: *const u64,
            tile: *const u32, steps: *const u32, interleave: c_int, swizzle: c_int, promotion: c_int, fill: c_int
        ) -> Status;

        fn cuStreamCreate(stream: *mut RawStream, flags: c_uint) -> Status;
        fn cuStreamQuery(stream: RawStream) -> Status;
        fn cuStreamSynchronize(stream: RawStream) -> Status;
        fn cuStreamWaitEvent(stream: RawStream, event: RawEvent, flags: c_uint) -> Status;
        fn cuEventCreate(event: *mut RawEvent, flags: c_uint) -> Status;
        fn cuEventDestroy_v2(event: RawEvent) -> Status;
        fn cuEventRecord(event: RawEvent, stream: RawStream) -> Status;
        fn cuEventQuery(event: RawEvent) -> Status;
        fn cuEventSynchronize(event: RawEvent) -> Status;
        fn cuEventElapsedTime(milliseconds: *mut f32, start: RawEvent, end: RawEvent) -> Status;

        fn cuThreadExchangeStreamCaptureMode(mode: *mut c_int) -> Status;
        fn cuStreamIsCapturing(stream: RawStream, status: *mut c_int) -> Status;
        fn cuStreamBeginCapture_v2(stream: RawStream, mode: c_int) -> Status;
        fn cuStreamEndCapture(stream: RawStream, capture: *mut Handle) -> Status;
        fn cuGraphDestroy(capture: Handle) -> Status;
        fn cuGraphInstantiateWithFlags(graph: *mut Handle, capture: Handle, flags: u64) -> Status;
        fn cuGraphLaunch(graph: Handle, stream: RawStream) -> Status;
        fn cuGraphExecDestroy(graph: Handle) -> Status;

        fn cuLinkCreate_v2(count: c_uint, options: *mut JitOption, values: *mut *mut c_void, linker: *mut Handle) -> Status;
        fn cuLinkAddData_v2(
            linker: Handle, kind: JitInput, data: *mut c_void, size: usize, name: *const c_char, count: c_uint,
            options: *mut JitOption, values: *mut *mut c_void
        ) -> Status;
        fn cuLinkComplete(linker: Handle, cubin: *mut *mut c_void, size: *mut usize) -> Status;
        fn cuLinkDestroy(linker: Handle) -> Status;

        fn cuModuleLoadDataEx(
            module: *mut Handle, image: *const c_void, count: c_uint, options: *mut JitOption, values: *mut *mut c_void
        ) -> Status;
        fn cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) -> Status;
        fn cuFuncGetAttribute(value: *mut c_int, attribute: FunctionAttribute, function: Handle) -> Status;
        fn cuFuncSetAttribute(function: Handle, attribute: FunctionAttribute, value: c_int) -> Status;
        fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, function: Handle, threads: c_int, shared: usize) -> Status;
        fn cuLaunchKernel(
            function: Handle, gx: c_uint, gy: c_uint, gz: c_uint, bx: c_uint, by: c_uint, bz: c_uint, shared: c_uint,
            stream: RawStream, arguments: *mut *mut c_void, extra: *mut *mut c_void
        ) -> Status;
        fn cuLaunchKernelEx(
            config: *const LaunchConfig<'_>, function: Handle, arguments: *mut *mut c_void, extra: *mut *mut c_void
        ) -> Status;
    } else Status::NEEDS_NEWER_DRIVER
}

/// Compares our declarations with cudarc's bindings, which are generated from the header.
#[test]
fn the_numbers_and_layouts_are_those_of_the_header() {
    use std::mem::offset_of;

    use cudarc::driver::sys::{
        self, CUdevice_attribute::*, CUevent_flags::*, CUfunction_attribute::*, CUjit_option::*, CUjitInputType::*,
        CUmemPool_attribute::*, CUtensorMapDataType::*,
    };

    macro_rules! same {
        ($($ours:expr => $theirs:expr,)*) => { $(assert_eq!($ours as i64, $theirs as i64, stringify!($ours));)* };
    }
    same! {
        Attribute::MultiprocessorCount => CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        Attribute::MaxThreadsPerMultiprocessor => CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
        Attribute::ComputeCapabilityMajor => CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        Attribute::ComputeCapabilityMinor => CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        Attribute::MaxSharedMemoryPerBlockOptin => CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        Attribute::MemoryPoolsSupported => CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
        FunctionAttribute::MaxThreadsPerBlock => CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        FunctionAttribute::SharedSizeBytes => CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
        FunctionAttribute::LocalSizeBytes => CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
        FunctionAttribute::NumRegs => CU_FUNC_ATTRIBUTE_NUM_REGS,
        FunctionAttribute::MaxDynamicSharedSizeBytes => CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        JitOption::InfoLogBuffer => CU_JIT_INFO_LOG_BUFFER,
        JitOption::InfoLogBufferSizeBytes => CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
        JitOption::ErrorLogBuffer => CU_JIT_ERROR_LOG_BUFFER,
        JitOption::ErrorLogBufferSizeBytes => CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        JitOption::Target => CU_JIT_TARGET,
        JitOption::LogVerbose => CU_JIT_LOG_VERBOSE,
        JitOption::GenerateLineInfo => CU_JIT_GENERATE_LINE_INFO,
        JitInput::Cubin => CU_JIT_INPUT_CUBIN,
        JitInput::Ptx => CU_JIT_INPUT_PTX,
        JitInput::Fatbinary => CU_JIT_INPUT_FATBINARY,
        JitInput::Object => CU_JIT_INPUT_OBJECT,
        JitInput::Library => CU_JIT_INPUT_LIBRARY,
        MapElement::U8 => CU_TENSOR_MAP_DATA_TYPE_UINT8,
        MapElement::U16 => CU_TENSOR_MAP_DATA_TYPE_UINT16,
        MapElement::U32 => CU_TENSOR_MAP_DATA_TYPE_UINT32,
        MapElement::U64 => CU_TENSOR_MAP_DATA_TYPE_UINT64,
        STREAM_NON_BLOCKING => sys::CUstream_flags::CU_STREAM_NON_BLOCKING,
        EVENT_BLOCKING_SYNC => CU_EVENT_BLOCKING_SYNC,
        EVENT_DISABLE_TIMING => CU_EVENT_DISABLE_TIMING,
        MEMHOSTALLOC_DEVICEMAP => sys::CU_MEMHOSTALLOC_DEVICEMAP,
        CAPTURE_MODE_RELAXED => sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED,
        POOL_REUSE_ALLOW_INTERNAL_DEPENDENCIES => CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
        POOL_RELEASE_THRESHOLD => CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
        MAP_INTERLEAVE_NONE => sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
        MAP_SWIZZLE_128B => sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_128B,
        MAP_L2_PROMOTION_256B => sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
        MAP_FLOAT_OOB_FILL_NONE => sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        LaunchAttribute::COOPERATIVE.id => sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
        size_of::<TensorMap>() => size_of::<sys::CUtensorMap>(),
        size_of::<PoolProperties>() => size_of::<sys::CUmemPoolProps>(),
        size_of::<LaunchAttribute>() => size_of::<sys::CUlaunchAttribute>(),
        size_of::<LaunchConfig>() => size_of::<sys::CUlaunchConfig>(),
        offset_of!(LaunchAttribute, value) => offset_of!(sys::CUlaunchAttribute, value),
        offset_of!(LaunchConfig, stream) => offset_of!(sys::CUlaunchConfig, hStream),
        offset_of!(LaunchConfig, attribute_count) => offset_of!(sys::CUlaunchConfig, numAttrs),
    }
}
