//! Recorded commands, as the driver replays them.

use std::ptr;

use super::{Driver, Gpu, Handle};
use crate::{
    Result,
    backend::{Backend, Command, RawGraph, RawStream, lock},
};

pub(super) enum Graph {
    Captured(Handle),
    /// These are queued one by one. CUDA refuses to capture a cooperative launch whose parameters are packed, and HIP
    /// would run it instead.
    Listed(Vec<Command>),
}

impl Graph {
    /// # Safety
    /// As for [`Backend::new_graph`].
    pub(super) unsafe fn new<D: Driver>(gpu: &Gpu<D>, commands: &mut [Command]) -> Result<Self> {
        if commands.iter().any(|command| matches!(command, Command::Launch(job) if job.code.is_cooperative())) {
            return Ok(Self::Listed(commands.to_vec()));
        }
        let (context, action, stream) = (&gpu.context, "make a graph", lock(&gpu.capture));
        // SAFETY: the caller's promise, the stream is locked, and the capture is used only before it is dropped.
        unsafe {
            context.call(action, |driver| driver.begin_capture(*stream))?;
            let queued = commands.iter_mut().try_for_each(|command| gpu.run(command, *stream).map(drop));
            let capture = context.ask(action, Handle::default(), |driver, it| driver.end_capture(*stream, it));
            let instantiate =
                |capture| context.ask(action, Handle::default(), |driver, it| driver.instantiate(it, capture));
            let ready = queued.and(capture.clone()).and_then(instantiate);
            if let Ok(capture) = capture {
                context.call(action, |driver| driver.drop_capture(capture))?;
            }
            ready.map(Self::Captured)
        }
    }

    pub(super) fn into_raw(self) -> RawGraph {
        RawGraph(Box::into_raw(Box::new(self)).expose_provenance())
    }

    /// # Safety
    /// As for [`Backend::replay`].
    pub(super) unsafe fn replay<D: Driver>(gpu: &Gpu<D>, graph: RawGraph, stream: RawStream) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match &*ptr::with_exposed_provenance::<Self>(graph.0) {
                Self::Captured(graph) => gpu.context.call("replay a graph", |driver| driver.replay(*graph, stream)),
                Self::Listed(commands) => commands.iter().try_for_each(|it| gpu.run(&mut it.clone(), stream).map(drop)),
            }
        }
    }

    /// # Safety
    /// It came from [`into_raw`](Self::into_raw), and this is its last use.
    pub(super) unsafe fn free<D: Driver>(gpu: &Gpu<D>, graph: RawGraph) {
        // The driver may wait for the whole GPU, which it refuses to do during a capture.
        let _capture = lock(&gpu.capture);
        // SAFETY: the caller's promise. The driver lets a replay that is queued end first.
        unsafe {
            if let Self::Captured(graph) = *Box::from_raw(ptr::with_exposed_provenance_mut::<Self>(graph.0)) {
                // This fails only if the context is lost, and then the graph has gone with it.
                let _ = gpu.context.call("drop a graph", |driver| driver.drop_graph(graph));
            }
        }
    }
}
