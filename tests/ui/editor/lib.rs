//! Valid code, for the test that opens it in rust-analyzer.

use kernel_runtime::{Result, prelude::*};

#[device]
mod geometry {
    #[derive(Clone, Copy, kernel_runtime::Element)]
    #[repr(C)]
    pub struct Point {
        pub east: f32,
        pub north: f32,
    }

    impl Point {
        pub fn length(self) -> f32 {
            (self.east * self.east + self.north * self.north).sqrt()
        }
    }
}

use geometry::Point;

#[device]
const THREADS: usize = 64;

/// Twice as much.
#[device]
fn double(value: f32) -> f32 {
    value * 2.0
}

#[kernel(block = THREADS)]
pub fn measure(points: &[Point], out: &mut [f32]) {
    let tile = shared::<[f32; THREADS]>();
    let index = global_idx().x;
    let point = points[index];
    tile[thread_idx().x] = double(point.length());
    sync_threads();
    #[unroll]
    for neighbour in 0..4 {
        #[cfg(debug_assertions)]
        assert!(neighbour < THREADS);
        out[index] += tile[neighbour];
    }
}

#[kernel(T = [f32, f64])]
pub fn scale<T: Float>(factor: T, values: &mut [T]) {
    values[global_idx().x] *= factor;
}

pub fn launch(device: &Device, points: &Buffer<Point>, out: &mut Buffer<f32>) -> Result<()> {
    measure(points, out).launch(device, 64)?;
    scale(2.0, out).launch(device, 64)?;
    instantiate!(scale::<f32>(0.5, out)).launch(device, 64)
}
