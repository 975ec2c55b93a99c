//! The program's modules, and the lines in each.

use std::{fmt, iter};

use super::Generator;

/// The modules of a program. The first is the crate's root.
pub(super) struct Tree {
    modules: Vec<Module>,
}

/// A handle to a module. Handles are ordered as the modules were made.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ModuleId(usize);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ModuleKind {
    /// An ordinary module, whose items are marked one by one.
    Plain,
    /// A `#[device] mod`, which has no modules inside it.
    Device,
}

struct Module {
    parent: Option<ModuleId>,
    kind: ModuleKind,
    lines: Vec<String>,
}

impl ModuleId {
    pub(super) const ROOT: Self = Self(0);
}

impl Tree {
    pub(super) fn new() -> Self {
        Self { modules: vec![Module { parent: None, kind: ModuleKind::Plain, lines: Vec::new() }] }
    }

    pub(super) fn kind(&self, module: ModuleId) -> ModuleKind {
        self.modules[module.0].kind
    }

    pub(super) fn plain_modules(&self) -> Vec<ModuleId> {
        self.ids().filter(|&it| self.kind(it) == ModuleKind::Plain).collect()
    }

    /// Lists a module, its parent, and so on up to the root.
    pub(super) fn ancestors(&self, module: ModuleId) -> Vec<ModuleId> {
        iter::successors(Some(module), |it| self.modules[it.0].parent).collect()
    }

    /// Adds a line as it is, unless the module already has it.
    pub(super) fn add(&mut self, module: ModuleId, line: String) {
        let lines = &mut self.modules[module.0].lines;
        if !lines.contains(&line) {
            lines.push(line);
        }
    }

    /// Adds an item that GPU code can see.
    pub(super) fn add_marked(&mut self, module: ModuleId, item: &str) {
        let attribute = if self.kind(module) == ModuleKind::Plain { "#[device] " } else { "" };
        self.add(module, format!("{attribute}{item}"));
    }

    pub(super) fn absolute_path(&self, module: ModuleId) -> String {
        self.path_from("crate".to_owned(), ModuleId::ROOT, module)
    }

    /// Writes a path that starts with `self` or `super`.
    pub(super) fn relative_path(&self, from: ModuleId, to: ModuleId) -> String {
        let (upwards, shared) = (self.ancestors(from), self.ancestors(to));
        let steps = upwards.iter().position(|it| shared.contains(it)).expect("the root is above both");
        let start = if steps == 0 { "self".to_owned() } else { vec!["super"; steps].join("::") };
        self.path_from(start, upwards[steps], to)
    }

    fn path_from(&self, start: String, ancestor: ModuleId, module: ModuleId) -> String {
        let below: Vec<_> = self.ancestors(module).into_iter().take_while(|&it| it != ancestor).collect();
        below.iter().rev().fold(start, |path, it| format!("{path}::m{}", it.0))
    }

    fn ids(&self) -> impl Iterator<Item = ModuleId> {
        (0..self.modules.len()).map(ModuleId)
    }

    fn write_module(&self, f: &mut fmt::Formatter, module: ModuleId, indent: &str) -> fmt::Result {
        writeln!(f, "{indent}use kernel_runtime::prelude::*;")?;
        for child in self.ids().filter(|it| self.modules[it.0].parent == Some(module)) {
            let attribute = if self.kind(child) == ModuleKind::Device { "#[device] " } else { "" };
            writeln!(f, "{indent}{attribute}pub mod m{} {{", child.0)?;
            self.write_module(f, child, &format!("{indent}    "))?;
            writeln!(f, "{indent}}}")?;
        }
        let mut lines = self.modules[module.0].lines.iter().flat_map(|item| item.lines());
        lines.try_for_each(|line| writeln!(f, "{indent}{line}"))
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write_module(f, ModuleId::ROOT, "")
    }
}

impl Generator {
    /// Makes a module inside any plain one, which may be new too.
    pub(super) fn new_module(&mut self, kind: ModuleKind) -> ModuleId {
        let parent = if self.one_in(5) { self.new_module(ModuleKind::Plain) } else { self.any_plain_module() };
        self.tree.modules.push(Module { parent: Some(parent), kind, lines: Vec::new() });
        ModuleId(self.tree.modules.len() - 1)
    }

    pub(super) fn new_module_of_any_kind(&mut self) -> ModuleId {
        let kind = self.pick(&[ModuleKind::Plain, ModuleKind::Device]);
        self.new_module(kind)
    }

    pub(super) fn any_plain_module(&mut self) -> ModuleId {
        self.pick(&self.tree.plain_modules())
    }

    /// Writes any visibility that a member declared in `module`, which is not the root, can have.
    pub(super) fn visibility(&mut self, module: ModuleId) -> String {
        let ancestor = self.pick(&self.tree.ancestors(module));
        let restricted = format!("pub(in {}) ", self.tree.absolute_path(ancestor));
        let options = ["", "", "pub ", "pub ", "pub ", "pub(crate) ", "pub(super) ", "pub(self) ", &restricted];
        self.pick(&options).to_owned()
    }
}
