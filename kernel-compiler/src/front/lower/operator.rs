//! Operators and casts. On scalars they are instructions, and on anything else calls.

use super::{Flow, Frame, Leaves, Lowerer, place::Place};
use crate::{
    front::{
        error::Refusal,
        library::Lang,
        types::{
            ty::{Head, Prim, Ty},
            typed::*,
        },
    },
    ir::{Arithmetic, Binary, Compare, Const, Effect, Expectation, Op, Overflow, Scalar, Unary, Value},
};

fn are_scalars(types: &[Ty]) -> bool {
    types.iter().all(|ty| matches!(ty, Ty::Prim(prim) if *prim != Prim::Str))
}

/// Tells whether rustc has built-in operators for the type. `f16` and `bf16` are structs to rustc.
fn is_primitive_in_rust(ty: &Ty) -> bool {
    matches!(ty, Ty::Prim(prim) if !prim.scalar().is_half()) || matches!(ty.head(), Some(Head::Ptr(_)))
}

impl Lowerer<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: ExprId) -> Flow<Leaves> {
        let (value, types) = (self.value(operand)?, vec![self.type_of(operand)?]);
        if are_scalars(&types) {
            if op == UnaryOp::Neg && self.overflow_is_users(operand) {
                let zero = self.builder.constant(Const::zero(self.builder.kernel.ty(value[0])));
                self.expect_no_overflow(BinaryOp::Sub, zero, value[0]);
            }
            Ok(vec![self.scalar_unary(op, value[0])])
        } else {
            self.call_lang(Lang::Unary(op), types, vec![value])
        }
    }

    pub(super) fn scalar_unary(&mut self, op: UnaryOp, value: Value) -> Value {
        let ty = self.builder.kernel.ty(value);
        let op = match op {
            UnaryOp::Not => Op::Unary(Unary::Not, value),
            UnaryOp::Neg if ty.is_float() => Op::Unary(Unary::Neg, value),
            UnaryOp::Neg => Op::Binary(Binary::Sub(Overflow::Wraps), self.builder.constant(Const::zero(ty)), value),
        };
        self.builder.op(op)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Flow<Leaves> {
        let types = vec![self.type_of(left)?, self.type_of(right)?];
        if are_scalars(&types) {
            let (a, b) = (self.scalar(left)?, self.scalar(right)?);
            if self.overflow_is_users(left) {
                self.expect_no_overflow(op, a, b);
            }
            return Ok(vec![self.scalar_binary(op, a, b)?]);
        }
        let mut operand = |expr: ExprId| match op.is_comparison() {
            true if is_primitive_in_rust(&self.frame().body.exprs[expr].ty) => {
                let copy = Place::of(self.value(expr)?, self.layout_of(expr)?);
                self.borrow(&copy)
            }
            true => self.place(expr).and_then(|place| self.borrow(&place)),
            false => self.value(expr),
        };
        let values = vec![operand(left)?, operand(right)?];
        self.call_lang(Lang::Binary(op), types, values)
    }

    /// Lowers `+=` and its like. Rust evaluates the right side first only if both sides are primitive in the generic
    /// code.
    pub(super) fn assign_op(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Flow<Leaves> {
        let exprs = &self.frame().body.exprs;
        let is_built_in = [left, right].iter().all(|&side| is_primitive_in_rust(&exprs[side].ty));
        let early = is_built_in.then(|| self.value(right)).transpose()?;
        let place = self.place(left)?;
        let mut value = early.map_or_else(|| self.value(right), Ok)?;
        let mut types = vec![place.layout.ty.clone(), self.type_of(right)?];
        if let (Ty::Prim(_), Some((_, pointee @ Ty::Prim(prim)))) = (&types[0], types[1].as_ref())
            && *prim != Prim::Str
        {
            value = self.read(&Place::behind(&value, self.layout(pointee)?))?;
            types[1] = pointee.clone();
        }
        if !are_scalars(&types) {
            let receiver = self.borrow(&place)?;
            return self.call_lang(Lang::Assign(op), types, vec![receiver, value]);
        }
        let old = self.read(&place)?[0];
        if self.overflow_is_users(left) {
            self.expect_no_overflow(op, old, value[0]);
        }
        let new = self.scalar_binary(op, old, value[0])?;
        self.write(&place, &[new]).map(|()| Vec::new())
    }

    /// Tells whether the sanitizer should report an overflow here. The library's arithmetic on its own numbers may wrap
    /// on purpose, but not its arithmetic on a type that the user chose.
    fn overflow_is_users(&self, operand: ExprId) -> bool {
        let Frame { item, body, .. } = self.frame();
        match body.exprs[operand] {
            // `-128` is an `i8` only in one piece.
            Expr { kind: ExprKind::Literal(Literal::Int(bits, _)), ty: Ty::Prim(prim), .. }
                if bits > Const::max_of(prim.scalar()).bits() =>
            {
                false
            }
            Expr { ref ty, .. } => !self.program.is_library(*item) || !matches!(ty, Ty::Prim(_)),
        }
    }

    pub(super) fn expect_no_overflow(&mut self, op: BinaryOp, a: Value, b: Value) {
        let op = match op {
            _ if !self.builder.kernel.ty(a).is_int() => return,
            BinaryOp::Add => Arithmetic::Add,
            BinaryOp::Sub => Arithmetic::Sub,
            BinaryOp::Mul => Arithmetic::Mul,
            BinaryOp::Shl => Arithmetic::Shl,
            BinaryOp::Shr => Arithmetic::Shr,
            _ => return,
        };
        self.builder.effect(Effect::Expect(Expectation::NoOverflow(op, a, b)));
    }

    pub(super) fn scalar_binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Flow<Value> {
        let ty = self.builder.kernel.ty(a);
        let is_rounded = ty.is_float() && self.program.library.is_numeric(self.frame().item);
        let overflow = if is_rounded { Overflow::Rounded } else { Overflow::Wraps };
        let op = match op {
            BinaryOp::Add => Op::Binary(Binary::Add(overflow), a, b),
            BinaryOp::Sub => Op::Binary(Binary::Sub(overflow), a, b),
            BinaryOp::Mul => Op::Binary(Binary::Mul(overflow), a, b),
            BinaryOp::Div | BinaryOp::Rem if ty.is_half() => {
                let (a, b) = (self.convert(a, Scalar::F32), self.convert(b, Scalar::F32));
                Op::Convert(ty, self.scalar_binary(op, a, b)?)
            }
            BinaryOp::Div if ty.is_float() => Op::Binary(Binary::Div, a, b),
            BinaryOp::Rem if ty.is_float() => {
                let ty = Ty::Prim(if ty == Scalar::F32 { Prim::F32 } else { Prim::F64 });
                return Ok(self.call_lang(Lang::FloatRem, vec![ty], vec![vec![a], vec![b]])?[0]);
            }
            BinaryOp::Div => {
                self.check_division(a, b, "attempt to divide by zero", "attempt to divide with overflow")?;
                Op::Binary(Binary::Div, a, b)
            }
            BinaryOp::Rem => {
                let by_zero = "attempt to calculate the remainder with a divisor of zero";
                self.check_division(a, b, by_zero, "attempt to calculate the remainder with overflow")?;
                Op::Binary(Binary::Rem, a, b)
            }
            BinaryOp::BitAnd => Op::Binary(Binary::And, a, b),
            BinaryOp::BitOr => Op::Binary(Binary::Or, a, b),
            BinaryOp::BitXor => Op::Binary(Binary::Xor, a, b),
            BinaryOp::Shl => Op::Binary(Binary::Shl, a, self.convert(b, Scalar::U32)),
            BinaryOp::Shr => Op::Binary(Binary::Shr, a, self.convert(b, Scalar::U32)),
            BinaryOp::Eq => Op::Compare(Compare::Eq, a, b),
            BinaryOp::Ne => Op::Compare(Compare::Ne, a, b),
            BinaryOp::Lt => Op::Compare(Compare::Lt, a, b),
            BinaryOp::Le => Op::Compare(Compare::Le, a, b),
            BinaryOp::Gt => Op::Compare(Compare::Gt, a, b),
            BinaryOp::Ge => Op::Compare(Compare::Ge, a, b),
        };
        Ok(self.builder.op(op))
    }

    pub(super) fn equals(&mut self, value: Value, constant: Const) -> Value {
        let constant = self.builder.constant(constant);
        self.builder.op(Op::Compare(Compare::Eq, value, constant))
    }

    fn check_division(&mut self, a: Value, b: Value, by_zero: &str, overflow: &str) -> Flow<()> {
        let ty = self.builder.kernel.ty(a);
        let is_zero = self.equals(b, Const::zero(ty));
        self.panic_if(is_zero, by_zero)?;
        if !ty.is_signed() {
            return Ok(());
        }
        self.value_block(|this, fine| {
            let is_minus_one = this.equals(b, Const::new(ty, u128::MAX));
            this.jump_unless(is_minus_one, fine)?;
            let is_min = this.equals(a, Const::min_of(ty));
            this.panic_if(is_min, overflow).map(|()| Vec::new())
        })
        .map(drop)
    }

    pub(super) fn convert(&mut self, value: Value, to: Scalar) -> Value {
        let from = self.builder.kernel.ty(value);
        if from == to {
            return value;
        }
        let is_indirect = (from.is_half() || to.is_half()) && to != Scalar::F32;
        let value = if is_indirect { self.convert(value, Scalar::F32) } else { value };
        self.builder.op(Op::Convert(to, value))
    }

    pub(super) fn cast_expr(&mut self, operand: ExprId, id: ExprId) -> Flow<Leaves> {
        let (value, from, to) = (self.value(operand)?, self.type_of(operand)?, self.type_of(id)?);
        let Frame { item, body, .. } = self.frame();
        // The library casts to a pointer type of its own choice only to compare addresses.
        let is_users = !self.program.is_library(*item) || body.exprs[id].ty.contains(&|it| matches!(it, Ty::Param(_)));
        if let (true, Some(from), Some(to)) = (is_users, from.pointee(), to.pointee()) {
            self.check_reinterpretation(from, to)?;
        }
        self.cast(value, &from, &to)
    }

    /// Refuses to let memory of one type be seen as another, unless Rust fixes what that shows.
    fn check_reinterpretation(&self, from: &Ty, to: &Ty) -> Flow<()> {
        if from != to && self.layout(from)?.repeated().ty != self.layout(to)?.repeated().ty {
            self.fixed_layout(from)?;
            self.fixed_layout(to)?;
        }
        Ok(())
    }

    pub(super) fn cast(&mut self, mut value: Leaves, from: &Ty, to: &Ty) -> Flow<Leaves> {
        match (from, to) {
            _ if from == to => Ok(value),
            (Ty::Prim(_), Ty::Prim(to)) if *to != Prim::Bool => Ok(vec![self.convert(value[0], to.scalar())]),
            (Ty::App(Head::Adt(_), _), Ty::Prim(to)) if to.is_int() => {
                Ok(vec![self.discriminant(&Place::of(value, self.layout(from)?), to.scalar())?])
            }
            _ if from.pointee().is_some() && to.pointee().is_some() => {
                value.truncate(self.layout(to)?.leaves as usize);
                Ok(value)
            }
            _ => {
                let (from, to) = (self.program.show(from, None), self.program.show(to, None));
                Err(Refusal::Cast { from, to }.at(self.builder.at).into())
            }
        }
    }
}
