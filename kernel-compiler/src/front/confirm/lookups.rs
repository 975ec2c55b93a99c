//! The questions whose answers show that rustc's search for a method, a field or an index ends where ours did.
//!
//! rustc tries each type of receiver in turn, and takes an inherent member before a trait's. So it is enough that it
//! finds nothing at an earlier receiver, that our member is visible or its trait in scope, and that no inherent member
//! hides a trait's. Two that remain would be an error in the user's own code.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{
    Absence, Claimer, Example, Meaning, NameClaim, Probe, Question, SealedType, Subject,
    spell::{Fill, Speller, library_path, sure_match},
};
use crate::{
    front::{
        Import,
        error::{Refusal, Result},
        library::Lang,
        resolve::{
            program::{ItemId, LinkedUnit, Program, Target},
            visibility::Access,
        },
        syntax::ast::{ItemKind, Link, Name, Namespace, Visibility},
        types::{
            decision::{Found, Lookup, LookupKind, Origin},
            traits::Solver,
            ty::{Head, Mutability, Predicate, Prim, TraitRef, Ty},
        },
    },
    source::Loc,
};

/// The questions whose answers hold for a whole unit, since they do not depend on the traits in scope.
#[derive(Default)]
pub(super) struct AskedInUnit {
    visibilities: FxHashSet<Question>,
    pub(super) absences: Vec<(Loc, Absence)>,
    pub(super) names: Vec<NameClaim>,
}

pub(super) struct Prober<'p> {
    pub(super) program: &'p Program,
    pub(super) item: ItemId,
    asked_in_unit: &'p mut AskedInUnit,
    /// The questions that this body has asked already, each with its subject's type.
    asked_in_body: FxHashSet<(Ty, Question)>,
    probes: Vec<Probe>,
}

impl<'p> Prober<'p> {
    pub(super) fn new(program: &'p Program, item: ItemId, asked_in_unit: &'p mut AskedInUnit) -> Self {
        Self { program, item, asked_in_unit, asked_in_body: FxHashSet::default(), probes: Vec::new() }
    }

    /// Gives the probes that confirm a lookup. `args` are the generic arguments of the member that was found, and
    /// `index` is the type of an index.
    pub(super) fn probes(&mut self, lookup: &Lookup, args: &[Ty], index: Option<Ty>) -> Result<Vec<Probe>> {
        let last = lookup.steps.len() - 1;
        self.check_local_privacy(lookup)?;
        self.worked_out(lookup)?;
        match lookup.kind {
            LookupKind::Field => self.field(lookup),
            LookupKind::Index => {
                self.index(&lookup.steps[..last], index.as_ref());
                let args = Vec::from_iter([lookup.steps[last].clone()].into_iter().chain(index));
                let subject = Subject { derefs: last, ..Subject::default() };
                self.implements(subject, self.program.library.lang(Lang::Index), &args, lookup)?;
            }
            LookupKind::Associated { found, .. } => {
                self.member(lookup, found, args, Subject::default())?;
                let is_settled = matches!(lookup.kind, LookupKind::Associated { is_inferred: false, .. });
                if let Some(trait_) =
                    self.program.trait_of(found.member).filter(|_| found.origin == Origin::Trait && is_settled)
                {
                    self.implements(Subject::default(), trait_, &args[..self.program.generic_count(trait_)], lookup)?;
                }
            }
            LookupKind::Method { found, borrow, is_unsized, is_open_number } => {
                let subject = Subject { derefs: last - usize::from(is_unsized), is_unsized, borrow };
                self.number(lookup, found, is_open_number);
                self.earlier_receivers(lookup, subject)?;
                let subject = self.self_of(found.member, subject)?;
                self.member(lookup, found, args, subject)?;
                if let Some(trait_) = self.program.trait_of(found.member).filter(|_| found.origin == Origin::Trait) {
                    self.implements(subject, trait_, &args[..self.program.generic_count(trait_)], lookup)?;
                }
            }
        }
        Ok(std::mem::take(&mut self.probes))
    }

    fn ask(&mut self, subject: Subject, ty: &Ty, question: Question) {
        let is_new = match question {
            Question::Visibility { .. } => self.asked_in_unit.visibilities.insert(question.clone()),
            _ => self.has_own_scope() || self.asked_in_body.insert((ty.clone(), question.clone())),
        };
        self.probes.extend(is_new.then_some(Probe { subject, question }));
    }

    fn claim_absence(&mut self, at: Loc, absence: Absence) {
        let absences = &mut self.asked_in_unit.absences;
        if absences.iter().all(|(_, seen)| *seen != absence) {
            absences.push((at, absence));
        }
    }

    fn has_own_scope(&self) -> bool {
        self.program.source(self.item).is_some_and(|body| body.has_own_scope)
    }

    /// Asks for the type that a search starts at, if it may be an associated type that we have worked out. A bound keeps
    /// rustc from that. Nothing else compares a path's type or a parameter's.
    fn worked_out(&mut self, lookup: &Lookup) -> Result<()> {
        let is_asked = match lookup.kind {
            LookupKind::Method { .. } => {
                self.program.function(self.item).is_some()
                    && self.program.signature(self.item)?.inputs.iter().any(Ty::has_projection)
            }
            _ => lookup.is_projected(),
        };
        let ty = is_asked.then(|| Speller::new(self.program, Some(self.item), Some(lookup.site)).ty(&lookup.steps[0]));
        let question = ty.filter(|ty| ty != "_").map(Question::HasType);
        self.probes.extend(question.map(|question| Probe { subject: Subject::default(), question }));
        Ok(())
    }

    /// Refuses a lookup that passes over a restricted field or member of a type in another unit's body. Such a type has no
    /// hidden method to show where that is visible.
    fn check_local_privacy(&self, Lookup { name, at, steps, kind, .. }: &Lookup) -> Result<()> {
        let (program, krate) = (self.program, self.program.unit(self.item).unit.identity.krate);
        for step in steps {
            let Some(Head::Adt(id)) = step.head() else { continue };
            let (item, identity) = (program.item(id), program.unit(id).unit.identity);
            if item.scope.is_none() || program.is_own(id) || program.is_library(id) || identity.krate != krate {
                continue;
            }
            let is_restricted = |visibility| identity.method_visible_as(name, visibility).is_some();
            let is_unsure = match kind {
                LookupKind::Field => program.field_visibility(id, name).is_some_and(is_restricted),
                _ => self.inherent_members(step, name).any(|it| is_restricted(&program.item(it).visibility)),
            };
            if is_unsure {
                return Err(Refusal::LocalPrivacy(name.to_string()).at(*at));
            }
        }
        Ok(())
    }

    /// Asks about a field lookup, which passes over a field only if it is private.
    fn field(&mut self, Lookup { name, steps, .. }: &Lookup) {
        for (derefs, step) in steps.iter().enumerate() {
            if let Some(Head::Adt(id)) = step.head()
                && let Some(visibility) = self.program.field_visibility(id, name)
            {
                self.privacy(Subject { derefs, ..Subject::default() }, step, visibility, id, derefs + 1 == steps.len());
            }
        }
    }

    fn privacy(&mut self, subject: Subject, ty: &Ty, visibility: &Visibility, owner: ItemId, is_visible: bool) {
        let program = self.program;
        if program.privacy(visibility, owner, self.item) == Access::Unsure
            && let Some(method) =
                program.unit(owner).unit.identity.method_visible_as(&program.item(owner).name, visibility)
        {
            self.ask(subject, ty, Question::Visibility { method, is_visible });
        }
    }

    /// Asks about an index. The orphan rule allows an `Index` that we cannot see only if it mentions a type of the
    /// user's.
    fn index(&mut self, passed_over: &[Ty], index: Option<&Ty>) {
        let is_users = |ty: &Ty| matches!(ty.head(), Some(Head::Adt(id)) if !self.program.is_library(id));
        let has_users_index = index.is_some_and(|ty| is_users(behind_references(ty)));
        let open =
            passed_over.iter().enumerate().filter(|(_, step)| has_users_index || is_users(behind_references(step)));
        for (derefs, step) in open.collect::<Vec<_>>() {
            self.ask(Subject { derefs, ..Subject::default() }, step, Question::NoIndex);
        }
    }

    /// Asks that the bounds of the user's impl of one of the library's traits hold. Otherwise rustc would search on.
    fn implements(&mut self, subject: Subject, trait_: ItemId, args: &[Ty], lookup: &Lookup) -> Result<()> {
        let program = self.program;
        let Some(entry) = program.library.entry(trait_) else { return Ok(()) };
        let mut impls = program.impls_of(trait_, &args[0], Some(self.item));
        if !impls.any(|it| !program.is_library(it) && program.is_conditional(it)) {
            return Ok(());
        }
        let speller = Speller::new(program, Some(self.item), Some(lookup.site));
        let spelled = args[1..].iter().map(|arg| Ok((speller.ty(arg), self.is_sized(arg)?))).collect::<Result<_>>()?;
        self.ask(
            subject,
            &Ty::tuple(args.to_vec()),
            Question::Implements { trait_: library_path(entry), args: spelled },
        );
        Ok(())
    }

    /// Asks that rustc knows a number's type at this call exactly if we did, where that decides whether an inherent method
    /// is found. The answer holds for one call only. The library's traits mean the same as their inherent namesakes.
    fn number(&mut self, Lookup { name, steps, .. }: &Lookup, found: Found, is_open: bool) {
        let (program, receiver) = (self.program, &steps[steps.len() - 1]);
        let ty = behind_references(receiver);
        if !matches!(ty, Ty::Prim(prim) if prim.is_int() || matches!(prim, Prim::F32 | Prim::F64)) {
            return;
        }
        let has_namesake = || self.inherent_members(ty, name).next().is_some();
        if program.trait_of(found.member).is_none_or(|it| is_open && !program.is_library(it) && has_namesake()) {
            let subject = Subject { derefs: steps.len() - 1 + references_of(receiver).count(), ..Subject::default() };
            self.probes.push(Probe { subject, question: Question::Number { is_known: !is_open } });
        }
    }

    /// Asks that no method applies at an earlier step of auto-deref. One probe for each step takes the last form of
    /// receiver that was passed over.
    fn earlier_receivers(&mut self, Lookup { name, steps, .. }: &Lookup, end: Subject) -> Result<()> {
        for (derefs, step) in steps.iter().enumerate() {
            let is_last = derefs + 1 == steps.len();
            let autoref = match end.borrow {
                _ if !is_last => Some(Mutability::Mutable),
                Some(Mutability::Mutable) => Some(Mutability::Shared),
                Some(Mutability::Shared) if self.is_sized(step)? => None,
                _ => break,
            };
            let subject =
                if is_last { Subject { borrow: None, ..end } } else { Subject { derefs, ..Subject::default() } };
            let references: Vec<_> = autoref.into_iter().chain(references_of(step)).collect();
            let question = match (&**name, autoref, &references[..]) {
                ("clone", None, [Mutability::Shared]) => Question::NoClone,
                _ => Question::NoMethod { name: name.clone(), references },
            };
            self.ask(subject, step, question);
        }
        Ok(())
    }

    fn is_sized(&self, ty: &Ty) -> Result<bool> {
        Ok(match ty {
            Ty::App(Head::Slice, _) | Ty::Prim(Prim::Str) => false,
            Ty::Prim(_) | Ty::App(Head::Ref(_) | Head::Array, _) => true,
            _ => {
                let sized = TraitRef { id: self.program.library.lang(Lang::Sized), args: [ty.clone()].into() };
                ty.contains(&|it| matches!(it, Ty::Var(_)))
                    || Solver::for_body(self.program, self.item)?.may_implement(sized)
            }
        })
    }

    /// The place whose type is the method's `Self`, given the one that is its receiver.
    fn self_of(&self, method: ItemId, mut subject: Subject) -> Result<Subject> {
        let declared = &self.program.signature(method)?.inputs[0];
        for _ in references_of(declared) {
            if subject.borrow.take().is_none() {
                subject.derefs += 1;
            }
        }
        Ok(subject)
    }

    fn member(
        &mut self,
        lookup: &Lookup,
        Found { member, origin }: Found,
        args: &[Ty],
        subject: Subject,
    ) -> Result<()> {
        let (program, ty) = (self.program, &lookup.steps[lookup.steps.len() - 1]);
        let may_fail = |impl_| lookup.tests_bounds() && program.is_conditional(impl_);
        let Some(trait_) = program.trait_of(member) else {
            self.privacy(subject, ty, &program.item(member).visibility, member, true);
            if !program.is_library(member) && program.parent(member).is_some_and(may_fail) {
                self.ask(subject, ty, Question::ImplApplies { member: lookup.name.clone(), applies: true });
            }
            return Ok(());
        };
        // A trait that is declared in a body has no hidden method.
        let (impls, is_local) =
            (|| program.impls_of(trait_, &args[0], Some(self.item)), program.item(trait_).scope.is_some());
        let is_unsure = match origin {
            // If rustc finds that an impl's bounds fail, it goes on to another trait's member.
            Origin::Trait if !program.is_library(trait_) && !is_local && impls().any(may_fail) => true,
            // An import alone has no arguments with which to confirm the name of a trait that has conditions.
            Origin::Trait if !program.is_own(trait_) && !is_local && program.has_conditions(trait_) => true,
            Origin::Trait if program.scope_without_prelude(trait_, self.item, Some(lookup.site)) != Access::Unsure => {
                false
            }
            Origin::Trait if program.is_in_prelude(trait_, self.item) => {
                self.in_prelude(trait_, lookup.at);
                false
            }
            Origin::Trait => true,
            // The name of a generic trait may have had no other chance to be confirmed.
            _ => !program.is_library(trait_) && !program.is_own(trait_) && program.generic_count(trait_) > 1,
        };
        if let Some(link) = self.link_in_scope(trait_).filter(|_| is_unsure && origin == Origin::Trait) {
            let (segments, meaning) = (vec![program.item(trait_).name.clone()], Meaning::SameTrait(link.into()));
            let written = Import { segments, is_absolute: false, at: lookup.at, ..link.into() };
            self.asked_in_unit.names.push(NameClaim { written, meaning });
        } else if is_unsure {
            let question = self.has_trait(trait_, args, lookup).ok_or_else(|| self.unconfirmed(lookup, trait_))?;
            self.ask(subject, &args[0], question);
        }
        match (origin, &lookup.kind) {
            (Origin::Trait, &LookupKind::Method { is_unsized, .. }) => {
                let derefs = lookup.steps.len() - 1 - usize::from(is_unsized) + references_of(ty).count();
                self.no_inherent(lookup, trait_, behind_references(ty), Subject { derefs, is_unsized, borrow: None })
            }
            (Origin::Trait, _) if program.function(member).is_none() && program.may_infer_otherwise(lookup) => {
                self.no_inherent_for_any_args(lookup, trait_, ty)
            }
            (Origin::Trait, _) => self.no_inherent(lookup, trait_, ty, subject),
            _ => Ok(()),
        }
    }

    /// Asks that std's prelude is there, or, where the source may turn it off, that the trait is imported under its name.
    fn in_prelude(&mut self, trait_: ItemId, at: Loc) {
        let import = |segments: Vec<Rc<str>>| Import {
            is_absolute: segments.len() > 1,
            segments,
            namespace: Some(Namespace::Type),
            is_optional: false,
            at,
        };
        let (name, meaning) = match self.program.library.entry(trait_) {
            Some(entry) if self.program.source_scopes.may_lack_prelude(at) => {
                (self.program.item(trait_).name.clone(), Meaning::SameTrait(import(entry.path())))
            }
            _ => ("Unpin".into(), Meaning::Prelude),
        };
        let (written, names) = (import(vec![name]), &mut self.asked_in_unit.names);
        if !names.iter().any(|claim| claim.written.segments == written.segments) {
            names.push(NameClaim { written, meaning });
        }
    }

    /// Finds a longer path by which a kernel inside a function names the trait. Such a kernel's checks are in the block that
    /// imports its links, so only the trait's own name can show that it is in scope for the kernel too.
    fn link_in_scope(&self, trait_: ItemId) -> Option<&'p Link> {
        let LinkedUnit { unit, targets } = self.program.unit(self.item);
        let mut links =
            unit.links.iter().zip(targets).filter(|_| unit.kernel.as_ref().is_some_and(|it| !it.is_in_module));
        let leads_to_it = |target: &Option<Target>| target.is_some_and(|it| it.item == trait_);
        let is_imported =
            |link: &Link| link.segments.len() > 1 && link.is_asked() && !Import::from(link).starts_at_module();
        links.find(|(link, target)| is_imported(link) && leads_to_it(target)).map(|it| it.0)
    }

    fn has_trait(&self, trait_: ItemId, args: &[Ty], lookup: &Lookup) -> Option<Question> {
        let (program, item) = (self.program, self.program.item(trait_));
        let Some(entry) = program.library.entry(trait_) else {
            let args = Speller::new(program, Some(self.item), Some(lookup.site)).trait_args(trait_, args);
            return Some(Question::HasTrait {
                method: program.unit(trait_).unit.identity.trait_method(&item.name),
                args,
            });
        };
        let method = lookup.name.clone();
        match (entry.module_name(), &*item.name) {
            (_, "Float") => Some(Question::FloatInScope),
            (_, "Deref" | "DerefMut" | "Neg" | "Not") => Some(Question::OperatorInScope { method, has_operand: false }),
            ("ops", _) => Some(Question::OperatorInScope { method, has_operand: true }),
            (_, "Sum" | "Product") => {
                // Any type that has the trait will do, and the user is unlikely to have given this one such a function.
                const NUMBER: &str = "::core::num::Wrapping<::core::primitive::i16>";
                let function = format!("{method}::<::core::iter::Empty<{NUMBER}>>");
                let qualified = format!("<{NUMBER} as {}<{NUMBER}>>::{function}", library_path(entry));
                Some(Question::InScope { unqualified: format!("<{NUMBER}>::{function}"), qualified })
            }
            _ => None,
        }
    }

    /// Asks that no inherent member hides a trait's. The library has every inherent member of std's types that shares a
    /// name with a member of std's traits.
    fn no_inherent(&mut self, lookup: &Lookup, trait_: ItemId, ty: &Ty, subject: Subject) -> Result<()> {
        let (program, name) = (self.program, &lookup.name);
        let users_type =
            if let Some(Head::Adt(id)) = ty.head() { Some(id).filter(|&id| !program.is_library(id)) } else { None };
        let can_have_members = match ty {
            // Nothing outside a body can add to a type that the body declares.
            _ if let Some(id) = users_type => program.item(id).scope.is_none(),
            Ty::App(Head::Projection(_), _) => {
                self.ask(subject, ty, Question::Abstract);
                false
            }
            _ if program.is_library(trait_) => false,
            Ty::Param(_) => return self.not_in_bounds(ty, lookup),
            Ty::Prim(_) | Ty::App(Head::Adt(_) | Head::Array | Head::Slice | Head::Ptr(_), _) => true,
            _ => false,
        };
        if !can_have_members {
            return Ok(());
        }
        let seen: Vec<_> = self.inherent_members(ty, name).collect();
        if let Some(&member) = seen.iter().find(|&&member| self.applies(member, ty)) {
            self.privacy(subject, ty, &program.item(member).visibility, member, true);
            return Ok(());
        }
        let mut impls = seen.iter().filter_map(|&member| program.parent(member));
        if users_type.is_some()
            && !seen.is_empty()
            && lookup.tests_bounds()
            && !impls.any(|it| self.meets_bounds(it, ty))
        {
            self.ask(subject, ty, Question::ImplApplies { member: name.clone(), applies: false });
        }
        let speller = Speller::new(program, None, None);
        if let Some(id) = users_type.filter(|&id| program.has_bounds(id))
            && speller.whole(|it| it.ty(ty)).is_none()
        {
            return if program.sealed_members(id).contains(name) {
                Ok(())
            } else {
                Err(self.unconfirmed(lookup, trait_))
            };
        }
        // A `_` would find a member that we see and passed over, so a type that stands in for it is better where one can.
        // Only std can add to its own types.
        let stands_in = !seen.is_empty()
            && (users_type.is_none()
                || self.has_exact_stand_in(ty)?
                || seen.iter().any(|&member| self.leaves_no_room(member, ty)));
        let fills = if stands_in { [Fill::Parameter; 2] } else { [Fill::Unknown, Fill::Placeholder] };
        let [spelled, example] = fills.map(|fill| speller.filled(ty, fill));
        let found: Vec<_> =
            seen.into_iter().filter(|&member| !stands_in && self.is_found_by_holes(member, ty)).collect();
        let example = match found[..] {
            [] => Example::Lacking(example),
            [member] if let Some(example) = self.example_with(member) => example,
            _ => return Err(self.unconfirmed(lookup, trait_)),
        };
        self.claim_absence(lookup.at, Absence { name: name.clone(), ty: spelled, example, bounds: Vec::new() });
        Ok(())
    }

    /// Asks that the type has no inherent member of this name, whatever its arguments.
    fn no_inherent_for_any_args(&mut self, lookup: &Lookup, trait_: ItemId, ty: &Ty) -> Result<()> {
        let (program, name) = (self.program, &lookup.name);
        let (speller, open) = (Speller::new(program, None, None), ty.map_args(|_| Ty::Never));
        let is_confirmed = match ty.head() {
            Some(Head::Adt(id)) if !program.is_library(id) && program.has_bounds(id) => {
                program.sealed_members(id).contains(name)
            }
            _ if self.inherent_members(ty, name).next().is_some() => false,
            _ => {
                let [ty, example] = [Fill::Unknown, Fill::Placeholder].map(|fill| speller.filled(&open, fill));
                let example = Example::Lacking(example);
                self.claim_absence(lookup.at, Absence { name: name.clone(), ty, example, bounds: Vec::new() });
                true
            }
        };
        if is_confirmed { Ok(()) } else { Err(self.unconfirmed(lookup, trait_)) }
    }

    /// Tells whether the type can be named in a module of its own.
    fn has_name(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Const(_)) || Speller::new(self.program, None, None).whole(|it| it.ty(ty)).is_some()
    }

    /// Tells whether each of the type's arguments has a name, or is a parameter of which the body knows nothing. A type
    /// that stands in for those has the same members.
    fn has_exact_stand_in(&self, ty: &Ty) -> Result<bool> {
        let program = self.program;
        let bounds = program.requirements(self.item)?;
        let bounds = bounds.iter().map(Predicate::trait_ref).filter(|it| it.id != program.library.lang(Lang::Sized));
        let bounded: Vec<_> = bounds.flat_map(|it| it.args.iter()).collect();
        let is_free = |arg: &Ty| matches!(arg, Ty::Param(_)) && !bounded.iter().any(|it| it.contains(&|it| it == arg));
        let is_const = |position| matches!(ty.head(), Some(Head::Adt(id)) if program.is_const_param(id, position));
        Ok(ty.args().iter().enumerate().all(|(position, arg)| is_const(position) || self.has_name(arg) || is_free(arg)))
    }

    /// Tells whether any other inherent member of this name for the type would overlap this one, which rustc refuses. It
    /// takes a bound to be able to hold if it is on a part of the type that no other impl can spell out.
    fn leaves_no_room(&self, member: ItemId, ty: &Ty) -> bool {
        let (program, Some(impl_)) = (self.program, self.program.parent(member)) else { return false };
        let (Ok(header), Ok(bounds)) = (program.header(impl_), program.predicates(impl_)) else { return false };
        let Some(args) = sure_match(&header.self_ty, ty, program.generic_count(impl_)) else { return false };
        let is_anonymous = |ty: &Ty| match ty.head() {
            Some(Head::Adt(id)) => program.item(id).scope.is_some(),
            Some(Head::Fn(_) | Head::Constructor(..) | Head::Closure(..) | Head::Projection(_) | Head::Opaque(_)) => {
                true
            }
            _ => matches!(ty, Ty::Param(_)),
        };
        bounds.iter().map(|bound| bound.trait_ref().substitute(&args)).all(|bound| {
            let is_about_size = bound.id == program.library.lang(Lang::Sized);
            is_anonymous(&bound.args[0]) || is_about_size && self.may_be_sized(&bound.args[0]).unwrap_or(false)
        })
    }

    /// Tells whether a type is `Sized` for some arguments of the body's, which holds unless it ends in a slice.
    fn may_be_sized(&self, ty: &Ty) -> Result<bool> {
        /// The most structs that are followed. The limit also ends the search in one that contains itself.
        const MAX_DEPTH: usize = 128;
        let (program, mut solver, mut tail) = (self.program, Solver::for_body(self.program, self.item)?, ty.clone());
        for _ in 0..MAX_DEPTH {
            let normal = solver.normalize(&tail, program.item(self.item).at)?;
            let last = match solver.table.resolve(&normal) {
                Ty::App(Head::Slice, _) | Ty::Prim(Prim::Str) => return Ok(false),
                Ty::App(Head::Tuple, fields) => fields.last().cloned(),
                Ty::App(Head::Adt(id), args) if !program.adt(id).is_enum => program.fields(id, 0, &args)?.pop(),
                _ => None,
            };
            let Some(last) = last else { return Ok(true) };
            tail = last;
        }
        Ok(false)
    }

    /// Tells whether rustc finds an inherent member in the type if `_` stands for each argument that has no name.
    fn is_found_by_holes(&self, member: ItemId, ty: &Ty) -> bool {
        let (program, Some(impl_)) = (self.program, self.program.parent(member)) else { return false };
        let fits = |(declared, arg): (&Ty, &Ty)| {
            !self.has_name(arg) || sure_match(declared, arg, program.generic_count(impl_)).is_some()
        };
        program.header(impl_).is_ok_and(|it| it.self_ty.args().iter().zip(ty.args()).all(fits))
            && self.is_visible(member)
    }

    /// Gives the type that has an inherent member, if a path through it is sure to find that and leaves nothing to infer.
    fn example_with(&self, member: ItemId) -> Option<Example> {
        let (program, item) = (self.program, self.program.item(member));
        let impl_ = program.parent(member).filter(|&it| !program.has_bounds(it) && item.generics.params.is_empty())?;
        let header = program.header(impl_).ok()?;
        let is_visible = program.privacy(&item.visibility, member, self.item) == Access::Yes;
        is_visible.then(|| Speller::numbered(program))?.whole(|it| Example::Having {
            params: it.declare(impl_, program.generic_count(impl_)),
            ty: it.ty(&header.self_ty),
        })
    }

    /// Guesses whether the body can use an inherent member.
    fn is_visible(&self, member: ItemId) -> bool {
        let (program, item) = (self.program, self.program.item(member));
        match program.privacy(&item.visibility, member, self.item) {
            Access::Unsure => program.guess_privacy(&item.visibility, member, self.item, &item.name),
            access => access == Access::Yes,
        }
    }

    /// The inherent members of this name that we see, for this type with any arguments.
    fn inherent_members(&self, ty: &Ty, name: &str) -> impl Iterator<Item = ItemId> {
        let program = self.program;
        let is_alike = move |it: &Ty| it.head().map_or(it == ty, |head| ty.head() == Some(head));
        let header = |member| program.header(program.parent(member)?).ok();
        let inherent = program.members_named(name, self.item).filter(|&member| program.trait_of(member).is_none());
        inherent.filter(move |&member| header(member).is_some_and(|header| is_alike(&header.self_ty)))
    }

    /// Tells whether an inherent member applies to the type, which can then have no other of that name.
    fn applies(&self, member: ItemId, ty: &Ty) -> bool {
        let (program, Some(impl_)) = (self.program, self.program.parent(member)) else { return false };
        program
            .header(impl_)
            .is_ok_and(|header| sure_match(&header.self_ty, ty, program.generic_count(impl_)).is_some())
            && self.is_visible(member)
            && (!program.is_conditional(impl_) || self.meets_bounds(impl_, ty))
    }

    fn meets_bounds(&self, impl_: ItemId, ty: &Ty) -> bool {
        let (program, at) = (self.program, self.program.item(impl_).at);
        Solver::for_body(program, self.item).is_ok_and(|mut solver| {
            solver.probe(|solver| {
                let args = solver.fresh_args(impl_);
                solver.equate(&program.header(impl_)?.self_ty.substitute(&args), ty, at)?;
                solver.require(&program.predicates(impl_)?, &args, at).map(|()| true)
            })
        })
    }

    /// Asks that no bound supplies the member. A bound's member comes before that of a trait in scope, and the
    /// library's traits lack some of std's members.
    fn not_in_bounds(&mut self, param: &Ty, Lookup { name, at, .. }: &Lookup) -> Result<()> {
        let program = self.program;
        let bounds = program.elaborate(program.requirements(self.item)?)?;
        let traits = bounds.iter().filter_map(|bound| match bound {
            Predicate::Implements(it) if it.args[..] == [param.clone()] && program.member(it.id, name).is_none() => {
                program.library.entry(it.id).map(library_path)
            }
            _ => None,
        });
        let traits: Vec<_> = traits.collect();
        if !traits.is_empty() {
            self.claim_absence(
                *at,
                Absence { name: name.clone(), ty: "T".into(), example: Example::Lacking("T".into()), bounds: traits },
            );
        }
        Ok(())
    }

    pub(super) fn unconfirmed(
        &self,
        Lookup { name, at, steps, .. }: &Lookup,
        trait_: ItemId,
    ) -> Box<crate::diagnostic::Diagnostic> {
        let ty = self.program.show(behind_references(&steps[steps.len() - 1]), Some(self.item));
        let (name, trait_) = (name.to_string(), self.program.item(trait_).name.to_string());
        Refusal::UnconfirmedMember { name, ty, trait_ }.at(*at)
    }
}

impl Claimer<'_> {
    pub(super) fn sealed_types(&self) -> Vec<SealedType> {
        let program = self.program;
        let types = self.items().filter(|&id| matches!(program.kind(id), ItemKind::Adt(_)));
        let bounded = types.filter(|&id| program.item(id).scope.is_none() && program.has_bounds(id));
        bounded
            .map(|id| SealedType { name: program.item(id).name.clone(), members: program.sealed_members(id) })
            .collect()
    }
}

impl Program {
    /// Whether the item has bounds, other than that its parameters are `Sized`.
    pub(crate) fn has_bounds(&self, id: ItemId) -> bool {
        !self.item(id).generics.predicates.is_empty()
    }

    /// Tells whether a path `Type::name` took a trait's member, where an inherent one that we cannot see would have made
    /// rustc infer other arguments for the type.
    pub(super) fn may_infer_otherwise(&self, lookup: &Lookup) -> bool {
        let LookupKind::Associated { found, is_inferred: true, .. } = lookup.kind else { return false };
        found.origin == Origin::Trait
            && match lookup.steps[0].head() {
                Some(Head::Adt(id)) if !self.is_library(id) => self.item(id).scope.is_none(),
                Some(Head::Adt(_) | Head::Array | Head::Slice | Head::Ptr(_)) => !self.is_library(found.member),
                _ => false,
            }
    }

    fn is_const_param(&self, id: ItemId, position: usize) -> bool {
        self.item(id).generics.params[position].const_ty.is_some()
    }

    /// Whether an impl may fail to apply to a type that matches its header. A parameter's implicit `Sized` can fail too,
    /// unless the type itself requires that of it.
    pub(crate) fn is_conditional(&self, impl_: ItemId) -> bool {
        let Ok(header) = self.header(impl_) else { return true };
        let mut params = self.item(impl_).generics.params.iter().zip(0..);
        self.has_bounds(impl_) || params.any(|(it, index)| it.is_sized && !self.implies_sized(&header.self_ty, index))
    }

    /// Whether a type is well-formed only if this generic parameter is `Sized`.
    fn implies_sized(&self, ty: &Ty, param: u32) -> bool {
        let requires_sized = |position: usize| match ty.head() {
            Some(Head::Adt(id)) => !self.is_library(id) && self.item(id).generics.params[position].is_sized,
            Some(Head::Array | Head::Slice) => true,
            _ => false,
        };
        let mut args = ty.args().iter().enumerate();
        args.any(|(position, arg)| {
            *arg == Ty::Param(param) && requires_sized(position) || self.implies_sized(arg, param)
        })
    }

    /// The members that a type has from the impls in its own unit and from std's blanket ones, and not inherently.
    fn sealed_members(&self, adt: ItemId) -> Vec<Rc<str>> {
        let items = (0..)
            .zip(&self.unit(adt).unit.items)
            .map(|(index, _)| adt.sibling(crate::front::syntax::ast::ItemIndex(index)));
        let impls = items.filter(|&id| matches!(self.kind(id), ItemKind::Impl { .. }));
        let (mut names, mut inherent) = (vec![Name::from("into"), "try_into".into()], Vec::new());
        for (impl_, header) in impls.filter_map(|id| Some((id, self.header(id).ok()?))) {
            if behind_references(&header.self_ty).head() != Some(Head::Adt(adt)) {
                continue;
            }
            let owner = header.trait_.as_ref().map_or(impl_, |it| it.id);
            let members = self.unit(owner).unit.items.iter().filter(|item| {
                let is_value = matches!(*item.kind, ItemKind::Fn(_) | ItemKind::Const { .. });
                item.parent == Some(owner.index) && is_value && !item.name.is_empty()
            });
            if header.trait_.is_some() { &mut names } else { &mut inherent }.extend(members.map(|it| it.name.clone()));
            names.extend((self.is_library(owner) && &*self.item(owner).name == "Iterator").then(|| "into_iter".into()));
        }
        names.retain(|name| !inherent.contains(name));
        names.sort();
        names.dedup();
        names
    }
}

pub(super) fn references_of(ty: &Ty) -> impl Iterator<Item = Mutability> {
    std::iter::successors(ty.as_ref(), |(_, pointee)| pointee.as_ref()).map(|(mutability, _)| mutability)
}

pub(super) fn behind_references(ty: &Ty) -> &Ty {
    ty.as_ref().map_or(ty, |(_, pointee)| behind_references(pointee))
}
