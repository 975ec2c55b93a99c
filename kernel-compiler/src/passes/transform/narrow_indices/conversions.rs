//! Spares a kernel the 64-bit conversions of floats that have been compared in 32 bits.
//!
//! A conversion saturates. So the 32-bit one equals the 64-bit one wherever tests have shown it to be at neither end of
//! its type, and only a panic's message is left to need the other.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    ir::*,
    passes::transform::{
        edit::Emitter,
        prove::fault::{Fault, planted},
        recompute::{Dependents, Recomputer, converted_float},
    },
};

/// An ordering of a conversion and a limit, which comes out the same in 32 bits.
#[derive(Clone, Copy)]
pub(super) struct Comparison {
    /// The 64-bit conversion.
    pub(super) wide: Value,
    /// The operand that the conversion is compared with.
    pub(super) limit: Value,
    /// The outcome for a conversion that is on the limit's lower side.
    pub(super) if_below: bool,
    /// Whether a signed conversion is compared as unsigned, so that a negative one counts as above the limit.
    pub(super) is_cast: bool,
}

/// An end of a 32-bit type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum End {
    Least,
    Greatest,
}

/// Replaces each conversion with its entry in `narrow`, behind the `comparisons` that show them to be equal.
pub(super) fn replace(
    kernel: &mut Kernel,
    comparisons: &FxHashMap<Value, Comparison>,
    narrow: &FxHashMap<Value, Value>,
) {
    if comparisons.is_empty() {
        return;
    }
    let dependents = Dependents::of(kernel, |value| narrow.contains_key(&value));
    let walk = Walk { comparisons, narrow, values: Recomputer::new(&dependents), avoided: FxHashSet::default() };
    let mut body = std::mem::take(&mut kernel.body);
    walk.body(kernel, &mut body, None);
    kernel.body = body;
}

#[derive(Clone)]
struct Walk<'a> {
    comparisons: &'a FxHashMap<Value, Comparison>,
    narrow: &'a FxHashMap<Value, Value>,
    values: Recomputer<'a>,
    /// The ends at which each conversion is known not to have saturated.
    avoided: FxHashSet<(Value, End)>,
}

impl Walk<'_> {
    /// Rewrites a body, which runs only if `guard` is true.
    fn body(mut self, kernel: &mut Kernel, body: &mut Body, guard: Option<Value>) {
        let at = kernel.at;
        let mut code = Emitter::new(kernel, at);
        guard.into_iter().for_each(|guard| self.learn(&mut code, guard, true));
        for mut stmt in std::mem::take(&mut body.stmts) {
            code.at = stmt.at;
            let mut failed = None;
            match &mut stmt.kind {
                StmtKind::If { cond, body: arm } => {
                    Self { values: self.values.for_arm(arm), ..self.clone() }.body(code.kernel, arm, Some(*cond));
                    failed = Some(*cond);
                }
                StmtKind::Block { body, .. } => self.clone().body(code.kernel, body, None),
                StmtKind::Let(_) | StmtKind::Effect { .. } => {}
            }
            self.values.push(&mut code, stmt);
            failed.into_iter().for_each(|cond| self.learn(&mut code, cond, false));
        }
        self.values.exit(&mut code, &mut body.exit);
        body.stmts = code.stmts;
        if let Exit::Loop(inner) = &mut body.exit {
            self.body(kernel, &mut inner.body, None);
        }
    }

    fn learn(&mut self, code: &mut Emitter<'_>, cond: Value, truth: bool) {
        let mut pending = vec![(cond, truth)];
        while let Some((cond, truth)) = pending.pop() {
            match (code.kernel.def(cond), truth) {
                (Def::Op(Op::Unary(Unary::Not, a)), _) => pending.push((a, !truth)),
                (Def::Op(Op::Binary(Binary::And, a, b)), true) | (Def::Op(Op::Binary(Binary::Or, a, b)), false) => {
                    pending.extend([(a, truth), (b, truth)]);
                }
                _ => self.comparisons.get(&cond).into_iter().for_each(|&it| self.learn_outcome(code, it, truth)),
            }
        }
    }

    fn learn_outcome(
        &mut self,
        code: &mut Emitter<'_>,
        Comparison { wide, if_below, is_cast, .. }: Comparison,
        truth: bool,
    ) {
        let (ty, known) = (code.kernel.ty(wide), self.avoided.len());
        let has_no_least = is_cast || ty.is_unsigned() || planted(Fault::NeverTooLow);
        let ends: &[End] = match truth == if_below {
            true if has_no_least => &[End::Least, End::Greatest],
            true => &[End::Greatest],
            false if is_cast => &[],
            false => &[End::Least],
        };
        self.avoided.extend(ends.iter().map(|&end| (wide, end)));
        if self.avoided.len() > known
            && [End::Least, End::Greatest].iter().all(|&end| self.avoided.contains(&(wide, end)))
        {
            let extended = code.op(Op::Convert(ty, self.narrow[&wide]));
            self.values.replace(wide, extended);
        }
    }
}

/// Computes `x as usize as f32` and its like without the integer.
pub(super) fn skip_round_trips(kernel: &mut Kernel) {
    let mut root = std::mem::take(&mut kernel.body);
    root.walk_mut(&mut |body| {
        let at = kernel.at;
        let mut code = Emitter::new(kernel, at);
        for stmt in std::mem::take(&mut body.stmts) {
            if let StmtKind::Let(value) = stmt.kind
                && let Op::Convert(to, whole) = code.kernel.op_of(value)
                && let Some(float) = converted_float(code.kernel, whole).filter(|&it| code.kernel.ty(it) == to)
            {
                code.at = stmt.at;
                let ty = code.kernel.ty(whole);
                let op = round_trip(&mut code, float, ty);
                code.kernel.values[value].def = Def::Op(op);
            }
            code.stmts.push(stmt);
        }
        body.stmts = code.stmts;
    });
    kernel.body = root;
}

/// Truncates a float and clamps it to the range of `ty`. What converts to zero, as NaN and -0.5 do, gives 0.0.
fn round_trip(code: &mut Emitter<'_>, float: Value, ty: Scalar) -> Op {
    use Unary::{Abs, Ceil, Floor, RoundTiesEven, Trunc};
    let to = code.kernel.ty(float);
    let [zero, one, least, greatest] = [Const::zero(ty), Const::new(ty, 1), Const::min_of(ty), Const::max_of(ty)]
        .map(|number| code.kernel.constant(Op::Convert(to, number).evaluate().expect("a conversion is defined")));
    let is_whole = matches!(code.kernel.def(float), Def::Op(Op::Unary(Ceil | Floor | RoundTiesEven | Trunc, _)));
    let whole = if is_whole { float } else { code.op(Op::Unary(Trunc, float)) };
    let (mut clamped, mut size) = (code.op(Op::Binary(Binary::Min, whole, greatest)), float);
    if ty.is_signed() {
        (clamped, size) = (code.op(Op::Binary(Binary::Max, clamped, least)), code.op(Op::Unary(Abs, float)));
    }
    Op::Select { cond: code.op(Op::Compare(Compare::Ge, size, one)), then: clamped, otherwise: zero }
}
