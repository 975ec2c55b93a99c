//! Checks the unrolling of loops with barriers, and the votes and polls that such loops are spared.

use std::ops::Range;

use fastrand::Rng;

use super::{
    generate::Program,
    prepared,
    property::{Feature, assert_faults_are_found, assert_variants_agree},
    ptx_of, tuned,
};
use crate::{
    analysis::{loops::trip_count, provenance::Provenance, wait_loops::loops_to_poll},
    passes::transform::tune::fault::Fault,
};

const SEEDS: Range<u64> = 0..60;

#[test]
fn unrolled_loops_with_barriers_agree_with_the_kernel() {
    assert_variants_agree(program, SEEDS, &[(Feature::Barrier, 1), (Feature::Batched, 2)]);
}

#[test]
fn a_fault_planted_in_periods_is_found() {
    assert_faults_are_found(program, SEEDS, &[Fault::SampleIsWhole]);
}

#[test]
fn a_ring_buffer_needs_no_remainder() {
    let variants = tuned(
        "#[kernel(block = 64)] fn k(y: &mut [f32]) {
            let (rows, t) = (shared::<[[f32; 64]; 3]>(), thread_idx().x);
            for step in 2..=200 {
                rows[step % 3][t] = rows[(step - 1) % 3][63 - t] + rows[(step - 2) % 3][t];
                sync_threads();
            }
            y[t] = rows[0][t];
        }",
    );
    let kernel = &variants.tuned[0].kernel;
    assert!(!kernel.to_string().contains("rem "), "{}", **kernel);
    // The cost model must still be able to count the loop: 199 steps, six at a time.
    assert_eq!(trip_count(kernel, kernel.body.loops()[0], 256), Some(33), "{}", **kernel);
}

#[test]
fn a_loop_whose_threads_meet_is_batched_only_if_they_agree_on_its_batches() {
    let is_batched = |range: &str, body: &str| {
        let source = format!(
            "#[kernel(block = 64)] fn k(x: &[f32], y: &mut [f32], n: usize) {{
                let (tile, t, mut sum) = (shared::<[f32; 64]>(), thread_idx().x, 0.0);
                for k in {range} {{ {body} }}
                y[global_idx().x] = sum;
            }}"
        );
        tuned(&source).tuned.iter().any(|it| it.name.starts_with("batched"))
    };
    let staged = "tile[t] = x[k * 64 + t]; sync_threads(); sum += tile[63 - t]; sync_threads();";
    assert!(is_batched("0..n", staged));
    assert!(is_batched("0..n", "sum += warp::sum(x[k * 64 + t]);"));
    assert!(!is_batched("0..n + t / 32", "sum += warp::sum(x[k * 64 + t]);"));
    // Another thread may write the element that a later iteration reads.
    assert!(!is_batched("0..n", &staged.replace("x[", "y[")));
}

#[test]
fn a_warp_that_stays_whole_does_not_vote() {
    let votes = |block: &str, row: &str, pick: &str| {
        let source = format!(
            "#[kernel(block = {block})] fn k(x: &[f32], picks: &[u32], y: &mut [f32], n: usize) {{
                let (row, lane, mut sum) = ({row}, thread_idx().x % 32, 0.0);
                if row >= n {{ return; }}
                for k in 0..n {{ sum += warp::sum(x[picks[{pick}] as usize] * lane as f32); }}
                y[global_idx().x] = sum;
            }}"
        );
        ptx_of(prepared(&source).fastest()).contains("vote.")
    };
    for row in ["global_idx().x / 32", "global_idx().x >> 6", "block_idx().x * 3 + thread_idx().x / warp::size()"] {
        assert!(!votes("96", row, "row + k"), "{row}");
        assert!(votes("96", row, "lane + k"), "{row}");
    }
    assert!(!votes("[32, 4]", "global_idx().y", "row + k"));
    assert!(votes("[16, 4]", "global_idx().y", "row + k"));
    assert!(votes("80", "global_idx().x / 32", "k"));
    for row in ["global_idx().x / 16", "global_idx().x / 48", "(global_idx().x + 8) / 32", "global_idx().x >> 4"] {
        assert!(votes("96", row, "k"), "{row}");
    }
}

#[test]
fn a_search_that_ends_by_itself_does_not_poll() {
    let polls = |range: &str, test: &str| {
        let source = format!(
            "#[kernel] fn k(x: &mut [u32], flags: &[Atomic<u32>], n: usize) {{
                let mut found = 0;
                for k in {range} {{ if {test} {{ found = k; break; }} }}
                x[found] = 1;
            }}"
        );
        let kernel = prepared(&source).checked;
        !loops_to_poll(&kernel, &Provenance::of(&kernel)).is_empty()
    };
    for range in ["0..n", "(0..n).rev()", "1..n / 2 + thread_idx().x", "x[0] as usize..n"] {
        assert!(!polls(range, "x[k] == 7"), "{range}");
    }
    assert!(polls("(0..x[0] as usize).rev()", "x[k] == 7"));
    assert!(polls("0..n", "flags[0].load(Relaxed) == 7"));
    assert!(polls("0..x[0] as usize", "x[k] == 7"));
    assert!(polls("0..usize::MAX", "x[k % 8] == 7"));
}

fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let (start, end) = (rng.u8(..4), rng.u8(20..45));
    let head = match rng.u8(..7) {
        0 => format!("for k in {start}..={end}usize {{"),
        1 => format!("for k in ({start}..{end}usize).rev() {{"),
        2 => format!("for k in ({start}..2 * {end}usize).step_by(2) {{"),
        3 | 4 => format!("for k in {start}..n * 4 {{"),
        5 => format!("let mut c = {start}usize; loop {{ let k = c; c += 1; if c > {end} {{ break; }}"),
        _ => format!("for k in {start}..{end}usize {{"),
    };
    let is_loading = rng.bool();
    let statement = |rng: &mut Rng| {
        let slot = rng.choice(["k % 2", "(k + 1) % 3", "k & 3", "side", "k / 19", "k % 5"]).unwrap();
        match rng.u8(..8) {
            0 => format!("if {slot} == 1 {{ acc += 3; continue; }}\n"),
            1 => "if k == p + 9 { break; }\n".to_owned(),
            2 => format!("if acc % 2 == 0 {{ acc += a[picks[{slot}] as usize]; }}\n"),
            3 => "if k == n { side = 0; }\n".to_owned(),
            4 | 5 if is_loading => "acc = acc * 3 + warp::shuffle_xor(a[me + k], 1);\n".to_owned(),
            6 if is_loading => "if me + k < w { acc += a[picks[me + k] as usize]; }\n".to_owned(),
            _ if is_loading => format!("acc = acc * 3 + a[me + ({slot})];\n"),
            _ => format!("acc = acc * 3 + ({slot}) as u32;\n"),
        }
    };
    let body: String = (0..rng.u8(1..4)).map(|_| statement(&mut rng)).collect();
    let source = format!(
        "#[kernel]
fn k(a: &[u32], picks: &[u32], out: &mut [u32], w: usize, n: usize, p: usize) {{
let (me, mut acc, mut side) = (global_idx().x, 1u32, 0usize);
if me >= w {{ return; }}
{head}
sync_threads();
side = 1 - side;
{body}
}}
out[me] = acc + side as u32;
}}"
    );
    Program { source, element: "u32", axes: 1, is_local: false }
}
