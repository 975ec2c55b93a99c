//! Holds freed memory back from a pool until the work that uses it has ended.
//!
//! HIP's pool hands a freed block at once to the stream that allocated it, whichever stream freed it, and to any stream
//! that then waits for an event of those two. So it cannot be given a block that is still in use.

use std::{collections::VecDeque, sync::Mutex};

use super::{Context, Driver};
use crate::{
    Result,
    backend::{EventPurpose, RawEvent, RawStream},
    hardware::Address,
    util::lock,
};

pub(super) struct Quarantine {
    /// Blocks return to the pool on this stream, which runs nothing else. Their own may have been destroyed by then.
    idle: RawStream,
    backlogs: Mutex<Vec<Backlog>>,
}

/// The blocks that were freed on one stream, oldest first.
struct Backlog {
    stream: RawStream,
    blocks: VecDeque<FreedBlock>,
}

struct FreedBlock {
    address: Address,
    size: usize,
    /// An event after the last work that uses the block.
    unused: RawEvent,
}

const ACTION: &str = "free memory";

#[expect(clippy::undocumented_unsafe_blocks, reason = "each call takes handles that the quarantine owns")]
impl Quarantine {
    pub(super) fn new<D: Driver>(context: &Context<D>) -> Result<Self> {
        Ok(Self { idle: context.new_stream()?, backlogs: Mutex::default() })
    }

    /// Takes a block of the pool.
    ///
    /// # Safety
    /// Only the stream's earlier work uses the block.
    pub(super) unsafe fn hold<D: Driver>(
        &self,
        context: &Context<D>,
        address: Address,
        size: usize,
        stream: RawStream,
    ) -> Result<()> {
        let block = FreedBlock { address, size, unused: context.new_event(EventPurpose::Ordering)? };
        context.call(ACTION, |driver| unsafe { driver.record(block.unused, stream) })?;
        let mut backlogs = lock(&self.backlogs);
        match backlogs.iter_mut().find(|backlog| backlog.stream == stream) {
            Some(backlog) => backlog.blocks.push_back(block),
            None => backlogs.push(Backlog { stream, blocks: [block].into() }),
        }
        Ok(())
    }

    /// Gives a block of this size that was freed on this stream, whose later work may therefore use it.
    pub(super) fn reuse<D: Driver>(&self, context: &Context<D>, size: usize, stream: RawStream) -> Option<Address> {
        let mut backlogs = lock(&self.backlogs);
        let blocks = &mut backlogs.iter_mut().find(|backlog| backlog.stream == stream)?.blocks;
        let block = blocks.remove(blocks.iter().rposition(|block| block.size == size)?)?;
        context.drop_event(block.unused);
        Some(block.address)
    }

    /// Returns to the pool each block whose work has ended.
    pub(super) fn release<D: Driver>(&self, context: &Context<D>) -> Result<()> {
        let mut backlogs = lock(&self.backlogs);
        for Backlog { blocks, .. } in backlogs.iter_mut() {
            while let Some(&FreedBlock { address, unused, .. }) = blocks.front()
                && context.query(|driver| unsafe { driver.query_event(unused) })?
            {
                blocks.pop_front();
                context.drop_event(unused);
                context.call(ACTION, |driver| unsafe { driver.free_to_pool(address, self.idle) })?;
            }
        }
        backlogs.retain(|backlog| !backlog.blocks.is_empty());
        Ok(())
    }

    /// Returns each block whose work has ended to the pool, and waits until the pool counts it as free.
    pub(super) fn flush<D: Driver>(&self, context: &Context<D>) -> Result<()> {
        self.release(context)?;
        context.call(ACTION, |driver| unsafe { driver.synchronize(self.idle) })
    }
}
