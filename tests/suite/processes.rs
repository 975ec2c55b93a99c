//! Launches in a child of `fork`.

use std::{sync::atomic::AtomicBool, thread};

use kernel_runtime::{Result, prelude::*};

use crate::support::*;

const LEN: usize = 10_000;

#[kernel]
fn increment(values: &mut [u32]) {
    let i = global_idx().x;
    if i < values.len() {
        values[i] += 1;
    }
}

unsafe extern "C" {
    fn fork() -> i32;
    fn alarm(seconds: u32) -> u32;
    fn waitpid(child: i32, status: &mut i32, options: i32) -> i32;
    fn _exit(code: i32) -> !;
}

/// Whether `work` gives true in a child, which an alarm ends if it hangs.
fn holds_in_child(work: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child only does the work, and the parent only waits for it.
    unsafe {
        let (child, mut status) = (fork(), 1);
        if child == 0 {
            alarm(20);
            _exit(i32::from(!work()));
        }
        child > 0 && waitpid(child, &mut status, 0) == child && status == 0
    }
}

fn launch_on_the_cpu() -> Result<bool> {
    let mut values = vec![0; LEN];
    increment(&mut values).launch(&Device::cpu(), LEN)?;
    Ok(values == [1; LEN])
}

#[test]
fn a_child_launches_on_the_cpu() {
    alone(&[("RAYON_NUM_THREADS", "2")], || {
        assert!(launch_on_the_cpu()?);
        let launch = || launch_on_the_cpu().unwrap_or(false);
        assert!(holds_in_child(|| launch() && holds_in_child(launch)));
        assert!(launch_on_the_cpu()?);
        Ok(())
    });
}

#[test]
fn a_child_launches_though_another_thread_of_its_parent_was_launching() {
    alone(&[("RAYON_NUM_THREADS", "2")], || {
        let (mut values, is_over) = (Device::cpu().zeros(LEN)?, AtomicBool::new(false));
        let all_launched = thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    increment(&mut values).launch(&Device::cpu(), LEN).unwrap();
                    thread::yield_now();
                }
            });
            let all_launched = (0..10).all(|_| holds_in_child(|| launch_on_the_cpu().unwrap_or(false)));
            is_over.store(true, Relaxed);
            all_launched
        });
        assert!(all_launched);
        Ok(())
    });
}
