//! AMD's architectures.

use std::{fmt, str::FromStr};

use crate::Error;

/// An AMD architecture that kernels can be compiled for. It parses from its name, such as `gfx942`, and displays as
/// that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Gfx {
    /// The architecture of CDNA 2.
    Gfx90a,
    /// The architecture of CDNA 3.
    Gfx942,
    /// The architecture of CDNA 4.
    Gfx950,
    /// The architecture of RDNA 2.
    Gfx1030,
    /// The architecture of RDNA 3.
    Gfx1100,
    /// The architecture of RDNA 4.
    Gfx1201,
}

impl Gfx {
    /// The oldest of each family first.
    pub const ALL: [Self; 6] = [Self::Gfx90a, Self::Gfx942, Self::Gfx950, Self::Gfx1030, Self::Gfx1100, Self::Gfx1201];

    /// Gives the name as LLVM and HIP spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
            Self::Gfx950 => "gfx950",
            Self::Gfx1030 => "gfx1030",
            Self::Gfx1100 => "gfx1100",
            Self::Gfx1201 => "gfx1201",
        }
    }

    /// The lanes of a warp, which AMD calls a wave.
    pub fn warp_size(self) -> u32 {
        match self {
            Self::Gfx90a | Self::Gfx942 | Self::Gfx950 => 64,
            Self::Gfx1030 | Self::Gfx1100 | Self::Gfx1201 => 32,
        }
    }
}

impl FromStr for Gfx {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|gfx| gfx.name() == name).ok_or_else(|| Error::BadArch(name.into()))
    }
}

impl fmt::Display for Gfx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
