//! The size of a launch: what the user asks for, the limits on it, and the choice of a block.

use std::array;

use crate::{
    error::Refusal,
    hardware::{MAX_BLOCK, MAX_GRID, MAX_THREADS},
};

/// An exact launch size: so many blocks, of so many threads each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    blocks: [usize; 3],
    threads: [usize; 3],
}

impl Grid {
    /// Makes a grid of `blocks` blocks of `threads` threads. Each argument is a `usize`, or an array of two or three:
    /// `Grid::new(4, [32, 8])`.
    pub fn new(blocks: impl Extent, threads: impl Extent) -> Self {
        Self { blocks: blocks.axes(), threads: threads.axes() }
    }
}

/// A size along one, two or three axes: `n`, `[x, y]` or `[x, y, z]`, in `usize`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a size", note = "use `usize`, `[usize; 2]` or `[usize; 3]`")]
pub trait Extent: sealed::Axes {}

/// A size that [`Call::launch`](crate::Call::launch) takes: an [`Extent`] in threads, or a [`Grid`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a launch size",
    note = "use `usize`, `[usize; 2]`, `[usize; 3]` or `Grid::new(blocks, threads)`"
)]
pub trait LaunchSize: sealed::ToRequest {}

pub(crate) use sealed::Request;

mod sealed {
    pub trait Axes {
        fn axes(self) -> [usize; 3];
    }

    pub trait ToRequest {
        fn request(self) -> Request;
    }

    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub enum Request {
        /// The launch has at least this many threads along each axis.
        Threads([usize; 3]),
        Exactly(super::Grid),
    }
}

macro_rules! extents {
    ($($ty:ty: $pattern:pat => $axes:expr;)*) => {$(
        impl Extent for $ty {}
        impl LaunchSize for $ty {}

        impl sealed::Axes for $ty {
            #[inline]
            fn axes(self) -> [usize; 3] {
                let $pattern = self;
                $axes
            }
        }

        impl sealed::ToRequest for $ty {
            #[inline]
            fn request(self) -> Request {
                Request::Threads(sealed::Axes::axes(self))
            }
        }
    )*};
}

extents! {
    usize: x => [x, 1, 1];
    [usize; 2]: [x, y] => [x, y, 1];
    [usize; 3]: axes => axes;
}

impl LaunchSize for Grid {}

impl sealed::ToRequest for Grid {
    #[inline]
    fn request(self) -> Request {
        Request::Exactly(self)
    }
}

/// The number of neighbouring threads along x whose accesses coalesce, on any GPU.
const ROW: usize = 32;

/// The size of a block that nothing else decides. It fits however many registers its threads use.
pub(crate) const DEFAULT_THREADS: u32 = 256;

/// A launch's size, within the limits and with no zero in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
}

impl Shape {
    pub(crate) fn blocks(self) -> u64 {
        self.grid.into_iter().map(u64::from).product()
    }

    /// Gives the number of threads along each axis.
    pub(crate) fn threads(self) -> [u64; 3] {
        array::from_fn(|axis| u64::from(self.grid[axis]) * u64::from(self.block[axis]))
    }

    pub(crate) fn threads_per_block(self) -> u32 {
        self.block.into_iter().product()
    }
}

impl Request {
    pub(crate) fn is_empty(self) -> bool {
        match self {
            Request::Threads(threads) => threads.contains(&0),
            Request::Exactly(grid) => grid.blocks.contains(&0) || grid.threads.contains(&0),
        }
    }

    /// Chooses the grid and the block for a request that is not empty, and checks them against the limits.
    ///
    /// `preferred_threads` is a power of two. A chosen block has whole warps, so that warp operations find every lane.
    pub(crate) fn shape(self, fixed: Option<[u32; 3]>, preferred_threads: u32, warp: u32) -> Result<Shape, Refusal> {
        let widen = |block: [u32; 3]| block.map(|axis| axis as usize);
        let Grid { blocks, threads } = match self {
            Request::Exactly(grid) => grid,
            Request::Threads(threads) => {
                let block = fixed.map(widen).or_else(|| choose_block(threads, preferred_threads, warp));
                let block = block.ok_or(Refusal::TooManyThreads { threads })?;
                // A division costs as much as all the rest, and most axes need none.
                let blocks =
                    |axis: usize| if threads[axis] <= block[axis] { 1 } else { threads[axis].div_ceil(block[axis]) };
                Grid { blocks: array::from_fn(blocks), threads: block }
            }
        };
        if let Some(fixed) = fixed.filter(|&fixed| widen(fixed) != threads) {
            Err(Refusal::WrongBlock { fixed, given: threads })
        } else if !within(threads, MAX_BLOCK) || volume(threads) > MAX_THREADS {
            Err(Refusal::BlockTooLarge { given: threads })
        } else if !within(blocks, MAX_GRID) {
            Err(Refusal::GridTooLarge { blocks })
        } else {
            Ok(Shape { grid: blocks.map(|axis| axis as u32), block: threads.map(|axis| axis as u32) })
        }
    }
}

/// A block with a power of two along each axis, if any covers `threads` with a grid that is within the limits.
fn choose_block(threads: [usize; 3], preferred_threads: u32, warp: u32) -> Option<[usize; 3]> {
    let mut block = array::from_fn(|axis| threads[axis].div_ceil(MAX_GRID[axis]).next_power_of_two());
    if !within(block, MAX_BLOCK) || volume(block) > MAX_THREADS {
        return None;
    }
    // First a row along x, where neighbouring threads' accesses merge. Then the other axes, since a squarer block
    // shares more of its data. What is left goes to x.
    for (axis, limit) in [(0, ROW), (1, MAX_BLOCK[1]), (2, MAX_BLOCK[2]), (0, MAX_BLOCK[0])] {
        while block[axis] < threads[axis].min(limit) && volume(block) < preferred_threads as usize {
            block[axis] *= 2;
        }
    }
    block[0] *= (warp as usize / volume(block)).max(1);
    Some(block)
}

fn within(size: [usize; 3], limit: [usize; 3]) -> bool {
    size[0] <= limit[0] && size[1] <= limit[1] && size[2] <= limit[2]
}

fn volume([x, y, z]: [usize; 3]) -> usize {
    x * y * z
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_block_follows_the_shape_of_the_launch() {
        for (threads, block) in [
            ([3, 1, 1], [32, 1, 1]),
            ([100, 1, 1], [128, 1, 1]),
            ([1 << 30, 1, 1], [256, 1, 1]),
            ([1920, 1080, 1], [32, 8, 1]),
            ([5000, 2, 1], [128, 2, 1]),
            ([1, 5000, 1], [1, 256, 1]),
            ([1, 1, 5000], [1, 1, 64]),
            ([4, 4, 100], [4, 4, 16]),
            ([64, 1 << 20, 1], [8, 32, 1]),
            ([2, 65535 * 1024, 1], [1, 1024, 1]),
            ([1 << 39, 1, 1], [512, 1, 1]),
        ] {
            assert_eq!(
                Request::Threads(threads).shape(None, 256, 32).map(|shape| shape.block),
                Ok(block),
                "{threads:?}"
            );
        }
    }

    #[test]
    fn sizes_past_the_limits_are_refused_without_overflow() {
        for threads in [[usize::MAX; 3], [usize::MAX, 1, 1], [1, 65535 * 1024 + 1, 1], [1, 1, 65535 * 64 + 1]] {
            assert_eq!(Request::Threads(threads).shape(None, 256, 32), Err(Refusal::TooManyThreads { threads }));
        }
        let given = [usize::MAX; 3];
        assert_eq!(Request::Exactly(Grid::new(1, given)).shape(None, 256, 32), Err(Refusal::BlockTooLarge { given }));
    }
}
