//! Each kind of file, linked by the build and by the driver.

use kernel_runtime::{Call, Result, Stage, prelude::*, reflect};

use crate::{
    hopper, lto, sass,
    support::{alone, assert_fails, nvidia_gpu},
};

#[device]
unsafe extern "C" {
    fn affine(x: f32, square: *mut f32) -> f32;
    fn smoothstep(x: f32) -> f32;
    fn warp_size_by_runtime() -> i32;
}

fn check_affine(dev: &Device, kernel: for<'a> fn(&'a mut Buffer<f32>) -> Call<'a>) -> Result<()> {
    let mut x = dev.upload(&[5.0, 0.0])?;
    kernel(&mut x).launch(dev, Grid::new(1, 1))?;
    assert_eq!(x.to_vec()?, [16.0, 25.0]);
    let mut short = dev.upload(&[5.0])?;
    kernel(&mut short).launch(dev, Grid::new(1, 1))?;
    assert_fails(short.to_vec(), "the len is 1 but the index is 1");
    Ok(())
}

/// Each row has the GPU that can run it, whether the call is left, and the kernel's options.
macro_rules! cases {
    ($($name:ident: $gpu:ident, $has_call:literal, ($($options:tt)*);)*) => {$(
        mod $name {
            use super::*;

            #[kernel($($options)*)]
            fn apply(x: &mut [f32]) {
                x[0] = unsafe { affine(x[0], &raw mut x[1]) };
            }

            #[test]
            fn is_in_the_machine_code() {
                let sass = sass(reflect!(apply));
                assert!(sass.contains("FMUL"), "{sass}");
                assert_eq!((sass.contains("CALL"), sass.contains("affine:")), ($has_call, $has_call), "{sass}");
            }

            #[test]
            fn runs() -> Result<()> {
                $gpu().map_or(Ok(()), |gpu| check_affine(&gpu, |x| apply(x)))
            }
        }
    )*};
}

cases! {
    source: nvidia_gpu, true, (link = ["cuda/affine.cu"]);
    text: nvidia_gpu, true, (link = ["$OUT_DIR/affine.ptx"]);
    cubin: hopper, true, (link = ["$OUT_DIR/affine.cubin"]);
    fatbin: nvidia_gpu, true, (link = ["$OUT_DIR/affine.fatbin"]);
    object: nvidia_gpu, true, (link = ["$OUT_DIR/affine.o"]);
    archive: nvidia_gpu, true, (link = ["$OUT_DIR/affine.a"]);
    specific: hopper, true, (link = ["$OUT_DIR/affine.ptx"], arch = ["sm_90a"]);
    ir: nvidia_gpu, false, (link = ["$OUT_DIR/affine.ltoir"]);
    object_with_ir: nvidia_gpu, false, (link = ["$OUT_DIR/with_ir.o"], lto = true);
    object_without_ir: nvidia_gpu, true, (link = ["$OUT_DIR/affine.o", "cuda/smoothstep.cu"], lto = true);
    built_from_an_archive: nvidia_gpu, true, (link = ["$OUT_DIR/affine.a"], cubin = true, arch = ["sm_75", "sm_90"]);
    built_from_ir: nvidia_gpu, false, (link = ["$OUT_DIR/affine.ltoir"], cubin = true, arch = ["sm_75", "sm_90"]);
    built_for_an_older_gpu: nvidia_gpu, true, (link = ["$OUT_DIR/affine.ptx"], cubin = true, arch = ["sm_75"]);
}

#[test]
fn the_example_loses_its_call() -> Result<()> {
    let [called, inlined] = [reflect!(lto::called), reflect!(lto::inlined)].map(sass);
    assert!(called.contains("CALL") && called.contains("smoothstep.cu:"), "{called}");
    assert!(!inlined.contains("CALL") && inlined.contains(".SAT"), "{inlined}");
    assert!(reflect!(lto::inlined).code(Stage::Ptx)?.contains("nounroll"), "the assembler's faults are not avoided");
    nvidia_gpu().map_or(Ok(()), |_| lto::main())
}

#[test]
fn optimising_at_link_time_keeps_strict_math() {
    #[kernel(lto = true, math = "strict")]
    fn strict(x: &mut [f32]) {
        x[0] = x[1] * x[2] + x[3];
    }
    let sass = sass(reflect!(strict));
    assert!(sass.contains("FMUL") && !sass.contains("FFMA"), "{sass}");
}

#[test]
fn the_device_runtime_is_added() -> Result<()> {
    #[kernel(link = ["cuda/attribute.cu"])]
    fn late(size: &mut [i32]) {
        size[0] = unsafe { warp_size_by_runtime() };
    }
    #[kernel(link = ["cuda/attribute.cu"], cubin = true, arch = ["sm_90"])]
    fn early(size: &mut [i32]) {
        size[0] = unsafe { warp_size_by_runtime() };
    }
    assert!(reflect!(early).link_log(&Device::cpu())?.contains("cuda_device_runtime"));
    let Some(gpu) = hopper() else { return Ok(()) };
    // A fault would take the other tests' context with it.
    alone(&[], || {
        let (mut first, mut second) = ([0], [0]);
        early(&mut first).launch(&gpu, 1)?;
        late(&mut second).launch(&gpu, 1)?;
        assert_eq!([first, second], [[32]; 2]);
        Ok(())
    });
    Ok(())
}

#[test]
fn an_unresolved_symbol_is_named() {
    #[kernel(link = ["$OUT_DIR/affine.ptx"])]
    fn broken(x: &mut [f32]) {
        x[0] = unsafe { smoothstep(x[0]) };
    }
    assert_fails(reflect!(broken).code(Stage::Sass), "nothing defines `smoothstep`");
    if let Some(gpu) = nvidia_gpu() {
        assert_fails(broken(&mut [0.0]).launch(&gpu, 1), "nothing defines `smoothstep`");
    }
}

#[test]
fn the_drivers_log_and_its_cubin_outlast_the_process() {
    let Some(gpu) = nvidia_gpu() else { return };
    let cache = tempfile::tempdir().unwrap();
    let folder = std::env::var("LINKED_CACHE").unwrap_or(cache.path().display().to_string());
    let entries = || Vec::from_iter(std::fs::read_dir(format!("{folder}/linked-1")).unwrap().map(|it| it.unwrap()));
    let written = [(); 2].map(|()| {
        alone(&[("KERNEL_CACHE_DIR", &folder), ("LINKED_CACHE", &folder)], || {
            let mut x = [0.5];
            lto::called(&mut x).launch(&gpu, 1)?;
            let log = reflect!(lto::called).link_log(&gpu)?;
            assert!(x == [0.5] && log.contains("registers"), "{x:?} {log}");
            Ok(())
        });
        Vec::from_iter(entries().iter().map(|entry| entry.metadata().unwrap().modified().unwrap()))
    });
    assert_eq!(written[0], written[1]);
}
