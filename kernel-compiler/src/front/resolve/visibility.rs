//! Decides which fields, members and traits a body can use, by Rust's rules of privacy and of scope.

use std::{cell::OnceCell, ops::Range};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{
    program::{ItemId, Program},
    source_scopes::{Trait, TraitOrigin},
};
use crate::{
    front::syntax::ast::{ItemKind, Name, Path, Site, Visibility},
    source::Loc,
};

/// std's traits that every module has in scope.
const PRELUDE: [&str; 22] = [
    "AsMut",
    "AsRef",
    "Clone",
    "Copy",
    "Default",
    "DoubleEndedIterator",
    "Eq",
    "ExactSizeIterator",
    "Fn",
    "FnMut",
    "FnOnce",
    "From",
    "Into",
    "IntoIterator",
    "Iterator",
    "Ord",
    "PartialEq",
    "PartialOrd",
    "Send",
    "Sync",
    "TryFrom",
    "TryInto",
];

/// Whether a body can use something, as far as the units tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Yes,
    No,
    /// The answer depends on the modules around the units, so rustc has to confirm whatever is assumed.
    Unsure,
}

/// The guesses about a unit's scope that came out as no. They travel with the unit, so that it means the same wherever
/// it is compiled as where rustc confirmed it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Unavailable(pub(crate) Vec<Guess>);

/// The question whether code at `user` can use the item that is named `name` and defined at `definition`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Guess {
    user: Loc,
    definition: Loc,
    name: Name,
}

impl Program {
    /// Whether `user` may use a member, or a field of a struct. `owner` is that member or struct.
    pub(crate) fn privacy(&self, visibility: &Visibility, owner: ItemId, user: ItemId) -> Access {
        if *visibility == Visibility::Public || owner.unit == user.unit || self.is_library(owner) {
            return Access::Yes;
        }
        let (identity, item) = (self.unit(owner).unit.identity, self.item(owner));
        match visibility {
            _ if identity.krate != self.unit(user).unit.identity.krate => Access::No,
            Visibility::Public | Visibility::Crate => Access::Yes,
            _ if item.scope.is_none() && identity.method_visible_as(&item.name, visibility).is_some() => Access::Unsure,
            Visibility::Within(_) => Access::No,
        }
    }

    /// Tells whether `user` could write a struct literal of this type. Nothing confirms it, so no meaning may rest on it.
    pub(crate) fn can_construct(&self, id: ItemId, user: ItemId) -> bool {
        let (adt, krate) = (self.adt(id), |id| self.unit(id).unit.identity.krate);
        let is_visible = |visibility| match (self.privacy(visibility, id, user), visibility) {
            (Access::Unsure, Visibility::Within(path)) => {
                self.source_scopes.is_within(self.start_of(user), self.item(id).at, path)
            }
            (access, _) => access == Access::Yes,
        };
        (!adt.is_non_exhaustive || krate(id) == krate(user))
            && adt.variants.iter().flat_map(|variant| &variant.visibilities).all(is_visible)
    }

    /// Tells whether a trait is in scope at a site of `user`, if its module has std's prelude.
    pub(crate) fn scope(&self, trait_: ItemId, user: ItemId, site: Option<Site>) -> Access {
        if self.is_in_prelude(trait_, user) { Access::Yes } else { self.scope_without_prelude(trait_, user, site) }
    }

    /// Tells whether std's prelude has a trait, in the edition of `user`.
    pub(crate) fn is_in_prelude(&self, trait_: ItemId, user: ItemId) -> bool {
        let name = &*self.item(trait_).name;
        let is_too_new = self.unit(user).unit.is_before_2021 && matches!(name, "TryFrom" | "TryInto");
        self.is_library(trait_) && PRELUDE.contains(&name) && !is_too_new
    }

    /// Tells whether anything but the prelude brings a trait into scope at a site of `user`.
    pub(crate) fn scope_without_prelude(&self, trait_: ItemId, user: ItemId, site: Option<Site>) -> Access {
        let item = self.item(trait_);
        let implements_it =
            |owner| self.header(owner).is_ok_and(|it| it.trait_.as_ref().is_some_and(|it| it.id == trait_));
        let is_impl = |owner: &ItemId| matches!(self.kind(*owner), ItemKind::Impl { .. });
        let imports_it = |(path, block): &(Path, Range<Site>)| {
            site.is_some_and(|site| block.contains(&site)) && self.root(path, user).is_some_and(|it| it.item == trait_)
        };
        match &item.scope {
            _ if self.is_library(user) || self.unit(user).unit.block_imports.iter().any(imports_it) => Access::Yes,
            Some(block) if trait_.unit == user.unit && site.is_some_and(|site| block.contains(&site)) => Access::Yes,
            Some(_) => Access::No,
            None if trait_.unit == user.unit => Access::Yes,
            None if self.ancestry(user).filter(is_impl).any(implements_it) => Access::Yes,
            None => Access::Unsure,
        }
    }

    /// Settles an unsure [`privacy`](Self::privacy).
    pub(crate) fn guess_privacy(&self, visibility: &Visibility, owner: ItemId, user: ItemId, name: &Name) -> bool {
        let (at, definition) = (self.start_of(user), self.item(owner).at);
        let Visibility::Within(path) = visibility else { return true };
        self.guess(user, Guess { user: at, definition, name: name.clone() }, || {
            self.source_scopes.is_within(at, definition, path)
        })
    }

    /// Settles an unsure [`scope`](Self::scope). `at` is the place of the call, if the body has imports of its own.
    pub(crate) fn guess_scope(&self, trait_: ItemId, user: ItemId, at: Option<Loc>) -> bool {
        let (at, item) = (at.unwrap_or_else(|| self.start_of(user)), self.item(trait_));
        self.guess(user, Guess { user: at, definition: item.at, name: item.name.clone() }, || {
            let origin = match self.library.entry(trait_) {
                Some(entry) => TraitOrigin::Library(entry.module_name()),
                None => TraitOrigin::User(item.at),
            };
            self.source_scopes.has_in_scope(at, &Trait { name: &item.name, origin })
        })
    }

    /// A place in the module of the item's unit.
    pub(crate) fn start_of(&self, item: ItemId) -> Loc {
        self.unit(item).unit.items[0].at
    }

    fn guess(&self, user: ItemId, guess: Guess, read_source: impl FnOnce() -> bool) -> bool {
        let mut all = self.unavailable.borrow_mut();
        let Unavailable(refuted) = all.entry(user.unit).or_default();
        if refuted.contains(&guess) {
            return false;
        }
        let holds = !self.is_own(user) || read_source();
        refuted.extend((!holds).then_some(guess));
        holds
    }
}

/// The units that each of the user's units reaches through its links, directly or not.
///
/// A body is inferred anew in every program that uses it. It must find only what it found where rustc confirmed it.
#[derive(Default)]
pub(crate) struct Dependencies {
    first: u32,
    direct: Vec<Vec<u32>>,
    closed: Vec<OnceCell<FxHashSet<u32>>>,
}

impl Dependencies {
    /// Closes the links transitively. `direct` has the units that each links to, starting with the unit numbered
    /// `first`.
    pub(crate) fn new(first: u32, direct: Vec<Vec<u32>>) -> Self {
        Self { first, closed: vec![Default::default(); direct.len()], direct }
    }

    /// Whether a body in the unit `user` knows the items of the unit `other`.
    pub(crate) fn sees(&self, user: u32, other: u32) -> bool {
        other < self.first || other == user || self.closure(user).contains(&other)
    }

    fn closure(&self, user: u32) -> &FxHashSet<u32> {
        self.closed[(user - self.first) as usize].get_or_init(|| {
            let (mut seen, mut queue) = (FxHashSet::default(), vec![user]);
            while let Some(unit) = queue.pop() {
                let direct = self.direct[(unit - self.first) as usize].iter();
                queue.extend(direct.filter(|&&unit| unit >= self.first && seen.insert(unit)));
            }
            seen
        })
    }
}
