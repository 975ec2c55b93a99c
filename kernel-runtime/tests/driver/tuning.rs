//! The choice of a variant and a block. The fake driver's kernel `40` takes 40 µs, and writes that number.

use std::ffi::CStr;

use kernel_abi::{
    Grouping, Manifest, ParamSlot, Place, Scalar, Tuned, Variant, Workload,
    condition::{Condition, Conditions, Term, Test},
};
use kernel_runtime::{Device, Grid, Launch, LaunchSize, Reason, Result, for_macros::KernelCode, trace};

use crate::{
    assert_fails, call,
    launches::ALLOCATIONS,
    manifests::{code_from, for_each_vendor, manifest},
    with_each_driver,
};

fn tuned(text: &CStr) -> Tuned {
    let (name, artifacts) = (text.to_str().unwrap().into(), for_each_vendor(text).into());
    let variant = Variant { name, artifacts, ..Variant::default() };
    Tuned { variant, conditions: Conditions::default(), merging: None, prepared: Vec::new() }
}

/// Describes a kernel that waits for memory in a loop.
fn long_kernel(checked: &CStr, tuned: Vec<Tuned>) -> Manifest {
    let workload = Workload { instructions: 100.0, loads: 32.0, is_guess: true, ..Workload::default() };
    Manifest { tuned, workload, is_measured: true, ..manifest(for_each_vendor(checked)) }
}

/// Launches a kernel with a first slice of this length, waits for it, and gives its trace and the number that it wrote.
fn run(code: &'static KernelCode, len: usize, size: impl LaunchSize) -> Result<(Launch, u8)> {
    let dev = Device::best()?;
    let (from, mut out) = (dev.zeros(len)?, dev.zeros(1)?);
    let (launched, mut launches) = trace(|| call(code, &from, &mut out).launch(&dev, size));
    launched?;
    Ok((launches.remove(0), out.to_vec()?[0]))
}

/// Makes fifty launches, and gives the next.
fn settle(code: &'static KernelCode, len: usize, size: impl LaunchSize + Copy) -> Result<(Launch, u8)> {
    (0..50).try_for_each(|_| run(code, len, size).map(drop))?;
    run(code, len, size)
}

#[test]
fn the_fastest_variant_is_found_and_kept_by_launches_and_graphs() {
    let code = code_from(long_kernel(c"60", vec![tuned(c"50"), tuned(c"40")]), &[]);
    with_each_driver("working", |_| {
        let dev = Device::best()?;
        let (from, mut out) = (dev.zeros(1)?, dev.zeros(1)?);
        let early = dev.stream()?.record(|on| call(code, &from, &mut out).launch(on, 4096))?;
        assert_eq!(run(code, 1, 4096)?.1, 50);
        let (launch, ran) = settle(code, 1, 4096)?;
        assert_eq!((ran, launch.reason()), (40, Reason::Measured));
        assert_eq!(Vec::from_iter(launch.timings().iter().map(|it| it.variant)), ["40", "50", "checked"]);

        let late = dev.stream()?.record(|on| call(code, &from, &mut out).launch(on, 4096))?;
        for (graph, expected) in [(early, 50), (late, 40)] {
            graph.replay()?;
            assert_eq!(out.to_vec()?, [expected]);
        }
        // A like size shares the result, and another starts afresh.
        assert_eq!((run(code, 1, 5000)?.1, run(code, 1, 50_000)?.1), (40, 50));

        dev.synchronize()?;
        let before = ALLOCATIONS.get();
        (0..1000).try_for_each(|_| call(code, &from, &mut out).launch(&dev, 4096))?;
        assert_eq!(ALLOCATIONS.get(), before);
        Ok(())
    });
}

#[test]
fn a_host_that_never_waits_is_never_made_to() {
    let code = code_from(long_kernel(c"60", vec![tuned(c"50"), tuned(c"40")]), &[]);
    with_each_driver("working", |_| {
        let dev = Device::best()?;
        let (from, mut out, stream) = (dev.zeros(1)?, dev.zeros(1)?, dev.stream()?);
        let start = stream.event()?;
        call(code, &from, &mut out).launch(&stream, 4096)?;
        let first = stream.event()?;
        (0..30).try_for_each(|_| call(code, &from, &mut out).launch(&stream, 4096))?;
        assert!(!first.has_passed()?);
        first.since(&start)?;
        stream.synchronize()?;
        assert_eq!(settle(code, 1, 4096)?.1, 40);
        Ok(())
    });
}

#[test]
fn only_the_variants_that_are_wanted_are_compiled() {
    let short = long_kernel(c"unwanted", vec![tuned(c"5")]);
    let untuned = Manifest { is_measured: false, ..long_kernel(c"unwanted", vec![tuned(c"50")]) };
    let codes = [(short, 5), (untuned, 50)].map(|(manifest, ran)| (code_from(manifest, &[]), ran));
    with_each_driver("working", |_| {
        for (code, expected) in codes {
            let (launch, ran) = settle(code, 1, Grid::new(1, 256))?;
            assert_eq!((ran, launch.reason()), (expected, Reason::Estimated));
        }
        Ok(())
    });
}

#[test]
fn the_environment_switches_measuring_off() {
    let code = code_from(long_kernel(c"40", vec![tuned(c"50")]), &[]);
    for (setting, expected) in [("OFF ", Some(50)), ("0", Some(50)), ("", Some(40)), ("of", None)] {
        with_each_driver(&format!("with {setting:?}"), |_| {
            // SAFETY: this process runs one test, on one thread.
            unsafe { std::env::set_var("KERNEL_TUNE", setting) };
            match expected {
                Some(expected) => assert_eq!(settle(code, 1, 256)?.1, expected),
                None => assert_fails(run(code, 1, 256), "KERNEL_TUNE is \"of\"; set it to `on` or `off`"),
            }
            Ok(())
        });
    }
}

#[test]
fn a_result_holds_only_for_launches_that_admit_the_same_variants() {
    let mut fussy = tuned(c"40");
    let len = Term::Param(ParamSlot { ty: Scalar::U64, offset: 16 });
    let [len, most] = [len, Term::Const(5)].map(|term| fussy.conditions.terms.alloc(term));
    fussy.conditions.required.push(Condition { test: Test::AtMost(len, most), at: Place(0), text: String::new() });
    let code = code_from(long_kernel(c"60", vec![tuned(c"70"), fussy]), &[]);
    with_each_driver("working", |_| {
        assert_eq!((settle(code, 6, 256)?.1, settle(code, 5, 256)?.1), (60, 40));
        assert_eq!((run(code, 6, 256)?.1, run(code, 5, 256)?.1), (60, 40));
        Ok(())
    });
}

#[test]
fn other_blocks_are_tried_only_where_the_kernel_cannot_tell() {
    // The kernel `block` takes as many microseconds as its block has threads, modulo 256.
    let with = |grouping| code_from(Manifest { grouping, ..long_kernel(c"block", Vec::new()) }, &[]);
    for (grouping, is_exact) in [(Grouping::Hidden, false), (Grouping::Hidden, true), (Grouping::Blocks, false)] {
        let code = with(grouping);
        with_each_driver(&format!("{grouping:?} {is_exact}"), |_| {
            let launch = |_| if is_exact { run(code, 1, Grid::new(2, 64)) } else { run(code, 1, 128) };
            let mut blocks = (0..50).map(|it| Ok(launch(it)?.0.block())).collect::<Result<Vec<_>>>()?;
            blocks.dedup();
            assert_eq!(blocks.len() > 1, grouping == Grouping::Hidden && !is_exact, "{blocks:?}");
            Ok(())
        });
    }
}

#[test]
fn a_block_that_no_variant_can_run_is_refused() {
    let code = code_from(long_kernel(c"60", vec![tuned(c"50")]), &[]);
    with_each_driver("working", |_| {
        assert_fails(run(code, 1, Grid::new(1, 385)), "has registers for only 384");
        run(code, 1, Grid::new(1, 384)).map(drop)
    });
}

#[test]
fn a_first_launch_does_not_halve_the_occupancy_of_a_kernel_that_waits_for_memory() {
    let with = |size, tuned| code_from(Manifest { block: Some([size, 1, 1]), ..long_kernel(c"1", tuned) }, &[]);
    let (hungry, modest) = (tuned(c"192"), tuned(c"2"));
    let cases = [
        ("all fit at once", with(64, vec![hungry.clone()]), 64, 192),
        ("one fits", with(128, vec![hungry.clone()]), 1 << 16, 1),
        ("another suits", with(128, vec![hungry, modest]), 1 << 16, 2),
    ];
    for (mode, code, size, chosen) in cases {
        with_each_driver(mode, |_| {
            assert_eq!(run(code, 1, size)?.1, chosen);
            Ok(())
        });
    }
}
