//! Kernels that measure each point's distance from many others.

use fastrand::Rng;
use optics::Vec3;

use self::kernels::Float4;
use super::*;

family!("points.cu": nbody FromLaunch, kmeans FromLaunch);

pub mod kernels {
    use kernel_runtime::prelude::*;

    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct Float4 {
        pub x: f32,
        pub y: f32,
        pub z: f32,
        pub w: f32,
    }

    #[kernel(block = 256)]
    pub fn nbody(bodies: &[Float4], accelerations: &mut [Float4]) {
        let tile = shared::<[Float4; 256]>();
        let me = bodies[global_idx().x];
        let mut a = Float4 { x: 0.0, y: 0.0, z: 0.0, w: 0.0 };
        for start in (0..bodies.len()).step_by(256) {
            tile[thread_idx().x] = bodies[start + thread_idx().x];
            sync_threads();
            for j in 0..256 {
                let other = tile[j];
                let (dx, dy, dz) = (other.x - me.x, other.y - me.y, other.z - me.z);
                let r = (1e-3 + dx * dx + dy * dy + dz * dz).rsqrt();
                let f = r * r * r * other.w;
                a.x += dx * f;
                a.y += dy * f;
                a.z += dz * f;
            }
            sync_threads();
        }
        accelerations[global_idx().x] = a;
    }

    /// Finds each point's nearest centre. `features` has a row for each dimension, and `centres` one for each cluster.
    #[kernel]
    pub fn kmeans(features: &[f32], centres: &[f32], nearest: &mut [u32], clusters: usize, dims: usize) {
        let (point, points) = (global_idx().x, nearest.len());
        if point >= points {
            return;
        }
        let (mut best, mut least) = (0, f32::INFINITY);
        for cluster in 0..clusters {
            let mut distance = 0.0;
            for d in 0..dims {
                let gap = features[d * points + point] - centres[cluster * dims + d];
                distance += gap * gap;
            }
            if distance < least {
                (best, least) = (cluster, distance);
            }
        }
        nearest[point] = best as u32;
    }
}

fn nbody(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(528 * 256, 512);
    let (bodies, out) = (contest.random::<Float4>(n)?, contest.random(n)?);
    let (threads, work) = (Threads::fixed([n / 256, 1], [256, 1]), Work { bytes: 32 * n, flops: 19 * n * n });
    let plan = Plan { size: format!("{n} bodies"), threads, params: params![bodies, out, n], work };
    let reference = |out: &mut [Float4]| {
        let bodies = bodies.host();
        let place = |body: &Float4| Vec3::new(body.x, body.y, body.z);
        for (me, out) in bodies.iter().zip(out) {
            let Vec3 { x, y, z } = bodies.iter().fold(Vec3::new(0.0, 0.0, 0.0), |sum, other| {
                let gap = place(other) - place(me);
                sum + gap * (other.w * (1e-3 + gap.dot(gap)).powf(-1.5))
            });
            *out = Float4 { x, y, z, w: 0.0 };
        }
    };
    contest.run(plan, out, |out, to| to.launch(kernels::nbody(&bodies.ours, out)), reference)
}

fn kmeans(contest: &mut Contest) -> Result<Outcome> {
    let (points, dims, clusters) = contest.size((1 << 21, 32, 16), (301, 11, 5));
    let (features, centres) = (contest.random::<f32>(dims * points)?, contest.random::<f32>(clusters * dims)?);
    let nearest = contest.random(points)?;
    let params = params![features, centres, nearest, clusters, dims, points];
    let work = Work { bytes: 4 * points * (dims + 1), flops: 3 * points * dims * clusters };
    let size = format!("{}, {clusters} clusters", extent([points, dims]));
    let plan = Plan { size, threads: Threads::line(points), params, work };
    let reference = |nearest: &mut [u32]| {
        let (features, centres) = (features.host(), centres.host());
        for point in 0..points {
            let distance = |k: usize| {
                (0..dims).map(|d| (features[d * points + point] - centres[k * dims + d]).powi(2)).sum::<f32>()
            };
            nearest[point] = (0..clusters).min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap_or(0) as u32;
        }
    };
    contest.agreement = Agreement::Mostly;
    contest.run(
        plan,
        nearest,
        |nearest, to| to.launch(kernels::kmeans(&features.ours, &centres.ours, nearest, clusters, dims)),
        reference,
    )
}

impl Sample for Float4 {
    fn random(rng: &mut Rng) -> Self {
        let [x, y, z, w] = std::array::from_fn(|_| f32::random(rng));
        Self { x, y, z, w }
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        [self.x, self.y, self.z, self.w].into_iter().map(f64::from)
    }
}
