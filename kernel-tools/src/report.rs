//! What the compiler tells `cargo kernel` about each kernel, as a JSON file.

use serde::{Deserialize, Serialize};

use crate::{Gfx, link::Input};

/// Names the folder that reports are written to. Cargo does not track it: `cargo kernel` sets it for each run
/// of rustc, in a build of its own.
pub const FOLDER_VARIABLE: &str = "KERNEL_REPORT_DIR";

/// One instance of a kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// As the user would write it: `power::<f32, 2>`.
    pub name: String,
    /// With its generic arguments filled in.
    pub signature: String,
    /// Of its name.
    pub place: Place,
    /// The one block shape that it may be launched with.
    pub block: Option<[u32; 3]>,
    /// Whether a launch adds to its shared memory.
    pub has_shared_slices: bool,
    /// [`Stage::Typed`](crate::Stage::Typed).
    pub typed: String,
    /// The fastest first, and the checked one last.
    pub variants: Vec<Variant>,
    /// What `cargo kernel explain` points out.
    pub findings: Vec<Finding>,
}

/// Something to know about a kernel's speed, in the parts of one of rustc's diagnostics. `P` is a place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding<P = Place> {
    /// Whether there is anything to cure.
    pub severity: Severity,
    /// One line.
    pub title: String,
    /// The first is the place that it is about. A text may be empty.
    pub labels: Vec<(P, String)>,
    /// More of those, which are shown only on request.
    pub minor_labels: Vec<(P, String)>,
    /// Further facts.
    pub notes: Vec<String>,
    /// The usual cure.
    pub help: Option<String>,
    /// Whether it is void if the assembler leaves the kernel no local memory.
    pub needs_stack: bool,
}

/// How a [`Finding`] is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Severity {
    /// It costs time.
    Warning,
    /// It is only good to know.
    Note,
}

impl<P> Finding<P> {
    /// The same, with its places in another form.
    pub fn map_places<Q>(self, f: impl Fn(P) -> Q) -> Finding<Q> {
        let Self { severity, title, labels, minor_labels, notes, help, needs_stack } = self;
        let [labels, minor_labels] =
            [labels, minor_labels].map(|all| all.into_iter().map(|(place, text)| (f(place), text)).collect());
        Finding { severity, title, labels, minor_labels, notes, help, needs_stack }
    }
}

/// Where a token starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    /// As rustc names it.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
}

/// One of the forms in which a kernel is compiled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Variant {
    /// Such as `proven` or `checked`.
    pub name: String,
    /// The bounds checks that it still makes.
    pub checks_left: usize,
    /// [`Stage::Lowered`](crate::Stage::Lowered).
    pub lowered: String,
    /// In ascending order of architecture.
    pub modules: Vec<Module>,
    /// For the AMD targets that were named.
    pub amd_modules: Vec<AmdModule>,
}

/// One variant, compiled for one of NVIDIA's architectures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    /// Such as `sm_90a`.
    pub architecture: String,
    /// [`Stage::Nvvm`](crate::Stage::Nvvm).
    pub nvvm: String,
    /// [`Stage::Llvm`](crate::Stage::Llvm).
    pub llvm: String,
    /// [`Stage::Ptx`](crate::Stage::Ptx).
    pub ptx: String,
    /// The kernel's symbol.
    pub entry: String,
    /// What it must be linked with, if it is not complete.
    pub files: Option<Vec<Input>>,
}

/// One variant, compiled for one of AMD's architectures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AmdModule {
    /// Its target.
    pub architecture: Gfx,
    /// [`Stage::Nvvm`](crate::Stage::Nvvm).
    pub nvvm: String,
    /// [`Stage::Llvm`](crate::Stage::Llvm).
    pub llvm: String,
    /// [`Stage::Gcn`](crate::Stage::Gcn).
    pub assembly: String,
    /// The scalar registers of a wave.
    pub sgprs: u32,
    /// The vector registers of a thread.
    pub vgprs: u32,
    /// How many more it keeps in local memory.
    pub spilled_vgprs: u32,
    /// The static shared memory of a block, in bytes.
    pub lds: u32,
    /// The local memory of a thread, in bytes.
    pub scratch: u32,
}
