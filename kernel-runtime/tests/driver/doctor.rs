//! The report, on made-up installations, and against `nvidia-smi` where there is a GPU.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use kernel_runtime::{Device, doctor};
use test_support::{Need, has, skip};

use crate::{toolkit_with, with_machine, with_toolkit};

fn write(root: &Path, file: &str, contents: impl AsRef<[u8]>) {
    let file = root.join(file);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, contents).unwrap();
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Asserts that the report has each of these texts, whatever the spacing.
#[track_caller]
fn assert_reports(expected: &[&str]) {
    let report = doctor().to_string();
    let words = report.split_whitespace().collect::<Vec<_>>().join(" ");
    expected.iter().for_each(|it| assert!(words.contains(it), "{it:?} is not in\n{report}"));
}

#[test]
fn versions_and_devices_are_reported() {
    let install = || {
        let toolkit = toolkit_with(&[
            "libcudart.so.12",
            "libcublas.so.12",
            "libnvrtc.so",
            "libnccl.so.2",
            "libcutensor.so.2",
            "libnvidia-ml.so.1",
        ]);
        write(toolkit.path(), "bin/nvcc", "#!/bin/sh\necho 'Cuda compilation tools, release 12.8, V12.8.93'");
        write(toolkit.path(), "include/cub/version.cuh", "#define CUB_VERSION 200702 // a comment\r\n");
        write(toolkit.path(), "nvvm/libdevice/libdevice.10.bc", b"BC\xc0\xde");
        toolkit
    };
    with_machine("cuda hip", "", install, || {
        assert_reports(&[
            "rustc 1.",
            "bin/rust-lld",
            "(CUDA_HOME)",
            "nvcc 12.8.93",
            "NVIDIA driver 570.86.15",
            "CUDA driver 11.4",
            "CUDA runtime 12.8",
            "libdevice found",
            "NVRTC 12.8",
            "cuBLAS 12.8.4",
            "NCCL 2.27.5",
            "cuTENSOR 2.3.1",
            "HIP runtime 6.2.41133",
            "CUB 2.7.2",
            "cuda:0 Fake, sm_90, 1100 MiB installed, 1024 MiB usable, PCI 0000:10:00.0",
            "cuda:1 Fake, sm_90, 1024 MiB usable, PCI 0000:11:00.0",
            "hip:1 Fake, gfx942, 1024 MiB usable, PCI 0000:21:00.0",
        ]);
        Ok(())
    });
}

#[test]
fn what_is_broken_is_a_row() {
    let install = || {
        let toolkit = toolkit_with(&["libcufft.so", "libcurand.so", "libcusolver.so"]);
        let root = toolkit.path();
        write(root, "lib/libcublas.so", &fs::read(root.join("lib/libcufft.so")).unwrap()[..8192]);
        write(root, "lib/libnccl.so", "");
        write(root, "bin/nvcc", "#!/bin/sh\necho 'no licence' >&2; exit 3");
        write(root, "bin/ptxas", "#!/bin/sh\necho hello");
        write(root, "include/thrust/version.h", [0xff; 9]);
        write(root, "nvvm/libdevice/libdevice.10.bc", "");
        toolkit
    };
    with_toolkit("no device", install, || {
        assert_reports(&[
            "bin/nvcc exit status: 3 no licence",
            "bin/ptxas it does not give its version",
            "libcublas.so it ends a process that uses it",
            "libcufft.so cufftGetProperty returned error 4",
            "libcurand.so it ends a process that uses it",
            "libcusolver.so it has no function cusolverGetProperty",
            "NCCL broken",
            "Thrust broken",
            "libdevice broken",
            "none the CUDA driver sees no GPU",
            "none the HIP runtime sees no GPU",
        ]);
        Ok(())
    });
}

#[test]
fn a_broken_driver_is_a_row() {
    with_toolkit(
        "mismatch",
        || toolkit_with(&[]),
        || {
            assert_reports(&["none the CUDA driver failed to start"]);
            Ok(())
        },
    );
    let truncated = || {
        let toolkit = toolkit_with(&["whole"]);
        write(toolkit.path(), "lib/libcuda.so", &fs::read(toolkit.path().join("lib/whole")).unwrap()[..8192]);
        write(toolkit.path(), "lib/libamdhip64.so", "");
        toolkit
    };
    with_toolkit("truncated", truncated, || {
        assert_reports(&["CUDA driver broken", "none the CUDA driver is broken", "none the HIP runtime is broken"]);
        Ok(())
    });
}

#[test]
fn a_real_gpu_is_as_nvidia_smi_says() {
    let query = ["--query-gpu=name,compute_cap,memory.total,driver_version,pci.bus_id", "--format=csv,noheader"];
    if !has(Need::Gpu, "an NVIDIA GPU", Device::cuda(0).is_ok()) {
        return;
    }
    let Ok(output) = Command::new("nvidia-smi").args(query).output() else {
        return skip(Need::Cuda, "nvidia-smi");
    };
    let (report, theirs) = (doctor(), String::from_utf8(output.stdout).unwrap());
    let driver = report.libraries.iter().find(|row| row.name == "NVIDIA driver").unwrap();
    let doctor::Status::Found { version: Some(driver) } = &driver.status else { panic!("{report}") };
    let gpu = &report.devices[0];
    let (major, minor) = gpu.arch[3..].split_at(gpu.arch.len() - 4);
    let (memory, pci_id) = (gpu.installed_memory.unwrap() >> 20, gpu.pci_id.to_uppercase());
    let ours = format!("{}, {major}.{minor}, {memory} MiB, {driver}, {pci_id:0>16}", gpu.name);
    assert!(theirs.lines().any(|line| line == ours), "{ours}\n{theirs}");
}
