//! Places: variables, and their fields and elements.

use crate::{Generator, expr::Typing, scope::Access, ty::Ty};

pub(crate) struct Place {
    pub(crate) text: String,
    pub(crate) ty: Ty,
    /// The variable that it is part of.
    pub(crate) root: String,
}

#[derive(Clone)]
pub(crate) enum Step {
    Field(String),
    Element { len: usize },
}

impl Generator {
    pub(crate) fn place_of(&mut self, ty: &Ty, access: Access, typing: Typing) -> Option<Place> {
        self.place_that(access, typing, |part| part == ty)
    }

    pub(crate) fn any_place(&mut self, access: Access) -> Option<Place> {
        self.place_that(access, Typing::Known, |_| true)
    }

    pub(crate) fn place_that(&mut self, access: Access, typing: Typing, fits: impl Fn(&Ty) -> bool) -> Option<Place> {
        let mut options = Vec::new();
        for var in &self.frame.vars {
            if var.access >= access && (var.typing == Typing::Known || typing == Typing::Open) {
                let fitting: Vec<_> = parts(&var.ty).into_iter().filter(|(_, part)| fits(part)).collect();
                options.extend(self.rng.choice(fitting).map(|part| (var.clone(), part)));
            }
        }
        // The later of two, to favour what was computed last.
        let count = options.len().checked_sub(1)?;
        let (var, (steps, ty)) = options.swap_remove(self.rng.usize(..=count).max(self.rng.usize(..=count)));
        let base = if steps.is_empty() || self.one_in(3) { var.place() } else { var.name.clone() };
        Some(Place { text: base + &self.follow(&steps), ty, root: var.name })
    }

    pub(crate) fn steps_to(&mut self, whole: &Ty, fits: impl Fn(&Ty) -> bool) -> Option<Vec<Step>> {
        let fitting: Vec<_> = parts(whole).into_iter().filter(|(_, part)| fits(part)).collect();
        self.rng.choice(fitting).map(|(steps, _)| steps)
    }

    pub(crate) fn follow(&mut self, steps: &[Step]) -> String {
        let written = steps.iter().map(|step| match step {
            Step::Field(name) => format!(".{name}"),
            Step::Element { len } if self.one_in(40) => format!("[{} % {}]", self.small_index(), len + 1),
            Step::Element { len } => format!("[{}]", self.index_below(*len)),
        });
        written.collect()
    }

    pub(crate) fn index_below(&mut self, len: usize) -> String {
        match self.rng.u32(..7) {
            0..3 => self.rng.usize(..len).to_string(),
            3 => format!("{} % {len}", self.small_index()),
            4 => format!("{}.min({})", self.any_index(), len - 1),
            5 => format!("{} & {}", self.any_index(), len - 1),
            _ => format!("{} % {len}", self.any_index()),
        }
    }

    /// A `usize` of any size.
    pub(crate) fn any_index(&mut self) -> String {
        let ty = self.some_int();
        // An element's index could be an element, and so on for ever.
        match self.spend() {
            true => format!("({} as usize)", self.operand(&ty, Typing::Known)),
            false => {
                let vars = self.frame.vars.iter().filter(|var| var.access > Access::None && var.ty.is_int());
                let places: Vec<_> = vars.map(|var| var.place()).collect();
                self.pick_any(&places).map_or("1_usize".to_owned(), |place| format!("({place} as usize)"))
            }
        }
    }
}

/// The value itself, and every part that a place can name.
fn parts(ty: &Ty) -> Vec<(Vec<Step>, Ty)> {
    let children = match (ty, &ty.variants()[..]) {
        (Ty::Array(element, len), _) => vec![(Step::Element { len: *len }, Ty::clone(element))],
        (_, [only]) if !ty.is_enum() => {
            let field = |(position, ty): (usize, &Ty)| (Step::Field(only.field_name(position)), ty.clone());
            only.fields.iter().enumerate().map(field).collect()
        }
        _ => Vec::new(),
    };
    let mut all = vec![(Vec::new(), ty.clone())];
    for (step, child) in children {
        all.extend(parts(&child).into_iter().map(|(steps, ty)| ([vec![step.clone()], steps].concat(), ty)));
    }
    all
}
