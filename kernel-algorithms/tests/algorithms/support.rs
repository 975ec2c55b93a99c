//! The devices and the lengths that the tests try.

use fastrand::Rng;
use kernel_algorithms::{ArgumentError, Result};
use kernel_runtime::{Device, ErrorKind};
use test_support::{Need, has};

/// Returns the device under test if it is a GPU, and skips otherwise.
pub(crate) fn gpu() -> Option<Device> {
    Some(Device::best().unwrap()).filter(|device| has(Need::Gpu, "a GPU", device.is_gpu()))
}

/// Runs `check` on every device, with lengths around the multiples of `tile` and as large as the device is quick for.
pub(crate) fn for_each_len(tile: usize, check: impl Fn(&Device, usize, &mut Rng) -> Result<()>) {
    let (mut rng, edges) = (Rng::with_seed(tile as u64), [0, 1, 33, tile - 1, tile, tile + 1]);
    let mut plans = vec![
        (Device::cpu(), [&edges[..], &[rng.usize(2 * tile..5 * tile), 35 * tile + 7]].concat()),
        (Device::sanitizer(), vec![0, 1, 2 * tile + 5]),
        (Device::sanitizer64(), vec![2 * tile + 77]),
    ];
    if let Some(gpu) = gpu() {
        plans.push((gpu, [&edges[..], &[1 << 16, 1 << 22, rng.usize(1 << 23..1 << 24)]].concat()));
    }
    for (device, lens) in plans {
        for len in lens {
            println!("{len} elements on {device}");
            check(&device, len, &mut rng).unwrap();
        }
    }
}

/// Names the first difference, since the whole of either would be too long to read.
#[track_caller]
pub(crate) fn assert_same<T: PartialEq + std::fmt::Debug>(got: &[T], expected: &[T]) {
    assert_eq!(got.len(), expected.len());
    if let Some(i) = got.iter().zip(expected).position(|(a, b)| a != b) {
        panic!("element {i} of {} is {:?}, not {:?}", got.len(), got[i], expected[i]);
    }
}

#[track_caller]
pub(crate) fn assert_proven(launches: &[kernel_runtime::Launch]) {
    for launch in launches {
        assert_eq!((launch.failed_condition(), launch.checks_left()), (None, 0));
    }
}

/// Gives the reason for which a call refused its arguments.
#[track_caller]
pub(crate) fn refusal(result: Result<()>) -> ArgumentError {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
    error.downcast_ref::<ArgumentError>().expect("the arguments are at fault").clone()
}
