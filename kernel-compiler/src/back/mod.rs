//! The back ends, and the code that runs them.
//!
//! `nvidia`, `amd` and `cpu` each implement the interface in `backend`, the first two by way of `llvm`. `compiled` runs
//! them all, `manifest` describes the kernel around their artifacts, and `embed` puts the result in the user's program.

/// Appends a line of source code to a `String`.
macro_rules! emit {
    ($code:expr, $($format:tt)*) => {{
        std::fmt::Write::write_fmt(&mut $code, format_args!($($format)*)).expect("a string takes any text");
        ($code).push('\n');
    }};
}

mod amd;
mod backend;
mod bytecode;
mod compiled;
mod cpu;
mod embed;
pub mod llvm;
mod manifest;
mod messages;
mod nvidia;
mod places;

pub use self::compiled::Reflection;
pub(crate) use self::{
    backend::{Backend, backends},
    compiled::Compiled,
    embed::Embedding,
    manifest::strip_listings,
    places::Places,
};
