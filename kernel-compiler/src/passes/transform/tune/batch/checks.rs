//! Writes a batch's checks on loaded values, in as few branches and comparisons as it can.
//!
//! A batch that fails one hands over to the original loop. So a check may be made early, and may fail where the kernel's
//! own would pass.

use super::{
    if_convert::Action,
    plan::{Plan, Timing, can_fail},
    write::Member,
};
use crate::{
    analysis::dependence::inputs_first,
    ir::*,
    passes::transform::tune::{
        copy::Emitter,
        fault::{Fault, planted},
    },
};

impl Plan {
    /// Lists the conditions under which the `checks` fail, in the order of the text.
    pub(super) fn pending_checks(&self) -> Vec<Value> {
        let failures = self.steps.iter().filter_map(|step| match step.action {
            Action::Leave(leave) if self.checks.contains(&leave.branch) => Some(leave.taken),
            _ => None,
        });
        failures.collect()
    }

    /// Takes from `pending` each check that needs no further load or division, and lists conditions of which one is true
    /// if a member fails it. The loads between those checks then run together, and may be joined.
    pub(super) fn next_failures(
        &self,
        code: &mut Emitter<'_>,
        pending: &mut Vec<Value>,
        members: &[Member],
    ) -> Vec<Value> {
        let (mut members, mut failures) = (members.to_vec(), Vec::new());
        pending.retain(|&check| {
            let Some(missing) = self.missing_operations(code.kernel, &members[0], check) else { return true };
            for (value, op) in missing {
                members.iter_mut().for_each(|member| member.compute(code, value, op, false));
            }
            match self.wide_failures(code, check, &members) {
                Some(wide) => failures.extend(wide),
                None => failures.extend(members.iter().filter_map(|member| member.guard(code, Some(check)))),
            }
            false
        });
        failures
    }

    /// Lists the operations that a member still needs for `root`, in order, unless it needs more than harmless ones.
    fn missing_operations(&self, kernel: &Kernel, member: &Member, root: Value) -> Option<Vec<(Value, Op)>> {
        let is_missing = |value: &Value| {
            let is_outside = self.timing(*value) == Timing::Invariant && !self.ops.contains_key(value);
            !is_outside && !member.copy.values.contains_key(value)
        };
        let inputs = inputs_first([root], |value, add| {
            if let Some(op) = self.ops.get(&value).filter(|_| is_missing(&value)) {
                op.for_each_operand(add);
            }
        });
        let operation = |value| Some((value, *self.ops.get(&value).filter(|&&op| !can_fail(kernel, op))?));
        inputs.into_iter().filter(is_missing).map(operation).collect()
    }

    /// Checks 64-bit indices against one length by their halves, if `check` is of that form. LLVM would take their
    /// maximum, which needs four instructions for each. An index that needs its high half is left to the original loop.
    fn wide_failures(&self, code: &mut Emitter<'_>, check: Value, members: &[Member]) -> Option<[Value; 2]> {
        let &Op::Compare(Compare::Ge, index, len) = self.ops.get(&check)? else { return None };
        let is_whole = members.iter().all(|member| member.runs.is_none());
        if !is_whole || code.kernel.ty(index) != Scalar::U64 || self.timing(len) != Timing::Invariant {
            return None;
        }
        let (zero, width) = (code.kernel.constant(Const::u32(0)), code.kernel.constant(Const::u32(32)));
        let (mut largest_low, mut any_high) = (zero, zero);
        for member in members {
            let high = code.op(Op::Binary(Binary::Shr, member.copy.of(index), width));
            let [low, high] = [member.copy.of(index), high].map(|half| code.op(Op::Convert(Scalar::U32, half)));
            largest_low = code.op(Op::Binary(Binary::Max, largest_low, low));
            any_high =
                if planted(Fault::LowHalvesOnly) { zero } else { code.op(Op::Binary(Binary::Or, any_high, high)) };
        }
        let len = code.with_number(Binary::Min, members[0].copy.of(len), u32::MAX);
        let len = code.op(Op::Convert(Scalar::U32, len));
        Some(
            [Op::Compare(Compare::Ge, largest_low, len), Op::Compare(Compare::Ne, any_high, zero)]
                .map(|op| code.op(op)),
        )
    }
}
