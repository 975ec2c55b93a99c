//! The launch-time proof: finds conditions on a launch under which no thread reaches a panic.
//!
//! [`model`] and [`symbolic`] turn each integer into a polynomial over [`atom`]s, and each point of the kernel into a
//! [`scope`] of guards. A panic is avoided if a guard before it is false in every thread, which is an inequality.
//! [`bound`] removes the atoms that vary between threads and trips, latest first, by the [`limit`]s that definitions
//! and guards put on them. What is left, the host can compute. [`clause`] gathers and thins those inequalities, and
//! [`emit`] writes them out. [`fit`] answers the same kind of question for the pass that narrows indices.
//!
//! # Why it is sound
//!
//! Take any thread of a launch that meets the conditions, up to the first point where the two variants would differ.
//! So far it has run the checked kernel, which has no undefined behaviour.
//!
//! 1. Each value equals its polynomial, or is congruent to it. Where a congruence is not enough, the value is an atom
//!    of its own, or we [`assume`] that it does not wrap and make that a condition. One from memory or another lane is
//!    any value of its type, so races do not matter.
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
//! launches meet the conditions. Where [`exactness`] cannot tell that they do, a second variant keeps the check.

mod assume;
mod atom;
mod bound;
mod clause;
mod division;
mod emit;
mod exactness;
pub(super) mod fault;
mod fit;
mod flags;
mod induction;
mod interval;
mod limit;
mod model;
mod poly;
mod powers;
mod range;
mod sample;
mod scope;
mod search;
mod symbolic;
mod tables;
#[cfg(test)]
mod tests;
mod wording;

use rustc_hash::FxHashMap;

pub(super) use self::fit::{Fit, Width};
use self::{
    clause::{Claim, Clause},
    fault::{Fault, planted},
    model::{Assumption, Model, Visit},
    search::Search,
};
use super::{cleanup::clean_up, data_checks::gather, narrow_indices};
use crate::ir::{BodyId, Conditions, Exit, Kernel};

/// The variants that the prover makes, each with its conditions.
#[derive(Default)]
pub(in crate::passes) struct Proof {
    /// The variant without any check that was proven, unless it would gain nothing.
    pub(in crate::passes) proven: Option<(Kernel, Conditions)>,
    /// The variant that keeps the checks whose conditions are loose, if there are any.
    pub(in crate::passes) partial: Option<(Kernel, Conditions)>,
}

/// Removes the checks that no launch can fail, and makes the variants that lack others. If the proof needs no
/// conditions, its variant replaces `kernel`.
pub(in crate::passes) fn run(kernel: &mut Kernel, wants_partial: bool) -> Proof {
    let Model { atoms, scopes, panics, wide_uses, assumptions, sizes, strides } = Model::of(kernel);
    let mut search = Search::new(atoms, scopes, strides);
    let mut clauses = Vec::new();
    for Assumption { need, scope, at } in assumptions {
        if !search.is_sure(&need, scope) && !planted(Fault::FreeAssumption) {
            clauses.extend(search.clauses_for(vec![need], scope, at));
        }
    }
    let signs =
        sizes.into_iter().map(|(size, at)| Clause { main: Claim::AtLeastZero(size), exemptions: Vec::new(), at });
    let signs: Vec<_> = signs.filter(|_| !planted(Fault::NegativeSize)).collect();
    // Any proof may rest on what the model assumed.
    let verdict_if_no_clauses =
        if clauses.is_empty() && signs.is_empty() { Verdict::NeverFails } else { Verdict::Exact };
    let mut checks = judge_panics(kernel, panics, verdict_if_no_clauses, &mut search);
    excuse_implied(&mut checks, &mut search);
    let sizes = fit::sizes(kernel, &search.atoms, clauses.iter().chain(checks.iter().flat_map(|check| &check.clauses)));

    let has = |verdict| checks.iter().any(|check| check.verdict == verdict);
    let mut variant = |up_to, is_wanted: bool| {
        let removed = checks.iter().filter(|check| check.verdict <= up_to);
        let mut clauses: Vec<_> = clauses.iter().chain(removed.flat_map(|check| &check.clauses)).cloned().collect();
        let mut variant = kernel.clone();
        remove_checks(&mut variant, &checks, up_to);
        let gains = narrow_indices::run(&mut variant, &mut Fit::new(&sizes, &wide_uses, &mut search, &mut clauses));
        (gains || is_wanted).then(|| {
            let clauses = [signs.clone(), search.simplify(clauses)].concat();
            clean_up(&mut variant);
            gather::run(&mut variant);
            (variant, emit::conditions(kernel, &mut search.atoms, clauses))
        })
    };
    let proven = variant(Verdict::Loose, has(Verdict::Exact) || has(Verdict::Loose));
    let proven = match proven {
        Some((proven, conditions)) if conditions.required.is_empty() => {
            *kernel = proven;
            return Proof::default();
        }
        proven => proven,
    };
    let partial = if wants_partial && has(Verdict::Loose) { variant(Verdict::Exact, true) } else { None };
    if has(Verdict::NeverFails) {
        remove_checks(kernel, &checks, Verdict::NeverFails);
        clean_up(kernel);
    }
    Proof { proven, partial }
}

/// What the prover has found for one panic.
struct Check {
    verdict: Verdict,
    /// What a launch must meet for no thread to reach the panic.
    clauses: Vec<Clause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    NeverFails,
    /// A launch that fails the clauses is taken to panic, or to be huge.
    Exact,
    /// A valid launch may fail the clauses.
    Loose,
    Stays,
}

/// Judges each panic, in the order of a walk.
fn judge_panics(
    kernel: &Kernel,
    panics: Vec<Visit>,
    verdict_if_no_clauses: Verdict,
    search: &mut Search,
) -> Vec<Check> {
    let mut visits: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for visit in panics {
        visits.entry(visit.body).or_default().push(visit);
    }
    let mut checks = Vec::new();
    kernel.body.walk_with_ids(BodyId::Kernel, &mut |id, body| {
        let Exit::Panic { site, .. } = body.exit else { return };
        let (site, mut check) = (&kernel.panics[site], Check { verdict: verdict_if_no_clauses, clauses: Vec::new() });
        for Visit { path, control, .. } in visits.remove(&id).unwrap_or_default() {
            let Some(needed) = search.avoid(path, site.kind, site.at) else {
                return checks.push(Check { verdict: Verdict::Stays, clauses: Vec::new() });
            };
            if !needed.is_empty() {
                let is_exact = needed.iter().all(Clause::is_type_limit) || control.is_exact(search);
                check.verdict = check.verdict.max(if is_exact { Verdict::Exact } else { Verdict::Loose });
                check.clauses.extend(needed);
            }
        }
        checks.push(check);
    });
    checks
}

/// Counts a loose check as exact if it asks no more of a launch than the exact ones do.
fn excuse_implied(checks: &mut [Check], search: &mut Search) {
    if checks.iter().all(|check| check.verdict != Verdict::Loose) {
        return;
    }
    let exact = checks.iter().filter(|check| check.verdict == Verdict::Exact);
    let given = search.without_implied(exact.flat_map(|check| check.clauses.clone()).collect());
    for check in checks.iter_mut().filter(|check| check.verdict == Verdict::Loose) {
        if check.clauses.iter().all(|clause| clause.is_type_limit() || search.is_implied(clause, &given)) {
            check.verdict = Verdict::Exact;
        }
    }
}

/// Makes the panics unreachable whose verdict is at most `up_to`. `checks` has one for each panic, in the order of a
/// walk. Cleaning up then removes the tests.
fn remove_checks(kernel: &mut Kernel, checks: &[Check], up_to: Verdict) {
    let mut checks = checks.iter();
    kernel.body.walk_mut(&mut |body| {
        if matches!(body.exit, Exit::Panic { .. }) && checks.next().is_some_and(|check| check.verdict <= up_to) {
            body.exit = Exit::Unreachable;
        }
    });
}
