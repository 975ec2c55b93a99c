//! Blocks, conditions, branches and loops.

use std::mem;

use rustc_hash::FxHashSet;

use super::{Flow, Leaves, Lowerer, Stop, Targets, place::Place};
use crate::{
    front::{
        error::Refusal,
        types::{
            layout::Shape,
            ty::{Head, Mutability, Ty},
            typed::*,
        },
    },
    ir::{Const, Exit, Label, Loop, Op, Unary, Unroll, Value},
};

/// The most copies of one guard. A guard is compiled once for each way in which its pattern can match.
const MAX_GUARD_COPIES: u32 = 256;

impl Lowerer<'_> {
    pub(super) fn block_expr(&mut self, label: Option<LabelId>, stmts: &[Stmt], tail: Option<ExprId>) -> Flow<Leaves> {
        if let Some(label) = label {
            return self.value_block(|this, end| {
                this.frame_mut().labels.insert(label, Targets { end, start: None });
                this.block_expr(None, stmts, tail)
            });
        }
        stmts.iter().try_for_each(|stmt| self.stmt(stmt))?;
        self.optional(tail)
    }

    fn optional(&mut self, value: Option<ExprId>) -> Flow<Leaves> {
        value.map_or(Ok(Vec::new()), |value| self.value(value))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Flow<()> {
        match *stmt {
            Stmt::Expr(expr) => self.value(expr).map(drop),
            Stmt::Let { init: None, .. } => Ok(()),
            Stmt::Let { pat, init: Some(init), otherwise: None } => self.bind_expr(pat, init),
            Stmt::Let { pat, init: Some(init), otherwise: Some(otherwise) } => {
                let place = self.scrutinee(init, &[pat])?;
                let matched = |this: &mut Self, fail| this.match_pat(pat, &place, Some(fail)).map(|()| Vec::new());
                self.branch(matched, |this| this.value(otherwise)).map(drop)
            }
        }
    }

    pub(super) fn leave(&mut self, label: Label, value: Option<ExprId>) -> Flow<Leaves> {
        let value = self.optional(value)?;
        Err(Stop::Exit(self.jump(label, value)))
    }

    /// The value of `first`, or of `second` if `first` jumps to the label that it is given.
    pub(super) fn branch(
        &mut self,
        first: impl FnOnce(&mut Self, Label) -> Flow<Leaves>,
        second: impl FnOnce(&mut Self) -> Flow<Leaves>,
    ) -> Flow<Leaves> {
        self.value_block(|this, done| {
            this.attempt(done, first)?;
            second(this)
        })
    }

    /// Lowers one alternative, whose value jumps to `done`. The code that follows runs if the alternative jumps to the
    /// label that `lower` is given.
    pub(super) fn attempt(&mut self, done: Label, lower: impl FnOnce(&mut Self, Label) -> Flow<Leaves>) -> Flow<()> {
        self.block(|this, fail| lower(this, fail).map(|value| this.jump(done, value))).map(drop)
    }

    /// Goes on if the condition is true, and jumps to `fail` if not.
    fn test(&mut self, cond: ExprId, fail: Label) -> Flow<()> {
        let body = self.body();
        let passing = |cond| move |this: &mut Self, fail| this.test(cond, fail).map(|()| Vec::new());
        match body.exprs[cond].kind {
            ExprKind::Logical(LogicalOp::And, left, right) => {
                self.test(left, fail).and_then(|()| self.test(right, fail))
            }
            ExprKind::Logical(LogicalOp::Or, left, right) => {
                self.branch(passing(left), |this| passing(right)(this, fail)).map(drop)
            }
            ExprKind::Unary(UnaryOp::Not, inner) if matches!(body.exprs[inner].kind, ExprKind::Logical(..)) => {
                self.attempt(fail, passing(inner))
            }
            ExprKind::Let(pat, value) => {
                let place = self.scrutinee(value, &[pat])?;
                self.match_pat(pat, &place, Some(fail))
            }
            _ => self.scalar(cond).and_then(|value| self.jump_unless(value, fail)),
        }
    }

    pub(super) fn jump_unless(&mut self, cond: Value, label: Label) -> Flow<()> {
        let failed = self.builder.op(Op::Unary(Unary::Not, cond));
        self.jump_if(failed, label)
    }

    pub(super) fn test_as_value(&mut self, cond: ExprId) -> Flow<Leaves> {
        let [yes, no] = [true, false].map(|value| vec![self.builder.constant(Const::bool(value))]);
        self.branch(|this, fail| this.test(cond, fail).map(|()| yes), |_| Ok(no))
    }

    pub(super) fn if_(&mut self, cond: ExprId, then: ExprId, otherwise: Option<ExprId>) -> Flow<Leaves> {
        self.branch(|this, fail| this.test(cond, fail).and_then(|()| this.value(then)), |this| this.optional(otherwise))
    }

    /// Gives the place to match against. A number is read once, unless a pattern borrows it.
    fn scrutinee(&mut self, value: ExprId, pats: &[PatId]) -> Flow<Place> {
        let (place, body) = (self.place(value)?, self.body());
        let is_borrowed = |pat: &Pat| matches!(pat.kind, PatKind::Bind { by_ref: true, .. });
        if matches!(place.layout.shape, Shape::Scalar(_)) && !pats.iter().any(|&pat| body.any_pat(pat, &is_borrowed)) {
            return Ok(Place::of(self.read(&place)?, place.layout));
        }
        Ok(place)
    }

    pub(super) fn match_(&mut self, value: ExprId, arms: &[Arm]) -> Flow<Leaves> {
        // A guard may assign to a place that no pattern tests, and a later arm then binds the new value.
        let place = match arms.iter().any(|arm| arm.guard.is_some()) {
            true => self.place(value)?,
            false => self.scrutinee(value, &arms.iter().map(|arm| arm.pat).collect::<Vec<_>>())?,
        };
        self.block(|this, done| {
            for (position, arm) in arms.iter().enumerate() {
                this.attempt(done, |this, next| {
                    match arm.guard {
                        Some(guard) => this.guarded(arm.pat, guard, &place, next)?,
                        // rustc has seen to it that whatever reaches the last arm matches it.
                        None => this.match_pat(arm.pat, &place, (position + 1 < arms.len()).then_some(next))?,
                    }
                    this.value(arm.body)
                })?;
            }
            Ok(Exit::Unreachable)
        })
    }

    /// Lowers an arm's pattern and guard. Rust tries the guard again for each way in which the alternatives match, with
    /// that way's variables.
    fn guarded(&mut self, pat: PatId, guard: ExprId, place: &Place, fail: Label) -> Flow<()> {
        let body = self.body();
        if ways_to_match(&body, pat) > MAX_GUARD_COPIES {
            return Err(Refusal::GuardedAlternatives(MAX_GUARD_COPIES).at(body.pats[pat].at).into());
        }
        // Which pair of bindings rustc tries first depends on the other arms, and on how it arranges its tests.
        if body.any_pat(pat, &|it| has_rival_choices(&body, it)) {
            return Err(Refusal::GuardedBindings.at(body.pats[pat].at).into());
        }
        let Some(cases) = open_choice(&body, pat, &self.frame().alternatives) else {
            return self.match_and_test(pat, guard, place, fail);
        };
        self.first_of(cases, Some(fail), |this, case, next| {
            this.frame_mut().alternatives.push(case);
            let matched = this.guarded(pat, guard, place, next.unwrap_or(fail));
            this.frame_mut().alternatives.pop();
            matched
        })
    }

    /// Matches a pattern and tests its guard. The guard sees moved values in their old places, which only an atomic can
    /// reveal.
    fn match_and_test(&mut self, pat: PatId, guard: ExprId, place: &Place, fail: Label) -> Flow<()> {
        let body = self.body();
        for local in moved_variables(&body, pat) {
            let ty = self.concrete(&body.locals[local.0 as usize].1)?;
            if self.layout(&ty)?.holds.atomic {
                let slot = self.temporary(&self.layout(&ty.wrapped(Head::Ref(Mutability::Shared)))?);
                self.frame_mut().aliases.push((local, slot));
            }
        }
        let matched = self.match_pat(pat, place, Some(fail));
        let aliases = mem::take(&mut self.frame_mut().aliases);
        matched?;

        let mut moves = Vec::new();
        for (local, slot) in aliases {
            let source = Place::behind(&self.read(&slot)?, self.layout(&slot.layout.ty.args()[0])?);
            moves.push((local, self.frame_mut().locals.insert(local, source.clone()), source));
        }
        let passed = self.test(guard, fail);
        for (local, own_place, _) in &moves {
            let locals = &mut self.frame_mut().locals;
            locals.remove(local);
            locals.extend(own_place.clone().map(|place| (*local, place)));
        }
        passed?;
        moves.into_iter().try_for_each(|(local, _, source)| self.read(&source).and_then(|it| self.bind(local, it)))
    }

    pub(super) fn loop_(&mut self, id: LabelId, unroll: Unroll, body: ExprId) -> Flow<Leaves> {
        let (label, at) = (self.builder.kernel.new_label(), self.builder.at);
        self.block(|this, end| {
            this.frame_mut().labels.insert(id, Targets { end, start: Some(label) });
            this.loop_depth += 1;
            let body = this.nested_body(|this| this.value(body).map(|_| this.jump(label, Vec::new())))?;
            this.loop_depth -= 1;
            Ok(Exit::Loop(Box::new(Loop { label, init: Vec::new(), unroll, body, at })))
        })
    }
}

/// The variables that the pattern binds by value, each once.
fn moved_variables(body: &Body, pat: PatId) -> Vec<LocalId> {
    let kind = &body.pats[pat].kind;
    let mut locals: Vec<_> = kind.parts().into_iter().flat_map(|part| moved_variables(body, part)).collect();
    if let PatKind::Bind { local, by_ref: false, .. } = kind {
        locals.push(*local);
    }
    locals.sort_unstable();
    locals.dedup();
    locals
}

/// The first alternatives in the pattern that a guard can tell apart, and of which none is `chosen` yet.
fn open_choice<'b>(body: &'b Body, pat: PatId, chosen: &[PatId]) -> Option<&'b [PatId]> {
    match &body.pats[pat].kind {
        PatKind::Or(cases) if is_choice(body, cases) => match cases.iter().find(|case| chosen.contains(case)) {
            Some(&case) => open_choice(body, case, chosen),
            None => Some(cases),
        },
        kind => kind.parts().into_iter().find_map(|part| open_choice(body, part, chosen)),
    }
}

/// Whether two parts of the pattern each have a choice of how to match, and one of those choices binds a variable.
fn has_rival_choices(body: &Body, pat: &Pat) -> bool {
    let chooses = |it: &Pat| matches!(&it.kind, PatKind::Or(cases) if is_choice(body, cases));
    let binds = |pat| body.any_pat(pat, &|it| matches!(it.kind, PatKind::Bind { .. }));
    let chooses_binding = |it: &Pat| chooses(it) && binds(it.kind.parts()[0]);
    let count = |test: &dyn Fn(&Pat) -> bool| pat.kind.parts().iter().filter(|&&it| body.any_pat(it, &test)).count();
    !matches!(pat.kind, PatKind::Or(_)) && count(&chooses) > 1 && count(&chooses_binding) > 0
}

fn ways_to_match(body: &Body, pat: PatId) -> u32 {
    let ways = body.pats[pat].kind.parts().into_iter().map(|part| ways_to_match(body, part));
    match &body.pats[pat].kind {
        PatKind::Or(cases) if is_choice(body, cases) => ways.fold(0, u32::saturating_add),
        _ => ways.fold(1, u32::saturating_mul),
    }
}

/// Whether a value might match two of the alternatives. It cannot if they are different literals or variants.
fn is_choice(body: &Body, cases: &[PatId]) -> bool {
    let mut seen = FxHashSet::default();
    !cases.iter().all(|&case| match &body.pats[case].kind {
        PatKind::Fields { variant, .. } => {
            seen.insert(u128::from(*variant)) && !body.any_pat(case, &|it| matches!(it.kind, PatKind::Or(_)))
        }
        PatKind::Equals(value) => match body.exprs[*value] {
            Expr { kind: ExprKind::Literal(Literal::Int(number, _)), ty: Ty::Prim(prim), .. } => {
                seen.insert(Const::new(prim.scalar(), number).bits())
            }
            Expr { kind: ExprKind::Literal(Literal::Char(letter)), .. } => seen.insert(letter.into()),
            _ => false,
        },
        _ => false,
    })
}
