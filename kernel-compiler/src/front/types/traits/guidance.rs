//! The types that were inferred because only one impl fitted.
//!
//! rustc may see more impls. If ours applies, it then learns nothing there, and so infers the same type or none,
//! unless a coercion gives it another. If ours does not apply, it may infer any type.

use super::Solver;
use crate::{
    front::{
        error::Result,
        library::Lang,
        resolve::program::{ItemId, Program},
        types::{
            ty::{Head, Predicate, TraitRef, Ty},
            typed::{CallKind, Closure},
        },
    },
    source::Loc,
};

/// One choice of an impl that gave inference variables their values.
pub(super) struct Guidance {
    trait_: TraitRef,
    /// Whether the impl is the user's, and may fail to apply to a type that matches its header.
    is_conditional: bool,
    /// The variables. They are forgotten at the end of their statement.
    inferred: Vec<Ty>,
    at: Loc,
}

/// What decides the traits of a closure in the body that is being inferred.
pub(super) struct OwnClosure {
    kind: CallKind,
    pub(super) fields: Vec<Ty>,
}

impl OwnClosure {
    pub(super) fn has_trait(&self, program: &Program, fn_trait: ItemId) -> bool {
        match self.kind {
            CallKind::Shared => true,
            CallKind::Mutable => fn_trait != program.library.lang(Lang::Fn),
            CallKind::Once => fn_trait == program.library.lang(Lang::FnOnce),
        }
    }
}

impl Solver<'_> {
    /// Lists the inference variables in a trait's arguments, if an impl that we cannot see may compete with `impl_`.
    pub(super) fn open_arguments(&self, impl_: ItemId, trait_: &TraitRef) -> Vec<Ty> {
        fn collect(ty: &Ty, variables: &mut Vec<Ty>) {
            variables.extend(matches!(ty, Ty::Var(_)).then(|| ty.clone()));
            ty.args().iter().for_each(|arg| collect(arg, variables));
        }
        let (program, mut variables) = (self.program, Vec::new());
        if self.user.is_some_and(|user| program.is_own(user)) {
            let args = self.table.resolve(&Ty::App(Head::Tuple, trait_.args.clone()));
            let is_users = |ty: &Ty| matches!(ty.head(), Some(Head::Adt(id)) if !program.is_library(id));
            if !program.is_library(impl_) || args.contains(&is_users) {
                collect(&args, &mut variables);
            }
        }
        variables
    }

    /// Notes which of the [`open_arguments`](Self::open_arguments) an impl's header has just decided.
    pub(super) fn note_guidance(&mut self, impl_: ItemId, trait_: &TraitRef, mut inferred: Vec<Ty>, at: Loc) {
        inferred.retain(|variable| self.table.has_news(variable));
        if !inferred.is_empty() {
            let is_conditional = !self.program.is_library(impl_) && self.program.is_conditional(impl_);
            self.guidance.push(Guidance { trait_: trait_.clone(), is_conditional, inferred, at });
        }
    }

    /// Counts the choices so far, for [`forget_guided_types`](Self::forget_guided_types).
    pub(crate) fn guidance_count(&self) -> usize {
        self.guidance.len()
    }

    /// Forgets the types that the choices from `first` on inferred. A later statement can get them only through a
    /// variable, whose type rustc confirms.
    pub(crate) fn forget_guided_types(&mut self, first: usize) {
        self.guidance[first..].iter_mut().for_each(|it| it.inferred.clear());
    }

    /// Tells whether a pointer's type may be known only through the choice of an impl.
    pub(crate) fn is_guided(&self, pointer: &Ty) -> bool {
        let pointer = self.table.resolve(pointer);
        let mut inferred = self.guidance.iter().flat_map(|it| &it.inferred).map(|ty| self.table.resolve(ty));
        inferred.any(|ty| pointer.pointee() == Some(&ty) || ty.contains(&|part| *part == pointer))
    }

    /// Refuses a body in which an impl has inferred a type, unless its bounds hold for the final types.
    pub(crate) fn check_guidance(&mut self, closures: &[Closure]) -> Result<()> {
        let own = |closure: &Closure| OwnClosure {
            kind: closure.kind.unwrap_or(closure.needed_kind),
            fields: closure.captures.iter().map(|capture| capture.field_ty()).collect(),
        };
        self.closures = Some(closures.iter().map(own).collect());
        self.chosen.clear();
        for Guidance { trait_, is_conditional, at, .. } in std::mem::take(&mut self.guidance) {
            self.unproven = None;
            if is_conditional {
                self.attempt(Predicate::Implements(trait_), at)?;
                self.solve()?;
            }
            if let Some(bound) = &self.unproven {
                return Err(self.not_implemented(bound, at));
            }
        }
        Ok(())
    }

    /// Gives a closure of the body that is being inferred, once its captures are known.
    pub(super) fn own_closure(&self, item: ItemId, index: u32) -> Option<&OwnClosure> {
        self.closures.as_ref().filter(|_| self.user == Some(item))?.get(index as usize)
    }
}
