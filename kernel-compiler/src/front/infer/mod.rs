//! Type inference for one body, in rustc's order: an expected type passed down, obligations solved when a type must
//! be known, and fallback last. It assumes a well-typed program, so it checks only what it needs in order to infer.

mod call;
mod capture;
mod closure;
mod coerce;
mod control;
mod expr;
mod member;
mod operator;
mod pat;
mod path;

use std::rc::Rc;

use la_arena::Arena;
use rustc_hash::FxHashMap;

use self::coerce::Join;
use super::{
    error::{Expected, Result, TypeError},
    resolve::program::{ItemId, Program},
    syntax::ast,
    types::{
        decision::{Decisions, Fallback, Lookup, LookupKind},
        signature::Reader,
        traits::Solver,
        ty::{Head, Ty},
        typed::*,
        unify::VarKind,
    },
};
use crate::source::Loc;

impl Program {
    pub(crate) fn body(&self, id: ItemId) -> Result<Rc<Body>> {
        self.units_of(id).bodies.get(&id, self.item(id).at, || {
            let signature = self.signature(id)?;
            infer(self, id, &signature.inputs, &signature.output).map(Rc::new)
        })
    }
}

/// Infers the body of a function or a constant that has this signature.
pub(crate) fn infer(program: &Program, item: ItemId, inputs: &[Ty], output: &Ty) -> Result<Body> {
    let at = program.item(item).at;
    let source = program.source(item).ok_or_else(|| Expected::Value.at(at))?;
    let mut solver = Solver::for_body(program, item)?;
    let locals = source.locals.iter().map(|_| solver.table.fresh(VarKind::Any)).collect();
    let (exprs, pats, closures, opaques, decisions, constants, labels, casts) = Default::default();
    let (diverges, returns) = (false, Ty::Never);
    let mut this = Infer {
        program,
        item,
        source,
        solver,
        exprs,
        pats,
        locals,
        closures,
        opaques,
        decisions,
        constants,
        reborrowed: Vec::new(),
        written_pointers: Vec::new(),
        conversions: Vec::new(),
        diverging_joins: Vec::new(),
        labels,
        casts,
        diverges,
        returns,
    };

    let mut params = Vec::new();
    for (pat, ty) in source.params.iter().zip(inputs) {
        let ty = this.solver.normalize(ty, at)?;
        params.push(this.pat(pat, &ty)?);
    }
    let output = this.open_opaques(output, at)?;
    this.returns = this.solver.normalize(&output, at)?;
    let value = this.coerced(&source.value, &this.returns.clone())?;
    this.finish(params, value)
}

struct Infer<'p> {
    program: &'p Program,
    item: ItemId,
    source: &'p ast::Body,
    solver: Solver<'p>,
    exprs: Arena<Expr>,
    pats: Arena<Pat>,
    locals: Vec<Ty>,
    closures: Vec<Closure>,
    opaques: Vec<(ItemId, Ty)>,
    decisions: Decisions,
    /// The names in patterns that are not variables, with what each means instead.
    constants: FxHashMap<LocalId, &'p ast::Path>,
    /// The open loops and blocks, and the values that leave each.
    labels: Vec<(Option<LabelId>, Join)>,
    /// The `&mut` references that a coercion reborrows instead of moving them.
    reborrowed: Vec<ExprId>,
    /// The pointer type that each coercion or cast so far has changed a value to.
    conversions: Vec<Ty>,
    /// The raw pointers that are written through.
    written_pointers: Vec<ExprId>,
    /// The types of the joins that have a diverging branch. One that nothing else decides is `()`, as in `Err(error)?;`.
    diverging_joins: Vec<Ty>,
    /// The casts, which say nothing about their operands' types until after fallback.
    casts: Vec<(ExprId, Ty)>,
    /// Whether control cannot get past what has been seen of the current expression.
    diverges: bool,
    returns: Ty,
}

/// What the context wants of an expression.
#[derive(Clone, Copy)]
enum Expect<'t> {
    Nothing,
    /// The expression will be coerced to this type.
    Type(&'t Ty),
    /// The expression will be cast or unsized to this type, which guides literals but no coercion.
    Hint(&'t Ty),
}

impl Infer<'_> {
    fn add(&mut self, kind: ExprKind, ty: Ty, at: Loc) -> ExprId {
        self.exprs.alloc(Expr { kind, ty, at })
    }

    fn fresh(&mut self) -> Ty {
        self.solver.table.fresh(VarKind::Any)
    }

    fn shallow(&self, ty: &Ty) -> Ty {
        self.solver.table.shallow(ty).clone()
    }

    fn type_of(&self, expr: ExprId) -> Ty {
        self.shallow(&self.exprs[expr].ty)
    }

    /// Resolves a type's outermost constructor, as far as it can be known now.
    fn settle(&mut self, ty: &Ty) -> Result<Ty> {
        if self.solver.table.var_kind(ty).is_some() {
            self.solver.solve()?;
        }
        Ok(self.shallow(ty))
    }

    /// Resolves a type's outermost constructor, and fails if that is unknown and the type is not a number.
    fn known(&mut self, ty: &Ty, at: Loc) -> Result<Ty> {
        let ty = self.settle(ty)?;
        if self.solver.table.var_kind(&ty) == Some(VarKind::Any) { Err(TypeError::Unknown.at(at)) } else { Ok(ty) }
    }

    fn reader(&mut self) -> Reader<'_> {
        Reader::new(self.program, self.item, Some(&mut self.solver.table))
    }

    fn written(&mut self, ty: &ast::Type, at: Loc) -> Result<Ty> {
        let ty = self.reader().or_else(Fallback::Uses).ty(ty)?;
        self.solver.normalize(&ty, at)
    }

    /// Replaces each `impl Trait` that this body defines with a variable.
    fn open_opaques(&mut self, ty: &Ty, at: Loc) -> Result<Ty> {
        let Ty::App(head, args) = ty else { return Ok(ty.clone()) };
        match *head {
            Head::Opaque(id) if self.program.parent(id) == Some(self.item) => {
                if let Some((_, hidden)) = self.opaques.iter().find(|it| it.0 == id) {
                    return Ok(hidden.clone());
                }
                let hidden = self.fresh();
                self.opaques.push((id, hidden.clone()));
                for bound in self.program.predicates(id)?.iter() {
                    let bound = bound.try_map(|ty| self.open_opaques(ty, at))?;
                    self.solver.require(&[bound], &[], at)?;
                }
                Ok(hidden)
            }
            head => Ok(Ty::App(head, args.iter().map(|arg| self.open_opaques(arg, at)).collect::<Result<_>>()?)),
        }
    }

    /// The site, if rustc is to confirm what is decided there. Other units' were confirmed where they are defined.
    fn own_site(&self, site: Option<ast::Site>) -> Option<ast::Site> {
        site.filter(|_| self.program.is_own(self.item))
    }

    fn note_lookup(&mut self, site: Option<ast::Site>, at: Loc, name: &str, steps: &[Ty], kind: LookupKind) {
        if let Some(site) = self.own_site(site) {
            self.decisions.lookups.push(Lookup { site, at, name: name.into(), steps: steps.to_vec(), kind });
        }
    }

    fn close_decisions(&mut self) {
        if !self.program.is_own(self.item) {
            return;
        }
        let types = (0..).map(LocalId).zip(&self.locals);
        self.decisions.variables =
            types.map(|(id, ty)| (!self.constants.contains_key(&id)).then(|| ty.clone())).collect();
        let resolve = |ty: &Ty| self.solver.table.resolve(ty);
        self.decisions.resolve(resolve);
        for mention in self.program.mentions.borrow_mut().iter_mut().filter(|it| it.context == self.item) {
            mention.args = mention.args.iter().map(resolve).collect();
        }
    }

    /// Applies fallback, and writes every variable's value into the tree.
    fn finish(mut self, params: Vec<PatId>, value: ExprId) -> Result<Body> {
        self.solver.solve()?;
        while self.solver.table.fall_back() {
            self.solver.solve()?;
        }
        for (operand, target) in std::mem::take(&mut self.casts) {
            self.solver.table.unify(&self.exprs[operand].ty, &target);
        }
        self.close_decisions();
        // A diverging expression falls back to `()` or `!` by the edition, which must not decide between a user's impls.
        let is_open = |ty: &Ty| self.solver.table.resolve(ty).contains(&|it| matches!(it, Ty::Var(_)));
        let mut bounds = self.solver.pending().map(|it| it.trait_ref());
        if bounds.any(|it| !self.program.is_library(it.id) && it.args.iter().any(is_open)) {
            return Err(TypeError::Unknown.at(self.exprs[value].at));
        }
        drop(bounds);
        for (_, expr) in self.exprs.iter() {
            if matches!(expr.kind, ExprKind::Never(_)) {
                self.solver.table.unify(&expr.ty, &Ty::unit());
            }
        }
        self.solver.solve()?;
        for ty in &self.diverging_joins {
            self.solver.table.unify(ty, &Ty::unit());
        }
        self.solver.solve()?;

        let table = &self.solver.table;
        for (_, expr) in self.exprs.iter_mut() {
            expr.ty = table.resolve(&expr.ty);
            if let ExprKind::Const(_, args, _) = &mut expr.kind {
                *args = args.iter().map(|ty| table.resolve(ty)).collect();
            }
            if expr.ty.contains(&|ty| matches!(ty, Ty::Var(_))) {
                return Err(TypeError::Unknown.at(expr.at));
            }
        }
        let locals = self.source.locals.iter().cloned().zip(self.locals.iter().map(|ty| table.resolve(ty))).collect();
        let opaques = self.opaques.iter().map(|(id, ty)| (*id, table.resolve(ty))).collect();
        let not_copy = self.infer_captures()?;
        self.check_written_pointers()?;
        self.solver.check_guidance(&self.closures)?;
        let Infer { exprs, pats, closures, decisions, .. } = self;
        Ok(Body { exprs, pats, locals, params, value, closures, not_copy, opaques, decisions })
    }
}
