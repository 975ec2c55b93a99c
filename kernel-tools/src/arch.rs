//! The names of NVIDIA's architectures, and whose code runs on which.

use std::{fmt, str::FromStr};

use crate::Error;

/// An architecture of NVIDIA's GPUs. It parses from its name, such as `sm_90a`, and displays as that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Arch {
    /// The compute capability: 90 for `sm_90`.
    pub number: u32,
    /// The GPUs that run this architecture's PTX, as its suffix says.
    pub reach: Reach,
}

/// The set of GPUs that run the PTX of an architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Reach {
    /// The architecture has no suffix, and its PTX runs on all later ones too.
    Later,
    /// The architecture has the suffix `f`, and its PTX runs on the later ones of the same major version too.
    Family,
    /// The architecture has the suffix `a`, and its PTX runs on no other.
    Specific,
}

impl Arch {
    /// Makes the architecture with this compute capability and no suffix.
    pub const fn sm(number: u32) -> Self {
        Self { number, reach: Reach::Later }
    }

    /// Whether a GPU with this compute capability runs this architecture's PTX.
    pub fn runs_on(self, gpu: u32) -> bool {
        self.assembles_for(Self { number: gpu, reach: Reach::Specific })
    }

    /// Whether PTX with this `.target` can be assembled for `other`.
    pub fn assembles_for(self, other: Self) -> bool {
        match self.reach {
            Reach::Later => other.number >= self.number,
            Reach::Family => {
                other.reach != Reach::Later && other.number >= self.number && other.number / 10 == self.number / 10
            }
            Reach::Specific => other == self,
        }
    }
}

impl Reach {
    fn suffix(self) -> &'static str {
        match self {
            Self::Later => "",
            Self::Family => "f",
            Self::Specific => "a",
        }
    }
}

impl FromStr for Arch {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let with = |reach: Reach| {
            Some(Self { number: name.strip_prefix("sm_")?.strip_suffix(reach.suffix())?.parse().ok()?, reach })
        };
        [Reach::Later, Reach::Family, Reach::Specific]
            .into_iter()
            .find_map(with)
            .ok_or_else(|| Error::BadArch(name.into()))
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}{}", self.number, self.reach.suffix())
    }
}
