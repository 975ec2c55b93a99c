//! Checks on generated kernels and launches that each variant does just what the kernel does with every check.
//!
//! `PROVER_SEEDS=1000..50000` tries other kernels than the usual few hundred.

use std::{env, ops::Range};

use fastrand::Rng;

use super::{
    generate::{self, FIXED_LENGTH, SLICES},
    *,
};
use crate::passes::{
    ConditionalVariant,
    transform::prove::fault::{Fault, PLANTED},
};

const SEEDS: Range<u64> = 0..400;
const LAUNCHES: usize = 24;
/// The longest slice that the interpreter's addresses have room for.
const MAX_LENGTH: i128 = 1 << 44;

fn seeds() -> Range<u64> {
    env::var("PROVER_SEEDS").map_or(SEEDS, |seeds| {
        let (first, end) = seeds.split_once("..").expect("PROVER_SEEDS is a range");
        first.parse().expect("a seed is a number")..end.parse().expect("a seed is a number")
    })
}

#[test]
fn variants_agree_with_the_kernel() {
    let seeds = seeds();
    let launches = seeds.clone().count() * LAUNCHES;
    for generator in [generate::kernel, idioms::kernel] {
        let check = |seed| check(generator, seed).unwrap_or_else(|difference| panic!("seed {seed}: {difference}"));
        let [proven, partial] = seeds.clone().map(check).fold([0, 0], |sum, runs| [sum[0] + runs[0], sum[1] + runs[1]]);
        assert!(proven > launches / 8, "only {proven} launches ran a proven variant");
        assert!(partial > launches / 16, "only {partial} launches ran a partial variant");
    }
}

#[test]
fn variants_agree_on_indices_from_data() {
    let check = |seed| check_gathers(seed).unwrap_or_else(|difference| panic!("seed {seed}: {difference}"));
    let seeds = seeds().step_by(2);
    let (count, tuned) = (seeds.clone().count(), seeds.map(check).sum::<usize>());
    assert!(tuned > count, "only {tuned} launches ran a tuned variant");
}

#[test]
fn planted_faults_are_found() {
    let is_missed = |generator, fault: Fault| {
        PLANTED.set(Some(fault));
        SEEDS.into_iter().all(|seed| check(generator, seed).is_ok())
    };
    let general = Fault::GENERAL.into_iter().filter(|&fault| is_missed(generate::kernel as fn(_) -> _, fault));
    let in_idioms = Fault::IN_IDIOMS.into_iter().filter(|&fault| is_missed(idioms::kernel, fault));
    let in_gathers = Fault::IN_GATHERS.into_iter().filter(|&fault| {
        PLANTED.set(Some(fault));
        SEEDS.into_iter().all(|seed| check_gathers(seed).is_ok())
    });
    assert_eq!(general.chain(in_idioms).chain(in_gathers).collect::<Vec<_>>(), []);
}

/// Tests the kernel of one seed, and counts the launches that ran its proven variant and its partial one.
fn check(generator: fn(u64) -> String, seed: u64) -> Result<[usize; 2], String> {
    let (source, mut rng) = (generator(seed), Rng::with_seed(seed));
    let mut compiled = Compiled::new(&source);
    compiled.variants.filter_checks().map_err(|errors| format!("{errors:?}\n{source}"))?;
    let Variants { checked, proven, partial, .. } = &compiled.variants;
    let mut runs = [0, 0];
    for _ in 0..LAUNCHES {
        let mut call = tightest(&compiled, random_call(&compiled.raw, &mut rng));
        let run = |call: &Call, variant: &Option<ConditionalVariant>, rng: &mut Rng| {
            let (launch, machine) = compiled.launch(call, || if rng.u8(..8) == 0 { rng.u8(..) } else { 0 });
            let variant = variant.as_ref().filter(|it| it.kernel.first_failed(&it.conditions, &launch).is_none());
            let kernel = variant.map_or(checked, |variant| &variant.kernel);
            compare(&compiled.raw, kernel, call, &launch, &machine)
                .map_err(|difference| format!("{difference}\n{source}\n{}{}", compiled.conditions(), **kernel))
                .map(|()| usize::from(variant.is_some()))
        };
        runs[0] += run(&call, proven, &mut rng)?;
        if partial.is_some() {
            // A launch that only just fails the proven variant's conditions is the likeliest to fall back.
            let length = &mut call.args[rng.usize(..SLICES)];
            *length = (*length - rng.i128(0..3)).max(0);
            runs[1] += run(&call, partial, &mut rng)?;
        }
    }
    Ok(runs)
}

/// Tests each variant of one seed's gathering kernel that merges no threads, and counts the launches of tuned ones.
fn check_gathers(seed: u64) -> Result<usize, String> {
    let (source, mut rng, mut tuned) = (gathers::kernel(seed), Rng::with_seed(seed), 0);
    let mut compiled = Compiled::new(&source);
    let variants = &mut compiled.variants;
    // Tuning takes long, and most of what it makes of a kernel with no loop is merged.
    let result = if variants.checked.body.has_loop() { variants.tune() } else { variants.filter_checks() };
    result.map_err(|errors| format!("{errors:?}\n{source}"))?;
    for _ in 0..LAUNCHES {
        let mut call = random_call(&compiled.raw, &mut rng);
        if rng.bool() {
            call.args[..SLICES].fill([40, 40, 1 << 31, u32::MAX.into()][rng.usize(..4)]);
        }
        let (asked, machine) = compiled.launch(&call, || if rng.u8(..8) == 0 { rng.u8(..6) } else { 0 });
        let all = compiled.variants.all_tuned().map(|it| (it, 1)).chain(compiled.variants.untuned().map(|it| (it, 0)));
        for (ConditionalVariant { name, kernel, conditions }, count) in all {
            if kernel.merging.is_none() && compiled.raw.first_failed(conditions, &asked).is_none() {
                compare(&compiled.raw, kernel, &call, &asked, &machine)
                    .map_err(|difference| format!("{name}: {difference}\n{source}\n{}", **kernel))?;
                tuned += count;
            }
        }
    }
    Ok(tuned)
}

/// Runs each thread of a launch in both kernels, and describes the first difference.
fn compare(raw: &Kernel, variant: &Kernel, call: &Call, launch: &Launch, machine: &Machine) -> Result<(), String> {
    let mut launch = launch.clone();
    launch.params.extend(variant.prepared_values(&launch));
    for thread in call.threads() {
        let [(expected, before), (found, after)] = [raw, variant].map(|kernel| {
            let mut machine = machine.clone();
            (machine.run(kernel, &launch, thread), machine)
        });
        let is_cut_short = expected == Err(Stop::StepLimit) || found == Err(Stop::StepLimit);
        if matches!(found, Err(Stop::Undefined(..))) || !is_cut_short && (found != expected || after != before) {
            return Err(format!("{found:?}, not {expected:?}: {thread:?} of {call:?}"));
        }
        if is_cut_short {
            break;
        }
    }
    Ok(())
}

/// Makes a launch. Most are small, so that every thread can be run, and the others are near the limits of the types.
fn random_call(kernel: &Kernel, rng: &mut Rng) -> Call {
    let is_extreme = rng.bool();
    let ty = kernel.params.values().find(|param| param.name == "p").expect("every kernel has it").ty();
    let number = |rng: &mut Rng| match rng.u8(..if is_extreme { 20 } else { 10 }) {
        0 => rng.i128(-4..=0),
        1..10 => rng.i128(0..10),
        10..14 => Const::max_of(ty).to_i128() - rng.i128(0..10),
        choice => {
            let bits = [7, 8, 15, 16, 30, 31, 31, 32, 32, 33, 63][rng.usize(..11)];
            (1 << bits) * if choice == 14 { -1 } else { 1 } + rng.i128(-3..3)
        }
    };
    let mut args: Vec<_> = (0..SLICES).map(|_| number(rng).clamp(0, MAX_LENGTH)).collect();
    args.extend([FIXED_LENGTH, FIXED_LENGTH, number(rng), number(rng), number(rng), rng.i128(0..2)]);
    let mut grid = [rng.u32(1..4), rng.u32(1..3), 1];
    let mut block = [rng.u32(1..5), 1, 1];
    if is_extreme && rng.bool() {
        grid[0] = [64, 1 << 21, 1 << 22, 1 << 29, 1 << 30][rng.usize(..5)] + rng.u32(0..2);
        block[0] = [2, 4, 4, 1024][rng.usize(..4)];
    }
    Call { grid, block: kernel.options.block.unwrap_or(block), args }
}

/// Shortens each slice until one element less would fail the conditions, so that a bound that is off by one shows.
fn tightest(compiled: &Compiled, given: Call) -> Call {
    let Some(proven) = &compiled.variants.proven else { return given };
    let (mut launch, mut call) = (compiled.launch(&given, || 0).0, given.clone());
    let mut holds = |call: &Call| {
        // Each slice is an address, and then a length.
        (0..SLICES).for_each(|slice| launch.params[2 * slice + 1] = Const::u64(call.args[slice] as u64));
        proven.kernel.first_failed(&proven.conditions, &launch).is_none()
    };
    let mut is_enough = |length| {
        call.args[..SLICES].fill(length);
        holds(&call)
    };
    let Some(enough) = [16, 1 << 10, MAX_LENGTH].into_iter().find(|&length| is_enough(length)) else { return given };
    for slice in 0..SLICES {
        let (mut too_short, mut enough) = (-1i128, enough);
        while enough - too_short > 1 {
            call.args[slice] = too_short.midpoint(enough);
            *if holds(&call) { &mut enough } else { &mut too_short } = call.args[slice];
        }
        call.args[slice] = enough;
    }
    call
}
