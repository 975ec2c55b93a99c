//! Data of which each side has a copy, and how the copies are compared.

use fastrand::Rng;
use kernel_runtime::{Buffer, Device, Element};

use crate::{Result, baseline::Memory};

pub struct Data<T> {
    pub ours: Buffer<T>,
    pub theirs: Memory<T>,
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

impl Sample for u32 {
    fn random(rng: &mut Rng) -> Self {
        rng.u32(..)
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        std::iter::once(self.into())
    }
}

/// How closely two results must agree.
#[derive(Clone, Copy)]
pub enum Agreement {
    Exactly,
    /// In every number, but for another order of atomic additions and another choice of what to fuse.
    Everywhere,
    /// On average, for a kernel in which a rounding can now and then decide a branch.
    OnAverage,
}

impl Agreement {
    /// Of [`Data::difference`].
    pub fn tolerance(self) -> f64 {
        match self {
            Self::Exactly => 0.0,
            Self::Everywhere => 1e-4,
            Self::OnAverage => 1e-3,
        }
    }
}

impl<T: Element> Data<T> {
    pub fn upload(device: &Device, values: &[T]) -> Result<Self> {
        Ok(Self { ours: device.upload(values)?, theirs: Memory::upload(values)? })
    }

    /// Of the baseline's copy.
    pub fn address(&self) -> usize {
        self.theirs.address()
    }
}

impl<T: Sample> Data<T> {
    /// The largest or the mean difference, over the root mean square of the baseline's copy. NaN if either has one.
    pub fn difference(&self, agreement: Agreement) -> Result<f64> {
        let [ours, theirs] =
            [self.ours.to_vec()?, self.theirs.to_vec()?].map(|all| all.into_iter().flat_map(T::numbers));
        let (mut largest, mut total, mut squares, mut count) = (0.0, 0.0, 0.0, 0.0f64);
        for (ours, theirs) in ours.zip(theirs) {
            let difference = (ours - theirs).abs();
            if difference > largest || difference.is_nan() {
                largest = difference;
            }
            total += difference;
            squares += theirs * theirs;
            count += 1.0;
        }
        let difference = match agreement {
            Agreement::Exactly | Agreement::Everywhere => largest,
            Agreement::OnAverage => total / count,
        };
        Ok(difference / (squares / count).sqrt())
    }
}
