//! Everything that can go wrong in a call, worded in one place.

use std::fmt;

/// Why an algorithm was not queued, or how it failed.
#[derive(Clone)]
#[non_exhaustive]
pub enum Error {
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
    /// The runtime refused the work, or a kernel panicked.
    Runtime(kernel_runtime::Error),
}

/// The result of this crate's calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

#[allow(dead_code, reason = "a build may enable no algorithm")]
pub(crate) fn expect_len(argument: &'static str, len: usize, expected: usize) -> Result<()> {
    if len == expected { Ok(()) } else { Err(Error::Length { argument, len, expected }) }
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
        Err(Error::Shape { argument, shape: shape.into(), expected: expected.into() })
    }
}

impl From<kernel_runtime::Error> for Error {
    fn from(error: kernel_runtime::Error) -> Self {
        Self::Runtime(error)
    }
}

impl std::error::Error for Error {}

/// The same as `Display`, because this is what `unwrap` and a `main` that returns an error print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Error {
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
            Self::Runtime(error) => write!(f, "{error}"),
        }
    }
}
