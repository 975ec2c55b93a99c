//! Owns NCCL's communicator, and aborts it from a thread of its own once an operation can no longer end.

use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use super::{
    Failure,
    api::{Api, Status},
    call_history::{Call, Turn},
    peers::{Notice, Peers},
    rendezvous::failed,
};
use crate::{
    Error, Result,
    backend::{Backend, EventPurpose, RawEvent, RawStream},
    engine::LateError,
    hardware::Handle,
    util::lock,
};

/// The watchdog looks for a failure this often.
const PERIOD: Duration = Duration::from_millis(50);

/// The number of times that a call asks NCCL whether it has finished before it starts to sleep, as it does while NCCL
/// connects.
const EAGER_POLLS: usize = 1000;
const POLL_PAUSE: Duration = Duration::from_micros(200);

/// The owner of NCCL's communicator. Dropping the watchdog waits for the queued operations, or aborts them if the
/// thread is panicking.
pub(super) struct Watchdog {
    state: Arc<Mutex<State>>,
    /// The thread ends when the sender is dropped.
    thread: Option<(Sender<()>, JoinHandle<()>)>,
}

/// The state that the watchdog's thread shares with its owner. NCCL is called only under this state's lock, since an
/// abort must not overlap another call.
struct State {
    api: &'static Api,
    backend: &'static dyn Backend,
    /// The communicator, which is null until it is made, or else the reason why it was aborted.
    comm: Result<Handle>,
    peers: Peers,
    /// The operations that are not known to have ended, oldest first.
    queued: VecDeque<Queued>,
    /// The time at which the oldest queued operation became the oldest, as far as is known.
    waiting_since: Instant,
    /// The longest that the oldest operation may take.
    timeout: Duration,
}

struct Queued {
    turn: Turn,
    /// An event after the operation, once NCCL has put the operation on its stream.
    end: Option<RawEvent>,
    error: LateError,
}

impl Watchdog {
    /// Has `join` start to make the communicator, and waits until all ranks have joined it.
    pub(super) fn start(
        api: &'static Api,
        backend: &'static dyn Backend,
        peers: Peers,
        timeout: Duration,
        join: impl FnOnce(&mut Handle) -> Status,
    ) -> Result<Self> {
        let (comm, queued, waiting_since) = (Ok(Handle::default()), VecDeque::new(), Instant::now());
        let state = State { api, backend, comm, peers, queued, waiting_since, timeout };
        let (state, (stop, stopped)) = (Arc::new(Mutex::new(state)), mpsc::channel());
        let watched = state.clone();
        let watch = move || {
            while stopped.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                lock(&watched).inspect();
            }
        };
        let thread = thread::Builder::new().name("nccl watchdog".into()).spawn(watch);
        let watchdog = Self { state, thread: Some((stop, thread.map_err(failed("start a thread".into()))?)) };
        watchdog.make_call("join the ranks", Call::Join, LateError::default(), join)?;
        lock(&watchdog.state).queued.clear();
        Ok(watchdog)
    }

    /// Has `enqueue` put an operation on the stream. If that is aborted later, `error` is set before it ends.
    pub(super) fn queue(
        &self,
        call: Call,
        stream: RawStream,
        error: LateError,
        enqueue: impl FnOnce(Handle) -> Status,
    ) -> Result<()> {
        self.make_call("queue an operation", call, error, |comm| enqueue(*comm))?;
        lock(&self.state).attempt(|state| {
            let end = state.backend.new_event(EventPurpose::Ordering)?;
            state.queued.back_mut().expect("the call has added it").end = Some(end);
            state.backend.record(end, stream)
        })
    }

    /// Aborts the communicator with this error, unless it has failed already.
    pub(super) fn abort(&self, error: &Error) {
        let _ = lock(&self.state).attempt(|state| state.backend.enter().and(Err::<(), _>(error.clone())));
    }

    /// Makes a call that needs other ranks, and waits until NCCL has done the host's part of it.
    fn make_call(
        &self,
        action: &'static str,
        call: Call,
        error: LateError,
        make: impl FnOnce(&mut Handle) -> Status,
    ) -> Result<()> {
        let mut state = lock(&self.state);
        state.attempt(State::forget_ended)?;
        let turn = state.peers.take_turn(call)?;
        if state.queued.is_empty() {
            state.waiting_since = Instant::now();
        }
        state.queued.push_back(Queued { turn, end: None, error });
        let mut status = state.attempt(|state| {
            let comm = state.comm.as_mut().map_err(|error| error.clone())?;
            state.api.check(make(comm), action)
        })?;
        drop(state);
        for polls in 0.. {
            match status {
                Status::SUCCESS => break,
                _ if polls < EAGER_POLLS => thread::yield_now(),
                _ => thread::sleep(POLL_PAUSE),
            }
            status = lock(&self.state).attempt(|state| state.status(action))?;
        }
        Ok(())
    }

    /// Tells the other ranks that this one is leaving, and waits for its operations, which are still watched.
    fn finish(&self) -> Result<()> {
        let mut state = lock(&self.state);
        state.comm.clone()?;
        if thread::panicking() {
            return Err(Failure::Panicking.into());
        }
        state.peers.announce(Notice::Leaving);
        let (backend, ends) = (state.backend, Vec::from_iter(state.queued.iter().filter_map(|queued| queued.end)));
        drop(state);
        ends.into_iter().try_for_each(|end| backend.wait_for(end))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let finished = self.finish();
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            let _ = thread.join();
        }
        let mut state = lock(&self.state);
        // An operation that this leaves unfinished has the error, for whoever reads its result.
        let _ = state.attempt(|state| finished.and_then(|()| state.close()));
        state.queued.iter().filter_map(|queued| queued.end).for_each(|end| state.backend.drop_event(end));
    }
}

impl State {
    /// Runs `step` unless the communicator has been aborted, and aborts it if that fails.
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.comm.clone()?;
        step(self).inspect_err(|error| self.abort(error))
    }

    /// Looks for an error of the GPU or of NCCL, and for an operation that waits for a rank in vain.
    fn inspect(&mut self) {
        // The error is kept, for the next call and for whoever reads an operation's result.
        let _ = self.attempt(|state| {
            state.backend.enter()?;
            state.status("finish an operation")?;
            state.peers.exchange_news()?;
            state.check_timeout()?;
            // The driver is asked only about an operation that cannot end, since a query can break another thread's
            // capture.
            let failure_of =
                |queued: &Queued| state.peers.check(queued.turn).err().filter(|_| !state.has_ended(queued));
            state.queued.iter().find_map(failure_of).map_or(Ok(()), |failure| Err(failure.into()))
        });
    }

    /// Fails if no operation has ended for too long, as when two ranks each wait for the other's next call.
    fn check_timeout(&mut self) -> Result<()> {
        let is_overdue = |state: &Self| !state.queued.is_empty() && state.waiting_since.elapsed() >= state.timeout;
        if is_overdue(self) {
            self.forget_ended()?;
        }
        if is_overdue(self) { Err(Failure::TimedOut { after: self.timeout }.into()) } else { Ok(()) }
    }

    fn status(&self, action: &'static str) -> Result<Status> {
        let (comm, mut status) = (self.comm.clone()?, Status::SUCCESS);
        if comm != Handle::default() {
            // SAFETY: the communicator is alive, and it writes only the status.
            self.api.check(unsafe { self.api.ncclCommGetAsyncError(comm, &mut status) }, action)?;
        }
        self.api.check(status, action)
    }

    fn has_ended(&self, queued: &Queued) -> bool {
        queued.end.is_some_and(|end| self.backend.has_passed(end).unwrap_or(false))
    }

    fn forget_ended(&mut self) -> Result<()> {
        while let Some(&Queued { end: Some(end), .. }) = self.queued.front()
            && self.backend.has_passed(end)?
        {
            self.backend.drop_event(end);
            self.queued.pop_front();
            self.waiting_since = Instant::now();
        }
        Ok(())
    }

    /// Ends every operation at once, and fails those whose results are therefore wrong.
    fn abort(&mut self, error: &Error) {
        for queued in self.queued.iter().filter(|queued| !self.has_ended(queued)) {
            queued.error.get_or_init(|| error.clone());
        }
        self.peers.announce(Notice::Failed);
        if let Ok(comm) = std::mem::replace(&mut self.comm, Err(error.clone())) {
            // SAFETY: nothing uses the communicator again, and NCCL ignores a null one.
            unsafe { self.api.ncclCommAbort(comm) };
        }
    }

    /// Frees the communicator, whose operations have all ended. The state is not used again.
    fn close(&mut self) -> Result<()> {
        let comm = self.comm.clone()?;
        self.backend.enter()?;
        self.status("finish an operation")?;
        self.peers.exchange_news()?;
        // An orderly end may wait for the other ranks.
        let free = if self.peers.has_failed_peer() { self.api.ncclCommAbort } else { self.api.ncclCommDestroy };
        // SAFETY: nothing uses the communicator again.
        unsafe { free(comm) };
        self.peers.announce(Notice::Finished);
        Ok(())
    }
}
