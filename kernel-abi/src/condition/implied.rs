//! Drops the tests that a conjunction's plain limits, such as `x.len() <= 4294967295`, imply by interval arithmetic.
//!
//! That changes no launch's outcome. It spares each launch the long formulas that bound an unrolled loop's indices.

use super::{Term, TermId, Terms, Test};
use crate::{Const, Scalar};

/// The least and the greatest value of a term that always has one.
type Range = Option<[i128; 2]>;

impl<P: Copy> Terms<P> {
    /// Shortens a conjunction, and each that it negates. `test` gives a member's test.
    pub(super) fn drop_implied<T>(
        &self,
        all: &mut Vec<T>,
        test: fn(&mut T) -> &mut Test,
        type_of: &dyn Fn(P) -> Scalar,
    ) {
        let tests = Vec::from_iter(all.iter_mut().map(|member| &*test(member)));
        let mut are_implied = self.find_implied(&tests, type_of).into_iter();
        all.retain(|_| are_implied.next() == Some(false));
        for member in all {
            if let Test::Not(negated) = test(member)
                && let Test::All(parts) = &mut **negated
            {
                self.drop_implied(parts, |part| part, type_of);
            }
        }
    }

    /// Tells for each test of a conjunction whether it may be left out.
    fn find_implied(&self, tests: &[&Test], type_of: &dyn Fn(P) -> Scalar) -> Vec<bool> {
        let limits = Vec::from_iter(tests.iter().map(|test| self.as_limit(test)));
        let mut ranges = Vec::with_capacity(self.0.len());
        for (index, &term) in self.0.iter().enumerate() {
            let own = limits.iter().flatten().filter(|(TermId(limited), _)| *limited as usize == index);
            let limit = own.map(|&(_, most)| most).min().unwrap_or(i128::MAX);
            let range = range_of(term, &ranges, type_of);
            // An empty range means that the limit fails, whatever is left out.
            ranges.push(range.map(|[least, most]| [least, most.min(limit).max(least)]));
        }
        tests.iter().zip(limits).map(|(test, limit)| limit.is_none() && is_certain(test, &ranges)).collect()
    }

    /// Reads `term <= number`, or `term * number <= number`, as a term and its greatest value.
    fn as_limit(&self, test: &Test) -> Option<(TermId, i128)> {
        let &Test::AtMost(left, right) = test else { return None };
        let Term::Const(most) = self[right] else { return None };
        let (term, most) = match self[left] {
            Term::Mul(term, factor) if let Term::Const(factor @ 1..) = self[factor] => (term, most.div_euclid(factor)),
            _ => (left, most),
        };
        let is_input = |id| matches!(self[id], Term::Param(_) | Term::BlockDim(_) | Term::GridDim(_));
        let is_plain = is_input(term) || matches!(self[term], Term::Mul(a, b) if is_input(a) && is_input(b));
        is_plain.then_some((term, most))
    }
}

fn range_of<P>(term: Term<P>, earlier: &[Range], type_of: &dyn Fn(P) -> Scalar) -> Range {
    let get = |TermId(index)| earlier[index as usize];
    // Each of these operations is monotonic in either operand, so its extremes are at the corners.
    let corners = |a, b, f: fn(i128, i128) -> Option<i128>| {
        let ([a, b], [c, d]): ([i128; 2], [i128; 2]) = (get(a)?, get(b)?);
        let all = [f(a, c)?, f(a, d)?, f(b, c)?, f(b, d)?];
        Some([all.into_iter().min()?, all.into_iter().max()?])
    };
    match term {
        Term::Const(value) => Some([value; 2]),
        Term::Param(param) => {
            let ty = Some(type_of(param)).filter(|ty| ty.bits() <= 64)?;
            Some([Const::min_of(ty), Const::max_of(ty)].map(Const::to_i128))
        }
        Term::BlockDim(_) | Term::GridDim(_) | Term::WarpSize => Some([0, u32::MAX.into()]),
        Term::Add(a, b) => corners(a, b, i128::checked_add),
        Term::Sub(a, b) => corners(a, b, i128::checked_sub),
        Term::Mul(a, b) => corners(a, b, i128::checked_mul),
        Term::Div(a, b) => corners(a, b, |a, b| (b > 0).then(|| a.div_euclid(b))),
        Term::Min(a, b) => corners(a, b, |a, b| Some(a.min(b))),
        Term::Max(a, b) => corners(a, b, |a, b| Some(a.max(b))),
        Term::PowerOfTwo(_) | Term::PowerAbove(_) | Term::Choice { .. } => None,
    }
}

fn is_certain(test: &Test, ranges: &[Range]) -> bool {
    match test {
        &Test::AtMost(TermId(a), TermId(b)) => {
            matches!((ranges[a as usize], ranges[b as usize]), (Some([_, most]), Some([least, _])) if most <= least)
        }
        Test::All(parts) => parts.iter().all(|part| is_certain(part, ranges)),
        Test::Any(parts) => parts.iter().any(|part| is_certain(part, ranges)),
        Test::Not(_) => false,
    }
}

#[test]
fn leaving_tests_out_changes_no_outcome() {
    use super::{Condition, Conditions};
    use crate::{Axis, LaunchFacts, ParamSlot, Place};

    let mut left_out = 0;
    for seed in 0..3000 {
        let (mut rng, mut conditions) = (fastrand::Rng::with_seed(seed), <Conditions>::default());
        let params = [(Scalar::U8, 0), (Scalar::I8, 1)].map(|(ty, offset)| Term::Param(ParamSlot { ty, offset }));
        let numbers = [3, 40, 300, 100_000].map(|most| Term::Const(rng.i128(-2..most)));
        let leaves = params.into_iter().chain([Term::GridDim(Axis::X)]).chain(numbers);
        let mut ids = Vec::from_iter(leaves.map(|term| conditions.terms.alloc(term)));
        for _ in 0..8 {
            let op = [Term::Add, Term::Sub, Term::Mul, Term::Mul, Term::Div, Term::Min, Term::Max][rng.usize(..7)];
            let [a, b] = [(); 2].map(|()| ids[rng.usize(..ids.len())]);
            ids.push(conditions.terms.alloc(op(a, b)));
        }
        for _ in 0..4 {
            let test = Test::AtMost(ids[rng.usize(..ids.len())], ids[rng.usize(4..8)]);
            conditions.required.push(Condition { test, at: Place(0), text: String::new() });
        }
        let lowered = conditions.lower(|slot| slot, |place| place);
        left_out += conditions.required.len() - lowered.required.len();
        for _ in 0..100 {
            let [a, b, x] = [(); 3].map(|()| rng.u8(..) >> rng.u32(..8));
            let params = &[u128::from(a) | u128::from(if rng.bool() { b } else { !b }) << 8];
            let launch = LaunchFacts { params, grid: [x.into(), 1, 1], block: [1; 3], warp_size: 32 };
            assert_eq!(conditions.first_failed(&launch).is_some(), lowered.first_failed(&launch).is_some(), "{seed}");
        }
    }
    assert!(left_out > 1000, "{left_out}");
}
