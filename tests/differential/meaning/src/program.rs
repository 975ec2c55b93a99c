//! A program's source, and the edits that are made to it line by line.

use std::{fs, io, path::Path};

/// The first line of a program that may fail to build, as one with unmarked items may.
pub(crate) const MAY_BE_REFUSED: &str = "// This program must agree with the host, or fail to build.";

/// The first line of a program that keeps to the language.
pub(crate) const MUST_BUILD: &str = "// This program must build, and agree with the host.";

/// A line that ends in this and a label is optional. It is deleted together with all that have the same label.
pub(crate) const LABEL: &str = " // #";

/// The source of a crate whose `pub fn main` panics if its kernel differs from the host.
#[derive(Clone, Debug)]
pub struct Program {
    /// The crate's name, such as `paths_17`.
    pub name: String,
    /// The source, with one item on each line.
    pub text: String,
}

impl Program {
    /// Reads a program that was saved, and names it after its file.
    pub fn read(file: &Path) -> io::Result<Self> {
        let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, text: fs::read_to_string(file)? })
    }

    pub(crate) fn may_be_refused(&self) -> bool {
        self.text.starts_with(MAY_BE_REFUSED)
    }

    /// Counts the expressions whose values are compared.
    pub(crate) fn probes(&self) -> usize {
        self.probe_lines().len()
    }

    /// Deletes the later half of the probes, unless there is only one.
    pub(crate) fn with_half_the_probes(&self) -> Option<Self> {
        let lines = self.probe_lines();
        (lines.len() > 1).then(|| self.without_lines(&lines[lines.len() / 2..]))
    }

    /// Lists the lines on which the kernel stores a probe's value. Its twin repeats them.
    fn probe_lines(&self) -> Vec<usize> {
        let lines = self.text.lines().enumerate().take_while(|(_, line)| !line.contains("fn on_host"));
        lines.filter(|(_, line)| line.trim_start().starts_with("out[")).map(|(index, _)| index).collect()
    }

    /// Removes `#[device]`, `#[kernel]` and the launch, and leaves every other line at its number.
    pub(crate) fn without_macros(&self) -> Self {
        let needs_macros = |line: &str| line.trim_start().starts_with("#[kernel") || line.contains(".launch(");
        let lines = self.text.lines().map(|line| if needs_macros(line) { "" } else { line });
        self.with_lines(lines.map(|line| line.replace("#[device]", "")))
    }

    /// Tells whether the line with this index may be deleted.
    pub(crate) fn is_optional(&self, index: usize) -> bool {
        self.text.lines().nth(index).and_then(label).is_some()
    }

    /// Deletes the lines with these indices, and all that share a label with one of them.
    pub(crate) fn without_lines(&self, indices: &[usize]) -> Self {
        let lines = || self.text.lines().enumerate();
        let labels: Vec<_> =
            lines().filter(|(index, _)| indices.contains(index)).filter_map(|(_, line)| label(line)).collect();
        let is_deleted = |index, line| indices.contains(&index) || label(line).is_some_and(|it| labels.contains(&it));
        self.with_lines(lines().filter(|&(index, line)| !is_deleted(index, line)).map(|(_, line)| line.to_owned()))
    }

    fn with_lines(&self, lines: impl Iterator<Item = String>) -> Self {
        Self { name: self.name.clone(), text: lines.map(|line| line + "\n").collect() }
    }
}

fn label(line: &str) -> Option<&str> {
    Some(line.rsplit_once(LABEL)?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(text: &str) -> Program {
        Program { name: "test".to_owned(), text: text.to_owned() }
    }

    #[test]
    fn lines_with_one_label_are_deleted_together() {
        let left = program("a // #1\nb // #11\nc\nd // #1\n").without_lines(&[0]);
        assert_eq!(left.text, "b // #11\nc\n");
    }

    #[test]
    fn removing_the_macros_keeps_line_numbers() {
        let plain = program("#[device] fn f() {}\n#[kernel]\nfn k() {}\nk().launch(d, 1);\n").without_macros();
        assert_eq!(plain.text, " fn f() {}\n\nfn k() {}\n\n");
    }
}
