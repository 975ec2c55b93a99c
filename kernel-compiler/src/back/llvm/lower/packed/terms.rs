//! Recognises the terms of a sum that packed instructions can compute: lanes of words, their products and distances.
//!
//! A sum of `n` bits needs each term only modulo 2^n. So an operation is taken apart if it has at least `n` bits, or if
//! its operands' ranges show that it does not wrap.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::words::Part;
use crate::ir::*;

/// An integer of at least 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    /// The word that a [`Part`] names.
    Loaded(Value),
    Computed(Value),
}

/// A number that is some of a source's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Field {
    pub(super) source: Source,
    pub(super) shift: u32,
    pub(super) width: u32,
    pub(super) is_signed: bool,
}

/// The numbers in one word: four of up to 8 bits, or two of 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Vector {
    /// This field, and those like it in the word's other lanes.
    Fields(Field),
    /// The distances between the unsigned bytes of two such vectors.
    Distances(Field, Field),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Lane {
    pub(super) vector: Vector,
    pub(super) position: u32,
}

/// A lane plus a constant.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    pub(super) lane: Lane,
    pub(super) bias: i8,
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Lane(Lane),
    Product(Factor, Factor),
}

impl Vector {
    pub(super) fn has_bytes(self) -> bool {
        !matches!(self, Vector::Fields(Field { width: 16, .. }))
    }

    pub(super) fn is_signed(self) -> bool {
        matches!(self, Vector::Fields(Field { is_signed: true, .. }))
    }
}

impl Field {
    fn lane(self) -> Option<Lane> {
        let pitch = match self.width {
            16 => 16,
            8 => 8,
            1..8 if !self.is_signed => 8,
            _ => return None,
        };
        let position = self.shift % 32 / pitch;
        let vector = Vector::Fields(Field { shift: self.shift - position * pitch, ..self });
        (self.shift % pitch + self.width <= pitch).then_some(Lane { vector, position })
    }
}

/// How many operations deep a range is followed: a product of two differences of casts takes three.
const RANGE_DEPTH: u32 = 4;

/// Takes apart the terms of one sum.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) parts: &'a FxHashMap<Value, Part>,
    /// The earlier load that each repeated load equals.
    pub(super) originals: &'a FxHashMap<Value, Value>,
    /// The width of the sum.
    pub(super) bits: u32,
}

impl Terms<'_> {
    /// Finds the shape that a value is a multiple of, and the multiplier.
    pub(super) fn shape(self, value: Value) -> Option<(Shape, i64)> {
        if let Some(lane) = self.lane(value) {
            return Some((Shape::Lane(lane), 1));
        }
        let value = self.without_casts(value);
        let scaled = |inner, by: i64| self.shape(inner).map(|(shape, factor)| (shape, factor.wrapping_mul(by)));
        match self.operation(value)? {
            Op::Binary(Binary::Mul(_), a, b) if let Some(by) = self.constant(b) => scaled(a, by as i64),
            Op::Binary(Binary::Shl, a, b) => scaled(a, 1 << self.shift_amount(a, b)?),
            Op::Binary(Binary::Mul(_), a, b)
                if let Some(lane) = self.difference(a)
                    && self.difference(b) == Some(lane) =>
            {
                Some((Shape::Product(Factor { lane, bias: 0 }, Factor { lane, bias: 0 }), 1))
            }
            Op::Binary(Binary::Mul(_), a, b) => Some((Shape::Product(self.factor(a)?, self.factor(b)?), 1)),
            _ => None,
        }
    }

    /// Finds the two numbers that a value is the distance between.
    pub(super) fn distance(self, value: Value) -> Option<(Value, Value)> {
        let (kernel, value) = (self.kernel, self.without_casts(value));
        let ty = kernel.ty(value);
        match kernel.def(value) {
            // A distance always fits the unsigned type of its operands' width.
            Def::Op(Op::Convert(_, a)) if !ty.is_signed() && kernel.ty(a).bits() == ty.bits() => {
                self.wrapped_distance(a)
            }
            Def::Op(Op::Binary(Binary::Max, difference, negated)) if ty.is_signed() => {
                let (zero, same) = subtraction(kernel, negated)?;
                let is_small = *self.exact_range(difference, RANGE_DEPTH)?.start() > Const::min_of(ty).to_i128();
                subtraction(kernel, difference)
                    .filter(|_| self.constant(zero) == Some(0) && same == difference && is_small)
            }
            _ if !ty.is_signed() || ty.bits() >= self.bits => self.wrapped_distance(value),
            _ => None,
        }
    }

    /// Finds two numbers of a value's type whose distance wraps to that value.
    fn wrapped_distance(self, value: Value) -> Option<(Value, Value)> {
        let kernel = self.kernel;
        match kernel.def(value) {
            _ if !kernel.ty(value).is_int() => None,
            Def::Op(Op::Binary(Binary::Sub(_), high, low)) => {
                let Def::Op(Op::Binary(Binary::Max, a, b)) = kernel.def(high) else { return None };
                let is_min = |a, b| kernel.def(low) == Def::Op(Op::Binary(Binary::Min, a, b));
                (is_min(a, b) || is_min(b, a)).then_some((a, b))
            }
            Def::Op(Op::Select { cond, then, otherwise }) => {
                let (high, low) = match kernel.def(cond) {
                    Def::Op(Op::Compare(Compare::Gt | Compare::Ge, a, b)) => (a, b),
                    Def::Op(Op::Compare(Compare::Lt | Compare::Le, a, b)) => (b, a),
                    _ => return None,
                };
                subtraction(kernel, then)
                    .filter(|&it| it == (high, low) && subtraction(kernel, otherwise) == Some((low, high)))
            }
            _ => None,
        }
    }

    fn factor(self, value: Value) -> Option<Factor> {
        if let Some(lane) = self.lane(value) {
            return Some(Factor { lane, bias: 0 });
        }
        let (inner, bias) = match self.operation(self.without_casts(value))? {
            Op::Binary(Binary::Add(_), a, b) => (a, self.constant(b)?),
            Op::Binary(Binary::Sub(_), a, b) => (a, -self.constant(b)?),
            _ => return None,
        };
        Some(Factor { lane: self.lane(inner)?, bias: bias.try_into().ok()? })
    }

    fn lane(self, value: Value) -> Option<Lane> {
        match self.distance(value) {
            Some((a, b)) => distances(self.field(a)?.lane()?, self.field(b)?.lane()?),
            None => self.field(self.without_casts(value))?.lane(),
        }
    }

    /// Finds the lane that is the magnitude of a difference.
    fn difference(self, value: Value) -> Option<Lane> {
        let Op::Binary(Binary::Sub(_), a, b) = self.operation(self.without_casts(value))? else { return None };
        distances(self.lane(a)?, self.lane(b)?)
    }

    /// Finds the field that a value equals exactly.
    fn field(self, value: Value) -> Option<Field> {
        let ty = Some(self.kernel.ty(value)).filter(|&ty| is_followed(ty))?;
        let whole = |source, shift| Field { source, shift, width: ty.bits(), is_signed: ty.is_signed() };
        if let Some(part) = self.parts.get(&value) {
            return Some(whole(Source::Loaded(part.word), 8 * part.byte));
        }
        let original = self.originals.get(&value).copied().unwrap_or(value);
        self.narrowed_field(value).or_else(|| (ty.bits() >= 32).then(|| whole(Source::Computed(original), 0)))
    }

    /// Finds the field that an operation takes from its operand's.
    fn narrowed_field(self, value: Value) -> Option<Field> {
        let (Def::Op(op), ty) = (self.kernel.def(value), self.kernel.ty(value)) else { return None };
        let without_low = |a, bits| {
            let field = self.field(a).filter(|field| bits < field.width)?;
            Some(Field { shift: field.shift + bits, width: field.width - bits, ..field })
        };
        let only_low =
            |a, width| Some(Field { width, is_signed: false, ..self.field(a).filter(|it| width <= it.width)? });
        let log2 = |number: i128| (number > 1 && number.count_ones() == 1).then(|| number.ilog2());
        match op {
            Op::Convert(_, a) => match self.field(a)? {
                field if ty.bits() <= field.width => {
                    Some(Field { width: ty.bits(), is_signed: ty.is_signed(), ..field })
                }
                field => (ty.is_signed() || !field.is_signed).then_some(field),
            },
            Op::Binary(Binary::Shr, a, b) => without_low(a, self.shift_amount(a, b)?),
            Op::Binary(Binary::And, a, b) => only_low(a, log2(self.constant(b)? + 1)?),
            Op::Binary(Binary::Div, a, b) if !ty.is_signed() => without_low(a, log2(self.constant(b)?)?),
            Op::Binary(Binary::Rem, a, b) if !ty.is_signed() => only_low(a, log2(self.constant(b)?)?),
            _ => None,
        }
    }

    fn without_casts(self, mut value: Value) -> Value {
        while let Some(Op::Convert(_, inner)) = self.operation(value)
            && is_followed(self.kernel.ty(inner))
        {
            value = inner;
        }
        value
    }

    /// Gives a value's operation, if the sum cannot tell its result from the one in unbounded integers.
    fn operation(self, value: Value) -> Option<Op> {
        let (Def::Op(op), ty) = (self.kernel.def(value), self.kernel.ty(value)) else { return None };
        (is_followed(ty) && (ty.bits() >= self.bits || self.exact_range(value, RANGE_DEPTH).is_some())).then_some(op)
    }

    /// Gives the range of an operation that provably does not wrap.
    fn exact_range(self, value: Value, depth: u32) -> Option<RangeInclusive<i128>> {
        let (Def::Op(op), ty) = (self.kernel.def(value), self.kernel.ty(value)) else { return None };
        let (depth, limits) = (depth.checked_sub(1)?, range_of(ty)?);
        let ends = |operand| self.range(operand, depth).map(RangeInclusive::into_inner);
        let (low, high) = match op {
            Op::Convert(_, a) => ends(a)?,
            Op::Binary(op @ (Binary::Add(_) | Binary::Sub(_) | Binary::Mul(_)), a, b) => {
                let ((a_low, a_high), (b_low, b_high)) = (ends(a)?, ends(b)?);
                let corners =
                    [(a_low, b_low), (a_low, b_high), (a_high, b_low), (a_high, b_high)].map(|(a, b)| match op {
                        Binary::Add(_) => a + b,
                        Binary::Sub(_) => a - b,
                        _ => a.saturating_mul(b),
                    });
                (corners.into_iter().min()?, corners.into_iter().max()?)
            }
            _ => return None,
        };
        (limits.contains(&low) && limits.contains(&high)).then_some(low..=high)
    }

    fn range(self, value: Value, depth: u32) -> Option<RangeInclusive<i128>> {
        let (ty, constant) = (self.kernel.ty(value), self.constant(value));
        match self.field(value) {
            _ if let Some(constant) = constant => Some(constant..=constant),
            Some(Field { width, is_signed, .. }) if width < ty.bits() => Some(range_of_bits(width, is_signed)),
            _ => self.exact_range(value, depth).or_else(|| range_of(ty)),
        }
    }

    fn constant(self, value: Value) -> Option<i128> {
        self.kernel.as_const(value).filter(|constant| is_followed(constant.ty())).map(Const::to_i128)
    }

    fn shift_amount(self, shifted: Value, amount: Value) -> Option<u32> {
        Some(self.constant(amount)? as u32 % self.kernel.ty(shifted).bits())
    }
}

/// Whether arithmetic of this type is taken apart.
pub(super) fn is_followed(ty: Scalar) -> bool {
    ty.is_int() && ty.bits() <= 64
}

/// Gives the lane that is the distance between two others, if they are unsigned bytes in the same position.
fn distances(a: Lane, b: Lane) -> Option<Lane> {
    let (Vector::Fields(left), Vector::Fields(right)) = (a.vector, b.vector) else { return None };
    let are_bytes = [a.vector, b.vector].iter().all(|vector| vector.has_bytes() && !vector.is_signed());
    (are_bytes && a.position == b.position).then_some(Lane { vector: Vector::Distances(left, right), ..a })
}

fn subtraction(kernel: &Kernel, value: Value) -> Option<(Value, Value)> {
    if let Def::Op(Op::Binary(Binary::Sub(_), a, b)) = kernel.def(value) { Some((a, b)) } else { None }
}

fn range_of(ty: Scalar) -> Option<RangeInclusive<i128>> {
    is_followed(ty).then(|| range_of_bits(ty.bits(), ty.is_signed()))
}

pub(super) fn range_of_bits(width: u32, is_signed: bool) -> RangeInclusive<i128> {
    let low = if is_signed { -1 << (width - 1) } else { 0 };
    low..=low + (1 << width) - 1
}
