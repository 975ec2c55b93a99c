//! The rays that make a picture.

#[kernel_runtime::device]
pub(crate) mod device {
    use crate::{Ray, Rng, Vec3};

    /// A thin lens, which blurs what is out of focus.
    #[derive(Clone, Copy, Debug)]
    #[repr(C)]
    pub struct Camera {
        eye: Vec3,
        /// The picture's top left, in the plane that is in focus.
        corner: Vec3,
        /// One pixel along that plane.
        right: Vec3,
        down: Vec3,
        /// The lens's radius, in pixels of the plane that is in focus.
        aperture: f32,
    }

    impl Camera {
        /// Focuses on `target`, where the picture is `span` wide. `size` is its width and height in pixels.
        pub fn new(eye: Vec3, target: Vec3, span: f32, lens_radius: f32, size: [usize; 2]) -> Self {
            let [width, height] = size;
            let (forward, pixel) = ((target - eye).unit(), span / width as f32);
            let right = forward.cross(Vec3::UP).unit() * pixel;
            let down = forward.cross(right);
            let corner = target - (right * width as f32 + down * height as f32) / 2.0;
            Self { eye, corner, right, down, aperture: lens_radius / pixel }
        }

        /// Returns a ray from a random point of the lens through a random point of this pixel.
        pub fn ray(&self, x: f32, y: f32, rng: &mut Rng) -> Ray {
            let (u, v) = rng.in_disc();
            let origin = self.eye + (self.right * u + self.down * v) * self.aperture;
            let target = self.corner + self.right * (x + rng.fraction()) + self.down * (y + rng.fraction());
            Ray { origin, direction: (target - origin).unit() }
        }
    }
}
