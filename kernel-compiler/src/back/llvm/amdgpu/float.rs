//! Float instructions that LLVM does not choose by itself.

use std::f32::consts::TAU;

use crate::{
    back::llvm::{
        lower::fused_bf16,
        text::{Function, Operand, Type},
    },
    ir::{Approx, Binary, Math, Op, Unary},
};

/// Emits an approximation. On `f32`, these instructions flush a subnormal to zero.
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

fn float(number: f32) -> Operand {
    Type::Float.constant(number.to_bits())
}
