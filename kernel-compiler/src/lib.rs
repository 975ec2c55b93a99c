//! The compiler behind `#[kernel]`. It is an implementation detail of `kernel-runtime`, with no stable interface.
//!
//! Data flows one way: [`front`] turns Rust into [`ir`], [`passes`] clean it up and prove its checks, and [`back`]
//! writes it out for each device. Both ask [`analysis`] about the IR. `docs/architecture.md` has the map.

#![allow(missing_docs, reason = "public only for the macro crate and the tests")]

pub mod analysis;
pub mod back;
mod cache;
pub mod diagnostic;
pub mod front;
mod inspect;
mod invocation;
pub mod ir;
pub mod passes;
mod pipeline;
mod profile;
mod settings;
pub mod source;
pub mod stack;

pub use self::pipeline::compile;
