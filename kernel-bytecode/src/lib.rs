//! What the compiler and the sanitizer share: the operations on scalars with their meanings, and the [`program`] that
//! one writes and the other runs. It is an implementation detail of `kernel-runtime`, with no stable interface.

#![allow(missing_docs, reason = "public only for those two crates")]

mod constant;
mod expectation;
mod op;
mod outline;
pub mod program;
mod scalar;
mod sync;

pub use self::{constant::*, expectation::*, op::*, outline::*, scalar::*, sync::*};
