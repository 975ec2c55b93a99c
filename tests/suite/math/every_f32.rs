//! Each `f32` function at all 2^32 arguments, against the `f64` function. The CPU has time for only some of them.

use kernel_runtime::prelude::*;

use super::{
    Worst, check,
    functions::{Function, distance, evaluate, is_exempt},
    on_host,
};
use crate::support::{device, gpu};

/// The second argument, where there is one.
#[device]
fn partner(function: Function, bits: u32) -> f32 {
    let (x, hash) = (f32::from_bits(bits), (bits ^ bits >> 15).wrapping_mul(0x9e37_79b1));
    let spread = hash as i32 as f32 / i32::MAX as f32;
    match function {
        Function::Powf if x < 0.0 => (spread * 8.0).round(),
        Function::Powf => spread * 150.0 / x.log2(),
        _ if bits & 1 == 0 => x * spread * 4.0,
        _ => f32::from_bits(hash),
    }
}

/// Each thread leaves its worst error, and the bits of that argument.
#[kernel(math = "strict")]
fn sweep(function: Function, stride: usize, worst: &mut [[u64; 2]]) {
    let (mut index, mut found) = (global_idx().x * stride, [0, 0]);
    while index < 1 << 32 {
        let (x, y) = (f32::from_bits(index as u32), partner(function, index as u32));
        let error = distance(evaluate(function, x, y), evaluate(function, x as f64, y as f64) as f32);
        if error > found[0] && !is_exempt(function, x) {
            found = [error, index as u64];
        }
        index += global_dim().x * stride;
    }
    worst[global_idx().x] = found;
}

#[test]
fn every_argument_is_within_the_bounds() {
    let (dev, (blocks, stride)) = (device(), if gpu().is_some() { (1024, 1) } else { (4, 200_003) });
    let mut worst = dev.zeros::<[u64; 2]>(blocks * 256).unwrap();
    let worst_of = |&function: &Function| {
        sweep(function, stride, &mut worst).launch(&dev, Grid::new(blocks, 256)).unwrap();
        let [error, bits] = worst.to_vec().unwrap().into_iter().max_by_key(|[error, _]| *error).unwrap();
        let pair = [f32::from_bits(bits as u32), partner(function, bits as u32)];
        // The host confirms the worst case, since both sides above are ours.
        let confirmed = Worst::of(function, &[pair], &[on_host(function, pair)], function.bound::<f32>());
        Worst { error: error.max(confirmed.error), ..confirmed }
    };
    check("f32, sweep", Function::ALL.iter().map(worst_of));
}
