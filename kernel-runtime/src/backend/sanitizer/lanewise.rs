//! The common operations, each as one loop over many threads. `compute.rs` has the meaning of all the others.

use std::ops::Range;

use kernel_abi::{
    Arithmetic, Binary, Compare, Expectation, Op, Scalar, Unary,
    program::{Action, Operand},
};

use super::{memory::advance, registers::Registers};
use crate::backend::cpu::ops::{fma_f32, fma_f64, max_f32, max_f64, min_f32, min_f64};

/// For an expectation, its result is whether that fails.
pub(super) struct Lanewise {
    function: Function,
    registers: [u32; 3],
    width: Width,
}

type Function = fn(&mut [u64], [&[u64]; 3], Width);

/// What lets one loop serve every integer type.
#[derive(Clone, Copy)]
struct Width {
    /// The bits of the result.
    mask: u64,
    /// How many high bits an operand does not use. It is zero if that is unsigned.
    spare: u32,
    /// Of an operand.
    bits: u64,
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

/// `$read` turns an operand's bits into something that compares rightly.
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

/// Or on `bool`s and pointers. A division is behind its checks, but may have an unspecified divisor.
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
