//! Tells one build of the compiler from another, by the contents of the file that it was linked into.
//!
//! That file, the macros' shared library, has the code of every crate that the compiler is built from. Only LLVM is
//! outside it.

use std::{
    ffi::{CStr, OsStr},
    fs::{self, File},
    mem::MaybeUninit,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use elf::{ElfStream, endian::AnyEndian, note::Note};

use super::digest;

/// Hashes the running compiler. The result is `None` if its file cannot be read.
pub(super) fn of_this_compiler() -> Option<u128> {
    Some(digest(&(of_file(&own_file()?)?, inkwell::support::get_llvm_version())))
}

/// Hashes an ELF file. Most linkers have done that already, which spares each run of rustc tens of megabytes.
fn of_file(path: &Path) -> Option<u128> {
    build_id(path).or_else(|| fs::read(path).ok()).map(|bytes| digest(&bytes))
}

fn build_id(path: &Path) -> Option<Vec<u8>> {
    let mut file = ElfStream::<AnyEndian, _>::open_stream(File::open(path).ok()?).ok()?;
    let section = *file.section_header_by_name(".note.gnu.build-id").ok()??;
    file.section_data_as_notes(&section).ok()?.find_map(|note| match note {
        Note::GnuBuildId(id) => Some(id.0.to_vec()),
        _ => None,
    })
}

/// Asks the loader which file this very function came from.
fn own_file() -> Option<PathBuf> {
    let mut found = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills `found` unless it returns 0. The name is a C string that lasts while the file is loaded.
    let name = unsafe {
        (libc::dladdr(own_file as *const _, found.as_mut_ptr()) != 0).then_some(())?;
        CStr::from_ptr(found.assume_init().dli_fname.as_ref()?)
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

#[cfg(test)]
mod tests {
    use std::{env, process::Command};

    use super::*;

    #[test]
    fn the_running_compiler_has_one() {
        assert_eq!(of_file(&own_file().unwrap()), of_file(&env::current_exe().unwrap()));
        assert!(of_this_compiler().is_some());
    }

    #[test]
    fn it_follows_an_edit_of_a_dependency_and_not_the_time_of_the_build() {
        let folder = tempfile::tempdir().unwrap();
        let rustc = |name: &str, source: &str, arguments: &[&str]| {
            fs::write(folder.path().join(name), source).unwrap();
            let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
            rustc.args([name, "--edition=2021", "-Cprefer-dynamic", "--out-dir"]).arg(folder.path());
            assert!(rustc.args(arguments).current_dir(&folder).status().unwrap().success());
        };
        for style in ["sha1", "none"] {
            let [first, edited, restored] = [1, 2, 1].map(|number| {
                rustc("far.rs", &format!("pub fn number() -> u32 {{ {number} }}"), &["--crate-type=rlib"]);
                let (source, link) =
                    ("pub fn get() -> u32 { far::number() }", format!("-Clink-arg=-Wl,--build-id={style}"));
                rustc("near.rs", source, &["--crate-type=dylib", "--extern=far=libfar.rlib", &link]);
                let library = folder.path().join("libnear.so");
                assert_eq!(build_id(&library).is_some(), style != "none");
                of_file(&library).unwrap()
            });
            assert!(first != edited && first == restored, "{style}");
        }
    }

    #[test]
    fn it_is_what_keys_the_cache() {
        let contents = of_file(&env::current_exe().unwrap()).unwrap();
        let expected = digest(&(contents, inkwell::support::get_llvm_version()));
        assert_eq!(crate::cache::Cache::of_this_build().compiler, Some(expected));
    }
}
