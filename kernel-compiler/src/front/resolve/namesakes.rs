//! Links that have the name of one of the unit's own items, in the other namespace.
//!
//! Macros have only one namespace, so the own item's macro would answer for such a link, and wait for itself.

use super::source_scopes::SourceScopes;
use crate::{
    front::{
        Import, Source,
        syntax::ast::{Name, Reach},
    },
    source::SourceMap,
};

impl Source {
    /// Gives the modules to look for an import in, if the unit's own item hides its macro. It can only have come from a
    /// glob. The modules are a guess, and rustc confirms the item that is found there.
    pub fn globs_behind_own_item(&self, import: &Import, sources: &SourceMap) -> Option<Vec<Import>> {
        let name = match &import.segments[..] {
            _ if import.is_absolute => return None,
            [name] => name,
            [module, name] if &**module == "self" => name,
            _ => return None,
        };
        let own = self.0.items.iter().find(|item| item.name == *name && item.reach != Reach::Inner)?;
        let module = |path: Vec<String>| Import {
            is_absolute: path.first().is_some_and(String::is_empty),
            segments: path.iter().filter(|it| !it.is_empty()).map(|it| Name::from(&**it)).collect(),
            ..import.clone()
        };
        Some(SourceScopes::new(sources.files().clone()).globs(own.at).into_iter().map(module).collect())
    }

    /// Tells whether a path that leads out of the unit ends in this name.
    pub fn links_to(&self, name: &str) -> bool {
        self.0.links.iter().any(|link| link.segments.last().is_some_and(|last| &**last == name))
    }
}
