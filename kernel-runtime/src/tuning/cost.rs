//! The cost model, which chooses for a first launch and puts the other candidates in order.
//!
//! Its rates are those of one multiprocessor of an H100 or H200, in nanoseconds, and its measurements are from an H200.
//! Only their ratios decide, and measuring corrects the model on any GPU.
//!
//! A *fitted* constant minimises the time of the model's choices, given the times of every candidate of the 86 kernels of
//! `versus_nvcc` that have a choice and take over 12 µs. Those choices take 1.05 of the best candidates' time, and the
//! first variant in its own block would take 1.10. Halving or doubling a fitted rate changes the figure by under 1%.

use std::time::Duration;

use kernel_abi::skeleton::Work;

use super::{Problem, candidate::Candidate};
use crate::{Result, code::VariantId, grid::Shape};

/// The time to issue one warp's instruction, at four in each cycle of 1.75 GHz.
const ISSUE: f32 = 0.143;
/// The time between one warp's instructions, which wait four cycles for their operands and overlap in pairs.
const DEPENDENT_ISSUE: f32 = 1.2;
/// The time for which an access to one line occupies the first-level cache, which is a cycle.
const LINE: f32 = 0.57;
/// The time to move a byte, when 132 multiprocessors share 4.25 TB/s.
const BYTE: f32 = 0.031;
/// The latency of a load. Fitted, and about that of the second-level cache.
const LATENCY: f32 = 125.0;
/// The time to write a sector through to the second-level cache. Fitted.
const STORED_SECTOR: f32 = 0.4;
/// The time to start a block: any kernel of 2^19 short blocks takes 320 µs on 132 multiprocessors.
const BLOCK_START: f32 = 80.0;
/// The most blocks that a multiprocessor holds.
const MOST_BLOCKS: u32 = 32;
/// The handicap of any other variant than the compiler's first, which is the fastest in two kernels of three. Fitted.
const VARIANT_HANDICAP: f32 = 0.12;
/// The handicap of any other block than the launch's own, which was within 5% of the best for most kernels. A block of
/// under 128 threads has it three times, since its threads share less in the cache.
const BLOCK_HANDICAP: f32 = 0.05;
/// The share of a block's place that stands empty, since the block holds it until its last warp ends. It counts most
/// where few blocks fit: with 4 in place of 8, or 2 in place of 5, kernels took 14% to 19% longer.
const TURNOVER: f32 = 0.7;
/// The number of resident blocks from which more gain nothing.
const ENOUGH_BLOCKS: u32 = 6;
/// The further slowdown of a block that is alone on its multiprocessor, which then idles at each barrier. In all, a tiled
/// product took 1.48 times as long as with two blocks.
const ALONE_AT_BARRIERS: f32 = 1.3;
/// The gain for which a first launch has the driver compile one more variant. The model's error is about as large.
const WORTH_COMPILING: f32 = 1.05;
/// The block by which a variant's registers are judged, where the block is free. Any variant can run it.
const PROBE_THREADS: u32 = 128;

/// A candidate and its expected time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub(super) candidate: Candidate,
    pub(super) shape: Shape,
    pub(super) time: Duration,
}

/// A variant that a launch admits.
struct Contender {
    variant_id: VariantId,
    candidates: Vec<(Candidate, Shape)>,
    work: Work,
    /// The threads that a multiprocessor holds, which is known once the variant is loaded.
    resident_threads: Option<u32>,
}

impl Problem<'_> {
    /// Lists the candidates of these variants, the likeliest first. The first is loaded, and the last variant is untuned.
    ///
    /// A variant's registers are known only when the driver has compiled it. So this loads the favourite, and then
    /// another only while that promises a good gain.
    pub(super) fn rank(&self, variant_ids: &[VariantId]) -> Result<Vec<Estimate>> {
        let contender = |(&variant_id, work)| Contender {
            variant_id,
            candidates: self.candidates(variant_id),
            work,
            resident_threads: None,
        };
        let mut contenders = Vec::from_iter(variant_ids.iter().zip(self.works(variant_ids)).map(contender));
        loop {
            let mut estimates = self.estimates(&contenders);
            let position = |it: &Estimate| variant_ids.iter().position(|&id| id == it.candidate.variant_id);
            let is_loaded = |it: &Estimate| position(it).is_some_and(|at| contenders[at].resident_threads.is_some());
            let Some(favourite) = estimates.first() else {
                // No variant can run the launch's block, which the caller reports.
                let candidate = Candidate { variant_id: variant_ids[variant_ids.len() - 1], block: None };
                return Ok(vec![Estimate { candidate, shape: self.asked, time: Duration::ZERO }]);
            };
            let is_good = |it: &Estimate| is_loaded(it) && it.time <= favourite.time.mul_f32(WORTH_COMPILING);
            if let Some(at) = estimates.iter().position(is_good) {
                estimates[..=at].rotate_right(1);
                return Ok(estimates);
            }
            self.load(&mut contenders[position(favourite).expect("it is a contender's")])?;
        }
    }

    /// Loads a variant, and drops the candidates that it cannot run.
    fn load(&self, contender: &mut Contender) -> Result<()> {
        let Contender { variant_id, candidates, resident_threads, .. } = contender;
        let threads = if let [(_, only)] = candidates[..] { only.threads_per_block() } else { PROBE_THREADS };
        let (backend, resources) = (&self.engine.backend, self.engine.backend.load(self.code, *variant_id)?);
        candidates.retain(|&(candidate, _)| self.fits(candidate, resources));
        *resident_threads = Some(match candidates[..] {
            [] => 0,
            _ => threads * backend.max_resident_blocks(self.code, *variant_id, threads, self.dynamic_shared)?,
        });
        Ok(())
    }

    fn estimates(&self, contenders: &[Contender]) -> Vec<Estimate> {
        let properties = &self.engine.properties;
        let merged = |variant_id| self.code.merged_threads(variant_id);
        // A variant that is not loaded is hoped to need half the registers of one that is, unless it merges as many threads.
        let hoped = |variant_id| {
            let by = |loaded: &Contender| {
                let is_as_large = merged(variant_id) > 1 && merged(variant_id) >= merged(loaded.variant_id);
                Some(loaded.resident_threads.filter(|&threads| threads > 0)? * if is_as_large { 1 } else { 2 })
            };
            contenders.iter().filter_map(by).min().unwrap_or(u32::MAX).min(properties.threads_per_multiprocessor)
        };
        let mut estimates = Vec::new();
        for (place, Contender { variant_id, candidates, work, resident_threads }) in contenders.iter().enumerate() {
            let thread =
                Thread { work: *work, has_barrier: self.code.workload.has_barrier, footprint: self.footprint as f32 };
            let resident_threads = resident_threads.unwrap_or_else(|| hoped(*variant_id));
            for (block_place, &(candidate, shape)) in candidates.iter().enumerate() {
                let time = thread.time(shape, properties.multiprocessors, resident_threads);
                let block_steps =
                    if block_place == 0 { 0.0 } else { 1.0 + 2.0 * f32::from(shape.threads_per_block() < 128) };
                let handicap = 1.0 + VARIANT_HANDICAP * f32::from(place > 0) + BLOCK_HANDICAP * block_steps;
                estimates.push(Estimate { candidate, shape, time: Duration::from_nanos((time * handicap) as u64) });
            }
        }
        estimates.sort_by_key(|it| it.time);
        estimates
    }
}

/// One of the GPU's threads, in one variant.
struct Thread {
    work: Work,
    has_barrier: bool,
    /// The bytes that all the launch's threads can reach.
    footprint: f32,
}

impl Thread {
    /// Estimates the nanoseconds of the busiest multiprocessor.
    fn time(&self, shape: Shape, multiprocessors: u32, resident_threads: u32) -> f32 {
        let Self { work: Work { instructions, loads, round_trips, bytes, lines, stored_sectors, .. }, .. } = *self;
        let threads = shape.threads_per_block();
        let blocks = shape.blocks().div_ceil(multiprocessors.into()) as f32;
        let resident_blocks = (resident_threads / threads).clamp(1, MOST_BLOCKS);
        let (warps, waves) = (blocks * threads.div_ceil(32) as f32, (blocks / resident_blocks as f32).max(1.0));

        // A warp that spans several rows touches a line in each.
        let lines = lines.max(loads * (32 / shape.block[0]) as f32);
        // What the threads ask for beyond their buffers' size comes from a cache.
        let moved = (blocks * threads as f32 * bytes).min(self.footprint / multiprocessors as f32);
        let limits = [
            warps * instructions * ISSUE,
            warps * lines * LINE,
            warps * stored_sectors * STORED_SECTOR,
            moved * BYTE,
            waves * (round_trips * LATENCY + instructions * DEPENDENT_ISSUE),
            blocks * BLOCK_START,
        ];
        // The limits overlap, but not perfectly: the largest decides, and the others add a little.
        let time = limits.into_iter().map(|limit| f64::from(limit).powi(3)).sum::<f64>().cbrt() as f32;
        let turnover = if waves > 1.0 { TURNOVER / resident_blocks.min(ENOUGH_BLOCKS) as f32 } else { 0.0 };
        let is_alone = self.has_barrier && resident_blocks == 1 && waves > 1.0;
        time * (1.0 + turnover) * if is_alone { ALONE_AT_BARRIERS } else { 1.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Estimates a launch of this many of the kernel's threads, on 132 multiprocessors. Merged threads wait together.
    fn time(&each: &Work, threads: u32, merged: u32, block: u32, resident_threads: u32) -> f32 {
        let mut work = Work::default();
        work.add(each, merged as f32);
        let thread =
            Thread { work: Work { round_trips: each.round_trips, ..work }, has_barrier: false, footprint: 1e10 };
        thread.time(Shape { grid: [threads / merged / block, 1, 1], block: [block, 1, 1] }, 132, resident_threads)
    }

    #[test]
    fn short_threads_gain_from_merging_and_from_large_blocks() {
        let short =
            &Work { instructions: 10.0, loads: 2.0, round_trips: 1.0, bytes: 12.0, lines: 3.0, ..Work::default() };
        assert!(time(short, 1 << 24, 4, 256, 2048) < time(short, 1 << 24, 1, 256, 2048));
        assert!(time(short, 1 << 24, 1, 256, 2048) < time(short, 1 << 24, 1, 32, 2048));
        assert!(time(short, 1 << 24, 1, 256, 2048) < time(short, 1 << 24, 1, 256, 512));
    }

    #[test]
    fn a_few_long_threads_are_spread_over_the_multiprocessors() {
        let long = &Work {
            instructions: 5000.0,
            loads: 64.0,
            round_trips: 4.0,
            bytes: 256.0,
            lines: 2048.0,
            ..Work::default()
        };
        assert!(time(long, 8192, 1, 64, 2048) < time(long, 8192, 1, 256, 2048));
        assert!(time(long, 8192, 1, 64, 2048) < time(long, 8192, 4, 64, 2048));
    }
}
