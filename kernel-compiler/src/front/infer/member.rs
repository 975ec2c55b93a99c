//! Finds which method, associated function or constant a name means for a type.

use super::Infer;
use crate::front::{
    error::{Refusal, Result, TypeError},
    resolve::{program::ItemId, visibility::Access},
    syntax::ast::{ItemKind, Reach, Segment, Site},
    types::{
        decision::{Found, LookupKind, Origin, Prefix},
        traits::Solver,
        ty::{Args, Head, Mutability, Predicate, TraitRef, Ty},
        unify::VarKind,
    },
};

/// A member of an inherent impl or of a trait.
#[derive(Clone, PartialEq)]
pub(super) struct Member {
    pub(super) item: ItemId,
    origin: Origin,
    /// The bound that it comes from, if only one can be meant.
    bound: Option<TraitRef>,
    /// Whether the body is sure to be able to use it.
    is_sure: bool,
}

/// How a receiver becomes a method's `self`.
pub(super) struct Receiver {
    pub(super) derefs: Vec<Ty>,
    pub(super) borrow: Option<Mutability>,
    pub(super) unsizes_to: Option<Ty>,
}

impl Infer<'_> {
    pub(super) fn find_method(&mut self, ty: &Ty, name: &Segment, site: Option<Site>) -> Result<(Member, Receiver)> {
        let mut steps = self.deref_steps(ty, name.at)?;
        let (last, deref_count) = (steps[steps.len() - 1].clone(), steps.len());
        if self.solver.table.var_kind(&last) == Some(VarKind::Any) {
            return Err(TypeError::Unknown.at(name.at));
        }
        let is_open_number = self.solver.table.var_kind(&last).is_some();
        steps.extend((last.head() == Some(Head::Array)).then(|| last.args()[0].clone().wrapped(Head::Slice)));
        let mut candidates = self.candidates(&steps, name, site)?;
        candidates.retain(|it| self.program.function(it.item).is_some_and(|function| function.has_self));

        let found =
            self.choose(candidates, name, &last, |this, candidates| this.probe_steps(candidates, &steps, name))?;
        let (member, (count, borrow)) = found;
        let is_unsized = count == deref_count;
        let kind = LookupKind::Method { found: member.found(), borrow, is_unsized, is_open_number };
        self.note_lookup(site, name.at, &name.name, &steps[..=count], kind);
        let derefs = steps[1..=count.min(deref_count - 1)].to_vec();
        Ok((member, Receiver { derefs, borrow, unsizes_to: is_unsized.then(|| steps[count].clone()) }))
    }

    /// The candidates that take the first type of receiver that any does, with that type's step and borrow.
    fn probe_steps(
        &mut self,
        candidates: &[Member],
        steps: &[Ty],
        name: &Segment,
    ) -> (Vec<Member>, (usize, Option<Mutability>)) {
        let program = self.program;
        for (count, step) in steps.iter().enumerate() {
            for borrow in [None, Some(Mutability::Shared), Some(Mutability::Mutable)] {
                let receiver = match borrow {
                    // No method takes a slice by value, though a blanket impl that assumes `Sized` may seem to.
                    None if step.head() == Some(Head::Slice) => continue,
                    None => step.clone(),
                    Some(mutability) => step.clone().wrapped(Head::Ref(mutability)),
                };
                let fitting = self.fitting(candidates, name, |solver, member, args| {
                    let declared = &program.signature(member)?.inputs[0];
                    Ok(solver.may_match(declared, &receiver) && {
                        let declared = solver.normalize(&declared.substitute(args), name.at)?;
                        solver.table.unify(&declared, &receiver)
                    })
                });
                if !fitting.is_empty() {
                    return (fitting, (count, borrow));
                }
            }
        }
        (Vec::new(), (0, None))
    }

    /// Resolves `Type::name`. Gives the member and its parent's arguments.
    pub(super) fn find_associated(
        &mut self,
        ty: &Ty,
        prefix: Prefix,
        name: &Segment,
        site: Option<Site>,
    ) -> Result<(ItemId, Vec<Ty>)> {
        let steps = std::slice::from_ref(ty);
        let mut candidates = self.candidates(steps, name, site)?;
        candidates.retain(|it| matches!(self.program.kind(it.item), ItemKind::Fn(_) | ItemKind::Const { .. }));
        let program = self.program;
        let unify_self = |solver: &mut Solver<'_>, member: ItemId, args: &[Ty]| {
            let declared = match program.parent(member).filter(|_| program.trait_of(member).is_none()) {
                Some(impl_) => solver.normalize(&program.header(impl_)?.self_ty.substitute(args), name.at)?,
                None => args[0].clone(),
            };
            Ok(solver.table.unify(&declared, ty))
        };
        let is_unknown = |arg: &Ty| self.solver.table.var_kind(arg) == Some(VarKind::Any);
        let is_open = matches!(self.shallow(ty).args(), args @ [_, ..] if args.iter().all(is_unknown));
        let is_inferred = self.solver.table.resolve(ty).contains(&|it| matches!(it, Ty::Var(_)));
        let (member, ()) = self.choose(candidates, name, ty, |this, all| (this.fitting(all, name, unify_self), ()))?;
        self.note_lookup(
            site,
            name.at,
            &name.name,
            steps,
            LookupKind::Associated { found: member.found(), prefix, is_open, is_inferred },
        );
        let args = self.parent_args(&member);
        unify_self(&mut self.solver, member.item, &args)?;
        Ok((member.item, args))
    }

    pub(super) fn parent_args(&mut self, member: &Member) -> Vec<Ty> {
        match (&member.bound, self.program.parent(member.item)) {
            (Some(bound), _) => bound.args.to_vec(),
            (_, parent) => parent.map(|parent| self.solver.fresh_args(parent).to_vec()).unwrap_or_default(),
        }
    }

    /// The members of this name that one of these types might have, and that the body might be able to use.
    fn candidates(&mut self, self_types: &[Ty], name: &Segment, site: Option<Site>) -> Result<Vec<Member>> {
        let (program, user, mut members) = (self.program, self.item, Vec::new());
        let mut add = |item, origin, bound, access| {
            if access != Access::No {
                members.push(Member { item, origin, bound, is_sure: access == Access::Yes });
            }
        };
        for item in program.members_named(&name.name, user) {
            let Some(parent) = program.parent(item) else { continue };
            let is_trait = program.trait_of(item).is_some();
            let is_internal = name.name.starts_with("__") || is_trait && program.item(parent).reach != Reach::Public;
            if is_internal && program.is_library(item) && !program.is_library(user) {
                continue;
            }
            if !is_trait {
                let declared = &program.header(parent)?.self_ty;
                if self_types.iter().any(|ty| !matches!(ty, Ty::Var(_)) && self.solver.may_match(declared, ty)) {
                    add(item, Origin::Inherent, None, program.privacy(&program.item(item).visibility, item, user));
                }
                continue;
            }
            for bound in &self.solver.assumed {
                if let Predicate::Implements(bound) = bound
                    && bound.id == parent
                    && matches!(bound.args[0], Ty::Param(_))
                    && self_types.contains(&bound.args[0])
                {
                    add(item, Origin::Bound, Some(bound.clone()), Access::Yes);
                }
            }
            add(item, Origin::Trait, None, program.scope(parent, user, site));
        }
        Ok(members)
    }

    /// The one member that `search` finds. Where it matters whether the body can use a member, we guess.
    fn choose<T>(
        &mut self,
        mut candidates: Vec<Member>,
        name: &Segment,
        ty: &Ty,
        search: impl Fn(&mut Self, &[Member]) -> (Vec<Member>, T),
    ) -> Result<(Member, T)> {
        let mut best = search(self, &candidates);
        while let Some(unsure) = best.0.iter().find(|member| !member.is_sure).cloned() {
            let others: Vec<_> = candidates.iter().filter(|it| **it != unsure).cloned().collect();
            let next = search(self, &others);
            if next.0.is_empty() || self.guess_access(&unsure, name) {
                let all = best.0.iter_mut().chain(&mut candidates);
                all.filter(|it| **it == unsure).for_each(|it| it.is_sure = true);
            } else {
                (candidates, best) = (others, next);
            }
        }
        match &best.0[..] {
            [] => Err(self.no_member(ty, name)),
            [member] => Ok((member.clone(), best.1)),
            // Several bounds of one trait: its arguments are left to inference.
            [first, rest @ ..] if rest.iter().all(|it| it.item == first.item) => {
                Ok((Member { bound: None, ..first.clone() }, best.1))
            }
            _ => Err(Refusal::AmbiguousMember { name: name.name.to_string(), ty: self.solver.show(ty) }.at(name.at)),
        }
    }

    fn guess_access(&self, member: &Member, name: &Segment) -> bool {
        let (program, item) = (self.program, member.item);
        match program.trait_of(item) {
            Some(trait_) => program.guess_scope(trait_, self.item, self.source.has_own_scope.then_some(name.at)),
            None => program.guess_privacy(&program.item(item).visibility, item, self.item, &name.name),
        }
    }

    /// Keeps the candidates that `fits` accepts and whose bounds may hold. A trait's member counts only if no inherent
    /// one does.
    fn fitting(
        &mut self,
        candidates: &[Member],
        name: &Segment,
        fits: impl Fn(&mut Solver<'_>, ItemId, &[Ty]) -> Result<bool>,
    ) -> Vec<Member> {
        let program = self.program;
        let mut applies = |member: &&Member| {
            self.solver.probe(|solver| {
                let mut args = solver.fresh_args(member.item).to_vec();
                if let Some(bound) = &member.bound {
                    args[..bound.args.len()].clone_from_slice(&bound.args);
                }
                let (args, Some(parent)): (Args, _) = (args.into(), program.parent(member.item)) else {
                    return Ok(false);
                };
                Ok(fits(solver, member.item, &args)? && {
                    solver.require(&program.requirements(parent)?, &args, name.at)?;
                    true
                })
            })
        };
        let (of_traits, preferred): (Vec<_>, Vec<_>) = candidates.iter().partition(|it| it.origin == Origin::Trait);
        let found: Vec<_> = preferred.into_iter().filter(&mut applies).cloned().collect();
        if found.is_empty() { of_traits.into_iter().filter(applies).cloned().collect() } else { found }
    }

    fn no_member(&self, ty: &Ty, segment: &Segment) -> Box<crate::diagnostic::Diagnostic> {
        let is_users = matches!(ty.head(), Some(Head::Adt(id)) if !self.program.is_library(id));
        let (name, ty) = (segment.name.to_string(), self.solver.show(ty));
        if is_users { TypeError::NoMember { name, ty } } else { TypeError::NoLibraryMember { name, ty } }.at(segment.at)
    }
}

impl Member {
    fn found(&self) -> Found {
        Found { member: self.item, origin: self.origin }
    }
}
