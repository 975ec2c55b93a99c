//! Chooses each launch's variant and block: at first by a cost model, and then by timing real launches.
//!
//! All candidates give the same bits, so a wrong choice costs only speed. `docs/measuring.md` has the rules.

mod candidate;
mod class;
mod cost;
mod prepared;
mod sample;
mod search;
mod setting;
mod trial;

use std::{
    ptr,
    sync::{Arc, Mutex, TryLockError},
    time::Duration,
};

use kernel_abi::{Grouping, LaunchFacts};

use self::class::Classes;
pub(crate) use self::{prepared::push_prepared, trial::Trial};
use crate::{
    Result,
    code::{KernelCode, VariantId, launch_facts},
    engine::{Engine, Timeline},
    grid::Shape,
    lang::params::Params,
    util::{OnceMap, lock},
};

/// The reason why a launch got its variant and its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// There was nothing to choose from, as on the CPU.
    Only,
    /// The cost model expects them to be the fastest. The kernel is too short to measure, measuring is off, or it has
    /// not ended.
    Estimated,
    /// The launch is being timed, to compare them with others.
    Trial,
    /// They were the fastest in earlier launches of about this size.
    Measured,
}

/// The shortest time that a kernel was seen to take, with one variant and block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The variant's name.
    pub variant: &'static str,
    /// The GPU's threads in a block, along each axis.
    pub block: [u32; 3],
    /// The time between two events around the launch, scaled to the first launch of its class of sizes.
    pub time: Duration,
}

/// A launch as the user made it, on the device that is to run it.
pub(crate) struct Problem<'a> {
    pub(crate) engine: &'static Engine,
    pub(crate) code: &'static KernelCode,
    pub(crate) params: &'a Params,
    pub(crate) asked: Shape,
    /// Whether the user gave a `Grid`, whose blocks are kept.
    pub(crate) is_exact: bool,
    pub(crate) dynamic_shared: usize,
    /// The bytes of the allocations that the launch uses.
    pub(crate) footprint: usize,
}

/// The variant that a launch runs, whose conditions hold, and the shape that it runs in.
pub(crate) struct Choice {
    pub(crate) variant_id: VariantId,
    pub(crate) shape: Shape,
    pub(crate) reason: Reason,
    /// Whether the same launch will get the same choice from now on.
    pub(crate) is_settled: bool,
    pub(crate) timings: Option<Arc<[Timing]>>,
    pub(crate) trial: Option<Trial>,
}

impl Problem<'_> {
    /// Chooses how to launch. `queued_on` is the timeline of a launch that is about to run and so may be timed. Any
    /// other launch gets the best choice so far.
    #[inline]
    pub(crate) fn choose(&self, queued_on: Option<Timeline>) -> Result<Choice> {
        let is_gpu = self.engine.properties.architecture.is_some();
        if !is_gpu || self.code.tuned.is_empty() && !self.can_regroup() {
            let (variant_id, shape) = (self.code.select(&self.facts(self.asked)), self.asked);
            return Ok(Choice {
                variant_id,
                shape,
                reason: Reason::Only,
                is_settled: true,
                timings: None,
                trial: None,
            });
        }
        let of_devices = self.code.state::<OnceMap<usize, Mutex<Classes>>>();
        let classes = of_devices.get_or_insert_with(ptr::from_ref(self.engine).addr(), Mutex::default);
        let mut classes = match classes.try_lock() {
            Ok(classes) => classes,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            // A child of `fork` is refused here, since it may have inherited the lock.
            Err(TryLockError::WouldBlock) => self.engine.backend.enter().map(|()| lock(classes))?,
        };
        classes.choose(self, queued_on)
    }

    /// Whether an unmerged variant may run in other blocks than the launch asked for.
    fn can_regroup(&self) -> bool {
        !self.is_exact && self.code.grouping != Grouping::Blocks
    }

    fn facts(&self, shape: Shape) -> LaunchFacts<'_> {
        launch_facts(self.params, shape, self.engine.properties.warp_size)
    }
}
