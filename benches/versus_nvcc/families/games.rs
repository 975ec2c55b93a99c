//! Kernels from real-time graphics, game physics, animation and texture tools.

use std::array;

use fastrand::Rng;
use kernel_runtime::prelude::device;

use self::{
    geometry::{Quaternion, Vec3},
    kernels::{Character, Light, Link, MAX_LIGHTS, Particle, Surface, TILE},
};
use super::*;

family!("games.cu": bc1_encode FromLaunch, shade_tiles FromData, cloth_links FromData, sample_clips FromData);

#[device]
pub mod geometry {
    use std::ops::{Add, Mul, Sub};

    use kernel_runtime::prelude::*;

    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    pub struct Vec3 {
        pub x: f32,
        pub y: f32,
        pub z: f32,
    }

    impl Vec3 {
        pub fn new(x: f32, y: f32, z: f32) -> Self {
            Self { x, y, z }
        }

        pub fn dot(self, other: Self) -> f32 {
            self.x * other.x + self.y * other.y + self.z * other.z
        }

        pub fn unit(self) -> Self {
            self * self.dot(self).rsqrt()
        }
    }

    impl Add for Vec3 {
        type Output = Self;

        fn add(self, other: Self) -> Self {
            Self::new(self.x + other.x, self.y + other.y, self.z + other.z)
        }
    }

    impl Sub for Vec3 {
        type Output = Self;

        fn sub(self, other: Self) -> Self {
            Self::new(self.x - other.x, self.y - other.y, self.z - other.z)
        }
    }

    impl Mul<f32> for Vec3 {
        type Output = Self;

        fn mul(self, factor: f32) -> Self {
            Self::new(self.x * factor, self.y * factor, self.z * factor)
        }
    }

    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct Quaternion(pub [f32; 4]);

    impl Quaternion {
        pub fn dot(self, other: Self) -> f32 {
            self.0.iter().zip(&other.0).map(|(a, b)| a * b).sum()
        }

        pub fn unit(self) -> Self {
            let scale = self.dot(self).rsqrt();
            Self(self.0.map(|part| part * scale))
        }

        /// Turns the fraction `t` of the shorter way to `other`. Close rotations are blended linearly.
        pub fn slerp(self, other: Self, t: f32) -> Self {
            let cosine = self.dot(other);
            let (from, to) = if cosine.abs() > 0.9995 {
                (1.0 - t, t)
            } else {
                let angle = cosine.abs().acos();
                (((1.0 - t) * angle).sin(), (t * angle).sin())
            };
            let to = to.copysign(cosine);
            Self(std::array::from_fn(|k| from * self.0[k] + to * other.0[k])).unit()
        }
    }
}

pub mod kernels {
    use kernel_runtime::prelude::*;

    use super::geometry::{Quaternion, Vec3};

    /// Rounds a colour down to 5, 6 and 5 bits, and returns those bits and the colour that they stand for.
    #[device]
    fn quantise([r, g, b]: [i32; 3]) -> (u32, [i32; 3]) {
        let (r, g, b) = (r >> 3, g >> 2, b >> 3);
        (((r << 11) | (g << 5) | b) as u32, [(r << 3) | (r >> 2), (g << 2) | (g >> 4), (b << 3) | (b >> 2)])
    }

    /// Compresses each 4 × 4 pixels to a BC1 block, whose two colours are the corners of their inset bounding box.
    #[kernel]
    pub fn bc1_encode(image: &[[u8; 4]], blocks: &mut [[u32; 2]], columns: usize, rows: usize) {
        let Dim3 { x, y, .. } = global_idx();
        if x >= columns || y >= rows {
            return;
        }
        let pixels: [[i32; 3]; 16] = std::array::from_fn(|k| {
            let [r, g, b, _] = image[(4 * y + k / 4) * 4 * columns + 4 * x + k % 4];
            [r, g, b].map(i32::from)
        });
        let (mut low, mut high) = ([255_i32; 3], [0_i32; 3]);
        for pixel in &pixels {
            for c in 0..3 {
                low[c] = low[c].min(pixel[c]);
                high[c] = high[c].max(pixel[c]);
            }
        }
        let inset = |c: usize| (high[c] - low[c]) >> 4;
        let (first_bits, first) = quantise(std::array::from_fn(|c| high[c] - inset(c)));
        let (second_bits, second) = quantise(std::array::from_fn(|c| low[c] + inset(c)));
        let third = |a: [i32; 3], b: [i32; 3]| -> [i32; 3] { std::array::from_fn(|c| (2 * a[c] + b[c]) / 3) };
        let palette = [first, second, third(first, second), third(second, first)];
        let mut choices = 0;
        for (k, pixel) in pixels.iter().enumerate() {
            let error = |colour: &[i32; 3]| colour.iter().zip(pixel).map(|(a, b)| (a - b).pow(2)).sum::<i32>();
            let nearest = (0..4).min_by_key(|&entry| error(&palette[entry])).unwrap();
            choices |= (nearest as u32) << (2 * k);
        }
        blocks[y * columns + x] = [first_bits | (second_bits << 16), choices];
    }

    /// The pixels on each side of a tile.
    #[device]
    pub const TILE: usize = 16;

    /// The most lights that a scene may have.
    #[device]
    pub const MAX_LIGHTS: usize = 1024;

    /// A point light, in view space.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct Light {
        pub position: Vec3,
        pub radius: f32,
        pub colour: Vec3,
        pub gloss: f32,
    }

    /// A pixel of the geometry buffer.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct Surface {
        pub normal: Vec3,
        pub depth: f32,
    }

    /// Returns the Blinn-Phong light that a point sends to the eye, which lies in the direction `view`.
    #[device]
    pub fn reflected(light: &Light, point: Vec3, normal: Vec3, view: Vec3) -> Option<Vec3> {
        let offset = light.position - point;
        let window = 1.0 - offset.dot(offset) / (light.radius * light.radius);
        if window <= 0.0 {
            return None;
        }
        let direction = offset.unit();
        let facing = normal.dot(direction);
        if facing <= 0.0 {
            return None;
        }
        let highlight = normal.dot((direction + view).unit()).max(0.0).powf(light.gloss);
        Some(light.colour * (window * window * facing * (1.0 + highlight)))
    }

    /// Lists the lights that reach each tile's bounding box, and shades the tile with them. A pixel is `pitch` wide at
    /// a depth of 1.
    #[kernel(block = [TILE, TILE])]
    pub fn shade_tiles(scene: &Tensor<Surface, 2>, lights: &[Light], frame: &mut Tensor<[f32; 4], 2>, pitch: f32) {
        let [nearest, farthest, listed] = shared::<[Atomic<u32>; 3]>();
        let list = shared::<[u32; MAX_LIGHTS]>();
        let t = thread_idx().y * TILE + thread_idx().x;
        if t == 0 {
            nearest.store(u32::MAX, Relaxed);
            farthest.store(0, Relaxed);
            listed.store(0, Relaxed);
        }
        sync_threads();

        let Dim3 { x, y, .. } = global_idx();
        let [height, width] = scene.shape();
        let Surface { normal, depth } = scene[[y.min(height - 1), x.min(width - 1)]];
        // Positive floats are ordered as their bits are.
        nearest.fetch_min(depth.to_bits(), Relaxed);
        farthest.fetch_max(depth.to_bits(), Relaxed);
        sync_threads(); // It orders only atomics, so its loss would be no data race.

        let (near, far) = (f32::from_bits(nearest.load(Relaxed)), f32::from_bits(farthest.load(Relaxed)));
        let slope = |pixel: usize, len: usize| (pixel as f32 - 0.5 * len as f32) * pitch;
        let span = |tile: usize, len: usize| {
            let (from, to) = (slope(tile * TILE, len), slope((tile + 1) * TILE, len));
            ((from * near).min(from * far), (to * near).max(to * far))
        };
        let (across, down) = (span(block_idx().x, width), span(block_idx().y, height));
        let gap = |at: f32, (low, high): (f32, f32)| (low - at).max(at - high).max(0.0);
        for i in (t..lights.len()).step_by(TILE * TILE) {
            let Light { position, radius, .. } = lights[i];
            let away = Vec3::new(gap(position.x, across), gap(position.y, down), gap(position.z, (near, far)));
            if away.dot(away) < radius * radius {
                list[listed.fetch_add(1, Relaxed) as usize] = i as u32;
            }
        }
        sync_threads();

        if x >= width || y >= height {
            return;
        }
        let point = Vec3::new(slope(x, width), slope(y, height), 1.0) * depth;
        let view = point.unit() * -1.0;
        let colour = list[..listed.load(Relaxed) as usize]
            .iter()
            .filter_map(|&i| reflected(&lights[i as usize], point, normal, view))
            .fold(Vec3::new(0.05, 0.05, 0.05), |sum, light| sum + light);
        frame[[y, x]] = [colour.x, colour.y, colour.z, 1.0];
    }

    /// A point of a cloth. A pinned one has an inverse mass of zero.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct Particle {
        pub position: Vec3,
        pub inverse_mass: f32,
    }

    /// A thread of a cloth, which holds two particles at a distance.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    pub struct Link {
        pub ends: [u32; 2],
        pub rest: f32,
        pub compliance: f32,
    }

    /// Projects the distance constraints of one substep of XPBD. No two of the links may share a particle.
    #[kernel]
    pub fn cloth_links(links: &[Link], particles: &mut [Particle], dt: f32) {
        let Some(link) = links.get(global_idx().x) else { return };
        let [i, j] = link.ends.map(|end| end as usize);
        let (a, b) = (particles[i], particles[j]);
        let (offset, mobility) = (b.position - a.position, a.inverse_mass + b.inverse_mass);
        let length = offset.dot(offset).sqrt();
        if mobility == 0.0 || length < 1e-6 {
            return;
        }
        let pull = offset * ((length - link.rest) / (length * (mobility + link.compliance / (dt * dt))));
        particles[i].position = a.position + pull * a.inverse_mass;
        particles[j].position = b.position - pull * b.inverse_mass;
    }

    /// A member of a crowd, with the looping clip that it plays.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    pub struct Character {
        pub clip: u32,
        pub phase: f32,
    }

    /// Finds each joint's rotation between two keyframes. A clip has a track for each joint, with times from 0 to 1.
    #[kernel]
    pub fn sample_clips(
        crowd: &[Character],
        tracks: &[u32],
        times: &[f32],
        keys: &[Quaternion],
        poses: &mut [Quaternion],
        joints: usize,
        now: f32,
    ) {
        let i = global_idx().x;
        let Some(character) = crowd.get(i / joints) else { return };
        let track = character.clip as usize * joints + i % joints;
        let (start, end) = (tracks[track] as usize, tracks[track + 1] as usize);
        let (times, keys) = (&times[start..end], &keys[start..end]);
        let time = (now + character.phase).fract();
        let next = times.partition_point(|&key| key <= time);
        let t = (time - times[next - 1]) / (times[next] - times[next - 1]);
        poses[i] = keys[next - 1].slerp(keys[next], t);
    }
}

impl Sample for Particle {
    fn random(rng: &mut Rng) -> Self {
        Self { position: Vec3::new(f32::random(rng), f32::random(rng), f32::random(rng)), inverse_mass: rng.f32() }
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        [self.position.x, self.position.y, self.position.z, self.inverse_mass].numbers()
    }
}

impl Sample for Quaternion {
    /// Draws a moderate turn, with either sign.
    fn random(rng: &mut Rng) -> Self {
        let [x, y, z] = <[f32; 3]>::random(rng).map(|part| 0.4 * part);
        Self([x, y, z, if rng.bool() { 1.0 } else { -1.0 }]).unit()
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        self.0.numbers()
    }
}

fn bc1_encode(contest: &mut Contest) -> Result<Outcome> {
    let (columns, rows) = contest.size((2048, 1024), (13, 9));
    let (n, width) = (columns * rows, 4 * columns);
    let image = contest.generate(16 * n, |i, rng| {
        let (x, y) = (i % width, i / width);
        [3 * x, 5 * y, x + y, 0].map(|ramp| (ramp % 200) as u8 + rng.u8(..56))
    })?;
    let blocks = contest.random::<[u32; 2]>(n)?;
    let (params, work) = (params![image, blocks, columns, rows], Work { bytes: 72 * n, flops: 0 });
    let plan = Plan { size: extent([width, 4 * rows]), threads: Threads::plane(columns, rows), params, work };
    let reference = |blocks: &mut [[u32; 2]]| {
        let image = image.host();
        for (i, block) in blocks.iter_mut().enumerate() {
            let corner = i / columns * 4 * width + i % columns * 4;
            let pixels: [_; 16] = array::from_fn(|k| image[corner + k / 4 * width + k % 4].map(u32::from));
            let mut errors = [[0; 4]; 16];
            *block = [0, 0];
            for (c, bits, shift) in [(0, 5, 11), (1, 6, 5), (2, 5, 0)] {
                let (low, high) = pixels.iter().fold((255, 0), |(low, high), p| (p[c].min(low), p[c].max(high)));
                let ends = [high - (high - low) / 16, low + (high - low) / 16].map(|end| end >> (8 - bits));
                block[0] |= (ends[0] | (ends[1] << 16)) << shift;
                let [a, b] = ends.map(|end| (end << (8 - bits)) | (end >> (2 * bits - 8)));
                for (entry, level) in [a, b, (2 * a + b) / 3, (a + 2 * b) / 3].into_iter().enumerate() {
                    (0..16).for_each(|k| errors[k][entry] += level.abs_diff(pixels[k][c]).pow(2));
                }
            }
            for k in 0..16 {
                block[1] |= (0..4_u32).min_by_key(|&entry| errors[k][entry as usize]).unwrap() << (2 * k);
            }
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, blocks, |out, to| to.launch(kernels::bc1_encode(&image.ours, out, columns, rows)), reference)
}

fn shade_tiles(contest: &mut Contest) -> Result<Outcome> {
    let (width, height, lamps) = contest.size((2560, 1440, MAX_LIGHTS), (40, 22, 300));
    let (n, shape, pitch) = (width * height, [height, width], 2.0 / width as f32);
    let ray = |i: usize| {
        let slope = |pixel: usize, len: usize| (pixel as f32 - 0.5 * len as f32) * pitch;
        Vec3::new(slope(i % width, width), slope(i / width, height), 1.0)
    };
    let scene = contest.generate(n, |i, rng| Surface {
        normal: Vec3::new(0.5 * f32::random(rng), 0.5 * f32::random(rng), -1.0).unit(),
        depth: 10.0 + 3.0 * (4.0 * ray(i).x).sin() * (5.0 * ray(i).y).cos(),
    })?;
    let lights = contest.generate(lamps, |_, rng| Light {
        position: Vec3::new(12.0 * f32::random(rng), 7.0 * f32::random(rng), 10.0 + 5.0 * f32::random(rng)),
        radius: 1.0 + 1.5 * rng.f32(),
        colour: Vec3::new(rng.f32(), rng.f32(), rng.f32()),
        gloss: 4.0 + 20.0 * rng.f32(),
    })?;
    let frame = contest.random::<[f32; 4]>(n)?;
    let threads = Threads::fixed([width.div_ceil(TILE), height.div_ceil(TILE)], [TILE, TILE]);
    let params = params![scene, lights, frame, pitch, width, height, lamps];
    let plan = Plan { size: extent([width, height]), threads, params, work: Work { bytes: 32 * n, flops: 300 * n } };
    let reference = |frame: &mut [[f32; 4]]| {
        let lights = lights.host();
        for (i, Surface { normal, depth }) in scene.host().into_iter().enumerate() {
            let (point, view) = (ray(i) * depth, ray(i).unit() * -1.0);
            let shares = lights.iter().filter_map(|light| kernels::reflected(light, point, normal, view));
            let Vec3 { x, y, z } = shares.fold(Vec3::new(0.05, 0.05, 0.05), |sum, share| sum + share);
            frame[i] = [x, y, z, 1.0];
        }
    };
    // A light that almost touches a surface magnifies the rounding of its direction.
    contest.agreement = contest.size(Agreement::OnAverage, Agreement::Everywhere);
    contest.run(
        plan,
        frame,
        |frame, to| {
            to.launch(kernels::shade_tiles(&scene.ours.view(shape)?, &lights.ours, &mut frame.view_mut(shape)?, pitch))
        },
        reference,
    )
}

fn cloth_links(contest: &mut Contest) -> Result<Outcome> {
    let (side, dt) = (contest.size(768, 26), 1e-3_f32);
    let (n, spacing) = (side * side / 2, 1.0 / side as f32);
    // The cloth hangs from its first row, and these links join each even row to the next.
    let particles = contest.generate(2 * n, |i, rng| {
        let Particle { position, inverse_mass } = Particle::random(rng);
        let position = (Vec3::new((i % side) as f32, (i / side) as f32, 0.0) + position * 0.3) * spacing;
        Particle { position, inverse_mass: if i < side { 0.0 } else { 0.5 + inverse_mass } }
    })?;
    let links = contest.generate(n, |i, rng| {
        let upper = i / side * 2 * side + i % side;
        Link { ends: [upper as u32, (upper + side) as u32], rest: spacing, compliance: 1e-6 * rng.f32() }
    })?;
    let (params, work) = (params![links, particles, dt, n], Work { bytes: 72 * n, flops: 31 * n });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |particles: &mut [Particle]| {
        for Link { ends, rest, compliance } in links.host() {
            let [a, b] = particles.get_disjoint_mut(ends.map(|end| end as usize)).unwrap();
            let offset = a.position - b.position;
            let lambda = (rest - offset.dot(offset).sqrt()) / (a.inverse_mass + b.inverse_mass + compliance / dt / dt);
            a.position = a.position + offset.unit() * (lambda * a.inverse_mass);
            b.position = b.position - offset.unit() * (lambda * b.inverse_mass);
        }
    };
    contest.run(plan, particles, |particles, to| to.launch(kernels::cloth_links(&links.ours, particles, dt)), reference)
}

fn sample_clips(contest: &mut Contest) -> Result<Outcome> {
    let (characters, clips, joints) = contest.size((50_000, 200, 67), (23, 4, 19));
    let (n, now) = (characters * joints, 12.375_f32);
    let (mut tracks, mut times) = (vec![0_u32], Vec::new());
    for _ in 0..clips * joints {
        let steps = contest.rng.usize(2..60);
        times.push(0.0);
        times.extend((1..steps).map(|step| (step as f32 + 0.4 * f32::random(&mut contest.rng)) / steps as f32));
        times.push(1.0);
        tracks.push(times.len() as u32);
    }
    let (keys, poses) = (contest.random::<Quaternion>(times.len())?, contest.random::<Quaternion>(n)?);
    let work = Work { bytes: 16 * n + 20 * times.len() + 8 * characters, flops: 45 * n };
    let (tracks, times) = (contest.upload(&tracks)?, contest.upload(&times)?);
    let crowd = contest.generate(characters, |_, rng| Character { clip: rng.u32(..clips as u32), phase: rng.f32() })?;
    let params = params![crowd, tracks, times, keys, poses, joints, now, n];
    let plan = Plan { size: extent([characters, joints]), threads: Threads::line(n), params, work };
    let reference = |poses: &mut [Quaternion]| {
        let (tracks, times, keys) = (tracks.host(), times.host(), keys.host());
        for (pose, Character { clip, phase }) in poses.chunks_mut(joints).zip(crowd.host()) {
            let time = (now + phase) % 1.0;
            for (rotation, &start) in pose.iter_mut().zip(&tracks[clip as usize * joints..]) {
                let k = (start as usize..times.len()).find(|&k| times[k + 1] > time).unwrap();
                *rotation = keys[k].slerp(keys[k + 1], (time - times[k]) / (times[k + 1] - times[k]));
            }
        }
    };
    contest.run(
        plan,
        poses,
        |poses, to| {
            to.launch(kernels::sample_clips(&crowd.ours, &tracks.ours, &times.ours, &keys.ours, poses, joints, now))
        },
        reference,
    )
}
