//! The back end for NVIDIA's GPUs. `llvm/nvptx/` writes its PTX, and `link/` has NVIDIA's tools add to that.

mod interface;
mod link;

use kernel_abi::artifact::{Artifact, Code, Hazard, Ptx};
use kernel_tools::{Stage, report};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use self::{interface::Interface, link::Linker};
use super::{
    Backend, Embedding,
    backend::{self, FinishContext, Generator, Job, Module},
    llvm,
};
use crate::{
    diagnostic::Diagnostic,
    front::Role,
    inspect::OutputFolder,
    ir::{Architecture, Kernel, Sm},
    source::Loc,
};

/// The folder for a copy of each module, for tools such as `ptxas`.
const PTX_FOLDER: OutputFolder = OutputFolder { variable: "KERNEL_PTX_DIR" };

/// Compiles every kernel, for a default architecture if its options name none of NVIDIA's.
pub(super) struct Nvidia {
    at: Loc,
    needs_libnvvm: bool,
    linker: Linker,
}

/// What a module needs until it is finished.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pending {
    /// The input to link-time optimisation, for a kernel with the option `lto`.
    lto_ir: Option<ByteBuf>,
    /// The exported interface, which only the checked variant has.
    interface: Option<Interface>,
}

impl Nvidia {
    pub(super) fn new(kernel: &mut Kernel, role: Role) -> Result<Self, Diagnostic> {
        let linker = Linker::new(kernel, role)?;
        Ok(Self { at: kernel.at, needs_libnvvm: kernel.options.toolchain.needs_libnvvm(), linker })
    }
}

impl Backend for Nvidia {
    fn generators(&self, checked: &Kernel) -> Vec<Box<dyn Generator>> {
        llvm::architectures(checked).into_iter().map(|sm| Box::new(sm) as _).collect()
    }

    fn tool_identity(&self) -> Option<String> {
        self.needs_libnvvm.then(llvm::libnvvm_identity)?
    }

    /// NVIDIA's tools can find mistakes in the code itself.
    fn always_needs_code(&self) -> bool {
        self.needs_libnvvm || self.linker.has_work() || PTX_FOLDER.is_set()
    }

    fn finish(&mut self, modules: &mut [Vec<Module>], context: FinishContext<'_>) -> Result<(), Diagnostic> {
        let FinishContext { embedding, places, sources } = context;
        for (ptx, _) in modules.iter_mut().flatten().map(parts) {
            ptx.text = llvm::with_places(&ptx.text, places, sources);
        }
        self.linker.finish(modules, embedding)?;
        for (ptx, pending) in modules.iter_mut().flatten().map(parts) {
            ptx.interface = pending.interface.as_ref().map(|interface| interface.json(ptx, &embedding.manifest));
            PTX_FOLDER.write(&ptx.entry, "ptx", &ptx.text).map_err(|why| Diagnostic::new(self.at, why))?;
        }
        embedding.tracked_variables.push(PTX_FOLDER.variable);
        Ok(())
    }

    fn report(&self, artifact: &Artifact, embedding: &Embedding, report: &mut report::Variant) {
        let Some(Ptx { entry, architecture, linking, .. }) = artifact.ptx() else { return };
        let [nvvm, llvm, ptx] =
            [Stage::Nvvm, Stage::Llvm, Stage::Ptx].map(|stage| artifact.listing(stage).unwrap_or_default().to_owned());
        let (architecture, files) = (architecture.to_string(), linking.inputs(|blob| embedding.blob(blob)));
        report.modules.push(report::Module { architecture, nvvm, llvm, ptx, entry: entry.clone(), files });
    }
}

impl Generator for Sm {
    fn architecture(&self) -> Option<Architecture> {
        Some((*self).into())
    }

    fn compile(&self, Job { kernel, is_checked, wants_listings }: Job<'_>) -> Result<Module, Diagnostic> {
        let mut listings = Vec::new();
        if wants_listings {
            listings.extend([Stage::Nvvm, Stage::Llvm].into_iter().zip(llvm::nvvm_and_llvm(kernel, *self)?));
        }
        let lto_ir = kernel.options.toolchain.lto.then(|| llvm::lto_ir(kernel, *self)).transpose()?;
        let code = Code::Ptx(llvm::ptx(kernel, *self)?);
        let hazards = Vec::from_iter(llvm::hangs_after_panic(kernel, *self)?.then_some(Hazard::HangsAfterPanic));
        let pending =
            Pending { lto_ir: lto_ir.map(ByteBuf::from), interface: is_checked.then(|| Interface::of(kernel)) };
        Ok(Module { artifact: Artifact { code, listings, hazards }, pending: backend::Pending::Nvidia(pending.into()) })
    }
}

/// Opens a module that this back end generated.
fn parts(module: &mut Module) -> (&mut Ptx, &Pending) {
    match (&mut module.artifact.code, &module.pending) {
        (Code::Ptx(ptx), backend::Pending::Nvidia(pending)) => (ptx, pending),
        _ => unreachable!("a back end is given only its own modules"),
    }
}
