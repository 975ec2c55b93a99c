//! Loads a code object through HIP, and launches its kernel.

use std::{
    ffi::{CString, c_int, c_void},
    ptr,
};

use kernel_abi::{Architecture, Variant, artifact::Gcn};
use kernel_tools::{Gfx, gcn};
use smallvec::SmallVec;

use super::{
    Hip,
    api::{self, Status},
};
use crate::{
    Resources, Result,
    backend::{
        Job, RawStream,
        gpu::{Block, Context, Function, Status as _},
    },
    code::KernelCode,
    error::Cause,
    grid::Shape,
    hardware::{Handle, Vendor},
};

pub(super) fn load(context: &Context<Hip>, code: &KernelCode, variant: &Variant) -> Result<Function> {
    let Hip { api, gfx, .. } = &context.driver;
    let gcn = gcn_for(variant, *gfx).ok_or_else(|| code.lacks(Architecture::Amd(*gfx), context))?;
    // HIP reads the file's headers where they lie, and may keep the pointer. So it gets an aligned copy, for good.
    let mut image = vec![0u64; gcn.object.len().div_ceil(size_of::<u64>())];
    let mut module = Handle::default();
    context.enter()?;
    // SAFETY: the copy has room for the object, which is a whole ELF file.
    let status = unsafe {
        image.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(gcn.object.as_ptr(), gcn.object.len());
        (api.hipModuleLoadData)(&mut module, image.as_ptr().cast())
    };
    if status != Status::SUCCESS && !status.is_fatal() {
        let (kernel, reason) = (code.name, status.describe());
        return Err(Cause::Rejected { vendor: Vendor::Amd, kernel, reason, log: String::new() }.into());
    }
    context.check(status, "load a kernel")?;
    image.leak();

    let entry = CString::new(&*gcn.entry).expect("a symbol holds no NUL");
    // SAFETY: the module is loaded, and the name ends in a NUL.
    let get = |_: &_, function: &mut Handle| unsafe { (api.hipModuleGetFunction)(function, module, entry.as_ptr()) };
    let resources = Resources {
        registers: gcn.metadata.vgprs as usize,
        shared_memory: gcn.metadata.lds as usize,
        local_memory: gcn.metadata.scratch as usize,
        max_threads: gcn::largest_block(*gfx, &needs(gcn, 0)).min(gcn.metadata.max_threads) as usize,
    };
    Ok(Function { link_log: "", handle: context.ask("load a kernel", Handle::default(), get)?, resources })
}

/// Counts the blocks that a multiprocessor holds, as the lower of our count and HIP's.
///
/// HIP's leaves out the barriers and the rounding of shared memory, so it can be too high for a grid barrier. But HIP
/// refuses a cooperative launch that exceeds it, and on RDNA it knows half of the shared memory.
pub(super) fn max_resident_blocks(
    context: &Context<Hip>,
    variant: &Variant,
    function: Handle,
    block: Block,
) -> Result<u32> {
    let (Hip { api, gfx, .. }, Block { threads, dynamic_shared }) = (&context.driver, block);
    let ours = gcn::occupancy(*gfx, &needs(loaded(variant, *gfx), dynamic_shared), threads).blocks;
    // SAFETY: it writes only the number.
    let ask = |_: &_, blocks: &mut c_int| unsafe {
        (api.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor)(blocks, function, threads as c_int, dynamic_shared)
    };
    Ok(ours.min(context.ask("inspect a kernel", 0, ask)? as u32))
}

/// Queues a launch. HIP adds the hidden arguments, which hold the launch's shape.
///
/// # Safety
/// As for [`Driver::launch`](crate::backend::gpu::Driver::launch).
#[inline]
pub(super) unsafe fn launch(hip: &Hip, function: Handle, job: &mut Job, stream: RawStream) -> Status {
    let Shape { grid: [gx, gy, gz], block: [bx, by, bz] } = job.shape;
    let (mut size, params, shared) = (job.params.size(), job.params.as_mut_ptr(), job.dynamic_shared as u32);
    if job.code.is_cooperative() {
        // This call takes no packed parameters.
        let offsets = loaded(job.code.variant(job.variant_id), hip.gfx).metadata.argument_offsets.iter();
        let mut arguments: SmallVec<[*mut c_void; 32]> =
            offsets.map(|&at| params.wrapping_add(at as usize).cast()).collect();
        let launch = hip.api.hipModuleLaunchCooperativeKernel;
        // SAFETY: the caller's promise, and the compiler has checked that each argument lies within the parameters.
        return unsafe { launch(function, gx, gy, gz, bx, by, bz, shared, stream, arguments.as_mut_ptr()) };
    }
    let tags = [api::LAUNCH_PARAM_BUFFER_POINTER, api::LAUNCH_PARAM_BUFFER_SIZE, api::LAUNCH_PARAM_END];
    let [pointer_tag, size_tag, end] = tags.map(ptr::without_provenance_mut::<c_void>);
    let mut extra = [pointer_tag, params.cast(), size_tag, (&raw mut size).cast(), end];
    let launch = hip.api.hipModuleLaunchKernel;
    // SAFETY: the caller's promise.
    unsafe { launch(function, gx, gy, gz, bx, by, bz, shared, stream, ptr::null_mut(), extra.as_mut_ptr()) }
}

/// Finds a variant's code object for this architecture. One runs on no other than its own.
fn gcn_for(variant: &Variant, gfx: Gfx) -> Option<&Gcn> {
    variant.artifact_for(Some(Architecture::Amd(gfx)))?.gcn()
}

fn loaded(variant: &Variant, gfx: Gfx) -> &Gcn {
    gcn_for(variant, gfx).expect("it has been loaded")
}

fn needs(gcn: &Gcn, dynamic_shared: usize) -> gcn::Resources {
    let lds = gcn.metadata.lds.saturating_add(dynamic_shared.try_into().unwrap_or(u32::MAX));
    gcn::Resources { sgprs: gcn.metadata.sgprs, vgprs: gcn.metadata.vgprs, lds }
}
