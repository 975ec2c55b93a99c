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
        Def::Builtin(Builtin::IsAmd) => Some(architecture.and_then(Architecture::amd).is_some().into()),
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
    match architecture {
        Some(Architecture::Amd(gfx)) => {
            let foreign = kernel.assemblies_run().first().map(|&(_, at)| PassError::PtxOnAmd { at, gfx });
            foreign.or_else(|| memory_limits::excess_on_amd(&kernel)).map_or(Ok(kernel), |error| Err(error.into()))
        }
        Some(Architecture::Nvidia(_)) | None => Ok(kernel),
    }
}
