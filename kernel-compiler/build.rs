//! Links the libLLVM that rustc itself runs on, so that users install nothing, and gives each build an empty cache.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

/// The first release with every C function that the back end calls.
const OLDEST_LLVM: u32 = 22;

fn main() {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    start_cache();
    println!("cargo::rustc-env=KERNEL_LLD={}", rust_lld().as_deref().unwrap_or(Path::new("ld.lld")).display());

    let Some(library) = rustc_llvm().or_else(system_llvm) else {
        println!(
            "cargo::error=#[kernel] compiles with the shared LLVM library that comes with rustc, but this toolchain \
             has none of version {OLDEST_LLVM} or later. Use a Linux toolchain from https://rustup.rs, or install \
             LLVM {OLDEST_LLVM} or later and set LLVM_CONFIG to the path of its `llvm-config`."
        );
        return;
    };
    let (folder, name) = (library.parent().expect("it is a file"), library.file_name().expect("it is a file"));
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-lib=dylib:+verbatim={}", name.display());
    // Inside rustc the library is loaded already. This package's tests have to find it themselves.
    println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.display());
}

/// Empties the cache only to save space: each key has the compiler's own hash, so an earlier build's entries never match.
fn start_cache() {
    let cache = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("cache");
    let _ = fs::remove_dir_all(&cache);
    let _ = fs::create_dir(&cache);
}

/// The library in rustc's sysroot, or else the one that a distribution's rustc links.
fn rustc_llvm() -> Option<PathBuf> {
    let rustc = env::var("RUSTC").ok()?;
    let about = output(&rustc, &["-vV"])?;
    is_recent(about.split_once("LLVM version: ")?.1).then_some(())?;

    let sysroot = PathBuf::from(output(&rustc, &["--print", "sysroot"])?);
    let files = fs::read_dir(sysroot.join("lib")).into_iter().flatten().flatten().map(|entry| entry.path());
    // A sysroot such as /usr may hold other LLVMs too, and only Rust's own builds have "rust" in their names.
    let bundled = files.filter(|file| is_llvm(file) && file_name(file).contains("rust")).max();
    bundled.or_else(|| {
        let linked = output("ldd", &[sysroot.join("bin/rustc").to_str()?])?;
        linked.split_whitespace().map(PathBuf::from).find(|file| file.is_absolute() && is_llvm(file))
    })
}

/// The linker for AMD's code objects. A distribution's toolchain may have none.
fn rust_lld() -> Option<PathBuf> {
    let libraries = output(&env::var("RUSTC").ok()?, &["--print", "target-libdir"])?;
    Some(Path::new(&libraries).with_file_name("bin/rust-lld")).filter(|linker| linker.is_file())
}

fn system_llvm() -> Option<PathBuf> {
    let config = env::var("LLVM_CONFIG").unwrap_or_else(|_| "llvm-config".into());
    is_recent(&output(&config, &["--version"])?).then_some(())?;
    output(&config, &["--link-shared", "--libfiles"]).map(PathBuf::from).filter(|file| is_llvm(file))
}

fn is_recent(version: &str) -> bool {
    version.split('.').next().and_then(|major| major.parse::<u32>().ok()).is_some_and(|major| major >= OLDEST_LLVM)
}

fn is_llvm(file: &Path) -> bool {
    file_name(file).starts_with("libLLVM") && file.is_file()
}

fn file_name(file: &Path) -> &str {
    file.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn output(program: &str, args: &[&str]) -> Option<String> {
    let output = Command::new(program).args(args).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
