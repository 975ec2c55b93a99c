//! `trace`, and the choice between a kernel's two variants.

use std::{panic, thread};

use kernel_runtime::{Result, Stage, prelude::*, trace};

use crate::support::*;

#[kernel]
fn copy_some(count: usize, from: &[u32], to: &mut [u32]) {
    let i = global_idx().x;
    if i < count {
        to[i] = from[i];
    }
}

#[kernel]
fn idle() {}

#[test]
fn a_launch_that_is_in_bounds_has_no_check_left() -> Result<()> {
    let dev = device();
    let (from, mut to) = (dev.upload(&[1, 2, 3])?, dev.zeros(4)?);
    let (result, launches) = trace(|| {
        copy_some(3, &from, &mut to).launch(&dev, 3)?;
        assert_eq!(to.to_vec()?, [1, 2, 3, 0]);
        copy_some(4, &from, &mut to).launch(&dev, 4)?;
        to.to_vec()
    });
    assert_fails(result, "the len is 3 but the index is 3");

    let [proven, checked] = &launches[..] else { panic!("{launches:?}") };
    assert_eq!(proven.kernel().name(), "copy_some");
    assert_eq!(proven.kernel(), checked.kernel());
    assert_eq!((proven.checks_left(), proven.failed_condition()), (0, None));
    assert_eq!(checked.checks_left(), 2);
    let condition = checked.failed_condition().unwrap();
    assert!(condition.starts_with("`from` needs 4 elements, and has 3") && condition.contains(file!()), "{condition}");

    // Only a panic claims the record, and that takes a compare-and-swap.
    assert!(checked.code(Stage::Ptx)?.contains(".cas.") && !proven.code(Stage::Ptx)?.contains(".cas."));
    assert_eq!((proven.variant().name(), checked.variant().name()), ("proven", "checked"));
    assert_eq!(proven.variant().code(Stage::Ptx)?, proven.code(Stage::Ptx)?);
    Ok(())
}

#[test]
fn a_trace_has_what_this_thread_launched_inside_it() {
    let launch = |size: usize| idle().launch(&device(), size).unwrap();
    launch(1);
    let (inner, outer) = trace(|| {
        launch(1);
        launch(0);
        assert!(idle().launch(&device(), Grid::new(1, 2000)).is_err());
        thread::scope(|scope| scope.spawn(|| launch(1)).join().unwrap());
        let ((), inner) = trace(|| idle().launch(&Device::cpu(), 1).unwrap());
        launch(1);
        inner
    });
    assert_eq!((inner.len(), outer.len()), (1, 3));
    assert!(outer.iter().all(|launch| launch.kernel() == "idle"));
}

#[test]
fn a_trace_that_unwinds_leaves_nothing_behind() {
    let dev = device();
    let unwound = panic::catch_unwind(|| {
        trace(|| {
            idle().launch(&dev, 1).unwrap();
            panic::resume_unwind(Box::new(()))
        })
    });
    assert!(unwound.is_err());
    assert!(trace(|| ()).1.is_empty());
}

#[kernel]
fn copy_marked(marks: &[u32], from: &[u32], to: &mut [u32]) {
    let i = global_idx().x;
    if i < marks.len() {
        to[i] = 0;
        if marks[i] != 0 {
            to[i] = from[i];
        }
    }
}

#[test]
fn a_valid_launch_that_fails_a_loose_condition_keeps_only_its_check() -> Result<()> {
    let (dev, mut to) = (device(), [9; 3]);
    let (result, launches) = trace(|| copy_marked(&[0, 1, 0], &[5, 6], &mut to).launch(&dev, 3));
    result?;
    assert_eq!((to, launches[0].variant().name(), launches[0].checks_left()), ([0, 6, 0], "partial", 1));
    assert!(launches[0].failed_condition().unwrap().starts_with("`from` needs 3 elements, and has 2"));
    assert_fails(copy_marked(&[0, 1, 1], &[5, 6], &mut to).launch(&dev, 3), "the len is 2 but the index is 2");
    Ok(())
}

#[kernel]
fn add_marked(marks: &[u32], a: &[u32], b: &[u32], to: &mut [u32]) {
    let i = global_idx().x;
    if i < marks.len() && i < to.len() && marks[i] != 0 {
        to[i] = a[i] + b[i];
    }
}

#[test]
fn a_launch_skips_the_loose_checks_whose_conditions_it_meets() -> Result<()> {
    let (dev, short, long) = (device(), &[5, 6][..], &[1, 2, 3][..]);
    for (a, b, sum, checks) in [(short, long, 8, 1), (long, short, 8, 1), (short, short, 12, 2)] {
        let mut to = [0; 3];
        let (result, launches) = trace(|| add_marked(&[0, 1, 0], a, b, &mut to).launch(&dev, 3));
        result?;
        assert_eq!((to, launches[0].variant().name(), launches[0].checks_left()), ([0, sum, 0], "partial", checks));
        assert_fails(add_marked(&[0, 1, 1], a, b, &mut to).launch(&dev, 3), "the len is 2 but the index is 2");
    }
    Ok(())
}
