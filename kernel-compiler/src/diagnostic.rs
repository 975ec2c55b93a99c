//! Errors in users' programs.

use crate::source::Loc;

/// Why a program was refused. Each stage words its own errors in one enum, and converts them to this.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub at: Loc,
    /// The cause and the way out, in the user's words.
    pub message: String,
    /// Other places that explain it.
    pub notes: Vec<(Loc, String)>,
    pub blame: Blame,
}

/// How likely rustc is to report the same mistake, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blame {
    /// Valid Rust that a kernel cannot use.
    Kernel,
    /// The same, unless a name is misspelt.
    KernelOrName,
    /// Probably an ordinary type error, to be shown only if rustc accepts the code.
    MaybeRust,
    /// Not Rust, as far as we know.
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
