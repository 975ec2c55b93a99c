//! Finds the integers that every iteration moves by the same amount, and the addresses that they index.

use super::{
    if_convert::{Action, Step},
    plan::{Plan, Timing},
};
use crate::{
    analysis::{
        loops::{self, LoopControl},
        provenance::Origin,
    },
    ir::*,
    passes::transform::tune::require::Requirement,
};

/// The largest constant stride that is used as such. A whole batch's strides are then far from wrapping 32 bits.
const MAX_STRIDE: i64 = 1 << 20;

/// What each iteration adds to an integer, modulo the range of its type.
#[derive(Clone, Copy)]
pub(super) enum Stride {
    Constant(i64),
    /// An amount that only the launch knows.
    Invariant,
}

/// The address `base + index * size + bytes`, where `base` is invariant and `index` has a [`Stride`].
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub(super) base: Value,
    pub(super) index: Value,
    pub(super) size: u64,
    pub(super) bytes: i64,
}

impl Plan {
    pub(super) fn find_strides(&mut self, kernel: &Kernel, inner: &Loop) {
        let control = LoopControl::of(inner);
        for (param, _) in self.carried.clone() {
            let stride = match control.counter(kernel, param).map(|counter| counter.step) {
                _ if !kernel.ty(param).is_int() || self.timing(param) != Timing::Counted => None,
                Some(loops::Step::Constant(step)) => Some(constant(step)),
                Some(loops::Step::Variable { amount, .. }) => self.is_invariant(amount).then_some(Stride::Invariant),
                None => None,
            };
            self.strides.extend(stride.map(|stride| (param, stride)));
        }
        for position in 0..self.steps.len() {
            if let Action::Compute { value, op } = self.steps[position].action
                && self.timing(value) == Timing::Counted
                && kernel.ty(value).is_int()
            {
                self.strides.extend(self.stride_of(kernel, op).map(|stride| (value, stride)));
                self.widened.extend(self.narrow_source(kernel, op).map(|narrow| (value, narrow)));
            }
        }
    }

    /// Finds the 32-bit integer whose stride a 64-bit result shares, for as long as the narrow one does not wrap.
    fn narrow_source(&self, kernel: &Kernel, op: Op) -> Option<Value> {
        match op {
            Op::Convert(to, _) if to.bits() != 64 => None,
            Op::Convert(_, a) if kernel.ty(a).bits() == 32 => self.constant_stride(kernel, a).map(|_| a),
            Op::Convert(_, a) => self.widened.get(&a).copied(),
            Op::Binary(Binary::Add(_) | Binary::Sub(_), a, b) if self.is_invariant(b) => self.widened.get(&a).copied(),
            Op::Binary(Binary::Add(_), a, b) if self.is_invariant(a) => self.widened.get(&b).copied(),
            _ => None,
        }
    }

    fn stride_of(&self, kernel: &Kernel, op: Op) -> Option<Stride> {
        let of = |value| {
            if self.is_invariant(value) { Some(Stride::Constant(0)) } else { self.strides.get(&value).copied() }
        };
        let sum = |a, b, sign: i128| {
            Some(match (of(a)?, of(b)?) {
                (Stride::Constant(a), Stride::Constant(b)) => constant(i128::from(a) + sign * i128::from(b)),
                _ => Stride::Invariant,
            })
        };
        let product = |a, factor: Option<i128>| {
            Some(match (of(a)?, factor) {
                (Stride::Constant(a), Some(factor)) => constant(factor.saturating_mul(a.into())),
                _ => Stride::Invariant,
            })
        };
        let number = |value| kernel.as_const(value).map(Const::to_i128);
        match op {
            Op::Binary(Binary::Add(_), a, b) => sum(a, b, 1),
            Op::Binary(Binary::Sub(_), a, b) => sum(a, b, -1),
            Op::Binary(Binary::Mul(_), a, b) if self.is_invariant(b) => product(a, number(b)),
            Op::Binary(Binary::Mul(_), a, b) if self.is_invariant(a) => product(b, number(a)),
            Op::Binary(Binary::Shl, a, b) if self.is_invariant(b) => product(
                a,
                number(b).filter(|&amount| amount < kernel.ty(a).bits().min(32).into()).map(|amount| 1 << amount),
            ),
            // A wider integer would show where the narrow one wraps.
            Op::Convert(to, a) if kernel.ty(a).is_int() && to.bits() <= kernel.ty(a).bits() => of(a),
            _ => None,
        }
    }

    pub(super) fn is_invariant(&self, value: Value) -> bool {
        self.timing(value) == Timing::Invariant
    }

    /// Gives the stride of an integer of 32 or 64 bits, if it is a constant other than zero.
    pub(super) fn constant_stride(&self, kernel: &Kernel, value: Value) -> Option<i64> {
        match self.strides.get(&value)? {
            &Stride::Constant(stride) if stride != 0 && matches!(kernel.ty(value).bits(), 32 | 64) => Some(stride),
            Stride::Constant(_) | Stride::Invariant => None,
        }
    }

    pub(super) fn element(&self, kernel: &Kernel, mut address: Value) -> Option<Element> {
        let mut bytes = 0i64;
        loop {
            let Def::Op(Op::Offset { base, index, stride }) = kernel.def(address) else { return None };
            let Some(more) = kernel.constant_bytes(index, stride) else {
                let is_strided = self.is_invariant(base) && self.strides.contains_key(&index);
                return is_strided.then_some(Element { base, index, size: stride, bytes });
            };
            (address, bytes) = (base, bytes.checked_add(more)?);
        }
    }

    /// Describes a guarded load whose addresses in a batch can be constant distances from one pointer, and gives its
    /// index's stride and its buffer.
    ///
    /// An index whose guard fails may have wrapped, as `i - 1` does at a border. But an index whose guard holds is
    /// inside the buffer, and so below 2^31 by the [`requirements`](Self::requirements). Then the batch's lowest index
    /// is exact as a signed number.
    pub(super) fn anchored(&self, kernel: &Kernel, step: &Step) -> Option<(Element, i64, ParamId)> {
        let Action::Load { result, address, .. } = step.action else { return None };
        let Origin::Buffer(buffer) = *self.origins.get(&result).filter(|_| step.guard.is_some())? else { return None };
        let element = self.element(kernel, address)?;
        let is_small = kernel.ty(element.index) == Scalar::U32 && (1..MAX_STRIDE as u64).contains(&element.size);
        let stride = self.constant_stride(kernel, element.index)?;
        (is_small && (0..MAX_STRIDE).contains(&element.bytes) && is_ahead_of_start(kernel, element.base))
            .then_some((element, stride, buffer))
    }

    /// Lists what the loop's batches need of a launch.
    pub(super) fn requirements(&self, kernel: &Kernel) -> Vec<Requirement> {
        let anchored = self.steps.iter().filter_map(|step| self.anchored(kernel, step));
        anchored.map(|(element, _, buffer)| Requirement::Extent(buffer, element.size << 31)).collect()
    }
}

fn constant(stride: i128) -> Stride {
    if stride.unsigned_abs() <= MAX_STRIDE as u128 { Stride::Constant(stride as i64) } else { Stride::Invariant }
}

/// Whether a pointer is sure not to lie before the start of its buffer.
fn is_ahead_of_start(kernel: &Kernel, pointer: Value) -> bool {
    match kernel.def(pointer) {
        Def::Param(_) => true,
        Def::Op(Op::Offset { base, index, stride }) => {
            let is_unsigned = kernel.ty(index) == Scalar::U32 && stride < MAX_STRIDE as u64;
            let is_forward =
                kernel.constant_bytes(index, stride).map_or(is_unsigned, |bytes| (0..1 << 48).contains(&bytes));
            is_forward && is_ahead_of_start(kernel, base)
        }
        _ => false,
    }
}
