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
//! launches meet the conditions, since one that fails brings back every check.

mod assume;
mod atom;
mod bound;
mod clause;
mod division;
mod emit;
mod fault;
mod fit;
mod induction;
mod interval;
mod limit;
mod model;
mod poly;
mod range;
mod sample;
mod scope;
mod search;
mod symbolic;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

pub(super) use self::fit::Fit;
use self::{
    clause::{Claim, Clause},
    fault::{Fault, planted},
    model::{Assumption, Model, PanicPath},
    search::Search,
};
use super::{cleanup::clean_up, narrow_indices};
use crate::ir::{BodyId, Conditions, Exit, Kernel};

/// Removes the checks that no launch can fail. Gives the proven variant, unless it would gain nothing. If the proof needs no conditions, this replaces `kernel` and
/// gives `None`.
pub(in crate::passes) fn run(kernel: &mut Kernel) -> Option<(Kernel, Conditions)> {
    let Model { atoms, scopes, panics, wide_uses, assumptions, sizes } = Model::of(kernel);
    let mut search = Search::new(atoms, scopes);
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
        if clauses.is_empty() && signs.is_empty() { Verdict::NeverFails } else { Verdict::Conditional };
    let verdicts = judge_panics(kernel, panics, verdict_if_no_clauses, &mut search, &mut clauses);

    let mut proven = kernel.clone();
    remove_checks(&mut proven, &verdicts, Verdict::Conditional);
    let narrowing_gains = narrow_indices::run(&mut proven, &mut Fit::new(kernel, wide_uses, &mut search, &mut clauses));
    let mut variant = None;
    if narrowing_gains || verdicts.contains(&Verdict::Conditional) {
        let clauses = [signs, search.simplify(clauses)].concat();
        clean_up(&mut proven);
        if clauses.is_empty() {
            *kernel = proven;
            return None;
        }
        variant = Some((proven, emit::conditions(kernel, &search.atoms, clauses)));
    }
    if verdicts.contains(&Verdict::NeverFails) {
        remove_checks(kernel, &verdicts, Verdict::NeverFails);
        clean_up(kernel);
    }
    variant
}

/// Gives a verdict for each panic, in the order of a walk, and adds what the conditional ones need to `clauses`.
fn judge_panics(
    kernel: &Kernel,
    panics: Vec<(BodyId, PanicPath)>,
    verdict_if_no_clauses: Verdict,
    search: &mut Search,
    clauses: &mut Vec<Clause>,
) -> Vec<Verdict> {
    let mut paths: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (body, path) in panics {
        paths.entry(body).or_default().push(path);
    }
    let mut verdicts = Vec::new();
    kernel.body.walk_with_ids(BodyId::Kernel, &mut |id, body| {
        let Exit::Panic { site, .. } = body.exit else { return };
        let (site, paths) = (&kernel.panics[site], paths.remove(&id).unwrap_or_default());
        let needed: Option<Vec<_>> = paths.into_iter().map(|path| search.avoid(path, site.kind, site.at)).collect();
        verdicts.push(match needed.map(|needed| needed.concat()) {
            None => Verdict::Stays,
            Some(needed) if needed.is_empty() => verdict_if_no_clauses,
            Some(needed) => {
                clauses.extend(needed);
                Verdict::Conditional
            }
        });
    });
    verdicts
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    NeverFails,
    Conditional,
    Stays,
}

/// Makes the panics unreachable whose verdict is at most `up_to`. `verdicts` has one for each panic, in the order of a
/// walk. Cleaning up then removes the tests.
fn remove_checks(kernel: &mut Kernel, verdicts: &[Verdict], up_to: Verdict) {
    let mut verdicts = verdicts.iter();
    kernel.body.walk_mut(&mut |body| {
        if matches!(body.exit, Exit::Panic { .. }) && verdicts.next().is_some_and(|&verdict| verdict <= up_to) {
            body.exit = Exit::Unreachable;
        }
    });
}
