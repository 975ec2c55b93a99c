//! The command line of the rustc that runs the macro, read as rustc reads it.

use std::{env, fs, path::Path, sync::LazyLock};

/// The long options that take no value.
const LONG_FLAGS: [&str; 4] = ["help", "test", "verbose", "version"];
/// The short options that take no value, and so may share a dash, as in `-gO`.
const SHORT_FLAGS: [char; 5] = ['g', 'h', 'O', 'v', 'V'];

/// One run of rustc, or of a tool that is built on it.
pub(crate) struct Invocation {
    program: String,
    arguments: Vec<String>,
}

/// One option of an [`Invocation`], whichever way it was spelled.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Setting<'a> {
    /// `--name`, `--name=value` or `--name value`.
    Long(&'a str, &'a str),
    /// A short option that takes no value.
    Flag(char),
    /// `-C name=value` or `--codegen name=value`. The name has dashes, even if it was written with underscores.
    Codegen(String, &'a str),
}

impl Invocation {
    pub(crate) fn of_this_build() -> &'static Self {
        static CURRENT: LazyLock<Invocation> =
            LazyLock::new(|| Invocation::new(env::args_os().map(|word| word.to_string_lossy().into_owned())));
        &CURRENT
    }

    /// Reads a command line that starts with its program. Cargo passes `@FILE` in place of arguments that are too long.
    pub(crate) fn new(words: impl IntoIterator<Item = String>) -> Self {
        let mut words = words.into_iter();
        let (program, mut arguments) = (words.next().unwrap_or_default(), Vec::new());
        for word in words {
            match word.strip_prefix('@').and_then(|file| fs::read_to_string(file).ok()) {
                Some(file) => arguments.extend(file.lines().map(str::to_owned)),
                None => arguments.push(word),
            }
        }
        Self { program, arguments }
    }

    pub(crate) fn is_rustdoc(&self) -> bool {
        Path::new(&self.program).ends_with("rustdoc")
    }

    /// Lists the arguments, with each `@FILE` replaced by its lines.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str)
    }

    /// Lists the options in their order, without the short ones that take a value, other than `-C`.
    pub(crate) fn settings(&self) -> Vec<Setting<'_>> {
        let (mut arguments, mut settings) = (self.arguments(), Vec::new());
        while let Some(argument) = arguments.next() {
            let mut next = || arguments.next().unwrap_or_default();
            if let Some(long) = argument.strip_prefix("--") {
                let apart = || (long, if LONG_FLAGS.contains(&long) { "" } else { next() });
                settings.push(match long.split_once('=').unwrap_or_else(apart) {
                    ("codegen", option) => Setting::codegen(option),
                    (name, value) => Setting::Long(name, value),
                });
            } else if let Some(short) = argument.strip_prefix('-') {
                settings.extend(short.chars().take_while(|name| SHORT_FLAGS.contains(name)).map(Setting::Flag));
                if let Some((name, joined)) = short.trim_start_matches(SHORT_FLAGS).split_at_checked(1) {
                    let value = if joined.is_empty() { next() } else { joined };
                    settings.extend((name == "C").then(|| Setting::codegen(value)));
                }
            }
        }
        settings
    }

    /// Lists the values of one codegen option.
    pub(crate) fn codegen(&self, wanted: &str) -> Vec<&str> {
        let values = self.settings().into_iter().filter_map(|setting| match setting {
            Setting::Codegen(name, value) if name == wanted => Some(value),
            _ => None,
        });
        values.collect()
    }

    /// Lists the values of one long option.
    pub(crate) fn long(&self, wanted: &str) -> Vec<&str> {
        let values = self.settings().into_iter().filter_map(|setting| match setting {
            Setting::Long(name, value) if name == wanted => Some(value),
            _ => None,
        });
        values.collect()
    }
}

impl<'a> Setting<'a> {
    fn codegen(option: &'a str) -> Self {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        Self::Codegen(name.replace('_', "-"), value)
    }
}

#[test]
fn a_file_of_arguments_counts_as_its_lines() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "--edition\n2018\n--codegen=metadata=a b\n").unwrap();
    let invocation = Invocation::new(["rustc".into(), format!("@{}", file.path().display()), "-Cmetadata=c".into()]);
    assert_eq!(invocation.long("edition"), ["2018"]);
    assert_eq!(invocation.codegen("metadata"), ["a b", "c"]);
}
