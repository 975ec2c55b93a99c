//! Constant bounds on a number.

use crate::ir::{Const, Scalar};

/// A range of integers with both ends included. An end at the limit of `i128` stands for no bound at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub(super) low: i128,
    pub(super) high: i128,
}

impl Interval {
    pub(super) const ALL: Self = Self::new(i128::MIN, i128::MAX);
    pub(super) const NATURAL: Self = Self::new(0, i128::MAX);

    pub(super) const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    /// Gives the range of a `bool`, or of an integer type of up to 64 bits.
    pub(super) fn of(ty: Scalar) -> Self {
        Self::new(Const::min_of(ty).to_i128(), Const::max_of(ty).to_i128())
    }

    pub(super) fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub(super) fn plus(self, other: Self) -> Self {
        let end = |a: i128, b, infinite| if a == infinite || b == infinite { infinite } else { a.saturating_add(b) };
        Self::new(end(self.low, other.low, i128::MIN), end(self.high, other.high, i128::MAX))
    }

    pub(super) fn times(self, other: Self) -> Self {
        if self.low >= 0 && other.low >= 0 {
            return Self::new(self.low.saturating_mul(other.low), self.high.saturating_mul(other.high));
        }
        self.corners(other, |a, b| match (a, b) {
            (-1, i128::MAX) | (i128::MAX, -1) => i128::MIN,
            _ => a.saturating_mul(b),
        })
    }

    /// Gives the range of a quotient that is rounded down. A zero divisor gives 0.
    pub(super) fn over(self, divisor: Self) -> Self {
        if divisor.low < 0 {
            return Self::ALL;
        }
        let quotients = |end: i128| (end.div_euclid(divisor.low.max(1)), end.div_euclid(divisor.high.max(1)));
        let (low, high) = (quotients(self.low), quotients(self.high));
        let quotient = Self::new(
            if self.low == i128::MIN { self.low } else { low.0.min(low.1) },
            if self.high == i128::MAX { self.high } else { high.0.max(high.1) },
        );
        if divisor.low == 0 { quotient.union(Self::new(0, 0)) } else { quotient }
    }

    fn corners(self, other: Self, f: impl Fn(i128, i128) -> i128) -> Self {
        let (a, b) = (f(self.low, other.low), f(self.low, other.high));
        let (c, d) = (f(self.high, other.low), f(self.high, other.high));
        Self::new(a.min(b).min(c.min(d)), a.max(b).max(c.max(d)))
    }
}
