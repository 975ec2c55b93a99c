//! The kernels that `kernel-algorithms` runs on Hopper. Use that crate: these names change without notice.
//!
//! Each call tells whether it could take the work. If it could not, it has done nothing.

#[cfg(feature = "attention")]
pub mod attention;
#[cfg(any(feature = "attention", feature = "matmul"))]
mod maps;
#[cfg(feature = "matmul")]
pub mod matmul;
