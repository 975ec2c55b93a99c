//! Blocks, statements and the expressions that steer control.

use super::Parser;
use crate::{
    front::{
        error::{Refusal, Result},
        syntax::ast::*,
        types::ty::Mutability,
    },
    source::Loc,
};

impl Parser<'_> {
    pub(super) fn control(&mut self, expr: &syn::Expr) -> Result<Expr> {
        match expr {
            syn::Expr::Block(it) => self.inert(&it.attrs).and_then(|()| self.block(&it.block, it.label.as_ref())),
            syn::Expr::Unsafe(it) => self.inert(&it.attrs).and_then(|()| self.block(&it.block, None)),
            syn::Expr::If(it) => self.if_(it),
            syn::Expr::Match(it) => self.match_(it),
            syn::Expr::Loop(it) => {
                let at = self.loc(it.loop_token.span);
                self.loop_(&it.attrs, it.label.as_ref(), at, |this, _| this.block(&it.body, None))
            }
            syn::Expr::While(it) => self.while_(it),
            syn::Expr::ForLoop(it) => self.for_(it),
            syn::Expr::Try(it) => self.try_(it),
            syn::Expr::Async(_) | syn::Expr::Await(_) => self.refuse(expr, Refusal::Async),
            _ => self.jump_or_let(expr),
        }
    }

    fn jump_or_let(&mut self, expr: &syn::Expr) -> Result<Expr> {
        let (kind, attrs, span) = match expr {
            syn::Expr::Break(it) => {
                let at = self.loc(it.break_token.span);
                let kind = ExprKind::Break(self.label(it.label.as_ref(), at)?, self.optional(it.expr.as_deref())?);
                (kind, &it.attrs, it.break_token.span)
            }
            syn::Expr::Continue(it) => {
                let at = self.loc(it.continue_token.span);
                (ExprKind::Continue(self.label(it.label.as_ref(), at)?), &it.attrs, it.continue_token.span)
            }
            syn::Expr::Return(it) => {
                (ExprKind::Return(self.optional(it.expr.as_deref())?), &it.attrs, it.return_token.span)
            }
            syn::Expr::Let(it) => {
                let value = self.boxed(&it.expr)?;
                (ExprKind::Let(Box::new(self.refutable_pat(&it.pat)?), value), &it.attrs, it.let_token.span)
            }
            _ => return self.refuse(expr, Refusal::UnknownSyntax),
        };
        self.finish(kind, attrs, span)
    }

    pub(super) fn block(&mut self, block: &syn::Block, label: Option<&syn::Label>) -> Result<Expr> {
        let at = self.loc(block.brace_token.span.open());
        let kind = match label {
            None => self.scoped(|this| this.stmts(&block.stmts, None)),
            Some(_) => self.labelled(label, false, |this, id| this.scoped(|this| this.stmts(&block.stmts, Some(id)))),
        };
        Ok(kind.at(at))
    }

    fn stmts(&mut self, written: &[syn::Stmt], label: Option<LabelId>) -> ExprKind {
        let items: Vec<_> = written
            .iter()
            .filter_map(|stmt| if let syn::Stmt::Item(item) = stmt { Some(item) } else { None })
            .collect();
        let (first_item, first_site) = (self.unit.items.len(), self.next_site());
        if !items.is_empty() {
            self.innermost().has_items = true;
            self.body.has_items = true;
            self.items(&items);
        }
        let declared = first_item..self.unit.items.len();
        let mut stmts = Vec::new();
        for stmt in written {
            let result = self.stmt(stmt);
            stmts.extend(self.recover(result).flatten());
        }
        let scope = first_site..self.next_site();
        self.unit.items[declared].iter_mut().for_each(|item| _ = item.scope.get_or_insert_with(|| scope.clone()));
        let imported = std::mem::take(&mut self.innermost().imported);
        self.unit.block_imports.extend(imported.into_iter().map(|path| (path, scope.clone())));
        let tail = match stmts.pop_if(|last| matches!(last, Stmt::Expr { has_semicolon: false, .. })) {
            Some(Stmt::Expr { expr, .. }) => Some(Box::new(expr)),
            _ => None,
        };
        ExprKind::Block { label, stmts, tail }
    }

    fn stmt(&mut self, stmt: &syn::Stmt) -> Result<Option<Stmt>> {
        Ok(Some(match stmt {
            syn::Stmt::Item(_) => return Ok(None),
            // A stray semicolon.
            syn::Stmt::Expr(syn::Expr::Verbatim(tokens), _) if tokens.is_empty() => return Ok(None),
            syn::Stmt::Expr(expr, semicolon) => {
                Stmt::Expr { expr: self.expr(expr)?, has_semicolon: semicolon.is_some() }
            }
            syn::Stmt::Macro(it) => {
                self.inert(&it.attrs)?;
                Stmt::Expr { expr: self.macro_call(&it.mac)?, has_semicolon: it.semi_token.is_some() }
            }
            syn::Stmt::Local(it) => self.let_(it)?,
        }))
    }

    fn let_(&mut self, it: &syn::Local) -> Result<Stmt> {
        self.inert(&it.attrs)?;
        let diverge = it.init.as_ref().and_then(|init| init.diverge.as_ref());
        let init = self.optional(it.init.as_ref().map(|init| &*init.expr));
        let otherwise = self.optional(diverge.map(|(_, block)| &**block));
        // The variables are declared even after an error, so that their uses cause no more.
        let first = self.body.locals.len();
        let (pat, ty) = self.typed_pat(&it.pat, diverge.is_some())?;
        if it.init.is_none() || diverge.is_some() {
            self.body.locals[first..].iter_mut().for_each(|local| local.is_assigned = true);
        }
        Ok(Stmt::Let { pat: Box::new(pat), ty, init: init?, otherwise: otherwise? })
    }

    fn if_(&mut self, it: &syn::ExprIf) -> Result<Expr> {
        let (cond, then) = self.guarded(&it.cond, &it.then_branch)?;
        let otherwise = self.optional(it.else_branch.as_ref().map(|(_, expr)| &**expr))?;
        self.finish(ExprKind::If(cond, then, otherwise), &it.attrs, it.if_token.span)
    }

    /// A condition, and the block that sees its variables.
    fn guarded(&mut self, cond: &syn::Expr, block: &syn::Block) -> Result<(Box<Expr>, Box<Expr>)> {
        self.scoped(|this| Ok((this.boxed(cond)?, Box::new(this.block(block, None)?))))
    }

    fn match_(&mut self, it: &syn::ExprMatch) -> Result<Expr> {
        let value = self.boxed(&it.expr)?;
        let arms = it.arms.iter().map(|arm| {
            self.inert(&arm.attrs)?;
            match &arm.pat {
                syn::Pat::Guard(it) => self.arm(&it.pat, Some(&it.guard), |this| this.expr(&arm.body)),
                pat => self.arm(pat, None, |this| this.expr(&arm.body)),
            }
        });
        let arms: Vec<_> = arms.collect::<Result<_>>()?;
        // A variable here would leave nothing for the later arms.
        for arm in arms.iter().rev().skip(1).filter(|arm| arm.guard.is_none()) {
            if let PatKind::Bind { local, .. } = arm.pat.kind {
                self.body.names_in_patterns.entry(local).and_modify(|is_suspect| *is_suspect = true);
            }
        }
        self.finish(ExprKind::Match(value, arms), &it.attrs, it.match_token.span)
    }

    pub(super) fn arm(
        &mut self,
        pat: &syn::Pat,
        guard: Option<&syn::Expr>,
        body: impl FnOnce(&mut Self) -> Result<Expr>,
    ) -> Result<Arm> {
        self.scoped(|this| {
            let pat = this.refutable_pat(pat)?;
            Ok(Arm { pat, guard: guard.map(|guard| this.expr(guard)).transpose()?, body: body(this)? })
        })
    }

    fn loop_(
        &mut self,
        attrs: &[syn::Attribute],
        label: Option<&syn::Label>,
        at: Loc,
        body: impl FnOnce(&mut Self, LabelId) -> Result<Expr>,
    ) -> Result<Expr> {
        let unroll = self.unroll(attrs)?;
        self.labelled(label, true, |this, label| {
            Ok(ExprKind::Loop { label, unroll, body: Box::new(body(this, label)?) }.at(at))
        })
    }

    /// Desugars `while` into `loop { if cond { body } else { break } }`.
    fn while_(&mut self, it: &syn::ExprWhile) -> Result<Expr> {
        let at = self.loc(it.while_token.span);
        self.loop_(&it.attrs, it.label.as_ref(), at, |this, label| {
            let (cond, body) = this.guarded(&it.cond, &it.body)?;
            Ok(ExprKind::If(cond, body, Some(Box::new(ExprKind::Break(label, None).at(at)))).at(at))
        })
    }

    /// Desugars `for` into `{ let mut it = into_iter(values); loop { match __attempt(&mut it) { .. } } }`, with the
    /// arms `Done => break, Yielded(pat) => body, Skipped => continue`.
    fn for_(&mut self, it: &syn::ExprForLoop) -> Result<Expr> {
        let at = self.loc(it.for_token.span);
        let values = self.expr(&it.expr)?;
        let source = values.at;
        let init = Some(Box::new(self.library_call("iter::IntoIterator::into_iter", vec![values], source)));
        let (pat, iterator) = self.temporary(source, true);
        let repeat = self.loop_(&it.attrs, it.label.as_ref(), at, |this, label| {
            let iterator = ExprKind::Borrow(Mutability::Mutable, Box::new(iterator)).at(source);
            let next = this.library_call("iter::Iterator::__attempt", vec![iterator], source);
            let done = this.variant_arm("iter::Attempt::Done", None, ExprKind::Break(label, None).at(at));
            let skipped = this.variant_arm("iter::Attempt::Skipped", None, ExprKind::Continue(label).at(at));
            let more = this.scoped(|this| -> Result<_> {
                let (item, body) = (this.irrefutable_pat(&it.pat)?, this.block(&it.body, None)?);
                Ok(this.variant_arm("iter::Attempt::Yielded", Some(item), body))
            })?;
            Ok(ExprKind::Match(Box::new(next), vec![done, more, skipped]).at(source))
        })?;
        let stmts = vec![Stmt::Let { pat: Box::new(pat), ty: Type::Infer, init, otherwise: None }];
        Ok(ExprKind::Block { label: None, stmts, tail: Some(Box::new(repeat)) }.at(at))
    }

    /// Desugars `?` into `match branch(value) { Err(residual) => return from_residual(residual), Ok(output) => output
    /// }`.
    fn try_(&mut self, it: &syn::ExprTry) -> Result<Expr> {
        self.inert(&it.attrs)?;
        let value = self.expr(&it.expr)?;
        let (start, at) = (value.at, self.loc(it.question_token.span));
        let branch = self.library_call("ops::Try::branch", vec![value], at);
        let ((residual_pat, residual), (output_pat, output)) = (self.temporary(at, false), self.temporary(at, false));
        let result = self.library_call("ops::FromResidual::from_residual", vec![residual], at);
        let arms = vec![
            self.variant_arm(
                "result::Result::Err",
                Some(residual_pat),
                ExprKind::Return(Some(Box::new(result))).at(at),
            ),
            self.variant_arm("result::Result::Ok", Some(output_pat), output),
        ];
        Ok(ExprKind::Match(Box::new(branch), arms).at(start))
    }

    fn variant_arm(&mut self, variant: &str, field: Option<Pat>, body: Expr) -> Arm {
        let path = Some(Box::new(self.library_path(variant, body.at)));
        let kind = PatKind::Tuple { path, fields: field.into_iter().collect(), gap: None };
        Arm { pat: Pat { kind, at: body.at }, guard: None, body }
    }
}
