//! The forms that a kernel's code takes.

use std::fmt;

/// A form that a kernel's code takes on its way to a device. It displays as its name on a command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Stage {
    /// The kernel and the `#[device]` functions that it calls, with the inferred type of every variable and literal.
    Typed,
    /// The compiler's own IR, after its passes.
    Lowered,
    /// The NVVM IR that LLVM is given.
    Nvvm,
    /// The NVVM IR once LLVM has optimised it.
    Llvm,
    /// NVIDIA's portable assembly, as the driver receives it.
    Ptx,
    /// The machine code of an NVIDIA GPU.
    Sass,
    /// The control-flow graph of that, for Graphviz.
    SassCfg,
    /// The machine code of an AMD GPU, for a kernel that has a `gfx` target.
    Gcn,
}

impl Stage {
    /// Every stage, in the order in which they are made.
    pub const ALL: &[Self] = {
        use Stage::*;
        &[Typed, Lowered, Nvvm, Llvm, Ptx, Sass, SassCfg, Gcn]
    };

    /// Gives the stage's name on a command line, such as `sass-cfg`.
    pub fn name(self) -> &'static str {
        match self {
            Stage::Typed => "typed",
            Stage::Lowered => "lowered",
            Stage::Nvvm => "nvvm",
            Stage::Llvm => "llvm",
            Stage::Ptx => "ptx",
            Stage::Sass => "sass",
            Stage::SassCfg => "sass-cfg",
            Stage::Gcn => "gcn",
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
