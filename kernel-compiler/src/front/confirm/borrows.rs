//! Finds the places that a user's `Deref` or `Index` leads to, where it shows whether rustc borrows mutably.
//!
//! rustc makes that choice once for a whole place, such as `a.b[i].c`, and then changes each step on the way to it.

use rustc_hash::FxHashSet;

use crate::front::{
    resolve::program::{ItemId, Program},
    types::{
        ty::{Head, Mutability, Ty},
        typed::{Body, ExprId, ExprKind},
    },
};

/// The places of one body.
pub(super) struct Borrows<'a> {
    program: &'a Program,
    body: &'a Body,
    /// The steps that lead to a call of one of the body's own closures, or to a reference that is cast. rustc settles
    /// those only after the checks have run, by the closure's kind and by the cast's type.
    settled_late: FxHashSet<ExprId>,
}

impl<'a> Borrows<'a> {
    pub(super) fn new(program: &'a Program, item: ItemId, body: &'a Body) -> Self {
        let is_own_closure = |ty: &Ty| matches!(ty.head(), Some(Head::Closure(owner, _)) if owner == item);
        let places = body.exprs.values().filter_map(|expr| match expr.kind {
            ExprKind::Call(callee, _) if is_own_closure(&body.exprs[callee].ty) => Some(callee),
            ExprKind::Cast(operand) if expr.ty.pointee().is_some() => match body.exprs[operand].kind {
                ExprKind::Borrow(coerced) | ExprKind::Unsize(coerced) => Some(coerced),
                _ => Some(operand),
            },
            _ => None,
        });
        Self { program, body, settled_late: places.flat_map(|place| steps(body, place)).collect() }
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
