//! Times the sanitizer against the CPU device, and weighs its memory against the buffers.

#![forbid(unsafe_code)]

use std::{fs, time::Instant};

use kernel_runtime::{Call, Result, prelude::*};

#[kernel]
fn saxpy(x: &[f32], y: &mut [f32]) {
    let i = global_idx().x;
    if i < y.len() {
        y[i] += 2.0 * x[i];
    }
}

#[kernel(block = 256)]
fn block_scan(x: &[f32], y: &mut [f32]) {
    y[global_idx().x] = block::scan(x[global_idx().x], |a, b| a + b);
}

#[kernel]
fn count(x: &[f32], bins: &[Atomic<f32>]) {
    let i = global_idx().x;
    bins[i * 7 % 4096].fetch_add(x[i], AcqRel);
}

#[kernel]
fn iterate(x: &[f32], y: &mut [f32]) {
    let (i, mut z) = (global_idx().x, 0.0);
    for _ in 0..20 {
        z = z * z + x[i] - 0.5;
    }
    y[i] = z;
}

type Kernel = for<'a> fn(&'a Buffer<f32>, &'a mut Buffer<f32>) -> Call<'a>;

fn main() -> Result<()> {
    let kernels: [Kernel; 4] = [|x, y| saxpy(x, y), |x, y| block_scan(x, y), |x, y| count(x, y), |x, y| iterate(x, y)];
    println!("kernel        threads  CPU, ms  sanitizer, ms  ratio  peak memory / buffers");
    for threads in [1_000_192, 10_000_128] {
        for kernel in kernels {
            let (name, native, _) = measure(&Device::cpu(), kernel, threads)?;
            let (_, sanitized, memory) = measure(&Device::sanitizer(), kernel, threads)?;
            println!("{name:<11}{threads:>10}{native:>9.2}{sanitized:>15.2}{:>7.1}{memory:>23.1}", sanitized / native);
        }
    }
    Ok(())
}

/// The kernel's name, its best time in ms, and how far the process grew for each byte of the buffers.
fn measure(device: &Device, kernel: Kernel, threads: usize) -> Result<(&'static str, f64, f64)> {
    let (x, mut y) = (device.upload(&vec![0.25; threads])?, device.upload(&vec![0.5; threads])?);
    // This resets the peak.
    fs::write("/proc/self/clear_refs", "5").expect("this is Linux");
    let (before, mut best) = (peak_memory(), f64::INFINITY);
    for _ in 0..5 {
        let start = Instant::now();
        kernel(&x, &mut y).launch(device, threads)?;
        device.synchronize()?;
        best = best.min(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok((kernel(&x, &mut y).kernel().name(), best, (peak_memory() - before) / (threads * 8) as f64))
}

/// Returns the process's peak memory in bytes.
fn peak_memory() -> f64 {
    let status = fs::read_to_string("/proc/self/status").expect("this is Linux");
    let kibibytes = status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next()?.parse::<f64>().ok());
    kibibytes.expect("the status has the peak") * 1024.0
}
