//! Reflection: a kernel's variants, and their code at each stage.

use std::{fmt, ptr};

use kernel_abi::{Architecture, artifact::Artifact};
use kernel_tools::sass::{self, Style};

use crate::{
    Device, Result, Stage,
    backend::cuda::link_inputs,
    code::{KernelCode, VariantId},
    error::Cause,
    hardware::Vendor,
    inspect::sass::cubin,
};

/// A compiled kernel or `#[device]` function, from [`reflect!`](crate::reflect). It displays as its name, and compares
/// equal to it.
#[derive(Clone, Copy)]
pub struct Kernel(pub(crate) &'static KernelCode);

impl Kernel {
    /// The kernel's name, as it is written in the source.
    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// The kernel's signature, with its generic arguments filled in: `fn power::<f32, 2>(x: &mut [f32])`.
    pub fn signature(&self) -> &'static str {
        &self.0.signature
    }

    /// Lists the architectures that the kernel was compiled for: NVIDIA's, oldest first, and then AMD's.
    pub fn architectures(&self) -> Vec<String> {
        self.0.architectures()
    }

    /// Whether any launch could make the kernel panic.
    pub fn can_panic(&self) -> bool {
        self.0.checked.can_panic
    }

    /// Lists the kernel's variants in the order in which a launch tries them: the fastest first, and `checked` last.
    pub fn variants(&self) -> Vec<Variant> {
        self.0.variant_ids().map(|variant_id| Variant { kernel: *self, variant_id }).collect()
    }

    /// Gives the code of the kernel's fastest variant, for a [`Stage`] or a [`Listing`].
    ///
    /// # Errors
    /// As for [`Variant::code`].
    pub fn code(&self, listing: impl Into<Listing>) -> Result<String> {
        self.variants()[0].code(listing)
    }

    /// Gives the output of the assembler and the linkers for the variant that [`resources`](Self::resources) describes:
    /// first from the build, and then from this device's loading of it. The log is empty for plain PTX.
    ///
    /// # Errors
    /// If the device is a GPU, and cannot load it.
    pub fn link_log(&self, device: &Device) -> Result<String> {
        let (variant_id, loaded) = (self.0.fastest(), device.engine.backend.link_log(self.0, self.0.fastest())?);
        let variant = self.0.variant(variant_id);
        let own = variant.artifact_for(device.engine.properties.architecture);
        let ptx = own.into_iter().chain(&variant.artifacts).find_map(Artifact::ptx);
        Ok([ptx.map_or("", |ptx| &ptx.linking.log), loaded].concat())
    }
}

/// One of the forms in which a kernel is compiled. They all behave alike, and a launch runs the fastest that it may.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Variant {
    pub(crate) kernel: Kernel,
    pub(crate) variant_id: VariantId,
}

impl Variant {
    /// The variant's name, such as `proven` or `checked`.
    pub fn name(&self) -> &'static str {
        &self.kernel.0.variant(self.variant_id).name
    }

    /// The number of bounds checks that the variant makes.
    pub fn checks_left(&self) -> usize {
        self.kernel.0.variant(self.variant_id).checks_left
    }

    /// Gives the variant's code, for a [`Stage`] or a [`Listing`].
    ///
    /// # Errors
    /// For a stage before [`Stage::Ptx`] without the feature `reflect`, for SASS if a tool is missing, and for an
    /// architecture that cannot run the kernel or has no such stage.
    pub fn code(&self, listing: impl Into<Listing>) -> Result<String> {
        self.code_for(&listing.into(), None)
    }

    /// Gives a listing for the architecture that it names, or else for `gpu`, unless the stage is another vendor's.
    pub(crate) fn code_for(&self, listing: &Listing, gpu: Option<Architecture>) -> Result<String> {
        let (code, variant, stage) = (self.kernel.0, self.kernel.0.variant(self.variant_id), listing.stage);
        let named = listing.arch.as_deref().map(str::parse::<Architecture>).transpose()?;
        let likeliest = named.or(gpu).or_else(|| variant.artifacts.iter().find_map(Artifact::architecture));
        let vendor = Vendor::of_stage(stage).or(likeliest.map(Vendor::of)).unwrap_or(Vendor::Nvidia);
        let wanted = named.or(gpu.filter(|&gpu| Vendor::of(gpu) == vendor));
        let wrong_vendor = || Cause::WrongVendor { kernel: code.name, stage, needs: vendor, named };
        let artifact = self.artifact(vendor, wanted)?.ok_or_else(wrong_vendor)?;
        let text = match (stage, artifact.ptx()) {
            (Stage::Typed, _) => code.typed.as_deref(),
            (Stage::Lowered, _) => variant.lowered.as_deref(),
            // SASS is not embedded, but made on request by NVIDIA's tools.
            (Stage::Sass | Stage::SassCfg, Some(ptx)) => {
                let cubin = cubin(ptx, &link_inputs(code, ptx), wanted.and_then(Architecture::nvidia))?;
                return Ok(match stage {
                    Stage::Sass => sass::listing(&cubin, listing.style)?,
                    _ => sass::control_flow_graph(&cubin)?,
                });
            }
            (Stage::Ptx, Some(ptx)) if ptx.text.is_empty() => {
                return Err(Cause::OnlyMachineCode { kernel: code.name.to_owned() }.into());
            }
            _ => artifact.listing(stage),
        };
        text.map(str::to_owned).ok_or_else(|| Cause::NotEmbedded { kernel: code.name, stage }.into())
    }

    /// Finds the artifact that was compiled for `wanted`, or else the one that such a GPU would load. With no
    /// architecture it finds the vendor's first. The result is `None` if the vendor has none, or `wanted` is another
    /// vendor's.
    pub(crate) fn artifact(&self, vendor: Vendor, wanted: Option<Architecture>) -> Result<Option<&'static Artifact>> {
        let variant = self.kernel.0.variant(self.variant_id);
        let mut artifacts = variant.artifacts.iter();
        match wanted {
            None => Ok(artifacts.find(|artifact| artifact.architecture().map(Vendor::of) == Some(vendor))),
            Some(architecture) if Vendor::of(architecture) != vendor => Ok(None),
            Some(architecture) => {
                let exact = artifacts.find(|artifact| artifact.architecture() == wanted);
                let lacks = || self.kernel.0.lacks(architecture, "the architecture that was asked for");
                exact.or_else(|| variant.artifact_for(wanted)).map(Some).ok_or_else(lacks)
            }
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
    /// Asks for a stage's cleaned text, for the oldest architecture that is possible.
    pub fn of(stage: Stage) -> Self {
        Self { stage, arch: None, style: Style::Clean }
    }

    /// Asks for the code that a GPU of this architecture would be given, or would run: `sm_90` or `gfx942`.
    #[must_use]
    pub fn arch(self, name: &str) -> Self {
        Self { arch: Some(name.to_owned()), ..self }
    }

    /// Asks for SASS as `nvdisasm` prints it, with addresses and encodings.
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
