//! Random numbers that are the same in a kernel and on the host, whatever the order in which threads run.
//!
//! ```
//! use kernel_runtime::{prelude::*, random::Philox};
//!
//! #[kernel]
//! fn noise(seed: u64, out: &mut [f32]) {
//!     let i = global_idx().x;
//!     if i < out.len() {
//!         out[i] = Philox::new(seed, i as u64).uniform();
//!     }
//! }
//!
//! # fn main() -> kernel_runtime::Result<()> {
//! let dev = Device::best()?;
//! let mut out = dev.zeros(100)?;
//! noise(7, &mut out).launch(&dev, 100)?;
//! assert_eq!(out.to_vec()?[42], Philox::new(7, 42).uniform::<f32>());
//! # Ok(())
//! # }
//! ```

pub use self::philox::*;

#[crate::device]
mod philox {
    use crate::{Element, Float};

    /// The counter-based generator Philox 4x32-10. It is not for cryptography.
    ///
    /// A seed has 2<sup>64</sup> independent streams, and starting one costs nothing, so each thread takes its own. A
    /// copy repeats the original's numbers.
    #[derive(Clone, Copy, Debug, Element)]
    #[repr(C)]
    pub struct Philox {
        seed: u64,
        stream: u64,
        next_block: u64,
        /// The unused words of the last block, from the front. They shift, since an index would keep them out of
        /// registers.
        words: [u32; 4],
        words_left: u32,
    }

    impl Philox {
        /// Starts one of the seed's streams.
        pub const fn new(seed: u64, stream: u64) -> Self {
            Self { seed, stream, next_block: 0, words: [0; 4], words_left: 0 }
        }

        /// The bare function. Block `n` of a stream has the counter `[n, stream]` and the key `[seed]`, low halves
        /// first.
        pub fn block(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
            #[unroll]
            for _ in 0..10 {
                let [low0, high0] = product(0xd251_1f53, counter[0]);
                let [low2, high2] = product(0xcd9e_8d57, counter[2]);
                counter = [high2 ^ counter[1] ^ key[0], low2, high0 ^ counter[3] ^ key[1], low0];
                key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
            }
            counter
        }

        /// The stream's next word. Every fourth call computes a block.
        pub fn next_u32(&mut self) -> u32 {
            if self.words_left == 0 {
                let (block, stream) = (halves(self.next_block), halves(self.stream));
                self.words = Self::block([block[0], block[1], stream[0], stream[1]], halves(self.seed));
                self.next_block = self.next_block.wrapping_add(1);
                self.words_left = 4;
            }
            let [word, second, third, fourth] = self.words;
            self.words = [second, third, fourth, 0];
            self.words_left -= 1;
            word
        }

        /// Draws the next two words, the low one first.
        pub fn next_u64(&mut self) -> u64 {
            let low = self.next_u32() as u64;
            (self.next_u32() as u64) << 32 | low
        }

        /// Passes over so many words, in constant time.
        pub fn skip(&mut self, words: u64) {
            let at_hand = words.min(self.words_left as u64);
            let beyond = words - at_hand;
            self.next_block = self.next_block.wrapping_add(beyond / 4);
            for _ in 0..at_hand + beyond % 4 {
                self.next_u32();
            }
        }

        /// A multiple of `T`'s `EPSILON / 2` in `0.0..1.0`, each as likely. An `f64` takes two words, and the others
        /// one.
        pub fn uniform<T: Float>(&mut self) -> T {
            let digits = T::MANTISSA_DIGITS;
            if digits > 32 {
                T::from_f64((self.next_u64() >> (64 - digits)) as f64 / (1u64 << digits) as f64)
            } else {
                T::from_f32((self.next_u32() >> (32 - digits)) as f32 / (1u64 << digits) as f32)
            }
        }

        /// Draws the first value of a [`normal_pair`](Self::normal_pair), at nearly the cost of both.
        pub fn normal<T: Float>(&mut self) -> T {
            self.normal_pair().0
        }

        /// Draws two independent normal values with mean 0 and variance 1. For `f64` they take four words, and
        /// otherwise two.
        ///
        /// Their last bits may differ between the host and a device.
        pub fn normal_pair<T: Float>(&mut self) -> (T, T) {
            const WORD_RANGE: f32 = 4_294_967_296.0;
            const PAIR_RANGE: f64 = 18_446_744_073_709_551_616.0;
            // Every bit goes into the level, since its smallest values make the tails. The half keeps it from zero.
            if T::MANTISSA_DIGITS > 32 {
                let level = (self.next_u64() as f64).mul_add(1.0 / PAIR_RANGE, 0.5 / PAIR_RANGE);
                let (x, y) = box_muller(level, self.next_u64() as f64 * (2.0 / PAIR_RANGE));
                (T::from_f64(x), T::from_f64(y))
            } else {
                let level = (self.next_u32() as f32).mul_add(1.0 / WORD_RANGE, 0.5 / WORD_RANGE);
                let (x, y) = box_muller(level, self.next_u32() as f32 * (2.0 / WORD_RANGE));
                (T::from_f32(x), T::from_f32(y))
            }
        }
    }

    fn halves(value: u64) -> [u32; 2] {
        [value as u32, (value >> 32) as u32]
    }

    /// Gives the two halves of a product. Were both halves cut from one `u64`, LLVM would widen the whole round, and
    /// the GPU would need more instructions.
    fn product(a: u32, b: u32) -> [u32; 2] {
        [a.wrapping_mul(b), halves(a as u64 * b as u64)[1]]
    }

    /// Turns two uniform values into two normal ones. `level` is in (0, 1], and `half_turns` in [0, 2]. With no sign,
    /// the angle's sine and cosine share their work.
    fn box_muller<T: Float>(level: T, half_turns: T) -> (T, T) {
        let radius = (T::from_f32(-2.0) * level.ln()).sqrt();
        (radius * half_turns.cos_pi(), radius * half_turns.sin_pi())
    }
}
