//! Loops, each of which runs a few times at most.

use std::mem;

use crate::{
    Generator,
    expr::Typing,
    scope::{Access, Label, Var},
    ty::Ty,
};

impl Generator {
    pub(crate) fn for_loop(&mut self) -> Option<String> {
        let (label, name) = (self.name("'l"), self.name("i"));
        self.scoped(|this| {
            let (iterator, var) = match this.rng.u32(..3) {
                0 | 1 => (this.index_range(), Var::small(&name)),
                2 => this.typed_range(&name),
                _ => this.elements(&name)?,
            };
            this.frame.bind(var);
            Some(format!("{label}: for {name} in {iterator} {}\n", this.loop_body(&label, None, 1)))
        })
    }

    fn index_range(&mut self) -> String {
        let end = match self.rng.u32(..3) {
            0 => format!("{}_usize", self.rng.u32(..6)),
            1 => format!("{}.min(9)", self.small_index()),
            _ => format!("{} % 6", self.any_index()),
        };
        let start = if self.one_in(4) { self.small_index() } else { self.pick(&["0", "0", "1"]).to_owned() };
        self.range(&start, &end)
    }

    /// It may start or end at the edge of its type.
    fn typed_range(&mut self, name: &str) -> (String, Var) {
        let (ty, length) = (self.some_int(), self.rng.u32(..6));
        let range = match self.rng.u32(..3) {
            0 => {
                let start = format!("{ty}::MAX - ({} & 3)", self.operand(&ty, Typing::Open));
                self.range(&start, &format!("{ty}::MAX"))
            }
            1 => self.range(&format!("{ty}::MIN"), &format!("{ty}::MIN + {length}")),
            _ => {
                let (start, end) = (self.operand(&ty, Typing::Known), self.operand(&ty, Typing::Known));
                self.range(&format!("{start} % 4"), &format!("{end} % 7"))
            }
        };
        (range, Var::fixed(name, ty))
    }

    fn range(&mut self, start: &str, end: &str) -> String {
        let adapter = self.pick(&["", "", "", ".rev()", ".step_by(2)", ".rev().step_by(3)"]);
        format!("({start}{}{end}){adapter}", self.pick(&["..", "..", "..="]))
    }

    fn elements(&mut self, name: &str) -> Option<(String, Var)> {
        let (element, access) = (self.some_type(), self.pick(&[Access::None, Access::Read, Access::Write]));
        if access == Access::None {
            let array = Ty::Array(element.clone().into(), self.rng.usize(1..4));
            return Some((self.operand(&array, Typing::Known), Var::fixed(name, element)));
        }
        let (slice, root) = self.sparing(|this| this.slice(&element, access))?;
        self.frame.lend(&root, access);
        let iterator = match access {
            Access::Write => self.pick(&["&mut S", "S.iter_mut()", "S.iter_mut().rev()", "S.iter_mut().skip(1)"]),
            _ => self.pick(&["&S", "S.iter()", "S.iter().rev()", "S.iter().step_by(2)"]),
        };
        Some((iterator.replace('S', &slice), Var::reference(name, element, access)))
    }

    /// The counter moves first, so that `continue` cannot skip it.
    pub(crate) fn while_loop(&mut self) -> Option<String> {
        let (label, counter) = (self.name("'l"), self.name("i"));
        let limit = self.without_labels(Self::small_index) + ".min(7)";
        let (start, test, step) = match self.one_in(3) {
            true => (limit, format!("{counter} > 0"), "-= 1"),
            false => ("0_usize".to_owned(), format!("{counter} < {limit}"), self.pick(&["+= 1", "+= 1", "+= 3"])),
        };
        self.scoped(|this| {
            let labels = mem::take(&mut this.frame.labels);
            this.frame.bind(Var::small(&counter));
            let (more, bound) = if this.one_in(2) { this.condition() } else { ("true".to_owned(), 0) };
            this.frame.labels = labels;
            let body = this.loop_body(&label, None, bound);
            Some(format!(
                "let mut {counter} = {start};\n{label}: while {test} && {more} {{\n{counter} {step};\n{body}\n}}\n"
            ))
        })
    }

    pub(crate) fn loop_expr(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        let (label, counter, limit) = (self.name("'l"), self.name("i"), self.rng.u32(1..5));
        self.scoped(|this| {
            this.frame.bind(Var::small(&counter));
            let value = this.without_labels(|this| this.operand(ty, typing));
            let body = this.loop_body(&label, Some(ty.clone()), 0);
            let exit = format!("{counter} += 1;\nif {counter} > {limit} {{ break {value}; }}");
            Some(format!("({{\nlet mut {counter} = 0_usize;\n{label}: loop {{\n{exit}\n{body}\n}}\n}})"))
        })
    }

    /// For a loop's own tests, where a jump without a label would mean that loop.
    fn without_labels(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        self.scoped(|this| {
            this.frame.labels.clear();
            write(this)
        })
    }

    fn loop_body(&mut self, label: &str, value: Option<Ty>, bound: usize) -> String {
        self.frame.labels.push(Label { name: label.to_owned(), is_loop: true, value });
        let statements = self.rng.usize(1..=3);
        self.block(&Ty::UNIT, Typing::Known, statements, bound)
    }
}
