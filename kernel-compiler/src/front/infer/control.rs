//! Blocks, branches, loops and jumps.

use super::{Expect, Infer, coerce::Join};
use crate::{
    front::{
        error::{Expected, Result},
        syntax::ast,
        types::{ty::Ty, typed::*, unify::VarKind},
    },
    ir::Unroll,
    source::Loc,
};

impl Infer<'_> {
    pub(super) fn block(
        &mut self,
        label: Option<LabelId>,
        written: &[ast::Stmt],
        tail: Option<&ast::Expr>,
        expect: Expect<'_>,
        at: Loc,
    ) -> Result<ExprId> {
        let join = self.join(expect);
        self.labels.push((label, join));
        let stmts = written.iter().map(|stmt| self.stmt(stmt, at)).collect::<Result<_>>()?;
        let tail = tail.map(|tail| self.expr(tail, expect)).transpose()?;
        let mut join = self.close_label();
        let is_left_early = join.is_reached;
        let tail = tail.map(|tail| self.add_to_join(&mut join, tail)).transpose()?;
        if tail.is_none() && !self.diverges {
            self.add_unit_to_join(&mut join, at)?;
        }
        self.diverges &= !is_left_early;
        Ok(self.add(ExprKind::Block { label, stmts, tail }, join.result(), at))
    }

    fn close_label(&mut self) -> Join {
        self.labels.pop().expect("labels are closed in order").1
    }

    fn stmt(&mut self, stmt: &ast::Stmt, at: Loc) -> Result<Stmt> {
        let first = self.solver.guidance_count();
        let stmt = self.let_or_expr(stmt, at)?;
        self.solver.forget_guided_types(first);
        Ok(stmt)
    }

    fn let_or_expr(&mut self, stmt: &ast::Stmt, at: Loc) -> Result<Stmt> {
        match stmt {
            ast::Stmt::Expr { expr, has_semicolon: true } => self.plain(expr).map(Stmt::Expr),
            ast::Stmt::Expr { expr, has_semicolon: false } => self.coerced(expr, &Ty::unit()).map(Stmt::Expr),
            ast::Stmt::Let { pat, ty, init, otherwise } => {
                let is_bare_closure = matches!(
                    (ty, init.as_deref()),
                    (ast::Type::Infer, Some(ast::Expr { kind: ast::ExprKind::Closure(_), .. }))
                );
                let ty = self.written(ty, at)?;
                let init = match init {
                    Some(init) if pat.has_explicit_ref() => {
                        let place = self.plain(init)?;
                        self.solver.equate(&ty, &self.type_of(place), init.at)?;
                        Some(place)
                    }
                    _ => init.as_ref().map(|init| self.coerced(init, &ty)).transpose()?,
                };
                if let Some(closure) = self.closures.last_mut().filter(|_| is_bare_closure) {
                    closure.is_kind_certain = true;
                }
                let pat = self.pat_on(pat, &ty, init)?;
                let diverges = self.diverges;
                let otherwise = otherwise.as_ref().map(|block| self.plain(block)).transpose()?;
                self.diverges = diverges;
                Ok(Stmt::Let { pat, init, otherwise })
            }
        }
    }

    pub(super) fn let_test(&mut self, pat: &ast::Pat, value: &ast::Expr, at: Loc) -> Result<ExprId> {
        let value = self.plain(value)?;
        let pat = self.pat_on(pat, &self.type_of(value), Some(value))?;
        Ok(self.add(ExprKind::Let(pat, value), Ty::BOOL, at))
    }

    /// Infers one of several branches, and tells whether it diverges.
    fn branch(&mut self, expr: &ast::Expr, join: &mut Join, expect: Expect<'_>) -> Result<(ExprId, bool)> {
        let expect = match expect {
            Expect::Type(ty) if self.solver.table.var_kind(ty) != Some(VarKind::Any) => expect,
            _ => Expect::Nothing,
        };
        self.diverges = false;
        let value = self.expr(expr, expect)?;
        Ok((self.add_to_join(join, value)?, self.diverges))
    }

    pub(super) fn if_(
        &mut self,
        cond: &ast::Expr,
        then: &ast::Expr,
        otherwise: Option<&ast::Expr>,
        expect: Expect<'_>,
        at: Loc,
    ) -> Result<ExprId> {
        let cond = self.coerced(cond, &Ty::BOOL)?;
        let (cond_diverges, mut join) = (self.diverges, self.join(expect));
        let (then, then_diverges) = self.branch(then, &mut join, expect)?;
        let otherwise = otherwise.map(|expr| self.branch(expr, &mut join, expect)).transpose()?;
        if otherwise.is_none() {
            self.add_unit_to_join(&mut join, at)?;
        }
        self.diverges = cond_diverges || then_diverges && otherwise.is_some_and(|it| it.1);
        Ok(self.add(ExprKind::If(cond, then, otherwise.map(|it| it.0)), join.result(), at))
    }

    pub(super) fn match_(
        &mut self,
        value: &ast::Expr,
        written: &[ast::Arm],
        expect: Expect<'_>,
        at: Loc,
    ) -> Result<ExprId> {
        let value = self.plain(value)?;
        let (value_diverges, mut all_diverge, mut join) = (self.diverges, true, self.join(expect));
        let pats = written.iter().map(|arm| self.pat_on(&arm.pat, &self.type_of(value), Some(value)));
        let mut arms = Vec::new();
        for (pat, arm) in pats.collect::<Result<Vec<_>>>()?.into_iter().zip(written) {
            let guard = arm.guard.as_ref().map(|guard| self.coerced(guard, &Ty::BOOL)).transpose()?;
            let (body, diverges) = self.branch(&arm.body, &mut join, expect)?;
            all_diverge &= diverges;
            arms.push(Arm { pat, guard, body });
        }
        self.diverges = value_diverges || all_diverge;
        Ok(self.add(ExprKind::Match(value, arms), join.result(), at))
    }

    pub(super) fn loop_(
        &mut self,
        label: LabelId,
        unroll: Unroll,
        body: &ast::Expr,
        expect: Expect<'_>,
        at: Loc,
    ) -> Result<ExprId> {
        let join = self.join(expect);
        self.labels.push((Some(label), join));
        let body = self.coerced(body, &Ty::unit())?;
        self.diverges = false;
        let ty = self.close_label().result();
        Ok(self.add(ExprKind::Loop { label, unroll, body }, ty, at))
    }

    pub(super) fn break_(&mut self, label: LabelId, value: Option<&ast::Expr>, at: Loc) -> Result<ExprId> {
        let position = self.labels.iter().rposition(|it| it.0 == Some(label)).ok_or_else(|| Expected::Label.at(at))?;
        let ty = self.labels[position].1.ty.clone();
        let value = value.map(|value| self.expr(value, Expect::Type(&ty))).transpose()?;
        let (id, mut join) = self.labels.remove(position);
        let value = match value {
            Some(value) => Some(self.add_to_join(&mut join, value)?),
            None => self.add_unit_to_join(&mut join, at).map(|()| None)?,
        };
        join.is_reached = true;
        self.labels.insert(position, (id, join));
        Ok(self.add(ExprKind::Break(label, value), Ty::Never, at))
    }

    pub(super) fn return_(&mut self, value: Option<&ast::Expr>, at: Loc) -> Result<ExprId> {
        let ty = self.returns.clone();
        let value = value.map(|value| self.coerced(value, &ty)).transpose()?;
        if value.is_none() {
            self.solver.equate(&ty, &Ty::unit(), at)?;
        }
        Ok(self.add(ExprKind::Return(value), Ty::Never, at))
    }
}
