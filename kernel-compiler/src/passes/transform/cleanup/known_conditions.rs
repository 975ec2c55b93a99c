//! The conditions that are known at one point of a walk, whichever way round they are written.

use rustc_hash::FxHashMap;

use crate::ir::*;

#[derive(Default)]
pub(super) struct KnownConditions {
    known: FxHashMap<Question, bool>,
    /// The keys of `known`, in the order in which they were learnt.
    learnt: Vec<Question>,
}

/// One form for a condition, its negation and its mirror image.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    Less(Value, Value),
    /// The test `a <= b` on floats, for which it is not the negation of `Less`.
    AtMost(Value, Value),
    Equal(Value, Value),
    Other(Value),
}

impl KnownConditions {
    pub(super) fn truth(&self, kernel: &Kernel, cond: Value) -> Option<bool> {
        let (question, negated) = ask(kernel, cond);
        self.known.get(&question).map(|&answer| answer != negated)
    }

    pub(super) fn learn(&mut self, kernel: &Kernel, cond: Value, truth: bool) {
        let mut pending = vec![(cond, truth)];
        while let Some((cond, truth)) = pending.pop() {
            let (question, negated) = ask(kernel, cond);
            let answer = truth != negated;
            if !self.insert(question, answer) {
                continue;
            }
            match (question, answer) {
                (Question::Less(a, b), true) => {
                    self.insert(Question::Less(b, a), false);
                    self.insert(equal(a, b), false);
                }
                (Question::Equal(a, b), true) => {
                    self.insert(Question::Less(a, b), false);
                    self.insert(Question::Less(b, a), false);
                }
                (Question::Other(value), _) => match (kernel.def(value), answer) {
                    (Def::Op(Op::Binary(Binary::And, a, b)), true) | (Def::Op(Op::Binary(Binary::Or, a, b)), false) => {
                        pending.extend([(a, answer), (b, answer)]);
                    }
                    _ => {}
                },
                (Question::Less(..) | Question::Equal(..), false) | (Question::AtMost(..), _) => {}
            }
        }
    }

    /// Gives a state that [`forget_since`](Self::forget_since) can return to.
    pub(super) fn mark(&self) -> usize {
        self.learnt.len()
    }

    pub(super) fn forget_since(&mut self, mark: usize) {
        for question in self.learnt.drain(mark..) {
            self.known.remove(&question);
        }
    }

    /// Records an answer, and tells whether the question is new.
    fn insert(&mut self, question: Question, answer: bool) -> bool {
        let std::collections::hash_map::Entry::Vacant(entry) = self.known.entry(question) else { return false };
        entry.insert(answer);
        self.learnt.push(question);
        true
    }
}

/// The question that `cond` asks, and whether it is the negation of the answer.
fn ask(kernel: &Kernel, cond: Value) -> (Question, bool) {
    match kernel.def(cond) {
        Def::Op(Op::Unary(Unary::Not, inner)) => {
            let (question, negated) = ask(kernel, inner);
            (question, !negated)
        }
        Def::Op(Op::Compare(op, a, b)) => match (op, kernel.ty(a).is_float()) {
            (Compare::Eq, _) => (equal(a, b), false),
            (Compare::Ne, _) => (equal(a, b), true),
            (Compare::Lt, _) => (Question::Less(a, b), false),
            (Compare::Gt, _) => (Question::Less(b, a), false),
            (Compare::Le, true) => (Question::AtMost(a, b), false),
            (Compare::Ge, true) => (Question::AtMost(b, a), false),
            (Compare::Le, false) => (Question::Less(b, a), true),
            (Compare::Ge, false) => (Question::Less(a, b), true),
        },
        _ => (Question::Other(cond), false),
    }
}

fn equal(a: Value, b: Value) -> Question {
    Question::Equal(a.min(b), a.max(b))
}
