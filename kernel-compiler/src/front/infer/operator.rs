//! Unary, binary and assigning operators.

use super::{Expect, Infer};
use crate::{
    front::{
        error::Result,
        library::Lang,
        syntax::ast,
        types::{
            ty::{Predicate, TraitRef, Ty},
            typed::*,
            unify::VarKind,
        },
    },
    source::Loc,
};

impl Infer<'_> {
    fn is_scalar(&self, ty: &Ty) -> bool {
        matches!(self.solver.table.shallow(ty), Ty::Prim(_))
            || matches!(self.solver.table.var_kind(ty), Some(VarKind::Int | VarKind::Float))
    }

    /// The operand as a number or a `bool`, if it is one or a reference to one.
    fn scalar_operand(&mut self, operand: ExprId) -> Result<Option<ExprId>> {
        let ty = self.type_of(operand);
        let ty = if self.is_scalar(&ty) { ty } else { self.settle(&ty)? };
        if let Some((_, pointee)) = ty.as_ref().filter(|it| !self.is_scalar(it.1)) {
            self.settle(pointee)?;
        }
        Ok(match ty.as_ref() {
            Some((_, pointee)) if self.is_scalar(pointee) => {
                Some(self.apply_derefs(operand, std::slice::from_ref(pointee)))
            }
            _ => self.is_scalar(&ty).then_some(operand),
        })
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: &ast::Expr, expect: Expect<'_>, at: Loc) -> Result<ExprId> {
        let operand = self.expr(operand, expect)?;
        if let Some(scalar) = self.scalar_operand(operand)? {
            return Ok(self.add(ExprKind::Unary(op, scalar), self.type_of(scalar), at));
        }
        let id = self.program.library.lang(Lang::Unary(op));
        let ty = self.associated(TraitRef { id, args: [self.type_of(operand)].into() }, "Output", at)?;
        Ok(self.add(ExprKind::Unary(op, operand), ty, at))
    }

    pub(super) fn logical(&mut self, op: LogicalOp, left: &ast::Expr, right: &ast::Expr, at: Loc) -> Result<ExprId> {
        let left = self.coerced(left, &Ty::BOOL)?;
        let diverges = self.diverges;
        let right = self.coerced(right, &Ty::BOOL)?;
        self.diverges = diverges;
        Ok(self.add(ExprKind::Logical(op, left, right), Ty::BOOL, at))
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        left: &ast::Expr,
        right: &ast::Expr,
        site: Option<ast::Site>,
        at: Loc,
    ) -> Result<ExprId> {
        let left = self.plain(left)?;
        let first = self.conversions.len();
        let (left, right, output) = self.operands(Lang::Binary(op), op, left, right, at)?;
        // A comparison that `assert_eq!` or a derive wrote has no place for a check.
        if site.is_none() {
            self.check_unconfirmed(first, &self.type_of(right), at)?;
        }
        let ty = match output {
            _ if op.is_comparison() => Ty::BOOL,
            None => self.type_of(left),
            Some(trait_) => self.associated(trait_, "Output", at)?,
        };
        Ok(self.add(ExprKind::Binary(op, left, right), ty, at))
    }

    pub(super) fn assign_op(&mut self, op: BinaryOp, place: &ast::Expr, value: &ast::Expr, at: Loc) -> Result<ExprId> {
        let place = self.plain(place)?;
        self.mark_written(place);
        let (place, value, _) = self.operands(Lang::Assign(op), op, place, value, at)?;
        Ok(self.add(ExprKind::AssignOp(op, place, value), Ty::unit(), at))
    }

    /// Infers the right operand. Gives both, and the operator's trait unless both are scalars.
    fn operands(
        &mut self,
        lang: Lang,
        op: BinaryOp,
        left: ExprId,
        right: &ast::Expr,
        at: Loc,
    ) -> Result<(ExprId, ExprId, Option<TraitRef>)> {
        let (id, mut right_ty) = (self.program.library.lang(lang), self.fresh());
        let require = |this: &mut Self, right_ty: &Ty| {
            let trait_ = TraitRef { id, args: [this.type_of(left), right_ty.clone()].into() };
            this.solver.require(&[Predicate::Implements(trait_.clone())], &[], at).map(|()| trait_)
        };
        // A comparison of references coerces its right operand, which may call the user's `deref` or `deref_mut`.
        let compares_references = op.is_comparison()
            && !self.program.is_library(self.item)
            && self.settle(&self.type_of(left))?.as_ref().is_some();
        let Some(scalar) = (if compares_references { None } else { self.scalar_operand(left)? }) else {
            // If only one impl fits the left operand, it tells what the right one is coerced to.
            let trait_ = require(self, &right_ty)?;
            return Ok((left, self.coerced(right, &right_ty)?, Some(trait_)));
        };
        let mut right = self.plain(right)?;
        if let Some(other) = self.scalar_operand(right)? {
            if !op.is_shift() {
                self.solver.equate(&self.type_of(scalar), &self.type_of(other), self.exprs[other].at)?;
            }
            // `+=` dereferences its value only after it has found its place, which lowering sees by the type.
            return Ok((scalar, if matches!(lang, Lang::Assign(_)) { right } else { other }, None));
        }
        match self.type_of(right) {
            Ty::Never => right = self.coerce(right, &right_ty)?,
            ty => right_ty = ty,
        }
        Ok((left, right, Some(require(self, &right_ty)?)))
    }
}
