//! Closures that are kept in variables, and capture by reference or by value.

use crate::{
    Generator,
    expr::Typing,
    scope::{Access, Frame, Var},
    ty::{Ty, list},
};

#[derive(Clone)]
pub(crate) struct Closure {
    name: String,
    params: Vec<Ty>,
    output: Ty,
    /// Whether a call borrows it mutably.
    pub(crate) is_mutating: bool,
}

impl Generator {
    /// A closure, and code that calls it.
    pub(crate) fn closure(&mut self) -> Option<String> {
        let params = (0..self.rng.usize(..3)).map(|_| self.some_type()).collect();
        let closure = Closure { name: self.name("c"), params, output: self.some_type(), is_mutating: self.rng.bool() };
        let is_move = self.one_in(3);
        self.scoped(|this| {
            let inside = this.capture(&closure, is_move);
            let definition = this.in_frame(inside, |this| {
                let params =
                    list(closure.params.iter().map(|ty| format!("{}: {ty}", this.declare(ty.clone(), Access::Read))));
                let statements = usize::from(closure.is_mutating);
                let body = this.sparing(|this| this.block(&closure.output, Typing::Open, statements, 0));
                format!("{}|{params}| -> {} {body}", if is_move { "move " } else { "" }, closure.output)
            });
            this.frame.closures.push(closure.clone());

            let (first, mut uses) = (this.frame.vars.len(), String::new());
            for _ in 0..2 {
                uses += &this.sparing(Self::stmt);
                let call = this.sparing(|this| this.call_closure(&closure));
                uses += &this.bind_value(closure.output.clone(), Typing::Known, &call);
            }
            Some(format!("{{\nlet mut {} = {definition};\n{uses}{}}}\n", closure.name, this.close_scope(first)))
        })
    }

    /// Splits the frame between the closure, whose part is returned, and the code around it.
    fn capture(&mut self, closure: &Closure, is_move: bool) -> Frame {
        let most = if closure.is_mutating { Access::Write } else { Access::Read };
        let mut inside = self.frame.clone();
        inside.enter_closure(Some(closure.output.clone()));
        inside.cells = Access::None;
        inside.has_trace &= closure.is_mutating && !is_move && self.one_in(3);
        self.frame.has_trace &= !inside.has_trace;
        for Var { name, access, is_reference, .. } in inside.vars.iter_mut().filter(|var| var.access > Access::None) {
            // A `move` would take a mutable reference away for good.
            let is_hidden = (is_move && *is_reference) || (*access == Access::Write && self.one_in(3));
            *access = if is_hidden { Access::None } else { most.min(*access) };
            if !is_hidden && !is_move {
                self.frame.lend(name, *access);
            }
        }
        inside
    }

    pub(crate) fn closure_call(&mut self, ty: &Ty, _: Typing) -> Option<String> {
        let fitting: Vec<_> = self.frame.closures.iter().filter(|closure| closure.output == *ty).cloned().collect();
        self.pick_any(&fitting).map(|closure| self.call_closure(&closure))
    }

    fn call_closure(&mut self, closure: &Closure) -> String {
        let arguments = self.scoped(|this| {
            this.frame.closures.retain(|other| !other.is_mutating || other.name != closure.name);
            list(closure.params.iter().map(|ty| this.operand(ty, Typing::Open)))
        });
        match closure.params.len() {
            1 if closure.is_mutating && self.one_in(2) => format!("apply_mut(&mut {}, {arguments})", closure.name),
            1 if !closure.is_mutating && self.one_in(2) => format!("apply({}, {arguments})", closure.name),
            _ => format!("{}({arguments})", closure.name),
        }
    }
}
