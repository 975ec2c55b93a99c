//! Patterns, and what they are matched against.

use crate::{
    Generator,
    expr::Typing,
    literal::CHARS,
    scope::{Access, Var},
    ty::{Int, Ty, Variant, list},
};

/// A value to match, and how patterns bind its parts.
pub(crate) struct Scrutinee {
    pub(crate) text: String,
    pub(crate) ty: Ty,
    /// The variable that it is part of, if any.
    pub(crate) root: String,
    binding: Binding,
}

#[derive(Clone, Copy, PartialEq)]
enum Binding {
    /// Nothing is bound, as in most alternatives.
    Nothing,
    Copy,
    /// A reference is matched, so names are references too.
    Implied(Access),
    /// `ref` or `ref mut`.
    Keyword(Access),
}

/// The state of one pattern.
struct Pattern {
    binding: Binding,
    is_refutable: bool,
    /// A constant, unlike a literal, does not match through a reference.
    takes_constants: bool,
    /// Rust does not say in which order a guard tries two sets of alternatives, if one of them binds.
    has_shared_name: bool,
    has_alternatives: bool,
    vars: Vec<Var>,
}

impl Pattern {
    fn new(binding: Binding, is_refutable: bool) -> Self {
        let takes_constants = !matches!(binding, Binding::Implied(_));
        Self {
            binding,
            is_refutable,
            takes_constants,
            has_shared_name: false,
            has_alternatives: false,
            vars: Vec::new(),
        }
    }

    fn unbound(&self) -> Self {
        Self { binding: Binding::Nothing, vars: Vec::new(), ..*self }
    }
}

impl Generator {
    pub(crate) fn scrutinee(&mut self) -> Scrutinee {
        let (access, prefers_enum) = (self.pick(&[Access::Read, Access::Write]), self.one_in(2));
        let fits = |ty: &Ty| !prefers_enum || ty.holds(&Ty::is_enum);
        let Some(place) = self.sparing(|it| it.place_that(access, Typing::Known, fits)).filter(|_| !self.one_in(3))
        else {
            return self.temporary_scrutinee();
        };
        let binding = self.pick(&[Binding::Copy, Binding::Implied(access), Binding::Keyword(access)]);
        let operator = match binding {
            Binding::Implied(Access::Write) => "&mut ",
            Binding::Implied(_) => "&",
            _ => "",
        };
        Scrutinee { text: format!("{operator}{}", place.text), ty: place.ty, root: place.root, binding }
    }

    fn temporary_scrutinee(&mut self) -> Scrutinee {
        let ty = match self.rng.u32(..4) {
            0 => Ty::Tuple(vec![self.some_type(), self.some_type()]),
            1 => Ty::Option(self.some_type().into()),
            _ => self.some_type(),
        };
        Scrutinee { text: self.temporary(&ty), ty, root: String::new(), binding: Binding::Copy }
    }

    /// A pattern whose variables are added to the frame, and their number. With a variant it matches all of that.
    pub(crate) fn bind_pattern(&mut self, scrutinee: &Scrutinee, covered: Option<&Variant>) -> (String, usize) {
        let mut pattern = Pattern::new(scrutinee.binding, covered.is_none());
        let text = match covered {
            Some(variant) => self.variant_pattern(variant, &mut pattern),
            None => self.test_pattern(&scrutinee.ty, &mut pattern),
        };
        if let Binding::Implied(access) | Binding::Keyword(access) = scrutinee.binding {
            self.frame.lend(&scrutinee.root, access);
        }
        let count = pattern.vars.len();
        pattern.vars.into_iter().for_each(|var| self.frame.bind(var));
        (text, count)
    }

    pub(crate) fn let_pattern(&mut self) -> Option<String> {
        let ty = self.some_type_that(|ty| !ty.is_scalar() && !ty.is_enum())?;
        let value = self.expr(&ty, Typing::Known);
        let mut pattern = Pattern::new(Binding::Copy, false);
        let text = self.test_pattern(&ty, &mut pattern);
        pattern.vars.into_iter().for_each(|var| self.frame.bind(var));
        Some(format!("let {text} = {value};\n"))
    }

    pub(crate) fn let_else(&mut self) -> Option<String> {
        // Most patterns fail, so a jump out of the whole program would leave little of it to run.
        let jump = self.sparing(Self::local_jump)?;
        let scrutinee = self.temporary_scrutinee();
        let (pattern, _) = self.bind_pattern(&scrutinee, None);
        Some(format!("let ({pattern}) = {} else {{ {jump} }};\n", scrutinee.text))
    }

    fn sub_pattern(&mut self, ty: &Ty, pattern: &mut Pattern) -> String {
        match self.rng.u32(..5) {
            0 => "_".to_owned(),
            1 | 2 => self.name_pattern(ty, pattern).unwrap_or("_".to_owned()),
            _ => self.test_pattern(ty, pattern),
        }
    }

    fn name_pattern(&mut self, ty: &Ty, pattern: &mut Pattern) -> Option<String> {
        let name = Some(self.variable_name()).filter(|name| pattern.vars.iter().all(|var| var.name != *name))?;
        let (keyword, var) = match pattern.binding {
            Binding::Nothing => return None,
            Binding::Copy if self.one_in(4) => ("mut ", Var::new(&name, ty.clone(), Access::Write)),
            Binding::Copy => ("", Var::fixed(&name, ty.clone())),
            Binding::Implied(access) => ("", Var::reference(&name, ty.clone(), access)),
            Binding::Keyword(Access::Write) => ("ref mut ", Var::reference(&name, ty.clone(), Access::Write)),
            Binding::Keyword(access) => ("ref ", Var::reference(&name, ty.clone(), access)),
        };
        pattern.vars.push(var);
        Some(format!("{keyword}{name}"))
    }

    /// A pattern that looks inside the value, if it may.
    fn test_pattern(&mut self, ty: &Ty, pattern: &mut Pattern) -> String {
        let mut unbound = pattern.unbound();
        if self.one_in(6)
            && let Some(name) = self.name_pattern(ty, pattern)
        {
            // Copies may overlap, but mutable references may not.
            let inner = self.test_pattern(ty, if pattern.binding == Binding::Copy { pattern } else { &mut unbound });
            pattern.has_alternatives |= unbound.has_alternatives;
            return format!("{name} @ ({inner})");
        }
        if pattern.is_refutable && !pattern.has_shared_name && self.one_in(4) {
            let shared = self.shared_alternatives(ty, pattern);
            pattern.has_alternatives = true;
            return shared.unwrap_or_else(|| {
                format!("({} | {})", self.test_pattern(ty, &mut unbound), self.test_pattern(ty, &mut unbound))
            });
        }
        match ty {
            Ty::Array(element, len) => self.array_pattern(element, *len, pattern),
            _ if !pattern.is_refutable && (ty.is_scalar() || ty.is_enum()) => {
                self.name_pattern(ty, pattern).unwrap_or("_".to_owned())
            }
            Ty::Int(int) => self.int_pattern(*int, pattern),
            // No `-0.0`: after a `0.0` whose guard fails, rustc wrongly skips it, so GPU code refuses it.
            Ty::F32 | Ty::F64 => self.pick(&["0.0", "1.0", "(..0.0)", "(-1.5..=2.5)", "(0.1..)"]).to_owned(),
            Ty::Bool => self.rng.bool().to_string(),
            Ty::Char => format!("('\\0'..={})", self.pick(CHARS)),
            Ty::Param => "_".to_owned(),
            _ => {
                let variant = self.pick(&ty.variants());
                self.variant_pattern(&variant, pattern)
            }
        }
    }

    /// Two alternatives that bind one name to different parts. A guard that fails for the first tries the second.
    fn shared_alternatives(&mut self, ty: &Ty, pattern: &mut Pattern) -> Option<String> {
        let mut shapes = ty.variants();
        if let Ty::Array(element, len @ ..8) = ty {
            shapes = Ty::Tuple(vec![Ty::clone(element); *len]).variants();
        }
        let parts = shapes.iter().flat_map(|shape| (0..shape.fields.len()).map(move |field| (shape, field)));
        let parts: Vec<_> = parts.collect();
        let first = self.pick_any(&parts).filter(|_| !pattern.has_alternatives)?;
        let bound = &first.0.fields[first.1];
        let alike: Vec<_> = parts.iter().copied().filter(|(shape, field)| shape.fields[*field] == *bound).collect();
        let (second, name) = (self.pick(&alike), self.name_pattern(bound, pattern)?);
        let mut unbound = pattern.unbound();
        pattern.has_shared_name = true;
        let [first, second] = [first, second].map(|(shape, field)| {
            let mut parts: Vec<_> = shape.fields.iter().map(|ty| self.sub_pattern(ty, &mut unbound)).collect();
            parts[field] = name.clone();
            if let Ty::Array(..) = ty { format!("[{}]", list(parts)) } else { shape.apply(&shape.path, &parts) }
        });
        Some(format!("({first} | {second})"))
    }

    fn variant_pattern(&mut self, variant: &Variant, pattern: &mut Pattern) -> String {
        if variant.fields.len() > 1 && self.one_in(3) {
            let last = variant.fields.len() - 1;
            let part = self.sub_pattern(&variant.fields[last], pattern);
            return match variant.has_names {
                true => format!("{} {{ f{last}: {part}, .. }}", variant.path),
                false => format!("{}(.., {part})", variant.path),
            };
        }
        let parts: Vec<_> = variant.fields.iter().map(|field| self.sub_pattern(field, pattern)).collect();
        variant.apply(&variant.path, &parts)
    }

    fn array_pattern(&mut self, element: &Ty, len: usize, pattern: &mut Pattern) -> String {
        let named = self.rng.usize(1..=len.min(3));
        let mut parts: Vec<_> = (0..named).map(|_| self.sub_pattern(element, pattern)).collect();
        if named < len {
            let rest = Ty::Array(element.clone().into(), len - named);
            let name = if self.one_in(2) { self.name_pattern(&rest, pattern) } else { None };
            parts.insert(self.rng.usize(..=named), name.map_or("..".to_owned(), |name| format!("{name} @ ..")));
        }
        format!("[{}]", list(parts))
    }

    fn int_pattern(&mut self, int: Int, pattern: &Pattern) -> String {
        let mut ends = [self.int_value(int), self.int_value(int)];
        ends.sort_by(|a, b| if int.is_signed() { a.cmp(b) } else { (*a as u128).cmp(&(*b as u128)) });
        let [low, high] = ends.map(|end| if int.is_signed() { end.to_string() } else { (end as u128).to_string() });
        match self.rng.u32(..8) {
            0 => format!("({low}..)"),
            1 => format!("(..={high})"),
            2 => format!("({}::MIN..={high})", int.name),
            3 | 4 => format!("({low}..={high})"),
            5 if low != high => format!("({low}..{high})"),
            6 if pattern.takes_constants => self.declare_const(&Ty::Int(int), &low),
            _ => low,
        }
    }
}
