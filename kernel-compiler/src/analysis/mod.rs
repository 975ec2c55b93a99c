//! Facts about a kernel's IR, which passes and back ends ask for. No analysis changes the IR or refuses a kernel.
//!
//! The others are built on four: `dependence` propagates facts along the data flow, `loops` finds counters and trip
//! counts, `scalar_evolution` turns values into polynomials, and [`provenance`] follows pointers. A result describes
//! the kernel as it was, so a pass that changes the IR asks again.

pub(crate) mod addresses;
pub(crate) mod block_shape;
pub(crate) mod convergence;
pub(crate) mod dependence;
pub(crate) mod global_index;
pub(crate) mod lane_values;
pub(crate) mod lookup_tables;
pub(crate) mod loops;
pub(crate) mod polynomial;
pub mod provenance;
pub(crate) mod rows;
pub(crate) mod scalar_evolution;
pub(crate) mod skeleton;
#[cfg(test)]
mod tests;
pub mod uniformity;
pub(crate) mod vector_accesses;
pub(crate) mod wait_loops;
pub(crate) mod warp_reductions;
pub(crate) mod workload;
