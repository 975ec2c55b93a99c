//! Fluid dynamics and heat: one time step of each of four solvers.

use super::*;

family!("fluids.cu": lbm_d2q9 FromData, hotspot FromData, srad_diffusion FromData, shallow_water FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    #[device]
    pub const VELOCITIES: [[i32; 2]; 9] =
        [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];
    #[device]
    pub const OPPOSITE: [usize; 9] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
    #[device]
    pub const WEIGHTS: [f32; 9] =
        [4.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 36.0, 1.0 / 36.0, 1.0 / 36.0, 1.0 / 36.0];

    /// Relaxes a cell's populations towards equilibrium.
    #[device]
    pub fn collide(f: [f32; 9], omega: f32) -> [f32; 9] {
        let rho: f32 = f.iter().sum();
        let ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / rho;
        let uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / rho;
        let base = 1.0 - 1.5 * (ux * ux + uy * uy);
        let along = [0.0, ux, uy, -ux, -uy, ux + uy, uy - ux, -ux - uy, ux - uy];
        std::array::from_fn(|q| f[q] + omega * (WEIGHTS[q] * rho * (base + along[q] * (3.0 + 4.5 * along[q])) - f[q]))
    }

    /// Streams and collides on a periodic lattice. Solid cells bounce back.
    #[kernel]
    pub fn lbm_d2q9(src: &Tensor<f32, 3>, solid: &Tensor<u8, 2>, dst: &mut Tensor<f32, 3>, omega: f32) {
        let Dim3 { x, y, .. } = global_idx();
        let [_, ny, nx] = src.shape();
        if x >= nx || y >= ny {
            return;
        }
        let xs = [if x + 1 == nx { 0 } else { x + 1 }, x, if x == 0 { nx - 1 } else { x - 1 }];
        let ys = [if y + 1 == ny { 0 } else { y + 1 }, y, if y == 0 { ny - 1 } else { y - 1 }];
        let mut f = [0.0; 9];
        for (q, [cx, cy]) in VELOCITIES.into_iter().enumerate() {
            f[q] = src[[q, ys[(cy + 1) as usize], xs[(cx + 1) as usize]]];
        }
        let next = if solid[[y, x]] != 0 { OPPOSITE.map(|q| f[q]) } else { collide(f, omega) };
        for q in 0..9 {
            dst[[q, y, x]] = next[q];
        }
    }

    /// A chip cell's next temperature, from its neighbours' sums along each axis.
    #[device]
    pub fn heated(t: f32, horizontal: f32, vertical: f32, power: f32, step: f32) -> f32 {
        t + step * (power + (horizontal - 2.0 * t) * 0.1 + (vertical - 2.0 * t) * 0.12 + (80.0 - t) * 0.01)
    }

    /// Takes two steps in shared memory, so each block finishes the inner 28 × 12 cells of its tile.
    #[kernel(block = [32, 16])]
    pub fn hotspot(temp: &[f32], power: &[f32], out: &mut [f32], cols: i32, rows: i32, step: f32) {
        let tiles = shared::<[[[f32; 32]; 16]; 2]>();
        let (tx, ty) = (thread_idx().x, thread_idx().y);
        let (x, y) = ((block_idx().x * 28 + tx) as i32 - 2, (block_idx().y * 12 + ty) as i32 - 2);
        let on_chip = (0..cols).contains(&x) && (0..rows).contains(&y);
        let i = (y * cols + x) as usize;
        let (mut t, p) = if on_chip { (temp[i], power[i]) } else { (0.0, 0.0) };
        let mut active = on_chip;
        for s in 0..2 {
            let tile = &mut tiles[s];
            tile[ty][tx] = t;
            sync_threads();
            active = active && tx > s && tx < 31 - s && ty > s && ty < 15 - s;
            if active {
                let west = if x > 0 { tile[ty][tx - 1] } else { t };
                let east = if x < cols - 1 { tile[ty][tx + 1] } else { t };
                let north = if y > 0 { tile[ty - 1][tx] } else { t };
                let south = if y < rows - 1 { tile[ty + 1][tx] } else { t };
                t = heated(t, west + east, north + south, p, step);
            }
        }
        if active {
            out[i] = t;
        }
    }

    #[device]
    pub fn diffusivity(centre: f32, neighbours: [f32; 4], q0: f32) -> f32 {
        let d = neighbours.map(|value| value - centre);
        let gradient = d.iter().map(|d| d * d).sum::<f32>() / (centre * centre);
        let laplacian = d.iter().sum::<f32>() / centre;
        let q = (0.5 * gradient - 0.0625 * laplacian * laplacian) / (1.0 + 0.25 * laplacian).powi(2);
        (1.0 / (1.0 + (q - q0) / (q0 * (1.0 + q0)))).clamp(0.0, 1.0)
    }

    /// SRAD's diffusion coefficient. Tables give the neighbours of each row and of each column.
    #[kernel]
    pub fn srad_diffusion(image: &[f32], rows: &[[u32; 2]], cols: &[[u32; 2]], out: &mut [f32], q0: f32) {
        let (i, width) = (global_idx().x, cols.len());
        if i >= image.len() {
            return;
        }
        let (y, x) = (i / width, i % width);
        let [north, south] = rows[y].map(|row| image[row as usize * width + x]);
        let [west, east] = cols[x].map(|column| image[y * width + column as usize]);
        out[i] = diffusivity(image[i], [north, south, west, east], q0);
    }

    /// The Rusanov flux of depth and momenta between two cells, where `normal` is the momentum across their face.
    #[device]
    pub fn face_flux(left: [f32; 3], right: [f32; 3], normal: usize) -> [f32; 3] {
        const GRAVITY: f32 = 9.81;
        let physical = |q: [f32; 3]| {
            let u = q[normal] / q[0];
            let mut flux = [q[normal], q[1] * u, q[2] * u];
            flux[normal] += 0.5 * GRAVITY * q[0] * q[0];
            (flux, u.abs() + (GRAVITY * q[0]).sqrt())
        };
        let ((a, speed_a), (b, speed_b)) = (physical(left), physical(right));
        std::array::from_fn(|k| 0.5 * (a[k] + b[k] - speed_a.max(speed_b) * (right[k] - left[k])))
    }

    /// A finite volume step of the interior. `ratio` is the time step over the cell's size.
    #[kernel]
    pub fn shallow_water(state: &Tensor<[f32; 3], 2>, next: &mut Tensor<[f32; 3], 2>, ratio: f32) {
        let Dim3 { x, y, .. } = global_idx();
        let [ny, nx] = state.shape();
        if !(1..nx - 1).contains(&x) || !(1..ny - 1).contains(&y) {
            return;
        }
        let q = state[[y, x]];
        let (west, east) = (face_flux(state[[y, x - 1]], q, 1), face_flux(q, state[[y, x + 1]], 1));
        let (south, north) = (face_flux(state[[y - 1, x]], q, 2), face_flux(q, state[[y + 1, x]], 2));
        next[[y, x]] = std::array::from_fn(|k| q[k] - ratio * (east[k] - west[k] + north[k] - south[k]));
    }
}

/// The positions before and after `i`, where the border repeats.
fn beside(i: usize, len: usize) -> [usize; 2] {
    [i.saturating_sub(1), (i + 1).min(len - 1)]
}

fn lbm_d2q9(contest: &mut Contest) -> Result<Outcome> {
    let (nx, ny) = contest.size((2048, 1536), (37, 13));
    let (n, omega) = (nx * ny, 1.7f32);
    let src = contest.generate(9 * n, |i, rng| kernels::WEIGHTS[i / n] * (0.9 + 0.2 * rng.f32()))?;
    let solid = contest.generate(n, |i, _| u8::from(i % nx % 200 < 20 && i / nx % 100 < 6))?;
    let dst = contest.random(9 * n)?;
    let (params, work) = (params![src, solid, dst, nx, ny, omega], Work { bytes: 73 * n, flops: 110 * n });
    let plan = Plan { size: extent([nx, ny]), threads: Threads::plane(nx, ny), params, work };
    let reference = |dst: &mut [f32]| {
        let (src, solid) = (src.host(), solid.host());
        let back = |at: usize, by: i32, len: usize| (at as i32 - by).rem_euclid(len as i32) as usize;
        for i in 0..n {
            let f: [f32; 9] = std::array::from_fn(|q| {
                let [cx, cy] = kernels::VELOCITIES[q];
                src[q * n + back(i / nx, cy, ny) * nx + back(i % nx, cx, nx)]
            });
            let next = if solid[i] == 0 { kernels::collide(f, omega) } else { kernels::OPPOSITE.map(|q| f[q]) };
            (0..9).for_each(|q| dst[q * n + i] = next[q]);
        }
    };
    contest.run(
        plan,
        dst,
        |dst, to| {
            let (src, solid) = (src.ours.view([9, ny, nx])?, solid.ours.view([ny, nx])?);
            to.launch(kernels::lbm_d2q9(&src, &solid, &mut dst.view_mut([9, ny, nx])?, omega))
        },
        reference,
    )
}

fn hotspot(contest: &mut Contest) -> Result<Outcome> {
    let (nx, ny): (usize, usize) = contest.size((4096, 4096), (45, 19));
    let (n, cols, rows, step) = (nx * ny, nx as i32, ny as i32, 0.8f32);
    let (temp, power, out) = (contest.random_in(60.0..100.0, n)?, contest.random_in(0.0..2.0, n)?, contest.random(n)?);
    let (params, work) = (params![temp, power, out, cols, rows, step], Work { bytes: 12 * n, flops: 28 * n });
    let threads = Threads::fixed([nx.div_ceil(28), ny.div_ceil(12)], [32, 16]);
    let plan = Plan { size: extent([nx, ny]), threads, params, work };
    let reference = |out: &mut [f32]| {
        let power = power.host();
        let advance = |t: Vec<f32>| -> Vec<f32> {
            let cell = |i: usize| {
                let [west, east] = beside(i % nx, nx).map(|x| t[i / nx * nx + x]);
                let [north, south] = beside(i / nx, ny).map(|y| t[y * nx + i % nx]);
                kernels::heated(t[i], west + east, north + south, power[i], step)
            };
            (0..n).map(cell).collect()
        };
        out.copy_from_slice(&advance(advance(temp.host())));
    };
    contest.run(
        plan,
        out,
        |out, to| to.launch(kernels::hotspot(&temp.ours, &power.ours, out, cols, rows, step)),
        reference,
    )
}

fn srad_diffusion(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((1280, 1024), (45, 19));
    let (n, q0) = (width * height, 0.08f32);
    let (image, out) = (contest.random_in(1.0..2.7, n)?, contest.random(n)?);
    let rows = contest.generate(height, |y, _| beside(y, height).map(|y| y as u32))?;
    let cols = contest.generate(width, |x, _| beside(x, width).map(|x| x as u32))?;
    let (params, work) = (params![image, rows, cols, out, width, n, q0], Work { bytes: 8 * n, flops: 32 * n });
    let plan = Plan { size: extent([width, height]), threads: Threads::line(n), params, work };
    let reference = |out: &mut [f32]| {
        let image = image.host();
        for i in 0..n {
            let [north, south] = beside(i / width, height).map(|y| image[y * width + i % width]);
            let [west, east] = beside(i % width, width).map(|x| image[i / width * width + x]);
            out[i] = kernels::diffusivity(image[i], [north, south, west, east], q0);
        }
    };
    contest.run(
        plan,
        out,
        |out, to| to.launch(kernels::srad_diffusion(&image.ours, &rows.ours, &cols.ours, out, q0)),
        reference,
    )
}

fn shallow_water(contest: &mut Contest) -> Result<Outcome> {
    let (nx, ny) = contest.size((4096, 2560), (37, 13));
    let (n, ratio) = (nx * ny, 0.05f32);
    let state = contest.generate(n, |_, rng| [1.0 + rng.f32(), f32::random(rng), f32::random(rng)])?;
    let next = contest.random(n)?;
    let (params, work) = (params![state, next, nx, ny, ratio], Work { bytes: 24 * n, flops: 130 * n });
    let plan = Plan { size: extent([nx, ny]), threads: Threads::plane(nx, ny), params, work };
    let reference = |next: &mut [[f32; 3]]| {
        let q = state.host();
        for i in (1..ny - 1).flat_map(|y| (1..nx - 1).map(move |x| y * nx + x)) {
            next[i] = q[i];
            for (normal, step) in [(1, 1), (2, nx)] {
                let [inflow, outflow] = [i - step, i].map(|j| kernels::face_flux(q[j], q[j + step], normal));
                (0..3).for_each(|k| next[i][k] += ratio * (inflow[k] - outflow[k]));
            }
        }
    };
    contest.run(
        plan,
        next,
        |next, to| to.launch(kernels::shallow_water(&state.ours.view([ny, nx])?, &mut next.view_mut([ny, nx])?, ratio)),
        reference,
    )
}
