//! Each algorithm against std's sequential result, on every device that is here.

#[cfg(feature = "histogram")]
mod histogram;
#[cfg(all(feature = "matmul", feature = "softmax", feature = "transpose"))]
mod matrices;
#[cfg(feature = "sort")]
mod sort;
mod support;
