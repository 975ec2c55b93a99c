use kernel_runtime::prelude::*;

#[device]
mod counters {
    fn none<F: FnOnce() -> u32>() -> Option<F> {
        None
    }

    fn or<F>(_: Option<F>, other: F) -> F {
        other
    }

    pub fn count(mut total: u32) -> u32 {
        let first = none();
        let mut next = or(first, move || {
            total += 1;
            total
        });
        next() * 10 + next()
    }
}

fn main() {}
