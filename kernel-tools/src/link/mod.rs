//! Joining a kernel to other device code: `nvcc` compiles that, nvJitLink optimises across it, and `nvlink` links it.

mod lto;
mod nvcc;
mod nvlink;

use std::{borrow::Cow, fs};

pub use self::{
    lto::{Optimised, optimise},
    nvcc::{NVCC_VARIABLES, Unit, compile},
    nvlink::link,
};
use crate::{Component, Error, Result};

/// A file of device code.
#[derive(Clone, Debug, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Input {
    /// The file's name in logs.
    pub name: Cow<'static, str>,
    /// The file's format.
    pub kind: Kind,
    /// The file's contents.
    pub bytes: Cow<'static, [u8]>,
}

/// The formats that NVIDIA's linkers read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Kind {
    /// PTX, as text.
    Ptx,
    /// Machine code for one architecture.
    Cubin,
    /// A container of the other device formats, for several architectures.
    Fatbin,
    /// A host's object file with a fatbin in it.
    Object,
    /// An archive of host object files.
    Archive,
    /// NVVM IR for link-time optimisation. Only [`optimise`] takes it.
    LtoIr,
}

impl Kind {
    /// Every format.
    pub const ALL: [Self; 6] = [Self::Ptx, Self::Cubin, Self::Fatbin, Self::Object, Self::Archive, Self::LtoIr];

    /// Gives the extension of this format's files, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Ptx => "ptx",
            Self::Cubin => "cubin",
            Self::Fatbin => "fatbin",
            Self::Object => "o",
            Self::Archive => "a",
            Self::LtoIr => "ltoir",
        }
    }
}

/// NVIDIA's switches for float arithmetic.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Math {
    /// Whether the compiler may fuse `a * b + c`.
    pub fma: bool,
    /// Whether `f32` arithmetic may take subnormals for zero.
    pub ftz: bool,
    /// Whether an `f32` division is correctly rounded.
    pub prec_div: bool,
    /// Whether an `f32` square root is correctly rounded.
    pub prec_sqrt: bool,
}

const UNRESOLVED: &str = "Undefined reference to '";

/// The reason why a linker gave up.
#[derive(Debug)]
pub struct Failure {
    /// The linker's log.
    pub log: String,
}

impl Failure {
    /// Makes a failure whose log also lists these symbols as unresolved.
    pub fn of_unresolved(names: &[&str], log: &str) -> Self {
        Self { log: names.iter().fold(log.to_owned(), |log, name| format!("{log}{UNRESOLVED}{name}'\n")) }
    }

    /// The symbols that nothing defines. The driver's linker words this as `nvlink` does.
    pub fn unresolved(&self) -> Vec<&str> {
        let rests = self.log.split(UNRESOLVED).skip(1);
        let mut names: Vec<_> = rests.filter_map(|rest| rest.split('\'').next()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

/// Whether cudadevrt may define this symbol.
pub fn is_of_device_runtime(symbol: &str) -> bool {
    symbol.trim_start_matches('_').starts_with("cuda")
}

/// Runs a linker on the files, and again with cudadevrt if it misses that. Nothing else can see into every format.
///
/// # Errors
/// If the linker cannot run or gives up, or cudadevrt is needed and missing.
pub fn resolve<T, E: From<Error>>(
    kernel: &str,
    files: &[Input],
    mut linker: impl FnMut(&[Input]) -> Result<Result<T, Failure>, E>,
) -> Result<T, E> {
    let outcome = match linker(files)? {
        Err(failure) if failure.unresolved().into_iter().any(is_of_device_runtime) => {
            let path = Component::DeviceRuntime.find()?;
            let bytes = fs::read(&path).map_err(|error| Error::failed(path, error))?.into();
            linker(&[files, &[Input { name: "libcudadevrt.a".into(), kind: Kind::Archive, bytes }]].concat())?
        }
        outcome => outcome,
    };
    outcome.map_err(|failure| Error::Link(kernel.to_owned(), failure).into())
}

/// A copy for NVIDIA's libraries, which read an ELF file's headers in place, and text up to a NUL.
pub fn aligned(bytes: &[u8]) -> Vec<u64> {
    let mut words = vec![0u64; bytes.len() / size_of::<u64>() + 1];
    // SAFETY: the words have room, and any bytes are a value of them.
    unsafe { words.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    words
}

/// The stem of a temporary file, by which a log's reader still knows this path. It means nothing to a shell.
fn plain_stem(path: &str) -> String {
    let stem = std::path::Path::new(path).file_stem().unwrap_or_default();
    stem.to_string_lossy().replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}
