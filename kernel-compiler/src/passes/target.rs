//! Settles what a kernel asks about its target, and refuses what that target cannot run.
//!
//! It comes after all other passes, since the targets share their variants and conditions.

use std::borrow::Cow;

use super::{clean_up, edit::Substitution, error::PassError, memory_limits, verified};
use crate::{diagnostic::Diagnostic, ir::*};

/// With no architecture, it is for the CPU or the sanitizer. Those refuse PTX when they are asked to launch it.
pub(crate) fn specialise(
    kernel: &Verified,
    architecture: Option<Architecture>,
) -> Result<Cow<'_, Verified>, Diagnostic> {
    let answer = |value| match kernel.def(value) {
        Def::Builtin(Builtin::Sm) => Some(architecture.and_then(Architecture::nvidia).map_or(0, |sm| sm.number)),
        Def::Builtin(Builtin::Vendor) => Some(match architecture {
            None => 0,
            Some(Architecture::Nvidia(_)) => 1,
            Some(Architecture::Amd(_)) => 2,
        }),
        _ => None,
    };
    let answers = Vec::from_iter(kernel.values.iter().filter_map(|(value, _)| Some((value, answer(value)?))));
    let mut kernel = Cow::Borrowed(kernel);
    if !answers.is_empty() {
        let (mut settled, mut substitution) = (kernel.into_owned().into_inner(), Substitution::default());
        for (value, answer) in answers {
            substitution.insert(value, settled.constant(Const::u32(answer)));
        }
        substitution.apply(&mut settled);
        clean_up(&mut settled);
        kernel = Cow::Owned(verified(settled).map_err(|mut errors| errors.remove(0))?);
    }
    architecture.and_then(|it| refusal(&kernel, it)).map_or(Ok(kernel), |error| Err(error.into()))
}

fn refusal(kernel: &Kernel, architecture: Architecture) -> Option<PassError> {
    let lacks = |needed: Sm| !architecture.nvidia().is_some_and(|sm| sm.includes(needed));
    if kernel.options.cluster.is_some() && lacks(Sm::HOPPER) {
        return Some(PassError::Lacks { at: kernel.at, what: "a cluster", needed: Sm::HOPPER, architecture });
    }
    let assemblies = kernel.assemblies_run();
    match architecture {
        Architecture::Nvidia(_) => assemblies.into_iter().find_map(|(assembly, at)| {
            let needed = assembly.needs.architecture.filter(|&needed| lacks(needed))?;
            Some(PassError::Lacks { at, what: "this instruction", needed, architecture })
        }),
        Architecture::Amd(gfx) => {
            let foreign = assemblies.first().map(|&(_, at)| PassError::PtxOnAmd { at, gfx });
            foreign.or_else(|| memory_limits::excess_on_amd(kernel))
        }
    }
}
