//! The kernel, which follows paths from the camera until they reach the sky.

use kernel_runtime::prelude::*;
use optics::Vec3;

pub use self::paths::Shot;

/// Writes each pixel's linear colour, row by row.
#[kernel(block = [16, 8])]
pub fn path_tracer(shot: Shot, spheres: &[optics::Sphere], picture: &mut [Vec3]) {
    let Dim3 { x, y, .. } = global_idx();
    if x < shot.width && y < shot.height {
        picture[y * shot.width + x] = shot.pixel(spheres, x, y);
    }
}

#[device]
mod paths {
    use optics::{Camera, Floor, Hit, Material, Ray, Rng, Shape, Sphere, Vec3};

    const MOST_BOUNCES: u32 = 12;
    const SUN: Vec3 = Vec3::new(-0.64, 0.6, 0.48);
    const SUNLIGHT: Vec3 = Vec3::new(1.05, 0.88, 0.65);

    /// Everything about a picture but its spheres, of which there may be any number.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Shot {
        pub width: usize,
        pub height: usize,
        /// Paths for each pixel.
        pub samples: u32,
        pub camera: Camera,
        pub floor: Floor,
        pub materials: [Material; 12],
    }

    impl Shot {
        pub fn pixel(&self, spheres: &[Sphere], x: usize, y: usize) -> Vec3 {
            let mut seeds = Rng::new((y * self.width + x) as u32);
            let mut sum = Vec3::ZERO;
            for _ in 0..self.samples {
                // A path that rounding sends another way then leaves the others as they were.
                let mut rng = Rng::new(seeds.bits());
                let ray = self.camera.ray(x as f32, y as f32, &mut rng);
                sum += self.light(spheres, ray, &mut rng);
            }
            sum / self.samples as f32
        }

        /// Returns the light that comes back along one path.
        fn light(&self, spheres: &[Sphere], mut ray: Ray, rng: &mut Rng) -> Vec3 {
            let (mut light, mut tint) = (Vec3::ZERO, Vec3::ONE);
            for _ in 0..MOST_BOUNCES {
                let Some(hit) = self.first_hit(spheres, &ray) else { return light + tint * sky(ray.direction) };
                let material = &self.materials[hit.material as usize];
                let Some(bounce) = material.scatter(ray.direction, &hit, rng) else { break };
                tint *= bounce.tint;
                ray = bounce.ray;
                if let Material::Diffuse(_) = material {
                    light += tint * sunlight(spheres, &hit, rng);
                }
            }
            light
        }

        fn first_hit(&self, spheres: &[Sphere], ray: &Ray) -> Option<Hit> {
            let to_floor = self.floor.distance(ray, f32::INFINITY);
            let (mut nearest, mut limit) = (None, to_floor.unwrap_or(f32::INFINITY));
            for sphere in spheres {
                if let Some(distance) = sphere.distance(ray, limit) {
                    (nearest, limit) = (Some(sphere), distance);
                }
            }
            match nearest {
                Some(sphere) => Some(sphere.hit(ray.at(limit))),
                None => Some(self.floor.hit(ray.at(to_floor?))),
            }
        }
    }

    /// Samples the sun directly, since random paths would seldom find it. Its width softens the shadows.
    fn sunlight(spheres: &[Sphere], hit: &Hit, rng: &mut Rng) -> Vec3 {
        let ray = Ray { origin: hit.point, direction: (SUN + rng.direction() * 0.08).unit() };
        let cosine = ray.direction.dot(hit.normal);
        if cosine <= 0.0 {
            return Vec3::ZERO;
        }
        if spheres.iter().any(|sphere| sphere.distance(&ray, f32::INFINITY).is_some()) {
            return Vec3::ZERO;
        }
        SUNLIGHT * cosine
    }

    /// Pale at the horizon and blue above, with a glow around the sun that gives metal and glass their highlights.
    fn sky(direction: Vec3) -> Vec3 {
        let blue = Vec3::new(0.8, 0.78, 0.76).lerp(Vec3::new(0.1, 0.22, 0.5), direction.y.max(0.0).sqrt());
        let glow = (direction.dot(SUN) * 25.0 - 24.0).max(0.0);
        blue + SUNLIGHT * (3.0 * glow * glow)
    }
}
