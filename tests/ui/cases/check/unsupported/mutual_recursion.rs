use kernel_runtime::prelude::*;

#[device]
mod parity {
    pub fn is_even(n: u32) -> bool {
        n == 0 || is_odd(n - 1)
    }

    fn is_odd(n: u32) -> bool {
        n != 0 && is_even(n - 1)
    }
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = parity::is_even(out[1]) as u32;
}

fn main() {}
