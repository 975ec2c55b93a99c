//! Times the matrix product and attention of `kernel-algorithms` against PyTorch and Triton, on normal random `bf16`s.
//!
//! `cargo bench -p tensor-cores-bench` needs an NVIDIA GPU, and a `python3` with both. Each result is also compared with
//! an `f64` reference, at sampled places.

#[allow(dead_code, reason = "only the GPU's clock is needed here")]
#[path = "../versus_nvcc/clock.rs"]
mod clock;

use std::{
    error::Error,
    f64::consts::FRAC_2_PI,
    fs,
    process::{Command, Stdio},
};

use cudarc::driver::CudaContext;
use kernel_algorithms::{Gelu, Mask, attention, fused_matmul, half_matmul};
use kernel_runtime::prelude::*;

use self::clock::{BATCH, Clock, ROUNDS};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// The places where each result is checked.
const SAMPLES: usize = 24;

/// The largest error allowed, relative to the result's typical size and to its own. Rounding to `bf16` alone can give
/// 2^-8.
const TOLERANCE: f64 = 0.012;

#[derive(Clone, Copy)]
enum Case {
    /// A product of square matrices. `b` is row-major, or else column-major as a layer's weights are.
    Product { side: usize, is_transposed: bool, has_gelu: bool },
    /// Attention over 4 batches, 32 heads and 4,096 positions.
    Attention { size: usize, mask: Mask },
}

const CASES: [Case; 8] = [
    Case::Product { side: 4096, is_transposed: false, has_gelu: false },
    Case::Product { side: 4096, is_transposed: true, has_gelu: false },
    Case::Product { side: 8192, is_transposed: false, has_gelu: false },
    Case::Product { side: 8192, is_transposed: true, has_gelu: false },
    Case::Product { side: 4096, is_transposed: true, has_gelu: true },
    Case::Attention { size: 128, mask: Mask::None },
    Case::Attention { size: 128, mask: Mask::Causal },
    Case::Attention { size: 64, mask: Mask::None },
];

const HEADS: [usize; 2] = [4, 32];
const POSITIONS: usize = 4096;

impl Case {
    /// Returns the case's name as `rivals.py` reads it.
    fn name(self) -> String {
        match self {
            Self::Product { side, is_transposed, has_gelu } => {
                format!(
                    "{} {side} {}",
                    if has_gelu { "gelu" } else { "matmul" },
                    if is_transposed { "transposed" } else { "rows" }
                )
            }
            Self::Attention { size, mask } => {
                format!("attention {size} {}", if mask == Mask::Causal { "causal" } else { "full" })
            }
        }
    }

    fn operations(self) -> f64 {
        match self {
            Self::Product { side, .. } => 2.0 * (side as f64).powi(3),
            Self::Attention { size, mask } => {
                (HEADS[0] * HEADS[1] * POSITIONS * POSITIONS * size) as f64
                    * if mask == Mask::Causal { 2.0 } else { 4.0 }
            }
        }
    }
}

fn main() -> Result<()> {
    if Device::best()?.compute_capability().is_none() {
        println!("skipped tensor_cores: it needs an NVIDIA GPU");
        return Ok(());
    }
    let (device, context) = (Device::cuda(0)?, CudaContext::new(0)?);
    let (clock, rivals) = (Clock { device: &device, context: &context }, time_rivals()?);
    println!("{device}, in TFLOP/s\n\n| case | PyTorch | its kernel | Triton | ours | of PyTorch's | worst error |");
    println!("| --- | --: | --- | --: | --: | --: | --: |");
    for (case, (pytorch, kernel, triton)) in CASES.into_iter().zip(rivals) {
        let (ours, error) = match case {
            Case::Product { side, is_transposed, has_gelu } => product(clock, side, is_transposed, has_gelu)?,
            Case::Attention { size, mask } => attend(clock, size, mask)?,
        };
        let [pytorch, triton, ours] = [pytorch, triton, ours].map(|seconds| case.operations() / seconds / 1e12);
        println!(
            "| {} | {pytorch:.0} | {kernel} | {triton:.0} | {ours:.0} | {:.0}% | {error:.4} |",
            case.name(),
            100.0 * ours / pytorch
        );
        if error.is_nan() || error > TOLERANCE {
            return Err(format!("{} is wrong", case.name()).into());
        }
    }
    Ok(())
}

/// Returns PyTorch's seconds, the kernel that it ran, and Triton's seconds, for each case.
fn time_rivals() -> Result<Vec<(f64, String, f64)>> {
    // Triton reads its kernels' source from their file.
    let script = tempfile::Builder::new().suffix(".py").tempfile()?;
    fs::write(&script, include_str!("rivals.py"))?;
    let mut python = Command::new("python3");
    python.arg(script.path()).args([ROUNDS.to_string(), BATCH.to_string()]).args(CASES.map(Case::name));
    let output = python.stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err("python3 could not time PyTorch and Triton".into());
    }
    let read = |line: &str| match line.split(',').collect::<Vec<_>>()[..] {
        [pytorch, kernel, triton] => Ok((pytorch.parse()?, kernel.to_owned(), triton.parse()?)),
        _ => Err(format!("rivals.py printed {line:?}").into()),
    };
    String::from_utf8(output.stdout)?.lines().map(read).collect()
}

#[kernel]
fn fill_normal(seed: u64, values: &mut [bf16]) {
    let i = global_idx().x;
    if i < values.len() {
        // SplitMix64, and then Box and Muller's transform.
        let mut bits = (seed << 40 | i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        let [u, v] = [bits >> 40, bits >> 16 & 0xff_ffff].map(|it| (it + 1) as f32 / (1 << 24) as f32);
        values[i] = bf16::from_f32((-2.0 * u.ln()).sqrt() * (2.0 * v).cos_pi());
    }
}

fn normal(device: &Device, seed: u64, len: usize) -> Result<Buffer<bf16>> {
    let mut values = device.zeros(len)?;
    fill_normal(seed, &mut values).launch(device, len)?;
    Ok(values)
}

fn median(clock: Clock<'_>, mut launch: impl FnMut() -> Result<()>) -> Result<f64> {
    Ok(clock.race_on_gpu(&mut launch, &mut || Ok(()))?.ours)
}

fn error(got: bf16, expected: f64, typical: f64) -> f64 {
    (got.to_f64() - expected).abs() / (typical + expected.abs())
}

/// Returns the largest error. Unlike `f64::max`, it keeps a NaN.
fn worst(errors: impl Iterator<Item = f64>) -> f64 {
    errors.fold(0.0, |worst, error| if error > worst || error.is_nan() { error } else { worst })
}

/// Times a product, and returns the seconds and the worst error.
fn product(clock: Clock<'_>, side: usize, is_transposed: bool, has_gelu: bool) -> Result<(f64, f64)> {
    let (device, shape, len) = (clock.device, [side; 2], side * side);
    let (a, b, bias, mut c) =
        (normal(device, 1, len)?, normal(device, 2, len)?, normal(device, 3, side)?, device.zeros(len)?);
    let (left, right, mut view) =
        (a.view(shape)?, if is_transposed { b.view(shape)?.t() } else { b.view(shape)? }, c.view_mut(shape)?);
    let seconds = match has_gelu {
        true => median(clock, || Ok(fused_matmul!(bf16, Gelu, device, left, right, &bias, Gelu, &mut view)?))?,
        false => median(clock, || Ok(half_matmul(device, left, right, &mut view)?))?,
    };
    let (a, b, bias, c, mut rng) = (a.to_vec()?, b.to_vec()?, bias.to_vec()?, c.to_vec()?, fastrand::Rng::with_seed(4));
    let sample = |_| {
        let (row, column) = (rng.usize(..side), rng.usize(..side));
        let of_b = |layer| b[if is_transposed { column * side + layer } else { layer * side + column }];
        let sum: f64 = (0..side).map(|layer| a[row * side + layer].to_f64() * of_b(layer).to_f64()).sum();
        let gelu = |x: f64| 0.5 * x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh());
        error(c[row * side + column], if has_gelu { gelu(sum + bias[column].to_f64()) } else { sum }, 1.0)
    };
    Ok((seconds, worst((0..8 * SAMPLES).map(sample))))
}

fn attend(clock: Clock<'_>, size: usize, mask: Mask) -> Result<(f64, f64)> {
    let (device, shape) = (clock.device, [HEADS[0], HEADS[1], POSITIONS, size]);
    let len = shape.iter().product();
    let (q, k, v, mut out) =
        (normal(device, 1, len)?, normal(device, 2, len)?, normal(device, 3, len)?, device.zeros(len)?);
    let (views, mut view) = ([q.view(shape)?, k.view(shape)?, v.view(shape)?], out.view_mut(shape)?);
    let seconds = median(clock, || Ok(attention(device, views[0], views[1], views[2], mask, &mut view)?))?;
    let (mut rng, mut errors) = (fastrand::Rng::with_seed(4), Vec::new());
    for _ in 0..SAMPLES / 4 {
        let (start, query) = (rng.usize(..HEADS[0] * HEADS[1]) * POSITIONS * size, rng.usize(..POSITIONS));
        let [q, k, v, out] = [&q, &k, &v, &out].map(|all| all.slice(start..start + POSITIONS * size).to_vec());
        let (q, k, v, out) = (&q?[query * size..], k?, v?, &out?[query * size..]);
        let keys = k.chunks(size).take(if mask == Mask::Causal { query + 1 } else { POSITIONS });
        let score = |key: &[bf16]| key.iter().zip(q).map(|(k, q)| k.to_f64() * q.to_f64()).sum::<f64>();
        let weights = Vec::from_iter(keys.map(|key| (score(key) / (size as f64).sqrt()).exp()));
        let (total, spread) = (weights.iter().sum::<f64>(), weights.iter().map(|it| it * it).sum::<f64>().sqrt());
        errors.extend((0..size).map(|column| {
            let sum: f64 =
                weights.iter().zip(v.chunks(size)).map(|(weight, value)| weight * value[column].to_f64()).sum();
            error(out[column], sum / total, spread / total)
        }));
    }
    Ok((seconds, worst(errors.into_iter())))
}
