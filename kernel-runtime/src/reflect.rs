//! Looking at what a kernel has become.

use std::{fmt, ptr};

use kernel_tools::{
    Arch, Reach,
    sass::{self, Style},
};

use crate::{
    Result, Stage,
    code::{KernelCode, Ptx, Sm, Version},
    error::Cause,
    sass::cubin,
};

/// A compiled kernel or `#[device]` function, from [`reflect!`](crate::reflect). It displays as its name, and compares
/// equal to it.
#[derive(Clone, Copy)]
pub struct Kernel(pub(crate) &'static KernelCode);

impl Kernel {
    /// As it is written in the source.
    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// With its generic arguments filled in: `fn power::<f32, 2>(x: &mut [f32])`.
    pub fn signature(&self) -> &'static str {
        self.0.signature
    }

    /// The architectures that it was compiled for, oldest first.
    pub fn architectures(&self) -> Vec<String> {
        self.0.checked.ptx.iter().map(|ptx| ptx.arch.to_string()).collect()
    }

    /// In the order in which a launch tries them: the fastest first, and `checked` last.
    pub fn variants(&self) -> Vec<Variant> {
        self.0.versions().map(|version| Variant { kernel: *self, version }).collect()
    }

    /// The code of its fastest variant, for a [`Stage`] or a [`Listing`].
    ///
    /// # Errors
    /// As for [`Variant::code`].
    pub fn code(&self, listing: impl Into<Listing>) -> Result<String> {
        self.variants()[0].code(listing)
    }
}

/// One of the forms in which a kernel is compiled. They all behave alike, and a launch runs the fastest that it may.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Variant {
    pub(crate) kernel: Kernel,
    pub(crate) version: Version,
}

impl Variant {
    /// Such as `proven` or `checked`.
    pub fn name(&self) -> &'static str {
        self.kernel.0.variant(self.version).name
    }

    /// The number of bounds checks that it makes.
    pub fn checks_left(&self) -> usize {
        self.kernel.0.variant(self.version).checks_left
    }

    /// Its code, for a [`Stage`] or a [`Listing`].
    ///
    /// # Errors
    /// For a stage before [`Stage::Ptx`] without the feature `reflect`, for one after it if a tool is missing, and for an
    /// architecture that cannot run the kernel.
    pub fn code(&self, listing: impl Into<Listing>) -> Result<String> {
        self.code_for(&listing.into(), None)
    }

    /// `gpu` is the compute capability to use if the listing names no architecture.
    pub(crate) fn code_for(&self, listing: &Listing, gpu: Option<u32>) -> Result<String> {
        let (code, stage) = (self.kernel.0, listing.stage);
        let named = listing.arch.as_deref().map(str::parse::<Arch>).transpose()?;
        let ptx = self.module(named, gpu)?;
        let arch = named.or(gpu.map(Arch::sm)).map(|arch| if ptx.arch.is_specific { ptx.arch } else { arch.into() });
        let text = match stage {
            Stage::Typed => code.typed,
            Stage::Lowered => code.variant(self.version).lowered,
            Stage::Nvvm => ptx.nvvm_and_llvm.map(|[nvvm, _]| nvvm),
            Stage::Llvm => ptx.nvvm_and_llvm.map(|[_, llvm]| llvm),
            Stage::Ptx => Some(ptx.text),
            Stage::Sass => return Ok(sass::listing(&cubin(ptx, arch)?, listing.style)?),
            Stage::SassCfg => return Ok(sass::control_flow_graph(&cubin(ptx, arch)?)?),
            _ => unreachable!("`kernel-tools` has this crate's version"),
        };
        text.map(str::to_owned).ok_or_else(|| Cause::NotEmbedded { kernel: code.name, stage }.into())
    }

    /// The one with that name, or the one that such a GPU would load, or with neither the oldest.
    fn module(&self, named: Option<Arch>, gpu: Option<u32>) -> Result<&'static Ptx> {
        let (kernel, variant) = (self.kernel.name(), self.kernel.0.variant(self.version));
        let Some(has) = named.map(|arch| arch.number).or(gpu) else { return Ok(&variant.ptx[0]) };
        let best = variant.ptx.iter().find(|ptx| Some(ptx.arch) == named.map(Sm::from)).or(variant.ptx_for(has));
        let gpu = "the architecture that was asked for".to_owned();
        best.ok_or_else(|| Cause::WrongArchitecture { kernel, gpu, has, built: variant.ptx }.into())
    }
}

/// A stage, and how to show it: `Listing::of(Stage::Sass).arch("sm_90").raw()`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub(crate) stage: Stage,
    arch: Option<String>,
    pub(crate) style: Style,
}

impl Listing {
    /// Cleaned, and for the oldest architecture that is possible.
    pub fn of(stage: Stage) -> Self {
        Self { stage, arch: None, style: Style::Clean }
    }

    /// What a GPU of this architecture would be given, or would run.
    #[must_use]
    pub fn arch(self, name: &str) -> Self {
        Self { arch: Some(name.to_owned()), ..self }
    }

    /// SASS as `nvdisasm` prints it, with addresses and encodings.
    #[must_use]
    pub fn raw(self) -> Self {
        Self { style: Style::Raw, ..self }
    }
}

impl From<Stage> for Listing {
    fn from(stage: Stage) -> Self {
        Self::of(stage)
    }
}

impl From<Arch> for Sm {
    fn from(Arch { number, reach }: Arch) -> Self {
        Self { number, is_specific: reach == Reach::Specific }
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Kernel {}

impl PartialEq<&str> for Kernel {
    fn eq(&self, name: &&str) -> bool {
        self.name() == *name
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({self})")
    }
}

impl fmt::Debug for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Variant({} of {})", self.name(), self.kernel)
    }
}
