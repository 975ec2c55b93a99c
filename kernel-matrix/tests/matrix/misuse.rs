//! The mistakes that safe code can still make, each of which is a panic or a finding of the sanitizer.

use kernel_matrix::{Left, Tile, pipeline};
use kernel_runtime::{Result, prelude::*};

use crate::devices;

#[kernel(block = 32)]
fn load_at(lanes: usize, corner: [usize; 2], out: &mut [f16]) {
    let tile = shared::<Tile<f16, 16, 32>>();
    (0..16).for_each(|row| tile[[row, thread_idx().x]] = f16::ONE);
    sync_threads();
    if thread_idx().x < lanes {
        Left::<f16, 1>::load(tile, corner).for_each(|value, row, column| out[row * 16 + column] = value);
    }
}

#[test]
fn a_bad_load_panics_and_leaves_the_device_usable() -> Result<()> {
    for device in devices() {
        let load = |lanes, corner| {
            let mut out = [f16::ZERO; 256];
            load_at(lanes, corner, &mut out).launch(&device, 32).map(|()| out)
        };
        // The lanes that pass their own check then miss the others, and either panic may be the one reported.
        let stray = ["out of bounds", "all 32 lanes"];
        for (lanes, corner, words) in [
            (32, [0, 4], &["multiple of 16 bytes"][..]),
            (32, [16, 0], &stray[..1]),
            (32, [1, 0], &stray),
            (32, [0, 24], &stray),
            (31, [0, 0], &stray[1..]),
        ] {
            let message = load(lanes, corner).unwrap_err().to_string();
            assert!(words.iter().any(|words| message.contains(words)), "{corner:?} on {device}: {message}");
        }
        assert_eq!(load(32, [0, 16])?, [f16::ONE; 256]);
    }
    Ok(())
}

#[device]
#[derive(Clone, Copy, PartialEq)]
enum Mistake {
    None,
    SkipsACopy,
    ReturnsEarly,
    ReadsWhileFilling,
    AllWrite,
}

#[kernel(block = 64)]
fn add_tiles(mistake: Mistake, from: &Tensor<f32, 2>, out: &mut [f32]) {
    let t = thread_idx().x;
    if mistake == Mistake::ReturnsEarly && t >= 32 {
        return;
    }
    pipeline(
        shared::<[Tile<f32, 64, 4>; 2]>(),
        3,
        |tile, step, copier| {
            if mistake == Mistake::ReadsWhileFilling && step == 2 {
                assert!(tile[[63 - t, 0]] > 0.0);
            }
            if mistake == Mistake::AllWrite {
                tile[[0, 0]] = t as f32;
            }
            if mistake != Mistake::SkipsACopy || step != 1 {
                copier.copy(tile, from, [0, 4 * step]);
            }
        },
        |tile, _| out[t] += tile[[63 - t, 0]],
    );
}

#[test]
fn the_sanitizer_finds_a_pipelines_misuse() -> Result<()> {
    for device in [Device::sanitizer(), Device::sanitizer64()] {
        let from = device.upload(&[1.0; 64 * 12])?;
        let run = |mistake| {
            let mut out = [0.0; 64];
            add_tiles(mistake, &from.view([64, 12])?, &mut out).launch(&device, 64).map(|()| out)
        };
        assert_eq!(run(Mistake::None)?, [3.0; 64]);
        for (mistake, words) in [
            (Mistake::SkipsACopy, "nothing has written"),
            (Mistake::ReturnsEarly, "nothing has written"),
            (Mistake::ReadsWhileFilling, "data race"),
            (Mistake::AllWrite, "data race"),
        ] {
            let message = run(mistake).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
    }
    Ok(())
}
