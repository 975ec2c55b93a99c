//! The reason why a launch has kept checks, which is put into words only when someone asks.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use kernel_abi::{LaunchFacts, condition::ConditionId};

use super::{KernelCode, VariantId};

/// A condition of a proven variant, with the launch that failed it.
pub(crate) struct FailedCondition {
    code: &'static KernelCode,
    id: ConditionId,
    params: Box<[u128]>,
    /// The rest of the launch's facts, without its parameters.
    size: LaunchFacts<'static>,
    text: OnceLock<String>,
}

impl FailedCondition {
    /// Finds the condition that has made a launch fall back to this variant, if one has.
    #[inline]
    pub(crate) fn find(code: &'static KernelCode, chosen: VariantId, launch: &LaunchFacts<'_>) -> Option<Arc<Self>> {
        let may_have_fallen = match chosen {
            VariantId::Checked => true,
            VariantId::Proven(index) => code.proven[index].is_partial,
            VariantId::Tuned(_) => code.variant(chosen).can_panic && code.proven.iter().any(|it| it.is_partial),
        };
        if !may_have_fallen {
            return None;
        }
        let (id, &LaunchFacts { params, grid, block, warp_size }) = (code.failed_condition(launch)?, launch);
        let size = LaunchFacts { params: &[], grid, block, warp_size };
        Some(Arc::new(Self { code, id, params: params.into(), size, text: OnceLock::new() }))
    }

    pub(crate) fn text(&self) -> &str {
        self.text.get_or_init(|| self.code.explain(self.id, &LaunchFacts { params: &self.params, ..self.size }))
    }
}

impl fmt::Debug for FailedCondition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(f)
    }
}
