//! Constant bounds on a polynomial, from those on its atoms.

use super::{
    atom::{Atom, Atoms, Carried, Division, Kind},
    interval::Interval,
    poly::Poly,
};

/// How many definitions deep a loop's next value is followed back to its parameter.
const MAX_DEPTH: u32 = 4;

impl Atoms {
    pub(super) fn range(&self, poly: &Poly) -> Interval {
        range_of_sum(poly, |atom| self[atom].range)
    }

    /// A range that a loop's parameter starts in and never leaves, as with `side = 1 - side`.
    pub(super) fn closed_range(&self, atom: Atom, carried: &Carried) -> Option<Interval> {
        let grown = |range: Interval| {
            let nexts = carried.updates.iter().map(|update| self.range_if(&update.1, (atom, range), MAX_DEPTH));
            nexts.fold(range, Interval::union)
        };
        let range = grown(self.range(&carried.init).union(Interval::new(0, 0)));
        (grown(range) == range && self[atom].range.contains(range)).then_some(range)
    }

    /// Gives a polynomial's range if one atom has the `given` narrower range, looking `depth` definitions deep.
    fn range_if(&self, poly: &Poly, given: (Atom, Interval), depth: u32) -> Interval {
        range_of_sum(poly, |atom| match &self[atom].kind {
            _ if atom == given.0 => given.1,
            Kind::Wrapped(inner, _) if depth > 0 => {
                let range = self.range_if(inner, given, depth - 1);
                if self[atom].range.contains(range) { range } else { self[atom].range }
            }
            Kind::Truncated(Division::Remainder, dividend, divisor)
                if depth > 0 && self.range(divisor).low > 0 && self.range_if(dividend, given, depth - 1).low >= 0 =>
            {
                Interval::new(0, self.range(divisor).high.min(i64::MAX.into()) - 1)
            }
            Kind::Div(dividend, divisor) if depth > 0 => {
                self.range_if(dividend, given, depth - 1).over(self.range(divisor))
            }
            _ => self[atom].range,
        })
    }
}

fn range_of_sum(poly: &Poly, range_of: impl Fn(Atom) -> Interval) -> Interval {
    let mut sum = Interval::new(0, 0);
    for &(monomial, coefficient) in poly.terms() {
        let mut product = Interval::new(coefficient, coefficient);
        for atom in monomial.atoms() {
            product = product.times(range_of(atom));
        }
        sum = sum.plus(product);
    }
    sum
}
