//! The unary and binary operations, each declared once with its name, its signature and its meaning.
//!
//! A new operation needs a variant and a row here, and its lowering in the compiler's `back/llvm/lower/op.rs`. The IR's
//! text, the verifier, constant folding, the interpreter, the sanitizer, the CPU back end and the library's
//! `intrinsics::name` all follow from the row. `declaration.rs` explains a row's parts.

use serde::{Deserialize, Serialize};

use super::float::*;

/// An operation on one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unary {
    /// Negates a float. An integer is subtracted from zero instead.
    Neg,
    Not,

    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    SwapBytes,

    // These are exact or correctly rounded on every device.
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundTiesEven,

    Approx(Approx),
}

/// An approximation by a GPU's special function unit. Devices differ in the result's bits, and all but `Rsqrt` may
/// flush a subnormal argument or result to zero. The meanings in the table are the CPU's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Approx {
    /// `2^x`, to 2 ULP.
    Exp2,
    /// The square root, to 2 ULP.
    Sqrt,
    /// The binary logarithm: to 2 ULP, or to 2^-22 between 0.5 and 2.
    Log2,
    /// The sine: to 2^-21 between -pi and pi, and worse outside.
    Sin,
    /// The cosine: to 2^-21 between -pi and pi, and worse outside.
    Cos,
    /// `1 / x`: to 1 ULP on `f32`, and to 20 bits on `f64`.
    RecipSeed,
    /// `1 / sqrt(x)`: to 2 ULP on `f32`, and to 20 bits on `f64`.
    RsqrtSeed,
    /// `1 / sqrt(x)`, to 2 ULP.
    Rsqrt,
}

declare_operations! {
    Unary:
    Neg = "neg"(a: T) { halves | floats => -a }
    Not = "not"(a: T) { bool | ints => !a }

    CountOnes = "count_ones"(a: T) { ints => a.count_ones() as T }
    LeadingZeros = "leading_zeros"(a: T) { ints => a.leading_zeros() as T }
    TrailingZeros = "trailing_zeros"(a: T) { ints => a.trailing_zeros() as T }
    ReverseBits = "reverse_bits"(a: T) { ints => a.reverse_bits() }
    SwapBytes = "swap_bytes"(a: T) { ints => a.swap_bytes() }

    Abs = "abs"(a: T) { halves => a.copysign(T::ONE), floats => a.abs() }
    Sqrt = "sqrt"(a: T) { floats => a.sqrt() }
    Floor = "floor"(a: T) { floats => a.floor() }
    Ceil = "ceil"(a: T) { floats => a.ceil() }
    Trunc = "trunc"(a: T) { floats => a.trunc() }
    RoundTiesEven = "round_ties_even"(a: T) { floats => a.round_ties_even() }

    Approx(Approx::Exp2) = "approx.exp2"(a: T) { f32 => a.exp2() }
    Approx(Approx::Sqrt) = "approx.sqrt"(a: T) { f32 => a.sqrt() }
    Approx(Approx::Log2) = "approx.log2"(a: T) { f32 => a.log2() }
    Approx(Approx::Sin) = "approx.sin"(a: T) { f32 => a.sin() }
    Approx(Approx::Cos) = "approx.cos"(a: T) { f32 => a.cos() }
    Approx(Approx::RecipSeed) = "approx.recip_seed"(a: T) { f32 => a.recip(), f64 => high_word(a.recip()) }
    Approx(Approx::RsqrtSeed) = "approx.rsqrt_seed"(a: T) { f32 => rsqrt_f32(a), f64 => high_word(a.sqrt().recip()) }
    Approx(Approx::Rsqrt) = "approx.rsqrt"(a: T) { f32 => rsqrt_f32(a), f64 => rsqrt_f64(a) }
}

/// An operation on two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binary {
    Add(Overflow),
    Sub(Overflow),
    Mul(Overflow),
    /// Integer division is undefined for a zero divisor and for `MIN / -1`, so it must stay behind its checks.
    Div,
    /// The remainder is undefined wherever the division is.
    Rem,
    And,
    Or,
    Xor,
    /// Shifts left, by an amount that is taken modulo the width.
    Shl,
    /// Shifts right, by an amount that is taken modulo the width. A signed type keeps its sign.
    Shr,
    /// The lesser operand. A NaN loses to a number, and -0.0 is less than 0.0.
    Min,
    /// The greater operand. A NaN loses to a number, and -0.0 is less than 0.0.
    Max,
}

/// What arithmetic does with a result that its type cannot hold exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Overflow {
    /// An integer wraps. A float is rounded, and its operation may be fused with another.
    Wraps,
    /// The integer result always fits at this statement. Moved above a guard, the operation must become `Wraps`.
    Never,
    /// The float result is rounded on its own, even where the options allow fusing.
    Rounded,
}

declare_operations! {
    Binary:
    Add(Overflow::Wraps) = "add"(a: T, b: T) { ints => a.wrapping_add(b), halves | floats => a + b }
    Sub(Overflow::Wraps) = "sub"(a: T, b: T) { ints => a.wrapping_sub(b), halves | floats => a - b }
    Mul(Overflow::Wraps) = "mul"(a: T, b: T) { ints => a.wrapping_mul(b), halves | floats => a * b }
    Add(Overflow::Never) = "add.exact"(a: T, b: T) { ints => a.wrapping_add(b) }
    Sub(Overflow::Never) = "sub.exact"(a: T, b: T) { ints => a.wrapping_sub(b) }
    Mul(Overflow::Never) = "mul.exact"(a: T, b: T) { ints => a.wrapping_mul(b) }
    Add(Overflow::Rounded) = "add.rounded"(a: T, b: T) { halves | floats => a + b }
    Sub(Overflow::Rounded) = "sub.rounded"(a: T, b: T) { halves | floats => a - b }
    Mul(Overflow::Rounded) = "mul.rounded"(a: T, b: T) { halves | floats => a * b }
    Div = "div"(a: T, b: T) { ints => a.wrapping_div(b), floats => a / b }
    Rem = "rem"(a: T, b: T) { ints => a.wrapping_rem(b) }

    And = "and"(a: T, b: T) { bool | ints => a & b }
    Or = "or"(a: T, b: T) { bool | ints => a | b }
    Xor = "xor"(a: T, b: T) { bool | ints => a ^ b }
    Shl = "shl"(a: T, b: u32) { ints => a.wrapping_shl(b) }
    Shr = "shr"(a: T, b: u32) { ints => a.wrapping_shr(b) }

    Min = "min"(a: T, b: T) { ints => if a < b { a } else { b }, f32 => min_f32(a, b), f64 => min_f64(a, b) }
    Max = "max"(a: T, b: T) { ints => if a > b { a } else { b }, f32 => max_f32(a, b), f64 => max_f64(a, b) }
}
