//! Converts an element to and from 32-bit words. The intrinsic drops surplus bytes, and reads missing ones as zero.

pub fn split<T: Element, const N: usize>(value: T) -> [u32; N] { intrinsics::transmute(value) }
pub fn join<T: Element, const N: usize>(words: [u32; N]) -> T { intrinsics::transmute(words) }
