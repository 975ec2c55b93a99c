//! The rivals: a `.cu` file that nvcc makes a shared library of.

use std::{ffi::c_int, fs};

use kernel_tools::Program;

use super::{Family, Result, baseline::Memory};

/// A rival's entry point, `extern "C" int name(void* scratch, size_t& bytes, const uint64_t* args)`, which returns a
/// `cudaError_t`. As in CUB, a null `scratch` only asks how many bytes it needs.
type Rival = unsafe extern "C" fn(u64, &mut usize, *const u64) -> c_int;

/// A loaded library of rivals. It shares the GPU's primary context, and that context's default stream, with the
/// runtime.
pub(crate) struct Library(libloading::Library);

impl Library {
    pub(crate) fn compile(family: &Family, (major, minor): (i32, i32)) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("rivals.cu"), family.source)?;
        let arch = format!("-gencode=arch=compute_{major}{minor},code=sm_{major}{minor}");
        let args = ["-O3", "-std=c++17", &arch, "-shared", "-Xcompiler=-fPIC", "rivals.cu", "-o", "rivals.so"];
        // nvcc looks for its libraries in `lib64`, but PyPI's has them in `lib`.
        let libraries = Program::Nvcc.find()?.with_file_name("../lib");
        let mut nvcc = Program::Nvcc.command()?;
        if !nvcc.args(args).arg("-L").arg(libraries).args(family.flags).current_dir(&folder).status()?.success() {
            return Err("nvcc could not compile the rivals".into());
        }
        // SAFETY: its initialisers only register its kernels.
        Ok(Self(unsafe { libloading::Library::new(folder.path().join("rivals.so"))? }))
    }

    /// Returns a closure that launches a rival with `args`, its addresses and numbers. Its scratch memory is allocated
    /// once, here.
    pub(crate) fn launcher<const N: usize>(
        &self,
        name: &str,
        args: [u64; N],
    ) -> Result<impl FnMut() -> Result<()> + use<'_, N>> {
        // SAFETY: every function that the `.cu` files export has this signature.
        let rival = unsafe { self.0.get::<Rival>(name.as_bytes())? };
        // SAFETY: each case passes what its rival expects, and keeps that memory alive.
        let call = move |scratch, bytes: &mut usize| match unsafe { rival(scratch, bytes, args.as_ptr()) } {
            0 => Result::Ok(()),
            code => Err(format!("the rival failed with CUDA's error {code}").into()),
        };
        let mut bytes = 0;
        call(0, &mut bytes)?;
        let scratch = Memory::<u8>::zeros(bytes.max(1))?;
        Ok(move || call(scratch.address(), &mut bytes))
    }
}
