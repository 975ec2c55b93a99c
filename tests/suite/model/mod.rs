//! Random programs over several streams and host threads, against a sequential model.
//!
//! `MODEL_OPERATIONS` sets their length, and `MODEL_SEED` chooses others. With the former set, the test takes it that
//! nothing else uses the GPU, and checks that its memory comes back.

mod program;
mod sequential;

use std::{env, iter, thread};

use kernel_runtime::{Result, prelude::*};

use self::{program::Program, sequential::Fault};
use crate::support::*;

const PROGRAMS: u64 = 3;
const OPERATIONS_IN_A_ROUND: u64 = 200;

/// What a pool takes from the driver at once, all of which one forgotten buffer can hold on to.
const POOL_CHUNK: usize = 32 << 20;

#[device]
fn blend(old: u32, other: u32) -> u32 {
    old.wrapping_mul(31).wrapping_add(other).wrapping_add(1)
}

/// A kernel that panics before it writes, like the next one, so that the model knows what it leaves.
#[kernel]
fn mix(fault: u32, from: &[u32], to: &mut [u32]) {
    assert!(fault == 0, "fault <{}>", fault);
    let i = global_idx().x;
    if i < from.len() && i < to.len() {
        to[i] = blend(to[i], from[i]);
    }
}

#[kernel]
fn exchange(fault: u32, left: &mut [u32], right: &mut [u32]) {
    assert!(fault == 0, "fault <{}>", fault);
    let i = global_idx().x;
    if i < left.len() && i < right.len() {
        (left[i], right[i]) = (right[i], left[i]);
    }
}

/// Turns a kernel's panic into its fault number. Any other error fails the test.
fn outcome<T>(result: Result<T>) -> Result<T, Fault> {
    result.map_err(|error| {
        let fault = error.to_string().split(['<', '>']).nth(1).and_then(|number| number.parse().ok());
        fault.unwrap_or_else(|| panic!("{error}"))
    })
}

/// Runs programs side by side, each on a new thread in every round. Gives how many buffers they forgot.
fn run(dev: &Device, seed: u64, operations: u64, forgets: usize) -> Result<usize> {
    let programs = (0..PROGRAMS).map(|number| Program::new(dev, seed * PROGRAMS + number, forgets));
    let mut programs = programs.collect::<Result<Vec<_>>>()?;
    for _ in 0..operations.div_ceil(PROGRAMS * OPERATIONS_IN_A_ROUND) {
        thread::scope(|scope| {
            for program in &mut programs {
                scope.spawn(|| (0..OPERATIONS_IN_A_ROUND).try_for_each(|_| program.operate()).unwrap());
            }
        });
        // The threads' timing decides the order of these, but not which there are.
        let (mut news, mut repeats) = (vec![], vec![]);
        for [new, old] in programs.iter_mut().map(|program| program.model.synchronize_all()) {
            news.extend(new);
            repeats.extend(old);
        }
        let mut returned = Vec::from_iter(iter::from_fn(|| outcome(dev.synchronize()).err()));
        if news.is_empty() && !repeats.is_empty() {
            assert!(matches!(returned[..], [one] if repeats.contains(&one)), "{returned:?} is not one of {repeats:?}");
        } else {
            returned.sort_unstable();
            news.sort_unstable();
            assert_eq!(returned, news);
        }
    }
    let forgotten = programs.into_iter().map(Program::finish).sum();
    dev.synchronize().map(|()| forgotten)
}

#[test]
fn random_programs_do_what_the_model_does() {
    alone(&[], || {
        let setting = |name| env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
        let (dev, operations, seed) = (device(), setting("MODEL_OPERATIONS"), setting("MODEL_SEED").unwrap_or(0));
        let half = operations.unwrap_or(6000) / 2;
        let start = dev.memory()?.free;
        let forgotten = run(&dev, 2 * seed, half, 2)?;
        let middle = dev.memory()?.free;
        run(&dev, 2 * seed + 1, half, 0)?;
        let end = dev.memory()?.free;
        if operations.is_some() && dev.is_gpu() {
            // The driver keeps some for its streams, graphs and code.
            assert!(middle + (forgotten + 2) * POOL_CHUNK >= start, "{start} bytes were free, and then {middle}");
            assert!(end + POOL_CHUNK >= middle, "{middle} bytes were free, and then {end}");
        }
        Ok(())
    });
}
