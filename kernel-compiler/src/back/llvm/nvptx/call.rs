//! Calls of functions that another module defines.

use super::asm::pure_attributes;
use crate::{
    back::llvm::text::{Function, Operand, list},
    ir::{Assembly, AssemblyReach, Direction, Scalar},
};

/// Emits a call of a linked function, for [`Target::assembly`](crate::back::llvm::target::Target::assembly).
pub(super) fn foreign(f: &mut Function, symbol: &str, assembly: &Assembly, operands: &[Operand]) -> Vec<Operand> {
    let (mut types, mut args, mut result) = (Vec::new(), Vec::new(), None);
    for (&(direction, scalar), operand) in assembly.operands.iter().zip(operands) {
        // C passes what is narrower than an `int` as one.
        let extension = match scalar {
            Scalar::Bool | Scalar::U8 | Scalar::U16 => "zeroext",
            Scalar::I8 | Scalar::I16 => "signext",
            _ => "",
        };
        if direction == Direction::In {
            types.push(format!("{} {extension}", operand.ty));
            args.push(format!("{} {extension} {}", operand.ty, operand.bare()));
        } else {
            result = Some((operand.ty, extension));
        }
    }
    let returned = result.map_or("void".to_owned(), |(ty, extension)| format!("{extension} {ty}"));
    let attributes = if assembly.reach == AssemblyReach::Pure { pure_attributes(f) } else { "nounwind convergent" };
    f.add_item(format!("declare {returned} @{symbol}({}) {attributes}", list(types)));
    let call = format_args!("call {returned} @{symbol}({}) nobuiltin", list(args));
    match result {
        Some((ty, _)) => vec![f.compute(ty, call)],
        None => {
            f.run(call);
            Vec::new()
        }
    }
}
