//! Asking each component for its version, in the way that its own header declares.

use std::{
    env,
    ffi::{CStr, c_char, c_int, c_uint},
    fs,
    mem::ManuallyDrop,
    path::{Path, PathBuf},
    process::Command,
};

use libloading::os::unix::{Library as Loaded, RTLD_LAZY};

use crate::{
    Component, Error, Header, Library, MissingFunction, Program, Result,
    component::loader_message,
    function_table,
    isolate::isolate,
    process::{self, PATIENCE},
};

impl Component {
    /// The version of the copy at this path. Libdevice and cudadevrt have none.
    ///
    /// # Errors
    /// If it is damaged, fails, crashes or hangs. None of that harms this process.
    pub fn version(self, path: &Path) -> Result<Option<String>> {
        let read = || fs::read(path).map_err(|error| Error::failed(path, error));
        let version = match self {
            Self::Program(program) => {
                of_program(program, &process::ask(Command::new(path).arg("--version"), PATIENCE)?.stdout)
            }
            Self::Library(library) => Some(of_library(library, path)?),
            Self::Header(header) => of_header(header, &String::from_utf8_lossy(&read()?)),
            Self::Libdevice if read()?.starts_with(b"BC\xc0\xde") => return Ok(None),
            Self::Libdevice => return Err(Error::failed(path, "it is not LLVM bitcode")),
            Self::DeviceRuntime if read()?.starts_with(b"!<arch>") => return Ok(None),
            Self::DeviceRuntime => return Err(Error::failed(path, "it is not an archive")),
        };
        version.map(Some).ok_or_else(|| Error::failed(path, "it does not give its version"))
    }
}

/// Gives what `rustc -vV` prints, for the compiler that cargo would run here.
///
/// # Errors
/// If there is none, or it fails or hangs.
pub fn describe_rustc() -> Result<String> {
    ask_rustc("-vV")
}

/// The path and the version of that compiler's `rust-lld`, which links AMD's code objects.
///
/// # Errors
/// If either is missing, fails or hangs.
pub fn describe_linker() -> Result<(PathBuf, String)> {
    let path = Path::new(ask_rustc("--print=target-libdir")?.trim_end()).with_file_name("bin/rust-lld");
    let about = process::ask(Command::new(&path).args(["-flavor", "gnu", "--version"]), PATIENCE)?.stdout;
    match about.split_once("LLD ").and_then(|(_, rest)| rest.split_whitespace().next()) {
        Some(version) => Ok((path, version.to_owned())),
        None => Err(Error::failed(path, "it does not give its version")),
    }
}

fn ask_rustc(question: &str) -> Result<String> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    Ok(process::ask(rustc.arg(question).env("RUSTUP_AUTO_INSTALL", "0"), PATIENCE)?.stdout)
}

fn of_program(program: Program, output: &str) -> Option<String> {
    let before = match program {
        Program::Nvcc | Program::Ptxas | Program::Nvlink | Program::Nvdisasm => ", V",
        Program::Hipcc => "HIP version: ",
    };
    output.split_once(before)?.1.split_whitespace().next().map(str::to_owned)
}

fn of_header(header: Header, text: &str) -> Option<String> {
    let definition = match header {
        Header::Cub => "#define CUB_VERSION ",
        Header::Thrust => "#define THRUST_VERSION ",
    };
    Some(decode(text.split_once(definition)?.1.split_whitespace().next()?.parse().ok()?, 100_000, 100))
}

fn of_library(library: Library, path: &Path) -> Result<String> {
    let ask = |loaded: Loaded| {
        // As in `Library::load`, it is never unloaded.
        let loaded = ManuallyDrop::new(loaded.into());
        // SAFETY: the file has this library's name, so its functions are what the library's header says.
        unsafe { ask(library, &loaded) }
    };
    // One that is in use has proved itself, and a driver that has started does not work in a copy of the process.
    // SAFETY: nothing is loaded.
    match unsafe { Loaded::open(Some(path), libc::RTLD_NOLOAD | RTLD_LAZY) } {
        Ok(loaded) => ask(loaded).map_err(|reason| Error::failed(path, reason)),
        // SAFETY: the process is one that nothing depends on.
        Err(_) => isolate(path, || ask(unsafe { Loaded::new(path) }.map_err(|error| loader_message(&error))?)),
    }
}

/// # Safety
/// `loaded` must be that library.
unsafe fn ask(library: Library, loaded: &libloading::Library) -> Result<String, String> {
    type GetNumber = unsafe extern "C" fn(&mut c_uint) -> c_int;
    type GetPair = unsafe extern "C" fn(&mut c_uint, &mut c_uint) -> c_int;
    type GetProperty = unsafe extern "C" fn(c_int, &mut c_int) -> c_int;

    let number = |name| {
        let mut number = 0;
        // SAFETY: the caller's promise, and the call writes only the number.
        check(name, unsafe { function::<GetNumber>(loaded, name)?(&mut number) })?;
        Ok::<_, String>(u64::from(number))
    };
    let pair = |name| {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the caller's promise, and the call writes only the two numbers.
        check(name, unsafe { function::<GetPair>(loaded, name)?(&mut major, &mut minor) })?;
        Ok(format!("{major}.{minor}"))
    };
    let properties = |name| {
        // In the order of `libraryPropertyType`.
        let mut parts = [0; 3];
        for (property, part) in (0..).zip(&mut parts) {
            // SAFETY: the caller's promise, and the call writes only the part.
            check(name, unsafe { function::<GetProperty>(loaded, name)?(property, part) })?;
        }
        Ok(parts.map(|part| part.to_string()).join("."))
    };
    let cuda = |number: u64| format!("{}.{}", number / 1000, number % 1000 / 10);
    match library {
        Library::Driver => number("cuDriverGetVersion").map(cuda),
        Library::Runtime => number("cudaRuntimeGetVersion").map(cuda),
        Library::Nvvm => pair("nvvmVersion"),
        Library::Nvrtc => pair("nvrtcVersion"),
        Library::NvJitLink => pair("nvJitLinkVersion"),
        Library::Cublas => properties("cublasGetProperty"),
        Library::Cufft => properties("cufftGetProperty"),
        Library::Curand => properties("curandGetProperty"),
        Library::Cusolver => properties("cusolverGetProperty"),
        Library::Cusparse => properties("cusparseGetProperty"),
        Library::CusparseLt => properties("cusparseLtGetProperty"),
        // Before CUDA 13 it was a plain count.
        Library::Cupti => {
            number("cuptiGetVersion").map(|it| if it < 10_000 { it.to_string() } else { decode(it, 10_000, 100) })
        }
        // Up to 2.8, the minor version had one digit.
        Library::Nccl => number("ncclGetVersion").map(|it| decode(it, if it < 10_000 { 1000 } else { 10_000 }, 100)),
        Library::Hip => number("hipRuntimeGetVersion").map(|it| decode(it, 10_000_000, 100_000)),
        Library::Cutensor => {
            // SAFETY: the caller's promise.
            let number = unsafe { function::<unsafe extern "C" fn() -> usize>(loaded, "cutensorGetVersion")?() };
            Ok(decode(number as u64, 10_000, 100))
        }
        Library::Nvml => {
            let (nvml, mut text) = (Nvml::load(loaded).map_err(|missing| missing.to_string())?, [0u8; 80]);
            // SAFETY: the caller's promise, and the text has the room that it is said to have.
            unsafe {
                check("nvmlInit_v2", nvml.nvmlInit_v2())?;
                check("nvmlSystemGetDriverVersion", nvml.nvmlSystemGetDriverVersion(text.as_mut_ptr().cast(), 80))?;
                check("nvmlShutdown", nvml.nvmlShutdown())?;
            }
            Ok(CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned())
        }
    }
}

function_table! {
    /// The part of `nvml.h` that gives the driver's release.
    struct Nvml {
        fn nvmlInit_v2() -> c_int;
        fn nvmlSystemGetDriverVersion(text: *mut c_char, size: c_uint) -> c_int;
        fn nvmlShutdown() -> c_int;
    }
}

/// Looks up a function whose name differs from one library to the next.
///
/// # Safety
/// `F` must be the function's type.
unsafe fn function<F: Copy>(loaded: &libloading::Library, name: &'static str) -> Result<F, String> {
    // SAFETY: the caller's promise.
    unsafe { loaded.get::<F>(name) }.map(|symbol| *symbol).map_err(|_| MissingFunction(name).to_string())
}

/// Turns the status that a function returned into a result. Zero is success.
fn check(function: &str, status: c_int) -> Result<(), String> {
    if status == 0 { Ok(()) } else { Err(format!("{function} returned error {status}")) }
}

/// Formats a version number that is `major * major_unit + minor * minor_unit + patch`.
fn decode(number: u64, major_unit: u64, minor_unit: u64) -> String {
    format!("{}.{}.{}", number / major_unit, number % major_unit / minor_unit, number % minor_unit)
}
