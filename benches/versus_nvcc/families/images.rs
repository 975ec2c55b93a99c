//! Image processing: resampling, filters and morphology.

use super::*;

family!("images.cu": resize_bilinear FromData, median_3x3 FromData, bilateral FromData, sobel_tiled FromData,
    dilate_masked FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// Resizes an RGB image, with weights of eight bits.
    #[kernel]
    pub fn resize_bilinear(src: &Tensor<u8, 3>, dst: &mut Tensor<u8, 3>, scale: f32) {
        let Dim3 { x, y, .. } = global_idx();
        let ([src_height, src_width, _], [height, width, _]) = (src.shape(), dst.shape());
        if x >= width || y >= height {
            return;
        }
        let taps = |i: usize, len: usize| {
            let at = (i as f32 + 0.5).mul_add(scale, -0.5).max(0.0);
            let low = (at as usize).min(len - 1);
            (low, (low + 1).min(len - 1), ((at - low as f32) * 256.0) as u32)
        };
        let ((x0, x1, wx), (y0, y1, wy)) = (taps(x, src_width), taps(y, src_height));
        for c in 0..3 {
            let top = u32::from(src[[y0, x0, c]]) * (256 - wx) + u32::from(src[[y0, x1, c]]) * wx;
            let bottom = u32::from(src[[y1, x0, c]]) * (256 - wx) + u32::from(src[[y1, x1, c]]) * wx;
            dst[[y, x, c]] = ((top * (256 - wy) + bottom * wy + 32768) >> 16) as u8;
        }
    }

    #[device]
    pub fn sorted([a, b, c]: [u8; 3]) -> [u8; 3] {
        let (low, high) = (a.min(b), a.max(b));
        [low.min(c), low.max(high.min(c)), high.max(c)]
    }

    /// The median of nine, from three sorted rows. The border repeats.
    #[kernel]
    pub fn median_3x3(src: &[u8], dst: &mut [u8], width: usize, height: usize) {
        let Dim3 { x, y, .. } = global_idx();
        if x < width && y < height {
            let columns = [x.saturating_sub(1), x, (x + 1).min(width - 1)];
            let rows = [y.saturating_sub(1), y, (y + 1).min(height - 1)];
            let [a, b, c] = rows.map(|row| sorted(columns.map(|column| src[row * width + column])));
            let (low, high) = (a[0].max(b[0]).max(c[0]), a[2].min(b[2]).min(c[2]));
            dst[y * width + x] = sorted([low, sorted([a[1], b[1], c[1]])[1], high])[1];
        }
    }

    /// Smooths without crossing edges. `space` and `range` are each -1 / (2 sigma^2).
    #[kernel]
    pub fn bilateral(src: &Tensor<f32, 2>, dst: &mut Tensor<f32, 2>, radius: i32, space: f32, range: f32) {
        let Dim3 { x, y, .. } = global_idx();
        let [height, width] = src.shape();
        if x >= width || y >= height {
            return;
        }
        let centre = src[[y, x]];
        let (mut sum, mut total) = (0.0, 0.0);
        for dy in -radius..=radius {
            let row = (y as i32 + dy).clamp(0, height as i32 - 1) as usize;
            for dx in -radius..=radius {
                let column = (x as i32 + dx).clamp(0, width as i32 - 1) as usize;
                let value = src[[row, column]];
                let weight = ((dx * dx + dy * dy) as f32 * space + (value - centre).powi(2) * range).exp();
                sum += weight * value;
                total += weight;
            }
        }
        dst[[y, x]] = sum / total;
    }

    /// The gradient's saturated L1 magnitude, from a tile with a halo.
    #[kernel(block = [32, 8])]
    pub fn sobel_tiled(src: &[u8], dst: &mut [u8], width: usize, height: usize) {
        let tile = shared::<[[u8; 34]; 10]>();
        let (tx, ty) = (thread_idx().x, thread_idx().y);
        let (left, top) = (block_idx().x * 32, block_idx().y * 8);
        for i in (ty * 32 + tx..340).step_by(256) {
            let (row, column) = (i / 34, i % 34);
            let y = (top + row).saturating_sub(1).min(height - 1);
            let x = (left + column).saturating_sub(1).min(width - 1);
            tile[row][column] = src[y * width + x];
        }
        sync_threads();
        let (x, y) = (left + tx, top + ty);
        if x < width && y < height {
            let p = |dy: usize, dx: usize| i32::from(tile[ty + dy][tx + dx]);
            let gx = p(0, 2) + 2 * p(1, 2) + p(2, 2) - p(0, 0) - 2 * p(1, 0) - p(2, 0);
            let gy = p(2, 0) + 2 * p(2, 1) + p(2, 2) - p(0, 0) - 2 * p(0, 1) - p(0, 2);
            dst[y * width + x] = (gx.abs() + gy.abs()).min(255) as u8;
        }
    }

    /// Dilates by a square structuring element, and leaves the border alone.
    #[kernel]
    pub fn dilate_masked(src: &[u8], mask: &[u8], dst: &mut [u8], width: usize, height: usize, side: usize) {
        let (x, y, radius) = (global_idx().x, global_idx().y, side / 2);
        if x < radius || y < radius || x + radius >= width || y + radius >= height {
            return;
        }
        let mut brightest = 0;
        for (dy, mask_row) in mask.chunks_exact(side).enumerate() {
            let pixels = &src[(y + dy - radius) * width + x - radius..][..side];
            brightest = pixels.iter().zip(mask_row).filter(|&(_, &on)| on != 0).fold(brightest, |m, (&p, _)| m.max(p));
        }
        dst[y * width + x] = brightest;
    }
}

/// The index of the pixel at an offset from pixel `i`, where the border repeats.
fn near(i: usize, dx: i32, dy: i32, width: usize, height: usize) -> usize {
    let step = |at: usize, by: i32, len: usize| at.saturating_add_signed(by as isize).min(len - 1);
    step(i / width, dy, height) * width + step(i % width, dx, width)
}

/// The offsets of a square window, row by row.
fn window(radius: i32) -> impl Iterator<Item = (i32, i32)> {
    (-radius..=radius).flat_map(move |dy| (-radius..=radius).map(move |dx| (dx, dy)))
}

fn resize_bilinear(contest: &mut Contest) -> Result<Outcome> {
    let [sw, sh, width, height] = contest.size([7680, 4320, 5120, 2880], [57, 27, 38, 18]);
    let (n, scale) = (width * height, sw as f32 / width as f32);
    let (src, dst) = (contest.random::<u8>(3 * sw * sh)?, contest.random(3 * n)?);
    let (params, work) = (params![src, dst, sw, sh, width, height, scale], Work { bytes: 3 * (sw * sh + n), flops: 0 });
    let plan = Plan { size: extent([width, height]), threads: Threads::plane(width, height), params, work };
    let reference = |dst: &mut [u8]| {
        let src = src.host();
        for i in 0..3 * n {
            let [x, y] = [i / 3 % width, i / 3 / width].map(|at| (at as f32 + 0.5) * scale - 0.5);
            let p = |dx, dy| f32::from(src[3 * near(y as usize * sw + x as usize, dx, dy, sw, sh) + i % 3]);
            let [top, bottom] = [0, 1].map(|dy| p(0, dy) + (p(1, dy) - p(0, dy)) * x.fract());
            dst[i] = (top + (bottom - top) * y.fract()).round() as u8;
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        dst,
        |dst, to| {
            let (src, mut dst) = (src.ours.view([sh, sw, 3])?, dst.view_mut([height, width, 3])?);
            to.launch(kernels::resize_bilinear(&src, &mut dst, scale))
        },
        reference,
    )
}

fn median_3x3(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((7680, 4320), (45, 19));
    let n = width * height;
    let (src, dst) = (contest.random::<u8>(n)?, contest.random(n)?);
    let (params, work) = (params![src, dst, width, height], Work { bytes: 2 * n, flops: 0 });
    let plan = Plan { size: extent([width, height]), threads: Threads::plane(width, height), params, work };
    let reference = |dst: &mut [u8]| {
        let src = src.host();
        for i in 0..n {
            let mut values: Vec<u8> = window(1).map(|(dx, dy)| src[near(i, dx, dy, width, height)]).collect();
            values.sort_unstable();
            dst[i] = values[4];
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, dst, |dst, to| to.launch(kernels::median_3x3(&src.ours, dst, width, height)), reference)
}

fn bilateral(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((3840, 2160), (37, 13));
    let (n, radius, space, range) = (width * height, 3, -0.125f32, -8.0f32);
    let (src, dst) = (contest.random_in(0.0..1.0, n)?, contest.random(n)?);
    let (params, work) =
        (params![src, dst, width, height, radius, space, range], Work { bytes: 8 * n, flops: 441 * n });
    let plan = Plan { size: extent([width, height]), threads: Threads::plane(width, height), params, work };
    let reference = |dst: &mut [f32]| {
        let src = src.host();
        for i in 0..n {
            let (sum, total) = window(radius).fold((0.0, 0.0), |(sum, total), (dx, dy)| {
                let value = src[near(i, dx, dy, width, height)];
                let weight = ((dx * dx + dy * dy) as f32 * space).exp() * ((value - src[i]).powi(2) * range).exp();
                (sum + weight * value, total + weight)
            });
            dst[i] = sum / total;
        }
    };
    contest.run(
        plan,
        dst,
        |dst, to| {
            let (src, mut dst) = (src.ours.view([height, width])?, dst.view_mut([height, width])?);
            to.launch(kernels::bilateral(&src, &mut dst, radius, space, range))
        },
        reference,
    )
}

fn sobel_tiled(contest: &mut Contest) -> Result<Outcome> {
    let (width, height): (usize, usize) = contest.size((7680, 4320), (45, 19));
    let n = width * height;
    let (src, dst) = (contest.generate(n, |_, rng| rng.u8(80..170))?, contest.random(n)?);
    let (params, work) = (params![src, dst, width, height], Work { bytes: 2 * n, flops: 0 });
    let threads = Threads::fixed([width.div_ceil(32), height.div_ceil(8)], [32, 8]);
    let plan = Plan { size: extent([width, height]), threads, params, work };
    let reference = |dst: &mut [u8]| {
        let src = src.host();
        for i in 0..n {
            let p = |dx, dy| i32::from(src[near(i, dx, dy, width, height)]);
            let gx: i32 = window(1).map(|(dx, dy)| dx * (2 - dy.abs()) * p(dx, dy)).sum();
            let gy: i32 = window(1).map(|(dx, dy)| dy * (2 - dx.abs()) * p(dx, dy)).sum();
            dst[i] = (gx.abs() + gy.abs()).min(255) as u8;
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, dst, |dst, to| to.launch(kernels::sobel_tiled(&src.ours, dst, width, height)), reference)
}

fn dilate_masked(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((3840, 2160), (45, 19));
    let (n, side) = (width * height, 7usize);
    let inside = |(dx, dy): (i32, i32)| dx * dx + dy * dy <= 10;
    let disc: Vec<u8> = window(3).map(|offset| inside(offset).into()).collect();
    let (src, mask, dst) = (contest.random::<u8>(n)?, contest.upload(&disc)?, contest.random(n)?);
    let (params, work) = (params![src, mask, dst, width, height, side], Work { bytes: 2 * n, flops: 0 });
    let plan = Plan { size: extent([width, height]), threads: Threads::plane(width, height), params, work };
    let reference = |dst: &mut [u8]| {
        let src = src.host();
        for i in (3..height - 3).flat_map(|y| (3..width - 3).map(move |x| y * width + x)) {
            let offsets = window(3).filter(|&offset| inside(offset));
            dst[i] = offsets.map(|(dx, dy)| src[near(i, dx, dy, width, height)]).fold(0, u8::max);
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        dst,
        |dst, to| to.launch(kernels::dilate_masked(&src.ours, &mask.ours, dst, width, height, side)),
        reference,
    )
}
