//! Kernels that nvcc compiled, on our buffers and streams.

use kernel_runtime::{ForeignKernel, Result, prelude::*};

use crate::{
    cubins::from_ptx,
    hopper,
    support::{assert_fails, nvidia_gpu},
};

const PTX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/foreign.ptx"));

#[derive(Clone, Copy, Element)]
#[repr(C, align(16))]
struct Double2 {
    x: f64,
    y: f64,
}

fn check(gpu: &Device, image: &[u8]) -> Result<()> {
    const LEN: usize = 1 << 20;
    let (first, second) = (gpu.stream()?, gpu.stream()?);
    let x = gpu.upload(&Vec::from_iter((0..LEN).map(|i| i as f32)))?;
    let (mut doubled, mut y) = (gpu.zeros(LEN)?, gpu.zeros::<f32>(LEN)?);
    // SAFETY: nvcc made the image.
    let [mirror, idle] = ["mirror", "idle"].map(|name| unsafe { ForeignKernel::load(gpu, image, name) }.unwrap());
    from_ptx(2.0, &x, &mut doubled).launch(&first, LEN)?;
    let graph = second.record(|stream| {
        let call = mirror.call().value(-1i8).value(Double2 { x: 0.0, y: 0.5 }).read(&doubled).write(&mut y);
        // SAFETY: there is an element for each thread, in each buffer and in the shared memory.
        unsafe { call.shared_memory(50_000).launch(stream, Grid::new(LEN / 128, 128)) }
    })?;
    graph.replay()?;
    // SAFETY: it does nothing.
    unsafe { idle.call().launch(&first, 1)? };
    assert!(y.to_vec()?.into_iter().enumerate().all(|(i, y)| y == (i ^ 127) as f32 - 1.0));
    Ok(())
}

#[test]
fn ptx_and_a_fatbin_run() -> Result<()> {
    let Some(gpu) = nvidia_gpu() else { return Ok(()) };
    check(&gpu, PTX).and_then(|()| check(&gpu, include_bytes!(concat!(env!("OUT_DIR"), "/foreign.fatbin"))))
}

#[test]
fn a_cubin_runs() -> Result<()> {
    hopper().map_or(Ok(()), |gpu| check(&gpu, include_bytes!(concat!(env!("OUT_DIR"), "/foreign.cubin"))))
}

#[test]
fn the_drivers_refusals_are_explained() {
    let Some(gpu) = nvidia_gpu() else { return };
    // SAFETY: each image is text.
    unsafe {
        assert_fails(ForeignKernel::load(&gpu, PTX, "mirorr"), "the module has no kernel \"mirorr\"");
        assert_fails(ForeignKernel::load(&gpu, "this is no code", "mirror"), "could not load kernel `mirror`");
    }
}
