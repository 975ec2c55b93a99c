//! Reductions, of everything and of segments.

use kernel_algorithms::{
    Indexed, Max, Operator, Result, argmax, argmin, max, min, reduce, segmented_reduce, segmented_sum, sum,
};
use kernel_runtime::Device;

use crate::{
    custom::{Affine, Compose, maps},
    support::{assert_same, for_each_len},
};

fn compose(maps: &[Affine]) -> Affine {
    maps.iter().copied().fold(Compose::IDENTITY, Compose::combine)
}

#[test]
fn numbers_reduce_as_in_std() {
    for_each_len(8192, |dev, len, rng| {
        let host: Vec<i32> = (0..=len).map(|_| rng.i32(-500..500) << 22).collect();
        let (buffer, mut total, mut best) = (dev.upload(&host)?, [7], [Indexed { index: 7, value: 7 }]);
        for start in [0, 1] {
            let (host, values) = (&host[start..][..len], buffer.slice(start..start + len));
            let first = |value| Indexed { index: host.iter().position(|&it| it == value).unwrap_or(usize::MAX), value };
            sum(dev, &values, &mut total)?;
            assert_eq!(total[0], host.iter().copied().fold(0, i32::wrapping_add));
            if start == 0 {
                min(dev, &values, &mut total)?;
                argmin(dev, &values, &mut best)?;
                assert_eq!(total[0], host.iter().copied().fold(i32::MAX, i32::min));
            } else {
                max(dev, &values, &mut total)?;
                argmax(dev, &values, &mut best)?;
                assert_eq!(total[0], host.iter().copied().fold(i32::MIN, i32::max));
            }
            assert_eq!(best[0], first(total[0]));
        }
        Ok(())
    });
}

#[test]
fn an_operator_of_the_users_keeps_its_order() {
    for_each_len(1024, |dev, len, rng| {
        let (values, mut total) = (maps(len, rng), maps(1, rng));
        reduce!(Affine, Compose, dev, &values, &mut total)?;
        assert_eq!(total[0], compose(&values));
        Ok(())
    });
}

#[test]
fn blocks_that_take_several_tiles_miss_nothing() -> Result<()> {
    let (dev, mut rng) = (Device::best()?, fastrand::Rng::with_seed(3));
    let (values, mut total) = (maps(270_001, &mut rng), maps(1, &mut rng));
    reduce!(Affine, Compose, &dev, &values, &mut total)?;
    assert_eq!(total[0], compose(&values));
    let (values, mut total) = (Vec::from_iter(0..1_100_003u64), [0]);
    sum(&dev, &values, &mut total)?;
    assert_eq!(total[0], values.iter().sum());
    Ok(())
}

#[test]
fn nan_loses_and_extremes_are_found() -> Result<()> {
    let (dev, mut best, mut total) = (Device::best()?, [Indexed { index: 9, value: 0.0 }], [0.0]);
    let mut values = vec![f32::NAN; 9000];
    argmin(&dev, &values, &mut best)?;
    assert!(best[0].index == 0 && best[0].value.is_nan());
    (values[2], values[8500]) = (f32::INFINITY, f32::INFINITY);
    argmin(&dev, &values, &mut best)?;
    assert_eq!(best, [Indexed { index: 2, value: f32::INFINITY }]);
    values[4097] = -3.0;
    min(&dev, &values, &mut total)?;
    assert_eq!(total, [-3.0]);
    let mut byte = [0];
    reduce!(u8, Max, &dev, &[3, 200, 7], &mut byte)?;
    assert_eq!(byte, [200]);
    Ok(())
}

#[test]
fn segments_reduce_as_in_std() {
    for_each_len(2048, |dev, len, rng| {
        // The sanitizer is too slow for the thousands of segments that select the other scope.
        let many = if *dev == Device::cpu() || dev.is_gpu() { 2051 } else { 0 };
        for segments in [3, many] {
            let mut offsets: Vec<_> = (0..=segments).map(|_| rng.usize(..=len)).collect();
            offsets.sort_unstable();
            let (values, mut totals) = (maps(len, rng), maps(segments, rng));
            segmented_reduce!(Affine, Compose, dev, &values, &offsets, &mut totals)?;
            assert_same(&totals, &Vec::from_iter(offsets.windows(2).map(|it| compose(&values[it[0]..it[1]]))));
            let (values, mut totals) = (Vec::from_iter((0..len).map(|_| rng.u64(..1 << 36))), vec![1; segments]);
            segmented_sum(dev, &values, &offsets, &mut totals)?;
            assert_same(&totals, &Vec::from_iter(offsets.windows(2).map(|it| values[it[0]..it[1]].iter().sum())));
        }
        Ok(())
    });
}

#[test]
fn bad_arguments_are_errors() -> Result<()> {
    let (dev, mut totals) = (Device::best()?.stream()?, [9u32; 2]);
    let error = sum(&dev, &[1], &mut totals).unwrap_err().to_string();
    assert!(error.starts_with("`total` has 2 elements but must have 1"), "{error}");
    assert!(segmented_sum(&dev, &[1], &[0, 1], &mut totals).unwrap_err().to_string().starts_with("`offsets` has 2"));
    assert!(segmented_sum(&dev, &[1], &[0, 1, 2], &mut totals).unwrap_err().to_string().contains("out of range"));
    assert_eq!(totals, [9; 2]);
    Ok(())
}
