//! Each algorithm against std's sequential result, on every device that is here.

#[cfg(feature = "histogram")]
mod histogram;
#[cfg(all(feature = "matmul", feature = "softmax", feature = "transpose"))]
mod matrices;
#[cfg(feature = "sort")]
mod sort;
#[cfg(all(feature = "reduce", feature = "scan", feature = "segmented", feature = "select"))]
mod custom;
#[cfg(all(feature = "reduce", feature = "scan", feature = "segmented", feature = "select"))]
mod reduce;
#[cfg(all(feature = "reduce", feature = "scan", feature = "segmented", feature = "select"))]
mod scan;
#[cfg(all(feature = "reduce", feature = "scan", feature = "segmented", feature = "select"))]
mod select;
mod support;
