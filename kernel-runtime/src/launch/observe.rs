//! What profilers and logs are told, with the features `nvtx` and `tracing`. No lock of the engine is held meanwhile.

#![cfg_attr(not(feature = "tracing"), expect(unused_variables, reason = "only its events use them"))]

use std::fmt;

use crate::{Device, Launch, Result, code::KernelCode, grid::Shape};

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

pub(crate) fn load<T>(code: &KernelCode, device: &dyn fmt::Display, work: impl FnOnce() -> Result<T>) -> Result<T> {
    #[cfg(feature = "tracing")]
    let start = std::time::Instant::now();
    let loaded = in_range(format_args!("load {}", code.name), work)?;
    #[cfg(feature = "tracing")]
    tracing::info!(target: "kernel_runtime", kernel = code.name, %device, took = ?start.elapsed(), "loaded");
    Ok(loaded)
}

#[inline(always)]
pub(crate) fn choice(launch: &Launch, shape: Shape) {
    #[cfg(feature = "tracing")]
    tracing::debug!(
        target: "kernel_runtime",
        kernel = launch.kernel().name(),
        variant = launch.variant().name(),
        checks_left = launch.checks_left(),
        failed_condition = launch.failed_condition(),
        grid = ?shape.grid,
        block = ?shape.block,
        "chose a variant"
    );
}

#[inline(always)]
pub(crate) fn launch(launch: &Launch, device: &Device, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let kernel = launch.kernel().name();
    in_range(format_args!("{kernel}"), work)?;
    #[cfg(feature = "tracing")]
    tracing::trace!(target: "kernel_runtime", kernel, %device, "launched");
    Ok(())
}

pub(crate) fn replay(launches: usize, device: &Device, work: impl FnOnce() -> Result<()>) -> Result<()> {
    in_range(format_args!("replay a graph"), work)?;
    #[cfg(feature = "tracing")]
    tracing::trace!(target: "kernel_runtime", launches, %device, "replayed a graph");
    Ok(())
}
