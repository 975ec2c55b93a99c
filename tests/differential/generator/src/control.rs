//! Branches and jumps.

use crate::{
    Generator,
    expr::Typing,
    pattern::Scrutinee,
    scope::{Access, Label},
    ty::{Ty, Variant},
};

impl Generator {
    pub(crate) fn if_expr(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        let (first, second) = if self.one_in(3) { (Typing::Open, typing) } else { (typing, Typing::Open) };
        let (condition, then) = self.scoped(|this| {
            let (condition, bound) = this.condition();
            (condition, this.sparing(|this| this.body(ty, first, bound)))
        });
        if *ty == Ty::UNIT && self.one_in(2) {
            return Some(format!("(if {condition} {then})"));
        }
        Some(format!("(if {condition} {then} else {})", self.body(ty, second, 0)))
    }

    /// A chain of tests and `let`s, and the number of variables that it adds to the frame.
    pub(crate) fn condition(&mut self) -> (String, usize) {
        let (mut links, mut bound) = (Vec::new(), 0);
        for _ in 0..self.pick(&[1, 1, 1, 2, 3]) {
            if self.one_in(3) {
                let scrutinee = self.scrutinee();
                let (pattern, count) = self.bind_pattern(&scrutinee, None);
                links.push(format!("let {pattern} = {}", scrutinee.text));
                bound += count;
            } else {
                links.push(self.operand(&Ty::Bool, Typing::Known));
            }
        }
        (links.join(" && "), bound)
    }

    pub(crate) fn match_expr(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        let scrutinee = self.scrutinee();
        let mut arms: String =
            (0..self.rng.usize(1..=2)).map(|_| self.arm(&scrutinee, None, ty, Typing::Open)).collect();
        let variants = scrutinee.ty.variants();
        if variants.is_empty() || self.one_in(2) {
            arms += &format!("_ => {}\n", self.body(ty, typing, 0));
        } else {
            arms.extend(variants.iter().map(|variant| self.arm(&scrutinee, Some(variant), ty, typing)));
        }
        Some(format!("(match {} {{\n{arms}}})", scrutinee.text))
    }

    fn arm(&mut self, scrutinee: &Scrutinee, covered: Option<&Variant>, ty: &Ty, typing: Typing) -> String {
        self.scoped(|this| {
            let (mut pattern, bound) = this.bind_pattern(scrutinee, covered);
            if covered.is_none() && this.one_in(2) {
                let guard = this.scoped(|this| {
                    // A guard may have side effects, but not on what is being matched.
                    let frame = &mut this.frame;
                    frame.restrict(&scrutinee.root, Access::Read);
                    frame.vars.iter_mut().rev().take(bound).for_each(|var| var.access = Access::Read);
                    // Only with one set of alternatives is it certain how often, and in which order, the guard runs.
                    if pattern.matches(" | ").count() > 1 {
                        frame.freeze();
                        frame.has_trace = false;
                    }
                    format!(" if {}", this.operand(&Ty::Bool, Typing::Known))
                });
                pattern += &guard;
            }
            format!("{pattern} => {}\n", this.sparing(|this| this.body(ty, typing, bound)))
        })
    }

    /// A jump that leaves the entry function running.
    pub(crate) fn local_jump(&mut self) -> Option<String> {
        let Some(label) = self.pick_any(&self.frame.labels.clone()).filter(|_| !self.one_in(5)) else {
            let output = self.frame.output.clone().filter(|ty| !self.frame.is_entry || *ty != Ty::UNIT)?;
            return Some(format!("return {}", self.expr(&output, Typing::Open)));
        };
        // Without a label, it means the innermost loop, and may not cross a labelled block.
        let is_innermost = label.is_loop && self.frame.labels.last().is_some_and(|last| last.name == label.name);
        let name = if is_innermost && self.one_in(2) { "" } else { &label.name };
        Some(match &label.value {
            _ if label.is_loop && self.one_in(2) => format!("continue {name}"),
            Some(ty) => format!("break {name} {}", self.expr(ty, Typing::Open)),
            None => format!("break {name}"),
        })
    }

    fn jump(&mut self) -> Option<String> {
        let may_end = self.frame.output == Some(Ty::UNIT) && self.one_in(6);
        if may_end { Some("return".to_owned()) } else { self.sparing(Self::local_jump) }
    }

    pub(crate) fn conditional_jump(&mut self) -> Option<String> {
        let jump = self.jump()?;
        Some(format!("if {} {{ {jump}; }}\n", self.expr(&Ty::Bool, Typing::Known)))
    }

    /// A jump out of the middle of an expression.
    pub(crate) fn value_or_jump(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        let (jump, condition) = (self.jump()?, self.operand(&Ty::Bool, Typing::Known));
        Some(format!("(if {condition} {{ {jump} }} else {{ {} }})", self.expr(ty, typing)))
    }

    pub(crate) fn question_mark(&mut self, ty: &Ty, _: Typing) -> Option<String> {
        let tried = match self.frame.output.clone()? {
            Ty::Option(_) => Ty::Option(ty.clone().into()),
            Ty::Result(_, error) => Ty::Result(ty.clone().into(), error),
            _ => return None,
        };
        Some(format!("({}?)", self.expr(&tried, Typing::Known)))
    }

    pub(crate) fn labelled_block(&mut self, ty: &Ty, typing: Typing) -> Option<String> {
        let name = self.name("'b");
        self.scoped(|this| {
            this.frame.labels.push(Label { name: name.clone(), is_loop: false, value: Some(ty.clone()) });
            let jump = this.sparing(Self::conditional_jump).unwrap_or_default();
            Some(format!("({name}: {{\n{jump}{}}})", this.body(ty, typing, 0)))
        })
    }
}
