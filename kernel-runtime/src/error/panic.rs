//! A kernel's panic, as data.

use std::fmt;

/// The details of a panic, from [`Error::panic`](crate::Error::panic). A launch reports only one thread's panic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelPanic<'a> {
    /// The kernel's name, with its generic arguments.
    pub kernel: &'a str,
    /// The place of the panic in the source. It is missing only if `unsafe` code has overwritten the launch's report.
    pub location: Option<Location<'a>>,
    /// The message, as a panic on the host would have worded it.
    pub message: &'a str,
    /// The index of the thread's block in the grid, along x, y and z.
    pub block: [u32; 3],
    /// The index of the thread in its block, along x, y and z.
    pub thread: [u32; 3],
}

/// A place in a kernel's source. It displays as `file:line:column`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// The path of the file, as `file!()` gives it.
    pub file: &'a str,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1.
    pub column: u32,
}

impl<'a> Location<'a> {
    /// Reads `file:line:column`, where the file's name may have colons too.
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let (rest, column) = text.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Some(Self { file, line: line.parse().ok()?, column: column.parse().ok()? })
    }
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

#[test]
fn a_location_is_read_from_its_end() {
    assert_eq!(Location::parse("C:/a:1.rs:20:3"), Some(Location { file: "C:/a:1.rs", line: 20, column: 3 }));
    assert_eq!(Location::parse("an unknown place"), None);
}
