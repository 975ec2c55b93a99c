//! The integer methods with explicit overflow behaviour: `wrapping_*`, `checked_*`, `saturating_*` and the like.

#[each(T = INTS)]
impl T {
    fn wrapping_add(self, other: T) -> T { intrinsics::wrapping_add(self, other) }
    fn wrapping_sub(self, other: T) -> T { intrinsics::wrapping_sub(self, other) }
    fn wrapping_mul(self, other: T) -> T { intrinsics::wrapping_mul(self, other) }
    fn wrapping_neg(self) -> T { intrinsics::wrapping_sub(0, self) }
    fn wrapping_shl(self, amount: u32) -> T { intrinsics::wrapping_shl(self, amount) }
    fn wrapping_shr(self, amount: u32) -> T { intrinsics::wrapping_shr(self, amount) }
}

#[each(T = INTS)]
impl T {
    fn wrapping_div(self, other: T) -> T { self.overflowing_div(other).0 }
    fn wrapping_rem(self, other: T) -> T { self.overflowing_rem(other).0 }
    fn wrapping_div_euclid(self, other: T) -> T { self.overflowing_div_euclid(other).0 }
    fn wrapping_rem_euclid(self, other: T) -> T { self.overflowing_rem_euclid(other).0 }
    fn saturating_div(self, other: T) -> T { if self.overflows_over(other) { T::MAX } else { self / other } }
    fn overflowing_div(self, other: T) -> (T, bool) { if self.overflows_over(other) { (self, true) } else { (self / other, false) } }
    fn overflowing_rem(self, other: T) -> (T, bool) { if self.overflows_over(other) { (0, true) } else { (self % other, false) } }
    fn checked_div(self, other: T) -> Option<T> { if self.is_divisible(other) { Some(self / other) } else { None } }
    fn checked_rem(self, other: T) -> Option<T> { if self.is_divisible(other) { Some(self % other) } else { None } }
    fn checked_div_euclid(self, other: T) -> Option<T> { if self.is_divisible(other) { Some(self.div_euclid(other)) } else { None } }
    fn checked_rem_euclid(self, other: T) -> Option<T> { if self.is_divisible(other) { Some(self.rem_euclid(other)) } else { None } }

    fn overflowing_div_euclid(self, other: T) -> (T, bool) {
        if self.overflows_over(other) { (self, true) } else { (self.div_euclid(other), false) }
    }

    fn overflowing_rem_euclid(self, other: T) -> (T, bool) {
        if self.overflows_over(other) { (0, true) } else { (self.rem_euclid(other), false) }
    }
}

trait Dividend {
    fn overflows_over(self, divisor: Self) -> bool;
    fn is_divisible(self, divisor: Self) -> bool;
}

#[each(T = INTS)]
impl Dividend for T {
    fn overflows_over(self, divisor: T) -> bool { T::MIN < 0 && divisor == !0 && self == T::MIN }
    fn is_divisible(self, divisor: T) -> bool { divisor != 0 && !self.overflows_over(divisor) }
}

fn unless_overflowed<T>((value, overflowed): (T, bool)) -> Option<T> {
    if overflowed { None } else { Some(value) }
}

#[each(T = INTS)]
impl T {
    fn checked_add(self, other: T) -> Option<T> { unless_overflowed(self.overflowing_add(other)) }
    fn checked_mul(self, other: T) -> Option<T> { unless_overflowed(self.overflowing_mul(other)) }
    fn checked_neg(self) -> Option<T> { unless_overflowed(self.overflowing_neg()) }
    fn overflowing_neg(self) -> (T, bool) { T::overflowing_sub(0, self) }
    fn strict_add(self, other: T) -> T { self.checked_add(other).expect("attempt to add with overflow") }
    fn strict_sub(self, other: T) -> T { self.checked_sub(other).expect("attempt to subtract with overflow") }
    fn strict_mul(self, other: T) -> T { self.checked_mul(other).expect("attempt to multiply with overflow") }
    unsafe fn unchecked_add(self, other: T) -> T { self + other }
    unsafe fn unchecked_sub(self, other: T) -> T { self - other }
    unsafe fn unchecked_mul(self, other: T) -> T { self * other }
}

#[each(T = INTS)]
impl T {
    fn checked_shl(self, amount: u32) -> Option<T> { unless_overflowed(self.overflowing_shl(amount)) }
    fn checked_shr(self, amount: u32) -> Option<T> { unless_overflowed(self.overflowing_shr(amount)) }
    fn overflowing_shl(self, amount: u32) -> (T, bool) { (self.wrapping_shl(amount), amount >= T::BITS) }
    fn overflowing_shr(self, amount: u32) -> (T, bool) { (self.wrapping_shr(amount), amount >= T::BITS) }
    fn unbounded_shl(self, amount: u32) -> T { if amount < T::BITS { self << amount } else { 0 } }
    fn unbounded_shr(self, amount: u32) -> T { if amount < T::BITS { self >> amount } else { self >> (T::BITS - 1) >> 1 } }
}

#[each(T = UNSIGNED)]
impl T {
    fn overflowing_add(self, other: T) -> (T, bool) { (self.wrapping_add(other), self.wrapping_add(other) < self) }
    fn overflowing_sub(self, other: T) -> (T, bool) { (self.wrapping_sub(other), self < other) }
    fn checked_sub(self, other: T) -> Option<T> { if self < other { None } else { Some(intrinsics::exact_sub(self, other)) } }
    fn saturating_add(self, other: T) -> T { intrinsics::exact_add(intrinsics::min(self, !other), other) }
    fn saturating_sub(self, other: T) -> T { intrinsics::exact_sub(intrinsics::max(self, other), other) }
    fn saturating_mul(self, other: T) -> T { self.checked_mul(other).unwrap_or(T::MAX) }
}

#[each(T = SIGNED)]
impl T {
    fn overflowing_add(self, other: T) -> (T, bool) { (self.wrapping_add(other), (self.wrapping_add(other) < self) != (other < 0)) }
    fn overflowing_sub(self, other: T) -> (T, bool) { (self.wrapping_sub(other), (self.wrapping_sub(other) < self) != (other > 0)) }
    fn checked_sub(self, other: T) -> Option<T> { unless_overflowed(self.overflowing_sub(other)) }
    fn saturating_add(self, other: T) -> T { self.checked_add(other).unwrap_or(if other < 0 { T::MIN } else { T::MAX }) }
    fn saturating_sub(self, other: T) -> T { self.checked_sub(other).unwrap_or(if other < 0 { T::MAX } else { T::MIN }) }
    fn saturating_mul(self, other: T) -> T { self.checked_mul(other).unwrap_or(if self ^ other < 0 { T::MIN } else { T::MAX }) }
}

#[each(T = SIGNED)]
impl T {
    fn wrapping_abs(self) -> T { intrinsics::max(self, self.wrapping_neg()) }
    fn overflowing_abs(self) -> (T, bool) { (self.wrapping_abs(), self == T::MIN) }
    fn checked_abs(self) -> Option<T> { unless_overflowed(self.overflowing_abs()) }
    fn saturating_abs(self) -> T { self.checked_abs().unwrap_or(T::MAX) }
    fn saturating_neg(self) -> T { self.checked_neg().unwrap_or(T::MAX) }
}

#[each(T = [u8, u16, u32, u64, usize, i8, i16, i32, i64, isize], Wide = [u16, u32, u64, u128, u128, i16, i32, i64, i128, i128])]
impl T {
    fn overflowing_mul(self, other: T) -> (T, bool) {
        let product = intrinsics::exact_mul(self as Wide, other as Wide);
        (product as T, product as T as Wide != product)
    }
}

impl u128 {
    fn overflowing_mul(self, other: u128) -> (u128, bool) {
        let (low, high) = self.carrying_mul(other, 0);
        (low, high != 0)
    }

    fn carrying_mul_add(self, other: u128, carry: u128, add: u128) -> (u128, u128) {
        let halves = |value: u128| (value as u64, (value >> 64) as u64);
        let (a, b, carry, add) = (halves(self), halves(other), halves(carry), halves(add));
        let (first, up) = a.0.carrying_mul_add(b.0, carry.0, add.0);
        let (middle, top) = a.1.carrying_mul_add(b.0, up, carry.1);
        let (second, up) = a.0.carrying_mul_add(b.1, middle, add.1);
        (first as u128 | (second as u128) << 64, a.1 as u128 * b.1 as u128 + top as u128 + up as u128)
    }
}

impl i128 {
    fn overflowing_mul(self, other: i128) -> (i128, bool) {
        let (size, overflowed) = self.unsigned_abs().overflowing_mul(other.unsigned_abs());
        (self.wrapping_mul(other), overflowed | (size > i128::MAX as u128 + (self ^ other < 0) as u128))
    }
}

#[each(T = [u8, u16, u32, u64, usize], Wide = [u16, u32, u64, u128, u128])]
impl T {
    fn carrying_mul_add(self, other: T, carry: T, add: T) -> (T, T) {
        let whole = self as Wide * other as Wide + carry as Wide + add as Wide;
        (whole as T, (whole >> T::BITS) as T)
    }
}

#[each(T = UNSIGNED)]
impl T {
    fn carrying_mul(self, other: T, carry: T) -> (T, T) { self.carrying_mul_add(other, carry, 0) }

    fn carrying_add(self, other: T, carry: bool) -> (T, bool) {
        let (sum, first) = self.overflowing_add(other);
        let (sum, second) = sum.overflowing_add(carry as T);
        (sum, first | second)
    }

    fn borrowing_sub(self, other: T, borrow: bool) -> (T, bool) {
        let (difference, first) = self.overflowing_sub(other);
        let (difference, second) = difference.overflowing_sub(borrow as T);
        (difference, first | second)
    }
}

#[each(T = UNSIGNED, S = SIGNED)]
impl T {
    fn wrapping_add_signed(self, other: S) -> T { self.wrapping_add(other as T) }
    fn wrapping_sub_signed(self, other: S) -> T { self.wrapping_sub(other as T) }
    fn checked_add_signed(self, other: S) -> Option<T> { unless_overflowed(self.overflowing_add_signed(other)) }
    fn checked_sub_signed(self, other: S) -> Option<T> { unless_overflowed(self.overflowing_sub_signed(other)) }
    fn saturating_add_signed(self, other: S) -> T { self.checked_add_signed(other).unwrap_or(if other < 0 { 0 } else { T::MAX }) }
    fn saturating_sub_signed(self, other: S) -> T { self.checked_sub_signed(other).unwrap_or(if other < 0 { T::MAX } else { 0 }) }

    fn overflowing_add_signed(self, other: S) -> (T, bool) {
        let (sum, carried) = self.overflowing_add(other as T);
        (sum, carried != (other < 0))
    }

    fn overflowing_sub_signed(self, other: S) -> (T, bool) {
        let (difference, borrowed) = self.overflowing_sub(other as T);
        (difference, borrowed != (other < 0))
    }
}

#[each(T = SIGNED, U = UNSIGNED)]
impl T {
    fn wrapping_add_unsigned(self, other: U) -> T { self.wrapping_add(other as T) }
    fn wrapping_sub_unsigned(self, other: U) -> T { self.wrapping_sub(other as T) }
    fn overflowing_add_unsigned(self, other: U) -> (T, bool) { (self.wrapping_add_unsigned(other), self.wrapping_add_unsigned(other) < self) }
    fn overflowing_sub_unsigned(self, other: U) -> (T, bool) { (self.wrapping_sub_unsigned(other), self.wrapping_sub_unsigned(other) > self) }
    fn checked_add_unsigned(self, other: U) -> Option<T> { unless_overflowed(self.overflowing_add_unsigned(other)) }
    fn checked_sub_unsigned(self, other: U) -> Option<T> { unless_overflowed(self.overflowing_sub_unsigned(other)) }
    fn saturating_add_unsigned(self, other: U) -> T { self.checked_add_unsigned(other).unwrap_or(T::MAX) }
    fn saturating_sub_unsigned(self, other: U) -> T { self.checked_sub_unsigned(other).unwrap_or(T::MIN) }
}
