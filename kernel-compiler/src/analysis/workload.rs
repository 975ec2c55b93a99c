//! Describes a kernel as a whole, for the runtime's tuner.

use super::{dependence::backward_slice, loops::LoopControl};
use crate::ir::*;

pub(crate) fn workload(kernel: &Kernel) -> kernel_abi::Workload {
    let layout = kernel.param_layout();
    kernel_abi::Workload {
        has_barrier: kernel.body.any_effect(Effect::is_barrier),
        has_loop: kernel.body.has_loop(),
        sizes: size_params(kernel).into_iter().map(|param| kernel.param_slot(&layout, param)).collect(),
    }
}

/// Lists the integer parameters on which a loop's end depends.
fn size_params(kernel: &Kernel) -> Vec<ParamId> {
    let arguments = kernel.label_arguments();
    let tests = kernel.body.loops().into_iter().flat_map(|inner| LoopControl::of(inner).exit_tests());
    let inputs = backward_slice(tests.map(|(test, _)| test), |value, pending| match kernel.def(value) {
        Def::Op(op) => op.for_each_operand(|operand| pending.push_back(operand)),
        _ => pending.extend(arguments.get(value).into_iter().flatten()),
    });
    let size = |value| match kernel.def(value) {
        Def::Param(param) if kernel.ty(value).is_int() => Some(param),
        _ => None,
    };
    inputs.into_iter().filter_map(size).collect()
}
