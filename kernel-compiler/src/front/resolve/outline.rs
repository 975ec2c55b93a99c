//! Reads which names the modules of a source file have, so that the macros can ask rustc for one by name.
//!
//! Their other way is a glob import, which cannot fail. But rustc copies all of a module's names for each glob, so a
//! module's build time would grow with the square of its length. An answer decides how rustc is asked, never what a name
//! means.

use std::{cell::RefCell, fs, path::Path, rc::Rc};

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use rustc_hash::FxHashMap;
use syn::ext::IdentExt;

use super::source_scopes::imports_in;
use crate::{
    front::{
        Import, Source,
        syntax::{
            ast::{Reach, Unit},
            declarations::{Declared, KEYWORDS},
            identity::crate_root,
        },
    },
    source::{Loc, SourceMap},
};

/// The attributes that leave an item's name in its module, and add no other.
const PLAIN_ATTRIBUTES: &str =
    "allow cold deny deprecated derive device doc expect forbid inline kernel must_use non_exhaustive repr skip warn";

/// The attributes that may remove an item, and add no other.
const CONDITIONAL_ATTRIBUTES: &str = "cfg ignore should_panic test";

/// What the source file shows of the last name of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// The path's module declares the name, or imports it by name, and the path can be used in a `use`.
    Named,
    /// The path's module has the name from the prelude or not at all, so it is no `#[device]` item.
    Absent,
    /// The path leads through a type, whose name looks like a module's.
    InType,
    Unknown,
}

impl Source {
    /// Looks up an import in the module that this unit's items stand in.
    pub fn presence(&self, import: &Import, sources: &SourceMap) -> Presence {
        self.0.presence(import, sources)
    }
}

impl Unit {
    pub(super) fn presence(&self, import: &Import, sources: &SourceMap) -> Presence {
        let item = self.items.iter().find(|item| item.reach != Reach::Inner && !item.name.is_empty());
        let look_up = || {
            let item = item.filter(|_| !import.is_absolute)?;
            let file = sources.file_name(item.at.file);
            (Declared::find(file, &item.name)? == Declared::InModule).then_some(())?;
            let outline = Outline::of(file)?;
            outline.presence(outline.module_of(&item.name, item.at)?, &import.segments)
        };
        look_up().unwrap_or(Presence::Unknown)
    }
}

struct Outline {
    lines: Vec<String>,
    /// The file's own module, and then its inline ones.
    modules: Vec<Module>,
    is_crate_root: bool,
}

#[derive(Default)]
struct Module {
    parent: Option<usize>,
    /// Whether a macro, or a glob other than the prelude's, may give it more names.
    is_open: bool,
    names: FxHashMap<String, Declaration>,
}

/// All the items and imports of one name in a module.
#[derive(Default)]
struct Declaration {
    is_item: bool,
    is_type: bool,
    is_conditional: bool,
    /// Whether a part of the crate cannot use one of them.
    is_restricted: bool,
    inline_module: Option<usize>,
}

impl Outline {
    fn of(file: &str) -> Option<Rc<Self>> {
        thread_local!(static FILES: RefCell<FxHashMap<String, Option<Rc<Outline>>>> = RefCell::default());
        if let Some(outline) = FILES.with_borrow(|files| files.get(file).cloned()) {
            return outline;
        }
        let is_crate_root = crate_root().is_some_and(|root| root == file);
        let is_whole = is_crate_root || is_module_file(Path::new(file));
        let outline = fs::read_to_string(file).ok().and_then(|text| Self::parse(&text, is_crate_root, is_whole));
        FILES.with_borrow_mut(|files| files.entry(file.to_owned()).or_insert(outline.map(Rc::new)).clone())
    }

    /// Reads a file's text. It is not a whole module if `include!` puts it into one.
    fn parse(text: &str, is_crate_root: bool, is_whole: bool) -> Option<Self> {
        let file: syn::File = syn::parse2(without_bodies(text.parse().ok()?)).ok()?;
        let mut outline = Self { lines: text.lines().map(str::to_owned).collect(), modules: Vec::new(), is_crate_root };
        outline.add_module(&file.items, None, !is_whole);
        Some(outline)
    }

    fn add_module(&mut self, items: &[syn::Item], parent: Option<usize>, is_open: bool) -> usize {
        let module = self.modules.len();
        self.modules.push(Module { parent, is_open, ..Module::default() });
        items.iter().for_each(|item| self.add_item(module, item));
        module
    }

    fn add_item(&mut self, module: usize, item: &syn::Item) {
        let (attrs, visibility, ident) = match item {
            syn::Item::Const(it) => (&it.attrs, Some(&it.vis), Some(&it.ident)),
            syn::Item::Enum(it) => (&it.attrs, Some(&it.vis), Some(&it.ident)),
            syn::Item::Fn(it) => (&it.attrs, Some(&it.vis), Some(&it.sig.ident)),
            syn::Item::Mod(it) => (&it.attrs, Some(&it.vis), Some(&it.ident)),
            syn::Item::Static(it) => (&it.attrs, Some(&it.vis), Some(&it.ident)),
            syn::Item::Struct(it) => (&it.attrs, Some(&it.vis), Some(&it.ident)),
            syn::Item::Trait(it) => (&it.attrs, Some(&it.vis), Some(&it.ident)),
            syn::Item::Type(it) => (&it.attrs, Some(&it.vis), Some(&it.ident)),
            syn::Item::Use(it) => (&it.attrs, Some(&it.vis), None),
            syn::Item::Impl(it) => (&it.attrs, None, None),
            syn::Item::Macro(it) if it.ident.is_some() => (&it.attrs, None, None),
            _ => return self.modules[module].is_open = true,
        };
        let is_among = |attr: &syn::Attribute, names: &str| {
            attr.path().segments.last().is_some_and(|last| names.split(' ').any(|name| last.ident == name))
        };
        let is_conditional = attrs.iter().any(|attr| is_among(attr, CONDITIONAL_ATTRIBUTES));
        let has_macro = attrs.iter().any(|it| !is_among(it, PLAIN_ATTRIBUTES) && !is_among(it, CONDITIONAL_ATTRIBUTES));
        let is_restricted = match visibility {
            Some(syn::Visibility::Public(_)) => false,
            Some(syn::Visibility::Restricted(it)) => !it.path.is_ident("crate"),
            _ => true,
        };
        let inline_module = match item {
            syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => {
                Some(self.add_module(items, Some(module), has_macro))
            }
            _ => None,
        };
        let (module, mut names) = (&mut self.modules[module], Vec::from_iter(ident.map(|it| it.unraw().to_string())));
        module.is_open |= has_macro;
        if let syn::Item::Use(it) = item {
            for import in imports_in(it) {
                let is_prelude = import.path.iter().filter(|it| !it.is_empty()).eq(["kernel_runtime", "prelude"]);
                module.is_open |= import.name.is_none() && !is_prelude;
                names.extend(import.name);
            }
        }
        for name in names {
            let declaration = module.names.entry(name).or_default();
            declaration.is_item |= ident.is_some();
            declaration.is_type |= matches!(item, syn::Item::Enum(_) | syn::Item::Struct(_) | syn::Item::Type(_));
            declaration.is_conditional |= is_conditional;
            declaration.is_restricted |= is_restricted;
            declaration.inline_module = declaration.inline_module.or(inline_module);
        }
    }

    /// Finds the module of the item whose name is at `at`, if no other module has an item of that name.
    fn module_of(&self, name: &str, at: Loc) -> Option<usize> {
        // The name may also be the argument of a macro that writes the item somewhere else.
        let line = self.lines.get(at.line.checked_sub(1)? as usize)?;
        let (before, after) = line.split_at(line.char_indices().nth(at.column.checked_sub(1)? as usize)?.0);
        let follows_keyword = KEYWORDS.contains(&before.split_whitespace().next_back()?);
        let has_it = |&module: &usize| self.modules[module].names.get(name).is_some_and(|it| it.is_item);
        let mut modules = (0..self.modules.len()).filter(has_it);
        modules.next().filter(|_| follows_keyword && after.starts_with(name) && modules.next().is_none())
    }

    fn presence(&self, viewer: usize, path: &[Rc<str>]) -> Option<Presence> {
        let usable = |module: usize, name: &str| {
            let is_inside = std::iter::successors(Some(viewer), |&it| self.modules[it].parent).any(|it| it == module);
            self.modules[module].names.get(name).filter(|it| !it.is_conditional && (is_inside || !it.is_restricted))
        };
        let (name, prefix) = path.split_last()?;
        let mut module = viewer;
        for segment in prefix {
            module = match &**segment {
                "self" => module,
                "super" => self.modules[module].parent?,
                "crate" => self.is_crate_root.then_some(0)?,
                name if usable(module, name)?.is_type => return Some(Presence::InType),
                name => usable(module, name)?.inline_module?,
            };
        }
        match &self.modules[module] {
            Module { is_open: true, .. } => None,
            Module { names, .. } if !names.contains_key(&**name) => Some(Presence::Absent),
            _ => usable(module, name).map(|_| Presence::Named),
        }
    }
}

/// Tells whether a file is where a `mod` item of the crate has rustc look for it.
fn is_module_file(file: &Path) -> bool {
    let module = if file.ends_with("mod.rs") { file.parent().unwrap_or(file) } else { file };
    let (Some(name), Some(folder)) = (module.file_stem().and_then(|it| it.to_str()), module.parent()) else {
        return false;
    };
    let root = crate_root().filter(|root| Path::new(root).parent() == Some(folder)).map(Into::into);
    let mut parents = root.into_iter().chain([folder.join("mod.rs"), folder.with_extension("rs")]);
    parents.any(|parent| fs::read_to_string(parent).is_ok_and(|text| text.contains(&format!("mod {name};"))))
}

/// Empties every pair of braces but those of modules and imports, which spares parsing most of a file.
fn without_bodies(tokens: TokenStream) -> TokenStream {
    let mut kept: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let contents = match (&kept[..], &token) {
            (_, TokenTree::Group(group)) if group.delimiter() != Delimiter::Brace => None,
            ([.., TokenTree::Ident(word), TokenTree::Ident(_)], TokenTree::Group(group)) if word == "mod" => {
                Some(without_bodies(group.stream()))
            }
            ([.., TokenTree::Ident(word)], _) if word == "use" => None,
            ([.., TokenTree::Punct(sign)], _) if sign.as_char() == ':' => None,
            (_, TokenTree::Group(_)) => Some(TokenStream::new()),
            _ => None,
        };
        kept.push(contents.map_or(token, |contents| Group::new(Delimiter::Brace, contents).into()));
    }
    kept.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Looks up each path from the file's own module.
    fn check(text: &str, expected: &[(&str, Presence)]) {
        let outline = Outline::parse(text, true, true).unwrap();
        for &(path, presence) in expected {
            let segments: Vec<_> = path.split("::").map(Rc::from).collect();
            assert_eq!(outline.presence(0, &segments).unwrap_or(Presence::Unknown), presence, "{path} in {text}");
        }
    }

    #[test]
    fn a_name_is_asked_for_only_where_a_use_of_it_must_succeed() {
        let text = "use kernel_runtime::{Result, prelude::*}; use far::{a as b, c::{self}};
            #[device] fn f() { fn inner() {} } #[cfg(test)] fn g() {}
            mod m { pub fn open() {} fn shut() {} } #[cfg(test)] mod n { pub fn open() {} }";
        let named = ["Result", "b", "c", "f", "self::f", "crate::f", "m::open", "m::super::f"];
        check(text, &named.map(|path| (path, Presence::Named)));
        check(text, &["a", "inner", "global_idx", "m::f"].map(|path| (path, Presence::Absent)));
        check(text, &["g", "m::shut", "n::open", "c::f", "super::f"].map(|path| (path, Presence::Unknown)));
    }

    #[test]
    fn whatever_can_add_a_name_leaves_every_name_unknown() {
        for item in ["use far::*;", "far! {}", "#[far] impl A {}", "#[cfg_attr(a, b)] fn h() {}", "extern \"C\" {}"] {
            check(&format!("fn f() {{}} {item}"), &[("f", Presence::Unknown), ("g", Presence::Unknown)]);
        }
        assert_eq!(Outline::parse("fn f() {}", false, false).unwrap().presence(0, &["g".into()]), None);
    }
}
