//! The contract between the compiler and the runtime. It is a detail of `kernel-runtime`, with no stable interface.
//!
//! The compiler describes each kernel in a [`Manifest`], and embeds that in the user's program as bytes. The runtime
//! decodes it on first use. The code that gives these types their meaning is here too, so that the compiler's tests run
//! what ships: the evaluators of scalar operations, of launch [`condition`]s, of [`Prepared`] parameters and of [`skeleton`]s.

#![allow(missing_docs, reason = "public only for those two crates")]

mod architecture;
pub mod artifact;
mod builtin;
pub mod condition;
mod constant;
pub mod divisor;
mod expectation;
mod fingerprint;
mod launch;
mod manifest;
mod op;
mod outline;
mod panic_record;
pub mod program;
mod scalar;
pub mod skeleton;
mod sync;
mod tuning;
mod workload;

pub use self::{
    architecture::*, builtin::*, constant::*, expectation::*, fingerprint::*, launch::*, manifest::*, op::*,
    outline::*, panic_record::*, scalar::*, sync::*, tuning::*, workload::*,
};
