//! Sorts a kernel's launches into classes of like size, and keeps each class's search or its result.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
    time::Duration,
};

use rustc_hash::FxHashMap;

use super::{
    Choice, Problem, Reason, Timing, Trial,
    candidate::Candidate,
    cost::Estimate,
    search::{Search, Step},
    setting::{may_measure, pinned_variant},
    trial::Stopwatch,
};
use crate::{Result, code::VariantId, engine::Timeline};

/// The most sizes that a kernel remembers on one device. With one more, it starts afresh.
const MOST_SIZES: usize = 1024;
/// The estimate below which a kernel with no loop is not even timed. It is about the time of an empty launch.
const TINY: Duration = Duration::from_micros(2);
/// The ratio to its variant's best estimate from which a block is not tried.
const HOPELESS: u32 = 3;

/// The classes of one kernel's launches on one device.
#[derive(Default)]
pub(super) struct Classes(FxHashMap<Size, Vec<Class>>);

/// A launch's size, roughly.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Size {
    is_exact: bool,
    block: [u32; 3],
    dynamic_shared: usize,
    /// The [`magnitude`]s of the threads along each axis, and of the parameters that decide how often loops repeat.
    magnitudes: u128,
}

impl Size {
    #[inline]
    fn of(problem: &Problem<'_>) -> Self {
        let &Problem { code, asked, is_exact, dynamic_shared, .. } = problem;
        let sizes = code.workload.sizes.iter().map(|&slot| problem.facts(asked).param(slot).bits() as u64);
        let all = asked.threads().into_iter().chain(sizes);
        let magnitudes = all.fold(0, |all: u128, size| all.rotate_left(8) ^ u128::from(magnitude(size)));
        Self { is_exact, block: asked.block, dynamic_shared, magnitudes }
    }
}

/// Numbers the ranges that start at 0, 1, 2, 3, 4, 6, 8, 12, 16 and so on.
#[inline]
fn magnitude(size: u64) -> u8 {
    let shift = size.checked_ilog2().unwrap_or(0).saturating_sub(1);
    2 * shift as u8 + (size >> shift) as u8
}

/// Launches of one size that admit the same variants.
struct Class {
    /// The tuned variants that the launches admit, and then the fastest untuned one.
    admitted: Vec<VariantId>,
    /// The other variants before that untuned one.
    excluded: Vec<VariantId>,
    state: State,
}

enum State {
    Searching(Box<Trials>),
    Settled { candidate: Candidate, reason: Reason, timings: Option<Arc<[Timing]>> },
}

impl Classes {
    #[inline]
    pub(super) fn choose(&mut self, problem: &Problem<'_>, queued_on: Option<Timeline>) -> Result<Choice> {
        let size = Size::of(problem);
        match self.0.get(&size).into_iter().flatten().find_map(|class| class.settled_choice(problem)) {
            Some(choice) => Ok(choice),
            None => self.choose_unsettled(size, problem, queued_on),
        }
    }

    #[cold]
    fn choose_unsettled(&mut self, size: Size, problem: &Problem<'_>, queued_on: Option<Timeline>) -> Result<Choice> {
        let untuned = problem.code.select(&problem.facts(problem.asked));
        let faster = problem.code.variant_ids().take_while(|&variant_id| variant_id != untuned);
        let (mut admitted, excluded): (Vec<_>, _) = faster.partition(|&variant_id| problem.admits(variant_id));
        admitted.push(untuned);

        if self.0.len() >= MOST_SIZES && !self.0.contains_key(&size) {
            self.0.clear();
        }
        let classes = self.0.entry(size).or_default();
        let class = match classes.iter().position(|class| class.admitted == admitted) {
            Some(known) => &mut classes[known],
            None => classes.push_mut(Class { state: State::new(problem, &admitted)?, admitted, excluded }),
        };
        if let State::Searching(trials) = &mut class.state {
            match queued_on.map_or(Ok(Step::Wait), |timeline| trials.next(problem, timeline))? {
                Step::Time(candidate) => return Ok(trials.time(problem, candidate)),
                Step::Wait => return Ok(trials.choice(problem, trials.search.best())),
                Step::Settle(winner) => class.state = trials.settle(problem, winner),
            }
        }
        Ok(class.settled_choice(problem).expect("the launch admits each of its class's candidates"))
    }
}

impl Class {
    /// Gives the class's result, if it has one that suits the launch, and the launch admits no variant that it left out.
    #[inline]
    fn settled_choice(&self, problem: &Problem<'_>) -> Option<Choice> {
        let State::Settled { candidate, reason, ref timings } = self.state else { return None };
        if self.excluded.iter().any(|&variant_id| problem.admits(variant_id)) {
            return None;
        }
        let (variant_id, shape) = (candidate.variant_id, problem.shape(candidate)?);
        Some(Choice { variant_id, shape, reason, is_settled: true, timings: timings.clone(), trial: None })
    }
}

impl State {
    fn new(problem: &Problem<'_>, admitted: &[VariantId]) -> Result<Self> {
        let (code, may_measure) = (problem.code, may_measure()? && pinned_variant().is_none());
        // A tuned variant that keeps more checks than the untuned one is meant for other launches.
        let checks = |variant_id| code.variant(variant_id).checks_left;
        let mut variant_ids = admitted.to_vec();
        variant_ids.retain(|&variant_id| checks(variant_id) <= checks(admitted[admitted.len() - 1]));
        if let Some(number) = pinned_variant() {
            variant_ids.drain(..number.min(variant_ids.len() - 1));
        }

        let mut estimates = problem.rank(&variant_ids)?;
        if pinned_variant().is_some() {
            estimates.sort_by_key(|it| code.position(it.candidate.variant_id));
        }
        let Estimate { candidate, time, .. } = estimates[0];
        let is_tiny = time < TINY && !code.workload.has_loop;
        if estimates.len() == 1 || is_tiny || !may_measure || !code.is_measured {
            let reason = if estimates.len() == 1 { Reason::Only } else { Reason::Estimated };
            return Ok(Self::Settled { candidate, reason, timings: None });
        }
        let is_hopeless = |it: &Estimate| {
            let mut siblings = estimates.iter().filter(|other| other.candidate.variant_id == it.candidate.variant_id);
            siblings.any(|other| other.time * HOPELESS < it.time)
        };
        let estimates = Vec::from_iter(estimates.iter().filter(|it| !is_hopeless(it)).copied());
        let (search, (sender, receiver)) = (Search::new(estimates.iter().map(|it| it.candidate)), mpsc::channel());
        let threads = count_threads(problem);
        Ok(Self::Searching(Box::new(Trials { estimates, search, threads, sender, receiver, pending: VecDeque::new() })))
    }
}

fn count_threads(problem: &Problem<'_>) -> f64 {
    problem.asked.threads().into_iter().map(|it| it as f64).product()
}

/// A search, with the launches that it is timing.
struct Trials {
    /// The search's candidates.
    estimates: Vec<Estimate>,
    search: Search,
    /// The threads of the class's first launch.
    threads: f64,
    /// The channel through which each trial comes back, once it is queued.
    sender: Sender<Stopwatch>,
    receiver: Receiver<Stopwatch>,
    pending: VecDeque<Stopwatch>,
}

impl Trials {
    /// Collects the times that have arrived, and plans a launch on this timeline.
    fn next(&mut self, problem: &Problem<'_>, timeline: Timeline) -> Result<Step> {
        let Problem { engine, code, .. } = *problem;
        // The launch would be refused, and must not count as a trial.
        engine.backend.refuse_capture(engine.raw_stream(timeline))?;
        self.pending.extend(self.receiver.try_iter());
        while let Some(stopwatch) = self.pending.front() {
            match stopwatch.read() {
                Ok(None) => break,
                Ok(Some(time)) => self.search.note(stopwatch.candidate, time),
                // The search does without this time. If the device has failed, the launch says so.
                Err(_) => {}
            }
            self.pending.pop_front();
        }
        loop {
            match self.search.next(!self.pending.is_empty()) {
                Step::Time(position @ 1..) => {
                    let candidate = self.estimates[position].candidate;
                    match engine.backend.load(code, candidate.variant_id) {
                        Ok(resources) if problem.fits(candidate, resources) => return Ok(Step::Time(position)),
                        _ => self.search.withdraw(position),
                    }
                }
                step => return Ok(step),
            }
        }
    }

    fn choice(&self, problem: &Problem<'_>, position: usize) -> Choice {
        let candidate = self.estimates[position].candidate;
        let shape = problem.shape(candidate).expect("the launch admits each of its class's candidates");
        let reason = if position == 0 { Reason::Estimated } else { Reason::Measured };
        Choice {
            variant_id: candidate.variant_id,
            shape,
            reason,
            is_settled: false,
            timings: self.timings(problem),
            trial: None,
        }
    }

    fn time(&self, problem: &Problem<'_>, position: usize) -> Choice {
        // A launch that gets no events still runs.
        let stopwatch = Stopwatch::new(&*problem.engine.backend, position, self.threads / count_threads(problem)).ok();
        let trial = stopwatch.map(|stopwatch| Trial { stopwatch, search: self.sender.clone() });
        Choice { reason: Reason::Trial, trial, ..self.choice(problem, position) }
    }

    fn settle(&self, problem: &Problem<'_>, winner: usize) -> State {
        let timings = self.timings(problem);
        let had_rivals = timings.as_ref().is_some_and(|timings| timings.len() > 1);
        let reason = if had_rivals { Reason::Measured } else { Reason::Estimated };
        State::Settled { candidate: self.estimates[winner].candidate, reason, timings }
    }

    /// Lists the times so far, the shortest first.
    fn timings(&self, problem: &Problem<'_>) -> Option<Arc<[Timing]>> {
        let timing = |(position, Estimate { candidate, shape, .. }): (usize, &Estimate)| {
            let variant = &*problem.code.variant(candidate.variant_id).name;
            Some(Timing { variant, block: shape.block, time: self.search.shortest(position)? })
        };
        let mut timings = Vec::from_iter(self.estimates.iter().enumerate().filter_map(timing));
        timings.sort_by_key(|it| it.time);
        (!timings.is_empty()).then(|| timings.into())
    }
}

#[test]
fn sizes_within_a_half_of_each_other_share_a_magnitude() {
    let starts = (1..100).filter(|&size| magnitude(size) != magnitude(size - 1));
    assert_eq!(Vec::from_iter(starts), [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96]);
    assert_eq!(magnitude(u64::MAX), 127);
}
