//! The back end for AMD's GPUs. `llvm/amdgpu/` makes its code objects.

use kernel_abi::artifact::{Artifact, Code, Gcn, GcnMetadata, Hazard};
use kernel_tools::{Gfx, Stage, report};

use super::{
    Backend, Embedding,
    backend::{Generator, Job, Module},
    llvm,
    places::place,
};
use crate::{
    diagnostic::Diagnostic,
    ir::{Architecture, Kernel, Verified},
    passes::{check::warp_deadlock, target},
};

/// Compiles a kernel only for the AMD architectures that its options name.
pub(super) struct Amd;

impl Backend for Amd {
    fn generators(&self, checked: &Kernel) -> Vec<Box<dyn Generator>> {
        checked.options.architectures.iter().filter_map(|it| it.amd()).map(|gfx| Box::new(gfx) as _).collect()
    }

    fn report(&self, artifact: &Artifact, _: &Embedding, report: &mut report::Variant) {
        let Some(&Gcn { architecture, ref metadata, .. }) = artifact.gcn() else { return };
        let GcnMetadata { sgprs, vgprs, spilled_vgprs, lds, scratch, .. } = *metadata;
        let [nvvm, llvm, assembly] =
            [Stage::Nvvm, Stage::Llvm, Stage::Gcn].map(|stage| artifact.listing(stage).unwrap_or_default().to_owned());
        let module =
            report::AmdModule { architecture, nvvm, llvm, assembly, sgprs, vgprs, spilled_vgprs, lds, scratch };
        report.amd_modules.push(module);
    }
}

impl Generator for Gfx {
    fn architecture(&self) -> Option<Architecture> {
        Some(Architecture::Amd(*self))
    }

    fn compile(&self, Job { kernel, is_checked, wants_listings }: Job<'_>) -> Result<Module, Diagnostic> {
        let mut artifact = Artifact::from(Code::Gcn(llvm::gcn(kernel, *self)?));
        if wants_listings {
            artifact.listings.extend([Stage::Nvvm, Stage::Llvm].into_iter().zip(llvm::before_gcn(kernel, *self)?));
        }
        if is_checked {
            artifact.hazards.extend(lockstep_wait(kernel, *self)?);
        }
        Ok(artifact.into())
    }
}

/// Finds a loop in which a lane would wait for another of its own warp.
fn lockstep_wait(kernel: &Verified, gfx: Gfx) -> Result<Option<Hazard>, Diagnostic> {
    let kernel = target::specialise(kernel, Some(Architecture::Amd(gfx)))?;
    let wait = warp_deadlock::wait_for_own_warp(&kernel, gfx.warp_size());
    Ok(wait.map(|warp_deadlock::Wait { at, threads }| Hazard::LockstepWait { threads, at: place(at) }))
}
