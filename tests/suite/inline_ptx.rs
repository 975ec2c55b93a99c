//! `ptx!` runs on a GPU, and is refused elsewhere.

use kernel_runtime::{Result, prelude::*};

use crate::support::*;

#[device]
fn high_and_low(a: u32, b: u32) -> (u32, u32) {
    let (high, low);
    // SAFETY: it only computes.
    unsafe {
        ptx!("mul.hi.u32 {0}, {2}, {3};", "mul.lo.u32 {1}, {2}, {3};", out(reg) high, out(reg) low, in(reg) a, in(reg) b, options(pure, nomem));
    }
    (high, low)
}

#[kernel(arch = "sm_75")]
fn mix(mut scale: f32, out: &mut [u32]) {
    (out[0], out[1]) = high_and_low(out[0], out[1]);
    let is_large: bool;
    // SAFETY: the pointer is to an element.
    unsafe {
        ptx!("add.f32 {x}, {x}, {x}; setp.gt.f32 {0}, {x}, 2.5;", out(reg) is_large, x = inout(reg) scale);
        ptx!("{{ .reg .u32 t; add.u32 t, {}, {}; st.u32 [{}], t; }}", in(reg) u32::from(is_large), const 40 + 1, in(reg) &raw mut out[2]);
    }
    out[3] = out[2] + scale as u32;
}

#[test]
fn operands_go_in_and_come_out() -> Result<()> {
    let Some(dev) = nvidia_gpu() else { return Ok(()) };
    let mut out = dev.upload(&[0x8000_0001, 6, 0, 0])?;
    mix(1.5, &mut out).launch(&dev, Grid::new(1, 1))?;
    assert_eq!(out.to_vec()?, [3, 6, 42, 45]);
    Ok(())
}

#[test]
fn the_cpu_refuses_it_and_writes_nothing() -> Result<()> {
    let dev = Device::cpu();
    let mut out = dev.upload(&[5, 6, 7, 8])?;
    assert_fails(
        mix(1.5, &mut out).launch(&dev, 1),
        "only an NVIDIA GPU can run the `ptx!` or the linked call at tests/suite/inline_ptx.rs:",
    );
    assert_eq!(out.to_vec()?, [5, 6, 7, 8]);
    Ok(())
}
