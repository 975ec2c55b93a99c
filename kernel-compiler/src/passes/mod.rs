//! The passes over the IR, and the order in which they run. [`prepare`] is the way in.
//!
//! Each folder uses only [`analysis`](crate::analysis) and the folders before it: [`check`](mod@check) finds mistakes,
//! `transform` changes the IR, and [`report`] explains the resulting [`Variants`] to the user.

pub mod check;
pub mod report;
pub(crate) mod target;
mod transform;
mod variants;

use self::{
    check::{barriers, error::PassError, memory_limits, races},
    transform::{contract_fma, data_checks::filter, fold_votes, prove, tune, unit_strides, unroll},
};
pub use self::{
    transform::cleanup::{clean_up, clean_up_observed, clean_up_pass},
    variants::{ConditionalVariant, Variants},
};
use crate::{
    diagnostic::Diagnostic,
    ir::{Kernel, Verified},
};

/// Takes the front end's output to what the back ends compile.
pub fn prepare(kernel: Kernel) -> Result<Variants, Vec<Diagnostic>> {
    let (mut kernel, instrumented) = check_and_clean(kernel)?;
    unroll::expose_indices(&mut kernel);
    let finish = |name: &'static str| {
        move |(kernel, conditions)| {
            fold_votes_and_verify(kernel).map(|kernel| ConditionalVariant { name: name.to_owned(), kernel, conditions })
        }
    };
    let (contiguous, partial) = match unit_strides::proof(&kernel) {
        Some(prove::Proof { proven, partial }) => (proven, partial),
        None => (None, None),
    };
    let general = prove::run(&mut kernel, contiguous.is_none());
    Ok(Variants {
        specialised: contiguous.into_iter().map(finish("contiguous")).collect::<Result<_, _>>()?,
        proven: general.proven.map(finish("proven")).transpose()?,
        partial: partial.or(general.partial).map(finish("partial")).transpose()?,
        checked: fold_votes_and_verify(kernel)?,
        tuned: Vec::new(),
        tuned_partial: Vec::new(),
        instrumented,
    })
}

/// Finds the same mistakes as [`prepare`], but makes only the checked variant.
pub(crate) fn check(kernel: Kernel) -> Result<Variants, Vec<Diagnostic>> {
    let (kernel, instrumented) = check_and_clean(kernel)?;
    Ok(Variants {
        checked: fold_votes_and_verify(kernel)?,
        proven: None,
        specialised: Vec::new(),
        partial: None,
        tuned: Vec::new(),
        tuned_partial: Vec::new(),
        instrumented,
    })
}

/// The most tuned forms of the partial variant. Most programs never run it, and each form costs them build time.
const MAX_TUNED_PARTIAL: usize = 2;

impl Variants {
    /// Adds the tuned variants, and then runs the passes that would have hidden the others' checks from tuning.
    pub fn tune(&mut self) -> Result<(), Vec<Diagnostic>> {
        self.add_tuned()?;
        self.filter_checks()
    }

    fn filter_checks(&mut self) -> Result<(), Vec<Diagnostic>> {
        let Self { proven, specialised, partial, tuned, tuned_partial, .. } = self;
        for variant in proven.iter_mut().chain(specialised).chain(partial).chain(tuned).chain(tuned_partial) {
            if let Some(filtered) = filter::run(&variant.kernel) {
                variant.kernel = verified(filtered)?;
            }
        }
        Ok(())
    }

    /// Adds the tuned variants, which start from the fastest of the others and from the partial one.
    fn add_tuned(&mut self) -> Result<(), Vec<Diagnostic>> {
        let fastest = self.untuned().next().map(|it| it.conditions.clone()).unwrap_or_default();
        let finish = |tune::Tuned { name, kernel, conditions, .. }| {
            Ok(ConditionalVariant { name, kernel: verified(kernel)?, conditions })
        };
        self.tuned = tune::variants(self.fastest(), &fastest).into_iter().map(finish).collect::<Result<_, Vec<_>>>()?;

        let Some(partial) = &self.partial else { return Ok(()) };
        // A launch that can do without the checks should spend no trials on forms that have them.
        let mut conditions = partial.conditions.clone();
        conditions.exclude(&fastest, partial.kernel.at, "a launch that falls back to the partial variant".to_owned());
        let tuned = tune::variants(&partial.kernel, &conditions).into_iter().take(MAX_TUNED_PARTIAL);
        let renamed = tuned.map(|tuned| tune::Tuned { name: format!("{}-partial", tuned.name), ..tuned });
        self.tuned_partial = renamed.map(finish).collect::<Result<_, Vec<_>>>()?;
        Ok(())
    }
}

/// Gives what every variant starts from, and [`Variants::instrumented`].
fn check_and_clean(mut kernel: Kernel) -> Result<(Kernel, Verified), Vec<Diagnostic>> {
    kernel.verify().map_err(|error| vec![PassError::InvalidIr(error).into()])?;
    clean_up(&mut kernel);
    let mut instrumented = kernel.clone();
    if kernel.drop_expectations() {
        clean_up(&mut kernel);
    }
    for kernel in [&mut kernel, &mut instrumented] {
        if kernel.options.math.fma && contract_fma::run(kernel) {
            clean_up(kernel);
        }
    }
    let mut errors = memory_limits::errors(&kernel);
    errors.extend(barriers::errors(&kernel));
    if errors.is_empty() {
        // The race check counts barriers, so it is valid only if all threads reach the same ones.
        errors.extend(races::error(&kernel));
    }
    errors.extend(unroll::mark_loops(&mut kernel));
    if !errors.is_empty() {
        return Err(errors.into_iter().map(Diagnostic::from).collect());
    }
    Ok((kernel, verified(instrumented)?))
}

/// Runs the last passes on one variant. Each variant needs its own run, since a check that remains can end a thread.
fn fold_votes_and_verify(mut kernel: Kernel) -> Result<Verified, Vec<Diagnostic>> {
    fold_votes::run(&mut kernel);
    verified(kernel)
}

fn verified(kernel: Kernel) -> Result<Verified, Vec<Diagnostic>> {
    Verified::new(kernel).map_err(|error| vec![PassError::InvalidIr(error).into()])
}
