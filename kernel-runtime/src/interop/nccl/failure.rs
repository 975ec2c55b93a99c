//! The errors between ranks, with their messages.

use std::{fmt, io, time::Duration};

use crate::{Device, Error, ErrorKind};

#[derive(Debug)]
pub(crate) enum Failure {
    BadVariable { name: &'static str, value: Option<String> },
    NoMasterAddress,
    NoSuchRank { rank: usize, ranks: usize },
    OwnRank { rank: usize },
    GatherLength { all: usize, own: usize, ranks: usize },
    NeedsNvidia { device: Device },
    Rendezvous { action: String, cause: io::Error },
    Disagreement { rank: usize, about: &'static str },
    Peer { rank: usize, cause: io::Error },
    PeerFailed { rank: usize },
    PeerLeft { rank: usize },
    PeerDiffers { rank: usize },
    TimedOut { after: Duration },
    Panicking,
    PeerLength { rank: usize, sent: u64, expected: usize },
    Nccl { action: &'static str, reason: String },
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        use Failure::*;
        let kind = match failure {
            BadVariable { .. } | NoMasterAddress | NoSuchRank { .. } | OwnRank { .. } | GatherLength { .. } => {
                ErrorKind::InvalidInput
            }
            NeedsNvidia { .. } => ErrorKind::Unsupported,
            _ => ErrorKind::Communication,
        };
        Self::new(kind, failure)
    }
}

impl std::error::Error for Failure {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Rendezvous { cause, .. } | Self::Peer { cause, .. } => Some(cause),
            _ => None,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadVariable { name, value: Some(value) } => {
                write!(f, "{name} is {value:?}, which is no number in its range")
            }
            Self::BadVariable { name, value: None } => {
                write!(f, "this process has been given a rank, but {name} is not set")
            }
            Self::NoMasterAddress => write!(
                f,
                "the ranks are on several machines, so set MASTER_ADDR to that of rank 0, as with `mpirun -x MASTER_ADDR=name`"
            ),
            Self::NoSuchRank { rank, ranks } => write!(f, "there is no rank {rank} among {ranks}, which count from 0"),
            Self::OwnRank { rank } => {
                write!(f, "rank {rank} would wait for itself; only `exchange` can both send to it and receive from it")
            }
            Self::GatherLength { all, own, ranks } => {
                write!(f, "cannot gather {own} elements from each of {ranks} ranks into a length of {all}")
            }
            Self::NeedsNvidia { device } => write!(f, "NCCL needs an NVIDIA GPU, and {device} is not one"),
            Self::Rendezvous { action, cause } => write!(f, "the ranks could not meet: failed to {action}: {cause}"),
            Self::Disagreement { rank, about } => write!(f, "the ranks could not meet: rank {rank} {about}"),
            Self::Peer { rank, cause } => {
                write!(f, "the connection to rank {rank} is lost, as if that had ended: {cause}")
            }
            Self::PeerFailed { rank } => write!(f, "rank {rank} has failed, so an operation with it cannot end"),
            Self::PeerLeft { rank } => write!(
                f,
                "rank {rank} dropped its communicator without its part in an operation; all ranks must make the same calls"
            ),
            Self::PeerDiffers { rank } => {
                write!(
                    f,
                    "rank {rank} has made other calls than this one; all ranks must make the same, with the same lengths"
                )
            }
            Self::TimedOut { after } => write!(
                f,
                "an operation has waited {after:?} for other ranks; all must make the same calls in the same order, \
                 and if one is only slow, set KERNEL_RANK_TIMEOUT to more seconds"
            ),
            Self::Panicking => write!(f, "an operation between ranks was aborted, since its thread panicked"),
            Self::PeerLength { rank, sent, expected } => write!(
                f,
                "rank {rank} sent {sent} bytes where {expected} were expected; all ranks must make the same calls, with the \
                 same lengths"
            ),
            Self::Nccl { action, reason } => write!(f, "NCCL failed to {action}: {reason}"),
        }
    }
}
