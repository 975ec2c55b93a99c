//! Looking at what was launched.

use std::{cell::RefCell, fmt, ptr};

use crate::{
    Result,
    code::{KernelCode, Version},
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
}

impl Launch {
    /// The kernel that was launched.
    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// The code of the variant that this launch selected.
    ///
    /// # Errors
    /// If this stage cannot be had. [`Stage::Ptx`] always can.
    pub fn code(&self, stage: Stage) -> Result<String> {
        self.kernel.code_of(self.version, stage)
    }

    /// The number of bounds checks that remain in that variant.
    pub fn checks_left(&self) -> usize {
        self.kernel.0.variant(self.version).checks_left
    }

    /// The condition that kept this launch from using the proven variant, with the place that needs it.
    pub fn failed_condition(&self) -> Option<&str> {
        self.failed_condition
    }
}

/// A compiled kernel. It displays as its name, and compares equal to it.
#[derive(Clone, Copy)]
pub struct Kernel(pub(crate) &'static KernelCode);

impl Kernel {
    /// As it is written in the source.
    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// The code of its fastest variant.
    ///
    /// # Errors
    /// If this stage cannot be had. [`Stage::Ptx`] always can.
    pub fn code(&self, stage: Stage) -> Result<String> {
        self.code_of(self.0.fastest(), stage)
    }

    fn code_of(self, version: Version, stage: Stage) -> Result<String> {
        match stage {
            Stage::Ptx => Ok(self.0.variant(version).ptx[0].text.to_owned()),
        }
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Kernel {}

impl PartialEq<&str> for Kernel {
    fn eq(&self, name: &&str) -> bool {
        self.name() == *name
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({self})")
    }
}

/// A form that a kernel's code takes on its way to a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// NVIDIA's portable assembly, as the driver receives it.
    Ptx,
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
