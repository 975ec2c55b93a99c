//! The claims that each path which leads out of a unit means the item that was linked.

use rustc_hash::FxHashMap;

use super::{
    Claimer, Constructor, Meaning, NameClaim,
    spell::{Speller, library_path},
};
use crate::front::{
    error::{Refusal, Result},
    resolve::{
        program::{ItemId, Program, Target},
        visibility::Access,
    },
    syntax::{
        ast::{GenericArgs, ItemIndex, ItemKind, Link, Namespace, Reach, Root, Type, Variant},
        crate_macros::has_core_macros,
    },
    types::{
        decision::Fallback,
        signature::{Omitted, Reader},
        ty::{Head, Ty},
    },
};

type ClaimsByItem = FxHashMap<ItemIndex, Vec<NameClaim>>;

impl Claimer<'_> {
    /// Gives the claims that can stand anywhere, and those that need the generic parameters of an owner.
    ///
    /// A generic function is confirmed wherever it is used. So is every value of a generic type.
    pub(super) fn name_claims(&self) -> Result<(Vec<NameClaim>, ClaimsByItem)> {
        let (mut standalone, mut in_owners) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        let targets = &self.program.unit(self.id(ItemIndex(0))).targets;
        for ((link, target), number) in self.unit.links.iter().zip(targets).zip(0..) {
            let Some(target) = target.filter(|_| !link.is_into_std()) else { continue };
            let meanings = match self.program.needs_arguments(target.item) {
                true => self.at_mentions(link, number, target.item)?,
                false => Vec::from_iter(self.meaning(link, target).map(|meaning| (None, meaning))),
            };
            for (owner, meaning) in meanings {
                let claims = owner.map_or(&mut standalone, |owner| in_owners.entry(owner).or_default());
                claims.push(NameClaim { written: link.into(), meaning });
            }
        }
        Ok((standalone, in_owners))
    }

    /// Guesses from the source whether the unit's `panic!` is core's macro.
    pub(super) fn has_core_panic(&self) -> bool {
        if !self.unit.built_ins.iter().any(|it| &*it.name == "panic") {
            return false;
        }
        let start = self.program.start_of(self.id(ItemIndex(0)));
        match self.program.source_scopes.import_of(start, "panic") {
            Some(path) => path.iter().any(|segment| segment == "core"),
            None => has_core_macros(),
        }
    }

    /// Refuses a link to a private item that has a namesake. An import may have meant that one, and left the name free in this
    /// item's namespace, so rustc need not report anything.
    pub(super) fn check_namesakes(&self) -> Result<()> {
        let (program, user) = (self.program, self.id(ItemIndex(0)));
        for (link, target) in self.unit.links.iter().zip(&program.unit(user).targets) {
            let Some(Target { item: id, .. }) = target.filter(|it| !program.is_library(it.item)) else { continue };
            let item = program.item(id);
            let namesakes =
                program.unit(id).unit.items.iter().filter(|it| it.name == item.name && it.reach != Reach::Inner);
            if program.privacy(&item.visibility, id, user) == Access::No && namesakes.count() > 1 {
                return Err(Refusal::PrivateNamesake(item.name.to_string()).at(link.at));
            }
        }
        Ok(())
    }

    fn meaning(&self, link: &Link, target: Target) -> Option<Meaning> {
        let (program, id) = (self.program, target.item);
        let (item, is_generic) = (program.item(id), program.generic_count(id) > 0);
        if let Some(entry) = program.library.entry_of(target) {
            let path = library_path(entry);
            return match &*item.kind {
                ItemKind::Fn(_) => (!is_generic).then_some(Meaning::LibraryFunction(path)),
                ItemKind::Const { .. } if path.starts_with("::core") => Some(Meaning::StdConstant(path)),
                _ => Some(Meaning::LibraryItem(path)),
            };
        }
        let identity = program.unit(id).unit.identity;
        match &*item.kind {
            // rustc refuses the path itself.
            _ if program.privacy(&item.visibility, id, self.id(ItemIndex(0))) == Access::No => None,
            ItemKind::Const { .. } if link.namespace != Some(Namespace::Type) => self.constant_meaning(link, id),
            ItemKind::Const { .. } => None,
            ItemKind::Fn(_) | ItemKind::Adt(_) | ItemKind::Alias(_) if link.is_optional => None,
            ItemKind::Fn(_) => (!is_generic).then(|| Meaning::Function(identity.id_of(&item.name))),
            ItemKind::Trait(_) => Some(Meaning::Trait { method: identity.trait_method(&item.name) }),
            _ => self.with_args(link, id, &[], 0, &Speller::new(program, None, None)),
        }
    }

    /// The claims for an item's mentions, each with its owner if it needs one. One shows which trait a name means, but
    /// an alias may be the type with some arguments and not with others. A mention whose arguments have no name is
    /// confirmed for any arguments, or by a witness, or by what it is used for, or else refused.
    fn at_mentions(&self, link: &Link, number: u32, id: ItemId) -> Result<Vec<(Option<ItemIndex>, Meaning)>> {
        let program = self.program;
        let mentions: Vec<_> = program.mentions.borrow().iter().filter(|it| it.link == number).cloned().collect();
        let anywhere = mentions.iter().map(|it| (None, it));
        let mut owned: Vec<_> = (mentions.iter())
            .filter_map(|it| Some((program.ancestry(it.context).find(|&it| self.can_name_parameters(it))?, it)))
            .collect();
        // A function has a body to hold it already.
        owned.sort_by_key(|(owner, _)| program.function(*owner).is_none());
        let (mut claims, mut claimed) = (Vec::new(), Vec::new());
        let is_trait = matches!(program.kind(id), ItemKind::Trait(_));
        for (owner, mention) in anywhere.chain(owned.into_iter().map(|(owner, it)| (Some(owner), it))) {
            if is_trait && !claims.is_empty() || claimed.contains(&(&mention.args, mention.given)) {
                continue;
            }
            let speller = Speller::of_mentions(program, owner);
            if let Some(Some(meaning)) = speller.whole(|it| self.with_args(link, id, &mention.args, mention.given, it))
            {
                claims.push((owner.map(|it: ItemId| it.index), meaning));
                claimed.push((&mention.args, mention.given));
            }
        }
        if is_trait && mentions.is_empty() {
            claims.extend(self.with_any_args(link, id, program.generic_count(id)).map(|meaning| (None, meaning)));
        }
        let mut general = Vec::new();
        for mention in mentions.iter().filter(|it| !claimed.contains(&(&it.args, it.given))) {
            // An alias is confirmed where it is used.
            let is_in_alias = matches!(program.kind(mention.context), ItemKind::Alias(_))
                && program.parent(mention.context).is_none();
            if is_in_alias || is_trait && !claims.is_empty() || general.contains(&mention.given) {
                continue;
            }
            if let Some(meaning) = self.with_any_args(link, id, mention.given) {
                claims.push((None, meaning));
                general.push(mention.given);
            } else if mention.fallback == Fallback::Witness && !matches!(program.kind(id), ItemKind::Alias(_)) {
                let name = program.item(id).name.clone();
                let (witness, module) = (program.unit(id).unit.identity.witness(&name), self.module_of(link));
                claims.push((None, Meaning::Witnessed { witness, name, module }));
                break;
            } else if mention.fallback != Fallback::Uses {
                return Err(Refusal::UnconfirmedName(program.item(id).name.to_string()).at(link.at));
            }
        }
        Ok(claims)
    }

    /// Tells whether an item is an owner whose checks have its generic parameters. Those of an alias or a trait do not.
    fn can_name_parameters(&self, id: ItemId) -> bool {
        self.owners.contains(&id.index) && !matches!(self.program.kind(id), ItemKind::Alias(_) | ItemKind::Trait(_))
    }

    /// The claim that holds whatever the first `given` arguments are. There is none if they must meet a bound.
    fn with_any_args(&self, link: &Link, id: ItemId, given: usize) -> Option<Meaning> {
        let (program, item) = (self.program, self.program.item(id));
        let may_need_bounds = |ty: &Ty| match ty.head() {
            Some(Head::Adt(id)) => program.has_bounds(id),
            head => matches!(head, Some(Head::Projection(_))),
        };
        let known = program.identity(id)[..given].to_vec();
        let mut reader = Reader::new(program, id, None);
        let args = reader.args(id, known, &GenericArgs::default(), Omitted::Default, item.at).ok()?;
        let is_free = match &*item.kind {
            ItemKind::Trait(_) => !program.has_conditions(id),
            _ => !program.signature(id).ok()?.output.substitute(&args).contains(&may_need_bounds),
        };
        let speller = is_free.then(|| Speller::numbered(program))?;
        let (params, meaning) =
            speller.whole(|it| (it.declare(id, given), self.with_args(link, id, &args, given, it)))?;
        Some(Meaning::ForAll { params, meaning: Box::new(meaning?) })
    }

    fn with_args(&self, link: &Link, id: ItemId, args: &[Ty], given: usize, speller: &Speller<'_>) -> Option<Meaning> {
        let (program, item) = (self.program, self.program.item(id));
        let (ty, constructor) = match &*item.kind {
            ItemKind::Trait(_) => {
                let method = program.unit(id).unit.identity.trait_method(&item.name);
                return Some(Meaning::GenericTrait { method, args: speller.args(id, args) });
            }
            ItemKind::Adt(adt) => {
                let form = |it: &Variant| if it.is_unit { Constructor::Unit } else { Constructor::Tuple };
                let constructor = adt.variants.first().filter(|_| link.is_value() && !adt.is_enum).map(form);
                (Ty::App(Head::Adt(id), args.into()), constructor)
            }
            _ => {
                let ty = program.signature(id).ok()?.output.substitute(args);
                let is_concrete = !ty.contains(&|it| matches!(it, Ty::Param(_) | Ty::Var(_)));
                (if is_concrete { program.concrete(ty, item.at).ok()? } else { ty }, None)
            }
        };
        let args = (!link.is_value()).then(|| speller.args(id, &args[..given]));
        Some(Meaning::Type { ty: speller.ty(&ty), args, constructor })
    }
}

impl Program {
    /// Tells whether the item is a type or a trait of the user's that cannot be mentioned without arguments that suit it.
    fn needs_arguments(&self, id: ItemId) -> bool {
        let generics = &self.item(id).generics;
        match self.kind(id) {
            _ if self.is_library(id) => false,
            ItemKind::Adt(_) | ItemKind::Alias(_) => !generics.params.is_empty(),
            ItemKind::Trait(_) => generics.params.len() > 1 || self.has_conditions(id),
            _ => false,
        }
    }

    /// Tells whether the item is a trait of the user's that has lifetimes, or bounds other than its supertraits.
    pub(super) fn has_conditions(&self, id: ItemId) -> bool {
        let generics = &self.item(id).generics;
        let is_self =
            |ty: &Type| matches!(ty, Type::Path(it) if matches!(it.root, Root::Generic(0)) && it.rest.is_empty());
        !self.is_library(id) && (generics.has_lifetimes || !generics.predicates.iter().all(|it| is_self(&it.0)))
    }
}
