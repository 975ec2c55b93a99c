//! Products of each type, by every way from a tensor to a fragment.

use fastrand::Rng;
use kernel_matrix::{Left, Operand, Right, Sums, Tile, pipeline};
use kernel_runtime::{Result, prelude::*, trace};

use crate::devices;

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Read,
    Load,
    /// The tensors hold the factors' transposes.
    LoadTransposed,
}

#[device]
struct Stage<T> {
    a: Tile<T, 32, 32>,
    b: Tile<T, 32, 32>,
}

/// Multiplies into a `c` of up to 32 × 32 elements, of which each team of lanes makes 16 columns.
#[kernel(block = [16, 4], (T, S) = [(f16, f32), (bf16, f32), (f32, f32), (i8, i32)])]
fn product<T: Operand<Sum = S>, S: Element + Default>(
    way: Way,
    a: &Tensor<T, 2>,
    b: &Tensor<T, 2>,
    c: &mut Tensor<S, 2>,
) {
    let (left, turned) = (thread_idx().y / 2 * 16, way == Way::LoadTransposed);
    let mut sums = Sums::<S, 2, 1>::splat(S::default());
    pipeline(
        shared::<[Stage<T>; 3]>(),
        (if turned { a.shape()[0] } else { a.shape()[1] }).div_ceil(32),
        |stage, step, copier| {
            copier.copy(&mut stage.a, a, if turned { [32 * step, 0] } else { [0, 32 * step] });
            copier.copy(&mut stage.b, b, if turned { [0, 32 * step] } else { [32 * step, 0] });
        },
        |stage, step| {
            #[unroll(1)]
            for layer in 0..32 / T::DEPTH {
                let k = layer * T::DEPTH;
                let (a, b) = match way {
                    Way::Read => (Left::read(a, [0, 32 * step + k]), Right::read(b, [32 * step + k, left])),
                    Way::Load => (Left::load(&stage.a, [0, k]), Right::load(&stage.b, [k, left])),
                    Way::LoadTransposed => {
                        (Left::load_transposed(&stage.a, [k, 0]), Right::load_transposed(&stage.b, [left, k]))
                    }
                };
                sums.add_product(&a, &b);
            }
        },
    );
    sums.store(c, [0, left], |sum, _, _| sum);
}

/// Checks products of small integers, whose sums are exact in any order. Each matrix is cut from one with rows of 160,
/// at `skip`.
fn check<T: Operand<Sum = S>, S: Element + Default + Into<f64>>(number: impl Fn(i8) -> T) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..160 * 160).map(|_| rng.i8(..))));
    for device in devices() {
        let [of_a, of_b] = [&a, &b].map(|it| device.upload(&Vec::from_iter(it.iter().map(|&x| number(x)))).unwrap());
        let mut cases =
            vec![([29, 37, 21], 0, Way::Read), ([32, 101, 27], 0, Way::Load), ([19, 64, 32], 0, Way::LoadTransposed)];
        if device != Device::sanitizer64() {
            cases.extend([
                ([32, 33, 32], 3, Way::Load),
                ([1, 1, 1], 16, Way::LoadTransposed),
                ([5, 0, 5], 0, Way::Load),
            ]);
        }
        for ([m, k, n], skip, way) in cases {
            let stored =
                |[row, column]: [usize; 2]| if way == Way::LoadTransposed { [column, row] } else { [row, column] };
            let [left, right] = [(&of_a, stored([m, k])), (&of_b, stored([k, n]))].map(|(all, [rows, columns])| {
                all.view([160, 160]).unwrap().narrow(0, ..rows).narrow(1, skip..skip + columns)
            });
            let mut c = device.zeros::<S>(m * n)?;
            product::<T, S>(way, &left, &right, &mut c.view_mut([m, n])?).launch(&device, Grid::new(1, [16, 4]))?;
            let at = |all: &[i8], index| f64::from(all[stored(index)[0] * 160 + stored(index)[1] + skip]);
            for (i, got) in c.to_vec()?.into_iter().enumerate() {
                let expected: f64 = (0..k).map(|layer| at(&a, [i / n, layer]) * at(&b, [layer, i % n])).sum();
                assert_eq!(got.into(), expected, "element {i} of {m} × {k} × {n} by {way:?} on {device}");
            }
        }
    }
    Ok(())
}

#[test]
fn of_f16() -> Result<()> {
    check(f16::from)
}

#[test]
fn of_bf16() -> Result<()> {
    check(bf16::from)
}

#[test]
fn of_tf32() -> Result<()> {
    check(f32::from)
}

#[test]
fn of_i8() -> Result<()> {
    check(|x| x)
}

/// Copies through a tile whose rows have six chunks, which is no power of two.
#[kernel(block = 32)]
fn through_a_tile(from: &Tensor<f32, 2>, to: &mut Tensor<f32, 2>) {
    let tile = shared::<Tile<f32, 16, 24>>();
    if thread_idx().x < 24 {
        (0..16).for_each(|row| tile[[row, thread_idx().x]] = from[[row, thread_idx().x]]);
    }
    sync_threads();
    for left in [0, 8, 16] {
        Left::<f32, 1>::load(tile, [0, left]).for_each(|value, row, column| to[[row, left + column]] = value);
    }
}

#[test]
fn a_fragment_rounds_to_tf32_and_knows_its_elements() -> Result<()> {
    let (step, low_nan) = (2f32.powi(-10), f32::from_bits(0x7f80_0001));
    let edges =
        [(1.0 + step / 2.0, 1.0 + step), (-1.0 - step * 0.49, -1.0), (f32::MAX, f32::INFINITY), (low_nan, f32::NAN)];
    let cases = Vec::from_iter(edges.into_iter().chain((4..384u16).map(|i| (i.into(), i.into()))));
    for device in devices() {
        let (from, mut to) = (device.upload(&Vec::from_iter(cases.iter().map(|case| case.0)))?, device.zeros(384)?);
        through_a_tile(&from.view([16, 24])?, &mut to.view_mut([16, 24])?).launch(&device, 32)?;
        for (got, (_, expected)) in to.to_vec()?.into_iter().zip(&cases) {
            assert!(got == *expected || got.is_nan() && expected.is_nan(), "{got}, not {expected}, on {device}");
        }
    }
    Ok(())
}

/// Takes each row's greatest element from it, and then picks the last 16 columns out by a product.
#[kernel(block = 32)]
fn below_the_top(from: &Tensor<f32, 2>, to: &mut Tensor<f32, 2>) {
    let mut values = Sums::<f32, 2, 2>::splat(0.0);
    values.update(|_, row, column| from[[row, column]]);
    values.update_rows(values.reduce_rows(f32::max), |value, top| value - top);
    let identity = Right::<f16, 1>::from_fn(|row, column| if row == column { f16::ONE } else { f16::ZERO });
    let mut picked = Sums::<f32, 2, 1>::splat(0.0);
    picked.add_product(&values.to_left::<f16>(1), &identity);
    picked.for_each(|value, row, column| to[[row, column]] = value);
}

#[test]
fn sums_reduce_by_rows_and_become_a_factor() -> Result<()> {
    let mut rng = Rng::with_seed(2);
    let values = Vec::from_iter((0..32 * 32).map(|_| f32::from(rng.u8(..))));
    let expected = Vec::from_iter(values.chunks(32).flat_map(|row| {
        let top = row.iter().copied().fold(0.0, f32::max);
        row[16..].iter().map(move |value| value - top)
    }));
    for device in devices() {
        let (from, mut to) = (device.upload(&values)?, device.zeros(32 * 16)?);
        below_the_top(&from.view([32, 32])?, &mut to.view_mut([32, 16])?).launch(&device, 32)?;
        assert_eq!(to.to_vec()?, expected, "on {device}");
    }
    Ok(())
}

#[test]
fn the_launch_proves_every_index() -> Result<()> {
    let device = Device::cpu();
    let (a, mut c) = (device.zeros::<f16>(30 * 40)?, device.zeros::<f32>(30 * 30)?);
    let (a, b, mut c) = (a.view([30, 40])?, a.view([40, 30])?, c.view_mut([30, 30])?);
    let (result, launches) =
        trace(|| product::<f16, f32>(Way::Load, &a, &b, &mut c).launch(&device, Grid::new(1, [16, 4])));
    assert_eq!((launches[0].failed_condition(), launches[0].checks_left()), (None, 0));
    result
}
