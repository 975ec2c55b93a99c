//! The look-up, on made-up machines.

use tempfile::TempDir;

use super::*;
use crate::{Header, Library};

const PTXAS: Component = Component::Program(Program::Ptxas);
const NVVM: Component = Component::Library(Library::Nvvm);
const CUBLAS: Component = Component::Library(Library::Cublas);
const CUB: Component = Component::Header(Header::Cub);

struct Machine(TempDir);

impl Machine {
    fn with(files: &[&str]) -> Self {
        let machine = Self(tempfile::Builder::new().prefix("a [café] *").tempdir().unwrap());
        files.iter().for_each(|file| machine.write(file, ""));
        machine
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(file)
    }

    fn write(&self, file: &str, text: &str) {
        let file = self.path(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        // By another process: a file that we have open for writing, as a forked test may, cannot be run.
        let script = r#"printf %s "$1" > "$0" && chmod +x "$0""#;
        assert!(Command::new("sh").args(["-c", script]).arg(file).arg(text).status().unwrap().success());
    }

    fn search(&self, variables: &[(&str, &str)]) -> Search {
        let variables = variables.iter().map(|(name, folder)| (name.into(), self.path(folder).into()));
        Search::new(variables.collect(), self.path(""))
    }

    /// Checks that the files are found in this order, by removing each in turn.
    #[track_caller]
    fn check_order(&self, component: Component, variables: &[(&str, &str)], files: &[&str]) {
        files.iter().for_each(|file| self.write(file, ""));
        for file in files {
            assert_eq!(self.search(variables).find(component), Some(self.path(file)));
            fs::remove_file(self.path(file)).unwrap();
        }
        assert_eq!(self.search(variables).find(component), None);
    }
}

#[test]
fn programs_are_found_in_the_documented_order() {
    let machine = Machine::with(&[]);
    machine.write("path/python3", &format!("#!/bin/sh\necho; echo '{}'", machine.path("pyenv").display()));
    let variables = [
        ("CUDA_HOME", "first"),
        ("CUDA_PATH", "second"),
        ("CUDA_ROOT", "third"),
        ("PATH", "path"),
        ("CONDA_PREFIX", "conda"),
        ("PYTHONPATH", "target"),
        ("VIRTUAL_ENV", "venv"),
        ("HOME", "home"),
    ];
    let files = [
        "first/bin/ptxas",
        "second/bin/ptxas",
        "third/bin/ptxas",
        "path/ptxas",
        "conda/bin/ptxas",
        "target/nvidia/cu13/bin/ptxas",
        "target/nvidia/cuda_nvcc/bin/ptxas",
        "venv/lib/python3.12/site-packages/nvidia/cu13/bin/ptxas",
        "conda/lib/python3.9/site-packages/nvidia/cuda_nvcc/bin/ptxas",
        "pyenv/nvidia/cu13/bin/ptxas",
        "home/.local/lib/python3.12/site-packages/nvidia/cu13/bin/ptxas",
        "usr/local/lib/python3.11/dist-packages/nvidia/cu13/bin/ptxas",
        "usr/local/cuda/bin/ptxas",
        "usr/local/cuda-12.10/bin/ptxas",
        "usr/local/cuda-12.9/bin/ptxas",
        "opt/cuda/bin/ptxas",
    ];
    machine.check_order(PTXAS, &variables, &files);
}

#[test]
fn libraries_are_found_in_the_documented_order() {
    let machine =
        Machine::with(&["toolkit/bin/nvcc", "toolkit/lib64/libcublasLt.so", "toolkit/lib64/stubs/libcublas.so"]);
    machine.write("lib32/libcublas.so.12", "");
    let line = |tag, file| format!("echo '\tlibcublas.so.12 ({tag}) => {}'\n", machine.path(file).display());
    let cache = line("libc6", "lib32/libcublas.so.12") + &line("libc6,x86-64", "cached/libcublas.so.12");
    machine.write("sbin/ldconfig", &format!("#!/bin/sh\n{cache}"));
    let variables = [
        ("CUDA_HOME", "named"),
        ("LD_LIBRARY_PATH", "listed"),
        ("PATH", "toolkit/bin"),
        ("CONDA_PREFIX", "conda"),
        ("PYTHONPATH", "site"),
    ];
    let files = [
        "named/lib64/libcublas.so",
        "named/lib64/libcublas.so.12",
        "named/lib64/libcublas.so.9",
        "listed/libcublas.so.13",
        "toolkit/lib64/libcublas.so.13",
        &format!("conda/targets/{ARCH}-linux/lib/libcublas.so.13"),
        "site/nvidia/cu13/lib/libcublas.so.13",
        "site/nvidia/cublas/lib/libcublas.so.12",
        "cached/libcublas.so.12",
    ];
    machine.check_order(CUBLAS, &variables, &files);
}

#[test]
fn each_layout_is_known() {
    let (machine, variables) = (Machine::with(&[]), [("CONDA_PREFIX", "conda"), ("PYTHONPATH", "site")]);
    let check = |component, files: &[&str]| machine.check_order(component, &variables, files);
    check(NVVM, &["site/nvidia/cu13/lib/libnvvm.so.4", "site/nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so"]);
    check(Component::Libdevice, &["conda/nvvm/libdevice/libdevice.10.bc"]);
    check(Component::Library(Library::Cupti), &["usr/local/cuda/extras/CUPTI/lib64/libcupti.so"]);
    check(Component::Library(Library::Cutensor), &["site/cutensor/lib/libcutensor.so.2"]);
    let conda = format!("conda/targets/{ARCH}-linux/include/cccl/cub/version.cuh");
    check(CUB, &[&conda, "site/nvidia/cuda_cccl/include/cub/version.cuh", "usr/include/cub/version.cuh"]);
    let hip = ["rocm/lib/libamdhip64.so.6", "hip/lib/libamdhip64.so", "opt/rocm/lib/libamdhip64.so"];
    machine.check_order(Component::Library(Library::Hip), &[("ROCM_PATH", "rocm"), ("HIP_PATH", "hip")], &hip);
}

#[test]
fn the_driver_is_never_a_toolkits() {
    let machine = Machine::with(&["named/lib64/libcuda.so"]);
    let variables = [("CUDA_HOME", "named"), ("LD_LIBRARY_PATH", "listed")];
    machine.check_order(Component::Library(Library::Driver), &variables, &["listed/libcuda.so.1"]);
}

#[test]
fn roots_are_listed_once_and_only_if_they_hold_something() {
    let machine = Machine::with(&["usr/local/cuda/bin/nvcc", "conda/bin/python", "site/nvidia/nccl/lib/libnccl.so.2"]);
    let variables =
        [("CUDA_HOME", "typo"), ("PATH", "usr/local/cuda/bin"), ("CONDA_PREFIX", "conda"), ("PYTHONPATH", "site")];
    let expected = [("typo", "CUDA_HOME"), ("usr/local/cuda", "PATH"), ("site/nvidia/nccl", "Python")];
    let expected = expected.map(|(path, origin)| Root { path: machine.path(path), origin });
    assert_eq!(machine.search(&variables).installations(Platform::Cuda), expected);
    assert_eq!(machine.search(&variables).installations(Platform::Rocm), []);
}
