//! Coercions and automatic dereferencing.

use std::mem;

use super::{Expect, Infer};
use crate::{
    front::{
        error::{Expected, Refusal, Result},
        library::Lang,
        syntax::ast,
        types::{
            ty::{Head, Mutability, TraitRef, Ty},
            typed::*,
            unify::VarKind,
        },
    },
    source::Loc,
};

/// The most steps of auto-deref. rustc's own limit is its recursion limit; no real program comes near either.
const MAX_DEREFS: usize = 16;

/// The type of several values that meet: the arms of a `match`, or the `break`s of a loop.
pub(super) struct Join {
    pub(super) ty: Ty,
    pub(super) is_reached: bool,
    /// The values so far, unless the context gave the type. A later one may make them all take its own.
    values: Option<Vec<ExprId>>,
}

impl Join {
    pub(super) fn result(self) -> Ty {
        if self.is_reached { self.ty } else { Ty::Never }
    }
}

impl Infer<'_> {
    pub(super) fn join(&mut self, expect: Expect<'_>) -> Join {
        match expect {
            Expect::Type(ty) if self.solver.table.var_kind(ty) != Some(VarKind::Any) => {
                Join { ty: ty.clone(), is_reached: false, values: None }
            }
            _ => Join { ty: self.fresh(), is_reached: false, values: Some(Vec::new()) },
        }
    }

    pub(super) fn add_to_join(&mut self, join: &mut Join, value: ExprId) -> Result<ExprId> {
        let ty = self.type_of(value);
        if ty == Ty::Never {
            self.diverging_joins.push(join.ty.clone());
            return Ok(value);
        }
        join.is_reached = true;
        let Some(earlier) = &mut join.values else { return self.coerce(value, &join.ty) };
        let is_mutable =
            |ty: &Ty| matches!(ty.head(), Some(Head::Ref(Mutability::Mutable) | Head::Ptr(Mutability::Mutable)));
        let would_gain_mutability = ty.pointee().is_some() && !is_mutable(&ty) && is_mutable(&self.shallow(&join.ty));
        let value = match (!would_gain_mutability).then(|| self.coerce(value, &join.ty)) {
            Some(Err(error)) if ty.pointee().is_none() => return Err(error),
            Some(Ok(coerced)) => coerced,
            _ => {
                self.check_join(&join.ty, &ty, self.exprs[value].at)?;
                earlier.iter().try_for_each(|&earlier| self.coerce_in_place(earlier, &ty))?;
                join.ty = ty;
                value
            }
        };
        earlier.push(value);
        Ok(value)
    }

    /// Refuses to dereference the earlier values of a join to a later one's type, if a `Deref` that we cannot see may lead
    /// back from that type. rustc would try that way first.
    fn check_join(&mut self, earlier: &Ty, later: &Ty, at: Loc) -> Result<()> {
        let (earlier_steps, later_steps) = (self.deref_steps(earlier, at)?, self.deref_steps(later, at)?);
        let is_users = |ty: &Ty| matches!(ty.head(), Some(Head::Adt(id)) if !self.program.is_library(id));
        let count_users = |steps: &[Ty]| steps.iter().filter(|step| is_users(step)).count();
        if later_steps.last().is_some_and(is_users) && count_users(&earlier_steps) > count_users(&later_steps) {
            return Err(Refusal::UnconfirmedJoin(self.solver.show(later)).at(at));
        }
        Ok(())
    }

    /// Coerces a value that its parent may refer to already.
    fn coerce_in_place(&mut self, value: ExprId, target: &Ty) -> Result<()> {
        let Expr { ty, at, .. } = &self.exprs[value];
        let moved = self.add(ExprKind::Function, ty.clone(), *at);
        self.exprs[moved].kind = mem::replace(&mut self.exprs[value].kind, ExprKind::Function);
        self.decisions.values.iter_mut().filter(|it| it.expr == value).for_each(|it| it.expr = moved);
        self.reborrowed.iter_mut().filter(|it| **it == value).for_each(|it| *it = moved);
        let coerced = self.coerce(moved, target)?;
        self.exprs[value] = Expr { kind: ExprKind::Copy(coerced), ty: target.clone(), at: self.exprs[moved].at };
        Ok(())
    }

    /// Adds the `()` of a `break` without a value, or of a missing `else`.
    pub(super) fn add_unit_to_join(&mut self, join: &mut Join, at: Loc) -> Result<()> {
        join.is_reached = true;
        self.solver.equate(&join.ty, &Ty::unit(), at)
    }

    pub(super) fn coerced(&mut self, expr: &ast::Expr, target: &Ty) -> Result<ExprId> {
        let value = self.expr(expr, Expect::Type(target))?;
        self.coerce(value, target)
    }

    /// Coerces a part of a tuple, an array or a struct, whose type rustc is not asked about.
    pub(super) fn coerced_part(&mut self, expr: &ast::Expr, target: &Ty) -> Result<ExprId> {
        let first = self.conversions.len();
        let value = self.coerced(expr, target)?;
        self.check_unconfirmed(first, target, expr.at).map(|()| value)
    }

    /// Refuses a conversion to `ty`, from number `first` on, if only an impl asks for that type. rustc may see a second
    /// impl, and then takes the value as it is.
    pub(super) fn check_unconfirmed(&self, first: usize, ty: &Ty, at: Loc) -> Result<()> {
        let table = &self.solver.table;
        let is_converted = self.conversions[first..].iter().any(|it| table.resolve(it) == table.resolve(ty));
        if is_converted && self.solver.is_guided(ty) {
            return Err(Refusal::UnconfirmedCoercion(self.solver.show(ty)).at(at));
        }
        Ok(())
    }

    pub(super) fn coerce(&mut self, value: ExprId, target: &Ty) -> Result<ExprId> {
        let (at, mut source, target) = (self.exprs[value].at, self.type_of(value), self.shallow(target));
        if target.pointee().is_some() {
            source = self.settle(&source)?;
        }
        let target = if source.pointee().is_some() { self.settle(&target)? } else { target };
        match (&source, &target) {
            (Ty::Never, _) => return Ok(self.add(ExprKind::Never(value), target, at)),
            (Ty::App(from @ (Head::Ref(_) | Head::Ptr(_)), _), Ty::App(to @ Head::Ptr(mutability), wanted))
            | (Ty::App(from @ Head::Ref(_), _), Ty::App(to @ Head::Ref(mutability), wanted)) => {
                let (pointee, wanted) = (self.settle(&source.args()[0])?, self.shallow(&wanted[0]));
                let is_reborrowed = *from == Head::Ref(Mutability::Mutable) && *mutability == Mutability::Mutable;
                if pointee.head() == Some(Head::Array) && wanted.head() == Some(Head::Slice) {
                    self.solver.equate(&wanted.args()[0], &pointee.args()[0], at)?;
                    self.reborrowed.extend(is_reborrowed.then_some(value));
                    self.conversions.push(target.clone());
                    return Ok(self.add(ExprKind::Unsize(value), target, at));
                }
                if from == to && self.solver.table.unify(&pointee, &wanted) {
                    self.reborrowed.extend(is_reborrowed.then_some(value));
                    return Ok(value);
                }
                let steps =
                    if matches!(to, Head::Ref(_)) { self.deref_steps(&pointee, at)? } else { vec![pointee.clone()] };
                if let Some(count) = steps.iter().position(|step| self.solver.table.unify(step, &wanted)) {
                    let (place, first) = (self.apply_derefs(value, &steps[..=count]), self.conversions.len());
                    self.conversions.push(target.clone());
                    // No check can stand around a pointer to a closure.
                    if self.solver.table.resolve(&target).contains(&|it| matches!(it.head(), Some(Head::Closure(..)))) {
                        self.check_unconfirmed(first, &target, at)?;
                    }
                    return Ok(self.borrow_as(place, *mutability, target));
                }
            }
            _ => {}
        }
        self.solver.equate(&target, &source, at)?;
        Ok(value)
    }

    /// The type, then each one that dereferencing it again and again gives. Raw pointers are not followed.
    pub(super) fn deref_steps(&mut self, ty: &Ty, at: Loc) -> Result<Vec<Ty>> {
        self.deref_steps_until(ty, at, |_| false)
    }

    /// Gives the steps up to the first that `is_last` accepts. A further one could infer a type through its impl.
    pub(super) fn deref_steps_until(&mut self, ty: &Ty, at: Loc, is_last: impl Fn(&Ty) -> bool) -> Result<Vec<Ty>> {
        let mut steps = vec![self.settle(ty)?];
        while steps.len() < MAX_DEREFS
            && let Some(last) = steps.last().filter(|ty| !matches!(ty.head(), Some(Head::Ptr(_))) && !is_last(ty))
            && let Some(next) = self.deref_target(&last.clone(), at)?
        {
            steps.push(self.settle(&next)?);
        }
        Ok(steps)
    }

    fn deref_target(&mut self, ty: &Ty, at: Loc) -> Result<Option<Ty>> {
        if let Some(pointee) = ty.pointee() {
            return Ok(Some(pointee.clone()));
        }
        let library = &self.program.library;
        let trait_ = TraitRef { id: library.lang(Lang::Deref), args: [ty.clone()].into() };
        let may_have_impl =
            matches!(ty, Ty::Param(_) | Ty::App(Head::Adt(_) | Head::Projection(_) | Head::Opaque(_), _));
        if !may_have_impl || !self.solver.may_implement(trait_.clone()) {
            return Ok(None);
        }
        self.associated(trait_, "Target", at).map(Some)
    }

    /// An associated type of one of the library's traits.
    pub(super) fn associated(&mut self, trait_: TraitRef, name: &str, at: Loc) -> Result<Ty> {
        let member = self.program.type_member(trait_.id, name).ok_or_else(|| Expected::Type.at(at))?;
        self.solver.normalize(&Ty::App(Head::Projection(member), trait_.args), at)
    }

    /// Dereferences once for each type in `targets`.
    pub(super) fn apply_derefs(&mut self, value: ExprId, targets: &[Ty]) -> ExprId {
        let at = self.exprs[value].at;
        targets.iter().fold(value, |base, ty| self.add(ExprKind::Deref(base, Mutability::Shared), ty.clone(), at))
    }

    pub(super) fn deref(&mut self, base: ExprId, at: Loc) -> Result<ExprId> {
        let ty = self.known(&self.type_of(base), at)?;
        let target = self.deref_target(&ty, at)?.ok_or_else(|| Expected::Reference.at(at))?;
        Ok(self.add(ExprKind::Deref(base, Mutability::Shared), target, at))
    }

    pub(super) fn borrow(&mut self, place: ExprId, mutability: Mutability) -> ExprId {
        self.borrow_as(place, mutability, self.type_of(place).wrapped(Head::Ref(mutability)))
    }

    fn borrow_as(&mut self, place: ExprId, mutability: Mutability, ty: Ty) -> ExprId {
        if mutability == Mutability::Mutable {
            self.mark_written(place);
        }
        self.add(ExprKind::Borrow(place), ty, self.exprs[place].at)
    }

    /// Records that a place may be written, which selects `IndexMut` and `DerefMut`.
    pub(super) fn mark_written(&mut self, place: ExprId) {
        self.mark(place, Mutability::Mutable);
    }

    /// Records how a place is used, in each step that leads to it. A `&mut` that is reborrowed stays written.
    pub(super) fn mark(&mut self, mut place: ExprId, used: Mutability) {
        while used == Mutability::Mutable || !self.reborrowed.contains(&place) {
            let (base, is_deref) = match &mut self.exprs[place].kind {
                ExprKind::Const(_, _, mutability) => return *mutability = used,
                ExprKind::Field(base, _) => (*base, false),
                ExprKind::Index(base, _, mutability) => {
                    *mutability = used;
                    (*base, false)
                }
                ExprKind::Deref(base, mutability) => {
                    *mutability = used;
                    (*base, true)
                }
                _ => return,
            };
            match self.type_of(base).head() {
                Some(Head::Ptr(_)) if is_deref && used == Mutability::Mutable => {
                    return self.written_pointers.push(base);
                }
                Some(Head::Ref(Mutability::Shared) | Head::Ptr(_)) if is_deref => return,
                _ => place = base,
            }
        }
    }

    /// Refuses a write through a raw pointer that a user's `Deref` or `Index` leads to. The pointer is only read, yet rustc
    /// calls `deref_mut` or `index_mut` if the type has one, and the Reference does not say so.
    pub(super) fn check_written_pointers(&self) -> Result<()> {
        for &pointer in &self.written_pointers {
            let mut place = pointer;
            while let ExprKind::Field(base, _) | ExprKind::Index(base, ..) | ExprKind::Deref(base, _) =
                self.exprs[place].kind
            {
                let is_built_in = match self.type_of(base).head() {
                    Some(Head::Adt(id)) => self.program.is_library(id),
                    head => head.is_some(),
                };
                if !is_built_in && !matches!(self.exprs[place].kind, ExprKind::Field(..)) {
                    return Err(Refusal::PointerBehindOverload.at(self.exprs[place].at));
                }
                place = base;
            }
        }
        Ok(())
    }
}
