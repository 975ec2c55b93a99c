//! What a launch must meet so that no thread reaches a panic, and how to say that in few tests.

use super::{
    model::PanicPath,
    poly::Poly,
    scope::{Guard, Node, Scope},
    search::{Needs, Risk, Search},
};
use crate::{ir::PanicKind, source::Loc};

/// A statement about a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Claim {
    AtLeastZero(Poly),
    All(Vec<Claim>),
    Any(Vec<Claim>),
}

/// One condition on a launch: `main` must hold, unless one of the `exemptions` does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Clause {
    pub(super) main: Claim,
    /// Claims that each make a guard on the way false in every thread, so that the code in question is never run.
    pub(super) exemptions: Vec<Claim>,
    pub(super) at: Loc,
}

impl Clause {
    /// Whether only a huge launch can fail this clause.
    pub(super) fn is_type_limit(&self) -> bool {
        self.main.polys().into_iter().all(is_type_limit) && !self.main.polys().is_empty()
    }
}

impl Claim {
    const TRUE: Self = Self::All(Vec::new());
    const FALSE: Self = Self::Any(Vec::new());

    fn of(needs: Option<Needs>) -> Self {
        needs.map_or(Self::FALSE, |needs| Self::all(needs.into_iter().map(Self::AtLeastZero)))
    }

    fn all(claims: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = Vec::new();
        for claim in claims {
            match claim {
                _ if claim == Self::FALSE => return claim,
                Self::All(inner) => parts.extend(inner),
                _ => parts.push(claim),
            }
        }
        if parts.len() == 1 { parts.remove(0) } else { Self::All(parts) }
    }

    pub(super) fn any(claims: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = Vec::new();
        for claim in claims {
            match claim {
                _ if claim == Self::TRUE => return claim,
                Self::Any(inner) => parts.extend(inner),
                _ => parts.push(claim),
            }
        }
        if parts.len() == 1 { parts.remove(0) } else { Self::Any(parts) }
    }

    pub(super) fn polys(&self) -> Vec<&Poly> {
        match self {
            Self::AtLeastZero(poly) => vec![poly],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::polys).collect(),
        }
    }

    /// Whether this claim implies `other`. `leaf` tells whether one inequality implies another.
    fn implies(&self, other: &Self, leaf: &mut impl FnMut(&Poly, &Poly) -> bool) -> bool {
        match (self, other) {
            (_, Self::All(parts)) => parts.iter().all(|part| self.implies(part, leaf)),
            (Self::Any(parts), _) => parts.iter().all(|part| part.implies(other, leaf)),
            (_, Self::Any(parts)) => parts.iter().any(|part| self.implies(part, leaf)),
            (Self::All(parts), _) => parts.iter().any(|part| part.implies(other, leaf)),
            (Self::AtLeastZero(a), Self::AtLeastZero(b)) => a == b || leaf(a, b),
        }
    }
}

/// Whether a need compares something with a type's limit. It takes a huge launch to fail that, so it needs no
/// exemption.
pub(super) fn is_type_limit(need: &Poly) -> bool {
    need.constant_term() > 1 << 30
}

/// Nested [`Guard::Either`]s can hold very many paths. One question looks at no more guards than this.
const MAX_GUARDS: usize = 128;
/// The most guards in one exemption. A longer one costs every launch more than it is likely to save any.
const MAX_EXEMPTION_GUARDS: usize = 8;
/// A new clause is compared with this many of the latest, so that the work stays linear.
const MAX_COMPARISONS: usize = 32;

impl Search {
    /// Finds clauses that keep every thread off this path to a panic. It gives `None` if valid launches might fail
    /// them.
    pub(super) fn avoid(&mut self, path: PanicPath, kind: PanicKind, at: Loc) -> Option<Vec<Clause>> {
        self.goals.clear();
        match path {
            PanicPath::Tested(scope) => self.pass_test(scope, kind, at),
            PanicPath::Certain(scope)
                if self.scopes.nodes(scope).any(|node| self.scopes.deps(&[node.guard]).has_data) =>
            {
                None
            }
            PanicPath::Certain(scope) => match self.never_run(scope) {
                main if main == Claim::FALSE => None,
                main if main == Claim::TRUE => Some(Vec::new()),
                main => Some(vec![Clause { main, exemptions: Vec::new(), at }]),
            },
        }
    }

    /// Whether one of the clauses that [`avoid`](Self::avoid) has just given asks for a premise of its proof, such as a
    /// factor's sign. A launch may fail that with every index in bounds.
    pub(super) fn has_premise(&self, clause: &Clause) -> bool {
        clause.main.polys().into_iter().any(|need| !is_type_limit(need) && !self.goals.contains(need))
    }

    fn pass_test(&mut self, scope: Scope, kind: PanicKind, at: Loc) -> Option<Vec<Clause>> {
        let (mut clauses, mut pending, mut guards_left) = (Vec::new(), vec![scope], MAX_GUARDS);
        while let Some(scope) = pending.pop() {
            guards_left = guards_left.checked_sub(1)?;
            let last = self.scopes.node(scope).filter(|node| !node.asserted)?;
            if let Guard::Either(paths) = self.scopes.guard(last.guard).clone() {
                pending.extend(paths.iter().rev().map(|path| self.scopes.enter(last.parent, path)));
                continue;
            }
            let main = self.refute_check(last, kind, &mut guards_left);
            if main == Claim::FALSE && !self.is_never_reached(scope) {
                return None;
            }
            if main != Claim::FALSE {
                clauses.extend(self.clauses(main, last.parent, at));
            }
        }
        Some(clauses)
    }

    /// Gives a claim under which the test just before a panic never fails. Valid launches do pass the guards before
    /// that one.
    fn refute_check(&mut self, last: Node, kind: PanicKind, guards_left: &mut usize) -> Claim {
        let mut main = self.refute(last, guards_left);
        if kind == PanicKind::Bounds {
            return main;
        }
        // A signed division panics on two equalities, of which one is usually about a value from memory.
        let is_equality = |node: &Node| !node.asserted && matches!(self.scopes.guard(node.guard), Guard::Zero(_));
        if let Some(earlier) = self.scopes.node(last.parent).filter(is_equality)
            && is_equality(&last)
            && main == Claim::FALSE
        {
            main = self.refute(earlier, guards_left);
        }
        // In `if x[i] < 0.0 && strict { panic!() }` it is the data that a valid launch gets right.
        let follows_data = self.scopes.nodes(last.parent).any(|node| self.scopes.deps(&[node.guard]).has_data);
        if follows_data && !self.holds_for_small_launch(&main) { Claim::FALSE } else { main }
    }

    fn holds_for_small_launch(&mut self, claim: &Claim) -> bool {
        match claim {
            Claim::AtLeastZero(poly) => self.samples.small(poly, &self.atoms) >= 0,
            Claim::All(parts) => parts.iter().all(|part| self.holds_for_small_launch(part)),
            Claim::Any(parts) => parts.iter().any(|part| self.holds_for_small_launch(part)),
        }
    }

    /// Gives a claim under which no thread that comes to this guard passes it.
    fn refute(&mut self, node: Node, guards_left: &mut usize) -> Claim {
        let Some(left) = guards_left.checked_sub(1) else { return Claim::FALSE };
        *guards_left = left;
        let guard = self.scopes.guard(node.guard).clone();
        let mut show = |claim: Poly| {
            let needs = self.show(&claim, node.parent, Risk::Sign);
            self.goals.extend(self.own_needs.get(&(claim, node.parent)).cloned());
            Claim::of(needs)
        };
        match guard {
            Guard::AtLeastZero(poly) => show(-poly - 1),
            Guard::Zero(poly) => Claim::any([&poly - 1, -poly - 1].into_iter().map(show)),
            Guard::NonZero(poly) => Claim::all([-&poly, poly].into_iter().map(show)),
            Guard::Either(paths) => Claim::all(paths.iter().map(|path| {
                let scope = self.scopes.enter(node.parent, path);
                let nodes: Vec<_> =
                    self.scopes.nodes(scope).take(self.scopes.since(node.parent, scope).len()).collect();
                Claim::any(nodes.into_iter().map(|node| self.refute(node, guards_left)))
            })),
            Guard::Opaque | Guard::Forgotten => Claim::FALSE,
        }
    }

    /// Gives a claim under which one of the guards on the way to `scope` stops every thread.
    fn never_run(&mut self, scope: Scope) -> Claim {
        let guards: Vec<_> = self.scopes.nodes(scope).filter(|node| !node.asserted).collect();
        Claim::any(guards.into_iter().rev().map(|node| self.refute(node, &mut { MAX_EXEMPTION_GUARDS })))
    }

    /// Makes clauses of needs that matter only if `scope` is reached.
    pub(super) fn clauses_for(&mut self, needs: Needs, scope: Scope, at: Loc) -> Vec<Clause> {
        self.clauses(Claim::of(Some(needs)), scope, at)
    }

    fn clauses(&mut self, main: Claim, scope: Scope, at: Loc) -> Vec<Clause> {
        let parts = if let Claim::All(parts) = main { parts } else { vec![main] };
        let is_type_limit = |claim: &Claim| matches!(claim, Claim::AtLeastZero(poly) if is_type_limit(poly));
        let mut exemptions = Vec::new();
        if !parts.iter().all(is_type_limit) {
            let (goals, never_run) = (self.goals.len(), self.never_run(scope));
            self.goals.truncate(goals);
            exemptions = match never_run {
                exemption if exemption == Claim::TRUE => return Vec::new(),
                Claim::Any(exemptions) => exemptions,
                exemption => vec![exemption],
            };
        }
        let exemptions_for = |main: &Claim| if is_type_limit(main) { Vec::new() } else { exemptions.clone() };
        parts.into_iter().map(|main| Clause { exemptions: exemptions_for(&main), main, at }).collect()
    }

    /// Finds fewer clauses that imply all of these. What is dropped follows from the rest, or was only an exemption.
    pub(super) fn simplify(&mut self, clauses: Vec<Clause>) -> Vec<Clause> {
        let mut clauses = self.without_implied(clauses);
        let unconditional = clauses.iter().filter(|clause| clause.exemptions.is_empty());
        let required: Vec<_> = unconditional.map(|clause| clause.main.clone()).collect();
        for exemption in clauses.iter_mut().flat_map(|clause| &mut clause.exemptions) {
            if let Claim::All(parts) = exemption {
                *exemption = Claim::all(parts.drain(..).filter(|part| !required.contains(part)));
            }
        }
        clauses.retain(|clause| !clause.exemptions.contains(&Claim::TRUE));
        let mut follows = |given: &Poly, claim: &Poly| self.follows(given, claim);
        for clause in &mut clauses {
            for exemption in std::mem::take(&mut clause.exemptions) {
                if !clause.exemptions.iter().chain([&clause.main]).any(|kept| exemption.implies(kept, &mut follows)) {
                    clause.exemptions.retain(|kept| !kept.implies(&exemption, &mut follows));
                    clause.exemptions.push(exemption);
                }
            }
        }
        self.without_implied(clauses)
    }

    /// Whether a launch that is not huge meets this clause if it meets the `given` ones.
    pub(super) fn asks_no_more(&mut self, clause: &Clause, given: &[Clause]) -> bool {
        clause.is_type_limit()
            || given.iter().any(|given| given.main == clause.main && given.exemptions == clause.exemptions)
            || given.iter().rev().take(MAX_COMPARISONS).any(|given| self.implies(given, clause))
    }

    /// Whether every launch that meets the `given` clauses and reaches `scope` meets `need`. It may take several of them
    /// to show that.
    pub(super) fn is_implied(&mut self, need: &Poly, scope: Scope, given: &[Clause]) -> bool {
        let support = self.atoms.deps(need).support;
        let is_related = |poly: &Poly| !is_type_limit(poly) && self.atoms.deps(poly).support & !support == 0;
        let mut related = Vec::new();
        for clause in given {
            match &clause.main {
                Claim::AtLeastZero(poly) if is_related(poly) => related.push((poly, &clause.exemptions)),
                _ => {}
            }
        }
        if related.is_empty() {
            return false;
        }
        // A clause holds here if each of its exemptions would have kept the thread away.
        let never_run = self.never_run(scope);
        related.retain(|(_, exemptions)| exemptions.iter().all(|it| it.implies(&never_run, &mut |_, _| false)));
        let mut path = Vec::new();
        for (poly, _) in related {
            path.extend(self.scopes.path(Guard::AtLeastZero(poly.clone()), &self.atoms));
        }
        path.sort();
        path.dedup();
        let known = self.scopes.enter(Scope::default(), &path);
        self.is_sure(need, known)
    }

    fn implies(&mut self, a: &Clause, b: &Clause) -> bool {
        let mut leaf = |a: &Poly, b: &Poly| self.is_evident(&(b - a));
        a.main.implies(&b.main, &mut leaf)
            && a.exemptions.iter().all(|mine| b.exemptions.iter().any(|theirs| mine.implies(theirs, &mut leaf)))
    }

    pub(super) fn without_implied(&mut self, clauses: Vec<Clause>) -> Vec<Clause> {
        let mut kept: Vec<Clause> = Vec::new();
        for clause in clauses {
            let mut latest = kept.split_off(kept.len().saturating_sub(MAX_COMPARISONS));
            if !latest.iter().any(|other| self.implies(other, &clause)) {
                latest.retain(|other| !self.implies(&clause, other));
                latest.push(clause);
            }
            kept.append(&mut latest);
        }
        kept
    }
}
