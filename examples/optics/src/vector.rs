//! Vectors and their arithmetic.

#[kernel_runtime::device]
pub(crate) mod device {
    use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub};

    use kernel_runtime::prelude::*;

    /// A point, a direction or a linear colour.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
    #[repr(C)]
    pub struct Vec3 {
        /// Right, or red.
        pub x: f32,
        /// Up, or green.
        pub y: f32,
        /// Towards the viewer, or blue.
        pub z: f32,
    }

    impl Vec3 {
        /// The origin, or black.
        pub const ZERO: Self = Self::new(0.0, 0.0, 0.0);
        /// White.
        pub const ONE: Self = Self::new(1.0, 1.0, 1.0);
        /// Away from the floor.
        pub const UP: Self = Self::new(0.0, 1.0, 0.0);

        /// Makes a vector from its parts.
        pub const fn new(x: f32, y: f32, z: f32) -> Self {
            Self { x, y, z }
        }

        /// The scalar product.
        pub fn dot(self, other: Self) -> f32 {
            self.x * other.x + self.y * other.y + self.z * other.z
        }

        /// The vector product.
        pub fn cross(self, other: Self) -> Self {
            let Self { x, y, z } = other;
            Self::new(self.y * z - self.z * y, self.z * x - self.x * z, self.x * y - self.y * x)
        }

        /// The distance from the origin.
        pub fn length(self) -> f32 {
            self.dot(self).sqrt()
        }

        /// The vector of length 1 in this direction.
        pub fn unit(self) -> Self {
            self / self.length()
        }

        /// The mirror image in a surface with this unit normal.
        pub fn reflect(self, normal: Self) -> Self {
            self - normal * (2.0 * self.dot(normal))
        }

        /// `self` at 0, and `other` at 1.
        pub fn lerp(self, other: Self, t: f32) -> Self {
            self + (other - self) * t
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

    impl Neg for Vec3 {
        type Output = Self;

        fn neg(self) -> Self {
            Self::new(-self.x, -self.y, -self.z)
        }
    }

    /// Multiplies part by part, as a filter colours light.
    impl Mul for Vec3 {
        type Output = Self;

        fn mul(self, other: Self) -> Self {
            Self::new(self.x * other.x, self.y * other.y, self.z * other.z)
        }
    }

    impl Mul<f32> for Vec3 {
        type Output = Self;

        fn mul(self, factor: f32) -> Self {
            Self::new(self.x * factor, self.y * factor, self.z * factor)
        }
    }

    impl Div<f32> for Vec3 {
        type Output = Self;

        fn div(self, divisor: f32) -> Self {
            self * (1.0 / divisor)
        }
    }

    impl AddAssign for Vec3 {
        fn add_assign(&mut self, other: Self) {
            *self = *self + other;
        }
    }

    impl MulAssign for Vec3 {
        fn mul_assign(&mut self, other: Self) {
            *self = *self * other;
        }
    }
}
