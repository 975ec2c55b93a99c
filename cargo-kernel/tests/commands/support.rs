//! A user's workspace, and a way to run `cargo kernel` in it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::LazyLock,
};

/// The workspace's root. It stays under `target`, so that its build is warm the next time. Its first package is
/// `project/`, and each of the others belongs to one test.
pub(crate) static PROJECT: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("a user's prøject");
    let ours = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let manifest = |name: &str| {
        let runtime = ours.join("kernel-runtime");
        format!("[package]\nname = {name:?}\nedition = \"2024\"\n[dependencies]\nkernel-runtime.path = {runtime:?}\n")
    };
    let rest = "[features]\nextra = []\n[workspace]\nmembers = [\"edited\", \"broken\"]\n\
        [profile.dev]\ndebug = false\npackage.'*'.incremental = false\n";
    write(&root.join("Cargo.toml"), &(manifest("project") + rest));
    write(&root.join("src/lib.rs"), include_str!("project/lib.rs"));
    write(&root.join("src/helpers.rs"), &include_str!("project/helpers.rs").replace('\n', "\r\n"));
    write(&root.join("examples/demo.rs"), &(kernel("in_example", "1") + "fn main() {}"));
    for name in ["edited", "broken"] {
        write(&root.join(name).join("Cargo.toml"), &manifest(name));
        write(&root.join(name).join("src/lib.rs"), "");
    }
    // The same versions as ours, which are therefore downloaded already.
    fs::copy(ours.join("Cargo.lock"), root.join("Cargo.lock")).unwrap();
    root
});

/// The source of a file with one kernel.
pub(crate) fn kernel(name: &str, value: &str) -> String {
    format!(
        "use kernel_runtime::prelude::*;\n#[kernel]\npub fn {name}(x: &mut [u32]) {{ x[global_idx().x] = {value}; }}\n"
    )
}

/// Writes a file, unless it has this text already, so that cargo finds it fresh.
pub(crate) fn write(path: &Path, text: &str) {
    if fs::read_to_string(path).ok().as_deref() != Some(text) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

pub(crate) fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-kernel"));
    command.arg("kernel").args(args).current_dir(&*PROJECT);
    // `ui-tests` builds the same dependencies in its folder `kernel`.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("users' tärget");
    command.env("CARGO_TARGET_DIR", target).env("CARGO_NET_OFFLINE", "true");
    for variable in
        ["KERNEL_ARCH", "KERNEL_PTX_DIR", "NO_COLOR", "CLICOLOR_FORCE", "CARGO_TERM_COLOR", "CARGO_TERM_QUIET"]
    {
        command.env_remove(variable);
    }
    command
}

/// Runs the command, checks whether it succeeds, and returns its standard output and error.
#[track_caller]
pub(crate) fn finish(command: &mut Command, succeeds: bool) -> (String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(status.success(), succeeds, "{stdout}{stderr}");
    (stdout, stderr)
}

#[track_caller]
pub(crate) fn output(args: &[&str]) -> String {
    finish(&mut command(args), true).0
}

#[track_caller]
pub(crate) fn error(args: &[&str]) -> String {
    let (stdout, stderr) = finish(&mut command(args), false);
    assert_eq!(stdout, "");
    stderr
}

/// The names that `list` gives.
#[track_caller]
pub(crate) fn names(flags: &[&str]) -> Vec<String> {
    let list = output(&[&["list"], flags].concat());
    list.lines().filter(|line| !line.starts_with(' ')).map(|line| line.split("  ").next().unwrap().to_owned()).collect()
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
