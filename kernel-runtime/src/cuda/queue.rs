//! The launches that the ledger has yet to hear of, and their panic records.
//!
//! A launch costs no copy, fill or allocation. It is handed the next of many zeroed records in the GPU's memory, and
//! those are read back together when the host waits anyway, or when they run out.

use std::ops::Range;

use super::driver::Current;
use crate::{
    Result,
    backend::{Address, Contents, Job},
    code::KernelCode,
    ledger::{Ledger, Use},
};

pub(super) struct Queue {
    launches: Vec<Queued>,
    /// The buffers of all `launches`.
    uses: Vec<Use>,
    /// `CAPACITY` records. The first `records_taken` belong to launches, and the rest are zero.
    records: Address,
    records_taken: usize,
    /// The host's copy of the records that were taken, as of the last drain.
    fetched: Vec<Record>,
    /// As of the last drain. Only a drain spoils buffers.
    ledger_is_clean: bool,
}

/// Several times what the driver queues before it blocks, so that the GPU seldom runs dry on our account.
const CAPACITY: usize = 4096;

struct Queued {
    code: &'static KernelCode,
    uses: Range<usize>,
    /// A variant that cannot panic takes none.
    record: Option<usize>,
}

/// What the first thread to panic writes. The compiler's LLVM back end has the same layout.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
struct Record {
    claimed: u32,
    site: u32,
    block: [u32; 3],
    thread: [u32; 3],
    values: [u128; 8],
}

impl Queue {
    pub(super) fn new(gpu: Current<'_>) -> Result<Self> {
        Ok(Self {
            launches: Vec::with_capacity(CAPACITY),
            uses: Vec::with_capacity(4 * CAPACITY),
            records: gpu.allocate(CAPACITY * size_of::<Record>(), Contents::Zeros)?,
            records_taken: 0,
            fetched: Vec::with_capacity(CAPACITY),
            ledger_is_clean: true,
        })
    }

    pub(super) fn is_full(&self) -> bool {
        self.launches.len() == CAPACITY
    }

    /// A variant that cannot panic may read it, but leaves it zero for the next launch.
    pub(super) fn next_record(&self) -> Address {
        self.records + (self.records_taken * size_of::<Record>()) as Address
    }

    /// Notes a launch that was given [`next_record`](Self::next_record).
    pub(super) fn push(&mut self, job: &Job<'_>) {
        let can_panic = job.code.variant(job.version).can_panic;
        // With no panic of its own and none to pass on, it is nothing to the ledger.
        if !can_panic && self.launches.is_empty() && self.ledger_is_clean {
            return;
        }
        let uses = self.uses.len()..self.uses.len() + job.uses.len();
        self.uses.extend_from_slice(job.uses);
        self.launches.push(Queued { code: job.code, uses, record: can_panic.then_some(self.records_taken) });
        self.records_taken += usize::from(can_panic);
    }

    /// Enters every launch in the ledger, after waiting for those that can panic.
    pub(super) fn drain(&mut self, gpu: Current<'_>, ledger: &mut Ledger) -> Result<()> {
        self.fetch_records(gpu)?;
        for Queued { code, uses, record } in self.launches.drain(..) {
            let record = record.map(|index| &self.fetched[index]).filter(|record| record.claimed != 0);
            let panic = record.map(|record| code.panic(record.site, &record.values, record.block, record.thread));
            ledger.enter(&self.uses[uses], panic);
        }
        self.uses.clear();
        self.ledger_is_clean = ledger.is_clean();
        Ok(())
    }

    fn fetch_records(&mut self, gpu: Current<'_>) -> Result<()> {
        let records = &mut self.fetched;
        records.resize(self.records_taken, Record::default());
        let size = size_of_val(records.as_slice());
        if size > 0 {
            // SAFETY: both hold that many records, which are valid with any bits.
            unsafe { gpu.read(records.as_mut_ptr().cast(), self.records, size)? };
        }
        if records.iter().any(|record| record.claimed != 0) {
            // SAFETY: the launches that had these records have ended.
            unsafe { gpu.zero(self.records, size)? };
        }
        self.records_taken = 0;
        Ok(())
    }
}
