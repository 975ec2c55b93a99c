//! The errors of the vendors' tools, worded in one place.

use std::{fmt, io, path::PathBuf};

use crate::{Arch, Component, Gfx, link::Failure};

/// The reason why a tool or a library could not be used.
#[non_exhaustive]
pub enum Error {
    /// The component is in none of the places that are searched.
    Missing(Component),
    /// The component is there, but did not load, run or succeed.
    Failed {
        /// The program or the library.
        path: PathBuf,
        /// The message from the tool or from the system.
        reason: String,
    },
    /// The files that a tool works on could not be written or read.
    TemporaryFile(io::Error),
    /// The text is neither of the form `sm_90` or `sm_90a`, nor one of AMD's targets.
    BadArch(String),
    /// The installed `ptxas` lacks the architecture, or that architecture cannot run the module.
    CannotAssemble {
        /// The module's `.target`.
        target: Arch,
        /// The architecture that the caller asked for.
        wanted: Option<Arch>,
        /// The architectures that would work.
        possible: Vec<Arch>,
    },
    /// A linker refused this kernel and its files.
    Link(String, Failure),
    /// We have no table of this architecture's limits.
    UnknownLimits(Arch),
}

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn failed(path: impl Into<PathBuf>, reason: impl ToString) -> Self {
        Self::Failed { path: path.into(), reason: reason.to_string() }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        if let Self::TemporaryFile(cause) = self { Some(cause) } else { None }
    }
}

/// Prints what `Display` does, because this is what `unwrap` shows.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(component) => write!(f, "{component} was not found; {}", component.how_to_get()),
            Self::Failed { path, reason } => write!(f, "{} failed: {reason}", path.display()),
            Self::TemporaryFile(cause) => write!(f, "cannot use a temporary file (TMPDIR sets their folder): {cause}"),
            Self::BadArch(text) => {
                let amd = Gfx::ALL.map(Gfx::name).join(", ");
                write!(f, "{text:?} names no known architecture; write one like `sm_90` or `sm_90a`, or one of {amd}")
            }
            Self::CannotAssemble { target, wanted, possible } => {
                write!(f, "this ptxas cannot assemble PTX that was compiled for {target}")?;
                wanted.iter().try_for_each(|wanted| write!(f, " into code for {wanted}"))?;
                let possible: Vec<_> = possible.iter().map(Arch::to_string).collect();
                match possible.is_empty() {
                    true => write!(f, "; install a newer one"),
                    false => write!(f, "; choose from {}", possible.join(", ")),
                }
            }
            Self::Link(kernel, failure) => {
                write!(f, "cannot link kernel `{kernel}`")?;
                if let names @ [_, ..] = &failure.unresolved()[..] {
                    write!(
                        f,
                        ": nothing defines `{}`; list its file in `link = [..]`, declare it `extern \"C\"` there, and \
                         compile a binary file with `-rdc=true` for this architecture",
                        names.join("`, `")
                    )?;
                }
                failure.log.lines().try_for_each(|line| write!(f, "\n  {line}"))
            }
            Self::UnknownLimits(arch) => {
                write!(f, "the limits of {arch} are not known, so only such a GPU can give its occupancy")
            }
        }
    }
}
