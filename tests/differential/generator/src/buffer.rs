//! Loads and stores, with indices that the prover can bound, nearly bound, or not bound at all.

use crate::{
    CELLS_PER_THREAD, Generator,
    expr::Typing,
    place::Place,
    scope::{Access, Var},
    ty::{Int, LONG_ARRAY, Ty},
};

/// A slice that all threads read.
#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) name: &'static str,
    pub(crate) element: Ty,
}

pub(crate) const INPUTS: [Input; 4] = [
    Input { name: "words", element: Ty::Int(Int::U64) },
    Input { name: "bytes", element: Ty::Int(Int::U8) },
    Input { name: "floats", element: Ty::F32 },
    Input { name: "doubles", element: Ty::F64 },
];

pub(crate) const CELL: Ty = Ty::Int(Int::I32);

impl Generator {
    /// A value that no compiler can know.
    pub(crate) fn input(&mut self, ty: &Ty) -> String {
        let index = format!("t + {}", self.rng.u32(..8));
        match ty {
            Ty::Int(int) if int.bits == 128 => {
                format!("((words[{index}] as {ty}) << (k & 64) ^ words[t] as i64 as {ty})")
            }
            Ty::Int(_) => format!("(words[{index}] as {ty})"),
            Ty::F32 => format!("floats[{index}]"),
            Ty::F64 => format!("doubles[{index}]"),
            Ty::Bool => format!("(bytes[{index}] & 1 == 0)"),
            Ty::Char => format!("(bytes[{index}] as char)"),
            Ty::Array(element, len) if *len >= LONG_ARRAY => {
                let (first, other) = (self.input(element), self.input(element));
                format!("({{ let mut a = [{first}; {len}]; for t in 0..4 {{ a[t * 20 + 1] = {other}; }} a }})")
            }
            _ => {
                let mut value = || self.construct_with(ty, Typing::Known, &mut |this, part, _| this.input(part));
                match ty.is_enum() {
                    true => format!("(if bytes[{index}] & 1 == 0 {{ {} }} else {{ {} }})", value(), value()),
                    false => value(),
                }
            }
        }
    }

    pub(crate) fn load(&mut self, ty: &Ty, _: Typing) -> Option<String> {
        if ty.is_number() && self.frame.cells > Access::None && self.one_in(4) {
            return Some(format!("({} as {ty})", self.cell()));
        }
        let Input { name, element } = self.pick_any(&self.frame.inputs.clone()).filter(|_| ty.is_number())?;
        let load = match self.rng.u32(..6) {
            0..3 => format!("{name}[{}]", self.small_index()),
            3 => format!("{name}[{} % {name}.len()]", self.any_index()),
            _ => {
                let (i, index) = (self.name("i"), if self.one_in(2) { self.any_index() } else { self.small_index() });
                let (guard, used) = self.pick(&[
                    ("I < L", "I"),
                    ("I < L", "L - 1 - I"),
                    ("I < n", "I"),
                    ("I + 1 < L", "I + 1"),
                    ("I > 0 && I <= L", "I - 1"),
                    ("I / 2 < L", "I >> 1"),
                    ("(I as i32) < 9", "I & 0xffff"),
                    // These are nearly enough.
                    ("I <= L", "I"),
                    ("I + 1 < L", "I"),
                    ("I < L", "I - 1"),
                    ("(I as u8) < 9", "I % 512"),
                ]);
                let n = if self.frame.is_entry { "n" } else { "9" };
                let fill = |text: &str| text.replace('n', n).replace('I', &i).replace('L', &format!("{name}.len()"));
                let other = self.literal(&element, Typing::Open);
                format!("({{ let {i} = {index}; if {} {{ {name}[{}] }} else {{ {other} }} }})", fill(guard), fill(used))
            }
        };
        Some(if element == *ty { load } else { format!("({load} as {ty})") })
    }

    /// One of this thread's cells.
    pub(crate) fn cell(&mut self) -> String {
        format!("cells[t * {CELLS_PER_THREAD} + ({})]", self.frozen(|this| this.index_below(CELLS_PER_THREAD)))
    }

    /// A `usize` that is seldom above a few hundred.
    pub(crate) fn small_index(&mut self) -> String {
        let is_usable = |var: &&Var| var.is_small && var.access > Access::None;
        let names: Vec<_> = self.frame.vars.iter().filter(is_usable).map(|var| var.name.clone()).collect();
        let (Some(a), Some(b)) = (self.pick_any(&names), names.last()) else {
            return format!("({} % 8)", self.any_index());
        };
        let c = self.rng.u32(1..6);
        match self.rng.u32(..20) {
            0..4 => b.clone(),
            4..6 => a,
            6 | 7 => format!("({b} + {c})"),
            8 | 9 => format!("({a} * {c} + {b})"),
            10 => format!("(({a} + {b}) / {c})"),
            11 => format!("(({a} << 2) % ({b} + {c}))"),
            12 => format!("({a}.max({c}) - 1)"),
            13 => format!("({a}.min({b}) ^ {c})"),
            14 => format!("(({a} as i32 * {c} - {b} as i32 + 12) as usize)"),
            15 => format!("(({a} as u8 * 100 + {b} as u8) as usize)"),
            16 => format!("({b} + 8 - {a})"),
            17 => format!("({a} - {c} + {b} + {c})"),
            18 => format!("({} >> 60)", self.any_index()),
            _ => format!("({} as u8 as usize / {c})", self.any_index()),
        }
    }

    /// A place of type `[T]` with a few elements, and the variable that it is part of.
    pub(crate) fn slice(&mut self, element: &Ty, access: Access) -> Option<(String, String)> {
        if *element == CELL && self.frame.cells >= access && self.one_in(2) {
            let start = format!("t * {CELLS_PER_THREAD}");
            return Some((format!("cells[{start}..{start} + {CELLS_PER_THREAD}]"), "cells".to_owned()));
        }
        let input = self.frame.inputs.iter().find(|input| input.element == *element && access == Access::Read).cloned();
        if let Some(Input { name, .. }) = input.filter(|_| !self.one_in(3)) {
            return Some((format!("{name}[{}..][..{}]", self.small_index(), self.index_below(6)), name.to_owned()));
        }
        let place = self.place_that(access, Typing::Known, |ty| matches!(ty, Ty::Array(it, _) if **it == *element));
        let (array, len, root) = match place {
            Some(Place { text, ty: Ty::Array(_, len), root }) => (text, len, root),
            _ if access == Access::Write => return None,
            _ => {
                let len = self.rng.usize(2..6);
                (self.temporary(&Ty::Array(element.clone().into(), len)), len, String::new())
            }
        };
        let range = self.frozen(|this| {
            // A mutable slice of the array is already being taken.
            this.frame.restrict(&root, Access::None);
            match this.rng.u32(..6) {
                0 => format!("{}..", this.index_below(len + 1)),
                1 => format!("..{}", this.index_below(len + 1)),
                2 => format!("{}..={}", this.index_below(2), this.index_below(len)),
                _ => "..".to_owned(),
            }
        });
        Some((format!("{array}[{range}]"), root))
    }
}
