//! Recorded commands, as the driver replays them.

use std::ptr;

use cudarc::driver::sys;

use super::{Gpu, handle};
use crate::{
    Result,
    backend::{Backend, Command, RawGraph, RawStream, lock},
};

pub(super) enum Graph {
    Captured(sys::CUgraphExec),
    /// The driver refuses to capture a cooperative launch whose parameters are packed, so these are queued one by one.
    Listed(Vec<Command>),
}

impl Graph {
    /// # Safety
    /// As for [`Backend::new_graph`].
    pub(super) unsafe fn new(gpu: &Gpu, commands: &mut [Command]) -> Result<Self> {
        if commands.iter().any(|command| matches!(command, Command::Launch(job) if job.code.is_cooperative())) {
            return Ok(Self::Listed(commands.to_vec()));
        }
        let (context, action, capture) = (&gpu.context, "make a graph", lock(&gpu.capture));
        // In this mode, other threads may go on allocating and waiting.
        let (mode, stream) = (sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED, handle(capture.0));
        // SAFETY: the caller's promise, the stream is locked, and the graph is used only before it is destroyed.
        unsafe {
            context.call(action, || sys::cuStreamBeginCapture_v2(stream, mode))?;
            let captured = commands.iter_mut().try_for_each(|command| gpu.run(command, *capture).map(drop));
            let graph = context.ask(action, ptr::null_mut(), |graph| sys::cuStreamEndCapture(stream, graph));
            let instantiate =
                |graph| context.ask(action, ptr::null_mut(), |it| sys::cuGraphInstantiateWithFlags(it, graph, 0));
            let ready = captured.and(graph.clone()).and_then(instantiate);
            if let Ok(graph) = graph {
                context.call(action, || sys::cuGraphDestroy(graph))?;
            }
            ready.map(Self::Captured)
        }
    }

    pub(super) fn into_raw(self) -> RawGraph {
        RawGraph(Box::into_raw(Box::new(self)).expose_provenance())
    }

    /// # Safety
    /// As for [`Backend::replay`].
    pub(super) unsafe fn replay(gpu: &Gpu, graph: RawGraph, stream: RawStream) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match &*ptr::with_exposed_provenance::<Self>(graph.0) {
                Self::Captured(graph) => {
                    gpu.context.call("replay a graph", || sys::cuGraphLaunch(*graph, handle(stream.0)))
                }
                Self::Listed(commands) => commands.iter().try_for_each(|it| gpu.run(&mut it.clone(), stream).map(drop)),
            }
        }
    }

    /// # Safety
    /// It came from [`into_raw`](Self::into_raw), and this is its last use.
    pub(super) unsafe fn free(gpu: &Gpu, graph: RawGraph) {
        // SAFETY: the caller's promise. The driver lets a replay that is running end first.
        unsafe {
            if let Self::Captured(graph) = *Box::from_raw(ptr::with_exposed_provenance_mut::<Self>(graph.0)) {
                // This fails only if the context is lost, and then the graph has gone with it.
                let _ = gpu.context.call("drop a graph", || sys::cuGraphExecDestroy(graph));
            }
        }
    }
}
