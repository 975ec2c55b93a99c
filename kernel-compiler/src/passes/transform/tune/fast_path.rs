//! Cuts a kernel down to the path that threads take away from the edges of the data.
//!
//! Wherever a thread would leave that path, it now bails out, before it has had any side effect. A wrong guess about
//! the path costs only speed.

mod counted_loop;

use self::counted_loop::CountedLoop;
use super::{
    branch_prediction::{Predictor, Quotient, Sizes, Speculation, only_returns},
    copy::Emitter,
    fault::{Fault, planted},
    has_side_effect,
    prologue::Prologue,
    regroup::Position,
};
use crate::{
    ir::{Binary::*, Compare::*, Overflow::Wraps, *},
    passes::transform::cleanup::clean_up,
};

/// The most times that a kernel is cut. One cut exposes the tests that depend on a choice which it has settled, as a
/// loop's end does on a clamp, and the tests in that loop need a third.
const MAX_ROUNDS: usize = 3;

/// The result of [`cut`], besides the kernel.
pub(super) struct Cut {
    /// The exit by which a thread bails out. It looks like a panic, so that cleaning up leaves it alone.
    pub(super) bail_out: Exit,
    /// The arguments by which a flat index is divided. The merged threads are assumed to get the same quotient.
    pub(super) divisors: Vec<ParamId>,
    /// Whether threads within the data bail out at its edges, and not only those past its end.
    pub(super) has_edges: bool,
}

/// Cuts a kernel down to its fast path.
pub(super) fn cut(kernel: &mut Kernel, position: Position, speculation: Speculation) -> Cut {
    let site = PanicSite { at: kernel.at, kind: PanicKind::Other, format: "".into(), values: Vec::new() };
    let bail_out = Exit::Panic { site: kernel.panics.alloc(site), values: Vec::new() };
    let (mut cut, mut sizes) = (Cut { bail_out, divisors: Vec::new(), has_edges: false }, Sizes::default());
    for _ in 0..MAX_ROUNDS {
        let (original, mut root) = (kernel.clone(), std::mem::take(&mut kernel.body));
        let mut cutter = Cutter {
            predictor: Predictor::new(&original, position, speculation, &mut sizes),
            prologue: Prologue::new(position, speculation.spanned()),
            cut: &mut cut,
            has_loop: root.has_loop(),
            is_committed: false,
            is_conditional: false,
            is_in_uneven_loop: false,
            has_exposed: false,
        };
        cutter.body(kernel, &mut root, None);
        let Cutter { prologue, has_exposed, .. } = cutter;
        root.stmts.splice(0..0, prologue.finish(kernel, &cut.bail_out));
        kernel.body = root;
        clean_up(kernel);
        if !has_exposed {
            break;
        }
    }
    cut
}

struct Cutter<'a> {
    predictor: Predictor<'a>,
    prologue: Prologue,
    cut: &'a mut Cut,
    /// Whether the kernel has a loop, which its threads could not run together after a branch that parts them.
    has_loop: bool,
    /// Whether this thread, or one that it is merged with, may have had a side effect, so that only the prologue can
    /// bail out.
    is_committed: bool,
    /// Whether a branch decides if this code runs. A check here may fail in the many threads that never make it.
    is_conditional: bool,
    /// Whether the merged threads may leave the innermost loop at different times. Its tests then say nothing of edges.
    is_in_uneven_loop: bool,
    /// Whether a choice has been settled, which may let another round settle more.
    has_exposed: bool,
}

impl Cutter<'_> {
    /// Cuts a body, which is that of `counted` if there is one.
    fn body(&mut self, kernel: &mut Kernel, body: &mut Body, counted: Option<CountedLoop>) {
        let (mut pending, mut code) =
            (std::mem::take(&mut body.stmts).into_iter(), Emitter::new(kernel, crate::source::Loc::default()));
        while let Some(mut stmt) = pending.next() {
            code.at = stmt.at;
            match &mut stmt.kind {
                _ if let Some(counted) = counted.filter(|it| it.test == stmt.id) => {
                    self.prologue.bound_counter(code.kernel, counted.counter, counted.start, counted.end);
                    self.is_committed |= self.is_in_uneven_loop;
                }
                StmtKind::Effect { effect, .. } => {
                    self.is_committed |= has_side_effect(*effect) && !planted(Fault::BailOutLate)
                }
                StmtKind::Let(value) => self.choice(&mut code, *value),
                StmtKind::If { cond, body: arm } if arm.fails_from(0) => {
                    if self.predictor.varies(*cond) && self.expect_check(&mut code, *cond) {
                        continue;
                    }
                }
                StmtKind::If { cond, body: arm } => {
                    let (original, is_guard, varies) = (*cond, only_returns(arm), self.predictor.varies(*cond));
                    if !self.is_in_uneven_loop {
                        *cond = self.settle(&mut code, *cond, is_guard.then_some(false));
                    }
                    match code.kernel.as_const(*cond).map(Const::is_true) {
                        Some(true) => {
                            let arm = std::mem::take(arm);
                            (pending, body.exit) = (arm.stmts.into_iter(), arm.exit);
                        }
                        Some(false) => {}
                        None => {
                            let agreed =
                                (varies && self.has_loop).then(|| self.agreed(code.kernel, original)).flatten();
                            let varies = varies && agreed.is_none();
                            *cond = agreed.unwrap_or(*cond);
                            self.is_committed |= varies;
                            self.is_conditional |= varies || !is_guard;
                            self.body(code.kernel, arm, None);
                            code.stmts.push(stmt);
                            continue;
                        }
                    }
                    self.has_exposed |= !is_guard;
                    continue;
                }
                StmtKind::Block { label, body } => {
                    let was_conditional = self.is_conditional;
                    self.body(code.kernel, body, None);
                    self.is_conditional &= was_conditional || !body.is_left_only_by(*label);
                }
            }
            code.stmts.push(stmt);
        }
        body.stmts = code.stmts;
        if let Exit::Loop(inner) = &mut body.exit {
            self.a_loop(kernel, inner);
        }
    }

    fn a_loop(&mut self, kernel: &mut Kernel, inner: &mut Loop) {
        self.is_committed |= inner.body.any_effect(has_side_effect);
        let leaves = |stmt: &Stmt| stmt.body().is_some_and(|arm| !arm.can_panic() && !arm.jumps_to(inner.label));
        let is_even = |stmt: &Stmt| matches!(stmt.kind, StmtKind::If { cond, .. } if !self.predictor.varies(cond));
        let ends_evenly = inner.body.stmts.iter().any(|stmt| is_even(stmt) && leaves(stmt));
        let counted = CountedLoop::normalise(kernel, inner, &mut self.prologue, &self.predictor);
        let is_uneven = counted.map_or(!ends_evenly, |it| !it.is_even);
        let outer = std::mem::replace(&mut self.is_in_uneven_loop, is_uneven);
        self.has_exposed |= counted.is_some_and(|it| it.is_rewritten);
        self.body(kernel, &mut inner.body, counted);
        self.is_in_uneven_loop = outer;
    }

    /// Replaces the comparisons in a condition that can be predicted with their outcomes. `usual` is the outcome of the
    /// whole in most threads, if that is known.
    fn settle(&mut self, code: &mut Emitter<'_>, cond: Value, usual: Option<bool>) -> Value {
        if !self.predictor.varies(cond) {
            return cond;
        }
        let op = match code.kernel.def(cond) {
            Def::Op(Op::Unary(Unary::Not, a)) => Op::Unary(Unary::Not, self.settle(code, a, usual.map(|it| !it))),
            Def::Op(Op::Binary(op @ (And | Or), a, b)) => {
                let usual = usual.filter(|&usual| usual == (op == And));
                Op::Binary(op, self.settle(code, a, usual), self.settle(code, b, usual))
            }
            _ => {
                let Some(truth) = self.predictor.truth(cond, usual) else { return cond };
                self.cut.has_edges |= self.predictor.is_edge(cond, usual.is_some());
                let expected = if truth { cond } else { code.op(Op::Unary(Unary::Not, cond)) };
                return if self.expect(code, &[expected]) { code.kernel.constant(Const::bool(truth)) } else { cond };
            }
        };
        match code.kernel.fold(op) {
            Some(truth) => code.kernel.constant(truth),
            None if op == code.kernel.op_of(cond) => cond,
            None => {
                self.has_exposed = true;
                code.op(op)
            }
        }
    }

    /// Gives the first merged thread's outcome of a condition on which the others are likely to agree with it.
    fn agreed(&mut self, kernel: &mut Kernel, cond: Value) -> Option<Value> {
        let own = self.predictor.is_boundary(cond).then(|| self.prologue.compute(kernel, cond))??;
        let first = self.prologue.in_leader(kernel, own);
        if !planted(Fault::AlwaysAgree) {
            self.prologue.bail_out_if(kernel, own, Ne, first);
        }
        Some(first)
    }

    /// Settles a clamp, a choice that depends on an edge, or a quotient.
    fn choice(&mut self, code: &mut Emitter<'_>, value: Value) {
        if !self.predictor.varies(value) {
            return;
        }
        let chosen = match code.kernel.op_of(value) {
            Op::Binary(op @ (Min | Max), a, b) => self.predictor.clamp(value, op, a, b).and_then(|(low, high)| {
                self.cut.has_edges = true;
                let is_in_order = code.op(Op::Compare(Le, low, high));
                self.expect(code, &[is_in_order]).then_some(if op == Min { low } else { high })
            }),
            Op::Select { cond, then, otherwise } => {
                let cond = self.settle(code, cond, self.predictor.ceiling(cond, then));
                code.kernel.values[value].def = Def::Op(Op::Select { cond, then, otherwise });
                code.kernel.as_const(cond).map(|truth| if truth.is_true() { then } else { otherwise })
            }
            Op::Binary(op @ (Div | Rem), a, b) => match self.predictor.quotient(a, b) {
                Some(Quotient::Zero) if op == Rem => self.unwrapped(code, a, b, false),
                Some(Quotient::One) if op == Rem => self.unwrapped(code, a, b, true),
                Some(Quotient::Shared) => self.shared_division(code.kernel, a, b).map(|it| it[usize::from(op == Rem)]),
                Some(Quotient::Zero | Quotient::One) | None => None,
            },
            _ => None,
        };
        if let Some(chosen) = chosen {
            let cond = code.kernel.constant(Const::bool(true));
            code.kernel.values[value].def = Def::Op(Op::Select { cond, then: chosen, otherwise: chosen });
            self.has_exposed = true;
        }
    }

    /// Gives `a % b` for the threads in which the quotient is 1 if `is_one`, and otherwise 0.
    fn unwrapped(&mut self, code: &mut Emitter<'_>, a: Value, b: Value, is_one: bool) -> Option<Value> {
        let zero = code.kernel.constant(Const::zero(code.kernel.ty(a)));
        let (least, rest) = if is_one { (b, code.op(Op::Binary(Sub(Wraps), a, b))) } else { (zero, a) };
        self.cut.has_edges = true;
        let below = if planted(Fault::WrapsLate) { Le } else { Lt };
        let conds = [(Gt, b, zero), (Ge, a, least), (below, rest, b)];
        let conds = conds.map(|(test, a, b)| code.op(Op::Compare(test, a, b)));
        self.expect(code, &conds).then_some(rest)
    }

    /// Gives `a / b` and `a % b` for the threads whose quotient is that of the first merged thread.
    fn shared_division(&mut self, kernel: &mut Kernel, a: Value, b: Value) -> Option<[Value; 2]> {
        let (prologue, argument) = (&mut self.prologue, self.predictor.argument(b));
        let (a, b) = (prologue.compute(kernel, a)?, prologue.compute(kernel, b)?);
        let [zero, one] = [0, 1].map(|it| kernel.constant(Const::new(kernel.ty(a), it)));
        // The division comes before the tests of its operands, so it must be defined for any.
        let (first, cond) = (prologue.in_leader(kernel, a), prologue.op(kernel, Op::Compare(Eq, b, zero)));
        let dividend = prologue.op(kernel, Op::Binary(Max, first, zero));
        let divisor = prologue.op(kernel, Op::Select { cond, then: one, otherwise: b });
        let quotient = prologue.op(kernel, Op::Binary(Div, dividend, divisor));
        // The product is between zero and `first`, so the difference is exact if `a` is no less than it.
        let product = prologue.op(kernel, Op::Binary(Mul(Wraps), quotient, b));
        let rest = prologue.op(kernel, Op::Binary(Sub(Wraps), a, product));
        prologue.bail_out_if(kernel, first, Lt, zero);
        prologue.bail_out_if(kernel, b, Le, zero);
        prologue.bail_out_if(kernel, a, Lt, product);
        prologue.bail_out_if(kernel, rest, if planted(Fault::AnyQuotient) { Gt } else { Ge }, b);
        self.cut.divisors.extend(argument);
        Some([quotient, rest])
    }

    /// Makes a thread bail out unless the conditions are true, and tells whether that could be done.
    fn expect(&mut self, code: &mut Emitter<'_>, conds: &[Value]) -> bool {
        self.prologue.expect(code.kernel, conds) || self.expect_here(code, conds)
    }

    /// Makes a thread bail out if a check fails, and tells whether that could be done.
    fn expect_check(&mut self, code: &mut Emitter<'_>, fails: Value) -> bool {
        let passes = [code.op(Op::Unary(Unary::Not, fails))];
        if self.is_conditional { self.expect_here(code, &passes) } else { self.expect(code, &passes) }
    }

    fn expect_here(&self, code: &mut Emitter<'_>, conds: &[Value]) -> bool {
        if !self.is_committed {
            let failures = conds.iter().map(|&cond| code.op(Op::Unary(Unary::Not, cond))).collect();
            code.leave_if_any(failures, self.cut.bail_out.clone());
        }
        !self.is_committed
    }
}
