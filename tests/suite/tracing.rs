//! `trace`, and the choice between a kernel's two variants.

use std::{panic, thread};

use kernel_runtime::{prelude::*, trace};

use crate::support::*;

#[kernel]
fn idle() {}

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
