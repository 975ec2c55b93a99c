//! Chooses a program's types, and declares its structs and enums.

use std::rc::Rc;

use crate::{
    Generator,
    ty::{Adt, Int, Ty, Variant, list},
};

impl Generator {
    pub(crate) fn choose_palette(&mut self) {
        let first = Ty::Int(self.pick(&Int::ALL));
        self.palette = vec![first, self.any_scalar()];
        for _ in 0..self.rng.usize(1..=2) {
            let aggregate = self.aggregate();
            self.palette.push(aggregate);
        }
    }

    /// Picks a type, mostly from the palette.
    pub(crate) fn some_type(&mut self) -> Ty {
        match self.rng.u32(..12) {
            0 => self.any_scalar(),
            1 => Ty::Bool,
            2..6 if self.frame.is_generic => Ty::Param,
            _ => self.pick(&self.palette.clone()),
        }
    }

    pub(crate) fn some_type_that(&mut self, fits: impl Fn(&Ty) -> bool) -> Option<Ty> {
        (0..40).find_map(|attempt| Some(if attempt < 6 { self.some_type() } else { self.any_scalar() }).filter(&fits))
    }

    pub(crate) fn some_int(&mut self) -> Ty {
        self.some_type_that(Ty::is_int).unwrap_or(Ty::USIZE)
    }

    /// A type that an item other than the current function can name.
    pub(crate) fn some_concrete_type(&mut self) -> Ty {
        self.some_type_that(|ty| !ty.is_generic()).unwrap_or(Ty::Bool)
    }

    fn any_scalar(&mut self) -> Ty {
        match self.rng.u32(..20) {
            0..4 => Ty::F32,
            4..7 => Ty::F64,
            7 => Ty::Bool,
            8 if self.one_in(2) => Ty::Char,
            _ => Ty::Int(self.pick(&Int::ALL)),
        }
    }

    fn aggregate(&mut self) -> Ty {
        match self.rng.u32(..12) {
            // At about this length the compiler stops splitting an array into scalars.
            0 if self.one_in(2) => Ty::Array(self.any_scalar().into(), self.rng.usize(62..70)),
            0..4 => Ty::Array(self.some_type().into(), self.pick(&[1, 2, 3, 3, 4, 4, 5])),
            4 => Ty::Tuple(self.fields(1)),
            5 | 6 => Ty::Option(self.some_type().into()),
            7 => Ty::Result(self.some_type().into(), self.some_type().into()),
            8 | 9 => self.declare_adt(false),
            _ => self.declare_adt(true),
        }
    }

    fn fields(&mut self, at_least: usize) -> Vec<Ty> {
        let field = |this: &mut Self| if this.one_in(20) { Ty::UNIT } else { this.some_type() };
        (0..self.rng.usize(at_least..=at_least + 2)).map(|_| field(self)).collect()
    }

    fn declare_adt(&mut self, is_enum: bool) -> Ty {
        let name = self.name(if is_enum { "E" } else { "S" });
        let count = if is_enum { self.rng.usize(1..=4) } else { 1 };
        let fields: Vec<_> = (0..count).map(|_| self.fields(usize::from(!is_enum))).collect();
        // A generic one has a parameter in place of its first field's type.
        let argument = fields.iter().flatten().next().filter(|_| self.one_in(3)).cloned();
        let (params, arguments) = argument.as_ref().map_or_else(Default::default, |ty| ("<A>", format!("<{ty}>")));
        let full_name = if argument.is_some() { format!("{name}::{arguments}") } else { name.clone() };

        let (mut variants, mut declarations) = (Vec::new(), Vec::new());
        for (position, fields) in fields.into_iter().enumerate() {
            let suffix = if is_enum { format!("::V{position}") } else { String::new() };
            let (path, full_path) = (format!("{name}{suffix}"), format!("{full_name}{suffix}"));
            let variant = Variant { path, full_path, has_names: !fields.is_empty() && self.one_in(2), fields };
            let shown = |ty: &Ty| if Some(ty) == argument.as_ref() { "A".to_owned() } else { ty.to_string() };
            let head = if is_enum { format!("V{position}") } else { format!("{name}{params}") };
            declarations.push(variant.apply(&head, &variant.fields.iter().map(shown).collect::<Vec<_>>()));
            variants.push(variant);
        }
        let repr = self.pick(&["", "", "", "#[repr(C)] ", "#[repr(align(16))] "]);
        self.items += &format!("#[derive(Clone, Copy, PartialEq, PartialOrd)] {repr}");
        self.items += &match is_enum {
            true => format!("pub enum {name}{params} {{ {} }}\n", list(declarations)),
            false => format!("pub struct {}{}\n", declarations[0], if variants[0].has_names { "" } else { ";" }),
        };
        Ty::Adt(Rc::new(Adt { name: name + &arguments, is_enum, variants }))
    }
}
