//! Polynomials in the quantities that an address is made of.

use std::collections::BTreeMap;

use crate::ir::{Label, Value};

/// A sum of products of [`Symbol`]s, with integer coefficients. Arithmetic gives `None` where it would grow too large.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Polynomial(BTreeMap<Vec<Symbol>, i128>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Symbol {
    /// A value that is not taken apart: a parameter, a base address, a load's result, a quotient.
    Value(Value),
    /// The number of iterations that this loop has finished.
    Trips(Label),
    /// The sum of the steps that this parameter of a loop has taken, which are the same in every thread.
    StepSum(Value),
}

const MAX_TERMS: usize = 24;
const MAX_DEGREE: usize = 6;

impl From<i128> for Polynomial {
    fn from(constant: i128) -> Self {
        Self((constant != 0).then_some((Vec::new(), constant)).into_iter().collect())
    }
}

impl From<Symbol> for Polynomial {
    fn from(symbol: Symbol) -> Self {
        Self([(vec![symbol], 1)].into())
    }
}

impl Polynomial {
    /// Lists each product that has a symbol, with its coefficient.
    pub(crate) fn terms(&self) -> impl Iterator<Item = (&[Symbol], i128)> {
        self.0.iter().filter(|(product, _)| !product.is_empty()).map(|(product, &factor)| (&product[..], factor))
    }

    pub(crate) fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.0.keys().flatten().copied()
    }

    pub(crate) fn constant(&self) -> i128 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub(crate) fn as_constant(&self) -> Option<i128> {
        self.terms().next().is_none().then(|| self.constant())
    }

    pub(crate) fn without_constant(&self) -> Self {
        Self(self.terms().map(|(product, factor)| (product.to_vec(), factor)).collect())
    }

    pub(crate) fn plus(&self, other: &Self) -> Option<Self> {
        other.0.iter().try_fold(self.clone(), |sum, (product, &factor)| sum.plus_term(product.clone(), factor))
    }

    pub(crate) fn minus(&self, other: &Self) -> Option<Self> {
        self.plus(&other.times(&(-1).into())?)
    }

    pub(crate) fn times(&self, other: &Self) -> Option<Self> {
        let mut pairs = self.0.iter().flat_map(|mine| other.0.iter().map(move |theirs| (mine, theirs)));
        pairs.try_fold(Self::default(), |sum, ((a, a_factor), (b, &b_factor))| {
            let mut product = [&a[..], b].concat();
            product.sort();
            sum.plus_term(product, a_factor.checked_mul(b_factor)?)
        })
    }

    /// Gives the quotient, rounded down, and the remainder, if the remainder is the same whatever the symbols are.
    pub(crate) fn divided_by(&self, divisor: i128) -> Option<(Self, i128)> {
        if divisor <= 0 || self.terms().any(|(_, factor)| factor % divisor != 0) {
            return None;
        }
        let quotient = Self(self.terms().map(|(product, factor)| (product.to_vec(), factor / divisor)).collect());
        Some((
            quotient.plus_term(Vec::new(), self.constant().div_euclid(divisor))?,
            self.constant().rem_euclid(divisor),
        ))
    }

    fn plus_term(mut self, product: Vec<Symbol>, factor: i128) -> Option<Self> {
        let factor = self.0.remove(&product).unwrap_or(0).checked_add(factor)?;
        // No address has a coefficient beyond 64 bits, so users of a polynomial need not fear an overflow.
        let fits = product.len() <= MAX_DEGREE && self.0.len() < MAX_TERMS && factor.unsigned_abs() <= 1 << 64;
        if factor != 0 {
            self.0.insert(product, factor);
        }
        fits.then_some(self)
    }
}
