//! Deletes a barrier, for the test that every barrier of the examples and benchmarks would be missed.

use std::env;

use kernel_abi::{
    Manifest,
    program::{Action, Collective, Program},
};

/// The variable that names the barrier to delete, by the end of its `file:line`.
const VARIABLE: &str = "KERNEL_TEST_DELETE_BARRIER";

pub(super) fn without_chosen_barrier(mut program: Program, kernel: &Manifest) -> Program {
    let Ok(chosen) = env::var(VARIABLE) else { return program };
    let line = |place| kernel.place(place).rsplit_once(':').unwrap_or_default().0;
    for (pc, instruction) in program.code.iter_mut().enumerate() {
        if let Action::Collective { collective: Collective::Barrier | Collective::WarpBarrier, .. } = instruction.action
            && line(instruction.place).ends_with(&chosen)
        {
            instruction.action = Action::Jump(pc + 1);
        }
    }
    program
}
