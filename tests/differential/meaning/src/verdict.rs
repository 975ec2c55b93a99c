//! What became of a program, and the totals over many.

use std::fmt;

use crate::Program;

/// The outcome of building and running one program.
#[derive(Debug)]
pub struct Verdict {
    /// The program's name.
    pub name: String,
    /// The program without the lines that are not Rust, or rustc's error on one that is not optional.
    pub valid: Result<Program, String>,
    /// What was left of the valid program when it built, or the error that no deletion removed.
    pub built: Result<Program, String>,
    /// The number of probes before any was deleted.
    pub probes: usize,
    /// Everything that the compiler did wrong.
    pub faults: Vec<Fault>,
}

/// A way in which the compiler breaks its promise.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// The program built, and then gave other values than the host, changed other memory, or panicked.
    Difference(String),
    /// The program keeps to the language, and failed to build with this error.
    FalseRefusal(String),
    /// The build crashed, or its error shows a name that the macros made up.
    BadError(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Difference(message) => write!(f, "differs: {message}"),
            Self::FalseRefusal(message) => write!(f, "must build, but: {message}"),
            Self::BadError(message) => write!(f, "fails with a bad error: {message}"),
        }
    }
}

/// Counts of programs and of their probes, which show how much a batch really compared.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// All programs.
    pub programs: usize,
    /// The programs that are not valid Rust.
    pub discarded: usize,
    /// The programs that show a fault.
    pub faulty: usize,
    /// All probes.
    pub probes: usize,
    /// The probes that are valid Rust.
    pub valid_probes: usize,
    /// The probes that built, and were compared with the host.
    pub compared_probes: usize,
}

impl Tally {
    /// Counts one more program.
    pub fn add(&mut self, verdict: &Verdict) {
        self.programs += 1;
        self.discarded += usize::from(verdict.valid.is_err());
        self.faulty += usize::from(!verdict.faults.is_empty());
        self.probes += verdict.probes;
        self.valid_probes += verdict.valid.as_ref().map_or(0, Program::probes);
        self.compared_probes += verdict.built.as_ref().map_or(0, Program::probes);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { programs, discarded, faulty, probes, valid_probes, compared_probes } = self;
        write!(f, "{programs} programs, of which {discarded} are not Rust and {faulty} show a fault; ")?;
        write!(f, "{probes} probes, of which {valid_probes} are Rust and {compared_probes} built")
    }
}
