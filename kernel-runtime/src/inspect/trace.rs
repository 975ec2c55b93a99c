//! Looking at what was launched.

use std::{cell::RefCell, sync::Arc};

use kernel_abi::Architecture;

use crate::{
    Kernel, Listing, Reason, Result, Timing, Variant,
    code::{FailedCondition, VariantId},
    grid::Shape,
    util::scoped_log::ScopedLog,
};

/// Runs `f`, and lists what this thread launched inside it, on any device. Traces may be nested.
pub fn trace<R>(f: impl FnOnce() -> R) -> (R, Vec<Launch>) {
    ScopedLog::during(&LOG, f)
}

/// One launch that [`trace`] saw.
#[derive(Clone, Debug)]
pub struct Launch {
    pub(crate) kernel: Kernel,
    pub(crate) variant_id: VariantId,
    pub(crate) checks_left: usize,
    pub(crate) failed_condition: Option<Arc<FailedCondition>>,
    pub(crate) shape: Shape,
    pub(crate) reason: Reason,
    pub(crate) timings: Option<Arc<[Timing]>>,
    /// The architecture of the GPU that the launch ran on.
    pub(crate) gpu: Option<Architecture>,
}

impl Launch {
    /// The kernel that was launched.
    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// The variant that this launch selected.
    pub fn variant(&self) -> Variant {
        Variant { kernel: self.kernel, variant_id: self.variant_id }
    }

    /// The threads in a block, along each axis. Each thread of a merged variant does the work of several of the kernel's.
    pub fn block(&self) -> [u32; 3] {
        self.shape.block
    }

    /// The reason why the launch got that variant and that block.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The times that had been measured for launches of about this size, the shortest first.
    pub fn timings(&self) -> &[Timing] {
        self.timings.as_deref().unwrap_or_default()
    }

    /// The code of that variant. After a launch on a GPU, it is for that GPU unless the listing names an architecture.
    ///
    /// # Errors
    /// As for [`Variant::code`].
    pub fn code(&self, listing: impl Into<Listing>) -> Result<String> {
        self.variant().code_for(&listing.into(), self.gpu)
    }

    /// The number of bounds checks that this launch made. The `partial` variant may have more, which it skipped.
    pub fn checks_left(&self) -> usize {
        self.checks_left
    }

    /// The condition that kept this launch from using the proven variant, with the launch's numbers and the place that
    /// needs it: `` `w` needs 4096 elements, and has 4095 (at src/main.rs:7:18) ``.
    pub fn failed_condition(&self) -> Option<&str> {
        self.failed_condition.as_deref().map(FailedCondition::text)
    }

    /// Emits the `tracing` event that tells which variant was chosen, and why.
    #[cfg(feature = "tracing")]
    #[inline(always)]
    pub(crate) fn log_choice(&self) {
        tracing::debug!(
            target: "kernel_runtime",
            kernel = self.kernel().name(),
            variant = self.variant().name(),
            checks_left = self.checks_left(),
            failed_condition = self.failed_condition(),
            grid = ?self.shape.grid,
            block = ?self.shape.block,
            reason = ?self.reason,
            "chose a variant"
        );
    }
}

thread_local! {
    static LOG: RefCell<ScopedLog<Launch>> = const { ScopedLog::new(()) };
}

#[inline]
pub(crate) fn record(launches: &[Launch]) {
    ScopedLog::update(&LOG, |log, ()| log.extend_from_slice(launches));
}
