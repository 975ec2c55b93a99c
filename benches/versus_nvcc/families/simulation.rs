//! Geometry and simulation: meshes, spins and charges.

use std::array;

use self::kernels::Vec4;
use super::*;

family!("simulation.cu": skin_vertices FromData, vertex_normals FromData, ising_sweep FromData, coulomb_grid FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// Four numbers that are loaded at once.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct Vec4(pub [f32; 4]);

    /// Moves each vertex by a blend of four bones, each of which is three rows of an affine map.
    #[kernel]
    pub fn skin_vertices(rest: &[Vec4], joints: &[[u8; 4]], weights: &[Vec4], bones: &[[Vec4; 3]], posed: &mut [Vec4]) {
        let i = global_idx().x;
        if let Some(&Vec4([x, y, z, _])) = rest.get(i) {
            let mut blend = [[0.0f32; 4]; 3];
            for (joint, weight) in joints[i].into_iter().zip(weights[i].0) {
                for (sums, row) in blend.iter_mut().zip(&bones[usize::from(joint)]) {
                    for (sum, entry) in sums.iter_mut().zip(row.0) {
                        *sum += weight * entry;
                    }
                }
            }
            let [x, y, z] = blend.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3]);
            posed[i] = Vec4([x, y, z, 1.0]);
        }
    }

    /// Returns a triangle's normal, with a length of twice its area.
    #[device]
    pub fn face_normal([a, b, c]: [[f32; 3]; 3]) -> [f32; 3] {
        let u = [b[0] - a[0], b[1] - a[1], b[2] - a[2]];
        let v = [c[0] - a[0], c[1] - a[1], c[2] - a[2]];
        [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]]
    }

    /// Gives each vertex the mean normal of the faces around it, weighted by area.
    #[kernel]
    pub fn vertex_normals(
        points: &[[f32; 3]],
        faces: &[[u32; 3]],
        starts: &[u32],
        around: &[u32],
        normals: &mut [[f32; 3]],
    ) {
        let vertex = global_idx().x;
        if vertex >= normals.len() {
            return;
        }
        let [x, y, z] = around[starts[vertex] as usize..starts[vertex + 1] as usize]
            .iter()
            .map(|&face| face_normal(faces[face as usize].map(|corner| points[corner as usize])))
            .fold([0.0f32; 3], |sum, n| [sum[0] + n[0], sum[1] + n[1], sum[2] + n[2]]);
        let scale = (x * x + y * y + z * z).rsqrt();
        normals[vertex] = [x * scale, y * scale, z * scale];
    }

    /// Does a Metropolis update of one colour of a periodic checkerboard. Each colour is stored on its own.
    #[kernel]
    pub fn ising_sweep(others: &[i8], chances: &[f32], spins: &mut [i8], width: usize, height: usize, beta: f32) {
        let (x, y) = (global_idx().x, global_idx().y);
        if x >= width || y >= height {
            return;
        }
        let (up, down) = ((y + height - 1) % height, (y + 1) % height);
        let side = if y.is_multiple_of(2) { (x + width - 1) % width } else { (x + 1) % width };
        let i = y * width + x;
        let field = others[up * width + x] + others[down * width + x] + others[i] + others[y * width + side];
        let spin = spins[i];
        let acceptance = (-2.0 * beta * f32::from(field * spin)).exp();
        spins[i] = if chances[i] < acceptance { -spin } else { spin };
    }

    /// Sums the potential of point charges on a plane. The atoms pass through shared memory.
    #[kernel(block = [16, 16])]
    pub fn coulomb_grid(atoms: &[Vec4], potential: &mut [f32], width: usize, height: usize, spacing: f32) {
        let staged = shared::<[Vec4; 256]>();
        let (column, row, t) = (global_idx().x, global_idx().y, thread_idx().y * 16 + thread_idx().x);
        let (px, py) = (column as f32 * spacing, row as f32 * spacing);
        let mut sum = 0.0;
        for batch in atoms.chunks(256) {
            if t < batch.len() {
                staged[t] = batch[t];
            }
            sync_threads();
            for &Vec4([x, y, z, charge]) in &staged[..batch.len()] {
                let (dx, dy) = (px - x, py - y);
                sum += charge * (dx * dx + dy * dy + z * z).rsqrt();
            }
            sync_threads();
        }
        if column < width && row < height {
            potential[row * width + column] = sum;
        }
    }
}

impl Sample for Vec4 {
    fn random(rng: &mut fastrand::Rng) -> Self {
        Self(Sample::random(rng))
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        self.0.numbers()
    }
}

fn skin_vertices(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(5_000_000, 301);
    let (rest, bones, posed) = (contest.random::<Vec4>(n)?, contest.random::<[Vec4; 3]>(96)?, contest.random(n)?);
    // Neighbouring vertices hang on neighbouring bones.
    let joints = contest.generate(n, |i, rng| [(); 4].map(|()| (i / 200 % 90) as u8 + rng.u8(..6)))?;
    let weights = contest.generate(n, |_, rng| {
        let shares = [(); 4].map(|()| 0.05 + rng.f32());
        Vec4(shares.map(|share| share / shares.iter().sum::<f32>()))
    })?;
    let (params, work) = (params![rest, joints, weights, bones, posed, n], Work { bytes: 52 * n, flops: 114 * n });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |posed: &mut [Vec4]| {
        let (rest, joints, weights, bones) = (rest.host(), joints.host(), weights.host(), bones.host());
        for i in 0..n {
            let apply = |Vec4(row): Vec4| row[3] + (0..3).map(|axis| row[axis] * rest[i].0[axis]).sum::<f32>();
            let moved =
                |axis: usize| (0..4).map(|k| weights[i].0[k] * apply(bones[usize::from(joints[i][k])][axis])).sum();
            posed[i] = Vec4([moved(0), moved(1), moved(2), 1.0]);
        }
    };
    contest.run(
        plan,
        posed,
        |posed, to| to.launch(kernels::skin_vertices(&rest.ours, &joints.ours, &weights.ours, &bones.ours, posed)),
        reference,
    )
}

fn vertex_normals(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((1600, 1400), (17, 11));
    let n = width * height;
    let points =
        contest.generate(n, |i, rng| [i % width, i / width, 0].map(|at| at as f32 + 0.3 * f32::random(rng)))?;
    // A terrain, whose squares are each cut along a random diagonal.
    let mut triangles = Vec::with_capacity(2 * n);
    for i in (0..n - width).filter(|i| i % width != width - 1) {
        let [a, b, c, d] = [i, i + 1, i + width + 1, i + width].map(|corner| corner as u32);
        triangles.extend(if contest.rng.bool() { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] });
    }
    let (mut starts, mut around) = (vec![0u32; n + 1], vec![0u32; 3 * triangles.len()]);
    triangles.as_flattened().iter().for_each(|&corner| starts[corner as usize] += 1);
    (0..n).for_each(|i| starts[i + 1] += starts[i]);
    for (slot, &corner) in triangles.as_flattened().iter().enumerate().rev() {
        starts[corner as usize] -= 1;
        around[starts[corner as usize] as usize] = (slot / 3) as u32;
    }
    let (faces, starts, around) = (contest.upload(&triangles)?, contest.upload(&starts)?, contest.upload(&around)?);
    let normals = contest.random(n)?;
    let (params, work) = (params![points, faces, starts, around, normals, n], Work { bytes: 76 * n, flops: 117 * n });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |normals: &mut [[f32; 3]]| {
        let points = points.host();
        normals.fill([0.0; 3]);
        for corners in triangles.iter().map(|face| face.map(|corner| corner as usize)) {
            let normal = kernels::face_normal(corners.map(|corner| points[corner]));
            for corner in corners {
                normals[corner] = array::from_fn(|axis| normals[corner][axis] + normal[axis]);
            }
        }
        for normal in normals {
            let length = normal[0].hypot(normal[1]).hypot(normal[2]);
            *normal = normal.map(|part| part / length);
        }
    };
    contest.run(
        plan,
        normals,
        |normals, to| {
            to.launch(kernels::vertex_normals(&points.ours, &faces.ours, &starts.ours, &around.ours, normals))
        },
        reference,
    )
}

fn ising_sweep(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((1024, 2048), (21, 14));
    let (n, beta) = (width * height, 0.44f32);
    let spin = |_, rng: &mut fastrand::Rng| if rng.bool() { 1i8 } else { -1 };
    let (others, spins) = (contest.generate(n, spin)?, contest.generate(n, spin)?);
    let chances = contest.random_in(0.0..1.0, n)?;
    let (params, work) = (params![others, chances, spins, width, height, beta], Work { bytes: 7 * n, flops: 2 * n });
    let plan = Plan { size: extent([2 * width, height]), threads: Threads::plane(width, height), params, work };
    let reference = |spins: &mut [i8]| {
        let (others, chances) = (others.host(), chances.host());
        for i in 0..n {
            let (x, y) = (i % width, i / width);
            let side = y * width + (x + width + 2 * (y % 2) - 1) % width;
            let field: i8 = [i, (i + width) % n, (i + n - width) % n, side].map(|j| others[j]).iter().sum();
            if chances[i] < (-2.0 * beta * f32::from(field * spins[i])).exp() {
                spins[i] = -spins[i];
            }
        }
    };
    contest.agreement = Agreement::Mostly;
    contest.run(
        plan,
        spins,
        |spins, to| to.launch(kernels::ising_sweep(&others.ours, &chances.ours, spins, width, height, beta)),
        reference,
    )
}

fn coulomb_grid(contest: &mut Contest) -> Result<Outcome> {
    let (width, height, len) = contest.size((720, 720, 2500), (21, 18, 300));
    let (n, spacing) = (width * height, 0.125f32);
    let side = width as f32 * spacing;
    let atoms = contest
        .generate(len, |_, rng| Vec4([side * rng.f32(), side * rng.f32(), 1.0 + 20.0 * rng.f32(), f32::random(rng)]))?;
    let potential = contest.random(n)?;
    let work = Work { bytes: 4 * n + 16 * len, flops: 10 * n * len };
    let threads = Threads::fixed([width, height].map(|axis: usize| axis.div_ceil(16)), [16, 16]);
    let params = params![atoms, potential, width, height, spacing, len];
    let plan = Plan { size: extent([width, height, len]), threads, params, work };
    let reference = |potential: &mut [f32]| {
        let atoms = atoms.host();
        for i in 0..n {
            let (px, py) = ((i % width) as f32 * spacing, (i / width) as f32 * spacing);
            potential[i] = atoms.iter().map(|&Vec4([x, y, z, charge])| charge / (px - x).hypot(py - y).hypot(z)).sum();
        }
    };
    contest.run(
        plan,
        potential,
        |potential, to| to.launch(kernels::coulomb_grid(&atoms.ours, potential, width, height, spacing)),
        reference,
    )
}
