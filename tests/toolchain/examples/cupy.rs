//! Exports a kernel as PTX and as a cubin, and has CuPy launch each.

use std::{error::Error, fs, process::Command};

use kernel_runtime::{prelude::*, reflect};

#[kernel(cubin = true, arch = ["sm_75", "sm_90"])]
pub fn polynomial(coefficients: [f32; 3], degree: u8, x: &[f32], y: &mut [f32]) {
    let i = global_idx().x;
    if i < y.len() {
        y[i] = (0..=degree as usize).rev().fold(0.0, |sum, k| sum * x[i] + coefficients[k]);
    }
}

pub fn main() -> Result<(), Box<dyn Error>> {
    let arch = format!("sm_{}", Device::cuda(0)?.compute_capability().expect("it is NVIDIA's"));
    let (kernel, folder) = (reflect!(polynomial), tempfile::tempdir()?);
    for (file, export) in [("kernel.ptx", kernel.export_ptx(&arch)?), ("kernel.cubin", kernel.export_cubin(&arch)?)] {
        fs::write(folder.path().join(file), export.code)?;
        fs::write(folder.path().join("kernel.json"), export.interface)?;
        let arguments = ["-c", include_str!("cupy_launch.py"), file, "kernel.json"];
        if !Command::new("python3").args(arguments).current_dir(&folder).status()?.success() {
            return Err(format!("CuPy could not run {file}").into());
        }
    }
    Ok(())
}
