//! How closely two results must agree.

use super::{Result, data::Sample};

#[derive(Clone, Copy)]
pub enum Agreement {
    Exactly,
    /// Every number agrees, but for another order of atomic additions and another choice of what to fuse.
    Everywhere,
    /// The numbers agree on average, for floats of which a rounding can now and then decide a branch.
    OnAverage,
    /// 99 numbers of 100 agree exactly, for integers that such a branch decides.
    Mostly,
}

impl Agreement {
    /// Returns the difference that this kind of agreement measures, or fails if it is too large. Sizes are relative to
    /// the root mean square.
    pub fn judge(self, Differences { largest, total, unequal, squares, count }: Differences) -> Result<f64> {
        let scale = (squares / count).sqrt();
        let (difference, tolerance) = match self {
            Self::Exactly => (largest / scale, 0.0),
            Self::Everywhere => (largest / scale, 1e-4),
            Self::OnAverage => (total / count / scale, 1e-3),
            Self::Mostly => (unequal / count, 1e-2),
        };
        if difference <= tolerance && !total.is_nan() {
            return Ok(difference);
        }
        Err(format!("the results differ by {difference:.1e}, in {unequal} of {count} numbers").into())
    }
}

/// Sums over pairs of numbers.
#[derive(Clone, Copy, Default)]
pub struct Differences {
    largest: f64,
    total: f64,
    unequal: f64,
    /// The sum of the squares of the expected numbers.
    squares: f64,
    count: f64,
}

impl Differences {
    pub fn between<T: Sample>(ours: &[T], expected: &[T]) -> Self {
        let pairs = ours.iter().zip(expected).flat_map(|(ours, expected)| ours.numbers().zip(expected.numbers()));
        pairs.fold(Self::default(), |all, (ours, expected)| {
            let (size, unequal) = ((ours - expected).abs(), f64::from(ours != expected));
            all.and(Self { largest: size, total: size, unequal, squares: expected * expected, count: 1.0 })
        })
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self {
            largest: self.largest.max(other.largest),
            total: self.total + other.total,
            unequal: self.unequal + other.unequal,
            squares: self.squares + other.squares,
            count: self.count + other.count,
        }
    }
}
