//! Fields, inherent methods and traits' methods that share a few names along a chain of `Deref`s.

use crate::generate::{
    Generator,
    probe::{Evaluation, Site},
    route::Item,
    tree::{ModuleId, ModuleKind},
};

/// A name for fields and methods. Each method of that name takes the same arguments, and gives a number.
#[derive(Clone, Copy, PartialEq)]
struct Member {
    name: &'static str,
    takes_argument: bool,
    /// The trait of `std::ops` that has such a method, and its operator on `$v`.
    operator: Option<(&'static str, &'static str)>,
}

const MEMBERS: &[Member] = &[
    Member { name: "weight", takes_argument: false, operator: None },
    Member { name: "len", takes_argument: false, operator: None },
    Member { name: "count_ones", takes_argument: false, operator: None },
    Member { name: "pow", takes_argument: true, operator: None },
    Member { name: "not", takes_argument: false, operator: Some(("Not", "!$v")) },
    Member { name: "add", takes_argument: true, operator: Some(("Add", "$v + 2u32")) },
];

const RECEIVERS: &[&str] = &["self", "self", "&self", "&self", "&self", "&mut self", "&mut self", "self: &&Self"];

/// A struct that dereferences to the one before it in the chain.
#[derive(Clone)]
struct Layer {
    item: Item,
    is_generic: bool,
    inherent: Vec<Member>,
}

#[derive(Clone)]
struct Trait {
    item: Item,
    /// The trait's one method, and its receiver.
    method: (Member, &'static str),
    /// The layers that a rival can still implement it for.
    missing: Vec<Layer>,
}

struct Members<'a> {
    generator: &'a mut Generator,
    members: Vec<Member>,
    /// The `#[device] mod`s. Each uses only those before it.
    units: Vec<ModuleId>,
    /// The chain, from the inside out.
    layers: Vec<Layer>,
    traits: Vec<Trait>,
    rival_traits: Vec<Item>,
}

pub(super) fn write(generator: &mut Generator) {
    let members = generator.pick_several(MEMBERS, 2);
    let units = (0..generator.rng.u32(1..4)).map(|_| generator.new_module(ModuleKind::Device)).collect();
    let (layers, traits, rival_traits) = Default::default();
    Members { generator, members, units, layers, traits, rival_traits }.write();
}

impl Members<'_> {
    fn write(mut self) {
        let mut homes: Vec<_> = (0..self.generator.rng.u32(1..4)).map(|_| self.generator.pick(&self.units)).collect();
        homes.sort();
        for home in homes {
            self.add_layer(home);
        }
        for _ in 0..self.generator.rng.u32(1..4) {
            self.add_trait();
        }
        if self.generator.allows_rivals {
            self.add_rival();
        }
        for _ in 0..12 {
            self.probe();
        }
    }

    fn add_layer(&mut self, home: ModuleId) {
        let (item, is_generic) = (self.generator.new_item(home, "Layer"), self.generator.one_in(4));
        let mut layer = Layer { item, is_generic, inherent: Vec::new() };
        let is_innermost = self.layers.is_empty();
        let (inner, target, value) = match self.layers.last().cloned() {
            Some(inner) => {
                let ty = self.concrete_type(home, &inner);
                (ty.clone(), Some(ty), format!("{}::new(x + 1)", self.generator.path(home, &inner.item)))
            }
            None => {
                let ends = [("u32", None, "x"), ("u32", Some("u32"), "x"), ("[u32; 3]", Some("[u32]"), "[x; 3]")];
                let (inner, target, value) = self.generator.pick(&ends);
                (inner.to_owned(), target.map(str::to_owned), value.to_owned())
            }
        };
        let (mut fields, mut values) = (format!("inner: {inner}"), format!("inner: {value}"));
        for Member { name, .. } in self.members.clone() {
            if is_innermost || self.generator.one_in(2) {
                let visibility = if is_innermost { "pub ".to_owned() } else { self.generator.visibility(home) };
                fields += &format!(", {visibility}{name}: u32");
                values += &format!(", {name}: {}", self.generator.number());
            }
        }
        let (params, tag, tag_value) = if is_generic { ("<T>", ", tag: T", ", tag: 0") } else { ("", "", "") };
        let (name, ty) = (layer.item.name.clone(), self.concrete_type(home, &layer));
        self.add(home, format!("#[derive(Clone, Copy)] pub struct {name}{params} {{ {fields}{tag} }}"));
        self.add(home, format!("impl {ty} {{ pub fn new(x: u32) -> Self {{ Self {{ {values}{tag_value} }} }} }}"));
        if let Some(target) = target {
            let head = |name_of_trait| format!("impl{params} std::ops::{name_of_trait} for {name}{params}");
            let deref = format!("type Target = {target}; fn deref(&self) -> &{target} {{ &self.inner }}");
            let deref_mut = format!("fn deref_mut(&mut self) -> &mut {target} {{ &mut self.inner }}");
            self.add(home, format!("{} {{ {deref} }}", head("Deref")));
            self.add(home, format!("{} {{ {deref_mut} }}", head("DerefMut")));
        }
        for member in self.members.clone() {
            if self.generator.one_in(2) || (is_innermost && !self.generator.one_in(4)) {
                let is_public = is_innermost && self.generator.one_in(2);
                let visibility = if is_public { "pub ".to_owned() } else { self.generator.visibility(home) };
                let block = self.inherent_impl(home, &layer, member, &visibility);
                self.add(home, block);
                layer.inherent.push(member);
            }
            if !self.generator.one_in(3) {
                self.add_operator(&layer, member);
            }
        }
        self.layers.push(layer);
    }

    fn inherent_impl(&mut self, module: ModuleId, layer: &Layer, member: Member, visibility: &str) -> String {
        let ((params, ty), receiver) = (self.impl_target(module, layer), self.generator.pick(RECEIVERS));
        format!("impl{params} {ty} {{ {visibility}{} }}", self.method(member, receiver))
    }

    fn add_operator(&mut self, layer: &Layer, member: Member) {
        let Some((name, _)) = member.operator else { return };
        let (home, argument) = (layer.item.module, if member.takes_argument { "<u32>" } else { "" });
        let count = self.generator.rng.usize(1..3);
        for borrow in self.generator.pick_several(&["", "&"], count) {
            let ((params, ty), method) = (self.impl_target(home, layer), self.method(member, "self"));
            let head = format!("impl{params} std::ops::{name}{argument} for {borrow}{ty}");
            self.add(home, format!("{head} {{ type Output = u32; {method} }}"));
        }
    }

    fn add_trait(&mut self) {
        let home = self.generator.pick(&self.units);
        let method = (self.generator.pick(&self.members), self.generator.pick(RECEIVERS));
        let mut it = Trait { item: self.generator.new_item(home, "Trait"), method, missing: Vec::new() };
        let declaration = self.trait_declaration(&it);
        self.add(home, declaration);
        // These impls leave every other type to the layers' own.
        let general = [("<T>", "&T"), ("<T>", "&mut T"), ("", "u32"), ("<T>", "[T]"), ("<const N: usize>", "[u32; N]")];
        let (params, ty) = match self.generator.rng.u32(..4) {
            0 => self.generator.pick(&[("<T>", "T"), ("<T: Copy>", "T"), ("<T: std::ops::Deref>", "T")]),
            _ => self.generator.pick(&general),
        };
        if ty == "T" || self.generator.one_in(2) {
            let block = self.trait_impl(home, &it, params, ty);
            self.add(home, block);
        }
        for layer in self.layers.clone().into_iter().filter(|_| ty != "T") {
            if self.generator.one_in(3) {
                it.missing.push(layer);
                continue;
            }
            let module = home.max(layer.item.module);
            let borrow = if ty.starts_with('&') { "" } else { self.generator.pick(&["", "", "&", "&mut "]) };
            let (params, target) = self.impl_target(module, &layer);
            let block = self.trait_impl(module, &it, params, &format!("{borrow}{target}"));
            self.add(module, block);
        }
        self.traits.push(it);
    }

    fn trait_declaration(&mut self, Trait { item, method: (member, receiver), .. }: &Trait) -> String {
        let method = self.method(*member, receiver);
        let method = if *receiver == "self" { method.replace("-> u32", "-> u32 where Self: Sized") } else { method };
        format!("pub trait {} {{ {method} }}", item.name)
    }

    fn trait_impl(&mut self, module: ModuleId, it: &Trait, params: &str, ty: &str) -> String {
        let (member, receiver) = it.method;
        let keeps_default = self.generator.one_in(5) || (ty == "[T]" && receiver == "self");
        let method = if keeps_default { String::new() } else { self.method(member, receiver) };
        format!("impl{params} {} for {ty} {{ {method} }}", self.generator.path(module, &it.item))
    }

    /// Adds an unmarked inherent method, impl of a marked trait, or trait, in a module of its own.
    fn add_rival(&mut self) {
        let module = self.generator.new_module(ModuleKind::Plain);
        let (layer, member) = (self.generator.pick(&self.layers), self.generator.pick(&self.members));
        let marked = self.generator.pick(&self.traits);
        let rival = match self.generator.pick_any(&marked.missing) {
            _ if !layer.inherent.contains(&member) && !self.generator.one_in(4) => {
                let visibility = self.generator.pick(&["pub ", "pub ", "pub(crate) ", "pub(super) "]);
                self.inherent_impl(module, &layer, member, visibility)
            }
            Some(layer) if self.generator.one_in(2) => {
                let (params, ty) = self.impl_target(module, &layer);
                self.trait_impl(module, &marked, params, &ty)
            }
            _ => {
                let method = (member, self.generator.pick(RECEIVERS));
                let it = Trait { item: self.generator.new_item(module, "Rival"), method, missing: Vec::new() };
                let ((params, ty), borrow) = (self.impl_target(module, &layer), self.generator.pick(&["", "", "&"]));
                self.rival_traits.push(it.item.clone());
                format!(
                    "{} {}",
                    self.trait_declaration(&it),
                    self.trait_impl(module, &it, params, &format!("{borrow}{ty}"))
                )
            }
        };
        self.generator.add_rival(module, &rival);
    }

    fn probe(&mut self) {
        let outermost = self.layers.last().expect("the chain has a layer").clone();
        let unit = self.generator.pick(&self.units).max(outermost.item.module);
        let is_inside = self.generator.one_in(4);
        let mut site = if is_inside { Site::in_module(unit) } else { self.generator.site() };
        let member = self.generator.pick(&self.members);
        for it in self.traits.clone() {
            if (!is_inside || it.item.module < unit) && self.generator.one_in(2) {
                self.import_trait(&mut site, &it.item);
            }
        }
        for rival in self.rival_traits.clone() {
            if !is_inside && self.generator.one_in(2) {
                let path = self.generator.path(site.module, &rival);
                self.generator.tree.add(site.module, format!("use {path} as _;"));
            }
        }
        if let Some((name, _)) = member.operator.filter(|_| self.generator.one_in(3)) {
            self.generator.import(&mut site, &format!("use std::ops::{name} as _;"));
        }
        let ty = self.generator.refer(&mut site, &outermost.item);
        let expression = self.expression(member, &ty);
        self.generator.probe(site, Evaluation::RunTime, &format!("let mut v = {ty}::new(x); {expression}"));
    }

    fn import_trait(&mut self, site: &mut Site, item: &Item) {
        let path = self.generator.path(site.module, item);
        // GPU code sees a trait only if it names the trait, or the module of a type.
        let is_beside_layer = self.layers.iter().any(|it| it.item.module == item.module);
        if is_beside_layer || self.generator.tree.kind(site.module) == ModuleKind::Device {
            let import = self.generator.fill(&["use $path as _;", "use $path as Renamed$N;"], &[("$path", &path)]);
            self.generator.import(site, &import);
        } else {
            site.imports += &format!("use {path}; ");
        }
    }

    /// Writes a use of a member of the variable `v`, whose type is named `ty`.
    fn expression(&mut self, member: Member, ty: &str) -> String {
        let temporary = format!("{ty}::new(x)");
        let mut receivers = vec!["v", "v", "v", "(&v)", "(&mut v)", "(&&v)", "(&mut &mut v)", "[v; 2][1]", &temporary];
        if self.layers.len() > 1 {
            receivers.extend(["(*v)", "(&*v)"]);
        }
        let templates: &[_] = match (self.generator.rng.u32(..12), member.operator) {
            (0 | 1, _) => &["$v.$name", "$v.$name", "v.$name += 1000; $v.$name", "let get = || v.$name; get()"],
            (2, Some((_, operator))) => {
                return self.generator.fill(&[operator], &[("$v", if member.takes_argument { "&v" } else { "v" })]);
            }
            (3, _) => &["let call = |mut v: $ty| $v.$name($argument) as u32; call(v)"],
            _ => &["$v.$name($argument) as u32"],
        };
        let is_generic = self.layers.last().is_some_and(|it| it.is_generic);
        let ty = format!("{ty}{}", if is_generic { "<u8>" } else { "" });
        let argument = if member.takes_argument { "2u32" } else { "" };
        let holes =
            [("$v", self.generator.pick(&receivers)), ("$name", member.name), ("$argument", argument), ("$ty", &ty)];
        self.generator.fill(templates, &holes)
    }

    fn method(&mut self, member: Member, receiver: &str) -> String {
        let param = if member.takes_argument { ", _: u32" } else { "" };
        format!("fn {}({receiver}{param}) -> u32 {{ {} }}", member.name, self.generator.number())
    }

    /// Writes the instance of a layer that the probes use.
    fn concrete_type(&mut self, from: ModuleId, layer: &Layer) -> String {
        self.generator.path(from, &layer.item) + if layer.is_generic { "<u8>" } else { "" }
    }

    /// Writes the parameters and the type of an impl. For a generic layer, it may cover only another instance.
    fn impl_target(&mut self, from: ModuleId, layer: &Layer) -> (&'static str, String) {
        let instances = [("<T>", "<T>"), ("<T: Copy>", "<T>"), ("", "<u8>"), ("", "<i8>")];
        let (params, arguments) = if layer.is_generic { self.generator.pick(&instances) } else { ("", "") };
        (params, self.generator.path(from, &layer.item) + arguments)
    }

    fn add(&mut self, unit: ModuleId, item: String) {
        self.generator.tree.add(unit, item);
    }
}
