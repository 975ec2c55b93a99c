//! Fills the holes of the templates in `tables/`.

use crate::{
    Generator,
    expr::Typing,
    scope::{Access, Var},
    table::{Arguments, Template},
    ty::{LONG_ARRAY, Ty},
};

impl Generator {
    pub(crate) fn template_expr(&mut self, ty: &Ty, _: Typing) -> Option<String> {
        (0..30).find_map(|_| {
            let (template, mut arguments) = self.some_template()?;
            let candidate = if let Ty::Option(some) = ty { some } else { ty };
            if template.output.contains('T') && template.admits(candidate) {
                arguments.t = candidate.clone();
            }
            (arguments.parse(template.output) == *ty).then(|| self.fill(template, &arguments))?
        })
    }

    /// Writes a statement from any template, which gives a turn to those whose types no expression asks for.
    pub(crate) fn template_stmt(&mut self) -> Option<String> {
        let (template, arguments) = self.some_template()?;
        let (ty, code) = (arguments.parse(template.output), self.fill(template, &arguments)?);
        Some(if ty == Ty::UNIT { code + ";\n" } else { self.bind_value(ty, Typing::Known, &code) })
    }

    fn some_template(&mut self) -> Option<(Template, Arguments)> {
        let template = *self.rng.choice(&self.templates)?;
        Some((template, Arguments { t: self.some_type_that(|ty| template.admits(ty))?, e: self.some_concrete_type() }))
    }

    fn fill(&mut self, template: Template, arguments: &Arguments) -> Option<String> {
        // A few copies of 70 of these are more than a thread may have, and the compiler rightly refuses them.
        if template.code.contains("; 70]") && arguments.t.holds(&is_huge_array) {
            return None;
        }
        let chosen = self.choose_words(template.code);
        let (mut code, mut rest) = (String::new(), &*chosen);
        let may_borrow = ["&", "|", "[T]", "[E]", "@"].iter().any(|sign| rest.contains(sign));
        self.scoped(|this| {
            // The template's own variables may hide the parameters of another's closure.
            ["x", "y"].into_iter().for_each(|name| this.frame.restrict(name, Access::None));
            // The places that it writes are taken first, since no other hole may use them.
            let mut written = Vec::new();
            for hole in rest.split("‹@").skip(1) {
                written.push(this.written_place(hole.split_once('›')?.0, arguments)?);
            }
            if may_borrow {
                this.frame.freeze();
            }
            // A template may have loops of its own.
            this.frame.labels.clear();
            while let Some((before, after)) = rest.split_once('‹') {
                let (hole, after) = after.split_once('›').expect("a hole is closed");
                let filling = if hole.starts_with('@') { written.remove(0) } else { this.hole(hole, arguments)? };
                code.extend([before, &filling]);
                rest = after;
            }
            Some(format!("({code}{rest})"))
        })
    }

    /// Picks one word from each `«a b c»`.
    fn choose_words(&mut self, text: &str) -> String {
        let Some((before, after)) = text.split_once('«') else { return text.to_owned() };
        let (words, after) = after.split_once('»').expect("a choice is closed");
        format!("{before}{}{}", self.pick(&words.split(' ').collect::<Vec<_>>()), self.choose_words(after))
    }

    fn written_place(&mut self, ty: &str, arguments: &Arguments) -> Option<String> {
        let (text, root) = self.without_fuel(|this| match ty {
            "[T]" => this.slice(&arguments.t, Access::Write),
            _ => this.place_of(&arguments.parse(ty), Access::Write, Typing::Known).map(|it| (it.text, it.root)),
        })?;
        self.frame.lend(&root, Access::Write);
        Some(text)
    }

    /// Runs `write` with no fuel, so that its indices have no side effects.
    fn without_fuel<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> R {
        let fuel = std::mem::take(&mut self.fuel);
        let written = write(self);
        self.fuel = fuel;
        written
    }

    fn hole(&mut self, hole: &str, arguments: &Arguments) -> Option<String> {
        if let Some((params, output)) = hole.split_once(" => ") {
            return Some(self.closure_hole(params, &arguments.parse(output), arguments));
        }
        Some(match (hole, hole.split_at(1)) {
            ("index", _) => format!("({})", self.index_below(4)),
            ("divisor", _) => self.divisor(&arguments.t),
            ("[T]", _) => self.sparing(|this| this.slice(&arguments.t, Access::Read))?.0,
            ("[E]", _) => self.sparing(|this| this.slice(&arguments.e, Access::Read))?.0,
            (_, (":", ty)) => arguments.parse(ty).to_string(),
            (_, ("?", ty)) => self.operand(&arguments.parse(ty), Typing::Open),
            _ => self.operand(&arguments.parse(hole), Typing::Known),
        })
    }

    fn closure_hole(&mut self, params: &str, output: &Ty, arguments: &Arguments) -> String {
        // One closure of a template may write the trace, which shows when and how often it is called.
        let takes_trace = self.frame.has_trace && self.one_in(2);
        let body = self.scoped(|this| {
            this.frame.enter_closure(None);
            this.frame.has_trace = takes_trace;
            let params: Vec<_> = params.split_terminator(", ").filter_map(|param| param.split_once(": ")).collect();
            for &(name, ty) in &params {
                this.frame.bind(match ty.strip_prefix('&') {
                    Some(ty) => Var::reference(name, arguments.parse(ty), Access::Read),
                    None => Var::fixed(name, arguments.parse(ty)),
                });
            }
            let statements = usize::from(takes_trace && params.is_empty());
            this.sparing(|this| this.block(output, Typing::Known, statements, params.len()))
        });
        self.frame.has_trace &= !takes_trace;
        body
    }
}

fn is_huge_array(ty: &Ty) -> bool {
    matches!(ty, Ty::Array(element, LONG_ARRAY..) if matches!(**element, Ty::Int(int) if int.bits == 128))
}
