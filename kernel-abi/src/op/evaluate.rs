//! The result of each operation on constants: the reference for constant folding, the interpreter and the sanitizer.

use half::{bf16, f16};

use super::{Binary, Compare, Op, Overflow, Unary, float};
use crate::{AtomicOp, Const, Scalar};

impl Op<Const> {
    /// Computes the result, with the bits that the CPU device gives but for a NaN's. An undefined division has none.
    pub fn evaluate(self) -> Option<Const> {
        Some(match self {
            // These only change the sign bit, even of a NaN.
            Op::Unary(op @ (Unary::Neg | Unary::Abs), a) => op.declaration().evaluate(a, a)?,
            Op::Unary(op, a) => canonical_nan(op.declaration().evaluate(a, a)?),
            Op::Binary(Binary::Div | Binary::Rem, a, b) if is_undefined_division(a, b) => return None,
            Op::Binary(op, a, b) => canonical_nan(op.declaration().evaluate(a, b)?),
            Op::Compare(op, a, b) => Const::bool(compare(op, a, b)),
            Op::Fma(a, b, c) => canonical_nan(fma(a, b, c)),
            Op::Select { cond, then, otherwise } => [otherwise, then][usize::from(cond.is_true())],
            Op::Convert(ty, a) if matches!(a.ty(), Scalar::F32 | Scalar::F64) => canonical_nan(convert(ty, a)),
            Op::Convert(ty, a) => convert(ty, a),
            Op::Bitcast(ty, a) => Const::new(ty, a.bits()),
            Op::Offset { base, index, stride } => {
                let distance = (index.to_i128() as u128).wrapping_mul(stride.into());
                Const::new(Scalar::Ptr, base.bits().wrapping_add(distance))
            }
        })
    }
}

impl AtomicOp {
    /// Computes what a cell that held `old` holds after this update with `value`.
    pub fn apply(self, old: Const, value: Const) -> Const {
        let (ty, bits) = (old.ty(), old.bits());
        let op = match self {
            AtomicOp::Swap => return value,
            AtomicOp::Inc => return Const::new(ty, if bits >= value.bits() { 0 } else { bits + 1 }),
            AtomicOp::Dec if bits == 0 || bits > value.bits() => return value,
            AtomicOp::Dec => return Const::new(ty, bits - 1),
            AtomicOp::Min | AtomicOp::Max if old.order(value).is_none() => return old,
            // Halves have no `min` or `max` of their own, and widening them is exact.
            AtomicOp::Min | AtomicOp::Max | AtomicOp::NanMin | AtomicOp::NanMax if ty.is_half() => {
                let [wide_old, wide_value] = [old, value].map(|half| convert(Scalar::F32, half));
                return if self.apply(wide_old, wide_value) == wide_value { value } else { old };
            }
            AtomicOp::Add => Binary::Add(Overflow::Wraps),
            AtomicOp::And => Binary::And,
            AtomicOp::Or => Binary::Or,
            AtomicOp::Xor => Binary::Xor,
            AtomicOp::Min | AtomicOp::NanMin => Binary::Min,
            AtomicOp::Max | AtomicOp::NanMax => Binary::Max,
        };
        op.declaration().evaluate(old, value).expect("the update exists for this type")
    }
}

/// Replaces any NaN with that of rustc's constants: positive, with no payload. Rust allows it at run time too.
fn canonical_nan(result: Const) -> Const {
    match result.ty() {
        Scalar::F32 if result.to_f32().is_nan() => Const::f32(f32::NAN),
        Scalar::F64 if result.to_f64().is_nan() => Const::f64(f64::NAN),
        _ => result,
    }
}

fn is_undefined_division(a: Const, b: Const) -> bool {
    let ty = a.ty();
    ty.is_int() && b.bits() == 0 || ty.is_signed() && a == Const::min_of(ty) && b.to_i128() == -1
}

fn compare(op: Compare, a: Const, b: Const) -> bool {
    let Some(order) = a.order(b) else { return op == Compare::Ne };
    match op {
        Compare::Eq => order.is_eq(),
        Compare::Ne => order.is_ne(),
        Compare::Lt => order.is_lt(),
        Compare::Le => order.is_le(),
        Compare::Gt => order.is_gt(),
        Compare::Ge => order.is_ge(),
    }
}

fn fma(a: Const, b: Const, c: Const) -> Const {
    let half_bits = match a.ty() {
        Scalar::F16 => {
            let [a, b, c] = [a, b, c].map(|operand| f16::from_bits(operand.bits() as u16));
            float::fma_f16(a, b, c).to_bits()
        }
        Scalar::Bf16 => {
            let [a, b, c] = [a, b, c].map(|operand| bf16::from_bits(operand.bits() as u16));
            float::fma_bf16(a, b, c).to_bits()
        }
        Scalar::F32 => return Const::f32(a.to_f32().mul_add(b.to_f32(), c.to_f32())),
        _ => return Const::f64(a.to_f64().mul_add(b.to_f64(), c.to_f64())),
    };
    Const::new(a.ty(), half_bits.into())
}

fn convert(to: Scalar, a: Const) -> Const {
    match to {
        Scalar::F16 | Scalar::Bf16 => Const::rounded(to, a.to_f32()),
        Scalar::F32 if a.ty().is_float() => Const::f32(a.to_f64() as f32),
        Scalar::F32 => Const::f32(if a.ty().is_signed() { a.to_i128() as f32 } else { a.bits() as f32 }),
        Scalar::F64 if a.ty().is_float() => Const::f64(a.to_f64()),
        Scalar::F64 => Const::f64(if a.ty().is_signed() { a.to_i128() as f64 } else { a.bits() as f64 }),
        _ if !a.ty().is_float() => Const::new(to, a.to_i128() as u128),
        _ if to.is_signed() => {
            let (min, max) = (Const::min_of(to).to_i128(), Const::max_of(to).to_i128());
            Const::new(to, (a.to_f64() as i128).clamp(min, max) as u128)
        }
        _ => Const::new(to, (a.to_f64() as u128).min(Const::max_of(to).bits())),
    }
}
