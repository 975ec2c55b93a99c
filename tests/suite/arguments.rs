//! Slices, tensors, host memory and `#[shared]` parameters.

use std::panic::catch_unwind;

use kernel_runtime::{Result, Stage, prelude::*, trace};
use ndarray::{Array2, s};

use crate::support::*;

#[kernel]
fn add(x: &[u32], y: &mut [u32]) {
    let i = global_idx().x;
    if i < y.len() {
        y[i] += x[i];
    }
}

#[kernel(T = [u32, f16])]
fn copy<T: Element>(from: &Tensor<T, 2>, to: &mut Tensor<T, 2>) {
    let ([rows, columns], at) = (to.shape(), global_idx());
    if at.y < rows && at.x < columns {
        to[[at.y, at.x]] = from[[at.y, at.x]];
    }
}

fn count(len: u32) -> Vec<u32> {
    (0..len).collect()
}

#[test]
fn slices_of_one_buffer_go_to_one_launch() -> Result<()> {
    let dev = device();
    let mut buffer = dev.upload(&count(8))?;
    let (low, mut high) = buffer.split_at_mut(3);
    add(&low.slice(1..), &mut high.slice_mut(2..=3)).launch(&dev, 2)?;
    assert_eq!(buffer.to_vec()?, [0, 1, 2, 3, 4, 6, 8, 7]);
    assert_eq!(buffer.slice(8..).to_vec()?, []);
    assert!(catch_unwind(|| buffer.slice(3..9).len()).is_err() && catch_unwind(|| buffer.slice(9..).len()).is_err());
    Ok(())
}

#[test]
fn host_memory_goes_there_and_back() -> Result<()> {
    let (dev, mut y) = (device(), vec![10, 20, 30]);
    add(&[1, 2, 3], &mut y).launch(&dev, 3)?;
    add(&count(9)[4..], &mut y[1..]).launch(&dev.stream()?, 2)?;
    add(&dev.upload(&[100])?, &mut y[..1]).launch(&dev, 1)?;
    add(&[], &mut []).launch(&dev, 1)?;
    assert_eq!(y, [111, 26, 38]);
    assert_fails(add(&[1, 2], &mut y).launch(&dev, 3), "the len is 2 but the index is 2");
    assert_eq!(y, [111, 26, 38]);
    Ok(())
}

#[test]
fn strided_views_have_no_checks_left() -> Result<()> {
    let dev = device();
    let (from, mut to) = (dev.upload(&count(12))?, dev.zeros(12)?);
    let (result, launches) = trace(|| {
        copy(&from.view([3, 4])?.t(), &mut to.view_mut([4, 3])?).launch(&dev, [3, 4])?;
        assert_eq!(to.to_vec()?, [0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11]);
        let corner = from.view([3, 4])?.narrow(0, 1..).narrow(1, 2..);
        copy(&corner, &mut to.view_mut([4, 3])?.narrow(0, 1..3).narrow(1, ..2)).launch(&dev, [2, 2])?;
        assert_eq!(to.to_vec()?, [0, 4, 8, 6, 7, 9, 10, 11, 10, 3, 7, 11]);
        copy(&corner.narrow(0, 2..), &mut to.view_mut([12, 1])?.narrow(0, ..0)).launch(&dev, [9, 9])
    });
    assert!(launches[..2].iter().all(|launch| launch.checks_left() == 0), "{launches:?}");
    let products = |launch: &kernel_runtime::Launch| {
        let ptx = launch.code(Stage::Ptx).unwrap();
        ptx.matches("mul.").count() + ptx.matches("mad.").count()
    };
    assert!(products(&launches[1]) < products(&launches[0]), "a unit stride is not multiplied by");
    result
}

#[test]
fn each_axis_is_checked() -> Result<()> {
    let dev = device();
    let (from, mut to) = (dev.zeros::<f16>(12)?, dev.zeros(8)?);
    copy(&from.view([4, 3])?, &mut to.view_mut([2, 4])?).launch(&dev, [4, 1])?;
    assert_fails(to.to_vec(), "the len is 3 but the index is 3 on axis 1");
    assert_fails(from.view([5, 2]), "cannot view 12 elements with the shape [5, 2]");
    assert_fails(from.slice(..0).view([usize::MAX, 0, 2]), "cannot view 0 elements");
    Ok(())
}

#[test]
fn tensors_have_from_no_axes_to_six_and_may_be_atomic() -> Result<()> {
    #[kernel]
    fn gather(factor: &Tensor<u32, 0>, from: &Tensor<u32, 6>, sums: &Tensor<Atomic<u32>, 1>) {
        let bit = |n: usize| thread_idx().x >> n & 1;
        sums[[bit(0)]].fetch_add(factor[[]] * from[[bit(0), bit(1), bit(2), bit(3), bit(4), bit(5)]], Relaxed);
    }

    let dev = device();
    let (factor, from, mut sums) = (dev.upload(&[2])?, dev.upload(&count(64))?, dev.zeros(2)?);
    gather(&factor.view([])?, &from.view([2; 6])?.t(), &mut sums.view_mut([2])?).launch(&dev, Grid::new(1, 64))?;
    assert_eq!(sums.to_vec()?, [1984, 2048]);
    Ok(())
}

#[test]
fn a_strided_host_view_gets_back_only_its_own_elements() -> Result<()> {
    let from = Array2::from_shape_vec((3, 4), count(12)).unwrap();
    let mut to = Array2::from_elem((3, 4), 99);
    copy(&from.slice(s![..;-1, 1..3]), &mut to.slice_mut(s![.., ..;-2])).launch(&device(), [2, 3])?;
    assert_eq!(to.as_slice().unwrap(), [99, 10, 99, 9, 99, 6, 99, 5, 99, 2, 99, 1]);
    copy(&from.row(1).broadcast((3, 4)).unwrap(), &mut to).launch(&device(), [4, 3])?;
    assert_eq!(to.as_slice().unwrap(), [4, 5, 6, 7].repeat(3));
    Ok(())
}

/// Fills each slice with its own pattern, and sums what other threads wrote.
#[kernel(block = 64)]
fn stage(#[shared] bytes: &mut [u8], out: &mut [u64], #[shared] words: &mut [u64]) {
    let fixed = shared::<[u32; 4]>();
    let t = thread_idx().x;
    (t..bytes.len()).step_by(64).for_each(|i| bytes[i] = 1);
    (t..words.len()).step_by(64).for_each(|i| words[i] = 1000);
    if t < 4 {
        fixed[t] = 7;
    }
    sync_threads();
    if t == 63 {
        out[0] = bytes.iter().map(|&it| u64::from(it)).sum();
        out[1] = words.iter().sum();
        out[2] = fixed.iter().map(|&it| u64::from(it)).sum();
    }
}

#[test]
fn shared_parameters_lie_apart_and_may_pass_48_kib() -> Result<()> {
    let (dev, mut out) = (device(), [0; 3]);
    for (bytes, words) in [(3, 5), (0, 0), (49_152, 0), (1, 7000)] {
        let (result, launches) = trace(|| stage(bytes, &mut out, words).launch(&dev, 64));
        result?;
        assert_eq!((out, launches[0].checks_left()), ([bytes as u64, words as u64 * 1000, 28], 0));
    }
    for words in [1 << 20, usize::MAX] {
        assert_fails(
            stage(1, &mut out, words).launch(&dev, 64),
            "bytes of shared memory for its `#[shared]` parameters",
        );
    }
    Ok(())
}

#[test]
fn neighbours_in_a_row_are_constant_offsets_and_stay_checked() -> Result<()> {
    #[kernel]
    fn spread(first: usize, from: &Tensor<u32, 2>, to: &mut Tensor<u32, 2>) {
        let ([rows, columns], at) = (from.shape(), global_idx());
        if at.y < rows && at.x >= first && at.x + 1 < columns {
            to[[at.y, at.x]] = 100 * from[[at.y, at.x - 1]] + from[[at.y, at.x + 1]];
        }
    }

    let stream = device_without_sanitizer().stream()?;
    let (from, mut to) = (stream.device().upload(&count(12))?, stream.zeros(9)?);
    let from = from.view([3, 4])?.narrow(1, 1..);
    let (launched, launches) = trace(|| spread(1, &from, &mut to.view_mut([3, 3])?).launch(&stream, [3, 3]));
    launched?;
    assert_eq!(to.to_vec()?, [0, 103, 0, 0, 507, 0, 0, 911, 0]);
    assert_eq!(launches[0].checks_left(), 0);
    assert!(launches[0].code(Stage::Ptx)?.contains("+-4]"));

    // The element before a row's first is in the buffer, but not in the view.
    spread(0, &from, &mut to.view_mut([3, 3])?).launch(&stream, [3, 3])?;
    assert!(stream.synchronize().unwrap_err().to_string().contains("on axis 1"));
    Ok(())
}
