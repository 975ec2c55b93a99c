//! The reasons for which a tensor cannot be exchanged.

use std::fmt;

use dlpark::ffi::{DLDataType, DLDevice};

use super::kinds::{device_name, type_name};
use crate::{Device, Error, ErrorKind};

pub(crate) enum Refusal {
    Version { major: u32 },
    UnknownDevice { place: DLDevice },
    WrongDevice { place: DLDevice, user: Device },
    WrongType { found: DLDataType, wanted: DLDataType },
    Misaligned { align: usize },
    Backwards { axis: usize, stride: i64 },
    BadShape { shape: Vec<i64> },
    WrongAxes { shape: Vec<usize>, wanted: usize },
    NotContiguous { shape: Vec<usize>, strides: Vec<usize> },
    Overlapping { shape: Vec<usize>, strides: Vec<usize> },
    ReadOnly,
    LegacyIsWritable,
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let kind = match refusal {
            Refusal::Version { .. } | Refusal::UnknownDevice { .. } => ErrorKind::Unsupported,
            _ => ErrorKind::InvalidInput,
        };
        Self::new(kind, refusal.to_string())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version { major } => write!(f, "the tensor is of DLPack {major}, but only version 1 is known"),
            Self::UnknownDevice { place } => {
                write!(
                    f,
                    "kernels cannot run on {}; move the tensor to the CPU, or to a GPU's own memory",
                    device_name(*place)
                )
            }
            Self::WrongDevice { place, user } => {
                write!(f, "the tensor is on {}, but the work is to run on {user}; move it there", device_name(*place))
            }
            Self::WrongType { found, wanted } => {
                write!(f, "the tensor holds {}, but {} is needed; convert it", type_name(*found), type_name(*wanted))
            }
            Self::Misaligned { align } => {
                write!(f, "the tensor does not start at a multiple of {align} bytes, as its elements must; pass a copy")
            }
            Self::Backwards { axis, stride } => {
                write!(f, "axis {axis} of the tensor runs backwards, with a stride of {stride}; pass a copy")
            }
            Self::BadShape { shape } => write!(f, "no memory holds a tensor of the shape {shape:?} with its strides"),
            Self::WrongAxes { shape, wanted } => {
                write!(f, "the tensor has the shape {shape:?}, but {wanted} axes are needed")
            }
            Self::NotContiguous { shape, strides } => write!(
                f,
                "a tensor of the shape {shape:?} with the strides {strides:?} is not contiguous, so it is no slice; pass a \
                 contiguous copy"
            ),
            Self::Overlapping { shape, strides } => write!(
                f,
                "a tensor of the shape {shape:?} with the strides {strides:?} may overlap itself, so it cannot be written; \
                 pass a copy"
            ),
            Self::ReadOnly => write!(f, "the tensor is read-only, so it cannot be written; pass a copy"),
            Self::LegacyIsWritable => {
                write!(f, "DLPack's legacy structure cannot be read-only; export a `ViewMut`, or use `Abi::Versioned`")
            }
        }
    }
}
