//! The option `libdevice = true` gives math the bits of CUDA C++.

use std::fs;

use kernel_runtime::{ForeignKernel, Result, prelude::*};
use kernel_tools::Program;

use crate::support::nvidia_gpu;

#[device]
fn evaluate<T: Float>(x: T) -> [T; 8] {
    [x.sin(), x.tan(), x.exp(), x.ln(), x.powf(T::from_f64(1.7)), x.erf(), x.tanh(), x.cbrt()]
}

#[kernel(libdevice = true)]
fn by_llvm(x: &[f64], singles: &mut [[f32; 8]], doubles: &mut [[f64; 8]]) {
    let i = global_idx().x;
    (singles[i], doubles[i]) = (evaluate(x[i] as f32), evaluate(x[i]));
}

#[kernel(libdevice = true, compiler = "libnvvm")]
fn by_libnvvm(x: &[f64], singles: &mut [[f32; 8]], doubles: &mut [[f64; 8]]) {
    let i = global_idx().x;
    (singles[i], doubles[i]) = (evaluate(x[i] as f32), evaluate(x[i]));
}

#[test]
fn both_routes_give_the_bits_of_nvcc() -> Result<()> {
    let Some(dev) = nvidia_gpu() else { return Ok(()) };
    let (folder, grid) = (tempfile::tempdir().unwrap(), Grid::new(64, 256));
    let (source, ptx) = (folder.path().join("math.cu"), folder.path().join("math.ptx"));
    fs::write(&source, include_str!("../../cuda/math.cu")).unwrap();
    assert!(Program::Nvcc.command()?.args(["--ptx", "-o"]).args([&ptx, &source]).status().unwrap().success());

    let x = dev.upload(&Vec::from_iter((0..64 * 256).map(|i| 1.001f64.powi(i - 8192))))?;
    let (mut singles, mut doubles) = (dev.zeros(x.len())?, dev.zeros(x.len())?);
    // SAFETY: those are its parameters, and there is an element for each thread.
    unsafe {
        let in_cuda = ForeignKernel::load(&dev, fs::read(&ptx).unwrap(), "in_cuda")?;
        in_cuda.call().read(&x).write(&mut singles).write(&mut doubles).launch(&dev, grid)?;
    }
    let expected = (singles.to_vec()?, doubles.to_vec()?);
    for is_libnvvm in [false, true] {
        let (mut singles, mut doubles) = (dev.zeros(x.len())?, dev.zeros(x.len())?);
        let call = if is_libnvvm {
            by_libnvvm(&x, &mut singles, &mut doubles)
        } else {
            by_llvm(&x, &mut singles, &mut doubles)
        };
        call.launch(&dev, grid)?;
        assert!((singles.to_vec()?, doubles.to_vec()?) == expected);
    }
    Ok(())
}
