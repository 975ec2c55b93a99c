//! Float instructions that LLVM does not choose by itself.

use std::f32::consts::TAU;

use crate::{
    back::llvm::text::{Function, Operand, Type},
    ir::{Approx, Binary, Math, Op, Unary},
};

/// On `f32`, these instructions take a subnormal for zero.
pub(super) fn approx(f: &mut Function, function: Approx, x: Operand) -> Operand {
    let (name, x) = match function {
        Approx::Exp2 => ("amdgcn.exp2", x),
        Approx::Sqrt => ("amdgcn.sqrt", x),
        Approx::Log2 => ("amdgcn.log", x),
        // Both take their angle in turns.
        Approx::Sin => ("amdgcn.sin", f.binary("fmul", x, float(TAU.recip()))),
        Approx::Cos => ("amdgcn.cos", f.binary("fmul", x, float(TAU.recip()))),
        Approx::RecipSeed => ("amdgcn.rcp", x),
        Approx::RsqrtSeed => ("amdgcn.rsq", x),
        Approx::Rsqrt => return rsqrt(f, x),
    };
    f.overloaded(name, &[x])
}

fn rsqrt(f: &mut Function, x: Operand) -> Operand {
    if x.ty == Type::Double {
        let root = f.overloaded("sqrt", &[x]);
        return f.binary("fdiv", Type::Double.constant(1f64.to_bits()), root);
    }
    let is_tiny = f.compare("fcmp olt", x, float(f32::MIN_POSITIVE));
    let [before, after] = [1 << 24, 1 << 12].map(|scale| f.select(is_tiny, float(scale as f32), float(1.0)));
    let scaled = f.binary("fmul", x, before);
    let result = f.overloaded("amdgcn.rsq", &[scaled]);
    f.binary("fmul", result, after)
}

pub(super) fn special(f: &mut Function, op: Op<Operand>, math: Math) -> Option<Operand> {
    let loosely = |f: &mut Function, result| {
        let error = f.node("float 2.5");
        f.attach("fpmath", error);
        result
    };
    Some(match op {
        Op::Binary(Binary::Div, a, b) if a.ty == Type::Float && !math.prec_div && math.fast_functions => {
            let inverse = approx(f, Approx::RecipSeed, b);
            f.binary("fmul", a, inverse)
        }
        Op::Binary(Binary::Div, a, b) if a.ty == Type::Float && !math.prec_div => {
            let quotient = f.binary("fdiv", a, b);
            loosely(f, quotient)
        }
        Op::Unary(Unary::Sqrt, a) if a.ty == Type::Float && !math.prec_sqrt => {
            let root = f.overloaded("sqrt", &[a]);
            loosely(f, root)
        }
        Op::Fma(a, b, c) if a.ty == Type::BFloat => fused_bf16(f, [a, b, c]),
        _ => return None,
    })
}

/// LLVM would round to `f32` first. Here the product is exact, and an inexact sum gets an odd last bit, so that it
/// rounds to a `bf16` as the exact one would.
fn fused_bf16(f: &mut Function, operands: [Operand; 3]) -> Operand {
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

fn float(number: f32) -> Operand {
    Type::Float.constant(number.to_bits())
}
