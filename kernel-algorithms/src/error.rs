//! The mistakes in a call's arguments, worded in one place.

use std::fmt;

use kernel_runtime::{Error, ErrorKind, Result};

/// Why an algorithm refused its arguments. A call returns it inside an [`Error`] of the kind
/// [`InvalidInput`](ErrorKind::InvalidInput), from which [`Error::downcast_ref`] gives it back.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgumentError {
    /// An argument has the wrong number of elements. Nothing was written.
    Length {
        /// The parameter's name.
        argument: &'static str,
        /// How many it has.
        len: usize,
        /// How many it must have.
        expected: usize,
    },
    /// A view's shape does not agree with the others'. Nothing was written.
    Shape {
        /// The parameter's name.
        argument: &'static str,
        /// The shape that it has.
        shape: Vec<usize>,
        /// The one that it must have.
        expected: Vec<usize>,
    },
    /// Attention has no kernel for heads of this size. Nothing was written.
    HeadSize(usize),
    /// A histogram's range cannot be divided into bins. Nothing was written.
    Range,
}

#[allow(dead_code, reason = "a build may enable no algorithm")]
pub(crate) fn expect_len(argument: &'static str, len: usize, expected: usize) -> Result<()> {
    if len == expected { Ok(()) } else { Err(ArgumentError::Length { argument, len, expected }.into()) }
}

#[cfg(any(feature = "attention", feature = "half-matmul"))]
pub(crate) fn expect_shape<const N: usize>(
    argument: &'static str,
    shape: [usize; N],
    expected: [usize; N],
) -> Result<()> {
    if shape == expected {
        Ok(())
    } else {
        Err(ArgumentError::Shape { argument, shape: shape.into(), expected: expected.into() }.into())
    }
}

impl From<ArgumentError> for Error {
    fn from(error: ArgumentError) -> Self {
        Self::new(ErrorKind::InvalidInput, error)
    }
}

impl std::error::Error for ArgumentError {}

impl fmt::Display for ArgumentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length { argument, len, expected } => {
                write!(
                    f,
                    "`{argument}` has {len} elements but must have {expected}; pass a buffer or slice of that length"
                )
            }
            Self::Shape { argument, shape, expected } => {
                write!(f, "`{argument}` has the shape {shape:?} but must have {expected:?}; pass a view of that shape")
            }
            Self::HeadSize(size) => {
                write!(f, "the last axis of `q` has {size} elements; attention takes heads of 64 or 128")
            }
            Self::Range => {
                write!(
                    f,
                    "`range` cannot be divided into bins; its start must be below its end, at a finite distance that is not tiny"
                )
            }
        }
    }
}
