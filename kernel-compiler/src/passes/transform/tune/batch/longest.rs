//! Estimates the most iterations that a loop can have, where constants bound a length that differs between threads. The
//! loops in which a block loads a tile are of that kind. A wrong estimate costs only speed.

use la_arena::ArenaMap;

use super::plan::Plan;
use crate::ir::*;

/// The longest chain of operations that is followed from a loop's limit.
const MAX_DEPTH: u32 = 8;

impl Plan {
    /// Gives the estimate, taking the loop's counters to start at zero or above. `arguments` has those of each label's
    /// parameters.
    pub(super) fn most_trips(&self, kernel: &Kernel, arguments: &ArenaMap<Value, Vec<Value>>) -> Option<u64> {
        let bounds = self.ends.iter().filter_map(|&end| self.comparison(kernel, end));
        let rising = bounds.filter(|bound| bound.op == Compare::Ge && bound.stride > 0);
        rising
            .filter_map(|bound| Some(largest(kernel, arguments, bound.limit, MAX_DEPTH)?.div_ceil(bound.stride as u64)))
            .min()
    }
}

fn largest(kernel: &Kernel, arguments: &ArenaMap<Value, Vec<Value>>, value: Value, depth: u32) -> Option<u64> {
    let of = |operand| largest(kernel, arguments, operand, depth.checked_sub(1)?);
    let number = |operand| u64::try_from(kernel.as_const(operand)?.to_i128()).ok();
    match kernel.def(value) {
        _ if !kernel.ty(value).is_int() => None,
        Def::Const(_) => number(value),
        Def::Builtin(Builtin::ThreadIdx(axis)) => kernel.options.block.map(|block| (block[axis as usize] - 1).into()),
        Def::Op(Op::Binary(Binary::Add(_), a, b)) => of(a)?.checked_add(of(b)?),
        Def::Op(Op::Binary(Binary::Sub(Overflow::Never), a, _)) if !kernel.ty(a).is_signed() => of(a),
        Def::Op(Op::Binary(Binary::Div, a, b)) => of(a)?.checked_div(number(b)?),
        Def::Op(Op::Binary(Binary::Min, a, b)) => of(a).into_iter().chain(of(b)).min(),
        Def::Op(Op::Binary(Binary::Max, a, b) | Op::Select { then: a, otherwise: b, .. }) => Some(of(a)?.max(of(b)?)),
        Def::Op(Op::Convert(_, a)) => of(a),
        Def::Label(_) => arguments.get(value)?.iter().try_fold(0, |most, &argument| Some(of(argument)?.max(most))),
        _ => None,
    }
}
