//! What the compiler embeds in the program for each kernel.

pub(crate) mod condition;
pub(crate) mod tuned;

use std::{fmt, str::FromStr};

pub use kernel_tools::{Arch, Reach};
use kernel_tools::{Gfx, canonical_architecture, link::Input};

use crate::{
    Error,
    backend::{cpu::CpuCode, gpu::Modules, sanitizer::Bytecode},
    code::{condition::Facts, tuned::Tuned},
    error::Cause,
    hardware::Vendor,
    submit::print_log::PrintSite,
};

/// Everything that a launch needs to know about one instance of a kernel.
pub struct KernelCode {
    /// As the user would write it.
    pub name: &'static str,
    /// With its generic arguments filled in.
    pub signature: &'static str,
    /// Only with the feature `reflect`.
    pub typed: Option<&'static str>,
    /// The one block shape that it may be launched with.
    pub block: Option<[u32; 3]>,
    /// Whether a GPU that chooses the block should take one warp, to keep the kernel's data in its cache.
    pub prefers_few_threads: bool,
    /// In bytes, with the address of the panic record.
    pub params_size: usize,
    /// How many of the first bytes the kernel is not given. A foreign one takes no panic record.
    pub params_skipped: usize,
    /// The `#[shared]` parameters, in the order in which they lie in memory.
    pub shared_slices: &'static [SharedSlice],
    /// The memory that follows the arguments, each as an address and a length.
    pub scratch: &'static [Scratch],
    /// By their numbers in the log, from 1.
    pub prints: &'static [PrintSite],
    /// The places where any variant can panic.
    pub panics: &'static [PanicSite],
    /// The variant that is right for any launch.
    pub checked: Variant,
    /// The faster ones, from the fastest to the most general.
    pub proven: &'static [Proven],
    /// Those that a GPU tries before them.
    pub tuned: &'static [Tuned],
    /// The AMD targets on which a lane would wait for ever for another of its warp.
    pub lockstep_waits: &'static [LockstepWait],
    /// For the sanitizer.
    pub bytecode: Bytecode,
    /// All variants, on each GPU that has run the kernel.
    pub modules: Modules,
}

/// A loop that never ends on one AMD target, since a lane waits in it for another of its warp.
pub struct LockstepWait {
    /// The target, such as `gfx942`.
    pub arch: &'static str,
    /// The fewest threads of a block that has both lanes.
    pub threads: u32,
    /// The loop's `file:line:column`.
    pub at: &'static str,
}

/// A `#[shared]` parameter.
pub struct SharedSlice {
    /// Where its length is in the parameters.
    pub len_at: usize,
    /// Of an element, in bytes.
    pub size: usize,
    /// Of its start.
    pub align: usize,
}

/// Zeroed `u128`s that last for one launch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scratch {
    /// For what it prints.
    Log,
    /// For `grid::sync`: one, and one for each block.
    Grid,
}

/// One compilation of a kernel, for every kind of device.
pub struct Variant {
    /// Such as `proven` or `checked`.
    pub name: &'static str,
    /// Only with the feature `reflect`.
    pub lowered: Option<&'static str>,
    /// For NVIDIA's GPUs, in ascending order of architecture.
    pub ptx: &'static [Ptx],
    /// For AMD's GPUs. A kernel has them only for the targets that were named.
    pub gcn: &'static [Gcn],
    /// For the CPU, or else the place of a `ptx!`. A tuned variant has neither.
    pub cpu: Option<Result<CpuCode, &'static str>>,
    /// The bounds checks that it still makes.
    pub checks_left: usize,
    /// Whether it has any check at all.
    pub can_panic: bool,
}

/// A variant without some checks, and what a launch must satisfy to use it.
pub struct Proven {
    /// The code.
    pub variant: Variant,
    /// The first condition that does not hold, in the user's words.
    pub failed_condition: fn(&Facts<'_>) -> Option<&'static str>,
}

/// A PTX module with one kernel.
pub struct Ptx {
    /// The module.
    pub text: &'static str,
    /// The kernel's symbol.
    pub entry: &'static str,
    /// What it was compiled for.
    pub arch: Arch,
    /// The version of PTX, major and minor.
    pub version: (u32, u32),
    /// Whether it has a `ptx!` that would wait for ever for a thread that has panicked.
    pub waits: bool,
    /// What the build has added to it.
    pub linking: Linking,
    /// For the checked variant: how to launch it, as JSON.
    pub interface: Option<&'static str>,
    /// Only with the feature `reflect`.
    pub nvvm_and_llvm: Option<[&'static str; 2]>,
}

/// What a module needs beside its text, and what it has already become.
pub struct Linking {
    /// What it must be linked with, if it is not complete. cudadevrt is not listed.
    pub files: Option<&'static [Input]>,
    /// It, linked and assembled for its own architecture.
    pub cubin: Option<&'static [u8]>,
    /// What the build's tools said.
    pub log: &'static str,
}

impl Linking {
    /// For a module that the driver compiles as it is.
    pub const NONE: Self = Self { files: None, cubin: None, log: "" };
}

impl Ptx {
    /// Its cubin, for a GPU that runs the text. Machine code runs only within one major version.
    pub(crate) fn cubin_for(&self, gpu: u32) -> Option<&'static [u8]> {
        self.linking.cubin.filter(|_| self.arch.number / 10 == gpu / 10)
    }
}

/// An AMD code object with one kernel, and what its metadata says.
///
/// The compiler has checked that the metadata puts each argument where a launch's bytes have it.
pub struct Gcn {
    /// The linked ELF file.
    pub object: &'static [u8],
    /// The same code as text.
    pub assembly: &'static str,
    /// The kernel's symbol.
    pub entry: &'static str,
    /// What it was compiled for, such as `gfx942`. It runs with XNACK and SRAM ECC on or off.
    pub arch: &'static str,
    /// Where each argument that is not hidden starts, in the metadata's order. A cooperative launch needs them.
    pub argument_offsets: &'static [u32],
    /// The scalar registers of a wave.
    pub sgprs: u32,
    /// The vector registers of a thread, with its accumulation registers.
    pub vgprs: u32,
    /// The static shared memory of a block, in bytes.
    pub lds: u32,
    /// The local memory of a thread, in bytes.
    pub scratch: u32,
    /// The largest block that it was compiled for.
    pub max_threads: u32,
    /// Only with the feature `reflect`.
    pub nvvm_and_llvm: Option<[&'static str; 2]>,
}

/// That of a GPU of either vendor. It parses from its name, and displays as that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Architecture {
    Nvidia(Arch),
    Amd(Gfx),
}

impl Architecture {
    pub(crate) fn vendor(self) -> Vendor {
        match self {
            Self::Nvidia(_) => Vendor::Nvidia,
            Self::Amd(_) => Vendor::Amd,
        }
    }
}

impl FromStr for Architecture {
    type Err = kernel_tools::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let canonical = canonical_architecture(name);
        let known = canonical.parse().map(Self::Nvidia).or_else(|_| canonical.parse().map(Self::Amd));
        known.map_err(|_| kernel_tools::Error::BadArch(name.into()))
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

impl Variant {
    /// A code object runs on no target but its own.
    pub(crate) fn gcn_for(&self, gfx: Gfx) -> Option<&'static Gcn> {
        self.gcn.iter().find(|gcn| gcn.arch == gfx.name())
    }

    /// The best module for a GPU with this compute capability.
    pub(crate) fn ptx_for(&self, gpu: u32) -> Option<&'static Ptx> {
        self.all_ptx_for(gpu).next()
    }

    /// Whether a panic on such a GPU would leave the other threads waiting for ever.
    #[inline]
    pub(crate) fn hangs_after_panic(&self, gpu: Option<Architecture>) -> bool {
        let Some(Architecture::Nvidia(gpu)) = gpu else { return false };
        self.can_panic && self.ptx_for(gpu.number).is_some_and(|ptx| ptx.waits)
    }

    /// Lists the modules that a GPU with this compute capability runs, the best first.
    pub(crate) fn all_ptx_for(&self, gpu: u32) -> impl Iterator<Item = &'static Ptx> {
        self.ptx.iter().rev().filter(move |ptx| ptx.arch.runs_on(gpu))
    }
}

/// One reason for one place to panic.
pub struct PanicSite {
    /// What a thread reports.
    pub id: u32,
    /// `file:line:column`.
    pub at: &'static str,
    /// Formats the values that the thread reports.
    pub message: fn(&[u128]) -> String,
}

/// Which variant of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    Checked,
    /// By its place in [`KernelCode::proven`].
    Proven(usize),
    /// By its place in [`KernelCode::tuned`].
    Tuned(usize),
}

impl KernelCode {
    /// The variant for a launch, and if that is the checked one, the condition that ruled out the most general other.
    #[inline]
    pub(crate) fn select(&self, facts: &Facts<'_>) -> (Version, Option<&'static str>) {
        let mut failed = None;
        for (index, proven) in self.proven.iter().enumerate() {
            failed = (proven.failed_condition)(facts);
            if failed.is_none() {
                return (Version::Proven(index), None);
            }
        }
        (Version::Checked, failed)
    }

    /// The fastest first.
    pub(crate) fn versions(&self) -> impl Iterator<Item = Version> {
        (0..self.tuned.len()).map(Version::Tuned).chain(self.plain_versions())
    }

    /// Its place among those.
    #[inline]
    pub(crate) fn position(&self, version: Version) -> usize {
        match version {
            Version::Tuned(index) => index,
            Version::Proven(index) => self.tuned.len() + index,
            Version::Checked => self.tuned.len() + self.proven.len(),
        }
    }

    /// Those that are not tuned.
    pub(crate) fn plain_versions(&self) -> impl Iterator<Item = Version> {
        (0..self.proven.len()).map(Version::Proven).chain([Version::Checked])
    }

    /// Of those.
    pub(crate) fn fastest(&self) -> Version {
        if self.proven.is_empty() { Version::Checked } else { Version::Proven(0) }
    }

    /// Whether all of its blocks must run at once.
    pub(crate) fn is_cooperative(&self) -> bool {
        self.scratch.contains(&Scratch::Grid)
    }

    #[inline]
    pub(crate) fn variant(&self, version: Version) -> &Variant {
        match version {
            Version::Checked => &self.checked,
            Version::Proven(index) => &self.proven[index].variant,
            Version::Tuned(index) => &self.tuned[index].variant,
        }
    }

    /// The names of those that it was compiled for, NVIDIA's first.
    pub(crate) fn architectures(&self) -> Vec<String> {
        let Variant { ptx, gcn, .. } = &self.checked;
        ptx.iter().map(|ptx| ptx.arch.to_string()).chain(gcn.iter().map(|gcn| gcn.arch.to_owned())).collect()
    }

    /// The error for a GPU that none of those suits.
    pub(crate) fn lacks(&self, has: Architecture, gpu: impl ToString) -> Error {
        Cause::WrongArchitecture { kernel: self.name, gpu: gpu.to_string(), has, built: self.architectures() }.into()
    }

    /// Finds the place of a loop that would never end on this GPU, in a block of this many threads.
    #[inline]
    pub(crate) fn lockstep_wait(&self, gpu: Option<Architecture>, threads: u32) -> Option<&'static str> {
        let Some(Architecture::Amd(gfx)) = gpu else { return None };
        self.lockstep_waits.iter().find(|wait| wait.arch == gfx.name() && threads >= wait.threads).map(|wait| wait.at)
    }

    /// The error for what a thread reported.
    pub(crate) fn panic(&self, site: u32, values: &[u128], block: [u32; 3], thread: [u32; 3]) -> Error {
        let (at, message) = match self.panics.iter().find(|known| known.id == site) {
            Some(site) => (site.at, (site.message)(values)),
            None => ("an unknown place", "its panic record was overwritten".to_owned()),
        };
        Cause::Panic { kernel: self.name, at, message, block, thread }.into()
    }
}
