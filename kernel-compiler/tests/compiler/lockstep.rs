//! Which waits would never end where the lanes of a warp run in lockstep.

use kernel_compiler::passes::{check::warp_deadlock::wait_for_own_warp, prepare};

use crate::support::raw;

const LOCK: &str = "while cells[0].compare_exchange(0, 1, Acquire, Relaxed).is_err() {}";
const UNLOCK: &str = "out[0] += 1; cells[0].store(0, Release);";

fn is_refused(body: &str, warp_size: u32) -> bool {
    smallest_refused_block(body, warp_size).is_some()
}

fn smallest_refused_block(body: &str, warp_size: u32) -> Option<u32> {
    let source = format!(
        "#[kernel] fn k(x: &[usize], cells: &[Atomic<usize>], out: &mut [usize], n: usize) {{
            let (t, i, b) = (thread_idx().x, global_idx().x, block_idx().x);
            {}
        }}",
        body.replace("UNLOCK", UNLOCK).replace("LOCK", LOCK)
    );
    let variants = prepare(raw(&source)).unwrap_or_else(|errors| panic!("{errors:?} in\n{body}"));
    wait_for_own_warp(&variants.checked, warp_size).map(|wait| wait.threads)
}

#[test]
fn a_wait_for_another_lanes_next_write_is_found() {
    let bodies = [
        "LOCK UNLOCK",
        "if i < n { LOCK UNLOCK }",
        "if x[i] > 0 { LOCK UNLOCK }",
        "for _ in 0..n { LOCK UNLOCK }",
        "for k in 0..n { out[i] += k; } LOCK UNLOCK",
        "loop { if cells[0].swap(1, Acquire) == 0 { UNLOCK break; } }",
        "while cells[0].swap(1, Acquire) == 1 { while cells[0].load(Relaxed) == 1 {} } UNLOCK",
        "let lock = &cells[x[i] % 8]; while lock.swap(1, Acquire) == 1 {} out[x[i]] += 1; lock.store(0, Release);",
        "let own = cells[0].fetch_add(1, Relaxed); while cells[1].load(Acquire) != own {} cells[1].fetch_add(1, Release);",
        "while cells[0].load(Acquire) != 255 - t {} out[cells[0].fetch_add(1, AcqRel)] = t;",
        "if t > 0 { while cells[t - 1].load(Acquire) == 0 {} } cells[t].store(1, Release);",
        "if t == 0 { while cells[0].load(Acquire) == 0 {} } if t == 1 { cells[0].store(1, Release); }",
        "let lock = shared::<Atomic<u32>>(); while lock.swap(1, Acquire) == 1 {} out[0] += 1; lock.store(0, Release);",
    ];
    let missed = Vec::from_iter(bodies.iter().filter(|body| !is_refused(body, 32) || !is_refused(body, 64)));
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn other_waits_and_retries_are_let_through() {
    let bodies = [
        "if t == 0 { LOCK UNLOCK }",
        "if warp::lane() == 0 { LOCK UNLOCK }",
        "if t != 0 { return; } LOCK UNLOCK",
        "if cells[1].fetch_add(1, Relaxed) == 0 { LOCK UNLOCK }",
        "for lane in 0..warp::size() { if warp::lane() == lane { LOCK UNLOCK } warp::sync(); }",
        "while t == 0 && cells[0].swap(1, Acquire) == 1 {} if t == 0 { UNLOCK }",
        "while t == 0 && cells[0].swap(1, Acquire) == 1 {} sync_threads(); if t == 1 { UNLOCK }",
        "while cells[t].swap(1, Acquire) == 1 {} out[t] += 1; cells[t].store(0, Release);",
        "while cells[0].load(Acquire) != b {} if t == 0 { cells[0].store(b + 1, Release); }",
        "if t < b { while cells[b - 1 - t].load(Acquire) == 0 {} } if t == 0 { cells[b].store(1, Release); }",
        "if t >= 64 { while cells[t - 64].load(Acquire) == 0 {} } cells[t].store(1, Release);",
        "for _ in 0..2 { let _ = cells[0].fetch_update(Relaxed, Relaxed, |old| Some(old * 3 + t)); } UNLOCK",
        "loop { let old = cells[0].load(Relaxed);
            if cells[0].compare_exchange(old, old + t, Relaxed, Relaxed).is_ok() { break; } } UNLOCK",
        "let mut slot = 0; while cells[slot].swap(1, Relaxed) == 1 { slot += 1; } UNLOCK",
        "let mut tries = 0; while tries < n && cells[0].swap(1, Acquire) == 1 { tries += 1; } UNLOCK",
        "loop { let item = cells[0].fetch_add(1, Relaxed); if item >= n { break; } out[item] = t; } UNLOCK",
        "grid::sync(); out[i] = 1; grid::sync();",
    ];
    let refused = Vec::from_iter(bodies.iter().filter(|body| is_refused(body, 32) || is_refused(body, 64)));
    assert!(refused.is_empty(), "{refused:#?}");
}

#[test]
fn it_takes_a_warp_and_a_block_that_hold_both_lanes() {
    assert_eq!(smallest_refused_block("LOCK UNLOCK", 32), Some(2));
    let body = "if t % 32 == 0 { LOCK UNLOCK }";
    assert_eq!([32, 64].map(|size| smallest_refused_block(body, size)), [None, Some(33)]);
}
