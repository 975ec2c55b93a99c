//! The instructions on packed integers, which every architecture from sm_70 has.

use super::asm::{Asm, Effects};
use crate::back::llvm::{
    target::{DotLanes, Packed},
    text::{Function, Operand, Type},
};

pub(super) fn emit(f: &mut Function, instruction: Packed, operands: &[Operand]) -> Operand {
    let ty = |is_signed| if is_signed { "s32" } else { "u32" };
    let opcode = match instruction {
        Packed::Dot(lanes, [left, right]) => {
            let name = match lanes {
                DotLanes::Bytes => "dp4a",
                DotLanes::LowPair => "dp2a.lo",
                DotLanes::HighPair => "dp2a.hi",
            };
            format!("{name}.{}.{}", ty(left), ty(right))
        }
        Packed::Byte { position, is_signed } => return byte(f, operands[0], position, is_signed),
        Packed::ByteDistances => {
            return compute(f, "vabsdiff4.u32.u32.u32", &[operands[0], operands[1], Type::I32.constant(0u8)]);
        }
        Packed::SumOfByteDistances => "vabsdiff4.u32.u32.u32.add".to_owned(),
        Packed::Distance { is_signed } => format!("sad.{}", ty(is_signed)),
    };
    compute(f, &opcode, operands)
}

fn byte(f: &mut Function, word: Operand, position: u32, is_signed: bool) -> Operand {
    // Each nibble of the selector names a byte of the two operands, or with its high bit set, that byte's sign.
    let (fill, range) = if is_signed { (8 | position, "i32 -128, i32 128") } else { (4, "i32 0, i32 256") };
    let extended =
        compute(f, "prmt.b32", &[word, Type::I32.constant(0u8), Type::I32.constant(0x1110 * fill + position)]);
    let range = f.node(range);
    f.attach("range", range);
    extended
}

fn compute(f: &mut Function, opcode: &str, operands: &[Operand]) -> Operand {
    Asm::new(format!("{opcode} $0, $1, $2, $3;"), Effects::None).compute(f, Type::I32, operands)
}
