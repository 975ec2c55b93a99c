//! Each integer and pointer as a polynomial to which it is congruent, whatever wraps on the way.
//!
//! Sums, products and casts of at least 32 bits all keep an integer's low 32 bits, so its form gives those. A pointer's
//! form is congruent to it modulo 2^32 times any common factor of the strides that led to it.

use la_arena::ArenaMap;

use crate::{
    ir::*,
    passes::{
        addresses::{Form, Symbol},
        edit::constant_bytes,
    },
};

pub(crate) struct Residues<'a> {
    kernel: &'a Kernel,
    forms: ArenaMap<Value, Form>,
    /// For a pointer, a power of two that divides each stride on the way to it whose index is not a constant.
    grains: ArenaMap<Value, u64>,
}

impl<'a> Residues<'a> {
    /// The `opaque` values are not taken apart.
    pub(crate) fn of(kernel: &'a Kernel, opaque: &[Value]) -> Self {
        let mut residues = Self { kernel, forms: ArenaMap::new(), grains: ArenaMap::new() };
        residues.body(&kernel.body, opaque);
        residues
    }

    pub(crate) fn form(&self, value: Value) -> Form {
        match self.kernel.as_const(value) {
            Some(constant) if constant.ty().is_int() => i128::from(constant.to_i128() as i32).into(),
            _ => self.forms.get(value).cloned().unwrap_or_else(|| Symbol::Value(value).into()),
        }
    }

    pub(super) fn grain(&self, pointer: Value) -> u64 {
        self.grains.get(pointer).copied().unwrap_or(1 << 31)
    }

    fn body(&mut self, body: &Body, opaque: &[Value]) {
        for stmt in &body.stmts {
            if let StmtKind::Let(value) = stmt.kind
                && let Def::Op(op) = self.kernel.def(value)
                && !opaque.contains(&value)
                && let Some(form) = self.operation(op, self.kernel.ty(value))
            {
                self.forms.insert(value, form);
                if let Op::Offset { base, index, stride } = op {
                    let own = if self.kernel.as_const(index).is_some() { 0 } else { stride };
                    self.grains.insert(value, 1 << (self.grain(base) | own).trailing_zeros());
                }
            }
            stmt.body().into_iter().for_each(|body| self.body(body, opaque));
        }
        if let Exit::Loop(inner) = &body.exit {
            for (position, &param) in self.kernel.labels[inner.label].params.iter().enumerate() {
                let steps = self
                    .step(inner, position)
                    .and_then(|step| Form::from(step).times(&Symbol::Trips(inner.label).into()));
                if let Some(form) = steps.and_then(|steps| self.form(inner.init[position]).plus(&steps)) {
                    self.forms.insert(param, form);
                    self.grains.insert(param, self.grain(inner.init[position]));
                }
            }
            self.body(&inner.body, opaque);
        }
    }

    fn operation(&self, op: Op, ty: Scalar) -> Option<Form> {
        match op {
            Op::Offset { base, index, stride } => {
                self.form(base).plus(&match constant_bytes(self.kernel, index, stride) {
                    Some(bytes) => i128::from(bytes).into(),
                    None => self.form(index).times(&i128::from(stride).into())?,
                })
            }
            _ if !keeps_low_bits(ty) => None,
            Op::Convert(_, a) | Op::Bitcast(_, a) if keeps_low_bits(self.kernel.ty(a)) => Some(self.form(a)),
            Op::Binary(Binary::Add(_), a, b) => self.form(a).plus(&self.form(b)),
            Op::Binary(Binary::Sub(_), a, b) => self.form(a).minus(&self.form(b)),
            Op::Binary(Binary::Mul(_), a, b) => self.form(a).times(&self.form(b)),
            Op::Binary(Binary::Shl, a, b) => {
                let amount = self.kernel.as_const(b)?.bits();
                self.form(a).times(&(amount < 32).then(|| 1i128 << amount)?.into())
            }
            _ => None,
        }
    }

    /// The constant that every iteration adds to a loop's parameter, if there is one.
    fn step(&self, inner: &Loop, position: usize) -> Option<i128> {
        let (kernel, mut nexts) = (self.kernel, Vec::new());
        inner.body.walk(&mut |body| match &body.exit {
            Exit::Jump { label, args } if *label == inner.label => nexts.push(args[position]),
            _ => {}
        });
        nexts.dedup();
        let (&[mut value], param, mut step) = (&nexts[..], kernel.labels[inner.label].params[position], 0) else {
            return None;
        };
        while value != param {
            let (earlier, more) = match kernel.def(value) {
                Def::Op(Op::Offset { base, index, stride }) => (base, constant_bytes(kernel, index, stride)?.into()),
                Def::Op(Op::Binary(Binary::Add(_), a, b)) if keeps_low_bits(kernel.ty(a)) => {
                    (a, i128::from(kernel.as_const(b)?.to_i128() as i32))
                }
                _ => return None,
            };
            (value, step) = (earlier, step + more);
        }
        Some(step)
    }
}

pub(super) fn keeps_low_bits(ty: Scalar) -> bool {
    ty.is_int() && ty.bits() >= 32
}
