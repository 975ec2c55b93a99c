//! The choice of a kernel for a half-precision matrix product or for attention.

use std::cell::Cell;

use kernel_runtime::Device;

/// A family of kernels. The variants are ordered from the slowest to the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// Ordinary arithmetic, for any device.
    Plain,
    /// `mma.sync` and `cp.async`, from sm_80 on. The CPU and the sanitizer emulate it.
    Portable,
    /// `wgmma` and the tensor memory accelerator, on sm_90. Inputs that those or the driver cannot take go to the
    /// portable kernel.
    Hopper,
}

thread_local! {
    static FORCED: Cell<Option<Method>> = const { Cell::new(None) };
}

impl Method {
    pub(crate) fn of(device: &Device) -> Self {
        FORCED.get().unwrap_or(match device.compute_capability() {
            Some(90) => Self::Hopper,
            Some(80..) => Self::Portable,
            _ => Self::Plain,
        })
    }

    /// Makes the calls in `work` use this method, for tests and benchmarks.
    pub fn force<R>(self, work: impl FnOnce() -> R) -> R {
        struct Restore(Option<Method>);

        impl Drop for Restore {
            fn drop(&mut self) {
                FORCED.set(self.0);
            }
        }

        let _restore = Restore(FORCED.replace(Some(self)));
        work()
    }
}
