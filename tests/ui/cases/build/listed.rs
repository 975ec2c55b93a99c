use kernel_runtime::prelude::*;

#[kernel(T = [f32, f64])]
fn double<T: Float>(values: &mut [T]) {
    values[0] = values[0] + values[0];
}

fn main() -> kernel_runtime::Result<()> {
    let device = Device::cpu();
    let mut values = device.upload(&[1.5f64])?;
    double(&mut values).launch(&device, Grid::new(1, 1))?;
    assert_eq!(values.to_vec()?, [3.0]);
    Ok(())
}
