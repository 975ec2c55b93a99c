//! Two made-up launches, to judge quickly whether a claim is worth trying or asking for. No proof rests on them.

use rustc_hash::FxHashMap;

use super::{
    atom::{Atom, Atoms, Kind},
    interval::Interval,
    poly::Poly,
};
use crate::ir::{Term, power_above};

#[derive(Debug, Default)]
pub(super) struct Samples {
    values: FxHashMap<(Atom, Sample), i128>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Sample {
    /// A launch with small arguments, and more threads than they need.
    Small,
    /// A launch with large and unequal arguments, and few threads.
    Sparse,
}

impl Samples {
    pub(super) fn small(&mut self, poly: &Poly, atoms: &Atoms) -> i128 {
        self.poly(poly, Sample::Small, atoms)
    }

    /// Whether `claim` is at least zero in both sample launches.
    pub(super) fn all_meet(&mut self, claim: &Poly, atoms: &Atoms) -> bool {
        self.small(claim, atoms) >= 0 && self.poly(claim, Sample::Sparse, atoms) >= 0
    }

    fn poly(&mut self, poly: &Poly, sample: Sample, atoms: &Atoms) -> i128 {
        poly.terms().iter().fold(0, |sum: i128, &(monomial, coefficient)| {
            let factors = monomial.atoms().map(|atom| self.atom(atom, sample, atoms));
            sum.saturating_add(factors.fold(coefficient, i128::saturating_mul))
        })
    }

    fn atom(&mut self, atom: Atom, sample: Sample, atoms: &Atoms) -> i128 {
        if let Some(&known) = self.values.get(&(atom, sample)) {
            return known;
        }
        let mut get = |poly| self.poly(poly, sample, atoms);
        let value = match (&atoms[atom].kind, sample) {
            (Kind::Launch(Term::Param(_)), Sample::Small) => 8,
            (Kind::Launch(Term::Param(_)), Sample::Sparse) => 1000 + i128::from(atom.0) * 37 % 101,
            (Kind::Launch(Term::BlockDim(_)), Sample::Small) => 16,
            (Kind::Launch(_), Sample::Small) => 32,
            (Kind::Launch(_), Sample::Sparse) => 3,
            // Kept in range below: `n - 10` should not look huge just because the sample's `n` is small.
            (Kind::Wrapped(poly, _), _) => get(poly),
            (Kind::Div(a, b), _) => get(a).checked_div_euclid(get(b)).unwrap_or(0),
            (Kind::Rem(a, b), _) => get(a).checked_rem_euclid(get(b)).unwrap_or(0),
            (Kind::Min(a, b), _) => get(a).min(get(b)),
            (Kind::Max(a, b), _) => get(a).max(get(b)),
            (Kind::Power { amount, bits }, _) => 1 << get(amount).rem_euclid((*bits).into()),
            (Kind::PowerAbove(a), _) => power_above(get(a)).unwrap_or(i128::MAX),
            (Kind::Choice { guard, then, otherwise }, _) => {
                if get(guard) >= 0 {
                    get(then)
                } else {
                    get(otherwise)
                }
            }
            (Kind::When { guard, value }, _) => get(value).saturating_add(get(guard).clamp(-1, 0) * Atoms::WHEN_NOT),
            (Kind::Index { .. } | Kind::Data | Kind::Trips | Kind::Carried(_), _)
            | (Kind::Truncated(..) | Kind::And(..) | Kind::Or(..) | Kind::Xor(..) | Kind::Cases(_), _) => 0,
        };
        let Interval { low, high } = atoms[atom].range;
        *self.values.entry((atom, sample)).or_insert(value.max(low).min(high))
    }
}
