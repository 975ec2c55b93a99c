//! `Philox`: the published vectors, the same numbers on the host and in kernels, and their distributions.

use kernel_runtime::{Result, Stage, prelude::*, random::Philox, trace};

use crate::support::*;

#[test]
fn blocks_are_those_that_random123_publishes() -> Result<()> {
    #[kernel]
    fn encipher(key: [u32; 2], counter: &mut [[u32; 4]]) {
        counter[0] = Philox::block(counter[0], key);
    }

    let dev = device();
    for (counter, key, expected) in [
        ([0; 4], [0; 2], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
        ([u32::MAX; 4], [u32::MAX; 2], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]),
        (
            [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
            [0xa4093822, 0x299f31d0],
            [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
        ),
    ] {
        let mut words = dev.upload(&[counter])?;
        encipher(key, &mut words).launch(&dev, Grid::new(1, 1))?;
        assert_eq!((Philox::block(counter, key), words.to_vec()?[0]), (expected, expected));
    }
    Ok(())
}

#[test]
fn a_stream_is_its_blocks_in_order() {
    let mut random = Philox::new(2 << 32 | 1, 4 << 32 | 3);
    random.skip(4 * u64::from(u32::MAX));
    let [first, second] = [[u32::MAX, 0, 3, 4], [0, 1, 3, 4]].map(|counter| Philox::block(counter, [1, 2]));
    assert_eq!([(); 3].map(|()| random.next_u32()), first[..3]);
    assert_eq!(random.next_u64(), u64::from(second[0]) << 32 | u64::from(first[3]));
}

#[test]
fn skipping_is_drawing_from_any_place_in_a_block() {
    let mut random = Philox::new(5, 6);
    let words = [(); 24].map(|()| random.next_u32());
    for (drawn, skipped) in (0..6).flat_map(|drawn| (0..14).map(move |skipped| (drawn, skipped))) {
        let mut random = Philox::new(5, 6);
        (0..drawn).for_each(|_| _ = random.next_u32());
        random.skip(skipped as u64);
        assert_eq!([(); 5].map(|()| random.next_u32()), words[drawn + skipped..][..5], "{drawn} and {skipped}");
    }
}

#[device]
fn exact_draws(random: &mut Philox, skipped: u64) -> [u64; 4] {
    random.skip(skipped);
    let (narrow, wide): (f32, f64) = (random.uniform(), random.uniform());
    [narrow.to_bits().into(), wide.to_bits(), random.next_u32().into(), random.next_u64()]
}

#[test]
fn a_kernel_continues_the_hosts_streams_in_registers() -> Result<()> {
    #[kernel]
    fn draw(states: &mut [Philox], out: &mut [[u64; 4]]) {
        let i = global_idx().x;
        let mut random = states[i];
        out[i] = exact_draws(&mut random, (i as u64).pow(9));
        states[i] = random;
    }

    let (dev, mut on_host) = (device(), Vec::from_iter((0..64).map(|i| Philox::new(u64::MAX - 1, i << 30))));
    let (mut states, mut out) = (dev.upload(&on_host)?, dev.zeros(64)?);
    for _ in 0..3 {
        let (launched, launches) = trace(|| draw(&mut states, &mut out).launch(&dev, Grid::new(2, 32)));
        launched?;
        let expected = on_host.iter_mut().zip(0u64..).map(|(random, i)| exact_draws(random, i.pow(9)));
        assert_eq!(out.to_vec()?, Vec::from_iter(expected));
        assert!(!launches[0].code(Stage::Ptx)?.contains(".local"));
    }
    Ok(())
}

/// A uniform draw, a pair of normal ones, and a single one.
#[device]
fn sample<T: Float>(stream: usize) -> [f64; 4] {
    let mut random = Philox::new(2024, stream as u64);
    let (uniform, (x, y)) = (random.uniform::<T>(), random.normal_pair::<T>());
    [uniform, x, y, random.normal()].map(T::to_f64)
}

#[kernel(T = [f32, f64])]
fn samples<T: Float>(out: &mut [[f64; 4]]) {
    out[global_idx().x] = sample::<T>(global_idx().x);
}

fn check_distributions<T: Float>(tolerance: f64) -> Result<()> {
    const COUNT: usize = 1 << 16;
    let dev = device();
    let mut out = dev.zeros(COUNT)?;
    samples::<T>(&mut out).launch(&dev, Grid::new(COUNT / 256, 256))?;
    let out = out.to_vec()?;
    for (stream, found) in out.iter().enumerate() {
        let expected = sample::<T>(stream);
        assert!(found[0] == expected[0] && (0.0..1.0).contains(&found[0]), "{found:?}, not {expected:?}");
        assert!((1..4).all(|i| (found[i] - expected[i]).abs() <= tolerance), "{found:?}, not {expected:?}");
    }

    // Each mean must be within four standard errors.
    let check = |what: &str, mean: f64, variance: f64, of: &dyn Fn(&[f64; 4]) -> f64| {
        let found = out.iter().map(of).sum::<f64>() / COUNT as f64;
        assert!((found - mean).abs() < 4.0 * (variance / COUNT as f64).sqrt(), "{what}: {found}, not {mean}");
    };
    check("uniform mean", 0.5, 1.0 / 12.0, &|it| it[0]);
    check("uniform square", 1.0 / 3.0, 4.0 / 45.0, &|it| it[0] * it[0]);
    for i in 1..4 {
        for (power, mean, variance) in [(1, 0.0, 1.0), (2, 1.0, 2.0), (3, 0.0, 15.0), (4, 3.0, 96.0)] {
            check("normal moment", mean, variance, &|it| it[i].powi(power));
        }
        check("beyond three deviations", 0.0027, 0.0027, &|it| f64::from(it[i].abs() > 3.0));
        check("correlation", 0.0, 1.0, &|it| it[i] * it[i % 3 + 1]);
        check("correlation of squares", 1.0, 8.0, &|it| (it[i] * it[i % 3 + 1]).powi(2));
    }
    Ok(())
}

#[test]
fn draws_have_their_distributions_and_the_hosts_values() -> Result<()> {
    check_distributions::<f32>(4e-6)?;
    check_distributions::<f64>(1e-14)
}
