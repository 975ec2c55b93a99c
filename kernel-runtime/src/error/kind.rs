//! The categories of errors, and the category of each cause.

use super::{Cause, Refusal};

/// The category of an [`Error`](crate::Error), by what a program can do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The device does not exist, or its driver is missing or does not load.
    NoDevice,
    /// The device or the host has no room. The device stays usable.
    OutOfMemory,
    /// An argument or a setting is wrong: for instance a length, a shape, or a buffer of another device.
    InvalidInput,
    /// The call is not possible now: for instance while a graph is being recorded, or after a `fork`.
    InvalidState,
    /// The device, its driver or this build lacks what is needed, such as code for the GPU's architecture.
    Unsupported,
    /// A launch did not start, because its size or its shared memory does not fit, or because it could hang.
    LaunchRefused,
    /// A kernel panicked. [`Error::panic`](crate::Error::panic) says where.
    Panic,
    /// The CPU found threads that wait at different barriers or warp operations.
    Deadlock,
    /// The sanitizer found a fault, such as a data race.
    Sanitizer,
    /// The GPU has failed, and stays unusable until the process ends.
    DeviceLost,
    /// The driver refused a call or a kernel's code.
    Driver,
    /// A vendor's program or library, other than the driver, is missing or failed.
    Tool,
    /// The ranks of a job could not connect, disagree, or have lost one another.
    Communication,
    /// The error fits no other category.
    Other,
}

impl Cause {
    pub(super) fn kind(&self) -> ErrorKind {
        use Cause::*;
        match self {
            NoDriver(_) | DriverWillNotLoad { .. } | NoSuchGpu { .. } => ErrorKind::NoDevice,
            OutOfMemory { .. } | SizeOverflow { .. } | Driver { is_out_of_memory: true, .. } => ErrorKind::OutOfMemory,
            UnknownDevice { .. }
            | UnknownTuning { .. }
            | WrongVendor { .. }
            | NoSuchEntry { .. }
            | LengthMismatch { .. }
            | NoDeviceMemory
            | NotOnDevice
            | Overlap
            | OnlyBorrowed { .. }
            | BadCast { .. }
            | BadShape { .. }
            | Foreign { .. }
            | NoCandidates
            | Refused { why: Refusal::ForeignBuffer { .. }, .. }
            | Tool(kernel_tools::Error::BadArch(_)) => ErrorKind::InvalidInput,
            Captured | Forked { .. } | WhileRecording { .. } | PinnedIsBorrowed => ErrorKind::InvalidState,
            HipTooOld { .. }
            | UnsupportedGpu { .. }
            | WrongArchitecture { .. }
            | DriverTooOld { .. }
            | OnlyMachineCode { .. }
            | NeedsLinking { .. }
            | NotExportable { .. }
            | ForeignCodeNeedsNvidia { .. }
            | NoFunction { .. }
            | NoTensorMap { .. }
            | NotEmbedded { .. }
            | Refused { why: Refusal::NeedsNvidia { .. }, .. } => ErrorKind::Unsupported,
            Refused { .. } => ErrorKind::LaunchRefused,
            Panic { .. } => ErrorKind::Panic,
            Deadlock { .. } => ErrorKind::Deadlock,
            Lost { .. } => ErrorKind::DeviceLost,
            Driver { .. } | Rejected { .. } => ErrorKind::Driver,
            Tool(_) | Cupti { .. } => ErrorKind::Tool,
            NoThread { .. } => ErrorKind::Other,
            Custom { kind, .. } => *kind,
        }
    }
}
