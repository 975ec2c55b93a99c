//! Algorithms over a whole device, written in safe Rust with the public API of `kernel-runtime`.
//!
//! Each is one call. It takes a `&Device` or a `&Stream`, then its inputs, then its outputs, as a kernel would take
//! them. It checks their lengths, queues the work, and does not wait unless an output is ordinary host memory.

#![forbid(unsafe_code)]

mod error;
#[cfg(feature = "histogram")]
mod histogram;
#[cfg(feature = "matmul")]
mod matmul;
#[cfg(any(feature = "histogram", feature = "sort", feature = "transpose"))]
mod primitive;
#[cfg(any(feature = "matmul", feature = "softmax"))]
mod quads;
#[cfg(any(feature = "histogram", feature = "matmul", feature = "softmax", feature = "sort", feature = "transpose"))]
mod resident;
#[cfg(feature = "softmax")]
mod softmax;
#[cfg(feature = "sort")]
mod sort;
#[cfg(feature = "transpose")]
mod transpose;

pub use crate::error::{Error, Result};
#[cfg(feature = "histogram")]
pub use crate::histogram::{Sample, histogram, histogram_bytes};
#[cfg(feature = "matmul")]
pub use crate::matmul::matmul;
#[cfg(any(feature = "histogram", feature = "sort", feature = "transpose"))]
pub use crate::primitive::Primitive;
#[cfg(feature = "softmax")]
pub use crate::softmax::softmax;
#[cfg(feature = "sort")]
pub use crate::sort::{sort, sort_into, sort_pairs, sort_pairs_into};
#[cfg(feature = "transpose")]
pub use crate::transpose::transpose;

#[cfg(feature = "sort")]
#[doc(hidden)]
pub mod __sort {
    pub use crate::sort::{gather, sort_and_gather};
}

#[cfg(feature = "transpose")]
#[doc(hidden)]
pub mod __transpose {
    pub use crate::transpose::{transpose_with, turn_tiles};
}
