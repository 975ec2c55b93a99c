//! Literals, which favour the values at which arithmetic changes its behaviour.

use crate::{
    Generator,
    expr::Typing,
    ty::{Int, Ty},
};

const FLOATS: &[&str] = &[
    "0.0",
    "1.0",
    "2.0",
    "0.5",
    "0.1",
    "1.5",
    "2.5",
    "3.0",
    "255.5",
    "1e10",
    "1e-3",
    "16777217.0",
    "2147483648.0",
    "4294967296.0",
    "1.8446744073709552e19",
    "3e38",
    "1e-40",
    "1.00000005960464477539062501",
];

pub(crate) const CHARS: &[&str] = &["'\\0'", "'0'", "'a'", "'z'", "'\\u{ff}'", "'\\u{10ffff}'"];

impl Generator {
    pub(crate) fn literal(&mut self, ty: &Ty, typing: Typing) -> String {
        let suffix = if typing == Typing::Known { format!("_{ty}") } else { String::new() };
        let text = match ty {
            Ty::Int(int) => match self.int_value(*int) {
                value if int.is_signed() && value < 0 => format!("{value}{suffix}"),
                value if self.one_in(6) => format!("{:#x}{suffix}", value as u128),
                value => format!("{}{suffix}", value as u128),
            },
            Ty::F32 | Ty::F64 => format!("{}{}{suffix}", self.pick(&["", "", "-"]), self.pick(FLOATS)),
            Ty::Bool => self.rng.bool().to_string(),
            Ty::Char => self.pick(CHARS).to_owned(),
            Ty::Param => "seed".to_owned(),
            _ => self.construct_with(ty, typing, &mut Self::literal),
        };
        if text.starts_with('-') { format!("({text})") } else { text }
    }

    /// Picks a value of this integer type. A `u128` is given as its bits.
    pub(crate) fn int_value(&mut self, int: Int) -> i128 {
        let value = match self.rng.u32(..10) {
            0..5 => self.rng.i128(0..10),
            5 => -self.rng.i128(1..5),
            6 => (1i128 << self.rng.u32(..int.bits)).wrapping_add(self.rng.i128(-1..=1)),
            7 => (1i128 << (int.bits - 1)).wrapping_sub(self.rng.i128(0..=1)),
            8 => self.rng.i128(0..300),
            _ => self.rng.i128(..),
        };
        let unused = 128 - int.bits;
        if int.is_signed() { value << unused >> unused } else { ((value as u128) << unused >> unused) as i128 }
    }
}
