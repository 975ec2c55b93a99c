//! Finds and runs the GPU vendors' tools. It needs neither LLVM nor a GPU.

mod arch;
mod component;
mod error;
mod isolate;
mod process;
#[cfg(feature = "report")]
pub mod report;
pub mod sass;
mod search;
mod version;
mod stage;

pub use crate::{
    arch::{Arch, Reach},
    component::{Component, Header, Library, Program},
    error::{Error, Result},
    search::{Platform, Root},
    version::describe_rustc,
    stage::Stage,
};
