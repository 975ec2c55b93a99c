//! Picks a variant and an architecture from a kernel's report.

use std::{fmt, str::FromStr};

use anyhow::{Context, Result};
use kernel_tools::{
    Arch, Gfx, canonical_architecture, link,
    report::{AmdModule, Module, Variant},
    sass::{self, Assembly},
};

use crate::catalogue::Kernel;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Stage {
    /// The source, with the types that were inferred
    Typed,
    /// The compiler's own IR, after its passes
    Lowered,
    /// NVVM IR, before LLVM optimises it
    Nvvm,
    /// NVVM IR, after LLVM has optimised it
    Llvm,
    /// PTX, which the program hands to the driver
    Ptx,
    /// Machine code, from ptxas and nvdisasm
    Sass,
    /// The machine code's control-flow graph, for Graphviz
    SassCfg,
    /// Machine code for an AMD GPU
    Gcn,
}

/// The GPU architecture that `--arch` names.
#[derive(Clone, Copy)]
pub(crate) enum Gpu {
    Nvidia(Arch),
    Amd(Gfx),
}

impl Gpu {
    pub(crate) fn nvidia(self) -> Option<Arch> {
        if let Self::Nvidia(arch) = self { Some(arch) } else { None }
    }

    pub(crate) fn amd(self) -> Option<Gfx> {
        if let Self::Amd(gfx) = self { Some(gfx) } else { None }
    }
}

impl FromStr for Gpu {
    type Err = kernel_tools::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let canonical = canonical_architecture(name);
        let known = canonical.parse().map(Self::Amd).or_else(|_| canonical.parse().map(Self::Nvidia));
        known.map_err(|_| kernel_tools::Error::BadArch(name.into()))
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nvidia(arch) => arch.fmt(f),
            Self::Amd(gfx) => gfx.fmt(f),
        }
    }
}

impl Stage {
    /// Returns the token that starts a line comment in this stage's text.
    pub(crate) fn comment(self) -> &'static str {
        if matches!(self, Self::Nvvm | Self::Llvm | Self::Gcn) { ";" } else { "//" }
    }
}

impl Kernel {
    /// Finds the variant with this name, or the fastest if there is no name.
    pub(crate) fn variant(&self, name: Option<&str>) -> Result<&Variant> {
        let variants = &self.report.variants;
        variants.iter().find(|variant| name.is_none_or(|name| name == variant.name)).with_context(|| {
            let names: Vec<_> = variants.iter().map(|variant| variant.name.as_str()).collect();
            format!("`{}` has no variant `{}`; it has {}", self.label, name.unwrap_or_default(), names.join(", "))
        })
    }

    /// Finds the PTX module that a GPU of this architecture would be given, or the newest if none is named.
    pub(crate) fn module<'a>(&self, variant: &'a Variant, arch: Option<Arch>) -> Result<&'a Module> {
        variant.modules.iter().rfind(|module| arch.is_none_or(|arch| runs_on(module, arch))).with_context(|| {
            let targets: Vec<_> = variant.modules.iter().map(|module| module.architecture.as_str()).collect();
            format!("`{}` is compiled only for {}; pass one of those to `--arch`", self.label, targets.join(", "))
        })
    }

    /// Finds the code object for this AMD target, or the last if none is named.
    pub(crate) fn amd_module<'a>(&self, variant: &'a Variant, gfx: Option<Gfx>) -> Result<&'a AmdModule> {
        variant.amd_modules.iter().rfind(|module| gfx.is_none_or(|gfx| gfx == module.architecture)).with_context(|| {
            let cure =
                if gfx.is_some() { "add it to the kernel's `arch` list" } else { "pass one such as `--arch gfx942`" };
            format!("`{}` is not compiled for {}; {cure}", self.label, gfx.map_or("any AMD target", Gfx::name))
        })
    }
}

/// Returns whether `gpu` can run the module. An `sm_90` GPU runs code for `sm_90a`.
pub(crate) fn runs_on(module: &Module, gpu: Arch) -> bool {
    module.architecture.parse().is_ok_and(|target: Arch| target.runs_on(gpu.number))
}

pub(crate) fn assemble(module: &Module, gpu: Option<Arch>) -> Result<Assembly> {
    let target: Arch = module.architecture.parse()?;
    let arch = gpu.map(|gpu| Arch { reach: gpu.reach.max(target.reach), ..gpu });
    Ok(match &module.files {
        Some(files) => link::link(&module.ptx, &module.entry, files, arch)?,
        None => sass::assemble(&module.ptx, arch)?,
    })
}

#[test]
fn an_architecture_is_read_as_people_type_it() {
    let names = ["SM_80", "9.0a", "GFX942"].map(|typed| typed.parse::<Gpu>().unwrap().to_string());
    assert_eq!(names, ["sm_80", "sm_90a", "gfx942"]);
}
