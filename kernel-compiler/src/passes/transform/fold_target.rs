//! Replaces a kernel's questions about its target with their answers.

use super::{cleanup::clean_up, edit::Substitution};
use crate::ir::*;

/// Gives the kernel as it is on `architecture`, or on the CPU if there is none. It gives `None` if the kernel never
/// asks.
pub(in crate::passes) fn run(kernel: &Kernel, architecture: Option<Architecture>) -> Option<Kernel> {
    let answer = |value| match kernel.def(value) {
        Def::Builtin(builtin) => builtin.of_target(architecture),
        _ => None,
    };
    let answers = Vec::from_iter(kernel.values.iter().filter_map(|(value, _)| Some((value, answer(value)?))));
    if answers.is_empty() {
        return None;
    }
    let (mut kernel, mut substitution) = (kernel.clone(), Substitution::default());
    for (value, answer) in answers {
        substitution.insert(value, kernel.constant(Const::u32(answer)));
    }
    substitution.apply(&mut kernel);
    clean_up(&mut kernel);
    Some(kernel)
}
