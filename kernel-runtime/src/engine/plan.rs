//! Recorded commands, ready to be replayed.

use std::{alloc::Layout, collections::BTreeMap, sync::Arc};

use kernel_abi::PanicRecord;

use super::{
    Access, Allocation, StreamId, Timeline,
    pending_work::{Step, Work},
    shared_work::is_externally_visible,
};
use crate::{
    Device, Result,
    backend::{Command, Contents, MemoryKind, RawGraph, Word},
    error::Cause,
    hardware::Address,
};

/// A command, and the memory that it touches.
#[derive(Clone)]
pub(crate) struct Recorded {
    pub(crate) command: Command,
    pub(crate) uses: Vec<(Arc<Allocation>, Access)>,
}

pub(crate) struct Plan {
    pub(crate) device: Device,
    pub(crate) commands: Vec<Recorded>,
    steps: Arc<[Step]>,
    /// The allocations that the commands use, each listed once with its strongest access.
    uses: Vec<(Arc<Allocation>, Access)>,
    /// The panic records of the graph's launches. Their addresses are built into the graph, so each replay copies them
    /// out and clears them.
    records: Arc<Allocation>,
    record_count: usize,
    /// A device that is synchronous needs none.
    graph: Option<RawGraph>,
}

impl Plan {
    /// # Safety
    /// Each command is valid as [`Command`] describes, and touches only what its `uses` say, which are this device's.
    pub(crate) unsafe fn new(device: &Device, commands: Vec<Recorded>) -> Result<Self> {
        for Recorded { uses, .. } in &commands {
            uses.iter().try_for_each(|(allocation, _)| allocation.check_keepable("a graph"))?;
            super::external::check_apart(uses.iter().map(|(allocation, access)| (&**allocation, *access)))?;
        }
        let step = |Recorded { command, uses }: &Recorded| Step {
            launch: command.fallible(),
            uses: uses.iter().map(|(allocation, access)| allocation.used(*access)).collect(),
        };
        let steps: Arc<[_]> = commands.iter().map(step).collect();
        let record_count = steps.iter().filter(|step| step.launch.is_some()).count();
        let layout = Layout::array::<PanicRecord>(record_count + 1).expect("the commands took more room");
        let records = Allocation::new(device, layout, MemoryKind::Device, Contents::Zeros, Timeline::TRANSFER)?;

        let mut uses = BTreeMap::new();
        let own = (records.clone(), Access::Write);
        for used in commands.iter().flat_map(|recorded| &recorded.uses).chain([&own]) {
            let known = uses.entry(used.0.slot).or_insert_with(|| used.clone());
            known.1 = known.1.max(used.1);
        }

        let mut next_record = records.start;
        let bind = |Recorded { command, .. }: &Recorded| {
            let mut command = command.clone();
            command.set_panic_record(next_record);
            next_record += (usize::from(command.fallible().is_some()) * size_of::<PanicRecord>()) as Address;
            command
        };
        let mut bound: Vec<_> = commands.iter().map(bind).collect();
        let is_needed = !device.engine.properties.is_synchronous && !commands.is_empty();
        // SAFETY: the caller's promise. The plan keeps the memory alive, and `replay` orders it.
        let graph = is_needed.then(|| unsafe { device.engine.backend.new_graph(&mut bound) }).transpose()?;
        let uses = uses.into_values().collect();
        Ok(Self { device: device.clone(), commands, steps, uses, records, record_count, graph })
    }

    pub(crate) fn replay(&self, stream: StreamId) -> Result<()> {
        let (backend, mut state) = (&*self.device.engine.backend, self.device.engine.lock());
        if self.uses.iter().any(|(allocation, access)| allocation.is_lent(*access)) {
            return Err(Cause::PinnedIsBorrowed.into());
        }
        let uses = self.uses.iter().map(|(allocation, access)| (&**allocation, *access));
        let is_externally_visible = is_externally_visible(stream, uses.clone());
        if is_externally_visible {
            state.report_shared(backend, stream, uses)?;
        }
        let to = state.reserve_panic_records(self.record_count, backend)?;
        let work_id =
            state.order.admit(backend, stream.timeline, self.uses.iter().map(|(it, access)| (it.slot, *access)))?;
        let (raw, borrowed) = (state.order.stream(stream.timeline), state.borrowed(stream));
        let origin = state.tracker.origin(stream, borrowed);
        let Some(graph) = self.graph else {
            for (Recorded { command, .. }, step) in self.commands.iter().zip(&*self.steps) {
                // SAFETY: `new` vouched for it, and nothing else runs while the engine is locked.
                let panic = unsafe { backend.run(&mut command.clone(), raw)? };
                state.tracker.enter(&step.uses, origin, panic);
            }
            return Ok(());
        };
        let (from, size) = (self.records.start, self.record_count * size_of::<PanicRecord>());
        // SAFETY: `new` vouched for the graph, conflicting work is ordered, and both have room for the records.
        unsafe {
            backend.replay(graph, raw)?;
            if size > 0 {
                backend.run(&mut Command::Copy { to, from, size }, raw)?;
                backend.run(&mut Command::Set { to: from, word: Word::U32(0), count: size / 4 }, raw)?;
            }
        }
        if size > 0 || state.may_be_spoiled() {
            state.pending.push(work_id, origin, self.record_count, Work::Replay(self.steps.clone()));
            if is_externally_visible {
                let state = &mut *state;
                state.shared_work.mark(backend, &state.order, stream.timeline)?;
            }
        }
        Ok(())
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        self.graph.inspect(|&graph| self.device.engine.backend.drop_graph(graph));
    }
}
