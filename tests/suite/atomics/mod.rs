//! `Atomic<T>`, wherever it lives.

mod operations;
mod orderings;

use kernel_runtime::{Result, prelude::*};

use crate::support::*;

#[test]
fn a_histogram_gathers_in_shared_memory() -> Result<()> {
    #[kernel(block = 256)]
    fn histogram(data: &[u8], totals: &[Atomic<u32>]) {
        let bins = shared::<[Atomic<u32>; 256]>();
        let bin = &bins[thread_idx().x];
        bin.store(0, Relaxed);
        sync_threads();
        for i in (global_idx().x..data.len()).step_by(global_dim().x) {
            bins[data[i] as usize].fetch_add(1, Relaxed);
        }
        sync_threads();
        totals[thread_idx().x].fetch_add(bin.load(Relaxed), Relaxed);
    }

    let (dev, mut random) = (device(), fastrand::Rng::with_seed(1));
    let data: Vec<u8> = (0..20_000).map(|_| random.u8(..) & random.u8(..)).collect();
    let mut totals = dev.zeros(256)?;
    histogram(&dev.upload(&data)?, &mut totals).launch(&dev, Grid::new(7, 256))?;
    let mut expected = [0; 256];
    data.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    assert_eq!(totals.to_vec()?, expected);
    Ok(())
}

#[test]
fn a_small_cell_carries_nothing_into_its_neighbour() -> Result<()> {
    #[kernel]
    fn bump(step: u16, cells: &[Atomic<u16>]) {
        cells[0].fetch_add(step, Relaxed);
    }

    let dev = device();
    let mut cells = dev.upload(&[65535, 3])?;
    bump(1, &mut cells).launch(&dev, Grid::new(1, 1))?;
    assert_eq!(cells.to_vec()?, [0, 3]);
    Ok(())
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Particle {
    hits: u8,
    force: [f32; 3],
}

#[test]
fn any_place_can_be_made_atomic() -> Result<()> {
    #[kernel(block = 50)]
    fn push(particles: &mut [Particle]) {
        let (i, most) = (global_idx().x, shared::<i16>());
        Atomic::from_mut(&mut particles[i % 2].force[i % 3]).fetch_add(0.5, Relaxed);
        Atomic::from_mut(most).store(0, Relaxed);
        sync_threads();
        Atomic::from_mut(most).fetch_max(thread_idx().x as i16, Relaxed);
        sync_threads();
        if thread_idx().x == 0 {
            Atomic::from_mut(&mut particles[0].hits).fetch_add(*most as u8, Relaxed);
        }
    }

    let dev = device();
    let mut particles = dev.zeros(2)?;
    push(&mut particles).launch(&dev, 300)?;
    assert_eq!(particles.to_vec()?, [(6 * 49u32) as u8, 0].map(|hits| Particle { hits, force: [25.0; 3] }));
    Ok(())
}

#[test]
fn a_thread_can_have_atomics_of_its_own() -> Result<()> {
    #[kernel]
    fn own(pick: usize, out: &mut [[i32; 5]]) {
        let t = thread_idx().x as i32;
        let (mut cell, mut bytes) = (Atomic::new(t), [1u8, 2, 3]);
        let old = cell.fetch_sub(4, SeqCst);
        *cell.get_mut() *= 2;
        let swapped = cell.compare_exchange(0, 50, AcqRel, Acquire).is_ok();
        let byte = Atomic::from_mut(&mut bytes[pick]).fetch_xor(t as u8, Relaxed);
        out[t as usize] = [old, swapped.into(), cell.into_inner(), byte.into(), bytes[1].into()];
    }

    let dev = device();
    let mut out = dev.zeros(8)?;
    own(1, &mut out).launch(&dev, Grid::new(1, 8))?;
    let expected = (0..8).map(|t| [t, (t == 4).into(), if t == 4 { 50 } else { (t - 4) * 2 }, 2, 2 ^ t]);
    assert_eq!(out.to_vec()?, Vec::from_iter(expected));
    Ok(())
}
