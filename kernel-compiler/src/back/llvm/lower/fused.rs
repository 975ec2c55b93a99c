//! A fused multiply-add of `bf16`s, for a GPU that has no instruction for it.

use crate::back::llvm::text::{Function, Operand, Type};

/// Emits `a * b + c`, rounded once. LLVM would round to `f32` first. Here the product is exact, and an inexact sum gets
/// an odd last bit, so that it rounds to a `bf16` as the exact one would.
pub(in crate::back::llvm) fn fused_bf16(f: &mut Function, operands: [Operand; 3]) -> Operand {
    let [a, b, c] = operands.map(|operand| f.cast("fpext", operand, Type::Double));
    let product = f.binary("fmul", a, b);
    let sum = f.binary("fadd", product, c);
    let of_c = f.binary("fsub", sum, product);
    let of_product = f.binary("fsub", sum, of_c);
    let [left, right] = [(product, of_product), (c, of_c)].map(|(whole, part)| f.binary("fsub", whole, part));
    let lost = f.binary("fadd", left, right);

    let is_inexact = f.compare("fcmp one", lost, Type::Double.constant(0u8));
    let [bits, lost] = [sum, lost].map(|number| f.bits_of(number));
    let signs = f.binary("xor", bits, lost);
    let is_too_large = f.binary("lshr", signs, Type::I64.constant(63u8));
    let truncated = f.binary("sub", bits, is_too_large);
    let odd = f.binary("or", truncated, Type::I64.constant(1u8));
    let bits = f.select(is_inexact, odd, bits);
    let sum = f.cast("bitcast", bits, Type::Double);
    f.cast("fptrunc", sum, Type::BFloat)
}
