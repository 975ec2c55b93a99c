//! A variant's code for one target. Each back end has a file here for the type that its two halves share.

mod cpu;
mod gcn;
mod ptx;

use kernel_tools::Stage;
use serde::{Deserialize, Serialize};

pub use self::{cpu::*, gcn::*, ptx::*};
use crate::{Architecture, Place};

/// One variant of a kernel, compiled for one target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Artifact {
    pub code: Code,
    /// The text of each stage between the IR and the code. It is empty without the feature `reflect`.
    pub listings: Vec<(Stage, String)>,
    /// The ways in which the code could hang on this target, for which a launch is refused.
    pub hazards: Vec<Hazard>,
}

/// The code that a device loads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Code {
    /// A function for the CPU, or else the place of a `ptx!`, which the CPU cannot run.
    Cpu(Result<CpuCode, Place>),
    Ptx(Ptx),
    Gcn(Gcn),
}

/// A way in which a kernel would never end on one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hazard {
    /// An instruction would wait for ever for a thread that has panicked, so the variant must be one that cannot panic.
    HangsAfterPanic,
    /// A lane waits in a loop for another of its warp, which runs in lockstep with it. The checked variant lists this
    /// hazard for all variants.
    LockstepWait {
        /// The fewest threads of a block that has both lanes.
        threads: u32,
        at: Place,
    },
}

impl From<Code> for Artifact {
    fn from(code: Code) -> Self {
        Self { code, listings: Vec::new(), hazards: Vec::new() }
    }
}

impl Artifact {
    /// The architecture that the code was compiled for, or `None` for the CPU.
    #[inline]
    pub fn architecture(&self) -> Option<Architecture> {
        match &self.code {
            Code::Cpu(_) => None,
            Code::Ptx(ptx) => Some(Architecture::Nvidia(ptx.architecture)),
            Code::Gcn(gcn) => Some(Architecture::Amd(gcn.architecture)),
        }
    }

    /// Whether the code runs on a GPU of this architecture, or with `None` on the host.
    #[inline]
    pub fn runs_on(&self, device: Option<Architecture>) -> bool {
        match (self.architecture(), device) {
            (Some(own), Some(gpu)) => own.runs_on(gpu),
            (own, device) => own == device,
        }
    }

    /// Gives the bytes that a GPU's driver compiles or loads, or `None` for the CPU.
    pub fn image(&self) -> Option<&[u8]> {
        match &self.code {
            Code::Cpu(_) => None,
            Code::Ptx(ptx) => Some(ptx.text.as_bytes()),
            Code::Gcn(gcn) => Some(&gcn.object),
        }
    }

    /// Finds the text of a stage, if the artifact holds it.
    pub fn listing(&self, stage: Stage) -> Option<&str> {
        match (stage, &self.code) {
            (Stage::Ptx, Code::Ptx(ptx)) => Some(&ptx.text),
            (Stage::Gcn, Code::Gcn(gcn)) => Some(&gcn.assembly),
            _ => self.listings.iter().find(|(listed, _)| *listed == stage).map(|(_, text)| &**text),
        }
    }
}
