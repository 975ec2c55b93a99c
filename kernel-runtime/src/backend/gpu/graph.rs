//! Recorded commands, as the driver replays them.

use std::ptr;

use super::{Driver, Gpu};
use crate::{
    Result,
    backend::{Backend, Command, EventPurpose, RawEvent, RawGraph, RawStream},
    hardware::Handle,
    util::lock,
};

pub(super) enum Graph {
    Captured {
        graph: Handle,
        /// An event after the latest replay, if the driver needs one to drop the graph. Each replay follows the one
        /// before it.
        replayed: Option<RawEvent>,
    },
    /// Commands that each replay queues one by one. CUDA refuses to capture a cooperative launch whose parameters are
    /// packed, and HIP would run it instead.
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
            let queued = commands.iter_mut().try_for_each(|command| gpu.queue(command, *stream));
            let capture = context.ask(action, Handle::default(), |driver, it| driver.end_capture(*stream, it));
            let instantiate =
                |capture| context.ask(action, Handle::default(), |driver, it| driver.instantiate(it, capture));
            let ready = queued.and(capture.clone()).and_then(instantiate);
            if let Ok(capture) = capture {
                context.call(action, |driver| driver.drop_capture(capture))?;
            }
            let graph = ready?;
            let replayed = (!D::GRAPH_OUTLIVES_REPLAYS).then(|| context.new_event(EventPurpose::Ordering));
            Ok(Self::Captured { graph, replayed: replayed.transpose()? })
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
                &Self::Captured { graph, replayed } => {
                    gpu.context.call("replay a graph", |driver| driver.replay(graph, stream))?;
                    replayed.map_or(Ok(()), |event| gpu.record(event, stream))
                }
                Self::Listed(commands) => commands.iter().try_for_each(|it| gpu.run(&mut it.clone(), stream).map(drop)),
            }
        }
    }

    /// # Safety
    /// The graph came from [`into_raw`](Self::into_raw), and this is its last use.
    pub(super) unsafe fn free<D: Driver>(gpu: &Gpu<D>, graph: RawGraph) {
        // SAFETY: the caller's promise.
        let owned = unsafe { Box::from_raw(ptr::with_exposed_provenance_mut::<Self>(graph.0)) };
        let Self::Captured { graph, replayed } = *owned else { return };
        // Under HIP, a wait for the whole GPU would break every capture in the process, on any GPU and of any library.
        let ended = replayed.map_or(Ok(()), |event| gpu.wait_for(event));
        replayed.inspect(|&event| gpu.drop_event(event));
        // SAFETY: no replay is queued, or the driver lets those end first.
        let drop_graph = |()| gpu.context.call("drop a graph", |driver| unsafe { driver.drop_graph(graph) });
        // This fails only if the context is lost, and then the graph has gone with it.
        let _ = ended.and_then(drop_graph);
    }
}
