//! Launch conditions as the passes write them: in a kernel's own parameters and source positions.

pub use kernel_abi::condition::{TermId, Test, power_above};
use kernel_abi::{Place, condition};

use super::{Kernel, Launch, ParamId};
use crate::source::Loc;

/// The conditions that a launch must meet for a variant with fewer checks to run.
pub type Conditions = condition::Conditions<ParamId, Loc>;
pub type Condition = condition::Condition<Loc>;
pub type Term = condition::Term<ParamId>;

impl Kernel {
    /// Finds the first condition that a launch does not meet, with the lowering and the evaluator that a real one uses.
    pub fn first_failed<'c>(&self, conditions: &'c Conditions, launch: &Launch) -> Option<&'c Condition> {
        let layout = self.param_layout();
        let lowered = conditions.lower(|param| self.param_slot(&layout, param), |_| Place::default());
        let failed = lowered.first_failed(&launch.facts(&launch.param_words(&layout)))?;
        Some(&conditions.required[failed])
    }
}
