//! The back ends. `compiled` runs them all, and `embed` puts the result in the user's program.

/// Appends a line of source code to a `String`.
macro_rules! emit {
    ($code:expr, $($format:tt)*) => {{
        std::fmt::Write::write_fmt(&mut $code, format_args!($($format)*)).expect("a string takes any text");
        ($code).push('\n');
    }};
}

mod bytecode;
mod compiled;
mod cpu;
mod embed;
mod link;
pub mod llvm;
mod places;

pub use self::compiled::Reflection;
pub(crate) use self::{compiled::Compiled, embed::embed, link::Linker, places::Places};
