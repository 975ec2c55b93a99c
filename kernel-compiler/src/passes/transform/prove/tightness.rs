//! Tells the checks whose bounds are tight from the loose ones, whose conditions an ordinary launch may fail.
//!
//! A bound is the greatest index over all the values that the guards allow. Some thread comes near it if the index and the
//! guards are linear in values that really take their whole range, and the search knew of every guard. This file lists
//! what is known to be so, and all else counts as loose. A mistake here costs speed or build time, never soundness.

use rustc_hash::FxHashSet;

use super::{
    atom::{Atom, Kind},
    poly::Poly,
    scope::{Guard, GuardId, Path},
    search::Search,
};

/// What decides whether a thread gets to a point. Unlike a scope, it leaves nothing out.
#[derive(Clone, Debug, Default)]
pub(super) struct Control {
    /// The guards that turn some threads away without a panic. At a panic, the last is the test that failed.
    pub(super) guards: Path,
    /// The atoms that take each of their values in turn: the thread's indices, and the parameters of the open loops.
    pub(super) counters: Vec<Atom>,
    /// Whether a thread can also be turned away by a test that is not among the guards.
    pub(super) has_gaps: bool,
}

impl Control {
    /// Whether an ordinary launch that fails the clauses for the panic at this point has a thread that panics.
    pub(super) fn is_tight(&self, search: &Search) -> bool {
        let Some((&test, before)) = self.guards.split_last() else { return !self.has_gaps };
        // The search takes the alternatives of the test itself one by one.
        let tests = match search.scopes.guard(test) {
            Guard::Either(paths) => paths.concat(),
            _ => vec![test],
        };
        let is_tight = |guards: &[GuardId], allows_cases| {
            guards.iter().all(|&guard| {
                let (counters, seen) = (&self.counters[..], FxHashSet::default());
                Judge { search, counters, allows_cases, has_digit: false, seen }.guard(guard)
            })
        };
        !self.has_gaps && is_tight(before, true) && is_tight(&tests, false)
    }
}

/// Judges one guard.
struct Judge<'a> {
    search: &'a Search,
    counters: &'a [Atom],
    /// Whether a value may be chosen by a test. An index may not, since it is bounded even for a case that no thread
    /// takes.
    allows_cases: bool,
    /// Whether there has been a division by a number that only the launch knows.
    has_digit: bool,
    /// The atoms that have been judged. One that is loose ends the judgement, so these all count as tight.
    seen: FxHashSet<Atom>,
}

impl Judge<'_> {
    fn guard(&mut self, id: GuardId) -> bool {
        let Search { scopes, atoms, .. } = self.search;
        match scopes.guard(id) {
            Guard::AtLeastZero(poly) | Guard::Zero(poly) => self.poly(poly),
            // Such a guard only ever takes one value off the end of a range.
            Guard::NonZero(poly) => {
                poly.atoms().all(|atom| atoms[atom].deps.is_host() || self.counters.contains(&atom)) && self.poly(poly)
            }
            Guard::Either(_) => scopes.deps(&[id]).is_host(),
            Guard::Opaque | Guard::Forgotten => false,
        }
    }

    fn poly(&mut self, poly: &Poly) -> bool {
        let atoms = &self.search.atoms;
        let varying = |atom: &Atom| !atoms[*atom].deps.is_host();
        let is_linear = poly.terms().iter().all(|term| term.0.atoms().filter(varying).count() <= 1);
        is_linear && poly.atoms().filter(varying).all(|atom| !self.seen.insert(atom) || self.atom(atom))
    }

    fn atom(&mut self, atom: Atom) -> bool {
        match &self.search.atoms[atom].kind {
            Kind::Index { .. } => self.counters.contains(&atom),
            Kind::Carried(Some(carried)) if self.counters.contains(&atom) => {
                carried.step.as_ref().is_some_and(|(step, _)| self.poly(step)) && self.poly(&carried.init)
            }
            Kind::Wrapped(poly, _) => self.poly(poly),
            Kind::Min(a, b) | Kind::Max(a, b) => self.poly(a) && self.poly(b),
            Kind::Div(a, b) | Kind::Rem(a, b) | Kind::Truncated(_, a, b) => {
                // The search would take two such digits of a number to be at their greatest together.
                let is_second_digit = b.as_const().is_none() && std::mem::replace(&mut self.has_digit, true);
                !is_second_digit && self.search.atoms.is_host(b) && self.poly(a)
            }
            Kind::Cases(cases) if self.allows_cases => {
                cases.iter().all(|(path, value)| path.iter().all(|&guard| self.guard(guard)) && self.poly(value))
            }
            _ => false,
        }
    }
}
