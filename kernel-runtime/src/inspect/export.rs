//! A kernel for another language to load.

use crate::{
    Kernel, Result, Stage, Variant,
    code::{Arch, Ptx, Version},
    error::Cause,
    hardware::Vendor,
    inspect::{reflect::Module, sass},
};

/// A kernel's `checked` variant, which is the only one that is right for any launch, and how to launch it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Export {
    /// The PTX or the cubin.
    pub code: Vec<u8>,
    /// JSON, with the kernel's symbol, its parameters and the places where it can panic. `docs/toolchain.md` has its
    /// fields.
    pub interface: &'static str,
}

impl Kernel {
    /// The PTX that a GPU of this architecture would be given: `sm_90`, say.
    ///
    /// # Errors
    /// If such a GPU cannot run the kernel, or the PTX must first be linked with other files.
    pub fn export_ptx(&self, arch: &str) -> Result<Export> {
        self.export(arch, |ptx, _| match ptx.linking.files {
            None => Ok(ptx.text.into()),
            Some(_) => Err(Cause::NeedsLinking { kernel: self.name() }.into()),
        })
    }

    /// Machine code for this architecture, with its files linked in.
    ///
    /// # Errors
    /// If such a GPU cannot run the kernel, or the build made no cubin and there is neither `ptxas` nor a GPU.
    pub fn export_cubin(&self, arch: &str) -> Result<Export> {
        self.export(arch, sass::cubin)
    }

    fn export(&self, arch: &str, code: impl FnOnce(&Ptx, Option<Arch>) -> Result<Vec<u8>>) -> Result<Export> {
        let (kernel, named) = (self.name(), Some(arch.parse()?));
        let checked = Variant { kernel: *self, version: Version::Checked };
        let Some(Module::Ptx(ptx, arch)) = checked.module(Vendor::Nvidia, named)? else {
            return Err(Cause::WrongVendor { kernel, stage: Stage::Ptx, needs: Vendor::Nvidia, named }.into());
        };
        Ok(Export { interface: ptx.interface.ok_or(Cause::NotExportable { kernel })?, code: code(ptx, arch)? })
    }
}
