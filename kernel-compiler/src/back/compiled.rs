//! Runs the back ends on every variant.

use serde::{Deserialize, Serialize};

use super::{
    Places, cpu,
    embed::{self, Interface},
    link::{File, Linking},
    llvm,
};
use crate::{
    diagnostic::Diagnostic,
    ir::Verified,
    passes::{Variants, target},
    source::SourceMap,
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

#[derive(Serialize, Deserialize)]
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
    pub(crate) fn new(variants: &Variants, reflection: Reflection) -> Result<Self, Diagnostic> {
        let (architectures, is_shown) = (llvm::architectures(&variants.checked), reflection == Reflection::On);
        let compile = |(number, (_, kernel)): (usize, (_, &Verified))| {
            let modules = architectures.iter().map(|&architecture| {
                let nvvm_and_llvm = is_shown.then(|| llvm::nvvm_and_llvm(kernel, architecture)).transpose()?;
                let lto_ir = kernel.options.toolchain.lto.then(|| llvm::lto_ir(kernel, architecture)).transpose()?;
                Ok(Module { ptx: llvm::ptx(kernel, architecture)?, lto_ir, linking: Linking::default(), nvvm_and_llvm })
            });
            let modules = modules.collect::<Result<_, Diagnostic>>()?;
            let amd_modules = kernel.options.architectures.iter().filter_map(|it| it.amd()).map(|architecture| {
                let nvvm_and_llvm = is_shown.then(|| llvm::before_gcn(kernel, architecture)).transpose()?;
                Ok(AmdModule { gcn: llvm::gcn(kernel, architecture)?, nvvm_and_llvm })
            });
            let amd_modules = amd_modules.collect::<Result<_, Diagnostic>>()?;
            let for_cpu = (number >= variants.tuned.len()).then(|| target::specialise(kernel, None)).transpose()?;
            let cpu = for_cpu.map(|kernel| cpu::code(&kernel));
            Ok::<_, Diagnostic>(CompiledVariant {
                lowered: is_shown.then(|| kernel.to_string()),
                modules,
                amd_modules,
                cpu,
            })
        };
        Ok(Self {
            items: embed::items(variants),
            interface: Interface::of(&variants.checked),
            files: Vec::new(),
            variants: variants.iter().enumerate().map(compile).collect::<Result<_, _>>()?,
        })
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
