//! Compares integers that are a constant distance apart, as the counter and the end of `for k in i..i + 4` are.

use crate::ir::*;

/// An integer as `base + amount`, modulo its type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::passes::transform) struct Displacement {
    pub(in crate::passes::transform) base: Value,
    amount: i128,
    /// Whether the sum is exact, because no step to it overflows.
    is_exact: bool,
}

impl Displacement {
    /// Takes the constant terms off a value. Anything but an integer of up to 64 bits is its own base.
    pub(in crate::passes::transform) fn of(kernel: &Kernel, value: Value) -> Self {
        let (mut sum, ty) = (Self { base: value, amount: 0, is_exact: true }, kernel.ty(value));
        while ty.is_int()
            && ty.bits() <= 64
            && let Def::Op(Op::Binary(op @ (Binary::Add(overflow) | Binary::Sub(overflow)), base, term)) =
                kernel.def(sum.base)
            && let Some(term) = kernel.as_const(term).map(Const::to_i128)
        {
            let amount = if op == Binary::Add(overflow) { sum.amount + term } else { sum.amount - term };
            sum = Self { base, amount, is_exact: sum.is_exact && overflow == Overflow::Never };
        }
        sum
    }

    /// Gives the operation that computes the value from its base, unless it is its base.
    pub(in crate::passes::transform) fn sum(self, kernel: &mut Kernel) -> Option<Op> {
        let (ty, size) = (kernel.ty(self.base), Some(self.amount.abs()).filter(|&size| size > 0)?);
        let term = Const::new(ty, size as u128);
        let overflow = if self.is_exact && term.to_i128() == size { Overflow::Never } else { Overflow::Wraps };
        let op = if self.amount > 0 { Binary::Add(overflow) } else { Binary::Sub(overflow) };
        Some(Op::Binary(op, self.base, kernel.constant(term)))
    }
}

/// Gives the result of a comparison, if the distance between its operands decides it.
pub(super) fn decide(kernel: &Kernel, test: Compare, a: Value, b: Value) -> Option<Const> {
    let [a, b] = with_one_base(kernel, a, b)?;
    let wrapped = |it: Displacement| Const::new(kernel.ty(it.base), it.amount as u128);
    let [a, b] = match test {
        _ if a.is_exact && b.is_exact => [a, b].map(|it| Const::new(Scalar::I128, it.amount as u128)),
        Compare::Eq | Compare::Ne => [a, b].map(wrapped),
        _ => Some([a, b].map(wrapped)).filter(|[a, b]| a == b)?,
    };
    Op::Compare(test, a, b).evaluate()
}

/// Whether a condition is a constant, or compares two integers that are a constant apart. A loop that such a condition
/// ends may have a constant length.
pub(in crate::passes::transform) fn is_measured(kernel: &Kernel, cond: Value) -> bool {
    match kernel.def(cond) {
        Def::Const(_) => true,
        Def::Op(Op::Compare(_, a, b)) => with_one_base(kernel, a, b).is_some(),
        _ => false,
    }
}

fn with_one_base(kernel: &Kernel, a: Value, b: Value) -> Option<[Displacement; 2]> {
    let [a, b] = [a, b].map(|operand| Displacement::of(kernel, operand));
    (a.base == b.base && kernel.ty(a.base).is_int()).then_some([a, b])
}
