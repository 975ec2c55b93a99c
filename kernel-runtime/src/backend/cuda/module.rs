//! Loads a PTX module through the CUDA driver, and launches its kernel.

use std::{
    collections::BTreeSet,
    ffi::{CString, c_int, c_void},
    ptr,
    sync::Mutex,
};

use kernel_abi::{
    Architecture, Variant,
    artifact::{Artifact, Ptx},
};
use kernel_tools::{Arch, link::aligned};

use super::{
    Cuda, Status,
    api::{self, API, FunctionAttribute},
    jit::{Jit, driver_too_old},
    link::{Linked, link_inputs},
};
use crate::{
    Resources, Result,
    backend::{
        Job, RawStream,
        gpu::{Context, Function},
    },
    code::KernelCode,
    error::Cause,
    grid::Shape,
    hardware::Handle,
    util::lock,
};

/// The versions of PTX that the driver has refused. A failed load is not cached, so without this a caller that
/// falls back on another kernel would have the driver refuse the first again at every launch.
static TOO_NEW: Mutex<BTreeSet<(u32, u32)>> = Mutex::new(BTreeSet::new());

pub(super) fn compile(context: &Context<Cuda>, code: &KernelCode, variant: &'static Variant) -> Result<Function> {
    let number = context.driver.compute_capability()?;
    let gpu = Architecture::Nvidia(Arch::sm(number));
    let mut modules = variant.artifacts_for(Some(gpu)).filter_map(Artifact::ptx);
    let mut ptx = modules.next().ok_or_else(|| code.lacks(gpu, context))?;
    // A driver that is too old for the best module may still read an earlier architecture's.
    let (module, link_log) = loop {
        match load(context, code, ptx, number) {
            Err(error) if error.is_unsupported() => ptx = modules.next().ok_or(error)?,
            loaded => break loaded?,
        }
    };
    let (mut handle, missing) = (Handle::default(), || Cause::NoSuchEntry { name: &ptx.entry });
    let entry = CString::new(&*ptx.entry).map_err(|_| missing())?;
    // SAFETY: the module is loaded, and the name ends in a NUL.
    match unsafe { API.cuModuleGetFunction(&mut handle, module, entry.as_ptr()) } {
        Status::NOT_FOUND => return Err(missing().into()),
        result => context.check(result, "load a kernel")?,
    }
    let resources = inspect(context, handle)?;
    if !code.shared_slices.is_empty() {
        // Without this, a block gets at most 48 KiB in all.
        let room = context.driver.shared_per_block()?.saturating_sub(resources.shared_memory) as c_int;
        let attribute = FunctionAttribute::MaxDynamicSharedSizeBytes;
        // SAFETY: the function is loaded.
        context.call("load a kernel", |_| unsafe { API.cuFuncSetAttribute(handle, attribute, room) })?;
    }
    Ok(Function { handle, resources, link_log })
}

/// Loads a module from the most finished form that this GPU takes. Also gives the linker's log, if it had to be linked.
fn load(context: &Context<Cuda>, code: &KernelCode, ptx: &Ptx, gpu: u32) -> Result<(Handle, &'static str)> {
    let kernel = code.name;
    let load_image = |image: &[u8]| {
        let (image, mut module, mut jit) = (aligned(image), Handle::default(), Jit::new(None));
        let (count, options, values) = (jit.options.len() as u32, jit.options.as_mut_ptr(), jit.values.as_mut_ptr());
        context.enter()?;
        // SAFETY: the image is whole and a NUL follows it, and each option has its value.
        let result = unsafe { API.cuModuleLoadDataEx(&mut module, image.as_ptr().cast(), count, options, values) };
        jit.check(context, result, kernel, ptx).map(|()| module)
    };
    match ptx.cubin_for(gpu).map(load_image) {
        Some(Ok(module)) => Ok((module, "")),
        Some(Err(error)) if ptx.text.is_empty() => Err(error),
        // A driver that is older than the assembler can refuse the cubin, and still read the PTX.
        _ if lock(&TOO_NEW).contains(&ptx.version) => Err(driver_too_old(kernel, ptx)),
        _ if ptx.linking.files.is_none() => match load_image(ptx.text.as_bytes()) {
            Err(error) if error.is_unsupported() => {
                lock(&TOO_NEW).insert(ptx.version);
                Err(error)
            }
            module => Ok((module?, "")),
        },
        _ => {
            let Linked { cubin, log } = Linked::cached(context, kernel, ptx, &link_inputs(code, ptx))?;
            Ok((load_image(&cubin)?, log.leak()))
        }
    }
}

fn inspect(context: &Context<Cuda>, function: Handle) -> Result<Resources> {
    let get = |attribute| {
        // SAFETY: it writes only the value.
        let ask = |_: &_, value: &mut _| unsafe { API.cuFuncGetAttribute(value, attribute, function) };
        context.ask("inspect a kernel", 0, ask).map(|value| value as usize)
    };
    Ok(Resources {
        registers: get(FunctionAttribute::NumRegs)?,
        shared_memory: get(FunctionAttribute::SharedSizeBytes)?,
        local_memory: get(FunctionAttribute::LocalSizeBytes)?,
        max_threads: get(FunctionAttribute::MaxThreadsPerBlock)?,
    })
}

/// Queues a launch.
///
/// # Safety
/// As for [`Driver::launch`](crate::backend::gpu::Driver::launch).
#[inline]
pub(super) unsafe fn launch(function: Handle, job: &mut Job, stream: RawStream) -> Status {
    let [pointer_tag, size_tag, end] =
        [api::LAUNCH_PARAM_BUFFER_POINTER, api::LAUNCH_PARAM_BUFFER_SIZE, api::LAUNCH_PARAM_END]
            .map(ptr::without_provenance_mut::<c_void>);
    let skipped = job.code.params_skipped;
    let (start, mut size) = (job.params.as_mut_ptr().wrapping_add(skipped), job.params.size() - skipped);
    let mut extra = [pointer_tag, start.cast(), size_tag, (&raw mut size).cast(), end];
    let packed = if size == 0 { ptr::null_mut() } else { extra.as_mut_ptr() };
    let (unpacked, shared) = (ptr::null_mut(), job.dynamic_shared as u32);
    let Shape { grid: [gx, gy, gz], block: [bx, by, bz] } = job.shape;
    if !job.code.is_cooperative() {
        // SAFETY: the caller's promise.
        return unsafe { API.cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, unpacked, packed) };
    }
    let (Shape { grid, block }, attributes) = (job.shape, &api::LaunchAttribute::COOPERATIVE);
    let config = api::LaunchConfig { grid, block, shared, stream, attributes, attribute_count: 1 };
    // SAFETY: as above.
    unsafe { API.cuLaunchKernelEx(&config, function, unpacked, packed) }
}
