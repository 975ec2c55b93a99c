//! The target that treats the host as a GPU that runs one thread at a time.

use std::sync::Once;

use llvm_sys::target as ffi;

use crate::{
    analysis::uniformity::Arrival,
    back::llvm::{
        target::{Cell, PackedArithmetic, Region, Support, Target},
        text::{Function, Operand, Type},
    },
    ir::{Approx, Assembly, AtomicOp, Builtin, MemoryOrder, Options, Shuffle},
};

pub(super) struct Host;

/// The global that holds the thread's index, its block's index, the block's size and the grid's.
pub(super) const POSITION: &str = "position";

/// Registers this machine's code generator. `initialize_native` would need llvm-sys's C shim, which we do not build.
pub(super) fn initialise() {
    static ONCE: Once = Once::new();
    // SAFETY: these only add to LLVM's registry of targets, once.
    ONCE.call_once(|| unsafe {
        #[cfg(target_arch = "x86_64")]
        {
            ffi::LLVMInitializeX86TargetInfo();
            ffi::LLVMInitializeX86Target();
            ffi::LLVMInitializeX86TargetMC();
            ffi::LLVMInitializeX86AsmPrinter();
        }
        #[cfg(target_arch = "aarch64")]
        {
            ffi::LLVMInitializeAArch64TargetInfo();
            ffi::LLVMInitializeAArch64Target();
            ffi::LLVMInitializeAArch64TargetMC();
            ffi::LLVMInitializeAArch64AsmPrinter();
        }
    });
}

impl Target for Host {
    fn calling_convention(&self) -> &'static str {
        "ccc"
    }

    /// A CPU treats these address spaces alike, but the lowering has to cast between them as it does for a GPU.
    fn pointer(&self, region: Region) -> Type {
        Type::Ptr(match region {
            Region::Global | Region::Constant => 1,
            Region::Shared => 3,
            Region::Local | Region::Any => 0,
        })
    }

    fn apply_options(&self, _: &mut Function, _: &Options) {}

    fn builtin(&self, f: &mut Function, builtin: Builtin, _: Option<[u32; 3]>) -> Operand {
        let (row, axis) = match builtin {
            Builtin::ThreadIdx(axis) => (0, axis),
            Builtin::BlockIdx(axis) => (1, axis),
            Builtin::BlockDim(axis) => (2, axis),
            Builtin::GridDim(axis) => (3, axis),
            // A thread runs alone, so it is a warp of its own.
            Builtin::Lane | Builtin::Sm | Builtin::Vendor => return Type::I32.constant(0u32),
            Builtin::WarpSize => return Type::I32.constant(1u32),
        };
        let address = format!("getelementptr ([3 x i32], ptr @{POSITION}, i64 {row}, i64 {})", axis as usize);
        f.compute(Type::I32, format_args!("load i32, ptr {address}"))
    }

    fn approx(&self, f: &mut Function, function: Approx, x: Operand) -> Operand {
        let divisor = match function {
            Approx::Exp2 => return f.overloaded("exp2", &[x]),
            Approx::Sqrt => return f.overloaded("sqrt", &[x]),
            Approx::Log2 => return f.overloaded("log2", &[x]),
            Approx::Sin => return f.overloaded("sin", &[x]),
            Approx::Cos => return f.overloaded("cos", &[x]),
            Approx::RecipSeed => x,
            Approx::RsqrtSeed | Approx::Rsqrt => f.overloaded("sqrt", &[x]),
        };
        let one = f.cast("uitofp", Type::I32.constant(1u8), x.ty);
        f.binary("fdiv", one, divisor)
    }

    fn float_to_int(&self, _: &mut Function, _: Operand, _: Type, _: bool) -> Option<Operand> {
        None
    }

    fn packed_arithmetic(&self) -> Option<PackedArithmetic> {
        Some(super::packed::emit)
    }

    fn barrier(&self, _: &mut Function, _: Arrival) {}

    fn warp_barrier(&self, _: &mut Function) {}

    fn count(&self, f: &mut Function, _: Arrival, vote: Operand) -> Operand {
        f.resize(vote, Type::I32)
    }

    fn ballot(&self, f: &mut Function, vote: Operand) -> Operand {
        f.resize(vote, Type::I64)
    }

    fn assembly(&self, _: &mut Function, _: &Assembly, _: &[Operand]) -> Vec<Operand> {
        unreachable!("only a GPU runs PTX")
    }

    fn fence(&self, _: &mut Function, _: MemoryOrder) {}

    fn shuffle(&self, _: &mut Function, _: Shuffle, word: Operand, _: Operand) -> Operand {
        word
    }

    fn atomic_support(&self, _: &mut Function, _: AtomicOp, _: Cell, _: Operand) -> Support {
        Support::Never
    }

    fn atomic_update(&self, _: &mut Function, op: AtomicOp, _: Cell, _: Operand, _: bool) -> Option<Operand> {
        unreachable!("{op:?} is never supported")
    }

    fn atomic_load(&self, f: &mut Function, cell: Cell) -> Operand {
        f.load(Type::Int(cell.ty.bits()), cell.address, 1)
    }

    fn atomic_store(&self, f: &mut Function, cell: Cell, value: Operand) {
        f.store(cell.address, value, 1);
    }

    fn compare_exchange(&self, f: &mut Function, cell: Cell, expected: Operand, new: Operand) -> Operand {
        let old = f.load(new.ty, cell.address, 1);
        let is_expected = f.compare("icmp eq", old, expected);
        let stored = f.select(is_expected, new, old);
        f.store(cell.address, stored, 1);
        old
    }

    /// Always false: with one thread, an atomic does the same in every kind of memory.
    fn is_local(&self, _: &mut Function, _: Operand) -> Operand {
        Type::BOOL.constant(false)
    }

    fn end_thread(&self, f: &mut Function) {
        f.run(format_args!("ret void"));
    }
}
