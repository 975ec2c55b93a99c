//! Lowers the pure operations.
//!
//! No float instruction carries a fast-math flag, so each is rounded on its own and only [`Op::Fma`] fuses.

use super::{Lowering, number_type};
use crate::{
    back::llvm::{
        target::Region,
        text::{Operand, Type, float_test},
    },
    ir::*,
};

/// How deep into an index sums are taken apart.
const MAX_SPLIT_DEPTH: u32 = 3;

impl Lowering<'_> {
    pub(super) fn op(&mut self, op: Op, result: Value) -> Operand {
        let ty = self.kernel.ty(result);
        let mut has_float = false;
        op.for_each_operand(|operand| has_float |= self.kernel.ty(operand).is_float());
        if has_float
            && let op = op.map(|operand| self.value(operand))
            && let Some(result) = self.target.float_op(&mut self.f, op, self.kernel.options.math)
        {
            return result;
        }
        match op {
            Op::Unary(op, a) => {
                let a = self.value(a);
                self.unary(op, a)
            }
            Op::Binary(op, a, b) => {
                let (a, b) = (self.value(a), self.value(b));
                if ty.is_float() { self.float_binary(op, a, b) } else { self.int_binary(op, ty, a, b) }
            }
            Op::Compare(op, a, b) => self.compare(op, a, b),
            Op::Fma(a, b, c) => {
                let operands = [a, b, c].map(|operand| self.value(operand));
                self.f.overloaded("fma", &operands)
            }
            Op::Select { cond, then, otherwise } => {
                let (cond, ty) = (self.value(cond), self.type_of(result));
                let (then, otherwise) = (self.value_as(then, ty), self.value_as(otherwise, ty));
                self.f.select(cond, then, otherwise)
            }
            Op::Convert(to, a) => self.convert(a, to),
            Op::Bitcast(to, a) => {
                let a = self.value(a);
                self.f.cast("bitcast", a, number_type(to))
            }
            Op::Offset { base, index, stride } => {
                let base = self.value_as(base, self.type_of(result));
                // A 64-bit index into a buffer is as wide as the address, so LLVM splits it by itself where that pays.
                let is_wide = self.kernel.ty(index).bits() == 64 && self.region(result) == Region::Global;
                self.offset(base, index, stride, if is_wide { 0 } else { MAX_SPLIT_DEPTH })
            }
        }
    }

    /// Adds the terms of an exact sum one by one. Then the part that a loop does not change is computed once, and the
    /// accesses of an unrolled loop differ by constants, which is what lets them merge.
    fn offset(&mut self, base: Operand, index: Value, stride: u64, depth: u32) -> Operand {
        match self.kernel.def(index) {
            Def::Op(Op::Binary(Binary::Add(Overflow::Never), a, b)) if self.is_worth_splitting(index, depth) => {
                let base = self.offset(base, a, stride, depth - 1);
                self.offset(base, b, stride, depth - 1)
            }
            Def::Op(Op::Binary(Binary::Sub(Overflow::Never), a, b))
                if depth > 0 && self.kernel.as_const(b).is_some() =>
            {
                let (base, back) = (self.offset(base, a, stride, depth - 1), self.convert(b, Scalar::I64));
                let back = self.f.binary("sub", back.ty.constant(0u8), back);
                self.f.offset(base, back, stride)
            }
            _ => {
                let index = self.convert(index, Scalar::I64);
                self.f.offset(base, index, stride)
            }
        }
    }

    /// Whether to add a sum's terms one by one. Each costs a wide addition, so outside a loop one must be constant.
    fn is_worth_splitting(&self, index: Value, depth: u32) -> bool {
        let Def::Op(Op::Binary(Binary::Add(Overflow::Never), a, b)) = self.kernel.def(index) else { return false };
        let has_constant = |term| self.kernel.as_const(term).is_some() || self.is_worth_splitting(term, depth - 1);
        depth > 0 && (self.open_loops > 0 || has_constant(a) || has_constant(b))
    }

    fn unary(&mut self, op: Unary, a: Operand) -> Operand {
        let f = &mut self.f;
        let zero_is_poison = Type::BOOL.constant(false);
        match op {
            Unary::Neg => f.negate(a),
            Unary::Not => f.binary("xor", a, a.ty.constant(u128::MAX >> (128 - a.ty.bits()))),
            Unary::CountOnes => f.overloaded("ctpop", &[a]),
            Unary::LeadingZeros => f.overloaded("ctlz", &[a, zero_is_poison]),
            Unary::TrailingZeros => f.overloaded("cttz", &[a, zero_is_poison]),
            Unary::ReverseBits => f.overloaded("bitreverse", &[a]),
            Unary::SwapBytes if a.ty == Type::I8 => a,
            Unary::SwapBytes => f.overloaded("bswap", &[a]),
            Unary::Abs => f.overloaded("fabs", &[a]),
            Unary::Sqrt => f.overloaded("sqrt", &[a]),
            Unary::Floor => f.overloaded("floor", &[a]),
            Unary::Ceil => f.overloaded("ceil", &[a]),
            Unary::Trunc => f.overloaded("trunc", &[a]),
            Unary::RoundTiesEven => f.overloaded("roundeven", &[a]),
            Unary::Approx(function) => self.target.approx(f, function, a),
        }
    }

    fn float_binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        match op {
            Binary::Add(_) => self.f.binary("fadd", a, b),
            Binary::Sub(_) => self.f.binary("fsub", a, b),
            Binary::Mul(_) => self.f.binary("fmul", a, b),
            Binary::Div => self.f.binary("fdiv", a, b),
            // Unlike `minnum` and `maxnum`, these order the zeros and ignore a signalling NaN too.
            Binary::Min => self.f.overloaded("minimumnum", &[a, b]),
            Binary::Max => self.f.overloaded("maximumnum", &[a, b]),
            Binary::Rem | Binary::And | Binary::Or | Binary::Xor | Binary::Shl | Binary::Shr => {
                unreachable!("{op:?} takes no floats")
            }
        }
    }

    fn int_binary(&mut self, op: Binary, ty: Scalar, a: Operand, b: Operand) -> Operand {
        let f = &mut self.f;
        let by_sign = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
        match op {
            Binary::Add(Overflow::Wraps) => f.binary("add", a, b),
            Binary::Sub(Overflow::Wraps) => f.binary("sub", a, b),
            Binary::Mul(Overflow::Wraps) => f.binary("mul", a, b),
            Binary::Add(Overflow::Never) => f.binary(by_sign("add nsw", "add nuw"), a, b),
            Binary::Sub(Overflow::Never) => f.binary(by_sign("sub nsw", "sub nuw"), a, b),
            Binary::Mul(Overflow::Never) => f.binary(by_sign("mul nsw", "mul nuw"), a, b),
            Binary::Add(Overflow::Rounded) | Binary::Sub(Overflow::Rounded) | Binary::Mul(Overflow::Rounded) => {
                unreachable!("{op:?} takes only floats")
            }
            Binary::Div => f.binary(by_sign("sdiv", "udiv"), a, b),
            Binary::Rem => f.binary(by_sign("srem", "urem"), a, b),
            Binary::And => f.binary("and", a, b),
            Binary::Or => f.binary("or", a, b),
            Binary::Xor => f.binary("xor", a, b),
            Binary::Shl | Binary::Shr => {
                let amount = f.binary("and", b, b.ty.constant(ty.bits() - 1));
                let amount = f.resize(amount, a.ty);
                f.binary(if op == Binary::Shl { "shl" } else { by_sign("ashr", "lshr") }, a, amount)
            }
            Binary::Min => f.overloaded(by_sign("smin", "umin"), &[a, b]),
            Binary::Max => f.overloaded(by_sign("smax", "umax"), &[a, b]),
        }
    }

    pub(super) fn compare(&mut self, op: Compare, a: Value, b: Value) -> Operand {
        let (signed, unsigned) = match op {
            Compare::Eq => ("icmp eq", "icmp eq"),
            Compare::Ne => ("icmp ne", "icmp ne"),
            Compare::Lt => ("icmp slt", "icmp ult"),
            Compare::Le => ("icmp sle", "icmp ule"),
            Compare::Gt => ("icmp sgt", "icmp ugt"),
            Compare::Ge => ("icmp sge", "icmp uge"),
        };
        let test = match self.kernel.ty(a) {
            ty if ty.is_float() => float_test(op),
            ty if ty.is_signed() => signed,
            _ => unsigned,
        };
        let common =
            if self.type_of(a) == self.type_of(b) { self.type_of(a) } else { self.target.pointer(Region::Any) };
        let (a, b) = (self.value_as(a, common), self.value_as(b, common));
        self.f.compare(test, a, b)
    }
}
