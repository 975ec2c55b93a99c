//! Buffers, pinned memory and views of them, and copies between them.

pub(crate) mod arg;
pub(crate) mod buffer;
pub(crate) mod copy;
pub(crate) mod pinned;
pub(crate) mod view;
