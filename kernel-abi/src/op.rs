//! Operations without effects.

use serde::{Deserialize, Serialize};

use super::Scalar;

/// A function of its operands alone. Unless it says otherwise, it means what Rust means in a release build.
///
/// `V` is a value in the IR, and a [`Const`](super::Const) when it is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op<V> {
    Unary(Unary, V),
    /// Both operands have the result's type, except that a shift's amount is a `u32`.
    Binary(Binary, V, V),
    /// Of two values of one type. Floats compare as in Rust: with a NaN, only `Ne` is true.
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
    /// The same bits, as another number type of that size.
    Bitcast(Scalar, V),
    /// The pointer `base + index * stride`, in bytes. `index` is an integer of up to 64 bits, extended by its own sign.
    Offset {
        base: V,
        index: V,
        stride: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unary {
    /// Of a float. An integer is subtracted from zero instead.
    Neg,
    /// Of an integer or a `bool`.
    Not,

    // Of integers. The counts have the operand's type.
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    SwapBytes,

    // Of floats, exact or correctly rounded.
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundTiesEven,

    Approx(Approx),
}

/// What a GPU's special function unit gives. Devices differ in the bits, and all but `Rsqrt` may take a subnormal
/// argument or result for zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Approx {
    // Of `f32`, to 2 ULP.
    Exp2,
    Sqrt,
    /// Of `f32`, to 2 ULP, or to 2^-22 between 0.5 and 2.
    Log2,
    // Of `f32`, to 2^-21 between -pi and pi, and worse outside.
    Sin,
    Cos,
    /// `1 / x`: to 1 ULP on `f32`, and to 20 bits on `f64`.
    RecipSeed,
    /// `1 / sqrt(x)`: to 2 ULP on `f32`, and to 20 bits on `f64`.
    RsqrtSeed,
    /// `1 / sqrt(x)` on `f32` or `f64`, to 2 ULP.
    Rsqrt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binary {
    Add(Overflow),
    Sub(Overflow),
    Mul(Overflow),
    /// On integers, undefined for a zero divisor and for `MIN / -1`. So it must stay behind the checks that guard it.
    Div,
    /// On integers only, and undefined where `Div` is.
    Rem,
    /// These three take `bool`s too.
    And,
    Or,
    Xor,
    /// The amount is taken modulo the width.
    Shl,
    /// Arithmetic on a signed type. The amount is taken modulo the width.
    Shr,
    /// On floats, a NaN loses to a number, and -0.0 is less than 0.0.
    Min,
    Max,
}

/// What integer arithmetic does with a result that is outside its type. Float arithmetic says `Wraps` or `Rounded`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Overflow {
    Wraps,
    /// It cannot happen at this statement. Moved above a guard, the operation must become `Wraps`.
    Never,
    /// Of floats only: it is rounded on its own, even where the options allow fusing.
    Rounded,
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
    /// The opposite test, for anything but an ordering of floats.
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

    /// The same test with its operands exchanged.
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

/// A `u32` that the hardware gives each thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Builtin {
    ThreadIdx(Axis),
    BlockIdx(Axis),
    /// From 1 to 1024, and so is the product of the three.
    BlockDim(Axis),
    /// From 1 to `i32::MAX`.
    GridDim(Axis),
    /// 32 or 64.
    WarpSize,
    /// The thread's number in its block, x first, modulo the warp's size.
    Lane,
    /// The compute capability that the code is compiled for, or 0 if that is not NVIDIA's.
    Sm,
    /// 1 in code for NVIDIA's GPUs, 2 for AMD's, and else 0.
    Vendor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    pub const ALL: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
}

impl<V: Copy> Op<V> {
    /// The same operation on other operands, which are visited in order.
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
