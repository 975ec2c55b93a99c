//! Scalar evolution: each integer and pointer as a [`Polynomial`] in loops' iterations and in the values that it cannot
//! take apart.
//!
//! The IR's arithmetic wraps and a polynomial's does not, so the caller chooses a [`Model`] of how the two relate. No
//! bounds check is removed on either: the prover keeps its own arithmetic, which tracks every wrap.

mod no_wrap;

use la_arena::ArenaMap;

pub(crate) use self::no_wrap::{ThreadIndex, is_index_type};
use super::{
    loops::{Counter, Counters, Step},
    polynomial::{Polynomial, Symbol},
};
use crate::ir::*;

pub(crate) struct ScalarEvolution<'a> {
    kernel: &'a Kernel,
    model: Model,
    /// The polynomials of the values that are neither ambient nor symbols.
    polynomials: ArenaMap<Value, Polynomial>,
    /// The results of [`stride_factor`](Self::stride_factor).
    stride_factors: ArenaMap<Value, u64>,
}

/// How a value relates to its polynomial.
#[derive(Clone, Copy)]
enum Model {
    /// A value is congruent to its polynomial, whatever wraps on the way, so a transform may rely on it.
    ///
    /// Sums, products and casts of at least 32 bits all keep an integer's low 32 bits, so its polynomial gives those. A
    /// pointer's is congruent to it modulo 2^32 times any common factor of the strides that led to it.
    Modular,
    /// A value equals its polynomial unless arithmetic of 32 bits or more has wrapped on the way, which is good enough
    /// for a report.
    ///
    /// It also follows divisions and `bool`s, and may take the thread's index for a constant.
    NoWrap(Option<ThreadIndex>),
}

impl<'a> ScalarEvolution<'a> {
    /// Translates a kernel under [`Model::Modular`]. The `opaque` values stay symbols.
    pub(crate) fn modular(kernel: &'a Kernel, opaque: &[Value]) -> Self {
        // A counter that falls starts at a length, which a vectorised access would then need to be a multiple of its
        // width.
        let is_wanted = |_, counter: Counter| matches!(counter.step, Step::Constant(_)) && !counter.counts_down;
        Self::new(kernel, Model::Modular, &Counters::of(kernel, is_wanted), opaque)
    }

    /// Translates a kernel under [`Model::NoWrap`], for one thread or for any. Other loop parameters than the
    /// `counters` stay symbols.
    pub(crate) fn assuming_no_wrap(kernel: &'a Kernel, counters: &Counters, thread: Option<ThreadIndex>) -> Self {
        Self::new(kernel, Model::NoWrap(thread), counters, &[])
    }

    pub(crate) fn polynomial(&self, value: Value) -> Polynomial {
        let number = match (self.kernel.def(value), self.model) {
            (Def::Const(constant), Model::Modular) => constant.ty().is_int().then(|| low_bits(constant.to_i128())),
            (Def::Const(constant), Model::NoWrap(_)) => no_wrap::number(constant),
            (Def::Builtin(builtin), Model::NoWrap(Some(thread))) => thread.builtin(builtin).map(i128::from),
            _ => None,
        };
        let known = number.map(Polynomial::from).or_else(|| self.polynomials.get(value).cloned());
        known.unwrap_or_else(|| Symbol::Value(value).into())
    }

    /// Gives the constant that a value is known to equal.
    pub(crate) fn constant(&self, value: Value) -> Option<Const> {
        match self.model {
            Model::Modular => self.kernel.as_const(value),
            Model::NoWrap(_) => Some(Const::new(self.kernel.ty(value), self.polynomial(value).as_constant()? as u128)),
        }
    }

    /// Gives a power of two that divides each stride on the way to `pointer` whose index is not a constant.
    pub(crate) fn stride_factor(&self, pointer: Value) -> u64 {
        self.stride_factors.get(pointer).copied().unwrap_or(1 << 31)
    }

    fn new(kernel: &'a Kernel, model: Model, counters: &Counters, opaque: &[Value]) -> Self {
        let mut this = Self { kernel, model, polynomials: ArenaMap::new(), stride_factors: ArenaMap::new() };
        this.translate(&kernel.body, counters, opaque);
        this
    }

    fn translate(&mut self, body: &Body, counters: &Counters, opaque: &[Value]) {
        for stmt in &body.stmts {
            match &stmt.kind {
                StmtKind::Let(value) if !opaque.contains(value) => self.add_operation(*value),
                StmtKind::If { body, .. } | StmtKind::Block { body, .. } => self.translate(body, counters, opaque),
                StmtKind::Let(_) | StmtKind::Effect { .. } => {}
            }
        }
        if let Exit::Loop(inner) = &body.exit {
            for &param in &self.kernel.labels[inner.label].params {
                if let Some(counter) = counters.get(param)
                    && let Some(polynomial) = self.recurrence(param, counter)
                {
                    self.polynomials.insert(param, polynomial);
                    self.stride_factors.insert(param, self.stride_factor(counter.start));
                }
            }
            self.translate(&inner.body, counters, opaque);
        }
    }

    fn add_operation(&mut self, value: Value) {
        let (op, ty) = (self.kernel.op_of(value), self.kernel.ty(value));
        let polynomial = match self.model {
            Model::Modular => self.ring_operation(op, ty),
            Model::NoWrap(_) => self.exact_operation(op, ty),
        };
        let Some(polynomial) = polynomial else { return };
        self.polynomials.insert(value, polynomial);
        if let Op::Offset { base, index, stride } = op {
            let own = if self.kernel.as_const(index).is_some() { 0 } else { stride };
            self.stride_factors.insert(value, 1 << (self.stride_factor(base) | own).trailing_zeros());
        }
    }

    /// Gives a counter's first value plus the steps that it has taken.
    fn recurrence(&self, param: Value, Counter { label, start, step, .. }: Counter) -> Option<Polynomial> {
        let (symbol, factor) = match (step, self.model) {
            (Step::Constant(step), Model::Modular) if self.kernel.ty(param).is_int() => {
                (Symbol::Trips(label), low_bits(step))
            }
            (Step::Constant(step), _) => (Symbol::Trips(label), step),
            (Step::Variable { scale, .. }, _) => (Symbol::StepSum(param), scale),
        };
        self.signed(start).plus(&Polynomial::from(symbol).times(&factor.into())?)
    }

    /// Translates the operations whose low bits depend only on their operands' low bits.
    fn ring_operation(&self, op: Op, ty: Scalar) -> Option<Polynomial> {
        match op {
            Op::Offset { base, index, stride } => {
                let bytes = match self.kernel.constant_bytes(index, stride) {
                    Some(bytes) => i128::from(bytes).into(),
                    None => self.signed(index).times(&i128::from(stride).into())?,
                };
                self.polynomial(base).plus(&bytes)
            }
            _ if !self.follows(ty) => None,
            Op::Convert(_, a) | Op::Bitcast(_, a) if self.follows(self.kernel.ty(a)) => Some(self.polynomial(a)),
            Op::Binary(Binary::Add(_), a, b) => self.signed(a).plus(&self.signed(b)),
            Op::Binary(Binary::Sub(_), a, b) => self.signed(a).minus(&self.signed(b)),
            Op::Binary(Binary::Mul(_), a, b) => self.signed(a).times(&self.signed(b)),
            Op::Binary(Binary::Shl, a, amount) => self.polynomial(a).times(&self.shift_factor(amount, ty)?.into()),
            _ => None,
        }
    }

    /// Whether the model takes arithmetic of this type apart.
    fn follows(&self, ty: Scalar) -> bool {
        match self.model {
            Model::Modular => keeps_low_bits(ty),
            Model::NoWrap(_) => is_index_type(ty),
        }
    }

    /// Gives the power of two by which a shift of a `ty` multiplies or divides, if the model can use it.
    fn shift_factor(&self, amount: Value, ty: Scalar) -> Option<i128> {
        let amount = self.constant(amount)?.bits() % u128::from(ty.bits());
        (amount < 32 || matches!(self.model, Model::NoWrap(_))).then(|| 1 << amount)
    }

    /// Gives a value's polynomial for a sum or a product, where a constant such as `u32::MAX` stands for -1.
    fn signed(&self, value: Value) -> Polynomial {
        let polynomial = self.polynomial(value);
        match (self.model, self.kernel.ty(value), polynomial.as_constant()) {
            (Model::NoWrap(_), Scalar::U32, Some(number)) => low_bits(number).into(),
            (Model::NoWrap(_), Scalar::U64, Some(number)) => i128::from(number as i64).into(),
            _ => polynomial,
        }
    }
}

/// Whether a value of this type holds the low 32 bits of any integer that is cast to it.
pub(crate) fn keeps_low_bits(ty: Scalar) -> bool {
    ty.is_int() && ty.bits() >= 32
}

/// Gives the number nearest zero that is congruent to this one modulo 2^32.
fn low_bits(number: i128) -> i128 {
    (number as i32).into()
}
