//! Algorithms over a whole device, written in safe Rust with the public API of `kernel-runtime`.
//!
//! Each is one call. It takes a `&Device` or a `&Stream`, then its inputs, then its outputs, as a kernel would take
//! them. It checks their lengths, queues the work, and does not wait unless an output is ordinary host memory.

#![forbid(unsafe_code)]

mod error;

pub use crate::error::{Error, Result};
