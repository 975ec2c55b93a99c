//! The greatest value of a polynomial over all threads and trips, as an expression that the host can compute.

use super::{
    atom::{Atom, Dependencies, Division, Kind},
    fault::{Fault, planted},
    interval::Interval,
    limit::{Facts, Limit, Side},
    poly::Poly,
    scope::{Guard, Scope},
    search::{Needs, Risk, Search},
};

/// An upper bound, for the launches that meet its needs.
#[derive(Clone, Debug)]
pub(super) struct Bound {
    pub(super) value: Poly,
    pub(super) needs: Needs,
}

/// Whether a bound may be far from any value that a valid launch produces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Ranges {
    Tight,
    /// A value from memory may be anywhere in its type, and a loop may run for as long as its guards allow.
    Generous,
}

impl Bound {
    fn new(value: impl Into<Poly>) -> Self {
        Self { value: value.into(), needs: Needs::new() }
    }

    fn map(self, f: impl FnOnce(Poly) -> Poly) -> Self {
        Self { value: f(self.value), ..self }
    }

    pub(super) fn needing(mut self, needs: Needs) -> Self {
        for need in needs {
            if !self.needs.contains(&need) {
                self.needs.push(need);
            }
        }
        self
    }
}

/// The polynomial `factor * atom + rest`, whose latest atom is to be replaced by its limits on `side`.
pub(super) struct Goal {
    factor: Poly,
    pub(super) atom: Atom,
    rest: Poly,
    pub(super) side: Side,
    scope: Scope,
    pub(super) ranges: Ranges,
}

impl Goal {
    fn with(&self, value: &Poly) -> Poly {
        &self.factor * value + &self.rest
    }
}

impl Search {
    pub(super) fn upper(&mut self, poly: &Poly, scope: Scope, ranges: Ranges) -> Option<Bound> {
        if poly.is_lost() {
            return None;
        }
        let (fixed, mut varying) = self.atoms.host_part(poly);
        let (mut total, facts) = (Bound::new(fixed), self.facts(scope));
        // Each axis of a tensor is bounded alone. Guards may tie them together, but that could gain little.
        for stride in self.strides.clone() {
            let (index, rest) = varying.split(stride);
            if !index.is_zero() {
                let Bound { value, needs } = self.upper(&index, scope, ranges)?;
                (total, varying) = (total.map(|total| total + value * stride).needing(needs), rest);
            }
        }
        for part in self.independent_parts(varying, &facts) {
            let Bound { value, needs } = self.upper_of_part(part, scope, ranges)?;
            total = total.map(|total| total + value).needing(needs);
        }
        Some(total).filter(|total| !total.value.is_lost())
    }

    /// Splits a sum where no definition or guard ties its terms together, as with the axes in `y * n + x`. Bounding
    /// each part alone loses nothing then, and the answers serve other indices too.
    fn independent_parts(&self, mut rest: Poly, facts: &Facts) -> Vec<Poly> {
        let reach = |monomial| {
            let mut reach = self.atoms.monomial_deps(monomial).support & Dependencies::VARYING;
            for fact in facts.all.iter().rev().chain(&facts.all) {
                let own = self.atoms[fact.atom].deps.support & Dependencies::VARYING;
                if own != 0 && own & !reach == 0 {
                    reach |= fact.support & Dependencies::VARYING;
                }
            }
            reach
        };
        let mut parts = Vec::new();
        while let [(first, _), _, ..] = *rest.terms() {
            let (reaches, mut tied) = (rest.terms().iter().map(|term| reach(term.0)).collect::<Vec<_>>(), reach(first));
            for _ in 1..reaches.len() {
                tied = reaches.iter().fold(tied, |tied, &reach| if reach & tied != 0 { tied | reach } else { tied });
            }
            let mut reaches = reaches.into_iter();
            let (part, others) = rest.partition(|_, _| reaches.next().is_some_and(|reach| reach & tied != 0));
            parts.push(part);
            rest = others;
        }
        parts.extend(Some(rest).filter(|rest| !rest.is_zero()));
        parts
    }

    fn upper_of_part(&mut self, part: Poly, scope: Scope, ranges: Ranges) -> Option<Bound> {
        let key = (part, scope, ranges);
        if let Some(known) = self.bounds.get(&key) {
            return known.clone();
        }
        let (bound, is_final) = self.attempt(|this| this.remove_latest(&key.0, scope, ranges));
        if is_final {
            self.bounds.insert(key, bound.clone());
        }
        bound
    }

    fn remove_latest(&mut self, part: &Poly, scope: Scope, ranges: Ranges) -> Option<Bound> {
        if let Some(bound) = self.in_units_of_stride(part, scope, ranges) {
            return Some(bound);
        }
        let atom = self.atoms.leader(part)?;
        let (factor, rest) = part.split(atom);
        let known = self.sure_side(&factor, scope).or(planted(Fault::WrongSign).then_some(Side::Upper));
        if !matches!(factor.as_const(), Some(1 | -1))
            && self.atoms.is_host(&factor)
            && let Some(unit) = part.divide(&factor)
        {
            let sides = known.map_or(vec![Side::Upper, Side::Lower], |side| vec![side]);
            let ends = sides.into_iter().map(|side| {
                Some(self.upper(&(&unit * side.sign()), scope, ranges)?.map(|end| end * &factor * side.sign()))
            });
            match ends.collect() {
                Some(ends) => return self.extreme(ends, Side::Upper),
                None if known.is_some() => return None,
                None => {}
            }
        }
        let side = known.or(Side::guess(&factor))?;
        let needs =
            if known.is_some() { Needs::new() } else { self.show(&(&factor * side.sign()), scope, Risk::Sign)? };
        let candidates = self.candidates(&Goal { factor, atom, rest, side, scope, ranges });
        let best = self.extreme(candidates, Side::Lower)?.needing(needs);
        Some(self.round_to_guarded_remainder(part, best, scope))
    }

    /// Lists upper bounds on a goal. Each is right, so the least is too.
    fn candidates(&mut self, goal: &Goal) -> Vec<Bound> {
        let (facts, kind) = (self.facts(goal.scope), self.atoms[goal.atom].kind.clone());
        let (mut found, mut settled) = (Vec::new(), false);
        for limit in facts.limits(goal.atom, goal.side) {
            let before = found.len();
            self.apply(goal, &limit, goal.scope, &mut found);
            settled |= found.len() > before && self.atoms.is_host(&goal.with(&limit.bound));
        }

        let mut defined = self.defined_limits(goal.atom, goal.side);
        let mut scope = goal.scope;
        match kind {
            Kind::Index { .. } if goal.side == Side::Upper && facts.capped.contains(&goal.atom) => defined.clear(),
            // A guard on the very sum has been used. What else follows from it would only add weaker bounds.
            Kind::Index { .. } if settled => scope = Scope::default(),
            Kind::Div(dividend, divisor) => found.extend(self.quotient(goal, &dividend, &divisor, defined.remove(0))),
            Kind::Rem(..) if goal.rest.is_zero() => defined.truncate(1),
            Kind::Truncated(..) => defined.clear(),
            Kind::Power { amount, bits } if goal.side == Side::Upper => {
                if let Some(Bound { value, needs }) = self.upper(&amount, goal.scope, goal.ranges) {
                    let amount = self.atoms.min(&value, &i128::from(bits - 1).into());
                    let power = self.atoms.power(&amount, bits);
                    found.extend(self.upper(&goal.with(&power), goal.scope, goal.ranges).map(|b| b.needing(needs)));
                }
            }
            _ => {}
        }
        for limit in defined {
            self.apply(goal, &limit, scope, &mut found);
        }
        found.extend(self.by_cases(goal));
        if found.is_empty() {
            found.extend(self.last_resort(goal));
        }
        found
    }

    /// Goes on in `scope` with the limit in the atom's place.
    fn apply(&mut self, goal: &Goal, limit: &Limit, scope: Scope, found: &mut Vec<Bound>) {
        let Some(needs) = self.show_all(&limit.premises, goal.scope) else { return };
        let Limit { scale, bound, .. } = limit;
        let mut nexts = Vec::new();
        if self.atoms.range(scale).low < 1 || scale.as_const() == Some(1) {
            let multiple = self.multiple(&goal.factor, scale, goal.side);
            nexts.extend(multiple.map(|multiple| (multiple * bound + &goal.rest, Needs::new())));
        }
        if scale.as_const() != Some(1)
            && self.atoms.is_host(scale)
            && let Some(positive) = self.show(&(scale - 1), goal.scope, Risk::Sign)
        {
            let dividend = if goal.side == Side::Upper { bound.clone() } else { bound + scale - 1 };
            let quotient = self.atoms.div(&dividend, scale);
            // A guard on a quotient can lead back to that quotient.
            if quotient.atoms().all(|atom| atom != goal.atom) {
                nexts.push((goal.with(&quotient), positive));
            }
        }
        for (next, more) in nexts {
            found.extend(self.upper(&next, scope, goal.ranges).map(|bound| bound.needing(needs.clone()).needing(more)));
        }
    }

    /// Lists bounds on a goal whose atom is `dividend / divisor`. `limit` is the one that this definition gives.
    fn quotient(&mut self, goal: &Goal, dividend: &Poly, divisor: &Poly, limit: Limit) -> Vec<Bound> {
        let Goal { factor, rest, side, scope, ranges, .. } = goal;
        let Some(needs) = self.show_all(&limit.premises, *scope) else { return Vec::new() };
        let mut found = Vec::new();
        let multiple = self.multiple(factor, divisor, *side);
        if let Some(multiple) = &multiple {
            found.extend(self.upper(&(multiple * &limit.bound + rest), *scope, *ranges));
            if *side == Side::Upper
                && let Some(Bound { value, needs }) = self.end_of_groups(dividend, divisor, *scope, *ranges)
            {
                let bound = self.upper(&(multiple * (value - divisor) + rest), *scope, *ranges);
                found.extend(bound.map(|bound| bound.needing(needs)));
            }
        } else if self.atoms.is_host(divisor) && factor.as_const().is_some() {
            let scaled = self.upper(&(factor * &limit.bound + divisor * rest), *scope, *ranges);
            found.extend(scaled.map(|scaled| scaled.map(|value| self.atoms.div(&value, divisor))));
        }
        let is_exact = matches!(factor.as_const(), Some(1 | -1)) && self.atoms.is_host(divisor);
        // In `i / (w * h) * w * h + i % w` the dividend would count the lower digits twice.
        let is_remainder =
            |atom| matches!(self.atoms[atom].kind, Kind::Rem(..) | Kind::Truncated(Division::Remainder, ..));
        let has_lower_digits = *side == Side::Upper && rest.atoms().any(is_remainder);
        if !is_exact && (multiple.is_none() || has_lower_digits) {
            found.extend(self.quotient_alone(goal, dividend, divisor));
        }
        found.into_iter().map(|bound| bound.needing(needs.clone())).collect()
    }

    /// Bounds the quotient first, which keeps its rounding but loses its ties to the rest of the goal.
    fn quotient_alone(&mut self, goal: &Goal, dividend: &Poly, divisor: &Poly) -> Option<Bound> {
        let (scope, ranges, sign) = (goal.scope, goal.ranges, goal.side.sign());
        let Bound { value, mut needs } = self.upper(&(dividend * sign), scope, ranges)?;
        let mut divisor = divisor.clone();
        if !self.atoms.is_host(&divisor) {
            if goal.side == Side::Lower || self.atoms.deps(&divisor).has_data && ranges == Ranges::Tight {
                return None;
            }
            let least = self.upper(&-divisor, scope, ranges)?;
            needs.extend(self.show(dividend, scope, Risk::Shape)?.into_iter().chain(least.needs));
            divisor = self.atoms.max(&-least.value, &1.into());
        }
        let end = self.atoms.div(&(value * sign), &divisor);
        Some(self.upper(&goal.with(&end), scope, ranges)?.needing(needs))
    }

    fn by_cases(&mut self, goal: &Goal) -> Option<Bound> {
        let (cases, premises) = self.cases(goal.atom, goal.side)?;
        let mut needs = self.show_all(&premises, goal.scope)?;
        // Whether a dividend can be negative often depends on the launch, and decides whether an index can be.
        let is_sharp = matches!(self.atoms[goal.atom].kind, Kind::Truncated(..));
        // The data then keeps it from being negative, and no launch could.
        if is_sharp && self.atoms[goal.atom].deps.has_data && (goal.side, goal.ranges) == (Side::Lower, Ranges::Tight) {
            return None;
        }
        let mut live = Vec::new();
        for case in &cases {
            let scope = self.case_scope(goal.scope, goal.atom, case);
            if self.is_never_reached(scope) {
                continue;
            }
            // Each of these is at least zero in a launch that takes this case.
            let mut guards = Vec::new();
            for &guard in &case.0 {
                let polys = match self.scopes.guard(guard) {
                    _ if !is_sharp && !self.scopes.deps(&[guard]).is_host() => continue,
                    Guard::AtLeastZero(poly) => vec![poly.clone()],
                    Guard::Zero(poly) => vec![poly.clone(), -poly],
                    Guard::NonZero(poly) => vec![self.atoms.max(poly, &-poly) - 1],
                    Guard::Either(_) | Guard::Opaque | Guard::Forgotten => continue,
                };
                for bound in polys.iter().filter_map(|poly| self.upper(poly, goal.scope, goal.ranges)) {
                    guards.push(bound.value);
                    needs.extend(bound.needs);
                }
            }
            if guards.iter().all(|guard| !self.is_sure(&(-guard - 1), goal.scope)) {
                live.push((self.upper(&goal.with(&case.1), scope, goal.ranges)?, guards));
            }
        }
        Some(self.greatest_live(live)?.needing(needs))
    }

    /// Gives the greatest bound among the cases whose guards a launch meets.
    fn greatest_live(&mut self, cases: Vec<(Bound, Vec<Poly>)>) -> Option<Bound> {
        let mut bounds = Vec::new();
        for (index, (bound, guards)) in cases.iter().enumerate() {
            let guard = guards.iter().cloned().reduce(|a, b| self.atoms.min(&a, &b)).filter(|guard| {
                let mut others = cases.iter().enumerate().filter(|other| other.0 != index);
                let is_harmless =
                    |(_, other): (_, &(Bound, _))| self.follows(&(-guard - 1), &(&other.0.value - &bound.value));
                cases.len() > 1 && !others.any(is_harmless)
            });
            bounds
                .push(bound.clone().map(|value| guard.map_or(value.clone(), |guard| self.atoms.when(&guard, &value))));
        }
        self.extreme(bounds, Side::Upper)
    }

    /// Bounds a goal whose atom has no limit that leads anywhere, by the atom's range or by a loop's invariant.
    fn last_resort(&mut self, goal: &Goal) -> Option<Bound> {
        let (data, sign) = (self.atoms[goal.atom].clone(), goal.side.sign());
        let end = if goal.side == Side::Upper { data.range.high } else { data.range.low };
        let is_near = match data.kind {
            _ if goal.side == Side::Lower && end >= 0 => true,
            // One of a few buffers that take turns.
            Kind::Carried(_) => Interval::new(0, 3).contains(data.range),
            // The top bits of a value, which are as good as masked.
            Kind::Div(..) if Interval::new(0, 4095).contains(data.range) => true,
            _ => goal.ranges == Ranges::Generous && end.unsigned_abs() <= u32::MAX.into(),
        };
        let invariant = match &data.kind {
            Kind::Carried(Some(carried)) => {
                self.without_cycles(&(Poly::from(goal.atom) * sign), carried.head, |this| {
                    this.over_all_trips(goal, carried)
                })
            }
            _ => None,
        };
        let Bound { value, needs } = invariant.or(is_near.then(|| Bound::new(end * sign)))?;
        Some(self.upper(&goal.with(&(value * sign)), goal.scope, goal.ranges)?.needing(needs))
    }

    /// Tightens a bound by the guards on remainders. Under `i % 4 == 0`, `i` reaches only the last multiple of 4 below
    /// its bound. Under `i % w < w - 1`, it stops short of the end of its last row.
    fn round_to_guarded_remainder(&mut self, part: &Poly, mut best: Bound, scope: Scope) -> Bound {
        for fact in &self.facts(scope).all {
            let Limit { scale, bound: most, premises } = &fact.limit;
            if let (Kind::Rem(dividend, divisor), Side::Upper) = (self.atoms[fact.atom].kind.clone(), fact.side)
                && scale.as_const() == Some(1)
                && self.atoms.is_host(most)
                && self.atoms.is_host(&divisor)
                && (part - dividend).divide(&divisor).is_some()
                && let Some(positive) = self.show(&(&divisor - 1), scope, Risk::Sign)
                && let Some(needs) = self.show_all(premises, scope)
            {
                let rounded = self.atoms.div(&best.value, &divisor) * divisor + most;
                best = best.map(|value| if most.is_zero() { rounded } else { self.atoms.min(&value, &rounded) });
                best = best.needing(positive).needing(needs);
            }
        }
        best
    }

    /// Joins bounds into their least on the lower side, and their greatest on the upper, without those that never
    /// decide it.
    pub(super) fn extreme(&mut self, mut bounds: Vec<Bound>, side: Side) -> Option<Bound> {
        bounds.sort_by_key(|bound| bound.needs.len());
        let all_needs: Needs = bounds.iter().flat_map(|bound| bound.needs.clone()).collect();
        let mut kept: Vec<Bound> = Vec::new();
        for bound in bounds {
            let mut beats = |a: &Bound, b: &Bound| self.is_evident(&((&a.value - &b.value) * side.sign()));
            if !kept.iter().any(|other| beats(other, &bound)) {
                kept.retain(|other| !beats(&bound, other));
                kept.push(bound);
            }
        }
        let extreme = kept.into_iter().reduce(|a, b| {
            let join =
                |a| if side == Side::Upper { self.atoms.max(&a, &b.value) } else { self.atoms.min(&a, &b.value) };
            a.map(join).needing(b.needs)
        })?;
        // The greatest relies on every case's bound, even one that it exceeds.
        Some(if side == Side::Upper { extreme.needing(all_needs) } else { extreme })
    }

    /// Whether `claim` is at least zero in every launch in which `given` is.
    pub(super) fn follows(&mut self, given: &Poly, claim: &Poly) -> bool {
        let path = self.scopes.path(Guard::AtLeastZero(given.clone()), &self.atoms);
        let scope = self.scopes.enter(Scope::default(), &path);
        self.is_sure(claim, scope)
    }

    /// Whether an expression of the host's is at least zero in every launch. It is quick to say no.
    pub(super) fn is_evident(&mut self, claim: &Poly) -> bool {
        self.samples.all_meet(claim, &self.atoms) && self.is_sure(claim, Scope::default())
    }
}
