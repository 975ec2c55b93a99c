//! The one way in which this repository's tests skip.
//!
//! A test that lacks a GPU or a tool says so and passes, unless `KERNEL_TEST_REQUIRE` lists that [`Need`]. Then it fails.

mod need;

use std::{
    collections::BTreeSet,
    env,
    fmt::Display,
    io::{self, Write},
    process::Command,
    sync::{LazyLock, Mutex},
    thread,
};

use kernel_tools::Program;

pub use crate::need::Need;

const VARIABLE: &str = "KERNEL_TEST_REQUIRE";

/// Returns `is_present`. If that is false, first [skips](skip) for want of `what`.
#[must_use]
#[track_caller]
pub fn has(need: Need, what: impl Display, is_present: bool) -> bool {
    // A misspelt setting fails even on a machine that has everything.
    required();
    if !is_present {
        skip(need, what);
    }
    is_present
}

/// Returns whether `ptxas` and `nvdisasm` are installed, and [skips](skip) if not.
#[must_use]
#[track_caller]
pub fn has_sass_tools() -> bool {
    has(Need::Cuda, "ptxas and nvdisasm", Program::Ptxas.find().is_ok() && Program::Nvdisasm.find().is_ok())
}

/// Returns whether `python3` can import `module`, and [skips](skip) if not.
#[must_use]
#[track_caller]
pub fn has_python_module(module: &str) -> bool {
    let import = Command::new("python3").args(["-c", &format!("import {module}")]).output();
    has(Need::Python, format!("python3 with {module}"), import.is_ok_and(|output| output.status.success()))
}

/// Reports that the calling test, or a part of it, does not run because `what` is missing.
///
/// # Panics
///
/// Panics if `KERNEL_TEST_REQUIRE` lists `need`.
#[track_caller]
pub fn skip(need: Need, what: impl Display) {
    assert!(!required().contains(&need), "this test needs {what}, and {VARIABLE} requires `{need}`");
    report("skipped", format!("it needs {what} [{need}]"));
}

/// Reports that the calling test has no meaning on the chosen device, such as a test of PTX on an AMD GPU.
///
/// Nothing is missing in that case, so no setting turns it into a failure.
pub fn not_applicable(reason: impl Display) {
    report("not applicable", reason);
}

fn required() -> &'static [Need] {
    static REQUIRED: LazyLock<Result<Vec<Need>, String>> =
        LazyLock::new(|| Need::parse_list(&env::var_os(VARIABLE).unwrap_or_default().to_string_lossy()));
    REQUIRED.as_ref().unwrap_or_else(|error| panic!("{VARIABLE} {error}"))
}

/// Prints a line about the calling test, once however often the test asks.
fn report(outcome: &str, reason: impl Display) {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let line = format!("{outcome} {}: {reason}\n", thread::current().name().unwrap_or("a test"));
    if PRINTED.lock().unwrap().insert(line.clone()) {
        // The harness captures `eprintln!`, and hides it when the test passes.
        io::stderr().write_all(line.as_bytes()).unwrap();
    }
}

#[test]
fn a_skip_is_printed_and_fails_only_if_its_need_is_required() {
    if env::var_os("IS_CHILD").is_some() {
        not_applicable("it is for another vendor");
        return assert!(has(Need::Cuda, "ptxas", true) && !has(Need::Gpu, "a GPU", false));
    }
    let name = thread::current().name().unwrap().to_owned();
    let run = |setting| {
        let mut test = Command::new(env::current_exe().unwrap());
        let output = test.args(["--exact", &name]).env("IS_CHILD", "1").env(VARIABLE, setting).output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    for (setting, passes, expected) in [
        ("", true, &*format!("skipped {name}: it needs a GPU [gpu]\n")),
        ("tools", true, &format!("not applicable {name}: it is for another vendor\n")),
        ("tools, GPU", false, "this test needs a GPU, and KERNEL_TEST_REQUIRE requires `gpu`"),
        ("gpus", false, "KERNEL_TEST_REQUIRE has the unknown name \"gpus\""),
    ] {
        let (passed, output) = run(setting);
        assert!(passed == passes && output.contains(expected), "{setting:?}: {output}");
    }
}
