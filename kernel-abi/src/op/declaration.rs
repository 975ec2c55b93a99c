//! What a row of the table of operations declares, and the macro that reads the rows.
//!
//! ```text
//! Shl = "shl"(a: T, b: u32) { ints => a.wrapping_shl(b) }
//! ```
//!
//! A row gives a variant its name in the IR's text, its operands, and its meaning for each class of types that `T` may
//! be: `bool`, `ints`, `halves`, `floats`, `f32` or `f64`. The first operand and the result always have the type `T`.
//!
//! A meaning is a Rust expression, and is used twice. It is compiled here, to evaluate constants. And the CPU back end
//! pastes its text into the user's crate, which costs no call even in a debug build. So it may name only its operands,
//! `T`, the primitive types and the functions of [`float`](super::float). Integer arithmetic must use `wrapping_`
//! methods: an operator would follow the user's overflow checks, and fail their build wherever rustc can see an
//! overflow or a division by zero, even behind a check.

use half::{bf16, f16};

use crate::{Const, Scalar};

/// The name, the signature and the meaning of a unary or binary operation.
#[derive(Debug)]
pub struct Declaration {
    /// The operation's name in the IR's text.
    pub name: &'static str,
    /// Each operand's name in the meanings, and its type.
    pub operands: &'static [(&'static str, OperandType)],
    /// The meaning for each [`Scalar`] that the type `T` may be, indexed by its discriminant.
    pub(super) meanings: [Option<Meaning>; Scalar::ALL.len()],
}

/// The type of an operand in a [`Declaration`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandType {
    /// The type `T`, which the result has too.
    Generic,
    Fixed(Scalar),
}

/// What an operation computes on one type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Meaning {
    pub(super) rust: &'static str,
    /// Computes the result's bits from the operands'. A unary operation ignores the second.
    pub(super) function: fn([u128; 2]) -> u128,
}

impl Declaration {
    /// Whether the operation exists for operands of these types.
    pub fn takes(&self, types: &[Scalar]) -> bool {
        let Some(&generic) = types.first() else { return false };
        self.meanings[generic as usize].is_some() && self.operand_types(generic).eq(types.iter().copied())
    }

    /// The types that the operands must have when `T` is `generic`.
    pub fn operand_types(&self, generic: Scalar) -> impl Iterator<Item = Scalar> {
        self.operands.iter().map(move |&(_, ty)| match ty {
            OperandType::Generic => generic,
            OperandType::Fixed(ty) => ty,
        })
    }

    /// The text of the operation's meaning when `T` is `generic`, if it has one there.
    pub fn rust_expression(&self, generic: Scalar) -> Option<&'static str> {
        Some(self.meanings[generic as usize]?.rust)
    }

    /// Computes the result, if the operation exists for the type of `a`. A unary operation ignores `b`.
    pub(super) fn evaluate(&self, a: Const, b: Const) -> Option<Const> {
        let Some(meaning) = &self.meanings[a.ty() as usize] else { return None };
        Some(Const::new(a.ty(), (meaning.function)([a.bits(), b.bits()])))
    }
}

/// Gives an enum of operations its `ALL` and its `declaration`, from one row for each of its values.
macro_rules! declare_operations {
    ($enum:ident: $($variant:ident $(($detail:path))? = $name:literal $operands:tt $meanings:tt)*) => {
        impl $enum {
            /// Every operation, in the order of the table.
            pub const ALL: &[Self] = &[$(Self::$variant $(($detail))?),*];

            /// The operation's row in the table.
            #[allow(clippy::unnecessary_cast, reason = "a meaning is written once for many types")]
            pub fn declaration(self) -> &'static super::Declaration {
                use super::declaration::*;
                match self {
                    $(Self::$variant $(($detail))? => &const { declaration!($name $operands $meanings) },)*
                }
            }
        }
    };
}

/// Builds the [`Declaration`] of one row.
macro_rules! declaration {
    ($name:literal $operands:tt { $($($class:ident)|+ => $meaning:expr),+ }) => {{
        let mut meanings = [None; crate::Scalar::ALL.len()];
        $($(set_meanings!(meanings, $class, $operands, $meaning);)+)+
        Declaration { name: $name, operands: operand_list!$operands, meanings }
    }};
}

/// Builds [`Declaration::operands`].
macro_rules! operand_list {
    ($($operand:ident: $ty:ident),+) => { &[$((stringify!($operand), operand_list!(@type $ty))),+] };
    (@type T) => { OperandType::Generic };
    (@type $ty:ident) => { OperandType::Fixed(<$ty as Native>::SCALAR) };
}

/// Compiles a meaning for each type of a class, and enters it in `$meanings`.
macro_rules! set_meanings {
    ($meanings:ident, ints, $($rest:tt)*) => {
        set_meanings!($meanings, [u8, u16, u32, u64, u128, i8, i16, i32, i64, i128], $($rest)*)
    };
    ($meanings:ident, halves, $($rest:tt)*) => { set_meanings!($meanings, [half::f16, half::bf16], $($rest)*) };
    ($meanings:ident, floats, $($rest:tt)*) => { set_meanings!($meanings, [f32, f64], $($rest)*) };
    ($meanings:ident, [$($ty:ty),+], $operands:tt, $meaning:expr) => {
        $(set_meanings!($meanings, $ty, $operands, $meaning);)+
    };
    ($meanings:ident, $generic:ty, ($($operand:ident: $ty:ident),+), $meaning:expr) => {{
        type T = $generic;
        fn function([$($operand,)+ ..]: [u128; 2]) -> u128 {
            $(let $operand = <$ty>::unpack($operand);)+
            T::pack($meaning)
        }
        $meanings[T::SCALAR as usize] = Some(Meaning { rust: stringify!($meaning), function });
    }};
}

/// A Rust type that stands for a [`Scalar`], and converts to and from the bits of a [`Const`].
pub(super) trait Native {
    const SCALAR: Scalar;

    fn unpack(bits: u128) -> Self;
    fn pack(self) -> u128;
}

impl Native for bool {
    const SCALAR: Scalar = Scalar::Bool;

    fn unpack(bits: u128) -> Self {
        bits != 0
    }

    fn pack(self) -> u128 {
        self.into()
    }
}

macro_rules! impl_native {
    ($($ty:ty: $scalar:ident),+; |$bits:ident| $unpack:expr, |$value:ident| $pack:expr) => {$(
        impl Native for $ty {
            const SCALAR: Scalar = Scalar::$scalar;

            fn unpack($bits: u128) -> Self {
                $unpack
            }

            fn pack(self) -> u128 {
                let $value = self;
                $pack
            }
        }
    )+};
}

impl_native!(u8: U8, u16: U16, u32: U32, u64: U64, u128: U128; |bits| bits as _, |value| value as _);
impl_native!(i8: I8, i16: I16, i32: I32, i64: I64, i128: I128; |bits| bits as _, |value| value as _);
impl_native!(f16: F16, bf16: Bf16, f32: F32, f64: F64; |bits| Self::from_bits(bits as _), |value| value.to_bits() as _);
