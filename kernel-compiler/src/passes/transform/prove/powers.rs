//! Bounds that rest on a stride's being a power of two, as in the butterflies of a transform or a sorting network.
//!
//! Such a stride changes from trip to trip, but it divides its own greatest value. So groups of that size never
//! straddle a multiple of the greatest.

use super::{
    atom::{Atom, Atoms, Division, Kind},
    bound::{Bound, Ranges},
    fault::{Fault, planted},
    interval::Interval,
    limit::{Limit, Side, within},
    poly::Poly,
    scope::Scope,
    search::{Premise, Risk, Search},
};

/// The most atoms that are looked at to tell whether a number is a power of two.
const MAX_ATOMS: usize = 16;

impl Atoms {
    /// Whether a polynomial is always zero, a power of two or the negative of one. That may rest on the first values of
    /// loops' parameters, which the host must then find to be powers of two. They are listed.
    fn power_starts(&self, poly: &Poly) -> Option<Vec<Poly>> {
        let mut starts = Vec::new();
        self.is_power_given(poly, &mut Vec::new(), &mut starts).then_some(starts)
    }

    /// Gives the premises under which a polynomial is always zero, a power of two or the negative of one.
    fn power_premises(&mut self, poly: &Poly) -> Option<Vec<Premise>> {
        let mut starts = self.power_starts(poly)?;
        starts.retain(|_| !planted(Fault::PowerFromAnyStart));
        let is_power = |start: Poly| Premise::new(&start - self.power_above(&(&start - 1)), Risk::Sign);
        Some(starts.into_iter().map(is_power).collect())
    }

    /// Decides [`power_starts`](Self::power_starts), which it assumes of the atoms in `seen`. Each of those has passed, or is a
    /// loop's parameter that is being judged, for which that is induction. One that fails ends the whole question.
    fn is_power_given(&self, poly: &Poly, seen: &mut Vec<Atom>, starts: &mut Vec<Poly>) -> bool {
        let [(monomial, coefficient)] = *poly.terms() else { return poly.is_zero() };
        let is_power = |atom: Atom| {
            if seen.contains(&atom) {
                return true;
            }
            seen.push(atom);
            match &self[atom].kind {
                _ if seen.len() > MAX_ATOMS => false,
                Kind::Power { .. } | Kind::PowerAbove(_) => true,
                Kind::Wrapped(inner, ty) => {
                    (ty.is_signed() || self.range(inner).low >= 0) && self.is_power_given(inner, seen, starts)
                }
                Kind::Div(a, b) | Kind::Truncated(Division::Quotient, a, b) => {
                    self.range(b).low >= 1
                        && self.is_power_given(a, seen, starts)
                        && self.is_power_given(b, seen, starts)
                }
                Kind::Carried(Some(carried)) => {
                    let is_of_launch = self.is_host(&carried.init) && carried.init.as_const().is_none();
                    starts.extend(is_of_launch.then(|| carried.init.clone()));
                    (is_of_launch || self.is_power_given(&carried.init, seen, starts))
                        && carried.updates.iter().all(|(_, next)| self.is_power_given(next, seen, starts))
                }
                _ => false,
            }
        };
        (coefficient.unsigned_abs().is_power_of_two() || planted(Fault::PowerByAnyFactor))
            && monomial.atoms().all(is_power)
    }

    /// Gives what a polynomial is if it does not wrap.
    fn unwrapped<'a>(&'a self, poly: &'a Poly) -> &'a Poly {
        match poly.as_atom().map(|atom| &self[atom].kind) {
            Some(Kind::Wrapped(inner, _)) => inner,
            _ => poly,
        }
    }

    /// Gives `atom` as a multiple of the power of two `unit`, with the premises of that.
    fn as_multiple(&self, atom: Atom, unit: &Poly) -> Option<(Poly, Vec<Premise>)> {
        match (&self[atom].kind, &self[unit.as_atom()?].kind) {
            (Kind::Power { amount: more, bits }, Kind::Power { amount, bits: unit_bits }) if bits == unit_bits => {
                let (more, amount) = (self.unwrapped(more), self.unwrapped(amount));
                let shift = (more - amount).as_const().filter(|shift| (1..8).contains(shift))?;
                let fits = Premise::new(-more + i128::from(bits - 1), Risk::Overflow);
                Some((unit * (1 << shift), vec![Premise::new(amount.clone(), Risk::Sign), fits]))
            }
            (_, Kind::Div(whole, parts)) if whole.as_atom() == Some(atom) && parts.as_const().is_some() => {
                Some((unit * parts, vec![Premise::new(unit - 1, Risk::Sign)]))
            }
            (Kind::Wrapped(inner, ty), _) if inner.divide(unit)?.as_const().is_some() => {
                Some((inner.clone(), [Side::Lower, Side::Upper].map(|end| within(inner, *ty, end)).into()))
            }
            _ => None,
        }
    }
}

impl Search {
    /// Bounds a sum that divides by a stride and also has a multiple of it in another spelling, such as `1 << (s + 1)`
    /// beside `i >> s`. The bound of each alone would lose the tie between them.
    pub(super) fn in_units_of_stride(&mut self, part: &Poly, scope: Scope, ranges: Ranges) -> Option<Bound> {
        let atoms = &self.atoms;
        let mut strides = part.atoms().filter_map(|atom| match &atoms[atom].kind {
            Kind::Div(_, by) | Kind::Rem(_, by) if !atoms.is_host(by) && atoms.power_starts(by).is_some() => Some(by),
            _ => None,
        });
        let multiple = |by: &Poly| part.atoms().find_map(|atom| Some((atom, by.clone(), atoms.as_multiple(atom, by)?)));
        let (atom, stride, (value, mut premises)) = strides.find_map(multiple)?;
        premises.retain(|_| !planted(Fault::StrideNeverWraps));
        premises.extend(self.atoms.power_premises(&stride)?);
        let (needs, (factor, rest)) = (self.show_all(&premises, scope)?, part.split(atom));
        Some(self.upper(&(factor * value + rest), scope, ranges)?.needing(needs))
    }

    /// Bounds `dividend / stride * stride + stride`, the end of the dividend's group, for a stride that is positive.
    pub(super) fn end_of_groups(
        &mut self,
        dividend: &Poly,
        stride: &Poly,
        scope: Scope,
        ranges: Ranges,
    ) -> Option<Bound> {
        let most = self.atoms.range(stride).high;
        if self.atoms.is_host(stride) || most > 1 << 72 {
            return None;
        }
        let premises = self.atoms.power_premises(stride)?;
        let needs = self.show_all(&premises, scope)?;
        let (last, greatest) = (self.upper(dividend, scope, ranges)?, self.upper(stride, scope, ranges)?);
        // This is the greatest power of two that the stride can be, and so a multiple of every stride.
        let capped = self.atoms.min(&greatest.value, &most.into());
        let half = self.atoms.div(&capped, &2.into());
        let group = self.atoms.power_above(&half);
        let value = (self.atoms.div(&last.value, &group) + 1) * group;
        Some(Bound { value, needs }.needing(last.needs).needing(greatest.needs))
    }

    /// Gives the value of `x & mask`, if the mask is `stride - 1` or its complement for a power of two.
    pub(super) fn masked(&mut self, x: &Poly, mask: &Poly) -> Option<Limit> {
        let mut premises = vec![Premise::new(x.clone(), Risk::Shape)];
        // A mask that wraps keeps its low bits, which are all that count if `x` has no others.
        if let Some(Kind::Wrapped(_, ty)) = mask.as_atom().map(|atom| &self.atoms[atom].kind)
            && !Interval::of(*ty).contains(self.atoms.range(x))
        {
            premises.push(within(x, *ty, Side::Upper));
        }
        let mask = self.atoms.unwrapped(mask).clone();
        let is_stride =
            |it: &Poly| it.terms().first().is_some_and(|term| term.1 > 0) && self.atoms.power_starts(it).is_some();
        let stride = [&mask + 1, -&mask].into_iter().find(|it| it.as_const().is_none() && is_stride(it))?;
        premises.push(Premise::new(&stride - 1, Risk::Sign));
        premises.extend(self.atoms.power_premises(&stride)?);
        let high = self.atoms.div(x, &stride) * &stride;
        Some(Limit::new(if stride == -mask { high } else { x - high }, premises))
    }

    /// Gives an upper limit on `a | b` and `a ^ b` if one operand is a single bit, which leaves all higher bits alone.
    pub(super) fn with_bit_changed(&mut self, a: &Poly, b: &Poly) -> Option<Limit> {
        let (x, bit) = [(a, b), (b, a)].into_iter().find(|(_, bit)| self.atoms.power_starts(bit).is_some())?;
        let mut premises = self.atoms.power_premises(bit)?;
        premises.push(Premise::new(bit - 1, Risk::Sign));
        let group = bit * if planted(Fault::BitStaysInItsGroup) { 1 } else { 2 };
        let end = (self.atoms.div(x, &group) + 1) * group - 1;
        Some(Limit::new(end, premises))
    }
}
