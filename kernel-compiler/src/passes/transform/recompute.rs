//! Computes values again where they are used, once more is known about the floats' conversions that they come from.

use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::{Emitter, map_operands, wrapping};
use crate::{ir::*, source::Loc};

/// The 32-bit type with the sign of a 64-bit one.
pub(super) fn half(ty: Scalar) -> Option<Scalar> {
    match ty {
        Scalar::U64 => Some(Scalar::U32),
        Scalar::I64 => Some(Scalar::I32),
        _ => None,
    }
}

/// Gives the float that a value is converted from, if the value is a 64-bit integer.
pub(super) fn converted_float(kernel: &Kernel, value: Value) -> Option<Value> {
    let Def::Op(Op::Convert(to, float)) = kernel.def(value) else { return None };
    (half(to).is_some() && matches!(kernel.ty(float), Scalar::F32 | Scalar::F64)).then_some(float)
}

/// Whether an operation is undefined for some operands.
pub(super) fn can_fail(kernel: &Kernel, op: Op) -> bool {
    matches!(op, Op::Binary(Binary::Div | Binary::Rem, a, _) if kernel.ty(a).is_int())
}

/// Some conversions, and the integers, conditions and addresses that are computed from them, each with its place.
pub(super) struct Dependents(FxHashMap<Value, Loc>);

impl Dependents {
    /// Finds what depends on the conversions that `is_root` accepts. It does not follow a division.
    pub(super) fn of(kernel: &Kernel, is_root: impl Fn(Value) -> bool) -> Self {
        let mut found = FxHashMap::default();
        kernel.body.for_each_stmt(&mut |stmt| {
            let StmtKind::Let(value) = stmt.kind else { return };
            let (op, mut depends) = (kernel.op_of(value), is_root(value));
            op.for_each_operand(|operand| depends |= found.contains_key(&operand));
            if depends && !kernel.ty(value).is_float() && !can_fail(kernel, op) {
                found.insert(value, stmt.at);
            }
        });
        Self(found)
    }

    pub(super) fn contains(&self, value: Value) -> bool {
        self.0.contains_key(&value)
    }
}

/// What is known at one point of a walk. The dependents' own statements stay, for a clean-up to remove.
#[derive(Clone)]
pub(super) struct Recomputer<'a> {
    dependents: &'a Dependents,
    /// The values that stand for others from here on.
    equal: FxHashMap<Value, Value>,
    /// The low halves of 64-bit values, as `u32`s.
    lows: FxHashMap<Value, Value>,
    /// What each value has become since the last of those was learnt.
    copies: FxHashMap<Value, Value>,
    /// The values whose own statements come later, so that only copies can stand for them.
    absent: FxHashSet<Value>,
    /// Whether every dependent is computed again, so that the code before need not compute it.
    is_apart: bool,
    /// Whether the code may run with other operands than the original, so that it can promise nothing of overflow.
    is_speculative: bool,
}

impl<'a> Recomputer<'a> {
    pub(super) fn new(dependents: &'a Dependents) -> Self {
        let (equal, lows, copies, absent) = Default::default();
        Self { dependents, equal, lows, copies, absent, is_apart: false, is_speculative: false }
    }

    /// Gives the state for a path that is seldom taken, and so computes its dependents itself.
    pub(super) fn apart(&self) -> Self {
        Self { equal: self.equal.clone(), is_apart: true, ..Self::new(self.dependents) }
    }

    /// Gives the state for code that is run ahead of its guards.
    pub(super) fn speculative(&self) -> Self {
        Self { is_speculative: true, ..self.clone() }
    }

    /// Gives the state for an `If`'s arm.
    pub(super) fn for_arm(&self, arm: &Body) -> Self {
        if arm.fails_from(0) { self.apart() } else { self.clone() }
    }

    /// Lets `other` stand for a dependent from here on.
    pub(super) fn replace(&mut self, value: Value, other: Value) {
        self.equal.insert(value, other);
        self.copies.retain(|&value, _| !self.dependents.contains(value));
    }

    /// Lets `low` stand for the low half of a dependent from here on.
    pub(super) fn replace_low_half(&mut self, value: Value, low: Value) {
        self.lows.insert(value, low);
        self.copies.retain(|&value, _| !self.dependents.contains(value));
    }

    /// Appends a statement, with the operands that stand for its own. The caller rewrites its body.
    pub(super) fn push(&mut self, code: &mut Emitter<'_>, mut stmt: Stmt) {
        match stmt.kind {
            StmtKind::Let(value) if self.dependents.contains(value) => {
                code.stmts.push(stmt);
                self.value(code, value);
            }
            _ => {
                let mut operands = Vec::new();
                code.kernel.for_each_operand(&stmt, |operand| operands.push(operand));
                let new = FxHashMap::from_iter(operands.into_iter().map(|it| (it, self.value(code, it))));
                map_operands(code.kernel, &mut stmt, &|operand| new[&operand]);
                code.stmts.push(stmt);
            }
        }
    }

    /// Gives an exit the operands that stand for its own.
    pub(super) fn exit(&mut self, code: &mut Emitter<'_>, exit: &mut Exit) {
        exit.operands_mut().iter_mut().for_each(|operand| *operand = self.value(code, *operand));
    }

    /// Appends a copy of the statement that computes `value`, which stands for it from here on.
    pub(super) fn copy(&mut self, code: &mut Emitter<'_>, value: Value) {
        let op = self.operation(code, value);
        self.copies.insert(value, code.op(op));
        self.absent.insert(value);
    }

    /// Gives what stands for a value here.
    pub(super) fn value(&mut self, code: &mut Emitter<'_>, value: Value) -> Value {
        if let Some(&known) = self.equal.get(&value).or(self.copies.get(&value)) {
            return known;
        }
        let Some(&at) = self.dependents.0.get(&value) else { return value };
        let outer = std::mem::replace(&mut code.at, at);
        let (op, own) = (self.operation(code, value), code.kernel.op_of(value));
        let is_same = wrapping(op) == wrapping(own) && !self.is_apart && !self.absent.contains(&value);
        let copy = if is_same { value } else { code.op(op) };
        code.at = outer;
        self.copies.insert(value, copy);
        copy
    }

    fn operation(&mut self, code: &mut Emitter<'_>, value: Value) -> Op {
        match code.kernel.op_of(value) {
            Op::Convert(to, wide) if to.is_int() && to.bits() <= 32 && self.has_low_half(code.kernel, wide) => {
                Op::Convert(to, self.low_half(code, wide))
            }
            op => if self.is_speculative { wrapping(op) } else { op }.map(|operand| self.value(code, operand)),
        }
    }

    fn has_low_half(&self, kernel: &Kernel, value: Value) -> bool {
        !self.lows.is_empty() && half(kernel.ty(value)).is_some() && self.dependents.contains(value)
    }

    /// Computes the low half of a 64-bit integer as a `u32`, from those of its operands where that can be done.
    fn low_half(&mut self, code: &mut Emitter<'_>, value: Value) -> Value {
        use Binary::{Add, Mul, Sub};
        if let Some(&low) = self.lows.get(&value) {
            return low;
        }
        let low = match code.kernel.def(value) {
            Def::Op(op @ Op::Binary(Add(_) | Sub(_) | Mul(_), ..)) if self.dependents.contains(value) => {
                let op = wrapping(op).map(|operand| self.low_half(code, operand));
                code.op(op)
            }
            Def::Op(Op::Convert(_, other)) if self.has_low_half(code.kernel, other) => self.low_half(code, other),
            _ => {
                let whole = self.value(code, value);
                return code.op(Op::Convert(Scalar::U32, whole));
            }
        };
        *self.lows.entry(value).or_insert(low)
    }
}
