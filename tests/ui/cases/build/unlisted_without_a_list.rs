use kernel_runtime::prelude::*;

#[kernel]
fn double<T: Float>(values: &mut [T]) {
    values[0] = values[0] + values[0];
}

fn main() {
    let mut values = Device::cpu().zeros::<f32>(1).unwrap();
    let _ = double(&mut values);
}
