//! The options of the driver's compiler and linker, and their logs.

use std::{ffi::c_void, ptr};

use kernel_abi::artifact::Ptx;
use kernel_tools::{Arch, Reach};

use super::{
    Cuda, Status,
    api::{API, JitOption},
};
use crate::{
    Error, Result,
    backend::gpu::{Context, Status as _, text},
    error::Cause,
    hardware::Vendor,
};

const LOG_SIZE: usize = 1 << 14;

/// The options of one compilation, and the logs that they point to.
pub(super) struct Jit {
    pub(super) options: Vec<JitOption>,
    pub(super) values: Vec<*mut c_void>,
    errors: Vec<u8>,
    information: Vec<u8>,
}

impl Jit {
    /// Makes the options to compile for `arch`, or else for the current context's GPU.
    pub(super) fn new(arch: Option<Arch>) -> Self {
        let (mut errors, number) = (vec![0; LOG_SIZE], ptr::without_provenance_mut);
        let always = [
            (JitOption::ErrorLogBuffer, errors.as_mut_ptr().cast()),
            (JitOption::ErrorLogBufferSizeBytes, number(LOG_SIZE)),
            // Profilers and sanitisers then show the Rust source. The instructions stay the same.
            (JitOption::GenerateLineInfo, number(1)),
        ];
        let target = arch.map(jit_target);
        let (options, values) = always.into_iter().chain(target.map(|it| (JitOption::Target, number(it)))).unzip();
        Self { options, values, errors, information: Vec::new() }
    }

    /// Adds the options that log a compilation that succeeds.
    pub(super) fn verbose(mut self) -> Self {
        let number = ptr::without_provenance_mut;
        self.information = vec![0; LOG_SIZE];
        self.options.extend([JitOption::InfoLogBuffer, JitOption::InfoLogBufferSizeBytes, JitOption::LogVerbose]);
        self.values.extend([self.information.as_mut_ptr().cast(), number(LOG_SIZE), number(1)]);
        self
    }

    pub(super) fn errors(&self) -> String {
        text(&self.errors)
    }

    pub(super) fn information(&self) -> String {
        text(&self.information)
    }

    /// Checks the result of a call that compiled `ptx` with these options.
    pub(super) fn check(&self, context: &Context<Cuda>, result: Status, kernel: &'static str, ptx: &Ptx) -> Result<()> {
        match result {
            Status::UNSUPPORTED_PTX_VERSION => Err(driver_too_old(kernel, ptx)),
            Status::INVALID_PTX | Status::INVALID_IMAGE | Status::NO_BINARY_FOR_GPU => {
                Err(Cause::Rejected { vendor: Vendor::Nvidia, kernel, reason: result.describe(), log: self.errors() }
                    .into())
            }
            _ => context.check(result, "load a kernel"),
        }
    }
}

pub(super) fn driver_too_old(kernel: &'static str, ptx: &Ptx) -> Error {
    cuda_version().map_or_else(|error| error, |cuda| Cause::DriverTooOld { kernel, ptx: ptx.version, cuda }.into())
}

/// Gives an architecture's `CUjit_target`.
fn jit_target(arch: Arch) -> usize {
    let base = match arch.reach {
        Reach::Later => 0,
        Reach::Specific => 0x10000,
        Reach::Family => 0x20000,
    };
    base + arch.number as usize
}

/// The latest CUDA that the driver supports, major and minor.
pub(super) fn cuda_version() -> Result<(u32, u32)> {
    let mut version = 0;
    // SAFETY: it writes only `version`.
    unsafe { API.cuDriverGetVersion(&mut version) }.check("give its version")?;
    Ok((version as u32 / 1000, version as u32 % 1000 / 10))
}
