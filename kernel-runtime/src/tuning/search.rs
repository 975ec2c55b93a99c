//! Decides which candidate to time next, and which has won. It knows nothing of devices.
//!
//! The host may be many launches ahead of the GPU. So the search goes on without the times that it lacks, by the cost
//! model's order, and waits for them only before its final.

use std::time::Duration;

use super::candidate::Candidate;
use crate::code::VariantId;

/// The time below which a kernel is not tuned. On an H200 the events add about 3 µs to a launch, give or take 1.
const SHORT: Duration = Duration::from_micros(7);
/// The time below which no further variant is compiled, which takes the driver tens of milliseconds.
const WORTH_COMPILING: Duration = Duration::from_micros(10);
/// The launches that wait for the first time. The host queues them in about 25 µs, so if that time has not come by then,
/// the GPU is busy enough to repay a search.
const PATIENCE: u32 = 6;
/// The trials of each variant in its likeliest block. The first finds the caches cold.
const OPENING_TRIALS: u32 = 2;
/// The time below which a variant's first trial says nothing. Just after the driver had compiled them, variants of two
/// kernels of 10 µs were timed at 30 to 55 µs on an H100.
const COLD_START: Duration = Duration::from_micros(150);
/// The most trials before the final, which are what the wait and the final leave of 50 launches.
const MOST_HEATS: u32 = 32;
/// The blocks that are tried for a variant that is not in the lead: 256, 128 and 64 threads. With two such variants, the
/// heats still have room for all of the leader's.
const RUNNER_UP_BLOCKS: usize = 3;
/// The ratio to the best time from which a variant gets no more blocks. Of 86 kernels on an H200, no eventual winner was
/// more than 1.19 behind in its own block.
const OUT_OF_REACH: f64 = 1.3;
/// The ratio to the best time from which a candidate misses the final. It is the events' noise in a launch of 25 µs.
const OUT_OF_FINAL: f64 = 1.04;
/// The most candidates in the final beside the model's favourite, and the fewest rounds that give a median.
const CHALLENGERS: usize = 3;
const FINAL_ROUNDS: usize = 3;
/// The gain that a challenger must show over the model's favourite, which is above the noise of a long launch.
const MARGIN: f64 = 1.005;

/// What the next launch does. Each number is a candidate's position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Time(usize),
    /// The launch runs the [best so far](Search::best), untimed.
    Wait,
    Settle(usize),
}

pub(super) struct Search {
    /// The candidates in the cost model's order. The first is its favourite.
    entries: Vec<Entry>,
    /// The launches that have waited for the first time.
    waited: u32,
    /// The candidates that the final has yet to time, the next one last. It is `None` before the final.
    finalists: Option<Vec<usize>>,
}

struct Entry {
    variant_id: VariantId,
    block: Option<[u32; 3]>,
    trials: u32,
    shortest: Option<Duration>,
    in_final: Vec<Duration>,
    is_withdrawn: bool,
}

impl Search {
    pub(super) fn new(candidates: impl Iterator<Item = Candidate>) -> Self {
        let entry = |Candidate { variant_id, block }| Entry {
            variant_id,
            block,
            trials: 0,
            shortest: None,
            in_final: Vec::new(),
            is_withdrawn: false,
        };
        Self { entries: candidates.map(entry).collect(), waited: 0, finalists: None }
    }

    /// Plans a launch. `is_pending` tells whether an earlier trial's time is still to come.
    pub(super) fn next(&mut self, is_pending: bool) -> Step {
        let step = if self.finalists.is_some() { self.final_step(is_pending) } else { self.heat_step(is_pending) };
        if let Step::Time(candidate) = step {
            self.entries[candidate].trials += 1;
        }
        step
    }

    pub(super) fn note(&mut self, candidate: usize, time: Duration) {
        let entry = &mut self.entries[candidate];
        entry.shortest = Some(entry.shortest.map_or(time, |shortest| shortest.min(time)));
        if self.finalists.is_some() {
            entry.in_final.push(time);
        }
    }

    /// Takes out a candidate that cannot run.
    pub(super) fn withdraw(&mut self, candidate: usize) {
        self.entries[candidate].is_withdrawn = true;
    }

    pub(super) fn shortest(&self, candidate: usize) -> Option<Duration> {
        self.entries[candidate].shortest
    }

    /// Gives the fastest candidate so far, or the model's favourite.
    pub(super) fn best(&self) -> usize {
        self.by_speed().first().copied().unwrap_or(0)
    }

    /// Lists the candidates that can run: those with a time, the fastest first, and then the rest.
    fn by_speed(&self) -> Vec<usize> {
        let mut candidates = Vec::from_iter((0..self.entries.len()).filter(|&it| !self.entries[it].is_withdrawn));
        candidates.sort_by_key(|&it| self.shortest(it).unwrap_or(Duration::MAX));
        candidates
    }

    /// Whether a candidate is not known to take more than `ratio` times the best time.
    fn is_within(&self, candidate: usize, ratio: f64) -> bool {
        self.shortest(candidate).zip(self.shortest(self.best())).is_none_or(|(time, best)| time <= best.mul_f64(ratio))
    }

    fn heat_step(&mut self, is_pending: bool) -> Step {
        let favourite = &self.entries[0];
        if favourite.shortest.is_some_and(|time| time < SHORT) && self.best() == 0 {
            return Step::Settle(0);
        }
        if favourite.trials < OPENING_TRIALS {
            return Step::Time(0);
        }
        // Only the favourite's second trial says how long the kernel is.
        let has_only_opened = self.entries[1..].iter().all(|it| it.trials == 0);
        if is_pending && has_only_opened && self.waited < PATIENCE {
            self.waited += 1;
            return Step::Wait;
        }
        match self.next_heat() {
            Some(candidate) => Step::Time(candidate),
            None if is_pending => Step::Wait,
            None => self.start_final(),
        }
    }

    /// Finds a variant that has not had its opening trials, or else an untried block of a variant that could win.
    fn next_heat(&self) -> Option<usize> {
        if self.entries.iter().map(|it| it.trials).sum::<u32>() >= MOST_HEATS {
            return None;
        }
        let (favourite, mut leaders) = (&self.entries[0], Vec::<usize>::new());
        let may_compile = favourite.shortest.is_none_or(|time| time >= WORTH_COMPILING);
        for candidate in self.by_speed() {
            let variant_id = self.entries[candidate].variant_id;
            let is_new = leaders.iter().all(|&it| self.entries[it].variant_id != variant_id);
            leaders.extend((is_new && (may_compile || variant_id == favourite.variant_id)).then_some(candidate));
        }
        let blocks = |leader: usize| {
            let is_sibling = move |it: &Entry| it.variant_id == self.entries[leader].variant_id && !it.is_withdrawn;
            (0..self.entries.len()).filter(move |&it| is_sibling(&self.entries[it]))
        };
        let is_hopeless = |it| !self.is_within(it, 2.0 * OUT_OF_REACH) && self.shortest(it) > Some(COLD_START);
        let needs_opening = |&it: &usize| self.entries[it].trials < OPENING_TRIALS && !is_hopeless(it);
        let opening = leaders.iter().filter_map(|&leader| blocks(leader).next()).find(needs_opening);
        let in_reach = leaders.iter().copied().filter(|&leader| self.is_within(leader, OUT_OF_REACH));
        let quotas = [usize::MAX].into_iter().chain(std::iter::repeat(RUNNER_UP_BLOCKS));
        let mut others = in_reach.zip(quotas).flat_map(|(leader, quota)| blocks(leader).take(quota));
        let is_untried = |&it: &usize| self.entries[it].trials == 0;
        opening.or_else(|| others.find(is_untried)).or_else(|| {
            // Where the block matters more than the variant, a rival has so far been judged by its block.
            let (&best, rivals) = leaders.split_first()?;
            let keeps_up = |&&rival: &&usize| {
                let peer = blocks(best).find(|&it| self.entries[it].block == self.entries[rival].block);
                let times = self.shortest(rival).zip(peer.and_then(|peer| self.shortest(peer)));
                times.is_some_and(|(time, peer)| time <= peer.mul_f64(OUT_OF_FINAL))
            };
            let mut theirs = rivals.iter().filter(keeps_up).flat_map(|&rival| blocks(rival));
            theirs.find(|it| is_untried(it) && self.entries[*it].block == self.entries[best].block)
        })
    }

    /// Has the best candidates take turns with the model's favourite, since a kernel's time may have drifted with its
    /// data during the heats.
    fn start_final(&mut self) -> Step {
        let is_close = |&it: &usize| it != 0 && self.shortest(it).is_some() && self.is_within(it, OUT_OF_FINAL);
        let mut round = Vec::from_iter(self.by_speed().into_iter().filter(is_close).take(CHALLENGERS));
        if round.is_empty() {
            return Step::Settle(0);
        }
        round.push(0);
        let mut finalists = Vec::new();
        for _ in 0..FINAL_ROUNDS {
            finalists.extend(&round);
            // A steady drift then favours no place in the round.
            round.reverse();
        }
        self.finalists = Some(finalists);
        self.final_step(false)
    }

    fn final_step(&mut self, is_pending: bool) -> Step {
        match self.finalists.as_mut().and_then(Vec::pop) {
            Some(candidate) => Step::Time(candidate),
            None if is_pending => Step::Wait,
            None => {
                let score = |candidate: usize| {
                    let mut times = self.entries[candidate].in_final.clone();
                    times.sort();
                    let median = times.get(times.len().checked_sub(1)? / 2)?;
                    Some((median.mul_f64(if candidate == 0 { 1.0 } else { MARGIN }), candidate))
                };
                Step::Settle(self.by_speed().into_iter().filter_map(score).min().map_or(0, |(_, winner)| winner))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    const VARIANTS: usize = 5;
    const BLOCKS: usize = 14;

    /// Searches among every block of every variant. `micros(candidate, launch)` is a launch's time, which arrives `lag`
    /// launches later. It gives the winner, the launches that it took, and the candidates that were timed.
    fn run(lag: usize, mut micros: impl FnMut(usize, usize) -> f64) -> (usize, usize, Vec<usize>) {
        let candidate = |it| Candidate {
            variant_id: VariantId::Tuned(it / BLOCKS),
            block: Some([32, 1 + (it % BLOCKS) as u32, 1]),
        };
        let mut search = Search::new((0..VARIANTS * BLOCKS).map(candidate));
        let (mut pending, mut timed) = (VecDeque::<(usize, usize)>::new(), Vec::new());
        for launch in 0..1000 {
            while let Some((candidate, at)) = pending.pop_front_if(|it| it.1 + lag <= launch) {
                search.note(candidate, Duration::from_secs_f64(micros(candidate, at) / 1e6));
            }
            match search.next(!pending.is_empty()) {
                Step::Time(candidate) => {
                    pending.push_back((candidate, launch));
                    timed.push(candidate);
                }
                Step::Wait => {}
                Step::Settle(winner) => return (winner, launch, timed),
            }
        }
        panic!("it never settled");
    }

    #[test]
    fn it_comes_near_the_best_within_fifty_launches() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let variants = [(); VARIANTS].map(|()| 100.0 * (1.0 + rng.f64()));
            let blocks = [(); BLOCKS].map(|()| 1.0 + 0.3 * rng.f64());
            let true_time = |candidate: usize| variants[candidate / BLOCKS] * blocks[candidate % BLOCKS];
            let (winner, launches, _) = run(1, |candidate, _| true_time(candidate) + rng.f64());
            let best = (0..VARIANTS * BLOCKS).map(true_time).fold(f64::INFINITY, f64::min);
            assert!(launches <= 50 && true_time(winner) <= 1.02 * best, "seed {seed}");
        }
    }

    #[test]
    fn a_variant_that_ties_in_a_slow_block_is_tried_in_the_fastest() {
        let micros = |candidate, _| match (candidate / BLOCKS, candidate % BLOCKS) {
            (0, 9) => 270.0,
            (1, 9) => 230.0,
            (0, _) => 450.0,
            (1, _) => 455.0,
            _ => 900.0,
        };
        assert_eq!(run(1, micros).0, BLOCKS + 9);
    }

    #[test]
    fn a_host_that_runs_ahead_needs_no_more_trials() {
        let (winner, _, timed) = run(100, |candidate, _| if candidate == 3 * BLOCKS { 50.0 } else { 100.0 });
        assert_eq!(winner, 3 * BLOCKS);
        assert!(timed.len() <= 50);
    }

    #[test]
    fn a_short_kernel_is_left_alone_even_if_its_first_launch_is_slow() {
        let (winner, _, timed) = run(3, |_, launch| if launch == 0 { 300.0 } else { 6.0 });
        assert_eq!((winner, timed), (0, vec![0, 0]));
    }

    #[test]
    fn a_variant_is_not_judged_by_a_slow_first_launch() {
        let mut is_cold = [true; VARIANTS];
        let micros = |candidate: usize, _| match (std::mem::take(&mut is_cold[candidate / BLOCKS]), candidate / BLOCKS)
        {
            (true, _) => 55.0,
            (false, 2) => 11.0,
            (false, _) => 15.0,
        };
        assert_eq!(run(1, micros).0 / BLOCKS, 2);
    }

    #[test]
    fn a_fairly_short_kernel_tries_blocks_but_compiles_nothing() {
        let (winner, _, timed) = run(1, |candidate, _| if candidate == 5 { 8.0 } else { 9.0 });
        assert_eq!(winner, 5);
        assert!(timed.iter().all(|&candidate| candidate < BLOCKS));
    }

    #[test]
    fn a_kernel_that_speeds_up_with_its_data_keeps_the_best_candidate() {
        let handicap = |candidate| if candidate == 0 { 1.0 } else { 1.15 };
        assert_eq!(run(1, |candidate, launch| 1000.0 * 0.98f64.powi(launch as i32) * handicap(candidate)).0, 0);
    }
}
