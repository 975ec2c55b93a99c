//! One kernel for several vendors.

use kernel_runtime::{Result, prelude::*, target};

use crate::support::*;

#[device]
fn high_product(a: u32, b: u32) -> u32 {
    if !target::is_nvidia() {
        return ((u64::from(a) * u64::from(b)) >> 32) as u32;
    }
    let high;
    // SAFETY: it only computes.
    unsafe { ptx!("mul.hi.u32 {}, {}, {};", out(reg) high, in(reg) a, in(reg) b, options(pure, nomem)) };
    high
}

#[kernel(arch = ["sm_75", "gfx942", "gfx1100"])]
fn describe(a: u32, out: &mut [u32]) {
    out[0] = high_product(a, a);
    out[1] = target::sm();
    out[2] = u32::from(target::is_amd());
}

#[test]
fn a_kernel_branches_on_its_target() -> Result<()> {
    let mut out = [0; 3];
    describe(3 << 20, &mut out).launch(&device(), Grid::new(1, 1))?;
    assert_eq!(out, [9 << 8, if is_on("cuda") { 75 } else { 0 }, is_on("hip").into()]);
    assert_eq!(high_product(3 << 20, 3 << 20), 9 << 8);
    Ok(())
}
