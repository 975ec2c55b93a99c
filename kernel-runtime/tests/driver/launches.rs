//! Launches, on the GPUs of either vendor.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    thread,
};

use kernel_abi::{Manifest, ParamSlot, Scalar, Scratch, SharedSlice};
use kernel_runtime::{Device, Grid};

use crate::{
    Vendor, assert_fails, call, copy, launch_once,
    manifests::{code_from, for_each_vendor, manifest},
    with_each_driver,
};

#[test]
fn a_launch_passes_its_shared_memory() {
    // The first slice's length serves as that of the `#[shared]` parameter.
    let shared_slices = vec![SharedSlice { len: ParamSlot { ty: Scalar::U64, offset: 16 }, size: 4, align: 4 }];
    let code = code_from(Manifest { shared_slices, ..manifest(for_each_vendor(c"shared")) }, &[]);
    with_each_driver("working", |_| {
        let dev = Device::best()?;
        let mut out = dev.zeros(1)?;
        call(code, &dev.zeros(50)?, &mut out).launch(&dev, 1)?;
        assert_eq!(out.to_vec()?, [200]);
        assert_fails(call(code, &dev.zeros(51)?, &mut out).launch(&dev, 1), "needs 204 bytes of shared memory");
        Ok(())
    });
}

#[test]
fn a_grid_barrier_gets_a_cooperative_launch_even_in_a_graph() {
    let code = code_from(Manifest { scratch: vec![Scratch::Grid], ..manifest(for_each_vendor(c"barrier")) }, &[]);
    with_each_driver("working", |_| {
        let dev = Device::best()?;
        let (mut from, mut to) = (dev.upload(&[1, 2])?, dev.zeros(3)?);
        call(code, &from, &mut to).launch(&dev, Grid::new(6, 64))?;
        assert_eq!(to.to_vec()?, [1, 2, 0]);
        assert_fails(call(code, &from, &mut to).launch(&dev, Grid::new(7, 64)), "holds at most 6 blocks");
        let graph = dev.stream()?.record(|on| call(code, &from, &mut to).launch(on, Grid::new(2, 64)))?;
        from.fill(5)?;
        graph.replay()?;
        assert_eq!(to.to_vec()?, [5, 5, 0]);
        Ok(())
    });
}

#[test]
fn what_does_not_fit_is_refused() {
    with_each_driver("working", |Vendor { prefix, driver, open }| {
        assert_fails(open(2), &format!("there is no GPU {prefix}:2; the {driver} sees 2"));
        assert_fails(
            Device::best()?.zeros::<u8>(1 << 31),
            &format!("Fake ({prefix}:0) has no room for 2147483648 more bytes"),
        );
        assert_fails(launch_once(Grid::new(1, 385)), "has registers for only 384");
        launch_once(Grid::new(1, 384))
    });
}

#[test]
fn each_gpu_loads_a_kernel_once_and_keeps_to_its_own_buffers() {
    with_each_driver("working", |Vendor { open, .. }| {
        let work = || {
            for ordinal in [0, 1, 0] {
                let dev = open(ordinal)?;
                let (from, mut to) = (dev.upload(&[7])?, dev.zeros(1)?);
                assert_fails(copy(&from, &mut to).launch(&open(1 - ordinal)?, 1), "another device");
                copy(&from, &mut to).launch(&dev, 1)?;
                assert_eq!([from.to_vec()?, to.to_vec()?], [[7], [7]]);
            }
            Ok(())
        };
        thread::scope(|scope| [(); 4].map(|()| scope.spawn(work)).into_iter().try_for_each(|one| one.join().unwrap()))
    });
}

#[test]
fn panic_records_are_read_in_order_and_used_again() {
    with_each_driver("working", |_| {
        let dev = Device::best()?;
        let expected = "kernel `copy` panicked at a.rs:1:2: got 91 (block (12, 0, 0), thread (3, 2, 1))";
        for quiet_launches in [0, 0, 4095, 4096, 9000] {
            let [source, mut sound, mut spoiled, mut dependent] = [(); 4].map(|()| dev.zeros(1).unwrap());
            (0..quiet_launches).try_for_each(|_| copy(&source, &mut sound).launch(&dev, 1))?;
            copy(&sound, &mut spoiled).launch(&dev, Grid::new(13, 1))?;
            copy(&spoiled, &mut dependent).launch(&dev, 1)?;
            (0..quiet_launches).try_for_each(|_| copy(&source, &mut sound).launch(&dev, 1))?;
            drop(spoiled);
            sound.to_vec()?;
            assert_fails(dependent.to_vec(), expected);
            assert_fails(dev.synchronize(), expected);
            dev.synchronize()?;
        }
        Ok(())
    });
}

#[test]
fn a_launch_does_not_allocate() {
    with_each_driver("working", |_| {
        let dev = Device::best()?;
        let (from, mut to) = (dev.zeros(1)?, dev.zeros(1)?);
        // The first time, the kernel is loaded and the driver's functions are looked up.
        copy(&from, &mut to).launch(&dev, 1)?;
        dev.synchronize()?;
        let before = ALLOCATIONS.get();
        (0..10_000).try_for_each(|it| copy(&from, &mut to).launch(&dev, [100, 100 + it / 3]))?;
        assert_eq!(ALLOCATIONS.get(), before);
        Ok(())
    });
}

thread_local!(pub(crate) static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}
