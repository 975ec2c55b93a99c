//! The code that `#[kernel]` embeds builds in a strict module, and takes none of the user's names for its own.

#![forbid(unsafe_code, unconditional_panic, arithmetic_overflow)]
#![expect(non_upper_case_globals, unused_macros, dead_code, reason = "these names are here to get in the way")]

use kernel_runtime::prelude::*;

use crate::support::*;

macro_rules! format {
    ($($any:tt)*) => {
        compile_error!("this is the user's macro")
    };
}

const b: () = ();
const t: () = ();
const v: () = ();
const v1: () = ();
struct Block;
struct Option;
struct Some;
struct String;
mod embedded {}
mod std {}

#[kernel]
#[expect(clippy::erasing_op, clippy::approx_constant, clippy::never_loop, reason = "these are the hazards")]
fn hazards(choice: u32, out: &mut [u32]) {
    let (zero, top) = (choice & 0, choice | u32::MAX);
    sync_threads();
    out[0] = top + 2 + (choice << (zero + 33));
    out[1] = (3.14159f32 * 2.0) as u32;
    if choice == 1 {
        out[0] /= zero;
    }
    loop {
        if choice < 2 {
            return;
        }
        panic!("choice {choice}");
    }
}

#[test]
fn overflow_wraps_and_division_panics_whatever_the_profile() {
    let dev = device_without_sanitizer();
    let mut out = dev.zeros(2).unwrap();
    let mut run = |choice| hazards(choice, &mut out).launch(&dev, Grid::new(1, 1)).and_then(|()| out.to_vec());
    assert_eq!(run(0).unwrap(), [1, 6]);
    assert_fails(run(1), "attempt to divide by zero");
    assert_fails(run(2), "choice 2");
}
