//! Checks on generated kernels and launches that each tuned variant does just what the checked one does.
//!
//! `TUNE_SEEDS=1000..5000` tries other kernels than the usual ones.

use std::{array, collections::BTreeMap, env, ops::Range};

use fastrand::Rng;

use super::{
    generate::{self, Program},
    launches::{self, Case},
    prepared, ptx_of, tuned,
};
use crate::{
    ir::{
        interpret::{Machine, Stop, Thread},
        *,
    },
    passes::{
        ConditionalVariant, Variants,
        transform::tune::fault::{Fault, PLANTED},
    },
};

const SEEDS: Range<u64> = 0..200;
const LAUNCHES: usize = 6;
/// The most threads along x that are run. Of a launch with more, only the last blocks are.
const MAX_THREADS: u32 = 64;

/// A feature of a compared launch or of its variant, which the test counts to show that it covers each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Feature {
    Adjacent,
    BlockApart,
    SeveralRows,
    Batched,
    Kept,
    Lazy,
    Converged,
    Barrier,
    WideAccess,
    Reciprocal,
    MergedPanic,
    Huge,
}

pub(super) type Tally = BTreeMap<Feature, usize>;

/// Gives the seeds that `TUNE_SEEDS` names, or else the `usual` ones.
pub(super) fn seeds_or(usual: Range<u64>) -> Range<u64> {
    env::var("TUNE_SEEDS").map_or(usual, |seeds| {
        let (first, end) = seeds.split_once("..").expect("TUNE_SEEDS is a range");
        first.parse().expect("a seed is a number")..end.parse().expect("a seed is a number")
    })
}

#[test]
fn tuned_variants_agree_with_the_kernel() {
    use Feature::*;
    let merged = [(Adjacent, 4), (BlockApart, 20), (SeveralRows, 4), (MergedPanic, 50)];
    let others = [(Batched, 4), (WideAccess, 8), (Reciprocal, 20), (Huge, 100)];
    assert_variants_agree(generate::program, SEEDS, &[merged, others].concat());
}

#[test]
fn planted_faults_are_found() {
    assert_faults_are_found(generate::program, SEEDS, Fault::ALL);
}

/// Checks the programs of some seeds. Each of the `shares` is a feature, and the seeds for each launch that must have it.
pub(super) fn assert_variants_agree(generate: fn(u64) -> Program, usual: Range<u64>, shares: &[(Feature, usize)]) {
    let (seeds, mut tally) = (seeds_or(usual), Tally::new());
    for seed in seeds.clone() {
        let program = generate(seed);
        check(seed, &program, prepared(&program.source), &mut tally)
            .unwrap_or_else(|difference| panic!("seed {seed}: {difference}"));
    }
    println!("{tally:?}");
    for (feature, seeds_for_each) in shares {
        let least = seeds.clone().count() / seeds_for_each;
        assert!(tally.get(feature).unwrap_or(&0) >= &least, "too few launches had {feature:?}: {tally:?}");
    }
}

/// Plants each fault in turn, and looks for a program that shows it.
pub(super) fn assert_faults_are_found(generate: fn(u64) -> Program, usual: Range<u64>, faults: &[Fault]) {
    let mut missed = faults.to_vec();
    // The heuristics decide which seeds show a fault, so there are plenty. The search ends with the last fault.
    for seed in 0..5 * usual.end {
        let program = generate(seed);
        let plain = prepared(&program.source);
        missed.retain(|&fault| {
            PLANTED.set(Some(fault));
            check(seed, &program, plain.clone(), &mut Tally::new()).is_ok()
        });
        if missed.is_empty() {
            return;
        }
    }
    panic!("{missed:?} were not found");
}

#[test]
fn generated_variants_compile_to_ptx() {
    let variants = SEEDS.flat_map(|seed| tuned(&generate::program(seed).source).tuned);
    for ConditionalVariant { kernel, .. } in variants.take(12) {
        assert!(ptx_of(&kernel).contains(".entry"), "{}", *kernel);
    }
}

pub(super) fn check(seed: u64, program: &Program, mut variants: Variants, tally: &mut Tally) -> Result<(), String> {
    let mut rng = Rng::with_seed(seed);
    variants.tune().map_err(|errors| format!("{errors:?}\n{}", program.source))?;
    let plain = variants.specialised.iter().chain(&variants.proven).next();
    let conditions = plain.map(|it| it.conditions.clone()).unwrap_or_default();
    for _ in 0..if variants.tuned.is_empty() { 0 } else { LAUNCHES } {
        let case = launches::case(program, &variants.checked, &conditions, &mut rng);
        let mut known = BTreeMap::new();
        for ConditionalVariant { name, kernel, conditions } in variants.all_tuned() {
            let Some(launch) = launch_of(kernel, &case.launch, &mut rng) else { continue };
            if variants.checked.first_failed(conditions, &case.launch).is_some() {
                continue;
            }
            // Each of its blocks stands for a range of the user's threads.
            let span = launch.block_dim[0] * kernel.merging.map_or(1, |it| it.factors[0]);
            let skipped = if threads(&case.launch)[0] > MAX_THREADS { launch.grid_dim[0] - 2 } else { 0 };
            let expected = known
                .entry(skipped * span)
                .or_insert_with(|| run(&variants.checked, &case, &case.launch, skipped * span));
            if expected.stops.iter().any(|(_, stop)| *stop == Stop::StepLimit) {
                break;
            }
            compare(kernel, expected, run(kernel, &case, &launch, skipped * launch.block_dim[0])).map_err(
                |difference| format!("{name}: {difference}\n{:?}\n{}\n{}", case.launch, program.source, **kernel),
            )?;
            for feature in features(name, kernel, expected, skipped > 0) {
                *tally.entry(feature).or_default() += 1;
            }
        }
    }
    Ok(())
}

fn threads(launch: &Launch) -> [u32; 3] {
    array::from_fn(|axis| launch.grid_dim[axis] * launch.block_dim[axis])
}

/// Makes a variant's launch as the runtime would, but at any size and with small blocks.
pub(super) fn launch_of(variant: &Kernel, asked: &Launch, rng: &mut Rng) -> Option<Launch> {
    let (mut launch, threads) = (asked.clone(), threads(asked));
    launch.params.extend(variant.prepared_values(asked));
    let Some(Merging { factors, indexed, .. }) = variant.merging else { return Some(launch) };
    launch.block_dim = indexed.map(|is_indexed| if is_indexed { rng.u32(1..4) } else { 1 });
    launch.grid_dim = array::from_fn(|axis| threads[axis].div_ceil(factors[axis] * launch.block_dim[axis]));
    (0..3).all(|axis| threads[axis] <= if indexed[axis] { 1 << 31 } else { 1 }).then_some(launch)
}

struct Outcome {
    machine: Machine,
    stops: Vec<(Thread, Stop)>,
}

/// Runs the threads from `first` along x.
fn run(kernel: &Kernel, case: &Case, launch: &Launch, first: u32) -> Outcome {
    let (mut outcome, [width, height, depth]) =
        (Outcome { machine: case.machine.clone(), stops: Vec::new() }, threads(launch));
    for index in (0..depth).flat_map(|z| (0..height).flat_map(move |y| (first..width).map(move |x| [x, y, z]))) {
        let thread = Thread {
            block_idx: array::from_fn(|axis| index[axis] / launch.block_dim[axis]),
            thread_idx: array::from_fn(|axis| index[axis] % launch.block_dim[axis]),
        };
        outcome.stops.extend(outcome.machine.run(kernel, launch, thread).err().map(|stop| (thread, stop)));
        if matches!(outcome.stops.last(), Some((_, Stop::StepLimit))) {
            break;
        }
    }
    outcome
}

fn compare(variant: &Kernel, expected: &Outcome, found: Outcome) -> Result<(), String> {
    if found.stops.is_empty() != expected.stops.is_empty() {
        return Err(format!("{:?}, not {:?}", found.stops.first(), expected.stops.first()));
    }
    for (mut thread, mut stop) in found.stops {
        if let (Stop::Panic { values, .. }, Some(_)) = (&mut stop, variant.merging) {
            let position = values.split_off(values.len() - Merging::POSITION);
            let [block_idx, thread_idx] =
                [0, 3].map(|start| array::from_fn(|axis| position[start + axis].bits() as u32));
            thread = Thread { block_idx, thread_idx };
        }
        let real = expected.stops.iter().find(|it| it.0 == thread).map(|it| &it.1);
        if real != Some(&stop) || !matches!(stop, Stop::Panic { .. }) {
            return Err(format!("{stop:?}, not {real:?}, in {thread:?}"));
        }
    }
    // A panic ends the threads that are merged with its own.
    let is_cut_short = variant.merging.is_some() && !expected.stops.is_empty();
    match found.machine.regions.iter().zip(&expected.machine.regions).position(|(a, b)| a != b) {
        Some(buffer) if !is_cut_short => Err(format!("buffer {buffer} differs")),
        _ => Ok(()),
    }
}

fn features(name: &str, variant: &Kernel, outcome: &Outcome, is_huge: bool) -> impl Iterator<Item = Feature> {
    let is_merged = |test: fn(Merging) -> bool| variant.merging.is_some_and(test);
    let is_wide = |effect| matches!(effect, Effect::Load { align: 16, .. } | Effect::Store { align: 16, .. });
    let returned = outcome.stops.is_empty();
    let all = [
        (Feature::Adjacent, returned && is_merged(|it| it.spacing == Spacing::Adjacent && it.factors[0] > 1)),
        (Feature::BlockApart, returned && is_merged(|it| it.spacing == Spacing::Block)),
        (Feature::SeveralRows, returned && is_merged(|it| it.factors[1] > 1)),
        (Feature::Batched, returned && name.starts_with("batched")),
        (Feature::Kept, returned && name == "kept"),
        (Feature::Lazy, returned && name.starts_with("lazy")),
        (Feature::Converged, returned && name.starts_with("converged")),
        (Feature::Barrier, returned && variant.body.any_effect(Effect::is_barrier)),
        (Feature::Reciprocal, returned && variant.prepared.iter().any(|it| matches!(it.0, Prepared::Multiplier(_)))),
        (Feature::WideAccess, returned && variant.body.any_effect(is_wide)),
        (Feature::MergedPanic, !returned && variant.merging.is_some()),
        (Feature::Huge, is_huge),
    ];
    all.into_iter().filter_map(|(feature, has)| has.then_some(feature))
}
