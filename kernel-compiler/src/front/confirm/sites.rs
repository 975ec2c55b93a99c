//! The claims about one body: the types of its variables, literals, calls and receivers, and what its lookups found.

use rustc_hash::FxHashMap;

use super::{
    Claim, Claimer, Comparison, Constants, Probe, SiteClaims, Spelling,
    borrows::Borrows,
    lookups::{Prober, behind_references, references_of},
    spell::{Speller, library_path},
};
use crate::{
    front::{
        Token,
        error::{Refusal, Result},
        resolve::{program::ItemId, visibility::Access},
        syntax::ast::{Reach, Site, TokenKind},
        types::{
            decision::{Context, Lookup, LookupKind, Prefix, ValueAt},
            ty::{Head, Mutability, Ty},
            typed::{self, Body, ExprId, ExprKind, Literal, PatId, PatKind},
        },
    },
    source::Loc,
};

impl Claimer<'_> {
    /// The claims about an item's body, if it has one, and about its anonymous constants.
    pub(super) fn site_claims(
        &mut self,
        id: ItemId,
        body: Option<&Body>,
        constants: &mut Constants,
    ) -> Result<SiteClaims> {
        // The type of a constant says all about a lone literal.
        let is_literal =
            |body: &&Body| body.exprs.values().all(|it| matches!(it.kind, ExprKind::Literal(_) | ExprKind::Unary(..)));
        let body = body.filter(|body| !is_literal(body));
        let mut claims = body.map(|body| self.body_claims(id, body)).transpose()?.unwrap_or_default();
        for (constant, ty, body) in constants.remove(&id.index).unwrap_or_default() {
            let sites = self.site_claims(constant, Some(&body), constants)?;
            let claim = (!sites.is_empty()).then(|| Claim::Constant { ty: self.speller(id, None).ty(&ty), sites });
            claims.extend(self.program.item(constant).site.map(|site| (site, claim)));
        }
        Ok(self.by_token(claims))
    }

    pub(super) fn not_copy(&self, id: ItemId, body: &Body) -> Result<Vec<(Loc, Spelling)>> {
        // Nothing outside a body can implement a trait for a type that the body declares.
        let is_local = |ty: &Ty| matches!(ty.head(), Some(Head::Adt(id)) if self.program.item(id).scope.is_some());
        let open = body.not_copy.iter().filter(|(_, ty)| !(is_local(ty) && ty.args().is_empty()));
        let spell = |(at, ty): &(Loc, Ty)| match self.speller(id, None).whole(|it| it.ty(ty)) {
            Some(spelling) => Ok((*at, spelling)),
            None => Err(Refusal::UnconfirmedCapture(self.program.show(ty, Some(id))).at(*at)),
        };
        open.map(spell).collect()
    }

    fn speller(&self, context: ItemId, site: Option<Site>) -> Speller<'_> {
        Speller::new(self.program, Some(context), site)
    }

    fn by_token(&self, mut claims: Vec<(Site, Option<Claim>)>) -> SiteClaims {
        claims.sort_by_key(|(site, _)| *site);
        let (mut groups, mut positions) = (Vec::<(Token, Vec<_>)>::new(), FxHashMap::default());
        for (site, claim) in claims {
            let (at, kind) = &self.unit.tokens[site.0 as usize];
            let position = *positions.entry((at.line, at.column, kind)).or_insert_with(|| {
                groups.push((Token { line: at.line, column: at.column, kind: kind.clone() }, Vec::new()));
                groups.len() - 1
            });
            groups[position].1.push(claim);
        }
        groups.retain(|(_, claims)| claims.iter().any(Option::is_some));
        SiteClaims(groups)
    }

    fn body_claims(&mut self, id: ItemId, body: &Body) -> Result<Vec<(Site, Option<Claim>)>> {
        let (decisions, mut claims) = (&body.decisions, Vec::new());
        for ((local, _), ty) in body.locals.iter().zip(&decisions.variables) {
            for &(site, may_be_constant) in &local.sites {
                let ty = ty.as_ref().map(|ty| self.speller(id, Some(site)).ty(ty));
                claims.push((site, ty.map(|ty| Claim::Variable { ty, may_be_constant })));
            }
        }
        let lookups: FxHashMap<_, _> = decisions.lookups.iter().map(|lookup| (lookup.site, lookup)).collect();
        let borrows = Borrows::new(self.program, id, body)?;
        let mut prober = Prober::new(self.program, id, &mut self.asked);
        for value in &decisions.values {
            let site = SiteOf {
                prober: &mut prober,
                borrows: &borrows,
                body,
                value,
                lookup: lookups.get(&value.site).copied(),
            };
            claims.push((value.site, site.claim(&self.unit.tokens[value.site.0 as usize].1)?));
        }
        Ok(claims)
    }
}

/// One site of a body, with all that was decided there.
struct SiteOf<'a, 'p> {
    prober: &'a mut Prober<'p>,
    borrows: &'a Borrows<'a>,
    body: &'a Body,
    value: &'a ValueAt,
    lookup: Option<&'a Lookup>,
}

impl SiteOf<'_, '_> {
    fn claim(mut self, kind: &TokenKind) -> Result<Option<Claim>> {
        let (body, expr) = (self.body, &self.body.exprs[self.value.expr]);
        if let TokenKind::Path(_) = kind {
            return self.path();
        }
        let (ty, operands) = match &expr.kind {
            ExprKind::Closure(index) => return Ok(self.closure(&body.closures[*index as usize].params)),
            // A cast gives its type to a literal that is directly under it, and would not through a check.
            ExprKind::Literal(Literal::Int(_, None) | Literal::Float(_, None)) => {
                (self.own_type().filter(|_| !matches!(self.value.context, Context::Hinted)), &[][..])
            }
            ExprKind::Call(_, args) => (self.own_type(), &args[usize::from(*kind == TokenKind::Method)..]),
            ExprKind::Index(_, operand, _) | ExprKind::Binary(_, _, operand) | ExprKind::AssignOp(_, _, operand) => {
                // A comparison borrows its operands, and a check would move a `&mut` out of its place. One that is not
                // coerced fits an impl as it is, so rustc cannot coerce it either.
                let typed::Expr { kind, ty, .. } = &body.exprs[*operand];
                let is_place = matches!(
                    kind,
                    ExprKind::Local(_) | ExprKind::Field(..) | ExprKind::Index(..) | ExprKind::Deref(..)
                );
                let would_move = is_place && ty.head() == Some(Head::Ref(Mutability::Mutable));
                (None, &std::slice::from_ref(operand)[..usize::from(!would_move)])
            }
            _ => (None, &[][..]),
        };
        let callee = if let ExprKind::Call(callee, _) = expr.kind { Some(&body.exprs[callee].ty) } else { None };
        // Only the generic parameters of a callee can make rustc coerce an argument to another type.
        let is_settled = callee.is_some_and(|ty| matches!(ty, Ty::App(Head::Fn(_), args) if args.is_empty()));
        let operands = if is_settled { Vec::new() } else { self.pointers(operands) };
        let receiver = self.lookup.filter(|_| *kind == TokenKind::Method).map(|it| self.speller().ty(&it.steps[0]));
        let args = callee.map_or(&[][..], Ty::args);
        let probes = self.lookup.map(|lookup| self.prober.probes(lookup, args, self.index_type())).transpose()?;
        let probes = probes.unwrap_or_default();
        let borrow = self.borrows.of(self.place());
        let cast = self.borrows.cast_of(self.value.expr).map(|ty| self.speller().ty(ty));
        let is_empty =
            ty.is_none() && operands.is_empty() && receiver.is_none() && probes.is_empty() && borrow.is_none();
        Ok((!is_empty).then_some(Claim::Expr { ty, operands, receiver, probes, borrow, cast }))
    }

    /// Gives the place that the site uses: a call's receiver or callee, or else the expression itself.
    fn place(&self) -> ExprId {
        let exprs = &self.body.exprs;
        let ExprKind::Call(callee, args) = &exprs[self.value.expr].kind else { return self.value.expr };
        let Some(&LookupKind::Method { borrow, is_unsized, .. }) = self.lookup.map(|it| &it.kind) else {
            return *callee;
        };
        let inside = |receiver: ExprId, _| match exprs[receiver].kind {
            ExprKind::Unsize(inner) | ExprKind::Borrow(inner) => inner,
            _ => receiver,
        };
        (0..usize::from(borrow.is_some()) + usize::from(is_unsized)).fold(args[0], inside)
    }

    fn closure(&self, params: &[PatId]) -> Option<Claim> {
        let [inputs, output, ..] = self.value.ty.args() else { return None };
        let spell =
            |ty: &Ty| (!matches!(ty, Ty::Never | Ty::Var(_))).then(|| self.speller().ty(ty)).filter(|it| it != "_");
        let is_variable = |pat: PatId| matches!(self.body.pats[pat].kind, PatKind::Bind { by_ref: false, .. });
        let inputs = inputs.args().iter().enumerate().filter(|&(position, _)| !is_variable(params[position]));
        let inputs = inputs.filter_map(|(position, ty)| Some((position, spell(ty)?))).collect();
        Some(Claim::Closure { inputs, output: spell(output) })
    }

    fn path(&mut self) -> Result<Option<Claim>> {
        let (program, expr) = (self.prober.program, &self.body.exprs[self.value.expr]);
        let (id, args) = match (&expr.kind, &expr.ty) {
            (ExprKind::Function, Ty::App(Head::Fn(id), args)) | (ExprKind::Const(id, args, _), _) => (*id, args),
            _ => return Ok(None),
        };
        if let Some(lookup) = self.lookup {
            let (probes, ty) =
                (self.prober.probes(lookup, args, None)?, self.speller().whole(|it| it.ty(&lookup.steps[0])));
            // The type as it is written lacks the arguments that were inferred, so it cannot be a probe's subject.
            if ty.is_none()
                && matches!(lookup.kind, LookupKind::Associated { is_inferred: true, .. })
                && probes.iter().any(Probe::has_subject)
                && let Some(trait_) = program.trait_of(id)
            {
                return Err(self.prober.unconfirmed(lookup, trait_));
            }
            let is_doubtful = matches!(lookup.kind, LookupKind::Associated { prefix: Prefix::Doubtful, .. });
            let ty = ty.filter(|_| !lookup.is_projected());
            let unconfirmed = self.type_with_unconfirmed_name(&lookup.steps[0]);
            let compared = match expr.kind {
                ExprKind::Function if unconfirmed.is_some() => {
                    Some(Comparison::FunctionOf(self.speller().ty(&lookup.steps[0])))
                }
                ExprKind::Function if program.may_infer_otherwise(lookup) => {
                    Some(Comparison::MemberOf(self.speller().ty(&lookup.steps[0])))
                }
                _ if let Some(id) = unconfirmed => {
                    return Err(Refusal::UnconfirmedName(program.item(id).name.to_string()).at(lookup.at));
                }
                _ if !is_doubtful => None,
                ExprKind::Function => Some(Comparison::Function),
                _ if program.is_comparable(&expr.ty, lookup.at) => {
                    Some(Comparison::Constant { references: references_of(&expr.ty).count() })
                }
                _ => {
                    return Err(Refusal::UnconfirmedConstant(
                        program.show(&lookup.steps[0], None),
                        lookup.name.to_string(),
                    )
                    .at(lookup.at));
                }
            };
            let is_empty = probes.is_empty() && compared.is_none();
            return Ok((!is_empty).then_some(Claim::Associated { ty, probes, compared }));
        }
        // Without generic arguments, it is confirmed once for the whole unit.
        let item = program.item(id);
        if args.is_empty() || program.is_own(id) || item.reach == Reach::Inner {
            return Ok(None);
        }
        Ok(match program.library.entry(id) {
            Some(entry) => Some(Claim::LibraryFunction(library_path(entry))),
            None if program.privacy(&item.visibility, id, self.prober.item) == Access::No => None,
            None => Some(Claim::Function(program.unit(id).unit.identity.id_of(&item.name))),
        })
    }

    /// Gives the struct or the enum, if no claim about its name can be stated with these arguments.
    fn type_with_unconfirmed_name(&self, ty: &Ty) -> Option<ItemId> {
        let (program, Some(Head::Adt(id))) = (self.prober.program, ty.head()) else { return None };
        let has_name = || Speller::of_mentions(program, Some(self.prober.item)).whole(|it| it.ty(ty)).is_some();
        (!program.is_library(id) && !program.is_own(id) && program.has_bounds(id) && !has_name()).then_some(id)
    }

    /// Spells the expression's type, unless it is about to be coerced. rustc would coerce it inside a check, so then
    /// only the check of whatever takes the value applies.
    fn own_type(&self) -> Option<Spelling> {
        let ValueAt { ty, context, .. } = self.value;
        let is_coerced = matches!(context, Context::Expects(expected) if expected != ty);
        (!is_coerced && !matches!(ty, Ty::Never | Ty::Var(_))).then(|| self.speller().ty(ty)).filter(|it| it != "_")
    }

    fn pointers(&self, operands: &[ExprId]) -> Vec<(usize, Spelling)> {
        let operands = operands.iter().map(|&operand| &self.body.exprs[operand]).enumerate();
        // A check would keep a closure from learning its parameters' types from the callee's bounds.
        let has_closure = |ty: &Ty| matches!(behind_references(ty).head(), Some(Head::Closure(..)));
        let pointers = operands.filter(|(_, it)| {
            it.ty.pointee().is_some() && !has_closure(&it.ty) && !matches!(it.kind, ExprKind::Never(_))
        });
        pointers.map(|(position, it)| (position, self.speller().ty(&it.ty))).collect()
    }

    fn index_type(&self) -> Option<Ty> {
        let ExprKind::Index(_, index, _) = self.body.exprs[self.value.expr].kind else { return None };
        Some(self.body.exprs[index].ty.clone())
    }

    fn speller(&self) -> Speller<'_> {
        Speller::new(self.prober.program, Some(self.prober.item), Some(self.value.site))
    }
}
