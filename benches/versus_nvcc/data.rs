//! Random data, of which each side has a copy.

use fastrand::Rng;
use kernel_runtime::{Buffer, Device, Element};

use crate::{Result, baseline::Memory};

pub struct Data<T> {
    pub ours: Buffer<T>,
    theirs: Memory<T>,
}

/// An element that can be drawn at random and compared.
pub trait Sample: Element + Copy {
    fn random(rng: &mut Rng) -> Self;

    fn numbers(self) -> impl Iterator<Item = f64>;
}

impl Sample for f32 {
    /// With both signs, so that a sum of the wrong terms is far from the right one.
    fn random(rng: &mut Rng) -> Self {
        rng.f32() * 2.0 - 1.0
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        std::iter::once(self.into())
    }
}

impl<T: Sample> Data<T> {
    pub fn random(device: &Device, rng: &mut Rng, len: usize) -> Result<Self> {
        let values: Vec<T> = (0..len).map(|_| T::random(rng)).collect();
        Ok(Self { ours: device.upload(&values)?, theirs: Memory::upload(&values)? })
    }

    /// Of the baseline's copy.
    pub fn address(&self) -> usize {
        self.theirs.address()
    }

    /// The largest difference between the copies, over the root mean square of the baseline's. NaN if either has one.
    pub fn difference(&self) -> Result<f64> {
        let [ours, theirs] =
            [self.ours.to_vec()?, self.theirs.to_vec()?].map(|all| all.into_iter().flat_map(T::numbers));
        let (mut largest, mut squares, mut count) = (0.0, 0.0, 0u64);
        for (ours, theirs) in ours.zip(theirs) {
            let difference = (ours - theirs).abs();
            if difference > largest || difference.is_nan() {
                largest = difference;
            }
            squares += theirs * theirs;
            count += 1;
        }
        Ok(largest / (squares / count as f64).sqrt())
    }
}
