//! The launch-time proof: finds conditions on a launch under which no thread reaches a panic.
//!
//! [`model`] and [`meaning`] turn each integer into a polynomial over [`atom`]s, and each point of the kernel into a
//! [`scope`] of guards. A panic is avoided if a guard before it is false in every thread, which is an inequality.
//! [`bound`] removes the atoms that vary between threads and trips, latest first, by the [`limit`]s that definitions
//! and guards put on them. What is left, the host can compute. [`clause`] gathers and thins those inequalities, and
//! [`emit`] writes them out.
//!
//! # Why it is sound
//!
//! Take any thread of a launch that meets the conditions, up to the first point where the two variants would differ.
//! So far it has run the checked kernel, which has no undefined behaviour.
//!
//! 1. Each value equals its polynomial, or is congruent to it, with no assumption. Where a congruence is not enough,
//!    the value is an atom of its own. One from memory or another lane is any value of its type, so races do not matter.
//! 2. Each guard in a scope has been tested, or belongs to an earlier check that is known to pass.
//! 3. Each limit follows from its atom's definition or from guards, given its premises. That nothing wraps is such a
//!    premise. No premise is used to show itself, and a guard's premises are shown without the guard. A loop's
//!    limits hold by induction: their premises are shown at every jump back.
//! 4. A step of the search replaces a polynomial by one that is no smaller. It shows the sign of the factor and the
//!    premises that it relies on, and whatever they need of the launch joins the conditions.
//! 5. The host computes each term exactly, or finds the test false.
//!
//! So the thread does not pass the guard, and the variants do not differ. All the rest only chooses between sound
//! answers: the order of atoms, step limits, [`sample`]s, and which bounds count as tight. Its aim is that valid
//! launches meet the conditions, since one that fails brings back every check.

mod assume;
mod atom;
mod bound;
mod clause;
mod emit;
mod fault;
mod interval;
mod limit;
mod meaning;
mod model;
mod poly;
mod sample;
mod scope;
mod search;
#[cfg(test)]
mod tests;

use rustc_hash::{FxHashMap, FxHashSet};

use self::{
    atom::{Kind, Traits},
    clause::Clause,
    fault::{Fault, planted},
    interval::Interval,
    model::{Assumption, Model, Visit},
    poly::Poly,
    search::{Doubt, Search},
};
use super::{clean_up, narrow};
use crate::ir::{Body, Compare, Conditions, Def, Exit, Kernel, Op, Scalar, StmtKind, Term, Value};

/// Removes the checks that no launch can fail. Gives the proven variant, unless it would gain nothing.
pub(super) fn run(kernel: &mut Kernel) -> Option<(Kernel, Conditions)> {
    let Model { atoms, scopes, panics, visits, assumptions } = Model::of(kernel);
    let mut proof = Proof::new(Search::new(atoms, scopes), visits);
    for Assumption { need, scope, at } in assumptions {
        if !proof.search.is_sure(&need, scope) && !planted(Fault::FreeAssumption) {
            let clauses = proof.search.clauses_for(vec![need], scope, at);
            proof.clauses.extend(clauses);
        }
    }
    let assumes_nothing = proof.clauses.is_empty();
    let mut ways: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (body, way) in panics {
        ways.entry(body).or_default().push(way);
    }

    let mut verdicts = Vec::new();
    kernel.body.walk(&mut |body| {
        let Exit::Panic { site, .. } = body.exit else { return };
        let (site, ways) = (&kernel.panics[site], ways.remove(&(body as *const Body)).unwrap_or_default());
        let clauses = ways.into_iter().map(|way| proof.search.avoid(way, site.kind, site.at));
        verdicts.push(match clauses.collect::<Option<Vec<_>>>().map(|clauses| clauses.concat()) {
            None => Verdict::Stays,
            Some(clauses) if clauses.is_empty() && assumes_nothing => Verdict::NeverFails,
            Some(clauses) => {
                proof.clauses.extend(clauses);
                Verdict::Conditional
            }
        });
    });

    let mut proven = kernel.clone();
    remove_checks(&mut proven, &verdicts, Verdict::Conditional);
    proof.find_sizes(kernel);
    let gains = narrow::run(&mut proven, &mut proof) | verdicts.contains(&Verdict::Conditional);
    let conditions = gains.then(|| {
        let clauses = proof.search.simplify(proof.clauses);
        clean_up(&mut proven);
        emit::conditions(kernel, &proof.search.atoms, clauses)
    });
    match conditions {
        Some(conditions) if conditions.required.is_empty() => *kernel = proven,
        conditions => {
            if verdicts.contains(&Verdict::NeverFails) {
                remove_checks(kernel, &verdicts, Verdict::NeverFails);
                clean_up(kernel);
            }
            return Some((proven, conditions?));
        }
    }
    None
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    NeverFails,
    Conditional,
    Stays,
}

/// `verdicts` has one for each panic, in the order of a walk. Cleaning up then removes the tests.
fn remove_checks(kernel: &mut Kernel, verdicts: &[Verdict], up_to: Verdict) {
    let mut verdicts = verdicts.iter();
    kernel.body.walk_mut(&mut |body| {
        if matches!(body.exit, Exit::Panic { .. }) && verdicts.next().is_some_and(|&verdict| verdict <= up_to) {
            body.exit = Exit::Unreachable;
        }
    });
}

/// The conditions so far. A pass that wants to know more about the proven variant's values may add to them.
pub(super) struct Proof {
    search: Search,
    clauses: Vec<Clause>,
    /// By user and value.
    visits: FxHashMap<(Value, Value), Vec<Visit>>,
    /// Of the parameters that may be large in an ordinary launch, as a seed may.
    not_sizes: Traits,
}

/// What a launch must meet for some facts to hold.
#[derive(Debug, Default)]
#[must_use]
pub(super) struct Requirement(Vec<Clause>);

impl Proof {
    fn new(search: Search, all_visits: Vec<Visit>) -> Self {
        let mut visits: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for visit in all_visits {
            visits.entry((visit.user, visit.value)).or_default().push(visit);
        }
        Self { search, clauses: Vec::new(), visits, not_sizes: Traits::default() }
    }

    /// What makes 64-bit `values` fit in `ty` where `user` is defined, if ordinary launches meet it. Each must be
    /// `user` or one of its operands.
    pub(super) fn fit(&mut self, values: &[Value], user: Value, ty: Scalar) -> Option<Requirement> {
        let high = Interval::of(ty).high << u32::from(planted(Fault::NarrowTooLarge));
        // Without `i32::MIN`, whose remainder by -1 is undefined only in 32 bits.
        let (range, mut clauses) = (Interval::new(if ty.is_signed() { -high } else { 0 }, high), Vec::new());
        for &value in values {
            // Code that is never run has no visits, and is not worth narrowing.
            for Visit { poly, scope, at, .. } in self.visits.get(&(user, value))? {
                let mut needs = self.search.show(&(-poly + range.high), *scope, Doubt::Overflow)?;
                if ty.is_signed() || !planted(Fault::NarrowNegative) {
                    let doubt = if ty.is_signed() { Doubt::Overflow } else { Doubt::Sign };
                    needs.extend(self.search.show(&(poly - range.low), *scope, doubt)?);
                }
                let is_required = |need: &Poly| self.clauses.iter().any(|clause| clause.main.polys() == [need]);
                // Narrowing is worth no risk of failing a valid launch.
                let Search { atoms, samples, .. } = &mut self.search;
                let mut is_risky = |need: &Poly| {
                    atoms.traits(need).support & self.not_sizes.support != 0
                        || need.atoms().any(|atom| matches!(atoms[atom].kind, Kind::Wrapped(_, Scalar::U64)))
                        || !(clause::is_roomy(need)
                            || is_required(need)
                            || ty.is_signed() && samples.all_meet(need, atoms))
                };
                if needs.iter().any(&mut is_risky) {
                    return None;
                }
                clauses.extend(self.search.clauses_for(needs, *scope, *at));
            }
        }
        Some(Requirement(clauses))
    }

    pub(super) fn require(&mut self, requirement: Requirement) {
        self.clauses.extend(requirement.0);
    }

    /// A parameter is a size if it is a length, bears on a check, or ends a loop.
    fn find_sizes(&mut self, kernel: &Kernel) {
        let atoms = &self.search.atoms;
        let checked = self.clauses.iter().flat_map(|clause| clause.main.polys());
        let checked = checked.fold(0, |support, poly| support | atoms.traits(poly).support);
        let mut loop_ends = FxHashSet::default();
        kernel.body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Let(value) = stmt.kind
                && let Def::Op(Op::Compare(Compare::Lt | Compare::Le | Compare::Gt | Compare::Ge, a, b)) =
                    kernel.def(value)
                && let (Def::Label(_), Def::Param(end)) | (Def::Param(end), Def::Label(_)) =
                    (kernel.def(a), kernel.def(b))
            {
                loop_ends.insert(end);
            }
        });
        for (param, _) in kernel.params.iter().filter(|(id, _)| !kernel.is_length(*id) && !loop_ends.contains(id)) {
            if let Some(traits) = atoms.launch_traits(Term::Param(param)).filter(|traits| traits.support & checked == 0)
            {
                self.not_sizes = self.not_sizes.join(traits);
            }
        }
    }
}
