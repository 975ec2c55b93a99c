//! Which method, associated function or constant a name means for a type.

use super::Infer;
use crate::front::{
    ast::{ItemKind, Reach, Segment},
    error::{Refusal, Result, TypeError},
    program::ItemId,
    table::VarKind,
    traits::Solver,
    ty::{Args, Head, Mutability, Predicate, TraitRef, Ty},
};

/// A member of an inherent impl or of a trait.
#[derive(Clone, PartialEq)]
pub(super) struct Member {
    pub(super) item: ItemId,
    rank: Rank,
}

/// A member of the first two kinds is preferred to one of the last.
#[derive(Clone, PartialEq)]
enum Rank {
    Inherent,
    /// Of a bound on a generic parameter.
    Bound(TraitRef),
    Trait,
}

/// How a receiver becomes a method's `self`.
pub(super) struct Receiver {
    pub(super) derefs: Vec<Ty>,
    pub(super) borrow: Option<Mutability>,
    pub(super) unsizes_to: Option<Ty>,
}

impl Infer<'_> {
    pub(super) fn find_method(&mut self, ty: &Ty, name: &Segment) -> Result<(Member, Receiver)> {
        let steps = self.deref_steps(ty, name.at)?;
        let last = &steps[steps.len() - 1];
        if self.solver.table.var_kind(last) == Some(VarKind::Any) {
            return Err(TypeError::Unknown.at(name.at));
        }
        let slice = (last.head() == Some(Head::Array)).then(|| last.args()[0].clone().wrapped(Head::Slice));
        let self_types: Vec<_> = steps.iter().chain(&slice).cloned().collect();
        let mut candidates = self.candidates(&self_types, name)?;
        candidates.retain(|it| self.program.function(it.item).is_some_and(|function| function.has_self));

        for (count, step) in self_types.iter().enumerate() {
            let is_unsized = count == steps.len();
            for borrow in [None, Some(Mutability::Shared), Some(Mutability::Mutable)] {
                let receiver = match borrow {
                    // No method takes a slice by value, though a blanket impl that assumes `Sized` may seem to.
                    None if step.head() == Some(Head::Slice) => continue,
                    None => step.clone(),
                    Some(mutability) => step.clone().wrapped(Head::Ref(mutability)),
                };
                let program = self.program;
                let found = self.pick(&candidates, name, step, |solver, member, args| {
                    let declared = &program.signature(member)?.inputs[0];
                    Ok(solver.may_match(declared, &receiver) && {
                        let declared = solver.normalize(&declared.substitute(args), name.at)?;
                        solver.table.unify(&declared, &receiver)
                    })
                })?;
                if let Some(member) = found {
                    if member.rank == Rank::Inherent {
                        let passed = self_types[..count].iter().map(|ty| (name.name.clone(), name.at, ty.clone()));
                        self.passed_over.extend(passed);
                    }
                    let derefs = steps[1..=count.min(steps.len() - 1)].to_vec();
                    return Ok((member, Receiver { derefs, borrow, unsizes_to: slice.filter(|_| is_unsized) }));
                }
            }
        }
        Err(self.no_member(last, name))
    }

    /// For `Type::name`. Gives the member and its parent's arguments.
    pub(super) fn find_associated(&mut self, ty: &Ty, name: &Segment) -> Result<(ItemId, Vec<Ty>)> {
        let mut candidates = self.candidates(std::slice::from_ref(ty), name)?;
        candidates.retain(|it| matches!(self.program.kind(it.item), ItemKind::Fn(_) | ItemKind::Const { .. }));
        let program = self.program;
        let unify_self = |solver: &mut Solver<'_>, member: ItemId, args: &[Ty]| {
            let declared = match program.parent(member).filter(|_| program.trait_of(member).is_none()) {
                Some(impl_) => solver.normalize(&program.header(impl_)?.self_ty.substitute(args), name.at)?,
                None => args[0].clone(),
            };
            Ok(solver.table.unify(&declared, ty))
        };
        let member = self.pick(&candidates, name, ty, unify_self)?.ok_or_else(|| self.no_member(ty, name))?;
        let args = self.parent_args(&member);
        unify_self(&mut self.solver, member.item, &args)?;
        Ok((member.item, args))
    }

    pub(super) fn parent_args(&mut self, member: &Member) -> Vec<Ty> {
        match (&member.rank, self.program.parent(member.item)) {
            (Rank::Bound(bound), _) => bound.args.to_vec(),
            (_, parent) => parent.map(|parent| self.solver.fresh_args(parent).to_vec()).unwrap_or_default(),
        }
    }

    /// The members of this name that one of these types might have.
    fn candidates(&mut self, self_types: &[Ty], name: &Segment) -> Result<Vec<Member>> {
        let (program, mut members) = (self.program, Vec::new());
        for item in program.members_named(&name.name, self.item) {
            let Some(parent) = program.parent(item) else { continue };
            if program.trait_of(item).is_none() {
                // rustc passes over a method that it may not call, and may find a trait's instead.
                if program.item(item).is_private && item.unit != self.item.unit && !program.is_library(item) {
                    continue;
                }
                let declared = &program.header(parent)?.self_ty;
                if self_types.iter().any(|ty| !matches!(ty, Ty::Var(_)) && self.solver.may_match(declared, ty)) {
                    members.push(Member { item, rank: Rank::Inherent });
                }
                continue;
            }
            let is_hidden = program.is_library(parent) && program.item(parent).reach != Reach::Public;
            if is_hidden && !program.is_library(self.item) {
                continue;
            }
            for bound in &self.solver.assumed {
                if let Predicate::Implements(bound) = bound
                    && bound.id == parent
                    && matches!(bound.args[0], Ty::Param(_))
                    && self_types.contains(&bound.args[0])
                {
                    members.push(Member { item, rank: Rank::Bound(bound.clone()) });
                }
            }
            members.push(Member { item, rank: Rank::Trait });
        }
        Ok(members)
    }

    /// The one candidate of the best rank that `fits` and whose bounds may hold.
    fn pick(
        &mut self,
        candidates: &[Member],
        name: &Segment,
        ty: &Ty,
        fits: impl Fn(&mut Solver<'_>, ItemId, &[Ty]) -> Result<bool>,
    ) -> Result<Option<Member>> {
        for is_extension in [false, true] {
            let mut found: Vec<_> = candidates.iter().filter(|it| (it.rank == Rank::Trait) == is_extension).collect();
            found.retain(|member| {
                let (program, item) = (self.program, member.item);
                self.solver.probe(|solver| {
                    let mut args = solver.fresh_args(item).to_vec();
                    if let Rank::Bound(bound) = &member.rank {
                        args[..bound.args.len()].clone_from_slice(&bound.args);
                    }
                    let (args, Some(parent)): (Args, _) = (args.into(), program.parent(item)) else { return Ok(false) };
                    Ok(fits(solver, item, &args)? && {
                        solver.require(&program.requirements(parent)?, &args, name.at)?;
                        true
                    })
                })
            });
            match found[..] {
                [] => {}
                [member] => return Ok(Some(member.clone())),
                // Several bounds of one trait: its arguments are left to inference.
                [first, ..] if found.iter().all(|it| it.item == first.item) => {
                    return Ok(Some(Member { item: first.item, rank: Rank::Trait }));
                }
                _ => {
                    let (at, name) = (name.at, name.name.to_string());
                    return Err(Refusal::AmbiguousMember { name, ty: self.solver.show(ty) }.at(at));
                }
            }
        }
        Ok(None)
    }

    fn no_member(&self, ty: &Ty, segment: &Segment) -> Box<crate::diagnostic::Diagnostic> {
        let is_users = matches!(ty.head(), Some(Head::Adt(id)) if !self.program.is_library(id));
        let (name, ty) = (segment.name.to_string(), self.solver.show(ty));
        if is_users { TypeError::NoMember { name, ty } } else { TypeError::NoLibraryMember { name, ty } }.at(segment.at)
    }
}
