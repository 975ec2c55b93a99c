//! Learns without waiting which shared work has ended: work on another library's stream, or on memory that it can
//! reach.
//!
//! That library waits for such work by its own means, so the program may never call our `synchronize`. An event after
//! each piece lets our next call there return its panic.

use std::collections::VecDeque;

use super::{
    Access, Allocation, State, StreamId,
    order::{Order, Progress, Timeline},
};
use crate::{
    Result,
    backend::{Backend, EventPurpose, RawEvent, RawStream},
};

/// An event after each piece of shared work that may yet have a panic to report.
#[derive(Default)]
pub(super) struct SharedWork {
    /// The marks of each timeline, oldest first.
    timelines: Vec<VecDeque<Mark>>,
    spare: Vec<Mark>,
}

struct Mark {
    event: RawEvent,
    /// The work that has ended once the event has passed.
    progress: Progress,
}

impl SharedWork {
    /// Records an event after the timeline's work so far.
    pub(super) fn mark(&mut self, backend: &dyn Backend, order: &Order, timeline: Timeline) -> Result<()> {
        let mut mark = match self.spare.pop() {
            Some(mark) => mark,
            None => Mark { event: backend.new_event(EventPurpose::Ordering)?, progress: Progress::default() },
        };
        backend.record(mark.event, order.stream(timeline)).inspect_err(|_| backend.drop_event(mark.event))?;
        mark.progress.copy_from(order.progress(timeline));
        self.timelines.resize_with(self.timelines.len().max(timeline.0 + 1), VecDeque::new);
        self.timelines[timeline.0].push_back(mark);
        Ok(())
    }

    /// Tells `order` of the marks that have passed. Gives whether any of them was news.
    fn poll(&mut self, backend: &dyn Backend, order: &mut Order) -> Result<bool> {
        let mut has_news = false;
        for marks in &mut self.timelines {
            while let Some(mark) = marks.front() {
                if !order.has_all_ended(&mark.progress) {
                    if !backend.has_passed(mark.event)? {
                        break;
                    }
                    order.note_ended(&mark.progress);
                    has_news = true;
                }
                self.spare.extend(marks.pop_front());
            }
        }
        Ok(has_news)
    }
}

/// Whether another library can see what such work does.
#[inline]
pub(super) fn is_externally_visible<'a>(
    stream: StreamId,
    mut uses: impl Iterator<Item = (&'a Allocation, Access)>,
) -> bool {
    stream.is_borrowed || uses.any(|(allocation, _)| allocation.shared_on().is_some())
}

impl State {
    /// Gives the stream's handle, if it is another library's.
    #[inline]
    pub(super) fn borrowed(&self, stream: StreamId) -> Option<RawStream> {
        stream.is_borrowed.then(|| self.order.stream(stream.timeline))
    }

    /// Enters in the panic tracker the shared work that has ended.
    pub(super) fn poll_shared(&mut self, backend: &dyn Backend, stream: StreamId) -> Result<()> {
        // Asking about an event would spoil a capture.
        backend.refuse_capture(self.order.stream(stream.timeline))?;
        if self.shared_work.poll(backend, &mut self.order)? { self.drain(backend) } else { Ok(()) }
    }

    /// Returns an unreported panic that another library may have seen the results of, on this stream or in this memory.
    pub(super) fn report_shared<'a>(
        &mut self,
        backend: &dyn Backend,
        stream: StreamId,
        uses: impl Iterator<Item = (&'a Allocation, Access)>,
    ) -> Result<()> {
        self.poll_shared(backend, stream)?;
        self.tracker.report_shared(self.borrowed(stream))?;
        for (allocation, _) in uses.filter(|(allocation, _)| allocation.shared_on().is_some()) {
            self.tracker.report_shared(allocation.shared_on())?;
            self.tracker.check_unreported(allocation.id)?;
        }
        Ok(())
    }
}
