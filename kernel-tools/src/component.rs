//! The catalogue of what can be looked up: each thing's name, its file and where to get it.

use std::{fmt, path::PathBuf, process::Command};

use crate::{Error, Result, search};

/// A vendor's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Program {
    /// NVIDIA's CUDA C++ compiler.
    Nvcc,
    /// Assembles PTX into a cubin.
    Ptxas,
    /// Links relocatable cubins into one that can be loaded.
    Nvlink,
    /// Disassembles a cubin.
    Nvdisasm,
    /// AMD's HIP compiler.
    Hipcc,
}

/// A vendor's shared library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Library {
    /// The driver's management library, which `nvidia-smi` asks. Its version is the driver's release.
    Nvml,
    /// The CUDA driver.
    Driver,
    /// The CUDA runtime.
    Runtime,
    /// NVIDIA's compiler from NVVM IR to PTX.
    Nvvm,
    /// Compiles CUDA C++ at run time.
    Nvrtc,
    /// Links device code at run time.
    NvJitLink,
    /// The profilers' interface.
    Cupti,
    /// cuBLAS, for dense linear algebra.
    Cublas,
    /// cuFFT, for Fourier transforms.
    Cufft,
    /// cuRAND, for random numbers.
    Curand,
    /// Factorisations and solvers.
    Cusolver,
    /// cuSPARSE, for sparse linear algebra.
    Cusparse,
    /// Products of matrices with structured sparsity.
    CusparseLt,
    /// NCCL, for communication between GPUs.
    Nccl,
    /// cuTENSOR, for tensor contractions.
    Cutensor,
    /// AMD's HIP runtime.
    Hip,
}

/// A library of C++ headers, which is found by the header that holds its version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Header {
    /// CUB, whose version is in `cub/version.cuh`.
    Cub,
    /// Thrust, whose version is in `thrust/version.h`.
    Thrust,
}

/// A program, a library or another file that can be looked up. It displays as its vendor spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Component {
    /// A program.
    Program(Program),
    /// A shared library.
    Library(Library),
    /// A header.
    Header(Header),
    /// NVIDIA's mathematical functions, as LLVM bitcode.
    Libdevice,
    /// The part of the CUDA runtime that device code calls, as an archive.
    DeviceRuntime,
}

/// The way in which a component is distributed. The texts are the names of PyPI's packages.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Driver,
    Toolkit(&'static str),
    /// NVIDIA distributes the component, but not in the toolkit.
    Separate(&'static str),
    Rocm,
}

pub(crate) struct Entry {
    name: &'static str,
    /// A library's may be followed by a version.
    pub(crate) file: &'static str,
    pub(crate) source: Source,
}

impl Component {
    /// Every component, in the order of a report.
    pub const ALL: &[Self] = &[
        Self::Program(Program::Nvcc),
        Self::Program(Program::Ptxas),
        Self::Program(Program::Nvlink),
        Self::Program(Program::Nvdisasm),
        Self::Program(Program::Hipcc),
        Self::Library(Library::Nvml),
        Self::Library(Library::Driver),
        Self::Library(Library::Runtime),
        Self::DeviceRuntime,
        Self::Library(Library::Nvvm),
        Self::Libdevice,
        Self::Library(Library::Nvrtc),
        Self::Library(Library::NvJitLink),
        Self::Library(Library::Cupti),
        Self::Library(Library::Cublas),
        Self::Library(Library::Cufft),
        Self::Library(Library::Curand),
        Self::Library(Library::Cusolver),
        Self::Library(Library::Cusparse),
        Self::Library(Library::CusparseLt),
        Self::Library(Library::Nccl),
        Self::Library(Library::Cutensor),
        Self::Library(Library::Hip),
        Self::Header(Header::Cub),
        Self::Header(Header::Thrust),
    ];

    /// Finds the component's file, in the first place that has one.
    ///
    /// # Errors
    /// If no place has. The error says how to get it.
    pub fn find(self) -> Result<PathBuf> {
        search::current().find(self).ok_or(Error::Missing(self))
    }

    /// Gives advice on how to install the component.
    pub fn how_to_get(self) -> String {
        match self.entry().source {
            Source::Driver => "install NVIDIA's driver".into(),
            Source::Toolkit(package) => format!("run `pip install {package}`, or set CUDA_HOME to a CUDA toolkit"),
            Source::Separate(package) => format!("run `pip install {package}`, or add its folder to LD_LIBRARY_PATH"),
            Source::Rocm => "install ROCm, or set ROCM_PATH to it".into(),
        }
    }

    pub(crate) fn entry(self) -> Entry {
        use Source::*;
        let (name, file, source) = match self {
            Self::Program(Program::Nvcc) => ("nvcc", "nvcc", Toolkit("nvidia-cuda-nvcc")),
            Self::Program(Program::Ptxas) => ("ptxas", "ptxas", Toolkit("nvidia-cuda-nvcc")),
            Self::Program(Program::Nvlink) => ("nvlink", "nvlink", Toolkit("nvidia-cuda-nvcc")),
            Self::Program(Program::Nvdisasm) => ("nvdisasm", "nvdisasm", Toolkit("nvidia-cuda-nvdisasm")),
            Self::Program(Program::Hipcc) => ("hipcc", "hipcc", Rocm),
            Self::Library(Library::Nvml) => ("NVIDIA driver", "libnvidia-ml.so", Driver),
            Self::Library(Library::Driver) => ("CUDA driver", "libcuda.so", Driver),
            Self::Library(Library::Runtime) => ("CUDA runtime", "libcudart.so", Toolkit("nvidia-cuda-runtime")),
            Self::Library(Library::Nvvm) => ("libNVVM", "libnvvm.so", Toolkit("nvidia-nvvm")),
            Self::Library(Library::Nvrtc) => ("NVRTC", "libnvrtc.so", Toolkit("nvidia-cuda-nvrtc")),
            Self::Library(Library::NvJitLink) => ("nvJitLink", "libnvJitLink.so", Toolkit("nvidia-nvjitlink")),
            Self::Library(Library::Cupti) => ("CUPTI", "libcupti.so", Toolkit("nvidia-cuda-cupti")),
            Self::Library(Library::Cublas) => ("cuBLAS", "libcublas.so", Toolkit("nvidia-cublas")),
            Self::Library(Library::Cufft) => ("cuFFT", "libcufft.so", Toolkit("nvidia-cufft")),
            Self::Library(Library::Curand) => ("cuRAND", "libcurand.so", Toolkit("nvidia-curand")),
            Self::Library(Library::Cusolver) => ("cuSOLVER", "libcusolver.so", Toolkit("nvidia-cusolver")),
            Self::Library(Library::Cusparse) => ("cuSPARSE", "libcusparse.so", Toolkit("nvidia-cusparse")),
            Self::Library(Library::CusparseLt) => {
                ("cuSPARSELt", "libcusparseLt.so", Separate("nvidia-cusparselt-cu13"))
            }
            Self::Library(Library::Nccl) => ("NCCL", "libnccl.so", Separate("nvidia-nccl-cu13")),
            Self::Library(Library::Cutensor) => ("cuTENSOR", "libcutensor.so", Separate("cutensor-cu13")),
            Self::Library(Library::Hip) => ("HIP runtime", "libamdhip64.so", Rocm),
            Self::Header(Header::Cub) => ("CUB", "cub/version.cuh", Toolkit("nvidia-cuda-cccl")),
            Self::Header(Header::Thrust) => ("Thrust", "thrust/version.h", Toolkit("nvidia-cuda-cccl")),
            Self::DeviceRuntime => ("cudadevrt", "libcudadevrt.a", Toolkit("nvidia-cuda-runtime")),
            Self::Libdevice => ("libdevice", "libdevice.10.bc", Toolkit("nvidia-nvvm")),
        };
        Entry { name, file, source }
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.entry().name)
    }
}

impl Program {
    /// Finds the program's file, as [`Component::find`] does.
    pub fn find(self) -> Result<PathBuf> {
        Component::Program(self).find()
    }

    /// Makes a command that runs the program, if it is found.
    pub fn command(self) -> Result<Command> {
        self.find().map(Command::new)
    }
}

impl Library {
    /// Finds the library's file, as [`Component::find`] does.
    pub fn find(self) -> Result<PathBuf> {
        Component::Library(self).find()
    }

    /// Finds the library and loads it for the rest of the process: these libraries do not all survive being unloaded.
    ///
    /// # Errors
    /// If it is missing, or the loader refuses it.
    pub fn load(self) -> Result<&'static libloading::Library> {
        let path = self.find()?;
        // SAFETY: the vendors' libraries ask nothing of a process that loads them.
        match unsafe { libloading::Library::new(&path) } {
            Ok(library) => Ok(Box::leak(Box::new(library))),
            Err(error) => Err(Error::failed(path, loader_message(&error))),
        }
    }
}

/// The loader's own words are the error's source.
pub(crate) fn loader_message(error: &libloading::Error) -> String {
    std::error::Error::source(error).unwrap_or(error).to_string()
}
