//! Finds which of the library's items a path means.

use std::iter;

use rustc_hash::FxHashMap;

use super::outline::Outline;
use crate::front::{
    resolve::program::{ItemId, Target},
    syntax::ast::{ItemIndex, Link, Name},
};

/// Every item and variant that a path can name, by its last segment.
#[derive(Default)]
pub(super) struct Names(FxHashMap<&'static str, Vec<Entry>>);

pub(crate) struct Entry {
    module: &'static str,
    /// The name of the enum, if the entry is a variant.
    owner: Option<&'static str>,
    name: &'static str,
    pub(crate) target: Target,
    /// Whether users can name the item.
    pub(crate) is_public: bool,
}

/// The code that a path is written in, which decides the entries that it can see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Viewer {
    User,
    Module(&'static str),
}

impl Entry {
    /// Gives the path at which the user's crate finds the real item.
    pub(crate) fn path(&self) -> Vec<Name> {
        self.module.split("::").chain(self.owner).chain([self.name]).map(Name::from).collect()
    }

    /// The last segment of its module's path.
    pub(crate) fn module_name(&self) -> &'static str {
        self.module.rsplit("::").next().unwrap_or(self.module)
    }

    /// Counts the trailing segments that the link's path has in common with the entry's.
    fn likeness(&self, link: &Link) -> usize {
        let segments = iter::once(self.name).chain(self.owner).chain(self.module.rsplit("::"));
        segments.zip(link.segments.iter().rev()).take_while(|(a, b)| *a == &***b).count()
    }
}

impl Names {
    pub(super) fn add(&mut self, module: &'static str, outline: &Outline, unit: u32) {
        let mut add = |owner, name, variant| {
            let target = Target { item: ItemId { unit, index: ItemIndex(0) }, variant };
            self.0.entry(name).or_default().push(Entry { module, owner, name, target, is_public: outline.is_public });
        };
        add(None, outline.name, None);
        outline.variants.iter().zip(0..).for_each(|(name, variant)| add(Some(outline.name), name, Some(variant)));
    }

    pub(super) fn named(&self, name: &str) -> &[Entry] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// The entries whose paths end most like the link's. A path into std has to match in full.
    pub(super) fn best(&self, link: &Link, viewer: Viewer) -> Vec<&Entry> {
        let entries = self.named(&link.segments[link.segments.len() - 1]);
        if link.is_into_std() {
            return entries.iter().filter(|entry| entry.path()[1..] == link.segments[1..]).collect();
        }
        let score = |entry: &Entry| {
            let variants = link.next.as_ref().map_or(&[][..], |next| self.named(next));
            let has_next = variants.iter().any(|variant| variant.target.item == entry.target.item);
            (has_next, entry.likeness(link), viewer == Viewer::Module(entry.module))
        };
        let visible = || entries.iter().filter(|entry| entry.is_public || viewer != Viewer::User);
        let best = visible().map(score).max();
        visible().filter(|entry| Some(score(entry)) == best).collect()
    }
}

impl Link {
    pub(crate) fn is_into_std(&self) -> bool {
        self.segments.len() > 1 && matches!(&*self.segments[0], "core" | "std")
    }
}
