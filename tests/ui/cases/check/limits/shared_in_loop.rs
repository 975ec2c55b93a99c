use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    for i in 0..out.len() {
        let tile = shared::<[u32; 32]>();
        tile[0] = out[i];
    }
}

fn main() {}
