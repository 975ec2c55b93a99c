//! The intrinsics: the functions that the library cannot write in Rust, each with the IR that it becomes.

use std::sync::LazyLock;

use crate::{
    front::syntax::ast::{BinaryOp, UnaryOp},
    ir::{AtomicOp, Axis, Binary, Builtin, Declaration, Effect, Expectation, OperandType, Overflow, Shuffle, Unary},
};

/// What a call of an intrinsic becomes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Intrinsic {
    Unary(Unary),
    Binary(Binary),
    /// Rust's own operator on scalars, with its checks. An overflow in it is the user's.
    Operator(BinaryOp),
    UnaryOperator(UnaryOp),
    Fma,
    Polynomial,
    IsFastMath,
    Builtin(Builtin),
    /// An effect without operands or a result.
    Effect(Effect),
    /// An expectation about the arguments at these positions.
    Expect(Expectation<usize>),
    Shuffle(Shuffle),
    Count,
    Ballot,
    AtomicLoad,
    AtomicStore,
    AtomicUpdate(AtomicOp),
    CompareExchange,
    Fence,
    GridScratch,
    IsInLoop,
    HasFixedBlock,
    BlockScratch,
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
const UPDATE: &str = "<T>(cell: &T, value: T, order: atomic::Ordering) -> T";

/// An intrinsic's name, its signature, and what a call of it becomes.
type Row<Text> = (Text, Text, Intrinsic);

/// Every intrinsic. The library calls each as `intrinsics::name`.
///
/// Each unary and binary operation of the IR is one under its own name, with `_` for `.`, unless [`LISTED`] names it.
pub(crate) static INTRINSICS: LazyLock<Vec<Row<String>>> = LazyLock::new(|| {
    let listed = LISTED.iter().map(|&(name, signature, intrinsic)| (name.to_owned(), signature.to_owned(), intrinsic));
    let unary = Unary::ALL.iter().map(|&op| declared(op.declaration(), Intrinsic::Unary(op)));
    let binary = Binary::ALL.iter().map(|&op| declared(op.declaration(), Intrinsic::Binary(op)));
    let is_listed = |(name, _, intrinsic): &Row<String>| LISTED.iter().any(|row| row.0 == name || row.2 == *intrinsic);
    listed.chain(unary.chain(binary).filter(|row| !is_listed(row))).collect()
});

fn declared(declaration: &Declaration, intrinsic: Intrinsic) -> Row<String> {
    let params = declaration.operands.iter().map(|(name, ty)| match ty {
        OperandType::Generic => format!("{name}: T"),
        OperandType::Fixed(ty) => format!("{name}: {ty}"),
    });
    (declaration.name.replace('.', "_"), format!("<T>({}) -> T", Vec::from_iter(params).join(", ")), intrinsic)
}

/// The intrinsics that do not follow from a [`Declaration`].
const LISTED: &[Row<&str>] = &[
    // The plain names of these operations belong to Rust's operators, below.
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
    // Evaluates by Horner's rule. The constant term comes first.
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
    // Gives the same bits as another number type, or the same address as another pointer type.
    ("reinterpret", "<A, B>(value: A) -> B", Intrinsic::Reinterpret),
    // Gives the same bytes as another type of that size.
    ("transmute", "<A, B>(value: A) -> B", Intrinsic::Transmute),
    // A large value is left unwritten instead.
    ("zeroed", "<T>() -> T", Intrinsic::Zeroed),
    ("size_of", "<T>() -> usize", Intrinsic::SizeOf),
    ("align_of", "<T>() -> usize", Intrinsic::AlignOf),
    ("is_primitive", "<T>() -> bool", Intrinsic::IsPrimitive),
    // Tells whether values of the type are moved through memory.
    ("is_large", "<T>() -> bool", Intrinsic::IsLarge),
    ("discriminant", "<T>(value: &T) -> i128", Intrinsic::Discriminant),
    ("unreachable", "() -> !", Intrinsic::Unreachable),
    ("expect", "(holds: bool)", Intrinsic::Expect(Expectation::True(0))),
    (
        "expect_in_bounds",
        "(holds: bool, start: usize, len: usize)",
        Intrinsic::Expect(Expectation::InBounds { holds: 0, start: 1, len: 2 }),
    ),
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
    ("sm", BUILTIN, Intrinsic::Builtin(Builtin::Sm)),
    ("vendor", BUILTIN, Intrinsic::Builtin(Builtin::Vendor)),
    ("shared", "<T>() -> &mut T", Intrinsic::Shared),
    ("barrier", "()", Intrinsic::Effect(Effect::Barrier)),
    ("warp_barrier", "()", Intrinsic::Effect(Effect::WarpBarrier)),
    ("shuffle", SHUFFLE, Intrinsic::Shuffle(Shuffle::Index)),
    ("shuffle_up", SHUFFLE, Intrinsic::Shuffle(Shuffle::Up)),
    ("shuffle_down", SHUFFLE, Intrinsic::Shuffle(Shuffle::Down)),
    ("shuffle_xor", SHUFFLE, Intrinsic::Shuffle(Shuffle::Xor)),
    ("count", "(vote: bool) -> u32", Intrinsic::Count),
    ("ballot", "(vote: bool) -> u64", Intrinsic::Ballot),
    // Shared memory for any value without references, even in a loop.
    ("block_scratch", "<T>() -> &mut T", Intrinsic::BlockScratch),
    ("grid_scratch", "() -> &[[Atomic<u64>; 2]]", Intrinsic::GridScratch),
    ("is_in_loop", "() -> bool", Intrinsic::IsInLoop),
    ("has_fixed_block", "() -> bool", Intrinsic::HasFixedBlock),
    ("fence", "(order: atomic::Ordering)", Intrinsic::Fence),
    ("atomic_load", "<T>(cell: &T, order: atomic::Ordering) -> T", Intrinsic::AtomicLoad),
    ("atomic_store", "<T>(cell: &T, value: T, order: atomic::Ordering)", Intrinsic::AtomicStore),
    // Compares the values' bits.
    (
        "compare_exchange",
        "<T>(cell: &T, expected: T, new: T, order: atomic::Ordering) -> (T, bool)",
        Intrinsic::CompareExchange,
    ),
    ("atomic_swap", UPDATE, Intrinsic::AtomicUpdate(AtomicOp::Swap)),
    ("atomic_add", UPDATE, Intrinsic::AtomicUpdate(AtomicOp::Add)),
    ("atomic_and", UPDATE, Intrinsic::AtomicUpdate(AtomicOp::And)),
    ("atomic_or", UPDATE, Intrinsic::AtomicUpdate(AtomicOp::Or)),
    ("atomic_xor", UPDATE, Intrinsic::AtomicUpdate(AtomicOp::Xor)),
    ("atomic_min", UPDATE, Intrinsic::AtomicUpdate(AtomicOp::Min)),
    ("atomic_max", UPDATE, Intrinsic::AtomicUpdate(AtomicOp::Max)),
    ("atomic_nanmin", UPDATE, Intrinsic::AtomicUpdate(AtomicOp::NanMin)),
    ("atomic_nanmax", UPDATE, Intrinsic::AtomicUpdate(AtomicOp::NanMax)),
    ("atomic_inc", UPDATE, Intrinsic::AtomicUpdate(AtomicOp::Inc)),
    ("atomic_dec", UPDATE, Intrinsic::AtomicUpdate(AtomicOp::Dec)),
];
