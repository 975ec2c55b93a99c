//! Gives the loops that count up by one a single form, in which merged threads can run them together.

use crate::{
    analysis::loops::{LoopControl, Step},
    ir::{Binary::*, Compare::*, Overflow::*, *},
    passes::transform::{
        edit::new_let,
        tune::{
            branch_prediction::Predictor,
            fault::{Fault, planted},
            prologue::Prologue,
        },
    },
};

/// A loop whose first branch leaves it if `counter >= end`. The bounds are values of the prologue.
#[derive(Clone, Copy)]
pub(super) struct CountedLoop {
    pub(super) counter: Value,
    pub(super) start: Value,
    pub(super) end: Value,
    /// The branch that leaves the loop.
    pub(super) test: StmtId,
    /// Whether the merged threads agree on that branch.
    pub(super) is_even: bool,
    pub(super) is_rewritten: bool,
}

impl CountedLoop {
    /// Recognises a loop over `start..end` or `start..=last`, and rewrites the second as the first. If the bounds move
    /// with the thread, as those of a window do, it makes the loop count from zero.
    pub(super) fn normalise(
        kernel: &mut Kernel,
        inner: &mut Loop,
        prologue: &mut Prologue,
        predictor: &Predictor<'_>,
    ) -> Option<Self> {
        let stmts = &inner.body.stmts;
        let mut branches = (0..stmts.len()).filter(|&it| !matches!(stmts[it].kind, StmtKind::Let(_)));
        let first = branches.next()?;
        let has_flag =
            matches!(stmts[first].kind, StmtKind::If { cond, .. } if kernel.def(cond) == Def::Label(inner.label));
        let place = if has_flag { branches.next()? } else { first };
        let StmtKind::If { cond, body: ref arm } = stmts[place].kind else { return None };
        let Def::Op(Op::Compare(compare @ (Ge | Gt), counter, limit)) = kernel.def(cond) else { return None };
        let found = LoopControl::of(inner).counter(kernel, counter)?;
        if !matches!(found.step, Step::Constant(1)) || !kernel.ty(counter).is_int() || arm.jumps_to(inner.label) {
            return None;
        }
        let (start, mut end) = (prologue.compute(kernel, found.start)?, prologue.compute(kernel, limit)?);
        if has_flag && !(compare == Gt && is_flag_needless(kernel, inner, prologue, [first, place])) {
            return None;
        }

        let (ty, is_even) = (kernel.ty(counter), !predictor.varies(cond));
        let mut this = Self { counter, start, end, test: stmts[place].id, is_even, is_rewritten: false };
        if compare == Gt {
            let [one, most] = [Const::new(ty, 1), Const::max_of(ty)].map(|it| kernel.constant(it));
            prologue.bail_out_if(kernel, end, Eq, most);
            end = prologue.op(kernel, Op::Binary(Add(Wraps), end, one));
            this = Self { end, is_rewritten: true, ..this };
        }
        if has_flag {
            inner.body.stmts.remove(first);
        }
        if !is_even && predictor.move_together(found.start, limit) {
            this = this.count_from_zero(kernel, inner, prologue);
        }
        if this.is_rewritten {
            let place = this.place(inner);
            let (is_done, stmt) = new_let(kernel, Op::Compare(Ge, this.counter, this.end), inner.at);
            if let StmtKind::If { cond, .. } = &mut inner.body.stmts[place].kind {
                *cond = is_done;
            }
            inner.body.stmts.insert(place, stmt);
        }
        Some(this)
    }

    /// Replaces the counter with the number of iterations so far, for the threads that make as many as the first.
    fn count_from_zero(self, kernel: &mut Kernel, inner: &mut Loop, prologue: &mut Prologue) -> Self {
        let (Self { counter, start, end, .. }, ty) = (self, kernel.ty(self.counter));
        let [zero, one] = [0, 1].map(|it| kernel.constant(Const::new(ty, it)));
        let own_count = prologue.op(kernel, Op::Binary(Sub(Wraps), end, start));
        let count = prologue.in_leader(kernel, own_count);
        if !planted(Fault::NeverEmpty) {
            prologue.bail_out_if(kernel, end, Lt, start);
        }
        prologue.bail_out_if(kernel, count, Lt, zero);
        prologue.bail_out_if(kernel, own_count, Ne, count);

        let trips = kernel.values.alloc(kernel.values[counter]);
        let params = &mut kernel.labels[inner.label].params;
        let position = params.iter().position(|&it| it == counter).expect("a counter is a parameter");
        (params[position], inner.init[position]) = (trips, zero);
        kernel.values[counter].def = Def::Op(Op::Binary(Add(Wraps), start, trips));
        let (next, step) = new_let(kernel, Op::Binary(Add(Never), trips, one), inner.at);
        inner.body.stmts.insert(self.place(inner) + 1, step);
        inner.body.stmts.insert(0, kernel.new_stmt(StmtKind::Let(counter), inner.at));
        inner.body.walk_mut(&mut |body| match &mut body.exit {
            Exit::Jump { label, args } if *label == inner.label => args[position] = next,
            _ => {}
        });
        Self { counter: trips, start: zero, end: count, is_even: true, is_rewritten: true, ..self }
    }

    fn place(self, inner: &Loop) -> usize {
        inner.body.stmts.iter().position(|stmt| stmt.id == self.test).expect("the test is in the loop")
    }
}

/// Whether the branch at `first` only ends an inclusive range, which the one at `second` does too unless the counter
/// wraps.
fn is_flag_needless(kernel: &mut Kernel, inner: &Loop, prologue: &mut Prologue, [first, second]: [usize; 2]) -> bool {
    let stmts = &inner.body.stmts;
    let (StmtKind::If { cond: flag, body: early }, StmtKind::If { cond: is_past, body: late }) =
        (&stmts[first].kind, &stmts[second].kind)
    else {
        return false;
    };
    let Op::Compare(_, counter, last) = kernel.op_of(*is_past) else { return false };
    let Some(position) = kernel.labels[inner.label].params.iter().position(|it| it == flag) else { return false };
    let is_last = |args: &&[Value]| {
        [(counter, last), (last, counter)]
            .iter()
            .any(|&(a, b)| kernel.def(args[position]) == Def::Op(Op::Compare(Eq, a, b)))
    };
    kernel.as_const(inner.init[position]) == Some(Const::bool(false))
        && LoopControl::of(inner).back_edges.iter().all(is_last)
        && (early.stmts.is_empty() && early == late)
        // What lies between the two will run once more, so it must be the same in every iteration.
        && stmts[first + 1..second].iter().all(|stmt| {
            matches!(stmt.kind, StmtKind::Let(it) if it == *is_past || prologue.compute(kernel, it).is_some())
        })
}
