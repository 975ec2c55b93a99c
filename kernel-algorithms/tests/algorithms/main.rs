//! Each algorithm against std's sequential result, on every device that is here.

#[cfg(feature = "attention")]
mod attention;
#[cfg(all(feature = "reduce", feature = "scan", feature = "segmented", feature = "select"))]
mod custom;
#[cfg(feature = "half-matmul")]
mod half_matmul;
#[cfg(any(feature = "attention", feature = "half-matmul"))]
mod halves;
#[cfg(feature = "histogram")]
mod histogram;
#[cfg(all(feature = "matmul", feature = "softmax", feature = "transpose"))]
mod matrices;
#[cfg(all(feature = "reduce", feature = "scan", feature = "segmented", feature = "select"))]
mod reduce;
#[cfg(all(feature = "reduce", feature = "scan", feature = "segmented", feature = "select"))]
mod scan;
#[cfg(all(feature = "reduce", feature = "scan", feature = "segmented", feature = "select"))]
mod select;
#[cfg(feature = "sort")]
mod sort;
mod support;
#[cfg(all(feature = "reduce", feature = "scan", feature = "segmented", feature = "select"))]
mod tickets;

#[cfg(not(feature = "default"))]
#[test]
fn the_tests_of_every_algorithm_are_built() {
    test_support::skip(test_support::Need::Features, "the default features");
}
