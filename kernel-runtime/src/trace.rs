//! Looking at what was launched.

use std::cell::RefCell;

use crate::{
    Kernel, Listing, Result, Variant,
    code::{Architecture, Version},
};

/// Runs `f`, and lists what this thread launched inside it, on any device. Traces may be nested.
pub fn trace<R>(f: impl FnOnce() -> R) -> (R, Vec<Launch>) {
    let scope = Scope::enter();
    let result = f();
    (result, LOG.with_borrow(|log| log.launches[scope.start..].to_vec()))
}

/// One launch that [`trace`] saw.
#[derive(Clone, Debug)]
pub struct Launch {
    pub(crate) kernel: Kernel,
    pub(crate) version: Version,
    pub(crate) failed_condition: Option<&'static str>,
    /// That of the GPU that it ran on.
    pub(crate) gpu: Option<Architecture>,
}

impl Launch {
    /// The kernel that was launched.
    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// The variant that this launch selected.
    pub fn variant(&self) -> Variant {
        Variant { kernel: self.kernel, version: self.version }
    }

    /// The code of that variant. After a launch on a GPU, it is for that GPU unless the listing names an architecture.
    ///
    /// # Errors
    /// As for [`Variant::code`].
    pub fn code(&self, listing: impl Into<Listing>) -> Result<String> {
        self.variant().code_for(&listing.into(), self.gpu)
    }

    /// The number of bounds checks that remain in that variant.
    pub fn checks_left(&self) -> usize {
        self.variant().checks_left()
    }

    /// The condition that kept this launch from using the proven variant, with the place that needs it.
    pub fn failed_condition(&self) -> Option<&str> {
        self.failed_condition
    }
}

/// The launches since this thread's outermost trace began.
struct Log {
    depth: usize,
    launches: Vec<Launch>,
}

thread_local! {
    static LOG: RefCell<Log> = const { RefCell::new(Log { depth: 0, launches: Vec::new() }) };
}

/// One call of [`trace`], which ends even if its closure panics.
struct Scope {
    start: usize,
}

impl Scope {
    fn enter() -> Self {
        LOG.with_borrow_mut(|log| {
            log.depth += 1;
            Self { start: log.launches.len() }
        })
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        LOG.with_borrow_mut(|log| {
            log.depth -= 1;
            if log.depth == 0 {
                log.launches.clear();
            }
        });
    }
}

#[inline]
pub(crate) fn record(launches: &[Launch]) {
    // The log is gone for a launch from the destructor of another thread-local, and then nothing is tracing.
    let _ = LOG.try_with(|log| {
        let mut log = log.borrow_mut();
        if log.depth > 0 {
            log.launches.extend_from_slice(launches);
        }
    });
}
