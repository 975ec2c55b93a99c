//! Atomics, as LLVM's own instructions.
//!
//! A kernel can be given the host's memory, where some of the GPU's instructions do nothing. So we promise LLVM nothing
//! about the kind of memory, and it loops on a compare-and-swap wherever an instruction might fail.

use crate::{
    back::llvm::{
        target::{Cell, Region},
        text::{Function, Operand, Type},
    },
    ir::{AtomicOp, MemoryOrder, Scalar},
};

const DEVICE: &str = "syncscope(\"agent\")";
pub(super) const BLOCK: &str = "syncscope(\"workgroup\")";

/// Finds the update's name in `atomicrmw`, if LLVM has one with our meaning.
pub(super) fn operation(op: AtomicOp, ty: Scalar) -> Option<&'static str> {
    Some(match op {
        _ if ty.bits() < 32 => return None,
        AtomicOp::Swap => "xchg",
        AtomicOp::Add if ty.is_float() => "fadd",
        _ if ty.is_float() => return None,
        AtomicOp::Add => "add",
        AtomicOp::And => "and",
        AtomicOp::Or => "or",
        AtomicOp::Xor => "xor",
        AtomicOp::Min if ty.is_signed() => "min",
        AtomicOp::Max if ty.is_signed() => "max",
        AtomicOp::Min => "umin",
        AtomicOp::Max => "umax",
        AtomicOp::Inc => "uinc_wrap",
        AtomicOp::Dec => "udec_wrap",
        AtomicOp::NanMin | AtomicOp::NanMax => return None,
    })
}

pub(super) fn update(f: &mut Function, op: AtomicOp, cell: Cell, value: Operand) -> Operand {
    let (name, address) = (operation(op, cell.ty).expect("it is supported"), cell.address);
    f.compute(value.ty, format_args!("atomicrmw {name} {address}, {value} {}", qualifiers(cell, "")))
}

pub(super) fn load(f: &mut Function, cell: Cell) -> Operand {
    let ty = Type::Int(cell.ty.bits());
    f.compute(ty, format_args!("load atomic {ty}, {} {}", cell.address, qualifiers(cell, "")))
}

pub(super) fn store(f: &mut Function, cell: Cell, value: Operand) {
    f.run(format_args!("store atomic {value}, {} {}", cell.address, qualifiers(cell, "")));
}

pub(super) fn compare_exchange(f: &mut Function, cell: Cell, expected: Operand, new: Operand) -> Operand {
    let on_failure = match cell.order {
        MemoryOrder::Relaxed | MemoryOrder::Release => MemoryOrder::Relaxed,
        MemoryOrder::Acquire | MemoryOrder::AcqRel => MemoryOrder::Acquire,
        MemoryOrder::SeqCst => MemoryOrder::SeqCst,
    };
    let qualifiers = qualifiers(cell, ordering(on_failure));
    // Only its name is used, since a `Type` is never a struct.
    let pair = f.compute(new.ty, format_args!("cmpxchg {}, {expected}, {new} {qualifiers}", cell.address)).bare();
    f.compute(new.ty, format_args!("extractvalue {{ {}, i1 }} {pair}, 0", new.ty))
}

pub(super) fn fence(f: &mut Function, order: MemoryOrder) {
    f.run(format_args!("fence {DEVICE} {}", ordering(order)));
}

/// Writes the scope, the orderings and the alignment that follow an atomic instruction's operands.
fn qualifiers(cell: Cell, on_failure: &str) -> String {
    let scope = if cell.region == Region::Shared { BLOCK } else { DEVICE };
    format!("{scope} {} {on_failure}, align {}", ordering(cell.order), cell.ty.size())
}

fn ordering(order: MemoryOrder) -> &'static str {
    match order {
        MemoryOrder::Relaxed => "monotonic",
        MemoryOrder::Release => "release",
        MemoryOrder::Acquire => "acquire",
        MemoryOrder::AcqRel => "acq_rel",
        MemoryOrder::SeqCst => "seq_cst",
    }
}
