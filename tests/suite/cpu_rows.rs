//! What the CPU's loops over rows of threads could get wrong. Every device must agree.

use kernel_runtime::{Result, prelude::*};

use crate::support::{assert_fails, device, device_without_sanitizer};

#[device]
fn sides(x: usize, y: usize, shift: u32, limit: u32) -> u32 {
    let moved = (x as u32).wrapping_add(shift);
    u32::from(moved < limit)
        | u32::from(moved as i32 >= limit as i32) << 1
        | u32::from(limit == moved) << 2
        | u32::from(moved as i32 as i64 + y as i64 <= i64::from(limit)) << 3
        | u32::from(x.wrapping_sub(limit as usize) > y) << 4
        | u32::from(limit.wrapping_sub(moved) < 9) << 5
}

#[test]
fn a_test_of_the_index_changes_at_its_bound_and_where_it_wraps() -> Result<()> {
    #[kernel]
    fn run(width: usize, shift: u32, limit: u32, out: &mut [u32]) {
        let (x, y) = (global_idx().x, global_idx().y);
        if x < width && y < 3 {
            out[y * width + x] += sides(x, y, shift, limit);
        }
    }
    let edges = [0, 1, 40, i32::MAX as u32 - 20, 1 << 31, u32::MAX - 20, u32::MAX];
    for (shift, limit) in edges.into_iter().flat_map(|shift| edges.map(|limit| (shift, limit))) {
        let mut out = vec![0; 3 * 75];
        run(75, shift, limit, &mut out).launch(&device(), Grid::new([40, 2], [2, 2]))?;
        assert_eq!(out, Vec::from_iter((0..3 * 75).map(|i| sides(i % 75, i / 75, shift, limit))), "{shift} {limit}");
    }
    Ok(())
}

#[test]
fn the_lowest_block_that_panics_is_named_with_its_own_thread() {
    #[kernel]
    fn run(bad: [[usize; 2]; 2], out: &mut [u32]) {
        let (x, y) = (global_idx().x, global_idx().y);
        assert!([x, y] != bad[0] && [x, y] != bad[1]);
        out[y * global_dim().x + x] = 1;
    }
    let result = run([[14, 0], [9, 1]], &mut vec![0; 1 << 16]).launch(&Device::cpu(), Grid::new(4096, [4, 2]));
    assert_fails(result, "(block (2, 0, 0), thread (1, 1, 0))");
}

#[test]
fn rows_that_overlap_leave_one_of_the_values() -> Result<()> {
    #[kernel]
    fn run(pitch: usize, out: &mut [u32]) {
        let (x, y) = (global_idx().x, global_idx().y);
        out[y * pitch + x] = y as u32 + 1;
    }
    let mut out = vec![0; 63 * 32 + 64];
    run(32, &mut out).launch(&device_without_sanitizer(), Grid::new([2, 64], 32))?;
    assert!(out.iter().enumerate().all(|(i, &value)| value > 0 && (0..2).contains(&(value as usize - i / 32))));
    Ok(())
}
