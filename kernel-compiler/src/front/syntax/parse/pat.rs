//! Patterns, and the variables that they declare.

use syn::spanned::Spanned;

use super::{
    Origin, Parser, is_capitalised, member_name, name_of,
    scope::{Namespace, is_same_variable},
    ty::mutability,
};
use crate::front::{
    error::{Refusal, Result},
    library::Library,
    syntax::{ast::*, declarations::may_be_no_pattern},
};

/// The state of the pattern that is being read.
struct Bindings {
    /// Whether the pattern can fail. If so, a capitalised name is a constant or a variant, and rustc confirms that no
    /// other name is.
    is_refutable: bool,
    declared: Vec<(syn::Ident, LocalId)>,
}

impl Parser<'_> {
    pub(super) fn irrefutable_pat(&mut self, pat: &syn::Pat) -> Result<Pat> {
        self.whole_pat(pat, false)
    }

    pub(super) fn refutable_pat(&mut self, pat: &syn::Pat) -> Result<Pat> {
        self.whole_pat(pat, true)
    }

    /// An irrefutable pattern that may have a type, as in a `let` or a closure.
    pub(super) fn typed_pat(&mut self, pat: &syn::Pat, is_refutable: bool) -> Result<(Pat, Type)> {
        match pat {
            syn::Pat::Type(it) => {
                let ty = self.ty(&it.ty)?;
                Ok((self.whole_pat(&it.pat, is_refutable)?, ty))
            }
            _ => Ok((self.whole_pat(pat, is_refutable)?, Type::Infer)),
        }
    }

    fn whole_pat(&mut self, pat: &syn::Pat, is_refutable: bool) -> Result<Pat> {
        let mut bindings = Bindings { is_refutable, declared: Vec::new() };
        let result = self.pat(pat, &mut bindings);
        for (ident, local) in &bindings.declared {
            self.declare_variable(ident, *local);
        }
        result
    }

    fn pat(&mut self, pat: &syn::Pat, bindings: &mut Bindings) -> Result<Pat> {
        self.nested(pat, |this| {
            let (kind, span) = match pat {
                syn::Pat::Paren(it) => return this.pat(&it.pat, bindings),
                syn::Pat::Wild(it) => (PatKind::Wild, it.underscore_token.span),
                syn::Pat::Ident(it) => (this.ident_pat(it, bindings)?, it.ident.span()),
                syn::Pat::Lit(it) => (PatKind::Value(this.expr(&syn::Expr::Lit(it.clone()))?), it.lit.span()),
                syn::Pat::Path(it) => (PatKind::Value(this.path_expr(it.qself.as_ref(), &it.path)?), it.span()),
                syn::Pat::Range(it) => {
                    let (start, end) = (this.optional(it.start.as_deref())?, this.optional(it.end.as_deref())?);
                    let is_inclusive = matches!(it.limits, syn::RangeLimits::Closed(_));
                    (PatKind::Range { start, end, is_inclusive }, it.limits.span())
                }
                syn::Pat::Reference(it) => (
                    PatKind::Ref(mutability(it.mutability.is_some()), Box::new(this.pat(&it.pat, bindings)?)),
                    it.and_token.span,
                ),
                syn::Pat::Tuple(it) => (this.tuple_pat(None, &it.elems, bindings)?, it.paren_token.span.open()),
                syn::Pat::TupleStruct(it) => {
                    let path = this.path(it.qself.as_ref(), &it.path, Namespace::Value)?;
                    (this.tuple_pat(Some(path), &it.elems, bindings)?, it.path.span())
                }
                syn::Pat::Struct(it) => {
                    let path = Box::new(this.path(it.qself.as_ref(), &it.path, Namespace::Type)?);
                    let fields = it.fields.iter().map(|field| {
                        this.inert(&field.attrs)?;
                        Ok((member_name(&field.member), this.pat(&field.pat, bindings)?))
                    });
                    (PatKind::Struct { path, fields: fields.collect::<Result<_>>()? }, it.path.span())
                }
                syn::Pat::Slice(it) => (this.slice_pat(it, bindings)?, it.bracket_token.span.open()),
                syn::Pat::Or(it) => (this.or_pat(it, bindings)?, it.cases[0].span()),
                syn::Pat::Macro(it) => return this.refuse_macro(&it.mac),
                _ => return this.refuse(pat, Refusal::UnknownSyntax),
            };
            Ok(Pat { kind, at: this.loc(span) })
        })
    }

    fn ident_pat(&mut self, it: &syn::PatIdent, bindings: &mut Bindings) -> Result<PatKind> {
        let is_plain = it.by_ref.is_none() && it.mutability.is_none() && it.subpat.is_none();
        // A variable cannot be hiding a constant, so where there is one of this name, this is another.
        if is_plain
            && bindings.is_refutable
            && is_capitalised(&name_of(&it.ident))
            && self.variable(&it.ident)?.is_none()
            && !self.may_be_variable(&it.ident)
        {
            return Ok(PatKind::Value(self.path_expr(None, &it.ident.clone().into())?));
        }
        let inner = match &it.subpat {
            Some((_, inner)) if !matches!(**inner, syn::Pat::Rest(_)) => Some(Box::new(self.pat(inner, bindings)?)),
            _ => None,
        };
        let by_ref = it.by_ref.map(|_| mutability(it.mutability.is_some()));
        let local = match bindings.declared.iter().find(|(ident, _)| is_same_variable(ident, &it.ident)) {
            // The same variable, in another alternative.
            Some(&(_, local)) if self.body.locals[local.0 as usize].is_assigned => local,
            _ => {
                let at = self.loc(it.ident.span());
                let local = self.new_local(name_of(&it.ident), at, it.mutability.is_some() && by_ref.is_none());
                bindings.declared.push((it.ident.clone(), local));
                local
            }
        };
        let may_be_constant = is_plain && bindings.is_refutable;
        let site = self.site(it.ident.span(), TokenKind::Binding);
        self.body.locals[local.0 as usize].sites.extend(site.map(|site| (site, may_be_constant)));
        if may_be_constant && self.is_written {
            // A variable cannot hide a constant, so one of this name settles it, unless it is in doubt itself.
            let outer = self.peek_variable(&it.ident);
            if outer.is_none_or(|outer| self.body.names_in_patterns.contains_key(&outer)) {
                self.body.names_in_patterns.entry(local).or_insert(false);
                if self.is_declared(Namespace::Value, &name_of(&it.ident)) {
                    self.find_rival(local);
                }
            }
        }
        Ok(PatKind::Bind { local, by_ref, is_mut: it.mutability.is_some(), inner })
    }

    /// Guesses whether a capitalised name is free for a variable, since the item that has it is no constant.
    fn may_be_variable(&mut self, ident: &syn::Ident) -> bool {
        let (name, at) = (name_of(ident), self.loc(ident.span()));
        let (namespace, segments) = (Some(Namespace::Value), vec![name.clone()]);
        let link = Link { namespace, is_optional: true, segments, is_absolute: false, next: None, at };
        self.origin == Origin::User
            && self.is_written
            && may_be_no_pattern(self.sources.file_name(at.file), &name)
            && !self.is_imported(Namespace::Value, &name)
            && Library::get().find(&link).is_empty()
    }

    fn or_pat(&mut self, it: &syn::PatOr, bindings: &mut Bindings) -> Result<PatKind> {
        let first = bindings.declared.len();
        // Each alternative may fail, even where the whole cannot.
        let (outer, mut cases) = (std::mem::replace(&mut bindings.is_refutable, true), Vec::new());
        for case in &it.cases {
            cases.push(self.pat(case, bindings)?);
            for (_, local) in &bindings.declared[first..] {
                self.body.locals[local.0 as usize].is_assigned = true;
            }
        }
        bindings.is_refutable = outer;
        Ok(PatKind::Or(cases))
    }

    fn tuple_pat<'p>(
        &mut self,
        path: Option<Path>,
        elements: impl IntoIterator<Item = &'p syn::Pat>,
        bindings: &mut Bindings,
    ) -> Result<PatKind> {
        let (mut fields, mut gap) = (Vec::new(), None);
        for element in elements {
            match element {
                syn::Pat::Rest(_) => gap = Some(fields.len()),
                _ => fields.push(self.pat(element, bindings)?),
            }
        }
        Ok(PatKind::Tuple { path: path.map(Box::new), fields, gap })
    }

    fn slice_pat(&mut self, it: &syn::PatSlice, bindings: &mut Bindings) -> Result<PatKind> {
        let (mut before, mut middle, mut after) = (Vec::new(), None, Vec::new());
        for element in &it.elems {
            match element {
                syn::Pat::Rest(_) => middle = Some(Pat { kind: PatKind::Wild, at: self.loc(element.span()) }),
                syn::Pat::Ident(syn::PatIdent { subpat: Some((_, inner)), .. })
                    if matches!(**inner, syn::Pat::Rest(_)) =>
                {
                    middle = Some(self.pat(element, bindings)?);
                }
                _ if middle.is_none() => before.push(self.pat(element, bindings)?),
                _ => after.push(self.pat(element, bindings)?),
            }
        }
        Ok(PatKind::Slice { before, middle: middle.map(Box::new), after })
    }
}
