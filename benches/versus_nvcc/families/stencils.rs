//! Kernels that read each cell's neighbours, and leave the border alone.

use super::*;

family!("stencils.cu": stencil FromLaunch, convolution FromLaunch, stencil_3d FromLaunch);

pub mod kernels {
    use kernel_runtime::prelude::*;

    #[kernel]
    pub fn stencil(a: &[f32], b: &mut [f32], n: usize) {
        let (x, y) = (global_idx().x, global_idx().y);
        if x == 0 || y == 0 || x >= n - 1 || y >= n - 1 {
            return;
        }
        let i = y * n + x;
        b[i] = 0.25 * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
    }

    #[kernel]
    pub fn tensor_stencil(a: &Tensor<f32, 2>, b: &mut Tensor<f32, 2>) {
        let (x, y) = (global_idx().x, global_idx().y);
        let [rows, cols] = a.shape();
        if x == 0 || y == 0 || x >= cols - 1 || y >= rows - 1 {
            return;
        }
        b[[y, x]] = 0.25 * (a[[y, x - 1]] + a[[y, x + 1]] + a[[y - 1, x]] + a[[y + 1, x]]);
    }

    #[kernel]
    pub fn convolution(image: &[f32], weights: &[f32], out: &mut [f32], width: usize, height: usize) {
        let (x, y) = (global_idx().x, global_idx().y);
        if x == 0 || y == 0 || x >= width - 1 || y >= height - 1 {
            return;
        }
        let mut sum = 0.0;
        for dy in 0..3 {
            for dx in 0..3 {
                sum += weights[dy * 3 + dx] * image[(y + dy - 1) * width + x + dx - 1];
            }
        }
        out[y * width + x] = sum;
    }

    #[kernel]
    pub fn stencil_3d(a: &[f32], b: &mut [f32], nx: usize, ny: usize, nz: usize) {
        let Dim3 { x, y, z } = global_idx();
        if x == 0 || y == 0 || z == 0 || x >= nx - 1 || y >= ny - 1 || z >= nz - 1 {
            return;
        }
        let plane = nx * ny;
        let i = z * plane + y * nx + x;
        b[i] = 0.4 * a[i] + 0.1 * (a[i - 1] + a[i + 1] + a[i - nx] + a[i + nx] + a[i - plane] + a[i + plane]);
    }
}

fn stencil(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(8192, 37);
    let (a, b) = (contest.random::<f32>(n * n)?, contest.random(n * n)?);
    let work = Work { bytes: 8 * n * n, flops: 4 * n * n };
    let plan = Plan { size: extent([n, n]), threads: Threads::plane(n, n), params: params![a, b, n], work };
    let reference = |b: &mut [f32]| {
        let a = a.host();
        interior(n, n).for_each(|i| b[i] = [i - 1, i + 1, i - n, i + n].map(|j| a[j] / 4.0).iter().sum());
    };
    contest.run(plan, b, |b, to| to.launch(kernels::stencil(&a.ours, b, n)), reference)
}

fn convolution(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((8192, 8192), (45, 19));
    let n = width * height;
    let (image, weights, out) = (contest.random::<f32>(n)?, contest.random::<f32>(9)?, contest.random(n)?);
    let (params, work) = (params![image, weights, out, width, height], Work { bytes: 8 * n, flops: 18 * n });
    let plan = Plan { size: extent([width, height]), threads: Threads::plane(width, height), params, work };
    let reference = |out: &mut [f32]| {
        let (image, weights) = (image.host(), weights.host());
        for i in interior(width, height) {
            out[i] = (0..9).map(|k| weights[k] * image[i - width - 1 + k / 3 * width + k % 3]).sum();
        }
    };
    contest.run(
        plan,
        out,
        |out, to| to.launch(kernels::convolution(&image.ours, &weights.ours, out, width, height)),
        reference,
    )
}

fn stencil_3d(contest: &mut Contest) -> Result<Outcome> {
    let size @ [nx, ny, nz] = contest.size([512, 512, 256], [13, 7, 6]);
    let n = nx * ny * nz;
    let (a, b) = (contest.random::<f32>(n)?, contest.random(n)?);
    let work = Work { bytes: 8 * n, flops: 8 * n };
    let plan = Plan { size: extent(size), threads: Threads::AtLeast(size), params: params![a, b, nx, ny, nz], work };
    let reference = |b: &mut [f32]| {
        let a = a.host();
        for i in (1..nz - 1).flat_map(|z| interior(nx, ny).map(move |i| z * nx * ny + i)) {
            b[i] = 0.4 * a[i] + 0.1 * [1, nx, nx * ny].map(|step| a[i - step] + a[i + step]).iter().sum::<f32>();
        }
    };
    contest.run(plan, b, |b, to| to.launch(kernels::stencil_3d(&a.ours, b, nx, ny, nz)), reference)
}

/// The indices of the cells that are not on the border.
fn interior(width: usize, height: usize) -> impl Iterator<Item = usize> {
    (1..height - 1).flat_map(move |y| (1..width - 1).map(move |x| y * width + x))
}
