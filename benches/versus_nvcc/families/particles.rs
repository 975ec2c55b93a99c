//! Molecular dynamics and particle methods.

use super::*;
use kernels::model::{Bond, Particle};

family!("particles.cu": lj_forces FromData, bond_forces FromData, boris_push FromData, sph_density FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;
    use model::{Bond, Particle, dot, separation};

    #[device]
    pub mod model {
        use kernel_runtime::prelude::*;

        #[derive(Clone, Copy, Element)]
        #[repr(C)]
        pub struct Bond {
            pub from: u32,
            pub to: u32,
            pub length: f32,
            pub stiffness: f32,
        }

        #[derive(Clone, Copy, Element)]
        #[repr(C, align(16))]
        pub struct Particle {
            pub position: [f32; 3],
            pub charge: f32,
            pub velocity: [f32; 3],
            pub mass: f32,
        }

        pub fn separation(a: [f32; 4], b: [f32; 4]) -> [f32; 3] {
            [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
        }

        pub fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
            a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
        }

        pub fn cross(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
            [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
        }

        impl Particle {
            /// Turns the velocity about a uniform magnetic field, and then drifts.
            pub fn push(&mut self, field: [f32; 3], dt: f32) {
                let half_turn = 0.5 * dt * self.charge / self.mass;
                let t = field.map(|b| b * half_turn);
                let first = cross(self.velocity, t);
                let second = cross(std::array::from_fn(|k| self.velocity[k] + first[k]), t);
                let scale = 2.0 / (1.0 + dot(t, t));
                for k in 0..3 {
                    self.velocity[k] += scale * second[k];
                    self.position[k] += dt * self.velocity[k];
                }
            }
        }
    }

    /// Lennard-Jones force and energy, from a neighbour list with a column for each atom.
    #[kernel]
    pub fn lj_forces(atoms: &[[f32; 4]], counts: &[u32], list: &Tensor<u32, 2>, out: &mut [[f32; 4]], cutoff2: f32) {
        let i = global_idx().x;
        let Some(&atom) = atoms.get(i) else { return };
        let mut sum = [0.0; 4];
        for slot in 0..counts[i] as usize {
            let d = separation(atom, atoms[list[[slot, i]] as usize]);
            let r2 = dot(d, d);
            if r2 >= cutoff2 {
                continue;
            }
            let inverse2 = r2.recip();
            let inverse6 = inverse2 * inverse2 * inverse2;
            let force = 48.0 * inverse6 * (inverse6 - 0.5) * inverse2;
            for k in 0..3 {
                sum[k] += force * d[k];
            }
            sum[3] += 2.0 * inverse6 * (inverse6 - 1.0);
        }
        out[i] = sum;
    }

    /// Adds each harmonic bond's force to both of its atoms.
    #[kernel]
    pub fn bond_forces(bonds: &[Bond], atoms: &[[f32; 4]], forces: &[Atomic<f32>]) {
        if let Some(bond) = bonds.get(global_idx().x) {
            let (from, to) = (bond.from as usize, bond.to as usize);
            let d = separation(atoms[to], atoms[from]);
            let r = dot(d, d).sqrt();
            let pull = bond.stiffness * (r - bond.length) / r;
            for (k, d) in d.into_iter().enumerate() {
                forces[3 * from + k].fetch_add(pull * d, Relaxed);
                forces[3 * to + k].fetch_add(-pull * d, Relaxed);
            }
        }
    }

    /// Moves charged particles in place, by Boris's scheme.
    #[kernel]
    pub fn boris_push(particles: &mut [Particle], bx: f32, by: f32, bz: f32, dt: f32) {
        if let Some(particle) = particles.get_mut(global_idx().x) {
            particle.push([bx, by, bz], dt);
        }
    }

    /// A warp sums a particle's density over the 27 unit cells around it. Particles are sorted by cell.
    #[kernel(block = 128)]
    pub fn sph_density(points: &[[f32; 4]], starts: &[u32], density: &mut [f32], side: usize) {
        let (i, lane) = (global_idx().x / 32, thread_idx().x % 32);
        if i >= points.len() {
            return;
        }
        let me = points[i];
        let span = |at: f32| (at as usize).saturating_sub(1)..(at as usize + 2).min(side);
        let xs = span(me[0]);
        let mut sum = 0.0;
        for z in span(me[2]) {
            for y in span(me[1]) {
                let row = (z * side + y) * side;
                let nearby = &points[starts[row + xs.start] as usize..starts[row + xs.end] as usize];
                for &other in nearby.iter().skip(lane).step_by(32) {
                    let d = separation(me, other);
                    sum += other[3] * (1.0 - dot(d, d)).max(0.0).powi(3);
                }
            }
        }
        let total: f32 = warp::sum(sum);
        if lane == 0 {
            density[i] = 1.5667 * total;
        }
    }
}

impl Sample for Particle {
    fn random(rng: &mut fastrand::Rng) -> Self {
        let (position, velocity) = (Sample::random(rng), Sample::random(rng));
        Self { position, charge: f32::random(rng), velocity, mass: 1.0 + rng.f32() }
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        [self.position, self.velocity].numbers().chain([self.charge, self.mass].numbers())
    }
}

/// The coordinates of site `i` in a cube.
fn site(i: usize, side: usize) -> [usize; 3] {
    [i % side, i / side % side, i / (side * side)]
}

/// Atoms that are shaken a little from the sites of a cubic lattice.
fn lattice(contest: &mut Contest, side: usize) -> Result<Data<[f32; 4]>> {
    contest.generate(side.pow(3), |i, rng| {
        let [x, y, z] = site(i, side).map(|at| 1.1 * at as f32 + 0.1 * rng.f32());
        [x, y, z, 0.0]
    })
}

fn lj_forces(contest: &mut Contest) -> Result<Outcome> {
    let side: usize = contest.size(80, 6);
    let (n, cutoff2) = (side.pow(3), 6.25f32);
    let cube = (0..125).map(|k| site(k, 5).map(|at| at as isize - 2));
    let offsets: Vec<_> = cube.filter(|d| (1..=6).contains(&d.iter().map(|d| d * d).sum::<isize>())).collect();
    let slots = offsets.len();
    // The lists wrap around the cube, and the cutoff then drops the far atoms.
    let list = contest.generate(slots * n, |at, _| {
        let (from, by) = (site(at % n, side), offsets[at / n]);
        let [x, y, z] = [0, 1, 2].map(|k| (from[k] + side).wrapping_add_signed(by[k]) % side);
        ((z * side + y) * side + x) as u32
    })?;
    let (atoms, counts) = (lattice(contest, side)?, contest.generate(n, |_, rng| slots as u32 - rng.u32(0..9))?);
    let out = contest.random(n)?;
    let work = Work { bytes: (20 + 4 * slots) * n, flops: 20 * slots * n };
    let params = params![atoms, counts, list, out, n, cutoff2];
    let plan = Plan { size: extent([n, slots]), threads: Threads::line(n), params, work };
    let reference = |out: &mut [[f32; 4]]| {
        let (atoms, counts, list) = (atoms.host(), counts.host(), list.host());
        for i in 0..n {
            out[i] = [0.0; 4];
            for slot in 0..counts[i] as usize {
                let d = kernels::model::separation(atoms[i], atoms[list[slot * n + i] as usize]);
                let r2 = kernels::model::dot(d, d);
                if r2 < cutoff2 {
                    (0..3).for_each(|k| out[i][k] += (48.0 * r2.powi(-7) - 24.0 * r2.powi(-4)) * d[k]);
                    out[i][3] += 2.0 * (r2.powi(-6) - r2.powi(-3));
                }
            }
        }
    };
    // A rounding can put a pair on either side of the cutoff.
    contest.agreement = Agreement::OnAverage;
    contest.run(
        plan,
        out,
        |out, to| to.launch(kernels::lj_forces(&atoms.ours, &counts.ours, &list.ours.view([slots, n])?, out, cutoff2)),
        reference,
    )
}

fn bond_forces(contest: &mut Contest) -> Result<Outcome> {
    let side: usize = contest.size(64, 7);
    let n = side.pow(3);
    let len = n - side * side;
    let bonds = contest.generate(len, |i, rng| {
        let to = (i + [1, side, side * side][rng.usize(..3)]) as u32;
        Bond { from: i as u32, to, length: 0.5 + rng.f32(), stiffness: 1.0 + rng.f32() }
    })?;
    let (atoms, forces) = (lattice(contest, side)?, contest.random(3 * n)?);
    let work = Work { bytes: 16 * len + 40 * n, flops: 21 * len };
    let plan = Plan { size: count(len), threads: Threads::line(len), params: params![bonds, atoms, forces, len], work };
    let reference = |forces: &mut [f32]| {
        let atoms = atoms.host();
        for Bond { from, to, length, stiffness } in bonds.host() {
            let d = kernels::model::separation(atoms[to as usize], atoms[from as usize]);
            let pull = stiffness * (1.0 - length / kernels::model::dot(d, d).sqrt());
            for k in 0..3 {
                forces[3 * from as usize + k] += pull * d[k];
                forces[3 * to as usize + k] -= pull * d[k];
            }
        }
    };
    contest.run(plan, forces, |forces, to| to.launch(kernels::bond_forces(&bonds.ours, &atoms.ours, forces)), reference)
}

fn boris_push(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(6_000_000, 1001);
    let (particles, [bx, by, bz], dt) = (contest.random::<Particle>(n)?, [0.3f32, -0.7, 2.0], 0.1f32);
    let (params, work) = (params![particles, n, bx, by, bz, dt], Work { bytes: 56 * n, flops: 46 * n });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |all: &mut [Particle]| all.iter_mut().for_each(|particle| particle.push([bx, by, bz], dt));
    contest.run(plan, particles, |all, to| to.launch(kernels::boris_push(all, bx, by, bz, dt)), reference)
}

fn sph_density(contest: &mut Contest) -> Result<Outcome> {
    let side: usize = contest.size(32, 3);
    let (mut cells, mut starts) = (Vec::new(), vec![0u32]);
    for cell in 0..side.pow(3) {
        cells.extend(std::iter::repeat_n(cell, contest.rng.usize(8..24)));
        starts.push(cells.len() as u32);
    }
    let n = cells.len();
    let points = contest.generate(n, |i, rng| {
        let [x, y, z] = site(cells[i], side).map(|at| at as f32 + 0.999 * rng.f32());
        [x, y, z, 0.5 + rng.f32()]
    })?;
    let (starts, density) = (contest.upload(&starts)?, contest.random(n)?);
    let (params, work) = (params![points, starts, density, n, side], Work { bytes: 20 * n, flops: 14 * 400 * n });
    let plan = Plan { size: count(n), threads: Threads::fixed([n.div_ceil(4), 1], [128, 1]), params, work };
    let reference = |density: &mut [f32]| {
        let points = points.host();
        for i in 0..n {
            let share = |&other: &[f32; 4]| {
                let d = kernels::model::separation(points[i], other);
                other[3] * (1.0 - kernels::model::dot(d, d)).max(0.0).powi(3)
            };
            density[i] = 1.5667 * points.iter().map(share).sum::<f32>();
        }
    };
    contest.run(
        plan,
        density,
        |density, to| to.launch(kernels::sph_density(&points.ours, &starts.ours, density, side)),
        reference,
    )
}
