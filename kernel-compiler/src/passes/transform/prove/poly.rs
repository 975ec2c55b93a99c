//! Polynomials over [`Atom`]s, with integer coefficients.

use std::{
    ops::{Add, Mul, Neg, Sub},
    rc::Rc,
};

use super::atom::Atom;

/// A sum of terms, sorted by monomial, none of them zero.
///
/// One that would grow too large becomes [`Poly::lost`], and like a NaN it stays so through all arithmetic.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Poly(Rc<Vec<(Monomial, i128)>>);

/// A product of up to eight atoms, packed in descending order from the top bits. So the integers' order is the
/// lexicographic one, which long division needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Monomial(u128);

const MAX_TERMS: usize = 40;
const TOP: u32 = u128::BITS - u16::BITS;

impl Monomial {
    pub(super) const ONE: Self = Self(0);

    pub(super) fn of(atom: Atom) -> Self {
        Self(u128::from(atom.0) << TOP)
    }

    pub(super) fn atoms(self) -> impl Iterator<Item = Atom> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let first = (rest >> TOP) as u16;
            rest <<= u16::BITS;
            if first == 0 { None } else { Some(Atom(first)) }
        })
    }

    pub(super) fn as_atom(self) -> Option<Atom> {
        if self.0 << u16::BITS == 0 { self.atoms().next() } else { None }
    }

    fn times(self, other: Self) -> Option<Self> {
        let (mut a, mut b, mut product, mut shift) = (self.0, other.0, 0, u128::BITS);
        while a | b != 0 {
            shift = shift.checked_sub(u16::BITS)?;
            let next = if a >= b { &mut a } else { &mut b };
            product |= *next >> TOP << shift;
            *next <<= u16::BITS;
        }
        Some(Self(product))
    }

    fn over(self, divisor: Self) -> Option<Self> {
        let (mut rest, mut divisor, mut quotient, mut shift) = (self.0, divisor.0, 0, u128::BITS);
        while rest != 0 {
            if rest >> TOP == divisor >> TOP {
                divisor <<= u16::BITS;
            } else {
                shift -= u16::BITS;
                quotient |= rest >> TOP << shift;
            }
            rest <<= u16::BITS;
        }
        if divisor == 0 { Some(Self(quotient)) } else { None }
    }
}

impl Poly {
    /// Stands for a number of which nothing is known, not even that it equals itself.
    pub(super) fn lost() -> Self {
        Atom::LOST.into()
    }

    pub(super) fn term(monomial: Monomial, coefficient: i128) -> Self {
        Self(Rc::new(if coefficient == 0 { Vec::new() } else { vec![(monomial, coefficient)] }))
    }

    /// Makes a polynomial of terms that are in order, as any selection from one polynomial's are.
    pub(super) fn from_sorted(terms: Vec<(Monomial, i128)>) -> Self {
        if terms.len() > MAX_TERMS { Self::lost() } else { Self(Rc::new(terms)) }
    }

    pub(super) fn terms(&self) -> &[(Monomial, i128)] {
        &self.0
    }

    pub(super) fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.iter().flat_map(|term| term.0.atoms())
    }

    pub(super) fn is_lost(&self) -> bool {
        self.as_atom() == Some(Atom::LOST)
    }

    pub(super) fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn as_const(&self) -> Option<i128> {
        match *self.terms() {
            [] => Some(0),
            [(Monomial::ONE, constant)] => Some(constant),
            _ => None,
        }
    }

    pub(super) fn as_atom(&self) -> Option<Atom> {
        match *self.terms() {
            [(monomial, 1)] => monomial.as_atom(),
            _ => None,
        }
    }

    pub(super) fn constant_term(&self) -> i128 {
        match *self.terms() {
            [(Monomial::ONE, constant), ..] => constant,
            _ => 0,
        }
    }

    /// Splits a polynomial into the terms that pass the test, and the others.
    pub(super) fn partition(&self, mut test: impl FnMut(Monomial, i128) -> bool) -> (Self, Self) {
        let (passed, failed) = self.0.iter().partition(|term| test(term.0, term.1));
        (Self::from_sorted(passed), Self::from_sorted(failed))
    }

    /// Gives `(factor, rest)` such that this is `factor * atom + rest`, and `rest` is without the atom.
    pub(super) fn split(&self, atom: Atom) -> (Self, Self) {
        self.divide_by_term(Monomial::of(atom), 1)
    }

    /// Gives `(quotient, rest)`, where `rest` has the terms that are not multiples of the divisor.
    pub(super) fn divide_by_term(&self, monomial: Monomial, coefficient: i128) -> (Self, Self) {
        let (mut quotient, mut rest) = (Vec::new(), Vec::new());
        for &term in self.terms() {
            match term.0.over(monomial) {
                Some(over) if term.1.checked_rem(coefficient) == Some(0) => quotient.push((over, term.1 / coefficient)),
                _ => rest.push(term),
            }
        }
        (Self::from_sorted(quotient), Self::from_sorted(rest))
    }

    /// Gives the quotient, if the division leaves nothing over.
    pub(super) fn divide(&self, divisor: &Self) -> Option<Self> {
        let &(monomial, coefficient) = divisor.terms().last()?;
        let (mut quotient, mut rest) = (Self::from(0), self.clone());
        while let Some(&leading) = rest.terms().last() {
            if rest.is_lost() || quotient.is_lost() || leading.1.checked_rem(coefficient) != Some(0) {
                return None;
            }
            let step = Self::term(leading.0.over(monomial)?, leading.1 / coefficient);
            rest = rest - &step * divisor;
            quotient = quotient + step;
        }
        Some(quotient)
    }

    /// Computes `self + monomial * coefficient * other`, from which all the other arithmetic is made.
    fn plus_multiple(&self, monomial: Monomial, coefficient: i128, other: &Self) -> Self {
        let merge = || {
            let (mut sum, mut mine) = (Vec::with_capacity(self.0.len() + other.0.len()), self.terms());
            for term in other.terms() {
                let monomial = if monomial.0 == 0 { term.0 } else { term.0.times(monomial)? };
                let mut coefficient = term.1.checked_mul(coefficient)?;
                while let [first, rest @ ..] = mine
                    && first.0.0 <= monomial.0
                {
                    if first.0.0 == monomial.0 {
                        coefficient = coefficient.checked_add(first.1)?;
                    } else {
                        sum.push(*first);
                    }
                    mine = rest;
                }
                if coefficient != 0 {
                    sum.push((monomial, coefficient));
                }
            }
            sum.extend_from_slice(mine);
            Some(Self::from_sorted(sum))
        };
        if self.is_lost() || other.is_lost() { Self::lost() } else { merge().unwrap_or_else(Self::lost) }
    }

    fn plus(&self, other: &Self) -> Self {
        self.plus_multiple(Monomial::ONE, 1, other)
    }

    fn minus(&self, other: &Self) -> Self {
        self.plus_multiple(Monomial::ONE, -1, other)
    }

    fn times(&self, other: &Self) -> Self {
        if self.is_lost() {
            return Self::lost();
        }
        self.0.iter().fold(Self::from(0), |sum, term| sum.plus_multiple(term.0, term.1, other))
    }
}

impl From<i128> for Poly {
    fn from(constant: i128) -> Self {
        Self::term(Monomial::ONE, constant)
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Self {
        Self::term(Monomial::of(atom), 1)
    }
}

impl From<&Poly> for Poly {
    fn from(poly: &Poly) -> Self {
        poly.clone()
    }
}

/// Lets either side be borrowed, and the right one be an atom or a number.
macro_rules! operators {
    ($($poly:ty),*) => {$(
        operators!($poly: Add add plus, Sub sub minus, Mul mul times);

        impl Neg for $poly {
            type Output = Poly;

            fn neg(self) -> Poly {
                Poly::from(0).minus(&self)
            }
        }
    )*};
    ($poly:ty: $($name:ident $method:ident $implementation:ident),*) => {$(
        impl<T: Into<Poly>> $name<T> for $poly {
            type Output = Poly;

            fn $method(self, other: T) -> Poly {
                self.$implementation(&other.into())
            }
        }
    )*};
}
operators!(Poly, &Poly);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn division_undoes_multiplication() {
        let [x, y, z] = [1, 2, 3].map(|id| Poly::from(Atom(id)));
        let (a, b) = (&x * &y - &z * 3 + 2, &x * &x + &y - 7);
        assert_eq!((&a * &b).divide(&b), Some(a.clone()));
        assert_eq!((&a * &b + 1).divide(&b), None);
        assert_eq!(a.split(Atom(2)), (x, -z * 3 + 2));
    }

    #[test]
    fn overflow_is_never_forgotten() {
        let lost = Poly::from(i128::MAX) + 1;
        assert!(lost.is_lost() && (&lost - &lost).is_lost());
        assert!((0..9).fold(Poly::from(1), |power, _| power * Atom(1)).is_lost());
    }
}
