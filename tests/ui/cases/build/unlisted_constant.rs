use kernel_runtime::prelude::*;

#[kernel(N = [64, 128])]
fn fill<const N: usize>(out: &mut [u32]) {
    out[N] = 1;
}

fn main() {
    let mut out = Device::cpu().zeros(64).unwrap();
    let _ = fill::<32>(&mut out);
}
