//! The arithmetic that a kernel's launch conditions are written in.
//!
//! A term that overflows or divides by zero has no value, and no test of it holds, so doubt selects the checked variant.

use crate::lang::{params::Params, scalar::Scalar};

/// What the host knows about a launch.
pub struct Facts<'a> {
    pub(crate) params: &'a Params,
    /// In blocks.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
    /// In threads.
    pub warp_size: u32,
}

type Term = Option<i128>;

impl Facts<'_> {
    /// The integer or `bool` at this offset in the parameters.
    #[inline]
    pub fn param<T: Scalar + TryInto<i128>>(&self, offset: usize) -> Term {
        self.params.get::<T>(offset).try_into().ok()
    }
}

/// `a + b`.
#[inline]
pub fn sum(a: Term, b: Term) -> Term {
    a?.checked_add(b?)
}

/// `a - b`.
#[inline]
pub fn difference(a: Term, b: Term) -> Term {
    a?.checked_sub(b?)
}

/// `a * b`.
#[inline]
pub fn product(a: Term, b: Term) -> Term {
    a?.checked_mul(b?)
}

/// `a / b`, rounded towards negative infinity.
#[inline]
pub fn quotient(a: Term, b: Term) -> Term {
    let (a, b) = (a?, b?);
    let truncated = a.checked_div(b)?;
    Some(truncated - i128::from((a < 0) != (b < 0) && truncated * b != a))
}

/// The lesser.
#[inline]
pub fn least(a: Term, b: Term) -> Term {
    Some(a?.min(b?))
}

/// The greater.
#[inline]
pub fn greatest(a: Term, b: Term) -> Term {
    Some(a?.max(b?))
}

/// `2` to the power of `exponent`.
#[inline]
pub fn power_of_two(exponent: Term) -> Term {
    exponent.filter(|exponent| (0..127).contains(exponent)).map(|exponent| 1 << exponent)
}

/// The least of 1, 2, 4 and so on that is greater than `a`.
#[inline]
pub fn power_above(a: Term) -> Term {
    power_of_two(Some((i128::BITS - a?.max(0).leading_zeros()).into()))
}

/// `then` if `guard` is at least zero. The one that is not chosen need have no value.
#[inline]
pub fn choice(guard: Term, then: Term, otherwise: Term) -> Term {
    if guard? >= 0 { then } else { otherwise }
}

/// Whether both have a value, and `a <= b`.
#[inline]
pub fn at_most(a: Term, b: Term) -> bool {
    matches!((a, b), (Some(a), Some(b)) if a <= b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotients_round_down() {
        for (a, b, expected) in [(7, 2, 3), (-7, 2, -4), (7, -2, -4), (-7, -2, 3), (-6, 2, -3), (0, -5, 0)] {
            assert_eq!(quotient(Some(a), Some(b)), Some(expected), "{a} / {b}");
        }
    }

    #[test]
    fn powers_are_strictly_above() {
        assert_eq!([-3, 0, 1, 7, 8].map(|a| power_above(Some(a))), [1, 1, 2, 8, 16].map(Some));
        assert_eq!(power_above(Some(i128::MAX)), None);
    }

    #[test]
    fn doubt_fails_every_test() {
        let (min, max) = (Some(i128::MIN), Some(i128::MAX));
        let doubtful = [
            sum(max, Some(1)),
            difference(min, Some(1)),
            product(max, max),
            quotient(max, Some(0)),
            quotient(min, Some(-1)),
        ];
        for term in doubtful {
            assert!(!at_most(least(term, min), max) && !at_most(min, greatest(term, max)));
        }
    }
}
