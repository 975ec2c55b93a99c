//! Reductions, scans and votes, in warps and blocks of any shape from which any threads have returned.

use fastrand::Rng;
use kernel_runtime::{Buffer, Call, Result, prelude::*};

use self::monoids::{Affine, Monoid};
use crate::support::*;

/// Values whose `join` is associative and does not commute.
#[device]
mod monoids {
    pub(super) trait Monoid: Copy {
        const IDENTITY: Self;

        fn new(seed: u32) -> Self;
        fn join(self, next: Self) -> Self;
        fn digest(self) -> u64;
    }

    /// The function `x * scale + offset`.
    #[derive(Clone, Copy)]
    pub(super) struct Affine {
        scale: u16,
        offset: u64,
    }

    impl Monoid for Affine {
        const IDENTITY: Self = Self { scale: 1, offset: 0 };

        fn new(seed: u32) -> Self {
            Self { scale: seed as u16 | 1, offset: (seed >> 16) as u64 * 0x1_0000_0001 }
        }

        fn join(self, next: Self) -> Self {
            // Each half of the offset is a number of 16 bits.
            let offset = (self.offset * next.scale as u64 + next.offset) & 0xffff_0000_ffff;
            Self { scale: self.scale.wrapping_mul(next.scale), offset }
        }

        fn digest(self) -> u64 {
            self.offset << 16 | self.scale as u64
        }
    }

    /// The first and the last of a run.
    impl Monoid for Option<(u8, f64)> {
        const IDENTITY: Self = None;

        fn new(seed: u32) -> Self {
            (seed >> 30 != 0).then_some((seed as u8, seed.into()))
        }

        fn join(self, next: Self) -> Self {
            self.zip(next).map(|(first, last)| (first.0, last.1)).or(self).or(next)
        }

        fn digest(self) -> u64 {
            self.map_or(0, |(first, last)| (last as u64) << 8 | first as u64)
        }
    }
}

#[device]
const ROUNDS: usize = 3;

/// The results of one round, in the warp and then in the block: the five folds, and three votes.
#[device]
type Results = [[u64; 8]; 2];

#[device]
fn rank_in_grid() -> usize {
    let (thread, dim) = (thread_idx(), block_dim());
    ((block_idx().x * dim.z + thread.z) * dim.y + thread.y) * dim.x + thread.x
}

#[device]
fn vote(seed: u32) -> bool {
    seed & 0x100 != 0
}

#[device]
fn take_part<T: Monoid>(seed: u32) -> Results {
    let (value, vote) = (T::new(seed), vote(seed));
    let (prefix, total) = warp::exclusive_scan(value, T::IDENTITY, T::join);
    let [a, b, c, d] = [warp::reduce(value, T::join), warp::scan(value, T::join), prefix, total].map(T::digest);
    let sum = warp::sum(seed as u64);
    let in_warp = [a, b, c, d, sum, warp::ballot(vote), warp::any(vote).into(), warp::all(vote).into()];

    let (prefix, total) = block::exclusive_scan(value, T::IDENTITY, T::join);
    let [a, b, c, d] = [block::reduce(value, T::join), block::scan(value, T::join), prefix, total].map(T::digest);
    let sum = block::sum(seed as u64);
    [in_warp, [a, b, c, d, sum, block::count(vote) as u64, block::any(vote).into(), block::all(vote).into()]]
}

/// A thread returns once it has taken part in as many rounds as its life says.
type Rounds = for<'a> fn(&'a Buffer<usize>, &'a Buffer<[u32; ROUNDS]>, &'a mut Buffer<[Results; ROUNDS]>) -> Call<'a>;

/// Defines a kernel of several rounds. With `$may_return` false the compiler knows that all threads arrive, and with a
/// fixed block which lanes there are.
macro_rules! rounds {
    ($($test:ident: $ty:ty, ($($options:tt)*), may_return = $may_return:literal, $shapes:expr;)*) => {$(
        #[test]
        fn $test() -> Result<()> {
            #[kernel($($options)*)]
            fn rounds(lives: &[usize], seeds: &[[u32; ROUNDS]], out: &mut [[Results; ROUNDS]]) {
                let i = rank_in_grid();
                for round in 0..ROUNDS {
                    if $may_return && round == lives[i] {
                        return;
                    }
                    out[i][round] = take_part::<$ty>(seeds[i][round]);
                }
            }

            let mut shapes = $shapes.into_iter();
            shapes.try_for_each(|shape| check::<$ty>(shape, $may_return, |lives, seeds, out| rounds(lives, seeds, out)))
        }
    )*};
}

const SHAPES: [[usize; 3]; 9] =
    [[1, 1, 1], [7, 1, 1], [32, 1, 1], [33, 1, 1], [5, 9, 1], [16, 8, 1], [3, 7, 11], [96, 1, 3], [512, 1, 1]];

rounds! {
    free_blocks: Affine, (), may_return = true, SHAPES;
    the_largest_block: Affine, (block = [32, 32]), may_return = false, [[32, 32, 1]];
    a_fixed_block: Affine, (block = 192), may_return = false, [[192, 1, 1]];
    a_fixed_block_with_returns: Affine, (block = 256), may_return = true, [[256, 1, 1]];
    a_fixed_block_with_a_partial_warp: Affine, (block = [5, 3, 5]), may_return = false, [[5, 3, 5]];
    options: Option<(u8, f64)>, (), may_return = true, [[5, 9, 2]];
}

fn check<T: Monoid>(shape: [usize; 3], may_return: bool, rounds: Rounds) -> Result<()> {
    let (dev, mut rng, size) = (device(), Rng::with_seed(4), shape.iter().product::<usize>());
    // One block for each.
    let leaving: &mut [&mut dyn FnMut(usize) -> usize] = &mut [
        &mut |_| ROUNDS,
        &mut |t| {
            if t == 0 {
                0
            } else if t == size - 1 {
                1
            } else {
                ROUNDS
            }
        },
        &mut |t| {
            if t < 32 {
                0
            } else if t / 32 == (size - 1) / 32 {
                1
            } else {
                ROUNDS
            }
        },
        &mut |t| {
            if t / 32 % 2 == 1 {
                0
            } else if t % 32 == 31 || t % 32 == 0 {
                1
            } else {
                2 + t % 2
            }
        },
        &mut |t| if t == size / 2 { ROUNDS } else { usize::from(t < size * 2 / 3) },
        &mut |_| rng.usize(..=ROUNDS),
    ];
    let blocks = if may_return { leaving.len() } else { 2 };
    let lives =
        Vec::from_iter((0..blocks * size).map(|i| if may_return { leaving[i / size](i % size) } else { ROUNDS }));
    // Votes are mixed, then nearly all against, then nearly all in favour.
    let seeds = Vec::from_iter((0..lives.len()).map(|i| {
        let [mixed, against, in_favour] = [(); ROUNDS].map(|()| rng.u32(..));
        let dissent = if i == size / 2 { 0x100 } else { 0 };
        [mixed, against & !0x100 ^ dissent, (in_favour | 0x100) ^ dissent]
    }));

    let mut out = dev.zeros(lives.len())?;
    rounds(&dev.upload(&lives)?, &dev.upload(&seeds)?, &mut out).launch(&dev, Grid::new(blocks, shape))?;
    let (out, lanes) = (out.to_vec()?, warp_size(&dev));
    for (block, round) in (0..blocks).flat_map(|block| (0..ROUNDS).map(move |round| (block, round))) {
        for (level, width) in [lanes, size].into_iter().enumerate() {
            for first in (0..size).step_by(width) {
                let live = (first..size.min(first + width)).filter(|t| lives[block * size + t] > round);
                let members = Vec::from_iter(live.map(|t| (t, seeds[block * size + t][round])));
                for (&(t, _), expected) in members.iter().zip(results_of::<T>(&members, (level == 0).then_some(lanes)))
                {
                    let found = out[block * size + t][round][level];
                    assert_eq!(found, expected, "{shape:?}, block {block}, thread {t}, round {round}, width {width}");
                }
            }
        }
    }
    Ok(())
}

/// Returns the expected results of each of a group's members, given as its thread and its seed. Only a warp has a
/// number of `lanes`.
fn results_of<T: Monoid>(members: &[(usize, u32)], lanes: Option<usize>) -> impl Iterator<Item = [u64; 8]> {
    let total = members.iter().fold(T::IDENTITY, |total, &(_, seed)| total.join(T::new(seed))).digest();
    let sum = members.iter().map(|&(_, seed)| u64::from(seed)).sum();
    let voters = Vec::from_iter(members.iter().filter(|&&(_, seed)| vote(seed)));
    let tally = voters.iter().map(|(t, _)| lanes.map_or(1, |lanes| 1 << (t % lanes))).sum();
    let (any, all) = (!voters.is_empty(), voters.len() == members.len());
    members.iter().scan(T::IDENTITY, move |prefix, &(_, seed)| {
        let before = std::mem::replace(prefix, prefix.join(T::new(seed)));
        Some([total, prefix.digest(), before.digest(), total, sum, tally, any.into(), all.into()])
    })
}

#[test]
fn an_array_too_large_for_registers_is_a_value() -> Result<()> {
    #[kernel]
    fn first_and_last(out: &mut [[[u8; 65]; 2]]) {
        let t = thread_idx().x;
        if t % 40 != 3 {
            let keep_first_byte = |first: [u8; 65], mut last: [u8; 65]| {
                last[0] = first[0];
                last
            };
            let (prefix, total) = block::exclusive_scan([t as u8 + 1; 65], [0; 65], keep_first_byte);
            out[t] = [prefix, total];
        }
    }

    let dev = device();
    let mut out = dev.zeros(70)?;
    first_and_last(&mut out).launch(&dev, Grid::new(1, 70))?;
    let run_to = |last: u8| std::array::from_fn(|i| if i == 0 { last.min(1) } else { last });
    let expected = (0..70).map(|t| match t % 40 {
        3 => [[0; 65]; 2],
        4 => [run_to(t - 1), run_to(70)],
        _ => [run_to(t), run_to(70)],
    });
    assert_eq!(out.to_vec()?, Vec::from_iter(expected));
    Ok(())
}

#[test]
fn a_fixed_block_misses_threads_that_left_in_the_last_iteration() -> Result<()> {
    #[kernel(block = 64)]
    fn head_counts(skipped: usize, out: &mut [[u32; 4]]) {
        let t = thread_idx().x;
        let counts = &mut out[t];
        for (round, count) in counts[..3].iter_mut().enumerate() {
            *count = block::sum(1);
            if round != skipped && t % 8 == round {
                return;
            }
        }
        counts[3] = warp::sum(1);
    }

    let dev = device();
    let mut out = dev.zeros(64)?;
    head_counts(1, &mut out).launch(&dev, 64)?;
    assert_eq!(out.to_vec()?[63], [64, 56, 56, warp_size(&dev) as u32 / 8 * 6]);
    Ok(())
}

#[test]
fn every_thread_gets_the_same_float_sum_in_every_launch() -> Result<()> {
    #[kernel]
    fn sums(values: &[f32], out: &mut [[f32; 2]]) {
        let i = global_idx().x;
        if i < values.len() {
            out[i] = [warp::sum(values[i]), block::sum(values[i])];
        }
    }

    let (dev, mut rng) = (device(), Rng::with_seed(4));
    let values = Vec::from_iter((0..500).map(|_| rng.f32() * 2.0 - 1.0));
    let launch = || {
        let mut out = dev.zeros(values.len())?;
        sums(&dev.upload(&values)?, &mut out).launch(&dev, Grid::new(2, 320))?;
        out.to_vec()
    };
    let out = launch()?;
    assert_eq!(out, launch()?);
    for (level, width) in [warp_size(&dev), 320].into_iter().enumerate() {
        for (values, out) in values.chunks(width).zip(out.chunks(width)) {
            assert!(out.iter().all(|it| it[level] == out[0][level]), "{out:?}");
            assert!((out[0][level] - values.iter().sum::<f32>()).abs() < 1e-4, "{out:?}");
        }
    }
    Ok(())
}

#[test]
fn an_operator_sees_only_values_that_threads_gave() -> Result<()> {
    /// Each value is a range of threads, and only neighbours can be joined.
    #[kernel]
    fn spans(live: usize, out: &mut [[usize; 4]]) {
        let t = thread_idx().x;
        if t >= live {
            return;
        }
        let join = |a: [usize; 2], b: [usize; 2]| {
            assert!(a[0] < a[1] && a[1] == b[0] && b[0] < b[1], "joined {}..{} and {}..{}", a[0], a[1], b[0], b[1]);
            [a[0], b[1]]
        };
        let own = [t, t + 1];
        out[t] = [warp::reduce(own, join), warp::scan(own, join), block::reduce(own, join), block::scan(own, join)]
            .map(|[start, end]| end - start);
    }

    let dev = device();
    let lanes = warp_size(&dev);
    for (live, size) in [(128, 128), (70, 70), (70, 160), (5, 64)] {
        let mut out = dev.zeros(live)?;
        spans(live, &mut out).launch(&dev, Grid::new(1, size))?;
        let expected = (0..live).map(|t| [(live - t / lanes * lanes).min(lanes), t % lanes + 1, live, t + 1]);
        assert_eq!(out.to_vec()?, Vec::from_iter(expected));
    }
    Ok(())
}

#[test]
fn a_vote_is_a_barrier_and_can_end_a_loop() -> Result<()> {
    /// Sorts by exchanging neighbours until none are out of order.
    #[kernel(block = 50)]
    fn sort(values: &mut [u32]) {
        let t = thread_idx().x;
        let mut order = |i: usize| {
            let is_wrong = i + 1 < values.len() && values[i] > values[i + 1];
            if is_wrong {
                values.swap(i, i + 1);
            }
            is_wrong
        };
        while block::count(order(2 * t)) + usize::from(block::any(order(2 * t + 1))) > 0 {}
    }

    let (dev, mut values) = (device(), Vec::from_iter(0..100));
    Rng::with_seed(4).shuffle(&mut values);
    let mut values = dev.upload(&values)?;
    sort(&mut values).launch(&dev, 50)?;
    assert_eq!(values.to_vec()?, Vec::from_iter(0..100));
    Ok(())
}

#[test]
fn a_panic_leaves_no_thread_waiting() -> Result<()> {
    #[kernel(block = 96)]
    fn sum_gathered(data: &[u32], indices: &[usize], out: &mut [u32]) {
        let value = data[indices[thread_idx().x]];
        out[thread_idx().x] = block::scan(warp::sum(value), u32::max) + block::sum(value);
    }

    let dev = device();
    for bad in [0..1, 37..38, 32..64, 95..96] {
        let (indices, mut out) = (Vec::from_iter((0..96).map(|t| usize::from(bad.contains(&t)))), dev.zeros(96)?);
        sum_gathered(&dev.upload(&[1])?, &dev.upload(&indices)?, &mut out).launch(&dev, 96)?;
        assert_fails(out.to_vec(), "the len is 1 but the index is 1");
    }
    Ok(())
}
