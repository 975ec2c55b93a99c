//! The smallest whole program: `y = a * x + y` on the best device there is.

#![forbid(unsafe_code)]

use kernel_runtime::{Result, prelude::*};

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_idx().x;
    if i < y.len() {
        y[i] += a * x[i];
    }
}

fn main() -> Result<()> {
    let dev = Device::best()?;
    let x = dev.upload(&[1.0, 2.0, 3.0])?;
    let mut y = dev.zeros::<f32>(3)?;
    saxpy(2.0, &x, &mut y).launch(&dev, 3)?;
    let y = y.to_vec()?;
    println!("{y:?} on {dev}");
    assert_eq!(y, [2.0, 4.0, 6.0]);
    Ok(())
}

#[test]
fn gives_the_right_result() -> Result<()> {
    main()
}
