//! `grid::sync`.

use kernel_runtime::{Device, Result, prelude::*};

use crate::support::*;

/// Has each remaining thread add the cell opposite to its own, in each round. A thread returns when its life is over.
#[kernel]
fn mirror(rounds: u32, lives: &[u32], cells: &mut [u32]) {
    let i = global_idx().y * global_dim().x + global_idx().x;
    for round in 0..rounds {
        if round == lives[i] {
            return;
        }
        let opposite = cells[cells.len() - 1 - i];
        grid::sync();
        cells[i] = 3 * cells[i] + opposite;
        grid::sync();
    }
}

fn check(dev: &Device, grid: Grid, rounds: u32, lives: &[u32]) -> Result<()> {
    let mut expected = Vec::from_iter(0..lives.len() as u32);
    let mut cells = dev.upload(&expected)?;
    mirror(rounds, &dev.upload(lives)?, &mut cells).launch(dev, grid)?;
    for round in 0..rounds {
        let pairs = expected.iter().zip(expected.iter().rev()).zip(lives);
        expected = pairs.map(|((&own, opposite), &life)| if round < life { 3 * own + opposite } else { own }).collect();
    }
    assert_eq!(cells.to_vec()?, expected);
    Ok(())
}

#[test]
fn every_block_sees_the_others_writes_in_every_round() -> Result<()> {
    let dev = device();
    check(&dev, Grid::new(1, 1), 5, &[5])?;
    check(&dev, Grid::new(13, 70), 5, &[5; 13 * 70])?;
    check(&dev, Grid::new([3, 4], [8, 5]), 5, &[5; 12 * 40])
}

#[test]
fn threads_and_blocks_that_have_returned_are_not_waited_for() -> Result<()> {
    let (dev, mut rng) = (device(), fastrand::Rng::with_seed(4));
    let leaving: &mut [&mut dyn FnMut(u32, u32) -> u32] = &mut [
        &mut |_, t| {
            if t == 0 {
                0
            } else if t < 32 {
                2
            } else {
                5
            }
        },
        &mut |block, _| block % 6,
        &mut |block, _| 5 - block % 6,
        &mut |block, t| if (block, t) == (4, 69) { 5 } else { 0 },
        &mut |_, _| rng.u32(..=5),
    ];
    for life in leaving {
        check(&dev, Grid::new(9, 70), 5, &Vec::from_iter((0..9 * 70).map(|i| life(i / 70, i % 70))))?;
    }
    Ok(())
}

#[test]
fn a_panic_leaves_no_block_waiting_and_the_next_launch_works() -> Result<()> {
    let dev = device();
    for in_bounds in [0, 1, 4 * 70, 5 * 70 - 1] {
        let mut cells = dev.zeros(5 * 70)?;
        mirror(5, &dev.upload(&vec![5; in_bounds])?, &mut cells).launch(&dev, Grid::new(5, 70))?;
        assert_fails(cells.to_vec(), "index out of bounds");
        check(&dev, Grid::new(5, 70), 2, &[2; 5 * 70])?;
    }
    Ok(())
}

#[test]
fn a_grid_that_is_too_large_is_refused_with_the_largest_that_fits() -> Result<()> {
    let dev = device();
    let too_large = |blocks: usize| -> Result<usize> {
        let message = error_of(mirror(0, &dev.zeros(1)?, &mut dev.zeros(1)?).launch(&dev, Grid::new(blocks, 256)));
        let number = message.split_once("at most ").and_then(|(_, rest)| rest.split_once(" blocks"));
        Ok(number.and_then(|(number, _)| number.parse().ok()).unwrap_or_else(|| panic!("no limit in {message:?}")))
    };
    let most = too_large((1 << 24) - 1)?;
    assert_eq!(too_large(most + 1)?, most);
    check(&dev, Grid::new(most, 256), 1, &vec![1; most * 256])
}
