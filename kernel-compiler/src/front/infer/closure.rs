//! Closures: their signatures, and how they are called.

use std::mem;

use super::{Expect, Infer};
use crate::{
    front::{
        error::{Refusal, Result},
        library::Lang,
        resolve::program::ItemId,
        syntax::ast,
        types::{
            ty::{Args, Head, Mutability, Predicate, TraitRef, Ty},
            typed::*,
        },
    },
    source::Loc,
};

/// The `Fn` traits, of which a call takes the first that its callee has.
const FN_TRAITS: [(Lang, CallKind); 3] =
    [(Lang::Fn, CallKind::Shared), (Lang::FnMut, CallKind::Mutable), (Lang::FnOnce, CallKind::Once)];

impl Infer<'_> {
    pub(super) fn closure(&mut self, closure: &ast::Closure, expect: Expect<'_>, at: Loc) -> Result<ExprId> {
        let inputs = Ty::tuple(closure.params.iter().map(|(_, ty)| self.written(ty, at)).collect::<Result<Vec<_>>>()?);
        let output = self.written(&closure.output, at)?;
        let kind = match self.wanted(expect) {
            Some(wanted) => self.apply_fn_bounds(&wanted, &inputs, &output, at)?,
            None => None,
        };

        let params = closure.params.iter().zip(inputs.args()).map(|((pat, _), ty)| self.pat(pat, ty));
        let params = params.collect::<Result<_>>()?;
        let outer = (mem::replace(&mut self.returns, output.clone()), self.diverges);
        let body = self.coerced(&closure.body, &output)?;
        (self.returns, self.diverges) = outer;

        let index = self.closures.len() as u32;
        let ast::Closure { is_move, first_local, .. } = *closure;
        self.closures.push(Closure {
            params,
            body,
            at,
            is_move,
            first_local,
            kind,
            needed_kind: CallKind::Once,
            is_kind_certain: false,
            captures: Vec::new(),
            used_places: Vec::new(),
        });
        let args = [inputs, output].into_iter().chain(self.program.identity(self.item).iter().cloned()).collect();
        Ok(self.add(ExprKind::Closure(index), Ty::App(Head::Closure(self.item, index), args), at))
    }

    /// Takes the signature from an `Fn` bound that is waiting to learn the type `wanted`, and gives its kind.
    fn apply_fn_bounds(&mut self, wanted: &Ty, inputs: &Ty, output: &Ty, at: Loc) -> Result<Option<CallKind>> {
        let on_wanted = self.solver.pending().filter(|it| self.shallow(&it.trait_ref().args[0]) == *wanted).cloned();
        let mut bounds = self.program.elaborate(on_wanted)?;
        bounds.retain(|it| self.program.library.is_fn_trait(it.trait_ref().id));
        let is_asked = |lang| bounds.iter().any(|it| it.trait_ref().id == self.program.library.lang(lang));
        let kind = FN_TRAITS.into_iter().find(|&(lang, _)| is_asked(lang)).map(|(_, kind)| kind);
        for bound in bounds {
            self.solver.equate(&bound.trait_ref().args[1], inputs, at)?;
            if let Predicate::Equals { ty, .. } = bound {
                self.solver.equate(&ty, output, at)?;
            }
        }
        Ok(kind)
    }

    /// Refuses a call of one of this body's closures, if rustc may infer another kind for it and the call would show that.
    /// A call of an `FnOnce` works on a copy made before its arguments, one of an `FnMut` reaches its callee by `deref_mut` and `index_mut`, and the
    /// kind decides how a closure around the call captures the callee.
    pub(super) fn check_closure_kind(&self, callee: ExprId, args: &[ExprId], is_captured: bool) -> Result<()> {
        let Some(Head::Closure(_, index)) = self.type_of(callee).head() else { return Ok(()) };
        let Closure { is_move, kind, needed_kind, is_kind_certain, ref captures, at, .. } =
            self.closures[index as usize];
        let has_state = is_move && needed_kind == CallKind::Mutable && captures.iter().any(|it| it.is_written);
        let is_called_once = matches!(self.exprs[callee].kind, ExprKind::Closure(_));
        let is_overloaded = self.is_behind_overload(callee);
        let is_inert = |&arg: &ExprId| matches!(self.exprs[arg].kind, ExprKind::Local(_) | ExprKind::Literal(_));
        let may_be_replaced = !args.iter().all(is_inert) && self.is_assignable(callee);
        let shows = has_state && !is_called_once || may_be_replaced || is_captured || is_overloaded;
        // Nothing can be moved out of an overloaded place, so rustc cannot have found that it is `FnOnce` by its body.
        let is_impossible = is_overloaded && kind == Some(CallKind::Once) && needed_kind == CallKind::Once;
        if is_impossible || shows && !is_kind_certain && self.is_bounded(index) {
            return Err(Refusal::ClosureKind.at(at));
        }
        Ok(())
    }

    /// Tells whether an assignment could change what is in the place.
    fn is_assignable(&self, place: ExprId) -> bool {
        match self.exprs[place].kind {
            ExprKind::Local(local) => self.source.locals[local.0 as usize].is_assigned,
            ExprKind::Field(base, _) | ExprKind::Index(base, ..) => self.is_assignable(base),
            ExprKind::Deref(base, _) => self.type_of(base).head() != Some(Head::Ref(Mutability::Shared)),
            _ => false,
        }
    }

    /// Tells whether a `Deref` or an `Index` that may be the user's leads to the place.
    fn is_behind_overload(&self, place: ExprId) -> bool {
        match self.exprs[place].kind {
            ExprKind::Field(base, _) => self.is_behind_overload(base),
            ExprKind::Index(_, index, _) if self.type_of(index) != Ty::USIZE => true,
            ExprKind::Index(base, ..) | ExprKind::Deref(base, _) => {
                let ty = self.type_of(base);
                ty.pointee().or(ty.element()).is_none() || self.is_behind_overload(base)
            }
            _ => false,
        }
    }

    /// Tells whether the callee's own bounds alone give a closure its kind, if that is this far from the end of the
    /// arguments. It must be passed for a generic parameter that no other input has, and that is only bound directly.
    pub(super) fn declares_kind(&self, callee: ExprId, from_end: usize) -> Result<bool> {
        let program = self.program;
        let (mut inputs, bounds) = match (&self.exprs[callee].kind, self.type_of(callee).head()) {
            (ExprKind::Function, Some(Head::Fn(id))) => {
                (program.signature(id)?.inputs.clone(), program.requirements(id)?)
            }
            (ExprKind::Function, Some(Head::Constructor(id, variant))) => {
                (program.fields(id, variant, &program.identity(id))?, program.requirements(id)?)
            }
            _ => return Ok(false),
        };
        let param @ Ty::Param(_) = inputs.remove(inputs.len() - from_end) else { return Ok(false) };
        let (direct, others): (Vec<_>, Vec<_>) = bounds.into_iter().partition(|it| it.trait_ref().args[0] == param);
        let mut elsewhere = inputs.iter().chain(others.iter().flat_map(|it| it.trait_ref().args.iter()));
        Ok(!elsewhere.any(|ty| ty.contains(&|it| *it == param))
            && program.elaborate(direct)?.iter().any(|it| program.library.is_fn_trait(it.trait_ref().id)))
    }

    /// Tells whether anything in this body puts a bound on the closure's type, and so could decide its kind: a function,
    /// a constant, a type, an operator's impl, or an `impl Trait` that the body returns.
    fn is_bounded(&self, index: u32) -> bool {
        fn mentions(ty: &Ty, closure: Head) -> bool {
            match ty.head() {
                Some(head @ Head::Closure(..)) => head == closure,
                _ => ty.args().iter().any(|arg| mentions(arg, closure)),
            }
        }
        let (program, closure) = (self.program, Head::Closure(self.item, index));
        let is_bound_by = |id: ItemId, args: &[Ty]| {
            let has_it =
                |bound: &Predicate| bound.substitute(args).trait_ref().args.iter().any(|it| mentions(it, closure));
            program.requirements(id).map_or(true, |bounds| bounds.iter().any(has_it))
        };
        let has_bound = |ty: &Ty| match ty {
            Ty::App(Head::Fn(id) | Head::Adt(id) | Head::Constructor(id, _), args) => is_bound_by(*id, args),
            _ => false,
        };
        let has_bounded_impl = |lang: Lang, operand: ExprId| {
            let (ty, has_bounds) = (&self.exprs[operand].ty, |id| !program.item(id).generics.predicates.is_empty());
            mentions(ty, closure)
                && program
                    .impls_of(program.library.lang(lang), ty, None)
                    .any(|id| !program.is_library(id) && has_bounds(id))
        };
        let is_passed = |operand: ExprId| mentions(&self.exprs[operand].ty, closure);
        let is_in_bound = |expr: &Expr| match expr.kind {
            ExprKind::Const(id, ref args, _) => is_bound_by(id, args),
            ExprKind::Binary(_, left, right) | ExprKind::AssignOp(_, left, right) => {
                is_passed(left) || is_passed(right)
            }
            ExprKind::Unary(_, operand) => is_passed(operand),
            ExprKind::Index(base, index, _) => {
                is_passed(index) || has_bounded_impl(Lang::Index, base) || has_bounded_impl(Lang::IndexMut, base)
            }
            ExprKind::Deref(base, _) => has_bounded_impl(Lang::Deref, base) || has_bounded_impl(Lang::DerefMut, base),
            _ => false,
        };
        self.exprs.values().any(|expr| is_in_bound(expr) || expr.ty.contains(&has_bound))
            || self.opaques.iter().any(|(_, hidden)| mentions(&self.solver.table.resolve(hidden), closure))
    }

    /// Settles how a call takes its callee, which counted as written while closures' kinds were unknown.
    pub(super) fn settle_call(&mut self, callee: ExprId, args: &[ExprId]) -> CallKind {
        let ty = self.type_of(callee);
        let kind = match ty.head() {
            Some(Head::Fn(_) | Head::Constructor(..)) => CallKind::Shared,
            Some(Head::Closure(_, index)) => match self.closures[index as usize] {
                Closure { kind: Some(CallKind::Once), is_kind_certain: false, needed_kind, .. } => needed_kind,
                Closure { kind, .. } => kind.unwrap_or(CallKind::Mutable),
            },
            _ => {
                let args: Args = [ty, Ty::tuple(args.iter().map(|&arg| self.type_of(arg)))].into();
                let mut kinds = FN_TRAITS.into_iter().filter(|&(lang, _)| {
                    self.solver.may_implement(TraitRef { id: self.program.library.lang(lang), args: args.clone() })
                });
                kinds.next().map_or(CallKind::Once, |(_, kind)| kind)
            }
        };
        if kind != CallKind::Mutable {
            self.mark(callee, Mutability::Shared);
        }
        kind
    }
}
