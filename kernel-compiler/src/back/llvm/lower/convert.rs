//! Lowers conversions, with the meaning of Rust's `as`.
//!
//! LLVM converts between floats and 128-bit integers by calling a library that GPUs lack, so that is spelt out here.

use super::{Lowering, number_type};
use crate::{
    back::llvm::text::{Operand, Type},
    ir::*,
};

const TWO_TO_THE_64: f64 = (1u128 << 64) as f64;

impl Lowering<'_> {
    pub(super) fn convert(&mut self, value: Value, to: Scalar) -> Operand {
        let (from, a, ty) = (self.kernel.ty(value), self.value(value), number_type(to));
        let narrows = to.bits() < from.bits();
        match (from, to) {
            _ if from.is_float() && to.is_float() => self.f.cast(if narrows { "fptrunc" } else { "fpext" }, a, ty),
            (Scalar::F32 | Scalar::F64, Scalar::U128) => self.float_to_u128(a),
            (Scalar::F32 | Scalar::F64, Scalar::I128) => self.float_to_i128(a),
            (Scalar::F32 | Scalar::F64, _) => self.round_to_int(value, to).unwrap_or_else(|| self.float_to_int(a, to)),
            (Scalar::U128, Scalar::F32 | Scalar::F64) => self.u128_to_float(a, ty),
            (Scalar::I128, Scalar::F32 | Scalar::F64) => self.i128_to_float(a, ty),
            (_, Scalar::F32 | Scalar::F64) => self.f.cast(if from.is_signed() { "sitofp" } else { "uitofp" }, a, ty),
            _ if from.is_signed() && !narrows => self.f.cast("sext", a, ty),
            _ => self.f.resize(a, ty),
        }
    }

    /// Converts a float to an integer of at most 64 bits with the target's own instruction, if it has one. That also
    /// does the rounding that made the float.
    fn round_to_int(&mut self, value: Value, to: Scalar) -> Option<Operand> {
        use Unary::{Ceil, Floor, RoundTiesEven, Trunc};
        let (rounding, unrounded) = match self.kernel.def(value) {
            Def::Op(Op::Unary(rounding @ (Ceil | Floor | RoundTiesEven | Trunc), unrounded)) => (rounding, unrounded),
            _ => (Trunc, value),
        };
        let unrounded = self.value(unrounded);
        self.target.round_to_int(&mut self.f, rounding, unrounded, number_type(to), to.is_signed())
    }

    /// Converts a float to an integer of at most 64 bits, saturating.
    fn float_to_int(&mut self, a: Operand, to: Scalar) -> Operand {
        let (f, wide) = (&mut self.f, Type::Int(to.bits().max(32)));
        let mut result = self.target.float_to_int(f, a, wide, to.is_signed()).unwrap_or_else(|| {
            let name = if to.is_signed() { "fptosi" } else { "fptoui" };
            f.intrinsic(format_args!("{name}.sat.{}.{}", wide.suffix(), a.ty.suffix()), wide, &[a])
        });
        if to.bits() < 32 {
            let [min, max] = [Const::min_of(to), Const::max_of(to)].map(|bound| wide.constant(bound.to_i128() as u32));
            if to.is_signed() {
                result = f.overloaded("smax", &[result, min]);
            }
            result = f.overloaded(if to.is_signed() { "smin" } else { "umin" }, &[result, max]);
        }
        f.resize(result, number_type(to))
    }

    /// Converts each half on its own. Scaling by a power of two and taking the high half away are both exact.
    fn float_to_u128(&mut self, a: Operand) -> Operand {
        let double = |x: f64| Type::Double.constant(x.to_bits());
        let a = self.f.cast("fpext", a, Type::Double);
        let scaled = self.f.binary("fmul", a, double(TWO_TO_THE_64.recip()));
        let high = self.float_to_int(scaled, Scalar::U64);
        let taken = self.f.cast("uitofp", high, Type::Double);
        let taken = self.f.binary("fmul", taken, double(TWO_TO_THE_64));
        let rest = self.f.binary("fsub", a, taken);
        let low = self.float_to_int(rest, Scalar::U64);

        let f = &mut self.f;
        let (high, low) = (f.resize(high, Type::I128), f.resize(low, Type::I128));
        let high = f.binary("shl", high, Type::I128.constant(64u8));
        let whole = f.binary("or", high, low);
        let saturates = f.compare("fcmp oge", scaled, double(TWO_TO_THE_64));
        f.select(saturates, Type::I128.constant(u128::MAX), whole)
    }

    fn float_to_i128(&mut self, a: Operand) -> Operand {
        let magnitude = self.f.overloaded("fabs", &[a]);
        let magnitude = self.float_to_u128(magnitude);

        let f = &mut self.f;
        let is_negative = f.compare("fcmp olt", a, a.ty.constant(0u8));
        let [min, max] = [i128::MIN, i128::MAX].map(|bound| Type::I128.constant(bound.unsigned_abs()));
        let limit = f.select(is_negative, min, max);
        let magnitude = f.overloaded("umin", &[magnitude, limit]);
        let negated = f.binary("sub", Type::I128.constant(0u8), magnitude);
        f.select(is_negative, negated, magnitude)
    }

    /// Converts the top 64 significant bits and scales the result. Setting their last bit if any lower one is set makes
    /// them round as the whole number would.
    fn u128_to_float(&mut self, a: Operand, to: Type) -> Operand {
        let f = &mut self.f;
        let high = f.binary("lshr", a, Type::I128.constant(64u8));
        let high = f.resize(high, Type::I64);
        let spare = f.overloaded("ctlz", &[high, Type::BOOL.constant(false)]);
        let shift = f.binary("sub", Type::I64.constant(64u8), spare);

        let wide_shift = f.resize(shift, Type::I128);
        let top = f.binary("lshr", a, wide_shift);
        let kept = f.binary("shl", top, wide_shift);
        let lost = f.compare("icmp ne", kept, a);
        let (top, lost) = (f.resize(top, Type::I64), f.resize(lost, Type::I64));
        let top = f.binary("or", top, lost);
        let rounded = f.cast("uitofp", top, to);

        let (bias, fraction_bits) = if to == Type::Float { (127u16, 23u8) } else { (1023, 52) };
        let shift = f.resize(shift, Type::Int(to.bits()));
        let exponent = f.binary("add", shift, shift.ty.constant(bias));
        let scale = f.binary("shl", exponent, shift.ty.constant(fraction_bits));
        let scale = f.cast("bitcast", scale, to);
        f.binary("fmul", rounded, scale)
    }

    fn i128_to_float(&mut self, a: Operand, to: Type) -> Operand {
        let magnitude = self.f.overloaded("abs", &[a, Type::BOOL.constant(false)]);
        let magnitude = self.u128_to_float(magnitude, to);
        let negated = self.f.negate(magnitude);
        let is_negative = self.f.compare("icmp slt", a, a.ty.constant(0u8));
        self.f.select(is_negative, negated, magnitude)
    }
}
