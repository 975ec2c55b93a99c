//! Kernels of finite elements, finite volumes, power grids and robotics.

use std::array;

use self::kernels::{Admittance, Bus, Sphere, Tetrahedron};
use super::*;

family!("engineering.cu":
    neo_hookean FromData, hllc_residual FromData, power_mismatch FromData, arm_collision FromLaunch);

pub mod kernels {
    use std::array;

    use kernel_runtime::prelude::*;

    use self::gas::State;

    #[device]
    pub fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
        a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    }

    #[device]
    pub fn cross(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
        [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
    }

    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct Tetrahedron {
        pub nodes: [u32; 4],
        /// These are the gradients, at rest, of the shape functions of the last three nodes.
        pub gradients: [[f32; 3]; 3],
        pub volume: f32,
        pub mu: f32,
        pub lambda: f32,
    }

    /// Gives the first Piola-Kirchhoff stress of a compressible neo-Hookean solid at the deformation gradient `f`.
    #[device]
    pub fn piola_stress(f: [[f32; 3]; 3], mu: f32, lambda: f32) -> [[f32; 3]; 3] {
        let cofactors = [cross(f[1], f[2]), cross(f[2], f[0]), cross(f[0], f[1])];
        let jacobian = dot(f[0], cofactors[0]);
        let pressure = (lambda * jacobian.ln() - mu) / jacobian;
        array::from_fn(|i| array::from_fn(|j| mu * f[i][j] + pressure * cofactors[i][j]))
    }

    /// Computes the elastic forces of each linear tetrahedron on its four nodes.
    #[kernel]
    pub fn neo_hookean(elements: &[Tetrahedron], positions: &[[f32; 3]], forces: &mut [[[f32; 3]; 4]]) {
        let e = global_idx().x;
        let Some(element) = elements.get(e) else { return };
        let [origin, corners @ ..] = element.nodes.map(|node| positions[node as usize]);
        let mut deformation = [[0.0; 3]; 3];
        for (corner, gradient) in corners.iter().zip(&element.gradients) {
            for i in 0..3 {
                for j in 0..3 {
                    deformation[i][j] += (corner[i] - origin[i]) * gradient[j];
                }
            }
        }
        let stress = piola_stress(deformation, element.mu, element.lambda);
        let [a, b, c] = element.gradients.map(|gradient| stress.map(|row| -element.volume * dot(row, gradient)));
        forces[e] = [array::from_fn(|i| -(a[i] + b[i] + c[i])), a, b, c];
    }

    #[device]
    pub mod gas {
        use super::dot;

        const GAMMA: f32 = 1.4;

        /// This is the state of an ideal gas, whose `energy` is the total in a unit of volume.
        #[derive(Clone, Copy)]
        pub struct State {
            density: f32,
            velocity: [f32; 3],
            energy: f32,
            pressure: f32,
            sound: f32,
        }

        impl State {
            pub fn new(conserved: [f32; 5]) -> Self {
                let [density, x, y, z, energy] = conserved;
                let inverse = density.recip();
                let velocity = [x * inverse, y * inverse, z * inverse];
                let pressure = (GAMMA - 1.0) * (energy - 0.5 * density * dot(velocity, velocity));
                Self { density, velocity, energy, pressure, sound: (GAMMA * pressure * inverse).sqrt() }
            }

            /// Gives the ghost state behind a slip wall.
            pub fn mirrored(self, normal: [f32; 3]) -> Self {
                let speed = dot(self.velocity, normal);
                Self { velocity: std::array::from_fn(|i| self.velocity[i] - 2.0 * speed * normal[i]), ..self }
            }

            /// Gives the HLLC flux from this state to `right`, through a face with this unit normal.
            pub fn flux(self, right: Self, normal: [f32; 3]) -> [f32; 5] {
                let (ul, ur) = (dot(self.velocity, normal), dot(right.velocity, normal));
                let (sl, sr) = ((ul - self.sound).min(ur - right.sound), (ul + self.sound).max(ur + right.sound));
                let (ml, mr) = (self.density * (sl - ul), right.density * (sr - ur));
                let contact = (right.pressure - self.pressure + ml * ul - mr * ur) / (ml - mr);
                let (side, u, wave) = if contact >= 0.0 { (self, ul, sl.min(0.0)) } else { (right, ur, sr.max(0.0)) };
                let Self { density, velocity, energy, pressure, .. } = side;
                let mass = density * u;
                let [x, y, z] = std::array::from_fn(|i| mass * velocity[i] + pressure * normal[i]);
                let mut flux = [mass, x, y, z, (energy + pressure) * u];
                if wave != 0.0 {
                    let (ratio, jump) = ((wave - u) / (wave - contact), contact - u);
                    flux[0] += wave * density * (ratio - 1.0);
                    for i in 0..3 {
                        flux[i + 1] += wave * density * (ratio * (velocity[i] + jump * normal[i]) - velocity[i]);
                    }
                    flux[4] += wave * (ratio * (energy + jump * (density * contact + pressure / (wave - u))) - energy);
                }
                flux
            }
        }
    }

    /// This stands for the neighbour behind a wall.
    #[device]
    pub const WALL: i32 = -1;

    /// This stands for the neighbour outside the mesh, which is the free stream.
    #[device]
    pub const FAR_FIELD: i32 = -2;

    #[device]
    pub const FREE_STREAM: [f32; 5] = [1.0, 0.8, 0.0, 0.0, 2.1];

    /// Sums the fluxes of Euler's equations into each cell of an unstructured mesh. The length of a normal is the
    /// area of its face.
    #[kernel]
    pub fn hllc_residual(
        states: &Tensor<f32, 2>,
        neighbours: &Tensor<i32, 2>,
        normals: &Tensor<f32, 3>,
        residuals: &mut Tensor<f32, 2>,
    ) {
        let cell = global_idx().x;
        let [faces, cells] = neighbours.shape();
        if cell >= cells {
            return;
        }
        let state_of = |cell: usize| State::new(array::from_fn(|variable| states[[variable, cell]]));
        let inside = state_of(cell);
        let mut residual = [0.0; 5];
        for face in 0..faces {
            let normal: [f32; 3] = array::from_fn(|axis| normals[[face, axis, cell]]);
            let area = dot(normal, normal).sqrt();
            let inverse = area.recip();
            let unit = normal.map(|part| part * inverse);
            let outside = match neighbours[[face, cell]] {
                WALL => inside.mirrored(unit),
                FAR_FIELD => State::new(FREE_STREAM),
                other => state_of(other as usize),
            };
            for (sum, flux) in residual.iter_mut().zip(inside.flux(outside, unit)) {
                *sum -= area * flux;
            }
        }
        for (variable, sum) in residual.into_iter().enumerate() {
            residuals[[variable, cell]] = sum;
        }
    }

    /// A bus has a voltage in polar form, and the active and reactive power that it is scheduled to inject.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct Bus {
        pub magnitude: f64,
        pub angle: f64,
        pub active: f64,
        pub reactive: f64,
    }

    /// This is an entry in a row of the bus admittance matrix.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    pub struct Admittance {
        pub conductance: f64,
        pub susceptance: f64,
        pub bus: u32,
    }

    #[device]
    pub const LOAD: u8 = 1;

    #[device]
    pub const GENERATOR: u8 = 2;

    #[device]
    pub const SLACK: u8 = 3;

    /// Computes the mismatches of active and reactive power that Newton's method for an AC power flow drives to zero.
    #[kernel]
    pub fn power_mismatch(buses: &[Bus], kinds: &[u8], rows: &[u32], entries: &[Admittance], out: &mut [[f64; 2]]) {
        let i = global_idx().x;
        let Some(bus) = buses.get(i) else { return };
        if kinds[i] == SLACK {
            out[i] = [0.0; 2];
            return;
        }
        let (mut p, mut q) = (0.0, 0.0);
        for entry in &entries[rows[i] as usize..rows[i + 1] as usize] {
            let other = &buses[entry.bus as usize];
            let (sin, cos) = (bus.angle - other.angle).sin_cos();
            p += other.magnitude * (entry.conductance * cos + entry.susceptance * sin);
            q += other.magnitude * (entry.conductance * sin - entry.susceptance * cos);
        }
        let reactive = if kinds[i] == GENERATOR { 0.0 } else { bus.magnitude * q - bus.reactive };
        out[i] = [bus.magnitude * p - bus.active, reactive];
    }

    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct Sphere {
        pub centre: [f32; 3],
        pub radius: f32,
    }

    /// A link has Craig's Denavit-Hartenberg parameters, and the radius of the sphere around its origin.
    #[device]
    #[derive(Clone, Copy)]
    pub struct Link {
        pub length: f32,
        pub offset: f32,
        pub sin_twist: f32,
        pub cos_twist: f32,
        pub radius: f32,
    }

    #[device]
    pub const ARM: [Link; 7] = [
        Link { length: 0.0, offset: 0.333, sin_twist: 0.0, cos_twist: 1.0, radius: 0.09 },
        Link { length: 0.0, offset: 0.0, sin_twist: -1.0, cos_twist: 0.0, radius: 0.09 },
        Link { length: 0.0, offset: 0.316, sin_twist: 1.0, cos_twist: 0.0, radius: 0.08 },
        Link { length: 0.0825, offset: 0.0, sin_twist: 1.0, cos_twist: 0.0, radius: 0.08 },
        Link { length: -0.0825, offset: 0.384, sin_twist: -1.0, cos_twist: 0.0, radius: 0.07 },
        Link { length: 0.0, offset: 0.0, sin_twist: 1.0, cos_twist: 0.0, radius: 0.07 },
        Link { length: 0.088, offset: 0.107, sin_twist: 1.0, cos_twist: 0.0, radius: 0.06 },
    ];

    /// Turns two perpendicular axes in their plane, from the first towards the second.
    #[device]
    pub fn turn(a: [f32; 3], b: [f32; 3], sin: f32, cos: f32) -> ([f32; 3], [f32; 3]) {
        (array::from_fn(|i| cos * a[i] + sin * b[i]), array::from_fn(|i| cos * b[i] - sin * a[i]))
    }

    /// Gives CHOMP's cost of a clearance, which is zero beyond the margin, quadratic within it and linear in contact.
    #[device]
    pub fn penalty(clearance: f32, margin: f32) -> f32 {
        if clearance >= margin {
            0.0
        } else if clearance < 0.0 {
            0.5 * margin - clearance
        } else {
            (margin - clearance).powi(2) / (2.0 * margin)
        }
    }

    /// Computes the forward kinematics of each pose of a seven-jointed arm, and its cost of coming near obstacles.
    #[kernel]
    pub fn arm_collision(angles: &Tensor<f32, 2>, obstacles: &[Sphere], costs: &mut [f32], margin: f32) {
        let pose = global_idx().x;
        let Some(total) = costs.get_mut(pose) else { return };
        let (mut x, mut y, mut z) = ([1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]);
        let (mut origin, mut cost) = ([0.0_f32; 3], 0.0);
        for (joint, link) in ARM.iter().enumerate() {
            (y, z) = turn(y, z, link.sin_twist, link.cos_twist);
            origin = array::from_fn(|i| origin[i] + link.length * x[i] + link.offset * z[i]);
            let (sin, cos) = angles[[joint, pose]].sin_cos();
            (x, y) = turn(x, y, sin, cos);
            let clearances = obstacles.iter().map(|obstacle| {
                let apart = array::from_fn(|i| origin[i] - obstacle.centre[i]);
                dot(apart, apart).sqrt() - obstacle.radius
            });
            cost += penalty(clearances.fold(f32::INFINITY, f32::min) - link.radius, margin);
        }
        *total = cost;
    }
}

fn neo_hookean(contest: &mut Contest) -> Result<Outcome> {
    /// Each cube is cut into six tetrahedra, which follow its edges in these orders.
    const PATHS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let cubes = contest.size(70, 4);
    let (n, side) = (6 * cubes * cubes * cubes, cubes + 1);
    let strides = [1, side, side * side];
    let positions = contest
        .generate(side * side * side, |i, rng| strides.map(|step| (i / step % side) as f32 + 0.1 * f32::random(rng)))?;
    let elements = contest.generate(n, |e, rng| {
        let (cube, path) = (e / 6, PATHS[e % 6]);
        let first = cube % cubes + cube / cubes % cubes * side + cube / (cubes * cubes) * side * side;
        let nodes = array::from_fn(|k| (first + path[..k].iter().map(|&axis| strides[axis]).sum::<usize>()) as u32);
        let gradient = |k: usize| array::from_fn(|i| f32::from(path[k] == i) - f32::from(path.get(k + 1) == Some(&i)));
        let (mu, lambda) = (1.0 + rng.f32(), 2.0 + rng.f32());
        Tetrahedron { nodes, gradients: array::from_fn(gradient), volume: 1.0 / 6.0, mu, lambda }
    })?;
    let forces = contest.random::<[[f32; 3]; 4]>(n)?;
    let work = Work { bytes: 112 * n + 12 * side * side * side, flops: 190 * n };
    let plan =
        Plan { size: count(n), threads: Threads::line(n), params: params![elements, positions, forces, n], work };
    let reference = |forces: &mut [[[f32; 3]; 4]]| {
        let positions = positions.host();
        for (forces, Tetrahedron { nodes, gradients: [a, b, c], volume, mu, lambda }) in
            forces.iter_mut().zip(elements.host())
        {
            let gradients = [array::from_fn(|j| -a[j] - b[j] - c[j]), a, b, c];
            let entry = |i: usize, j: usize| (0..4).map(|k| positions[nodes[k] as usize][i] * gradients[k][j]).sum();
            let stress = kernels::piola_stress(array::from_fn(|i| array::from_fn(|j| entry(i, j))), mu, lambda);
            *forces = gradients.map(|gradient| stress.map(|row| -volume * kernels::dot(row, gradient)));
        }
    };
    contest.run(
        plan,
        forces,
        |forces, to| to.launch(kernels::neo_hookean(&elements.ours, &positions.ours, forces)),
        reference,
    )
}

fn hllc_residual(contest: &mut Contest) -> Result<Outcome> {
    let (n, faces) = (contest.size(1_usize << 21, 301), 4);
    // The pressure is positive, and some faces see supersonic flow.
    let states = contest.generate(5 * n, |i, rng| match i / n {
        0 => 1.0 + 0.2 * rng.f32(),
        4 => 2.5 + 0.5 * rng.f32(),
        _ => f32::random(rng),
    })?;
    // The cells are numbered so that neighbours are near.
    let neighbours = contest.generate(faces * n, |i, rng| match rng.u32(..100) {
        0 => kernels::WALL,
        1 => kernels::FAR_FIELD,
        _ => ((i % n + [1, n - 16, 128, n - 144][i / n] + rng.usize(..16)) % n) as i32,
    })?;
    let normals =
        contest.generate(3 * faces * n, |_, rng| (0.1 + rng.f32()) * if rng.bool() { 1.0_f32 } else { -1.0 })?;
    let out = contest.random::<f32>(5 * n)?;
    let (params, work) = (params![states, neighbours, normals, out, faces, n], Work { bytes: 104 * n, flops: 500 * n });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |out: &mut [f32]| {
        let (states, neighbours, normals) = (states.host(), neighbours.host(), normals.host());
        let state = |cell: usize| kernels::gas::State::new(array::from_fn(|k| states[k * n + cell]));
        out.fill(0.0);
        for (i, other) in neighbours.into_iter().enumerate() {
            let (face, cell) = (i / n, i % n);
            let normal = array::from_fn(|axis| normals[(3 * face + axis) * n + cell]);
            let area = kernels::dot(normal, normal).sqrt();
            let unit = normal.map(|part| part / area);
            let outside = match other {
                kernels::WALL => state(cell).mirrored(unit),
                kernels::FAR_FIELD => kernels::gas::State::new(kernels::FREE_STREAM),
                _ => state(other as usize),
            };
            state(cell).flux(outside, unit).iter().enumerate().for_each(|(k, flux)| out[k * n + cell] -= area * flux);
        }
    };
    contest.run(
        plan,
        out,
        |out, to| {
            let (states, neighbours) = (states.ours.view([5, n])?, neighbours.ours.view([faces, n])?);
            let normals = normals.ours.view([faces, 3, n])?;
            to.launch(kernels::hllc_residual(&states, &neighbours, &normals, &mut out.view_mut([5, n])?))
        },
        reference,
    )
}

fn power_mismatch(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(70_000, 301);
    let (mut rows, mut entries) = (vec![0], Vec::new());
    for i in 0..n {
        let rng = &mut contest.rng;
        let mut own = Admittance { conductance: 0.0, susceptance: 0.0, bus: i as u32 };
        // Most buses have few lines, and some are hubs.
        let lines = if rng.u32(..20) == 0 { rng.usize(5..12) } else { rng.usize(1..4) };
        for _ in 0..lines {
            let (conductance, susceptance) = (-1.0 - 3.0 * rng.f64(), 5.0 + 15.0 * rng.f64());
            entries.push(Admittance { conductance, susceptance, bus: ((i + rng.usize(1..200)) % n) as u32 });
            own.conductance -= conductance;
            own.susceptance -= susceptance;
        }
        entries.push(own);
        rows.push(entries.len() as u32);
    }
    let work = Work { bytes: 53 * n + 24 * entries.len(), flops: 0 };
    let (rows, entries) = (contest.upload(&rows)?, contest.upload(&entries)?);
    let buses = contest.generate(n, |_, rng| {
        let [magnitude, angle, active, reactive] = <[f64; 4]>::random(rng);
        Bus { magnitude: 1.0 + 0.05 * magnitude, angle: 0.3 * angle, active, reactive }
    })?;
    let kinds = contest.generate(n, |i, rng| match (i, rng.u32(..7)) {
        (0, _) => kernels::SLACK,
        (_, 0) => kernels::GENERATOR,
        _ => kernels::LOAD,
    })?;
    let out = contest.random::<[f64; 2]>(n)?;
    let params = params![buses, kinds, rows, entries, out, n];
    let reference = |out: &mut [[f64; 2]]| {
        use kernel_runtime::Complex64;
        let (buses, kinds, rows, entries) = (buses.host(), kinds.host(), rows.host(), entries.host());
        let voltage = |i: usize| Complex64::from_polar(buses[i].magnitude, buses[i].angle);
        for i in 0..n {
            let row = entries[rows[i] as usize..rows[i + 1] as usize].iter();
            let current: Complex64 =
                row.map(|y| Complex64::new(y.conductance, y.susceptance) * voltage(y.bus as usize)).sum();
            let excess = voltage(i) * current.conj() - Complex64::new(buses[i].active, buses[i].reactive);
            out[i] = match kinds[i] {
                kernels::SLACK => [0.0; 2],
                kernels::GENERATOR => [excess.re, 0.0],
                _ => [excess.re, excess.im],
            };
        }
    };
    contest.run(
        Plan { size: format!("{n} buses"), threads: Threads::line(n), params, work },
        out,
        |out, to| to.launch(kernels::power_mismatch(&buses.ours, &kinds.ours, &rows.ours, &entries.ours, out)),
        reference,
    )
}

fn arm_collision(contest: &mut Contest) -> Result<Outcome> {
    let ((n, m), joints, margin) = (contest.size((1 << 19, 48), (301, 21)), kernels::ARM.len(), 0.1_f32);
    let (angles, costs) = (contest.random_in(-2.8..2.8, joints * n)?, contest.random::<f32>(n)?);
    let obstacles = contest.generate(m, |_, rng| {
        let [x, y, z] = <[f32; 3]>::random(rng);
        Sphere { centre: [0.9 * x, 0.9 * y, 0.5 + 0.6 * z], radius: 0.03 + 0.1 * rng.f32() }
    })?;
    let work = Work { bytes: 4 * (joints + 1) * n, flops: joints * (55 + 11 * m) * n };
    let params = params![angles, obstacles, costs, n, m, margin];
    let reference = |costs: &mut [f32]| {
        let (angles, obstacles) = (angles.host(), obstacles.host());
        for (pose, cost) in costs.iter_mut().enumerate() {
            let mut frame = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0_f32]];
            *cost = 0.0;
            for (joint, link) in kernels::ARM.iter().enumerate() {
                let ((s, c), st, ct) = (angles[joint * n + pose].sin_cos(), link.sin_twist, link.cos_twist);
                let step = [
                    [c, -s, 0.0, link.length],
                    [s * ct, c * ct, -st, -st * link.offset],
                    [s * st, c * st, ct, ct * link.offset],
                    [0.0, 0.0, 0.0, 1.0],
                ];
                frame = frame.map(|row| array::from_fn(|j| (0..4).map(|k| row[k] * step[k][j]).sum()));
                let distance = |to: [f32; 3]| (0..3).map(|i| (frame[i][3] - to[i]).powi(2)).sum::<f32>().sqrt();
                let clearances = obstacles.iter().map(|sphere| distance(sphere.centre) - sphere.radius - link.radius);
                *cost += clearances.map(|clearance| kernels::penalty(clearance, margin)).fold(0.0, f32::max);
            }
        }
    };
    contest.run(
        Plan { size: extent([n, m]), threads: Threads::line(n), params, work },
        costs,
        |costs, to| to.launch(kernels::arm_collision(&angles.ours.view([joints, n])?, &obstacles.ours, costs, margin)),
        reference,
    )
}
