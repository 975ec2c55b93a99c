//! Arithmetic that a GPU does with packed or combined instructions gives the host's bits.

use std::array;

use kernel_runtime::{Result, prelude::*};

use crate::support::*;

const THREADS: usize = 1024;

/// Makes random words, in which half of the bytes are at an edge of a byte's range.
fn words(len: usize, seed: u64) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut byte = |_| if rng.bool() { rng.u8(..) } else { rng.choice([0, 1, 127, 128, 255]).unwrap() };
    Vec::from_iter((0..len).map(|_| u32::from_le_bytes(array::from_fn(&mut byte))))
}

#[device]
fn over_lanes(lanes: u32, term: impl Fn(u32) -> i32) -> i32 {
    (0..lanes).map(term).sum()
}

/// Computes a sum for each packed instruction.
#[device]
fn word_sums(a: u32, b: u32) -> [i32; 18] {
    let (unsigned, signed) =
        (|w: u32, k: u32| i32::from((w >> (8 * k)) as u8), |w: u32, k: u32| i32::from((w >> (8 * k)) as i8));
    let (wide, signed_wide) = (|k: u32| i32::from((a >> (16 * k)) as u16), |k: u32| i32::from((a >> (16 * k)) as i16));
    [
        over_lanes(4, |k| unsigned(a, k) * unsigned(b, k)),
        over_lanes(4, |k| unsigned(a, k) * signed(b, k)),
        over_lanes(4, |k| signed(a, k) * unsigned(b, k)),
        over_lanes(4, |k| signed(a, k) * signed(b, k)),
        over_lanes(3, |k| signed(a, k) * unsigned(b, k + 1)),
        over_lanes(4, |k| ((a >> (8 * k + 4) & 15) as i32 - 8) * signed(b, k)),
        over_lanes(2, |k| wide(k) * unsigned(b, k)),
        over_lanes(2, |k| wide(k) * signed(b, k + 2)),
        over_lanes(2, |k| signed_wide(k) * unsigned(b, k + 2)),
        over_lanes(2, |k| signed_wide(k) * signed(b, k)),
        over_lanes(4, |k| unsigned(a, k) * (65535 - 19000 * k as i32)),
        over_lanes(4, |k| signed(a, k) * (19000 * k as i32 - 32768)),
        over_lanes(4, |k| (unsigned(a, k) - unsigned(b, k)).abs()),
        over_lanes(4, |k| (unsigned(a, k) - unsigned(b, k)) * (unsigned(a, k) - unsigned(b, k))),
        over_lanes(4, |k| (signed(a, k) - unsigned(b, k)).abs()),
        a.abs_diff(b).wrapping_add(a) as i32,
        (a as i32).abs_diff(b as i32).wrapping_add(b) as i32,
        (a as i8).abs_diff(b as i8).into(),
    ]
}

#[kernel]
fn sum_words(a: &[u32], b: &[u32], out: &mut [[i32; 18]]) {
    let i = global_idx().x;
    if i < out.len() {
        out[i] = word_sums(a[i], b[i]);
    }
}

#[test]
fn sums_over_the_parts_of_words() -> Result<()> {
    let (dev, a, b) = (device(), words(THREADS, 1), words(THREADS, 2));
    let mut out = dev.upload(&[[0; 18]; THREADS])?;
    sum_words(&dev.upload(&a)?, &dev.upload(&b)?, &mut out).launch(&dev, THREADS)?;
    for ((a, b), found) in a.into_iter().zip(b).zip(out.to_vec()?) {
        assert_eq!(found, word_sums(a, b), "{a:#x}, {b:#x}");
    }
    Ok(())
}

/// Combines the eight elements of each slice from `start`.
#[device]
fn element_sums(start: usize, a: &[u8], b: &[i8], c: &[i16], halves: &[bf16]) -> [i64; 6] {
    let (mut dot, mut mixed, mut wide, mut least, mut scaled, mut widened) = (0, 0, 0, i8::MAX, 0.0, 0u32);
    for k in 0..8 {
        let (a, b, c) = (a[start + k], b[start + k], c[start + k]);
        dot += i32::from(a) * i32::from(b);
        mixed += i32::from(c) * i32::from(b);
        wide += i64::from(b) - i64::from(c);
        least = least.min(b);
        scaled = 2.0 * scaled + f32::from(a) - f32::from(b);
        widened = widened.rotate_left(3) ^ halves[start + k].to_f32().to_bits();
    }
    [dot.into(), mixed.into(), wide, least.into(), scaled as i64, widened.into()]
}

#[kernel(block = 128)]
fn sum_elements(a: &[u8], b: &[i8], c: &[i16], halves: &[bf16], out: &mut [[i64; 6]]) {
    let i = global_idx().x;
    out[i] = element_sums(8 * i, a, b, c, halves);
}

#[test]
fn sums_over_neighbouring_elements() -> Result<()> {
    let (dev, bits) = (device(), words(8 * THREADS, 3));
    let (a, b) =
        (Vec::from_iter(bits.iter().map(|&it| it as u8)), Vec::from_iter(bits.iter().map(|&it| (it >> 8) as i8)));
    let c = Vec::from_iter(bits.iter().map(|&it| (it >> 16) as i16));
    let halves = Vec::from_iter(c.iter().map(|&it| bf16::from_f32(it.into())));
    let mut out = dev.upload(&[[0; 6]; THREADS])?;
    sum_elements(&dev.upload(&a)?, &dev.upload(&b)?, &dev.upload(&c)?, &dev.upload(&halves)?, &mut out)
        .launch(&dev, THREADS)?;
    for (i, found) in out.to_vec()?.into_iter().enumerate() {
        assert_eq!(found, element_sums(8 * i, &a, &b, &c, &halves), "in thread {i}");
    }
    Ok(())
}

#[device]
fn window_distance(line: &[u8], start: usize) -> u32 {
    (0..13).map(|k| u32::from(line[k].abs_diff(line[start + k]))).sum()
}

#[kernel(block = 64)]
fn match_windows(bytes: &[u8], out: &mut [u32]) {
    let (line, t) = (shared::<[u8; 64]>(), thread_idx().x);
    line[t] = bytes[global_idx().x];
    sync_threads();
    out[global_idx().x] = window_distance(line, t.min(51));
}

#[test]
fn windows_of_shared_memory_at_every_alignment() -> Result<()> {
    let (dev, bytes) = (device(), Vec::from_iter(words(THREADS, 6).into_iter().map(|word| word as u8)));
    let mut out = dev.zeros(THREADS)?;
    match_windows(&dev.upload(&bytes)?, &mut out).launch(&dev, THREADS)?;
    let expected = bytes.chunks(64).flat_map(|line| (0..64).map(|t| window_distance(line, t.min(51))));
    assert_eq!(out.to_vec()?, Vec::from_iter(expected));
    Ok(())
}

#[kernel(block = 64)]
fn reduce_blocks(values: &[u32], out: &mut [[u32; 8]]) {
    let value = values[global_idx().x];
    out[global_idx().x] = [
        block::reduce(value, u32::wrapping_add),
        block::reduce(value, u32::min),
        block::reduce(value, u32::max),
        block::reduce(value as i32, i32::min) as u32,
        block::reduce(value as i32, i32::max) as u32,
        block::reduce(!(1 << (value % 24)), |a: u32, b| a & b),
        block::reduce(1 << (value % 24), |a: u32, b| a | b),
        block::reduce(value, |a, b| a ^ b),
    ];
}

#[test]
fn reductions_of_integers() -> Result<()> {
    let (dev, values) = (device(), words(THREADS, 4));
    let mut out = dev.upload(&[[0; 8]; THREADS])?;
    reduce_blocks(&dev.upload(&values)?, &mut out).launch(&dev, THREADS)?;
    for (block, found) in values.chunks(64).zip(out.to_vec()?.chunks(64)) {
        let all = || block.iter().copied();
        let flags = all().fold(0, |flags, value| flags | 1 << (value % 24));
        let expected = [
            all().reduce(u32::wrapping_add),
            all().min(),
            all().max(),
            all().min_by_key(|&it| it as i32),
            all().max_by_key(|&it| it as i32),
            Some(!flags),
            Some(flags),
            all().reduce(|a, b| a ^ b),
        ];
        assert_eq!(found, [expected.map(Option::unwrap); 64]);
    }
    Ok(())
}

macro_rules! rounded_casts {
    ($test:ident, $casts:ident, $kernel:ident, $float:ty) => {
        #[device]
        fn $casts(x: $float) -> [[i64; 8]; 5] {
            [x, x.floor(), x.ceil(), x.round(), x.round_ties_even()].map(|x| {
                let narrow = [i64::from(x as u8), i64::from(x as i8), i64::from(x as u16), i64::from(x as i16)];
                [
                    narrow[0],
                    narrow[1],
                    narrow[2],
                    narrow[3],
                    (x as u32).into(),
                    (x as i32).into(),
                    x as u64 as i64,
                    x as i64,
                ]
            })
        }

        #[kernel]
        fn $kernel(values: &[$float], out: &mut [[[i64; 8]; 5]]) {
            let i = global_idx().x;
            if i < out.len() {
                out[i] = $casts(values[i]);
            }
        }

        #[test]
        fn $test() -> Result<()> {
            let powers = [-130, -1, 0, 1, 7, 8, 15, 16, 31, 32, 63, 64, 100].map(|n| f64::from(n).exp2() as $float);
            let near = powers.into_iter().flat_map(|x| [x, x.next_down(), x.next_up(), x - 0.5, x + 0.5, x - 1.5]);
            let values = Vec::from_iter(near.chain([<$float>::NAN, <$float>::INFINITY]).flat_map(|x| [x, -x]));
            let dev = device();
            let mut out = dev.upload(&vec![[[0; 8]; 5]; values.len()])?;
            $kernel(&dev.upload(&values)?, &mut out).launch(&dev, values.len())?;
            for (x, found) in values.into_iter().zip(out.to_vec()?) {
                assert_eq!(found, $casts(x), "{x:?}");
            }
            Ok(())
        }
    };
}

rounded_casts!(casts_of_rounded_singles, casts_of_single, cast_singles, f32);
rounded_casts!(casts_of_rounded_doubles, casts_of_double, cast_doubles, f64);

#[kernel]
fn remainders(pairs: &[[f64; 2]], out: &mut [[u64; 2]]) {
    let i = global_idx().x;
    if i < out.len() {
        let [x, y] = pairs[i];
        out[i] = [(x as f32 % y as f32).to_bits().into(), (x % y).to_bits()];
    }
}

#[test]
fn remainders_of_floats_near_whole_quotients() -> Result<()> {
    let (dev, mut rng) = (device(), fastrand::Rng::with_seed(5));
    let pairs = Vec::from_iter((0..4 * THREADS).map(|_| {
        let y = f64::from((1.0 + rng.f32()) * rng.choice([1e-43, 1e-38, 1e-3, 1.0, -1.0, 1e26]).unwrap());
        let quotient =
            (rng.u64(..) >> rng.u32(28..64)) as f64 + rng.choice([0.0, 0.5, 1e-7, -1e-7, 1e-15, 0.3]).unwrap();
        [if rng.bool() { quotient * y } else { -quotient * y }, y]
    }));
    let mut out = dev.upload(&vec![[0; 2]; pairs.len()])?;
    remainders(&dev.upload(&pairs)?, &mut out).launch(&dev, pairs.len())?;
    for ([x, y], found) in pairs.into_iter().zip(out.to_vec()?) {
        assert_eq!(found, [(x as f32 % y as f32).to_bits().into(), (x % y).to_bits()], "{x:?} % {y:?}");
    }
    Ok(())
}
