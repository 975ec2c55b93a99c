//! Video coding: colour conversion and motion estimation.

use super::*;

family!("video.cu": rgb_to_ycbcr FromData, nv12_to_rgba FromData, block_match FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// Converts packed RGB to packed BT.601 studio range.
    #[kernel]
    pub fn rgb_to_ycbcr(rgb: &[u8], ycbcr: &mut [u8]) {
        let start = 3 * global_idx().x;
        let Some(&[r, g, b]) = rgb.get(start..start + 3) else { return };
        let (r, g, b) = (i32::from(r), i32::from(g), i32::from(b));
        ycbcr[start] = (((66 * r + 129 * g + 25 * b + 128) >> 8) + 16) as u8;
        ycbcr[start + 1] = (((-38 * r - 74 * g + 112 * b + 128) >> 8) + 128) as u8;
        ycbcr[start + 2] = (((112 * r - 94 * g - 18 * b + 128) >> 8) + 128) as u8;
    }

    #[device]
    pub fn to_rgba(y: u8, [u, v]: [u8; 2]) -> [u8; 4] {
        let (c, d, e) = (298 * (i32::from(y) - 16) + 128, i32::from(u) - 128, i32::from(v) - 128);
        let [r, g, b] = [c + 409 * e, c - 100 * d - 208 * e, c + 516 * d].map(|x| (x >> 8).clamp(0, 255) as u8);
        [r, g, b, 255]
    }

    /// Converts a decoded frame for display. Each thread takes the four pixels that share a chroma sample.
    #[kernel]
    pub fn nv12_to_rgba(luma: &[u8], chroma: &[[u8; 2]], rgba: &mut [[u8; 4]], width: usize, height: usize) {
        let Dim3 { x, y, .. } = global_idx();
        if x >= width / 2 || y >= height / 2 {
            return;
        }
        let uv = chroma[y * (width / 2) + x];
        for dy in 0..2 {
            for dx in 0..2 {
                let i = (2 * y + dy) * width + 2 * x + dx;
                rgba[i] = to_rgba(luma[i], uv);
            }
        }
    }

    /// Tries 256 motions for each macroblock, and packs the least sum of absolute differences with its motion.
    #[kernel(block = [16, 16])]
    pub fn block_match(current: &[u8], previous: &[u8], best: &mut [u32], width: usize, height: usize) {
        let (target, area) = (shared::<[[u8; 16]; 16]>(), shared::<[[u8; 32]; 32]>());
        let (tx, ty) = (thread_idx().x, thread_idx().y);
        let Dim3 { x, y, .. } = global_idx();
        target[ty][tx] = current[y * width + x];
        for dy in [0, 16] {
            for dx in [0, 16] {
                let row = (y + dy).saturating_sub(8).min(height - 1);
                let column = (x + dx).saturating_sub(8).min(width - 1);
                area[ty + dy][tx + dx] = previous[row * width + column];
            }
        }
        sync_threads();
        let mut sad = 0;
        for (wanted, row) in target.iter().zip(&area[ty..]) {
            sad += wanted.iter().zip(&row[tx..tx + 16]).map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>();
        }
        let least = block::reduce((sad << 8) | (ty * 16 + tx) as u32, u32::min);
        if tx == 0 && ty == 0 {
            best[block_idx().y * grid_dim().x + block_idx().x] = least;
        }
    }
}

fn rgb_to_ycbcr(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(7680 * 4320, 1001);
    let (rgb, ycbcr) = (contest.random::<u8>(3 * n)?, contest.random(3 * n)?);
    let work = Work { bytes: 6 * n, flops: 0 };
    let plan = Plan { size: count(n), threads: Threads::line(n), params: params![rgb, ycbcr, n], work };
    let reference = |ycbcr: &mut [u8]| {
        let rgb = rgb.host();
        for i in 0..3 * n {
            let (weights, offset) = [([66, 129, 25], 16), ([-38, -74, 112], 128), ([112, -94, -18], 128)][i % 3];
            let sum: i32 = (0..3).map(|c| weights[c] * i32::from(rgb[i / 3 * 3 + c])).sum();
            ycbcr[i] = (((sum + 128) >> 8) + offset) as u8;
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, ycbcr, |ycbcr, to| to.launch(kernels::rgb_to_ycbcr(&rgb.ours, ycbcr)), reference)
}

fn nv12_to_rgba(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((2560, 1440), (46, 18));
    let n = width * height;
    let (luma, chroma, rgba) = (contest.random::<u8>(n)?, contest.random::<[u8; 2]>(n / 4)?, contest.random(n)?);
    let (params, work) = (params![luma, chroma, rgba, width, height], Work { bytes: 11 * n / 2, flops: 0 });
    let plan = Plan { size: extent([width, height]), threads: Threads::plane(width / 2, height / 2), params, work };
    let reference = |rgba: &mut [[u8; 4]]| {
        let (luma, chroma) = (luma.host(), chroma.host());
        (0..n).for_each(|i| rgba[i] = kernels::to_rgba(luma[i], chroma[i / width / 2 * (width / 2) + i % width / 2]));
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        rgba,
        |rgba, to| to.launch(kernels::nv12_to_rgba(&luma.ours, &chroma.ours, rgba, width, height)),
        reference,
    )
}

fn block_match(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((3840, 2160), (48, 32));
    let (n, across) = (width * height, width / 16);
    let (current, previous, best) = (contest.random::<u8>(n)?, contest.random::<u8>(n)?, contest.random(n / 256)?);
    let (params, work) = (params![current, previous, best, width, height], Work { bytes: 2 * n + n / 64, flops: 0 });
    let threads = Threads::fixed([across, height / 16], [16, 16]);
    let plan = Plan { size: extent([width, height]), threads, params, work };
    let reference = |best: &mut [u32]| {
        let (current, previous) = (current.host(), previous.host());
        for i in 0..n / 256 {
            let difference = |motion: usize, pixel: usize| {
                let (x, y) = (i % across * 16 + pixel % 16, i / across * 16 + pixel / 16);
                let column = (x + motion % 16).clamp(8, width + 7) - 8;
                let row = (y + motion / 16).clamp(8, height + 7) - 8;
                u32::from(current[y * width + x].abs_diff(previous[row * width + column]))
            };
            let score = |motion| (0..256).map(|pixel| difference(motion, pixel)).sum::<u32>() * 256 + motion as u32;
            best[i] = (0..256).map(score).fold(u32::MAX, u32::min);
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        best,
        |best, to| to.launch(kernels::block_match(&current.ours, &previous.ours, best, width, height)),
        reference,
    )
}
