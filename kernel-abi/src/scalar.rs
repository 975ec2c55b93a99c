//! The types of values.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The type of a value in the IR. `usize` and `isize` are 64 bits wide on every device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scalar {
    /// A `bool` is a byte in memory, and any byte but zero loads as true.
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
    /// The two half-precision types have only `+ - *`, `Fma`, `Neg`, `Abs`, comparisons, and conversions to and from `F32`.
    F16,
    Bf16,
    F32,
    F64,
    /// An address in any memory. Which memory is a matter for analysis.
    Ptr,
}

impl Scalar {
    pub const ALL: [Self; 16] = {
        use Scalar::*;
        [Bool, U8, U16, U32, U64, U128, I8, I16, I32, I64, I128, F16, Bf16, F32, F64, Ptr]
    };

    /// The type's name in Rust, or `ptr`.
    pub fn name(self) -> &'static str {
        match self {
            Scalar::Bool => "bool",
            Scalar::U8 => "u8",
            Scalar::U16 => "u16",
            Scalar::U32 => "u32",
            Scalar::U64 => "u64",
            Scalar::U128 => "u128",
            Scalar::I8 => "i8",
            Scalar::I16 => "i16",
            Scalar::I32 => "i32",
            Scalar::I64 => "i64",
            Scalar::I128 => "i128",
            Scalar::F16 => "f16",
            Scalar::Bf16 => "bf16",
            Scalar::F32 => "f32",
            Scalar::F64 => "f64",
            Scalar::Ptr => "ptr",
        }
    }

    /// The type's size in bytes, which is its alignment too.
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

    /// Whether this is a signed integer. A float is not.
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

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
