//! NVIDIA's GPUs, through the driver that is found at run time. Only this module knows cudarc.
//!
//! A device's own stream is the default stream of the GPU's primary context, which other CUDA libraries in the process
//! share. The other streams do not synchronise with it.

mod context;
mod graph;
mod link;
mod memory;
mod module;
mod survey;

use std::{fmt, ptr, sync::Mutex, time::Duration};

use cudarc::driver::sys::{self, CUdevice_attribute, CUevent_flags, CUresult, CUstream};

pub use self::module::Modules;
use self::{context::Context, graph::Graph, memory::Allocator};
pub(crate) use self::{
    context::count,
    link::link,
    survey::{installed_memory, survey},
};
use crate::{
    Error, MemoryUse, Resources, Result,
    backend::*,
    code::{KernelCode, Version},
    engine::Engine,
    error::Cause,
    grid::BlockFit,
};

struct Gpu {
    context: Context,
    /// The compute capability: 90 for `sm_90`.
    arch: u32,
    traits: Traits,
    allocator: Allocator,
    /// Graphs are captured from this stream, which never runs anything.
    capture: Mutex<RawStream>,
}

/// Gives the same engine every time.
pub(crate) fn open(ordinal: usize) -> Result<&'static Engine> {
    static OPEN: Mutex<Vec<(usize, &Engine)>> = Mutex::new(Vec::new());
    let mut open = lock(&OPEN);
    if let Some((_, engine)) = open.iter().find(|it| it.0 == ordinal) {
        return Ok(engine);
    }
    let count = count()?.ok_or(Cause::NoDriver)?;
    if ordinal >= count {
        return Err(Cause::NoSuchGpu { ordinal, count }.into());
    }
    let engine = Engine::start(Gpu::new(Context::retain(ordinal)?)?)?;
    open.push((ordinal, engine));
    Ok(engine)
}

impl Gpu {
    fn new(context: Context) -> Result<Self> {
        use CUdevice_attribute::*;
        let major = context.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let arch = major * 10 + context.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let traits = Traits {
            alignment: 256,
            warp_size: 32,
            compute_capability: Some(arch),
            multiprocessors: context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_multiprocessor: context.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            shared_per_block: context.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            works_at_once: false,
        };
        let (allocator, capture) = (Allocator::new(&context)?, Mutex::new(new_stream(&context)?));
        Ok(Self { context, arch, traits, allocator, capture })
    }

    /// For a call that answers whether work has ended.
    fn query(&self, call: impl FnOnce() -> CUresult) -> Result<bool> {
        self.context.enter()?;
        match call() {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            result => self.context.check(result, "finish the queued work").map(|()| true),
        }
    }
}

fn new_stream(context: &Context) -> Result<RawStream> {
    let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
    // SAFETY: it writes only the handle.
    let stream =
        context.ask("make a stream", ptr::null_mut(), |stream| unsafe { sys::cuStreamCreate(stream, flags) })?;
    Ok(RawStream(stream.expose_provenance()))
}

fn handle<T>(raw: usize) -> *mut T {
    ptr::with_exposed_provenance_mut(raw)
}

#[expect(clippy::undocumented_unsafe_blocks, reason = "each call takes live handles, as the trait requires")]
impl Backend for Gpu {
    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn memory_use(&self) -> Result<MemoryUse> {
        self.allocator.memory_use(&self.context)
    }

    fn default_stream(&self) -> RawStream {
        RawStream(0)
    }

    fn new_stream(&self) -> Result<RawStream> {
        new_stream(&self.context)
    }

    fn is_idle(&self, stream: RawStream) -> Result<bool> {
        self.query(|| unsafe { sys::cuStreamQuery(handle(stream.0)) })
    }

    fn synchronize(&self, stream: RawStream) -> Result<()> {
        self.context.call("finish the queued work", || unsafe { sys::cuStreamSynchronize(handle(stream.0)) })
    }

    fn new_event(&self, purpose: EventPurpose) -> Result<RawEvent> {
        let flags = match purpose {
            EventPurpose::Ordering => CUevent_flags::CU_EVENT_DISABLE_TIMING,
            // A thread that waits for it sleeps, where it would otherwise spin.
            EventPurpose::Timing => CUevent_flags::CU_EVENT_BLOCKING_SYNC,
        };
        let event =
            self.context.ask("make an event", ptr::null_mut(), |it| unsafe { sys::cuEventCreate(it, flags as u32) })?;
        Ok(RawEvent(event.expose_provenance()))
    }

    fn drop_event(&self, event: RawEvent) {
        // Only a lost context fails, which the device's next use reports.
        let _ = self.context.call("drop an event", || unsafe { sys::cuEventDestroy_v2(handle(event.0)) });
    }

    fn record(&self, event: RawEvent, stream: RawStream) -> Result<()> {
        self.context.call("record an event", || unsafe { sys::cuEventRecord(handle(event.0), handle(stream.0)) })
    }

    fn hold(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        self.context
            .call("order two streams", || unsafe { sys::cuStreamWaitEvent(handle(stream.0), handle(event.0), 0) })
    }

    fn has_passed(&self, event: RawEvent) -> Result<bool> {
        self.query(|| unsafe { sys::cuEventQuery(handle(event.0)) })
    }

    fn wait_for(&self, event: RawEvent) -> Result<()> {
        self.context.call("finish the queued work", || unsafe { sys::cuEventSynchronize(handle(event.0)) })
    }

    fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration> {
        let (start, end) = (handle(start.0), handle(end.0));
        let milliseconds =
            self.context.ask("time events", 0.0, |time| unsafe { sys::cuEventElapsedTime(time, start, end) })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    fn allocate(&self, size: usize, place: Place, contents: Contents, stream: RawStream) -> Result<Address> {
        self.allocator.allocate(&self.context, size, place, contents, handle(stream.0))
    }

    unsafe fn free(&self, address: Address, _: usize, place: Place, stream: RawStream) -> Result<()> {
        unsafe { self.allocator.free(&self.context, address, place, handle(stream.0)) }
    }

    fn load(&self, code: &'static KernelCode) -> Result<BlockFit> {
        Ok(self.loaded(code)?.fit)
    }

    fn resources(&self, code: &'static KernelCode, version: Version) -> Result<Resources> {
        let loaded = self.loaded(code)?;
        Ok(Resources { max_threads: loaded.fit.most as usize, ..loaded.function(version).resources })
    }

    fn blocks_held(&self, code: &'static KernelCode, version: Version, threads: u32, shared: usize) -> Result<u32> {
        self.blocks_of(self.loaded(code)?.function(version), threads, shared)
    }

    unsafe fn run(&self, command: &mut Command, stream: RawStream) -> Result<Option<Error>> {
        let stream: CUstream = handle(stream.0);
        match *command {
            Command::Launch(ref mut job) => unsafe { self.launch(job, stream)? },
            // With unified addressing, the driver tells the host's memory from the GPU's by the address.
            Command::Copy { to, from, size } => {
                self.context.call("copy", || unsafe { sys::cuMemcpyAsync(to, from, size, stream) })?
            }
            Command::Set { to, word, count } => self.context.call("fill memory", || match word {
                Word::U8(word) => unsafe { sys::cuMemsetD8Async(to, word, count, stream) },
                Word::U16(word) => unsafe { sys::cuMemsetD16Async(to, word, count, stream) },
                Word::U32(word) => unsafe { sys::cuMemsetD32Async(to, word, count, stream) },
            })?,
        }
        Ok(None)
    }

    unsafe fn new_graph(&self, commands: &mut [Command]) -> Result<RawGraph> {
        unsafe { Graph::new(self, commands) }.map(Graph::into_raw)
    }

    unsafe fn replay(&self, graph: RawGraph, stream: RawStream) -> Result<()> {
        unsafe { Graph::replay(self, graph, stream) }
    }

    fn drop_graph(&self, graph: RawGraph) {
        unsafe { Graph::free(self, graph) };
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.context.fmt(f)
    }
}
