//! Data of which each side has a copy.

use fastrand::Rng;
use kernel_runtime::{Buffer, Device, Element, bf16, f16};
use rayon::prelude::*;

use super::{
    Result,
    agreement::Differences,
    baseline::Memory,
    params::{Argument, Param},
};

/// The elements that pass through the host at once. Fresh pages for a whole array would cost more than the copies do.
const PIECE: usize = 1 << 22;

/// The elements that one thread of the host makes or compares at once.
const SHARE: usize = 1 << 15;

pub struct Data<T> {
    pub ours: Buffer<T>,
    /// The twin's copy, if there is a twin.
    pub theirs: Option<Memory<T>>,
}

impl<T: Element + Copy + Send + Sync> Data<T> {
    /// Makes each element from its index and a generator, which `seed` and the index decide.
    pub fn generate(
        device: &Device,
        theirs: Option<Memory<T>>,
        len: usize,
        seed: u64,
        element: impl Fn(usize, &mut Rng) -> T + Sync,
    ) -> Result<Self> {
        let mut data = Self { ours: device.zeros(len)?, theirs };
        let mut piece = vec![element(0, &mut Rng::with_seed(seed)); len.min(PIECE)];
        for start in (0..len).step_by(PIECE) {
            piece.truncate(len - start);
            piece.par_chunks_mut(SHARE).enumerate().for_each(|(number, share)| {
                let first = start + number * SHARE;
                let mut rng = Rng::with_seed(seed ^ first as u64).fork();
                share.iter_mut().zip(first..).for_each(|(value, index)| *value = element(index, &mut rng));
            });
            data.ours.slice_mut(start..start + piece.len()).copy_from(&piece)?;
            data.theirs.as_mut().map(|theirs| theirs.write(start, &piece)).transpose()?;
        }
        Ok(data)
    }

    pub fn theirs(&self) -> &Memory<T> {
        self.theirs.as_ref().expect("only a contest with a twin asks for its copy")
    }

    /// Runs `work`, and then puts back what both copies held before.
    pub fn restored_after(&mut self, device: &Device, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (mut ours, theirs) = (device.zeros(self.ours.len())?, Memory::zeros(self.ours.len())?);
        ours.copy_from(&self.ours)?;
        self.theirs().copy_to(&theirs)?;
        work(self)?;
        self.ours.copy_from(&ours)?;
        theirs.copy_to(self.theirs())
    }

    /// Downloads our copy, for a reference on the host.
    pub fn host(&self) -> Vec<T> {
        self.ours.to_vec().expect("an input can be read")
    }
}

impl<T: Sample> Data<T> {
    /// Measures the differences between the two copies.
    pub fn differences(&self) -> Result<Differences> {
        let len = self.ours.len();
        let mut ours = self.ours.slice(..len.min(PIECE)).to_vec()?;
        let (mut theirs, mut all) = (ours.clone(), Differences::default());
        for start in (0..len).step_by(PIECE) {
            ours.truncate(len - start);
            theirs.truncate(len - start);
            self.ours.slice(start..start + ours.len()).read_into(&mut ours)?;
            self.theirs().read(start, &mut theirs)?;
            let shares = ours.par_chunks(SHARE).zip(theirs.par_chunks(SHARE));
            all =
                all.and(shares.map(|(a, b)| Differences::between(a, b)).reduce(Differences::default, Differences::and));
        }
        Ok(all)
    }
}

impl<T: Element> Argument for Data<T> {
    fn param(&self) -> Param {
        Param::pointer::<T>(self.theirs.as_ref().map_or(0, Memory::address))
    }
}

/// An element that can be drawn at random and compared.
pub trait Sample: Element + Copy + Send + Sync {
    fn random(rng: &mut Rng) -> Self;

    fn numbers(self) -> impl Iterator<Item = f64>;
}

macro_rules! samples {
    ($rng:ident; $($ty:ty: $random:expr,)*) => {$(
        impl Sample for $ty {
            fn random($rng: &mut Rng) -> Self {
                $random
            }

            fn numbers(self) -> impl Iterator<Item = f64> {
                std::iter::once(self.into())
            }
        }
    )*};
}

// Floats have both signs, so that a sum of the wrong terms is far from the right one.
samples! {
    rng;
    f32: rng.f32() * 2.0 - 1.0,
    f64: f32::random(rng).into(),
    f16: f16::from_f32(f32::random(rng)),
    bf16: bf16::from_f32(f32::random(rng)),
    i8: rng.i8(..),
    u8: rng.u8(..),
    i16: rng.i16(..),
    u16: rng.u16(..),
    i32: rng.i32(..),
    u32: rng.u32(..),
}

impl Sample for u64 {
    fn random(rng: &mut Rng) -> Self {
        rng.u64(..)
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        [(self >> 32) as u32, self as u32].into_iter().map(f64::from)
    }
}

impl<T: Sample, const N: usize> Sample for [T; N] {
    fn random(rng: &mut Rng) -> Self {
        std::array::from_fn(|_| T::random(rng))
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        self.into_iter().flat_map(T::numbers)
    }
}
