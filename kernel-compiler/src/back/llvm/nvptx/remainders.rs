//! Keeps loop strength reduction away from remainders.
//!
//! LLVM takes `i % 3` for `i - 3 * (i / 3)`. In an address within a loop it then widens that to the pointer's 64 bits,
//! where the division takes six times the instructions. It cannot see through a `freeze`, which costs nothing. The
//! optimiser would remove one, so they are added after it.

use inkwell::{module::Module, values::AsValueRef};
use llvm_sys::{LLVMOpcode, core as ffi};

pub(super) fn freeze(module: &Module<'_>) {
    let builder = module.get_context().create_builder();
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    for instruction in Vec::from_iter(blocks.flat_map(|block| block.get_instructions())) {
        let value = instruction.as_value_ref();
        // SAFETY: the instruction is live, and the opcodes of binary operators are all in the enum.
        let is_remainder = unsafe {
            !ffi::LLVMIsABinaryOperator(value).is_null() && ffi::LLVMGetInstructionOpcode(value) == LLVMOpcode::LLVMURem
        };
        if is_remainder {
            builder.position_before(&instruction.get_next_instruction().expect("a terminator follows"));
            // SAFETY: the builder stands after the remainder, and before all its uses. Replacing those changes the
            // operand of the `freeze` too, which is then put back.
            unsafe {
                let frozen = ffi::LLVMBuildFreeze(builder.as_mut_ptr(), value, c"".as_ptr());
                ffi::LLVMReplaceAllUsesWith(value, frozen);
                ffi::LLVMSetOperand(frozen, 0, value);
            }
        }
    }
}
