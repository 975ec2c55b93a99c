//! Scans, and the scratch memory that they share with the rest.

use kernel_algorithms::{
    ArgMax, ArgumentError, Indexed, Operator, Result, Sum, exclusive_scan, exclusive_sum, inclusive_scan,
    inclusive_sum, reduce, select, select_if, sum,
};
use kernel_runtime::{Device, Reason, Stream, trace};
use test_support::{Need, has};

use crate::{
    custom::{Affine, Below, Compose, maps},
    support::{assert_same, for_each_len, refusal},
};

/// Returns the running totals. They start with the identity, so there is one more than there are `values`.
fn running<T: Copy, O: Operator<T>>(values: &[T]) -> Vec<T> {
    let mut totals = vec![O::IDENTITY];
    values.iter().for_each(|&value| totals.push(O::combine(totals[totals.len() - 1], value)));
    totals
}

#[test]
fn numbers_scan_as_in_std() {
    for_each_len(20_480, |dev, len, rng| {
        let host: Vec<_> = (0..=len).map(|_| rng.u32(..)).collect();
        let (values, mut out) = (dev.upload(&host)?, dev.zeros(len + 1)?);
        inclusive_sum(dev, &values.slice(..len), &mut out.slice_mut(..len))?;
        assert_same(&out.to_vec()?, &[&running::<_, Sum>(&host[..len])[1..], &[0]].concat());
        exclusive_sum(dev, &values.slice(1..), &mut out.slice_mut(1..))?;
        assert_same(&out.to_vec()?[1..], &running::<_, Sum>(&host[1..])[..len]);
        Ok(())
    });
}

#[test]
fn an_operator_of_the_users_keeps_its_order() {
    let check = |dev: &Device, len, rng: &mut _| {
        let (values, mut out) = (maps(len, rng), maps(len, rng));
        inclusive_scan!(Affine, Compose, dev, &values, &mut out)?;
        assert_same(&out, &running::<_, Compose>(&values)[1..]);
        Ok(())
    };
    for_each_len(1024, check);
    // Past the first 32 groups of 32 tiles.
    check(&Device::best().unwrap(), 1060 * 1024, &mut fastrand::Rng::with_seed(1)).unwrap();
}

#[test]
fn floats_have_the_same_bits_on_every_run() -> Result<()> {
    let (dev, mut rng) = (Device::best()?, fastrand::Rng::with_seed(2));
    let (len, runs) = if dev.is_gpu() { (20_000_001, 20) } else { (300_001, 2) };
    let host: Vec<_> = (0..len).map(|_| rng.f32()).collect();
    let (values, exact) = (dev.upload(&host)?, host.iter().map(|&it| f64::from(it)).sum::<f64>());
    let run = || -> Result<_> {
        let mut out = dev.zeros::<f32>(len + 1)?;
        inclusive_sum(&dev, &values, &mut out.slice_mut(..len))?;
        sum(&dev, &values, &mut out.slice_mut(len..))?;
        out.to_vec()
    };
    let first = run()?;
    assert!(first[len - 1..].iter().all(|&total| (f64::from(total) / exact - 1.0).abs() < 1e-5));
    (1..runs).try_for_each(|_| run().map(|again| assert_same(&again, &first)))
}

#[test]
fn a_refusal_passes_through_the_runtimes_closures() -> Result<()> {
    let dev = Device::best()?;
    let (stream, values, mut out) = (dev.stream()?, dev.upload(&[1, 2, 3])?, dev.zeros::<i64>(2)?);
    let mut scan = |on: &Stream| {
        inclusive_sum(on, &values, &mut out)?;
        Ok(())
    };
    for result in [stream.record(&mut scan).map(drop), stream.time(&mut scan).map(drop)] {
        assert!(matches!(refusal(result), ArgumentError::Length { len: 2, expected: 3, .. }));
    }
    Ok(())
}

#[test]
fn a_replay_sees_new_values() -> Result<()> {
    let (dev, len) = (Device::best()?, 30_000);
    let (mut values, mut out) = (dev.zeros::<i64>(len)?, dev.zeros(len)?);
    let graph = dev.stream()?.record(|stream| inclusive_sum(stream, &values, &mut out))?;
    for step in [1, -3] {
        values.fill(step)?;
        graph.replay()?;
        assert_same(&out.to_vec()?, &Vec::from_iter((1..=len as i64).map(|count| count * step)));
    }
    Ok(())
}

#[test]
fn ordinary_launches_keep_no_bounds_check() -> Result<()> {
    let dev = Device::best()?;
    for len in [1, 8192, 1 << 16, 33 * 8192 + 1] {
        let (values, flags, mut out) = (dev.zeros::<u32>(len)?, dev.zeros(len)?, dev.zeros(len)?);
        // A new thread's scratch memory is no longer than the launch asks for.
        let check = |call: &mut (dyn FnMut() -> Result<()> + Send)| {
            let (result, launches) = std::thread::scope(|scope| scope.spawn(|| trace(call)).join().unwrap());
            let [launch] = &launches[..] else { panic!("{} launches", launches.len()) };
            assert_eq!((launch.failed_condition(), launch.checks_left()), (None, 0), "{len}");
            // A trial may time any variant.
            let is_tuned = ["joined", "batched"].iter().any(|name| launch.variant().name().starts_with(name));
            assert!(!dev.is_gpu() || is_tuned || launch.reason() != Reason::Estimated, "{launch:?}");
            result
        };
        check(&mut || sum(&dev, &values, &mut [0]))?;
        check(&mut || inclusive_sum(&dev, &values, &mut out))?;
        check(&mut || select(&dev, &values, &flags, &mut out, &mut [0]))?;
    }
    Ok(())
}

#[test]
fn a_short_output_is_an_error() -> Result<()> {
    let mut out = [9u32; 2];
    let error = exclusive_sum(&Device::best()?, &[1, 2, 3], &mut out).unwrap_err().to_string();
    assert!(error.starts_with("`out` has 2 elements but must have 3") && out == [9; 2], "{error}");
    Ok(())
}

#[test]
fn lengths_may_pass_32_bits() -> Result<()> {
    let (dev, len) = (Device::best()?, (1 << 32) + 70_001);
    if !has(Need::Gpu, "a GPU with 13 GB free", dev.is_gpu() && dev.memory()?.free >= 3 * len) {
        return Ok(());
    }
    let (mut values, mut out) = (dev.zeros::<u8>(len)?, dev.zeros::<u8>(len)?);
    values.fill(1)?;
    values.slice_mut(len - 2..).fill(5)?;
    let (mut best, mut count) = ([Indexed { index: 0, value: 0 }], [0]);
    reduce!(u8 => Indexed<u8>, ArgMax, &dev, &values, &mut best)?;
    assert_eq!(best, [Indexed { index: len - 2, value: 5 }]);
    exclusive_scan!(u8, Sum, &dev, &values, &mut out)?;
    assert_eq!(out.slice(len - 2..).to_vec()?, [(len - 2) as u8, (len + 3) as u8]);
    select_if!(u8, Below, &dev, &values, Below(2), &mut out, &mut count)?;
    assert_eq!((count, out.slice(len - 3..len - 1).to_vec()?), ([len - 2], vec![1, (len - 2) as u8]));
    Ok(())
}
