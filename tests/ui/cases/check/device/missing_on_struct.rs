use kernel_runtime::prelude::*;

#[derive(Clone, Copy)]
struct Settings {
    value: u32,
}

#[kernel]
fn fill(settings: Settings, out: &mut [u32]) {
    out[0] = settings.value;
}

fn main() {}
