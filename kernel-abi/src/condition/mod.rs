//! Launch conditions: what must be true of a launch for a variant with fewer checks to run.
//!
//! The host evaluates them in `i128`. A term whose arithmetic overflows or divides by zero has no value, nor has any
//! term made from it. A test of such a term is false, so that doubt always selects the checked variant.

mod evaluate;
mod explain;
mod implied;

use std::ops::Index;

use serde::{Deserialize, Serialize};

pub use self::{
    evaluate::power_above,
    explain::{ConditionId, ParamName},
};
use crate::{Axis, ParamSlot, Place};

/// The conditions of one variant. `P` names a parameter and `L` a place, which the compiler's passes do in their own
/// way until they [`lower`](Self::lower) the conditions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conditions<P = ParamSlot, L = Place> {
    pub terms: Terms<P>,
    /// The conditions that must all hold.
    pub required: Vec<Condition<L>>,
    /// The user's names for the parameters that the terms read, to explain a failure with.
    pub names: Vec<(P, ParamName)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Condition<L = Place> {
    pub test: Test,
    /// The first place in the kernel that needs the condition.
    pub at: L,
    /// What the test asks of a launch, in the user's names.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Test {
    /// The first term is at most the second.
    AtMost(TermId, TermId),
    All(Vec<Test>),
    Any(Vec<Test>),
    /// The test does not hold, perhaps because a term has no value. So no proof may rest on this.
    Not(Box<Test>),
}

/// An arena of terms, in which each refers only to earlier ones.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Terms<P>(Vec<Term<P>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TermId(u32);

/// An integer that the host can compute from a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Term<P = ParamSlot> {
    Const(i128),
    /// An integer parameter's value, a `bool` as 0 or 1, or a buffer's address.
    Param(P),
    BlockDim(Axis),
    GridDim(Axis),
    WarpSize,
    Add(TermId, TermId),
    Sub(TermId, TermId),
    Mul(TermId, TermId),
    /// The quotient, rounded towards negative infinity.
    Div(TermId, TermId),
    Min(TermId, TermId),
    Max(TermId, TermId),
    /// Two to this power, which has a value only for exponents from 0 to 126.
    PowerOfTwo(TermId),
    /// The least of 1, 2, 4 and so on that is greater than this term.
    PowerAbove(TermId),
    /// `then` if `guard` is at least zero. The term that is not chosen need have no value.
    Choice {
        guard: TermId,
        then: TermId,
        otherwise: TermId,
    },
}

impl<P, L> Default for Conditions<P, L> {
    fn default() -> Self {
        Self { terms: Terms(Vec::new()), required: Vec::new(), names: Vec::new() }
    }
}

impl<P> Terms<P> {
    pub fn alloc(&mut self, term: Term<P>) -> TermId {
        self.0.push(term);
        TermId(self.0.len() as u32 - 1)
    }
}

impl Conditions {
    /// Lists the parameters that the conditions read.
    pub(crate) fn params(&self) -> impl Iterator<Item = ParamSlot> {
        self.terms.0.iter().filter_map(|term| if let Term::Param(slot) = *term { Some(slot) } else { None })
    }
}

impl<P> Index<TermId> for Terms<P> {
    type Output = Term<P>;

    fn index(&self, TermId(index): TermId) -> &Term<P> {
        &self.0[index as usize]
    }
}

impl<P: Copy + PartialEq, L: Copy> Conditions<P, L> {
    /// Makes the form that the host evaluates. It has only the tests that plain limits do not imply, and the terms that
    /// those depend on, each once.
    pub fn lower(&self, slot: impl Fn(P) -> ParamSlot, place: impl Fn(L) -> Place) -> Conditions {
        let type_of = |param| slot(param).ty;
        let mut required = self.required.clone();
        self.terms.drop_implied(&mut required, |condition| &mut condition.test, &type_of);

        let mut terms = Terms(Vec::new());
        let mut copier = Copier::new(&self.terms, &mut terms, &slot);
        let lower = |Condition { test, at, text }: &Condition<L>| Condition {
            test: copier.test(test),
            at: place(*at),
            text: text.clone(),
        };
        let required = required.iter().map(lower).collect();
        let names = self.names.iter().map(|(param, name)| (slot(*param), name.clone()));
        let names = names.filter(|&(slot, _)| terms.0.contains(&Term::Param(slot))).collect();
        Conditions { terms, required, names }
    }

    /// Adds the condition that a launch fails one of the conditions of `other`.
    pub fn exclude(&mut self, other: &Self, at: L, text: String) {
        let mut copier = Copier::new(&other.terms, &mut self.terms, &|param| param);
        let all = Test::All(other.required.iter().map(|condition| copier.test(&condition.test)).collect());
        self.required.push(Condition { test: Test::Not(Box::new(all)), at, text });
    }
}

/// Copies terms into another arena as tests ask for them.
struct Copier<'a, P, Q> {
    from: &'a Terms<P>,
    to: &'a mut Terms<Q>,
    slot: &'a dyn Fn(P) -> Q,
    /// The copy of each term that has one.
    ids: Vec<Option<TermId>>,
}

impl<'a, P: Copy, Q: PartialEq> Copier<'a, P, Q> {
    fn new(from: &'a Terms<P>, to: &'a mut Terms<Q>, slot: &'a dyn Fn(P) -> Q) -> Self {
        Self { from, to, slot, ids: vec![None; from.0.len()] }
    }

    fn test(&mut self, test: &Test) -> Test {
        match test {
            Test::AtMost(a, b) => Test::AtMost(self.term(*a), self.term(*b)),
            Test::All(parts) => Test::All(parts.iter().map(|part| self.test(part)).collect()),
            Test::Any(parts) => Test::Any(parts.iter().map(|part| self.test(part)).collect()),
            Test::Not(test) => Test::Not(Box::new(self.test(test))),
        }
    }

    fn term(&mut self, id: TermId) -> TermId {
        if let Some(copy) = self.ids[id.0 as usize] {
            return copy;
        }
        let term = match self.from[id] {
            Term::Const(value) => Term::Const(value),
            Term::Param(param) => Term::Param((self.slot)(param)),
            Term::BlockDim(axis) => Term::BlockDim(axis),
            Term::GridDim(axis) => Term::GridDim(axis),
            Term::WarpSize => Term::WarpSize,
            Term::Add(a, b) => Term::Add(self.term(a), self.term(b)),
            Term::Sub(a, b) => Term::Sub(self.term(a), self.term(b)),
            Term::Mul(a, b) => Term::Mul(self.term(a), self.term(b)),
            Term::Div(a, b) => Term::Div(self.term(a), self.term(b)),
            Term::Min(a, b) => Term::Min(self.term(a), self.term(b)),
            Term::Max(a, b) => Term::Max(self.term(a), self.term(b)),
            Term::PowerOfTwo(a) => Term::PowerOfTwo(self.term(a)),
            Term::PowerAbove(a) => Term::PowerAbove(self.term(a)),
            Term::Choice { guard, then, otherwise } => {
                Term::Choice { guard: self.term(guard), then: self.term(then), otherwise: self.term(otherwise) }
            }
        };
        let equal = self.to.0.iter().position(|known| *known == term);
        let copy = equal.map_or_else(|| self.to.alloc(term), |index| TermId(index as u32));
        *self.ids[id.0 as usize].insert(copy)
    }
}

#[test]
fn lowering_keeps_each_needed_term_once() {
    let mut conditions = Conditions::<usize, u32>::default();
    let [_unused, param, again] = [Term::Const(7), Term::Param(8), Term::Param(8)].map(|it| conditions.terms.alloc(it));
    let sum = conditions.terms.alloc(Term::Add(param, again));
    conditions.required.push(Condition { test: Test::AtMost(again, sum), at: 3, text: String::new() });

    let slot = |offset| ParamSlot { ty: crate::Scalar::U64, offset };
    let Conditions { terms, required, .. } = conditions.lower(slot, Place);
    assert_eq!(terms.0, [Term::Param(slot(8)), Term::Add(TermId(0), TermId(0))]);
    assert_eq!(required, [Condition { test: Test::AtMost(TermId(0), TermId(1)), at: Place(3), text: String::new() }]);
}
