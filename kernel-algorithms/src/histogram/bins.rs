//! The rules that map a sample to its bin.

use std::ops::Range;

use kernel_runtime::{Queue, Slice, SliceMut, prelude::*};

use self::rules::{Integers, Reals};
use super::launch;
use crate::{ArgumentError, Result};

/// A built-in integer of up to 64 bits, `f32` or `f64`.
pub trait Sample: Element + Sealed {}

pub trait Sealed: Sized {
    /// Counts the samples in each bin. `counts` has 1 to `u32::MAX` elements.
    fn count(on: &impl Queue, samples: Slice<'_, Self>, range: Range<Self>, counts: SliceMut<'_, u64>) -> Result<()>;
}

#[device]
pub(super) mod rules {
    use crate::primitive::word::Word;

    pub(crate) trait Rule<T>: Copy {
        fn bins(self) -> u32;
        fn bin(self, sample: T) -> Option<u32>;
    }

    #[derive(Clone, Copy)]
    pub(crate) struct Bytes {}

    /// The rule for integers. It serves signed ones too, since a sample's distance from `low` is that of its bits.
    #[derive(Clone, Copy)]
    pub(crate) struct Integers {
        pub(crate) low: u64,
        pub(crate) width: u64,
        pub(crate) bins: u32,
        /// The integer part of `bins / width`. `fraction` has the 64 bits after the point, rounded up.
        pub(crate) whole: u32,
        pub(crate) fraction: u64,
    }

    #[derive(Clone, Copy)]
    pub(crate) struct Reals<T> {
        pub(crate) low: T,
        pub(crate) high: T,
        pub(crate) scale: T,
        pub(crate) bins: u32,
    }

    impl Rule<u8> for Bytes {
        fn bins(self) -> u32 {
            256
        }
        fn bin(self, sample: u8) -> Option<u32> {
            Some(u32::from(sample))
        }
    }

    impl<T: Word> Rule<T> for Integers {
        fn bins(self) -> u32 {
            self.bins
        }

        fn bin(self, sample: T) -> Option<u32> {
            let distance = T::truncate(sample.widen().wrapping_sub(self.low)).widen();
            let part = ((u128::from(distance) * u128::from(self.fraction)) >> 64) as u32;
            let bin = (distance as u32).wrapping_mul(self.whole).wrapping_add(part);
            // The rounding adds less than `distance / 2^64`, which below 2^32 cannot reach the next bin.
            let is_over =
                T::BYTES > 4 && u128::from(bin) * u128::from(self.width) > u128::from(distance) * u128::from(self.bins);
            (distance < T::truncate(self.width).widen()).then_some(bin - u32::from(is_over))
        }
    }

    impl Rule<f32> for Reals<f32> {
        fn bins(self) -> u32 {
            self.bins
        }

        fn bin(self, sample: f32) -> Option<u32> {
            let bin = (((sample - self.low) * self.scale) as u32).min(self.bins - 1);
            ((self.low <= sample) & (sample < self.high)).then_some(bin)
        }
    }

    impl Rule<f64> for Reals<f64> {
        fn bins(self) -> u32 {
            self.bins
        }

        fn bin(self, sample: f64) -> Option<u32> {
            let bin = (((sample - self.low) * self.scale) as u32).min(self.bins - 1);
            ((self.low <= sample) & (sample < self.high)).then_some(bin)
        }
    }
}

impl Integers {
    fn new(low: i128, high: i128, bins: u32) -> Result<Self> {
        if low >= high {
            return Err(ArgumentError::Range.into());
        }
        let width = (high - low) as u64;
        let scale = (u128::from(bins) << 64).div_ceil(width.into());
        Ok(Self { low: low as u64, width, bins, whole: (scale >> 64) as u32, fraction: scale as u64 })
    }
}

macro_rules! samples {
    ($($bits:ty: $($integer:ty),*;)*) => {$($(
        impl Sample for $integer {}

        impl Sealed for $integer {
            fn count(on: &impl Queue, samples: Slice<'_, Self>, range: Range<Self>, counts: SliceMut<'_, u64>) -> Result<()> {
                let rule = Integers::new(range.start as i128, range.end as i128, counts.len() as u32)?;
                launch::<$bits, _, { 16 / size_of::<$bits>() }>(on, samples.cast()?, rule, counts)
            }
        }
    )*)*};
    ($($float:ty),*) => {$(
        impl Sample for $float {}

        impl Sealed for $float {
            fn count(on: &impl Queue, samples: Slice<'_, Self>, range: Range<Self>, counts: SliceMut<'_, u64>) -> Result<()> {
                let (Range { start: low, end: high }, bins) = (range, counts.len() as u32);
                let scale = bins as $float / (high - low);
                if !(scale > 0.0 && scale.is_finite()) {
                    return Err(ArgumentError::Range.into());
                }
                launch::<_, _, { 16 / size_of::<$float>() }>(on, samples, Reals { low, high, scale, bins }, counts)
            }
        }
    )*};
}

samples! {
    u8: u8, i8;
    u16: u16, i16;
    u32: u32, i32;
    u64: u64, i64, usize, isize;
}
samples!(f32, f64);
