//! Reports loads and launches to profilers and logs, with the features `nvtx` and `tracing`. No lock of the engine is
//! held meanwhile.

#![cfg_attr(not(feature = "tracing"), expect(unused_variables, reason = "only its events use them"))]

use std::fmt;

/// Runs `work` in a range of that name, which Nsight Systems and Nsight Compute show.
#[cfg(feature = "nvtx")]
pub fn nvtx_range<R>(name: &str, work: impl FnOnce() -> R) -> R {
    in_range(format_args!("{}", name.replace('\0', "\u{fffd}")), work)
}

#[inline(always)]
fn in_range<R>(_name: fmt::Arguments<'_>, work: impl FnOnce() -> R) -> R {
    #[cfg(feature = "nvtx")]
    let _range = {
        struct Range;

        impl Drop for Range {
            fn drop(&mut self) {
                nvtx::range_pop!();
            }
        }

        nvtx::range_push!("{}", _name);
        Range
    };
    work()
}

/// Runs `work`, which loads a variant of a kernel on a device, and reports how long that took.
pub(crate) fn load<T, E>(
    kernel: &str,
    variant: &str,
    device: &dyn fmt::Display,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    #[cfg(feature = "tracing")]
    let start = std::time::Instant::now();
    let loaded = in_range(format_args!("load {kernel}"), work)?;
    #[cfg(feature = "tracing")]
    tracing::info!(target: "kernel_runtime", kernel, variant, %device, took = ?start.elapsed(), "loaded");
    Ok(loaded)
}

/// Runs `work`, which queues a launch, and reports the launch.
#[inline(always)]
pub(crate) fn launch<E>(
    kernel: &str,
    device: &dyn fmt::Display,
    work: impl FnOnce() -> Result<(), E>,
) -> Result<(), E> {
    in_range(format_args!("{kernel}"), work)?;
    #[cfg(feature = "tracing")]
    tracing::trace!(target: "kernel_runtime", kernel, %device, "launched");
    Ok(())
}

/// Runs `work`, which replays a graph of this many launches, and reports the replay.
pub(crate) fn replay<E>(
    launches: usize,
    device: &dyn fmt::Display,
    work: impl FnOnce() -> Result<(), E>,
) -> Result<(), E> {
    in_range(format_args!("replay a graph"), work)?;
    #[cfg(feature = "tracing")]
    tracing::trace!(target: "kernel_runtime", launches, %device, "replayed a graph");
    Ok(())
}
