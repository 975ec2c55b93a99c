//! Writes clauses as the terms that a host evaluates.

use rustc_hash::FxHashMap;

use super::{
    atom::{Atom, Atoms, Kind},
    clause::{Claim, Clause, is_type_limit},
    interval::Interval,
    poly::{Monomial, Poly},
    wording::Wording,
};
use crate::ir::{Condition, Conditions, Kernel, ParamId, Term, TermId, Test};

pub(super) fn conditions(kernel: &Kernel, atoms: &mut Atoms, clauses: Vec<Clause>) -> Conditions {
    let mut wording = Wording::new(kernel, atoms);
    let texts: Vec<_> = clauses.iter().map(|clause| wording.sentence(&clause.main)).collect();
    let mut writer = Writer {
        kernel,
        atoms,
        conditions: Conditions::default(),
        terms: FxHashMap::default(),
        atom_terms: FxHashMap::default(),
    };
    for (Clause { main, exemptions, at }, text) in clauses.into_iter().zip(texts) {
        let test = writer.claim(&Claim::any([main].into_iter().chain(exemptions)));
        writer.conditions.required.push(Condition { test, at, text });
    }
    writer.conditions
}

/// Splits `poly >= 0` into `left <= right`, with a length or a type's limit alone on the right. That reads well, and
/// lets both tests share the left.
pub(super) fn sides(poly: &Poly, kernel: &Kernel, atoms: &Atoms) -> [Poly; 2] {
    let is_length = |monomial: Monomial| monomial.as_atom().and_then(|atom| as_length(atom, kernel, atoms)).is_some();
    let mut right = poly.partition(|monomial, coefficient| coefficient > 0 && is_length(monomial)).0;
    if right.is_zero() {
        let is_limit = is_type_limit(poly);
        right = poly.partition(|monomial, coefficient| coefficient > 0 && (!is_limit || monomial == Monomial::ONE)).0;
    }
    [&right - poly, right]
}

/// Gives the parameter that an atom is, if that is a length.
pub(super) fn as_length(atom: Atom, kernel: &Kernel, atoms: &Atoms) -> Option<ParamId> {
    match atoms[atom].kind {
        Kind::Launch(Term::Param(param)) if kernel.is_length(param) => Some(param),
        _ => None,
    }
}

struct Writer<'a> {
    kernel: &'a Kernel,
    atoms: &'a Atoms,
    conditions: Conditions,
    terms: FxHashMap<Term, TermId>,
    atom_terms: FxHashMap<Atom, TermId>,
}

impl Writer<'_> {
    fn claim(&mut self, claim: &Claim) -> Test {
        match claim {
            Claim::AtLeastZero(poly) => {
                let [left, right] = sides(poly, self.kernel, self.atoms);
                Test::AtMost(self.poly(&left), self.poly(&right))
            }
            Claim::All(parts) => Test::All(parts.iter().map(|part| self.claim(part)).collect()),
            Claim::Any(parts) => Test::Any(parts.iter().map(|part| self.claim(part)).collect()),
        }
    }

    fn poly(&mut self, poly: &Poly) -> TermId {
        // Something positive first and the constant last, so that sums that differ by a constant share the rest.
        let mut terms = poly.terms().to_vec();
        terms.sort_by_key(|&(monomial, coefficient)| (monomial == Monomial::ONE, coefficient < 0));
        let mut sum = None;
        for (monomial, coefficient) in terms {
            sum = Some(match (sum, coefficient.checked_neg().filter(|&negated| negated > 0)) {
                (None, _) => self.product(monomial, coefficient),
                (Some(sum), Some(negated)) => {
                    let term = self.product(monomial, negated);
                    self.term(Term::Sub(sum, term))
                }
                (Some(sum), None) => {
                    let term = self.product(monomial, coefficient);
                    self.term(Term::Add(sum, term))
                }
            });
        }
        sum.unwrap_or_else(|| self.constant(0))
    }

    fn product(&mut self, monomial: Monomial, coefficient: i128) -> TermId {
        let mut factors: Vec<_> = monomial.atoms().map(|atom| self.atom(atom)).collect();
        if coefficient != 1 || factors.is_empty() {
            factors.push(self.constant(coefficient));
        }
        factors.into_iter().reduce(|a, b| self.term(Term::Mul(a, b))).expect("there is a factor")
    }

    fn atom(&mut self, atom: Atom) -> TermId {
        if let Some(&known) = self.atom_terms.get(&atom) {
            return known;
        }
        let term = match &self.atoms[atom].kind {
            &Kind::Launch(term) => {
                if let Term::Param(param) = term {
                    self.conditions.names.push((param, self.kernel.param_name(param)));
                }
                term
            }
            Kind::Wrapped(poly, ty) => {
                let Interval { low, high } = Interval::of(*ty);
                let (value, least) = (self.poly(poly), self.constant(low));
                let shifted = if low == 0 { value } else { self.term(Term::Sub(value, least)) };
                let modulus = self.constant(high - low + 1);
                self.less_multiples(value, shifted, modulus)
            }
            Kind::Div(a, b) => Term::Div(self.poly(a), self.poly(b)),
            Kind::Rem(a, b) => {
                let (a, b) = (self.poly(a), self.poly(b));
                self.less_multiples(a, a, b)
            }
            Kind::Min(a, b) => Term::Min(self.poly(a), self.poly(b)),
            Kind::Max(a, b) => Term::Max(self.poly(a), self.poly(b)),
            Kind::Power { amount, bits } => {
                let (amount, bits) = (self.poly(amount), self.constant((*bits).into()));
                let exponent = self.less_multiples(amount, amount, bits);
                Term::PowerOfTwo(self.term(exponent))
            }
            Kind::PowerAbove(a) => Term::PowerAbove(self.poly(a)),
            Kind::Choice { guard, then, otherwise } => {
                Term::Choice { guard: self.poly(guard), then: self.poly(then), otherwise: self.poly(otherwise) }
            }
            Kind::When { guard, value } => {
                let (then, guard, penalty) = (self.poly(value), self.poly(guard), self.constant(Atoms::WHEN_NOT));
                Term::Choice { guard, then, otherwise: self.term(Term::Sub(then, penalty)) }
            }
            Kind::Index { .. } | Kind::Data | Kind::Trips | Kind::Carried(_) => unreachable!("a bound does not vary"),
            Kind::Truncated(..) | Kind::And(..) | Kind::Or(..) | Kind::Xor(..) | Kind::Cases(_) => {
                unreachable!("a bound has only the host's atoms")
            }
        };
        let id = self.term(term);
        *self.atom_terms.entry(atom).or_insert(id)
    }

    /// Makes `value - dividend / divisor * divisor`.
    fn less_multiples(&mut self, value: TermId, dividend: TermId, divisor: TermId) -> Term {
        let quotient = self.term(Term::Div(dividend, divisor));
        Term::Sub(value, self.term(Term::Mul(quotient, divisor)))
    }

    fn constant(&mut self, constant: i128) -> TermId {
        self.term(Term::Const(constant))
    }

    fn term(&mut self, term: Term) -> TermId {
        *self.terms.entry(term).or_insert_with(|| self.conditions.terms.alloc(term))
    }
}
