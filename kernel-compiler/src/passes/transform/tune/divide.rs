//! Turns a division by a value that the host can work out into a multiplication by its [`Reciprocal`].
//!
//! A GPU has no instruction that divides integers: one of 32 bits takes about twenty, and one of 64 several times that.

use rustc_hash::FxHashMap;

use super::{batch::SHORT, copy::Emitter};
use crate::{
    analysis::loops::trip_count,
    ir::{Binary::*, Overflow::Wraps, *},
    passes::transform::edit::wrapping,
};

/// The most divisors that get a reciprocal. Each costs the host a division at every launch.
const MOST_DIVISORS: usize = 8;
/// The most bytes that one divisor's parameters take, with their padding.
const MOST_ADDED: u64 = 32;

/// Whether reciprocals are worth a variant. They are not if each division is made once, beside a loop that takes far
/// longer.
pub(super) fn pays(kernel: &Kernel) -> bool {
    let is_long = |exit: &Exit| matches!(exit, Exit::Loop(inner) if trip_count(kernel, inner, SHORT).is_none());
    let divisions = divisions(kernel);
    !divisions.is_empty() && (divisions[0].loops > 0 || !kernel.body.any_exit(is_long))
}

pub(super) fn run(kernel: &mut Kernel) {
    let ParamLayout { offsets, size, .. } = kernel.param_layout();
    let unprepared = kernel.prepared.first().map_or(size, |it| offsets[it.1]);
    let limit = if unprepared <= ParamLayout::INLINE_SIZE { ParamLayout::INLINE_SIZE } else { ParamLayout::MAX_SIZE };
    let room = (limit.saturating_sub(size) / MOST_ADDED).min(MOST_DIVISORS as u64) as usize;
    let (mut prepared, mut chosen) = (FxHashMap::default(), FxHashMap::default());
    for Division { value, divisor, .. } in divisions(kernel) {
        if prepared.len() < room || prepared.contains_key(&divisor) {
            let parts = [Prepared::Multiplier, Prepared::Addend, Prepared::Shift].map(|part| part(divisor.clone()));
            chosen.insert(value, *prepared.entry(divisor).or_insert_with(|| parts.map(|it| kernel.prepare(it))));
        }
    }
    let mut root = std::mem::take(&mut kernel.body);
    root.walk_mut(&mut |body| {
        for stmt in std::mem::take(&mut body.stmts) {
            if let StmtKind::Let(value) = stmt.kind
                && let (Some(&reciprocal), Def::Op(Op::Binary(op, a, b))) = (chosen.get(&value), kernel.def(value))
            {
                let mut code = Emitter::new(kernel, stmt.at);
                let last = without_division(&mut code, op, a, b, reciprocal);
                code.kernel.values[value].def = Def::Op(last);
                body.stmts.extend(code.stmts);
            }
            body.stmts.push(stmt);
        }
    });
    kernel.body = root;
}

struct Division {
    value: Value,
    divisor: Divisor,
    /// The number of loops around the division.
    loops: u32,
}

/// Lists the divisions whose divisors the host can work out, the most deeply nested first.
fn divisions(kernel: &Kernel) -> Vec<Division> {
    let (layout, mut found, mut bodies) = (kernel.param_layout(), Vec::new(), vec![(&kernel.body, 0)]);
    while let Some((body, loops)) = bodies.pop() {
        for stmt in before_panic(body) {
            if let StmtKind::Let(value) = stmt.kind
                && let (ty, Def::Op(Op::Binary(Div | Rem, _, divisor))) = (kernel.ty(value), kernel.def(value))
                && ty.is_int()
                && matches!(ty.bits(), 32 | 64)
                && kernel.as_const(divisor).is_none()
            {
                let mut formula = Formula { kernel, layout: &layout, steps: Vec::new() };
                // The host takes zero for one anyway.
                if formula.line(unless_zero(kernel, divisor).unwrap_or(divisor), 0).is_some() {
                    found.push(Division { value, divisor: Divisor { ty, formula: formula.steps.into() }, loops });
                }
            }
            bodies.extend(stmt.body().map(|body| (body, loops)));
        }
        if let Exit::Loop(inner) = &body.exit {
            let is_slow_path = kernel.merging.is_some() && std::ptr::eq(body, &kernel.body);
            bodies.push((&inner.body, if is_slow_path { loops } else { loops + 1 }));
        }
    }
    found.sort_by_key(|it| std::cmp::Reverse(it.loops));
    found
}

/// Gives `b` if a divisor is `if b == 0 { 1 } else { b }`.
pub(super) fn unless_zero(kernel: &Kernel, divisor: Value) -> Option<Value> {
    let Def::Op(Op::Select { cond, then, otherwise }) = kernel.def(divisor) else { return None };
    let Def::Op(Op::Compare(Compare::Eq, tested, zero)) = kernel.def(cond) else { return None };
    (tested == otherwise && kernel.as_const(zero)?.bits() == 0 && kernel.as_const(then)?.bits() == 1).then_some(tested)
}

/// Gives a body's statements, but for those that only a panic can follow.
fn before_panic(body: &Body) -> &[Stmt] {
    let goes_on = |exit: &Exit| !matches!(exit, Exit::Panic { .. } | Exit::Unreachable);
    if goes_on(&body.exit) {
        return &body.stmts;
    }
    let last = body.stmts.iter().rposition(|stmt| stmt.body().is_some_and(|body| body.any_exit(goes_on)));
    &body.stmts[..last.map_or(0, |last| last + 1)]
}

struct Formula<'a> {
    kernel: &'a Kernel,
    layout: &'a ParamLayout,
    steps: Vec<Step>,
}

impl Formula<'_> {
    /// Adds the steps that compute `value`, if the host can work it out, and gives the number of the last.
    fn line(&mut self, value: Value, depth: usize) -> Option<u8> {
        let (kernel, ty) = (self.kernel, self.kernel.ty(value));
        // A GPU's floats may differ from the host's.
        if !(ty.is_int() || ty == Scalar::Bool) || depth == Step::MOST {
            return None;
        }
        let input = match kernel.def(value) {
            Def::Const(constant) => return self.add(Step::Number(ty, constant.bits())),
            Def::Op(op) => {
                let mut is_known = true;
                let op = wrapping(op).map(|operand| {
                    let line = is_known.then(|| self.line(operand, depth + 1)).flatten();
                    is_known = line.is_some();
                    line.unwrap_or_default()
                });
                return is_known.then(|| self.add(Step::Apply(op)))?;
            }
            Def::Param(param) => match kernel.prepared.iter().find(|it| it.1 == param).map(|it| &it.0) {
                None => Input::Argument(ty, self.layout.offsets[param]),
                Some(&Prepared::BlockDim(axis)) => Input::BlockDim(axis),
                Some(&Prepared::Threads(axis)) => {
                    let [blocks, size] = [Input::GridDim, Input::BlockDim].map(|it| self.add(Step::Input(it(axis))));
                    return self.add(Step::Apply(Op::Binary(Mul(Wraps), blocks?, size?)));
                }
                Some(_) => return None,
            },
            // Merged threads run on another grid than the user's.
            Def::Builtin(Builtin::BlockDim(axis)) if kernel.merging.is_none() => Input::BlockDim(axis),
            Def::Builtin(Builtin::GridDim(axis)) if kernel.merging.is_none() => Input::GridDim(axis),
            Def::Builtin(_) | Def::Base(_) | Def::Effect | Def::Label(_) => return None,
        };
        self.add(Step::Input(input))
    }

    fn add(&mut self, step: Step) -> Option<u8> {
        let line = self.steps.iter().position(|&it| it == step).unwrap_or_else(|| {
            self.steps.push(step);
            self.steps.len() - 1
        });
        (line < Step::MOST).then_some(line as u8)
    }
}

/// Gives the last operation of `a / b` or `a % b`, and writes the others to `code`.
fn without_division(code: &mut Emitter<'_>, op: Binary, a: Value, b: Value, reciprocal: [Value; 3]) -> Op {
    let ty = code.kernel.ty(a);
    let quotient = if ty.is_signed() {
        let signs = code.op(Op::Binary(Xor, a, b));
        let magnitude = negated_by(code, a, a);
        let magnitude = code.op(magnitude);
        let magnitude = code.op(Op::Convert(ty.to_unsigned(), magnitude));
        let quotient = unsigned_quotient(code, magnitude, reciprocal);
        let quotient = code.op(quotient);
        let quotient = code.op(Op::Convert(ty, quotient));
        negated_by(code, quotient, signs)
    } else {
        unsigned_quotient(code, a, reciprocal)
    };
    if op == Div {
        return quotient;
    }
    let quotient = code.op(quotient);
    Op::Binary(Sub(Wraps), a, code.op(Op::Binary(Mul(Wraps), quotient, b)))
}

fn unsigned_quotient(code: &mut Emitter<'_>, dividend: Value, [multiplier, addend, shift]: [Value; 3]) -> Op {
    let ty = code.kernel.ty(dividend);
    let wide = if ty == Scalar::U32 { Scalar::U64 } else { Scalar::U128 };
    let [dividend, multiplier, addend] = [dividend, multiplier, addend].map(|it| code.op(Op::Convert(wide, it)));
    let product = code.op(Op::Binary(Mul(Wraps), dividend, multiplier));
    let (sum, bits) = (code.op(Op::Binary(Add(Wraps), product, addend)), code.kernel.constant(Const::u32(ty.bits())));
    let high = code.op(Op::Binary(Shr, sum, bits));
    Op::Binary(Shr, code.op(Op::Convert(ty, high)), shift)
}

/// Gives an operation that is `-value` if `sign` is negative, and otherwise `value`.
fn negated_by(code: &mut Emitter<'_>, value: Value, sign: Value) -> Op {
    let zero = code.kernel.constant(Const::zero(code.kernel.ty(value)));
    let (cond, then) = (code.op(Op::Compare(Compare::Lt, sign, zero)), code.op(Op::Binary(Sub(Wraps), zero, value)));
    Op::Select { cond, then, otherwise: value }
}
