//! What the compiler and the runtime share: the operations on scalars with their meanings, and the [`program`]s and
//! [`divisor`]s that one writes and the other runs. It is a detail of `kernel-runtime`, with no stable interface.

#![allow(missing_docs, reason = "public only for those two crates")]

mod builtin;
mod constant;
pub mod divisor;
mod expectation;
mod fingerprint;
mod op;
mod outline;
pub mod program;
mod scalar;
mod sync;

pub use self::{builtin::*, constant::*, expectation::*, fingerprint::*, op::*, outline::*, scalar::*, sync::*};
