//! Runs the back ends on every variant.

use kernel_tools::Gfx;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Places, cpu,
    embed::{self, Interface},
    link::{File, Linking},
    llvm,
};
use crate::{
    diagnostic::Diagnostic,
    ir::{Architecture, Sm, Verified},
    passes::{Variants, target},
    source::SourceMap,
    stack::on_threads,
};

/// Whether the stages before the PTX are wanted as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reflection {
    Off,
    On,
}

/// What a kernel has become. Its places are still numbers, so it can be cached.
#[derive(Serialize, Deserialize)]
pub(crate) struct Compiled {
    /// From [`embed::items`].
    pub(crate) items: String,
    /// In the order of [`Variants::iter`].
    pub(crate) variants: Vec<CompiledVariant>,
    pub(crate) interface: Interface,
    /// What the modules are linked with. A [`Linker`](super::Linker) adds them, since the cache knows only the IR.
    #[serde(skip)]
    pub(crate) files: Vec<File>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CompiledVariant {
    /// Only with reflection.
    pub(crate) lowered: Option<String>,
    pub(crate) modules: Vec<Module>,
    pub(crate) amd_modules: Vec<AmdModule>,
    /// From [`cpu::code`]. A tuned variant has none.
    pub(crate) cpu: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Module {
    pub(crate) ptx: llvm::Ptx,
    /// Only with `lto`.
    pub(crate) lto_ir: Option<Vec<u8>>,
    /// Added with [`Compiled::files`].
    pub(crate) linking: Linking,
    /// Only with reflection.
    pub(crate) nvvm_and_llvm: Option<[String; 2]>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AmdModule {
    pub(crate) gcn: llvm::Gcn,
    /// Only with reflection.
    pub(crate) nvvm_and_llvm: Option<[String; 2]>,
}

impl Compiled {
    /// Each module is a job for one core, since LLVM takes most of a build's time.
    pub(crate) fn new(variants: &Variants, reflection: Reflection) -> Result<Self, Diagnostic> {
        let (nvidia, amd) = (llvm::architectures(&variants.checked), amd_architectures(&variants.checked));
        let is_shown = reflection == Reflection::On;
        let compile = |&(number, kernel): &(usize, &Verified)| {
            let (modules, amd_modules) = rayon::join(
                || map_all(&nvidia, |&architecture| Module::new(kernel, architecture, is_shown)),
                || map_all(&amd, |&architecture| AmdModule::new(kernel, architecture, is_shown)),
            );
            let for_cpu = (number >= variants.tuned.len()).then(|| target::specialise(kernel, None)).transpose()?;
            let (lowered, cpu) = (is_shown.then(|| kernel.to_string()), for_cpu.map(|kernel| cpu::code(&kernel)));
            Ok(CompiledVariant { lowered, modules: modules?, amd_modules: amd_modules?, cpu })
        };
        let kernels = Vec::from_iter(variants.iter().map(|(_, kernel)| kernel).enumerate());
        let compiled = on_threads(kernels.len() * (nvidia.len() + amd.len()), || map_all(&kernels, compile));
        Ok(Self::of(variants, compiled.map_err(|error| Diagnostic::new(variants.checked.at, error))??))
    }

    /// With no code for any device, for a build that makes nothing to run. It refuses what a target lacks, as `new` does.
    pub(crate) fn outline(variants: &Variants) -> Result<Self, Diagnostic> {
        let kernel = &variants.checked;
        let nvidia = llvm::architectures(kernel).into_iter().map(Architecture::Nvidia);
        for architecture in nvidia.chain(amd_architectures(kernel).into_iter().map(Architecture::Amd)) {
            target::specialise(kernel, Some(architecture))?;
        }
        Ok(Self::of(variants, variants.iter().map(|_| CompiledVariant::default()).collect()))
    }

    fn of(variants: &Variants, compiled: Vec<CompiledVariant>) -> Self {
        let (items, interface) = (embed::items(variants), Interface::of(&variants.checked));
        Self { items, interface, files: Vec::new(), variants: compiled }
    }

    /// Puts the source positions back.
    pub(crate) fn locate(&mut self, places: &Places, sources: &SourceMap) {
        self.items = places.fill_in(&self.items, sources);
        self.interface.locate(places, sources);
        for Module { ptx, .. } in self.variants.iter_mut().flat_map(|variant| &mut variant.modules) {
            ptx.text = llvm::with_places(&ptx.text, places, sources);
        }
    }
}

impl Module {
    fn new(kernel: &Verified, architecture: Sm, is_shown: bool) -> Result<Self, Diagnostic> {
        let nvvm_and_llvm = is_shown.then(|| llvm::nvvm_and_llvm(kernel, architecture)).transpose()?;
        let lto_ir = kernel.options.toolchain.lto.then(|| llvm::lto_ir(kernel, architecture)).transpose()?;
        Ok(Self { ptx: llvm::ptx(kernel, architecture)?, lto_ir, linking: Linking::default(), nvvm_and_llvm })
    }
}

impl AmdModule {
    fn new(kernel: &Verified, architecture: Gfx, is_shown: bool) -> Result<Self, Diagnostic> {
        let nvvm_and_llvm = is_shown.then(|| llvm::before_gcn(kernel, architecture)).transpose()?;
        Ok(Self { gcn: llvm::gcn(kernel, architecture)?, nvvm_and_llvm })
    }
}

fn amd_architectures(kernel: &Verified) -> Vec<Gfx> {
    kernel.options.architectures.iter().filter_map(|it| it.amd()).collect()
}

/// In parallel. Of several errors it gives the first in order, so that a build always says the same.
fn map_all<T: Sync, R: Send>(
    items: &[T],
    job: impl Fn(&T) -> Result<R, Diagnostic> + Sync,
) -> Result<Vec<R>, Diagnostic> {
    items.par_iter().map(&job).collect::<Vec<_>>().into_iter().collect()
}
