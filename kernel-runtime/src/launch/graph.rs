//! Work that is recorded once, and replayed at less cost than it could be queued again.

use std::{
    cell::RefCell,
    fmt,
    sync::{Arc, Mutex},
};

use crate::{
    Device, Queue, Result, Stream,
    backend::lock,
    engine::{Plan, Recorded},
    launch::{
        log::Log,
        observe,
        trace::{self, Launch},
    },
};

/// Launches, copies and fills in a fixed order, made by [`Stream::record`].
///
/// It keeps its buffers alive, and does not borrow them: a replay works on whatever they hold by then, is ordered against
/// other work on them, and reports panics as its launches would.
pub struct Graph {
    stream: Stream,
    plan: Plan,
    notes: Notes,
}

/// What the host does at each replay.
#[derive(Clone, Default)]
pub(crate) struct Notes {
    pub(crate) launches: Vec<Launch>,
    pub(crate) logs: Vec<Log>,
}

impl Graph {
    pub(crate) fn record(stream: &Stream, work: impl FnOnce(Arc<Recorder>) -> Result<()>) -> Result<Self> {
        let recorder = Arc::new(Recorder { device: stream.device().clone(), tape: Mutex::new(Some(Tape::default())) });
        let session = Session::start(&recorder);
        work(recorder.clone())?;
        let Tape { commands, notes } = lock(&recorder.tape).take().expect("only this closes it");
        drop(session);
        // SAFETY: `Target::submit` and `Call::launch` vouched for each command.
        Ok(Self { stream: stream.clone(), plan: unsafe { Plan::new(stream.device(), commands)? }, notes })
    }

    /// Queues it on the stream that recorded it.
    ///
    /// # Errors
    /// If the host is borrowing pinned memory that it uses.
    pub fn replay(&self) -> Result<()> {
        self.launch(&self.stream)
    }

    /// Queues it on any stream of its device.
    ///
    /// # Errors
    /// As for [`replay`](Self::replay), or if that is another device.
    pub fn launch(&self, on: &(impl Queue + ?Sized)) -> Result<()> {
        let target = on.target();
        target.device.check_owns("graph", &self.plan.device)?;
        if let Some(outer) = target.recording() {
            self.plan.commands.iter().for_each(|recorded| outer.push(recorded.clone()));
            outer.note(self.notes.clone());
            return Ok(());
        }
        observe::replay(self.notes.launches.len(), target.device, || self.plan.replay(target.stream))?;
        trace::record(&self.notes.launches);
        self.notes.logs.iter().try_for_each(Log::show)
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} commands on {})", self.plan.commands.len(), self.plan.device)
    }
}

/// Takes the work of the thread that records, and that of any thread on the stream that it lends.
pub(crate) struct Recorder {
    device: Device,
    /// `None` once the recording has ended.
    tape: Mutex<Option<Tape>>,
}

#[derive(Default)]
struct Tape {
    commands: Vec<Recorded>,
    notes: Notes,
}

thread_local! {
    /// The innermost is last.
    static RECORDING: RefCell<Vec<Arc<Recorder>>> = const { RefCell::new(Vec::new()) };
}

impl Recorder {
    #[inline]
    pub(crate) fn of_this_thread(device: &Device) -> Option<Arc<Self>> {
        let find = |all: &RefCell<Vec<Arc<Self>>>| all.borrow().iter().rfind(|it| it.device == *device).cloned();
        RECORDING.try_with(find).ok().flatten()
    }

    pub(crate) fn is_open(&self) -> bool {
        lock(&self.tape).is_some()
    }

    pub(crate) fn push(&self, recorded: Recorded) {
        if let Some(tape) = &mut *lock(&self.tape) {
            tape.commands.push(recorded);
        }
    }

    pub(crate) fn note(&self, notes: Notes) {
        if let Some(tape) = &mut *lock(&self.tape) {
            tape.notes.launches.extend(notes.launches);
            tape.notes.logs.extend(notes.logs);
        }
    }
}

/// Ends a recording, even if its closure fails or panics.
struct Session;

impl Session {
    fn start(recorder: &Arc<Recorder>) -> Self {
        RECORDING.with_borrow_mut(|all| all.push(recorder.clone()));
        Self
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let recorder = RECORDING.with_borrow_mut(Vec::pop).expect("`start` pushed it");
        *lock(&recorder.tape) = None;
    }
}
