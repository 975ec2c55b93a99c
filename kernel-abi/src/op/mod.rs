//! Pure operations on scalars: their forms, their typing rules and their results.

#[macro_use]
mod declaration;
mod evaluate;
pub mod float;
mod table;

use serde::{Deserialize, Serialize};

pub use self::{
    declaration::{Declaration, OperandType},
    table::{Approx, Binary, Overflow, Unary},
};
use crate::Scalar;

/// A function of its operands alone. Unless a variant says otherwise, it means what Rust means in a release build.
///
/// `V` is a value in the IR, a [`Scalar`] for type checking, and a [`Const`](crate::Const) for evaluation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op<V> {
    /// The result has the operand's type.
    Unary(Unary, V),
    /// The result has the first operand's type. So has the second operand, except that a shift's amount is a `u32`.
    Binary(Binary, V, V),
    /// Compares two values of one type. Floats compare as in Rust: with a NaN, only `Ne` is true.
    Compare(Compare, V, V),
    /// `a * b + c` on floats, rounded once.
    Fma(V, V, V),
    Select {
        cond: V,
        then: V,
        otherwise: V,
    },
    /// Rust's `as`, from a number or a `bool` to a number: floats saturate, and NaN gives 0.
    Convert(Scalar, V),
    /// Reinterprets a number's bits as another number type of the same size.
    Bitcast(Scalar, V),
    /// The pointer `base + index * stride`, in bytes. `index` is an integer of up to 64 bits, extended by its own sign.
    Offset {
        base: V,
        index: V,
        stride: u64,
    },
}

impl<V: Copy> Op<V> {
    /// Replaces each operand, in order, with what `f` makes of it.
    pub fn map<W>(self, mut f: impl FnMut(V) -> W) -> Op<W> {
        match self {
            Op::Unary(op, a) => Op::Unary(op, f(a)),
            Op::Binary(op, a, b) => Op::Binary(op, f(a), f(b)),
            Op::Compare(op, a, b) => Op::Compare(op, f(a), f(b)),
            Op::Fma(a, b, c) => Op::Fma(f(a), f(b), f(c)),
            Op::Select { cond, then, otherwise } => {
                Op::Select { cond: f(cond), then: f(then), otherwise: f(otherwise) }
            }
            Op::Convert(ty, a) => Op::Convert(ty, f(a)),
            Op::Bitcast(ty, a) => Op::Bitcast(ty, f(a)),
            Op::Offset { base, index, stride } => Op::Offset { base: f(base), index: f(index), stride },
        }
    }

    pub fn for_each_operand(self, f: impl FnMut(V)) {
        self.map(f);
    }

    pub fn result_type(self, type_of: impl Fn(V) -> Scalar) -> Scalar {
        match self {
            Op::Unary(_, a) | Op::Binary(_, a, _) | Op::Fma(a, ..) | Op::Select { then: a, .. } => type_of(a),
            Op::Compare(..) => Scalar::Bool,
            Op::Convert(ty, _) | Op::Bitcast(ty, _) => ty,
            Op::Offset { .. } => Scalar::Ptr,
        }
    }
}

impl Op<Scalar> {
    /// Whether the operation exists for operands of these types.
    pub fn is_well_typed(self) -> bool {
        let is_number = |ty: Scalar| ty.is_int() || ty.is_float();
        match self {
            Op::Unary(op, a) => op.declaration().takes(&[a]),
            Op::Binary(op, a, b) => op.declaration().takes(&[a, b]),
            Op::Compare(_, a, b) => a == b,
            Op::Fma(a, b, c) => a.is_float() && a == b && a == c,
            Op::Select { cond, then, otherwise } => cond == Scalar::Bool && then == otherwise,
            Op::Convert(to, from) if to.is_half() || from.is_half() => to == Scalar::F32 || from == Scalar::F32,
            Op::Convert(to, from) => is_number(to) && from != Scalar::Ptr,
            Op::Bitcast(to, from) => is_number(to) && is_number(from) && to.size() == from.size(),
            Op::Offset { base, index, .. } => base == Scalar::Ptr && index.is_int() && index.bits() <= 64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Compare {
    pub const ALL: [Self; 6] = [Self::Eq, Self::Ne, Self::Lt, Self::Le, Self::Gt, Self::Ge];

    /// Gives the opposite test. That is wrong for an ordering of floats, where a NaN fails both.
    pub fn negated(self) -> Self {
        use Compare::*;
        match self {
            Eq => Ne,
            Ne => Eq,
            Lt => Ge,
            Le => Gt,
            Gt => Le,
            Ge => Lt,
        }
    }

    /// Gives the test that has the same result when the operands are exchanged.
    pub fn swapped(self) -> Self {
        use Compare::*;
        match self {
            Eq | Ne => self,
            Lt => Gt,
            Le => Ge,
            Gt => Lt,
            Ge => Le,
        }
    }
}
