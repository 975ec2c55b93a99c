//! The variants of one kernel, which are what the passes hand to the back ends.

use crate::ir::{Conditions, Verified};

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
    pub instrumented: Verified,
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

    /// Of those that are not tuned.
    pub fn fastest(&self) -> &Verified {
        self.iter().nth(self.tuned.len()).map_or(&self.checked, |(_, kernel)| kernel)
    }
}
