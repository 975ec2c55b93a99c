//! What the library cannot say in Rust. Each intrinsic is declared here once, with the IR that it becomes.

use super::ast::{BinaryOp, UnaryOp};
use crate::ir::{Approx, AtomicOp, Axis, Binary, Builtin, Effect, Overflow, Shuffle, Unary};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Intrinsic {
    Unary(Unary),
    Binary(Binary),
    /// Rust's own operator on scalars, with its checks.
    Operator(BinaryOp),
    UnaryOperator(UnaryOp),
    Fma,
    Polynomial,
    IsFastMath,
    Builtin(Builtin),
    /// An effect without operands or a result.
    Effect(Effect),
    Shuffle(Shuffle),
    Atomic(AtomicOp),
    Cast,
    Reinterpret,
    Transmute,
    Zeroed,
    Shared,
    SizeOf,
    AlignOf,
    IsPrimitive,
    IsLarge,
    Discriminant,
    Len,
    Offset,
    Part,
    FromRawParts,
    Unreachable,
}

const UNARY: &str = "<T>(x: T) -> T";
const BINARY: &str = "<T>(a: T, b: T) -> T";
const OPERATOR: &str = "<A, B>(a: A, b: B) -> A";
const SHIFT: &str = "<T>(value: T, amount: u32) -> T";
const BUILTIN: &str = "() -> u32";
const SHUFFLE: &str = "<T>(value: T, lane: u32) -> T";

/// The library calls each as `intrinsics::name`, with this signature.
pub(crate) const INTRINSICS: &[(&str, &str, Intrinsic)] = &[
    ("count_ones", UNARY, Intrinsic::Unary(Unary::CountOnes)),
    ("leading_zeros", UNARY, Intrinsic::Unary(Unary::LeadingZeros)),
    ("trailing_zeros", UNARY, Intrinsic::Unary(Unary::TrailingZeros)),
    ("reverse_bits", UNARY, Intrinsic::Unary(Unary::ReverseBits)),
    ("swap_bytes", UNARY, Intrinsic::Unary(Unary::SwapBytes)),
    ("abs", UNARY, Intrinsic::Unary(Unary::Abs)),
    ("sqrt", UNARY, Intrinsic::Unary(Unary::Sqrt)),
    ("floor", UNARY, Intrinsic::Unary(Unary::Floor)),
    ("ceil", UNARY, Intrinsic::Unary(Unary::Ceil)),
    ("trunc", UNARY, Intrinsic::Unary(Unary::Trunc)),
    ("round_ties_even", UNARY, Intrinsic::Unary(Unary::RoundTiesEven)),
    ("approx_exp2", UNARY, Intrinsic::Unary(Unary::Approx(Approx::Exp2))),
    ("approx_sqrt", UNARY, Intrinsic::Unary(Unary::Approx(Approx::Sqrt))),
    ("approx_log2", UNARY, Intrinsic::Unary(Unary::Approx(Approx::Log2))),
    ("approx_sin", UNARY, Intrinsic::Unary(Unary::Approx(Approx::Sin))),
    ("approx_cos", UNARY, Intrinsic::Unary(Unary::Approx(Approx::Cos))),
    ("recip_seed", UNARY, Intrinsic::Unary(Unary::Approx(Approx::RecipSeed))),
    ("rsqrt_seed", UNARY, Intrinsic::Unary(Unary::Approx(Approx::RsqrtSeed))),
    ("approx_rsqrt", UNARY, Intrinsic::Unary(Unary::Approx(Approx::Rsqrt))),
    ("min", BINARY, Intrinsic::Binary(Binary::Min)),
    ("max", BINARY, Intrinsic::Binary(Binary::Max)),
    ("wrapping_add", BINARY, Intrinsic::Binary(Binary::Add(Overflow::Wraps))),
    ("wrapping_sub", BINARY, Intrinsic::Binary(Binary::Sub(Overflow::Wraps))),
    ("wrapping_mul", BINARY, Intrinsic::Binary(Binary::Mul(Overflow::Wraps))),
    ("wrapping_shl", SHIFT, Intrinsic::Binary(Binary::Shl)),
    ("wrapping_shr", SHIFT, Intrinsic::Binary(Binary::Shr)),
    ("exact_add", BINARY, Intrinsic::Binary(Binary::Add(Overflow::Never))),
    ("exact_sub", BINARY, Intrinsic::Binary(Binary::Sub(Overflow::Never))),
    ("exact_mul", BINARY, Intrinsic::Binary(Binary::Mul(Overflow::Never))),
    ("unchecked_div", BINARY, Intrinsic::Binary(Binary::Div)),
    ("unchecked_rem", BINARY, Intrinsic::Binary(Binary::Rem)),
    ("fma", "<T>(a: T, b: T, c: T) -> T", Intrinsic::Fma),
    // By Horner's rule, with the constant term first.
    ("polynomial", "<T, const N: usize>(x: T, coefficients: [T; N]) -> T", Intrinsic::Polynomial),
    ("is_fast_math", "() -> bool", Intrinsic::IsFastMath),
    ("add", OPERATOR, Intrinsic::Operator(BinaryOp::Add)),
    ("sub", OPERATOR, Intrinsic::Operator(BinaryOp::Sub)),
    ("mul", OPERATOR, Intrinsic::Operator(BinaryOp::Mul)),
    ("div", OPERATOR, Intrinsic::Operator(BinaryOp::Div)),
    ("rem", OPERATOR, Intrinsic::Operator(BinaryOp::Rem)),
    ("bitand", OPERATOR, Intrinsic::Operator(BinaryOp::BitAnd)),
    ("bitor", OPERATOR, Intrinsic::Operator(BinaryOp::BitOr)),
    ("bitxor", OPERATOR, Intrinsic::Operator(BinaryOp::BitXor)),
    ("shl", OPERATOR, Intrinsic::Operator(BinaryOp::Shl)),
    ("shr", OPERATOR, Intrinsic::Operator(BinaryOp::Shr)),
    ("eq", "<T>(a: T, b: T) -> bool", Intrinsic::Operator(BinaryOp::Eq)),
    ("neg", UNARY, Intrinsic::UnaryOperator(UnaryOp::Neg)),
    ("not", UNARY, Intrinsic::UnaryOperator(UnaryOp::Not)),
    ("cast", "<A, B>(value: A) -> B", Intrinsic::Cast),
    // The same bits as another number, or the same address as another pointer.
    ("reinterpret", "<A, B>(value: A) -> B", Intrinsic::Reinterpret),
    // The same bytes as another type of that size.
    ("transmute", "<A, B>(value: A) -> B", Intrinsic::Transmute),
    // A large value is left unwritten instead.
    ("zeroed", "<T>() -> T", Intrinsic::Zeroed),
    ("size_of", "<T>() -> usize", Intrinsic::SizeOf),
    ("align_of", "<T>() -> usize", Intrinsic::AlignOf),
    ("is_primitive", "<T>() -> bool", Intrinsic::IsPrimitive),
    // Whether it is moved through memory.
    ("is_large", "<T>() -> bool", Intrinsic::IsLarge),
    ("discriminant", "<T>(value: &T) -> i128", Intrinsic::Discriminant),
    ("unreachable", "() -> !", Intrinsic::Unreachable),
    ("len", "<T>(slice: &[T]) -> usize", Intrinsic::Len),
    // These four check nothing.
    ("element", "<T>(slice: &[T], index: usize) -> &mut T", Intrinsic::Offset),
    ("offset", "<T, I>(pointer: *const T, count: I) -> *mut T", Intrinsic::Offset),
    ("part", "<T>(slice: &[T], start: usize, len: usize) -> &mut [T]", Intrinsic::Part),
    ("from_raw_parts", "<T>(start: *const T, len: usize) -> &mut [T]", Intrinsic::FromRawParts),
    ("thread_idx_x", BUILTIN, Intrinsic::Builtin(Builtin::ThreadIdx(Axis::X))),
    ("thread_idx_y", BUILTIN, Intrinsic::Builtin(Builtin::ThreadIdx(Axis::Y))),
    ("thread_idx_z", BUILTIN, Intrinsic::Builtin(Builtin::ThreadIdx(Axis::Z))),
    ("block_idx_x", BUILTIN, Intrinsic::Builtin(Builtin::BlockIdx(Axis::X))),
    ("block_idx_y", BUILTIN, Intrinsic::Builtin(Builtin::BlockIdx(Axis::Y))),
    ("block_idx_z", BUILTIN, Intrinsic::Builtin(Builtin::BlockIdx(Axis::Z))),
    ("block_dim_x", BUILTIN, Intrinsic::Builtin(Builtin::BlockDim(Axis::X))),
    ("block_dim_y", BUILTIN, Intrinsic::Builtin(Builtin::BlockDim(Axis::Y))),
    ("block_dim_z", BUILTIN, Intrinsic::Builtin(Builtin::BlockDim(Axis::Z))),
    ("grid_dim_x", BUILTIN, Intrinsic::Builtin(Builtin::GridDim(Axis::X))),
    ("grid_dim_y", BUILTIN, Intrinsic::Builtin(Builtin::GridDim(Axis::Y))),
    ("grid_dim_z", BUILTIN, Intrinsic::Builtin(Builtin::GridDim(Axis::Z))),
    ("warp_size", BUILTIN, Intrinsic::Builtin(Builtin::WarpSize)),
    ("lane", BUILTIN, Intrinsic::Builtin(Builtin::Lane)),
    ("shared", "<T>() -> &mut T", Intrinsic::Shared),
    ("barrier", "()", Intrinsic::Effect(Effect::Barrier)),
    ("warp_barrier", "()", Intrinsic::Effect(Effect::WarpBarrier)),
    ("shuffle", SHUFFLE, Intrinsic::Shuffle(Shuffle::Index)),
    ("shuffle_up", SHUFFLE, Intrinsic::Shuffle(Shuffle::Up)),
    ("shuffle_down", SHUFFLE, Intrinsic::Shuffle(Shuffle::Down)),
    ("shuffle_xor", SHUFFLE, Intrinsic::Shuffle(Shuffle::Xor)),
    ("atomic_add", "<T>(cell: &T, value: T, order: atomic::Ordering) -> T", Intrinsic::Atomic(AtomicOp::Add)),
];
