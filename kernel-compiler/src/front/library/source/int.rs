//! The integers' constants and arithmetic methods. `overflow.rs` has the methods that handle overflow.
//!
//! A method uses an operator where std's method overflows as that operator does, and `wrapping_*` where it means to
//! wrap.

#[each(T = INTS)]
impl T {
    const BITS: u32 = intrinsics::size_of::<T>() as u32 * 8;

    fn min_value() -> T { T::MIN }
    fn max_value() -> T { T::MAX }
}

#[each(T = UNSIGNED, S = SIGNED)]
impl T {
    const MIN: T = 0;
    const MAX: T = !0;

    fn cast_signed(self) -> S { self as S }
    fn div_euclid(self, other: T) -> T { self / other }
    fn rem_euclid(self, other: T) -> T { self % other }
    fn is_multiple_of(self, other: T) -> bool { if other == 0 { self == 0 } else { self % other == 0 } }
    fn abs_diff(self, other: T) -> T { intrinsics::exact_sub(intrinsics::max(self, other), intrinsics::min(self, other)) }

    fn div_ceil(self, other: T) -> T {
        let quotient = self / other;
        if self % other == 0 { quotient } else { intrinsics::exact_add(quotient, 1) }
    }

    fn next_multiple_of(self, other: T) -> T {
        let rest = self % other;
        if rest == 0 { self } else { intrinsics::add(self, intrinsics::exact_sub(other, rest)) }
    }

    fn checked_next_multiple_of(self, other: T) -> Option<T> {
        let rest = self.checked_rem(other)?;
        if rest == 0 { Some(self) } else { self.checked_add(other - rest) }
    }
}

#[each(T = SIGNED, U = UNSIGNED)]
impl T {
    const MIN: T = !T::MAX;
    const MAX: T = (U::MAX >> 1) as T;

    fn cast_unsigned(self) -> U { self as U }
    fn abs(self) -> T { intrinsics::max(self, intrinsics::sub(0 as T, self)) }
    fn unsigned_abs(self) -> U { self.wrapping_abs() as U }
    fn abs_diff(self, other: T) -> U { intrinsics::max(self, other).wrapping_sub(intrinsics::min(self, other)) as U }
    fn signum(self) -> T { intrinsics::min(intrinsics::max(self, -1), 1) }
    fn is_positive(self) -> bool { self > 0 }
    fn is_negative(self) -> bool { self < 0 }

    fn div_euclid(self, other: T) -> T {
        let quotient = self / other;
        if self % other >= 0 { quotient } else if other > 0 { quotient - 1 } else { quotient + 1 }
    }

    fn rem_euclid(self, other: T) -> T {
        let rest = self % other;
        if rest < 0 { rest.wrapping_add(other.wrapping_abs()) } else { rest }
    }
}

#[each(T = INTS)]
impl T {
    /// Returns the mean of two numbers, rounded towards zero.
    fn midpoint(self, other: T) -> T {
        let floor = intrinsics::exact_add(self & other, (self ^ other) >> 1);
        if floor < 0 { floor + ((self ^ other) & 1) } else { floor }
    }
}

/// Raises `base` to a power by repeated squaring. No square is unused, so `multiply` overflows only if the result does.
fn power_by<T>(mut base: T, mut exponent: u32, one: T, mut multiply: impl FnMut(T, T) -> T) -> T {
    let mut power = one;
    loop {
        if exponent & 1 == 1 {
            power = multiply(power, base);
        }
        exponent >>= 1;
        if exponent == 0 {
            return power;
        }
        base = multiply(base, base);
    }
}

#[each(T = INTS)]
impl T {
    fn pow(self, exponent: u32) -> T { power_by(self, exponent, 1, |a: T, b: T| intrinsics::mul(a, b)) }
    fn wrapping_pow(self, exponent: u32) -> T { power_by(self, exponent, 1, T::wrapping_mul) }
    fn checked_pow(self, exponent: u32) -> Option<T> { unless_overflowed(self.overflowing_pow(exponent)) }

    fn overflowing_pow(self, exponent: u32) -> (T, bool) {
        power_by((self, false), exponent, (1, false), |a: (T, bool), b: (T, bool)| {
            let (product, overflowed) = a.0.overflowing_mul(b.0);
            (product, overflowed | a.1 | b.1)
        })
    }

    fn saturating_pow(self, exponent: u32) -> T {
        self.checked_pow(exponent).unwrap_or(if self < 0 && exponent & 1 == 1 { T::MIN } else { T::MAX })
    }
}

#[each(T = INTS)]
impl T {
    fn ilog2(self) -> u32 { self.checked_ilog2().expect("argument of integer logarithm must be positive") }
    fn ilog10(self) -> u32 { self.ilog(10) }
    fn checked_ilog2(self) -> Option<u32> { if self > 0 { Some(T::BITS - 1 - self.leading_zeros()) } else { None } }
    fn checked_ilog10(self) -> Option<u32> { self.checked_ilog(10) }

    fn ilog(self, base: T) -> u32 {
        assert!(base >= 2, "base of integer logarithm must be at least 2");
        self.checked_ilog(base).expect("argument of integer logarithm must be positive")
    }

    fn checked_ilog(mut self, base: T) -> Option<u32> {
        if self <= 0 || base < 2 {
            return None;
        }
        let mut digits = 0;
        while self >= base {
            self = intrinsics::unchecked_div(self, base);
            digits += 1;
        }
        Some(digits)
    }
}

#[each(T = UNSIGNED)]
impl T {
    fn isqrt(self) -> T {
        let limit = T::MAX >> (T::BITS / 2);
        // Up to 64 bits, this estimate is exact or one too large. Wider types need a step of Newton's method for that.
        let mut root = intrinsics::min(intrinsics::sqrt(self as f64) as T, limit);
        if T::BITS > 64 && root != 0 {
            root = intrinsics::min((root + intrinsics::unchecked_div(self, root)) >> 1, limit);
        }
        if root * root > self { root - 1 } else { root }
    }
}

#[each(T = SIGNED, U = UNSIGNED)]
impl T {
    fn isqrt(self) -> T { self.checked_isqrt().expect("argument of integer square root cannot be negative") }
    fn checked_isqrt(self) -> Option<T> { if self < 0 { None } else { Some((self as U).isqrt() as T) } }
}

#[derive(Clone, Copy, PartialEq)]
pub struct TryFromIntError(());
