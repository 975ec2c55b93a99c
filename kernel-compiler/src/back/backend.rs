//! The interface between the pipeline and each back end, and the list of back ends.

use kernel_abi::artifact::Artifact;
use kernel_tools::report;
use serde::{Deserialize, Serialize};

use super::{Embedding, Places, amd::Amd, cpu::Cpu, nvidia};
use crate::{
    diagnostic::Diagnostic,
    front::Role,
    ir::{Architecture, Kernel, Verified},
    source::SourceMap,
};

/// Sets up every back end for one kernel, which still has its source positions. A variant's artifacts have this order.
pub(crate) fn backends(kernel: &mut Kernel, role: Role) -> Result<Vec<Box<dyn Backend>>, Diagnostic> {
    Ok(vec![Box::new(nvidia::Nvidia::new(kernel, role)?), Box::new(Amd), Box::new(Cpu)])
}

/// One family of devices, as the compiler sees it during the build of one kernel.
pub(crate) trait Backend {
    /// Gives a generator for each architecture that the kernel is compiled for, in ascending order. The answer is cached
    /// with the code, so it may depend only on the kernel and on the [`tool_identity`](Self::tool_identity).
    fn generators(&self, checked: &Kernel) -> Vec<Box<dyn Generator>>;

    /// Identifies any outside tool that the generators run, for the cache's key.
    fn tool_identity(&self) -> Option<String> {
        None
    }

    /// Whether code is needed even in a build that makes nothing to run, such as `cargo check`.
    fn always_needs_code(&self) -> bool {
        false
    }

    /// Does the work that the cache cannot keep: whatever depends on source positions, on files or on the build's
    /// profile. `modules` has this back end's modules for each variant, and the checked variant is last.
    fn finish(&mut self, _modules: &mut [Vec<Module>], _context: FinishContext<'_>) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Adds an artifact to the report for `cargo kernel`, if it is this back end's.
    fn report(&self, _artifact: &Artifact, _embedding: &Embedding, _report: &mut report::Variant) {}
}

/// Compiles variants for one architecture. Its output is cached, so it must read nothing but its job.
pub(crate) trait Generator: Sync {
    /// The architecture that the code is for, or `None` for the CPU.
    fn architecture(&self) -> Option<Architecture>;

    /// Whether this architecture has any use for the tuned variants.
    fn runs_tuned_variants(&self) -> bool {
        true
    }

    fn compile(&self, job: Job<'_>) -> Result<Module, Diagnostic>;
}

/// One variant for a [`Generator`] to compile.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    /// The variant's IR, which is not yet specialised for any target.
    pub(crate) kernel: &'a Verified,
    pub(crate) is_checked: bool,
    /// Whether the artifact should have its [`listings`](Artifact::listings).
    pub(crate) wants_listings: bool,
}

/// The output of a [`Generator`], as the cache keeps it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Module {
    pub(crate) artifact: Artifact,
    pub(crate) pending: Pending,
}

/// What a generator leaves for its back end's [`finish`](Backend::finish), and the runtime never sees.
#[derive(Serialize, Deserialize)]
pub(crate) enum Pending {
    Nothing,
    /// An expression for a function, for rustc to compile.
    Rust(String),
    Nvidia(Box<nvidia::Pending>),
}

impl From<Artifact> for Module {
    fn from(artifact: Artifact) -> Self {
        Self { artifact, pending: Pending::Nothing }
    }
}

/// What [`Backend::finish`] may read and add to.
pub(crate) struct FinishContext<'a> {
    pub(crate) embedding: &'a mut Embedding,
    pub(crate) places: &'a Places,
    pub(crate) sources: &'a SourceMap,
}
