//! Crates of a user's, outside the workspace.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// The lines that make a crate a workspace's root. With this profile, the tests of `cargo-kernel` build the same
/// dependencies.
pub(crate) const ROOT: &str =
    "workspace = {}\nprofile.dev.debug = false\nprofile.dev.package.'*'.incremental = false\n";

/// Returns the target folder of these crates, which is also where `cargo kernel` builds in its own tests.
pub(crate) fn target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("users' tärget/kernel")
}

pub(crate) fn write_crate(folder: &Path, file: &str, source: &str, more_manifest: &str) {
    let name = folder.file_name().unwrap();
    let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../kernel-runtime");
    let manifest = format!(
        "package = {{ name = {name:?}, edition = '2024' }}\ndependencies.kernel-runtime.path = {runtime:?}\n{more_manifest}"
    );
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src").join(file), source).unwrap();
}

/// Runs the crate, and returns what it prints, or else cargo's errors.
pub(crate) fn run(folder: &Path, options: &[&str], architectures: &str) -> Result<String, String> {
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--quiet"]).args(options).env("CARGO_TARGET_DIR", target()).env("KERNEL_ARCH", architectures);
    let output = cargo.current_dir(folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}
