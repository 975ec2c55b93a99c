//! Runs the tests of passes that are data files, in `tests/filetests/`. A new file needs no code.
//!
//! A file opens with a description, and goes on in sections. Each starts with a line of `--- ` and a heading:
//!
//! | heading | section |
//! | --- | --- |
//! | `run PASS ..` | names the passes for the cases below: `prepare`, `verify`, `clean_up` or one of its passes |
//! | `template` | holds text that surrounds each input that follows, with `$case` where the input goes |
//! | `case TITLE` | holds one input: the IR's text if it starts with `kernel`, and otherwise Rust |
//! | `gives` | holds the IR or the errors that the last case must give |
//! | `same as` | holds another input, which must give the same IR as the last case |
//! | `accepts TITLE` | holds an input on each line, which must give no error |
//! | `refuses WORDS` | holds an input on each line, which must give one error, with these words in it |
//!
//! `UPDATE_EXPECT=1 cargo test -p kernel-compiler filetests` writes each `gives` section anew.

use std::{fs, panic, path::Path};

use expect_test::expect_file;
use kernel_compiler::{
    diagnostic::Diagnostic,
    front::lower_source,
    ir::{Kernel, Verified},
    passes::{clean_up_pass, prepare},
};

use crate::support::{cleaned, reparsed};

const MARKER: &str = "\n--- ";

#[test]
fn every_file_passes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/filetests");
    let files = Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    let failed = Vec::from_iter(files.iter().filter(|file| panic::catch_unwind(|| check_file(file)).is_err()));
    assert!(!files.is_empty() && failed.is_empty(), "these files failed, as shown above: {failed:#?}");
}

/// Compares a file with itself, after putting what each case really gives in its `gives` section.
fn check_file(file: &Path) {
    let text = fs::read_to_string(file).unwrap();
    let (mut runner, mut sections) = (Runner::default(), text.split(MARKER));
    let mut actual = sections.next().unwrap().to_owned();
    for (section, (offset, _)) in sections.zip(text.match_indices(MARKER)) {
        let place = format!("{}:{}", file.display(), text[..offset + MARKER.len()].lines().count());
        let (heading, content) = section.split_once('\n').unwrap_or((section, ""));
        actual += MARKER;
        match runner.section(heading, content.trim_end()).unwrap_or_else(|failure| panic!("{place}: {failure}")) {
            Some(output) => actual += &format!("{heading}\n{}\n", output.trim_end()),
            None => actual += section,
        }
    }
    assert!(runner.unchecked.is_none(), "{}: the last case has no `gives` or `same as`", file.display());
    expect_file![file].assert_eq(&actual);
}

type Outcome = Result<Kernel, Vec<Diagnostic>>;

/// What the sections so far have set.
#[derive(Default)]
struct Runner<'a> {
    passes: Vec<&'a str>,
    template: Option<&'a str>,
    /// The outcome of the last case, until the section after it checks that.
    unchecked: Option<Outcome>,
}

impl<'a> Runner<'a> {
    /// Obeys one section. For a `gives` section, returns what it should hold.
    fn section(&mut self, heading: &'a str, content: &'a str) -> Result<Option<String>, String> {
        let (kind, argument) = heading.split_once(' ').unwrap_or((heading, ""));
        match (kind, self.unchecked.take()) {
            ("gives", Some(outcome)) => return Ok(Some(show(&outcome))),
            ("same", Some(first)) => match [first, self.run(content)] {
                [Ok(first), Ok(second)] if first.to_string() == second.to_string() => {}
                [first, second] => {
                    return Err(format!("expected one IR, but got\n{}\n{}", show(&first), show(&second)));
                }
            },
            (_, Some(_)) => return Err("the case above has no `gives` or `same as`".to_owned()),
            ("run", None) => self.passes = argument.split_whitespace().collect(),
            ("template", None) => self.template = Some(content),
            ("case", None) => self.unchecked = Some(self.run(content)),
            ("accepts", None) => self.check_each_line(content, Result::is_ok)?,
            ("refuses", None) => self.check_each_line(content, |outcome| {
                outcome.as_ref().is_err_and(|errors| errors.len() == 1 && errors[0].message.contains(argument))
            })?,
            _ => return Err(format!("`{heading}` is no heading, or needs a case above it")),
        }
        Ok(None)
    }

    fn check_each_line(&self, inputs: &str, is_right: impl Fn(&Outcome) -> bool) -> Result<(), String> {
        for input in inputs.lines() {
            let outcome = self.run(input);
            if !is_right(&outcome) {
                return Err(format!("`{input}` gives\n{}", show(&outcome)));
            }
        }
        Ok(())
    }

    fn run(&self, input: &str) -> Outcome {
        let source = self.template.unwrap_or("$case").replace("$case", input);
        let kernel = match source.starts_with("kernel") {
            true => source.parse::<Kernel>().map_err(|error| vec![Diagnostic::new(error.at, error.mistake)])?,
            false => lower_source(&source)?,
        };
        self.passes.iter().try_fold(kernel, |kernel, pass| run_pass(pass, kernel))
    }
}

fn run_pass(name: &str, mut kernel: Kernel) -> Outcome {
    match name {
        "prepare" => Ok(prepare(kernel)?.checked.into_inner()),
        "verify" => {
            Verified::new(kernel).map(Verified::into_inner).map_err(|error| vec![Diagnostic::new(error.at, error)])
        }
        "clean_up" => Ok(cleaned(kernel)),
        _ => {
            clean_up_pass(name).unwrap_or_else(|| panic!("there is no pass `{name}`"))(&mut kernel);
            kernel.verify().unwrap_or_else(|error| panic!("after `{name}`, {error}\n{kernel}"));
            Ok(kernel)
        }
    }
}

/// Prints the IR, or each error and note with its line and column in the input.
fn show(outcome: &Outcome) -> String {
    let errors = match outcome {
        Ok(kernel) => return reparsed(kernel).to_string(),
        Err(errors) => errors,
    };
    let mut text = String::new();
    for error in errors {
        for (at, message) in [(error.at, error.message.clone())].iter().chain(&error.notes) {
            text += &format!("{}:{}: {message}\n", at.line, at.column);
        }
    }
    text
}
