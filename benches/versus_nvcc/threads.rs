//! How each side is launched.

use std::array;

use kernel_runtime::{Call, Device, Grid, Queue, Result, Stream};

#[derive(Clone, Copy)]
pub enum Threads {
    /// The least number of threads on each axis. Ours leaves the block to the runtime, and the twin takes its best.
    AtLeast([usize; 3]),
    /// A fixed number of threads, which stride over the data. Both sides take the twin's best block.
    Striding(usize),
    /// The algorithm needs this shape.
    Fixed(Shape),
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub blocks: [usize; 3],
    pub threads: [usize; 3],
}

const LINES: &[[usize; 3]] = &[[256, 1, 1], [32, 1, 1], [64, 1, 1], [128, 1, 1], [512, 1, 1], [1024, 1, 1]];
const TILES: &[[usize; 3]] =
    &[[32, 8, 1], [8, 8, 1], [16, 16, 1], [32, 4, 1], [32, 16, 1], [32, 32, 1], [64, 4, 1], [128, 2, 1], [256, 1, 1]];
const BOXES: &[[usize; 3]] =
    &[[32, 8, 1], [32, 4, 2], [32, 4, 4], [32, 8, 4], [64, 2, 2], [64, 4, 2], [128, 2, 1], [128, 2, 2], [256, 1, 1]];

impl Threads {
    pub fn line(len: usize) -> Self {
        Self::AtLeast([len, 1, 1])
    }

    pub fn plane(width: usize, height: usize) -> Self {
        Self::AtLeast([width, height, 1])
    }

    pub fn fixed(blocks: [usize; 2], threads: [usize; 2]) -> Self {
        Self::Fixed(Shape::new(blocks, threads))
    }

    /// Lists the shapes that the twin tries, with the customary one first.
    pub fn shapes(self) -> Vec<Shape> {
        let (size, blocks) = match self {
            Self::Fixed(shape) => return vec![shape],
            Self::Striding(len) | Self::AtLeast([len, 1, 1]) => ([len, 1, 1], LINES),
            Self::AtLeast(size @ [_, _, 1]) => (size, TILES),
            Self::AtLeast(size) => (size, BOXES),
        };
        let cover = |&threads: &[usize; 3]| Shape {
            blocks: array::from_fn(|axis| size[axis].div_ceil(threads[axis])),
            threads,
        };
        blocks.iter().map(cover).collect()
    }
}

impl Shape {
    pub fn new([x, y]: [usize; 2], [width, height]: [usize; 2]) -> Self {
        Self { blocks: [x, y, 1], threads: [width, height, 1] }
    }

    pub fn grid(self) -> Grid {
        Grid::new(self.blocks, self.threads)
    }
}

/// Where and how our side is launched.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub device: &'a Device,
    /// The stream that is recording the launch into a graph, if one is.
    pub recording: Option<&'a Stream>,
    pub threads: Threads,
    /// The grid and block of the twin.
    pub shape: Shape,
}

impl Target<'_> {
    pub fn launch(self, call: Call<'_>) -> Result<()> {
        match self.recording {
            Some(stream) => self.launch_on(stream, call),
            None => self.launch_on(self.device, call),
        }
    }

    fn launch_on(self, queue: &impl Queue, call: Call<'_>) -> Result<()> {
        match self.threads {
            Threads::AtLeast(size) => call.launch(queue, size),
            Threads::Striding(_) | Threads::Fixed(_) => call.launch(queue, self.shape.grid()),
        }
    }
}
