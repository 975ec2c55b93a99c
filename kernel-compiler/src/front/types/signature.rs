//! What items declare, as types: signatures, fields, bounds and impl headers. Associated types are left as written.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{
    decision::Fallback,
    ty::{Args, Head, Predicate, TraitRef, Ty},
    unify::{Table, VarKind},
};
use crate::{
    front::{
        error::{Expected, Refusal, Result, TypeError},
        lower,
        resolve::program::{ItemId, Program},
        syntax::ast::{self, GenericArgs, ItemKind, Path, Root, Type},
    },
    source::Loc,
};

/// The deepest hierarchy of supertraits. The limit also ends the search in a cyclic one.
const MAX_SUPERTRAIT_DEPTH: usize = 128;

/// The input and output types of a function. A constant has only an output, and so has an alias.
#[derive(Debug)]
pub(crate) struct Signature {
    pub(crate) inputs: Vec<Ty>,
    pub(crate) output: Ty,
}

#[derive(Debug)]
pub(crate) struct ImplHeader {
    pub(crate) self_ty: Ty,
    pub(crate) trait_: Option<TraitRef>,
}

impl Program {
    pub(crate) fn signature(&self, id: ItemId) -> Result<Rc<Signature>> {
        let at = self.item(id).at;
        self.units_of(id).signatures.get(&id, at, || {
            let (inputs, output): (Vec<&Type>, _) = match self.kind(id) {
                ItemKind::Fn(function) => (function.inputs.iter().collect(), Some(&function.output)),
                ItemKind::Const { ty, .. } | ItemKind::Alias(ty) => (Vec::new(), Some(ty)),
                // Every variant's fields, one after the other.
                ItemKind::Adt(adt) => (adt.variants.iter().flat_map(|it| &it.fields).map(|it| &it.1).collect(), None),
                _ => return Err(Expected::Value.at(at)),
            };
            // The host makes a kernel's arguments.
            let is_kernel = self.unit(id).unit.kernel.as_ref().is_some_and(|it| it.item == id.index);
            let is_about_values = !is_kernel && matches!(self.kind(id), ItemKind::Fn(_) | ItemKind::Const { .. });
            let mut reader =
                Reader::new(self, id, None).or_else(if is_about_values { Fallback::Uses } else { Fallback::None });
            let inputs = inputs.into_iter().map(|ty| reader.ty(ty)).collect::<Result<_>>()?;
            let output = output.map_or_else(|| Ok(Ty::App(Head::Adt(id), self.identity(id))), |ty| reader.ty(ty))?;
            Ok(Rc::new(Signature { inputs, output }))
        })
    }

    /// The types of one variant's fields, for these arguments.
    pub(crate) fn fields(&self, adt: ItemId, variant: u32, args: &[Ty]) -> Result<Vec<Ty>> {
        let (before, rest) = self.adt(adt).variants.split_at(variant as usize);
        let first = before.iter().map(|it| it.fields.len()).sum::<usize>();
        Ok(self.signature(adt)?.inputs[first..][..rest[0].fields.len()].iter().map(|ty| ty.substitute(args)).collect())
    }

    pub(crate) fn header(&self, id: ItemId) -> Result<Rc<ImplHeader>> {
        let at = self.item(id).at;
        self.units_of(id).headers.get(&id, at, || {
            let ItemKind::Impl { trait_, self_ty } = self.kind(id) else { return Err(Expected::Type.at(at)) };
            let mut reader = Reader::new(self, id, None);
            let self_ty = reader.ty(self_ty)?;
            let mut reader = reader.or_else(Fallback::Witness);
            let trait_ = trait_.as_ref().map(|path| reader.trait_ref(path, self_ty.clone())).transpose()?;
            Ok(Rc::new(ImplHeader { self_ty, trait_ }))
        })
    }

    /// What the item itself requires of its arguments. For an associated or opaque type, what it promises.
    pub(crate) fn predicates(&self, id: ItemId) -> Result<Rc<[Predicate]>> {
        let item = self.item(id);
        self.units_of(id).predicates.get(&id, item.at, || {
            let (mut reader, mut predicates) = (Reader::new(self, id, None).or_else(Fallback::Witness), Vec::new());
            let (head, bounds) = match &*item.kind {
                ItemKind::Projection(promise) => (Head::Projection(id), &promise.bounds[..]),
                ItemKind::Opaque(promise) => (Head::Opaque(id), &promise.bounds[..]),
                _ => (Head::Tuple, &[][..]),
            };
            for bound in bounds {
                reader.bound(bound, Ty::App(head, self.identity(id)), &mut predicates)?;
            }
            // A trait's `where Self::Name: Bound` says the same as `type Name: Bound`.
            if let (Head::Projection(_), Some(trait_)) = (head, self.parent(id)) {
                let own = Ty::App(head, self.identity(id));
                let is_it = |ty: &Type| {
                    Reader::new(self, trait_, None).or_else(Fallback::Witness).ty(ty).is_ok_and(|ty| ty == own)
                };
                for (_, bound) in self.item(trait_).generics.predicates.iter().filter(|(ty, _)| is_it(ty)) {
                    reader.bound(bound, Ty::App(head, self.identity(id)), &mut predicates)?;
                }
            }
            for (ty, bound) in &item.generics.predicates {
                let ty = reader.ty(ty)?;
                reader.bound(bound, ty, &mut predicates)?;
            }
            predicates.extend(self.implicit_bounds(id));
            Ok(predicates.into())
        })
    }

    /// What a use of the item requires, and so what its body may assume.
    pub(crate) fn requirements(&self, id: ItemId) -> Result<Vec<Predicate>> {
        let mut all = Vec::new();
        for owner in self.ancestry(id) {
            match self.kind(owner) {
                ItemKind::Trait(_) => {
                    all.push(Predicate::Implements(TraitRef { id: owner, args: self.identity(owner) }));
                    // Its supertraits follow from that, but not the bounds on its other parameters.
                    let declared = self.predicates(owner)?;
                    all.extend(declared.iter().filter(|it| it.trait_ref().args[0] != Ty::Param(0)).cloned());
                }
                _ => all.extend(self.predicates(owner)?.iter().cloned()),
            }
        }
        Ok(all)
    }

    /// Adds what the predicates imply through supertraits.
    pub(crate) fn elaborate(&self, predicates: impl IntoIterator<Item = Predicate>) -> Result<Vec<Predicate>> {
        /// The most implied predicates, which is far more than any real hierarchy has. A cyclic one is rustc's to
        /// report.
        const LIMIT: usize = 1024;
        let (mut all, mut queue) = (Vec::new(), predicates.into_iter().collect::<std::collections::VecDeque<_>>());
        while let Some(predicate) = queue.pop_front().filter(|_| all.len() < LIMIT) {
            if all.contains(&predicate) {
                continue;
            }
            if let Predicate::Implements(trait_) = &predicate {
                let declared = self.predicates(trait_.id)?;
                let supertraits = declared.iter().filter(|it| it.trait_ref().args[0] == Ty::Param(0));
                queue.extend(supertraits.map(|it| it.substitute(&trait_.args)));
            }
            all.push(predicate);
        }
        Ok(all)
    }

    /// The bounds on a generic parameter, each with the item that it is written in.
    fn bounds_on(&self, user: ItemId, param: u32) -> impl Iterator<Item = (ItemId, &Path)> {
        self.ancestry(user).flat_map(move |owner| {
            self.item(owner).generics.predicates.iter().filter_map(move |(ty, bound)| match ty {
                Type::Path(it) if matches!(it.root, Root::Generic(index) if index == param) && it.rest.is_empty() => {
                    Some((owner, bound))
                }
                _ => None,
            })
        })
    }

    /// Whether the trait or a supertrait has this associated type. It reads no types, so a bound may mention its own result.
    fn inherits(&self, trait_: ItemId, name: &str) -> bool {
        let (mut seen, mut queue) = (FxHashSet::default(), vec![trait_]);
        while let Some(trait_) = queue.pop() {
            if self.type_member(trait_, name).is_some() {
                return true;
            }
            let parents = self.bounds_on(trait_, 0).filter_map(|(_, bound)| self.root(bound, trait_));
            queue.extend(parents.map(|it| it.item).filter(|&parent| seen.insert(parent)));
        }
        false
    }

    /// An associated type of the trait or of a supertrait.
    fn inherited_member(&self, mut trait_: TraitRef, name: &str) -> Result<Option<(TraitRef, ItemId)>> {
        for _ in 0..MAX_SUPERTRAIT_DEPTH {
            let id = trait_.id;
            if let Some(member) = self.type_member(id, name) {
                return Ok(Some((trait_, member)));
            }
            let has_it = |bound: &&Path| self.root(bound, id).is_some_and(|it| self.inherits(it.item, name));
            let Some(bound) = self.bounds_on(id, 0).map(|it| it.1).find(has_it) else { return Ok(None) };
            trait_ = Reader::new(self, id, None)
                .or_else(Fallback::Witness)
                .trait_ref(bound, Ty::Param(0))?
                .substitute(&trait_.args);
        }
        Err(Refusal::DefinitionDepth(MAX_SUPERTRAIT_DEPTH).at(self.item(trait_.id).at))
    }
}

/// What becomes of generic arguments that are not written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Omitted {
    Default,
    /// The arguments are inferred, as in an expression that writes none of them.
    Inferred,
}

/// Reads the types that are written in one item.
pub(crate) struct Reader<'a> {
    program: &'a Program,
    item: ItemId,
    /// The inference table, if the types are in a body, where they may be left out.
    table: Option<&'a mut Table>,
    depth: u32,
    fallback: Fallback,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(program: &'a Program, item: ItemId, table: Option<&'a mut Table>) -> Self {
        Self { program, item, table, depth: 0, fallback: Fallback::None }
    }

    /// Says what confirms the types' names where no claim about them can be stated.
    pub(crate) fn or_else(self, fallback: Fallback) -> Self {
        Self { fallback, ..self }
    }

    pub(crate) fn ty(&mut self, ty: &Type) -> Result<Ty> {
        Ok(match ty {
            Type::Infer => self.unknown(self.program.item(self.item).at)?,
            Type::Never => Ty::Never,
            Type::Path(path) => self.path(path, path.rest.len(), Omitted::Default)?,
            Type::Tuple(fields) => Ty::App(Head::Tuple, fields.iter().map(|ty| self.ty(ty)).collect::<Result<_>>()?),
            Type::Array(element, len) => Ty::array(self.ty(element)?, self.const_arg(len, Ty::USIZE)?),
            Type::Slice(element) => self.ty(element)?.wrapped(Head::Slice),
            Type::Ref(mutability, pointee) => self.ty(pointee)?.wrapped(Head::Ref(*mutability)),
            Type::Ptr(mutability, pointee) => self.ty(pointee)?.wrapped(Head::Ptr(*mutability)),
            Type::Opaque(index) => {
                let id = self.item.sibling(*index);
                Ty::App(Head::Opaque(id), self.program.identity(id))
            }
            Type::Literal(_) | Type::Const(_) => self.const_arg(ty, Ty::USIZE)?,
        })
    }

    pub(crate) fn const_arg(&mut self, value: &Type, ty: Ty) -> Result<Ty> {
        let constant = match value {
            Type::Literal(value) => return Ok(Ty::Const(*value)),
            Type::Const(index) => self.item.sibling(*index),
            Type::Path(path) => match self.program.root(path, self.item) {
                Some(target) => target.item,
                None => return self.ty(value),
            },
            _ => return self.ty(value),
        };
        self.program.constant_types.borrow_mut().insert(constant, ty.clone());
        lower::evaluate_integer(self.program, constant, ty).map(Ty::Const)
    }

    /// Reads the defaults of the item's generic parameters, so that the names and constants in them are known.
    pub(crate) fn read_defaults(&mut self) -> Result<()> {
        for param in &self.program.item(self.item).generics.params {
            match (&param.default, &param.const_ty) {
                (Some(default), Some(ty)) => _ = self.ty(ty).and_then(|ty| self.const_arg(default, ty))?,
                (Some(default), None) => _ = self.ty(default)?,
                (None, _) => {}
            }
        }
        Ok(())
    }

    fn unknown(&mut self, at: Loc) -> Result<Ty> {
        Ok(self.table.as_mut().ok_or_else(|| TypeError::Unknown.at(at))?.fresh(VarKind::Any))
    }

    /// The type that a path's root and its first `len` further segments name.
    pub(crate) fn path(&mut self, path: &Path, len: usize, omitted: Omitted) -> Result<Ty> {
        let mut rest = path.rest[..len].iter();
        let mut ty = match &path.root {
            Root::Prim(prim) => Ty::Prim(*prim),
            Root::Generic(index) => Ty::Param(*index),
            Root::Each(index) => Ty::Prim(self.program.item(self.item).each[*index as usize]),
            Root::SelfType => self.self_type(path.at)?,
            Root::Qualified(ty, None) => self.ty(ty)?,
            Root::Qualified(ty, Some(trait_)) => {
                let self_ty = self.ty(ty)?;
                let trait_ = self.trait_ref(trait_, self_ty.clone())?;
                let segment = rest.next().ok_or_else(|| Expected::Type.at(path.at))?;
                self.projection(Some(trait_), &self_ty, segment)?
            }
            Root::Item(_) | Root::Link(_) => self.named_type(path, omitted)?,
        };
        for segment in rest {
            let trait_ = self.trait_with(&ty, matches!(path.root, Root::SelfType), segment)?;
            ty = self.projection(trait_, &ty, segment)?;
        }
        Ok(ty)
    }

    fn named_type(&mut self, path: &Path, omitted: Omitted) -> Result<Ty> {
        let id = self.program.root(path, self.item).ok_or_else(|| Expected::Type.at(path.at))?.item;
        let ty = match self.program.kind(id) {
            kind @ (ItemKind::Adt(_) | ItemKind::Alias(_)) => {
                let args = self.args(id, Vec::new(), &path.args, omitted, path.at)?;
                let uses_defaults = omitted == Omitted::Default || !path.args.types.is_empty();
                let given = if uses_defaults { path.args.types.len() } else { args.len() };
                let ty = match kind {
                    ItemKind::Adt(_) => Ty::App(Head::Adt(id), args.clone()),
                    _ => self.program.signature(id)?.output.substitute(&args),
                };
                let fallback = match ty.head() {
                    // A path in an expression or a pattern either starts a lookup, or makes or matches a value.
                    Some(Head::Adt(adt)) if omitted == Omitted::Inferred && self.program.has_bounds(adt) => {
                        let is_lookup = !path.rest.is_empty() && !self.program.adt(adt).is_enum;
                        if is_lookup { Fallback::Uses } else { Fallback::Witness }
                    }
                    Some(Head::Adt(_)) => self.fallback,
                    _ => Fallback::None,
                };
                self.program.note_mention(path, self.item, &args, given, fallback);
                if let ItemKind::Alias(_) = kind {
                    self.program.repeat_mentions(id, self.item, &args, fallback);
                }
                ty
            }
            _ => return Err(Expected::Type.at(path.at)),
        };
        // An alias or a default may repeat its arguments.
        self.table.as_deref().unwrap_or(&Table::default()).check_size(&ty, path.at)?;
        Ok(ty)
    }

    /// The enclosing impl's or definition's type.
    fn self_type(&mut self, at: Loc) -> Result<Ty> {
        for owner in self.program.ancestry(self.item) {
            match self.program.kind(owner) {
                ItemKind::Impl { self_ty, .. } => return self.within(owner, at, |reader| reader.ty(self_ty)),
                ItemKind::Adt(_) => return Ok(Ty::App(Head::Adt(owner), self.program.identity(owner))),
                _ => {}
            }
        }
        Err(Expected::Type.at(at))
    }

    /// Reads something that is written in another item.
    fn within<T>(&self, item: ItemId, at: Loc, read: impl FnOnce(&mut Reader<'_>) -> Result<T>) -> Result<T> {
        if self.depth > 32 {
            return Err(Expected::Acyclic.at(at));
        }
        read(&mut Reader { program: self.program, item, table: None, depth: self.depth + 1, fallback: Fallback::Uses })
    }

    /// The bound that gives `T::Name` its meaning. An impl's own trait does so only if `T` is written as `Self`.
    fn trait_with(&mut self, ty: &Ty, is_self: bool, segment: &ast::Segment) -> Result<Option<TraitRef>> {
        let program = self.program;
        let has_it = |trait_| program.inherits(trait_, &segment.name);
        for owner in program.ancestry(self.item) {
            match program.kind(owner) {
                ItemKind::Trait(_) if *ty == Ty::Param(0) && has_it(owner) => {
                    return Ok(Some(TraitRef { id: owner, args: program.identity(owner) }));
                }
                ItemKind::Impl { trait_: Some(path), .. }
                    if is_self
                        && program.root(path, owner).is_some_and(|it| has_it(it.item))
                        && self.self_type(segment.at)? == *ty =>
                {
                    return self.within(owner, segment.at, |reader| reader.trait_ref(path, ty.clone())).map(Some);
                }
                _ => {}
            }
        }
        let Ty::Param(param) = ty else { return Ok(None) };
        (program.bounds_on(self.item, *param))
            .find(|(owner, bound)| program.root(bound, *owner).is_some_and(|it| has_it(it.item)))
            .map(|(owner, bound)| {
                self.within(owner, segment.at, |reader| {
                    reader.fallback = self.fallback;
                    reader.trait_ref(bound, ty.clone())
                })
            })
            .transpose()
    }

    fn projection(&self, trait_: Option<TraitRef>, ty: &Ty, segment: &ast::Segment) -> Result<Ty> {
        let found = trait_.map(|trait_| self.program.inherited_member(trait_, &segment.name)).transpose()?;
        let (trait_, member) = found.flatten().ok_or_else(|| {
            TypeError::NoMember { name: segment.name.to_string(), ty: self.program.show(ty, Some(self.item)) }
                .at(segment.at)
        })?;
        Ok(Ty::App(Head::Projection(member), trait_.args))
    }

    pub(crate) fn trait_ref(&mut self, path: &Path, self_ty: Ty) -> Result<TraitRef> {
        let id = self.program.root(path, self.item).map(|target| target.item);
        let id = id.filter(|&id| matches!(self.program.kind(id), ItemKind::Trait(_)));
        let id = id.ok_or_else(|| Expected::Trait.at(path.at))?;
        let args = self.args(id, vec![self_ty], &path.args, Omitted::Default, path.at)?;
        self.program.note_mention(path, self.item, &args, args.len(), Fallback::Witness);
        Ok(TraitRef { id, args })
    }

    fn bound(&mut self, path: &Path, self_ty: Ty, predicates: &mut Vec<Predicate>) -> Result<()> {
        let trait_ = self.trait_ref(path, self_ty)?;
        predicates.push(Predicate::Implements(trait_.clone()));
        for (name, ty) in &path.args.bindings {
            let found = self.program.inherited_member(trait_.clone(), name)?;
            let (trait_, member) = found.ok_or_else(|| Expected::Type.at(path.at))?;
            predicates.push(Predicate::Equals { trait_, member, ty: self.ty(ty)? });
        }
        Ok(())
    }

    /// Gives all of an item's generic arguments: those `known` from its parents, then those written, then the rest.
    pub(crate) fn args(
        &mut self,
        id: ItemId,
        mut known: Vec<Ty>,
        written: &GenericArgs,
        omitted: Omitted,
        at: Loc,
    ) -> Result<Args> {
        let generics = &self.program.item(id).generics;
        let params = &generics.params[known.len() - generics.inherited as usize..];
        if written.types.len() > params.len() {
            return Err(Expected::Arguments(params.len()).at(at));
        }
        let uses_defaults = omitted == Omitted::Default || !written.types.is_empty();
        for (position, param) in params.iter().enumerate() {
            let const_ty = param.const_ty.as_ref().map(|ty| self.within(id, at, |reader| reader.ty(ty))).transpose()?;
            let read = |reader: &mut Reader<'_>, arg| match const_ty {
                Some(ty) => reader.const_arg(arg, ty),
                None => reader.ty(arg),
            };
            known.push(match (written.types.get(position), &param.default) {
                (Some(arg), _) => read(self, arg)?,
                (None, Some(default)) if uses_defaults => {
                    self.within(id, at, |it| read(it, default))?.substitute(&known)
                }
                (None, _) => self.unknown(at)?,
            });
        }
        Ok(known.into())
    }
}
