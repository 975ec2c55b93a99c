use kernel_runtime::prelude::*;

#[device]
mod counters {
    struct Once<F: FnOnce() -> u32>(F);

    pub fn count(mut total: u32) -> u32 {
        let Once(mut next): Once<_> = Once(move || {
            total += 1;
            total
        });
        next() * 10 + next()
    }
}

fn main() {}
