//! Work that is recorded once, and replayed at less cost than it could be queued again.

use std::{fmt, sync::Arc};

use crate::{
    Queue, Result, Stream,
    engine::Plan,
    inspect::trace,
    submit::{HostEffects, Recorder, Recording, print_log::PrintLog},
    util::observe,
};

/// A recording of launches, copies and fills in a fixed order, made by [`Stream::record`].
///
/// It keeps its buffers alive, and does not borrow them: a replay works on whatever they hold by then, is ordered
/// against other work on them, and reports panics as its launches would.
pub struct Graph {
    stream: Stream,
    plan: Plan,
    effects: HostEffects,
}

impl Graph {
    pub(crate) fn record(stream: &Stream, work: impl FnOnce(Arc<Recorder>) -> Result<()>) -> Result<Self> {
        let Recording { commands, effects } = Recorder::run(stream.device(), work)?;
        // SAFETY: `Target::submit` and `Call::launch` vouched for each command.
        Ok(Self { stream: stream.clone(), plan: unsafe { Plan::new(stream.device(), commands)? }, effects })
    }

    /// Queues the graph on the stream that recorded it.
    ///
    /// # Errors
    /// If the host is borrowing pinned memory that it uses.
    pub fn replay(&self) -> Result<()> {
        self.launch(&self.stream)
    }

    /// Queues the graph on any stream of its device.
    ///
    /// # Errors
    /// As for [`replay`](Self::replay), or if that is another device.
    pub fn launch(&self, on: &(impl Queue + ?Sized)) -> Result<()> {
        let target = on.target();
        target.device.check_owns("graph", &self.plan.device)?;
        if let Some(outer) = target.recording() {
            self.plan.commands.iter().for_each(|recorded| outer.push(recorded.clone()));
            outer.add_effects(self.effects.clone());
            return Ok(());
        }
        observe::replay(self.effects.launches.len(), target.device, || self.plan.replay(target.stream))?;
        trace::record(&self.effects.launches);
        self.effects.logs.iter().try_for_each(PrintLog::show)
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} commands on {})", self.plan.commands.len(), self.plan.device)
    }
}
