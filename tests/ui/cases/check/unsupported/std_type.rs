use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let cell = std::sync::Mutex::new(1);
    out[0] = *cell.lock().unwrap();
}

fn main() {}
