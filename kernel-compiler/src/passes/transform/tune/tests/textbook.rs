//! What ordinary kernels must gain, and which must be left alone.

use super::{ptx_of, tuned};
use crate::{ir::ParamLayout, passes::Variants};

fn kernel(options: &str, body: &str) -> Variants {
    tuned(&format!(
        "#[kernel({options})]
        fn k(a: &[f32], b: &[f32], out: &mut [f32], cells: &[Atomic<u32>], w: usize, h: usize, n: usize) {{
            let (x, y) = (global_idx().x, global_idx().y);
            {body}
        }}"
    ))
}

const SAXPY: &str = "if x < out.len() { out[x] += 2.0 * a[x]; }";

#[test]
fn dense_kernels_move_16_bytes_at_once() {
    let stencil = "if x >= 1 && x + 1 < w && y >= 1 && y + 1 < h {
        let i = y * w + x;
        out[i] = a[i - 1] + a[i + 1] + a[i - w] + a[i + w];
    }";
    let matmul = "if x < w && y < h {
        let mut sum = 0.0;
        for k in 0..n { sum += a[y * n + k] * b[k * w + x]; }
        out[y * w + x] = sum;
    }";
    for body in [SAXPY, stencil, matmul] {
        let ptx = ptx_of(&kernel("", body).tuned[0].kernel);
        for access in ["ld.global", "st.global"] {
            let is_wide = |line: &str| {
                line.contains(access) && [".v4.b32", ".v4.f32", ".v2.b64"].iter().any(|it| line.contains(it))
            };
            assert!(ptx.lines().any(is_wide), "no wide {access} for {body}\n{ptx}");
        }
    }
}

#[test]
fn a_fixed_block_joins_the_neighbours_that_it_reads() {
    let body = "let mut sum = 0.0; #[unroll] for k in 0..4 { sum += a[4 * x + k]; } out[x] = block::sum(sum);";
    let variants = kernel("block = 128", body);
    assert_eq!(variants.tuned[0].name, "joined");
    let ptx = ptx_of(&variants.tuned[0].kernel);
    assert_eq!(ptx.matches("ld.global").count(), 1, "{ptx}");
    assert!(kernel("block = 128", SAXPY).tuned.is_empty());
}

#[test]
fn a_kernel_that_can_tell_is_not_merged() {
    let is_merged = |options, first: &str| {
        kernel(options, &format!("{first} {SAXPY}")).tuned.iter().any(|it| it.kernel.merging.is_some())
    };
    assert!(is_merged("", "") && is_merged("", "if x >= global_dim().x / 2 { return; }"));
    assert!(!is_merged("block = 128", ""));
    for first in [
        "if thread_idx().x == n { return; }",
        "if block_idx().x == n { return; }",
        "if block_dim().x == n { return; }",
        "if grid_dim().y == n { return; }",
        "if block_idx().x * block_dim().x == n { return; }",
        "if block_idx().x * block_dim().y + thread_idx().x == n { return; }",
        "if warp::lane() as usize == n { return; }",
        "if warp::any(x == n) { return; }",
        "sync_threads();",
        "fence(SeqCst);",
        "if shared::<Atomic<u32>>().fetch_add(1, Relaxed) == 7 { return; }",
        "while cells[x].load(Acquire) == 0 {}",
        "println!(\"{x}\");",
    ] {
        assert!(!is_merged("", first), "{first}");
    }
}

#[test]
fn prepared_parameters_stay_within_the_limit() {
    let source = "#[kernel] fn k(table: [u64; 509], out: &mut [u32]) { out[global_idx().x] += table[508] as u32; }";
    for (name, kernel) in tuned(source).iter() {
        assert!(kernel.param_layout().size <= ParamLayout::MAX_SIZE, "{name}");
    }
}
