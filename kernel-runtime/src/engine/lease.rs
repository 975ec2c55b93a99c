//! Holding a timeline, for a stream of ours or of another library.

use super::{
    Engine,
    order::{Keeper, StreamId, Timeline},
};
use crate::{Result, backend::RawStream};

/// A hold on a timeline, which is given to no other stream while the lease lasts.
pub(crate) struct Lease {
    engine: &'static Engine,
    pub(crate) id: StreamId,
}

impl Engine {
    pub(crate) fn lease(&'static self) -> Result<Lease> {
        Ok(Lease { engine: self, id: self.lock().order.lease(&*self.backend)? })
    }

    /// Takes another lease of a timeline that is already leased.
    pub(crate) fn retain(&'static self, timeline: Timeline) -> Lease {
        Lease { engine: self, id: self.lock().order.retain(timeline) }
    }

    /// Takes another lease of this stream's timeline, if the stream has one that is leased.
    #[cfg_attr(not(feature = "cudarc"), expect(dead_code, reason = "only cudarc lends a stream without a keeper"))]
    pub(crate) fn retain_raw(&'static self, stream: RawStream) -> Option<Lease> {
        let order = &mut self.lock().order;
        order.leased_for(stream).map(|timeline| Lease { engine: self, id: order.retain(timeline) })
    }

    /// # Safety
    /// `stream` is a stream of this device, and lasts as long as `keeper`.
    pub(crate) unsafe fn adopt(&'static self, stream: RawStream, keeper: Keeper) -> Result<Lease> {
        // A keeper's destructor may be anything, so the last copy of each is dropped without the lock.
        let (id, _former) = self.lock().order.adopt(&*self.backend, stream, keeper.clone())?;
        Ok(Lease { engine: self, id })
    }

    pub(crate) fn raw_stream(&self, timeline: Timeline) -> RawStream {
        self.lock().order.stream(timeline)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.engine.lock().order.release(self.id.timeline);
    }
}
