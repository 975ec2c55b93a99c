//! Working beside other libraries.

mod dlpack;
mod events;
pub mod ranks;
mod with_cudarc;
