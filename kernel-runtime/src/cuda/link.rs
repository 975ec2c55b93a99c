//! The driver's compiler: its options, and getting a cubin out of it.

use std::{
    ffi::{CString, c_void},
    ptr, slice,
};

use cudarc::driver::sys::{self, CUjit_option, CUjitInputType, CUresult};

use super::Cuda;
use crate::{
    Result,
    code::{Ptx, Sm},
    error::Cause,
    gpu::{Context, Driver, Status, Vendor, text},
};

/// What `CUjit_target` adds to the number of an architecture with the suffix `a`.
const SPECIFIC_TARGET: usize = 0x10000;

/// The options of one compilation, and the log that they point to.
pub(super) struct Jit {
    pub(super) options: Vec<CUjit_option>,
    pub(super) values: Vec<*mut c_void>,
    log: Vec<u8>,
}

impl Jit {
    /// For `arch`, or else for the current context's GPU.
    pub(super) fn new(arch: Option<Sm>) -> Self {
        use CUjit_option::*;
        let (mut log, number) = (vec![0; 4096], ptr::without_provenance_mut);
        let always = [
            (CU_JIT_ERROR_LOG_BUFFER, log.as_mut_ptr().cast()),
            (CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, number(log.len())),
            // Profilers and sanitisers then show the Rust source. The instructions stay the same.
            (CU_JIT_GENERATE_LINE_INFO, number(1)),
        ];
        let target = arch.map(|arch| arch.number as usize + if arch.is_specific { SPECIFIC_TARGET } else { 0 });
        let (options, values) = always.into_iter().chain(target.map(|it| (CU_JIT_TARGET, number(it)))).unzip();
        Self { options, values, log }
    }

    /// For the result of a call that compiled `ptx` with these options.
    pub(super) fn check(
        &self,
        context: &Context<Cuda>,
        result: CUresult,
        kernel: &'static str,
        ptx: &Ptx,
    ) -> Result<()> {
        match result {
            CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => {
                Err(Cause::DriverTooOld { kernel, ptx: ptx.version, cuda: cuda_version()? }.into())
            }
            CUresult::CUDA_ERROR_INVALID_PTX | CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU => {
                Err(Cause::Rejected { vendor: Vendor::Nvidia, kernel, reason: result.describe(), log: text(&self.log) }
                    .into())
            }
            _ => context.check(result, "load a kernel"),
        }
    }
}

/// The latest CUDA that the driver supports, major and minor.
fn cuda_version() -> Result<(u32, u32)> {
    let mut version = 0;
    // SAFETY: it writes only `version`.
    unsafe { sys::cuDriverGetVersion(&mut version) }.check("give its version")?;
    Ok((version as u32 / 1000, version as u32 % 1000 / 10))
}

/// Has the driver compile a module for `arch`, or else for the first GPU. There must be one.
pub(crate) fn link(ptx: &Ptx, arch: Option<Sm>) -> Result<Vec<u8>> {
    let (context, action, mut jit) = (Cuda::open(0)?, "make a cubin", Jit::new(arch));
    let mut source = CString::new(ptx.text).expect("PTX holds no NUL").into_bytes_with_nul();
    // SAFETY: each option has its value, and they outlive the linker.
    let linker = context.ask(action, ptr::null_mut(), |_, linker| unsafe {
        sys::cuLinkCreate_v2(jit.options.len() as u32, jit.options.as_mut_ptr(), jit.values.as_mut_ptr(), linker)
    })?;
    let (kind, name) = (CUjitInputType::CU_JIT_INPUT_PTX, c"kernel.ptx".as_ptr());
    let (mut start, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the linker is alive, and the source ends in a NUL.
    let result = unsafe {
        let (data, len) = (source.as_mut_ptr().cast(), source.len());
        match sys::cuLinkAddData_v2(linker, kind, data, len, name, 0, ptr::null_mut(), ptr::null_mut()) {
            CUresult::CUDA_SUCCESS => sys::cuLinkComplete(linker, &mut start, &mut size),
            failure => failure,
        }
    };
    let checked = jit.check(&context, result, ptx.entry, ptx);
    // SAFETY: the linker has made the cubin, and owns it until the next call.
    let cubin = checked.map(|()| unsafe { slice::from_raw_parts(start.cast::<u8>(), size) }.to_vec());
    // SAFETY: nothing uses it again.
    context.call(action, |_| unsafe { sys::cuLinkDestroy(linker) })?;
    cubin
}
