//! Finds the `#[device]` items whose links rustc could never resolve: those in a function, and those in a cycle.
//!
//! rustc would refuse both anyway, but in terms of the macros' hidden names. So this only improves the message, and
//! speaks only when the source files leave no doubt.

use std::{cell::RefCell, rc::Rc};

use proc_macro2::Ident;
use rustc_hash::{FxHashMap, FxHashSet};
use syn::ext::IdentExt;

use super::source_scopes::SourceScopes;
use crate::{
    diagnostic::Diagnostic,
    front::{
        Source,
        error::Refusal,
        syntax::{
            ast::{Link, Name, Reach, Unit},
            declarations::Declared,
        },
    },
    source::{FileId, SourceMap},
};

/// The units of this crate that have been read so far.
#[derive(Default)]
struct Known {
    units: Vec<Rc<Unit>>,
    /// The units that export each name.
    exporters: FxHashMap<Name, Vec<usize>>,
    /// The last segment of each link that was read.
    wanted: FxHashSet<Name>,
    files: FxHashMap<FileId, Rc<str>>,
}

/// Refuses `#[device]` on the item of this name if it is a member, where the macro can put nothing beside it.
pub fn check_not_member(name: &Ident) -> syn::Result<()> {
    let mut sources = SourceMap::default();
    let at = sources.locate(name.span());
    let declared = Declared::find(sources.file_name(at.file), &name.unraw().to_string());
    match declared == Some(Declared::InBlock) && SourceScopes::new(sources.files().clone()).is_member(at) {
        true => Err(syn::Error::new(name.span(), Refusal::InImpl)),
        false => Ok(()),
    }
}

impl Source {
    /// Refuses a `#[device]` item or module that stands in a function, or that closes a cycle.
    pub fn check_place(&self, sources: &SourceMap) -> Result<(), Box<Diagnostic>> {
        thread_local!(static KNOWN: RefCell<Known> = RefCell::default());
        KNOWN.with_borrow_mut(|known| {
            known.files.extend(sources.files().iter().map(|(id, name)| (*id, name.clone())));
            let (unit, source_scopes) = (&self.0, SourceScopes::new(sources.files().clone()));
            let at = unit.items[0].at;
            let declared = Declared::find(sources.file_name(at.file), &unit.items[0].name);
            if declared == Some(Declared::InBlock) && source_scopes.is_in_function(at) {
                return Err(Refusal::InFunction.at(at));
            }
            if let Some(link) = known.closing_link(unit) {
                return Err(Refusal::Cycle(link.segments.join("::")).at(link.at));
            }
            known.add(unit.clone());
            Ok(())
        })
    }
}

impl Known {
    fn add(&mut self, unit: Rc<Unit>) {
        exports(&unit).for_each(|name| self.exporters.entry(name.clone()).or_default().push(self.units.len()));
        self.wanted.extend(unit.links.iter().filter_map(|link| link.segments.last().cloned()));
        self.units.push(unit);
    }

    /// Finds a link of a new unit that leads back to that unit.
    fn closing_link<'u>(&self, new: &'u Unit) -> Option<&'u Link> {
        if !exports(new).any(|name| self.wanted.contains(name)) {
            return None;
        }
        // Names alone rule out nearly every cycle, with no file read.
        self.search(new, &|_, _, _| true)?;
        let source_scopes = SourceScopes::new(self.files.clone());
        self.search(new, &|from, link, to| {
            !link.is_absolute && source_scopes.leads_to_module(from.items[0].at, &link.segments, to.items[0].at)
        })
    }

    /// Searches for a cycle through `new`. `is_edge` tells whether a unit's link, which ends in a name that another
    /// unit exports, really leads there.
    fn search<'u>(&self, new: &'u Unit, is_edge: &dyn Fn(&Unit, &Link, &Unit) -> bool) -> Option<&'u Link> {
        let targets = |from: &Unit, link: &Link| {
            let exporters = link.segments.last().and_then(|name| self.exporters.get(name)).into_iter().flatten();
            exporters.copied().filter(|&to| is_edge(from, link, &self.units[to])).collect::<Vec<_>>()
        };
        let mut seen = FxHashSet::default();
        new.links.iter().find(|first| {
            let mut queue = targets(new, first);
            while let Some(next) = queue.pop() {
                let unit = &self.units[next];
                for link in unit.links.iter().filter(|_| !seen.contains(&next)) {
                    if exports(new).any(|name| link.segments.last() == Some(name)) && is_edge(unit, link, new) {
                        return true;
                    }
                    queue.extend(targets(unit, link));
                }
                seen.insert(next);
            }
            false
        })
    }
}

fn exports(unit: &Unit) -> impl Iterator<Item = &Name> {
    unit.items.iter().filter(|item| item.reach != Reach::Inner).map(|item| &item.name)
}
