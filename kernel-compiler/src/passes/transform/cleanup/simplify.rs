//! Computes each value once and in its simplest form, and takes the branches whose conditions are already known.

use la_arena::ArenaMap;
use rustc_hash::FxHashMap;

use super::{
    algebra::{self, Simpler},
    known_conditions::KnownConditions,
};
use crate::{
    ir::*,
    passes::transform::edit::{Substitution, wrapping},
};

pub(super) fn run(kernel: &mut Kernel) -> bool {
    let mut body = std::mem::take(&mut kernel.body);
    let (replaced, conditions, available, shadowed, arrivals) = Default::default();
    let mut simplifier = Simplifier { kernel, replaced, conditions, available, shadowed, arrivals, changed: false };
    simplifier.body(&mut body);
    let changed = simplifier.changed;
    kernel.body = body;
    changed
}

struct Simplifier<'a> {
    kernel: &'a mut Kernel,
    replaced: Substitution,
    conditions: KnownConditions,
    /// The values in scope, by [`key`].
    available: FxHashMap<Op, Value>,
    /// What each insertion into `available` displaced.
    shadowed: Vec<(Op, Option<Value>)>,
    /// The argument that every jump so far has passed to each label parameter, or `None` if they differ.
    arrivals: ArenaMap<Value, Option<Value>>,
    changed: bool,
}

impl Simplifier<'_> {
    fn body(&mut self, body: &mut Body) {
        let (conditions, shadowed) = (self.conditions.mark(), self.shadowed.len());
        let mut pending = std::mem::take(&mut body.stmts).into_iter();
        body.stmts.reserve(pending.len());
        while let Some(mut stmt) = pending.next() {
            match &mut stmt.kind {
                StmtKind::Let(value) => {
                    if let Some(same) = self.existing(*value) {
                        self.replace(*value, same);
                        continue;
                    }
                }
                StmtKind::Effect { effect, result } => {
                    *effect = effect.map(|operand| self.operand(operand));
                    if let (Effect::Load { address, .. }, Some(result)) = (*effect, *result)
                        && let Some(constant) = load_constant(self.kernel, address, self.kernel.ty(result))
                    {
                        let constant = self.kernel.constant(constant);
                        self.replace(result, constant);
                        continue;
                    }
                }
                StmtKind::If { cond, body: arm } => {
                    *cond = self.operand(*cond);
                    if let Some(constant) = self.kernel.as_const(*cond) {
                        if constant.is_true() {
                            let arm = std::mem::take(arm);
                            (pending, body.exit) = (arm.stmts.into_iter(), arm.exit);
                        }
                        self.changed = true;
                        continue;
                    }
                    self.branch(*cond, arm);
                }
                StmtKind::Block { label, body } => self.block(*label, body),
            }
            body.stmts.push(stmt);
        }
        self.exit(&mut body.exit);
        self.conditions.forget_since(conditions);
        for (key, value) in self.shadowed.drain(shadowed..).rev() {
            match value {
                Some(value) => self.available.insert(key, value),
                None => self.available.remove(&key),
            };
        }
    }

    fn branch(&mut self, cond: Value, arm: &mut Body) {
        let mark = self.conditions.mark();
        self.conditions.learn(self.kernel, cond, true);
        self.body(arm);
        self.conditions.forget_since(mark);
        self.conditions.learn(self.kernel, cond, false);
    }

    /// Passes a constant result on at once, or a chain of constant conditions would cost a round for each.
    fn block(&mut self, label: Label, body: &mut Body) {
        self.body(body);
        for &param in &self.kernel.labels[label].params {
            if let Some(&Some(only)) = self.arrivals.get(param)
                && self.kernel.def(only).is_ambient()
            {
                self.replaced.insert(param, only);
            }
        }
    }

    fn exit(&mut self, exit: &mut Exit) {
        for operand in exit.operands_mut() {
            *operand = self.operand(*operand);
        }
        match exit {
            Exit::Jump { label, args } => {
                for (&param, &arg) in self.kernel.labels[*label].params.iter().zip(&*args) {
                    self.arrivals.entry(param).or_insert(Some(arg)).take_if(|earlier| *earlier != arg);
                }
            }
            Exit::Loop(inner) => self.body(&mut inner.body),
            Exit::Return | Exit::Panic { .. } | Exit::Unreachable => {}
        }
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.replaced.insert(old, new);
        self.changed = true;
    }

    fn operand(&mut self, operand: Value) -> Value {
        let value = self.replaced.resolve(operand);
        let value = self.known(value).unwrap_or(value);
        self.changed |= value != operand;
        value
    }

    /// The constant that a condition is known to be.
    fn known(&mut self, value: Value) -> Option<Value> {
        let Scalar::Bool = self.kernel.ty(value) else { return None };
        let truth = self.conditions.truth(self.kernel, value)?;
        Some(self.kernel.constant(Const::bool(truth)))
    }

    /// Simplifies the operation that defines `value`, and gives an equal value that is in scope already, if any.
    fn existing(&mut self, value: Value) -> Option<Value> {
        let mut op = self.kernel.op_of(value).map(|operand| self.operand(operand));
        while let Some(simpler) = algebra::simplify(self.kernel, op) {
            match simpler {
                Simpler::Value(same) => return Some(same),
                Simpler::Op(simpler) => op = simpler,
            }
            self.changed = true;
        }
        self.kernel.values[value].def = Def::Op(op);
        if let Some(constant) = self.known(value) {
            return Some(constant);
        }
        let key = key(self.kernel, op);
        if let Some(&earlier) = self.available.get(&key)
            // A promise not to overflow may rest on a guard that the earlier one is not behind, and it is worth
            // keeping.
            && (wraps(op) || !wraps(self.kernel.op_of(earlier)))
        {
            return Some(earlier);
        }
        self.shadowed.push((key, self.available.insert(key, value)));
        None
    }
}

fn wraps(op: Op) -> bool {
    wrapping(op) == op
}

/// Gives a key that is equal for operations that give the same value.
fn key(kernel: &Kernel, op: Op) -> Op {
    match wrapping(op) {
        Op::Binary(op, a, b) if b < a && algebra::commutes(op, kernel.ty(a)) => Op::Binary(op, b, a),
        Op::Compare(op, a, b) if b < a => Op::Compare(op.swapped(), b, a),
        op => op,
    }
}

/// Gives what a load reads, if its address is a constant place in a constant table.
pub(in crate::passes::transform) fn load_constant(kernel: &Kernel, address: Value, ty: Scalar) -> Option<Const> {
    let (base, offset) = match kernel.def(address) {
        Def::Op(Op::Offset { base, index, stride }) => (base, kernel.constant_bytes(index, stride)?),
        _ => (address, 0),
    };
    let Def::Base(memory) = kernel.def(base) else { return None };
    let Space::Constant(bytes) = &kernel.memories[memory].space else { return None };
    let bytes = bytes.get(usize::try_from(offset).ok()?..)?.get(..ty.size() as usize)?;
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    match ty {
        Scalar::Ptr => None,
        Scalar::Bool => Some(Const::bool(bits != 0)),
        _ => Some(Const::new(ty, bits)),
    }
}
