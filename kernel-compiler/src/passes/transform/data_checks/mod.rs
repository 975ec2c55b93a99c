//! Makes the checks cheaper that stay because their indices come from data.
//!
//! [`gather`] runs before tuning, and puts the checks of neighbouring accesses side by side. [`filter`] runs after it,
//! and puts one cheap test before each such run of checks. Neither changes which check fails first.

pub(in crate::passes) mod filter;
pub(super) mod gather;
mod shared_test;
