//! Selection and partition.

use kernel_algorithms::{Result, partition, partition_if, select, select_if};
use kernel_runtime::Device;

use crate::{
    custom::{Affine, Below, maps},
    support::{assert_same, for_each_len},
};

/// Returns `out` with `front` copied to its start.
fn over<T: Copy>(front: &[T], out: &[T]) -> Vec<T> {
    [front, &out[front.len()..]].concat()
}

#[test]
fn flags_select_as_in_std() {
    for_each_len(8192, |dev, len, rng| {
        let (share, start) = ([0.0, 0.02, 0.5, 0.5, 0.9, 1.0][rng.usize(..6)], rng.usize(..2));
        let host: Vec<_> = (0..start + len).map(|_| rng.u32(1..)).collect();
        let (buffer, flags) = (dev.upload(&host)?, Vec::from_iter((0..len).map(|_| rng.f32() < share)));
        let with = |flag| Vec::from_iter((0..len).filter(|&i| flags[i] == flag).map(|i| host[start + i]));
        let (values, blank) = (buffer.slice(start..), vec![0; len]);
        let (mut kept, mut count) = (blank.clone(), [9]);
        select(dev, &values, &flags, &mut kept, &mut count)?;
        assert_eq!(count, [with(true).len()]);
        assert_same(&kept, &over(&with(true), &blank));
        let (mut again, mut rejected) = (blank.clone(), blank.clone());
        partition(dev, &values, &flags, &mut again, &mut rejected, &mut count)?;
        assert_same(&again, &kept);
        assert_same(&rejected, &over(&with(false), &blank));
        Ok(())
    });
}

#[test]
fn a_predicate_of_the_users_selects_as_in_std() {
    for_each_len(1024, |dev, len, rng| {
        let (values, blank, limit) = (maps(len, rng), maps(len, rng), rng.u8(..));
        let (mut kept, mut rejected, mut count) = (blank.clone(), blank.clone(), [9]);
        partition_if!(Affine, Below, dev, &values, Below(limit), &mut kept, &mut rejected, &mut count)?;
        let (low, high): (Vec<Affine>, _) = values.iter().partition(|it| it.scale < limit);
        assert_eq!(count, [low.len()]);
        assert_same(&kept, &over(&low, &blank));
        assert_same(&rejected, &over(&high, &blank));
        let (bytes, mut kept) = (Vec::from_iter(values.iter().map(|it| it.scale)), vec![0; len]);
        select_if!(u8, Below, dev, &bytes, Below(limit), &mut kept, &mut count)?;
        assert_same(&kept[..count[0]], &Vec::from_iter(low.iter().map(|it| it.scale)));
        Ok(())
    });
}

#[test]
fn each_wrong_length_is_named() -> Result<()> {
    for (wrong, name) in ["flags", "kept", "rejected", "count"].into_iter().enumerate() {
        let len = |position| 1 + usize::from(position == wrong);
        let (mut kept, mut rejected, mut count) = (vec![9; len(1)], vec![9; len(2)], vec![9; len(3)]);
        let result = partition(&Device::best()?, &[1u32], &vec![true; len(0)], &mut kept, &mut rejected, &mut count);
        assert!(result.unwrap_err().to_string().starts_with(&format!("`{name}` has 2 elements")));
        assert_eq!((kept[0], rejected[0], count[0]), (9, 9, 9));
    }
    Ok(())
}
