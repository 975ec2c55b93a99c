//! Random numbers and directions.

#[kernel_runtime::device]
pub(crate) mod device {
    use crate::Vec3;

    /// A permuted congruential generator with 32 bits of state.
    #[derive(Clone, Debug)]
    pub struct Rng(u32);

    impl Rng {
        /// Makes a generator. Neighbouring seeds give unrelated numbers.
        pub fn new(seed: u32) -> Self {
            Self(Self(seed).bits())
        }

        /// Draws any `u32`.
        pub fn bits(&mut self) -> u32 {
            self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
            let word = ((self.0 >> ((self.0 >> 28) + 4)) ^ self.0).wrapping_mul(277_803_737);
            (word >> 22) ^ word
        }

        /// Draws a number that is at least 0 and less than 1.
        pub fn fraction(&mut self) -> f32 {
            (self.bits() >> 8) as f32 / (1 << 24) as f32
        }

        /// Draws a number that is at least -1 and less than 1.
        pub fn signed(&mut self) -> f32 {
            self.fraction() * 2.0 - 1.0
        }

        /// A point in the unit disc.
        pub fn in_disc(&mut self) -> (f32, f32) {
            loop {
                let (x, y) = (self.signed(), self.signed());
                if x * x + y * y < 1.0 {
                    return (x, y);
                }
            }
        }

        /// A point on the unit sphere, by Marsaglia's method.
        pub fn direction(&mut self) -> Vec3 {
            let (x, y) = self.in_disc();
            let square = x * x + y * y;
            let scale = 2.0 * (1.0 - square).sqrt();
            Vec3::new(x * scale, y * scale, 1.0 - 2.0 * square)
        }
    }
}
