//! What a surface does with light.

#[kernel_runtime::device]
pub(crate) mod device {
    use crate::{Hit, Ray, Rng, Vec3};

    /// A kind of surface. The layout is fixed only so that the benchmark can hand the same bytes to CUDA C++.
    #[derive(Clone, Copy, Debug)]
    #[repr(C)]
    pub enum Material {
        /// Scatters light of this colour in all directions.
        Diffuse(Vec3),
        /// A tinted mirror.
        Metal {
            /// The colour that the metal reflects.
            colour: Vec3,
            /// The roughness, from 0 for a polished surface to 1.
            roughness: f32,
        },
        /// Clear, and reflects some light too.
        Glass {
            /// The index of refraction.
            index: f32,
        },
    }

    /// How a path goes on from a surface.
    #[derive(Clone, Copy, Debug)]
    pub struct Bounce {
        /// The next stretch of the path.
        pub ray: Ray,
        /// The share that is left of the light that comes back along that ray.
        pub tint: Vec3,
    }

    impl Material {
        /// Picks a way on for a ray that arrives in this direction, unless it is absorbed.
        pub fn scatter(&self, incoming: Vec3, hit: &Hit, rng: &mut Rng) -> Option<Bounce> {
            let (direction, tint) = match *self {
                // A little short of 1, so that the sum is never zero.
                Self::Diffuse(colour) => (hit.normal + rng.direction() * 0.999, colour),
                Self::Metal { colour, roughness } => {
                    let direction = incoming.reflect(hit.normal) + rng.direction() * roughness;
                    if direction.dot(hit.normal) <= 0.0 {
                        return None;
                    }
                    (direction, colour)
                }
                Self::Glass { index } => {
                    let is_entering = incoming.dot(hit.normal) < 0.0;
                    let (normal, ratio) = if is_entering { (hit.normal, 1.0 / index) } else { (-hit.normal, index) };
                    match refract(incoming, normal, ratio) {
                        Some(through) if rng.fraction() >= reflectance(-incoming.dot(normal), ratio) => {
                            (through, Vec3::ONE)
                        }
                        _ => (incoming.reflect(normal), Vec3::ONE),
                    }
                }
            };
            Some(Bounce { ray: Ray { origin: hit.point, direction: direction.unit() }, tint })
        }
    }

    /// Snell's law, which past the critical angle has no solution.
    fn refract(incoming: Vec3, normal: Vec3, ratio: f32) -> Option<Vec3> {
        let across = (incoming - normal * incoming.dot(normal)) * ratio;
        let square = 1.0 - across.dot(across);
        if square < 0.0 { None } else { Some(across - normal * square.sqrt()) }
    }

    /// Schlick's approximation.
    fn reflectance(cosine: f32, ratio: f32) -> f32 {
        let (root, slant) = ((1.0 - ratio) / (1.0 + ratio), 1.0 - cosine);
        let head_on = root * root;
        head_on + (1.0 - head_on) * slant * (slant * slant) * (slant * slant)
    }
}
