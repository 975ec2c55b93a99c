//! Values and pure operations as Rust expressions, with the results that `Op::evaluate` gives.

use std::fmt;

use crate::ir::{Approx, Binary, Compare, Const, Kernel, Op, Scalar, Unary, Value};

/// A variable or a constant, written so that it can stand anywhere in an expression.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub(super) ty: Scalar,
    value: Value,
    constant: Option<Const>,
    /// Whether a subnormal reads as zero.
    is_flushed: bool,
}

impl Operand {
    pub(super) fn new(kernel: &Kernel, value: Value) -> Self {
        Self { ty: kernel.ty(value), value, constant: kernel.as_const(value), is_flushed: false }
    }

    /// Its bits as a `u128`.
    pub(super) fn bits(self) -> String {
        if self.ty.is_unsigned() { format!("{self} as u128") } else { format!("Scalar::widen({self})") }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ty = type_name(self.ty);
        match self.constant {
            _ if self.is_flushed => write!(f, "flush({})", Self { is_flushed: false, ..*self }),
            None => write!(f, "v{}", self.value.into_raw().into_u32()),
            Some(_) if self.ty == Scalar::Ptr => f.write_str("NULL"),
            Some(constant) if self.ty == Scalar::Bool => write!(f, "{}", constant.is_true()),
            // With no point in it, clippy does not take it for an imprecise pi. A call would cost rustc more.
            Some(constant) if let Some(literal) = float_literal(constant) => write!(f, "({literal}{ty})"),
            Some(constant) if self.ty.is_float() => write!(f, "{ty}::from_bits({})", constant.bits()),
            Some(constant) if self.ty.is_signed() && constant.to_i128() < 0 => {
                write!(f, "({}{ty})", constant.to_i128())
            }
            Some(constant) => write!(f, "{}{ty}", constant.bits()),
        }
    }
}

/// Such as `-125e-2`, for a finite `f32` or `f64`.
fn float_literal(constant: Const) -> Option<String> {
    let shortest = match constant.ty() {
        Scalar::F32 => format!("{:e}", f32::from_bits(constant.bits() as u32)),
        Scalar::F64 => format!("{:e}", f64::from_bits(constant.bits() as u64)),
        _ => return None,
    };
    let (digits, exponent) = shortest.split_once('e')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    Some(format!("{whole}{fraction}e{}", exponent.parse::<i32>().ok()? - fraction.len() as i32))
}

pub(super) fn type_name(ty: Scalar) -> &'static str {
    match ty {
        Scalar::Bool => "bool",
        Scalar::U8 => "u8",
        Scalar::U16 => "u16",
        Scalar::U32 => "u32",
        Scalar::U64 => "u64",
        Scalar::U128 => "u128",
        Scalar::I8 => "i8",
        Scalar::I16 => "i16",
        Scalar::I32 => "i32",
        Scalar::I64 => "i64",
        Scalar::I128 => "i128",
        Scalar::F16 => "f16",
        Scalar::Bf16 => "bf16",
        Scalar::F32 => "f32",
        Scalar::F64 => "f64",
        Scalar::Ptr => "Ptr",
    }
}

/// The same as [`operation`], with `f32` subnormals taken for zero wherever a GPU's `.ftz` does.
pub(super) fn flushing_operation(op: Op<Operand>) -> String {
    if matches!(op, Op::Select { .. } | Op::Bitcast(..)) {
        return operation(op);
    }
    let result = operation(op.map(|operand| Operand { is_flushed: operand.ty == Scalar::F32, ..operand }));
    if op.result_type(|operand| operand.ty) == Scalar::F32 { format!("flush({result})") } else { result }
}

pub(super) fn operation(op: Op<Operand>) -> String {
    match op {
        Op::Unary(op, a) => unary(op, a),
        Op::Binary(op, a, b) => binary(op, a, b),
        // Clippy's `float_cmp` looks into a macro's output.
        Op::Compare(Compare::Eq, a, b) if a.ty.is_float() => format!("equal({a}, {b})"),
        Op::Compare(Compare::Ne, a, b) if a.ty.is_float() => format!("!equal({a}, {b})"),
        Op::Compare(op, a, b) => format!("{a} {} {b}", comparison(op)),
        Op::Fma(a, b, c) => format!("fma_{}({a}, {b}, {c})", type_name(a.ty)),
        Op::Select { cond, then, otherwise } => format!("if {cond} {{ {then} }} else {{ {otherwise} }}"),
        Op::Convert(to, a) if to.is_half() => format!("{}::from_f32({a})", type_name(to)),
        Op::Convert(_, a) if a.ty.is_half() => format!("{a}.to_f32()"),
        Op::Convert(to, a) if a.ty == Scalar::Bool => format!("{a} as u8 as {}", type_name(to)),
        Op::Convert(to, a) => format!("{a} as {}", type_name(to)),
        Op::Bitcast(to, a) => {
            let bits = if a.ty.is_float() { format!("{a}.to_bits()") } else { a.to_string() };
            if to.is_float() {
                format!("{}::from_bits({bits} as {})", type_name(to), type_name(to.to_unsigned()))
            } else {
                format!("{bits} as {}", type_name(to))
            }
        }
        Op::Offset { base, index, stride } => format!("offset({base}, {index} as isize, {stride})"),
    }
}

fn unary(op: Unary, a: Operand) -> String {
    let call = |method| format!("{a}.{method}()");
    let count = |method| format!("{a}.{method}() as {}", type_name(a.ty));
    match op {
        Unary::Neg => format!("-{a}"),
        Unary::Not => format!("!{a}"),
        Unary::CountOnes => count("count_ones"),
        Unary::LeadingZeros => count("leading_zeros"),
        Unary::TrailingZeros => count("trailing_zeros"),
        Unary::ReverseBits => call("reverse_bits"),
        Unary::SwapBytes => call("swap_bytes"),
        Unary::Abs if a.ty.is_half() => format!("{a}.copysign({}::ONE)", type_name(a.ty)),
        Unary::Abs => call("abs"),
        Unary::Sqrt | Unary::Approx(Approx::Sqrt) => call("sqrt"),
        Unary::Floor => call("floor"),
        Unary::Ceil => call("ceil"),
        Unary::Trunc => call("trunc"),
        Unary::RoundTiesEven => call("round_ties_even"),
        Unary::Approx(Approx::Exp2) => call("exp2"),
        Unary::Approx(Approx::Log2) => call("log2"),
        Unary::Approx(Approx::Sin) => call("sin"),
        Unary::Approx(Approx::Cos) => call("cos"),
        Unary::Approx(Approx::RecipSeed) if a.ty == Scalar::F64 => format!("high_word({a}.recip())"),
        Unary::Approx(Approx::RecipSeed) => call("recip"),
        Unary::Approx(Approx::RsqrtSeed) if a.ty == Scalar::F64 => format!("high_word({a}.sqrt().recip())"),
        Unary::Approx(Approx::RsqrtSeed | Approx::Rsqrt) => format!("rsqrt_{}({a})", type_name(a.ty)),
    }
}

/// Integer arithmetic is always a `wrapping_` method: an operator would follow the user's overflow checks, and fail
/// their build where rustc can see that it overflows or divides by zero, even behind a check.
fn binary(op: Binary, a: Operand, b: Operand) -> String {
    let infix = |symbol| format!("{a} {symbol} {b}");
    let wrapping = |name| format!("{a}.wrapping_{name}({b})");
    let arithmetic = |symbol, name| if a.ty.is_float() { infix(symbol) } else { wrapping(name) };
    let pick = |symbol, name| match a.ty.is_float() {
        true => format!("{name}_{}({a}, {b})", type_name(a.ty)),
        false => format!("if {a} {symbol} {b} {{ {a} }} else {{ {b} }}"),
    };
    match op {
        Binary::Add(_) => arithmetic("+", "add"),
        Binary::Sub(_) => arithmetic("-", "sub"),
        Binary::Mul(_) => arithmetic("*", "mul"),
        Binary::Div => arithmetic("/", "div"),
        Binary::Rem => wrapping("rem"),
        Binary::And => infix("&"),
        Binary::Or => infix("|"),
        Binary::Xor => infix("^"),
        Binary::Shl => wrapping("shl"),
        Binary::Shr => wrapping("shr"),
        Binary::Min => pick("<", "min"),
        Binary::Max => pick(">", "max"),
    }
}

fn comparison(op: Compare) -> &'static str {
    match op {
        Compare::Eq => "==",
        Compare::Ne => "!=",
        Compare::Lt => "<",
        Compare::Le => "<=",
        Compare::Gt => ">",
        Compare::Ge => ">=",
    }
}

#[test]
fn a_float_literal_has_the_bits_of_its_constant() {
    let mut rng = fastrand::Rng::with_seed(3);
    for bits in [0, 1, 1 << 31, 0x7f7f_ffff, 0x7f80_0000].into_iter().chain((0..2000).map(|_| rng.u32(..))) {
        let parsed = float_literal(Const::new(Scalar::F32, bits.into())).map(|it| it.parse::<f32>().unwrap().to_bits());
        assert_eq!(parsed, f32::from_bits(bits).is_finite().then_some(bits));
    }
}
