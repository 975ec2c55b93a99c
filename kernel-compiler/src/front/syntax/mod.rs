//! Reads Rust's syntax into our own syntax tree, one attribute's items at a time.

pub(super) mod ast;
pub(super) mod crate_macros;
pub(super) mod declarations;
pub(super) mod identity;
pub(super) mod nesting;
pub(super) mod options;
pub(super) mod parse;
