//! The compiler's integration tests, with a module for each topic.

mod cache;
mod clean_up;
mod divide;
mod explain;
mod filetests;
mod gcn;
mod generator;
mod guards;
mod ir_text;
mod libnvvm;
mod library;
mod linking;
mod lockstep;
mod mutations;
mod prepare;
mod ptx;
mod ptx_operations;
mod ptxas;
mod races;
mod support;
