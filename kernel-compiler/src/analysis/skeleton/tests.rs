//! Runs the skeletons of small kernels, whose work is known.

use kernel_abi::{
    LaunchFacts,
    skeleton::{Sample, Work},
};

use crate::analysis::tests::kernel;

/// Counts the work of thread 64 of 256, where `n` has this value and both slices are long.
fn work(body: &str, n: u32) -> Work {
    let kernel = kernel(&format!("let (i, n) = (global_idx().x, n as usize); let mut sum = 0; {body} out[i] = sum;"));
    let (address, len) = (1u128 << 40, 1 << 30);
    let params = [u128::from(n) << 64, address | len << 64, (2 * address) | len << 64];
    let launch = LaunchFacts { params: &params, grid: [1; 3], block: [256, 1, 1], warp_size: 32 };
    super::skeleton(&kernel).run(&launch, Sample { architecture: None, block_idx: [0; 3], thread_idx: [64, 0, 0] })
}

#[test]
fn loops_make_as_many_loads_as_the_launch_says() {
    type Loads = fn(u32) -> u32;
    let cases: [(&str, Loads); 9] = [
        ("for j in 0..n { sum += a[j]; }", |n| n),
        ("for j in (0..n).rev() { sum += a[j]; }", |n| n),
        ("for j in 1..=n { sum += a[j]; }", |n| n),
        ("for x in &a[..n] { sum += x; }", |n| n),
        ("for j in (i..n).step_by(global_dim().x) { sum += a[j]; }", |n| n.saturating_sub(64).div_ceil(256)),
        ("let mut s = 1; while s < n { sum += a[s]; s *= 2; }", |n| n.next_power_of_two().ilog2()),
        ("for j in 0..n { for k in 0..n % 50 { sum += a[j * 50 + k]; } }", |n| n * (n % 50)),
        ("for j in 0..n { if a[j] == 7 { break; } sum += 1; }", |n| n),
        ("if i < n { for j in 0..i { sum += a[j]; } }", |n| if n > 64 { 64 } else { 0 }),
    ];
    for (body, loads) in cases {
        for n in [0, 1, 2, 3, 4, 65, 1013, 100_049] {
            let work = work(body, n);
            assert_eq!((work.loads, work.is_guess), (loads(n) as f32, false), "{body} with n = {n}");
        }
    }
}

#[test]
fn a_loop_that_data_ends_is_a_guess_and_the_thread_goes_on() {
    let work = work("for j in a[i]..a[i + 1] { sum += a[j as usize]; }", 0);
    assert!(work.is_guess && work.loads > 3.0 && work.stored_sectors == 4.0, "{work:?}");
}

#[test]
fn a_loop_that_never_ends_is_given_up() {
    assert!(work("let mut j = 1; while j != n { sum += a[j % 8]; j = j * 3 % 8; }", 0).is_guess);
}

#[test]
fn lines_follow_the_stride() {
    for (n, lines) in [(0, 1.0), (1, 1.0), (4, 4.0), (1000, 32.0)] {
        assert_eq!(work("sum = a[i * n];", n).lines - 1.0, lines);
    }
}

#[test]
fn only_a_load_that_waits_for_another_starts_a_round_trip() {
    assert_eq!(work("let (x, y) = (a[i], a[i + n]); sum = x + y;", 1).round_trips, 1.0);
    assert_eq!(work("sum = a[a[i] as usize];", 1).round_trips, 2.0);
}
