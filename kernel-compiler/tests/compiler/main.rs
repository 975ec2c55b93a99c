//! The compiler's integration tests, with a module for each topic.

mod ptx_operations;
mod ptxas;
