//! What must be true of a launch for the proven variant to run.

use la_arena::{Arena, Idx};

use super::{Axis, ParamId};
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
