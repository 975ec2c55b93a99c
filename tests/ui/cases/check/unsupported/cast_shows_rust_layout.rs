use kernel_runtime::prelude::*;

#[kernel]
fn first_word(pair: (u8, u32), out: &mut [u32]) {
    out[0] = unsafe { *(&raw const pair).cast::<u32>() };
}

fn main() {}
