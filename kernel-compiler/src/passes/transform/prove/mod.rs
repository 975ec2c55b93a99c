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
//! launches meet the conditions. Where [`corner`] cannot tell that they do, a second variant keeps the check, and
//! [`optional_checks`] lets each launch that meets the check's own conditions skip it. [`tightness`] tells
//! where that is likely enough to be worth tuning.

mod assume;
mod atom;
mod bound;
mod clause;
mod corner;
mod division;
mod emit;
pub(super) mod fault;
mod fit;
mod flags;
mod induction;
mod interval;
mod limit;
mod model;
mod optional_checks;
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
mod tightness;
mod wording;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::fit::{Fit, Width};
use self::{
    assume::Assumes,
    clause::{Claim, Clause},
    fault::{Fault, planted},
    fit::Asks,
    model::{Assumption, Model, PanicPath, Visit, WideUse},
    search::Search,
};
use super::{cleanup::clean_up, data_checks::gather, narrow_indices};
use crate::ir::{BodyId, Conditions, Exit, Kernel, PanicId, ParamId};

/// The variants that the prover makes, each with its conditions.
#[derive(Default)]
pub(in crate::passes) struct Proof {
    /// The variant without any check that was proven, unless it would gain nothing.
    pub(in crate::passes) proven: Option<(Kernel, Conditions)>,
    /// The variant for the valid launches that fail those conditions, if there may be any. Its own conditions are
    /// exact, or limits of types.
    pub(in crate::passes) partial: Option<(Kernel, Conditions)>,
    /// The proven variant with the checks kept whose conditions are loose, if there are any, for tuning to start from.
    pub(in crate::passes) with_loose_checks: Option<(Kernel, Conditions)>,
}

/// Which parts of a [`Proof`] are wanted besides the proven variant.
#[derive(Clone, Copy)]
pub(in crate::passes) struct Wanted {
    pub(in crate::passes) partial: bool,
    pub(in crate::passes) with_loose_checks: bool,
}

/// Removes the checks that no launch can fail, and makes the variants that lack others. If the proof needs no
/// conditions, its variant replaces `kernel`.
pub(in crate::passes) fn run(kernel: &mut Kernel, wanted: Wanted) -> Proof {
    let mut prover = Prover::new(kernel, Assumes::OrdinarySizes);
    let Draft { kernel: proven, clauses, gains } = prover.draft(kernel, Verdict::Loose, Asks::WhatIsUsual);
    let has_doubts = prover.has(Verdict::Usual) || prover.has(Verdict::Loose);
    let mut proof = Proof::default();
    if gains || has_doubts || prover.has(Verdict::Exact) {
        let needs_partial = wanted.partial && (has_doubts || !prover.signs.is_empty() || !prover.are_exact(&clauses));
        let (proven, conditions) = prover.finish(kernel, proven, clauses);
        if conditions.required.is_empty() {
            *kernel = proven;
            return proof;
        }
        proof.proven = Some((proven, conditions));
        if wanted.with_loose_checks && prover.has(Verdict::Loose) {
            let draft = prover.draft(kernel, Verdict::Usual, Asks::WhatIsUsual);
            proof.with_loose_checks = Some(prover.finish(kernel, draft.kernel, draft.clauses));
        }
        proof.partial = needs_partial.then(|| prover.partial(kernel));
    }
    if prover.has(Verdict::NeverFails) {
        remove_checks(kernel, &prover.checks, Verdict::NeverFails);
        clean_up(kernel);
    }
    proof
}

/// What has been found about one kernel, under one kind of assumptions.
struct Prover {
    search: Search,
    wide_uses: Vec<WideUse>,
    /// The parameters that are small in any ordinary launch.
    sizes: FxHashSet<ParamId>,
    /// What any proof may rest on. No search may judge the `signs`, since their atoms' ranges already say the same.
    assumptions: Vec<Clause>,
    signs: Vec<Clause>,
    /// One for each panic, in the order of a walk.
    checks: Vec<Check>,
}

/// A variant that is yet to be cleaned up.
struct Draft {
    kernel: Kernel,
    clauses: Vec<Clause>,
    /// Whether narrowing has gained enough for a variant of its own.
    gains: bool,
}

impl Prover {
    fn new(kernel: &Kernel, assumes: Assumes) -> Self {
        let Model { atoms, scopes, panics, wide_uses, assumptions: assumed, sizes, strides } =
            Model::of(kernel, assumes);
        let mut search = Search::new(atoms, scopes, strides);
        let mut assumptions = Vec::new();
        for Assumption { need, scope, at } in assumed {
            if !search.is_sure(&need, scope) && !planted(Fault::FreeAssumption) {
                assumptions.extend(search.clauses_for(vec![need], scope, at));
            }
        }
        let signs =
            sizes.into_iter().map(|(size, at)| Clause { main: Claim::AtLeastZero(size), exemptions: Vec::new(), at });
        let signs: Vec<_> = signs.filter(|_| !planted(Fault::NegativeSize)).collect();
        let verdict_if_no_clauses =
            if assumptions.is_empty() && signs.is_empty() { Verdict::NeverFails } else { Verdict::Exact };
        let mut checks = judge_panics(kernel, panics, verdict_if_no_clauses, &mut search);
        excuse_implied(&mut checks, &mut search);
        let all = assumptions.iter().chain(checks.iter().flat_map(|check| &check.clauses));
        let sizes = fit::sizes(kernel, &search.atoms, all);
        Self { search, wide_uses, sizes, assumptions, signs, checks }
    }

    fn has(&self, verdict: Verdict) -> bool {
        self.checks.iter().any(|check| check.verdict == verdict)
    }

    /// Lists the clauses of the checks whose verdict is at most `up_to`.
    fn clauses(&self, up_to: Verdict) -> impl Iterator<Item = Clause> {
        self.checks.iter().filter(move |check| check.verdict <= up_to).flat_map(|check| check.clauses.clone())
    }

    /// Whether a launch that fails one of these clauses has a thread that panics, or is huge.
    fn are_exact(&mut self, clauses: &[Clause]) -> bool {
        let exact = Vec::from_iter(self.clauses(Verdict::Exact));
        clauses.iter().all(|clause| self.search.asks_no_more(clause, &exact))
    }

    /// Removes the checks whose verdict is at most `up_to`, and narrows the indices.
    fn draft(&mut self, original: &Kernel, up_to: Verdict, asks: Asks) -> Draft {
        let mut clauses = Vec::from_iter(self.assumptions.iter().cloned().chain(self.clauses(up_to)));
        let mut kernel = original.clone();
        remove_checks(&mut kernel, &self.checks, up_to);
        let mut fit = Fit::new(&self.sizes, &self.wide_uses, &mut self.search, &mut clauses, asks);
        let gains = narrow_indices::run(&mut kernel, &mut fit);
        Draft { kernel, clauses, gains }
    }

    fn finish(&mut self, original: &Kernel, mut variant: Kernel, clauses: Vec<Clause>) -> (Kernel, Conditions) {
        clean_up(&mut variant);
        gather::run(&mut variant);
        (variant, self.conditions(original, clauses))
    }

    fn conditions(&mut self, kernel: &Kernel, clauses: Vec<Clause>) -> Conditions {
        let clauses = [self.signs.clone(), self.search.simplify(clauses)].concat();
        emit::conditions(kernel, &mut self.search.atoms, clauses)
    }

    /// Makes the partial variant. If this proof has assumed what a valid launch may break, it takes another.
    fn partial(&mut self, original: &Kernel) -> (Kernel, Conditions) {
        let is_modest = self.signs.is_empty() && self.assumptions.iter().all(Clause::is_type_limit);
        let mut second = (!is_modest).then(|| Self::new(original, Assumes::TypeLimits));
        let modest = second.as_mut().unwrap_or(self);
        let draft = modest.draft(original, Verdict::Exact, Asks::TypeLimits);
        let (mut kernel, conditions) = modest.finish(original, draft.kernel, draft.clauses);

        let mut kept = BTreeMap::<_, Vec<_>>::new();
        for (position, check) in modest.checks.iter().enumerate().filter(|it| it.1.verdict > Verdict::Exact) {
            kept.entry(check.site).or_default().push(position);
        }
        let mut sites = Vec::new();
        for (site, checks) in kept {
            let modest = second.as_mut().and_then(|second| second.conditions_of(original, &checks));
            sites.extend(modest.or_else(|| self.conditions_of(original, &checks)).map(|it| (site, it)));
        }
        // With one kind of loose condition and no assumption, every launch that comes here needs the checks.
        optional_checks::guard(&mut kernel, sites, if is_modest { 2 } else { 1 });
        (kernel, conditions)
    }

    /// Gives the conditions under which the checks at these positions pass, if all have some.
    fn conditions_of(&mut self, kernel: &Kernel, positions: &[usize]) -> Option<Conditions> {
        let mut clauses = self.assumptions.clone();
        for check in positions.iter().map(|&position| &self.checks[position]) {
            clauses.extend((check.verdict != Verdict::Stays).then(|| check.clauses.clone())?);
        }
        Some(self.conditions(kernel, clauses))
    }
}

/// What the prover has found for one panic.
struct Check {
    site: PanicId,
    verdict: Verdict,
    /// What a launch must meet for no thread to reach the panic.
    clauses: Vec<Clause>,
    /// Those of the clauses that a valid launch may fail.
    doubtful: Vec<Clause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    NeverFails,
    /// A launch that fails the clauses panics, or is huge.
    Exact,
    /// A valid launch fails the clauses only if its sizes are unusual: negative, say, or no multiple of a step.
    Usual,
    /// An ordinary launch may fail the clauses, so its fallback is worth tuning.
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
        let mut check = Check { site, verdict: verdict_if_no_clauses, clauses: Vec::new(), doubtful: Vec::new() };
        let site = &kernel.panics[site];
        for Visit { path, control, .. } in visits.remove(&id).unwrap_or_default() {
            let Some(needed) = search.avoid(path, site.kind, site.at) else {
                return checks.push(Check { verdict: Verdict::Stays, clauses: Vec::new(), ..check });
            };
            if !needed.is_empty() {
                let is_tight = needed.iter().all(Clause::is_type_limit) || control.is_tight(search);
                let is_reached = is_tight && corner::is_reached(&control, matches!(path, PanicPath::Tested(_)), search);
                let is_doubtful = |it: &&Clause| !it.is_type_limit() && (!is_reached || search.has_premise(it));
                check.doubtful.extend(needed.iter().filter(is_doubtful).cloned());
                let if_tight = if check.doubtful.is_empty() { Verdict::Exact } else { Verdict::Usual };
                check.verdict = check.verdict.max(if is_tight { if_tight } else { Verdict::Loose });
                check.clauses.extend(needed);
            }
        }
        checks.push(check);
    });
    checks
}

/// Gives a check the verdict of better ones, if what is doubtful in it asks no more of a launch than they do.
fn excuse_implied(checks: &mut [Check], search: &mut Search) {
    use Verdict::{Exact, Loose, Usual};
    for (from, to) in [(Usual, Exact), (Loose, Exact), (Loose, Usual)] {
        if checks.iter().all(|check| check.verdict != from) {
            continue;
        }
        let better = checks.iter().filter(|check| check.verdict <= to);
        let given = search.without_implied(better.flat_map(|check| check.clauses.clone()).collect());
        for check in checks.iter_mut().filter(|check| check.verdict == from) {
            if check.doubtful.iter().all(|clause| search.asks_no_more(clause, &given)) {
                check.verdict = to;
            }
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
