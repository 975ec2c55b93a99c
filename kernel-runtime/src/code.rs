//! What the compiler embeds in the program for each kernel.

use std::fmt;

use crate::{Error, condition::Facts, cpu::CpuCode, cuda::Modules, error::Cause, log::PrintSite};

/// Everything that a launch needs to know about one instance of a kernel.
pub struct KernelCode {
    /// As the user would write it.
    pub name: &'static str,
    /// The one block shape that it may be launched with.
    pub block: Option<[u32; 3]>,
    /// In bytes, with the address of the panic record.
    pub params_size: usize,
    /// The memory that follows the arguments, each as an address and a length.
    pub scratch: &'static [Scratch],
    /// By their numbers in the log, from 1.
    pub prints: &'static [PrintSite],
    /// The places where either variant can panic.
    pub panics: &'static [PanicSite],
    /// The variant that is right for any launch.
    pub checked: Variant,
    /// The faster one, if there is one.
    pub proven: Option<Proven>,
    /// Both variants, on each GPU that has run the kernel.
    pub modules: Modules,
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
    /// For NVIDIA's GPUs, in ascending order of architecture.
    pub ptx: &'static [Ptx],
    /// For the CPU, or else the place of a `ptx!`.
    pub cpu: Result<CpuCode, &'static str>,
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
    pub arch: Sm,
    /// The version of PTX, major and minor.
    pub version: (u32, u32),
}

/// One of NVIDIA's architectures. It displays as its name.
#[derive(Clone, Copy)]
pub struct Sm {
    /// The compute capability: 90 for `sm_90`.
    pub number: u32,
    /// Whether it has the suffix `a`, so that no later one runs its code.
    pub is_specific: bool,
}

impl fmt::Display for Sm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}{}", self.number, if self.is_specific { "a" } else { "" })
    }
}

impl Variant {
    /// The best module for a GPU with this compute capability.
    pub(crate) fn ptx_for(&self, gpu: u32) -> Option<&'static Ptx> {
        self.ptx.iter().rfind(|Ptx { arch, .. }| arch.number == gpu || arch.number < gpu && !arch.is_specific)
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
    Proven,
}

impl KernelCode {
    /// The variant for a launch, and the condition that ruled out the proven one.
    pub(crate) fn select(&self, facts: &Facts<'_>) -> (Version, Option<&'static str>) {
        match self.proven.as_ref().map(|proven| (proven.failed_condition)(facts)) {
            Some(None) => (Version::Proven, None),
            failed => (Version::Checked, failed.flatten()),
        }
    }

    /// Whether all of its blocks must run at once.
    pub(crate) fn is_cooperative(&self) -> bool {
        self.scratch.contains(&Scratch::Grid)
    }

    /// A kernel with one variant gives it for both versions.
    pub(crate) fn variant(&self, version: Version) -> &Variant {
        match (version, &self.proven) {
            (Version::Proven, Some(proven)) => &proven.variant,
            _ => &self.checked,
        }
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
