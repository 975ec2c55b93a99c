//! Finds the places that a user's `Deref` or `Index` leads to, where it shows whether rustc borrows mutably.
//!
//! rustc makes that choice once for a whole place, such as `a.b[i].c`, and then changes each step on the way to it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::front::{
    error::{Refusal, Result},
    resolve::program::{ItemId, Program},
    types::{
        decision::Cast,
        ty::{Head, Mutability, Ty},
        typed::{Body, Expr, ExprId, ExprKind},
    },
};

/// The places of one body.
pub(super) struct Borrows<'a> {
    program: &'a Program,
    body: &'a Body,
    /// The steps that lead to a call of one of the body's own closures. rustc settles those by the closure's kind, only
    /// after the checks have run.
    settled_late: FxHashSet<ExprId>,
    /// The `&mut` references that a cast coerces, each with the cast's type.
    casts: FxHashMap<ExprId, &'a Ty>,
}

impl<'a> Borrows<'a> {
    pub(super) fn new(program: &'a Program, item: ItemId, body: &'a Body) -> Result<Self> {
        let mut this = Self { program, body, settled_late: FxHashSet::default(), casts: FxHashMap::default() };
        let is_own_closure = |ty: &Ty| matches!(ty.head(), Some(Head::Closure(owner, _)) if owner == item);
        for expr in body.exprs.values() {
            if let ExprKind::Call(callee, _) = expr.kind
                && is_own_closure(&body.exprs[callee].ty)
            {
                this.settled_late.extend(steps(body, callee));
            }
        }
        for Cast { operand, coerced_to } in &body.decisions.casts {
            let Expr { ty, at, .. } = &body.exprs[*operand];
            if ty.head() == Some(Head::Ref(Mutability::Mutable)) && this.of(*operand).is_some() {
                this.casts.insert(*operand, coerced_to.as_ref().ok_or_else(|| Refusal::CastBehindOverload.at(*at))?);
            }
        }
        Ok(this)
    }

    /// Gives the type that a cast coerces this `&mut` to. rustc would do that after the checks, so the copy does it first.
    pub(super) fn cast_of(&self, reference: ExprId) -> Option<&'a Ty> {
        self.casts.get(&reference).copied()
    }

    /// Tells how the last step of the user's on the way to a place borrows, if there is one.
    pub(super) fn of(&self, place: ExprId) -> Option<Mutability> {
        let type_of = |expr: ExprId| &self.body.exprs[expr].ty;
        let mut steps = steps(self.body, place).filter(|step| !self.settled_late.contains(step));
        steps.find_map(|step| match self.body.exprs[step].kind {
            ExprKind::Deref(base, mutability) => self.may_be_users(type_of(base)).then_some(mutability),
            ExprKind::Index(base, index, mutability) => {
                let is_users = self.may_be_users(type_of(base)) || type_of(index).contains(&|ty| self.may_be_users(ty));
                is_users.then_some(mutability)
            }
            _ => None,
        })
    }

    fn may_be_users(&self, ty: &Ty) -> bool {
        match ty {
            Ty::App(Head::Adt(id), _) => !self.program.is_library(*id),
            _ => matches!(ty, Ty::Param(_) | Ty::App(Head::Projection(_) | Head::Opaque(_), _)),
        }
    }
}

/// Lists a place, and then each one that it is reached through.
fn steps(body: &Body, place: ExprId) -> impl Iterator<Item = ExprId> {
    std::iter::successors(Some(place), |&step| match body.exprs[step].kind {
        ExprKind::Field(base, _) | ExprKind::Index(base, ..) | ExprKind::Deref(base, _) => Some(base),
        _ => None,
    })
}
