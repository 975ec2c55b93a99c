//! Launch conditions as the passes write them: in a kernel's own parameters and source positions.

pub use kernel_abi::condition::{ParamName, TermId, Test, power_above};
use kernel_abi::{Place, condition};

use super::{Kernel, Launch, ParamId};
use crate::source::Loc;

/// The conditions that a launch must meet for a variant with fewer checks to run.
pub type Conditions = condition::Conditions<ParamId, Loc>;
pub type Condition = condition::Condition<Loc>;
pub type Term = condition::Term<ParamId>;

impl Kernel {
    /// Gives the name by which a condition's text calls a parameter.
    pub fn param_name(&self, param: ParamId) -> ParamName {
        let name = &self.params[param].name;
        let axis = name.strip_suffix(']').and_then(|name| name.rsplit_once(".shape()["));
        match (name.strip_suffix(".len()"), axis) {
            (Some(slice), _) => ParamName::Length(format!("`{slice}`")),
            (_, Some((tensor, axis))) => ParamName::Length(format!("axis {axis} of `{tensor}`")),
            (None, None) => ParamName::Value(name.clone()),
        }
    }

    /// Finds the first condition that a launch does not meet, with the lowering and the evaluator that a real one uses.
    pub fn first_failed<'c>(&self, conditions: &'c Conditions, launch: &Launch) -> Option<&'c Condition> {
        let layout = self.param_layout();
        let lowered = conditions.lower(|param| self.param_slot(&layout, param), |_| Place::default());
        let failed = lowered.first_failed(&launch.facts(&launch.param_words(&layout)))?;
        conditions.required.iter().find(|it| it.text == lowered.required[failed].text)
    }
}
