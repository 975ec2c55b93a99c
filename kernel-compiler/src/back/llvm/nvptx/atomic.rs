//! Atomics, as inline PTX: LLVM's own instructions lose their order or their scope in some versions.

use super::asm::{Asm, Effects};
use crate::{
    back::llvm::{
        target::{Cell, Region, Support},
        text::{Function, Operand, Type},
    },
    ir::{AtomicOp, MemoryOrder},
};

/// 2^-101. Adding an `f32` this large absorbs any subnormal, and its sum with another is zero or normal.
const CLEAR_OF_SUBNORMALS: f32 = f32::MIN_POSITIVE * (1 << 25) as f32;

pub(super) fn support(f: &mut Function, op: AtomicOp, cell: Cell, value: Operand) -> Support {
    match (op, value.ty) {
        // In global memory, the instruction flushes subnormal operands and results to zero.
        (AtomicOp::Add, Type::Float) if cell.region != Region::Shared => {
            let magnitude = f.overloaded("fabs", &[value]);
            Support::When(f.compare("fcmp uge", magnitude, Type::Float.constant(CLEAR_OF_SUBNORMALS.to_bits())))
        }
        (AtomicOp::Add, ty) if ty.bits() >= 32 => Support::Always,
        (AtomicOp::Add, _) => Support::Never,
    }
}

pub(super) fn update(f: &mut Function, op: AtomicOp, cell: Cell, value: Operand, wanted: bool) -> Option<Operand> {
    let name = match op {
        AtomicOp::Add => "add",
    };
    let kind = if value.ty.is_float() { 'f' } else { 'u' };
    let (operation, args) = (format!("{}.{name}.{kind}{}", qualifiers(cell), value.ty.bits()), [cell.address, value]);
    // `red` does not wait for the old value, so it cannot acquire.
    if !wanted && matches!(cell.order, MemoryOrder::Relaxed | MemoryOrder::Release) {
        Asm::new(format!("red{operation} [$0], $1;"), Effects::Memory).run(f, &args);
        return None;
    }
    fence_if_sequential(f, cell);
    let old = Asm::new(format!("atom{operation} $0, [$1], $2;"), Effects::Memory).compute(f, value.ty, &args);
    wanted.then_some(old)
}

pub(super) fn relaxed_load(f: &mut Function, cell: Cell, ty: Type) -> Operand {
    let qualifiers = qualifiers(Cell { order: MemoryOrder::Relaxed, ..cell });
    Asm::new(format!("ld{qualifiers}.b{} $0, [$1];", ty.bits()), Effects::Memory).compute(f, ty, &[cell.address])
}

pub(super) fn compare_exchange(f: &mut Function, cell: Cell, expected: Operand, new: Operand) -> Operand {
    fence_if_sequential(f, cell);
    let template = format!("atom{}.cas.b{} $0, [$1], $2, $3;", qualifiers(cell), new.ty.bits());
    Asm::new(template, Effects::Memory).compute(f, new.ty, &[cell.address, expected, new])
}

/// No PTX access is sequentially consistent by itself.
fn fence_if_sequential(f: &mut Function, cell: Cell) {
    if cell.order == MemoryOrder::SeqCst {
        Asm::new(format!("fence.sc{};", scope(cell)), Effects::Memory).run(f, &[]);
    }
}

/// The order, the scope and the state space.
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
        Region::Local | Region::Any => "",
    };
    format!("{order}{}{space}", scope(cell))
}

fn scope(cell: Cell) -> &'static str {
    if cell.region == Region::Shared { ".cta" } else { ".gpu" }
}
