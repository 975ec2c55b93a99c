//! The types and functions that a kernel names, and the layout of its arguments.

pub(crate) mod atomic;
pub(crate) mod complex;
pub(crate) mod element;
pub(crate) mod float;
pub(crate) mod params;
pub(crate) mod ptx;
pub mod random;
pub(crate) mod scalar;
pub mod target;
pub(crate) mod tensor;
pub(crate) mod thread;
