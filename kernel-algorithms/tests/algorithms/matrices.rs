//! Transposes, softmaxes and products, against plain loops.

use fastrand::Rng;
use kernel_algorithms::{ArgumentError, Result, matmul, softmax, transpose};
use kernel_runtime::{prelude::*, trace};

use crate::support::{assert_proven, assert_same, gpu, refusal};

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Pixel([u8; 3]);

/// Runs `check` on every device, with a shape and how many elements to skip so as to misalign the buffers.
fn for_each_shape<const N: usize>(
    small: &[[usize; N]],
    large: &[[usize; N]],
    check: impl Fn(&Device, [usize; N], usize, &mut Rng) -> Result<()>,
) {
    let mut plans =
        [Device::cpu(), Device::sanitizer(), Device::sanitizer64()].map(|dev| (dev, small.to_vec())).to_vec();
    plans.extend(gpu().map(|gpu| (gpu, [small, large].concat())));
    for (dev, shapes) in plans {
        for (shape, skipped) in shapes.into_iter().flat_map(|shape| [(shape, 0), (shape, 1)]) {
            println!("{shape:?} after {skipped} on {dev}");
            let (result, launches) = trace(|| check(&dev, shape, skipped, &mut Rng::with_seed(1)));
            result.unwrap();
            assert_proven(&launches);
        }
    }
}

#[test]
fn a_transpose_swaps_the_axes() {
    let small = [[0, 5], [5, 0], [1, 1], [1, 200], [200, 1], [64, 128], [65, 131]];
    for_each_shape(&small, &[[2048, 1024], [1001, 3003]], |dev, [rows, columns], skipped, rng| {
        let len = rows * columns;
        let input = Vec::from_iter((0..skipped + len).map(|_| rng.f32()));
        let expected = Vec::from_iter((0..len).map(|i| input[skipped + i % rows * columns + i / rows]));
        let mut output = dev.zeros(len)?;
        transpose(dev, [rows, columns], &dev.upload(&input)?.slice(skipped..), &mut output)?;
        assert_same(&output.to_vec()?, &expected);

        let pixels =
            |of: &[f32]| Vec::from_iter(of.iter().map(|x| Pixel([1e2, 1e4, 1e6].map(|by| (x * by) as u32 as u8))));
        let mut output = vec![Pixel([0; 3]); len];
        transpose!(Pixel, dev, [rows, columns], &pixels(&input[skipped..]), &mut output)?;
        assert_same(&output, &pixels(&expected));
        Ok(())
    });
}

#[test]
fn a_softmax_is_close_to_that_in_double_precision() {
    let small = [[0, 4], [4, 0], [1, 1], [131, 7], [9, 100], [5, 512], [3, 1024], [2, 2049], [1, 16_384], [2, 16_388]];
    for_each_shape(&small, &[[4099, 1024], [300, 5000], [9, 200_001]], |dev, [rows, columns], skipped, rng| {
        let len = rows * columns;
        // Without the greatest subtracted, these would overflow.
        let number = |i| if i % 7 == 5 { f32::NEG_INFINITY } else { 500.0 + rng.f32() * 20.0 };
        let (input, mut output) = (Vec::from_iter((0..skipped + len).map(number)), dev.zeros(len)?);
        softmax(dev, [rows, columns], &dev.upload(&input)?.slice(skipped..), &mut output)?;
        for (row, got) in input[skipped..].chunks(columns.max(1)).zip(output.to_vec()?.chunks(columns.max(1))) {
            let powers = Vec::from_iter(row.iter().map(|&x| f64::from(x).exp()));
            let sum: f64 = powers.iter().sum();
            for (power, &got) in powers.iter().zip(got) {
                assert!((f64::from(got) - power / sum).abs() <= 1e-5 * power / sum, "{got} is not {}", power / sum);
            }
        }
        Ok(())
    });
}

#[test]
fn a_row_with_no_softmax_is_all_nan() -> Result<()> {
    for columns in [3, 20_000] {
        let (mut input, mut output) = (vec![f32::NEG_INFINITY; 4 * columns], vec![0.0; 4 * columns]);
        input[columns..].fill(f32::MIN);
        (input[columns], input[2 * columns]) = (f32::NAN, f32::INFINITY);
        softmax(&Device::best()?, [4, columns], &input, &mut output)?;
        assert!(output[..3 * columns].iter().all(|x| x.is_nan()));
        assert_same(&output[3 * columns..], &vec![1.0 / columns as f32; columns]);
    }
    Ok(())
}

#[test]
fn a_product_of_small_integers_is_exact() {
    let small = [[0, 4, 4], [4, 0, 4], [4, 4, 0], [1, 1, 1], [130, 20, 132], [3, 17, 129]];
    for_each_shape(&small, &[[512, 256, 384], [257, 301, 515]], |dev, [m, k, n], skipped, rng| {
        let [a, b] = [m * k, skipped + k * n].map(|len| Vec::from_iter((0..len).map(|_| f32::from(rng.i8(..)))));
        let mut c = dev.upload(&vec![f32::NAN; m * n])?;
        matmul(dev, [m, k, n], &dev.upload(&a)?, &dev.upload(&b)?.slice(skipped..), &mut c)?;
        let entry = |i: usize| (0..k).map(|j| a[i / n * k + j] * b[skipped + j * n + i % n]).sum();
        assert_same(&c.to_vec()?, &Vec::from_iter((0..m * n).map(entry)));
        Ok(())
    });
}

#[test]
fn a_length_must_be_that_of_its_shape() {
    let (dev, input, mut output) = (Device::cpu(), [1.0; 6], [9.0; 6]);
    let refused =
        |result| if let ArgumentError::Length { argument, .. } = refusal(result) { argument } else { "nothing" };
    assert_eq!(refused(transpose(&dev, [usize::MAX, 2], &input, &mut output)), "input");
    assert_eq!(refused(softmax(&dev, [2, 3], &input, &mut output[1..])), "output");
    assert_eq!(refused(matmul(&dev, [2, 3, 2], &input, &input, &mut output)), "c");
    assert_eq!(output, [9.0; 6]);
}
