//! The tests of tuning, from Rust source. They are unit tests because only those can plant faults.

mod arrays;
mod converge;
mod generate;
mod launches;
mod lazy_fill;
mod loops;
mod merging;
mod neighbours;
mod periods;
mod property;
mod textbook;

use crate::{
    back::llvm,
    front,
    ir::{Sm, Verified},
    passes::{self, Variants},
};

fn prepared(source: &str) -> Variants {
    front::lower_source(source).and_then(passes::prepare).unwrap_or_else(|errors| panic!("{errors:?}\n{source}"))
}

fn tuned(source: &str) -> Variants {
    let mut variants = prepared(source);
    variants.tune().unwrap_or_else(|errors| panic!("{errors:?}\n{source}"));
    variants
}

fn ptx_of(kernel: &Verified) -> String {
    llvm::ptx(kernel, Sm::VOLTA).unwrap_or_else(|error| panic!("{error:?}\n{}", **kernel)).text
}
