//! Finds and runs the GPU vendors' tools. It needs neither LLVM nor a GPU.

mod arch;
mod component;
mod error;
pub mod gcn;
mod gfx;
mod isolate;
pub mod link;
pub mod nvvm;
mod occupancy;
mod process;
#[cfg(feature = "report")]
pub mod report;
pub mod sass;
mod search;
mod spelling;
mod stage;
mod symbols;
mod version;

pub use crate::{
    arch::{Arch, Reach},
    component::{Component, Header, Library, Program},
    error::{Error, Result},
    gfx::Gfx,
    occupancy::{Limit, Occupancy},
    search::{Platform, Root},
    spelling::canonical_architecture,
    stage::Stage,
    symbols::{MissingFunction, Symbols},
    version::{describe_linker, describe_rustc},
};
