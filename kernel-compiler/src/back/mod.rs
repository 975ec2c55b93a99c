//! The back ends. `embed` runs them all.

/// Appends a line of source code to a `String`.
macro_rules! emit {
    ($code:expr, $($format:tt)*) => {{
        std::fmt::Write::write_fmt(&mut $code, format_args!($($format)*)).expect("a string takes any text");
        ($code).push('\n');
    }};
}

mod cpu;
mod embed;
pub mod llvm;
mod places;

pub(crate) use self::{
    embed::{embed, items},
    places::Places,
};
