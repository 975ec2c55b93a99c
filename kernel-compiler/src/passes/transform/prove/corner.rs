//! Tells whether some thread is sure to reach a check's bound, so that a launch which fails its condition panics.
//!
//! That is so if the threads and trips that get to the check form a box: each variable takes every value in a range of
//! its own, whatever the others are. An index that has each variable in one place is then greatest at a corner of the
//! box, and the search finds that corner. A mistake here costs a valid launch speed, never soundness.

use rustc_hash::FxHashSet;

use super::{
    atom::{Atom, Atoms, Kind},
    poly::Poly,
    scope::{Guard, GuardId},
    search::Search,
    tightness::Control,
};
use crate::ir::Term;

/// Whether the bound of the panic at this point is reached. With `is_tested`, the last guard is the test that fails.
pub(super) fn is_reached(control: &Control, is_tested: bool, search: &Search) -> bool {
    let (guards, tests) = control.guards.split_at(control.guards.len().saturating_sub(is_tested.into()));
    let mut corner = Corner { search, counters: &control.counters, guarded: Vec::new() };
    let poly = |&id: &GuardId| if let Guard::AtLeastZero(poly) = search.scopes.guard(id) { Some(poly) } else { None };
    // That a `step_by` makes any trip follows from the test of its trip.
    let implied = Vec::from_iter(guards.iter().filter_map(poly).filter_map(|it| Some(corner.stepped(&-it)?.1)));
    let mut guards = guards.iter().filter(|id| poly(id).is_none_or(|it| !implied.contains(it)));
    !control.has_gaps && guards.all(|&it| corner.guard(it)) && tests.iter().all(|&it| corner.test(it))
}

struct Corner<'a> {
    search: &'a Search,
    counters: &'a [Atom],
    /// The variables that guards limit.
    guarded: Vec<Variable>,
}

/// A number that takes every value of a range.
#[derive(Clone, PartialEq)]
enum Variable {
    /// A thread's index, a block's, or a loop's counter.
    One(Atom),
    /// The global index `block * size + thread`.
    Global { block: Atom, size: Poly, thread: Atom },
    /// A counter that starts at such an index and steps by the number of them, as in a grid-stride loop.
    Strided { counter: Atom, start: Vec<Atom> },
    /// The same as `step_by` spells it, `start + trip * size`.
    Stepped { trip: Atom, size: Poly, start: Box<Variable> },
}

impl Variable {
    fn atoms(&self) -> Vec<Atom> {
        match self {
            &Self::One(atom) => vec![atom],
            &Self::Global { block, thread, .. } => vec![block, thread],
            Self::Strided { counter, start } => [&[*counter], &start[..]].concat(),
            Self::Stepped { trip, start, .. } => [vec![*trip], start.atoms()].concat(),
        }
    }

    /// Whether a linear polynomial has this variable's atoms only as a multiple of the variable.
    fn is_whole_in(&self, poly: &Poly) -> bool {
        let is_scaled = |high: Atom, size: &Poly, low: Atom| poly.split(high).0 == poly.split(low).0 * size;
        match self {
            Self::One(_) => true,
            Self::Global { block, size, thread } => is_scaled(*block, size, *thread),
            Self::Strided { start, .. } => poly.atoms().all(|atom| !start.contains(&atom)),
            Self::Stepped { trip, size, start } => {
                start.is_whole_in(poly) && start.atoms().last().is_some_and(|&low| is_scaled(*trip, size, low))
            }
        }
    }
}

impl Corner<'_> {
    fn atoms(&self) -> &Atoms {
        &self.search.atoms
    }

    /// Whether a guard tests only the launch, or cuts an end off one variable's range.
    fn guard(&mut self, id: GuardId) -> bool {
        let guard = self.search.scopes.guard(id);
        let (Guard::AtLeastZero(poly) | Guard::Zero(poly) | Guard::NonZero(poly)) = guard else { return false };
        let (host, varying) = self.atoms().host_part(poly);
        if varying.is_zero() {
            // The search may exempt a launch from a test of such a number only if the number does not wrap.
            return host.atoms().all(|atom| !matches!(self.atoms()[atom].kind, Kind::Wrapped(..)));
        }
        let signed = [1, -1].into_iter().find_map(|sign| Some((sign, self.variable(&(&varying * sign))?)));
        let Some((sign, (variable, direction))) = signed else { return false };
        let cuts_an_end = match guard {
            // A loop may end at a test that later trips would pass.
            Guard::AtLeastZero(_) => direction != sign,
            Guard::Zero(_) => direction == 0,
            _ => direction == 0 && host.is_zero(),
        };
        let own = variable.atoms();
        let is_apart = self.guarded.iter().all(|it| *it == variable || it.atoms().iter().all(|it| !own.contains(it)));
        self.guarded.push(variable);
        cuts_an_end && is_apart
    }

    /// Finds the variable that a polynomial is, and the direction in which its loop moves it, or 0 for an index.
    fn variable(&self, poly: &Poly) -> Option<(Variable, i128)> {
        if let Some((index, _)) = self.index(poly) {
            return Some((index, 0));
        }
        if let Some((stepped, _)) = self.stepped(poly) {
            return Some((stepped, 1));
        }
        let counter = poly.as_atom().filter(|atom| self.counters.contains(atom))?;
        let Kind::Carried(Some(carried)) = &self.atoms()[counter].kind else { return None };
        let (step, _) = carried.step.as_ref().filter(|_| carried.ty.bits() >= 32)?;
        if self.atoms().is_host(&carried.init) {
            return step.as_const().filter(|step| step.abs() == 1).map(|step| (Variable::One(counter), step));
        }
        let (start, count) = self.index(&carried.init)?;
        (count == *step).then(|| (Variable::Strided { counter, start: start.atoms() }, 1))
    }

    /// Recognises a `step_by` in its trip less its number of trips, which is 0 or `distance / size + 1`. It gives the
    /// distance too, which is `end - 1 - start`.
    fn stepped(&self, poly: &Poly) -> Option<(Variable, Poly)> {
        let kind = |poly: &Poly| Some(&self.atoms()[self.atoms().host_part(poly).1.as_atom()?].kind);
        let trip = poly.atoms().find(|&atom| matches!(self.atoms()[atom].kind, Kind::Carried(_)))?;
        let quotient = match kind(&(Poly::from(trip) - poly))? {
            Kind::Cases(cases) if cases.len() == 2 && cases.iter().any(|case| case.1.is_zero()) => {
                cases.iter().find_map(|case| kind(&case.1))?
            }
            other => other,
        };
        let (Kind::Div(distance, size), (Variable::One(_), 1)) = (quotient, self.variable(&trip.into())?) else {
            return None;
        };
        let distance = if let Some(Kind::Wrapped(inner, _)) = kind(distance) { inner } else { distance };
        let (start, count) = self.index(&-self.atoms().host_part(distance).1)?;
        (count == *size).then(|| (Variable::Stepped { trip, size: count, start: Box::new(start) }, distance.clone()))
    }

    /// Finds the index that a polynomial is, and the number of its values.
    fn index(&self, poly: &Poly) -> Option<(Variable, Poly)> {
        if let Some(atom) = poly.as_atom() {
            return Some((Variable::One(atom), self.count(atom)?.clone()));
        }
        let indices = Vec::from_iter(poly.atoms().filter_map(|atom| Some((atom, self.count(atom)?))));
        let mut pairs = indices.iter().flat_map(|block| indices.iter().map(move |thread| (block, thread)));
        let (&(block, blocks), &(thread, size)) =
            pairs.find(|(block, thread)| *poly == thread.1 * block.0 + thread.0)?;
        Some((Variable::Global { block, size: size.clone(), thread }, blocks * size))
    }

    /// Gives the number of values of a thread's or a block's index. A lane's depend on the thread's.
    fn count(&self, atom: Atom) -> Option<&Poly> {
        let Kind::Index { count } = &self.atoms()[atom].kind else { return None };
        let is_lane = count.as_atom().is_some_and(|it| self.atoms()[it].kind == Kind::Launch(Term::WarpSize));
        (self.counters.contains(&atom) && !is_lane).then_some(count)
    }

    fn test(&self, id: GuardId) -> bool {
        match self.search.scopes.guard(id) {
            Guard::AtLeastZero(poly) => self.is_extreme_at_corner(poly, &mut FxHashSet::default()),
            Guard::Zero(poly) | Guard::NonZero(poly) => self.atoms().is_host(poly),
            Guard::Either(paths) => paths.iter().all(|path| matches!(path[..], [only] if self.test(only))),
            Guard::Opaque | Guard::Forgotten => false,
        }
    }

    /// Whether a polynomial is linear in whole variables, and in monotonic functions of others. `seen` has those that
    /// have a place elsewhere.
    fn is_extreme_at_corner(&self, poly: &Poly, seen: &mut FxHashSet<Atom>) -> bool {
        let varies = |atom: &Atom| !self.atoms()[*atom].deps.is_host();
        let is_linear = poly.terms().iter().all(|term| term.0.atoms().filter(varies).count() <= 1);
        let own = FxHashSet::from_iter(poly.atoms().filter(varies));
        is_linear
            && self.guarded.iter().all(|variable| variable.is_whole_in(poly))
            && own.into_iter().all(|it| seen.insert(it) && self.atom(it, seen))
    }

    fn atom(&self, atom: Atom, seen: &mut FxHashSet<Atom>) -> bool {
        match &self.atoms()[atom].kind {
            Kind::Index { .. } => self.count(atom).is_some(),
            Kind::Carried(_) => self.guarded.iter().any(|variable| variable.atoms()[0] == atom),
            Kind::Wrapped(poly, ty) => ty.bits() >= 32 && self.is_extreme_at_corner(poly, seen),
            Kind::Div(a, b) => b.as_const() > Some(0) && self.is_extreme_at_corner(a, seen),
            Kind::Min(a, b) | Kind::Max(a, b) => {
                self.is_extreme_at_corner(a, seen) && self.is_extreme_at_corner(b, seen)
            }
            _ => false,
        }
    }
}
