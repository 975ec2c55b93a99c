//! A use of each macro, none of which may draw a warning from the strictest lints.

use kernel_runtime::prelude::*;

/// What kernels share with the host.
#[device]
pub mod shapes {
    use kernel_runtime::prelude::*;

    /// An element.
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    pub struct Point {
        /// The distance across.
        pub x: f32,
        /// The distance down.
        pub y: f32,
    }

    /// A parameter.
    #[derive(Clone, Copy)]
    pub enum Motion {
        /// A shift by this much.
        Shift(Point),
        /// A half turn about the origin.
        Flip,
    }

    /// An operator of the user's.
    pub trait Apply: Copy {
        /// Moves a point.
        fn apply(self, point: Point) -> Point;
    }

    impl Apply for Motion {
        fn apply(self, Point { x, y }: Point) -> Point {
            match self {
                Self::Shift(by) => Point { x: x + by.x, y: y + by.y },
                Self::Flip => Point { x: -x, y: -y },
            }
        }
    }
}

/// The size of a block.
#[device]
pub const THREADS: usize = 64;

/// Doubles a number.
#[device]
#[must_use]
pub fn twice<T: Float>(value: T) -> T {
    value + value
}

/// The kernel that the README shows.
#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_idx().x;
    if i < y.len() {
        y[i] += a * x[i];
    }
}

/// Any motion, through `instantiate!`.
#[kernel]
pub fn move_all<M: shapes::Apply>(motion: M, points: &mut [shapes::Point]) {
    if let Some(point) = points.get_mut(global_idx().x) {
        *point = motion.apply(*point);
    }
}

/// Reverses and doubles the first row, and counts its threads.
#[kernel(block = THREADS, T = [f32, f64], N = [1, 2])]
pub fn mirror<T: Float, const N: usize>(
    offset: T,
    table: &mut Tensor<T, 2>,
    #[shared] row: &mut [T],
    count: &[Atomic<u32>],
) {
    let i = thread_idx().x;
    row[i] = twice(table[[0, i]]);
    sync_threads();
    #[unroll]
    for _ in 0..N {
        table[[0, i]] = row[THREADS - 1 - i] + offset;
    }
    count[0].fetch_add(1, Relaxed);
    assert!(i < THREADS, "thread {i}");
}
