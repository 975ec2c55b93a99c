//! Algorithms over a whole device, written in safe Rust with the public API of `kernel-runtime`.
//!
//! Each is one call. It takes a `&Device` or a `&Stream`, then its inputs, then its outputs, as a kernel would take
//! them. It checks their lengths, queues the work, and does not wait unless an output is ordinary host memory.

#![forbid(unsafe_code)]

#[cfg(feature = "attention")]
mod attention;
mod error;
#[cfg(feature = "half-matmul")]
mod half_matmul;
#[cfg(feature = "histogram")]
mod histogram;
#[cfg(any(feature = "scan", feature = "select"))]
mod look_back;
#[cfg(any(feature = "reduce", feature = "scan", feature = "select"))]
mod look_back_state;
#[cfg(feature = "matmul")]
mod matmul;
#[cfg(any(feature = "attention", feature = "half-matmul"))]
mod method;
mod operator;
#[cfg(any(feature = "histogram", feature = "select", feature = "sort", feature = "transpose"))]
mod primitive;
#[cfg(any(feature = "matmul", feature = "softmax"))]
mod quads;
#[cfg(feature = "reduce")]
mod reduce;
#[cfg(feature = "scan")]
mod scan;
#[cfg(feature = "segmented")]
mod segmented;
#[cfg(feature = "select")]
mod select;
#[cfg(feature = "softmax")]
mod softmax;
#[cfg(feature = "sort")]
mod sort;
#[cfg(any(
    feature = "histogram",
    feature = "matmul",
    feature = "select",
    feature = "softmax",
    feature = "sort",
    feature = "transpose"
))]
mod staging;
#[cfg(any(feature = "reduce", feature = "scan", feature = "select", feature = "sort"))]
mod ticket;
mod tile;
#[cfg(feature = "transpose")]
mod transpose;

#[cfg(any(feature = "attention", feature = "half-matmul"))]
pub use kernel_matrix::Half;
#[cfg(feature = "half-matmul")]
pub use kernel_matrix::{Epilogue, Gelu, Identity};
pub use kernel_runtime::{Error, Result};

#[cfg(feature = "attention")]
pub use crate::attention::{Mask, attention};
pub use crate::error::ArgumentError;
#[cfg(feature = "half-matmul")]
pub use crate::half_matmul::half_matmul;
#[cfg(feature = "histogram")]
pub use crate::histogram::{Sample, histogram, histogram_bytes};
#[cfg(feature = "matmul")]
pub use crate::matmul::matmul;
pub use crate::operator::{ArgMax, ArgMin, Indexed, Lift, Max, Min, Number, Operator, Sum};
#[cfg(any(feature = "histogram", feature = "select", feature = "sort", feature = "transpose"))]
pub use crate::primitive::Primitive;
#[cfg(feature = "reduce")]
pub use crate::reduce::{argmax, argmin, max, min, sum};
#[cfg(feature = "scan")]
pub use crate::scan::{exclusive_sum, inclusive_sum};
#[cfg(feature = "segmented")]
pub use crate::segmented::segmented_sum;
#[cfg(feature = "select")]
pub use crate::select::{Predicate, partition, select};
#[cfg(feature = "softmax")]
pub use crate::softmax::softmax;
#[cfg(feature = "sort")]
pub use crate::sort::{sort, sort_into, sort_pairs, sort_pairs_into};
#[cfg(feature = "transpose")]
pub use crate::transpose::transpose;

/// The items that the macros' output refers to. They change without notice.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "half-matmul")]
    pub use kernel_algorithms_hopper::fused_matmul as on_hopper;

    #[cfg(feature = "half-matmul")]
    pub use crate::half_matmul::{plain::plain_product, portable::portable_product, run_product};
    #[cfg(any(feature = "attention", feature = "half-matmul"))]
    pub use crate::method::Method;
    #[cfg(feature = "reduce")]
    pub use crate::reduce::{reduce_tiles, run_reduce};
    #[cfg(feature = "scan")]
    pub use crate::scan::{Scan, run_scan, scan_tiles};
    #[cfg(feature = "segmented")]
    pub use crate::segmented::{reduce_segments, run_segmented};
    #[cfg(feature = "select")]
    pub use crate::select::{check_rejected, run_select, select_tiles};
    #[cfg(feature = "sort")]
    pub use crate::sort::{gather, sort_and_gather};
    #[cfg(feature = "transpose")]
    pub use crate::transpose::{transpose_tiles, transpose_with};
}

/// Runs the manual's example.
#[cfg(doctest)]
#[doc = include_str!("../../docs/algorithms.md")]
struct Manual;
