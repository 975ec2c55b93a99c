//! What each launch is given.

use std::{fmt, iter};

use fastrand::Rng;

use crate::{Memory, programs::CELLS_PER_THREAD};

const LAUNCHES: usize = 12;

/// The length of a buffer that is long enough for nearly every index that a program computes.
const LONG: usize = 600;

/// The values at which rounding, saturation or comparison changes.
const FLOATS: [f64; 18] = [
    0.0,
    0.5,
    1.0,
    1.5,
    2.5,
    0.49999997,
    255.5,
    4097.0,
    8388609.0,
    2147483648.0,
    4294967296.0,
    9223372036854775808.0,
    1.7014118346046923e38,
    1e-40,
    5e-324,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

/// The size and the arguments of one launch.
#[allow(missing_docs, reason = "they are the parameters of the programs' entry function")]
pub struct Inputs {
    pub blocks: usize,
    pub block: usize,
    pub n: usize,
    pub k: i32,
    pub words: Vec<u64>,
    pub bytes: Vec<u8>,
    pub floats: Vec<f32>,
    pub doubles: Vec<f64>,
    /// The writable buffers as they are before the launch.
    pub memory: Memory,
}

impl Inputs {
    /// A program's launches, which are the same in every run.
    pub(crate) fn all(program: &str) -> impl Iterator<Item = Inputs> {
        let mut rng = Rng::with_seed(program.bytes().fold(0, |hash, byte| hash * 131 + u64::from(byte)));
        (0..LAUNCHES).map(move |launch| Self::new(&mut rng, launch))
    }

    fn new(rng: &mut Rng, launch: usize) -> Self {
        // One thread's panic hides the others' results, so most launches are small.
        let (blocks, block) = if launch == 0 { (2, 35) } else { (rng.usize(1..=2), rng.usize(1..=3)) };
        let threads = blocks * block;
        // The last launches have a buffer that is only just long enough, or not quite: a wrong proof would miss that.
        let mut lengths = [LONG, LONG, LONG, LONG, threads * CELLS_PER_THREAD];
        if let Some(short) = (launch + lengths.len()).checked_sub(LAUNCHES) {
            lengths[short] = if short < 4 { threads + rng.usize(3..16) } else { lengths[short] - rng.usize(1..4) };
        }
        Self {
            blocks,
            block,
            n: rng.usize(..8),
            k: word(rng) as i32,
            words: fill(lengths[0], || word(rng)),
            bytes: fill(lengths[1], || word(rng) as u8),
            floats: fill(lengths[2], || float(rng) as f32),
            doubles: fill(lengths[3], || float(rng)),
            memory: Memory { cells: fill(lengths[4], || word(rng) as i32), out: vec![0; threads] },
        }
    }

    /// Returns the number of threads in all blocks.
    pub fn threads(&self) -> usize {
        self.blocks * self.block
    }
}

impl fmt::Display for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { blocks, block, n, k, words, bytes, floats, doubles, memory } = self;
        let lengths = [words.len(), bytes.len(), floats.len(), doubles.len(), memory.cells.len()];
        write!(f, "{blocks} blocks of {block}, n = {n}, k = {k}, lengths {lengths:?}")
    }
}

/// Makes a buffer of which only the start is random, since few indices reach further and random numbers cost time in an
/// unoptimised build.
fn fill<T: Copy>(len: usize, value: impl FnMut() -> T) -> Vec<T> {
    let mut values = iter::repeat_with(value).take(41).collect::<Vec<_>>().repeat(len.div_ceil(41));
    values.truncate(len);
    values
}

fn word(rng: &mut Rng) -> u64 {
    match rng.u32(..8) {
        0..3 => rng.u64(..10),
        3 => rng.i64(-4..0) as u64,
        4 => (1u64 << [7, 8, 15, 16, 31, 32, 63][rng.usize(..7)]).wrapping_add_signed(rng.i64(-1..=1)),
        5 => rng.u64(..) >> rng.u32(..64),
        _ => rng.u64(..),
    }
}

/// Draws a float. No NaN is signalling, since Rust does not say what `min` and `max` make of those.
fn float(rng: &mut Rng) -> f64 {
    let size = match rng.u32(..6) {
        0 | 1 => FLOATS[rng.usize(..FLOATS.len())],
        2 => f64::from(rng.u8(..10)),
        3 => rng.f64() * 2f64.powi(rng.i32(-140..140)),
        _ => rng.f64() * 300.0,
    };
    if rng.u32(..3) == 0 { -size } else { size }
}
