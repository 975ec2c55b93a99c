//! The scene, which the host lays out with the types that the kernel uses.

use optics::{Camera, Floor, Material, Rng, Sphere, Vec3};

use super::tracer::Shot;

const MATERIALS: [Material; 12] = [
    Material::Diffuse(Vec3::new(0.6, 0.58, 0.55)),
    Material::Diffuse(Vec3::new(0.3, 0.32, 0.36)),
    Material::Diffuse(Vec3::new(0.7, 0.08, 0.06)),
    Material::Glass { index: 1.5 },
    Material::Metal { colour: Vec3::new(0.9, 0.9, 0.92), roughness: 0.0 },
    Material::Metal { colour: Vec3::new(0.95, 0.7, 0.25), roughness: 0.08 },
    Material::Metal { colour: Vec3::new(0.9, 0.45, 0.3), roughness: 0.3 },
    Material::Diffuse(Vec3::new(0.03, 0.35, 0.4)),
    Material::Diffuse(Vec3::new(0.85, 0.45, 0.04)),
    Material::Diffuse(Vec3::new(0.05, 0.12, 0.5)),
    Material::Diffuse(Vec3::new(0.85, 0.82, 0.75)),
    Material::Glass { index: 1.8 },
];

/// A picture of 16 by 9.
pub fn shot(width: usize, samples: u32) -> Shot {
    let height = (width * 9).div_ceil(16);
    let camera = Camera::new(Vec3::new(3.0, 3.6, 10.5), Vec3::new(0.0, 0.6, 0.0), 8.2, 0.09, [width, height]);
    Shot { width, height, samples, camera, floor: Floor { even: 0, odd: 1 }, materials: MATERIALS }
}

/// Three large balls, of clay, glass and steel, among marbles.
pub fn spheres() -> Vec<Sphere> {
    let ball = |x, z, radius, material| Sphere { centre: Vec3::new(x, radius, z), radius, material };
    let mut spheres = vec![ball(-2.3, 0.0, 1.0, 2), ball(0.0, 0.4, 1.0, 3), ball(2.2, -0.6, 1.0, 4)];
    let mut rng = Rng::new(5);
    while spheres.len() < 64 {
        let (x, z) = rng.in_disc();
        let marble = ball(x * 6.0, z * 6.0 - 1.0, 0.15 + 0.15 * rng.fraction(), 2 + rng.bits() % 10);
        if spheres.iter().all(|other| (other.centre - marble.centre).length() > other.radius + marble.radius + 0.2) {
            spheres.push(marble);
        }
    }
    spheres
}
