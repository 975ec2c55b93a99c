//! Shuffles, in whole warps and in those that lack some lanes.

use kernel_runtime::{Result, prelude::*};

use crate::support::*;

/// Threads from `live` on return at once. The others record the thread that each kind of shuffle reads.
#[kernel]
fn sources(live: usize, n: usize, out: &mut [[usize; 4]]) {
    let t = thread_idx().y * block_dim().x + thread_idx().x;
    if t >= live {
        return;
    }
    out[t] = [warp::shuffle(t, n), warp::shuffle_up(t, n), warp::shuffle_down(t, n), warp::shuffle_xor(t, n)];
}

#[test]
fn each_shuffle_reads_the_lane_that_it_names() -> Result<()> {
    let dev = device_without_sanitizer();
    let lanes = warp_size(&dev);
    for (block, live) in [([64, 1], 64), ([5, 9], 45), ([64, 1], 39), ([7, 1], 7)] {
        for n in [0, 1, 5, 31, 32, 33, 63, 64, 65, 1 << 31, (1 << 32) + 1, usize::MAX] {
            let mut out = dev.zeros(live)?;
            sources(live, n, &mut out).launch(&dev, Grid::new(1, block))?;
            for (t, found) in out.to_vec()?.into_iter().enumerate() {
                let lane = t % lanes;
                let named = [Some(n), lane.checked_sub(n), lane.checked_add(n), Some(lane ^ n)];
                for (mode, source) in named.into_iter().enumerate() {
                    let source = source.filter(|&source| source < lanes).map_or(t, |source| t - lane + source);
                    // What a missing lane gives is unspecified.
                    assert!(source >= live || found[mode] == source, "{block:?}, n = {n}, thread {t}: {found:?}");
                }
            }
        }
    }
    Ok(())
}

#[test]
fn values_of_every_width_are_shuffled_whole() -> Result<()> {
    #[kernel]
    fn swap(out: &mut [[i128; 6]]) {
        let t = thread_idx().x as i128;
        out[thread_idx().x] = [
            warp::shuffle_xor(t % 2 == 0, 1) as i128,
            warp::shuffle_xor(-t as i8, 1) as i128,
            warp::shuffle_xor(t as u16 * 2000, 1) as i128,
            warp::shuffle_xor(t as f32 * -2.0, 1) as i128,
            warp::shuffle_xor(t as f64 * 1e12, 1) as i128,
            warp::shuffle_xor((-t << 100) + t, 1),
        ];
    }

    let dev = device();
    let mut out = dev.zeros(32)?;
    swap(&mut out).launch(&dev, Grid::new(1, 32))?;
    let given = |t: i128| [i128::from(t % 2 == 0), -t, t * 2000, t * -2, t * 1_000_000_000_000, (-t << 100) + t];
    assert_eq!(out.to_vec()?, (0..32).map(|t| given(t ^ 1)).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn warps_shuffle_on_their_own_between_barriers() -> Result<()> {
    /// Warp `w` sums its lanes `w` times over, so that no two warps are in step.
    #[kernel]
    fn repeated_sums(out: &mut [u32]) {
        let (totals, warp) = (shared::<[u32; 4]>(), thread_idx().x / warp::size());
        let mut value = warp::lane() as u32;
        for _ in 0..warp {
            for bit in 0..warp::size().ilog2() {
                value += warp::shuffle_xor(value, 1 << bit);
            }
        }
        if warp::lane() == warp::size() - 1 {
            totals[warp] = value;
        }
        sync_threads();
        out[thread_idx().x] = totals[thread_idx().x % 4];
    }

    let dev = device();
    let lanes = warp_size(&dev);
    let (mut out, sum) = (dev.zeros(4 * lanes)?, lanes * (lanes - 1) / 2);
    repeated_sums(&mut out).launch(&dev, Grid::new(1, 4 * lanes))?;
    assert_eq!(out.to_vec()?, [lanes - 1, sum, sum * lanes, sum * lanes * lanes].map(|it| it as u32).repeat(lanes));
    Ok(())
}

#[test]
fn a_warp_barrier_orders_its_lanes_accesses() -> Result<()> {
    #[kernel(block = 64)]
    fn mirror(out: &mut [usize]) {
        let (cells, t) = (shared::<[usize; 64]>(), thread_idx().x);
        cells[t] = t;
        warp::sync();
        out[t] = cells[t ^ 31];
    }

    let dev = device();
    let mut out = dev.zeros(64)?;
    mirror(&mut out).launch(&dev, 64)?;
    assert_eq!(out.to_vec()?, (0..64).map(|t| t ^ 31).collect::<Vec<_>>());
    Ok(())
}
