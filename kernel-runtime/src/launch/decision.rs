//! Decides a launch's grid and variant, and remembers the last few decisions, since most launches repeat an earlier one.

use std::{
    collections::{BTreeMap, VecDeque},
    ptr,
    sync::Mutex,
};

use kernel_abi::{Architecture, Grouping};

use crate::{
    Kernel, Resources, Result,
    backend::Job,
    code::{FailedCondition, KernelCode, VariantId, launch_facts},
    engine::{Engine, Timeline},
    error::{Cause, Refusal},
    grid::{DEFAULT_THREADS, Request, Shape},
    hardware::MAX_AXIS_ON_AMD,
    inspect::trace::Launch,
    lang::params::Params,
    tuning::{self, Choice, Problem, Trial},
    util::OnceMap,
};

/// The number of decisions that a kernel remembers on one device, which is enough for buffers that take turns.
const REMEMBERED: usize = 4;

/// A kernel on a device, for which launches are decided.
#[derive(Clone, Copy)]
pub(super) struct Decider {
    pub(super) engine: &'static Engine,
    pub(super) code: &'static KernelCode,
}

/// A launch's size as the user sees it, which is within the device's limits.
#[derive(Clone, Copy)]
pub(super) struct Asked {
    request: Request,
    pub(super) shape: Shape,
    /// The bytes that the `#[shared]` parameters take.
    pub(super) dynamic_shared: usize,
}

/// How a launch runs, once it has passed every check.
#[derive(Clone)]
struct Decision {
    asked: Asked,
    launch: Launch,
}

/// The latest decisions that will not change.
struct Recent {
    /// The index of each word of the parameters that decisions depend on, with those bits. A time step or a seed, which
    /// may change with every launch, is seldom among them.
    deciding: Vec<(usize, u128)>,
    /// The decisions, the newest first, each with its launch's parameters.
    decisions: VecDeque<(Params, Decision)>,
}

impl Recent {
    fn new(code: &KernelCode) -> Self {
        let mut deciding = BTreeMap::<usize, u128>::new();
        for (word, bits) in code.deciding_params().map(Params::locate) {
            *deciding.entry(word).or_default() |= bits;
        }
        Self { deciding: deciding.into_iter().collect(), decisions: VecDeque::with_capacity(REMEMBERED) }
    }

    #[inline]
    fn find(&self, request: Request, params: &Params) -> Option<&Decision> {
        let agree = |a: &[u128], b: &[u128]| self.deciding.iter().all(|&(word, bits)| (a[word] ^ b[word]) & bits == 0);
        let mut decisions = self.decisions.iter();
        Some(&decisions.find(|(earlier, it)| it.asked.request == request && agree(earlier.words(), params.words()))?.1)
    }
}

impl Decider {
    /// Completes a job as an earlier one with the same size and the same deciding parameters was, if that is remembered.
    #[inline]
    pub(super) fn repeat(self, request: Request, job: &mut Job) -> Option<Launch> {
        // A thread that finds the lock taken decides for itself. So does a child of `fork` that has inherited it.
        let recent = self.recent().try_lock().ok()?;
        Some(recent.find(request, &job.params)?.clone().apply(self.engine, job))
    }

    /// Chooses the grid and block of a request that is not empty, and checks them.
    pub(super) fn size(self, request: Request, params: &Params) -> Result<Asked> {
        let (Self { engine, code }, properties) = (self, &self.engine.properties);
        // The tuner finds the block for a kernel that cannot tell it.
        let needs_block =
            matches!(request, Request::Threads(_)) && code.block.is_none() && code.grouping == Grouping::Blocks;
        let threads = if needs_block { engine.backend.preferred_threads(code)? } else { DEFAULT_THREADS };
        let shape = request.shape(code.block, threads, properties.warp_size).map_err(|why| self.refuse(why))?;
        if let Some(Architecture::Amd(_)) = properties.architecture
            && shape.threads().iter().any(|&threads| threads > MAX_AXIS_ON_AMD)
        {
            return Err(self.refuse(Refusal::AxisTooLong { threads: shape.threads() }));
        }
        // Each product is far below the limit of this type.
        let dynamic_shared = code.shared_slices.iter().fold(0, |end: u128, slice| {
            let len = params.get::<u64>(slice.len.offset);
            end.next_multiple_of(slice.align.into()) + u128::from(len) * u128::from(slice.size)
        });
        // A cooperative launch's scratch memory depends on its occupancy, so its block is checked before the variant is known.
        if code.is_cooperative() || dynamic_shared > properties.shared_per_block as u128 {
            self.check_fit(VariantId::Checked, shape, dynamic_shared)?;
        }
        Ok(Asked { request, shape, dynamic_shared: dynamic_shared as usize })
    }

    /// Chooses a job's variant, loads it, and completes the job. `footprint` and `queued_on` are as for [`Problem`].
    pub(super) fn decide(
        self,
        asked: Asked,
        footprint: usize,
        job: &mut Job,
        queued_on: Option<Timeline>,
    ) -> Result<(Launch, Option<Trial>)> {
        let (Self { engine, code }, Asked { request, dynamic_shared, .. }, params) = (self, asked, &job.params);
        let is_exact = matches!(request, Request::Exactly(_));
        let Choice { variant_id, shape, reason, is_settled, timings, trial } =
            Problem { engine, code, params, asked: asked.shape, is_exact, dynamic_shared, footprint }
                .choose(queued_on)?;
        self.check_fit(variant_id, shape, dynamic_shared as u128)?;
        let facts = launch_facts(params, asked.shape, engine.properties.warp_size);
        let failed_condition = FailedCondition::find(code, variant_id, &facts);
        let (gpu, threads) = (engine.properties.architecture, asked.shape.threads_per_block());
        code.check_hazards(variant_id, gpu, threads, failed_condition.as_deref()).map_err(|why| self.refuse(why))?;

        let checks_left = code.checks_left(variant_id, &launch_facts(params, shape, engine.properties.warp_size));
        let launch =
            Launch { kernel: Kernel(code), variant_id, checks_left, failed_condition, shape, reason, timings, gpu };
        let decision = Decision { asked, launch };
        if is_settled && let Ok(mut recent) = self.recent().try_lock() {
            recent.decisions.truncate(REMEMBERED - 1);
            recent.decisions.push_front((params.clone(), decision.clone()));
        }
        job.stopwatch = trial.as_ref().map(Trial::events);
        Ok((decision.apply(engine, job), trial))
    }

    #[inline]
    fn recent(self) -> &'static Mutex<Recent> {
        let new = || Mutex::new(Recent::new(self.code));
        self.code.state::<OnceMap<usize, Mutex<Recent>>>().get_or_insert_with(ptr::from_ref(self.engine).addr(), new)
    }

    /// Loads a variant, and refuses a block that lacks the registers or the shared memory for it.
    fn check_fit(self, variant_id: VariantId, shape: Shape, dynamic: u128) -> Result<()> {
        let Resources { max_threads, shared_memory: fixed, .. } = self.engine.backend.load(self.code, variant_id)?;
        let (threads, most) = (shape.threads_per_block(), self.engine.properties.shared_per_block);
        if threads as usize > max_threads {
            Err(self.refuse(Refusal::TooManyRegisters { threads, most: self.engine.backend.max_threads(self.code)? }))
        } else if dynamic + fixed as u128 > most as u128 {
            Err(self.refuse(Refusal::TooMuchShared { fixed, dynamic, most }))
        } else {
            Ok(())
        }
    }

    fn refuse(self, why: Refusal) -> crate::Error {
        Cause::Refused { kernel: self.code.name, why }.into()
    }
}

impl Decision {
    /// Gives a job its variant, its shape and the variant's further parameters.
    #[inline]
    fn apply(self, engine: &Engine, job: &mut Job) -> Launch {
        let (&Launch { variant_id, shape, .. }, asked) = (&self.launch, self.asked.shape);
        // A merged variant is told of the user's launch. Any other takes its own shape for that launch's.
        let is_merged = job.code.merging(variant_id).is_some();
        let (seen, warp_size) = (if is_merged { asked } else { shape }, engine.properties.warp_size);
        tuning::push_prepared(job.code.prepared(variant_id), seen, warp_size, &mut job.params);
        (job.variant_id, job.shape, job.dynamic_shared) = (variant_id, shape, self.asked.dynamic_shared);
        job.asked_block = (!is_merged && shape != asked).then_some(asked.block);
        self.launch
    }
}
