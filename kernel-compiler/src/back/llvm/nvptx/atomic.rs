//! Atomics, as inline PTX: LLVM's own instructions lose their order or their scope in some versions.

use super::{
    Nvptx,
    asm::{Asm, Effects},
};
use crate::{
    back::llvm::{
        target::{Cell, Region, Support},
        text::{Function, Operand, Type},
    },
    ir::{AtomicOp, MemoryOrder, Scalar, Sm},
};

/// 2^-101. Adding an `f32` this large absorbs any subnormal, and its sum with another is zero or normal.
const CLEAR_OF_SUBNORMALS: f32 = f32::MIN_POSITIVE * (1 << 25) as f32;

/// The table of updates: the instruction for each one that has one. The rest loop on a compare-and-swap.
pub fn atomic_instruction(op: AtomicOp, ty: Scalar, architecture: Sm) -> Option<String> {
    let (bits, sign) = (ty.bits(), if ty.is_signed() { 's' } else { 'u' });
    Some(match op {
        AtomicOp::Add if ty == Scalar::F16 => "add.noftz.f16".to_owned(),
        AtomicOp::Add if ty == Scalar::Bf16 && architecture >= Sm::HOPPER => "add.noftz.bf16".to_owned(),
        _ if bits < 32 => return None,
        AtomicOp::Swap => format!("exch.b{bits}"),
        AtomicOp::Add if ty.is_float() => format!("add.f{bits}"),
        _ if ty.is_float() => return None,
        AtomicOp::Add => format!("add.u{bits}"),
        AtomicOp::And => format!("and.b{bits}"),
        AtomicOp::Or => format!("or.b{bits}"),
        AtomicOp::Xor => format!("xor.b{bits}"),
        AtomicOp::Min => format!("min.{sign}{bits}"),
        AtomicOp::Max => format!("max.{sign}{bits}"),
        AtomicOp::Inc if bits == 32 => "inc.u32".to_owned(),
        AtomicOp::Dec if bits == 32 => "dec.u32".to_owned(),
        AtomicOp::Inc | AtomicOp::Dec | AtomicOp::NanMin | AtomicOp::NanMax => return None,
    })
}

impl Nvptx {
    pub(super) fn support(&self, f: &mut Function, op: AtomicOp, cell: Cell, value: Operand) -> Support {
        match atomic_instruction(op, cell.ty, self.architecture) {
            None => Support::Never,
            // In global memory, the instruction flushes subnormal operands and results to zero.
            Some(_) if op == AtomicOp::Add && cell.ty == Scalar::F32 && cell.region != Region::Shared && !self.ftz => {
                let magnitude = f.overloaded("fabs", &[value]);
                Support::When(f.compare("fcmp uge", magnitude, Type::Float.constant(CLEAR_OF_SUBNORMALS.to_bits())))
            }
            Some(_) => Support::Always,
        }
    }

    pub(super) fn update(
        &self,
        f: &mut Function,
        op: AtomicOp,
        cell: Cell,
        value: Operand,
        wanted: bool,
    ) -> Option<Operand> {
        if cell.ty == Scalar::F16 {
            self.require_version(63);
        }
        let instruction = atomic_instruction(op, cell.ty, self.architecture).expect("it is supported");
        let (operation, args) = (format!("{}.{instruction}", qualifiers(cell)), [cell.address, value]);
        // `red` does not wait for the old value, so it cannot acquire.
        if !wanted && op != AtomicOp::Swap && matches!(cell.order, MemoryOrder::Relaxed | MemoryOrder::Release) {
            Asm::new(format!("red{operation} [$0], $1;"), Effects::Memory).run(f, &args);
            return None;
        }
        fence_if_sequential(f, cell);
        let old = Asm::new(format!("atom{operation} $0, [$1], $2;"), Effects::Memory).compute(f, value.ty, &args);
        wanted.then_some(old)
    }
}

pub(super) fn load(f: &mut Function, cell: Cell) -> Operand {
    fence_if_sequential(f, cell);
    let order = if cell.order == MemoryOrder::SeqCst { MemoryOrder::Acquire } else { cell.order };
    let (bits, qualifiers) = (cell.ty.bits(), qualifiers(Cell { order, ..cell }));
    let load = Asm::new(format!("ld{qualifiers}.u{bits} $0, [$1];"), Effects::Memory);
    // The narrowest register has 16 bits.
    let loaded = load.compute(f, Type::Int(bits.max(16)), &[cell.address]);
    f.resize(loaded, Type::Int(bits))
}

pub(super) fn store(f: &mut Function, cell: Cell, value: Operand) {
    // The fence releases too.
    fence_if_sequential(f, cell);
    let order = if cell.order == MemoryOrder::SeqCst { MemoryOrder::Relaxed } else { cell.order };
    let (bits, qualifiers) = (cell.ty.bits(), qualifiers(Cell { order, ..cell }));
    let value = f.resize(value, Type::Int(bits.max(16)));
    Asm::new(format!("st{qualifiers}.u{bits} [$0], $1;"), Effects::Memory).run(f, &[cell.address, value]);
}

pub(super) fn fence(f: &mut Function, order: MemoryOrder) {
    let instruction = if order == MemoryOrder::SeqCst { "fence.sc.gpu;" } else { "fence.acq_rel.gpu;" };
    Asm::new(instruction, Effects::Memory).run(f, &[]);
}

pub(super) fn compare_exchange(f: &mut Function, cell: Cell, expected: Operand, new: Operand) -> Operand {
    fence_if_sequential(f, cell);
    let template = format!("atom{}.cas.b{} $0, [$1], $2, $3;", qualifiers(cell), new.ty.bits());
    Asm::new(template, Effects::Memory).compute(f, new.ty, &[cell.address, expected, new])
}

/// Emits the fence that a `SeqCst` access needs, since no PTX access is sequentially consistent by itself.
fn fence_if_sequential(f: &mut Function, cell: Cell) {
    if cell.order == MemoryOrder::SeqCst {
        Asm::new(format!("fence.sc{};", scope(cell)), Effects::Memory).run(f, &[]);
    }
}

/// Writes an atomic instruction's order, scope and state space.
fn qualifiers(cell: Cell) -> String {
    let order = match cell.order {
        MemoryOrder::Relaxed => ".relaxed",
        MemoryOrder::Release => ".release",
        MemoryOrder::Acquire => ".acquire",
        MemoryOrder::AcqRel | MemoryOrder::SeqCst => ".acq_rel",
    };
    let space = match cell.region {
        Region::Global => ".global",
        Region::Shared => ".shared",
        Region::Constant | Region::Local | Region::Any => "",
    };
    format!("{order}{}{space}", scope(cell))
}

fn scope(cell: Cell) -> &'static str {
    if cell.region == Region::Shared { ".cta" } else { ".gpu" }
}
