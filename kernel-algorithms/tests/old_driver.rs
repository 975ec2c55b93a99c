//! An H100 whose driver may be too old for Hopper's kernels, played by the fake driver of the runtime's tests.

use std::{env, fs, path::Path, process::Command};

use kernel_algorithms::{Mask, Result, attention, half_matmul};
use kernel_runtime::{Device, prelude::f16, trace};

#[test]
fn the_portable_kernels_take_over_only_on_an_old_driver() -> Result<()> {
    let expected = match env::var("FAKE_DRIVER").as_deref() {
        Ok("R535") => "sm_80",
        Ok(_) => "sm_90a",
        Err(_) => {
            rerun_with_fake_drivers();
            return Ok(());
        }
    };
    let dev = Device::cuda(0)?;
    assert_eq!(dev.compute_capability(), Some(90));
    let (input, mut out) = (dev.zeros::<f16>(64 * 64)?, dev.zeros::<f16>(64 * 64)?);
    let (matrix, heads) = (input.view([64, 64])?, input.view([1, 1, 64, 64])?);
    let (result, launches) = trace(|| {
        half_matmul(&dev, matrix, matrix, &mut out.view_mut([64, 64])?)?;
        attention(&dev, heads, heads, heads, Mask::None, &mut out.view_mut([1, 1, 64, 64])?)
    });
    result?;
    assert_eq!(Vec::from_iter(launches.iter().map(|launch| launch.kernel().architectures())), [[expected]; 2]);
    Ok(())
}

fn rerun_with_fake_drivers() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("old_driver");
    fs::create_dir_all(&folder).unwrap();
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2021", "--crate-type=cdylib", "../kernel-runtime/tests/driver/fake/lib.rs", "-o"]);
    assert!(rustc.arg(folder.join("libcuda.so.1")).status().unwrap().success());

    for release in ["R535", "R580"] {
        let mut test = Command::new(env::current_exe().unwrap());
        test.env("FAKE_VENDORS", "cuda").env("FAKE_DRIVER", release).env("LD_LIBRARY_PATH", &folder);
        let output = test.output().unwrap();
        let (report, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(report.contains("ok. 1 passed"), "{release}: {report}{errors}");
    }
}
