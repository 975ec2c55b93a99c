//! Checks lazily filled arrays on generated kernels with sweeps, stacks and scattered accesses.

use std::ops::Range;

use fastrand::Rng;

use super::{
    generate::Program,
    property::{Feature, assert_faults_are_found, assert_variants_agree},
    tuned,
};
use crate::{ir::*, passes::transform::tune::fault::Fault};

const SEEDS: Range<u64> = 0..60;

#[test]
fn lazy_variants_agree_with_the_kernel() {
    assert_variants_agree(program, SEEDS, &[(Feature::Lazy, 1)]);
}

#[test]
fn faults_planted_in_lazy_fills_are_found() {
    assert_faults_are_found(program, SEEDS, &[Fault::StaleMark, Fault::SweepSkips]);
}

fn lazy_variant(body: &str) -> Option<Verified> {
    let source = format!(
        "#[kernel] fn k(x: &[u32], y: &mut [u32], n: usize) {{ let (i, mut sum) = (global_idx().x, 0); {body} y[i] = sum; }}"
    );
    tuned(&source).tuned.into_iter().find(|variant| variant.name == "lazy").map(|variant| variant.kernel)
}

#[test]
fn a_sweep_has_no_loop_that_fills_inside_it() {
    let kernel = lazy_variant(
        "let mut row = [0; 160];
        for k in 1..n { sum += x[k]; row[k] = sum; }
        for k in (0..n).rev() { sum = sum * 3 + row[k]; }",
    );
    let kernel = kernel.expect("the array is filled lazily");
    assert!(kernel.body.loops().iter().all(|inner| !inner.body.has_loop()), "{}", *kernel);
}

#[test]
fn a_stack_is_filled_lazily_and_a_histogram_is_not() {
    for len in [32, 100] {
        let stack = format!(
            "let (mut stack, mut top) = ([0; {len}], 1);
            stack[0] = x[i];
            while top > 0 {{
                top -= 1;
                let node = stack[top] as usize;
                sum += 1;
                if x[node] != 0 {{ stack[top] = x[node]; stack[top + 1] = x[node + 1]; top += 2; }}
            }}"
        );
        assert!(lazy_variant(&stack).is_some(), "{stack}");
    }
    let histogram = "let mut bins = [0; 100]; for k in 0..n { bins[x[k] as usize] += 1; } sum = bins[i];";
    assert!(lazy_variant(histogram).is_none());
}

fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let (initial, place, whole) = rng
        .choice([
            ("[7u32; 40]", "array[INDEX]", "acc"),
            ("[7u32; 100]", "array[INDEX]", "acc"),
            ("[9u32; 100]", "array[3..][INDEX]", "acc"),
            ("[(5u32, 6u8); 40]", "array[INDEX].0", "(acc, 1)"),
            ("[[1u32, 2]; 30]", "array[INDEX][1]", "[acc, 4]"),
            ("[[3u32; 4]; 50]", "array[INDEX][me % 4]", "[acc; 4]"),
        ])
        .unwrap();
    let statement = |rng: &mut Rng| {
        let mut at = |indices: &[&str]| place.replace("INDEX", rng.choice(indices).unwrap());
        let (swept, scattered) =
            (at(&["k", "k", "k", "k + 1", "n - k", "2 * k"]), at(&["pick * 5", "top", "2", "me % 20"]));
        let (start, skip) =
            (rng.choice(["0", "0", "1", "me % 5", "p"]).unwrap(), rng.choice(["false", "k % 3 == 1"]).unwrap());
        match rng.u8(..7) {
            0..3 => format!("for k in {start}..n {{ if {skip} {{ continue; }} acc += a[k]; {swept} = acc; }}\n"),
            3 => format!("{scattered} = acc; acc += 1;\n"),
            4 => format!("acc = acc * 3 + {scattered};\n"),
            5 => format!(
                "for k in 0..n {{ if a[k] > 12 {{ array[top] = {whole}; top += 1; }} else {{ top -= top.min(1); }} }}\n"
            ),
            _ => format!("for k in (0..n).rev() {{ acc = acc * 3 + {swept}; }}\n"),
        }
    };
    let body: String = (0..rng.u8(1..4)).map(|_| statement(&mut rng)).collect();
    let last = place.replace("INDEX", "k");
    let source = format!(
        "#[kernel]
fn k(a: &[u32], picks: &[u32], out: &mut [u32], w: usize, n: usize, p: usize) {{
let me = global_idx().x;
if me >= w {{ return; }}
let (mut acc, pick) = (thread_idx().x as u32, picks[me] as usize);
for round in 0..1 + w % 2 {{
let (mut array, mut top, n) = ({initial}, 0, n >> round);
{body}
for k in 0..20 + w % 3 {{ acc = acc * 5 + {last}; }}
}}
out[me] = acc;
}}"
    );
    Program { source, element: "u32", axes: 1, is_local: false }
}
