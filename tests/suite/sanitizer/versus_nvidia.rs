//! Runs the faulty kernels under NVIDIA's `compute-sanitizer`, and prints the table of `docs/debugging.md`.
//!
//! The tool is slow to start, so each process launches a batch, and a finding belongs to the kernel that it names.

use std::{
    collections::BTreeSet,
    env,
    process::{self, Command},
    thread,
    time::Duration,
};

use test_support::{Need, skip};

use super::{
    all_pairs,
    pair::{OnGpu, Pair, Twin},
};
use crate::support::device;

const TOOLS: [&str; 4] = ["memcheck", "racecheck", "synccheck", "initcheck"];
const BATCHES_FOR_EACH_TOOL: usize = 3;
/// Names the kernels that a process is to launch.
const BATCH: &str = "KERNEL_TEST_BATCH";
const LAUNCHING: &str = "launching kernel ";
/// The time allowed for one process, in case a kernel hangs after all.
const TIME_LIMIT: Duration = Duration::from_secs(25);

#[test]
#[ignore = "it prints a table, and needs an NVIDIA GPU"]
fn table() {
    let pairs = all_pairs();
    if let Ok(batch) = env::var(BATCH) {
        return launch(batch.split(',').map(|name| pairs.iter().find(|pair| pair.name == name).unwrap()));
    }
    let Ok(help) = Command::new("compute-sanitizer").arg("--help").output() else {
        return skip(Need::Cuda, "compute-sanitizer on PATH");
    };
    let checks_shared = String::from_utf8_lossy(&help.stdout).contains("--initcheck-address-space");
    let names = Vec::from_iter(pairs.iter().filter(|pair| pair.on_gpu == OnGpu::Ends).map(|pair| pair.name));
    let found = thread::scope(|scope| {
        let batches = names.chunks(names.len().div_ceil(BATCHES_FOR_EACH_TOOL));
        let jobs =
            batches.flat_map(|batch| TOOLS.map(|tool| (tool, scope.spawn(move || check(tool, batch, checks_shared)))));
        Vec::from_iter(Vec::from_iter(jobs).into_iter().map(|(tool, job)| (tool, job.join().unwrap())))
    });

    println!("\n| kernel | mistake | the sanitizer reports | `compute-sanitizer` |\n| --- | --- | --- | --- |");
    for pair in &pairs {
        let tools = Vec::from_iter(found.iter().filter(|(_, found)| found.faulty.contains(pair.name)).map(|it| it.0));
        let theirs = match pair.on_gpu {
            OnGpu::MayHang => "not run: it may hang".to_owned(),
            OnGpu::IsRight => "not run: it needs 64 lanes".to_owned(),
            OnGpu::Ends if tools.is_empty() => "nothing".to_owned(),
            OnGpu::Ends => tools.join(", "),
        };
        println!("| `{}` | {} | {} | {theirs} |", pair.name, pair.mistake, pair.headline);
    }
    for (tool, Findings { doubtful, .. }) in found {
        assert!(doubtful.is_empty(), "read {tool}'s log for {doubtful:?}, since the table may be wrong there");
    }
}

/// Launches the faulty kernels. It stops at an error, since the context does not survive one.
fn launch<'a>(pairs: impl Iterator<Item = &'a Pair>) {
    thread::spawn(|| {
        thread::sleep(TIME_LIMIT);
        process::abort()
    });
    let dev = device();
    for pair in pairs {
        println!("{LAUNCHING}{}", pair.name);
        if let Err(error) = pair.run(&dev, Twin::Faulty) {
            return println!("{error}");
        }
    }
}

/// The kernels in which one tool found something.
#[derive(Default)]
struct Findings {
    faulty: BTreeSet<&'static str>,
    /// The kernels whose process did not run to its end, or whose summary disagrees with what we read.
    doubtful: Vec<&'static str>,
}

fn check(tool: &str, mut batch: &[&'static str], checks_shared: bool) -> Findings {
    let mut found = Findings::default();
    while !batch.is_empty() {
        let mut command = Command::new("compute-sanitizer");
        command.args(["--tool", tool, "--print-limit", "0", "--show-backtrace", "device", "--report-api-errors", "no"]);
        if tool == "initcheck" && checks_shared {
            command.args(["--initcheck-address-space", "all"]);
        }
        command.arg(env::current_exe().unwrap()).env(BATCH, batch.join(",")).env("KERNEL_DEVICE", "cuda");
        let output = command.args(["--ignored", "--nocapture", "sanitizer::versus_nvidia::table"]).output().unwrap();
        let log = String::from_utf8_lossy(&output.stdout);
        // The evidence for the table.
        eprintln!("{tool} on {batch:?}:\n{log}{}", String::from_utf8_lossy(&output.stderr));
        let (launched, rest) = batch.split_at(log.matches(LAUNCHING).count());
        assert!(!launched.is_empty(), "{tool} launched nothing");
        let named = named_in(&log, launched);
        if !log.contains("test result: ok") || named.is_empty() != log.contains("SUMMARY: 0 ") {
            found.doubtful.extend(launched);
        }
        found.faulty.extend(named);
        batch = rest;
    }
    found
}

/// Finds the kernels that a log names. A kernel's symbol is its name, its generic argument and `kernel`.
fn named_in(log: &str, kernels: &[&'static str]) -> BTreeSet<&'static str> {
    let findings = log.lines().filter(|line| line.starts_with("========="));
    let words = findings.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let names = BTreeSet::from_iter(words.filter_map(|word| Some(word.strip_suffix("_kernel")?.rsplit_once('_')?.0)));
    kernels.iter().copied().filter(|name| names.contains(name)).collect()
}

#[test]
fn a_finding_belongs_to_the_kernel_that_it_names() {
    let log = "launching kernel hash\n\
               ========= Error: Race reported between Write access at reverse_false_kernel+0xa70 in hash.rs:9\n\
               ========= Invalid __global__ read of size 8 bytes\n\
               =========     at 0x160 in unchecked.rs:34:misaligned_false_kernel\n";
    assert_eq!(named_in(log, &["hash", "reverse", "misaligned"]), ["misaligned", "reverse"].into());
}
