//! The engine of a device, which orders work between streams, keeps its memory alive, and delivers its panics.
//!
//! One lock covers a device's state, and work is queued under it, so the back end sees work in the order in which it
//! was admitted. That, and not the borrow rules, is what keeps accesses apart: a graph writes buffers that it does not
//! borrow. A wait that the user asks for holds no lock, unless another thread queues conflicting work meanwhile. A
//! launch that finds the table of pending work full waits under the lock.
//!
//! An [`Allocation`] locks when it is dropped, so the state never owns one.

mod allocation;
mod event;
mod exit;
mod external;
mod fork;
mod handle;
mod lease;
mod order;
mod panic_queue;
mod panic_tracker;
mod pending_work;
mod per_thread;
mod plan;
mod shared_work;
mod trial_launch;

use std::sync::{Mutex, MutexGuard};

use self::{
    allocation::Release,
    order::{Order, WorkId},
    panic_tracker::PanicTracker,
    pending_work::PendingWork,
    shared_work::{SharedWork, is_externally_visible},
};
pub(crate) use self::{
    allocation::{Allocation, IfSpoiled},
    lease::Lease,
    order::{Progress, StreamId, Timeline},
    panic_tracker::Access,
    pending_work::LateError,
    plan::{Plan, Recorded},
    trial_launch::{ScratchCopy, Trial},
};
pub use self::{event::Event, handle::Device};
use crate::{
    Error, Result,
    backend::{Backend, Command, Fallible, RawEvent},
    hardware::{Address, DeviceProperties},
    util::lock,
};

/// The engine of every device that has been opened.
static ENGINES: Mutex<Vec<&Engine>> = Mutex::new(Vec::new());

/// Holds the lock of every engine, and keeps others from starting.
#[cfg(unix)]
pub(crate) struct AllLocked {
    _states: Vec<MutexGuard<'static, State>>,
    _engines: MutexGuard<'static, Vec<&'static Engine>>,
}

#[cfg(unix)]
impl AllLocked {
    pub(crate) fn new() -> Self {
        let engines = lock(&ENGINES);
        Self { _states: engines.iter().map(|&engine| engine.lock()).collect(), _engines: engines }
    }
}

pub(crate) struct Engine {
    pub(crate) backend: Box<dyn Backend>,
    pub(crate) properties: DeviceProperties,
    state: Mutex<State>,
}

struct State {
    order: Order,
    pending: PendingWork,
    tracker: PanicTracker,
    shared_work: SharedWork,
    /// Memory that was dropped while another library was capturing a stream that its release needs.
    postponed: Vec<Release>,
}

impl State {
    #[inline]
    fn reserve_panic_records(&mut self, records: usize, backend: &dyn Backend) -> Result<Address> {
        self.pending.reserve(records, backend, &mut self.order, &mut self.tracker)
    }

    fn drain(&mut self, backend: &dyn Backend) -> Result<()> {
        self.pending.drain(backend, &mut self.order, &mut self.tracker)
    }

    /// Enters the work of each idle timeline among these in the panic tracker, without waiting for the others.
    fn drain_idle(&mut self, backend: &dyn Backend, mut timelines: impl Iterator<Item = Timeline>) -> Result<()> {
        timelines.try_for_each(|timeline| self.order.poll(backend, timeline))?;
        self.drain(backend)
    }

    /// The result of `synchronize`, once the work has ended.
    fn report_next(&mut self, stream: Option<StreamId>) -> Result<()> {
        self.tracker.report_next(stream, stream.and_then(|stream| self.borrowed(stream)))
    }

    /// Tells whether any buffer may be spoiled. If none is, the panic tracker need not hear of work that cannot panic.
    #[inline]
    fn may_be_spoiled(&self) -> bool {
        !self.pending.is_empty() || !self.tracker.is_clean()
    }
}

impl Engine {
    /// Starts a device's engine, which lasts until the process ends, so that kernels are loaded once.
    pub(crate) fn start(backend: impl Backend + 'static) -> Result<&'static Self> {
        let mut order = Order::new(&backend)?;
        let pending = PendingWork::new(&backend, &mut order, 0)?;
        let (tracker, shared_work, postponed) = Default::default();
        let state = Mutex::new(State { order, pending, tracker, shared_work, postponed });
        let engine =
            &*Box::leak(Box::new(Self { properties: *backend.properties(), backend: Box::new(backend), state }));
        fork::register();
        exit::register();
        lock(&ENGINES).push(engine);
        Ok(engine)
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// # Safety
    /// The command is valid as [`Command`] describes, and touches only what `uses` says, which are this device's.
    #[inline]
    pub(crate) unsafe fn submit<'a>(
        &self,
        stream: StreamId,
        command: &mut Command,
        uses: impl Iterator<Item = (&'a Allocation, Access)> + Clone,
    ) -> Result<()> {
        external::check_apart(uses.clone())?;
        let (backend, mut state, launch) = (&*self.backend, self.lock(), command.fallible());
        if is_externally_visible(stream, uses.clone()) {
            state.report_shared(backend, stream, uses.clone())?;
        }
        command.set_panic_record(state.reserve_panic_records(usize::from(launch.is_some()), backend)?);
        let work_id =
            state.order.admit(backend, stream.timeline, uses.clone().map(|(it, access)| (it.slot, access)))?;
        // SAFETY: the caller's promise. Conflicting work is now ordered before it, and later work will be after it.
        let panic = unsafe { backend.run(command, state.order.stream(stream.timeline))? };
        self.track_queued_work(&mut state, (stream, work_id), uses, launch, None, panic)
    }

    /// Tells the panic tracker of work that was queued. `launch` describes the work if it can panic, and `late` is
    /// where another library's work leaves its error.
    #[inline]
    fn track_queued_work<'a>(
        &self,
        state: &mut State,
        (stream, work_id): (StreamId, WorkId),
        uses: impl Iterator<Item = (&'a Allocation, Access)> + Clone,
        launch: Option<Fallible>,
        late: Option<LateError>,
        panic: Option<Error>,
    ) -> Result<()> {
        let is_externally_visible = is_externally_visible(stream, uses.clone());
        let uses = uses.map(|(allocation, access)| allocation.used(access));
        let origin = state.tracker.origin(stream, state.borrowed(stream));
        if self.properties.is_synchronous {
            state.tracker.enter(&Vec::from_iter(uses), origin, panic);
        } else if launch.is_some() || late.is_some() || state.may_be_spoiled() {
            let work = match late {
                Some(error) => state.pending.external(error, uses),
                None => state.pending.single(launch, uses),
            };
            state.pending.push(work_id, origin, usize::from(launch.is_some()), work);
            if is_externally_visible {
                state.shared_work.mark(&*self.backend, &state.order, stream.timeline)?;
            }
        }
        if is_externally_visible { state.order.lead_per_thread_work(&*self.backend, stream.timeline) } else { Ok(()) }
    }

    /// Waits for the work so far of one stream, or of all, and gives its next panic.
    pub(crate) fn synchronize(&self, stream: Option<StreamId>) -> Result<()> {
        self.wait(stream.map(|stream| vec![stream.timeline]))?.report_next(stream)
    }

    /// Waits for the work so far of these timelines, or of all.
    fn wait(&self, timelines: Option<Vec<Timeline>>) -> Result<MutexGuard<'_, State>> {
        let state = self.lock();
        let timelines = timelines.unwrap_or_else(|| state.order.timelines().collect());
        timelines.iter().try_for_each(|&timeline| state.order.join_per_thread_work(&*self.backend, timeline))?;
        let streams = Vec::from_iter(timelines.iter().map(|&it| (state.order.stream(it), state.order.keeper(it))));
        let marks = Vec::from_iter(timelines.iter().map(|&it| state.order.progress(it).clone()));
        drop(state);
        streams.into_iter().try_for_each(|(stream, _keeper)| self.backend.synchronize(stream))?;
        let mut state = self.lock();
        marks.iter().for_each(|progress| state.order.note_ended(progress));
        state.release_postponed(&*self.backend);
        state.drain(&*self.backend)?;
        Ok(state)
    }

    /// Locks the engine at a moment when no work conflicts with such an access.
    fn settle(&self, allocation: &Allocation, access: Access) -> Result<MutexGuard<'_, State>> {
        let busy = self.lock().order.busy_timelines(allocation.slot, access);
        let mut state = self.wait(Some(busy))?;
        // Another thread may have queued more meanwhile.
        for timeline in state.order.busy_timelines(allocation.slot, access) {
            state.order.finish(&*self.backend, timeline)?;
        }
        state.drain(&*self.backend)?;
        Ok(state)
    }

    pub(crate) fn timelines(&self) -> Vec<Timeline> {
        self.lock().order.timelines().collect()
    }

    /// Makes the event stand for the timeline's work so far, and gives that.
    pub(crate) fn record(&self, event: RawEvent, timeline: Timeline) -> Result<Progress> {
        let state = self.lock();
        state.order.join_per_thread_work(&*self.backend, timeline)?;
        self.backend.record(event, state.order.stream(timeline))?;
        Ok(state.order.progress(timeline).clone())
    }

    /// Holds back the timeline's later work until the event, which stands for `progress`, has passed.
    pub(crate) fn hold(&self, timeline: Timeline, event: RawEvent, progress: &Progress) -> Result<()> {
        let mut state = self.lock();
        self.backend.stream_wait(state.order.stream(timeline), event)?;
        state.order.note_wait(timeline, progress);
        Ok(())
    }

    /// The end of [`synchronize`](Self::synchronize), for a caller that has done the waiting.
    pub(crate) fn report<'a>(&self, ended: impl Iterator<Item = &'a Progress>, stream: Option<StreamId>) -> Result<()> {
        let mut state = self.lock();
        ended.for_each(|progress| state.order.note_ended(progress));
        state.drain(&*self.backend)?;
        state.report_next(stream)
    }
}

/// Runs a copy or a fill that depends on no other work, and waits for it.
///
/// # Safety
/// As for [`Backend::run`].
unsafe fn transfer(backend: &dyn Backend, order: &mut Order, mut command: Command) -> Result<()> {
    if !matches!(command, Command::Copy { size: 0, .. }) {
        // SAFETY: the caller's promise.
        unsafe { backend.run(&mut command, order.stream(Timeline::TRANSFER))? };
    }
    order.finish(backend, Timeline::TRANSFER)
}
