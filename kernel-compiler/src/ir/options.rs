//! A kernel's options, as its `#[kernel(..)]` attribute gives them.

use std::fmt;

pub use kernel_abi::Architecture;
use kernel_tools::{Arch, Gfx, Reach};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// The one block shape that the kernel may be launched with.
    pub block: Option<[u32; 3]>,
    pub math: Math,
    /// The architectures to compile for, in ascending order. If none is NVIDIA's, the back end chooses those.
    pub architectures: Vec<Architecture>,
    /// The most registers that each thread may use.
    pub max_registers: Option<u32>,
    /// How many blocks a multiprocessor should hold at once.
    pub min_blocks: Option<u32>,
    /// How many blocks along x make a cluster.
    pub cluster: Option<u32>,
    /// Whether `tune = false` keeps the runtime from timing the launches.
    pub skips_measuring: bool,
    pub toolchain: Toolchain,
}

/// What a kernel takes from NVIDIA's toolchain. By default that is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Toolchain {
    /// The compiler that makes the PTX. `None` leaves the choice to the build.
    pub compiler: Option<Compiler>,
    /// Whether NVIDIA's GPUs run libdevice's math functions in place of ours.
    pub libdevice: bool,
    /// Whether the build makes cubins. `None` leaves it to the build.
    pub cubin: Option<bool>,
    /// Whether linking optimises across the files. Only libNVVM can.
    pub lto: bool,
    /// The files to link, from the folder of the crate's manifest.
    pub link: Vec<String>,
}

/// What turns NVVM IR into PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Compiler {
    Llvm,
    Libnvvm,
}

impl Compiler {
    pub fn named(name: &str) -> Option<Self> {
        [("llvm", Self::Llvm), ("libnvvm", Self::Libnvvm)].into_iter().find(|it| it.0 == name).map(|it| it.1)
    }
}

impl Toolchain {
    pub fn compiles_with_libnvvm(&self) -> bool {
        self.lto || self.compiler == Some(Compiler::Libnvvm)
    }

    /// Whether the build needs libNVVM, which compiles libdevice as well as kernels.
    pub fn needs_libnvvm(&self) -> bool {
        self.libdevice || self.compiles_with_libnvvm()
    }
}

/// How far float arithmetic may stray from the host's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Math {
    /// Whether `a * b + c` may be rounded once.
    pub fma: bool,
    /// Whether `f32` arithmetic may flush subnormal operands and results to zero.
    pub ftz: bool,
    /// Whether an `f32` division is correctly rounded.
    pub prec_div: bool,
    /// Whether an `f32` square root is correctly rounded.
    pub prec_sqrt: bool,
    /// Whether the library may use the hardware's approximations as they are.
    pub fast_functions: bool,
}

impl Math {
    pub const STRICT: Self = Self { fma: false, ftz: false, prec_div: true, prec_sqrt: true, fast_functions: false };
    pub const FAST: Self = Self { fma: true, ftz: true, prec_div: false, prec_sqrt: false, fast_functions: true };
}

impl Default for Math {
    fn default() -> Self {
        Self { fma: true, ..Self::STRICT }
    }
}

/// Finds an architecture that kernels can be compiled for, by any of the usual spellings of its name.
pub fn known_architecture(name: &str) -> Result<Architecture, UnknownArchitecture> {
    let is_known = |&it: &Architecture| it.nvidia().is_none() || Sm::of(it).is_some();
    name.parse().ok().filter(is_known).ok_or_else(|| UnknownArchitecture { name: name.to_owned() })
}

/// One of NVIDIA's architectures. It displays as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sm {
    /// The compute capability: 90 for `sm_90`.
    pub number: u32,
    /// The name's suffix, `f` or `a`, which adds instructions that fewer GPUs run.
    pub reach: Reach,
    /// The first PTX version that has the architecture: 78 for 7.8.
    pub ptx_version: u32,
}

impl Sm {
    /// The first architecture with a memory model, and with threads that make progress on their own.
    pub const VOLTA: Self = Self::new(70, 60);
    pub const AMPERE: Self = Self::new(80, 70);
    pub const HOPPER: Self = Self::new(90, 78);

    pub const ALL: [Self; 24] = [
        Self::VOLTA,
        Self::new(72, 61),
        Self::new(75, 63),
        Self::AMPERE,
        Self::new(86, 71),
        Self::new(87, 74),
        Self::new(89, 78),
        Self::HOPPER,
        Self::specific(90, 80),
        Self::new(100, 86),
        Self::family(100, 88),
        Self::specific(100, 86),
        Self::new(103, 88),
        Self::family(103, 88),
        Self::specific(103, 88),
        Self::new(110, 90),
        Self::family(110, 90),
        Self::specific(110, 90),
        Self::new(120, 87),
        Self::family(120, 88),
        Self::specific(120, 87),
        Self::new(121, 88),
        Self::family(121, 88),
        Self::specific(121, 88),
    ];

    const fn new(number: u32, ptx_version: u32) -> Self {
        Self { number, reach: Reach::Later, ptx_version }
    }

    const fn family(number: u32, ptx_version: u32) -> Self {
        Self { number, reach: Reach::Family, ptx_version }
    }

    const fn specific(number: u32, ptx_version: u32) -> Self {
        Self { number, reach: Reach::Specific, ptx_version }
    }

    /// Whether this architecture has every instruction of `other`.
    pub fn includes(self, other: Self) -> bool {
        Arch::from(other).assembles_for(self.into())
    }

    /// Finds the entry of [`ALL`](Self::ALL) for an architecture, if it is NVIDIA's and has one.
    pub fn of(architecture: Architecture) -> Option<Self> {
        Self::ALL.into_iter().find(|&sm| Architecture::from(sm) == architecture)
    }

    pub fn named(name: &str) -> Result<Self, UnknownArchitecture> {
        Self::ALL
            .into_iter()
            .find(|sm| sm.to_string() == name)
            .ok_or_else(|| UnknownArchitecture { name: name.to_owned() })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("unknown architecture {name:?}; the known ones are {}, {}", Sm::ALL.map(|sm| sm.to_string()).join(", "), Gfx::ALL.map(Gfx::name).join(", "))]
pub struct UnknownArchitecture {
    name: String,
}

impl From<Sm> for Architecture {
    fn from(sm: Sm) -> Self {
        Self::Nvidia(sm.into())
    }
}

impl From<Sm> for Arch {
    fn from(Sm { number, reach, .. }: Sm) -> Self {
        Self { number, reach }
    }
}

impl fmt::Display for Sm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Arch::from(*self).fmt(f)
    }
}
