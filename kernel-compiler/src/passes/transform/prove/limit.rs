//! One atom's bounds in terms of earlier atoms: those that its definition gives, and those that guards give.

use std::rc::Rc;

use super::{
    atom::{Atom, Atoms, Dependencies, Division, Kind},
    fault::{Fault, planted},
    interval::Interval,
    poly::{Monomial, Poly},
    scope::{Guard, GuardId, Path, Scope},
    search::{Premise, Risk, Search},
};
use crate::ir::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Lower,
    Upper,
}

/// A bound on one atom. If the premises hold, `scale * atom` is at most `bound`, or at least `bound` on the lower side.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Limit {
    pub(super) scale: Poly,
    pub(super) bound: Poly,
    pub(super) premises: Vec<Premise>,
}

impl Limit {
    pub(super) fn new(bound: impl Into<Poly>, premises: impl IntoIterator<Item = Premise>) -> Self {
        Self { scale: 1.into(), bound: bound.into(), premises: premises.into_iter().collect() }
    }
}

/// An inequality, solved for its latest atom.
#[derive(Debug)]
pub(super) struct Fact {
    pub(super) atom: Atom,
    pub(super) side: Side,
    pub(super) limit: Limit,
    /// The [support](Dependencies::support) of the whole inequality.
    pub(super) support: u128,
}

/// What follows from the guards of a scope.
#[derive(Clone, Debug, Default)]
pub(super) struct Facts {
    pub(super) all: Vec<Rc<Fact>>,
    /// The scope is never reached if all the premises in one of these hold.
    pub(super) contradictions: Vec<Vec<Premise>>,
    /// Indices that a guard keeps below a value from memory. A valid launch need not allow for their whole range.
    pub(super) capped: Vec<Atom>,
}

impl Facts {
    pub(super) fn limits(&self, atom: Atom, side: Side) -> Vec<Limit> {
        self.all.iter().filter(|fact| fact.atom == atom && fact.side == side).map(|fact| fact.limit.clone()).collect()
    }
}

const MAX_FACTS_PER_GUARD: usize = 16;

impl Side {
    /// Gives 1 for the upper side, and -1 for the lower.
    pub(super) fn sign(self) -> i128 {
        if self == Side::Upper { 1 } else { -1 }
    }

    pub(super) fn opposite(self) -> Self {
        if self == Side::Upper { Side::Lower } else { Side::Upper }
    }

    /// The side of an atom that makes `factor * atom` greatest, if the factor's range shows it.
    pub(super) fn of_factor(range: Interval) -> Option<Self> {
        if range.low >= 0 { Some(Side::Upper) } else { (range.high <= 0).then_some(Side::Lower) }
    }

    /// Guesses [`of_factor`](Self::of_factor) for a factor such as `-2 * width`, given that sizes are seldom negative.
    /// The guess needs proof.
    pub(super) fn guess(factor: &Poly) -> Option<Self> {
        let [(_, coefficient)] = *factor.terms() else { return None };
        Some(if coefficient > 0 { Side::Upper } else { Side::Lower })
    }
}

/// A value, and the path on which an atom has it.
type Case = (Path, Poly);

impl Search {
    pub(super) fn defined_limits(&mut self, atom: Atom, side: Side) -> Vec<Limit> {
        let positive = |divisor: &Poly| Premise::new(divisor - 1, Risk::Sign);
        match (self.atoms[atom].kind.clone(), side) {
            (Kind::Index { count }, Side::Upper) => vec![Limit::new(count - 1, [])],
            (Kind::Index { .. } | Kind::Trips, Side::Lower) => vec![Limit::new(0, [])],
            (Kind::Wrapped(poly, ty), _) => vec![Limit::new(&poly, [within(&poly, ty, side.opposite())])],
            (Kind::Carried(Some(carried)), Side::Lower) => self.carried_limits(atom, &carried, side),
            (Kind::Carried(Some(carried)), Side::Upper) => {
                [self.carried_limits(atom, &carried, side), self.tested_limits(atom, &carried)].concat()
            }
            (Kind::Div(dividend, divisor), _) => {
                let bound = if side == Side::Upper { dividend } else { dividend - &divisor + 1 };
                let mut limits = vec![Limit { premises: vec![positive(&divisor)], scale: divisor, bound }];
                // The first alone would let the quotient of zero be -1.
                limits.extend((side == Side::Lower && self.atoms[atom].range.low == 0).then(|| Limit::new(0, [])));
                limits
            }
            // The search relies on this order: the range first, then the exact value.
            (Kind::Rem(dividend, divisor), _) => {
                let end = if side == Side::Upper { &divisor - 1 } else { 0.into() };
                let exact = &dividend - &divisor * self.atoms.div(&dividend, &divisor);
                [end, exact].map(|bound| Limit::new(bound, [positive(&divisor)])).into()
            }
            (Kind::Truncated(part, dividend, divisor), _) => {
                let floored = self.atoms.floored(part, &dividend, &divisor);
                vec![Limit::new(floored, [Premise::new(dividend, Risk::Shape), positive(&divisor)])]
            }
            (Kind::Min(a, b), Side::Upper) | (Kind::Max(a, b), Side::Lower) => [a, b].map(|x| Limit::new(x, [])).into(),
            (Kind::And(a, b), _) => {
                let bound = |mask: &Poly| if side == Side::Upper { mask.clone() } else { 0.into() };
                // Other signed masks may well be negative, but not `size - 1`.
                let is_from_size = |mask: &Poly| self.atoms.is_host(mask) && (mask + 1).as_atom().is_some();
                let risk = |mask: &Poly| if is_from_size(mask) { Risk::Sign } else { Risk::Shape };
                let limits = [&a, &b].map(|mask| Limit::new(bound(mask), [Premise::new(mask.clone(), risk(mask))]));
                self.masked(&a, &b).or_else(|| self.masked(&b, &a)).into_iter().chain(limits).collect()
            }
            (Kind::Or(a, b), Side::Upper) => {
                let sum = if planted(Fault::OrIsMax) { self.atoms.max(&a, &b) } else { &a + &b };
                [Limit::new(sum, [])].into_iter().chain(self.with_bit_changed(&a, &b)).collect()
            }
            (Kind::Or(a, b), Side::Lower) => [a, b].map(|x| Limit::new(x, [])).into(),
            (Kind::Xor(a, b), Side::Upper) => Vec::from_iter(self.with_bit_changed(&a, &b)),
            (Kind::PowerAbove(poly), Side::Lower) => vec![Limit::new(poly + 1, [])],
            (Kind::When { value, .. }, Side::Upper) => vec![Limit::new(value, [])],
            (Kind::Launch(_) | Kind::Data | Kind::Carried(None) | Kind::Power { .. }, _)
            | (Kind::Cases(_) | Kind::Choice { .. }, _)
            | (Kind::Trips | Kind::Max(..) | Kind::PowerAbove(_), Side::Upper)
            | (Kind::Min(..) | Kind::When { .. } | Kind::Xor(..), Side::Lower) => Vec::new(),
        }
    }

    /// Lists the values of which an atom always has one, each with what holds then, unless this side has a better
    /// description.
    pub(super) fn cases(&mut self, atom: Atom, side: Side) -> Option<(Vec<Case>, Vec<Premise>)> {
        match (self.atoms[atom].kind.clone(), side) {
            (Kind::Max(a, b), Side::Upper) | (Kind::Min(a, b), Side::Lower) => {
                Some((vec![(Path::new(), a), (Path::new(), b)], Vec::new()))
            }
            (Kind::Cases(cases), _) => Some((cases.to_vec(), Vec::new())),
            (Kind::Choice { guard, then, otherwise }, _) => {
                let cases = [(-&guard - 1, otherwise), (guard, then)];
                let cases =
                    cases.map(|(guard, value)| (self.scopes.path(Guard::AtLeastZero(guard), &self.atoms), value));
                Some((cases.into(), Vec::new()))
            }
            (Kind::Truncated(part, dividend, divisor), _) => {
                let mut case = |part: Division, sign: i128| {
                    let guard = Guard::AtLeastZero(&dividend * sign - i128::from(sign < 0));
                    (
                        self.scopes.path(guard, &self.atoms),
                        self.atoms.floored(part, &(&dividend * sign), &divisor) * sign,
                    )
                };
                Some((vec![case(part, 1), case(part, -1)], vec![Premise::new(&divisor - 1, Risk::Sign)]))
            }
            _ => None,
        }
    }

    /// The scope in which a case was taken, so that the guards on its atom apply to its value.
    pub(super) fn case_scope(&mut self, scope: Scope, atom: Atom, (path, value): &(Path, Poly)) -> Scope {
        let mut path = path.clone();
        if self.facts(scope).all.iter().any(|fact| fact.atom == atom) {
            path.extend(self.scopes.path(Guard::Zero(value - atom), &self.atoms));
        }
        self.scopes.enter(scope, &path)
    }

    /// Derives the facts that a scope's guards give. That takes no proof: whatever is in doubt becomes a premise.
    pub(super) fn facts(&mut self, scope: Scope) -> Rc<Facts> {
        if let Some(facts) = self.facts.get(&scope) {
            return facts.clone();
        }
        let Some(node) = self.scopes.node(scope) else { return Rc::default() };
        let mut facts = self.facts(node.parent);
        for guard in [node.guard].into_iter().chain(self.scopes.implied_by(node.guard)) {
            for inequality in self.inequalities(guard) {
                self.derive(inequality, node.parent, Rc::make_mut(&mut facts));
            }
        }
        self.facts.insert(scope, facts.clone());
        facts
    }

    /// Lists the polynomials that a guard makes at least zero, each with its premises.
    fn inequalities(&self, guard: GuardId) -> Vec<(Poly, Vec<Premise>)> {
        match self.scopes.guard(guard) {
            Guard::AtLeastZero(poly) => vec![(poly.clone(), Vec::new())],
            Guard::Zero(poly) => vec![(poly.clone(), Vec::new()), (-poly, Vec::new())],
            // The premise has no scope of its own, so that later guards can help with it.
            Guard::NonZero(poly) => {
                let sides = [poly.clone(), -poly].into_iter().filter(|poly| self.atoms.range(poly).high > 0);
                let premise = |poly| (!planted(Fault::UnequalIsOrdered)).then(|| Premise::new(poly, Risk::Shape));
                sides.map(|poly| (&poly - 1, Vec::from_iter(premise(poly)))).collect()
            }
            Guard::Either(paths) if paths.is_empty() => vec![((-1).into(), Vec::new())],
            Guard::Either(_) | Guard::Opaque | Guard::Forgotten => Vec::new(),
        }
    }

    /// Adds that a polynomial is at least zero, and what that says about each earlier atom (Fourier-Motzkin).
    /// Premises are to be shown in `before`, where the guard itself is not yet known.
    fn derive(&mut self, first: (Poly, Vec<Premise>), before: Scope, facts: &mut Facts) {
        let mut pending = vec![first];
        for index in 0..MAX_FACTS_PER_GUARD {
            let Some((poly, premises)) = pending.get(index).cloned() else { return };
            let poly = self.reduced(&poly);
            let range = self.atoms.range(&poly);
            if range.high < 0 {
                facts.contradictions.push(premises);
                continue;
            }
            let Some(atom) = self.atoms.leader(&poly).filter(|_| range.low < 0 && !poly.is_lost()) else { continue };
            let (factor, rest) = poly.split(atom);
            let known = Side::of_factor(self.atoms.range(&factor));
            let Some(greatest) = known.or(Side::guess(&factor)).filter(|_| factor.atoms().all(|a| a != atom)) else {
                continue;
            };
            let (side, sign) = (greatest.opposite(), greatest.sign());
            let limit = Limit { scale: &factor * sign, bound: &rest * -sign, premises: premises.clone() };
            let is_as_good = |known: &Limit| {
                (&known.scale, &known.bound) == (&limit.scale, &limit.bound)
                    && known.premises.iter().all(|premise| premises.contains(premise))
            };
            if facts.limits(atom, side).iter().any(is_as_good) {
                continue;
            }

            let mut add = |poly: Poly, more: Vec<Premise>, atoms: &Atoms| {
                let doubtful = more.into_iter().filter(|premise| atoms.range(&premise.claim).low < 0);
                pending.push((poly, premises.iter().cloned().chain(doubtful).collect()));
            };
            if let (Kind::Wrapped(inner, ty), Side::Upper) = (&self.atoms[atom].kind, side)
                && ty.is_unsigned()
                && factor.as_const() == Some(-1)
            {
                // A number a little below zero would have wrapped to one above the bound.
                let premise = Premise::new(inner - &rest + Interval::of(*ty).high, Risk::Overflow);
                add(inner.clone(), vec![premise.at(before)], &self.atoms);
            }
            for other in self.opposing_limits(atom, greatest, before, facts) {
                let signs = [&factor * sign, other.scale.clone()].map(|sign| Premise::new(sign, Risk::Sign).at(before));
                add(&factor * &other.bound + &other.scale * &rest, [&other.premises[..], &signs].concat(), &self.atoms);
            }

            if self.atoms[atom].deps.has_data && side == Side::Lower {
                let lowering = rest.terms().iter().filter(|term| term.1 < 0).flat_map(|term| term.0.atoms());
                facts.capped.extend(lowering.filter(|&index| matches!(self.atoms[index].kind, Kind::Index { .. })));
            }
            facts.all.push(Rc::new(Fact { atom, side, limit, support: self.atoms.deps(&poly).support }));
        }
    }

    fn opposing_limits(&mut self, atom: Atom, side: Side, before: Scope, facts: &Facts) -> Vec<Limit> {
        let mut limits = self.defined_limits(atom, side);
        for premise in limits.iter_mut().flat_map(|limit| &mut limit.premises) {
            premise.scope.get_or_insert(before);
        }
        let data = &self.atoms[atom];
        if side == Side::Lower && data.range.low >= 0 && !matches!(data.kind, Kind::Index { .. } | Kind::Trips) {
            limits.push(Limit::new(data.range.low, []));
        }
        // From `low < high`, that `low + 1` does not wrap.
        if side == Side::Upper && matches!(&data.kind, Kind::Carried(Some(carried)) if carried.step.is_none()) {
            limits.push(Limit::new(data.range.high, []));
        }
        limits.extend(facts.limits(atom, side));
        limits
    }

    /// Divides an inequality over the integers by a factor that all its varying terms share: `8k <= n` becomes `k <= n
    /// / 8`, which remembers that the left side is a multiple of 8.
    fn reduced(&mut self, poly: &Poly) -> Poly {
        let (fixed, varying) = match self.atoms.deps(poly).support & Dependencies::VARYING {
            0 => poly.partition(|monomial, _| monomial == Monomial::ONE),
            _ => self.atoms.host_part(poly),
        };
        match i128::try_from(varying.terms().iter().fold(0, |common, term| gcd(common, term.1.unsigned_abs()))) {
            Ok(common @ 2..) => {
                varying.divide_by_term(Monomial::ONE, common).0 + self.atoms.div(&fixed, &common.into())
            }
            _ => poly.clone(),
        }
    }
}

/// Makes the premise that a polynomial does not pass one end of a type's range.
pub(super) fn within(poly: &Poly, ty: Scalar, end: Side) -> Premise {
    let range = Interval::of(ty);
    match end {
        Side::Upper => Premise::new(-poly + range.high, Risk::Overflow),
        Side::Lower => Premise::new(poly - range.low, if ty.is_signed() { Risk::Overflow } else { Risk::Sign }),
    }
}

pub(super) fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}
