//! The one evaluator of launch conditions, which every launch and the compiler's property tests run.

use super::{Conditions, Term, TermId, Test};
use crate::LaunchFacts;

/// A term's value, if it has one.
pub(super) type Value = Option<i128>;

impl Conditions {
    /// Finds the index in [`required`](Self::required) of the first condition that a launch does not meet.
    pub fn first_failed(&self, launch: &LaunchFacts<'_>) -> Option<usize> {
        // The values stay on the stack, in an array that is quick to clear. Most variants have a few dozen terms.
        match self.terms.0.len() {
            0..=16 => self.first_failed_with(launch, &mut [None; 16]),
            17..=64 => self.first_failed_with(launch, &mut [None; 64]),
            65..=512 => self.first_failed_among_many(launch),
            count => self.first_failed_with(launch, &mut vec![None; count]),
        }
    }

    /// Gives the value of each term.
    pub(super) fn values(&self, launch: &LaunchFacts<'_>) -> Vec<Value> {
        let mut values = vec![None; self.terms.0.len()];
        self.first_failed_with(launch, &mut values);
        values
    }

    /// Keeps the largest array out of the caller's frame.
    #[inline(never)]
    fn first_failed_among_many(&self, launch: &LaunchFacts<'_>) -> Option<usize> {
        self.first_failed_with(launch, &mut [None; 512])
    }

    fn first_failed_with(&self, launch: &LaunchFacts<'_>, values: &mut [Value]) -> Option<usize> {
        for (index, term) in self.terms.0.iter().enumerate() {
            values[index] = term.evaluate(launch, values);
        }
        self.required.iter().position(|condition| !condition.test.holds(values))
    }
}

impl Term {
    #[inline]
    fn evaluate(&self, launch: &LaunchFacts<'_>, earlier: &[Value]) -> Value {
        let get = |TermId(index)| earlier[index as usize];
        match *self {
            Term::Const(value) => Some(value),
            Term::Param(slot) => launch.integer(slot),
            Term::BlockDim(axis) => Some(launch.block[axis as usize].into()),
            Term::GridDim(axis) => Some(launch.grid[axis as usize].into()),
            Term::WarpSize => Some(launch.warp_size.into()),
            Term::Add(a, b) => get(a)?.checked_add(get(b)?),
            Term::Sub(a, b) => get(a)?.checked_sub(get(b)?),
            Term::Mul(a, b) => product(get(a)?, get(b)?),
            Term::Div(a, b) => floor_quotient(get(a)?, get(b)?),
            Term::Min(a, b) => Some(get(a)?.min(get(b)?)),
            Term::Max(a, b) => Some(get(a)?.max(get(b)?)),
            Term::PowerOfTwo(exponent) => power_of_two(get(exponent)?),
            Term::PowerAbove(a) => power_above(get(a)?),
            Term::Choice { guard, then, otherwise } => get(if get(guard)? >= 0 { then } else { otherwise }),
        }
    }
}

impl Test {
    #[inline(always)]
    pub(super) fn holds(&self, values: &[Value]) -> bool {
        match *self {
            Test::AtMost(TermId(a), TermId(b)) => {
                matches!((values[a as usize], values[b as usize]), (Some(a), Some(b)) if a <= b)
            }
            Test::All(ref tests) => all_hold(tests, values),
            Test::Any(ref tests) => any_holds(tests, values),
            Test::Not(ref test) => !all_hold(std::slice::from_ref(test), values),
        }
    }
}

// These two break the recursion, so that a plain comparison costs no call.
#[inline(never)]
fn all_hold(tests: &[Test], values: &[Value]) -> bool {
    tests.iter().all(|test| test.holds(values))
}

#[inline(never)]
fn any_holds(tests: &[Test], values: &[Value]) -> bool {
    tests.iter().any(|test| test.holds(values))
}

fn product(a: i128, b: i128) -> Value {
    match (i64::try_from(a), i64::try_from(b)) {
        // The usual case is one instruction, and cannot overflow.
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b),
    }
}

fn floor_quotient(a: i128, b: i128) -> Value {
    // Most divisors are alignments, and a division of 128 bits is slow.
    if b > 0 && b & (b - 1) == 0 {
        return Some(a >> b.trailing_zeros());
    }
    let truncated = a.checked_div(b)?;
    Some(truncated - i128::from((a < 0) != (b < 0) && truncated * b != a))
}

fn power_of_two(exponent: i128) -> Value {
    (0..127).contains(&exponent).then(|| 1 << exponent)
}

/// Finds the least of 1, 2, 4 and so on that is greater than `number`, unless that overflows.
pub fn power_above(number: i128) -> Option<i128> {
    power_of_two((i128::BITS - number.max(0).leading_zeros()).into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ParamSlot, Place, Scalar, condition::Condition};

    const LAUNCH: LaunchFacts<'_> = LaunchFacts { params: &[u128::MAX], grid: [1; 3], block: [1; 3], warp_size: 32 };

    #[test]
    fn quotients_round_down() {
        let by_two = [(7, 2, 3), (-7, 2, -4), (7, -2, -4), (-7, -2, 3), (-6, 2, -3)];
        for (a, b, expected) in by_two.into_iter().chain([(0, -5, 0), (7, 3, 2), (-7, 3, -3), (-6, 3, -2), (-6, 1, -6)])
        {
            assert_eq!(floor_quotient(a, b), Some(expected), "{a} / {b}");
        }
    }

    #[test]
    fn products_are_exact_on_both_sides_of_64_bits() {
        let edges = [0, -1, i64::MIN.into(), i64::MAX.into(), 1 << 63, u64::MAX.into(), i128::MIN, i128::MAX];
        for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
            assert_eq!(product(a, b), a.checked_mul(b), "{a} * {b}");
        }
    }

    #[test]
    fn powers_are_strictly_above() {
        assert_eq!([-3, 0, 1, 7, 8].map(power_above), [1, 1, 2, 8, 16].map(Some));
        assert_eq!(power_above(i128::MAX), None);
    }

    #[test]
    fn a_parameter_has_its_own_width_and_sign() {
        let read = |ty, offset| Term::Param(ParamSlot { ty, offset }).evaluate(&LAUNCH, &[]);
        let small = [read(Scalar::Bool, 1), read(Scalar::U8, 3), read(Scalar::I16, 2), read(Scalar::Ptr, 0)];
        assert_eq!(small, [1, 255, -1, u64::MAX.into()].map(Some));
        assert_eq!([read(Scalar::I128, 0), read(Scalar::U128, 0)], [Some(-1), None]);
    }

    #[test]
    fn any_number_of_terms_is_evaluated() {
        for count in [16, 17, 64, 65, 512, 513] {
            let mut conditions: Conditions = Conditions::default();
            let [one, limit] = [1, count - 2].map(|value| conditions.terms.alloc(Term::Const(value)));
            let sum = (2..count).fold(one, |sum, _| conditions.terms.alloc(Term::Add(sum, one)));
            for test in [Test::AtMost(limit, sum), Test::AtMost(sum, limit)] {
                conditions.required.push(Condition { test, at: Place(0), text: String::new() });
            }
            assert_eq!(conditions.first_failed(&LAUNCH), Some(1), "{count}");
        }
    }

    #[test]
    fn a_launch_meets_either_some_conditions_or_their_exclusion() {
        for (limit, holds) in [(0, false), (1, true)] {
            let (mut conditions, mut excluding): (Conditions, Conditions) = Default::default();
            excluding.terms.alloc(Term::WarpSize);
            let [one, limit] = [1, limit].map(|value| conditions.terms.alloc(Term::Const(value)));
            for test in [Test::AtMost(one, one), Test::AtMost(one, limit)] {
                conditions.required.push(Condition { test, at: Place(0), text: String::new() });
            }
            excluding.exclude(&conditions, Place(0), String::new());
            assert_eq!([conditions, excluding].map(|it| it.first_failed(&LAUNCH).is_none()), [holds, !holds]);
        }
    }

    #[test]
    fn doubt_fails_every_test() {
        let mut conditions = Conditions::default();
        let [min, max, zero, one, minus_one] =
            [i128::MIN, i128::MAX, 0, 1, -1].map(|value| conditions.terms.alloc(Term::Const(value)));
        let holds = |conditions: &Conditions, test| {
            let required = vec![Condition { test, at: Place(0), text: String::new() }];
            Conditions { required, ..conditions.clone() }.first_failed(&LAUNCH).is_none()
        };
        assert!(holds(&conditions, Test::AtMost(min, max)));
        let overflows = [Term::Add(max, one), Term::Sub(min, one), Term::Mul(max, max), Term::Div(min, minus_one)];
        for term in overflows.into_iter().chain([Term::Div(max, zero)]) {
            let doubtful = conditions.terms.alloc(term);
            let [least, greatest] =
                [Term::Min(doubtful, min), Term::Max(doubtful, max)].map(|term| conditions.terms.alloc(term));
            assert!(!holds(&conditions, Test::AtMost(least, max)) && !holds(&conditions, Test::AtMost(min, greatest)));
        }
    }
}
