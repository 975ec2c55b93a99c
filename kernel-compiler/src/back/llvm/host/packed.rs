//! The instructions on packed integers, a lane at a time, so that the host tests how the lowering uses them.

use crate::back::llvm::{
    target::{DotLanes, Packed},
    text::{Function, Operand, Type},
};

pub(super) fn emit(f: &mut Function, instruction: Packed, operands: &[Operand]) -> Operand {
    let [a, b, addend] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(Type::I32.constant(0u8)));
    let terms = match instruction {
        Packed::Dot(lanes, [left, right]) => {
            let (width, first) = match lanes {
                DotLanes::Bytes => (8, 0),
                DotLanes::LowPair => (16, 0),
                DotLanes::HighPair => (16, 2),
            };
            Vec::from_iter((0..32 / width).map(|position| {
                let (a, b) = (lane(f, a, width, position, left), lane(f, b, 8, first + position, right));
                f.binary("mul", a, b)
            }))
        }
        Packed::ByteDistances | Packed::SumOfByteDistances => Vec::from_iter((0..4).map(|position| {
            let [a, b] = [a, b].map(|word| lane(f, word, 8, position, false));
            let (distance, shift) = (distance(f, a, b, false), 8 * position);
            f.binary("shl", distance, Type::I32.constant(if instruction == Packed::ByteDistances { shift } else { 0 }))
        })),
        Packed::Byte { position, is_signed } => vec![lane(f, a, 8, position, is_signed)],
        Packed::Distance { is_signed } => vec![distance(f, a, b, is_signed)],
    };
    terms.into_iter().fold(addend, |sum, term| f.binary("add", sum, term))
}

fn lane(f: &mut Function, word: Operand, width: u32, position: u32, is_signed: bool) -> Operand {
    let shifted = f.binary("lshr", word, Type::I32.constant(width * position));
    let bits = f.resize(shifted, Type::Int(width));
    f.cast(if is_signed { "sext" } else { "zext" }, bits, Type::I32)
}

fn distance(f: &mut Function, a: Operand, b: Operand, is_signed: bool) -> Operand {
    let [high, low] = if is_signed { ["smax", "smin"] } else { ["umax", "umin"] }.map(|it| f.overloaded(it, &[a, b]));
    f.binary("sub", high, low)
}
