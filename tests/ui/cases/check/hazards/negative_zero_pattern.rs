use kernel_runtime::prelude::*;

#[kernel]
fn classify(x: f32, out: &mut [u32]) {
    out[0] = match x {
        0.0 if out[1] > 0 => 1,
        -0.0 => 2,
        _ => 3,
    };
}

fn main() {}
