//! The interface through which the lowering asks for whatever differs between GPUs.

use super::text::{Function, Llvm7, Operand, Type};
use crate::{
    analysis::uniformity::Arrival,
    ir::{Approx, Assembly, AtomicOp, Binary, Builtin, Math, MemoryOrder, Op, Options, Scalar, Shuffle, Unary},
};

/// A kind of GPU. Each method that takes a [`Function`] appends to that function's current block.
pub(super) trait Target {
    /// LLVM 7's dialect, if the target's code generator reads only that.
    fn llvm7(&self) -> Option<Llvm7> {
        None
    }

    /// A kernel's calling convention, as LLVM's assembly spells it.
    fn calling_convention(&self) -> &'static str;

    /// The type of a pointer into `region`.
    fn pointer(&self, region: Region) -> Type;

    /// Adds a parameter that is aligned to its size, and gives its value.
    fn add_scalar_param(&self, f: &mut Function, ty: Type) -> Operand {
        f.add_param(ty, "")
    }

    /// Adds a parameter of `size` bytes and gives its address, which is only read and counts as [`Region::Local`].
    /// `None` if the target has no such parameters.
    fn add_bytes_param(&self, _: &mut Function, _size: u64, _align: u64) -> Option<Operand> {
        None
    }

    /// Tells the code generator what it must know of the kernel's options.
    fn apply_options(&self, f: &mut Function, options: &Options);

    /// Reads a built-in, without branching. `block` is the block's shape, if the options fix it.
    fn builtin(&self, f: &mut Function, builtin: Builtin, block: Option<[u32; 3]>) -> Operand;

    /// Reads a thread's or a block's index anew, so that no register has to hold an earlier reading until here.
    fn index_again(&self, f: &mut Function, index: Builtin, block: Option<[u32; 3]>) -> Operand {
        self.builtin(f, index, block)
    }

    fn approx(&self, f: &mut Function, function: Approx, x: Operand) -> Operand;

    /// Emits an operation on floats, where these options call for something other than LLVM's own instruction.
    fn float_op(&self, _: &mut Function, _: Op<Operand>, _: Math) -> Option<Operand> {
        None
    }

    /// Emits Rust's `as` from a float to an integer of 32 or 64 bits, where the GPU has a better way than LLVM's own.
    fn float_to_int(&self, f: &mut Function, x: Operand, to: Type, signed: bool) -> Option<Operand>;

    /// Emits Rust's `as` from a `rounding` of `x` to an integer of at most 64 bits, where the GPU does both at once.
    fn round_to_int(
        &self,
        _: &mut Function,
        _rounding: Unary,
        _x: Operand,
        _to: Type,
        _signed: bool,
    ) -> Option<Operand> {
        None
    }

    /// Gives the way to emit the instructions on packed integers, if the GPU has them.
    fn packed_arithmetic(&self) -> Option<PackedArithmetic> {
        None
    }

    fn barrier(&self, f: &mut Function, arrival: Arrival);

    /// Emits an [`Effect::Count`](crate::ir::Effect::Count).
    fn count(&self, f: &mut Function, arrival: Arrival, vote: Operand) -> Operand;

    fn warp_barrier(&self, f: &mut Function);

    /// Has LLVM compute a float here, and not where it is next used.
    fn pin(&self, _: &mut Function, _value: Operand) {}

    /// Gives a copy of an `i32` that LLVM knows nothing about, so that all the paths that compute it meet here.
    fn meet(&self, _: &mut Function, value: Operand) -> Operand {
        value
    }

    /// Whether a lane that leaves for the kernel's end stands still until the rest of its warp gets there too.
    fn runs_in_lockstep(&self) -> bool {
        false
    }

    /// Emits an [`Effect::Ballot`](crate::ir::Effect::Ballot).
    fn ballot(&self, f: &mut Function, vote: Operand) -> Operand;

    /// Emits inline PTX or a foreign call, and gives the operands that it writes. Of an operand that it does not read,
    /// only the type matters.
    fn assembly(&self, f: &mut Function, assembly: &Assembly, operands: &[Operand]) -> Vec<Operand>;

    fn fence(&self, f: &mut Function, order: MemoryOrder);

    /// Emits an [`Effect::Shuffle`](crate::ir::Effect::Shuffle) of an `i32`.
    fn shuffle(&self, f: &mut Function, mode: Shuffle, word: Operand, lane: Operand) -> Operand;

    /// Gives every lane the total of a word over the warp, if the GPU has an instruction for that. `op` is associative
    /// and commutative.
    fn reduce_warp(&self, _: &mut Function, _op: Binary, _is_signed: bool, _word: Operand) -> Option<Operand> {
        None
    }

    /// Tells for which operands [`atomic_update`](Self::atomic_update) gives the right result. For the others, the
    /// lowering loops on [`compare_exchange`](Self::compare_exchange).
    fn atomic_support(&self, f: &mut Function, op: AtomicOp, cell: Cell, value: Operand) -> Support;

    /// Emits an atomic update, and gives the old value if it is `wanted`.
    fn atomic_update(
        &self,
        f: &mut Function,
        op: AtomicOp,
        cell: Cell,
        value: Operand,
        wanted: bool,
    ) -> Option<Operand>;

    /// Emits an atomic load, which gives an integer of the cell's size.
    fn atomic_load(&self, f: &mut Function, cell: Cell) -> Operand;

    /// Emits an atomic store of an integer.
    fn atomic_store(&self, f: &mut Function, cell: Cell, value: Operand);

    /// Emits a compare-and-swap of an `i32` or an `i64`, which gives the old value and never fails spuriously.
    fn compare_exchange(&self, f: &mut Function, cell: Cell, expected: Operand, new: Operand) -> Operand;

    /// Whether a pointer into [`Region::Any`] is into [`Region::Local`].
    fn is_local(&self, f: &mut Function, pointer: Operand) -> Operand;

    /// Ends the block, and the thread, without disturbing the others or the device.
    fn end_thread(&self, f: &mut Function);
}

/// Emits an instruction on `i32`s.
pub(super) type PackedArithmetic = fn(&mut Function, Packed, &[Operand]) -> Operand;

/// An instruction on the lanes of words. Unless a variant says otherwise, it takes two, and adds a third to its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Packed {
    /// The sum of the lanes' products. The flags tell which operands' lanes are signed.
    Dot(DotLanes, [bool; 2]),
    /// One byte of its only operand, extended. LLVM learns the result's range, but not that it is a byte.
    Byte {
        position: u32,
        is_signed: bool,
    },
    /// The word of the distances between the unsigned bytes of its only two operands.
    ByteDistances,
    SumOfByteDistances,
    /// The distance between two whole words.
    Distance {
        is_signed: bool,
    },
}

/// The lanes that a dot product multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DotLanes {
    /// The four bytes of each operand.
    Bytes,
    /// The two halves of the first operand, and the two low bytes of the second.
    LowPair,
    /// The two halves of the first operand, and the two high bytes of the second.
    HighPair,
}

/// The kind of memory that a pointer is known to point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Region {
    Global,
    /// Constant memory is small, and slow when threads read different places. So other constants are in global memory.
    Constant,
    Shared,
    Local,
    Any,
}

/// The place and the ordering of an atomic access. It is never in local memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub(super) address: Operand,
    pub(super) ty: Scalar,
    pub(super) region: Region,
    pub(super) order: MemoryOrder,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Support {
    Always,
    /// The instruction is right wherever this `i1` is true.
    When(Operand),
    Never,
}
