//! The bits and bytes of numbers. Every device, and every host that drives one, is little-endian.

#[each(T = INTS, U = [UNSIGNED, UNSIGNED])]
impl T {
    fn count_ones(self) -> u32 { intrinsics::count_ones(self as U) as u32 }
    fn count_zeros(self) -> u32 { (!self).count_ones() }
    fn leading_zeros(self) -> u32 { intrinsics::leading_zeros(self as U) as u32 }
    fn leading_ones(self) -> u32 { (!self).leading_zeros() }
    fn trailing_zeros(self) -> u32 { intrinsics::trailing_zeros(self as U) as u32 }
    fn trailing_ones(self) -> u32 { (!self).trailing_zeros() }
    fn reverse_bits(self) -> T { intrinsics::reverse_bits(self) }
    fn rotate_left(self, amount: u32) -> T { self.wrapping_shl(amount) | (self as U).wrapping_shr(amount.wrapping_neg()) as T }
    fn rotate_right(self, amount: u32) -> T { (self as U).wrapping_shr(amount) as T | self.wrapping_shl(amount.wrapping_neg()) }
}

#[each(T = UNSIGNED)]
impl T {
    fn is_power_of_two(self) -> bool { self.count_ones() == 1 }
    fn next_power_of_two(self) -> T { intrinsics::add(self.__below_next_power(), 1 as T) }
    fn checked_next_power_of_two(self) -> Option<T> { self.__below_next_power().checked_add(1) }
    fn __below_next_power(self) -> T { if self <= 1 { 0 } else { T::MAX >> (self - 1).leading_zeros() } }
}

#[each(T = INTS)]
impl T {
    fn swap_bytes(self) -> T { intrinsics::swap_bytes(self) }
    fn to_le(self) -> T { self }
    fn to_be(self) -> T { self.swap_bytes() }
    fn from_le(value: T) -> T { value }
    fn from_be(value: T) -> T { value.swap_bytes() }
}

#[each(T = [INTS, FLOATS], U = [UNSIGNED, UNSIGNED, u32, u64])]
impl T {
    fn to_le_bytes(self) -> <U as Bytes>::Array { intrinsics::transmute(self) }
    fn to_ne_bytes(self) -> <U as Bytes>::Array { intrinsics::transmute(self) }
    fn to_be_bytes(self) -> <U as Bytes>::Array { U::swap_bytes(intrinsics::reinterpret(self)).to_le_bytes() }
    fn from_le_bytes(bytes: <U as Bytes>::Array) -> T { intrinsics::transmute(bytes) }
    fn from_ne_bytes(bytes: <U as Bytes>::Array) -> T { intrinsics::transmute(bytes) }
    fn from_be_bytes(bytes: <U as Bytes>::Array) -> T { intrinsics::reinterpret(U::from_le_bytes(bytes).swap_bytes()) }
}

trait Bytes { type Array; }
impl Bytes for u8 { type Array = [u8; 1]; }
impl Bytes for u16 { type Array = [u8; 2]; }
impl Bytes for u32 { type Array = [u8; 4]; }
impl Bytes for u64 { type Array = [u8; 8]; }
impl Bytes for usize { type Array = [u8; 8]; }
impl Bytes for u128 { type Array = [u8; 16]; }
