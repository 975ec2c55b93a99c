//! Lets heat spread on a plate whose rows are split between processes, each with its own GPU, or on the CPU:
//!
//! ```sh
//! cargo build --release --example ranks
//! mpirun -n 4 target/release/examples/ranks
//! torchrun --no-python --nproc-per-node 4 target/release/examples/ranks
//! ```
//!
//! The plate's edges wrap round, so the ranks form a ring. Each keeps a copy of the row above its own and of the row below.

#![forbid(unsafe_code)]

use std::time::Instant;

use kernel_runtime::{
    Result,
    nccl::{Communicator, Reduce},
    prelude::*,
};

/// One step of all but the first and the last row.
#[kernel]
fn diffuse(now: &Tensor<f32, 2>, next: &mut Tensor<f32, 2>) {
    let (x, y) = (global_idx().x, global_idx().y + 1);
    let [rows, columns] = now.shape();
    if y + 1 < rows && x < columns {
        let across = now[[y, (x + columns - 1) % columns]] + now[[y, (x + 1) % columns]];
        next[[y, x]] = now[[y, x]] + 0.2 * (across + now[[y - 1, x]] + now[[y + 1, x]] - 4.0 * now[[y, x]]);
    }
}

/// Heats this rank's part of a round `spot`, which is given as a row of the whole plate, a column and a radius.
#[kernel]
fn heat(spot: &[u32], first_row: usize, own: &mut Tensor<f32, 2>) {
    let (x, y) = (global_idx().x, global_idx().y);
    let [rows, columns] = own.shape();
    if y < rows && x < columns {
        let (down, right) = ((first_row + y).abs_diff(spot[0] as usize), x.abs_diff(spot[1] as usize));
        own[[y, x]] = if down * down + right * right <= (spot[2] as usize).pow(2) { 1.0 } else { 0.0 };
    }
}

#[kernel]
fn add_up(values: &[f32], total: &[Atomic<f64>]) {
    let i = global_idx().x;
    let sum = block::sum(values.get(i).map_or(0.0, |&value| f64::from(value)));
    if thread_idx().x == 0 {
        total[0].fetch_add(sum, Relaxed);
    }
}

/// Gives the whole plate and its heat. The ranks share the rows evenly. Only rank 0's `spot` counts.
fn simulate(world: &mut Communicator, shape: [usize; 2], spot: [u32; 3], steps: usize) -> Result<(Vec<f32>, f64)> {
    let (dev, rank, ranks) = (world.device().clone(), world.rank(), world.ranks());
    let ([rows, columns], above, below) =
        ([shape[0] / ranks, shape[1]], (rank + ranks - 1) % ranks, (rank + 1) % ranks);
    let (held, own) = ([rows + 2, columns], columns..(rows + 1) * columns);
    let (mut now, mut next) = (dev.zeros((rows + 2) * columns)?, dev.zeros((rows + 2) * columns)?);

    let mut spot = dev.upload(&spot)?;
    world.broadcast(&dev, &mut spot, 0)?;
    heat(&spot, rank * rows, &mut now.slice_mut(own.clone()).view_mut([rows, columns])?)
        .launch(&dev, [columns, rows])?;

    for _ in 0..steps {
        let (mut top, mut rest) = now.split_at_mut(columns);
        let (inner, mut bottom) = rest.split_at_mut(rows * columns);
        world.exchange(&dev, (&inner.slice(..columns), above), (&mut bottom, below))?;
        world.exchange(&dev, (&inner.slice((rows - 1) * columns..), below), (&mut top, above))?;
        diffuse(&now.view(held)?, &mut next.view_mut(held)?).launch(&dev, [columns, rows])?;
        std::mem::swap(&mut now, &mut next);
    }

    let (own, mut total, mut plate) = (now.slice(own), dev.zeros(1)?, dev.zeros(ranks * rows * columns)?);
    add_up(&own, &mut total).launch(&dev, own.len())?;
    world.all_reduce(&dev, &mut total, Reduce::Sum)?;
    world.all_gather(&dev, &mut plate, &own)?;
    Ok((plate.to_vec()?, total.to_vec()?[0]))
}

fn main() -> Result<()> {
    let mut world = Communicator::from_env()?;
    let (shape, steps, start) = ([240usize.next_multiple_of(world.ranks()), 256], 100, Instant::now());
    let (plate, total) = simulate(&mut world, shape, [120, 128, 10], steps)?;
    if world.rank() == 0 {
        let (ranks, hottest) = (world.ranks(), plate.into_iter().fold(0.0, f32::max));
        println!("{steps} steps on {ranks} ranks, the first on {}, in {:.2?}", world.device(), start.elapsed());
        println!("the heat is {total:.2}, and the hottest point has {hottest:.5}");
    }
    Ok(())
}

#[test]
fn any_number_of_ranks_gives_the_same_plate() -> Result<()> {
    let run = |world: &mut Communicator| simulate(world, [12, 9], [if world.rank() == 0 { 5 } else { 0 }, 4, 1], 7);
    let results = [1, 2, 3].map(|ranks| crate::interop::ranks::together(ranks, run));
    let (plate, total) = &results[0][0];
    assert!((total - 5.0).abs() < 1e-5 && plate[4] > 0.0 && plate[11 * 9 + 4] > 0.0, "{total} in {plate:?}");
    for (other, _) in results.iter().flatten() {
        assert!(plate.iter().zip(other).all(|(a, b)| (a - b).abs() < 1e-7), "{other:?} is not {plate:?}");
    }
    Ok(())
}
