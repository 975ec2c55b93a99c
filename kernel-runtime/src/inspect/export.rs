//! A kernel for another language to load.

use kernel_abi::{
    Architecture,
    artifact::{Artifact, Ptx},
};
use kernel_tools::Arch;

use crate::{
    Kernel, Result, Stage, Variant, backend::cuda::link_inputs, code::VariantId, error::Cause, hardware::Vendor,
    inspect::sass,
};

/// A kernel's `checked` variant, which is the only one that is right for any launch, and how to launch it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Export {
    /// The PTX or the cubin.
    pub code: Vec<u8>,
    /// A JSON text with the kernel's symbol, its parameters and the places where it can panic. `docs/toolchain.md` has
    /// its fields.
    pub interface: &'static str,
}

impl Kernel {
    /// The PTX that a GPU of this architecture would be given: `sm_90`, say.
    ///
    /// # Errors
    /// If such a GPU cannot run the kernel, or the PTX must first be linked with other files.
    pub fn export_ptx(&self, arch: &str) -> Result<Export> {
        self.export(arch, |ptx, _| match ptx.linking.files {
            None => Ok(ptx.text.clone().into()),
            Some(_) => Err(Cause::NeedsLinking { kernel: self.name() }.into()),
        })
    }

    /// Exports machine code for this architecture, with the kernel's files linked in.
    ///
    /// # Errors
    /// If such a GPU cannot run the kernel, or the build made no cubin and there is neither `ptxas` nor a GPU.
    pub fn export_cubin(&self, arch: &str) -> Result<Export> {
        self.export(arch, |ptx, arch| sass::cubin(ptx, &link_inputs(self.0, ptx), arch))
    }

    fn export(&self, arch: &str, code: impl FnOnce(&Ptx, Option<Arch>) -> Result<Vec<u8>>) -> Result<Export> {
        let (kernel, named) = (self.name(), Some(arch.parse()?));
        let checked = Variant { kernel: *self, variant_id: VariantId::Checked };
        let Some(ptx) = checked.artifact(Vendor::Nvidia, named)?.and_then(Artifact::ptx) else {
            return Err(Cause::WrongVendor { kernel, stage: Stage::Ptx, needs: Vendor::Nvidia, named }.into());
        };
        let interface = ptx.interface.as_deref().ok_or(Cause::NotExportable { kernel })?;
        Ok(Export { interface, code: code(ptx, named.and_then(Architecture::nvidia))? })
    }
}
