//! Launching kernels: our own, another compiler's, and the fastest of several candidates.

pub(crate) mod autotune;
pub(crate) mod call;
mod decision;
pub(crate) mod foreign;
