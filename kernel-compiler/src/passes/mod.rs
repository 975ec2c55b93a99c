//! The passes over the IR. [`prepare`] runs them all.

mod error;
pub mod provenance;

use self::error::PassError;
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
}

/// A variant with fewer checks, for the launches that meet its conditions.
#[derive(Clone, Debug)]
pub struct Proven {
    pub kernel: Verified,
    pub conditions: Conditions,
}

/// Takes the front end's output to what the back ends compile.
pub fn prepare(kernel: Kernel) -> Result<Variants, Vec<Diagnostic>> {
    let mut kernel = verified(kernel)?.into_inner();
    clean_up(&mut kernel);
    Ok(Variants { checked: verified(kernel)?, proven: None })
}

/// Removes the cost of abstraction, without changing what the kernel does.
pub fn clean_up(_kernel: &mut Kernel) {}

fn verified(kernel: Kernel) -> Result<Verified, Vec<Diagnostic>> {
    Verified::new(kernel).map_err(|error| vec![PassError::InvalidIr(error).into()])
}
