//! The report that the compiler gives `cargo kernel` about each kernel, as a JSON file.

use serde::{Deserialize, Serialize};

use crate::{Gfx, link::Input};

/// Names the folder that reports are written to. Cargo does not track it: `cargo kernel` sets it for each run
/// of rustc, in a build of its own.
pub const FOLDER_VARIABLE: &str = "KERNEL_REPORT_DIR";

/// The report on one instance of a kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// The kernel's name as the user would write it: `power::<f32, 2>`.
    pub name: String,
    /// The kernel's signature, with its generic arguments filled in.
    pub signature: String,
    /// The place of the kernel's name in the source.
    pub place: Place,
    /// The one block shape that the kernel may be launched with.
    pub block: Option<[u32; 3]>,
    /// Whether a launch adds to the kernel's shared memory.
    pub has_shared_slices: bool,
    /// The text of [`Stage::Typed`](crate::Stage::Typed).
    pub typed: String,
    /// The kernel's variants, the fastest first and the checked one last.
    pub variants: Vec<Variant>,
    /// The findings that `cargo kernel explain` points out.
    pub findings: Vec<Finding>,
}

/// A fact about a kernel's speed, in the parts of one of rustc's diagnostics. `P` is a place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding<P = Place> {
    /// Whether there is anything to cure.
    pub severity: Severity,
    /// The headline, which is one line.
    pub title: String,
    /// The places to point at, each with a text that may be empty. The first is the place that the finding is about.
    pub labels: Vec<(P, String)>,
    /// Further labels, which are shown only on request.
    pub minor_labels: Vec<(P, String)>,
    /// Further facts.
    pub notes: Vec<String>,
    /// The usual cure.
    pub help: Option<String>,
    /// Whether the finding is void if the assembler leaves the kernel no local memory.
    pub needs_stack: bool,
}

/// The level at which a [`Finding`] is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Severity {
    /// The finding costs time.
    Warning,
    /// The finding is only good to know.
    Note,
}

impl<P> Finding<P> {
    /// Converts the finding's places to another form.
    pub fn map_places<Q>(self, f: impl Fn(P) -> Q) -> Finding<Q> {
        let Self { severity, title, labels, minor_labels, notes, help, needs_stack } = self;
        let [labels, minor_labels] =
            [labels, minor_labels].map(|all| all.into_iter().map(|(place, text)| (f(place), text)).collect());
        Finding { severity, title, labels, minor_labels, notes, help, needs_stack }
    }
}

/// The place in the source where a token starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The file, as rustc names it.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column in characters, counted from 1.
    pub column: u32,
}

/// One of the forms in which a kernel is compiled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Variant {
    /// The variant's name, such as `proven` or `checked`.
    pub name: String,
    /// The number of bounds checks that the variant still makes.
    pub checks_left: usize,
    /// The text of [`Stage::Lowered`](crate::Stage::Lowered).
    pub lowered: String,
    /// The modules for NVIDIA's GPUs, in ascending order of architecture.
    pub modules: Vec<Module>,
    /// The modules for the AMD targets that were named.
    pub amd_modules: Vec<AmdModule>,
}

/// One variant, compiled for one of NVIDIA's architectures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    /// The architecture's name, such as `sm_90a`.
    pub architecture: String,
    /// The text of [`Stage::Nvvm`](crate::Stage::Nvvm).
    pub nvvm: String,
    /// The text of [`Stage::Llvm`](crate::Stage::Llvm).
    pub llvm: String,
    /// The text of [`Stage::Ptx`](crate::Stage::Ptx).
    pub ptx: String,
    /// The kernel's symbol.
    pub entry: String,
    /// The files that the module must be linked with, if it is not complete.
    pub files: Option<Vec<Input>>,
}

/// One variant, compiled for one of AMD's architectures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AmdModule {
    /// The architecture that the module was compiled for.
    pub architecture: Gfx,
    /// The text of [`Stage::Nvvm`](crate::Stage::Nvvm).
    pub nvvm: String,
    /// The text of [`Stage::Llvm`](crate::Stage::Llvm).
    pub llvm: String,
    /// The text of [`Stage::Gcn`](crate::Stage::Gcn).
    pub assembly: String,
    /// The scalar registers of a wave.
    pub sgprs: u32,
    /// The vector registers of a thread.
    pub vgprs: u32,
    /// The vector registers that a thread spills to local memory.
    pub spilled_vgprs: u32,
    /// The static shared memory of a block, in bytes.
    pub lds: u32,
    /// The local memory of a thread, in bytes.
    pub scratch: u32,
}
