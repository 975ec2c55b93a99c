//! Rays, and where they meet shapes.

#[kernel_runtime::device]
pub(crate) mod device {
    use kernel_runtime::prelude::*;

    use crate::Vec3;

    /// The distance within which a ray has only met the surface that it left.
    const SKIN: f32 = 1e-3;

    /// A half line.
    #[derive(Clone, Copy, Debug)]
    pub struct Ray {
        /// The point where the ray starts.
        pub origin: Vec3,
        /// The ray's direction, of length 1.
        pub direction: Vec3,
    }

    impl Ray {
        /// The point at this distance from the origin.
        pub fn at(&self, distance: f32) -> Vec3 {
            self.origin + self.direction * distance
        }
    }

    /// A place on a surface.
    #[derive(Clone, Copy, Debug)]
    pub struct Hit {
        /// The point on the surface.
        pub point: Vec3,
        /// The direction out of the shape, of length 1.
        pub normal: Vec3,
        /// An index into the scene's materials.
        pub material: u32,
    }

    /// A surface that a ray can meet.
    pub trait Shape {
        /// How far the ray goes before it meets the surface, if that is less than `limit`.
        fn distance(&self, ray: &Ray, limit: f32) -> Option<f32>;

        /// Describes a point that is on the surface.
        fn hit(&self, point: Vec3) -> Hit;
    }

    /// A solid ball.
    #[derive(Clone, Copy, Debug, Element)]
    #[repr(C, align(16))]
    pub struct Sphere {
        /// The middle of the ball.
        pub centre: Vec3,
        /// The radius, which is more than zero.
        pub radius: f32,
        /// An index into the scene's materials.
        pub material: u32,
    }

    impl Shape for Sphere {
        fn distance(&self, ray: &Ray, limit: f32) -> Option<f32> {
            let to_centre = self.centre - ray.origin;
            let along = to_centre.dot(ray.direction);
            let square = along * along - to_centre.dot(to_centre) + self.radius * self.radius;
            if square < 0.0 {
                return None;
            }
            let half_chord = square.sqrt();
            let distance = if along - half_chord > SKIN { along - half_chord } else { along + half_chord };
            within(distance, limit)
        }

        fn hit(&self, point: Vec3) -> Hit {
            Hit { point, normal: (point - self.centre).unit(), material: self.material }
        }
    }

    /// The plane `y = 0`, chequered with two materials.
    #[derive(Clone, Copy, Debug)]
    #[repr(C)]
    pub struct Floor {
        /// The index of the even squares' material in the scene.
        pub even: u32,
        /// The index of the odd squares' material in the scene.
        pub odd: u32,
    }

    impl Shape for Floor {
        fn distance(&self, ray: &Ray, limit: f32) -> Option<f32> {
            within(-ray.origin.y / ray.direction.y, limit)
        }

        fn hit(&self, point: Vec3) -> Hit {
            let is_even = (point.x.floor() as i32 ^ point.z.floor() as i32) & 1 == 0;
            Hit { point, normal: Vec3::UP, material: if is_even { self.even } else { self.odd } }
        }
    }

    fn within(distance: f32, limit: f32) -> Option<f32> {
        if SKIN < distance && distance < limit { Some(distance) } else { None }
    }
}
