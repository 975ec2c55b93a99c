//! Constant scalars.

use std::{cmp::Ordering, fmt};

use half::{bf16, f16};

use super::Scalar;

/// A scalar, held as its bits. The only constant pointer that a kernel holds is null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Const {
    ty: Scalar,
    bits: u128,
}

impl Const {
    /// Drops the bits that `ty` has no room for.
    pub fn new(ty: Scalar, bits: u128) -> Self {
        Self { ty, bits: bits & (u128::MAX >> (128 - ty.bits())) }
    }

    pub fn zero(ty: Scalar) -> Self {
        Self::new(ty, 0)
    }

    pub fn bool(value: bool) -> Self {
        Self::new(Scalar::Bool, value.into())
    }

    pub fn u32(value: u32) -> Self {
        Self::new(Scalar::U32, value.into())
    }

    pub fn u64(value: u64) -> Self {
        Self::new(Scalar::U64, value.into())
    }

    pub fn f32(value: f32) -> Self {
        Self::new(Scalar::F32, value.to_bits().into())
    }

    pub fn f64(value: f64) -> Self {
        Self::new(Scalar::F64, value.to_bits().into())
    }

    /// The least value of an integer type.
    pub fn min_of(ty: Scalar) -> Self {
        Self::new(ty, if ty.is_signed() { 1 << (ty.bits() - 1) } else { 0 })
    }

    /// The greatest value of an integer type.
    pub fn max_of(ty: Scalar) -> Self {
        Self::new(ty, !Self::min_of(ty).bits)
    }

    pub fn ty(self) -> Scalar {
        self.ty
    }

    /// The value's bits, extended with zeros.
    pub fn bits(self) -> u128 {
        self.bits
    }

    pub fn is_true(self) -> bool {
        self.bits != 0
    }

    /// An integer's value, extended by its own sign. A `u128` past `i128::MAX` wraps.
    pub fn to_i128(self) -> i128 {
        let spare = if self.ty.is_signed() { 128 - self.ty.bits() } else { 0 };
        (self.bits << spare) as i128 >> spare
    }

    /// Rounds `value` to the nearest value of `ty`, which is a float type other than `f64`.
    pub fn rounded(ty: Scalar, value: f32) -> Self {
        match ty {
            Scalar::F16 => Self::new(ty, f16::from_f32(value).to_bits().into()),
            Scalar::Bf16 => Self::new(ty, bf16::from_f32(value).to_bits().into()),
            _ => Self::f32(value),
        }
    }

    /// The value of a constant whose type is a float other than `f64`.
    pub fn to_f32(self) -> f32 {
        match self.ty {
            Scalar::F16 => f16::from_bits(self.bits as u16).to_f32(),
            Scalar::Bf16 => bf16::from_bits(self.bits as u16).to_f32(),
            _ => f32::from_bits(self.bits as u32),
        }
    }

    /// The value of a constant of any float type.
    pub fn to_f64(self) -> f64 {
        if self.ty == Scalar::F64 { f64::from_bits(self.bits as u64) } else { self.to_f32().into() }
    }

    /// Compares two values of one type. A NaN has no order.
    pub(crate) fn order(self, other: Self) -> Option<Ordering> {
        match self.ty {
            ty if ty.is_float() => self.to_f64().partial_cmp(&other.to_f64()),
            ty if ty.is_signed() => Some(self.to_i128().cmp(&other.to_i128())),
            _ => Some(self.bits.cmp(&other.bits)),
        }
    }
}

/// Writes the value and then its type, like a Rust literal: `7u32`, `-0.5f32`, `NaNf64`.
impl fmt::Display for Const {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Scalar::Bool => write!(f, "{}", self.is_true()),
            Scalar::F16 | Scalar::Bf16 | Scalar::F32 => write!(f, "{:?}{}", self.to_f32(), self.ty),
            Scalar::F64 => write!(f, "{:?}f64", self.to_f64()),
            ty if ty.is_signed() => write!(f, "{}{ty}", self.to_i128()),
            ty => write!(f, "{}{ty}", self.bits),
        }
    }
}
