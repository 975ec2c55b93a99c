//! The one error type of this crate, and what a program can ask of it.

mod cause;
mod kind;
mod panic;
mod refusal;

use std::{error, fmt, sync::Arc};

use kernel_tools::MissingFunction;

pub(crate) use self::{
    cause::{BadCast, Cause},
    refusal::Refusal,
};
pub use self::{
    kind::ErrorKind,
    panic::{KernelPanic, Location},
};

/// Why an operation failed, or how a kernel panicked. Its text names the cause, and its [`kind`](Self::kind) is for
/// programs to match on.
#[derive(Clone)]
pub struct Error(Arc<Cause>);

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Wraps a message or another error, for a library that is built on this crate, or for a closure such as that of
    /// [`Stream::record`](crate::Stream::record). The result has the text and the source of what it wraps.
    #[cold]
    pub fn new(kind: ErrorKind, error: impl Into<Box<dyn error::Error + Send + Sync>>) -> Self {
        Cause::Custom { kind, error: error.into() }.into()
    }

    /// The category of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind()
    }

    /// The kernel, the place, the message and the thread of a panic, if this error is one.
    pub fn panic(&self) -> Option<KernelPanic<'_>> {
        let Cause::Panic { kernel, at, message, block, thread } = &*self.0 else { return None };
        Some(KernelPanic { kernel, location: Location::parse(at), message, block: *block, thread: *thread })
    }

    /// The error that [`Error::new`] wrapped, if that is an `E`.
    pub fn downcast_ref<E: error::Error + 'static>(&self) -> Option<&E> {
        let Cause::Custom { error, .. } = &*self.0 else { return None };
        error.downcast_ref()
    }

    /// Makes the error for a vendor's library that is too old to have a function.
    pub(crate) fn no_function(library: &'static str, MissingFunction(function): MissingFunction) -> Self {
        Cause::NoFunction { library, function }.into()
    }

    /// Whether the call was refused because another library is capturing the stream.
    pub(crate) fn is_capture(&self) -> bool {
        matches!(*self.0, Cause::Captured)
    }

    /// Whether the error says that a kernel has no code that this device and its driver can run.
    pub(crate) fn is_unsupported(&self) -> bool {
        matches!(
            *self.0,
            Cause::DriverTooOld { .. }
                | Cause::WrongArchitecture { .. }
                | Cause::Refused { why: Refusal::NeedsNvidia { .. }, .. }
        )
    }
}

impl From<Cause> for Error {
    #[cold]
    fn from(cause: Cause) -> Self {
        Self(Arc::new(cause))
    }
}

impl From<kernel_tools::Error> for Error {
    fn from(error: kernel_tools::Error) -> Self {
        Cause::Tool(error).into()
    }
}

impl error::Error for Error {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        match &*self.0 {
            Cause::NoThread { cause } => Some(cause),
            Cause::Tool(error) => error.source(),
            Cause::Custom { error, .. } => error.source(),
            _ => None,
        }
    }
}

/// Prints what `Display` does, because this is what `unwrap` and a `main` that returns an error show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}
