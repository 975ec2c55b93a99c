//! Looking at a kernel's code, at what was launched, and at the machine.

#[cfg(feature = "cupti")]
pub(crate) mod cupti;
pub mod doctor;
pub(crate) mod export;
pub(crate) mod reflect;
pub(crate) mod resources;
pub(crate) mod sass;
pub(crate) mod trace;
