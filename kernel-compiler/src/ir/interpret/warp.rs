//! Runs the lanes of a warp together, so that they can vote and shuffle.
//!
//! The interpreter cannot suspend a thread. So a lane that has waited runs again from its start, and is given the
//! results that its effects had before.

use super::{Machine, Run, Stop, Thread, locate};
use crate::ir::*;

/// One lane's progress.
#[derive(Default)]
pub(super) struct Lane {
    /// The results of the lane's effects so far.
    history: Vec<Option<Const>>,
    /// How many of them the present run has passed.
    replayed: usize,
    /// The number of regions that are buffers. The others are the thread's own, and start afresh with each run.
    buffers: usize,
    /// The warp operation at which the lane waits, and its operands.
    waits_at: Option<(Effect, Vec<Const>)>,
}

impl Machine {
    /// Runs the threads of one warp, in the order of their lanes, and gives how each ended. Each still has its own shared
    /// memory, and all that wait must do so at the same operation.
    pub fn run_warp(&mut self, kernel: &Kernel, launch: &Launch, threads: &[Thread]) -> Vec<Result<(), Stop>> {
        let mut lanes = Vec::from_iter(threads.iter().map(|_| Lane { buffers: self.regions.len(), ..Lane::default() }));
        let mut ends = vec![None; threads.len()];
        while ends.contains(&None) {
            for ((lane, end), &thread) in lanes.iter_mut().zip(&mut ends).zip(threads).filter(|it| it.0.1.is_none()) {
                (lane.replayed, lane.waits_at) = (0, None);
                let result = self.execute(kernel, &launch.params, Some((launch, thread)), Some(lane));
                *end = lane.waits_at.is_none().then_some(result);
            }
            let waiting = Vec::from_iter(lanes.iter().map(|lane| lane.waits_at.clone()));
            let first = waiting.iter().flatten().next();
            assert!(waiting.iter().flatten().all(|it| Some(it.0) == first.map(|it| it.0)), "the lanes have diverged");
            for (number, lane) in lanes.iter_mut().enumerate().filter(|(number, _)| waiting[*number].is_some()) {
                lane.history.push(answer(&waiting, number));
            }
        }
        ends.into_iter().flatten().collect()
    }
}

/// Gives the result of the operation at which lane `own` waits.
fn answer(waiting: &[Option<(Effect, Vec<Const>)>], own: usize) -> Option<Const> {
    let operand = |lane: usize, index: usize| Some(waiting.get(lane)?.as_ref()?.1[index]);
    match waiting[own].as_ref()?.0 {
        Effect::Ballot(_) => {
            let votes = (0..waiting.len()).filter(|&lane| operand(lane, 0).is_some_and(Const::is_true));
            Some(Const::u64(votes.map(|lane| 1 << lane).sum()))
        }
        Effect::Shuffle { mode, .. } => {
            let amount = operand(own, 1)?.bits() as usize;
            let source = match mode {
                Shuffle::Index => amount,
                Shuffle::Up => own.wrapping_sub(amount),
                Shuffle::Down => own + amount,
                Shuffle::Xor => own ^ amount,
            };
            operand(source, 0).or(operand(own, 0))
        }
        _ => None,
    }
}

impl Run<'_> {
    /// Performs an effect as a lane of a warp. A lane that has to wait stops as if it had run out of steps.
    pub(super) fn effect_in_warp(&mut self, effect: Effect, result: Option<Scalar>) -> Result<Option<Const>, Stop> {
        let Some(lane) = &mut self.lane else { return self.effect(effect, result) };
        let (known, buffers) = (lane.history.get(lane.replayed).copied(), lane.buffers);
        lane.replayed += 1;
        if let Some(known) = known {
            if let Effect::Store { address, .. } | Effect::Atomic { address, .. } = effect
                && locate(self.get(address)?.bits() as u64).0 >= buffers
            {
                self.effect(effect, result)?;
            }
            return Ok(known);
        }
        if matches!(effect, Effect::Ballot(_) | Effect::Shuffle { .. } | Effect::WarpBarrier) {
            let mut operands = Vec::new();
            effect.for_each_operand(|operand| operands.push(self.get(operand)));
            let operands = operands.into_iter().collect::<Result<_, _>>()?;
            self.lane.as_mut().expect("it was there").waits_at = Some((effect, operands));
            return Err(Stop::StepLimit);
        }
        let given = self.effect(effect, result)?;
        self.lane.as_mut().expect("it was there").history.push(given);
        Ok(given)
    }
}
