use kernel_runtime::prelude::*;

#[kernel]
fn pick(pair: Option<(u32, u32)>, out: &mut [u32]) {
    match (pair, out[0]) {
        (Some((x, _) | (_, x)), 0..5 | 3..9) if x > 1 => out[0] = x,
        _ => {}
    }
}

fn main() {}
