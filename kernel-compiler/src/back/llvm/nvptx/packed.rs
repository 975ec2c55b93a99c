//! The instructions on packed integers, which every architecture from sm_70 has.

use super::asm::{Asm, Effects};
use crate::back::llvm::{
    target::{DotLanes, Packed},
    text::{Function, Operand, Type},
};

pub(super) fn emit(f: &mut Function, instruction: Packed, operands: [Operand; 3]) -> Operand {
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
        Packed::ByteDistances => "vabsdiff4.u32.u32.u32".to_owned(),
        Packed::SumOfByteDistances => "vabsdiff4.u32.u32.u32.add".to_owned(),
        Packed::Distance { is_signed } => format!("sad.{}", ty(is_signed)),
    };
    Asm::new(format!("{opcode} $0, $1, $2, $3;"), Effects::None).compute(f, Type::I32, &operands)
}
