//! The compiler's integration tests, with a module for each topic.

mod cache;
mod clean_up;
mod clean_up_agrees;
mod divide;
mod explain;
mod gcn;
mod guards;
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
