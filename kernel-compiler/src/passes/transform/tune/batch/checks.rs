//! Writes a batch's checks on loaded values, in as few branches as it can.
//!
//! A batch that fails one hands over to the original loop. So a check may be made early.

use super::{
    if_convert::Action,
    plan::{Plan, Timing, can_fail},
    write::Member,
};
use crate::{analysis::dependence::inputs_first, ir::*, passes::transform::tune::copy::Emitter};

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
            failures.extend(members.iter().filter_map(|member| member.guard(code, Some(check))));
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
}
