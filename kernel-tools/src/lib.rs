//! Finds and runs the GPU vendors' tools. It needs neither LLVM nor a GPU.

mod arch;
mod component;
mod error;
mod process;
pub mod sass;
mod search;

pub use crate::{
    arch::{Arch, Reach},
    component::{Component, Header, Library, Program},
    error::{Error, Result},
    search::{Platform, Root},
};
