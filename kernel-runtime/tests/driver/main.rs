//! The CUDA and HIP devices against a fake driver: the failures that a working GPU cannot show, and the bookkeeping
//! around a launch on machines that have none.

#![cfg(target_os = "linux")]

#[cfg(all(feature = "cudarc", feature = "dlpack", feature = "nccl"))]
mod captures;
mod cuda;
#[cfg(feature = "cupti")]
mod cupti;
mod doctor;
mod error_kinds;
mod hip;
#[cfg(all(feature = "cudarc", feature = "dlpack", feature = "nccl"))]
mod interop;
mod launches;
mod linking;
mod manifests;
mod processes;
mod queues;
#[cfg(feature = "nccl")]
mod ranks;
#[cfg(feature = "nccl")]
mod rendezvous;
#[cfg(all(feature = "cudarc", feature = "dlpack", feature = "nccl"))]
mod shared_panics;
mod tuning;

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
    thread,
};

use kernel_runtime::{
    Arg, ArgMut, Call, Device, Grid, Result,
    for_macros::{CallBuilder, KernelCode},
};
use tempfile::TempDir;

fn copy<'a>(from: &'a impl Arg<u8>, to: &'a mut impl ArgMut<u8>) -> Call<'a> {
    static CODE: LazyLock<&KernelCode> = LazyLock::new(|| manifests::code(manifests::for_each_vendor(c"text")));
    call(&CODE, from, to)
}

fn call<'a>(code: &'static KernelCode, from: &'a impl Arg<u8>, to: &'a mut impl ArgMut<u8>) -> Call<'a> {
    let mut call = CallBuilder::new(code);
    call.read(from);
    call.write(to);
    // SAFETY: the fake driver takes these parameters.
    unsafe { call.finish() }
}

fn launch_once(grid: Grid) -> Result<()> {
    let dev = Device::best()?;
    copy(&dev.zeros(1)?, &mut dev.zeros(1)?).launch(&dev, grid)
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message:?} does not say {expected:?}");
}

#[cfg(not(all(feature = "cudarc", feature = "cupti", feature = "dlpack", feature = "nccl")))]
#[test]
fn the_tests_of_optional_features_are_built() {
    test_support::skip(test_support::Need::Features, "the features cudarc, cupti, dlpack and nccl");
}

/// Builds a file of this folder into a shared library, in a folder of its own, and gives that folder.
fn build(source: &str, library: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(source);
    fs::create_dir_all(folder.join("lib")).unwrap();
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2021", "--crate-type=cdylib", &format!("tests/driver/{source}.rs"), "-o"]);
    assert!(rustc.arg(folder.join("lib").join(library)).status().unwrap().success());
    folder
}

/// An installation in which the fake libraries have these names.
fn toolkit_with(libraries: &[&str]) -> TempDir {
    static FAKE: LazyLock<PathBuf> = LazyLock::new(|| build("fake_libraries", "fake.so").join("lib/fake.so"));
    let toolkit = tempfile::Builder::new().prefix("my café").tempdir().unwrap();
    fs::create_dir(toolkit.path().join("lib")).unwrap();
    libraries.iter().for_each(|name| symlink(&*FAKE, toolkit.path().join("lib").join(name)).unwrap());
    toolkit
}

/// The differences between the vendors, for a test that runs for both.
#[derive(Clone, Copy)]
struct Vendor {
    prefix: &'static str,
    driver: &'static str,
    open: fn(usize) -> Result<Device>,
}

const CUDA: Vendor = Vendor { prefix: "cuda", driver: "CUDA driver", open: Device::cuda };
const HIP: Vendor = Vendor { prefix: "hip", driver: "HIP runtime", open: Device::hip };

/// Runs the calling test in a process that finds the fake driver, in this mode, with this vendor's GPUs.
fn with_driver(vendor: Vendor, mode: &str, test: impl FnOnce() -> Result<()>) {
    with_machine(vendor.prefix, mode, PathBuf::new, test);
}

/// Runs the calling test as [`with_driver`] does, once for each vendor.
fn with_each_driver(mode: &str, test: impl Fn(Vendor) -> Result<()>) {
    [CUDA, HIP].into_iter().for_each(|vendor| with_driver(vendor, mode, || test(vendor)));
}

/// Runs the calling test on the fake CUDA driver, with a made-up installation as `CUDA_HOME`. Its `lib` comes before
/// the fake driver.
fn with_toolkit<T: AsRef<Path>>(mode: &str, install: impl FnOnce() -> T, test: impl FnOnce() -> Result<()>) {
    with_machine(CUDA.prefix, mode, install, test);
}

/// Runs the calling test as [`with_toolkit`] does, with the GPUs of each vendor whose prefix is in `vendors`. The
/// installation is `ROCM_PATH` too.
fn with_machine<T: AsRef<Path>>(
    vendors: &str,
    mode: &str,
    install: impl FnOnce() -> T,
    test: impl FnOnce() -> Result<()>,
) {
    static DRIVER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = build("fake/lib", "libcuda.so.1");
        fs::copy(folder.join("lib/libcuda.so.1"), folder.join("lib/libamdhip64.so.7")).unwrap();
        for name in ["libcuda.so", "libnccl.so.2"].map(|name| folder.join("lib").join(name)) {
            let _ = fs::remove_file(&name);
            symlink("libcuda.so.1", name).unwrap();
        }
        folder
    });
    if let (Ok(its_vendors), Ok(its_mode)) = (env::var("FAKE_VENDORS"), env::var("FAKE_DRIVER")) {
        return if (&*its_vendors, &*its_mode) == (vendors, mode) {
            test().unwrap()
        };
    }
    let toolkit = install();
    let libraries = env::join_paths([toolkit.as_ref(), &DRIVER].map(|root| root.join("lib"))).unwrap();
    let mut command = this_test();
    command.env("FAKE_VENDORS", vendors).env("FAKE_DRIVER", mode).env("LD_LIBRARY_PATH", libraries);
    command.envs(["CUDA_HOME", "ROCM_PATH", "HIP_PATH"].map(|name| (name, toolkit.as_ref())));
    let output = command.output().unwrap();
    let (report, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(report.contains("ok. 1 passed"), "{vendors}, {mode}: {report}{errors}");
}

/// Returns a command that runs the calling test again, in a process of its own.
fn this_test() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env_remove("KERNEL_DEVICE");
    command
}
