//! Builds programs apart, links those that build into one executable, and runs each in a process of its own.

use std::{
    fs,
    io::{Read, Seek},
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use crate::{Fault, Program, Rustc, Tally, Verdict, rustc::Diagnostic};

/// A program takes milliseconds, so one that takes this long has hung.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// An error that has one of these in it comes from a crash, or shows a name that the user did not write.
const BAD_WORDS: &[&str] = &[
    "macro panicked",
    "attribute panicked",
    "rustc panicked",
    "_in_gpu_code",
    "_is_hidden_by_",
    "GpuCode",
    "`import_",
    "`search_",
    "`step_",
];

/// The `main` of the executable, which needs a table `PROGRAMS`.
const DRIVER: &str = include_str!("../driver.rs");

/// Programs that have been built and run.
pub struct Batch {
    /// A verdict for each program.
    pub verdicts: Vec<Verdict>,
    /// The executable that runs every program that built, on any machine.
    pub executable: PathBuf,
}

impl Batch {
    /// Judges each program, on the device that `KERNEL_DEVICE` names.
    pub fn run(rustc: &Rustc, programs: impl IntoIterator<Item = Program>) -> Self {
        let mut verdicts: Vec<_> = programs.into_iter().map(|program| build(rustc, program)).collect();
        let built: Vec<_> = verdicts.iter().filter_map(|verdict| verdict.built.as_ref().ok()).collect();
        let executable = link(rustc, &built);
        for verdict in verdicts.iter_mut().filter(|verdict| verdict.built.is_ok()) {
            verdict.faults.extend(execute(&executable, &verdict.name).err().map(Fault::Difference));
        }
        // The file gets back the probes that were refused, so that it shows every fault.
        for program in verdicts.iter().flat_map(|verdict| &verdict.valid) {
            fs::write(rustc.source_file(program), &program.text).expect("the folder is writable");
        }
        Self { verdicts, executable }
    }

    /// Prints why any program did not run, then each fault with its program's path, and then the totals.
    pub fn report(&self, rustc: &Rustc) -> Tally {
        let mut tally = Tally::default();
        for verdict in &self.verdicts {
            tally.add(verdict);
            match (&verdict.valid, &verdict.built) {
                (Err(error), _) => println!("{} is not Rust: {error}", verdict.name),
                (_, Err(error)) if verdict.faults.is_empty() => {
                    println!("{} is rightly refused: {error}", verdict.name)
                }
                _ => {}
            }
        }
        for verdict in &self.verdicts {
            let Ok(program) = &verdict.valid else { continue };
            for fault in &verdict.faults {
                println!("{} {fault}", rustc.source_file(program).display());
            }
        }
        println!("{tally}");
        tally
    }
}

/// Builds as much of a program as will build. A probe that is refused is deleted, or it would hide the others' values.
fn build(rustc: &Rustc, program: Program) -> Verdict {
    let (name, probes, mut faults) = (program.name.clone(), program.probes(), Vec::new());
    let valid = prune(program, |program| rustc.check_without_macros(program), |_| None);
    let note_first_fault = |program: &Program| {
        rustc.build(program).inspect_err(|errors| {
            if faults.is_empty() {
                faults.extend(refusal_fault(program, errors));
            }
        })
    };
    // An error at the kernel or at an item does not say which probe caused it.
    let built = valid.clone().and_then(|program| prune(program, note_first_fault, Program::with_half_the_probes));
    Verdict { name, valid, built, probes, faults }
}

/// Deletes the optional lines that have errors, until a program compiles. If no such line has one, `guess` shrinks it.
fn prune(
    mut program: Program,
    mut compile: impl FnMut(&Program) -> Result<(), Vec<Diagnostic>>,
    guess: impl Fn(&Program) -> Option<Program>,
) -> Result<Program, String> {
    while let Err(mut errors) = compile(&program) {
        let lines: Vec<_> = errors.iter().filter_map(|it| it.line).filter(|&it| program.is_optional(it)).collect();
        let smaller = if lines.is_empty() { guess(&program) } else { Some(program.without_lines(&lines)) };
        program = smaller.ok_or_else(|| errors.swap_remove(0).message)?;
    }
    Ok(program)
}

/// Decides whether the errors of a build that failed show a fault.
pub(crate) fn refusal_fault(program: &Program, errors: &[Diagnostic]) -> Option<Fault> {
    let describe = |error: &Diagnostic| match error.line {
        Some(index) => format!("{} (line {})", error.message, index + 1),
        None => error.message.clone(),
    };
    if !program.may_be_refused() {
        return errors.first().map(describe).map(Fault::FalseRefusal);
    }
    // A generated name starts with two underscores, and rustc draws lines with them too.
    let has_name = |text: &str| text.split("__").skip(1).any(|rest| rest.starts_with(char::is_alphabetic));
    let is_bad = |error: &&Diagnostic| has_name(&error.text) || BAD_WORDS.iter().any(|word| error.text.contains(word));
    errors.iter().find(is_bad).map(describe).map(Fault::BadError)
}

/// Builds and runs a program just as it is, and gives its difference from the host.
pub(crate) fn difference(rustc: &Rustc, program: &Program) -> Option<Fault> {
    rustc.build(program).ok()?;
    execute(&link(rustc, &[program]), &program.name).err().map(Fault::Difference)
}

fn link(rustc: &Rustc, programs: &[&Program]) -> PathBuf {
    let rows: String = programs.iter().map(|Program { name, .. }| format!("({name:?}, {name}::main), ")).collect();
    let text = format!("{DRIVER}\nconst PROGRAMS: &[(&str, fn())] = &[{rows}];\n");
    rustc.link(&Program { name: "batch".to_owned(), text }, programs).expect("programs that build also link")
}

/// Runs one program of the executable. An error has what it printed.
fn execute(executable: &Path, name: &str) -> Result<(), String> {
    let mut log = tempfile::tempfile().expect("a temporary file can be made");
    let copy = || log.try_clone().expect("the file can be shared");
    let mut command = Command::new(executable);
    command.arg(name).env("RUST_BACKTRACE", "0").stdout(copy()).stderr(copy());
    let (mut child, start) = (command.spawn().expect("the executable starts"), Instant::now());
    while child.try_wait().expect("the child is ours").is_none() {
        if start.elapsed() > TIME_LIMIT {
            _ = child.kill();
        }
        thread::sleep(Duration::from_millis(2));
    }
    let status = child.wait().expect("the child is ours");
    let mut printed = String::new();
    log.rewind().and_then(|()| log.read_to_string(&mut printed)).expect("the output is text");
    match printed.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")) {
        _ if status.success() => Ok(()),
        Some(message) => Err(message.to_owned()),
        None => Err(format!("{status}: {printed}")),
    }
}
