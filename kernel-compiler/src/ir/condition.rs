//! What must be true of a launch for the proven variant to run.

use la_arena::{Arena, Idx};

use super::{Axis, Const, ParamId};
use crate::source::Loc;

/// Statements about one launch, which the host evaluates in `i128`.
///
/// A term whose arithmetic overflows or divides by zero has no value, nor has any term made from it. A test of such a
/// term is false, so that doubt always selects the checked variant.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    /// A term refers only to earlier ones.
    pub terms: Arena<Term>,
    /// All must hold.
    pub required: Vec<Condition>,
}

pub type TermId = Idx<Term>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Const(i128),
    /// An integer parameter's value, a `bool` as 0 or 1, or a buffer's address.
    Param(ParamId),
    BlockDim(Axis),
    GridDim(Axis),
    WarpSize,
    Add(TermId, TermId),
    Sub(TermId, TermId),
    Mul(TermId, TermId),
    /// Rounded towards negative infinity.
    Div(TermId, TermId),
    Min(TermId, TermId),
    Max(TermId, TermId),
    /// It has a value only for exponents from 0 to 126.
    PowerOfTwo(TermId),
    /// The least of 1, 2, 4 and so on that is greater.
    PowerAbove(TermId),
    /// `then` if `guard` is at least zero. The one that is not chosen need have no value.
    Choice {
        guard: TermId,
        then: TermId,
        otherwise: TermId,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub test: Test,
    /// The first place in the kernel that needs it.
    pub at: Loc,
    /// The test in the user's names, for `trace`.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// The first is at most the second.
    AtMost(TermId, TermId),
    All(Vec<Test>),
    Any(Vec<Test>),
}

/// What the host knows when it launches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// One for each of the kernel's parameters, in order.
    pub params: Vec<Const>,
    pub block_dim: [u32; 3],
    pub grid_dim: [u32; 3],
    pub warp_size: u32,
}

impl Conditions {
    /// The reference for the code that a host runs at each launch.
    pub fn first_failed(&self, launch: &Launch) -> Option<&Condition> {
        let mut values = Vec::with_capacity(self.terms.len());
        for term in self.terms.values() {
            values.push(term.evaluate(launch, &values));
        }
        self.required.iter().find(|condition| !condition.test.holds(&values))
    }
}

fn value_of(term: TermId, values: &[Option<i128>]) -> Option<i128> {
    values[term.into_raw().into_u32() as usize]
}

impl Term {
    fn evaluate(self, launch: &Launch, earlier: &[Option<i128>]) -> Option<i128> {
        let get = |term| value_of(term, earlier);
        match self {
            Term::Const(value) => Some(value),
            Term::Param(param) => match launch.params[param.into_raw().into_u32() as usize] {
                value if value.ty().is_signed() => Some(value.to_i128()),
                value => value.bits().try_into().ok(),
            },
            Term::BlockDim(axis) => Some(launch.block_dim[axis as usize].into()),
            Term::GridDim(axis) => Some(launch.grid_dim[axis as usize].into()),
            Term::WarpSize => Some(launch.warp_size.into()),
            Term::Add(a, b) => get(a)?.checked_add(get(b)?),
            Term::Sub(a, b) => get(a)?.checked_sub(get(b)?),
            Term::Mul(a, b) => get(a)?.checked_mul(get(b)?),
            Term::Div(a, b) => {
                let (a, b) = (get(a)?, get(b)?);
                Some(a.checked_div(b)? - i128::from(a % b != 0 && (a < 0) != (b < 0)))
            }
            Term::Min(a, b) => Some(get(a)?.min(get(b)?)),
            Term::Max(a, b) => Some(get(a)?.max(get(b)?)),
            Term::PowerOfTwo(exponent) => 2i128.checked_pow(get(exponent)?.try_into().ok()?),
            Term::PowerAbove(a) => power_above(get(a)?),
            Term::Choice { guard, then, otherwise } => get(if get(guard)? >= 0 { then } else { otherwise }),
        }
    }
}

/// See [`Term::PowerAbove`].
pub(crate) fn power_above(number: i128) -> Option<i128> {
    2i128.checked_pow(i128::BITS - number.max(0).leading_zeros())
}

impl Test {
    fn holds(&self, values: &[Option<i128>]) -> bool {
        match self {
            Test::AtMost(a, b) => value_of(*a, values).zip(value_of(*b, values)).is_some_and(|(a, b)| a <= b),
            Test::All(tests) => tests.iter().all(|test| test.holds(values)),
            Test::Any(tests) => tests.iter().any(|test| test.holds(values)),
        }
    }
}
