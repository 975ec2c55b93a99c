//! What each name means where it is written: a variable, a generic parameter, an item of the unit, or a link.

use std::{collections::BTreeMap, mem};

use proc_macro2::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Origin, Parser, is_capitalised, name_of};
pub(super) use crate::front::syntax::ast::Namespace;
use crate::{
    front::{
        error::{Expected, Refusal, Result},
        syntax::ast::*,
        types::ty::Prim,
    },
    source::Loc,
};

/// The names that a module, a block or a pattern declares.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) items: FxHashMap<(Namespace, Name), Declared>,
    /// Whether it is a block with items or imports.
    pub(super) has_items: bool,
    /// The paths that the scope imports and that may be traits.
    pub(super) imported: Vec<Path>,
    /// The imports of the unit's own scope that may be traits. They are followed only once it is known which are used
    /// by name.
    pub(super) private_imports: Vec<RawPath>,
    variables: Vec<Variable>,
    /// The item whose body contains the scope.
    owner: Option<ItemIndex>,
}

#[derive(Clone)]
pub(super) enum Declared {
    Item(ItemIndex),
    /// A name that a `use` of this path declares.
    Import(RawPath),
}

/// A path as it is written.
#[derive(Clone)]
pub(super) struct RawPath {
    pub(super) is_absolute: bool,
    pub(super) segments: Vec<Segment>,
}

struct Variable {
    name: Name,
    id: LocalId,
    ident: syn::Ident,
    /// The item whose body declares the variable. An item inside that body cannot see it.
    owner: Option<ItemIndex>,
}

/// What the item being read, and its parents, put in scope.
#[derive(Clone, Default)]
pub(super) struct ItemScope {
    pub(super) index: Option<ItemIndex>,
    pub(super) generics: Vec<Name>,
    /// The const parameters among `generics`, which alone are values.
    pub(super) constants: Vec<Name>,
    pub(super) each: Vec<Name>,
    /// Whether it is a trait or the impl of one, or a member of either.
    pub(super) is_of_trait: bool,
}

#[derive(Default)]
pub(super) struct BodyState {
    pub(super) locals: Vec<Local>,
    pub(super) labels: Vec<OpenLabel>,
    label_count: u32,
    pub(super) has_items: bool,
    /// The plain names in patterns that can fail, each with whether it looks more like a constant than a variable.
    pub(super) names_in_patterns: BTreeMap<LocalId, bool>,
    used: FxHashSet<LocalId>,
}

pub(super) struct OpenLabel {
    id: LabelId,
    ident: Option<syn::Ident>,
    is_loop: bool,
}

/// The `macro_rules!` expansion that wrote a token. Stable Rust shows it only in a span's `Debug` text, as in
/// `#22 bytes(40..41)`; a test of a kernel written by a macro pins that.
fn expansion_at(span: Span) -> Option<String> {
    let text = format!("{span:?}");
    Some(text.strip_prefix('#')?.split(' ').next()?.to_owned())
}

fn expansion_of(ident: &syn::Ident) -> Option<String> {
    expansion_at(ident.span())
}

/// Tells whether a macro wrote the token, which then has the edition of the macro's crate.
pub(super) fn is_from_macro(span: Span) -> bool {
    expansion_at(span).is_some_and(|expansion| expansion != "0")
}

/// Tells whether two names in one pattern declare the same variable.
pub(super) fn is_same_variable(first: &syn::Ident, second: &syn::Ident) -> bool {
    name_of(first) == name_of(second) && !is_hidden_from(first, second)
}

/// Whether hygiene is sure to keep a declaration from a use. A procedural macro's own tokens are not hygienic, and are
/// told by having no text of their own.
fn is_hidden_from(declared: &syn::Ident, used: &syn::Ident) -> bool {
    let is_written = |ident: &syn::Ident| ident.span().source_text().is_some_and(|text| *ident == text);
    expansion_of(declared) != expansion_of(used) && is_written(declared) && is_written(used)
}

impl Parser<'_> {
    pub(super) fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(Scope { owner: self.item.index, ..Scope::default() });
        let result = parse(self);
        self.scopes.pop();
        result
    }

    pub(super) fn innermost(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the unit's scope is never closed")
    }

    /// A variable that no name refers to yet.
    pub(super) fn new_local(&mut self, name: Name, at: Loc, is_assigned: bool) -> LocalId {
        self.body.locals.push(Local { name, at, is_assigned, rival: None, sites: Vec::new() });
        LocalId(self.body.locals.len() as u32 - 1)
    }

    pub(super) fn declare_variable(&mut self, ident: &syn::Ident, id: LocalId) {
        let variable = Variable { name: name_of(ident), id, ident: ident.clone(), owner: self.item.index };
        self.innermost().variables.push(variable);
    }

    /// The innermost variable of this name, whatever its hygiene. Looking does not count as a use.
    pub(super) fn peek_variable(&self, ident: &syn::Ident) -> Option<LocalId> {
        let (name, variables) = (name_of(ident), self.scopes.iter().flat_map(|scope| &scope.variables));
        variables.rev().find(|it| it.name == name && it.owner == self.item.index).map(|it| it.id)
    }

    pub(super) fn variable(&mut self, ident: &syn::Ident) -> Result<Option<LocalId>> {
        let key = (Namespace::Value, name_of(ident));
        let mut found = Vec::new();
        for scope in self.scopes.iter().rev() {
            let visible = scope.variables.iter().rev().filter(|it| it.name == key.1 && it.owner == self.item.index);
            found.extend(visible.map(|it| (it.id, it.ident.clone())));
            if matches!(scope.items.get(&key), Some(Declared::Item(_) | Declared::Import(_))) {
                break;
            }
        }
        let local = self.innermost_of(ident, &found)?;
        self.body.used.extend(local);
        Ok(local)
    }

    /// Closes the body that is being read.
    ///
    /// A lower-case name in a pattern is a constant if there is one of that name. Asking about every name would be slow,
    /// so we ask about those that rustc would warn of as variables. rustc confirms that no other is a constant.
    pub(super) fn finish_body(&mut self, params: Vec<Pat>, value: Expr) -> Body {
        for (id, is_suspect) in mem::take(&mut self.body.names_in_patterns) {
            let Local { name, rival, .. } = &self.body.locals[id.0 as usize];
            let is_unused = !self.body.used.contains(&id) && !name.starts_with('_');
            if rival.is_none() && self.is_written && (is_suspect || is_unused || name.contains(char::is_uppercase)) {
                self.find_rival(id);
            }
        }
        let has_own_scope = self.body.has_items || self.scopes.iter().any(|scope| scope.has_items);
        Body { locals: mem::take(&mut self.body.locals), params, value, has_own_scope }
    }

    /// Looks for an item that has a variable's name.
    pub(super) fn find_rival(&mut self, id: LocalId) {
        let Local { name, at, .. } = self.body.locals[id.0 as usize].clone();
        let segments = vec![Segment { name, args: GenericArgs::default(), at }];
        self.is_asking = true;
        let path = self.resolve(RawPath { is_absolute: false, segments }, Namespace::Value);
        self.is_asking = false;
        self.body.locals[id.0 as usize].rival = Some(Box::new(path));
    }

    pub(super) fn is_declared(&self, namespace: Namespace, name: &Name) -> bool {
        self.scopes.iter().any(|scope| scope.items.contains_key(&(namespace, name.clone())))
    }

    pub(super) fn is_imported(&self, namespace: Namespace, name: &Name) -> bool {
        self.scopes.iter().any(|scope| matches!(scope.items.get(&(namespace, name.clone())), Some(Declared::Import(_))))
    }

    /// The first of the declarations of one name, unless hygiene might make rustc choose another.
    fn innermost_of<T: Copy>(&mut self, ident: &syn::Ident, found: &[(T, syn::Ident)]) -> Result<Option<T>> {
        match found {
            _ if self.origin == Origin::Library => {}
            [(_, only)] if is_hidden_from(only, ident) => return Ok(None),
            [(_, first), _, ..] if expansion_of(first) != expansion_of(ident) => {
                return self.refuse(ident, Refusal::Hygiene(ident.to_string()));
            }
            _ => {}
        }
        Ok(found.first().map(|it| it.0))
    }

    pub(super) fn labelled<T>(
        &mut self,
        label: Option<&syn::Label>,
        is_loop: bool,
        parse: impl FnOnce(&mut Self, LabelId) -> T,
    ) -> T {
        let id = LabelId(self.body.label_count);
        self.body.label_count += 1;
        self.body.labels.push(OpenLabel { id, ident: label.map(|label| label.name.ident.clone()), is_loop });
        let result = parse(self, id);
        self.body.labels.pop();
        result
    }

    pub(super) fn label(&mut self, label: Option<&syn::Lifetime>, at: Loc) -> Result<LabelId> {
        let mut open = self.body.labels.iter().rev();
        let found = match label {
            None => open.find(|it| it.is_loop).map(|it| it.id),
            Some(label) => {
                let named = open.filter_map(|it| {
                    Some((it.id, it.ident.clone().filter(|name| name_of(name) == name_of(&label.ident))?))
                });
                self.innermost_of(&label.ident, &named.collect::<Vec<_>>())?
            }
        };
        found.ok_or_else(|| Expected::Label.at(at))
    }

    pub(super) fn resolve(&mut self, path: RawPath, namespace: Namespace) -> Path {
        self.resolve_in(path, namespace, self.scopes.len(), &mut Vec::new())
    }

    /// Resolves a path in the outermost `depth` scopes. `imports` are those already followed, which `use a::a` must not
    /// find.
    fn resolve_in(&mut self, mut path: RawPath, namespace: Namespace, depth: usize, imports: &mut Vec<Name>) -> Path {
        if path.is_absolute {
            let Segment { name, at, .. } = &path.segments[0];
            if matches!(&**name, "core" | "std") {
                self.assume(BuiltInKind::AbsoluteCrate, name.clone(), *at);
            }
            return self.link(path, namespace);
        }
        let via_self = &*path.segments[0].name == "self" && path.segments.len() > 1;
        let (first, depth) = if via_self { (1, 1) } else { (0, depth) };
        let name = path.segments[first].name.clone();
        let key = (if path.segments.len() > first + 1 { Namespace::Type } else { namespace }, name);
        let declared = self.scopes[..depth].iter().enumerate().rev().find_map(|(level, scope)| {
            let declared = scope.items.get(&key)?;
            (matches!(declared, Declared::Item(_)) || !imports.contains(&key.1)).then(|| (level, declared.clone()))
        });
        // std's modules named after number types are not those types, and do not hide a type of the same name.
        let is_number_module = |it: &Declared| matches!(it, Declared::Import(path) if path.segments.len() == 2 && primitive_in_std(&path.segments).is_some());
        let declared = declared.filter(|(_, it)| path.segments.len() > first + 1 || !is_number_module(it));
        let position = |names: &[Name]| names.iter().rposition(|it| *it == key.1 && !via_self).map(|it| it as u32);
        let is_hidden = declared.as_ref().is_some_and(|(level, _)| self.is_inside_item(&self.scopes[*level]));
        let is_hidden = is_hidden || (key.0 == Namespace::Value && !self.item.constants.contains(&key.1));
        let is_hidden = is_hidden || (path.segments.len() > first + 1 && self.item.constants.contains(&key.1));
        let root = match (position(&self.item.generics).filter(|_| !is_hidden), position(&self.item.each), declared) {
            (Some(index), ..) => Root::Generic(index),
            (_, Some(index), _) => Root::Each(index),
            (.., Some((_, Declared::Item(index)))) => Root::Item(index),
            (.., Some((level, Declared::Import(mut import)))) => {
                let mut written = path.segments.split_off(first).into_iter();
                if let (Some(last), Some(used)) = (import.segments.last_mut(), written.next()) {
                    (last.args, last.at) = (used.args, used.at);
                }
                import.segments.extend(written);
                imports.push(key.1);
                return self.resolve_in(import, namespace, level + 1, imports);
            }
            _ if &*key.1 == "Self" => Root::SelfType,
            _ => match self.primitive(&key.1) {
                Some(prim) if key.0 == Namespace::Type && !via_self && !names_float_consts(&path.segments) => {
                    self.assume(BuiltInKind::Primitive, key.1, path.segments[first].at);
                    Root::Prim(prim)
                }
                _ => return self.link(path, namespace),
            },
        };
        rooted(root, path.segments, first)
    }

    fn primitive(&self, name: &str) -> Option<Prim> {
        match self.origin {
            Origin::Library => Prim::named_in_library(name),
            // It cannot be a link: `use f16` finds Rust's own unstable type too, and calls that ambiguous.
            Origin::User if name == "f16" => Some(Prim::F16),
            Origin::User => Prim::named(name),
        }
    }

    /// Whether the scope is inside the item being read, so that its names hide the generic parameters.
    fn is_inside_item(&self, scope: &Scope) -> bool {
        let mut ancestry = std::iter::successors(self.item.index, |index| self.unit.items[index.0 as usize].parent);
        ancestry.any(|index| scope.owner == Some(index))
    }

    pub(super) fn assume(&mut self, kind: BuiltInKind, name: Name, at: Loc) {
        if self.origin == Origin::User && !self.unit.built_ins.iter().any(|it| it.kind == kind && it.name == name) {
            self.unit.built_ins.push(BuiltIn { kind, name, at });
        }
    }

    /// Takes a token to have the crate's edition, which rustc confirms if a macro wrote it.
    pub(super) fn assume_edition(&mut self, span: Span) {
        if is_from_macro(span) {
            let (at, is_before_2021) = (self.loc(span), self.unit.is_before_2021);
            self.assume(BuiltInKind::Edition { is_before_2021 }, format!("{}:{}", at.line, at.column).into(), at);
        }
    }

    /// Takes a name for one of std's macros. rustc confirms that for the module, but not for the blocks inside it.
    pub(super) fn assume_macro(&mut self, ident: &syn::Ident) -> Result<()> {
        let (key, at) = ((Namespace::Type, name_of(ident)), self.loc(ident.span()));
        for scope in &self.scopes[1..] {
            if let Some(Declared::Import(RawPath { segments, .. })) = scope.items.get(&key)
                && !(matches!(&*segments[0].name, "core" | "std" | "kernel_runtime")
                    && segments[segments.len() - 1].name == key.1)
            {
                return Err(Refusal::HiddenMacro(ident.to_string()).at(at));
            }
        }
        self.assume(BuiltInKind::Macro, key.1, at);
        Ok(())
    }

    /// Takes the start of a macro's path for the crate of that name.
    pub(super) fn assume_crate(&mut self, path: &syn::Path) -> Result<()> {
        let root = &path.segments[0].ident;
        let (name, at) = (name_of(root), self.loc(root.span()));
        match path.leading_colon {
            Some(_) => self.assume(BuiltInKind::AbsoluteCrate, name, at),
            None if self.is_declared(Namespace::Type, &name) => {
                return Err(Refusal::HiddenCrate(root.to_string()).at(at));
            }
            None => self.assume(BuiltInKind::Crate, name, at),
        }
        Ok(())
    }

    fn link(&mut self, path: RawPath, namespace: Namespace) -> Path {
        let RawPath { is_absolute, segments } = path;
        if !is_absolute && segments.len() > 1 && matches!(&*segments[0].name, "core" | "std") {
            self.assume(BuiltInKind::Crate, segments[0].name.clone(), segments[0].at);
        }
        if let Some((position, prim)) = primitive_in_std(&segments) {
            return rooted(Root::Prim(prim), segments, position);
        }
        let last = segments.iter().position(|it| names_type(&it.name)).unwrap_or(segments.len() - 1);
        let namespace = Some(if last + 1 < segments.len() { Namespace::Type } else { namespace });
        let link = Link {
            namespace,
            is_optional: self.is_asking,
            segments: segments[..=last].iter().map(|it| it.name.clone()).collect(),
            is_absolute,
            next: segments.get(last + 1).map(|it| it.name.clone()).filter(|_| &*segments[last].name == "Ordering"),
            at: segments[last].at,
        };
        let links = &mut self.unit.links;
        let is_same = |it: &Link| it.has_path_of(&link) && it.is_value() == link.is_value() && it.next == link.next;
        let index = links.iter().position(is_same).unwrap_or_else(|| {
            links.push(link);
            links.len() - 1
        });
        links[index].is_optional &= self.is_asking;
        rooted(Root::Link(index as u32), segments, last)
    }

    /// A path into the library, for desugared code: `ops::Range`.
    pub(super) fn library_path(&mut self, path: &str, at: Loc) -> Path {
        let names = ["core"].into_iter().chain(path.split("::"));
        let segments = names.map(|name| Segment { name: name.into(), args: GenericArgs::default(), at }).collect();
        self.link(RawPath { is_absolute: true, segments }, Namespace::Type)
    }
}

/// The path whose root stands for the segments up to and including `last`.
fn rooted(root: Root, mut segments: Vec<Segment>, last: usize) -> Path {
    let rest = segments.split_off(last + 1);
    let Segment { args, at, .. } = segments.swap_remove(last);
    Path { root, args, rest, at }
}

/// Tells whether a segment that others follow names a type. Any other is taken for a module.
fn names_type(name: &str) -> bool {
    is_capitalised(name) || matches!(name, "f16" | "bf16")
}

/// Tells whether a path is like `f32::consts::PI`, where `f32` is std's module and not the type.
fn names_float_consts(segments: &[Segment]) -> bool {
    segments.get(1).is_some_and(|it| &*it.name == "consts")
}

/// The type in `std::primitive::f32` or `std::f32::MAX`.
fn primitive_in_std(segments: &[Segment]) -> Option<(usize, Prim)> {
    let position = if &*segments.get(1)?.name == "primitive" { 2 } else { 1 };
    let prim = Prim::named(&segments.get(position)?.name)?;
    let in_std = matches!(&*segments[0].name, "std" | "core");
    // A primitive type has no associated types, but std's module of its name may have types.
    let is_type = |it: &Segment| is_capitalised(&it.name) && it.name.contains(char::is_lowercase);
    (in_std && !segments.get(position + 1).is_some_and(is_type) && !names_float_consts(&segments[position..]))
        .then_some((position, prim))
}
