//! Finds a library among those that the process has already loaded.

use std::{
    ffi::{CStr, OsStr, c_int, c_void},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// Gives the first loaded copy of the library with this name, such as `libnccl.so`.
pub(super) fn find(library: &str) -> Option<PathBuf> {
    loaded_files().into_iter().find(|file| is_copy_of(library, file))
}

/// A copy's name may end in a version. A Python wheel's may also have a hash, as in `libnccl-0a1b2c3d.so.2`.
fn is_copy_of(library: &str, file: &Path) -> bool {
    let Some((name, version)) = file.file_name().and_then(|name| name.to_str()?.split_once(".so")) else {
        return false;
    };
    let is_hash = |text: &str| text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut parts = name.split('-');
    parts.next() == library.strip_suffix(".so")
        && parts.all(is_hash)
        && version.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit())
}

/// Lists the shared objects in the order of their loading, by the names under which `dlopen` finds them again.
fn loaded_files() -> Vec<PathBuf> {
    unsafe extern "C" fn add(object: *mut libc::dl_phdr_info, _: usize, files: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and the pointer that it was given below.
        let (name, files) = unsafe { ((*object).dlpi_name, &mut *files.cast::<Vec<PathBuf>>()) };
        if !name.is_null() {
            // SAFETY: the name ends in a NUL, and lasts until this returns.
            files.push(OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()).into());
        }
        0
    }
    let mut files = Vec::<PathBuf>::new();
    // SAFETY: `add` takes this pointer, and only until the call returns.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut files).cast()) };
    files
}

#[test]
fn a_copy_may_have_a_version_and_a_hash() {
    let is_nccl = |file| is_copy_of("libnccl.so", Path::new(file));
    assert!(["libnccl.so", "/a/libnccl.so.2.27.5", "/a/libnccl-0a1b2c3d.so.2"].into_iter().all(is_nccl));
    assert!(!["", "/a/libnccl-net.so", "/libnccl.so/a.so", "libncclx.so.2", "libnccl.so.old"].into_iter().any(is_nccl));
}
