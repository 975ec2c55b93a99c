//! The checks, each of which finds one kind of mistake in a kernel. None changes the IR.

pub(super) mod barriers;
pub(super) mod error;
pub(super) mod memory_limits;
pub(super) mod races;
pub(super) mod target_support;
pub mod warp_deadlock;
