//! Looking at what a kernel has become.

use std::{fmt, ptr};

use kernel_tools::{
    Arch,
    sass::{self, Style},
};

use crate::{
    Device, Result, Stage,
    code::{Architecture, Gcn, KernelCode, Ptx, Version},
    error::Cause,
    hardware::Vendor,
    inspect::sass::cubin,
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

    /// The architectures that it was compiled for: NVIDIA's, oldest first, and then AMD's.
    pub fn architectures(&self) -> Vec<String> {
        self.0.architectures()
    }

    /// Whether any launch could make it panic.
    pub fn can_panic(&self) -> bool {
        self.0.checked.can_panic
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

    /// What the assembler and the linkers said of the variant that [`resources`](Self::resources) describes: first
    /// during the build, and then as this device loaded it. It is empty for plain PTX.
    ///
    /// # Errors
    /// If the device is a GPU, and cannot load it.
    pub fn link_log(&self, device: &Device) -> Result<String> {
        let (version, loaded) = (self.0.fastest(), device.engine.backend.link_log(self.0, self.0.fastest())?);
        let ptx = match device.engine.traits.architecture {
            Some(Architecture::Nvidia(arch)) => self.0.variant(version).ptx_for(arch.number),
            _ => self.0.variant(version).ptx.first(),
        };
        Ok([ptx.map_or("", |ptx| ptx.linking.log), loaded].concat())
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
    /// For a stage before [`Stage::Ptx`] without the feature `reflect`, for SASS if a tool is missing, and for an
    /// architecture that cannot run the kernel or has no such stage.
    pub fn code(&self, listing: impl Into<Listing>) -> Result<String> {
        self.code_for(&listing.into(), None)
    }

    /// `gpu` is used if the listing names no architecture, unless the stage is the other vendor's.
    pub(crate) fn code_for(&self, listing: &Listing, gpu: Option<Architecture>) -> Result<String> {
        let (code, stage) = (self.kernel.0, listing.stage);
        let named = listing.arch.as_deref().map(str::parse::<Architecture>).transpose()?;
        let vendor = match stage {
            Stage::Ptx | Stage::Sass | Stage::SassCfg => Vendor::Nvidia,
            Stage::Gcn => Vendor::Amd,
            _ if code.checked.ptx.is_empty() => named.or(gpu).map_or(Vendor::Amd, Architecture::vendor),
            _ => named.or(gpu).map_or(Vendor::Nvidia, Architecture::vendor),
        };
        let wanted = named.or(gpu.filter(|gpu| gpu.vendor() == vendor));
        let wrong_vendor = || Cause::WrongVendor { kernel: code.name, stage, needs: vendor, named };
        let module = self.module(vendor, wanted)?.ok_or_else(wrong_vendor)?;
        let text = match (stage, module) {
            (Stage::Typed, _) => code.typed,
            (Stage::Lowered, _) => code.variant(self.version).lowered,
            (Stage::Nvvm, _) => module.nvvm_and_llvm().map(|[nvvm, _]| nvvm),
            (Stage::Llvm, _) => module.nvvm_and_llvm().map(|[_, llvm]| llvm),
            (Stage::Ptx, Module::Ptx(Ptx { text: "", .. }, _)) => {
                return Err(Cause::OnlyMachineCode { kernel: code.name.to_owned() }.into());
            }
            (Stage::Ptx, Module::Ptx(ptx, _)) => Some(ptx.text),
            (Stage::Sass, Module::Ptx(ptx, arch)) => return Ok(sass::listing(&cubin(ptx, arch)?, listing.style)?),
            (Stage::SassCfg, Module::Ptx(ptx, arch)) => return Ok(sass::control_flow_graph(&cubin(ptx, arch)?)?),
            (Stage::Gcn, Module::Gcn(gcn)) => Some(gcn.assembly),
            _ => unreachable!("the module is of the stage's vendor, and `kernel-tools` has this crate's version"),
        };
        text.map(str::to_owned).ok_or_else(|| Cause::NotEmbedded { kernel: code.name, stage }.into())
    }

    /// The one with that name, or the one that such a GPU would load, or with no name the vendor's first. `None` if the
    /// vendor has none, or the name is the other's.
    pub(crate) fn module(&self, vendor: Vendor, wanted: Option<Architecture>) -> Result<Option<Module>> {
        let variant = self.kernel.0.variant(self.version);
        let Some(wanted) = wanted else {
            return Ok(match vendor {
                Vendor::Nvidia => variant.ptx.first().map(|ptx| Module::Ptx(ptx, None)),
                Vendor::Amd => variant.gcn.first().map(Module::Gcn),
            });
        };
        let module = match wanted {
            _ if wanted.vendor() != vendor => return Ok(None),
            Architecture::Nvidia(arch) => {
                let ptx = variant.ptx.iter().find(|ptx| ptx.arch == arch).or(variant.ptx_for(arch.number));
                ptx.map(|ptx| Module::Ptx(ptx, Some(Arch { reach: arch.reach.max(ptx.arch.reach), ..arch })))
            }
            Architecture::Amd(gfx) => variant.gcn_for(gfx).map(Module::Gcn),
        };
        module.map(Some).ok_or_else(|| self.kernel.0.lacks(wanted, "the architecture that was asked for"))
    }
}

/// A variant's code for one architecture.
#[derive(Clone, Copy)]
pub(crate) enum Module {
    /// With what to assemble it for, unless that is left to the assembler.
    Ptx(&'static Ptx, Option<Arch>),
    Gcn(&'static Gcn),
}

impl Module {
    fn nvvm_and_llvm(self) -> Option<[&'static str; 2]> {
        match self {
            Self::Ptx(ptx, _) => ptx.nvvm_and_llvm,
            Self::Gcn(gcn) => gcn.nvvm_and_llvm,
        }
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

    /// What a GPU of this architecture would be given, or would run: `sm_90` or `gfx942`.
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
