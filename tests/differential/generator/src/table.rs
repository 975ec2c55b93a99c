//! Reads the files in `tables/`. The head of `library.txt` explains their form.

use crate::ty::{Int, Ty};

const TEMPLATES: [&str; 2] = [include_str!("../tables/library.txt"), include_str!("../tables/language.txt")];
const FIXTURES: &str = include_str!("../tables/fixtures.txt");

#[derive(Clone, Copy)]
pub(crate) struct Template {
    class: &'static str,
    pub(crate) output: &'static str,
    pub(crate) code: &'static str,
}

/// The types that `T` and `E` stand for in one use of a template.
pub(crate) struct Arguments {
    pub(crate) t: Ty,
    pub(crate) e: Ty,
}

pub(crate) fn templates() -> Vec<Template> {
    let (mut templates, mut heading) = (Vec::new(), ("", ""));
    for line in TEMPLATES.iter().flat_map(|table| table.lines()).filter(|it| !it.is_empty() && !it.starts_with("//")) {
        match line.strip_prefix("    ") {
            Some(code) => templates.push(Template { class: heading.0, output: heading.1, code }),
            None => heading = line.split_once(" -> ").unwrap_or_else(|| panic!("`{line}` is no heading")),
        }
    }
    templates
}

impl Template {
    pub(crate) fn admits(&self, ty: &Ty) -> bool {
        let is_signed = matches!(ty, Ty::Int(int) if int.is_signed());
        match self.class {
            "any" => !ty.is_generic(),
            "ord" => !ty.holds(&|part| part.is_float() || matches!(part, Ty::Adt(_) | Ty::Param)),
            "number" => ty.is_number(),
            "int" => ty.is_int(),
            "signed" => is_signed,
            "unsigned" => ty.is_int() && !is_signed,
            "float" => ty.is_float(),
            class => panic!("`{class}` is no class of types"),
        }
    }
}

impl Arguments {
    pub(crate) fn parse(&self, text: &str) -> Ty {
        let inside = |open: &str, close: &str| text.strip_prefix(open)?.strip_suffix(close);
        if let Some(some) = inside("Option<", ">") {
            return Ty::Option(self.parse(some).into());
        }
        if let Some((ok, err)) = inside("Result<", ">").and_then(|both| both.split_once(", ")) {
            return Ty::Result(self.parse(ok).into(), self.parse(err).into());
        }
        if let Some((element, len)) = inside("[", "]").and_then(|both| both.rsplit_once("; ")) {
            return Ty::Array(self.parse(element).into(), len.parse().expect("a length is a number"));
        }
        if let Some(fields) = inside("(", ")") {
            return Ty::Tuple(fields.split_terminator(", ").map(|field| self.parse(field)).collect());
        }
        match (text, &self.t) {
            ("T", _) => self.t.clone(),
            ("E", _) => self.e.clone(),
            ("U" | "S", Ty::Int(int)) => Ty::Int(int.with_sign(text == "S")),
            ("bool", _) => Ty::Bool,
            ("f32", _) => Ty::F32,
            ("f64", _) => Ty::F64,
            _ => Ty::Int(Int::ALL.into_iter().find(|it| it.name == text).unwrap_or_else(|| panic!("no type `{text}`"))),
        }
    }
}

/// Adds the fixtures that the program names. Each is a paragraph whose first line is a comment with its name.
pub(crate) fn with_fixtures(mut program: String) -> String {
    for (name, items) in FIXTURES.split("\n\n").skip(1).filter_map(|paragraph| paragraph.split_once('\n')) {
        let name = name.trim_start_matches("// ");
        if program.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name) {
            program = format!("{}\n{program}", items.trim_end());
        }
    }
    program
}
