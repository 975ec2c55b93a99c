//! Running threads that never wait for each other, as loops along x that LLVM can vectorise.

use super::{Block, Thread};

/// An axis, and two numbers whose sum is greater than the global index along it.
type Bound = (usize, i128, i128);

/// The most threads along an axis for which the compiler's bounds hold.
const MOST_THREADS: i128 = 1 << 30;

impl<'a> Block<'a> {
    /// Runs the block's threads row by row. `stretch` gets a thread and the number of threads left in its row, runs at
    /// least one, and returns how many it ran.
    ///
    /// Its last argument, `fast`, says that threads keep apart and that `mul_add` is an instruction. `are_apart` is the
    /// same for all blocks of a launch, so `fast` is too, and plain accesses never meet atomic ones.
    #[inline]
    pub fn in_rows(&'a self, are_apart: bool, stretch: impl Fn(Thread<'a>, u32, bool) -> u32 + Copy) {
        #[cfg(target_arch = "x86_64")]
        if are_apart && is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: the processor has both.
            return unsafe { self.rows_with_avx2(stretch) };
        }
        self.rows(stretch, are_apart && cfg!(not(target_arch = "x86_64")));
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    fn rows_with_avx2(&'a self, stretch: impl Fn(Thread<'a>, u32, bool) -> u32) {
        self.rows(stretch, true);
    }

    #[inline(always)]
    fn rows(&'a self, stretch: impl Fn(Thread<'a>, u32, bool) -> u32, fast: bool) {
        let ([width, height, depth], mut row) = (self.dim, 0);
        let len = width * self.span;
        // Not `for`, which costs several calls in a debug build.
        while row < height * depth {
            let (mut x, y, z) = (0, row % height, row / height);
            while x < len {
                let number = (row * width + x) as usize;
                x += stretch(Thread { index: [x, y, z], locals: self.locals, number, block: self }, len - x, fast);
            }
            row += 1;
        }
    }

    /// Whether no two threads share a byte, if each has `size` of them, at these strides modulo 2^32. A thread takes
    /// part only if it is within all the bounds of one of the `accesses`.
    pub fn keeps_apart(&self, size: i128, strides: [u32; 3], accesses: &[&[Bound]]) -> bool {
        let threads = self.run.job.shape.threads().map(i128::from);
        let extents = [0, 1, 2].map(|axis| {
            let extent = |bounds: &&[Bound]| {
                bounds.iter().filter(|it| it.0 == axis).map(|it| it.1 + it.2).fold(threads[axis], i128::min)
            };
            accesses.iter().map(extent).fold(1, i128::max)
        });
        threads.iter().all(|&it| it <= MOST_THREADS) && are_disjoint(size, strides, extents)
    }
}

/// Checks that threads' bytes cannot overlap: each axis steps over all that the shorter strides cover, and nothing
/// wraps.
fn are_disjoint(size: i128, strides: [u32; 3], extents: [i128; 3]) -> bool {
    let mut axes = [0, 1, 2].map(|axis| (i128::from(strides[axis] as i32).abs(), extents[axis]));
    axes.sort_unstable();
    let step = |covered, &(stride, extent): &(i128, i128)| {
        (extent == 1 || stride >= covered).then_some(covered + stride * (extent - 1))
    };
    axes.iter().try_fold(size, step).is_some_and(|covered| covered <= 1 << 32)
}

impl<'a> Thread<'a> {
    /// Runs `len` threads along x from this one, each with its place among them, and gives that number.
    #[inline(always)]
    pub fn and_next(self, len: u32, body: impl Fn(Thread<'a>, usize)) -> u32 {
        let ([x, y, z], mut place) = (self.index, 0);
        while place < len as usize {
            body(Thread { index: [x + place as u32, y, z], number: self.number + place, ..self }, place);
            place += 1;
        }
        len
    }

    /// Gives the thread with the indices that a debugger should show. In a row that spans blocks, `index` counts from
    /// the first block.
    #[inline(always)]
    pub fn for_debuggers(self) -> Shown<'a> {
        let ([x, y, z], [first, row, layer], width) = (self.index, self.block.index, self.block.dim[0]);
        Shown { index: [x % width, y, z], block: ShownBlock { index: [first + x / width, row, layer] }, thread: self }
    }
}

/// A thread with the positions that the user knows it by, under the names that a [`Thread`] has for them.
#[expect(dead_code, reason = "only a debugger reads them")]
pub struct Shown<'a> {
    index: [u32; 3],
    block: ShownBlock,
    thread: Thread<'a>,
}

#[expect(dead_code, reason = "only a debugger reads it")]
struct ShownBlock {
    index: [u32; 3],
}

impl Shown<'_> {
    /// Reports a panic, as [`Thread::panic`] does.
    #[inline]
    pub fn panic(self, site: u32, values: &[u128]) {
        self.thread.panic(site, values);
    }

    /// Tells whether a waiting loop should give up, as [`Thread::waits_in_vain`] does.
    #[inline]
    pub fn waits_in_vain(&self) -> bool {
        self.thread.waits_in_vain()
    }
}

/// Counts the leading threads, out of `len`, in which `index` is at most `last`. `index` rises by one from thread to
/// thread, and the first thread must qualify.
#[inline]
pub fn up_to(len: u32, index: i128, last: i128) -> u32 {
    if last - index < len as i128 { (last - index) as u32 + 1 } else { len }
}

/// Counts the leading threads, out of `len`, that compare `index` with `bound` as the first does. `index` rises by one
/// from thread to thread.
#[inline]
pub fn same_order(len: u32, index: i128, bound: i128) -> u32 {
    if index > bound { len } else { up_to(len, index, if index == bound { bound } else { bound - 1 }) }
}

#[test]
fn threads_that_are_called_apart_share_no_byte() {
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(8), 0);
    for _ in 0..5000 {
        let (size, extents) = (rng.u32(1..4), [(); 3].map(|()| rng.u32(1..4)));
        let strides = [(); 3].map(|()| (rng.i32(-20..20) as u32).wrapping_add(u32::from(rng.u8(..8) == 0) << 31));
        if are_disjoint(size.into(), strides, extents.map(i128::from)) {
            let (threads, mut bytes) = (extents.iter().product::<u32>(), std::collections::HashSet::new());
            for index in (0..threads).map(|number| super::position(number.into(), extents)) {
                let start = (0..3).fold(0u32, |sum, axis| sum.wrapping_add(index[axis].wrapping_mul(strides[axis])));
                assert!((0..size).all(|byte| bytes.insert(start.wrapping_add(byte))), "{strides:?} {extents:?}");
            }
            accepted += 1;
        }
    }
    assert!(accepted > 1000, "{accepted}");
}
