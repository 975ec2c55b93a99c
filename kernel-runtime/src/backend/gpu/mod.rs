//! A GPU of either vendor, on top of the calls that `cuda/` and `hip/` provide.
//!
//! A device's own stream is the driver's default stream, which other libraries in the process share. The other streams
//! do not synchronise with it.

mod context;
mod driver;
mod graph;
mod memory;
mod module;
mod quarantine;

use std::{fmt, sync::Mutex, time::Duration};

pub(crate) use self::{
    context::{Context, text},
    driver::{Block, Driver, PoolProperties, PoolSetting, Status},
    module::Function,
};
use self::{graph::Graph, memory::Allocator};
use crate::{
    Error, MemoryUse, Resources, Result,
    backend::*,
    code::{KernelCode, VariantId},
    error::Cause,
    hardware::{Address, DeviceProperties, GpuId},
};

/// An open GPU, as the engine drives it.
pub(crate) struct Gpu<D> {
    context: Context<D>,
    properties: DeviceProperties,
    allocator: Allocator,
    /// Graphs are captured from this stream, which never runs anything.
    capture: Mutex<RawStream>,
}

impl<D: Driver> Gpu<D> {
    pub(crate) fn new(context: Context<D>) -> Result<Self> {
        let (properties, allocator) = (context.driver.properties()?, Allocator::new(&context)?);
        Ok(Self { properties, allocator, capture: Mutex::new(context.new_stream()?), context })
    }
}

/// The number of GPUs. It is an error if none has this number.
pub(crate) fn count_with<D: Driver>(ordinal: usize) -> Result<usize> {
    let vendor = D::Status::VENDOR;
    match D::count()?.ok_or(Cause::NoDriver(vendor))? {
        count if ordinal < count => Ok(count),
        count => Err(Cause::NoSuchGpu { id: GpuId::primary::<D>(ordinal), count }.into()),
    }
}

#[expect(clippy::undocumented_unsafe_blocks, reason = "each call takes live handles, as the trait requires")]
impl<D: Driver> Backend for Gpu<D> {
    fn properties(&self) -> &DeviceProperties {
        &self.properties
    }

    fn gpu(&self) -> Option<GpuId> {
        Some(self.context.id)
    }

    fn memory_use(&self) -> Result<MemoryUse> {
        self.allocator.memory_use(&self.context)
    }

    fn enter(&self) -> Result<()> {
        self.context.enter()
    }

    fn refuse_capture(&self, stream: RawStream) -> Result<()> {
        self.context.enter_uncaptured(stream)
    }

    fn default_stream(&self) -> RawStream {
        RawStream(0)
    }

    fn new_stream(&self) -> Result<RawStream> {
        self.context.new_stream()
    }

    fn is_idle(&self, stream: RawStream) -> Result<bool> {
        match self.refuse_capture(stream) {
            // Asking would spoil the capture.
            Err(error) if error.is_capture() => Ok(false),
            entered => entered.and_then(|()| self.context.query(|driver| unsafe { driver.query_stream(stream) })),
        }
    }

    fn synchronize(&self, stream: RawStream) -> Result<()> {
        self.context.call_on(stream, "finish the queued work", |driver| unsafe { driver.synchronize(stream) })?;
        self.allocator.release(&self.context)
    }

    fn new_event(&self, purpose: EventPurpose) -> Result<RawEvent> {
        self.context.new_event(purpose)
    }

    fn drop_event(&self, event: RawEvent) {
        self.context.drop_event(event);
    }

    fn record(&self, event: RawEvent, stream: RawStream) -> Result<()> {
        self.context.call_on(stream, "record an event", |driver| unsafe { driver.record(event, stream) })
    }

    fn stream_wait(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        self.context.call_on(stream, "order two streams", |driver| unsafe { driver.stream_wait(stream, event) })
    }

    fn has_passed(&self, event: RawEvent) -> Result<bool> {
        self.context.beside_captures(|| self.context.query(|driver| unsafe { driver.query_event(event) }))
    }

    fn wait_for(&self, event: RawEvent) -> Result<()> {
        self.context.call("finish the queued work", |driver| unsafe { driver.wait_for(event) })
    }

    fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration> {
        let ask = || self.context.ask("time events", 0.0, |driver, it| unsafe { driver.elapsed(it, start, end) });
        let milliseconds = self.context.beside_captures(ask)?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    fn allocate(&self, size: usize, place: MemoryKind, contents: Contents, stream: RawStream) -> Result<Address> {
        self.refuse_capture(stream)?;
        self.allocator.allocate(&self.context, size, place, contents, stream)
    }

    unsafe fn free(&self, address: Address, size: usize, place: MemoryKind, stream: RawStream) -> Result<()> {
        self.refuse_capture(stream)?;
        unsafe { self.allocator.free(&self.context, address, size, place, stream) }
    }

    #[inline]
    fn load(&self, code: &'static KernelCode, variant_id: VariantId) -> Result<Resources> {
        Ok(self.function(code, variant_id)?.resources)
    }

    fn preferred_threads(&self, code: &'static KernelCode) -> Result<u32> {
        self.best_block_size(code)
    }

    fn link_log(&self, code: &'static KernelCode, variant_id: VariantId) -> Result<&'static str> {
        Ok(self.function(code, variant_id)?.link_log)
    }

    fn max_resident_blocks(
        &self,
        code: &'static KernelCode,
        variant_id: VariantId,
        threads: u32,
        shared: usize,
    ) -> Result<u32> {
        let block = Block { threads, dynamic_shared: shared };
        D::max_resident_blocks(&self.context, code.variant(variant_id), self.function(code, variant_id)?.handle, block)
    }

    unsafe fn run(&self, command: &mut Command, stream: RawStream) -> Result<Option<Error>> {
        self.refuse_capture(stream)?;
        unsafe { self.queue(command, stream) }.map(|()| None)
    }

    unsafe fn new_graph(&self, commands: &mut [Command]) -> Result<RawGraph> {
        unsafe { Graph::new(self, commands) }.map(Graph::into_raw)
    }

    unsafe fn replay(&self, graph: RawGraph, stream: RawStream) -> Result<()> {
        self.refuse_capture(stream)?;
        unsafe { Graph::replay(self, graph, stream) }
    }

    fn drop_graph(&self, graph: RawGraph) {
        unsafe { Graph::free(self, graph) };
    }
}

impl<D: Driver> Gpu<D> {
    /// Queues a command, even on a stream that is being captured.
    ///
    /// # Safety
    /// As for [`Backend::run`], and the GPU is selected on this thread.
    #[inline]
    unsafe fn queue(&self, command: &mut Command, stream: RawStream) -> Result<()> {
        let (context, driver) = (&self.context, &self.context.driver);
        // SAFETY: the caller's promise.
        unsafe {
            match *command {
                Command::Launch(ref mut job) => {
                    let function = self.function(job.code, job.variant_id)?.handle;
                    // An event that cannot be recorded costs the tuner a time, and the launch nothing.
                    let mark = |event| _ = driver.record(event, stream);
                    if let Some([start, _]) = job.stopwatch {
                        mark(start);
                    }
                    context.check(driver.launch(function, job, stream), "launch a kernel")?;
                    if let Some([_, end]) = job.stopwatch {
                        mark(end);
                    }
                    Ok(())
                }
                Command::Copy { to, from, size } => context.check(driver.copy(to, from, size, stream), "copy"),
                Command::Set { to, word, count } => context.check(driver.set(to, word, count, stream), "fill memory"),
            }
        }
    }
}

impl<D> fmt::Display for Gpu<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.context.fmt(f)
    }
}
