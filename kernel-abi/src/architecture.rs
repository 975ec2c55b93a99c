//! The kinds of GPU that a kernel can be compiled for.

use std::{fmt, str::FromStr};

use kernel_tools::{Arch, Error, Gfx, canonical_architecture};
use serde::{Deserialize, Serialize};

/// The architecture of a GPU of any vendor. It parses from any usual spelling of its name, and displays as that name.
///
/// Where an `Option<Architecture>` names a target, `None` is the host: the CPU or the sanitizer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Architecture {
    Nvidia(Arch),
    Amd(Gfx),
}

impl Architecture {
    pub fn nvidia(self) -> Option<Arch> {
        if let Self::Nvidia(arch) = self { Some(arch) } else { None }
    }

    pub fn amd(self) -> Option<Gfx> {
        if let Self::Amd(gfx) = self { Some(gfx) } else { None }
    }

    /// Whether code that was compiled for this architecture runs on a GPU of the architecture `gpu`.
    #[inline]
    pub fn runs_on(self, gpu: Self) -> bool {
        match (self, gpu) {
            (Self::Nvidia(arch), Self::Nvidia(gpu)) => arch.runs_on(gpu.number),
            _ => self == gpu,
        }
    }
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let canonical = canonical_architecture(name);
        let known = canonical.parse().map(Self::Nvidia).or_else(|_| canonical.parse().map(Self::Amd));
        known.map_err(|_| Error::BadArch(name.into()))
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nvidia(arch) => arch.fmt(f),
            Self::Amd(gfx) => gfx.fmt(f),
        }
    }
}
