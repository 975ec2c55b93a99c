//! The numbers that polynomials are made of, and what defines each.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    fault::{Fault, planted},
    interval::Interval,
    poly::{Monomial, Poly},
    scope::{Path, Scope},
};
use crate::ir::{Scalar, Term};

/// An integer, with no width, that has one value at each point of a thread's run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Atom(pub(super) u16);

impl Atom {
    /// The atom that [`Poly::lost`] is made of.
    pub(super) const LOST: Self = Self(u16::MAX);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// A parameter, or a size of the launch.
    Launch(Term),
    /// Takes every value in `0..count`, as a thread's index does.
    Index {
        count: Poly,
    },
    /// A value from memory, from another lane or from an operation that the prover does not follow.
    Data,
    /// How many times a loop has jumped back.
    Trips,
    /// A loop's parameter. What the loop does with it is known only once its body has been read.
    Carried(Option<Rc<Carried>>),
    /// The value of this type that is congruent to the polynomial.
    Wrapped(Poly, Scalar),
    /// A quotient, rounded down.
    Div(Poly, Poly),
    /// What [`Kind::Div`] leaves over.
    Rem(Poly, Poly),
    /// Rust's `/` or `%` on numbers that may be negative.
    Truncated(Division, Poly, Poly),
    Min(Poly, Poly),
    Max(Poly, Poly),
    And(Poly, Poly),
    /// The bitwise or of two numbers that are never negative.
    Or(Poly, Poly),
    /// The exclusive or of two numbers that are never negative.
    Xor(Poly, Poly),
    /// Two to the power of `amount % bits`. The amount is never negative.
    Power {
        amount: Poly,
        bits: u32,
    },
    /// The least power of two that is greater than the polynomial.
    PowerAbove(Poly),
    /// The value of the case whose path was taken.
    Cases(Rc<[(Path, Poly)]>),
    /// The atom is `then` if `guard >= 0`, and else `otherwise`. It is a [`Kind::Cases`] that the host can compute.
    Choice {
        guard: Poly,
        then: Poly,
        otherwise: Poly,
    },
    /// The atom is `value` if `guard >= 0`, and else [`Atoms::WHEN_NOT`] less, so that it loses in a [`Kind::Max`].
    When {
        guard: Poly,
        value: Poly,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Division {
    Quotient,
    Remainder,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Carried {
    pub(super) ty: Scalar,
    pub(super) init: Poly,
    /// The scope at the loop's start.
    pub(super) head: Scope,
    /// The scope of each jump back that changes the parameter, and the new value.
    pub(super) updates: Vec<(Scope, Poly)>,
    /// The amount that every jump back adds, modulo the type, and the loop's [`Kind::Trips`], if there is such an
    /// amount.
    pub(super) step: Option<(Poly, Atom)>,
}

#[derive(Clone, Debug)]
pub(super) struct AtomData {
    pub(super) kind: Kind,
    pub(super) range: Interval,
    pub(super) deps: Dependencies,
}

/// What an atom or a polynomial inherits from the atoms in its definition.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Dependencies {
    /// A bit for the atom itself and for each atom in its definition. Atoms may share a bit, so this only ever steers
    /// the search.
    pub(super) support: u128,
    /// The atom's place in the order of elimination. The search removes later atoms first, as their bounds are made of
    /// earlier ones.
    rank: (u16, u16),
    /// The number of the newest atom among them all that can change while a thread runs.
    pub(super) newest: u16,
    pub(super) has_data: bool,
}

impl Dependencies {
    /// The bits of the atoms that the host cannot compute.
    pub(super) const VARYING: u128 = u128::MAX << 32;

    pub(super) fn is_host(self) -> bool {
        self.support & Self::VARYING == 0
    }

    pub(super) fn join(self, other: Self) -> Self {
        Self {
            support: self.support | other.support,
            rank: if self.rank > other.rank { self.rank } else { other.rank },
            newest: if self.newest > other.newest { self.newest } else { other.newest },
            has_data: self.has_data | other.has_data,
        }
    }
}

#[derive(Debug)]
pub(super) struct Atoms {
    /// Every atom's data, by its number. The first is [`Atom::LOST`]'s, since no atom is numbered 0.
    table: Vec<AtomData>,
    interned: FxHashMap<Kind, Atom>,
    host_count: u32,
}

impl std::ops::Index<Atom> for Atoms {
    type Output = AtomData;

    fn index(&self, atom: Atom) -> &AtomData {
        &self.table[if atom.0 == Atom::LOST.0 { 0 } else { atom.0 as usize }]
    }
}

impl Atoms {
    pub(super) const WHEN_NOT: i128 = 1 << 80;

    pub(super) fn new() -> Self {
        let deps = Dependencies { support: u128::MAX, rank: (u16::MAX, 0), newest: u16::MAX, has_data: true };
        let table = vec![AtomData { kind: Kind::Data, range: Interval::ALL, deps }];
        Self { table, interned: FxHashMap::default(), host_count: 0 }
    }

    /// The number that the next atom gets.
    pub(super) fn next(&self) -> u16 {
        self.table.len() as u16
    }

    /// Adds an atom that is unlike every other, and later than all so far.
    pub(super) fn fresh(&mut self, kind: Kind, range: Interval, inherited: Dependencies) -> Atom {
        let has_data = inherited.has_data || kind == Kind::Data;
        self.add(
            kind,
            range,
            Dependencies { rank: (self.next(), 0), newest: self.next(), has_data, ..inherited },
            false,
        )
    }

    /// Adds an atom that has the definition of `original` but a value of its own. The search removes both at the same
    /// stage.
    pub(super) fn twin(&mut self, original: Atom) -> Atom {
        let AtomData { kind, range, deps } = self[original].clone();
        self.add(kind, range, Dependencies { rank: deps.rank, newest: self.next(), ..Dependencies::default() }, false)
    }

    pub(super) fn data(&mut self, range: Interval) -> Poly {
        self.fresh(Kind::Data, range, Dependencies::default()).into()
    }

    /// Adds a [`Kind::Cases`]. `guards` are the dependencies of its paths' guards.
    pub(super) fn cases(&mut self, cases: Vec<(Path, Poly)>, guards: Dependencies) -> Poly {
        let range = cases.iter().map(|case| self.range(&case.1)).reduce(Interval::union).unwrap_or(Interval::ALL);
        let values = cases.iter().fold(Dependencies::default(), |deps, case| deps.join(self.deps(&case.1)));
        let deps = Dependencies { newest: self.next(), has_data: values.has_data, ..values.join(guards) };
        self.add(Kind::Cases(cases.into()), range, deps, false).into()
    }

    pub(super) fn complete(&mut self, atom: Atom, carried: Carried) {
        if atom != Atom::LOST {
            let range = self.closed_range(atom, &carried).unwrap_or(self[atom].range);
            let data = &mut self.table[atom.0 as usize];
            (data.kind, data.range) = (Kind::Carried(Some(Rc::new(carried))), range);
        }
    }

    pub(super) fn launch(&mut self, term: Term, range: Interval) -> Poly {
        self.intern(Kind::Launch(term), range, &[])
    }

    pub(super) fn wrapped(&mut self, poly: &Poly, ty: Scalar) -> Poly {
        let range = Interval::of(ty);
        if let Some(constant) = poly.as_const() {
            return crate::ir::Const::new(ty, constant as u128).to_i128().into();
        }
        if range.contains(self.range(poly)) || planted(Fault::IgnoreWrap) {
            return poly.clone();
        }
        self.intern(Kind::Wrapped(poly.clone(), ty), range, &[poly])
    }

    /// Gives a quotient, rounded down. It means nothing if the divisor is zero.
    pub(super) fn div(&mut self, dividend: &Poly, divisor: &Poly) -> Poly {
        let (whole, rest) = take_multiples(dividend, divisor);
        if rest.is_zero() {
            return whole;
        }
        let range = self.range(&rest).over(self.range(divisor));
        if let Some(Kind::Div(inner, by)) = rest.as_atom().map(|atom| self[atom].kind.clone())
            && by.as_const().zip(divisor.as_const()).is_some_and(|(a, b)| a > 0 && b > 0)
        {
            return whole + self.div(&inner, &(by * divisor));
        }
        whole + self.intern(Kind::Div(rest.clone(), divisor.clone()), range, &[&rest, divisor])
    }

    /// Gives what [`div`](Self::div) leaves over. It means nothing if the divisor is zero.
    pub(super) fn rem(&mut self, dividend: &Poly, divisor: &Poly) -> Poly {
        let (_, rest) = take_multiples(dividend, divisor);
        let (given, by) = (self.range(&rest), self.range(divisor));
        let quotient = given.over(by);
        if quotient.low == quotient.high {
            return rest - divisor * quotient.low;
        }
        let most = if by.high == i128::MAX { by.high } else { by.high.max(1) - 1 };
        let range = match (by.low >= 0, given.low >= 0) {
            (true, true) => Interval::new(0, most.min(given.high)),
            (true, false) => Interval::new(0, most),
            (false, _) => Interval::ALL,
        };
        self.intern(Kind::Rem(rest.clone(), divisor.clone()), range, &[&rest, divisor])
    }

    /// Gives the quotient or the remainder of a division that rounds down.
    pub(super) fn floored(&mut self, part: Division, dividend: &Poly, divisor: &Poly) -> Poly {
        match part {
            Division::Quotient => self.div(dividend, divisor),
            Division::Remainder => self.rem(dividend, divisor),
        }
    }

    /// Gives the quotient or the remainder of Rust's division, which rounds towards zero, on two values of `ty`.
    pub(super) fn truncated(&mut self, part: Division, dividend: &Poly, divisor: &Poly, ty: Scalar) -> Poly {
        let (given, by) = (self.range(dividend), self.range(divisor));
        if ty.is_unsigned() || by.low >= 0 && (given.low >= 0 || planted(Fault::FloorForTruncation)) {
            return self.floored(part, dividend, divisor);
        }
        let kind = Kind::Truncated(part, dividend.clone(), divisor.clone());
        let range = match part {
            Division::Remainder if by.low >= 0 && by.high < i128::MAX => Interval::new(-by.high, by.high),
            _ => Interval::of(Scalar::I64),
        };
        self.intern(kind, range, &[dividend, divisor])
    }

    pub(super) fn min(&mut self, a: &Poly, b: &Poly) -> Poly {
        let (first, second) = (self.range(a), self.range(b));
        let range = Interval::new(first.low.min(second.low), first.high.min(second.high));
        match self.ordered(a, b) {
            Some([less, _]) => less.clone(),
            None => self.intern(Kind::Min(a.min(b).clone(), a.max(b).clone()), range, &[a, b]),
        }
    }

    pub(super) fn max(&mut self, a: &Poly, b: &Poly) -> Poly {
        let (first, second) = (self.range(a), self.range(b));
        let range = Interval::new(first.low.max(second.low), first.high.max(second.high));
        match self.ordered(a, b) {
            Some([_, greater]) => greater.clone(),
            None => self.intern(Kind::Max(a.min(b).clone(), a.max(b).clone()), range, &[a, b]),
        }
    }

    pub(super) fn and(&mut self, a: &Poly, b: &Poly) -> Poly {
        let masks = [self.range(a), self.range(b)].into_iter().filter(|range| range.low >= 0);
        let range = masks.map(|mask| mask.high).min().map_or(Interval::ALL, |high| Interval::new(0, high));
        self.intern(Kind::And(a.clone(), b.clone()), range, &[a, b])
    }

    /// Gives `a | b` or `a ^ b`, as `kind` makes it, for two values of `ty` whose ranges show that neither is negative.
    pub(super) fn mixed(&mut self, kind: fn(Poly, Poly) -> Kind, a: &Poly, b: &Poly, ty: Scalar) -> Poly {
        let most = self.range(a).union(self.range(b)).high.min(Interval::of(ty).high);
        let all_bits = (most as u128 + 1).next_power_of_two() as i128 - 1;
        self.intern(kind(a.clone(), b.clone()), Interval::new(0, all_bits), &[a, b])
    }

    pub(super) fn power(&mut self, amount: &Poly, bits: u32) -> Poly {
        let (given, width) = (self.range(amount), i128::from(bits));
        let range = match amount.as_const() {
            Some(amount) => return (1 << amount.rem_euclid(width)).into(),
            None if Interval::new(0, width - 1).contains(given) => Interval::new(1 << given.low, 1 << given.high),
            None => Interval::new(1, 1 << (bits - 1)),
        };
        self.intern(Kind::Power { amount: amount.clone(), bits }, range, &[amount])
    }

    /// Gives the least power of two that is greater than a value of up to 72 bits.
    pub(super) fn power_above(&mut self, poly: &Poly) -> Poly {
        self.intern(Kind::PowerAbove(poly.clone()), Interval::new(1, 1 << 72), &[poly])
    }

    pub(super) fn choice(&mut self, guard: &Poly, then: &Poly, otherwise: &Poly) -> Poly {
        let kind = Kind::Choice { guard: guard.clone(), then: then.clone(), otherwise: otherwise.clone() };
        self.intern(kind, self.range(then).union(self.range(otherwise)), &[guard, then, otherwise])
    }

    pub(super) fn when(&mut self, guard: &Poly, value: &Poly) -> Poly {
        if self.range(guard).low >= 0 {
            return value.clone();
        }
        let range = self.range(value).plus(Interval::new(-Self::WHEN_NOT, 0));
        self.intern(Kind::When { guard: guard.clone(), value: value.clone() }, range, &[guard, value])
    }

    pub(super) fn deps(&self, poly: &Poly) -> Dependencies {
        poly.terms().iter().fold(Dependencies::default(), |deps, term| deps.join(self.monomial_deps(term.0)))
    }

    pub(super) fn monomial_deps(&self, monomial: Monomial) -> Dependencies {
        monomial.atoms().fold(Dependencies::default(), |deps, atom| deps.join(self[atom].deps))
    }

    /// Lists the parameters and the sizes of the launch that some polynomials of the host's are computed from.
    pub(super) fn inputs<'a>(&self, polys: impl IntoIterator<Item = &'a Poly>) -> Vec<Term> {
        let (mut pending, mut seen, mut inputs) = (Vec::new(), FxHashSet::default(), Vec::new());
        pending.extend(polys.into_iter().flat_map(Poly::atoms));
        while let Some(atom) = pending.pop() {
            let operands = match &self[atom].kind {
                _ if !seen.insert(atom) => continue,
                &Kind::Launch(term) => {
                    inputs.push(term);
                    continue;
                }
                Kind::Wrapped(a, _) | Kind::Power { amount: a, .. } | Kind::PowerAbove(a) => vec![a],
                Kind::Div(a, b) | Kind::Rem(a, b) | Kind::Min(a, b) | Kind::Max(a, b) => vec![a, b],
                Kind::When { guard, value } => vec![guard, value],
                Kind::Choice { guard, then, otherwise } => vec![guard, then, otherwise],
                _ => unreachable!("the host computes no other atom"),
            };
            pending.extend(operands.into_iter().flat_map(Poly::atoms));
        }
        inputs
    }

    /// Whether the host can compute a polynomial at a launch.
    pub(super) fn is_host(&self, poly: &Poly) -> bool {
        poly.atoms().all(|atom| self[atom].deps.is_host())
    }

    /// Splits a polynomial into the terms that the host can compute, and the others.
    pub(super) fn host_part(&self, poly: &Poly) -> (Poly, Poly) {
        poly.partition(|monomial, _| monomial.atoms().all(|atom| self[atom].deps.is_host()))
    }

    /// Gives the atom that the search removes first from a polynomial. A constant has none.
    pub(super) fn leader(&self, poly: &Poly) -> Option<Atom> {
        poly.atoms().max_by_key(|&atom| (self[atom].deps.rank, atom.0))
    }

    fn ordered<'a>(&self, a: &'a Poly, b: &'a Poly) -> Option<[&'a Poly; 2]> {
        let difference = self.range(&(a - b));
        if difference.high <= 0 { Some([a, b]) } else { (difference.low >= 0).then_some([b, a]) }
    }

    /// Finds or adds an atom that is a function of its operands, so that it exists once.
    fn intern(&mut self, kind: Kind, range: Interval, operands: &[&Poly]) -> Poly {
        if operands.iter().any(|operand| operand.is_lost()) {
            return Poly::lost();
        }
        if range.low == range.high && Interval::of(Scalar::I64).contains(range) {
            return range.low.into();
        }
        if let Some(&atom) = self.interned.get(&kind) {
            return atom.into();
        }
        let deps = operands.iter().fold(Dependencies::default(), |deps, operand| deps.join(self.deps(operand)));
        let is_host =
            deps.is_host() && !matches!(kind, Kind::And(..) | Kind::Or(..) | Kind::Xor(..) | Kind::Truncated(..));
        let atom = self.add(kind.clone(), range, deps, is_host);
        self.interned.insert(kind, atom);
        atom.into()
    }

    fn add(&mut self, kind: Kind, range: Interval, mut deps: Dependencies, is_host: bool) -> Atom {
        let atom = Atom(self.next());
        if atom != Atom::LOST {
            self.host_count += u32::from(is_host);
            deps.support |= 1 << if is_host { self.host_count % 32 } else { 32 + u32::from(atom.0) % 96 };
            deps.rank = (deps.rank.0.max(u16::from(!is_host)), deps.rank.1.saturating_add(1));
            self.table.push(AtomData { kind, range, deps });
        }
        atom
    }
}

/// Gives `(whole, rest)` such that the dividend is `whole * divisor + rest`.
fn take_multiples(dividend: &Poly, divisor: &Poly) -> (Poly, Poly) {
    match *divisor.terms() {
        [(monomial, coefficient)] if !dividend.is_lost() => dividend.divide_by_term(monomial, coefficient),
        _ => (0.into(), dividend.clone()),
    }
}
