//! Errors in users' programs.

use crate::source::Loc;

/// An error that refuses a program. Each stage words its own errors in one enum, and converts them to this type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub at: Loc,
    /// The cause and the way out, in the user's words.
    pub message: String,
    /// Other places that explain the error, each with its label.
    pub notes: Vec<(Loc, String)>,
    pub blame: Blame,
}

/// How likely rustc is to report the same mistake. The variants go from least to most likely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blame {
    /// The code is valid Rust that a kernel cannot use.
    Kernel,
    /// The code is valid Rust that a kernel cannot use, unless a name in it is misspelt.
    KernelOrName,
    /// The code probably has an ordinary type error, so ours is shown only if rustc accepts the code.
    MaybeRust,
    /// The code is not Rust, as far as we know.
    Rust,
}

impl Diagnostic {
    pub fn new(at: Loc, message: impl ToString) -> Self {
        Self { at, message: message.to_string(), notes: Vec::new(), blame: Blame::Kernel }
    }

    #[must_use]
    pub fn with_note(mut self, at: Loc, note: impl ToString) -> Self {
        self.notes.push((at, note.to_string()));
        self
    }
}
