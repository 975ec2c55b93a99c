//! What the compiler tells `cargo kernel` about each kernel, as a JSON file.

use serde::{Deserialize, Serialize};

/// Names the folder that reports are written to. Cargo rebuilds a crate with kernels when it changes.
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
    /// [`Stage::Typed`](crate::Stage::Typed).
    pub typed: String,
    /// The fastest first, and the checked one last.
    pub variants: Vec<Variant>,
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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variant {
    /// Such as `proven` or `checked`.
    pub name: String,
    /// The bounds checks that it still makes.
    pub checks_left: usize,
    /// [`Stage::Lowered`](crate::Stage::Lowered).
    pub lowered: String,
    /// In ascending order of architecture.
    pub modules: Vec<Module>,
}

/// One variant, compiled for one architecture.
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
}
