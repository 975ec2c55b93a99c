//! The ways to name an item from elsewhere: paths, imports and re-exports.

use super::{
    Generator,
    probe::Site,
    tree::{ModuleId, ModuleKind},
};

/// A public item whose name no other item has.
#[derive(Clone)]
pub(super) struct Item {
    pub(super) module: ModuleId,
    pub(super) name: String,
}

impl Generator {
    /// Chooses a name for an item that the caller will add to `module`.
    pub(super) fn new_item(&mut self, module: ModuleId, prefix: &str) -> Item {
        Item { module, name: self.fresh_name(prefix) }
    }

    /// Writes an absolute or a relative path to a module.
    pub(super) fn module_path(&mut self, from: ModuleId, to: ModuleId) -> String {
        if self.one_in(2) { self.tree.absolute_path(to) } else { self.tree.relative_path(from, to) }
    }

    /// Writes a path to an item that needs no import.
    pub(super) fn path(&mut self, from: ModuleId, item: &Item) -> String {
        if from == item.module {
            return item.name.clone();
        }
        format!("{}::{}", self.module_path(from, item.module), item.name)
    }

    /// Gives a name for an item at `site`, and adds the imports and re-exports that the name needs.
    pub(super) fn refer(&mut self, site: &mut Site, item: &Item) -> String {
        let is_reexported = site.module != item.module && self.one_in(4);
        let item = if is_reexported { self.reexport(item) } else { item.clone() };
        self.refer_directly(site, &item)
    }

    /// Gives a name for an item at `site` that goes through no re-export, and adds the imports that the name needs.
    pub(super) fn refer_directly(&mut self, site: &mut Site, item: &Item) -> String {
        if site.module == item.module {
            return item.name.clone();
        }
        let (module, name) = (self.module_path(site.module, item.module), item.name.clone());
        match self.rng.u32(..6) {
            0 => format!("{module}::{name}"),
            1 => {
                self.tree.add(site.module, format!("use {module}::*;"));
                name
            }
            2 if item.module != ModuleId::ROOT => {
                let alias = self.fresh_name("via");
                self.tree
                    .add(site.module, format!("use {}::{{self as {alias}}};", self.tree.absolute_path(item.module)));
                format!("{alias}::{name}")
            }
            3 => {
                site.imports += &format!("use {module}::{name}; ");
                name
            }
            _ => {
                let alias = self.fresh_name(&format!("{name}As"));
                self.import(site, &format!("use {module}::{name} as {alias};"));
                alias
            }
        }
    }

    /// Adds an import to the site's module, or to the body of its function.
    pub(super) fn import(&mut self, site: &mut Site, import: &str) {
        if self.one_in(3) {
            site.imports += &format!("{import} ");
        } else {
            self.tree.add(site.module, import.to_owned());
        }
    }

    /// Makes a new module that re-exports an item, by name or by a glob, perhaps through further ones.
    pub(super) fn reexport(&mut self, item: &Item) -> Item {
        let item = if self.one_in(4) { self.reexport(item) } else { item.clone() };
        let module = self.new_module(ModuleKind::Plain);
        let source = self.module_path(module, item.module);
        let imported = if self.one_in(3) { "*" } else { &item.name };
        self.tree.add(module, format!("pub use {source}::{imported};"));
        Item { module, ..item }
    }
}
