use kernel_runtime::prelude::*;

#[kernel(T = [f32])]
fn double<T: Float>(values: &mut [T]) {
    values[0] = values[0] + values[0];
}

fn main() {
    let mut values = Device::cpu().zeros::<f64>(1).unwrap();
    let _ = double(&mut values);
}
