//! The sanitizer reports the loss of any one barrier of the examples and the benchmarks.

use std::{env, fs, path::Path, process::Command};

use test_support::{Need, skip};

/// Every line below `path` that is a barrier, as `file:line`. One whose comment says that its loss is no data race is left out.
fn find_barriers(path: &Path, found: &mut Vec<String>) {
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| find_barriers(&entry.unwrap().path(), found));
    } else if path.extension().is_some_and(|it| it == "rs") {
        for (line, number) in fs::read_to_string(path).unwrap().lines().zip(1..) {
            let code = line.split("//").next().unwrap();
            if (code.contains("sync_threads()") || code.contains("warp::sync()")) && !line.contains("no data race") {
                found.push(format!("{}:{number}", path.display()));
            }
        }
    }
}

/// Returns the filters for the tests that need a barrier. An example's or a family's tests are in the module of its name.
fn tests_of(barrier: &str) -> Vec<String> {
    match barrier.split(['/', '.']).collect::<Vec<_>>()[..] {
        ["examples", name, ..] => vec![format!("{name}::")],
        [.., file, _] => vec!["sanitizer::benchmarks::".to_owned(), format!("families::{file}::the_sanitizer")],
        _ => unreachable!("a barrier is in a file"),
    }
}

#[test]
fn each_is_missed() {
    if !Path::new("examples").is_dir() {
        return skip(Need::Dev, "the repository's sources in the current folder");
    }
    let mut barriers = Vec::new();
    ["examples", "benches"].iter().for_each(|folder| find_barriers(Path::new(folder), &mut barriers));
    // Git ignores these, and the suite does not have them.
    barriers.retain(|barrier| !barrier.starts_with("examples/zz"));
    assert!(!barriers.is_empty());
    for barrier in barriers {
        let (mut command, tests) = (Command::new(env::current_exe().unwrap()), tests_of(&barrier));
        command.args(&tests).env("KERNEL_DEVICE", "sanitizer").env("KERNEL_TEST_DELETE_BARRIER", &barrier);
        let output = String::from_utf8(command.output().unwrap().stdout).unwrap();
        assert!(
            output.contains("data race on") || output.contains("read of uninitialized shared memory"),
            "the barrier at {barrier} is not needed, or no test in {tests:?} needs it:\n{output}"
        );
    }
}
