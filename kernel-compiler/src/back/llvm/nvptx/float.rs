//! Float instructions that LLVM does not choose by itself.

use super::asm::{Asm, Effects};
use crate::{
    back::llvm::text::{Function, Operand, Type, float_test, list},
    ir::{Approx, Binary, Math, Op, Unary},
};

pub(super) fn approx(f: &mut Function, function: Approx, x: Operand) -> Operand {
    let name = match function {
        Approx::Exp2 => "ex2.approx.ftz",
        Approx::Sqrt => "sqrt.approx.ftz",
        Approx::Log2 => "lg2.approx.ftz",
        Approx::Sin => "sin.approx.ftz",
        Approx::Cos => "cos.approx.ftz",
        Approx::RecipSeed => "rcp.approx.ftz",
        Approx::RsqrtSeed => "rsqrt.approx.ftz",
        Approx::Rsqrt => "rsqrt.approx",
    };
    instruction(f, name, &[x])
}

/// Emits the instruction that nvcc selects under these math options, where that is not LLVM's choice.
pub(super) fn special(f: &mut Function, op: Op<Operand>, math: Math) -> Option<Operand> {
    let ftz = if math.ftz { ".ftz" } else { "" };
    Some(match op {
        Op::Binary(Binary::Div, a, b) if a.ty == Type::Float && !math.prec_div => {
            let kind = if math.fast_functions { "approx" } else { "full" };
            instruction(f, &format!("div.{kind}{ftz}"), &[a, b])
        }
        Op::Unary(Unary::Sqrt, a) if a.ty == Type::Float && !math.prec_sqrt => {
            instruction(f, &format!("sqrt.approx{ftz}"), &[a])
        }
        Op::Unary(Unary::Approx(Approx::Rsqrt), a) if a.ty == Type::Float && math.ftz => {
            approx(f, Approx::RsqrtSeed, a)
        }
        _ if math.ftz => return unflushed_half(f, op),
        _ => return None,
    })
}

/// Emits an `f16` operation that keeps subnormals. LLVM would flush them with `f32`'s, and lose all below 0.00006.
fn unflushed_half(f: &mut Function, op: Op<Operand>) -> Option<Operand> {
    Some(match op {
        Op::Binary(Binary::Add(_), a, b) if a.ty == Type::Half => instruction(f, "add.rn", &[a, b]),
        Op::Binary(Binary::Sub(_), a, b) if a.ty == Type::Half => instruction(f, "sub.rn", &[a, b]),
        Op::Binary(Binary::Mul(_), a, b) if a.ty == Type::Half => instruction(f, "mul.rn", &[a, b]),
        Op::Fma(a, b, c) if a.ty == Type::Half => instruction(f, "fma.rn", &[a, b, c]),
        Op::Unary(Unary::Neg, a) if a.ty == Type::Half => instruction(f, "neg", &[a]),
        Op::Unary(Unary::Abs, a) if a.ty == Type::Half => {
            Asm::new("and.b16 $0, $1, 32767;", Effects::None).compute(f, a.ty, &[a])
        }
        Op::Compare(test, a, b) if a.ty == Type::Half => {
            let [a, b] = [a, b].map(|x| Asm::new("cvt.f32.f16 $0, $1;", Effects::None).compute(f, Type::Float, &[x]));
            f.compare(float_test(test), a, b)
        }
        // It must not narrow `f32` arithmetic between two conversions, either.
        Op::Convert(_, a) if a.ty == Type::Half => {
            Asm::new("cvt.f32.f16 $0, $1;", Effects::None).compute(f, Type::Float, &[a])
        }
        _ => return None,
    })
}

/// Emits `rounding` and then Rust's `as` to an integer of at most 64 bits, unless that operation is no rounding.
pub(super) fn to_int(
    f: &mut Function,
    rounding: Unary,
    x: Operand,
    to: Type,
    signed: bool,
    ftz: bool,
) -> Option<Operand> {
    let ftz = if ftz && x.ty == Type::Float { ".ftz" } else { "" };
    let mode = match rounding {
        Unary::Trunc => "rzi".to_owned(),
        Unary::RoundTiesEven => "rni".to_owned(),
        Unary::Floor => format!("rmi{ftz}"),
        Unary::Ceil => format!("rpi{ftz}"),
        _ => return None,
    };
    let instruction = format!("cvt.{mode}.{}{}.{} $0, $1;", if signed { 's' } else { 'u' }, to.bits(), x.ty.suffix());
    let register = Asm::new(instruction, Effects::None).compute(f, Type::Int(to.bits().max(32)), &[x]);
    let converted = f.resize(register, to);
    // `cvt` always saturates, but turns NaN into 0 only if neither type has 64 bits.
    if x.ty == Type::Float && to != Type::I64 {
        return Some(converted);
    }
    let is_nan = f.compare("fcmp uno", x, x);
    Some(f.select(is_nan, to.constant(0u8), converted))
}

/// Emits a PTX instruction whose result has the type of its operands.
pub(super) fn instruction(f: &mut Function, name: &str, args: &[Operand]) -> Operand {
    let operands = list((0..=args.len()).map(|number| format!("${number}")));
    Asm::new(format!("{name}.{} {operands};", args[0].ty.suffix()), Effects::None).compute(f, args[0].ty, args)
}
