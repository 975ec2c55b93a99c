//! Sorts, against std's stable sort.

use std::{cmp::Ordering, fmt::Debug};

use kernel_algorithms::{ArgumentError, Primitive, Result, sort, sort_into, sort_pairs, sort_pairs_into};
use kernel_runtime::{prelude::*, trace};

use crate::support::{assert_proven, assert_same, for_each_len, refusal};

const TILE: usize = 9216;

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Record {
    position: usize,
    is_odd: bool,
}

/// Checks a sort of keys, where `bits` tells apart what `==` does not. The slices are unaligned, and their neighbours
/// must stay as they are.
fn check_keys<K: Primitive, B: PartialEq + Debug>(
    dev: &Device,
    keys: Vec<K>,
    order: impl Fn(&K, &K) -> Ordering,
    bits: impl Fn(K) -> B,
) -> Result<()> {
    let (mut expected, inner) = (keys.clone(), 1..keys.len() - 1);
    expected[inner.clone()].sort_by(order);
    let (mut in_place, mut apart) = (dev.upload(&keys)?, dev.upload(&keys)?);
    sort_into(dev, &in_place.slice(inner.clone()), &mut apart.slice_mut(inner.clone()))?;
    let (result, launches) = trace(|| sort(dev, &mut in_place.slice_mut(inner)));
    result?;
    assert_proven(&launches);
    let bits = |keys: &[K]| Vec::from_iter(keys.iter().copied().map(&bits));
    assert_same(&bits(&apart.to_vec()?), &bits(&expected));
    assert_same(&bits(&in_place.to_vec()?), &bits(&expected));
    Ok(())
}

#[test]
fn unsigned_keys_end_in_order() {
    for_each_len(TILE, |dev, len, rng| check_keys(dev, (0..len + 2).map(|_| rng.u32(..)).collect(), u32::cmp, |it| it));
}

#[test]
fn keys_of_every_kind_end_in_total_order() {
    for_each_len(1500, |dev, len, rng| {
        let len = len.min(1 << 20) + 2;
        let special = [0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::from_bits(u32::MAX >> 1)];
        let floats = (0..len).map(|_| special.get(rng.usize(..30)).copied().unwrap_or(f32::from_bits(rng.u32(..))));
        check_keys(dev, floats.collect(), f32::total_cmp, f32::to_bits)?;
        check_keys(dev, (0..len).map(|_| f64::from_bits(rng.u64(..))).collect(), f64::total_cmp, f64::to_bits)?;
        check_keys(dev, (0..len).map(|_| rng.i8(..)).collect(), i8::cmp, |it| it)?;
        check_keys(dev, (0..len).map(|_| rng.i16(..)).collect(), i16::cmp, |it| it)
    });
}

fn check_pairs<K: Primitive + Ord + Debug, V: Element + PartialEq + Debug>(
    dev: &Device,
    keys: &[K],
    value: impl Fn(usize) -> V,
    sort: impl Fn(&mut Buffer<K>, &mut Buffer<V>) -> Result<()>,
) -> Result<()> {
    let values = Vec::from_iter((0..keys.len()).map(value));
    let mut expected = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()));
    expected.sort_by_key(|pair| pair.0);
    let (mut keys, mut values) = (dev.upload(keys)?, dev.upload(&values)?);
    sort(&mut keys, &mut values)?;
    assert_same(&Vec::from_iter(keys.to_vec()?.into_iter().zip(values.to_vec()?)), &expected);
    Ok(())
}

#[test]
fn values_with_equal_keys_keep_their_order() {
    for_each_len(TILE, |dev, len, rng| {
        // The greatest key is also the padding.
        let keys = Vec::from_iter((0..len).map(|_| rng.u32(..) | 0xfcfe_f0fc));
        check_pairs(
            dev,
            &keys,
            |i| i as u32,
            |sorted, moved| {
                let inputs = [&mut *sorted, &mut *moved].map(|it| std::mem::replace(it, dev.zeros(len).unwrap()));
                sort_pairs_into(dev, &inputs[0], &inputs[1], sorted, moved)
            },
        )
    });
}

#[test]
fn values_of_any_size_follow_their_keys() {
    for_each_len(2200, |dev, len, rng| {
        let len = len.min(1 << 20);
        let wide = Vec::from_iter((0..len).map(|_| rng.i64(-9..9) << rng.u32(..60)));
        check_pairs(dev, &wide, |i| i as f64 / 3.0, |keys, values| sort_pairs(dev, keys, values))?;
        let narrow = Vec::from_iter((0..len).map(|_| rng.u8(..)));
        check_pairs(dev, &narrow, |i| i as i16, |keys, values| sort_pairs(dev, keys, values))?;
        let record = |position| Record { position, is_odd: position % 2 == 1 };
        check_pairs(dev, &narrow, record, |keys, values| sort_pairs!(Record, dev, keys, values))
    });
}

#[test]
fn host_memory_is_sorted_with_no_check_left() -> Result<()> {
    let (dev, mut keys, mut values) = (Device::best()?, [3, -1, 2], [0.5f32, 1.5, 2.5]);
    let (result, launches) = trace(|| sort_pairs(&dev, &mut keys, &mut values).and_then(|()| sort(&dev, &mut [2, 1])));
    result?;
    assert_eq!((keys, values), ([-1, 2, 3], [1.5, 2.5, 0.5]));
    assert_eq!(Vec::from_iter(launches.iter().map(|launch| launch.checks_left())), [0; 10]);
    Ok(())
}

#[test]
fn mismatched_lengths_leave_the_keys_alone() {
    let (dev, mut keys) = (Device::cpu(), [3, 1, 2]);
    assert!(matches!(
        refusal(sort_pairs(&dev, &mut keys, &mut [1, 2])),
        ArgumentError::Length { argument: "values", .. }
    ));
    assert!(matches!(refusal(sort_into(&dev, &[2, 1], &mut keys)), ArgumentError::Length { argument: "sorted", .. }));
    assert_eq!(keys, [3, 1, 2]);
}

#[test]
#[ignore = "it needs a GPU with 48 GB"]
fn more_than_four_billion_keys_are_sorted() -> Result<()> {
    let (dev, len) = (Device::cuda(0)?, (1 << 32) + 12_345);
    let (mut keys, mut values) = (dev.zeros::<u8>(len)?, dev.zeros::<u32>(len)?);
    keys.slice_mut(..3).copy_from(&[255, 7, 7])?;
    values.slice_mut(..3).copy_from(&[1, 2, 3])?;
    values.slice_mut(len - 1..).fill(4)?;
    sort_pairs(&dev, &mut keys, &mut values)?;
    assert_eq!(keys.slice(len - 4..).to_vec()?, [0, 7, 7, 255]);
    assert_eq!(values.slice(len - 5..).to_vec()?, [0, 4, 2, 3, 1]);
    Ok(())
}
