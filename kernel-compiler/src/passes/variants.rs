//! The variants of one kernel, which are what the passes hand to the back ends.

use crate::ir::{Conditions, Verified};

/// The forms in which one kernel is compiled. They behave alike, and share one table of panic sites.
#[derive(Clone, Debug)]
pub struct Variants {
    /// The variant that is right for every launch.
    pub checked: Verified,
    /// The variant without the checks that were proven, or `None` if it would gain nothing.
    pub proven: Option<ConditionalVariant>,
    /// Faster variants for particular launches, which are tried in order before `proven`.
    pub specialised: Vec<ConditionalVariant>,
    /// The variant for the valid launches that fail the conditions of `proven`, if there may be any.
    pub partial: Option<ConditionalVariant>,
    /// The fastest variant with the checks kept whose conditions are loose. Only its tuned forms are compiled.
    pub with_loose_checks: Option<ConditionalVariant>,
    /// Variants that are faster still on a GPU, which tries them before all others. Only [`Variants::tune`] makes them.
    pub tuned: Vec<ConditionalVariant>,
    /// The tuned forms of `with_loose_checks`, for the launches that fall back to `partial`.
    pub tuned_partial: Vec<ConditionalVariant>,
    /// The tuned form of `proven`, for the launches that fall back to it from `specialised`.
    pub tuned_strided: Option<ConditionalVariant>,
    /// The sanitizer's variant, which has every check and every expectation, and assumes nothing about its launch.
    pub instrumented: Verified,
}

/// A variant with fewer checks, for the launches that meet its conditions.
#[derive(Clone, Debug)]
pub struct ConditionalVariant {
    /// The name by which the user may ask for the variant's code.
    pub name: String,
    pub kernel: Verified,
    pub conditions: Conditions,
}

impl Variants {
    /// Lists the variants with their names, in the order in which a launch tries them.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Verified)> {
        let conditional = self.all_tuned().chain(self.untuned());
        conditional.map(|it| (&*it.name, &it.kernel)).chain([("checked", &self.checked)])
    }

    /// Lists the variants that only a GPU runs, in the order in which it tries them.
    pub fn all_tuned(&self) -> impl Iterator<Item = &ConditionalVariant> {
        self.tuned.iter().chain(&self.tuned_partial).chain(&self.tuned_strided)
    }

    /// Lists the variants that every device tries before the checked one, in that order.
    pub fn untuned(&self) -> impl Iterator<Item = &ConditionalVariant> {
        self.specialised.iter().chain(&self.proven).chain(&self.partial)
    }

    /// Gives the fastest variant that is not tuned.
    pub fn fastest(&self) -> &Verified {
        self.untuned().next().map_or(&self.checked, |it| &it.kernel)
    }
}
