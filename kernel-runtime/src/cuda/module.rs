//! Having the driver compile a kernel, and launching it.

use std::{
    ffi::{CString, c_int, c_void},
    ptr,
};

use cudarc::driver::sys::{self, CUfunction, CUfunction_attribute, CUresult, CUstream};
use kernel_tools::Arch;

use super::{Cuda, link::Jit};
use crate::{
    Resources, Result,
    backend::Job,
    code::{Architecture, KernelCode, Variant},
    gpu::{Context, Function, Handle},
    grid::Shape,
};

pub(super) fn compile(context: &Context<Cuda>, code: &KernelCode, variant: &Variant) -> Result<Function> {
    let (kernel, number) = (code.name, context.driver.compute_capability()?);
    let ptx = variant.ptx_for(number).ok_or_else(|| code.lacks(Architecture::Nvidia(Arch::sm(number)), context))?;
    let [source, entry] = [ptx.text, ptx.entry].map(|text| CString::new(text).expect("PTX holds no NUL"));
    let (mut module, mut jit) = (ptr::null_mut(), Jit::new(None));
    let (count, options, values) = (jit.options.len() as u32, jit.options.as_mut_ptr(), jit.values.as_mut_ptr());
    context.enter()?;
    // SAFETY: the source ends in a NUL, and each option has its value.
    let result = unsafe { sys::cuModuleLoadDataEx(&mut module, source.as_ptr().cast(), count, options, values) };
    jit.check(context, result, kernel, ptx)?;
    // SAFETY: the module is loaded, and the name ends in a NUL.
    let get = |_: &_, function: &mut _| unsafe { sys::cuModuleGetFunction(function, module, entry.as_ptr()) };
    let handle = context.ask("load a kernel", ptr::null_mut(), get)?;
    let resources = inspect(context, handle)?;
    if !code.shared_slices.is_empty() {
        // Without this, a block gets at most 48 KiB in all.
        let room = context.driver.shared_per_block()?.saturating_sub(resources.shared_memory) as c_int;
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is loaded.
        context.call("load a kernel", |_| unsafe { sys::cuFuncSetAttribute(handle, attribute, room) })?;
    }
    Ok(Function { handle: Handle(handle.expose_provenance()), resources })
}

fn inspect(context: &Context<Cuda>, function: CUfunction) -> Result<Resources> {
    use CUfunction_attribute::*;
    let get = |attribute| {
        // SAFETY: it writes only the value.
        let ask = |_: &_, value: &mut _| unsafe { sys::cuFuncGetAttribute(value, attribute, function) };
        context.ask("inspect a kernel", 0, ask).map(|value| value as usize)
    };
    Ok(Resources {
        registers: get(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
        shared_memory: get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
        local_memory: get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
        max_threads: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
    })
}

/// # Safety
/// As for [`Driver::launch`](crate::gpu::Driver::launch).
#[inline]
pub(super) unsafe fn launch(function: CUfunction, job: &mut Job, stream: CUstream) -> CUresult {
    // `CU_LAUNCH_PARAM_BUFFER_POINTER`, `_BUFFER_SIZE` and `_END`, which are macros in C.
    let [pointer_tag, size_tag, end] = [1, 2, 0].map(ptr::without_provenance_mut::<c_void>);
    let mut size = job.params.size();
    let mut extra = [pointer_tag, job.params.as_mut_ptr().cast(), size_tag, (&raw mut size).cast(), end];
    let (unpacked, packed, shared) = (ptr::null_mut(), extra.as_mut_ptr(), job.dynamic_shared as u32);
    let Shape { grid: [gx, gy, gz], block: [bx, by, bz] } = job.shape;
    if !job.code.is_cooperative() {
        // SAFETY: the caller's promise.
        return unsafe { sys::cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, unpacked, packed) };
    }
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
        sharedMemBytes: shared,
        hStream: stream,
        attrs: &raw mut attribute,
        numAttrs: 1,
    };
    // SAFETY: as above.
    unsafe { sys::cuLaunchKernelEx(&config, function, unpacked, packed) }
}
