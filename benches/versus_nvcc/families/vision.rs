//! Kernels from computer vision and graphics.

use super::*;

family!("vision.cu":
    census_stereo FromData, hough_votes FromData, lucas_kanade FromData, alpha_mipmap FromData, tsdf_fusion FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// Picks the disparity whose census signatures differ least along a window of five pixels.
    #[kernel]
    pub fn census_stereo(left: &Tensor<u32, 2>, right: &Tensor<u32, 2>, disparity: &mut Tensor<u8, 2>, range: usize) {
        let Dim3 { x, y, .. } = global_idx();
        let [height, width] = left.shape();
        if y >= height || x < 2 || x + 2 >= width {
            return;
        }
        let window: [u32; 5] = std::array::from_fn(|k| left[[y, x - 2 + k]]);
        let cost = |d: usize| (0..5).map(|k| (window[k] ^ right[[y, x - 2 - d + k]]).count_ones()).sum::<u32>();
        disparity[[y, x]] = (0..range.min(x - 1)).min_by_key(|&d| cost(d)).unwrap_or(0) as u8;
    }

    /// Lets each edge point vote for the line through it at every angle.
    #[kernel]
    pub fn hough_votes(points: &[[u16; 2]], normals: &[[f32; 2]], votes: &[Atomic<u32>], radii: usize) {
        if let Some(point) = points.get(global_idx().x) {
            let [x, y] = point.map(f32::from);
            for (angle, [cos, sin]) in normals.iter().enumerate() {
                let rho = (x * cos + y * sin).round_ties_even() as i32 + radii as i32 / 2;
                votes[angle * radii + rho as usize].fetch_add(1, Relaxed);
            }
        }
    }

    /// Solves for each pixel's optical flow over 5 × 5 pixels, from a tile of gradients.
    #[kernel(block = [16, 16])]
    pub fn lucas_kanade(before: &[f32], after: &[f32], flow: &mut [[f32; 2]], width: usize, height: usize) {
        let tile = shared::<[[[f32; 3]; 20]; 20]>();
        let (tx, ty) = (thread_idx().x, thread_idx().y);
        for k in (ty * 16 + tx..400).step_by(256) {
            let x = (block_idx().x * 16 + k % 20).saturating_sub(2).clamp(1, width - 2);
            let y = (block_idx().y * 16 + k / 20).saturating_sub(2).clamp(1, height - 2);
            let i = y * width + x;
            tile[k / 20][k % 20] = [
                0.5 * (before[i + 1] - before[i - 1]),
                0.5 * (before[i + width] - before[i - width]),
                after[i] - before[i],
            ];
        }
        sync_threads();
        let Dim3 { x, y, .. } = global_idx();
        if x >= width || y >= height {
            return;
        }
        let (mut xx, mut xy, mut yy, mut xt, mut yt) = (0.01, 0.0, 0.01, 0.0, 0.0);
        for row in &tile[ty..ty + 5] {
            for &[gx, gy, gt] in &row[tx..tx + 5] {
                xx += gx * gx;
                xy += gx * gy;
                yy += gy * gy;
                xt += gx * gt;
                yt += gy * gt;
            }
        }
        let scale = 1.0 / (xx * yy - xy * xy);
        flow[y * width + x] = [(xy * yt - yy * xt) * scale, (xy * xt - xx * yt) * scale];
    }

    /// Makes the next level of an RGBA mipmap, weighting each colour by its alpha.
    #[kernel]
    pub fn alpha_mipmap(fine: &[[u8; 4]], coarse: &mut [[u8; 4]], width: usize, height: usize) {
        let Dim3 { x, y, .. } = global_idx();
        if x >= width || y >= height {
            return;
        }
        let corner = 4 * y * width + 2 * x;
        let texels = [0, 1, 2 * width, 2 * width + 1].map(|offset| fine[corner + offset].map(u32::from));
        let alpha: u32 = texels.iter().map(|texel| texel[3]).sum();
        let blend = |c: usize| {
            let sum: u32 = texels.iter().map(|texel| texel[c] * texel[3]).sum();
            ((sum + alpha / 2) / alpha.max(1)) as u8
        };
        coarse[y * width + x] = [blend(0), blend(1), blend(2), ((alpha + 2) / 4) as u8];
    }

    /// Fuses a depth image into voxels `[distance, weight]`. The camera's rows project a voxel's indices.
    #[kernel]
    pub fn tsdf_fusion(depth: &Tensor<f32, 2>, camera: &[[f32; 4]], volume: &mut Tensor<[f32; 2], 3>, band: f32) {
        let Dim3 { x, y, z } = global_idx();
        let ([nz, ny, nx], [height, width]) = (volume.shape(), depth.shape());
        if x >= nx || y >= ny || z >= nz {
            return;
        }
        let project = |[a, b, c, d]: [f32; 4]| a * x as f32 + b * y as f32 + c * z as f32 + d;
        let range = project(camera[2]);
        if range <= 0.0 {
            return;
        }
        let (u, v) = (project(camera[0]) / range, project(camera[1]) / range);
        if u < 0.0 || v < 0.0 || u >= width as f32 || v >= height as f32 {
            return;
        }
        let distance = depth[[v as usize, u as usize]] - range;
        if distance > -band {
            let voxel = &mut volume[[z, y, x]];
            let [mean, weight] = *voxel;
            *voxel = [(mean * weight + (distance / band).min(1.0)) / (weight + 1.0), (weight + 1.0).min(64.0)];
        }
    }
}

fn census_stereo(contest: &mut Contest) -> Result<Outcome> {
    let (shape @ [height, width], range) = contest.size(([1080, 1920], 64), ([7, 45], 12));
    let n = width * height;
    let (left, right, disparity) = (contest.random::<u32>(n)?, contest.random::<u32>(n)?, contest.random(n)?);
    let (params, work) = (params![left, right, disparity, range, width, height], Work { bytes: 9 * n, flops: 0 });
    let plan = Plan { size: extent([width, height, range]), threads: Threads::plane(width, height), params, work };
    let reference = |disparity: &mut [u8]| {
        let (left, right) = (left.host(), right.host());
        for i in (0..n).filter(|i| (2..width - 2).contains(&(i % width))) {
            let cost = |d: usize| (i - 2..=i + 2).map(|j| (left[j] ^ right[j - d]).count_ones()).sum::<u32>();
            let best = (0..range).filter(|d| d + 2 <= i % width).map(|d| (cost(d), d as u8)).min();
            disparity[i] = best.map_or(0, |(_, d)| d);
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        disparity,
        |out, to| {
            let (left, right) = (left.ours.view(shape)?, right.ours.view(shape)?);
            to.launch(kernels::census_stereo(&left, &right, &mut out.view_mut(shape)?, range))
        },
        reference,
    )
}

fn hough_votes(contest: &mut Contest) -> Result<Outcome> {
    let (n, angles, side) = contest.size((200_000, 180, 1024u16), (300, 18, 40));
    let radii = 3 * usize::from(side);
    let points = contest.generate(n, |_, rng| [rng.u16(..side), rng.u16(..side)])?;
    let step = std::f32::consts::PI / angles as f32;
    let normals = contest.generate(angles, |k, _| [(k as f32 * step).cos(), (k as f32 * step).sin()])?;
    let votes = contest.generate(angles * radii, |_, _| 0u32)?;
    let work = Work { bytes: 4 * (n + angles * radii), flops: 3 * n * angles };
    let params = params![points, normals, votes, radii, angles, n];
    let plan = Plan { size: extent([n, angles]), threads: Threads::line(n), params, work };
    let reference = |votes: &mut [u32]| {
        for (row, [cos, sin]) in votes.chunks_mut(radii).zip(normals.host()) {
            for [x, y] in points.host() {
                row[((f32::from(x) * cos + f32::from(y) * sin).round_ties_even() + (radii / 2) as f32) as usize] += 1;
            }
        }
    };
    contest.agreement = Agreement::OnAverage;
    contest.run(
        plan,
        votes,
        |out, to| to.launch(kernels::hough_votes(&points.ours, &normals.ours, out, radii)),
        reference,
    )
}

fn lucas_kanade(contest: &mut Contest) -> Result<Outcome> {
    let size @ [width, height] = contest.size([3840usize, 2160], [37, 21]);
    let n = width * height;
    let (before, after, flow) = (contest.random::<f32>(n)?, contest.random::<f32>(n)?, contest.random(n)?);
    let threads = Threads::fixed(size.map(|len| len.div_ceil(16)), [16, 16]);
    let (params, work) = (params![before, after, flow, width, height], Work { bytes: 16 * n, flops: 267 * n });
    let plan = Plan { size: extent(size), threads, params, work };
    let reference = |flow: &mut [[f32; 2]]| {
        let (a, b) = (before.host(), after.host());
        for i in 0..n {
            let gradient = |k: usize| {
                let j = ((i / width + k / 5).clamp(3, height) - 2) * width + (i % width + k % 5).clamp(3, width) - 2;
                [(a[j + 1] - a[j - 1]) / 2.0, (a[j + width] - a[j - width]) / 2.0, b[j] - a[j]]
            };
            let sum = |p: usize, q: usize| (0..25).map(gradient).map(|g| g[p] * g[q]).sum::<f32>();
            let (xx, xy, yy, xt, yt) = (sum(0, 0) + 0.01, sum(0, 1), sum(1, 1) + 0.01, sum(0, 2), sum(1, 2));
            flow[i] = [xy * yt - yy * xt, xy * xt - xx * yt].map(|v| v / (xx * yy - xy * xy));
        }
    };
    contest.run(
        plan,
        flow,
        |out, to| to.launch(kernels::lucas_kanade(&before.ours, &after.ours, out, width, height)),
        reference,
    )
}

fn alpha_mipmap(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((1024, 1024), (37, 11));
    let n = width * height;
    let (fine, coarse) = (contest.random::<[u8; 4]>(4 * n)?, contest.random(n)?);
    let (params, work) = (params![fine, coarse, width, height], Work { bytes: 20 * n, flops: 0 });
    let plan = Plan { size: extent([width, height]), threads: Threads::plane(width, height), params, work };
    let reference = |coarse: &mut [[u8; 4]]| {
        let mut sums = vec![[0.0; 4]; n];
        for (i, texel) in fine.host().into_iter().enumerate() {
            let ([r, g, b, a], sum) = (texel.map(f64::from), &mut sums[i / (4 * width) * width + i / 2 % width]);
            *sum = [sum[0] + r * a, sum[1] + g * a, sum[2] + b * a, sum[3] + a];
        }
        for (texel, [r, g, b, a]) in coarse.iter_mut().zip(sums) {
            *texel = [r / a, g / a, b / a, a / 4.0].map(|value| value.round() as u8);
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, coarse, |out, to| to.launch(kernels::alpha_mipmap(&fine.ours, out, width, height)), reference)
}

fn tsdf_fusion(contest: &mut Contest) -> Result<Outcome> {
    let (side, image @ [height, width]) = contest.size((320, [480, 640]), (13, [12, 16]));
    let (n, band, step) = (side * side * side, 0.1f32, 2.0 / side as f32);
    // The volume is 2 m wide and starts 1 m from the camera, which is slightly rolled.
    let (f, cx, cy) = (0.82 * width as f32, width as f32 / 2.0, height as f32 / 2.0);
    let rows = [
        [f * step, 0.03 * f * step, cx * step, cx - 1.013 * f],
        [-0.03 * f * step, f * step, cy * step, cy - 0.981 * f],
        [0.0, 0.0, step, 1.0],
    ];
    let camera = contest.upload(&rows)?;
    let depth =
        contest.generate(width * height, |i, r| 2.6 + 0.3 * ((i % width) as f32 * 0.02).sin() + 0.01 * r.f32())?;
    let volume = contest.generate(n, |_, rng| [f32::random(rng), f32::from(rng.u8(1..4))])?;
    let params = params![depth, camera, volume, band, side, side, side, width, height];
    // About two thirds of the voxels are seen.
    let work = Work { bytes: 11 * n, flops: 25 * n };
    let plan = Plan { size: extent([side; 3]), threads: Threads::AtLeast([side; 3]), params, work };
    let reference = |volume: &mut [[f32; 2]]| {
        let depth = depth.host();
        for (i, [mean, weight]) in volume.iter_mut().enumerate() {
            let [x, y, z] = [i % side, i / side % side, i / side / side].map(|k| k as f32);
            let [u, v, w] = rows.map(|[a, b, c, d]| a * x + b * y + c * z + d);
            if (0.0..width as f32).contains(&(u / w)) && (0.0..height as f32).contains(&(v / w)) {
                let distance = depth[(v / w) as usize * width + (u / w) as usize] - w;
                if distance > -band {
                    *weight += 1.0;
                    *mean += ((distance / band).min(1.0) - *mean) / *weight;
                }
            }
        }
    };
    contest.agreement = Agreement::OnAverage;
    contest.run(
        plan,
        volume,
        |out, to| {
            to.launch(kernels::tsdf_fusion(&depth.ours.view(image)?, &camera.ours, &mut out.view_mut([side; 3])?, band))
        },
        reference,
    )
}
