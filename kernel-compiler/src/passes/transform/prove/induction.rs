//! Bounds on a loop's parameters, which hold by induction over its trips.

use super::{
    atom::{Atom, Carried, Kind},
    bound::{Bound, Goal, Ranges},
    fault::{Fault, planted},
    interval::Interval,
    limit::{Limit, Side, within},
    poly::Poly,
    scope::{Guard, Scope},
    search::{Premise, Risk, Search},
};

const MAX_TESTED_LIMITS: usize = 2;

impl Search {
    /// Gives limits on a loop's parameter in terms of its first value and the number of trips.
    pub(super) fn carried_limits(&mut self, atom: Atom, carried: &Carried, side: Side) -> Vec<Limit> {
        let at_updates = |updates: &[(Scope, Poly)], premise: &dyn Fn(&Poly) -> Premise| {
            updates.iter().map(|(scope, next)| premise(next).at(*scope)).collect::<Vec<_>>()
        };
        let Some((step, trips)) = &carried.step else {
            let never_outwards = |next: &Poly| Premise::new((next - atom) * -side.sign(), Risk::Shape);
            let mut updates = self.updates_given(carried, (&carried.init - atom) * side.sign());
            updates.retain(|_| !planted(Fault::NoInduction));
            return vec![Limit::new(&carried.init, at_updates(&updates, &never_outwards))];
        };
        // Wrapping at one end moves the counter towards the other, so each side minds only the opposite end.
        let line = &carried.init + step * *trips;
        if Side::of_factor(self.atoms.range(step)).or(Side::guess(step)) == Some(side) {
            return vec![Limit::new(line, [Premise::new(step * side.sign(), Risk::Sign)])];
        }
        if planted(Fault::LastIncrement) {
            return vec![Limit::new(line, [])];
        }
        let never_wraps = |_: &Poly| match within(&(step + atom), carried.ty, side.opposite()) {
            // A counter that runs down to zero often wraps in its last step, where no harm is done.
            premise if premise.risk == Risk::Sign => Premise::new(premise.claim, Risk::Shape),
            premise => premise,
        };
        let mut limits = vec![Limit::new(&line, at_updates(&carried.updates, &never_wraps))];
        if side == Side::Upper && carried.ty.is_unsigned() {
            limits.push(Limit::new(&line, [within(&line, carried.ty, Side::Lower)]));
        }
        limits
    }

    /// Upper limits that the loop's own tests suggest: `n` from `while i != n`, and `n - 1` from
    /// `i += 1; if i == n { i = 0 }`.
    pub(super) fn tested_limits(&mut self, atom: Atom, carried: &Carried) -> Vec<Limit> {
        let mut ends = Vec::new();
        for (scope, next) in &carried.updates {
            for guard in self.scopes.since(carried.head, *scope) {
                match self.scopes.guard(guard) {
                    Guard::NonZero(poly) => {
                        ends.extend([poly, &-poly].into_iter().flat_map(|poly| [poly + atom, poly + next - 1]))
                    }
                    Guard::AtLeastZero(poly) => ends.push(poly + next),
                    _ => {}
                }
            }
        }
        ends.retain(|end| self.atoms.is_host(end));
        ends.dedup();
        let limit = |end: Poly| {
            let mut given = self.updates_given(carried, &end - atom);
            given.push((carried.head, carried.init.clone()));
            Limit::new(
                &end,
                given.into_iter().rev().map(|(scope, value)| Premise::new(&end - value, Risk::Shape).at(scope)),
            )
        };
        ends.into_iter().take(MAX_TESTED_LIMITS).map(limit).collect()
    }

    /// A loop's updates, in trips that start with `hypothesis` at least zero.
    fn updates_given(&mut self, carried: &Carried, hypothesis: Poly) -> Vec<(Scope, Poly)> {
        let hypothesis = self.scopes.path(Guard::AtLeastZero(hypothesis), &self.atoms);
        let head = self.scopes.enter(carried.head, &hypothesis);
        let mut updates = carried.updates.clone();
        for (scope, _) in &mut updates {
            let path = self.scopes.since(carried.head, *scope);
            *scope = self.scopes.enter(head, &path);
        }
        updates
    }

    /// Lists the first values of a group of parameters that only ever get each other's values, as the lengths of two
    /// buffers do that change places. Each of them always has one of those.
    fn starts_of_exchanged(&self, first: Atom) -> Option<Vec<(Scope, Poly)>> {
        let (mut group, mut starts) = (vec![first], Vec::new());
        while let Some(&atom) = group.get(starts.len()) {
            let Kind::Carried(Some(carried)) = &self.atoms[atom].kind else { return None };
            starts.push((carried.head, carried.init.clone()));
            for (_, next) in &carried.updates {
                let next = next.as_atom()?;
                group.extend(Some(next).filter(|next| !group.contains(next)));
            }
        }
        starts.truncate(if planted(Fault::OwnStartOnly) { 1 } else { usize::MAX });
        Some(starts)
    }

    /// The greatest of the values that a loop's parameter is given, or of their negations on the lower side.
    pub(super) fn over_all_trips(&mut self, goal: &Goal, carried: &Carried) -> Option<Bound> {
        if let Some(starts) = self.starts_of_exchanged(goal.atom) {
            let bounds =
                starts.into_iter().map(|(head, init)| self.upper(&(init * goal.side.sign()), head, goal.ranges));
            let bounds = bounds.collect::<Option<_>>()?;
            return self.extreme(bounds, Side::Upper);
        }
        let own = self.atoms[goal.atom].deps.support;
        // A sum may stop far short of what its guards allow, but a probe that goes round a table can reach all of it.
        let goes_round = |next: &Poly| {
            next.as_atom().is_some_and(|atom| matches!(self.atoms[atom].kind, Kind::Rem(..) | Kind::And(..)))
        };
        let feeds_itself =
            carried.updates.iter().any(|(_, next)| own & !self.atoms.deps(next).support == 0 && !goes_round(next));
        if feeds_itself && goal.ranges == Ranges::Tight {
            return None;
        }
        let given = |this: &mut Self, updates: &[(Scope, Poly)]| {
            let values = [(carried.head, carried.init.clone())].into_iter().chain(updates.iter().cloned());
            let bounds = values.map(|(scope, value)| this.upper(&(value * goal.side.sign()), scope, goal.ranges));
            let bounds = bounds.collect::<Option<_>>()?;
            this.extreme(bounds, Side::Upper)
        };
        let plain = given(self, &carried.updates);
        let ceiling = Interval::of(carried.ty).high / 4 * 3;
        let is_useful = plain.as_ref().is_some_and(|plain| self.samples.small(&plain.value, &self.atoms) <= ceiling);
        if is_useful || goal.side == Side::Lower || !feeds_itself {
            return plain;
        }

        // A guard such as `i + 3 < n` means nothing until `i` is known to be far from wrapping. So assume that, and
        // show it for the next trip.
        let updates = self.updates_given(carried, Poly::from(ceiling) - goal.atom);
        let bound = given(self, &updates)?;
        let needs = self.show(&(-&bound.value + ceiling), Scope::default(), Risk::Overflow)?;
        Some(bound.needing(needs))
    }
}
