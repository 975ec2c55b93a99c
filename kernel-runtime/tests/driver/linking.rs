//! Cubins, linking as a kernel is loaded, the cache of that, and foreign kernels.

use std::{env, fs, path::Path, process::Stdio};

use kernel_abi::{
    BlobId,
    artifact::{Code, LinkFile, Linking, Ptx},
};
use kernel_runtime::{Device, ForeignKernel, Grid, Result, for_macros::KernelCode};
use kernel_tools::link::Kind;

use crate::{
    CUDA, assert_fails, call,
    manifests::{code_from, manifest, ptx_module},
    this_test, with_driver, with_toolkit,
};

fn kernel(text: &str, cubin: Option<&str>, files: Option<&[&str]>) -> &'static KernelCode {
    let blobs = Vec::from_iter(files.unwrap_or_default().iter().map(|&contents| &*Vec::from(contents).leak())).leak();
    let file = |index| LinkFile { name: "a.o".into(), kind: Kind::Object, contents: BlobId(index) };
    let files = files.map(|files| (0..files.len()).map(file).collect());
    let linking = Linking { files, cubin: cubin.map(Vec::from), log: String::new() };
    code_from(manifest([Code::Ptx(Ptx { linking, ..ptx_module(text, "sm_80") }).into()]), blobs)
}

/// Launches the kernel, and returns the byte that it writes and the linker's log.
fn run(code: &'static KernelCode) -> Result<(u8, String)> {
    let dev = Device::best()?;
    let (from, mut to) = (dev.zeros(1)?, dev.zeros(1)?);
    let call = call(code, &from, &mut to);
    let kernel = call.kernel();
    call.launch(&dev, 1)?;
    Ok((to.to_vec()?[0], kernel.link_log(&dev)?))
}

fn with_empty_cache(test: impl FnOnce() -> Result<()>) -> Result<()> {
    let cache = tempfile::tempdir().unwrap();
    // SAFETY: this process runs only the one test.
    unsafe { env::set_var("KERNEL_CACHE_DIR", cache.path()) };
    test()
}

#[test]
fn a_cubin_is_loaded_where_it_runs_and_the_ptx_elsewhere() {
    for (gpu, expected) in [("sm_80", 2), ("sm_89", 2), ("sm_90", 1)] {
        with_driver(CUDA, gpu, || {
            assert_eq!(run(kernel("1", Some("2"), None))?, (expected, String::new()));
            assert_eq!(run(kernel("3", Some("too new"), None))?.0, 3);
            with_empty_cache(|| run(kernel("4", Some("too new"), Some(&["5"]))).map(|it| assert_eq!(it.0, 9)))
        });
    }
}

#[test]
fn an_unresolved_symbol_is_named_and_cudadevrt_is_added() {
    let install = || {
        let toolkit = tempfile::tempdir().unwrap();
        fs::create_dir(toolkit.path().join("lib")).unwrap();
        fs::write(toolkit.path().join("lib/libcudadevrt.a"), "has cudaMalloc").unwrap();
        toolkit
    };
    with_toolkit("", install, || {
        with_empty_cache(|| {
            let broken = kernel("needs blur", None, Some(&["has sharpen"]));
            assert_fails(run(broken), "cannot link kernel `copy`: nothing defines `blur`");
            assert_fails(run(broken), "\n  error   : Undefined reference to 'blur'");
            assert_eq!(run(kernel("needs cudaMalloc", None, Some(&["6"])))?.0, 6);
            Ok(())
        })
    });
}

#[test]
fn what_was_linked_is_kept_for_other_processes() {
    if let Ok(file) = env::var("LINKED_FILE") {
        let (byte, log) = run(kernel("10", None, Some(&[&file]))).unwrap();
        assert_eq!(byte, 10 + file.parse::<u8>().unwrap());
        return println!("linked here: {}", log == format!("linked by process {}", std::process::id()));
    }
    with_driver(CUDA, "", || {
        let start = |cache: &Path, file, mode| {
            let mut command = this_test();
            command.arg("--nocapture").env("KERNEL_CACHE_DIR", cache).env("LINKED_FILE", file).env("FAKE_DRIVER", mode);
            command.stdout(Stdio::piped()).spawn().unwrap()
        };
        let has_linked = |child: std::process::Child| {
            let output = child.wait_with_output().unwrap();
            assert!(output.status.success());
            String::from_utf8_lossy(&output.stdout).contains("linked here: true")
        };
        let cache = tempfile::tempdir().unwrap();
        let links = |file, mode| has_linked(start(cache.path(), file, mode));
        assert!([(); 4].map(|()| start(cache.path(), "1", "")).map(has_linked).contains(&true));
        assert!(!links("1", ""));

        let entries: Vec<_> =
            fs::read_dir(cache.path().join("linked-1")).unwrap().map(|it| it.unwrap().path()).collect();
        let [entry] = &entries[..] else { panic!("{entries:?}") };
        let whole = fs::read(entry).unwrap();
        let cut = &whole[..whole.len() - 1];
        for damaged in [&[], cut, &[cut, b"9"].concat()] {
            fs::write(entry, damaged).unwrap();
            assert_eq!([links("1", ""), links("1", "")], [true, false]);
        }
        assert!(links("2", "") && links("1", "sm_100") && links("1", "newer driver"));
        // Not even root can write inside a file.
        assert!((0..2).all(|_| has_linked(start(entry, "1", ""))));
        Ok(())
    });
}

#[test]
fn a_foreign_kernel_takes_bare_pointers_and_is_ordered() {
    with_driver(CUDA, "foreign", || {
        let (dev, grid) = (Device::best()?, Grid::new(1, 1));
        let (first, second) = (dev.stream()?, dev.stream()?);
        let (from, mut middle, mut to) = (dev.upload(&[1u8, 2, 3])?, dev.zeros::<u8>(3)?, [0u8; 3]);
        // SAFETY: the fake driver reads text, and takes these parameters.
        unsafe {
            let copy = ForeignKernel::load(&dev, "text", "copy")?;
            copy.call().value(7u8).read(&from).value(2i32).write(&mut middle).launch(&first, grid)?;
            copy.call().value(7u8).read(&middle).value(3i32).write(&mut to).launch(&second, grid)?;
            assert_eq!(to, [1, 2, 0]);
            let call = ForeignKernel::load(&dev, "shared", "copy")?.call().shared_memory(99);
            call.value(7u8).read(&from).value(1i32).write(&mut to).launch(&dev, grid)?;
            assert_eq!(to, [99, 2, 0]);

            assert_fails(copy.call().launch(&Device::cpu(), grid), "this kernel belongs to Fake (cuda:0)");
            assert_fails(ForeignKernel::load(&dev, "other", "cpy"), "the module has no kernel \"cpy\"");
            assert_fails(ForeignKernel::load(&dev, b"too new\0\xff", "copy"), "could not load kernel `copy`");
            assert_fails(ForeignKernel::load(&Device::cpu(), "text", "copy"), "only an NVIDIA GPU can load PTX");
        }
        Ok(())
    });
}
