//! What a GPU has no instruction for, or an inexact one, still gives the host's bits: wide and narrow integers, casts,
//! shuffles at the warp's edge, and atomics on small integers and tiny floats.

use std::fmt::Debug;

use kernel_runtime::prelude::*;

/// Every power of two with its neighbours and their negations, numbers that round to a tie, and random ones.
fn integers() -> Vec<u128> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut all = Vec::new();
    for bit in 0..128 {
        let power = 1u128 << bit;
        let ties = [24, 53].map(|precision| power | power >> precision);
        let near = [power, ties[0], ties[1], rng.u128(..) >> bit]
            .into_iter()
            .flat_map(|n| [n.wrapping_sub(1), n, n.wrapping_add(1)]);
        all.extend(near.flat_map(|n| [n, n.wrapping_neg()]));
    }
    all
}

fn floats() -> Vec<f64> {
    let special = [0.0, 0.5, 1.5, 2.5, 0.999, 1e-40, 1e-310, 2f64.powi(128), 1e300, f64::INFINITY, f64::NAN];
    special.into_iter().chain(integers().into_iter().map(|n| n as f64)).flat_map(|x| [x, -x]).collect()
}

/// Pairs each of the first 24 with each other, and the rest at random.
fn pairs<T: Copy>(values: &[T]) -> (Vec<T>, Vec<T>) {
    let mut rng = fastrand::Rng::with_seed(2);
    let first = values[..24].iter().flat_map(|&a| values[..24].iter().map(move |&b| (a, b)));
    first.chain(values.iter().map(|&a| (a, values[rng.usize(..values.len())]))).unzip()
}

/// Compares by `Debug`, which tells the zeros apart and shows every NaN alike.
#[track_caller]
fn assert_same<T: Debug>(found: T, expected: T, input: impl Debug) {
    assert_eq!(format!("{found:?}"), format!("{expected:?}"), "for {input:?}");
}

/// A test that the expressions have the same values in a kernel as on the host, for many pairs of operands.
macro_rules! agrees {
    ($test:ident, $values:ident, |$a:ident, $b:ident: $ty:ident| -> [$out:ident; $n:literal] $body:block) => {
        #[test]
        fn $test() {
            #[kernel]
            fn apply(left: &[$ty], right: &[$ty], out: &mut [[$out; $n]]) {
                let i = global_idx().x;
                if i < out.len() {
                    let ($a, $b) = (left[i], right[i]);
                    out[i] = $body;
                }
            }
            let (left, right) = pairs(&$values().into_iter().map(|value| value as $ty).collect::<Vec<_>>());
            let device = Device::best().unwrap();
            let mut out = device.zeros(left.len()).unwrap();
            let (a, b) = (device.upload(&left).unwrap(), device.upload(&right).unwrap());
            apply(&a, &b, &mut out).launch(&device, left.len()).unwrap();
            for ((found, $a), $b) in out.to_vec().unwrap().into_iter().zip(left).zip(right) {
                assert_same(found, $body, ($a, $b));
            }
        }
    };
}

macro_rules! integer_tests {
    ($($module:ident: $ty:ident),*) => {$(
        #[allow(clippy::unnecessary_cast, reason = "each is needed for some type")]
        mod $module {
            use super::*;

            agrees!(arithmetic, integers, |a, b: $ty| -> [$ty; 12] {
                let divisor = if b == 0 || b == !0 { 3 } else { b };
                [
                    a.wrapping_mul(b), a / divisor, a % divisor, a / 7, a % 8, a.min(b), a.max(b), (a < b) as $ty,
                    a.wrapping_shl(b as u32), a.wrapping_shr(b as u32), a.wrapping_sub(b), a.wrapping_add(b),
                ]
            });
            agrees!(to_floats, integers, |a, b: $ty| -> [f64; 2] { [a as f32 as f64, b as f64] });
            agrees!(from_floats, floats, |a, b: f64| -> [$ty; 3] { [a as $ty, a as f32 as $ty, (b * 0.75) as $ty] });
        }
    )*};
}

integer_tests!(on_u8: u8, on_i8: i8, on_u16: u16, on_i16: i16, on_u32: u32, on_i32: i32);
integer_tests!(on_u64: u64, on_i64: i64, on_u128: u128, on_i128: i128);

macro_rules! float_tests {
    ($($test:ident: $ty:ident),*) => {$(
        agrees!($test, floats, |a, b: $ty| -> [$ty; 11] {
            // Rust leaves open which zero is the lesser.
            let (min, max) = if a == b { (a, a) } else { (a.min(b), a.max(b)) };
            [a / b, a * b, a - b, a.sqrt(), a.mul_add(b, a), min, max, a.floor(), a.ceil(), a.trunc(), a.round_ties_even()]
        });
    )*};
}

float_tests!(on_f32: f32, on_f64: f64);

#[test]
fn a_shuffle_from_beyond_the_edge_gives_the_callers_value() {
    #[kernel]
    fn shuffle(n: usize, wide: &mut [[u128; 4]], narrow: &mut [i8], size: &mut [usize]) {
        let (i, spread) = (thread_idx().x, u128::MAX / 255);
        let v = i as u128 * spread;
        wide[i] = [warp::shuffle(v, n), warp::shuffle_up(v, n), warp::shuffle_down(v, n), warp::shuffle_xor(v, n)];
        narrow[i] = warp::shuffle_down(-(i as i8), n);
        size[i] = warp::size();
    }
    let device = Device::best().unwrap();
    let (mut wide, mut narrow, mut size) =
        (device.zeros(64).unwrap(), device.zeros(64).unwrap(), device.zeros(64).unwrap());
    for n in [0, 1, 5, 31, 32, 33, 64, 1000, u32::MAX as usize, (1 << 32) + 1] {
        shuffle(n, &mut wide, &mut narrow, &mut size).launch(&device, Grid::new(1, 64)).unwrap();
        let (wide, narrow, size) = (wide.to_vec().unwrap(), narrow.to_vec().unwrap(), size.to_vec().unwrap()[0]);
        for i in 0..64 {
            let lane = i % size;
            let sources =
                [n, lane.wrapping_sub(n), lane + n, lane ^ n].map(|from| if from < size { i - lane + from } else { i });
            assert_same(wide[i], sources.map(|from| from as u128 * (u128::MAX / 255)), (i, n));
            assert_same(narrow[i], -(sources[2] as i8), (i, n));
        }
    }
}

#[test]
fn small_atomics_wrap_and_spare_their_neighbours() {
    #[kernel(block = 100)]
    fn count(bytes: &[Atomic<u8>], halves: &[Atomic<u16>], olds: &mut [u8]) {
        let i = thread_idx().x;
        let cells = shared::<[Atomic<u8>; 3]>();
        cells[1].store(200, Relaxed);
        sync_threads();
        olds[i] = cells[1].fetch_add(1, AcqRel).wrapping_sub(200);
        bytes[1 + i % 2].fetch_add(7, Relaxed);
        halves[0].fetch_add(1, SeqCst);
    }
    let device = Device::best().unwrap();
    let (mut bytes, mut halves) = (device.upload(&[1, 2, 3, 4]).unwrap(), device.upload(&[65436, 3]).unwrap());
    let mut olds = device.zeros(100).unwrap();
    count(&mut bytes, &mut halves, &mut olds).launch(&device, 100).unwrap();
    assert_eq!(bytes.to_vec().unwrap(), [1, 96, 97, 4]);
    assert_eq!(halves.to_vec().unwrap(), [0, 3]);
    let mut olds = olds.to_vec().unwrap();
    olds.sort();
    assert_eq!(olds, Vec::from_iter(0..100));
}

#[test]
fn atomic_addition_keeps_subnormals() {
    #[kernel]
    fn add(cells: &[Atomic<f32>], values: &[f32], olds: &mut [f32]) {
        let i = global_idx().x;
        if i < values.len() {
            olds[i] = cells[i].fetch_add(values[i], Relaxed);
        }
    }
    let powers = [-149, -127, -126, -125, -103, -102, -101, -100, 0].map(|exponent| 2f64.powi(exponent) as f32);
    let near = powers.into_iter().flat_map(|x| [x.next_down(), x, x.next_up()]);
    let all: Vec<f32> = near.flat_map(|x| [x, -x]).collect();
    let (starts, values): (Vec<f32>, Vec<f32>) = all.iter().flat_map(|&a| all.iter().map(move |&b| (a, b))).unzip();

    let device = Device::best().unwrap();
    let (mut cells, mut olds) = (device.upload(&starts).unwrap(), device.zeros(starts.len()).unwrap());
    add(&mut cells, &device.upload(&values).unwrap(), &mut olds).launch(&device, values.len()).unwrap();
    let (cells, olds) = (cells.to_vec().unwrap(), olds.to_vec().unwrap());
    for (i, (start, value)) in starts.into_iter().zip(values).enumerate() {
        assert_same((olds[i], cells[i]), (start, start + value), (start, value));
    }
}

#[test]
fn a_panic_ends_the_threads_that_wait_for_it() {
    #[kernel]
    fn wait(flag: &[Atomic<u32>], data: &[u32]) {
        if block_idx().x == 0 {
            flag[0].fetch_add(data[7], Release);
        }
        while flag[0].fetch_add(0, Acquire) == 0 {}
    }
    let device = Device::best().unwrap();
    let (mut flag, data) = (device.zeros(1).unwrap(), device.upload(&[1]).unwrap());
    wait(&mut flag, &data).launch(&device, Grid::new(2, 1)).unwrap();
    let error = flag.to_vec().unwrap_err().to_string();
    assert!(error.contains("the len is 1 but the index is 7"), "{error}");
    let _ = device.synchronize();
}
