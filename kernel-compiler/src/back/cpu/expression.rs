//! Values and pure operations as Rust expressions, with the results that `Op::evaluate` gives.

use std::fmt;

use crate::ir::{Compare, Const, Declaration, Kernel, Op, Scalar, Value};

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

    /// Writes an expression for the operand's bits, as a `u128`.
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

/// Writes a finite `f32` or `f64` without a decimal point, as in `-125e-2`.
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
    if ty == Scalar::Ptr { "Ptr" } else { ty.name() }
}

/// Writes an [`operation`] that flushes `f32` subnormals to zero wherever a GPU's `.ftz` does.
pub(super) fn flushing_operation(op: Op<Operand>) -> String {
    if matches!(op, Op::Select { .. } | Op::Bitcast(..)) {
        return operation(op);
    }
    let result = operation(op.map(|operand| Operand { is_flushed: operand.ty == Scalar::F32, ..operand }));
    if op.result_type(|operand| operand.ty) == Scalar::F32 { format!("flush({result})") } else { result }
}

pub(super) fn operation(op: Op<Operand>) -> String {
    match op {
        Op::Unary(op, a) => instantiate(op.declaration(), &[a]),
        Op::Binary(op, a, b) => instantiate(op.declaration(), &[a, b]),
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

/// Writes a declared operation's meaning, with these operands and their type in place of the names that it uses.
fn instantiate(declaration: &Declaration, operands: &[Operand]) -> String {
    let ty = operands[0].ty;
    let meaning = declaration.rust_expression(ty).expect("the kernel is verified");
    let is_separator = |c: char| c != '_' && !c.is_ascii_alphanumeric();
    let mut code = String::new();
    for piece in meaning.split_inclusive(is_separator) {
        let (word, separator) = piece.split_at(piece.trim_end_matches(is_separator).len());
        match declaration.operands.iter().position(|&(name, _)| name == word) {
            Some(position) => code += &operands[position].to_string(),
            None if word == "T" => code += type_name(ty),
            None => code += word,
        }
        code += separator;
    }
    code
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
