//! What code may use at one point of a function. A borrow lowers the access to what it borrows, to the end of a scope.

use std::mem;

use crate::{Generator, buffer::Input, closure::Closure, expr::Typing, ty::Ty};

#[derive(Clone, Default)]
pub(crate) struct Frame {
    pub(crate) vars: Vec<Var>,
    pub(crate) closures: Vec<Closure>,
    pub(crate) labels: Vec<Label>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) cells: Access,
    /// Whether `h: &mut u64`, the hash of all that the thread has observed, is at hand.
    pub(crate) has_trace: bool,
    /// The type that `return` takes, where it may be used.
    pub(crate) output: Option<Ty>,
    /// Whether this is the entry function, with `t` and `n`, or a closure in it.
    pub(crate) is_entry: bool,
    /// Whether there is a type `T`, with a value called `seed`.
    pub(crate) is_generic: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Eq, Ord)]
pub(crate) enum Access {
    #[default]
    None,
    Read,
    Write,
}

#[derive(Clone)]
pub(crate) struct Var {
    pub(crate) name: String,
    pub(crate) ty: Ty,
    pub(crate) access: Access,
    /// Whether the name is a reference to the value.
    pub(crate) is_reference: bool,
    pub(crate) typing: Typing,
    /// Whether it is a `usize` that makes a likely index.
    pub(crate) is_small: bool,
}

#[derive(Clone)]
pub(crate) struct Label {
    pub(crate) name: String,
    pub(crate) is_loop: bool,
    /// The type that `break` takes.
    pub(crate) value: Option<Ty>,
}

impl Var {
    pub(crate) fn new(name: &str, ty: Ty, access: Access) -> Self {
        Self { name: name.to_owned(), ty, access, is_reference: false, typing: Typing::Known, is_small: false }
    }

    pub(crate) fn fixed(name: &str, ty: Ty) -> Self {
        Self::new(name, ty, Access::Read)
    }

    pub(crate) fn small(name: &str) -> Self {
        Self { is_small: true, ..Self::fixed(name, Ty::USIZE) }
    }

    pub(crate) fn reference(name: &str, ty: Ty, access: Access) -> Self {
        Self { is_reference: true, ..Self::new(name, ty, access) }
    }

    pub(crate) fn place(&self) -> String {
        if self.is_reference { format!("(*{})", self.name) } else { self.name.clone() }
    }
}

impl Frame {
    pub(crate) fn bind(&mut self, var: Var) {
        self.vars.iter_mut().filter(|old| old.name == var.name).for_each(|old| old.access = Access::None);
        self.vars.push(var);
    }

    pub(crate) fn restrict(&mut self, name: &str, most: Access) {
        self.vars.iter_mut().filter(|var| var.name == name).for_each(|var| var.access = var.access.min(most));
    }

    /// Leaves what a reference with this access to the variable, or to `cells`, allows.
    pub(crate) fn lend(&mut self, name: &str, access: Access) {
        let left = if access == Access::Write { Access::None } else { Access::Read };
        self.restrict(name, left);
        if name == "cells" {
            self.cells = self.cells.min(left);
        }
    }

    /// Restricts the frame for code that runs while anything but the trace may be borrowed.
    pub(crate) fn freeze(&mut self) {
        self.vars.iter_mut().for_each(|var| var.access = var.access.min(Access::Read));
        self.cells = self.cells.min(Access::Read);
        self.closures.retain(|closure| !closure.is_mutating);
    }

    /// Starts a closure's frame, which no jump leaves.
    pub(crate) fn enter_closure(&mut self, output: Option<Ty>) {
        self.labels.clear();
        self.closures.retain(|closure| !closure.is_mutating);
        self.output = output;
    }
}

impl Generator {
    /// Undoes whatever `write` does to the frame.
    pub(crate) fn scoped<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> R {
        self.in_frame(self.frame.clone(), write)
    }

    pub(crate) fn in_frame<R>(&mut self, frame: Frame, write: impl FnOnce(&mut Self) -> R) -> R {
        let outer = mem::replace(&mut self.frame, frame);
        let written = write(self);
        self.frame = outer;
        written
    }

    pub(crate) fn frozen<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> R {
        self.scoped(|this| {
            this.frame.freeze();
            write(this)
        })
    }

    /// A new variable's name, which may shadow another.
    pub(crate) fn variable_name(&mut self) -> String {
        let may_shadow = |var: &&Var| var.name.starts_with('v') && var.typing == Typing::Known;
        let names: Vec<_> = self.frame.vars.iter().filter(may_shadow).map(|var| var.name.clone()).collect();
        self.pick_any(&names).filter(|_| self.one_in(5)).unwrap_or_else(|| self.name("v"))
    }

    pub(crate) fn declare(&mut self, ty: Ty, access: Access) -> String {
        let name = self.name("v");
        self.frame.bind(Var::new(&name, ty, access));
        name
    }

    /// The last statements of the scope whose variables start at `first`. They make its work count, and settle the
    /// types that its literals left open, unless the fallback is right.
    pub(crate) fn close_scope(&mut self, first: usize) -> String {
        let mut code = String::new();
        for var in self.frame.vars[first..].to_vec().iter().filter(|var| var.access > Access::None) {
            let falls_back = |ty: &Ty| !ty.is_number() || matches!(&*ty.to_string(), "i32" | "f64");
            if var.typing == Typing::Open && var.ty.holds(&|ty| !falls_back(ty)) {
                code += &format!("let _: {} = {};\n", var.ty, var.name);
            }
            code += &self.observe(&var.place(), &var.ty).unwrap_or_default();
        }
        code
    }
}
