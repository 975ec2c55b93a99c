//! Checks the converged variant on generated nests of searches, which leave their loops in every way.

use std::ops::Range;

use fastrand::Rng;

use super::{
    generate::Program,
    property::{Feature, assert_faults_are_found, assert_variants_agree},
    ptx_of, tuned,
};
use crate::{ir::*, passes::transform::tune::fault::Fault};

const SEEDS: Range<u64> = 0..60;

#[test]
fn converged_variants_agree_with_the_kernel() {
    assert_variants_agree(program, SEEDS, &[(Feature::Converged, 1)]);
}

#[test]
fn faults_planted_in_meetings_are_found() {
    assert_faults_are_found(program, SEEDS, &[Fault::FirstJumpOnly]);
}

fn converged_variant(body: &str) -> Option<Verified> {
    let source = format!(
        "#[kernel] fn k(x: &[u32], lock: &[Atomic<u32>], y: &mut [u32], n: usize) {{
            let (i, mut at) = (global_idx().x, 0);
            {body}
            y[i] = at as u32;
        }}"
    );
    tuned(&source).tuned.into_iter().find(|variant| variant.name == "converged").map(|variant| variant.kernel)
}

#[test]
fn lanes_meet_after_a_search_in_a_loop() {
    let body = "while at < n { let Some(k) = (1..n).find(|&k| x[at + k] == i as u32) else { break }; at += k; }";
    let kernel = converged_variant(body).expect("the search has two ways out");
    assert_eq!(kernel.to_string().matches("block meeting").count(), 1, "{}", *kernel);
    assert!(ptx_of(&kernel).contains("// meeting"), "{}", *kernel);
}

#[test]
fn other_loops_are_left_alone() {
    for body in [
        "at = (1..n).find(|&k| x[k] == i as u32).unwrap_or(0);",
        "for r in 0..n { for k in 0..x[i + r] { at += x[k as usize] as usize; } }",
        "'all: for _ in 0..n { for k in 0..n { if lock[k].swap(1, Relaxed) == 0 { break 'all; } } at += 1; }",
    ] {
        assert!(converged_variant(body).is_none(), "{body}");
    }
}

/// Writes the loop at `depth`, and perhaps others inside it.
fn nest(rng: &mut Rng, depth: usize) -> String {
    let leave = |rng: &mut Rng| {
        let target = rng.usize(..=depth);
        let change =
            ["", "acc += 3;", "tag = 1;", "tag = 2;", "wide += acc as u64;", "rest = &a[1..];"][rng.usize(..6)];
        let exit = match rng.u8(..12) {
            0 => "return".to_owned(),
            1..5 => format!("continue 'l{target}"),
            _ => format!("break 'l{target}"),
        };
        format!("if (acc + rest[k{depth} / 2] + me as u32) % {} == 1 {{ {change} {exit}; }}\n", rng.u8(3..9))
    };
    let (before, after) = (leave(rng), leave(rng));
    let inner = if depth == 0 || depth == 1 && rng.bool() { nest(rng, depth + 1) } else { leave(rng) };
    let range = rng.choice(["0..n.min(4)", "0..pick % 5", "(1..=n.min(3)).rev()"]).unwrap();
    format!(
        "'l{depth}: for k{depth} in {range} {{ {before} acc = acc * 3 + a[k{depth}];\n{inner} acc ^= tag; {after} }}\n"
    )
}

fn program(seed: u64) -> Program {
    let body = nest(&mut Rng::with_seed(seed), 0);
    let source = format!(
        "#[kernel]
fn k(a: &[u32], picks: &[u32], out: &mut [u32], w: usize, n: usize, p: usize) {{
let me = global_idx().x;
if me >= w {{ return; }}
let (mut acc, mut tag, mut wide, mut rest, pick) = (thread_idx().x as u32, 0, p as u64, a, picks[me] as usize);
{body}
out[me] = acc + 1000 * tag + wide as u32;
}}"
    );
    Program { source, element: "u32", axes: 1, is_local: false }
}
