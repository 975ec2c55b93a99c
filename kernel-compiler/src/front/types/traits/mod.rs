//! Which impl a type has of a trait, and what its associated types are.
//!
//! rustc has checked every bound, so the solver works only to learn types and to choose among impls. Coherence makes an
//! impl that we see rustc's choice only if its header matches and all its bounds hold: otherwise one that we cannot see
//! may apply. So a user's impl with a bound that we cannot prove is never used.

mod guidance;
mod marker;

use std::mem;

use rustc_hash::FxHashMap;

use self::guidance::{Guidance, OwnClosure};
use super::{
    signature::Reader,
    ty::{Args, Head, Mutability, Predicate, TraitRef, Ty},
    unify::{Table, VarKind},
};
use crate::{
    front::{
        error::{Expected, Refusal, Result, TypeError},
        library::Lang,
        resolve::program::{ItemId, Program},
        syntax::ast::{Generics, ItemKind, TraitKind},
    },
    source::Loc,
};

/// How deep one impl's bounds may lead to further impls.
const MAX_DEPTH: u32 = 64;

pub(crate) struct Solver<'p> {
    program: &'p Program,
    pub(crate) table: Table,
    /// The item whose body is being inferred. With none, every type is concrete, and opaque ones are seen through.
    user: Option<ItemId>,
    /// The bounds in scope.
    pub(crate) assumed: Vec<Predicate>,
    pending: Vec<Obligation>,
    /// A cache of the sources chosen so far. Without it, a chain of iterators takes exponential time.
    chosen: FxHashMap<TraitRef, Chosen>,
    chosen_order: Vec<TraitRef>,
    /// The first bound that has turned out to have no impl.
    unproven: Option<TraitRef>,
    depth: u32,
    /// The choices of an impl that have inferred a type, in order.
    guidance: Vec<Guidance>,
    /// The body's own closures, once their captures are known.
    closures: Option<Vec<OwnClosure>>,
}

struct Obligation {
    predicate: Predicate,
    at: Loc,
    depth: u32,
}

/// Why a type has a trait.
#[derive(Clone)]
enum Source {
    /// The language gives the type this trait, which is a marker or `Clone`.
    BuiltIn,
    /// A bound gives the type this trait: one in scope, or one on an associated or opaque type.
    Assumed,
    Impl(ItemId, Args),
    /// The type is a closure or a function, with this output.
    Callable(Ty),
}

#[derive(Clone)]
struct Chosen {
    source: Source,
    /// A bound that the source needs, at any depth, and for which we see no impl.
    unproven: Option<TraitRef>,
}

enum Choice<T> {
    None,
    /// More must be inferred first.
    Unsure,
    One(T),
}

impl<'p> Solver<'p> {
    pub(crate) fn concrete(program: &'p Program) -> Self {
        let (table, assumed, pending, chosen, chosen_order, guidance, closures) = Default::default();
        Self {
            program,
            table,
            user: None,
            assumed,
            pending,
            chosen,
            chosen_order,
            unproven: None,
            depth: 0,
            guidance,
            closures,
        }
    }

    pub(crate) fn for_body(program: &'p Program, user: ItemId) -> Result<Self> {
        let mut assumed = program.elaborate(program.requirements(user)?)?;
        // rustc does not let a bound that mentions no parameter choose among impls.
        let is_generic = |ty: &Ty| ty.contains(&|it| matches!(it, Ty::Param(_)));
        let concrete = assumed.extract_if(.., |bound| !bound.trait_ref().args.iter().any(is_generic)).count();
        // rustc does assume a bound that has only a lifetime parameter, but our types have no lifetimes to show that.
        let has_lifetimes = |generics: &Generics| generics.has_lifetimes || !generics.higher_ranked.is_empty();
        if concrete > 0 && program.ancestry(user).any(|id| has_lifetimes(&program.item(id).generics)) {
            return Err(Refusal::LifetimeOnlyBound.at(program.item(user).at));
        }
        let mut solver = Self { user: Some(user), assumed, ..Self::concrete(program) };
        for index in 0..solver.assumed.len() {
            let normal = solver.normalize_predicate(&solver.assumed[index].clone(), program.item(user).at)?;
            solver.assumed[index] = normal.map(|ty| solver.table.resolve(ty));
        }
        // A bound may mention a parameter only through an associated type, which has now been replaced.
        solver.assumed.retain(|bound| bound.trait_ref().args.iter().any(is_generic));
        solver.chosen.clear();
        Ok(solver)
    }

    pub(crate) fn fresh_args(&mut self, id: ItemId) -> Args {
        (0..self.program.generic_count(id)).map(|_| self.table.fresh(VarKind::Any)).collect()
    }

    /// Replaces each associated type with what it stands for, or with a variable that will.
    pub(crate) fn normalize(&mut self, ty: &Ty, at: Loc) -> Result<Ty> {
        let reveals = self.user.is_none();
        let is_alias = |ty: &Ty| {
            matches!(ty, Ty::App(Head::Projection(_), _)) || reveals && matches!(ty, Ty::App(Head::Opaque(_), _))
        };
        let (Ty::App(head, args), true) = (ty, ty.contains(&is_alias)) else { return Ok(ty.clone()) };
        let args: Args = args.iter().map(|arg| self.normalize(arg, at)).collect::<Result<_>>()?;
        match *head {
            Head::Projection(member) => {
                let (id, ty) = (self.program.parent(member).unwrap_or(member), self.table.fresh(VarKind::Any));
                self.attempt(Predicate::Equals { trait_: TraitRef { id, args }, member, ty: ty.clone() }, at)?;
                Ok(ty)
            }
            Head::Opaque(id) if reveals => {
                let body = self.program.body(self.program.parent(id).unwrap_or(id))?;
                let hidden = body.opaques.iter().find(|it| it.0 == id).ok_or_else(|| Expected::Type.at(at))?;
                let revealed = self.deeper(at, |this| this.normalize(&hidden.1.substitute(&args), at))?;
                self.table.check_size(&revealed, at).map(|()| revealed)
            }
            head => Ok(Ty::App(head, args)),
        }
    }

    fn normalize_predicate(&mut self, predicate: &Predicate, at: Loc) -> Result<Predicate> {
        predicate.try_map(|ty| self.normalize(ty, at))
    }

    /// Requires each predicate, with these arguments for its parameters.
    pub(crate) fn require(&mut self, predicates: &[Predicate], args: &[Ty], at: Loc) -> Result<()> {
        for predicate in predicates {
            let predicate = self.normalize_predicate(&predicate.substitute(args), at)?;
            self.attempt(predicate, at)?;
        }
        Ok(())
    }

    /// Works on what is pending until nothing more can be learnt.
    pub(crate) fn solve(&mut self) -> Result<()> {
        loop {
            let table = &self.table;
            let is_ready = |it: &mut Obligation| it.predicate.trait_ref().args.iter().any(|ty| table.has_news(ty));
            let ready: Vec<_> = self.pending.extract_if(.., is_ready).collect();
            if ready.is_empty() {
                return Ok(());
            }
            for Obligation { predicate, at, depth } in ready {
                let outer = mem::replace(&mut self.depth, depth);
                let result = self.attempt(predicate, at);
                self.depth = outer;
                result?;
            }
        }
    }

    pub(crate) fn pending(&self) -> impl Iterator<Item = &Predicate> {
        self.pending.iter().map(|it| &it.predicate)
    }

    /// Tells whether `test` passes and what it requires may hold, and then undoes all that `test` did.
    pub(crate) fn probe(&mut self, test: impl FnOnce(&mut Self) -> Result<bool>) -> bool {
        let (snapshot, chosen, guided) = (self.table.snapshot(), self.chosen_order.len(), self.guidance.len());
        let outer = (mem::take(&mut self.pending), self.unproven.take());
        let may_pass = matches!(test(self), Ok(true)) && self.unproven.is_none();
        let passed = may_pass && self.solve().is_ok() && self.unproven.is_none();
        (self.pending, self.unproven) = outer;
        for trait_ in self.chosen_order.drain(chosen..) {
            self.chosen.remove(&trait_);
        }
        self.guidance.truncate(guided);
        self.table.roll_back(snapshot);
        passed
    }

    pub(crate) fn may_implement(&mut self, trait_: TraitRef) -> bool {
        self.probe(|this| this.attempt(Predicate::Implements(trait_), Loc::default()).map(|()| true))
    }

    fn deeper<T>(&mut self, at: Loc, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(Expected::Acyclic.at(at));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn attempt(&mut self, predicate: Predicate, at: Loc) -> Result<()> {
        let predicate = predicate.map(|ty| self.table.resolve(ty));
        match (self.deeper(at, |this| this.choose(predicate.trait_ref(), at))?, &predicate) {
            (Choice::Unsure, _) => self.pending.push(Obligation { predicate, at, depth: self.depth }),
            // The impl may be one that GPU code cannot see. That matters only if a member of it is used.
            (Choice::None, Predicate::Implements(trait_)) => _ = self.unproven.get_or_insert_with(|| trait_.clone()),
            (Choice::None, Predicate::Equals { trait_, .. }) => return Err(self.not_implemented(trait_, at)),
            (Choice::One(_), Predicate::Implements(_)) => {}
            (Choice::One(Chosen { source, unproven }), Predicate::Equals { trait_, member, ty }) => {
                self.check_usable(&source, unproven.as_ref(), at)?;
                let value = self.deeper(at, |this| this.associated_type(trait_, *member, source, at))?;
                self.equate(ty, &value, at)?;
            }
        }
        Ok(())
    }

    /// Refuses a user's impl that has an unproven bound. The library's are for types and traits that are not the user's.
    fn check_usable(&self, source: &Source, unproven: Option<&TraitRef>, at: Loc) -> Result<()> {
        match (source, unproven) {
            (Source::Impl(id, _), Some(bound)) if !self.program.is_library(*id) => Err(self.not_implemented(bound, at)),
            _ => Ok(()),
        }
    }

    pub(crate) fn equate(&mut self, expected: &Ty, found: &Ty, at: Loc) -> Result<()> {
        if self.table.unify(expected, found) {
            return Ok(());
        }
        Err(TypeError::Mismatch { expected: self.show(expected), found: self.show(found) }.at(at))
    }

    pub(crate) fn show(&self, ty: &Ty) -> String {
        match self.table.var_kind(ty) {
            Some(VarKind::Int) => "{integer}".to_owned(),
            Some(VarKind::Float) => "{float}".to_owned(),
            _ => self.program.show(&self.table.resolve(ty), self.user),
        }
    }

    fn not_implemented(&self, trait_: &TraitRef, at: Loc) -> Box<crate::diagnostic::Diagnostic> {
        let name = self.show(&Ty::App(Head::Adt(trait_.id), trait_.args[1..].into()));
        let (program, ty) = (self.program, self.show(&trait_.args[0]));
        let is_users = |ty: &Ty| !matches!(ty, Ty::Prim(_) | Ty::Const(_) | Ty::App(Head::Ref(_) | Head::Slice, _));
        match program.library.entry(trait_.id) {
            Some(entry) if !entry.is_public => TypeError::NoOperation { ty },
            Some(_) if !trait_.args.iter().any(|arg| arg.contains(&is_users)) => {
                TypeError::NotInLibrary { trait_: name, ty }
            }
            _ => TypeError::NotImplemented { trait_: name, ty },
        }
        .at(at)
    }

    fn associated_type(&mut self, trait_: &TraitRef, member: ItemId, source: Source, at: Loc) -> Result<Ty> {
        match source {
            Source::Callable(output) => Ok(output),
            Source::Impl(id, args) => {
                let alias = self.program.type_member(id, &self.program.item(member).name);
                let alias = alias.ok_or_else(|| self.not_implemented(trait_, at))?;
                self.normalize(&self.program.signature(alias)?.output.substitute(&args), at)
            }
            Source::BuiltIn | Source::Assumed => {
                let trait_ = trait_.map(|ty| self.table.resolve(ty));
                let stated = self.bounds_of(&trait_.args[0], at)?.into_iter().find_map(|it| match it {
                    Predicate::Equals { trait_: other, member: name, ty } if name == member && other == trait_ => {
                        Some(ty)
                    }
                    _ => None,
                });
                Ok(stated.unwrap_or(Ty::App(Head::Projection(member), trait_.args)))
            }
        }
    }

    /// The bounds in scope, and those that `ty` has because it is an associated or an opaque type.
    pub(crate) fn bounds_of(&mut self, ty: &Ty, at: Loc) -> Result<Vec<Predicate>> {
        let mut bounds = self.assumed.clone();
        if let Ty::App(Head::Projection(id) | Head::Opaque(id), args) = ty {
            let promised = self.program.predicates(*id)?;
            for bound in self.program.elaborate(promised.iter().map(|it| it.substitute(args)))? {
                let bound = self.normalize_beside(&bound, ty, at)?;
                bounds.push(bound);
            }
        }
        Ok(bounds)
    }

    /// Normalizes a bound on `ty`, but not what mentions `ty`, which would need this very bound.
    fn normalize_beside(&mut self, bound: &Predicate, ty: &Ty, at: Loc) -> Result<Predicate> {
        bound.try_map(|part| {
            if part.contains(&|it| it == ty) {
                return Ok(part.clone());
            }
            self.normalize(part, at).map(|normal| self.table.resolve(&normal))
        })
    }

    /// Commits to the one source that fits, if only one does.
    fn choose(&mut self, trait_: &TraitRef, at: Loc) -> Result<Choice<Chosen>> {
        if self.table.var_kind(&trait_.args[0]) == Some(VarKind::Any) {
            return Ok(Choice::Unsure);
        }
        let chosen = match self.chosen.get(trait_) {
            Some(chosen) => chosen.clone(),
            None => {
                let earlier = self.unproven.take();
                let choice = self.choose_source(trait_, at);
                let unproven = mem::replace(&mut self.unproven, earlier);
                match choice? {
                    Choice::None => return Ok(Choice::None),
                    Choice::Unsure => return Ok(Choice::Unsure),
                    Choice::One(source) => self.remember(trait_, Chosen { source, unproven }),
                }
            }
        };
        self.unproven = self.unproven.take().or_else(|| chosen.unproven.clone());
        Ok(Choice::One(chosen))
    }

    fn remember(&mut self, trait_: &TraitRef, chosen: Chosen) -> Chosen {
        self.chosen.insert(trait_.clone(), chosen.clone());
        self.chosen_order.push(trait_.clone());
        chosen
    }

    fn choose_source(&mut self, trait_: &TraitRef, at: Loc) -> Result<Choice<Source>> {
        let is_marker = matches!(self.program.kind(trait_.id), ItemKind::Trait(TraitKind::Marker));
        match self.choose_assumed(trait_, at)? {
            Choice::None if is_marker => self.choose_marker(trait_, at),
            Choice::None if self.program.library.is_fn_trait(trait_.id) => self.choose_callable(trait_, at),
            Choice::None
                if self.table.shallow(&trait_.args[0]).is_callable()
                    && trait_.id == self.program.library.lang(Lang::Clone) =>
            {
                self.choose_clone_of_callable(trait_, at)
            }
            Choice::None => self.choose_impl(trait_, at),
            choice => Ok(choice),
        }
    }

    fn choose_assumed(&mut self, trait_: &TraitRef, at: Loc) -> Result<Choice<Source>> {
        let mut fitting = Vec::new();
        for bound in self.bounds_of(&trait_.args[0], at)? {
            if let Predicate::Implements(bound) = bound
                && bound.id == trait_.id
                && !fitting.contains(&bound)
                && self.probe(|this| Ok(this.table.unify_all(&bound.args, &trait_.args)))
            {
                fitting.push(bound);
            }
        }
        Ok(match &fitting[..] {
            [] => Choice::None,
            [bound] if self.table.unify_all(&bound.args, &trait_.args) => Choice::One(Source::Assumed),
            _ => Choice::Unsure,
        })
    }

    fn choose_callable(&mut self, trait_: &TraitRef, at: Loc) -> Result<Choice<Source>> {
        let (callee, expected) = (&trait_.args[0], &trait_.args[1]);
        let lacks_it = match callee.head() {
            Some(Head::Ref(Mutability::Mutable)) => trait_.id == self.program.library.lang(Lang::Fn),
            Some(Head::Fn(id)) => {
                !self.program.is_library(id) && self.program.function(id).is_some_and(|it| !it.has_fn_traits)
            }
            Some(Head::Closure(item, index)) => {
                self.own_closure(item, index).is_some_and(|it| !it.has_trait(self.program, trait_.id))
            }
            _ => false,
        };
        if lacks_it {
            return Ok(Choice::None);
        }
        let (inputs, output) = match callee.as_ref() {
            Some((_, pointee)) => {
                let inner = TraitRef { id: trait_.id, args: [pointee.clone(), expected.clone()].into() };
                self.attempt(Predicate::Implements(inner.clone()), at)?;
                let output = Ty::App(Head::Projection(self.program.library.fn_output()), inner.args);
                (expected.clone(), self.normalize(&output, at)?)
            }
            None => match self.callable(callee, at)? {
                Some((inputs, output)) => (Ty::tuple(inputs), output),
                None => return Ok(Choice::None),
            },
        };
        self.equate(expected, &inputs, at)?;
        Ok(Choice::One(Source::Callable(output)))
    }

    /// The inputs and the output of a closure, a function or a constructor.
    pub(crate) fn callable(&mut self, callee: &Ty, at: Loc) -> Result<Option<(Vec<Ty>, Ty)>> {
        let (inputs, output) = match callee {
            Ty::App(Head::Closure(..), args) => return Ok(Some((args[0].args().to_vec(), args[1].clone()))),
            Ty::App(Head::Fn(id), args) => {
                let signature = self.program.signature(*id)?;
                (signature.inputs.iter().map(|ty| ty.substitute(args)).collect(), signature.output.substitute(args))
            }
            Ty::App(Head::Constructor(id, variant), args) => {
                (self.program.fields(*id, *variant, args)?, Ty::App(Head::Adt(*id), args.clone()))
            }
            _ => return Ok(None),
        };
        let inputs = inputs.iter().map(|ty| self.normalize(ty, at)).collect::<Result<_>>()?;
        Ok(Some((inputs, self.normalize(&output, at)?)))
    }

    fn choose_impl(&mut self, trait_: &TraitRef, at: Loc) -> Result<Choice<Source>> {
        let mut fitting = Vec::new();
        for id in self.program.impls_of(trait_.id, self.table.shallow(&trait_.args[0]), self.user) {
            let header = self.program.header(id)?;
            let Some(declared) = &header.trait_ else { continue };
            if self.may_match_all(&declared.args, &trait_.args) {
                fitting.push((id, declared.clone()));
            }
        }
        // The library's blanket impls have bounds of their own, which an error about a user's type must not name.
        let is_users =
            matches!(self.table.shallow(&trait_.args[0]).head(), Some(Head::Adt(id)) if !self.program.is_library(id));
        let is_alone = matches!(fitting[..], [(id, _)] if !(is_users && self.program.is_library(id)));
        let mut found = None;
        for (id, declared) in fitting {
            let fits = self.probe(|this| {
                let Some(args) = this.match_impl(id, &declared, trait_, at)? else { return Ok(false) };
                if !is_alone {
                    this.require(&this.program.predicates(id)?, &args, at)?;
                }
                Ok(true)
            });
            if fits && found.replace((id, declared)).is_some() {
                return Ok(Choice::Unsure);
            }
        }
        let Some((id, declared)) = found else { return Ok(Choice::None) };
        let open = self.open_arguments(id, trait_);
        let Some(args) = self.match_impl(id, &declared, trait_, at)? else { return Ok(Choice::None) };
        self.note_guidance(id, trait_, open, at);
        self.require(&self.program.predicates(id)?, &args, at)?;
        self.check_higher_ranked(id, &args)?;
        Ok(Choice::One(Source::Impl(id, args)))
    }

    /// Refuses an impl for concrete types if a bound with `for<'a>` has a type or a trait of the user's. Our types have no
    /// lifetimes to show that it holds for all, and if it does not, coherence allows a second impl.
    fn check_higher_ranked(&self, impl_: ItemId, args: &[Ty]) -> Result<()> {
        let (program, item) = (self.program, self.program.item(impl_));
        let is_users = |ty: &Ty| matches!(ty.head(), Some(Head::Adt(id)) if !program.is_library(id));
        for &position in item.generics.higher_ranked.iter().filter(|_| self.user.is_none()) {
            let ((ty, bound), mut reader) = (&item.generics.predicates[position], Reader::new(program, impl_, None));
            let ty = reader.ty(ty)?;
            let trait_ = reader.trait_ref(bound, ty)?.substitute(args).map(|ty| self.table.resolve(ty));
            let is_known = program.is_library(trait_.id) && !trait_.args.iter().any(|ty| ty.contains(&is_users));
            if !is_known && !program.library.is_fn_trait(trait_.id) {
                return Err(Refusal::HigherRankedImpl.at(item.at));
            }
        }
        Ok(())
    }

    fn match_impl(&mut self, id: ItemId, declared: &TraitRef, wanted: &TraitRef, at: Loc) -> Result<Option<Args>> {
        let args = self.fresh_args(id);
        let declared = declared.args.iter().map(|ty| self.normalize(&ty.substitute(&args), at));
        let declared = declared.collect::<Result<Vec<_>>>()?;
        Ok(self.table.unify_all(&declared, &wanted.args).then_some(args))
    }

    /// A quick test that fails only if a declared type cannot be made the wanted one.
    pub(crate) fn may_match(&self, declared: &Ty, wanted: &Ty) -> bool {
        match (declared, self.table.shallow(wanted)) {
            (Ty::Param(_) | Ty::App(Head::Projection(_), _), _) | (_, Ty::Var(_)) => true,
            (Ty::App(head, a), Ty::App(other, b)) => head == other && self.may_match_all(a, b),
            (declared, wanted) => declared == wanted,
        }
    }

    fn may_match_all(&self, declared: &[Ty], wanted: &[Ty]) -> bool {
        declared.len() == wanted.len() && declared.iter().zip(wanted).all(|(a, b)| self.may_match(a, b))
    }
}

impl Program {
    /// Replaces the associated and opaque types in a type that has no generic parameters.
    pub(crate) fn concrete(&self, ty: Ty, at: Loc) -> Result<Ty> {
        if !ty.contains(&|ty| matches!(ty.head(), Some(Head::Projection(_) | Head::Opaque(_)))) {
            return Ok(ty);
        }
        self.concrete.get(&ty, at, || {
            let mut solver = Solver::concrete(self);
            let normal = solver.normalize(&ty, at)?;
            solver.solve()?;
            Ok(solver.table.resolve(&normal))
        })
    }

    /// Gives the function or constant that a trait's member stands for with these concrete arguments. Any other item
    /// stands for itself.
    pub(crate) fn instance(&self, member: ItemId, args: Args, at: Loc) -> Result<(ItemId, Args)> {
        let Some(id) = self.trait_of(member) else { return Ok((member, args)) };
        self.instances.get(&(member, args.clone()), at, || {
            let (trait_args, own_args) = args.split_at(self.generic_count(id));
            let (mut solver, trait_) = (Solver::concrete(self), TraitRef { id, args: trait_args.into() });
            let Choice::One(Chosen { source, .. }) = solver.choose(&trait_, at)? else {
                return Err(solver.not_implemented(&trait_, at));
            };
            solver.solve()?;
            solver.check_usable(&source, solver.unproven.as_ref(), at)?;
            let Source::Impl(impl_, impl_args) = source else { return Err(solver.not_implemented(&trait_, at)) };
            Ok(match self.member(impl_, &self.item(member).name) {
                Some(own) => (own, impl_args.iter().chain(own_args).map(|ty| solver.table.resolve(ty)).collect()),
                None => (member, args.clone()),
            })
        })
    }
}
