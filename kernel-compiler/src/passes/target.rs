//! The last step of the pipeline, which a back end runs for each of its targets.
//!
//! It comes after all other passes, since the targets share their variants and conditions.

use std::borrow::Cow;

use super::{
    check::target_support,
    transform::{fold_target, fold_votes},
    verified,
};
use crate::{diagnostic::Diagnostic, ir::*};

/// Answers what a kernel asks about its target, and refuses what that target cannot run.
///
/// `None` stands for the CPU or the sanitizer, which refuse PTX only when they are asked to launch it.
pub(crate) fn specialise(
    kernel: &Verified,
    architecture: Option<Architecture>,
) -> Result<Cow<'_, Verified>, Diagnostic> {
    let mut folded = fold_target::run(kernel, architecture);
    if let Some(Architecture::Nvidia(_)) = architecture {
        folded = fold_votes::run_in_warps(folded.as_ref().unwrap_or(kernel)).or(folded);
    }
    let kernel = match folded {
        Some(folded) => Cow::Owned(verified(folded).map_err(|mut errors| errors.remove(0))?),
        None => Cow::Borrowed(kernel),
    };
    architecture.and_then(|it| target_support::error(&kernel, it)).map_or(Ok(kernel), |error| Err(error.into()))
}
