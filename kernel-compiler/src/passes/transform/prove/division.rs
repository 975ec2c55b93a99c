//! Divisions and remainders that a kernel spells in another way, or that are signed only in their type.

use super::{
    assume::Assumes,
    atom::{Division, Kind},
    poly::{Monomial, Poly},
    scope::Path,
    symbolic::{Int, Symbolic, SymbolicValues},
};
use crate::ir::{Compare, Scalar, Value};

impl SymbolicValues<'_> {
    /// Recognises a remainder in a `difference` that is `a - a / b * b`. `minuend` is what was subtracted from.
    pub(super) fn by_subtraction(&mut self, minuend: Value, difference: &Poly, ty: Scalar) -> Option<Int> {
        let atoms = &mut self.atoms;
        let (remainder, dividend) = difference.atoms().find_map(|atom| match atoms[atom].kind.clone() {
            Kind::Div(a, b) if *difference == &a - &b * atom => Some((atoms.rem(&a, &b), a)),
            Kind::Truncated(Division::Quotient, a, b) if ty.is_signed() && *difference == &a - &b * atom => {
                Some((atoms.truncated(Division::Remainder, &a, &b, ty), a))
            }
            _ => None,
        })?;
        // It lies between zero and such a dividend, so it fits the type if that does.
        let fits = self.atoms.range(&dividend).low >= 0 && self.exact(minuend)? == dividend;
        Some(if fits { Int::Exact(remainder) } else { Int::Congruent(remainder) })
    }

    /// Recognises `rem_euclid`, whose cases are `r` where `r >= 0` and else `r + b`, for an `r` that is `a % b`.
    pub(super) fn euclidean(&mut self, kept: &(Path, Symbolic), raised: &(Path, Symbolic)) -> Option<Poly> {
        let (Symbolic::Int(r), Symbolic::Int(sum)) = (&kept.1, &raised.1) else { return None };
        let r = r.congruent();
        let Kind::Truncated(Division::Remainder, a, b) = self.atoms[r.as_atom()?].kind.clone() else { return None };
        let is_match = self.atoms.range(&b).low >= 0
            && *sum.congruent() == r + &b
            && kept.0 == self.test(Compare::Ge, r)
            && raised.0 == self.test(Compare::Lt, r);
        is_match.then(|| self.atoms.rem(&a, &b))
    }

    /// Whether a signed division rounds down, now that its dividend is [assumed](Self::assumed) not to be negative.
    ///
    /// Only an empty launch breaks that for `(width - window) / stride`, but every launch would for `-window / 2`.
    pub(super) fn assume_size(&mut self, dividend: &Poly, divisor: &Poly) -> bool {
        let grows = dividend.terms().iter().any(|term| term.0 != Monomial::ONE && term.1 > 0);
        let is_open = self.atoms.range(dividend).low < 0 && self.atoms.range(divisor).low >= 0;
        let is_size = self.assumes == Assumes::OrdinarySizes && grows && is_open && self.atoms.is_host(dividend);
        self.assumed.extend(is_size.then(|| dividend.clone()));
        is_size
    }
}
