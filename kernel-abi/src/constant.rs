//! Constants, and the result of each operation on them: the reference for folding and for the interpreter.

use std::{cmp::Ordering, fmt};

use half::{bf16, f16};

use super::{Approx, AtomicOp, Binary, Compare, Op, Overflow, Scalar, Unary};

/// A scalar, by its bits. The only constant pointer that a kernel holds is null.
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

    /// Extended with zeros.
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

    /// The nearest value of a float type other than `f64`.
    pub fn rounded(ty: Scalar, value: f32) -> Self {
        match ty {
            Scalar::F16 => Self::new(ty, f16::from_f32(value).to_bits().into()),
            Scalar::Bf16 => Self::new(ty, bf16::from_f32(value).to_bits().into()),
            _ => Self::f32(value),
        }
    }

    /// Of a float type other than `f64`.
    pub fn to_f32(self) -> f32 {
        match self.ty {
            Scalar::F16 => f16::from_bits(self.bits as u16).to_f32(),
            Scalar::Bf16 => bf16::from_bits(self.bits as u16).to_f32(),
            _ => f32::from_bits(self.bits as u32),
        }
    }

    /// Of any float type.
    pub fn to_f64(self) -> f64 {
        if self.ty == Scalar::F64 { f64::from_bits(self.bits as u64) } else { self.to_f32().into() }
    }

    fn order(self, other: Self) -> Option<Ordering> {
        match self.ty {
            ty if ty.is_float() => self.to_f64().partial_cmp(&other.to_f64()),
            ty if ty.is_signed() => Some(self.to_i128().cmp(&other.to_i128())),
            _ => Some(self.bits.cmp(&other.bits)),
        }
    }
}

/// As a Rust literal, where there is one.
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

/// Evaluates `$body` in the operands' own float type. An `f32` is wide enough that a half's second rounding does no harm.
macro_rules! in_float_type {
    (|$first:ident $(, $rest:ident)*| $body:expr) => {
        if $first.ty != Scalar::F64 {
            let (ty, $first, $($rest,)*) = ($first.ty, $first.to_f32(), $($rest.to_f32(),)*);
            Const::rounded(ty, $body)
        } else {
            let ($first, $($rest,)*) = ($first.to_f64(), $($rest.to_f64(),)*);
            Const::f64($body)
        }
    };
}

/// In rustc's constants, arithmetic gives only one NaN: positive, with no payload. Rust allows that one at run time too.
fn with_rustcs_nan(result: Const) -> Const {
    match result.ty {
        Scalar::F32 if result.to_f32().is_nan() => Const::f32(f32::NAN),
        Scalar::F64 if result.to_f64().is_nan() => Const::f64(f64::NAN),
        _ => result,
    }
}

impl Op<Const> {
    /// `None` for an undefined division.
    pub fn evaluate(self) -> Option<Const> {
        Some(match self {
            Op::Unary(op @ (Unary::Neg | Unary::Abs), a) => unary(op, a),
            Op::Unary(op, a) => with_rustcs_nan(unary(op, a)),
            Op::Binary(op, a, b) => with_rustcs_nan(binary(op, a, b)?),
            Op::Compare(op, a, b) => Const::bool(a.order(b).map_or(op == Compare::Ne, |order| match op {
                Compare::Eq => order.is_eq(),
                Compare::Ne => order.is_ne(),
                Compare::Lt => order.is_lt(),
                Compare::Le => order.is_le(),
                Compare::Gt => order.is_gt(),
                Compare::Ge => order.is_ge(),
            })),
            Op::Fma(a, b, c) => with_rustcs_nan(in_float_type!(|a, b, c| a.mul_add(b, c))),
            Op::Select { cond, then, otherwise } => [otherwise, then][usize::from(cond.is_true())],
            Op::Convert(ty, a @ Const { ty: Scalar::F32 | Scalar::F64, .. }) => with_rustcs_nan(convert(ty, a)),
            Op::Convert(ty, a) => convert(ty, a),
            Op::Bitcast(ty, a) => Const::new(ty, a.bits),
            Op::Offset { base, index, stride } => {
                Const::new(Scalar::Ptr, base.bits.wrapping_add((index.to_i128() as u128).wrapping_mul(stride.into())))
            }
        })
    }
}

impl AtomicOp {
    /// What the cell holds afterwards.
    pub fn apply(self, old: Const, value: Const) -> Const {
        let op = match self {
            AtomicOp::Swap => return value,
            AtomicOp::Min | AtomicOp::Max if old.order(value).is_none() => return old,
            AtomicOp::Inc => return Const::new(old.ty, if old.bits >= value.bits { 0 } else { old.bits + 1 }),
            AtomicOp::Dec if old.bits == 0 || old.bits > value.bits => return value,
            AtomicOp::Dec => return Const::new(old.ty, old.bits - 1),
            AtomicOp::Add => Binary::Add(Overflow::Wraps),
            AtomicOp::And => Binary::And,
            AtomicOp::Or => Binary::Or,
            AtomicOp::Xor => Binary::Xor,
            AtomicOp::Min | AtomicOp::NanMin => Binary::Min,
            AtomicOp::Max | AtomicOp::NanMax => Binary::Max,
        };
        binary(op, old, value).expect("it is no division")
    }
}

fn unary(op: Unary, a: Const) -> Const {
    let int = |bits: u128| Const::new(a.ty, bits);
    let spare = 128 - a.ty.bits();
    match op {
        Unary::Not => int(!a.bits),
        Unary::CountOnes => int(a.bits.count_ones().into()),
        Unary::LeadingZeros => int((a.bits.leading_zeros() - spare).into()),
        Unary::TrailingZeros => int(a.bits.trailing_zeros().min(a.ty.bits()).into()),
        Unary::ReverseBits => int(a.bits.reverse_bits() >> spare),
        Unary::SwapBytes => int(a.bits.swap_bytes() >> spare),
        Unary::Neg => in_float_type!(|a| -a),
        Unary::Abs => in_float_type!(|a| a.abs()),
        Unary::Sqrt => in_float_type!(|a| a.sqrt()),
        Unary::Floor => in_float_type!(|a| a.floor()),
        Unary::Ceil => in_float_type!(|a| a.ceil()),
        Unary::Trunc => in_float_type!(|a| a.trunc()),
        Unary::RoundTiesEven => in_float_type!(|a| a.round_ties_even()),
        Unary::Approx(Approx::Exp2) => in_float_type!(|a| a.exp2()),
        Unary::Approx(Approx::Sqrt) => in_float_type!(|a| a.sqrt()),
        Unary::Approx(Approx::Log2) => in_float_type!(|a| a.log2()),
        Unary::Approx(Approx::Sin) => in_float_type!(|a| a.sin()),
        Unary::Approx(Approx::Cos) => in_float_type!(|a| a.cos()),
        Unary::Approx(Approx::RecipSeed) => in_float_type!(|a| a.recip()),
        Unary::Approx(Approx::RsqrtSeed | Approx::Rsqrt) => in_float_type!(|a| a.sqrt().recip()),
    }
}

fn binary(op: Binary, a: Const, b: Const) -> Option<Const> {
    let (int, float, signed) = (|bits: u128| Const::new(a.ty, bits), a.ty.is_float(), a.ty.is_signed());
    let amount = b.bits as u32 % a.ty.bits();
    Some(match op {
        Binary::Add(_) if float => in_float_type!(|a, b| a + b),
        Binary::Sub(_) if float => in_float_type!(|a, b| a - b),
        Binary::Mul(_) if float => in_float_type!(|a, b| a * b),
        Binary::Div if float => in_float_type!(|a, b| a / b),
        Binary::Add(_) => int(a.bits.wrapping_add(b.bits)),
        Binary::Sub(_) => int(a.bits.wrapping_sub(b.bits)),
        Binary::Mul(_) => int(a.bits.wrapping_mul(b.bits)),
        Binary::Div | Binary::Rem if b.bits == 0 || signed && a == Const::min_of(a.ty) && b.to_i128() == -1 => {
            return None;
        }
        Binary::Div => int(if signed { (a.to_i128() / b.to_i128()) as u128 } else { a.bits / b.bits }),
        Binary::Rem => int(if signed { (a.to_i128() % b.to_i128()) as u128 } else { a.bits % b.bits }),
        Binary::And => int(a.bits & b.bits),
        Binary::Or => int(a.bits | b.bits),
        Binary::Xor => int(a.bits ^ b.bits),
        Binary::Shl => int(a.bits << amount),
        Binary::Shr => int(if signed { (a.to_i128() >> amount) as u128 } else { a.bits >> amount }),
        Binary::Min | Binary::Max => match a.order(b) {
            None if a.to_f64().is_nan() => b,
            None => a,
            // Only two zeros are equal with different bits, and the sign bit settles those.
            Some(Ordering::Equal) => int(if op == Binary::Min { a.bits | b.bits } else { a.bits & b.bits }),
            Some(order) => [b, a][usize::from(order.is_lt() == (op == Binary::Min))],
        },
    })
}

fn convert(to: Scalar, a: Const) -> Const {
    match to {
        Scalar::F16 | Scalar::Bf16 => Const::rounded(to, a.to_f32()),
        Scalar::F32 if a.ty.is_float() => Const::f32(a.to_f64() as f32),
        Scalar::F32 => Const::f32(if a.ty.is_signed() { a.to_i128() as f32 } else { a.bits as f32 }),
        Scalar::F64 if a.ty.is_float() => Const::f64(a.to_f64()),
        Scalar::F64 => Const::f64(if a.ty.is_signed() { a.to_i128() as f64 } else { a.bits as f64 }),
        _ if !a.ty.is_float() => Const::new(to, a.to_i128() as u128),
        _ if to.is_signed() => {
            let (min, max) = (Const::min_of(to).to_i128(), Const::max_of(to).to_i128());
            Const::new(to, (a.to_f64() as i128).clamp(min, max) as u128)
        }
        _ => Const::new(to, (a.to_f64() as u128).min(Const::max_of(to).bits)),
    }
}
