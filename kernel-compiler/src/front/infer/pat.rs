//! Patterns, with Rust's default binding modes written out.

use super::{Expect, Infer};
use crate::{
    front::{
        error::{Expected, Result},
        syntax::ast::{self, PatKind as Ast},
        types::{
            ty::{Head, Mutability, Ty},
            typed::*,
        },
    },
    source::Loc,
};

/// How a plain name binds at this point of a pattern: by value, or by reference.
type Mode = Option<Mutability>;

impl<'p> Infer<'p> {
    pub(super) fn pat(&mut self, pat: &ast::Pat, ty: &Ty) -> Result<PatId> {
        self.pat_in(pat, ty, None)
    }

    /// Infers a pattern that is matched against `value`, which it may borrow mutably.
    pub(super) fn pat_on(&mut self, pat: &ast::Pat, ty: &Ty, value: Option<ExprId>) -> Result<PatId> {
        let pat = self.pat(pat, ty)?;
        if let Some(value) = value.filter(|_| self.borrows_mutably(pat)) {
            self.mark_written(value);
        }
        Ok(pat)
    }

    /// Whether it borrows mutably a part of the matched place, or of what that points to.
    fn borrows_mutably(&self, pat: PatId) -> bool {
        match &self.pats[pat].kind {
            PatKind::Bind { local, by_ref: true, .. } => {
                self.shallow(&self.locals[local.0 as usize]).head() == Some(Head::Ref(Mutability::Mutable))
            }
            kind => kind.parts().into_iter().any(|part| self.borrows_mutably(part)),
        }
    }

    fn pat_in(&mut self, pat: &ast::Pat, ty: &Ty, mode: Mode) -> Result<PatId> {
        let at = pat.at;
        match &pat.kind {
            Ast::Value(value) => return self.plain(value).and_then(|value| self.comparison(value, ty, at)),
            Ast::Bind { local, .. } if let Some(path) = self.constant_named(*local)? => {
                let value = self.value_path(path, None, at)?;
                self.solver.equate(&self.locals[local.0 as usize].clone(), &self.type_of(value), at)?;
                return self.comparison(value, ty, at);
            }
            _ => {}
        }
        let looks_inside = !matches!(pat.kind, Ast::Wild | Ast::Bind { .. } | Ast::Or(_) | Ast::Ref(..));
        let ty = if looks_inside { self.settle(ty)? } else { ty.clone() };
        if let Some((mutability, pointee)) = ty.as_ref().filter(|_| looks_inside) {
            let mode = if mode == Some(Mutability::Shared) { mode } else { Some(mutability) };
            let kind = PatKind::Deref(self.pat_in(pat, pointee, mode)?);
            return Ok(self.pats.alloc(Pat { kind, at }));
        }
        let kind = match &pat.kind {
            Ast::Wild => PatKind::Wild,
            Ast::Bind { local, by_ref, is_mut, inner } => {
                let by_ref = by_ref.or(mode.filter(|_| !is_mut));
                let bound = by_ref.map_or_else(|| ty.clone(), |mutability| ty.clone().wrapped(Head::Ref(mutability)));
                self.solver.equate(&self.locals[local.0 as usize], &bound, at)?;
                let inner = inner.as_ref().map(|inner| self.pat_in(inner, &ty, mode)).transpose()?;
                PatKind::Bind { local: *local, by_ref: by_ref.is_some(), inner }
            }
            Ast::Ref(mutability, inner) => {
                let pointee = self.fresh();
                self.solver.equate(&ty, &pointee.clone().wrapped(Head::Ref(*mutability)), at)?;
                PatKind::Deref(self.pat_in(inner, &pointee, None)?)
            }
            Ast::Or(cases) => PatKind::Or(self.pats_in(cases, &ty, mode)?),
            Ast::Value(_) => unreachable!("it was handled above"),
            Ast::Range { start, end, is_inclusive } => {
                let mut limit = |limit: &Option<Box<_>>| limit.as_ref().map(|it| self.pat_value(it, &ty)).transpose();
                PatKind::Range { start: limit(start)?, end: limit(end)?, is_inclusive: *is_inclusive }
            }
            Ast::Tuple { path, fields, gap } => self.tuple_pat(path.as_deref(), fields, *gap, &ty, mode, at)?,
            Ast::Struct { path, fields } => {
                let (adt, variant) = self.variant_path(path)?;
                self.solver.equate(&ty, &adt, at)?;
                self.field_pats(&adt, variant, fields.iter().map(|(name, pat)| (name.to_string(), pat)), mode)?
            }
            Ast::Slice { before, middle, after } => self.slice_pat(before, middle.as_deref(), after, &ty, mode, at)?,
        };
        Ok(self.pats.alloc(Pat { kind, at }))
    }

    /// The constant or the variant that the parser may have taken for this variable.
    fn constant_named(&mut self, local: LocalId) -> Result<Option<&'p ast::Path>> {
        let Some(path) = self.source.locals[local.0 as usize].rival.as_deref() else { return Ok(None) };
        if self.is_constant(path)? {
            self.constants.insert(local, path);
        }
        Ok(self.constants.get(&local).copied())
    }

    /// The pattern that compares with a literal, a constant or a unit variant. It looks through the references that the
    /// value does not have itself.
    fn comparison(&mut self, mut value: ExprId, ty: &Ty, at: Loc) -> Result<PatId> {
        let (ty, own) = (self.settle(ty)?, self.type_of(value));
        let kind = match ty.as_ref() {
            Some((_, pointee)) if self.references_in(&ty)? > self.references_in(&own)? => {
                PatKind::Deref(self.comparison(value, pointee, at)?)
            }
            _ => {
                // A byte string matches a slice too.
                value = self.coerce(value, &ty)?;
                match self.exprs[value].kind {
                    ExprKind::Aggregate { variant, .. } => PatKind::Fields { variant, fields: Vec::new() },
                    _ => PatKind::Equals(value),
                }
            }
        };
        Ok(self.pats.alloc(Pat { kind, at }))
    }

    fn references_in(&mut self, ty: &Ty) -> Result<usize> {
        self.settle(ty)?.as_ref().map_or(Ok(0), |(_, pointee)| Ok(self.references_in(pointee)? + 1))
    }

    fn pats_in(&mut self, pats: &[ast::Pat], ty: &Ty, mode: Mode) -> Result<Vec<PatId>> {
        pats.iter().map(|pat| self.pat_in(pat, ty, mode)).collect()
    }

    fn pat_value(&mut self, value: &ast::Expr, ty: &Ty) -> Result<ExprId> {
        let id = self.expr(value, Expect::Nothing)?;
        self.solver.equate(ty, &self.type_of(id), value.at)?;
        Ok(id)
    }

    fn tuple_pat(
        &mut self,
        path: Option<&ast::Path>,
        fields: &[ast::Pat],
        gap: Option<usize>,
        ty: &Ty,
        mode: Mode,
        at: Loc,
    ) -> Result<PatKind> {
        let (shape, variant) = match path {
            Some(path) => self.variant_path(path)?,
            None if gap.is_some() => (self.known(ty, at)?, 0),
            None => (Ty::tuple(fields.iter().map(|_| self.fresh())), 0),
        };
        self.solver.equate(ty, &shape, at)?;
        let count = self.field_count(&shape, variant);
        let skipped = count.checked_sub(fields.len()).ok_or_else(|| Expected::Arguments(count).at(at))?;
        let position = |written: usize| written + if gap.is_some_and(|gap| written >= gap) { skipped } else { 0 };
        let named = fields.iter().enumerate().map(|(written, pat)| (position(written).to_string(), pat));
        self.field_pats(&shape, variant, named, mode)
    }

    fn field_pats<'a>(
        &mut self,
        ty: &Ty,
        variant: u32,
        named: impl Iterator<Item = (String, &'a ast::Pat)>,
        mode: Mode,
    ) -> Result<PatKind> {
        let mut fields = Vec::new();
        for (name, pat) in named {
            let (position, field_ty) = self.required_field(ty, variant, &name, pat.at)?;
            fields.push((position, self.pat_in(pat, &field_ty, mode)?));
        }
        Ok(PatKind::Fields { variant, fields })
    }

    fn slice_pat(
        &mut self,
        before: &[ast::Pat],
        middle: Option<&ast::Pat>,
        after: &[ast::Pat],
        ty: &Ty,
        mode: Mode,
        at: Loc,
    ) -> Result<PatKind> {
        let count = (before.len() + after.len()) as i128;
        if middle.is_none() && ty.head() != Some(Head::Slice) {
            let array = Ty::array(self.fresh(), Ty::Const(count));
            self.solver.equate(ty, &array, at)?;
        }
        let ty = self.shallow(ty);
        let element = ty.element().ok_or_else(|| Expected::Sequence.at(at))?;
        let rest = match ty.args().get(1).map(|len| self.shallow(len)) {
            None => ty.clone(),
            Some(Ty::Const(len)) if len >= count => Ty::array(element.clone(), Ty::Const(len - count)),
            Some(_) => return Err(Expected::Sequence.at(at)),
        };
        Ok(PatKind::Slice {
            before: self.pats_in(before, element, mode)?,
            middle: middle.map(|pat| self.pat_in(pat, &rest, mode)).transpose()?,
            after: self.pats_in(after, element, mode)?,
        })
    }
}
