//! The operations that can be translated only on the assumption that nothing has wrapped.

use super::ScalarEvolution;
use crate::{analysis::polynomial::Polynomial, ir::*};

/// One thread's place in its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ThreadIndex {
    pub(crate) axes: [u32; 3],
    pub(crate) lane: u32,
    pub(crate) warp_size: u32,
}

impl ThreadIndex {
    /// Gives a builtin's value in this thread, unless the launch decides it.
    pub(super) fn builtin(self, builtin: Builtin) -> Option<u32> {
        match builtin {
            Builtin::ThreadIdx(axis) => Some(self.axes[axis as usize]),
            Builtin::Lane => Some(self.lane),
            Builtin::WarpSize => Some(self.warp_size),
            _ => None,
        }
    }
}

impl ScalarEvolution<'_> {
    pub(super) fn exact_operation(&self, op: Op, ty: Scalar) -> Option<Polynomial> {
        let mut is_constant = ty != Scalar::Ptr;
        op.for_each_operand(|operand| is_constant &= self.constant(operand).is_some());
        if is_constant {
            let result = op.map(|operand| self.constant(operand).expect("all are constants")).evaluate()?;
            return number(result).map(Polynomial::from);
        }
        if let Op::Select { cond, then, otherwise } = op {
            return Some(self.polynomial(if self.constant(cond)?.is_true() { then } else { otherwise }));
        }
        let polynomial = self.ring_operation(op, ty).or_else(|| self.division(op, ty))?;
        match polynomial.as_constant() {
            // Symbols have cancelled, and may have left a number outside the type.
            Some(constant) if ty.is_int() => number(Const::new(ty, constant as u128)).map(Polynomial::from),
            _ => Some(polynomial),
        }
    }

    /// Translates a quotient, a remainder, a right shift or a mask, if the divisor divides every term with a symbol.
    fn division(&self, op: Op, ty: Scalar) -> Option<Polynomial> {
        let Op::Binary(op, a, b) = op else { return None };
        let divided_by = |divisor| self.polynomial(a).divided_by(divisor);
        match op {
            _ if !is_index_type(ty) => None,
            Binary::Shr => Some(divided_by(self.shift_factor(b, ty)?)?.0),
            // A signed division rounds towards zero and not down.
            Binary::Div if ty.is_unsigned() => Some(divided_by(self.polynomial(b).as_constant()?)?.0),
            Binary::Rem if ty.is_unsigned() => Some(divided_by(self.polynomial(b).as_constant()?)?.1.into()),
            Binary::And => {
                let mask = self.constant(b)?.bits();
                Some((divided_by((mask + 1).next_power_of_two() as i128)?.1 & mask as i128).into())
            }
            _ => None,
        }
    }
}

/// Whether indices and addresses have this type. Narrower integers are often meant to wrap.
pub(crate) fn is_index_type(ty: Scalar) -> bool {
    matches!(ty, Scalar::U32 | Scalar::I32 | Scalar::U64 | Scalar::I64 | Scalar::Ptr)
}

/// Gives the number that a `bool` or an integer of up to 64 bits stands for.
pub(super) fn number(constant: Const) -> Option<i128> {
    let ty = constant.ty();
    (ty == Scalar::Bool || ty.is_int() && ty.size() <= 8).then(|| constant.to_i128())
}
