//! The memory behind a buffer, which is freed in the order of the work that uses it.

use std::{
    alloc::Layout,
    ops::Range,
    sync::{
        Arc,
        atomic::{
            AtomicUsize,
            Ordering::{self, Acquire, Relaxed},
        },
    },
};

use super::{
    Engine, Lease, State,
    order::{Slot, StreamId, Timeline},
    panic_tracker::{Access, BufferId, Use},
    pending_work::Work,
};
use crate::{
    Device, Result,
    backend::{Backend, Command, Contents, MemoryKind, RawStream},
    error::Cause,
    hardware::Address,
};

pub(crate) struct Allocation {
    pub(crate) device: Device,
    /// The address of the first element.
    pub(crate) start: Address,
    /// The size in bytes, from `start`.
    pub(crate) size: usize,
    pub(crate) place: MemoryKind,
    pub(super) id: BufferId,
    pub(super) slot: Slot,
    /// The number of references that the host has into pinned memory, for each [`Access`]. The counts grow only under
    /// the engine's lock.
    host_borrows: [AtomicUsize; 2],
    /// The stream on which another library last had this memory, or else [`NOT_SHARED`].
    shared_on: AtomicUsize,
    backing: Backing,
}

const NOT_SHARED: usize = usize::MAX;

#[cfg_attr(not(any(feature = "cudarc", feature = "dlpack")), allow(dead_code))]
enum Backing {
    Empty,
    /// Memory that we allocated, with the address and the size that the device gave.
    Own {
        base: Address,
        size: usize,
    },
    /// Another library's memory, which came on the stream `home`, and goes back on it. Without an owner it is only
    /// borrowed.
    External {
        home: Lease,
        owner: Option<Box<dyn Send + Sync>>,
    },
}

impl Allocation {
    /// Allocates memory that is aligned to at least 256 bytes. The layout's size, so rounded up, must be at most
    /// `isize::MAX`.
    pub(crate) fn new(
        device: &Device,
        layout: Layout,
        place: MemoryKind,
        contents: Contents,
        timeline: Timeline,
    ) -> Result<Arc<Self>> {
        let (engine, align) = (device.engine, layout.align().max(256));
        // No alignment is promised for pinned memory.
        let slack = if align > engine.properties.alignment || place == MemoryKind::Pinned { align - 1 } else { 0 };
        // In whole words, which small atomics work on.
        let size = (layout.size() + slack).next_multiple_of(4);
        let allocate = || {
            let stream = engine.lock().order.stream(timeline);
            (layout.size() > 0).then(|| engine.backend.allocate(size, place, contents, stream)).transpose()
        };
        // Memory that was dropped comes back only when its work ends.
        let base = allocate().or_else(|_| engine.wait(None).map(drop).and_then(|()| allocate()))?;
        Ok(Arc::new(Self {
            device: device.clone(),
            start: base.unwrap_or(1).next_multiple_of(align as Address),
            size: layout.size(),
            place,
            id: BufferId::unique(),
            slot: engine.lock().order.add_buffer(timeline),
            host_borrows: Default::default(),
            shared_on: AtomicUsize::new(NOT_SHARED),
            backing: base.map_or(Backing::Empty, |base| Backing::Own { base, size }),
        }))
    }

    /// Wraps another library's memory. Work on it follows what `home` has been given so far. When the allocation is
    /// dropped, `home` is made to follow that work, and then the owner is dropped.
    ///
    /// # Safety
    /// The memory is the device's, and stays valid for the work that `home` is given until then.
    #[cfg(any(feature = "cudarc", feature = "dlpack"))]
    pub(crate) unsafe fn external(
        device: &Device,
        addresses: Range<Address>,
        home: Timeline,
        owner: Option<Box<dyn Send + Sync>>,
    ) -> Arc<Self> {
        let mut state = device.engine.lock();
        // The work on this memory meets the same failure, of a capture or a lost device.
        let _ = state.order.join_per_thread_work(&*device.engine.backend, home);
        let (slot, stream) = (state.order.add_buffer(home), state.order.stream(home));
        drop(state);
        Arc::new(Self {
            device: device.clone(),
            start: addresses.start,
            size: (addresses.end - addresses.start) as usize,
            place: MemoryKind::Device,
            id: BufferId::unique(),
            slot,
            host_borrows: Default::default(),
            shared_on: AtomicUsize::new(stream.0),
            backing: Backing::External { home: device.engine.retain(home), owner },
        })
    }

    #[inline]
    pub(super) fn is_external(&self) -> bool {
        matches!(self.backing, Backing::External { .. })
    }

    /// Gives the stream on which another library uses this memory, if it has ever been shared.
    #[inline]
    pub(super) fn shared_on(&self) -> Option<RawStream> {
        Some(self.shared_on.load(Relaxed)).filter(|&handle| handle != NOT_SHARED).map(RawStream)
    }

    pub(super) fn share_on(&self, stream: RawStream) {
        self.shared_on.store(stream.0, Relaxed);
    }

    pub(super) fn addresses(&self) -> Range<Address> {
        self.start..self.start + self.size as Address
    }

    /// Fails unless holding this allocation keeps its memory alive, as `keeper` needs.
    pub(crate) fn check_keepable(&self, keeper: &'static str) -> Result<()> {
        match self.backing {
            Backing::External { owner: None, .. } => Err(Cause::OnlyBorrowed { keeper }.into()),
            _ => Ok(()),
        }
    }

    /// # Safety
    /// `from` is valid for reading the layout's size.
    pub(crate) unsafe fn upload(device: &Device, from: *const u8, layout: Layout) -> Result<Arc<Self>> {
        let allocation = Self::new(device, layout, MemoryKind::Device, Contents::Unspecified, Timeline::TRANSFER)?;
        // SAFETY: the caller's promise, and the allocation has that size.
        unsafe { allocation.write(allocation.start, from, layout.size())? };
        Ok(allocation)
    }

    /// Waits for the work that uses this allocation, and copies from the host.
    ///
    /// # Safety
    /// Both ranges are valid, and `to` is in this allocation.
    pub(crate) unsafe fn write(&self, to: Address, from: *const u8, size: usize) -> Result<()> {
        let (engine, from) = (self.device.engine, from.expose_provenance() as Address);
        let mut state = engine.settle(self, Access::Write)?;
        // SAFETY: the caller's promise, and no work uses it while the engine is locked.
        unsafe { super::transfer(&*engine.backend, &mut state.order, Command::Copy { to, from, size })? };
        let origin = state.tracker.origin(StreamId::TRANSFER, None);
        state.tracker.enter(&[self.used(Access::Write)], origin, None);
        Ok(())
    }

    /// Waits for the work that writes this allocation, and copies to the host.
    ///
    /// # Safety
    /// Both ranges are valid, and `from` is in this allocation.
    pub(crate) unsafe fn read(&self, to: *mut u8, from: Address, size: usize, spoiled: IfSpoiled) -> Result<()> {
        let (engine, to) = (self.device.engine, to.expose_provenance() as Address);
        let mut state = engine.settle(self, Access::Read)?;
        if spoiled == IfSpoiled::Fail {
            state.tracker.check_read(self.id)?;
            // Another library's memory comes under a new name each time, so its panics are known by its stream.
            state.tracker.report_shared(self.shared_on().filter(|_| self.is_external()))?;
        }
        // SAFETY: the caller's promise, and no work writes it while the engine is locked.
        unsafe { super::transfer(&*engine.backend, &mut state.order, Command::Copy { to, from, size }) }
    }

    /// Waits for conflicting work, and counts a borrow by the host before any more can be queued.
    pub(crate) fn lend(&self, access: Access) -> Result<()> {
        let mut state = self.device.engine.settle(self, access)?;
        match access {
            Access::Read => state.tracker.check_read(self.id)?,
            Access::Write => {
                // The host can read through a mutable borrow too, so it must hear of a panic before it starts afresh.
                state.tracker.check_unreported(self.id)?;
                state.tracker.forget(self.id);
            }
        }
        self.host_borrows[access as usize].fetch_add(1, Relaxed);
        Ok(())
    }

    pub(crate) fn take_back(&self, access: Access) {
        self.host_borrows[access as usize].fetch_sub(1, Ordering::Release);
    }

    /// Whether a borrow by the host rules out such an access.
    pub(super) fn is_lent(&self, access: Access) -> bool {
        let is_borrowed = |kind| self.host_borrows[kind as usize].load(Acquire) > 0;
        is_borrowed(Access::Write) || access == Access::Write && is_borrowed(Access::Read)
    }

    /// Gives the stream on which work on this allocation is least likely to wait.
    pub(crate) fn home(&self) -> StreamId {
        self.device.engine.lock().order.home(self.slot)
    }

    pub(crate) fn used(&self, access: Access) -> Use {
        Use { buffer: self.id, access, shared_on: self.shared_on() }
    }

    fn free(&self, engine: &Engine) {
        let backend = &*engine.backend;
        if self.place == MemoryKind::Pinned {
            // This is the long wait, without the lock. The release meets any failure again.
            drop(engine.settle(self, Access::Write));
        }
        let (memory, home) = match &self.backing {
            Backing::Empty => (None, None),
            &Backing::Own { base, size } => (Some((base, size)), None),
            Backing::External { home, .. } => (None, Some(home.id.timeline)),
        };
        let mut state = engine.lock();
        state.release_postponed(backend);
        state.release_or_postpone(backend, Release { id: self.id, slot: self.slot, place: self.place, memory, home });
    }
}

/// The clean-up that is still due for an allocation that has been dropped.
pub(super) struct Release {
    id: BufferId,
    slot: Slot,
    place: MemoryKind,
    /// The address and the size that the device gave, unless the memory is empty or another library's.
    memory: Option<(Address, usize)>,
    /// The timeline on which another library's memory goes back.
    home: Option<Timeline>,
}

impl State {
    pub(super) fn release_postponed(&mut self, backend: &dyn Backend) {
        std::mem::take(&mut self.postponed).into_iter().for_each(|it| self.release_or_postpone(backend, it));
    }

    /// Releases an allocation, or postpones that if a stream is being captured. A lost device keeps the memory, and its
    /// next use reports the failure.
    fn release_or_postpone(&mut self, backend: &dyn Backend, release: Release) {
        if !self.release(backend, &release).is_err_and(|error| error.is_capture()) {
            return;
        }
        // Another library's memory goes back now, and its stream cannot be made to wait for our work. So the host does.
        if let Some(home) = release.home {
            let busy = self.order.busy_timelines(release.slot, Access::Write);
            busy.into_iter()
                .filter(|&timeline| timeline != home)
                .for_each(|timeline| _ = self.order.finish(backend, timeline));
        }
        self.postponed.push(Release { home: None, ..release });
    }

    fn release(&mut self, backend: &dyn Backend, &Release { id, slot, place, memory, home }: &Release) -> Result<()> {
        if place == MemoryKind::Pinned {
            self.order
                .busy_timelines(slot, Access::Write)
                .into_iter()
                .try_for_each(|it| self.order.finish(backend, it))?;
        }
        let timeline = home.unwrap_or_else(|| self.order.last_timeline(slot));
        let work_id = self.order.admit(backend, timeline, [(slot, Access::Write)].into_iter())?;
        if let Some(home) = home {
            self.order.lead_per_thread_work(backend, home)?;
        }
        if let Some((base, size)) = memory {
            // SAFETY: the timeline now follows all work that uses it, and nothing is left to queue more.
            unsafe { backend.free(base, size, place, self.order.stream(timeline))? };
        }
        self.order.remove_buffer(slot);
        if self.pending.is_empty() {
            self.tracker.forget(id);
        } else {
            let origin = self.tracker.origin(StreamId::DEFAULT, None);
            self.pending.push(work_id, origin, 0, Work::Free(id));
            // The memory is gone, so this must not fail. The next launch makes room if this cannot.
            let _ = self.reserve_panic_records(0, backend);
        }
        Ok(())
    }
}

/// The way in which a read treats memory that a panic has spoiled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfSpoiled {
    Fail,
    Read,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.free(self.device.engine);
    }
}
