//! Integers. The operators wrap, here as everywhere in GPU code.

#[each(T = INTS)]
impl T {
    const BITS: u32 = intrinsics::size_of::<T>() as u32 * 8;

    fn wrapping_add(self, other: T) -> T { self + other }
    fn wrapping_sub(self, other: T) -> T { self - other }
    fn wrapping_mul(self, other: T) -> T { self * other }
    fn wrapping_neg(self) -> T { 0 - self }
    fn wrapping_shl(self, amount: u32) -> T { self << amount }
    fn wrapping_shr(self, amount: u32) -> T { self >> amount }

    fn wrapping_pow(self, mut exponent: u32) -> T {
        let (mut base, mut power): (T, T) = (self, 1);
        while exponent != 0 {
            if exponent & 1 == 1 {
                power *= base;
            }
            base *= base;
            exponent >>= 1;
        }
        power
    }
}

#[each(T = UNSIGNED, S = SIGNED)]
impl T {
    const MIN: T = 0;
    const MAX: T = !0;

    fn wrapping_div(self, other: T) -> T { self / other }
    fn wrapping_rem(self, other: T) -> T { self % other }
    fn wrapping_add_signed(self, other: S) -> T { self + other as T }
    fn saturating_sub(self, other: T) -> T { intrinsics::exact_sub(intrinsics::max(self, other), other) }

    fn div_ceil(self, other: T) -> T {
        let quotient = self / other;
        if self % other == 0 { quotient } else { intrinsics::exact_add(quotient, 1) }
    }
}

#[each(T = SIGNED, U = UNSIGNED)]
impl T {
    const MIN: T = !T::MAX;
    const MAX: T = (U::MAX >> 1) as T;

    fn abs(self) -> T { intrinsics::max(self, -self) }
    fn wrapping_abs(self) -> T { self.abs() }
    fn wrapping_div(self, other: T) -> T { if other == -1 { -self } else { self / other } }
    fn wrapping_rem(self, other: T) -> T { if other == -1 { 0 } else { self % other } }
    fn wrapping_add_unsigned(self, other: U) -> T { self + other as T }
}
