//! The types of values.

use std::fmt;

use serde::{Deserialize, Serialize};

/// `usize` and `isize` are 64 bits wide on every device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scalar {
    /// In memory it is a byte, and any but zero loads as true.
    Bool,
    U8,
    U16,
    U32,
    U64,
    U128,
    I8,
    I16,
    I32,
    I64,
    I128,
    /// The two halves have only `+ - *`, `Fma`, `Neg`, `Abs`, comparisons, and conversions to and from `F32`.
    F16,
    Bf16,
    F32,
    F64,
    /// An address in any memory. Which memory is a matter for analysis.
    Ptr,
}

impl Scalar {
    /// In bytes. It is the alignment too.
    pub fn size(self) -> u64 {
        use Scalar::*;
        match self {
            Bool | U8 | I8 => 1,
            U16 | I16 | F16 | Bf16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 | Ptr => 8,
            U128 | I128 => 16,
        }
    }

    pub fn bits(self) -> u32 {
        if self == Scalar::Bool { 1 } else { self.size() as u32 * 8 }
    }

    pub fn is_unsigned(self) -> bool {
        use Scalar::*;
        matches!(self, U8 | U16 | U32 | U64 | U128)
    }

    /// Of integers only.
    pub fn is_signed(self) -> bool {
        use Scalar::*;
        matches!(self, I8 | I16 | I32 | I64 | I128)
    }

    pub fn is_int(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F32 | Scalar::F64) || self.is_half()
    }

    pub fn is_half(self) -> bool {
        matches!(self, Scalar::F16 | Scalar::Bf16)
    }

    /// The unsigned integer of the same size.
    pub fn to_unsigned(self) -> Scalar {
        [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64, Scalar::U128][self.size().ilog2() as usize]
    }
}

/// Rust's name for it.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
