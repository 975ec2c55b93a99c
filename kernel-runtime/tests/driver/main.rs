//! The CUDA device against a fake driver: the failures that a working GPU cannot show, and the bookkeeping around a
//! launch on machines that have none.

#![cfg(target_os = "linux")]

#[cfg(feature = "cupti")]
mod cupti;
mod doctor;
mod queues;

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    env, fs,
    io::{self, Write},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
    thread,
};

use kernel_runtime::{
    __private::{CallBuilder, embedded},
    Buffer, Call, Device, Grid, Result,
};
use tempfile::TempDir;

/// Written out, so that the fake driver knows its parameters and its panic site.
const fn code(ptx: &'static [embedded::Ptx]) -> embedded::KernelCode {
    use embedded::*;
    KernelCode {
        name: "copy",
        signature: "fn copy(from: &[u8], to: &mut [u8])",
        typed: None,
        block: None,
        prefers_few_threads: false,
        params_size: 40,
        shared_slices: &[],
        scratch: &[],
        prints: &[],
        panics: &[PanicSite { id: 5, at: "a.rs:1:2", message: |values| std::format!("got {}", values[0]) }],
        checked: Variant {
            name: "checked",
            lowered: None,
            ptx,
            gcn: &[],
            cpu: Some(Err("a.rs:3:4")),
            checks_left: 1,
            can_panic: true,
        },
        proven: &[],
        tuned: &[],
        watched: Watched::new(b"", ""),
        modules: Modules::new(),
    }
}

const fn ptx(text: &'static str, number: u32, is_specific: bool) -> embedded::Ptx {
    embedded::Ptx {
        text,
        entry: "copy",
        arch: embedded::Sm { number, is_specific },
        version: (8, 7),
        nvvm_and_llvm: None,
    }
}

fn copy<'a>(from: &'a Buffer<u8>, to: &'a mut Buffer<u8>) -> Call<'a> {
    static CODE: embedded::KernelCode = code(&[ptx("text", 70, false)]);
    call(&CODE, from, to)
}

fn call<'a>(code: &'static embedded::KernelCode, from: &'a Buffer<u8>, to: &'a mut Buffer<u8>) -> Call<'a> {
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

/// Says that the calling test was skipped, for want of something.
#[expect(clippy::explicit_write, reason = "the harness would hide what `eprintln!` prints")]
fn skip(need: &str) {
    writeln!(io::stderr(), "skipped {}: it needs {need}", thread::current().name().unwrap()).unwrap();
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

/// Runs the calling test in a process that finds the fake driver, in this mode.
fn with_driver(mode: &str, test: impl FnOnce() -> Result<()>) {
    with_toolkit(mode, PathBuf::new, test);
}

/// The same, with a made-up installation as `CUDA_HOME`. Its `lib` comes before the fake driver.
fn with_toolkit<T: AsRef<Path>>(mode: &str, install: impl FnOnce() -> T, test: impl FnOnce() -> Result<()>) {
    static DRIVER: LazyLock<PathBuf> = LazyLock::new(|| build("fake", "libcuda.so"));
    if let Ok(wanted) = env::var("FAKE_DRIVER") {
        return if wanted == mode {
            test().unwrap()
        };
    }
    let toolkit = install();
    let libraries = env::join_paths([toolkit.as_ref(), &DRIVER].map(|root| root.join("lib"))).unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env_remove("KERNEL_DEVICE");
    command.env("FAKE_DRIVER", mode).env("LD_LIBRARY_PATH", libraries).env("CUDA_HOME", toolkit.as_ref());
    let output = command.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{mode}: {report}{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn no_driver_or_no_gpu_leads_to_the_cpu() {
    for (mode, message) in [("stub", "no CUDA driver was found"), ("no device", "the CUDA driver sees no GPU")] {
        with_driver(mode, || {
            assert_eq!(Device::best()?, Device::cpu());
            assert_fails(Device::cuda(0), message);
            Ok(())
        });
    }
}

#[test]
fn a_gpu_that_fails_is_an_error() {
    for (mode, message) in [
        ("mismatch", "the CUDA driver failed to start: it failed (FAKE_ERROR)"),
        ("busy", "the CUDA driver failed to open the GPU"),
        ("sm_61", "kernel `copy` was built for sm_70, but Fake (cuda:0) is sm_61"),
        ("old driver", "kernel `copy` needs PTX 8.7, which this driver (CUDA 11.4) is too old to read"),
        ("bad PTX", "could not load kernel `copy`: it failed (FAKE_ERROR)\n  line 1: no"),
    ] {
        with_driver(mode, || {
            assert_fails(launch_once(Grid::new(1, 1)), message);
            Ok(())
        });
    }
}

#[test]
fn a_tuned_variant_does_not_leave_a_block_alone_on_its_multiprocessor() {
    use embedded::{KernelCode, Ptx, Tuned, Variant};
    const PLAIN: &[Ptx] = &[ptx("1", 70, false)];
    const HUNGRY: &[Tuned] = &[Tuned {
        variant: Variant {
            name: "joined",
            lowered: None,
            ptx: &[ptx("192", 70, false)],
            gcn: &[],
            cpu: None,
            checks_left: 0,
            can_panic: false,
        },
        failed_condition: |_| None,
        merging: None,
        prepared: &[],
    }];
    const fn with_block(size: u32) -> KernelCode {
        let mut code = code(PLAIN);
        (code.block, code.tuned) = (Some([size, 1, 1]), HUNGRY);
        code
    }
    static CODES: [KernelCode; 2] = [with_block(64), with_block(128)];
    for (mode, code, chosen) in [("three fit", &CODES[0], 192), ("one fits", &CODES[1], 1)] {
        with_driver(mode, || {
            let dev = Device::best()?;
            let mut out = dev.zeros(1)?;
            call(code, &dev.zeros(1)?, &mut out).launch(&dev, 1)?;
            assert_eq!(out.to_vec()?, [chosen]);
            Ok(())
        });
    }
}

#[test]
fn a_gpu_gets_the_highest_architecture_that_it_can_run() {
    static CODE: embedded::KernelCode = code(&[ptx("75", 75, false), ptx("80", 80, false), ptx("90", 90, true)]);
    for (gpu, chosen) in
        [("sm_70", None), ("sm_75", Some(75)), ("sm_89", Some(80)), ("sm_90", Some(90)), ("sm_100", Some(80))]
    {
        with_driver(gpu, || {
            let dev = Device::best()?;
            let mut out = dev.zeros(1)?;
            let result = call(&CODE, &dev.zeros(1)?, &mut out).launch(&dev, 1).and_then(|()| out.to_vec());
            match chosen {
                Some(arch) => assert_eq!(result?, [arch]),
                None => assert_fails(result, "built for sm_75, sm_80, sm_90a, but Fake (cuda:0) is sm_70"),
            }
            Ok(())
        });
    }
}

#[test]
fn what_does_not_fit_is_refused() {
    with_driver("working", || {
        assert_fails(Device::cuda(2), "there is no GPU cuda:2; the CUDA driver sees 2");
        assert_fails(Device::best()?.zeros::<u8>(1 << 31), "Fake (cuda:0) has no room for 2147483648 more bytes");
        assert_fails(launch_once(Grid::new(1, 385)), "has registers for only 384");
        launch_once(Grid::new(1, 384))
    });
}

#[test]
fn each_gpu_loads_a_kernel_once_and_keeps_to_its_own_buffers() {
    with_driver("working", || {
        let work = || {
            for ordinal in [0, 1, 0] {
                let dev = Device::cuda(ordinal)?;
                let (from, mut to) = (dev.upload(&[7])?, dev.zeros(1)?);
                assert_fails(copy(&from, &mut to).launch(&Device::cuda(1 - ordinal)?, 1), "another device");
                copy(&from, &mut to).launch(&dev, 1)?;
                assert_eq!([from.to_vec()?, to.to_vec()?], [[7], [7]]);
            }
            Ok(())
        };
        thread::scope(|scope| [(); 4].map(|()| scope.spawn(work)).into_iter().try_for_each(|one| one.join().unwrap()))
    });
}

#[test]
fn panic_records_are_read_in_order_and_used_again() {
    with_driver("working", || {
        let dev = Device::best()?;
        let expected = "kernel `copy` panicked at a.rs:1:2: got 91 (block (12, 0, 0), thread (3, 2, 1))";
        for quiet_launches in [0, 0, 4095, 4096, 9000] {
            let [source, mut sound, mut spoiled, mut dependent] = [(); 4].map(|()| dev.zeros(1).unwrap());
            (0..quiet_launches).try_for_each(|_| copy(&source, &mut sound).launch(&dev, 1))?;
            copy(&sound, &mut spoiled).launch(&dev, Grid::new(13, 1))?;
            copy(&spoiled, &mut dependent).launch(&dev, 1)?;
            (0..quiet_launches).try_for_each(|_| copy(&source, &mut sound).launch(&dev, 1))?;
            drop(spoiled);
            sound.to_vec()?;
            assert_fails(dependent.to_vec(), expected);
            assert_fails(dev.synchronize(), expected);
            dev.synchronize()?;
        }
        Ok(())
    });
}

#[test]
fn a_launch_does_not_allocate() {
    with_driver("working", || {
        let dev = Device::best()?;
        let (from, mut to) = (dev.zeros(1)?, dev.zeros(1)?);
        // The first time, the kernel is loaded and the driver's functions are looked up.
        copy(&from, &mut to).launch(&dev, 1)?;
        dev.synchronize()?;
        let before = ALLOCATIONS.get();
        (0..10_000).try_for_each(|_| copy(&from, &mut to).launch(&dev, [100, 100]))?;
        assert_eq!(ALLOCATIONS.get(), before);
        Ok(())
    });
}

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}
