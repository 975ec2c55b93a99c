use kernel_runtime::prelude::*;

#[kernel(block = 64)]
fn smooth(data: &mut [f32], steps: u32) {
    let (ring, t) = (shared::<[f32; 64]>(), thread_idx().x);
    let mut value = data[t];
    for _ in 0..steps {
        ring[t] = value;
        sync_threads();
        value = 0.5 * (value + ring[(t + 1) % 64]);
    }
    data[t] = value;
}

fn main() {}
