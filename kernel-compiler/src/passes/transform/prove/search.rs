//! Showing that a polynomial is at least zero: for every launch if that can be done, and else for some launches.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{
    atom::{Atom, Atoms, Kind},
    bound::{Bound, Ranges},
    limit::{Facts, Limit, Side},
    poly::Poly,
    sample::Samples,
    scope::{Scope, Scopes},
};
use crate::ir::Term;

/// The state of the search. What it has found stays true, so it is kept for the whole kernel.
pub(super) struct Search {
    pub(super) atoms: Atoms,
    pub(super) scopes: Scopes,
    /// The strides of the tensors.
    pub(super) strides: Vec<Atom>,
    pub(super) samples: Samples,
    pub(super) facts: FxHashMap<Scope, Rc<Facts>>,
    pub(super) bounds: FxHashMap<(Poly, Scope, Ranges), Option<Bound>>,
    sure: FxHashMap<(Poly, Scope), bool>,
    shown: FxHashMap<(Poly, Scope, Risk), Option<Needs>>,
    /// The need that bounds each claim itself, unlike the other needs, which are premises of the steps to that bound.
    pub(super) own_needs: FxHashMap<(Poly, Scope), Poly>,
    /// The own needs of the tests that the latest panic was avoided by.
    pub(super) goals: Vec<Poly>,
    /// The claims that are being shown, and so must not be assumed.
    open: Vec<(Poly, Scope)>,
    /// The least depth of `open` at which a search was cut short since the innermost [`Search::attempt`] began.
    cut_at: usize,
    depth: usize,
    steps_taken: usize,
    step_limit: usize,
}

/// Polynomials that the host can compute, and that must all be at least zero.
pub(super) type Needs = Vec<Poly>;

/// The premise that `claim` is at least zero.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Premise {
    pub(super) claim: Poly,
    pub(super) risk: Risk,
    /// The scope where the claim must hold, if not where it is used.
    pub(super) scope: Option<Scope>,
}

/// How likely a valid launch is to break a claim, which decides what may be asked of a launch for its sake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Risk {
    /// The claim depends on the launch, as whether an index is in bounds does, so only a tight bound will do.
    Sign,
    /// Breaking the claim takes a huge launch, so a generous bound will do.
    Overflow,
    /// The claim may well be false, so it has to hold for every launch in which nothing overflows.
    Shape,
}

impl Premise {
    pub(super) fn new(claim: Poly, risk: Risk) -> Self {
        Self { claim, risk, scope: None }
    }

    pub(super) fn at(self, scope: Scope) -> Self {
        Self { scope: Some(scope), ..self }
    }
}

// Limits on the steps of one search for a proof that needs nothing, of one question, and of a whole kernel.
const SURE_STEPS: usize = 48;
const QUESTION_STEPS: usize = 3000;
const KERNEL_STEPS: usize = 30_000;
const MAX_DEPTH: usize = 64;

impl Search {
    pub(super) fn new(atoms: Atoms, scopes: Scopes, strides: Vec<Atom>) -> Self {
        Self {
            atoms,
            scopes,
            strides,
            samples: Samples::default(),
            facts: FxHashMap::default(),
            bounds: FxHashMap::default(),
            sure: FxHashMap::default(),
            shown: FxHashMap::default(),
            own_needs: FxHashMap::default(),
            goals: Vec::new(),
            open: Vec::new(),
            cut_at: usize::MAX,
            depth: 0,
            steps_taken: 0,
            step_limit: 0,
        }
    }

    /// Finds what a launch must meet for `claim` to be at least zero throughout `scope`.
    pub(super) fn show(&mut self, claim: &Poly, scope: Scope, risk: Risk) -> Option<Needs> {
        if self.is_sure(claim, scope) {
            return Some(Needs::new());
        }
        let key = (claim.clone(), scope, risk);
        if let Some(known) = self.shown.get(&key) {
            return known.clone();
        }
        let (needs, is_final) =
            self.attempt(|this| this.without_cycles(claim, scope, |this| this.ask(claim, scope, risk)));
        if is_final {
            self.shown.insert(key, needs.clone());
        }
        needs
    }

    pub(super) fn show_all(&mut self, premises: &[Premise], scope: Scope) -> Option<Needs> {
        let mut needs = Needs::new();
        for premise in premises {
            needs.extend(self.show(&premise.claim, premise.scope.unwrap_or(scope), premise.risk)?);
        }
        Some(needs)
    }

    fn ask(&mut self, claim: &Poly, scope: Scope, risk: Risk) -> Option<Needs> {
        let mut bound = self.upper(&-claim, scope, Ranges::Tight);
        // A loose bound costs a launch nothing if it is within a constant limit, such as an array's length.
        let is_loose = bound.is_none() && risk == Risk::Sign && self.atoms.host_part(claim).0.as_const() > Some(0);
        if is_loose || bound.is_none() && risk == Risk::Overflow {
            bound = self.upper(&-claim, scope, Ranges::Generous);
        }
        let Bound { value, mut needs } = bound?;
        let need = -value;
        if !self.is_sure(&need, scope) {
            if is_loose || !self.is_fair(&need, risk) {
                return None;
            }
            self.own_needs.insert((claim.clone(), scope), need.clone());
            needs.push(need);
        }
        needs.sort();
        needs.dedup();
        Some(needs)
    }

    /// Whether valid launches can be expected to meet `need`. If not, the check had better stay.
    pub(super) fn is_fair(&mut self, need: &Poly, risk: Risk) -> bool {
        let for_small_launch = self.samples.small(need, &self.atoms);
        !need.is_lost()
            && match risk {
                Risk::Sign => for_small_launch > -(1 << 30) && !self.is_sure(&(-need - 1), Scope::default()),
                Risk::Overflow => for_small_launch >= 0,
                Risk::Shape => false,
            }
    }

    /// Whether `claim` is at least zero throughout `scope` in every launch.
    pub(super) fn is_sure(&mut self, claim: &Poly, scope: Scope) -> bool {
        let range = self.atoms.range(claim);
        if range.low >= 0 || range.high < 0 {
            return range.low >= 0;
        }
        let key = (claim.clone(), scope);
        if let Some(&known) = self.sure.get(&key) {
            return known;
        }
        let descend = |this: &mut Self| this.never_positive(&-claim, scope, &mut { SURE_STEPS }).then_some(());
        let (proof, is_final) = self.attempt(|this| this.without_cycles(claim, scope, descend));
        if is_final || proof.is_some() {
            self.sure.insert(key, proof.is_some());
        }
        proof.is_some()
    }

    pub(super) fn is_never_reached(&mut self, scope: Scope) -> bool {
        self.facts(scope).contradictions.iter().any(|premises| self.are_sure(premises, scope))
    }

    fn are_sure(&mut self, premises: &[Premise], scope: Scope) -> bool {
        premises.iter().all(|premise| self.is_sure(&premise.claim, premise.scope.unwrap_or(scope)))
    }

    /// The side of an atom that makes `factor * atom` greatest in every launch.
    pub(super) fn sure_side(&mut self, factor: &Poly, scope: Scope) -> Option<Side> {
        Side::of_factor(self.atoms.range(factor)).or_else(|| {
            [Side::Upper, Side::Lower].into_iter().find(|side| self.is_sure(&(factor * side.sign()), scope))
        })
    }

    /// Replaces the latest atom by each of its limits in turn, until the atoms' ranges settle the matter.
    fn never_positive(&mut self, poly: &Poly, scope: Scope, steps: &mut usize) -> bool {
        let facts = self.facts(scope);
        let poly = self.with_free_params_at_worst(poly, &facts);
        let range = self.atoms.range(&poly);
        if range.high <= 0 || range.low > 0 || *steps == 0 || poly.is_lost() {
            return range.high <= 0;
        }
        *steps -= 1;
        self.steps_taken += 1;
        let Some(atom) = self.atoms.leader(&poly) else { return false };
        let (factor, rest) = poly.split(atom);
        let Some(side) = self.sure_side(&factor, scope) else { return false };

        let mut limits = facts.limits(atom, side);
        limits.extend(self.defined_limits(atom, side));
        let range = self.atoms[atom].range;
        let end = if side == Side::Upper { range.high } else { range.low };
        if end != i128::MIN && end != i128::MAX && limits.iter().all(|limit| limit.bound.as_const() != Some(end)) {
            limits.push(Limit::new(end, []));
        }
        for Limit { scale, bound, premises } in limits {
            let next = match self.multiple(&factor, &scale, side) {
                Some(multiple) => multiple * bound + &rest,
                None if self.is_sure(&(&scale - 1), scope) => &factor * bound + &scale * &rest - scale + 1,
                None => continue,
            };
            if self.never_positive(&next, scope, steps) && self.are_sure(&premises, scope) {
                return true;
            }
        }
        self.cases(atom, side).is_some_and(|(cases, premises)| {
            self.are_sure(&premises, scope)
                && cases.iter().all(|case| {
                    let scope = self.case_scope(scope, atom, case);
                    self.is_never_reached(scope) || self.never_positive(&(&factor * &case.1 + &rest), scope, steps)
                })
        })
    }

    /// Gives `factor / scale`, if that is whole and has the side's sign, which `factor` must have.
    pub(super) fn multiple(&self, factor: &Poly, scale: &Poly, side: Side) -> Option<Poly> {
        if scale.as_const() == Some(1) {
            return Some(factor.clone());
        }
        let is_positive = self.atoms.range(scale).low >= 1;
        factor.divide(scale).filter(|multiple| is_positive || Side::of_factor(self.atoms.range(multiple)) == Some(side))
    }

    /// Gives its worst value to each parameter that nothing else mentions, as is usual for a slice's length. That ends
    /// most hopeless searches at their first step.
    fn with_free_params_at_worst(&self, poly: &Poly, facts: &Facts) -> Poly {
        let is_param = |atom: &Atom| matches!(self.atoms[*atom].kind, Kind::Launch(Term::Param(_)));
        let (params, mut rest) = poly.partition(|monomial, _| monomial.as_atom().filter(is_param).is_some());
        if params.is_zero() {
            return rest;
        }
        let mentioned = facts.all.iter().fold(self.atoms.deps(&rest).support, |all, fact| all | fact.support);
        for &(monomial, coefficient) in params.terms() {
            let term = Poly::term(monomial, coefficient);
            let worst = self.atoms.range(&term).high;
            let is_free = self.atoms.monomial_deps(monomial).support & mentioned == 0 && worst != i128::MAX;
            rest = rest + if is_free { worst.into() } else { term };
        }
        rest
    }

    /// Runs one step of a search, if there is room for it. Also tells whether the answer is worth remembering: it is
    /// not if it was cut short for a reason that lies outside this step.
    pub(super) fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> (Option<T>, bool) {
        if self.depth == 0 {
            self.step_limit = KERNEL_STEPS.min(self.steps_taken + QUESTION_STEPS);
        }
        if self.steps_taken >= self.step_limit || self.depth >= MAX_DEPTH {
            self.cut_at = 0;
            return (None, false);
        }
        self.steps_taken += 1;
        self.depth += 1;
        let outer = std::mem::replace(&mut self.cut_at, usize::MAX);
        let answer = step(self);
        self.depth -= 1;
        let is_final = self.cut_at > self.open.len() || self.depth == 0;
        self.cut_at = self.cut_at.min(outer);
        (answer, is_final)
    }

    /// Runs a search about `goal` that fails wherever it comes back to the same goal.
    pub(super) fn without_cycles<T>(
        &mut self,
        goal: &Poly,
        scope: Scope,
        search: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        if let Some(index) = self.open.iter().position(|open| open.1 == scope && open.0 == *goal) {
            self.cut_at = self.cut_at.min(index + 1);
            return None;
        }
        self.open.push((goal.clone(), scope));
        let answer = search(self);
        self.open.pop();
        answer
    }
}
