//! Medical and scientific imaging: reconstruction, and the waves that instruments send.

use std::f32::consts::{PI, TAU};

use super::*;

family!("imaging.cu": mri_q FromData, back_project FromData, seismic_wave FromData, fdtd_electric FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// A point of k-space, and the squared magnitude of the signal there.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct KSample {
        pub kx: f32,
        pub ky: f32,
        pub kz: f32,
        pub power: f32,
    }

    /// Computes the matrix Q of a non-Cartesian MRI reconstruction, one voxel to a thread.
    #[kernel]
    pub fn mri_q(samples: &[KSample], xs: &[f32], ys: &[f32], zs: &[f32], q: &mut [[f32; 2]]) {
        let i = global_idx().x;
        if i >= q.len() {
            return;
        }
        let (x, y, z) = (xs[i], ys[i], zs[i]);
        let (mut re, mut im) = (0.0, 0.0);
        for sample in samples {
            let phase = std::f32::consts::TAU * (sample.kx * x + sample.ky * y + sample.kz * z);
            let (sin, cos) = phase.sin_cos();
            re += sample.power * cos;
            im += sample.power * sin;
        }
        q[i] = [re, im];
    }

    /// Smears a parallel-beam sinogram over a slice, interpolating between detectors.
    #[kernel]
    pub fn back_project(sinogram: &Tensor<f32, 2>, directions: &[[f32; 2]], slice: &mut Tensor<f32, 2>) {
        let Dim3 { x, y, .. } = global_idx();
        let ([height, width], [views, detectors]) = (slice.shape(), sinogram.shape());
        if x >= width || y >= height {
            return;
        }
        let (px, py) = (x as f32 - 0.5 * width as f32, y as f32 - 0.5 * height as f32);
        let mut sum = 0.0;
        for (view, &[cos, sin]) in directions.iter().enumerate() {
            let t = px * cos + py * sin + 0.5 * detectors as f32;
            if t >= 0.0 && t < (detectors - 1) as f32 {
                let (bin, share) = (t as usize, t - t.floor());
                sum += (1.0 - share) * sinogram[[view, bin]] + share * sinogram[[view, bin + 1]];
            }
        }
        slice[[y, x]] = sum * std::f32::consts::PI / views as f32;
    }

    /// The eighth-order weights of a second derivative, from the centre outwards.
    #[device]
    pub const WEIGHTS: [f32; 5] = [-205.0 / 72.0, 8.0 / 5.0, -1.0 / 5.0, 8.0 / 315.0, -1.0 / 560.0];

    /// Advances an acoustic wave through a velocity model, with a sponge that depends on the depth.
    #[kernel]
    pub fn seismic_wave(
        before: &Tensor<f32, 3>,
        now: &Tensor<f32, 3>,
        velocity: &Tensor<f32, 3>,
        sponge: &[f32],
        next: &mut Tensor<f32, 3>,
        dt: f32,
    ) {
        let Dim3 { x, y, z } = global_idx();
        let [nz, ny, nx] = now.shape();
        if !(4..nx - 4).contains(&x) || !(4..ny - 4).contains(&y) || !(4..nz - 4).contains(&z) {
            return;
        }
        let here = [z, y, x];
        let mut laplacian = 3.0 * WEIGHTS[0] * now[here];
        for r in 1..=4 {
            let along_x = now[[z, y, x - r]] + now[[z, y, x + r]];
            let along_y = now[[z, y - r, x]] + now[[z, y + r, x]];
            let along_z = now[[z - r, y, x]] + now[[z + r, y, x]];
            laplacian += WEIGHTS[r] * (along_x + along_y + along_z);
        }
        let (courant, damping) = (velocity[here] * dt, sponge[z]);
        next[here] = damping * (2.0 * now[here] - damping * before[here] + courant * courant * laplacian);
    }

    /// Updates the electric field of a Yee grid of lossy materials. A field has its three components one after another.
    #[kernel]
    pub fn fdtd_electric(
        h: &[f32],
        materials: &[u8],
        table: &[[f32; 2]],
        e: &mut [f32],
        nx: usize,
        ny: usize,
        nz: usize,
    ) {
        let Dim3 { x, y, z } = global_idx();
        if x == 0 || y == 0 || z == 0 || x >= nx || y >= ny || z >= nz {
            return;
        }
        let (plane, cells) = (nx * ny, nx * ny * nz);
        let (hx, hy, hz) = (&h[..cells], &h[cells..2 * cells], &h[2 * cells..]);
        let i = z * plane + y * nx + x;
        let curl = [
            (hz[i] - hz[i - nx]) - (hy[i] - hy[i - plane]),
            (hx[i] - hx[i - plane]) - (hz[i] - hz[i - 1]),
            (hy[i] - hy[i - 1]) - (hx[i] - hx[i - nx]),
        ];
        let [keep, drive] = table[usize::from(materials[i])];
        for (axis, curl) in curl.into_iter().enumerate() {
            let field = &mut e[axis * cells + i];
            *field = keep * *field + drive * curl;
        }
    }
}

fn mri_q(contest: &mut Contest) -> Result<Outcome> {
    let (n, k) = contest.size((1 << 18, 768), (301, 37));
    let samples = contest.generate(k, |_, rng| {
        let [kx, ky, kz] = <[f32; 3]>::random(rng).map(|k| 4.0 * k);
        kernels::KSample { kx, ky, kz, power: rng.f32() }
    })?;
    let (xs, ys, zs) = (contest.random::<f32>(n)?, contest.random::<f32>(n)?, contest.random::<f32>(n)?);
    let q = contest.random(n)?;
    let (params, work) = (params![samples, xs, ys, zs, q, k, n], Work { bytes: 20 * n + 16 * k, flops: 12 * n * k });
    let plan = Plan { size: extent([n, k]), threads: Threads::line(n), params, work };
    let reference = |q: &mut [[f32; 2]]| {
        let (samples, xs, ys, zs) = (samples.host(), xs.host(), ys.host(), zs.host());
        for i in 0..n {
            q[i] = [f32::cos, f32::sin].map(|wave| {
                samples.iter().map(|s| s.power * wave(TAU * (s.kx * xs[i] + s.ky * ys[i] + s.kz * zs[i]))).sum()
            });
        }
    };
    contest.run(plan, q, |q, to| to.launch(kernels::mri_q(&samples.ours, &xs.ours, &ys.ours, &zs.ours, q)), reference)
}

fn back_project(contest: &mut Contest) -> Result<Outcome> {
    let (width, height, views, detectors) = contest.size((1024, 1024, 360, 1280), (37, 21, 12, 36));
    let n = width * height;
    let (sinogram, slice) = (contest.random_in(0.0..1.0, views * detectors)?, contest.random(n)?);
    let directions = contest.generate(views, |view, _| {
        let angle = PI * (view as f32 + 0.3) / views as f32;
        [angle.cos(), angle.sin()]
    })?;
    let params = params![sinogram, directions, slice, width, height, views, detectors];
    let work = Work { bytes: 4 * (n + views * detectors), flops: 10 * n * views };
    let plan = Plan { size: extent([width, height, views]), threads: Threads::plane(width, height), params, work };
    let reference = |slice: &mut [f32]| {
        let (sinogram, directions) = (sinogram.host(), directions.host());
        for i in 0..n {
            let (x, y) = ((i % width) as f32 - width as f32 / 2.0, (i / width) as f32 - height as f32 / 2.0);
            let rays = sinogram.chunks(detectors).zip(&directions).filter_map(|(row, [cos, sin])| {
                let t = x * cos + y * sin + detectors as f32 / 2.0;
                let pair = row.get(t as usize..t as usize + 2).filter(|_| t >= 0.0)?;
                Some(pair[0] + t.fract() * (pair[1] - pair[0]))
            });
            slice[i] = rays.sum::<f32>() * PI / views as f32;
        }
    };
    contest.agreement = Agreement::OnAverage;
    contest.run(
        plan,
        slice,
        |slice, to| {
            let (sinogram, mut slice) = (sinogram.ours.view([views, detectors])?, slice.view_mut([height, width])?);
            to.launch(kernels::back_project(&sinogram, &directions.ours, &mut slice))
        },
        reference,
    )
}

fn seismic_wave(contest: &mut Contest) -> Result<Outcome> {
    let size @ [nx, ny, nz] = contest.size([320, 256, 200], [15, 12, 11]);
    let (n, shape, dt) = (nx * ny * nz, [nz, ny, nx], 0.1f32);
    let (before, now, next) = (contest.random::<f32>(n)?, contest.random::<f32>(n)?, contest.random(n)?);
    let (velocity, sponge) = (contest.random_in(1.5..4.5, n)?, contest.random_in(0.9..1.0, nz)?);
    let params = params![before, now, velocity, sponge, next, dt, nx, ny, nz];
    let work = Work { bytes: 16 * n, flops: 37 * n };
    let plan = Plan { size: extent(size), threads: Threads::AtLeast(size), params, work };
    let reference = |next: &mut [f32]| {
        let (before, now, velocity, sponge) = (before.host(), now.host(), velocity.host(), sponge.host());
        for (i, z) in cells(size, 4, 4) {
            let second = |step: usize| -> f32 {
                (0..9usize).map(|k| kernels::WEIGHTS[k.abs_diff(4)] * now[i + k * step - 4 * step]).sum()
            };
            let push = (velocity[i] * dt).powi(2) * (second(1) + second(nx) + second(nx * ny));
            next[i] = sponge[z] * (2.0 * now[i] - sponge[z] * before[i] + push);
        }
    };
    contest.run(
        plan,
        next,
        |next, to| {
            let (before, now, velocity) = (before.ours.view(shape)?, now.ours.view(shape)?, velocity.ours.view(shape)?);
            to.launch(kernels::seismic_wave(&before, &now, &velocity, &sponge.ours, &mut next.view_mut(shape)?, dt))
        },
        reference,
    )
}

fn fdtd_electric(contest: &mut Contest) -> Result<Outcome> {
    let size @ [nx, ny, nz] = contest.size([256, 200, 200], [13, 7, 6]);
    let n = nx * ny * nz;
    let (h, e) = (contest.random::<f32>(3 * n)?, contest.random(3 * n)?);
    let materials = contest.generate(n, |i, _| (i / 23 % 12) as u8)?;
    let table = contest.generate(12, |_, rng| [0.8 + 0.15 * rng.f32(), 0.1 + 0.4 * rng.f32()])?;
    let (params, work) = (params![h, materials, table, e, nx, ny, nz], Work { bytes: 37 * n, flops: 18 * n });
    let plan = Plan { size: extent(size), threads: Threads::AtLeast(size), params, work };
    let reference = |e: &mut [f32]| {
        let (h, materials, table) = (h.host(), materials.host(), table.host());
        for (i, _) in cells(size, 1, 0) {
            let slope = |of: usize, along: usize| h[of % 3 * n + i] - h[of % 3 * n + i - [1, nx, nx * ny][along % 3]];
            let [keep, drive] = table[usize::from(materials[i])];
            for a in 0..3 {
                e[a * n + i] = keep * e[a * n + i] + drive * (slope(a + 2, a + 1) - slope(a + 1, a + 2));
            }
        }
    };
    contest.run(
        plan,
        e,
        |e, to| to.launch(kernels::fdtd_electric(&h.ours, &materials.ours, &table.ours, e, nx, ny, nz)),
        reference,
    )
}

/// The index and depth of each cell of a box, but for margins at the low and the high end of each axis.
fn cells([nx, ny, nz]: [usize; 3], low: usize, high: usize) -> impl Iterator<Item = (usize, usize)> {
    (low..nz - high).flat_map(move |z| {
        (low..ny - high).flat_map(move |y| (low..nx - high).map(move |x| ((z * ny + y) * nx + x, z)))
    })
}
