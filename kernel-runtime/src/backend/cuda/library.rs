//! Loads the CUDA driver, and tells one that is absent from one that is broken.

use std::{error::Error as _, io, path::Path, sync::LazyLock};

use libloading::Library;

use crate::{Result, error::Cause};

const NAMES: &[&str] = if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };

/// A file that exists if NVIDIA's kernel module is loaded.
const CONTROL_FILE: &str = "/dev/nvidiactl";

/// The driver's library, which is never unloaded, or `None` if the machine has no driver.
static LIBRARY: LazyLock<Result<Option<Library>>> = LazyLock::new(|| load(NAMES, Path::new(CONTROL_FILE)));

/// Gives the driver, or `None` if the machine has none.
pub(super) fn get() -> Result<Option<&'static Library>> {
    LIBRARY.as_ref().map(Option::as_ref).map_err(Clone::clone)
}

fn load(names: &[&str], control_file: &Path) -> Result<Option<Library>> {
    let mut missing = None;
    for name in names {
        // SAFETY: the driver asks nothing of a process that loads it.
        let error = match unsafe { Library::new(*name) } {
            Ok(library) => return Ok(Some(library)),
            Err(error) => error,
        };
        // The loader's own words are the error's source.
        let reason = error.source().unwrap_or(&error).to_string();
        if !says_absent(name, &reason) {
            // The next name could be the toolkit's stub, which would hide this.
            return Err(Cause::DriverWillNotLoad { reason }.into());
        }
        missing = missing.or(Some(reason));
    }
    // With that file, the machine has a GPU and lacks only the library.
    match missing.filter(|_| control_file.exists()) {
        Some(reason) => Err(Cause::DriverWillNotLoad { reason }.into()),
        None => Ok(None),
    }
}

/// Tells whether the loader's message means that no library of this name was found. The loader has no error code for
/// that.
fn says_absent(name: &str, message: &str) -> bool {
    if !cfg!(target_os = "linux") {
        // Windows has one error for a missing library and a missing dependency, and macOS has no driver.
        return true;
    }
    // glibc's message starts with the file at fault, which is a whole path if that was found, and musl's names it
    // later.
    let Some(fault) = message.trim_start_matches("Error loading shared library ").strip_prefix(&format!("{name}: "))
    else {
        return message == "Dynamic loading not supported";
    };
    // A folder on the search path that cannot be read may hold nothing. The texts are in the locale's language.
    [libc::ENOENT, libc::EACCES, libc::ENOTDIR].into_iter().any(|code| {
        let text = io::Error::from_raw_os_error(code).to_string();
        fault.ends_with(text.split(" (os error").next().unwrap_or(&text))
    })
}

#[cfg(target_os = "linux")]
#[test]
fn only_a_library_that_was_not_found_is_absent() {
    for (message, is_absent) in [
        ("libcuda.so.1: cannot open shared object file: No such file or directory", true),
        ("Error loading shared library libcuda.so.1: No such file or directory", true),
        ("Dynamic loading not supported", true),
        ("libnvidia-other.so: cannot open shared object file: No such file or directory", false),
        ("libcuda.so.1: wrong ELF class: ELFCLASS32", false),
        ("/usr/lib/libcuda.so.1: file too short", false),
        ("/lib/libc.so.6: version `GLIBC_2.99' not found (required by /usr/lib/libcuda.so.1)", false),
    ] {
        assert_eq!(says_absent("libcuda.so.1", message), is_absent, "{message}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_missing_library_is_an_error_only_beside_the_kernel_module() {
    let (names, folder) = (["libcuda-that-is-missing.so.1"], tempfile::tempdir().unwrap());
    let control_file = folder.path().join("nvidiactl");
    assert!(load(&names, &control_file).unwrap().is_none());

    std::fs::write(&control_file, "").unwrap();
    let message = load(&names, &control_file).unwrap_err().to_string();
    assert!(message.contains("the CUDA driver cannot be loaded") && message.contains(names[0]), "{message}");
}
