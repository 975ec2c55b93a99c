//! The passes that change the IR. Each keeps what a kernel does, in every launch that meets the conditions that it
//! gives.

pub(super) mod cleanup;
pub(super) mod contract_fma;
pub(super) mod data_checks;
mod edit;
pub(super) mod fold_target;
pub(super) mod fold_votes;
mod narrow_indices;
pub(super) mod prove;
mod recompute;
pub(super) mod tune;
pub(super) mod unit_strides;
pub(super) mod unroll;
