//! Launching kernels: directly, through a graph, or as the fastest of several candidates.

pub(crate) mod autotune;
pub(crate) mod call;
pub(crate) mod foreign;
pub(crate) mod graph;
pub(crate) mod log;
pub(crate) mod observe;
pub(crate) mod resources;
pub(crate) mod trace;
