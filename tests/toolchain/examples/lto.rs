//! Calls a CUDA C++ function from a kernel, and shows that link-time optimisation leaves no call in the machine code.

use kernel_runtime::{Listing, Result, Stage, prelude::*, reflect};

#[device]
unsafe extern "C" {
    fn smoothstep(x: f32) -> f32;
}

#[kernel(link = ["cuda/smoothstep.cu"])]
pub fn called(x: &mut [f32]) {
    let i = global_idx().x;
    if i < x.len() {
        // SAFETY: it is declared as C++ defines it, and touches no memory.
        x[i] = unsafe { smoothstep(x[i]) };
    }
}

#[kernel(link = ["cuda/smoothstep.cu"], lto = true)]
pub fn inlined(x: &mut [f32]) {
    let i = global_idx().x;
    if i < x.len() {
        // SAFETY: as above.
        x[i] = unsafe { smoothstep(x[i]) };
    }
}

pub fn main() -> Result<()> {
    for kernel in [reflect!(called), reflect!(inlined)] {
        let sass = kernel.code(Listing::of(Stage::Sass).arch("sm_90"))?;
        println!("`{kernel}` has {} calls", sass.matches("CALL").count());
    }
    let mut x = [-1.0, 0.25, 0.5, 2.0];
    inlined(&mut x).launch(&Device::cuda(0)?, 4)?;
    println!("{x:?}");
    assert_eq!(x, [0.0, 0.15625, 0.5, 1.0]);
    Ok(())
}
