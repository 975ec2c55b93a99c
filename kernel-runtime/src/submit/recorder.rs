//! Collects commands on the host while a graph is being recorded.

use std::{
    cell::RefCell,
    sync::{Arc, Mutex},
};

use super::print_log::PrintLog;
use crate::{Device, Launch, Result, engine::Recorded, util::lock};

/// The launches to trace and the logs to print at each replay.
#[derive(Clone, Default)]
pub(crate) struct HostEffects {
    pub(crate) launches: Vec<Launch>,
    pub(crate) logs: Vec<PrintLog>,
}

/// A recording in progress. It takes the work of the thread that records, and that of any thread on the stream that it
/// lends.
pub(crate) struct Recorder {
    device: Device,
    /// The work so far, or `None` once the recording has ended.
    recording: Mutex<Option<Recording>>,
}

/// The work that a recorder has been given.
#[derive(Default)]
pub(crate) struct Recording {
    pub(crate) commands: Vec<Recorded>,
    pub(crate) effects: HostEffects,
}

thread_local! {
    /// The recordings that this thread has in progress, with the innermost last.
    static RECORDING: RefCell<Vec<Arc<Recorder>>> = const { RefCell::new(Vec::new()) };
}

impl Recorder {
    /// Runs `work`, and gives what it queued on the device meanwhile.
    pub(crate) fn run(device: &Device, work: impl FnOnce(Arc<Self>) -> Result<()>) -> Result<Recording> {
        let recorder = Arc::new(Self { device: device.clone(), recording: Mutex::new(Some(Recording::default())) });
        let _session = Session::start(&recorder);
        work(recorder.clone())?;
        Ok(lock(&recorder.recording).take().expect("only this closes it"))
    }

    #[inline]
    pub(crate) fn of_this_thread(device: &Device) -> Option<Arc<Self>> {
        let find = |all: &RefCell<Vec<Arc<Self>>>| all.borrow().iter().rfind(|it| it.device == *device).cloned();
        RECORDING.try_with(find).ok().flatten()
    }

    pub(crate) fn is_open(&self) -> bool {
        lock(&self.recording).is_some()
    }

    pub(crate) fn push(&self, recorded: Recorded) {
        if let Some(recording) = &mut *lock(&self.recording) {
            recording.commands.push(recorded);
        }
    }

    pub(crate) fn add_effects(&self, effects: HostEffects) {
        if let Some(recording) = &mut *lock(&self.recording) {
            recording.effects.launches.extend(effects.launches);
            recording.effects.logs.extend(effects.logs);
        }
    }
}

/// A guard that ends a recording, even if its closure fails or panics.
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
        *lock(&recorder.recording) = None;
    }
}
