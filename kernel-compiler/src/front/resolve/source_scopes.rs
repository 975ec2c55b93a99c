//! Reads the modules and imports around a place in a source file, which a macro's own tokens do not show.
//!
//! Macros can write more of them, and other files are not read, so every answer is only a guess. The compiler asks
//! only when a name has two meanings, and rustc confirms the one that it then takes.

use std::{cell::RefCell, fs, path::Path, rc::Rc};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use rustc_hash::FxHashMap;
use syn::ext::IdentExt;

use crate::{
    front::syntax::{ast::Name, declarations::may_lack_prelude, identity::crate_root},
    source::{FileId, Loc},
};

/// A word that is put into the text at the place in question, since tokens that are made from text have no positions.
const MARK: &str = "__the_place";

/// How many imports may lead to one another. It also ends a cycle of globs.
const MAX_IMPORTS: u32 = 8;

#[derive(Default)]
pub(crate) struct SourceScopes {
    names: FxHashMap<FileId, Rc<str>>,
    places: RefCell<FxHashMap<Loc, Option<Rc<File>>>>,
}

/// A trait that may be in scope.
pub(crate) struct Trait<'a> {
    pub(crate) name: &'a str,
    pub(crate) origin: TraitOrigin<'a>,
}

pub(crate) enum TraitOrigin<'a> {
    /// The trait is in the library's module of this name.
    Library(&'a str),
    User(Loc),
}

impl SourceScopes {
    pub(crate) fn new(names: FxHashMap<FileId, Rc<str>>) -> Self {
        Self { names, places: RefCell::default() }
    }

    pub(crate) fn has_in_scope(&self, at: Loc, trait_: &Trait<'_>) -> bool {
        let Some(file) = self.read(at) else { return true };
        let module = match trait_.origin {
            TraitOrigin::User(at) => self.read(at).map(|file| file.path(file.place)),
            TraitOrigin::Library(_) => None,
        };
        let search = TraitSearch { file: &file, trait_, module };
        file.blocks_and_module(file.place).any(|scope| search.is_in(scope, file.place, MAX_IMPORTS))
    }

    /// Whether `at` is inside the module that `path` leads to from `definition`, as in `pub(in path)`.
    pub(crate) fn is_within(&self, at: Loc, definition: Loc, path: &[Name]) -> bool {
        let module = |at| self.read(at).map(|file| file.path(file.place));
        let (Some(user), Some(mut limit)) = (module(at), module(definition)) else { return true };
        match path.last().map(|last| &**last) {
            None | Some("super") => limit.truncate(limit.len().saturating_sub(path.len())),
            Some(name) => limit.truncate(limit.iter().rposition(|it| it == name).map_or(0, |last| last + 1)),
        }
        user.starts_with(&limit)
    }

    /// The path of the `use` that imports this name by itself. A leading `::` is an empty segment.
    pub(crate) fn import_of(&self, at: Loc, name: &str) -> Option<Vec<String>> {
        let file = self.read(at)?;
        let mut imports = file.blocks_and_module(file.place).flat_map(|scope| &file.scopes[scope].imports);
        imports.find(|import| import.name.as_deref() == Some(name)).map(|import| import.path.clone())
    }

    /// The paths of the glob imports that are in scope at a place. A leading `::` is an empty segment.
    pub(crate) fn globs(&self, at: Loc) -> Vec<Vec<String>> {
        let Some(file) = self.read(at) else { return Vec::new() };
        let imports = file.blocks_and_module(file.place).flat_map(|scope| &file.scopes[scope].imports);
        imports.filter(|import| import.name.is_none()).map(|import| import.path.clone()).collect()
    }

    /// Whether the place is in a function's body, and in no module inside that.
    pub(crate) fn is_in_function(&self, at: Loc) -> bool {
        self.read(at).is_some_and(|file| !file.is_in_macro && file.scopes[file.place].module.is_none())
    }

    /// Whether the place is directly in an `impl` or a trait.
    pub(crate) fn is_member(&self, at: Loc) -> bool {
        self.read(at).is_some_and(|file| !file.is_in_macro && file.scopes[file.place].has_members)
    }

    /// Whether a path that is written at `at` is sure to end in the module of `definition`.
    pub(crate) fn leads_to_module(&self, at: Loc, path: &[Name], definition: Loc) -> bool {
        let path: Vec<_> = path.iter().map(|name| name.to_string()).collect();
        let [Some(from), Some(to)] = [at, definition].map(|at| self.read(at).filter(|it| !it.is_in_macro)) else {
            return false;
        };
        let expected = [to.path(to.place), path[path.len() - 1..].to_vec()].concat();
        from.absolute(from.place, &path, MAX_IMPORTS).is_some_and(|found| found == expected)
    }

    /// Tells whether the file of a place, or the crate's root, turns std's prelude off anywhere.
    pub(crate) fn may_lack_prelude(&self, at: Loc) -> bool {
        self.names.get(&at.file).is_some_and(|file| may_lack_prelude(file))
            || crate_root().is_some_and(|root| may_lack_prelude(&root))
    }

    fn read(&self, at: Loc) -> Option<Rc<File>> {
        let read = || File::read(self.names.get(&at.file)?, at).map(Rc::new);
        self.places.borrow_mut().entry(at).or_insert_with(read).clone()
    }
}

/// The modules and blocks of a file, and one place in it.
struct File {
    /// The file's modules and blocks, with its own module first.
    scopes: Vec<Scope>,
    /// The scope of the place.
    place: usize,
    /// The path of the file's own module, after some folders that all of the crate's files share.
    prefix: Vec<String>,
    is_crate_root: bool,
    /// Whether the place is in a macro's definition or arguments, or in an attribute.
    is_in_macro: bool,
}

#[derive(Default)]
struct Scope {
    parent: Option<usize>,
    /// The module's name, or `None` for a block.
    module: Option<String>,
    /// Whether the block is that of an `impl` or a trait.
    has_members: bool,
    imports: Vec<Import>,
    traits: Vec<String>,
    /// The names of the other items in the namespace of types.
    types: Vec<String>,
}

pub(super) struct Import {
    pub(super) path: Vec<String>,
    /// The name that is imported, or `None` for a glob.
    pub(super) name: Option<String>,
    is_private: bool,
}

impl File {
    fn read(name: &str, at: Loc) -> Option<Self> {
        let (path, mut text) = (Path::new(name), fs::read_to_string(name).ok()?);
        let start: usize = text.split_inclusive('\n').take(at.line.checked_sub(1)? as usize).map(str::len).sum();
        let column = text[start..].trim_start_matches('\u{feff}').char_indices().nth(at.column as usize - 1)?.0;
        let bom = text[start..].len() - text[start..].trim_start_matches('\u{feff}').len();
        text.insert_str(start + bom + column, &format!(" {MARK} "));

        let is_crate_root = crate_root().is_some_and(|root| root == name);
        let module = if is_crate_root || path.ends_with("mod.rs") { path.parent()? } else { &path.with_extension("") };
        let prefix = folders(module);
        let own = Scope { module: Some(String::new()), ..Scope::default() };
        let mut file = Self { scopes: vec![own], place: usize::MAX, prefix, is_crate_root, is_in_macro: false };
        file.scan(text.parse().ok()?, 0);
        (file.place < file.scopes.len()).then_some(file)
    }

    fn scan(&mut self, tokens: TokenStream, scope: usize) {
        let (mut tokens, mut words) = (tokens.into_iter(), Vec::<String>::new());
        // How many tokens ago the last `!` or `#` was.
        let mut since_sign = usize::MAX;
        while let Some(token) = tokens.next() {
            let (place, is_sign) = (self.place, matches!(&token, TokenTree::Punct(it) if "!#".contains(it.as_char())));
            let is_macros = matches!(token, TokenTree::Group(_)) && since_sign < 2;
            since_sign = if is_sign { 0 } else { since_sign.saturating_add(1) };
            match token {
                TokenTree::Ident(ident) => match ident.unraw().to_string() {
                    word if word == MARK => self.place = scope,
                    word if word == "use" && !words.iter().any(|it| it == "impl") => {
                        let is_end = |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == ';');
                        let tree: TokenStream = tokens.by_ref().take_while(|token| !is_end(token)).collect();
                        if let Ok(item) = syn::parse2::<syn::ItemUse>(quote::quote!(use #tree;)) {
                            let root = item.leading_colon.map(|_| String::new()).into_iter().collect();
                            self.scopes[scope].import(&item.tree, root, words.last().is_none_or(|it| it != "pub"));
                        }
                        words.clear();
                    }
                    word => {
                        match words.last().map(|keyword| &**keyword) {
                            Some("trait") => self.scopes[scope].traits.push(word.clone()),
                            Some("enum" | "mod" | "struct" | "type" | "union") => {
                                self.scopes[scope].types.push(word.clone());
                            }
                            _ => {}
                        }
                        words.push(word);
                    }
                },
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    let module = matches!(&words[..], [.., keyword, _] if keyword == "mod").then(|| words.pop());
                    let keyword = words.iter().find(|it| matches!(it.as_str(), "fn" | "impl" | "let" | "trait"));
                    let has_members = keyword.is_some_and(|it| it == "impl" || it == "trait");
                    self.scopes.push(Scope {
                        parent: Some(scope),
                        module: module.flatten(),
                        has_members,
                        ..Scope::default()
                    });
                    self.scan(group.stream(), self.scopes.len() - 1);
                    words.clear();
                }
                TokenTree::Group(group) => self.scan(group.stream(), scope),
                TokenTree::Punct(it) if it.as_char() == ';' => words.clear(),
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
            self.is_in_macro |= is_macros && self.place != place;
        }
    }

    fn ancestry(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
    }

    /// The scopes whose names can be used in this one.
    fn blocks_and_module(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&it| self.scopes[it].parent.filter(|_| self.scopes[it].module.is_none()))
    }

    fn modules(&self, scope: usize) -> impl Iterator<Item = usize> {
        self.ancestry(scope).filter(|&scope| self.scopes[scope].module.is_some())
    }

    fn path(&self, scope: usize) -> Vec<String> {
        let inline: Vec<_> = self.modules(scope).filter_map(|scope| self.scopes[scope].module.clone()).collect();
        self.prefix.iter().cloned().chain(inline.into_iter().rev().skip(1)).collect()
    }

    /// Where a path leads if its first name is a keyword, is imported by itself, or is defined in the scope's module.
    fn absolute(&self, scope: usize, path: &[String], depth: u32) -> Option<Vec<String>> {
        let imports = self.scopes[scope].imports.iter().filter(|import| import.name.as_ref() == path.first());
        match imports.collect::<Vec<_>>()[..] {
            [] => {}
            [import] => return self.absolute(scope, &[&import.path, &path[1..]].concat(), depth.checked_sub(1)?),
            _ => return None,
        }
        let mut absolute = self.path(scope);
        for name in path {
            match &**name {
                "crate" => absolute = folders(Path::new(&crate_root()?).parent()?),
                "super" => _ = absolute.pop(),
                "self" => {}
                _ => absolute.push(name.clone()),
            }
        }
        Some(absolute)
    }

    /// The module that a path leads to from a scope, if it is in this file.
    fn module_at(&self, scope: usize, path: &[String], depth: u32) -> Option<usize> {
        path.iter().try_fold(scope, |scope, name| match &**name {
            "self" => self.modules(scope).next(),
            "super" => self.modules(scope).nth(1),
            "crate" => self.is_crate_root.then_some(0),
            _ => self.blocks_and_module(scope).find_map(|scope| self.child(scope, name, depth.checked_sub(1)?)),
        })
    }

    fn child(&self, scope: usize, name: &str, depth: u32) -> Option<usize> {
        let is_it = |it: &Scope| it.parent == Some(scope) && it.module.as_deref() == Some(name);
        let imported = |import: &Import| match import.name.as_deref() {
            Some(imported) if imported == name => self.module_at(scope, &import.path, depth),
            None if import.path.iter().all(|it| it == "super" || it == "crate") => {
                self.child(self.module_at(scope, &import.path, depth)?, name, depth.checked_sub(1)?)
            }
            _ => None,
        };
        self.scopes.iter().position(is_it).or_else(|| self.scopes[scope].imports.iter().find_map(imported))
    }
}

/// Lists what a `use` item imports.
pub(super) fn imports_in(item: &syn::ItemUse) -> Vec<Import> {
    let (mut scope, root) = (Scope::default(), item.leading_colon.map(|_| String::new()).into_iter().collect());
    scope.import(&item.tree, root, matches!(item.vis, syn::Visibility::Inherited));
    scope.imports
}

impl Scope {
    fn import(&mut self, tree: &syn::UseTree, mut path: Vec<String>, is_private: bool) {
        let (last, alias) = match tree {
            syn::UseTree::Path(it) => {
                path.push(it.ident.unraw().to_string());
                return self.import(&it.tree, path, is_private);
            }
            syn::UseTree::Group(it) => {
                return it.items.iter().for_each(|tree| self.import(tree, path.clone(), is_private));
            }
            syn::UseTree::Glob(_) => return self.imports.push(Import { path, name: None, is_private }),
            syn::UseTree::Name(it) => (&it.ident, None),
            syn::UseTree::Rename(it) => (&it.ident, Some(it.rename.unraw().to_string())),
        };
        path.extend((last != "self").then(|| last.unraw().to_string()));
        self.imports.push(Import { name: alias.or_else(|| path.last().cloned()), path, is_private });
    }
}

/// Follows a file's imports in search of one trait.
struct TraitSearch<'a> {
    file: &'a File,
    trait_: &'a Trait<'a>,
    /// The path of the module that defines it, if that is known.
    module: Option<Vec<String>>,
}

impl TraitSearch<'_> {
    /// Whether the scope has the trait under any name that `viewer` can see.
    fn is_in(&self, scope: usize, viewer: usize, depth: u32) -> bool {
        let sees_private = self.file.ancestry(viewer).any(|it| it == scope);
        let imports = self.file.scopes[scope].imports.iter().filter(|import| sees_private || !import.is_private);
        let brings_it = |import: &Import| match import.name {
            Some(_) => self.is_at(scope, &import.path, depth),
            None => match self.file.module_at(scope, &import.path, MAX_IMPORTS) {
                Some(module) => depth > 0 && !self.is_hidden_in(scope) && self.is_in(module, scope, depth - 1),
                None => self.may_be_in_other_file(&import.path),
            },
        };
        self.is_defined_in(scope) || imports.into_iter().any(brings_it)
    }

    fn is_defined_in(&self, scope: usize) -> bool {
        matches!(self.trait_.origin, TraitOrigin::User(_))
            && self.file.scopes[scope].traits.iter().any(|name| name == self.trait_.name)
            && self.module.as_ref().is_none_or(|module| *module == self.file.path(scope))
    }

    /// Whether the scope gives the trait's name to something, so that no glob brings the trait.
    fn is_hidden_in(&self, scope: usize) -> bool {
        let Scope { imports, traits, types, .. } = &self.file.scopes[scope];
        let imported = imports.iter().filter_map(|import| import.name.as_ref());
        imported.chain(traits).chain(types).any(|name| name == self.trait_.name)
    }

    fn is_at(&self, scope: usize, path: &[String], depth: u32) -> bool {
        let (Some((name, prefix)), Some(depth)) = (path.split_last(), depth.checked_sub(1)) else { return false };
        match self.file.module_at(scope, prefix, MAX_IMPORTS) {
            Some(module) => self.is_named_in(module, name, depth),
            None => name == self.trait_.name && (self.is_library() || !is_into_library(prefix)),
        }
    }

    fn is_named_in(&self, scope: usize, name: &str, depth: u32) -> bool {
        let Scope { imports, traits, .. } = &self.file.scopes[scope];
        if traits.iter().any(|it| it == name) {
            return name == self.trait_.name && self.is_defined_in(scope);
        }
        let named = imports.iter().find(|import| import.name.as_deref() == Some(name));
        let mut globs = imports.iter().filter(|import| import.name.is_none());
        match named {
            Some(import) => self.is_at(scope, &import.path, depth),
            None => globs.any(|glob| self.is_at(scope, &[&glob.path[..], &[name.to_owned()]].concat(), depth)),
        }
    }

    fn may_be_in_other_file(&self, glob: &[String]) -> bool {
        match self.trait_.origin {
            TraitOrigin::Library(module) => glob.last().is_some_and(|last| last == module),
            // A capital letter starts an enum's name.
            TraitOrigin::User(_) => {
                !is_into_library(glob) && !glob.last().is_some_and(|it| it.starts_with(char::is_uppercase))
            }
        }
    }

    fn is_library(&self) -> bool {
        matches!(self.trait_.origin, TraitOrigin::Library(_))
    }
}

fn folders(path: &Path) -> Vec<String> {
    path.iter().map(|part| part.to_string_lossy().into_owned()).collect()
}

fn is_into_library(path: &[String]) -> bool {
    path.iter().find(|name| !name.is_empty()).is_some_and(|root| matches!(&**root, "core" | "std" | "kernel_runtime"))
}
