//! A timed launch that leaves no mark: it writes only copies, and the ledger never hears of it.

use std::{alloc::Layout, sync::Arc, time::Duration};

use super::{Allocation, Engine, order::Lane, outcomes::Record, transfer};
use crate::{
    Device, Event, Result,
    backend::{Address, Command, Contents, Place},
};

#[derive(Clone, Copy)]
pub(crate) enum Rehearsal {
    Took(Duration),
    Panicked,
}

/// Memory that takes an allocation's place in a rehearsal.
pub(crate) struct Understudy<'a> {
    original: &'a Allocation,
    copy: Arc<Allocation>,
}

impl<'a> Understudy<'a> {
    pub(crate) fn new(original: &'a Allocation) -> Result<Self> {
        let layout = Layout::array::<u8>(original.size).expect("the original has that size");
        let copy = Allocation::new(&original.device, layout, original.place, Contents::Unspecified, Lane::TRANSFER)?;
        Ok(Self { original, copy })
    }

    /// Where the copy has what the original has at `address`.
    pub(crate) fn address(&self, address: Address) -> Address {
        self.copy.start + (address - self.original.start)
    }
}

impl Engine {
    /// Waits until the device is idle, and keeps other work off it meanwhile.
    ///
    /// # Safety
    /// The launch keeps its own terms. Its memory is this device's and outlives the call, and it writes only the
    /// understudies and what nothing else uses.
    pub(crate) unsafe fn rehearse(
        &self,
        device: &Device,
        launch: &mut Command,
        understudies: &[Understudy<'_>],
    ) -> Result<Rehearsal> {
        let (backend, lane, layout) = (&*self.backend, Lane::TRANSFER, Layout::new::<Record>());
        let record = Allocation::new(device, layout, Place::Device, Contents::Zeros, lane)?;
        let (start, end) = (Event::new(device, lane)?, Event::new(device, lane)?);
        launch.set_panic_record(record.start);

        let mut state = self.wait(None)?;
        let order = &mut state.order;
        // Another thread may have queued more meanwhile.
        order.lanes().collect::<Vec<_>>().into_iter().try_for_each(|lane| order.finish(backend, lane))?;
        let mut fetched = Record::default();
        // SAFETY: the caller's promise. Nothing else runs, and each copy is between memories of its size.
        let panic = unsafe {
            for Understudy { original, copy } in understudies {
                transfer(backend, order, Command::Copy { to: copy.start, from: original.start, size: original.size })?;
            }
            backend.record(start.raw, order.stream(lane))?;
            let panic = backend.run(launch, order.stream(lane))?;
            backend.record(end.raw, order.stream(lane))?;
            let to = (&raw mut fetched).expose_provenance() as Address;
            transfer(backend, order, Command::Copy { to, from: record.start, size: layout.size() })?;
            panic
        };
        Ok(match panic.is_some() || fetched.is_claimed() {
            true => Rehearsal::Panicked,
            false => Rehearsal::Took(backend.elapsed(start.raw, end.raw)?),
        })
    }
}
