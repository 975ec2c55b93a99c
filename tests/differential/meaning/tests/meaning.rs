//! The generated programs, built against this workspace's runtime, on the device that `KERNEL_DEVICE` names.

use std::{
    any::TypeId,
    cmp::Reverse,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use differential_meaning::{Batch, Fault, Program, Rustc, parse_seeds, program, reduce};
use test_support::{Need, not_applicable, skip};

/// The seeds that CI can afford: each topic's turn comes twice.
const QUICK_SEEDS: &str = "0..40";

/// The rlib of the runtime, or `None` if there is no rustc to use it with.
static RUNTIME: LazyLock<Option<PathBuf>> = LazyLock::new(|| Rustc::is_installed().then(find_runtime));

#[test]
fn kernels_agree_with_rustc_or_are_refused() {
    let Some(rustc) = rustc("generated") else { return };
    let seeds = match env::var("SEEDS").as_deref() {
        Ok("pinned") => return not_applicable("only the other generator has pinned programs"),
        seeds => parse_seeds(seeds.unwrap_or(QUICK_SEEDS)).expect("SEEDS is a list such as `7,100..200`"),
    };
    let batch = Batch::run(&rustc, seeds.into_iter().map(program));
    if let Some(path) = env::var_os("MEANING_EXECUTABLE") {
        fs::copy(&batch.executable, path).expect("the executable can be copied there");
    }
    let tally = batch.report(&rustc);
    assert!(tally.faulty == 0, "a kernel must have Rust's meaning, and must build if it keeps to the language");
    // In a handful of programs, these shares are a matter of luck.
    if tally.programs >= 40 {
        assert!(tally.valid_probes * 5 > tally.probes * 4, "the generator must write valid Rust");
        assert!(
            tally.compared_probes * 3 > tally.valid_probes,
            "the batch must compare values, and not only be refused"
        );
    }
}

#[test]
fn each_kind_of_fault_is_reported() {
    let Some(rustc) = rustc("faulty") else { return };
    let programs = [
        ("panics", "pub fn main() { panic!(\"wrong\") }"),
        ("aborts", "pub fn main() { std::process::exit(3) }"),
        ("refused", REFUSED),
        ("invalid", "pub fn main() { 1 }"),
    ];
    let batch = Batch::run(&rustc, programs.map(|(name, text)| Program { name: name.into(), text: text.into() }));
    let faults: Vec<_> = batch.verdicts.iter().map(|verdict| &verdict.faults[..]).collect();
    assert_eq!(faults[0], [Fault::Difference("wrong".into())]);
    assert!(matches!(faults[1..], [[Fault::Difference(_)], [Fault::FalseRefusal(_)], []]), "{faults:?}");
    assert_eq!(batch.report(&rustc).discarded, 1);
}

#[test]
fn reducing_keeps_only_what_the_fault_needs() {
    let Some(rustc) = rustc("reduced") else { return };
    let text = format!("mod spare {{\n    fn unused() {{}}\n}}\n{REFUSED}");
    let (reduced, _) = reduce(&rustc, Program { name: "refused".into(), text }).expect("it has a fault");
    assert_eq!(reduced.text, REFUSED);
}

/// Valid Rust that cannot be a kernel.
const REFUSED: &str = "use kernel_runtime::prelude::*;
fn unmarked() {}
#[kernel]
fn kernel() { unmarked() }
pub fn main() {}
";

/// Makes a compiler with an empty folder of its own.
fn rustc(name: &str) -> Option<Rustc> {
    let Some(runtime) = &*RUNTIME else {
        skip(Need::Dev, "rustc");
        return None;
    };
    _ = fs::remove_dir_all(folder(name));
    Some(Rustc::new(runtime, &folder(name)))
}

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("meaning").join(name)
}

/// Finds the rlib that this test was linked with. Cargo does not say which it is, and keeps others beside it, for other
/// features and profiles. Only in that one does a type have the same `TypeId` as here.
fn find_runtime() -> PathBuf {
    let executable = env::current_exe().expect("the test has a path");
    let files = fs::read_dir(executable.parent().expect("it is a file")).expect("its folder is readable").flatten();
    let is_runtime = |name: &str| name.starts_with("libkernel_runtime-") && name.ends_with(".rlib");
    let mut candidates: Vec<_> = files.filter(|file| file.file_name().to_str().is_some_and(is_runtime)).collect();
    candidates.sort_by_key(|file| Reverse(file.metadata().and_then(|it| it.modified()).ok()));

    let text = r#"fn main() { print!("{:?}", std::any::TypeId::of::<kernel_runtime::Device>()) }"#;
    let printer = Program { name: "type_id".into(), text: text.into() };
    let expected = format!("{:?}", TypeId::of::<kernel_runtime::Device>());
    let is_linked = |runtime: &PathBuf| {
        let printer = Rustc::new(runtime, &folder("runtime")).link(&printer, &[]);
        printer.is_ok_and(|it| Command::new(it).output().is_ok_and(|output| output.stdout == expected.as_bytes()))
    };
    candidates.iter().map(fs::DirEntry::path).find(is_linked).expect("cargo keeps the runtime's rlib beside the test")
}
