//! The passes over the IR. [`prepare`] runs them all.

pub(crate) mod addresses;
mod attendance;
mod clean;
mod edit;
mod error;
pub mod explain;
mod fuse;
pub mod lockstep;
mod memory_limits;
mod narrow;
mod prove;
pub mod provenance;
mod races;
pub(crate) mod rows;
pub(crate) mod tables;
pub(crate) mod target;
pub(crate) mod tune;
pub mod uniformity;
mod unit_strides;
pub(crate) mod unroll;
pub(crate) mod waits;

pub use self::clean::{clean_up, clean_up_observed};
use self::{error::PassError, uniformity::Uniformity};
use crate::{
    diagnostic::Diagnostic,
    ir::{Conditions, Kernel, Verified},
};

/// The forms in which one kernel is compiled. They behave alike, and share one table of panic sites.
#[derive(Clone, Debug)]
pub struct Variants {
    /// Right for every launch.
    pub checked: Verified,
    /// `None` if it would gain nothing.
    pub proven: Option<Proven>,
    /// Faster ones for particular launches, which are tried first and in order.
    pub specialised: Vec<Proven>,
    /// Faster still on a GPU, which tries them before all others. Only [`Variants::tune`] makes them.
    pub tuned: Vec<Proven>,
    /// For the sanitizer. It has every check and every expectation, and nothing is assumed about its launch.
    pub watched: Verified,
}

/// A variant with fewer checks, for the launches that meet its conditions.
#[derive(Clone, Debug)]
pub struct Proven {
    /// For the user, who may ask for its code.
    pub name: String,
    pub kernel: Verified,
    pub conditions: Conditions,
}

impl Variants {
    /// Each with its name, in the order in which a launch tries them.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Verified)> {
        self.tuned
            .iter()
            .chain(&self.specialised)
            .chain(&self.proven)
            .map(|it| (&*it.name, &it.kernel))
            .chain([("checked", &self.checked)])
    }

    pub fn tune(&mut self) -> Result<(), Vec<Diagnostic>> {
        let conditions = self.specialised.iter().chain(&self.proven).next().map(|it| it.conditions.clone());
        let finish =
            |tune::Tuned { name, kernel, conditions }| Ok(Proven { name, kernel: verified(kernel)?, conditions });
        let tuned = tune::variants(self.fastest(), &conditions.unwrap_or_default());
        self.tuned = tuned.into_iter().map(finish).collect::<Result<_, Vec<_>>>()?;
        Ok(())
    }

    /// Of those that are not tuned.
    pub fn fastest(&self) -> &Verified {
        self.iter().nth(self.tuned.len()).map_or(&self.checked, |(_, kernel)| kernel)
    }
}

/// Takes the front end's output to what the back ends compile.
pub fn prepare(kernel: Kernel) -> Result<Variants, Vec<Diagnostic>> {
    let (mut kernel, watched) = examine(kernel)?;
    let finish = |name: &'static str| {
        move |(kernel, conditions)| finished(kernel).map(|kernel| Proven { name: name.to_owned(), kernel, conditions })
    };
    let specialised = unit_strides::variant(&kernel).into_iter().map(finish("contiguous")).collect::<Result<_, _>>()?;
    let proven = prove::run(&mut kernel).map(finish("proven")).transpose()?;
    Ok(Variants { checked: finished(kernel)?, proven, specialised, tuned: Vec::new(), watched })
}

/// Finds the same mistakes as [`prepare`], but makes only the checked variant.
pub(crate) fn check(kernel: Kernel) -> Result<Variants, Vec<Diagnostic>> {
    let (kernel, watched) = examine(kernel)?;
    Ok(Variants { checked: finished(kernel)?, proven: None, specialised: Vec::new(), tuned: Vec::new(), watched })
}

/// Gives what every variant starts from, and [`Variants::watched`].
fn examine(mut kernel: Kernel) -> Result<(Kernel, Verified), Vec<Diagnostic>> {
    kernel.verify().map_err(|error| vec![PassError::InvalidIr(error).into()])?;
    clean_up(&mut kernel);
    let mut watched = kernel.clone();
    if kernel.drop_expectations() {
        clean_up(&mut kernel);
    }
    for kernel in [&mut kernel, &mut watched] {
        if kernel.options.math.fma && fuse::run(kernel) {
            clean_up(kernel);
        }
    }
    let mut errors = memory_limits::errors(&kernel);
    errors.extend(Uniformity::of(&kernel).errors(&kernel));
    if errors.is_empty() {
        // It counts barriers, which says nothing unless all threads reach the same ones.
        errors.extend(races::error(&kernel));
    }
    errors.extend(unroll::run(&mut kernel));
    if !errors.is_empty() {
        return Err(errors.into_iter().map(Diagnostic::from).collect());
    }
    Ok((kernel, verified(watched)?))
}

/// For each variant on its own, since a check that remains can end a thread.
fn finished(mut kernel: Kernel) -> Result<Verified, Vec<Diagnostic>> {
    attendance::run(&mut kernel);
    verified(kernel)
}

fn verified(kernel: Kernel) -> Result<Verified, Vec<Diagnostic>> {
    Verified::new(kernel).map_err(|error| vec![PassError::InvalidIr(error).into()])
}
