//! An open GPU. Every call of its driver has its result checked here.

use std::{
    ffi::{CStr, c_int},
    fmt,
    sync::OnceLock,
};

use super::{Driver, Status};
use crate::{
    Error, Result,
    backend::{EventPurpose, RawEvent, RawStream},
    error::Cause,
    hardware::GpuId,
    util::Generation,
};

/// An open GPU, through which each call of its driver is made. It displays as the GPU's name.
pub(crate) struct Context<D> {
    pub(crate) driver: D,
    pub(super) id: GpuId,
    name: String,
    /// The first error that the GPU does not recover from.
    lost: OnceLock<Error>,
    /// The process that opened the GPU. A driver does not survive `fork`.
    generation: Generation,
}

impl<D: Driver> Context<D> {
    pub(crate) fn new(driver: D, id: GpuId, name: String) -> Self {
        Self { driver, id, name, lost: OnceLock::new(), generation: Generation::current() }
    }

    /// Makes one call of the driver with this GPU selected, to do `action`.
    #[inline]
    pub(crate) fn call(&self, action: &'static str, call: impl FnOnce(&D) -> D::Status) -> Result<()> {
        self.enter()?;
        self.check(call(&self.driver), action)
    }

    /// Makes one call of the driver that writes its result through a pointer, and gives that result.
    pub(crate) fn ask<T>(
        &self,
        action: &'static str,
        mut result: T,
        call: impl FnOnce(&D, &mut T) -> D::Status,
    ) -> Result<T> {
        self.call(action, |driver| call(driver, &mut result))?;
        Ok(result)
    }

    /// Makes one call of the driver that asks whether work has ended, and gives the answer.
    pub(super) fn query(&self, call: impl FnOnce(&D) -> D::Status) -> Result<bool> {
        self.enter()?;
        match call(&self.driver) {
            status if status == D::Status::NOT_READY => Ok(false),
            status => self.check(status, "finish the queued work").map(|()| true),
        }
    }

    /// Makes calls that touch no captured stream, but that would spoil another library's capture in the global mode.
    pub(super) fn beside_captures<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        const RELAXED: c_int = 2;
        // SAFETY: it swaps only the mode.
        let exchange = |mode| self.ask("relax capturing", mode, |it, mode| unsafe { it.exchange_capture_mode(mode) });
        let before = exchange(RELAXED)?;
        let result = calls();
        exchange(before).and(result)
    }

    pub(super) fn new_stream(&self) -> Result<RawStream> {
        // SAFETY: it writes only the handle.
        self.ask("make a stream", RawStream(0), |driver, stream| unsafe { driver.new_stream(stream) })
    }

    pub(super) fn new_event(&self, purpose: EventPurpose) -> Result<RawEvent> {
        // SAFETY: it writes only the handle.
        self.ask("make an event", RawEvent(0), |driver, event| unsafe { driver.new_event(event, purpose) })
    }

    /// Destroys an event. Only a lost context fails to, which the device's next use reports.
    pub(super) fn drop_event(&self, event: RawEvent) {
        // SAFETY: an event's one owner drops it once.
        let _ = self.call("drop an event", |driver| unsafe { driver.drop_event(event) });
    }

    /// Selects the GPU on this thread, and fails if the stream is being captured into a graph.
    #[inline]
    pub(super) fn enter_uncaptured(&self, stream: RawStream) -> Result<()> {
        self.enter()?;
        let mut capture = 0;
        // SAFETY: the GPU is selected, the stream is one of its own, and only the number is written.
        let status = unsafe { self.driver.capture_status(stream, &mut capture) };
        if status != D::Status::CAPTURE_IMPLICIT {
            self.check(status, "inspect a stream")?;
        }
        if status == D::Status::SUCCESS && capture == 0 { Ok(()) } else { Err(Cause::Captured.into()) }
    }

    /// Makes one call of the driver that queues work on a stream or waits for it. It fails if another library is
    /// capturing the stream.
    #[inline]
    pub(super) fn call_on(
        &self,
        stream: RawStream,
        action: &'static str,
        call: impl FnOnce(&D) -> D::Status,
    ) -> Result<()> {
        self.enter_uncaptured(stream)?;
        self.check(call(&self.driver), action)
    }

    /// Selects the GPU on this thread, and fails if it is lost or was opened before a `fork`.
    #[inline]
    pub(crate) fn enter(&self) -> Result<()> {
        match self.lost.get() {
            Some(lost) => Err(lost.clone()),
            None if self.generation != Generation::current() => Err(Cause::Forked { device: self.to_string() }.into()),
            None => self.check(self.driver.select(), "select the GPU"),
        }
    }

    #[inline]
    pub(crate) fn check(&self, status: D::Status, action: &'static str) -> Result<()> {
        if status == D::Status::SUCCESS { Ok(()) } else { Err(self.failure(status, action)) }
    }

    #[cold]
    fn failure(&self, status: D::Status, action: &'static str) -> Error {
        if !status.is_fatal() {
            return status.into_error(action);
        }
        self.lost.get_or_init(|| Cause::Lost { device: self.to_string(), reason: status.describe() }.into()).clone()
    }
}

impl<D> fmt::Display for Context<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.id)
    }
}

/// Reads a string that a driver has written, up to its NUL.
pub(crate) fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}
