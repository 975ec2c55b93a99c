//! The kernels. A block first copies its pixels and a border around them into shared memory, so that each is read from
//! the picture once and not by every neighbour. Beyond the picture's edge, the nearest pixel repeats.

use kernel_runtime::{Result, prelude::*};

use super::Picture;

/// How sharply the brightness changes at each pixel, row by row.
pub(super) fn find_edges(dev: &Device, picture: &Picture) -> Result<Vec<u8>> {
    let (width, height) = (picture.width as usize, picture.height as usize);
    let input = dev.upload(&picture.brightness)?;
    let mut blurred = dev.zeros(input.len())?;
    let mut edges = dev.zeros(input.len())?;
    blur(width, height, &input, &mut blurred).launch(dev, [width, height])?;
    sobel(width, height, &blurred, &mut edges).launch(dev, [width, height])?;
    edges.to_vec()
}

/// A 5 x 5 Gaussian blur, which keeps noise from showing up as edges.
#[kernel(block = [32, 8])]
fn blur(width: usize, height: usize, input: &[f32], output: &mut [f32]) {
    let tile = shared::<[[f32; 36]; 12]>();
    let (thread, pixel) = (thread_idx(), global_idx());
    for row in (thread.y..12).step_by(8) {
        for column in (thread.x..36).step_by(32) {
            let x = (block_idx().x * 32 + column).clamp(2, width + 1) - 2;
            let y = (block_idx().y * 8 + row).clamp(2, height + 1) - 2;
            tile[row][column] = input[y * width + x];
        }
    }
    sync_threads();

    if pixel.x < width && pixel.y < height {
        let weights = [1.0, 4.0, 6.0, 4.0, 1.0];
        let mut sum = 0.0;
        for dy in 0..5 {
            for dx in 0..5 {
                sum += weights[dy] * weights[dx] * tile[thread.y + dy][thread.x + dx];
            }
        }
        output[pixel.y * width + pixel.x] = sum / 256.0;
    }
}

/// The length of the gradient. A step across two fifths of the range from black to white is enough to give white.
#[kernel(block = [32, 8])]
fn sobel(width: usize, height: usize, input: &[f32], output: &mut [u8]) {
    let tile = shared::<[[f32; 34]; 10]>();
    let (thread, pixel) = (thread_idx(), global_idx());
    for row in (thread.y..10).step_by(8) {
        for column in (thread.x..34).step_by(32) {
            let x = (block_idx().x * 32 + column).clamp(1, width) - 1;
            let y = (block_idx().y * 8 + row).clamp(1, height) - 1;
            tile[row][column] = input[y * width + x];
        }
    }
    sync_threads();

    if pixel.x < width && pixel.y < height {
        let (x, y) = (thread.x, thread.y);
        let left = tile[y][x] + 2.0 * tile[y + 1][x] + tile[y + 2][x];
        let right = tile[y][x + 2] + 2.0 * tile[y + 1][x + 2] + tile[y + 2][x + 2];
        let above = tile[y][x] + 2.0 * tile[y][x + 1] + tile[y][x + 2];
        let below = tile[y + 2][x] + 2.0 * tile[y + 2][x + 1] + tile[y + 2][x + 2];
        let (dx, dy) = (right - left, below - above);
        output[pixel.y * width + pixel.x] = ((dx * dx + dy * dy).sqrt() * 255.0 + 0.5) as u8;
    }
}
