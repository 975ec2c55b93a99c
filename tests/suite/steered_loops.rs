//! Loops that end when another thread says so, after that thread has panicked.
//!
//! Each kernel walks a list, and has a cap that no valid list reaches. So a test ends even if nothing ends its loop, and
//! the thread that reaches the cap says so by printing.

use kernel_runtime::{Result, prelude::*};

use crate::support::*;

const END: u32 = u32::MAX;
const CAP: u32 = 300_000;

#[device]
fn advance(next: &[u32], node: u32) -> u32 {
    if thread_idx().x == 0 { next[node as usize] } else { node }
}

#[device]
fn finish(steps: u32, cap: u32, out: &mut [u32]) {
    if steps == cap {
        println!("thread {} reached the cap", thread_idx().x);
    }
    out[thread_idx().x] = steps;
}

#[kernel(block = 32)]
fn by_shuffle(cap: u32, next: &[u32], out: &mut [u32]) {
    let (mut node, mut steps) = (0, 0);
    while node != u32::MAX && steps < cap {
        node = warp::shuffle(advance(next, node) | warp::lane() as u32, 0);
        steps += 1;
    }
    finish(steps, cap, out);
}

#[kernel(block = 32)]
fn by_vote(cap: u32, next: &[u32], out: &mut [u32]) {
    let (mut node, mut steps) = (0, 0);
    while !warp::any(node == u32::MAX) && steps < cap {
        node = advance(next, node);
        steps += 1;
    }
    finish(steps, cap, out);
}

#[kernel(block = 32)]
fn by_shared_memory(cap: u32, next: &[u32], out: &mut [u32]) {
    let (shared_node, mut node, mut steps) = (shared::<u32>(), 0, 0);
    while node != u32::MAX && steps < cap {
        if thread_idx().x == 0 {
            *shared_node = advance(next, node);
        }
        sync_threads();
        node = *shared_node;
        sync_threads();
        steps += 1;
    }
    finish(steps, cap, out);
}

/// The loop holds no shuffle or barrier, but its bound comes from a thread that never gave it.
#[kernel(block = 32)]
fn by_bound(cap: u32, next: &[u32], out: &mut [u32]) {
    let bound = shared::<u32>();
    if thread_idx().x == 0 {
        *bound = cap;
        *bound = advance(next, advance(next, 0)).min(2) + 1;
    }
    sync_threads();
    let (bound, mut steps, mut noise) = (*bound, 0, 1u32);
    while steps < bound {
        noise = noise.wrapping_mul(noise) ^ 2;
        steps += 1;
    }
    finish(steps + u32::from(noise == 0), cap, out);
}

fn check(walk: for<'a> fn(u32, &'a Buffer<u32>, &'a mut Buffer<u32>) -> kernel_runtime::Call<'a>) {
    let test = || -> Result<()> {
        let dev = device();
        let mut out = dev.zeros(32)?;
        walk(CAP, &dev.upload(&[1, 2, END])?, &mut out).launch(&dev, 32)?;
        assert_eq!(out.to_vec()?, [3; 32]);
        walk(CAP, &dev.upload(&[7, 2, END])?, &mut out).launch(&dev, 32)?;
        assert_fails(out.to_vec(), "the index is 7");
        Ok(())
    };
    if let Some((printed, _)) = output_of(test) {
        assert_eq!(printed, "");
    }
}

#[test]
fn a_loop_that_a_shuffle_steers_ends() {
    check(by_shuffle);
}

#[test]
fn a_loop_that_a_vote_steers_ends() {
    check(by_vote);
}

#[test]
fn a_loop_that_shared_memory_steers_ends() {
    check(by_shared_memory);
}

#[test]
fn a_loop_whose_bound_was_never_given_ends() {
    check(by_bound);
}
