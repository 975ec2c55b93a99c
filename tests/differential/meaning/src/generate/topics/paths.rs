//! Items that share a few names across modules, and the imports that decide which one a path means.

use std::collections::BTreeMap;

use crate::generate::{
    Generator,
    probe::{Evaluation, Site},
    route::Item,
    tree::{ModuleId, ModuleKind},
};

/// How a name is used. Every item of one shape fits that use, so a probe is valid whichever wins.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// `name(x)`.
    Function,
    /// `name as u32`, or a pattern: a constant or a variant.
    Constant,
    /// `Name::BITS as u32`: a struct, an enum or an alias.
    Type,
    /// `name::get(x)`.
    Module,
}

#[derive(Clone, Copy, PartialEq)]
struct Name {
    text: &'static str,
    shape: Shape,
}

/// What a module has under a name. This is only a guess, which keeps most lines valid.
#[derive(Clone, Copy)]
struct Binding {
    name: Name,
    origin: Origin,
    is_public: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// A marked item, or a re-export in a `#[device] mod`. To rustc, a macro has written either.
    DeviceItem,
    Rival,
    Import,
    Glob,
}

/// The names that the prelude of Rust or of the runtime has too.
const PRELUDE_NAMES: &[&str] = &["drop", "fence", "Relaxed", "Grid", "Dim3", "warp"];

struct Paths<'a> {
    generator: &'a mut Generator,
    names: Vec<Name>,
    scopes: BTreeMap<ModuleId, Vec<Binding>>,
    /// The modules that others import from. A `#[device] mod` among them uses only earlier ones, so there is no cycle.
    providers: Vec<ModuleId>,
    /// The glob imports so far, each as the module that has it and the one that it imports from.
    globs: Vec<(ModuleId, ModuleId)>,
    /// The values of the constants.
    values: Vec<u32>,
    /// Whether a variant may be imported from outside its enum's `#[device] mod`, which the language does not promise.
    has_foreign_variants: bool,
    /// Whether a `#[device]` item may hide what a glob imports. rustc then calls an import of its name ambiguous.
    may_hide_globs: bool,
}

pub(super) fn write(generator: &mut Generator) {
    let mut names = Vec::new();
    let shapes = [Shape::Function, Shape::Constant, Shape::Constant, Shape::Type, Shape::Type, Shape::Module];
    for shape in generator.pick_several(&shapes, 2) {
        let pool: &[_] = match shape {
            Shape::Function => &["gain", "limit", "drop", "fence"],
            Shape::Constant => &["limit", "kNone", "Fast", "Level", "LIMIT", "Relaxed"],
            Shape::Type => &["Level", "Fast", "Grid", "Dim3"],
            Shape::Module => &["gain", "util", "warp"],
        };
        names.extend(generator.pick_several(pool, 2).into_iter().map(|text| Name { text, shape }));
    }
    let (has_foreign_variants, may_hide_globs) = (generator.one_in(3), generator.one_in(8));
    let (scopes, providers, globs, values) = Default::default();
    Paths { generator, names, scopes, providers, globs, values, has_foreign_variants, may_hide_globs }.write();
}

impl Paths<'_> {
    fn write(mut self) {
        for _ in 0..self.generator.rng.u32(3..6) {
            let module = self.generator.new_module_of_any_kind();
            self.populate(module);
            self.providers.push(module);
        }
        let mut clients = vec![ModuleId::ROOT];
        clients.extend([(); 3].map(|()| self.generator.new_module_of_any_kind()));
        for &client in &clients {
            self.populate(client);
        }
        if self.generator.kernel.is_nested {
            self.import_into_main();
        }
        clients.extend(self.providers.iter().filter(|&&it| self.is_plain(it)));
        for _ in 0..13 {
            let (is_kernel, client) = (self.generator.one_in(4), self.generator.pick(&clients));
            self.probe(if is_kernel { Site::in_kernel() } else { Site::in_module(client) });
        }
    }

    /// Gives a module its items and imports, in any order.
    fn populate(&mut self, module: ModuleId) {
        self.scopes.insert(module, Vec::new());
        for _ in 0..self.generator.rng.u32(3..7) {
            // A name that the module already has is the one to compete for.
            let bound: Vec<_> = self.scopes[&module].iter().map(|it| it.name).collect();
            let is_contested = !bound.is_empty() && self.generator.one_in(2);
            let name = self.generator.pick(if is_contested { &bound } else { &self.names });
            match self.generator.rng.u32(..8) {
                0 | 1 if !self.providers.is_empty() => self.import_by_name(module),
                2 | 3 if !self.providers.is_empty() => self.import_by_glob(module),
                4 | 5 if name.shape == Shape::Constant => self.import_variant(module, name),
                6 if self.generator.allows_rivals && self.is_plain(module) => self.hide_reexport(module, name),
                _ => self.define(module, name),
            }
        }
    }

    fn define(&mut self, module: ModuleId, name: Name) {
        let (is_plain, is_public) = (self.is_plain(module), !self.generator.one_in(5));
        let is_rival = is_plain && self.generator.wants_rival(2);
        let origin = if is_rival { Origin::Rival } else { Origin::DeviceItem };
        let needs_plain_module = name.shape == Shape::Module;
        if (needs_plain_module && !is_plain) || !self.bind(module, &[Binding { name, origin, is_public }]) {
            return;
        }
        let item = self.item(name, if is_public { "pub " } else { "" }, is_rival || !is_plain);
        if is_rival {
            self.generator.add_rival(module, &item);
        } else {
            self.generator.tree.add_marked(module, &item);
        }
    }

    fn item(&mut self, name: Name, visibility: &str, can_have_impl: bool) -> String {
        let types = [
            "enum $name { BITS = $value }",
            "type $name = $int;",
            "struct $name {} impl $name { pub const BITS: u32 = $value; }",
        ];
        let templates: &[_] = match name.shape {
            Shape::Function => &["const fn $name(x: u32) -> u32 { x + $value00 }"],
            Shape::Constant => &["const $name: u32 = $value;"],
            Shape::Type => &types[..if can_have_impl { 3 } else { 2 }],
            Shape::Module => &["mod $name { pub const fn get(x: u32) -> u32 { x + $value00 } }"],
        };
        let (value, int) = (self.generator.number(), self.generator.pick(&["u8", "i16", "u32", "u64", "i128"]));
        self.values.push(value);
        let holes = [("$name", name.text), ("$value", &value.to_string()), ("$int", int)];
        format!("{visibility}{}", self.generator.fill(templates, &holes))
    }

    fn import_by_name(&mut self, module: ModuleId) {
        let Some((import, name)) = self.named_import(module) else { return };
        let is_public = !self.generator.one_in(4);
        let origin = if is_public && !self.is_plain(module) { Origin::DeviceItem } else { Origin::Import };
        if self.bind(module, &[Binding { name, origin, is_public }]) {
            self.add_import(module, is_public, &import);
        }
    }

    /// Writes an import of anything that a provider exports, perhaps under another name of the same shape.
    fn named_import(&mut self, module: ModuleId) -> Option<(String, Name)> {
        let (path, name) = self.exported_path(module)?;
        let aliases: Vec<_> = self.names.iter().copied().filter(|it| it.shape == name.shape).collect();
        let alias = if self.generator.one_in(3) { self.generator.pick(&aliases) } else { name };
        Some((if alias == name { format!("use {path};") } else { format!("use {path} as {};", alias.text) }, alias))
    }

    fn exported_path(&mut self, module: ModuleId) -> Option<(String, Name)> {
        let source = self.source(module)?;
        let name = self.generator.pick_any(&self.usable(source, module))?;
        Some((format!("{}::{}", self.generator.module_path(module, source), name.text), name))
    }

    fn import_by_glob(&mut self, module: ModuleId) {
        let Some(source) = self.source(module) else { return };
        let is_public = self.generator.one_in(2);
        let binding = |name| Binding { name, origin: Origin::Glob, is_public };
        let bindings: Vec<_> = self.exports(source, module).into_iter().map(binding).collect();
        if self.globs.contains(&(module, source)) || !self.bind(module, &bindings) {
            return;
        }
        self.globs.push((module, source));
        let import = format!("use {}::*;", self.generator.module_path(module, source));
        self.add_import(module, is_public, &import);
    }

    /// Imports a variant with this name from a new enum, or from two: by name from one, and by a glob from the other.
    fn import_variant(&mut self, module: ModuleId, name: Name) {
        // Only the `#[device] mod` of an enum is promised its variants without the enum's name.
        if !self.has_foreign_variants && self.is_plain(module) {
            return self.define(module, name);
        }
        let (is_hidden, origin) = (self.generator.one_in(2), self.generator.pick(&[Origin::Import, Origin::Glob]));
        self.import_variant_as(module, name, origin);
        if is_hidden {
            self.import_variant_as(module, name, if origin == Origin::Glob { Origin::Import } else { Origin::Glob });
        }
    }

    fn import_variant_as(&mut self, module: ModuleId, name: Name, origin: Origin) {
        if !self.bind(module, &[Binding { name, origin, is_public: false }]) {
            return;
        }
        let is_foreign = self.has_foreign_variants && self.generator.one_in(2);
        let home = if is_foreign { self.generator.new_module_of_any_kind() } else { module };
        self.generator.may_be_refused |= is_foreign || self.is_plain(module);
        let (holder, value) = (self.generator.new_item(home, "Holder"), self.generator.number());
        self.generator.tree.add_marked(home, &format!("pub enum {} {{ {} = {value} }}", holder.name, name.text));
        let imported = if origin == Origin::Glob { "*" } else { name.text };
        let import = format!("use {}::{imported};", self.generator.path(module, &holder));
        self.add_import(module, false, &import);
    }

    /// Imports a new item by a glob, through re-exports, and then gives the module an item of that name too.
    fn hide_reexport(&mut self, module: ModuleId, name: Name) {
        // A re-export by a glob would clash with the prelude's glob.
        let binding = Binding { name, origin: Origin::Glob, is_public: false };
        if PRELUDE_NAMES.contains(&name.text) || !self.bind(module, &[binding]) {
            return;
        }
        let item = self.define_apart(name, false);
        let source = self.generator.reexport(&item).module;
        let import = format!("use {}::*;", self.generator.module_path(module, source));
        self.add_import(module, false, &import);
        self.define(module, name);
    }

    /// Hides one of the root's names by an import in the body of `main`, for a kernel that is nested there.
    fn import_into_main(&mut self) {
        let Some(name) = self.generator.pick_any(&self.usable(ModuleId::ROOT, ModuleId::ROOT)) else { return };
        let is_rival = self.generator.wants_rival(2);
        let item = self.define_apart(name, is_rival);
        let import = format!("use {};", self.generator.path(ModuleId::ROOT, &item));
        let import = self.generator.optional(&import);
        self.generator.kernel.enclosing_imports.push(import);
        self.probe_path(Site::in_kernel(), name.text, name.shape);
    }

    /// Defines a public item in a new module that has nothing else.
    fn define_apart(&mut self, name: Name, is_rival: bool) -> Item {
        let (module, item) = (self.generator.new_module(ModuleKind::Plain), self.item(name, "pub ", is_rival));
        if is_rival {
            self.generator.add_rival(module, &item);
        } else {
            self.generator.tree.add_marked(module, &item);
        }
        Item { module, name: name.text.to_owned() }
    }

    fn probe(&mut self, mut site: Site) {
        if let Some((path, name)) = self.path_at(&mut site) {
            self.probe_path(site, &path, name.shape);
        }
    }

    fn probe_path(&mut self, site: Site, path: &str, shape: Shape) {
        let constants = [
            "$path as u32",
            "$path as u32",
            "match $value { $path => 1, _ => 2 }",
            "if let Some($path) = Some(x + $value) { 1 } else { 2 }",
            "matches!((x, $value), (_, $path)) as u32",
        ];
        let templates: &[_] = match shape {
            Shape::Function => &["$path(x)", "$path(x)", "let function = $path; function(x)"],
            Shape::Constant => &constants,
            Shape::Type => &["$path::BITS as u32", "$path::BITS as u32", "<$path>::BITS as u32"],
            Shape::Module => &["$path::get(x)"],
        };
        let value = format!("{}u32", self.generator.pick_any(&self.values).unwrap_or_default());
        let body = self.generator.fill(templates, &[("$path", path), ("$value", &value)]);
        self.generator.probe(site, Evaluation::Const, &body);
    }

    /// Chooses a path that the site can use, after any import or item that it adds to the site's body.
    fn path_at(&mut self, site: &mut Site) -> Option<(String, Name)> {
        match self.generator.rng.u32(..10) {
            0 => return self.exported_path(site.module),
            1 => {
                let (import, name) = self.named_import(site.module)?;
                site.imports += &format!("{import} ");
                return Some((name.text.to_owned(), name));
            }
            _ => {}
        }
        let scope = self.scopes[&site.module].clone();
        let name = self.generator.pick_any(&self.usable(site.module, site.module))?;
        if name.shape != Shape::Module && self.generator.one_in(8) {
            // An item of the body hides the module's, but only in its own block and not from `self::`.
            let item = self.item(name, "", true);
            site.imports += &self.generator.fill(&["$item ", "$item ", "{ $item } "], &[("$item", &item)]);
        }
        // A kernel in a function needs `self::` where a `#[device]` item hides what a glob imports.
        let has = |origin| scope.iter().any(|it| it.name.text == name.text && it.origin == origin);
        let hides_glob = has(Origin::DeviceItem) && (has(Origin::Glob) || PRELUDE_NAMES.contains(&name.text));
        let needs_self = hides_glob
            && self.generator.kernel.is_nested
            && self.is_plain(site.module)
            && !self.generator.may_be_refused;
        let prefix = if needs_self || self.generator.one_in(8) { "self::" } else { "" };
        Some((format!("{prefix}{}", name.text), name))
    }

    /// Records what an item or import binds, unless that clashes with what the module has.
    fn bind(&mut self, module: ModuleId, bindings: &[Binding]) -> bool {
        let scope = self.scopes.entry(module).or_default();
        let mut hides_glob = false;
        for new in bindings {
            for old in scope.iter().filter(|old| old.name.text == new.name.text) {
                match (old.origin, new.origin) {
                    (Origin::DeviceItem, Origin::Glob) | (Origin::Glob, Origin::DeviceItem) => hides_glob = true,
                    (Origin::Glob, _) | (_, Origin::Glob) => {}
                    _ => return false,
                }
            }
        }
        if hides_glob && !self.may_hide_globs {
            return false;
        }
        self.generator.may_be_refused |= hides_glob;
        scope.extend(bindings);
        true
    }

    /// Lists a module's bindings, without those of globs that an item or a named import hides.
    fn unhidden(&self, module: ModuleId) -> Vec<Binding> {
        let scope = &self.scopes[&module];
        let is_named = |text| scope.iter().any(|it| it.name.text == text && it.origin != Origin::Glob);
        scope.iter().copied().filter(|it| it.origin != Origin::Glob || !is_named(it.name.text)).collect()
    }

    /// Lists the names that `importer` can see in a module. One that is ambiguous comes more than once.
    fn exports(&self, module: ModuleId, importer: ModuleId) -> Vec<Name> {
        let sees_private = self.generator.tree.ancestors(importer).contains(&module);
        self.unhidden(module).iter().filter(|it| it.is_public || sees_private).map(|it| it.name).collect()
    }

    /// Lists the names that `importer` can see in a module, and that have one meaning there.
    fn usable(&self, module: ModuleId, importer: ModuleId) -> Vec<Name> {
        let bindings = self.unhidden(module);
        let is_clear = |name: &Name| match Vec::from_iter(bindings.iter().filter(|it| it.name.text == name.text))[..] {
            // Every module has a glob of the prelude too.
            [only] => only.origin != Origin::Glob || !PRELUDE_NAMES.contains(&name.text),
            _ => false,
        };
        self.exports(module, importer).into_iter().filter(is_clear).collect()
    }

    fn source(&mut self, importer: ModuleId) -> Option<ModuleId> {
        let others: Vec<_> = self.providers.iter().copied().filter(|&it| it != importer).collect();
        self.generator.pick_any(&others)
    }

    fn add_import(&mut self, module: ModuleId, is_public: bool, import: &str) {
        let line = self.generator.optional(&format!("{}{import}", if is_public { "pub " } else { "" }));
        self.generator.tree.add(module, line);
    }

    fn is_plain(&self, module: ModuleId) -> bool {
        self.generator.tree.kind(module) == ModuleKind::Plain
    }
}
