//! A timed launch with no effects, for autotuning: it writes only copies, and the panic tracker never hears of it.

use std::{alloc::Layout, sync::Arc, time::Duration};

use kernel_abi::PanicRecord;

use super::{Allocation, Engine, order::Timeline, transfer};
use crate::{
    Device, Event, Result,
    backend::{Command, Contents, MemoryKind},
    hardware::Address,
};

#[derive(Clone, Copy)]
pub(crate) enum Trial {
    Took(Duration),
    Panicked,
}

/// Memory that takes an allocation's place in a trial launch.
pub(crate) struct ScratchCopy<'a> {
    original: &'a Allocation,
    copy: Arc<Allocation>,
}

impl<'a> ScratchCopy<'a> {
    pub(crate) fn new(original: &'a Allocation) -> Result<Self> {
        let layout = Layout::array::<u8>(original.size).expect("the original has that size");
        let copy =
            Allocation::new(&original.device, layout, original.place, Contents::Unspecified, Timeline::TRANSFER)?;
        Ok(Self { original, copy })
    }

    /// Translates an address in the original to the same place in the copy.
    pub(crate) fn address(&self, address: Address) -> Address {
        self.copy.start + (address - self.original.start)
    }
}

impl Engine {
    /// Times a launch on the copies. It first waits until the device is idle, and keeps other work off the device
    /// meanwhile.
    ///
    /// # Safety
    /// The launch is valid as [`Command`] describes. Its memory is this device's and outlives the call, and it writes
    /// only the copies and what nothing else uses.
    pub(crate) unsafe fn launch_trial(
        &self,
        device: &Device,
        launch: &mut Command,
        copies: &[ScratchCopy<'_>],
    ) -> Result<Trial> {
        let (backend, timeline, layout) = (&*self.backend, Timeline::TRANSFER, Layout::new::<PanicRecord>());
        let record = Allocation::new(device, layout, MemoryKind::Device, Contents::Zeros, timeline)?;
        let (start, end) = (Event::new(device, timeline)?, Event::new(device, timeline)?);
        launch.set_panic_record(record.start);

        let mut state = self.wait(None)?;
        let order = &mut state.order;
        // Another thread may have queued more meanwhile.
        order.timelines().collect::<Vec<_>>().into_iter().try_for_each(|timeline| order.finish(backend, timeline))?;
        let mut fetched = PanicRecord::default();
        // SAFETY: the caller's promise. Nothing else runs, and each copy is between memories of its size.
        let panic = unsafe {
            for ScratchCopy { original, copy } in copies {
                transfer(backend, order, Command::Copy { to: copy.start, from: original.start, size: original.size })?;
            }
            backend.record(start.raw, order.stream(timeline))?;
            let panic = backend.run(launch, order.stream(timeline))?;
            backend.record(end.raw, order.stream(timeline))?;
            let to = (&raw mut fetched).expose_provenance() as Address;
            transfer(backend, order, Command::Copy { to, from: record.start, size: layout.size() })?;
            panic
        };
        Ok(match panic.is_some() || fetched.is_claimed() {
            true => Trial::Panicked,
            false => Trial::Took(backend.elapsed(start.raw, end.raw)?),
        })
    }
}
