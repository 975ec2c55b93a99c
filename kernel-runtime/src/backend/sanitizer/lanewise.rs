//! Fast paths for the common operations, each as one loop over many threads.
//!
//! An operation that has none here is evaluated one thread at a time, by `Op::evaluate`, so a new one needs nothing
//! here.

use std::ops::Range;

use kernel_abi::{
    Arithmetic, Binary, Compare, Expectation, Op, Scalar, Unary,
    program::{Action, Operand},
};

use super::{memory::advance, registers::Registers};
use crate::backend::cpu::ops::{fma_f32, fma_f64, max_f32, max_f64, min_f32, min_f64};

/// An instruction as a loop over lanes. The result of an expectation's loop is whether the expectation fails.
pub(super) struct Lanewise {
    function: Function,
    registers: [u32; 3],
    width: Width,
}

type Function = fn(&mut [u64], [&[u64]; 3], Width);

/// The widths of an operation's types, which let one loop serve every integer type.
#[derive(Clone, Copy)]
struct Width {
    /// The mask of the result's bits.
    mask: u64,
    /// How many high bits an operand does not use. An unsigned operand counts as using all.
    spare: u32,
    /// An operand's width in bits.
    bits: u64,
    /// The stride of an `Op::Offset`.
    stride: u64,
}

/// A [`Function`] that sets each result to this expression of the operands' bits.
macro_rules! each {
    (|$($operand:ident),*; $width:pat_param| $result:expr) => {
        Some::<Function>(|results, [$($operand,)* ..], $width| {
            let (mut lane, count) = (0, results.len());
            $(let $operand = &$operand[..count];)*
            // Not `for`, which costs several calls for each thread in a debug build.
            while lane < count {
                $(let $operand = $operand[lane];)*
                results[lane] = $result;
                lane += 1;
            }
        })
    };
}

macro_rules! signed {
    ($bits:expr, $width:expr) => {
        ($bits << $width.spare) as i64 >> $width.spare
    };
}

/// A [`Function`] for a comparison. `$read` turns an operand's bits into a number with the right order.
macro_rules! comparison {
    ($op:expr, |$bits:ident, $width:pat_param| $read:expr) => {
        comparison!($op, |$bits, $width| $read; Eq == Ne != Lt < Le <= Gt > Ge >=)
    };
    ($op:expr, |$bits:ident, $width:pat_param| $read:expr; $($name:ident $symbol:tt)*) => {
        match $op {
            $(Compare::$name => each!(|a, b; $width| ({ let $bits = a; $read } $symbol { let $bits = b; $read }) as u64),)*
        }
    };
}

macro_rules! float_operations {
    ($name:ident, $ty:ident, $bits:ty, $fma:ident, $min:ident, $max:ident) => {
        #[allow(clippy::unnecessary_cast, reason = "it is needed for one of the two types")]
        fn $name(op: Op<Scalar>) -> Option<Function> {
            match op {
                Op::Unary(Unary::Neg, _) => on_floats!($ty, $bits, |a| -a),
                Op::Unary(Unary::Abs, _) => on_floats!($ty, $bits, |a| a.abs()),
                Op::Unary(Unary::Sqrt, _) => on_floats!($ty, $bits, |a| a.sqrt()),
                Op::Binary(Binary::Add(_), ..) => on_floats!($ty, $bits, |a, b| a + b),
                Op::Binary(Binary::Sub(_), ..) => on_floats!($ty, $bits, |a, b| a - b),
                Op::Binary(Binary::Mul(_), ..) => on_floats!($ty, $bits, |a, b| a * b),
                Op::Binary(Binary::Div, ..) => on_floats!($ty, $bits, |a, b| a / b),
                Op::Binary(Binary::Min, ..) => on_floats!($ty, $bits, |a, b| $min(a, b)),
                Op::Binary(Binary::Max, ..) => on_floats!($ty, $bits, |a, b| $max(a, b)),
                Op::Fma(..) => on_floats!($ty, $bits, |a, b, c| $fma(a, b, c)),
                Op::Compare(op, ..) => comparison!(op, |bits, _| $ty::from_bits(bits as $bits)),
                _ => None,
            }
        }
    };
}

macro_rules! on_floats {
    ($ty:ident, $bits:ty, |$($operand:ident),*| $result:expr) => {
        each!(|$($operand),*; _| {
            $(let $operand = $ty::from_bits($operand as $bits);)*
            $result.to_bits() as u64
        })
    };
}

float_operations!(on_f32, f32, u32, fma_f32, min_f32, max_f32);
float_operations!(on_f64, f64, u64, fma_f64, min_f64, max_f64);

impl Lanewise {
    pub(super) fn of(action: &Action, ftz: bool) -> Option<Self> {
        let mut operands = Vec::new();
        let (function, result, stride) = match *action {
            Action::Compute { op, to } => {
                op.for_each_operand(|operand| operands.push(operand));
                let is_flushed = ftz && operands.iter().chain([&to]).any(|it| it.ty == Scalar::F32);
                let stride = if let Op::Offset { stride, .. } = op { stride } else { 0 };
                (operation(op.map(|operand| operand.ty), is_flushed)?, to.ty, stride)
            }
            Action::Expect(Expectation::NoOverflow(op, a, b)) => {
                operands.extend([a, b]);
                (overflow(op, a.ty.is_signed())?, a.ty, 0)
            }
            _ => return None,
        };
        let types = || operands.iter().map(|operand: &Operand| operand.ty).chain([result]);
        if types().any(|ty| ty.bits() > 64) {
            return None;
        }
        // An offset's index is its second operand.
        let ty = operands[usize::from(matches!(action, Action::Compute { op: Op::Offset { .. }, .. }))].ty;
        let (mask, spare) = (u64::MAX >> (64 - result.bits()), if ty.is_signed() { 64 - ty.bits() } else { 0 });
        let registers = [0, 1, 2].map(|position| operands[position % operands.len()].register);
        Some(Self { function, registers, width: Width { mask, spare, bits: ty.bits().into(), stride } })
    }

    #[inline]
    pub(super) fn run(&self, registers: &Registers, results: &mut [u64], Range { start, end }: Range<usize>) {
        let [a, b, c] = self.registers;
        let operands = [&registers.cells(a)[start..], &registers.cells(b)[start..], &registers.cells(c)[start..]];
        (self.function)(&mut results[start..end], operands, self.width);
    }
}

fn operation(op: Op<Scalar>, is_flushed: bool) -> Option<Function> {
    use Scalar::{F32, F64};
    match op {
        Op::Select { .. } => each!(|cond, then, otherwise; _| if cond != 0 { then } else { otherwise }),
        Op::Bitcast(..) => each!(|a; _| a),
        Op::Offset { .. } => each!(|base, index; w| advance(base, (signed!(index, w) as u64).wrapping_mul(w.stride))),
        _ if is_flushed => None,
        Op::Convert(F64, F32) => each!(|a; _| f64::from(f32::from_bits(a as u32)).to_bits()),
        Op::Convert(F32, F64) => each!(|a; _| (f64::from_bits(a) as f32).to_bits().into()),
        Op::Convert(F32, from) if from.is_signed() => each!(|a; w| (signed!(a, w) as f32).to_bits().into()),
        Op::Convert(F32, from) if from.is_unsigned() => each!(|a; _| (a as f32).to_bits().into()),
        Op::Convert(to, from) if to.is_float() || from.is_float() => None,
        Op::Convert(..) => each!(|a; w| signed!(a, w) as u64 & w.mask),
        Op::Unary(_, ty) | Op::Binary(_, ty, _) | Op::Compare(_, ty, _) | Op::Fma(ty, ..) => match ty {
            F32 => on_f32(op),
            F64 => on_f64(op),
            _ if ty.is_half() => None,
            _ => on_integers(op, ty.is_signed()),
        },
    }
}

/// Finds the loop for an operation on integers, `bool`s or pointers. A division is behind its checks, but may have an
/// unspecified divisor.
fn on_integers(op: Op<Scalar>, is_signed: bool) -> Option<Function> {
    let op = match op {
        Op::Unary(Unary::Not, _) => return each!(|a; w| !a & w.mask),
        Op::Compare(op, ..) if is_signed => return comparison!(op, |bits, w| (bits << w.spare) as i64),
        Op::Compare(op, ..) => return comparison!(op, |bits, _| bits),
        Op::Binary(op, ..) => op,
        _ => return None,
    };
    match op {
        Binary::Add(_) => each!(|a, b; w| a.wrapping_add(b) & w.mask),
        Binary::Sub(_) => each!(|a, b; w| a.wrapping_sub(b) & w.mask),
        Binary::Mul(_) => each!(|a, b; w| a.wrapping_mul(b) & w.mask),
        Binary::And => each!(|a, b; _| a & b),
        Binary::Or => each!(|a, b; _| a | b),
        Binary::Xor => each!(|a, b; _| a ^ b),
        Binary::Shl => each!(|a, b; w| a << (b & (w.bits - 1)) & w.mask),
        Binary::Shr if is_signed => each!(|a, b; w| (signed!(a, w) >> (b & (w.bits - 1))) as u64 & w.mask),
        Binary::Shr => each!(|a, b; w| a >> (b & (w.bits - 1))),
        Binary::Div if is_signed => {
            each!(|a, b; w| signed!(a, w).checked_div(signed!(b, w)).unwrap_or(0) as u64 & w.mask)
        }
        Binary::Rem if is_signed => {
            each!(|a, b; w| signed!(a, w).checked_rem(signed!(b, w)).unwrap_or(0) as u64 & w.mask)
        }
        Binary::Div => each!(|a, b; _| a.checked_div(b).unwrap_or(0)),
        Binary::Rem => each!(|a, b; _| a.checked_rem(b).unwrap_or(0)),
        Binary::Min if is_signed => each!(|a, b; w| if signed!(a, w) < signed!(b, w) { a } else { b }),
        Binary::Max if is_signed => each!(|a, b; w| if signed!(a, w) > signed!(b, w) { a } else { b }),
        Binary::Min => each!(|a, b; _| if a < b { a } else { b }),
        Binary::Max => each!(|a, b; _| if a > b { a } else { b }),
        #[allow(unreachable_patterns, reason = "a new operation needs no fast path")]
        _ => None,
    }
}

fn overflow(op: Arithmetic, is_signed: bool) -> Option<Function> {
    // With one operand at the top of the word, the word overflows when the type does.
    match (op, is_signed) {
        (Arithmetic::Add, false) => each!(|a, b; w| (a > w.mask - b) as u64),
        (Arithmetic::Sub, false) => each!(|a, b; _| (a < b) as u64),
        (Arithmetic::Mul, false) => each!(|a, b; w| (a << (64 - w.bits)).overflowing_mul(b).1 as u64),
        (Arithmetic::Add, true) => {
            each!(|a, b; w| ((a << w.spare) as i64).overflowing_add((b << w.spare) as i64).1 as u64)
        }
        (Arithmetic::Sub, true) => {
            each!(|a, b; w| ((a << w.spare) as i64).overflowing_sub((b << w.spare) as i64).1 as u64)
        }
        (Arithmetic::Mul, true) => each!(|a, b; w| ((a << w.spare) as i64).overflowing_mul(signed!(b, w)).1 as u64),
        // A negative amount has at least the bit for 128.
        (Arithmetic::Shl | Arithmetic::Shr, _) => each!(|_value, amount; w| (amount >= w.bits) as u64),
    }
}

#[test]
fn each_fast_path_gives_what_evaluate_gives() {
    use kernel_abi::Const;

    let samples = |ty: Scalar| -> Vec<Const> {
        let floats = [0.0, -0.0, 1.0, -2.5, 1e-40, 3e38, f32::INFINITY, f32::NAN];
        let top = 1 << (ty.bits() - 1);
        match ty {
            Scalar::F32 => floats.map(Const::f32).into(),
            Scalar::F64 => floats.map(|number| Const::f64(number.into())).into(),
            _ => [0, 1, 2, 7, 33, 100, top - 1, top, !6, !0].map(|bits| Const::new(ty, bits)).into(),
        }
    };
    let is_nan = |value: Const| value.ty().is_float() && value.to_f64().is_nan();
    let operations = |a: Scalar, b: Scalar| {
        let [a, b] = [(0, a), (1, b)].map(|(register, ty)| Operand { register, ty });
        let unary = Unary::ALL.iter().map(move |&op| Op::Unary(op, a));
        let binary = Binary::ALL.iter().map(move |&op| Op::Binary(op, a, b));
        let others = [Op::Fma(a, b, a), Op::Convert(b.ty, a), Op::Bitcast(b.ty, a)];
        unary.chain(binary).chain(Compare::ALL.map(|op| Op::Compare(op, a, b))).chain(others)
    };
    let mut tested = 0;
    for [a, b] in Scalar::ALL.into_iter().flat_map(|a| Scalar::ALL.map(|b| [a, b])) {
        let pairs = Vec::from_iter(samples(a).into_iter().flat_map(|a| samples(b).into_iter().map(move |b| [a, b])));
        for op in operations(a, b).filter(|op| op.map(|operand| operand.ty).is_well_typed()) {
            let to = Operand { register: 2, ty: op.result_type(|operand| operand.ty) };
            let Some(lanewise) = Lanewise::of(&Action::Compute { op, to }, false) else { continue };
            for pair in &pairs {
                let (cells, mut result) = (lanewise.registers.map(|it| [pair[it as usize].bits() as u64]), [0]);
                (lanewise.function)(&mut result, [&cells[0], &cells[1], &cells[2]], lanewise.width);
                let op = op.map(|operand| pair[operand.register as usize]);
                let Some(expected) = op.evaluate() else { continue };
                let both_are_nan = is_nan(expected) && is_nan(Const::new(to.ty, result[0].into()));
                assert!(u128::from(result[0]) == expected.bits() || both_are_nan, "{op:?}: {result:?}");
            }
            tested += 1;
        }
    }
    assert!(tested > 500, "only {tested} operations have a fast path");
}
