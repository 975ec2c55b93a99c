//! The sizes of a launch, its limits, and how its arguments arrive.

#![expect(clippy::too_many_arguments, reason = "the order of many arguments is under test")]

use kernel_runtime::{LaunchSize, Result, prelude::*};

use crate::support::*;

/// Counts the visits to each cell of a box.
#[kernel]
fn visit(size: [usize; 3], cells: &[Atomic<u32>]) {
    let at = global_idx();
    if at.x < size[0] && at.y < size[1] && at.z < size[2] {
        cells[(at.z * size[1] + at.y) * size[0] + at.x].fetch_add(1, Relaxed);
    }
}

fn assert_covers(size: [usize; 3], launch: impl LaunchSize) -> Result<()> {
    let dev = device();
    let mut cells = dev.zeros(size.iter().product())?;
    visit(size, &mut cells).launch(&dev, launch)?;
    assert!(cells.to_vec()?.iter().all(|&visits| visits == 1), "{size:?}");
    Ok(())
}

#[test]
fn every_thread_that_was_asked_for_runs_once() -> Result<()> {
    for n in [1, 31, 33, 256, 257, 10_001] {
        assert_covers([n, 1, 1], n)?;
    }
    for [x, y] in [[1, 1], [33, 9], [1000, 2], [1, 1000], [3, 77]] {
        assert_covers([x, y, 1], [x, y])?;
    }
    for size in [[5, 6, 7], [1, 1, 300], [40, 1, 70], [2, 300, 3]] {
        assert_covers(size, size)?;
    }
    assert_covers([128, 8, 1], Grid::new(4, [32, 8]))?;
    assert_covers([6, 15, 28], Grid::new([2, 3, 4], [3, 5, 7]))
}

#[test]
fn a_tall_launch_gets_a_block_that_keeps_the_grid_within_its_limits() -> Result<()> {
    assert_covers([1, 70_000, 1], [1, 70_000])?;
    assert_covers([1, 1, 70_000], [1, 1, 70_000])
}

#[kernel]
fn report_shape(out: &mut [[usize; 3]]) {
    let at = global_idx();
    if at.x + at.y + at.z == 0 {
        out[0] = [grid_dim().x, grid_dim().y, grid_dim().z];
        out[1] = [block_dim().x, block_dim().y, block_dim().z];
        out[2] = [global_dim().x, global_dim().y, global_dim().z];
    }
}

#[kernel(block = [16, 4])]
fn fixed(count: &[Atomic<u32>]) {
    count[0].fetch_add(1, Relaxed);
}

#[test]
fn a_grid_is_exact_and_a_chosen_block_is_whole_warps() -> Result<()> {
    let dev = device();
    let mut out = dev.zeros(3)?;
    report_shape(&mut out).launch(&dev, Grid::new([2, 3, 4], [5, 6, 7]))?;
    assert_eq!(out.to_vec()?, [[2, 3, 4], [5, 6, 7], [10, 18, 28]]);
    report_shape(&mut out).launch(&dev, 3)?;
    let lanes = warp_size(&dev);
    assert_eq!(out.to_vec()?, [[1, 1, 1], [lanes, 1, 1], [lanes, 1, 1]]);
    Ok(())
}

#[test]
fn a_fixed_block_is_used_and_any_other_is_refused() -> Result<()> {
    let dev = device();
    let mut count = dev.zeros(1)?;
    fixed(&mut count).launch(&dev, [17, 4])?;
    fixed(&mut count).launch(&dev, Grid::new(3, [16, 4]))?;
    assert_fails(
        fixed(&mut count).launch(&dev, Grid::new(1, 64)),
        "cannot launch kernel `fixed`: its block is fixed at [16, 4, 1] threads, but the grid has blocks of [64, 1, 1]",
    );
    assert_eq!(count.to_vec()?, [5 * 64]);
    Ok(())
}

#[test]
fn every_device_has_the_same_limits() -> Result<()> {
    let dev = device();
    let mut out = dev.zeros(3)?;
    for block in [[1025, 1, 1], [32, 33, 1], [1, 1, 65], [(1 << 32) + 1, 1, 1], [usize::MAX; 3]] {
        assert_fails(report_shape(&mut out).launch(&dev, Grid::new(1, block)), &format!("block of {block:?} threads"));
    }
    for grid in [[1 << 31, 1, 1], [1, 65536, 1], [1, 1, 65536], [(1 << 32) + 1, 1, 1]] {
        assert_fails(report_shape(&mut out).launch(&dev, Grid::new(grid, 1)), &format!("grid of {grid:?} blocks"));
    }
    assert_fails(report_shape(&mut out).launch(&dev, usize::MAX), "threads is too large");
    assert_eq!(out.to_vec()?, [[0; 3]; 3]);
    for (grid, block) in [([1, 1, 1], [1024, 1, 1]), ([1, 1, 1], [4, 4, 64]), ([1, 65535, 1], [1, 1, 1])] {
        report_shape(&mut out).launch(&dev, Grid::new(grid, block))?;
        assert_eq!(out.to_vec()?[..2], [grid, block]);
    }
    Ok(())
}

#[test]
fn nothing_is_a_valid_size() -> Result<()> {
    let dev = device();
    let mut count = dev.zeros(1)?;
    fixed(&mut count).launch(&dev, 0)?;
    fixed(&mut count).launch(&dev, [usize::MAX, 0])?;
    fixed(&mut count).launch(&dev, Grid::new([3, 0], [16, 4]))?;
    assert_eq!(count.to_vec()?, [0]);

    let mut empty = dev.upload(&[])?;
    visit([0; 3], &mut empty).launch(&dev, 64)?;
    assert!(empty.is_empty() && empty.to_vec()?.is_empty());
    empty.read_into(&mut [])
}

#[test]
fn arguments_of_every_size_arrive_whole() -> Result<()> {
    #[kernel]
    fn echo(a: u8, b: u128, c: u16, out: &mut [i128], d: bool, e: (i8, f64, [i16; 3]), f: f32, g: isize, h: i8) {
        out[0] = a as i128;
        out[1] = b as i128;
        out[2] = c as i128;
        out[3] = d as i128;
        out[4] = e.0 as i128;
        out[5] = e.1 as i128;
        out[6] = e.2[2] as i128;
        out[7] = f as i128;
        out[8] = g as i128;
        out[9] = h as i128;
    }

    let dev = device();
    let mut out = dev.zeros(10)?;
    echo(200, (1 << 100) + 3, 60_000, &mut out, true, (-5, 1e15, [1, 2, -3]), -8.0, -1 << 40, -9)
        .launch(&dev, Grid::new(1, 1))?;
    assert_eq!(out.to_vec()?, [200, (1 << 100) + 3, 60_000, 1, -5, 1_000_000_000_000_000, -3, -8, -1 << 40, -9]);
    Ok(())
}

#[test]
fn a_large_argument_arrives_whole() -> Result<()> {
    #[kernel]
    fn spread(table: [u64; 100], out: &mut [u64]) {
        out[thread_idx().x] = table[thread_idx().x];
    }

    let (dev, table) = (device(), std::array::from_fn(|i| i as u64 * 0x0101_0101_0101));
    let mut out = dev.zeros(100)?;
    spread(table, &mut out).launch(&dev, Grid::new(1, 100))?;
    assert_eq!(out.to_vec()?, table);
    Ok(())
}

#[test]
fn arguments_that_are_indexed_arrive_whole_at_any_offset() -> Result<()> {
    #[kernel]
    fn pick(
        a: u8,
        b: [u8; 3],
        c: [u16; 3],
        d: u8,
        e: [(u8, u64, bool); 2],
        f: [u32; 3],
        g: u16,
        h: [u128; 2],
        out: &mut [[u128; 7]],
    ) {
        let (i, mut changed) = (thread_idx().x, f);
        changed[i] += 100;
        let either = if i == 0 { &f[i] } else { &changed[i - 1] };
        let row = e[i].0 as u128 + e[i].1 as u128 + e[i].2 as u128;
        let scalars = (a + d) as u128 + g as u128;
        out[i] = [scalars, b[i + 1] as u128, c[i + 1] as u128, row, *either as u128, changed[1] as u128, h[i]];
    }

    let (dev, rows) = (device(), [(20, 300, true), (40, 1 << 40, false)]);
    let mut out = dev.zeros(2)?;
    pick(1, [2, 3, 4], [5, 6, 7], 8, rows, [9, 10, 11], 1000, [12, 1 << 99], &mut out).launch(&dev, Grid::new(1, 2))?;
    assert_eq!(out.to_vec()?, [[1009, 3, 6, 321, 9, 10, 12], [1009, 4, 7, (1 << 40) + 40, 9, 110, 1 << 99]]);
    Ok(())
}

#[test]
fn kernels_with_one_name_each_run_their_own_code() -> Result<()> {
    mod a {
        use kernel_runtime::prelude::*;

        #[kernel]
        pub fn fill(out: &mut [u32]) {
            let cells = shared::<[u32; 2]>();
            cells[thread_idx().x] = 1;
            sync_threads();
            out[thread_idx().x] = cells[1 - thread_idx().x];
        }
    }
    mod b {
        use kernel_runtime::prelude::*;

        #[kernel]
        pub fn fill(out: &mut [u32]) {
            let cells = shared::<[u32; 64]>();
            cells[thread_idx().x + 62] = 2;
            sync_threads();
            out[thread_idx().x] = cells[63 - thread_idx().x];
        }
    }

    let dev = device();
    let (mut first, mut second) = (dev.zeros(2)?, dev.zeros(2)?);
    a::fill(&mut first).launch(&dev, Grid::new(1, 2))?;
    b::fill(&mut second).launch(&dev, Grid::new(1, 2))?;
    assert_eq!([first.to_vec()?, second.to_vec()?], [[1, 1], [2, 2]]);
    Ok(())
}

#[test]
fn indices_go_past_32_bits() -> Result<()> {
    #[kernel]
    fn mark(out: &mut [u8]) {
        let i = global_idx().x;
        out[i] = (i >> 32) as u8 + 1;
    }

    // AMD's GPUs refuse so many threads along one axis.
    let Some(gpu) = nvidia_gpu() else { return Ok(()) };
    let mut out = gpu.zeros(4_194_305 * 1024)?;
    mark(&mut out).launch(&gpu, Grid::new(4_194_305, 1024))?;
    let out = out.to_vec()?;
    assert_eq!([out[0], out[1023], out[(1 << 32) - 1], out[1 << 32], out[4_294_968_319]], [1, 1, 1, 2, 2]);
    Ok(())
}
