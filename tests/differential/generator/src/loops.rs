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
            let (iterator, var) = match this.rng.u32(..5) {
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

    /// Writes a range, which may start or end at the edge of its type.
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

    /// Writes a `while` loop. Its counter moves first, so that `continue` cannot skip it.
    pub(crate) fn while_loop(&mut self) -> Option<String> {
        let (label, counter) = (self.name("'l"), self.name("i"));
        let limit = self.without_labels(Self::small_index) + ".min(7)";
        let (start, test, step) = match self.one_in(3) {
            true => (limit, format!("{counter} > 0"), "-= 1"),
            false => ("0_usize".to_owned(), format!("{counter} < {limit}"), self.pick(&["+= 1", "+= 1", "+= 3"])),
        };
        self.scoped(|this| {
            let labels = mem::take(&mut this.frame.labels);
            let (more, bound) = if this.one_in(2) { this.condition() } else { ("true".to_owned(), 0) };
            this.frame.labels = labels;
            this.frame.bind(Var::small(&counter));
            let body = this.loop_body(&label, None, bound + 1);
            Some(format!(
                "let mut {counter} = {start};\n{label}: while {test} && {more} {{\n{counter} {step};\n{body}\n}}\n"
            ))
        })
    }

    /// A loop through a buffer, of the kinds that the prover follows. Some go a little too far.
    pub(crate) fn buffer_loop(&mut self) -> Option<String> {
        let input = self.pick_any(&self.frame.inputs.clone())?;
        let (counter, start, step) = (self.name("i"), self.small_index(), self.small_index());
        let (head, index, tail) = self.pick(&[
            ("let mut I = A; while I < L", "I", "I += S.min(50) + 97;"),
            ("let mut I = A.min(99); while I + 2 < L", "I + 2", "I = I * 5 + 1;"),
            ("let mut I = L; while I > A", "I - 1", "I /= 4;"),
            ("let mut I = 64; while I > 0", "A + I", "I >>= 2;"),
            ("let mut I = A as i32; while I < 12", "I as usize", "I += (S % 4) as i32 + 3;"),
            ("let mut I = A as u8; while I > 1", "I as usize", "I += 100; I &= !3; I >>= 2; if I < 40 { break; }"),
            ("let mut I = A; while I <= L", "I", "I += 150;"),
            ("for I in (A..L).step_by(S.min(50) + 97)", "I", ""),
            ("for I in 0..A % 6", "I * S + 1", ""),
            ("for I in (0..=S % 4).rev()", "A + 3 - I", ""),
            ("for I in -1..=1_isize", "(A as isize + I).clamp(0, L as isize - 1) as usize", ""),
            ("for I in L.saturating_sub(3)..L", "I", ""),
            ("for I in 0..3", "(A + I) % L", ""),
        ]);
        let (element, body) = self.scoped(|this| {
            // A jump to the loop's start would skip its step.
            this.frame.labels.clear();
            (this.declare(input.element.clone(), Access::Read), this.body(&Ty::UNIT, Typing::Known, 1))
        });
        let fill = |text: &str| {
            let text = text.replace('I', &counter).replace('L', &format!("{}.len()", input.name));
            text.replace('A', &format!("{counter}_start")).replace('S', &format!("{counter}_step"))
        };
        let [head, index, tail] = [head, index, tail].map(fill);
        Some(format!(
            "let ({counter}_start, {counter}_step) = ({start}, {step});\n\
             {head} {{\nlet {element} = {}[{index}];\n{body}\n{tail}}}\n",
            input.name
        ))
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

    /// Runs `write` with no loop to jump to. A loop's own tests need that, where a jump without a label would mean that
    /// loop.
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
