//! Which of its kernels a product of halves or an attention runs.

use std::cell::Cell;

use kernel_runtime::Device;

/// From the slowest to the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// Ordinary arithmetic, for any device.
    Plain,
    /// `mma.sync` and `cp.async`, from sm_80 on. The CPU and the sanitizer emulate it.
    Portable,
    /// `wgmma` and the copy engine, on sm_90. What those or the driver cannot take goes to the portable kernel.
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
