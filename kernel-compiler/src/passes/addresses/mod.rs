//! Each address as a function of the thread's index, and which threads reach each access.
//!
//! [`Addresses::in_thread`] runs the kernel for one index in the block, with symbols for all that only a launch decides.
//! Two threads' [`Form`]s of one value then differ by their distance in any iteration that both make.
//! [`Addresses::in_any_thread`] keeps the index a symbol too.
//!
//! A form equals its value unless arithmetic of 32 bits or more has wrapped on the way. So it may decide what to report
//! or which code is faster, but never that a check can go: that is the prover's job.

mod form;
mod reach;

use la_arena::ArenaMap;

pub(crate) use self::{
    form::{Form, Symbol},
    reach::{MemoryAccess, Reach},
};
use super::{edit::for_each_argument, uniformity::Uniformity};
use crate::ir::*;

/// What holds for all the threads of a kernel.
pub(crate) struct Addresses<'a> {
    kernel: &'a Kernel,
    uniformity: Uniformity,
    /// The loops' parameters that move by the same step in every thread.
    counters: ArenaMap<Value, Counter>,
    /// What is computed from memory or from other threads' values.
    data: ArenaMap<Value, ()>,
}

#[derive(Clone, Copy)]
struct Counter {
    label: Label,
    start: Value,
    step: Value,
    /// What the step is multiplied by: 1, -1, or the size of what a pointer points to.
    scale: i128,
}

/// One thread's place in its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ThreadIndex {
    pub(crate) axes: [u32; 3],
    pub(crate) lane: u32,
    pub(crate) warp_size: u32,
}

/// The integers, `bool`s and pointers of one thread.
pub(crate) struct Thread<'a> {
    addresses: &'a Addresses<'a>,
    index: Option<ThreadIndex>,
    /// Those that are neither ambient nor symbols.
    forms: ArenaMap<Value, Form>,
}

impl<'a> Addresses<'a> {
    pub(crate) fn of(kernel: &'a Kernel) -> Self {
        let mut addresses =
            Self { kernel, uniformity: Uniformity::of(kernel), counters: ArenaMap::new(), data: data(kernel) };
        kernel.body.walk(&mut |body| {
            let Exit::Loop(inner) = &body.exit else { return };
            for (position, &param) in kernel.labels[inner.label].params.iter().enumerate() {
                let counter = addresses.counter(inner, position);
                addresses.counters.extend(counter.map(|counter| (param, counter)));
            }
        });
        addresses
    }

    pub(crate) fn in_thread(&self, index: ThreadIndex) -> Thread<'_> {
        Thread::new(self, Some(index))
    }

    pub(crate) fn in_any_thread(&self) -> Thread<'_> {
        Thread::new(self, None)
    }

    /// Whether each symbol of `form` means the same to all the threads of a block that are in the same iteration.
    pub(crate) fn is_common(&self, form: &Form) -> bool {
        form.symbols().all(|symbol| match symbol {
            Symbol::Value(value) => self.uniformity.is_uniform(value),
            Symbol::Trips(_) | Symbol::Progress(_) => true,
        })
    }

    pub(crate) fn is_from_data(&self, value: Value) -> bool {
        self.data.contains_idx(value)
    }

    pub(crate) fn is_counter(&self, param: Value) -> bool {
        self.counters.contains_idx(param)
    }

    fn counter(&self, inner: &Loop, position: usize) -> Option<Counter> {
        let (label, mut nexts) = (inner.label, Vec::new());
        inner.body.walk(&mut |body| match &body.exit {
            Exit::Jump { label: to, args } if *to == label => nexts.push(self.kernel.def(args[position])),
            _ => {}
        });
        nexts.dedup();
        let ([Def::Op(next)], param) = (&nexts[..], self.kernel.labels[label].params[position]) else { return None };
        let (step, scale) = match *next {
            Op::Binary(Binary::Add(_), from, step) | Op::Binary(Binary::Add(_), step, from) if from == param => {
                (step, 1)
            }
            Op::Binary(Binary::Sub(_), from, step) if from == param => (step, -1),
            Op::Offset { base, index, stride } if base == param => (index, stride.into()),
            _ => return None,
        };
        let is_counter = is_wide(self.kernel.ty(param)) && self.uniformity.is_uniform(step);
        is_counter.then_some(Counter { label, start: inner.init[position], step, scale })
    }
}

fn data(kernel: &Kernel) -> ArenaMap<Value, ()> {
    let (mut users, mut pending, mut data) = (ArenaMap::<Value, Vec<Value>>::new(), Vec::new(), ArenaMap::new());
    for_each_argument(kernel, |param, arg| users.entry(arg).or_default().push(param));
    kernel.body.for_each_stmt(&mut |stmt| match stmt.kind {
        StmtKind::Let(value) => kernel.for_each_operand(stmt, |operand| users.entry(operand).or_default().push(value)),
        StmtKind::Effect { result, .. } => pending.extend(result),
        StmtKind::If { .. } | StmtKind::Block { .. } => {}
    });
    while let Some(value) = pending.pop() {
        if data.insert(value, ()).is_none() {
            pending.extend(users.get(value).into_iter().flatten());
        }
    }
    data
}

/// Whether it is a type of indices. Narrower ones are often meant to wrap.
fn is_wide(ty: Scalar) -> bool {
    matches!(ty, Scalar::U32 | Scalar::I32 | Scalar::U64 | Scalar::I64 | Scalar::Ptr)
}

impl<'a> Thread<'a> {
    fn new(addresses: &'a Addresses<'a>, index: Option<ThreadIndex>) -> Self {
        let mut thread = Self { addresses, index, forms: ArenaMap::new() };
        thread.run(&addresses.kernel.body);
        thread
    }

    pub(crate) fn form(&self, value: Value) -> Form {
        let known = match (self.addresses.kernel.def(value), self.index) {
            (Def::Const(constant), _) => exact(constant),
            (Def::Builtin(Builtin::ThreadIdx(axis)), Some(index)) => exact(Const::u32(index.axes[axis as usize])),
            (Def::Builtin(Builtin::Lane), Some(index)) => exact(Const::u32(index.lane)),
            (Def::Builtin(Builtin::WarpSize), Some(index)) => exact(Const::u32(index.warp_size)),
            _ => self.forms.get(value).cloned(),
        };
        known.unwrap_or_else(|| Symbol::Value(value).into())
    }

    fn run(&mut self, body: &Body) {
        let kernel = self.addresses.kernel;
        for stmt in &body.stmts {
            if let StmtKind::Let(value) = stmt.kind
                && let Def::Op(op) = kernel.def(value)
                && let Some(form) = self.operation(op, kernel.ty(value))
            {
                self.forms.insert(value, form);
            }
            stmt.body().into_iter().for_each(|body| self.run(body));
        }
        if let Exit::Loop(inner) = &body.exit {
            for &param in &kernel.labels[inner.label].params {
                let form = self.counted(param);
                self.forms.extend(form.map(|form| (param, form)));
            }
            self.run(&inner.body);
        }
    }

    fn counted(&self, param: Value) -> Option<Form> {
        let Counter { label, start, step, scale } = *self.addresses.counters.get(param)?;
        let steps = match self.addresses.kernel.as_const(step) {
            Some(_) => self.summand(step).times(&Symbol::Trips(label).into())?,
            None => Symbol::Progress(param).into(),
        };
        self.summand(start).plus(&steps.times(&scale.into())?)
    }

    fn operation(&self, op: Op, ty: Scalar) -> Option<Form> {
        let mut is_constant = ty != Scalar::Ptr;
        op.for_each_operand(|operand| is_constant &= self.constant(operand).is_some());
        if is_constant {
            return exact(op.map(|operand| self.constant(operand).expect("all are constants")).evaluate()?);
        }
        if let Op::Select { cond, then, otherwise } = op {
            return Some(self.form(if self.constant(cond)?.is_true() { then } else { otherwise }));
        }
        let power = |amount| Some(1i128 << (self.constant(amount)?.bits() % u128::from(ty.bits())));
        // Of a signed number, a division rounds towards zero and not down.
        let divided = |a, divisor| self.form(a).divided_by(divisor).filter(|_| ty.is_unsigned());
        let form = match op {
            _ if !is_wide(ty) => None,
            Op::Offset { base, index, stride } => {
                self.form(base).plus(&self.summand(index).times(&i128::from(stride).into())?)
            }
            Op::Convert(_, a) | Op::Bitcast(_, a) if is_wide(self.addresses.kernel.ty(a)) => Some(self.form(a)),
            Op::Binary(Binary::Add(_), a, b) => self.summand(a).plus(&self.summand(b)),
            Op::Binary(Binary::Sub(_), a, b) => self.summand(a).minus(&self.summand(b)),
            Op::Binary(Binary::Mul(_), a, b) => self.summand(a).times(&self.summand(b)),
            Op::Binary(Binary::Shl, a, b) => self.form(a).times(&power(b)?.into()),
            Op::Binary(Binary::Shr, a, b) => Some(self.form(a).divided_by(power(b)?)?.0),
            Op::Binary(Binary::Div, a, b) => Some(divided(a, self.form(b).as_constant()?)?.0),
            Op::Binary(Binary::Rem, a, b) => Some(divided(a, self.form(b).as_constant()?)?.1.into()),
            Op::Binary(Binary::And, a, b) => {
                let mask = self.constant(b)?.bits();
                Some((self.form(a).divided_by((mask + 1).next_power_of_two() as i128)?.1 & mask as i128).into())
            }
            _ => None,
        }?;
        // Symbols may have cancelled, and left a number outside the type.
        form.as_constant().filter(|_| ty.is_int()).map_or(Some(form), |number| exact(Const::new(ty, number as u128)))
    }

    fn constant(&self, value: Value) -> Option<Const> {
        let ty = self.addresses.kernel.ty(value);
        self.form(value).as_constant().map(|number| Const::new(ty, number as u128))
    }

    /// Its form in a sum or a product, where a constant such as `u32::MAX` stands for -1.
    fn summand(&self, value: Value) -> Form {
        match self.constant(value) {
            Some(constant) if is_wide(constant.ty()) => {
                let signed = if constant.ty().size() == 4 { Scalar::I32 } else { Scalar::I64 };
                Const::new(signed, constant.bits()).to_i128().into()
            }
            _ => self.form(value),
        }
    }
}

fn exact(constant: Const) -> Option<Form> {
    let ty = constant.ty();
    (ty == Scalar::Bool || ty.is_int() && ty.size() <= 8).then(|| constant.to_i128().into())
}
