//! The traits without members: which types the language gives each, as far as we can see.

use super::{Choice, Chosen, Solver, Source};
use crate::{
    front::{
        error::{Refusal, Result},
        library::Lang,
        resolve::program::{ItemId, Program},
        syntax::ast::ItemKind,
        types::{
            ty::{Head, Mutability, Predicate, Prim, TraitRef, Ty},
            unify::VarKind,
        },
    },
    source::Loc,
};

/// The library's traits that have `Sized` as a supertrait in std.
const SIZED_TRAITS: [&str; 8] = ["Clone", "Default", "From", "Into", "TryFrom", "TryInto", "Sum", "Product"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Marker {
    Sized,
    Copy,
    Send,
    Sync,
    Eq,
    Element,
    AtomicNumber,
    /// `FusedIterator` and its like. Coherence lets no impl rely on one of std's types lacking such a trait.
    Promise,
}

/// The rule by which a type has a marker trait.
enum Rule {
    Holds(bool),
    /// The type has the marker if each of these types has.
    Parts(Vec<Ty>),
    /// The type has the marker if this other bound holds.
    Like(TraitRef),
    /// The type has the marker if we see an impl.
    Impl,
}

impl Marker {
    fn named(name: &str) -> Self {
        match name {
            "Sized" => Marker::Sized,
            "Copy" => Marker::Copy,
            "Send" => Marker::Send,
            "Sync" => Marker::Sync,
            "Eq" => Marker::Eq,
            "Element" => Marker::Element,
            "AtomicNumber" => Marker::AtomicNumber,
            _ => Marker::Promise,
        }
    }

    fn is_auto(self) -> bool {
        matches!(self, Marker::Send | Marker::Sync)
    }

    fn holds_for(self, prim: Prim) -> bool {
        let is_float = prim.scalar().is_float();
        match self {
            Marker::Sized | Marker::Copy => prim != Prim::Str,
            Marker::Send | Marker::Sync => true,
            Marker::Eq => !is_float,
            Marker::Element => !matches!(prim, Prim::Char | Prim::Str),
            Marker::AtomicNumber => is_float || prim.is_int() && prim.scalar().bits() <= 64,
            Marker::Promise => false,
        }
    }
}

impl Solver<'_> {
    /// Chooses the source of a marker trait that no bound in scope gives the type.
    pub(super) fn choose_marker(&mut self, trait_: &TraitRef, at: Loc) -> Result<Choice<Source>> {
        let marker = Marker::named(&self.program.item(trait_.id).name);
        let needed = match self.rule(marker, trait_, at)? {
            Rule::Holds(false) => return Ok(Choice::None),
            Rule::Holds(true) => return Ok(Choice::One(Source::BuiltIn)),
            Rule::Impl => return self.choose_impl(trait_, at),
            Rule::Like(other) => vec![other],
            Rule::Parts(parts) => parts.into_iter().map(|ty| TraitRef { id: trait_.id, args: [ty].into() }).collect(),
        };
        if marker.is_auto() {
            // A type that refers to itself has an auto trait unless another of its parts lacks that.
            self.remember(trait_, Chosen { source: Source::BuiltIn, unproven: None });
        }
        self.require(&Vec::from_iter(needed.into_iter().map(Predicate::Implements)), &[], at)?;
        Ok(Choice::One(Source::BuiltIn))
    }

    fn rule(&mut self, marker: Marker, trait_: &TraitRef, at: Loc) -> Result<Rule> {
        let (program, ty) = (self.program, self.table.shallow(&trait_.args[0]).clone());
        let (head, args) = match &ty {
            Ty::Prim(prim) => return Ok(Rule::Holds(marker.holds_for(*prim))),
            Ty::Var(_) if self.table.var_kind(&ty) == Some(VarKind::Float) => {
                return Ok(Rule::Holds(marker.holds_for(Prim::F64)));
            }
            Ty::Var(_) => return Ok(Rule::Holds(marker.holds_for(Prim::I32))),
            Ty::Never | Ty::Const(_) => return Ok(Rule::Holds(true)),
            Ty::Param(_) | Ty::App(Head::Projection(_) | Head::Opaque(_), _) => {
                return self.holds_for_placeholder(marker, &ty, at).map(Rule::Holds);
            }
            Ty::App(head, args) => (*head, args),
        };
        let first = || Rule::Parts(vec![args[0].clone()]);
        Ok(match (marker, head) {
            (_, Head::Adt(id)) => self.adt_rule(marker, trait_, id, args)?,
            (Marker::Sized, Head::Tuple) => Rule::Parts(Vec::from_iter(args.last().cloned())),
            (Marker::Sized, _) => Rule::Holds(head != Head::Slice),
            (Marker::Element, Head::Array) | (Marker::Promise, Head::Ref(Mutability::Mutable)) => first(),
            (Marker::Element | Marker::AtomicNumber | Marker::Promise, _) => Rule::Holds(false),
            (_, Head::Tuple) => Rule::Parts(args.to_vec()),
            (Marker::Copy, Head::Slice | Head::Ref(Mutability::Mutable)) => Rule::Holds(false),
            (Marker::Copy, Head::Ref(_)) => Rule::Holds(true),
            (Marker::Send, Head::Ref(Mutability::Shared)) => {
                Rule::Like(TraitRef { id: program.library.lang(Lang::Sync), args: args.clone() })
            }
            (_, Head::Array | Head::Slice | Head::Ref(_)) => first(),
            (_, Head::Ptr(_)) => Rule::Holds(!marker.is_auto()),
            (Marker::Eq, _) => Rule::Holds(false),
            _ => Rule::Parts(self.captured_types(&ty)?),
        })
    }

    /// Chooses `Clone` for a closure or a function, which has it if all that it captures has.
    pub(super) fn choose_clone_of_callable(&mut self, trait_: &TraitRef, at: Loc) -> Result<Choice<Source>> {
        let fields = self.captured_types(&self.table.resolve(&trait_.args[0]))?.into_iter();
        let bounds = fields.map(|ty| Predicate::Implements(TraitRef { id: trait_.id, args: [ty].into() }));
        self.require(&Vec::from_iter(bounds), &[], at).map(|()| Choice::One(Source::BuiltIn))
    }

    /// The types of a closure's fields. Like rustc, we know none while its own body is being inferred.
    fn captured_types(&self, callable: &Ty) -> Result<Vec<Ty>> {
        match callable {
            Ty::App(Head::Closure(item, index), args) if self.user != Some(*item) => {
                let captures = &self.program.body(*item)?.closures[*index as usize].captures;
                Ok(captures.iter().map(|capture| capture.field_ty().substitute(&args[2..])).collect())
            }
            Ty::App(Head::Closure(item, index), _) if let Some(own) = self.own_closure(*item, *index) => {
                Ok(own.fields.clone())
            }
            _ => Ok(Vec::new()),
        }
    }

    fn adt_rule(&mut self, marker: Marker, trait_: &TraitRef, id: ItemId, args: &[Ty]) -> Result<Rule> {
        let program = self.program;
        if marker == Marker::Sized {
            // A struct is unsized if its last field is.
            let (signature, can_be_unsized) =
                (program.signature(id)?, !program.is_library(id) && !program.adt(id).is_enum);
            let last = signature.inputs.last().filter(|ty| can_be_unsized && !program.is_declared_sized(ty, id));
            return Ok(Rule::Parts(last.iter().map(|ty| ty.substitute(args)).collect()));
        }
        if program.is_library(id) {
            return Ok(match (marker, &*program.item(id).name) {
                (Marker::Copy, _) => Rule::Impl,
                (Marker::Promise, _) | (Marker::Eq, "PhantomData") => Rule::Holds(true),
                (Marker::Send | Marker::Sync | Marker::Eq, _) | (Marker::Element, "Complex") => {
                    Rule::Parts(args.to_vec())
                }
                _ => Rule::Holds(false),
            });
        }
        if !marker.is_auto() || program.has_impl(trait_.id, id) {
            return Ok(Rule::Impl);
        }
        // An impl that we cannot see, for other arguments, would turn the rule off. Every `Element` has both traits.
        let element = TraitRef { id: program.library.lang(Lang::Element), args: trait_.args.clone() };
        if self.user.is_none() && !args.is_empty() && !self.may_implement(element) {
            let (ty, trait_) = (self.show(&trait_.args[0]), program.item(trait_.id).name.to_string());
            return Err(Refusal::UnconfirmedAutoTrait { ty, trait_ }.at(program.item(id).at));
        }
        Ok(Rule::Parts(program.signature(id)?.inputs.iter().map(|ty| ty.substitute(args)).collect()))
    }

    /// Whether a generic parameter, an associated type or an opaque type has a marker that none of its bounds names.
    fn holds_for_placeholder(&mut self, marker: Marker, ty: &Ty, at: Loc) -> Result<bool> {
        let program = self.program;
        // The library leaves markers out of its bounds.
        let Some(user) = self.user.filter(|&user| !program.is_library(user)) else { return Ok(true) };
        if marker != Marker::Sized {
            // An opaque type has the auto traits of the type that it hides, which is checked once that is known.
            // A proof about the final types cannot wait for that.
            return Ok(marker.is_auto() && self.closures.is_none() && matches!(ty.head(), Some(Head::Opaque(_))));
        }
        let library_name = |id| program.is_library(id).then(|| &*program.item(id).name);
        let implies_sized = |bound: &TraitRef| {
            bound.args[0] == *ty && library_name(bound.id).is_some_and(|name| SIZED_TRAITS.contains(&name))
        };
        Ok(program.is_declared_sized(ty, user)
            || self.bounds_of(ty, at)?.iter().any(|it| implies_sized(it.trait_ref())))
    }
}

impl Program {
    /// Whether we see an impl of the trait for this struct or enum of the user's, with any arguments.
    pub(crate) fn has_impl(&self, trait_: ItemId, adt: ItemId) -> bool {
        let is_for_it = |impl_| self.header(impl_).is_ok_and(|it| it.self_ty.head() == Some(Head::Adt(adt)));
        self.impls_of(trait_, &Ty::App(Head::Adt(adt), self.identity(adt)), None).any(is_for_it)
    }

    /// Whether the type is a generic parameter of `owner`, an associated type or an opaque type, and lacks `?Sized`.
    fn is_declared_sized(&self, ty: &Ty, owner: ItemId) -> bool {
        match ty {
            Ty::Param(index) => self.generic_param(owner, *index).is_none_or(|(_, param)| param.is_sized),
            Ty::App(Head::Projection(id) | Head::Opaque(id), _) => {
                matches!(self.kind(*id), ItemKind::Projection(promise) | ItemKind::Opaque(promise) if promise.is_sized)
            }
            _ => false,
        }
    }

    /// The `Sized` bounds that a user's impl has without writing them. Those of other items choose nothing.
    pub(crate) fn implicit_bounds(&self, id: ItemId) -> Vec<Predicate> {
        if self.is_library(id) || !matches!(self.kind(id), ItemKind::Impl { .. }) {
            return Vec::new();
        }
        let sized = self.item(id).generics.params.iter().zip(0..).filter(|(param, _)| param.is_sized);
        let bound = |index| TraitRef { id: self.library.lang(Lang::Sized), args: [Ty::Param(index)].into() };
        sized.map(|(_, index)| Predicate::Implements(bound(index))).collect()
    }
}
