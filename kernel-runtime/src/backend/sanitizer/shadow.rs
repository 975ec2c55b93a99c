//! Shadow memory: for each cell of a region, the accesses that a later access could race with.

use std::ops::Range;

use super::clock::{Clocks, Stamp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

/// The shadow memory of one region. Each table is allocated at its first use.
pub(super) struct Shadow {
    size: usize,
    /// A cell has 2 to this power bytes, as many as the smallest access so far.
    grain: u32,
    /// The last plain write of each cell. It is ordered after every earlier access, or that would have been a race.
    writes: Vec<Stamp>,
    reads: AccessSet,
    atomic_reads: AccessSet,
    atomic_writes: AccessSet,
}

/// The accesses of one kind to each cell, of which none happens before another.
///
/// Barriers order whole warps and whole blocks. So the two accesses whose threads are furthest apart stand for all:
/// whatever is ordered after both is ordered after the others. That does not hold for releases, so a kernel with those
/// keeps the latest others as well.
#[derive(Default)]
struct AccessSet {
    first: Vec<Stamp>,
    second: Vec<Stamp>,
    /// The index into `rings` of each cell plus one, or zero if the cell has no ring.
    ring_of: Vec<u32>,
    rings: Vec<Ring>,
}

#[derive(Clone, Default)]
struct Ring {
    stamps: [Stamp; 16],
    next: usize,
}

/// The widest access has 16 bytes.
const COARSEST: u32 = 4;

impl Shadow {
    pub(super) fn new(size: usize) -> Self {
        let (writes, reads, atomic_reads, atomic_writes) = Default::default();
        Self { size, grain: COARSEST, writes, reads, atomic_reads, atomic_writes }
    }

    pub(super) fn clear(&mut self) {
        self.writes.fill(0);
        for set in [&mut self.reads, &mut self.atomic_reads, &mut self.atomic_writes] {
            set.first.fill(0);
            set.second.fill(0);
            set.ring_of.fill(0);
            set.rings.clear();
        }
    }

    /// Makes room for accesses of this kind and size.
    pub(super) fn prepare(&mut self, kind: Kind, size: usize) {
        if let Some(finer @ 1..) = self.grain.checked_sub(size.ilog2()) {
            self.grain -= finer;
            self.writes = repeated(&self.writes, finer);
            for set in [&mut self.reads, &mut self.atomic_reads, &mut self.atomic_writes] {
                (set.first, set.second) = (repeated(&set.first, finer), repeated(&set.second, finer));
                set.ring_of = repeated(&set.ring_of, finer);
                for ring in set.ring_of.iter_mut().filter(|ring| **ring > 0) {
                    set.rings.push(set.rings[*ring as usize - 1].clone());
                    *ring = set.rings.len() as u32;
                }
            }
        }
        let cells = self.size.next_multiple_of(1 << COARSEST) >> self.grain;
        let table = match kind {
            Kind::Write => &mut self.writes,
            Kind::Read => &mut self.reads.first,
            Kind::AtomicRead => &mut self.atomic_reads.first,
            Kind::AtomicWrite => &mut self.atomic_writes.first,
        };
        if table.is_empty() {
            *table = zeros(cells);
        }
    }

    #[inline]
    pub(super) fn cells(&self, offset: usize, size: usize) -> Range<usize> {
        offset >> self.grain..(offset + size) >> self.grain
    }

    #[inline]
    pub(super) fn is_written(&self, cell: usize) -> bool {
        at(&self.writes, cell) != 0 || at(&self.atomic_writes.first, cell) != 0
    }

    /// Records one plain access to each cell, by one thread after another, if no other thread has touched any of them.
    pub(super) fn access_private_row(&mut self, kind: Kind, cells: Range<usize>, first: Stamp, step: u64) -> bool {
        let are_own = |table: &[Stamp]| {
            let (stamps, mut cell, mut now, mut any, mut others) =
                (table.get(cells.clone()).unwrap_or(&[]), 0, first, 0, 0);
            // Not an iterator, which costs several calls for each thread in a debug build.
            while cell < stamps.len() {
                (any, others) = (any | stamps[cell], others | stamps[cell] ^ now);
                (cell, now) = (cell + 1, now.wrapping_add(step));
            }
            any == 0 || others < step
        };
        let others = [&self.reads.second, &self.atomic_reads.first, &self.atomic_writes.first];
        if !(others.iter().all(|table| table.is_empty()) && are_own(&self.writes) && are_own(&self.reads.first)) {
            return false;
        }
        let stamps = match kind {
            Kind::Read => &mut self.reads.first[cells],
            Kind::Write => &mut self.writes[cells],
            Kind::AtomicRead | Kind::AtomicWrite => return false,
        };
        let (mut cell, mut now) = (0, first);
        while cell < stamps.len() {
            stamps[cell] = now;
            (cell, now) = (cell + 1, now.wrapping_add(step));
        }
        true
    }

    /// Records an access, or else gives the earlier access that it races with.
    #[inline]
    pub(super) fn access(&mut self, kind: Kind, cell: usize, now: Stamp, clocks: &Clocks) -> Result<(), Stamp> {
        let write = at(&self.writes, cell);
        if !clocks.is_before(write, now) {
            return Err(write);
        }
        match kind {
            Kind::Read => {
                self.atomic_writes.check(cell, now, clocks)?;
                self.reads.add(cell, now, clocks);
            }
            Kind::AtomicRead => self.atomic_reads.add(cell, now, clocks),
            Kind::AtomicWrite => {
                self.reads.check(cell, now, clocks)?;
                self.atomic_writes.add(cell, now, clocks);
            }
            Kind::Write => {
                self.reads.check(cell, now, clocks)?;
                self.atomic_writes.check(cell, now, clocks)?;
                self.atomic_reads.check(cell, now, clocks)?;
                self.writes[cell] = now;
            }
        }
        Ok(())
    }
}

impl AccessSet {
    #[inline]
    fn check(&self, cell: usize, now: Stamp, clocks: &Clocks) -> Result<(), Stamp> {
        let first = at(&self.first, cell);
        match first {
            0 => Ok(()),
            _ if !clocks.is_before(first, now) => Err(first),
            _ if self.second.is_empty() => Ok(()),
            _ => self.check_others(cell, now, clocks),
        }
    }

    fn check_others(&self, cell: usize, now: Stamp, clocks: &Clocks) -> Result<(), Stamp> {
        let ring = self.ring_of.get(cell).and_then(|ring| ring.checked_sub(1));
        let ring = ring.map_or(&[][..], |ring| &self.rings[ring as usize].stamps);
        let mut others = [&self.second[cell]].into_iter().chain(ring);
        others.find(|&&other| !clocks.is_before(other, now)).map_or(Ok(()), |&other| Err(other))
    }

    #[inline]
    fn add(&mut self, cell: usize, now: Stamp, clocks: &Clocks) {
        let (first, second) = (self.first[cell], at(&self.second, cell));
        if clocks.is_before(first, now) {
            self.first[cell] = now;
        } else if clocks.is_before(second, now) || clocks.distance(first, now) > clocks.distance(first, second) {
            if self.second.is_empty() {
                self.second = zeros(self.first.len());
            }
            self.second[cell] = now;
            if clocks.has_ordering && !clocks.is_before(second, now) {
                self.keep(cell, second);
            }
        } else if clocks.has_ordering {
            self.keep(cell, now);
        }
    }

    fn keep(&mut self, cell: usize, stamp: Stamp) {
        if self.ring_of.is_empty() {
            self.ring_of = vec![0; self.first.len()];
        }
        if self.ring_of[cell] == 0 {
            self.rings.push(Ring::default());
            self.ring_of[cell] = self.rings.len() as u32;
        }
        let Ring { stamps, next } = &mut self.rings[self.ring_of[cell] as usize - 1];
        stamps[*next] = stamp;
        *next = (*next + 1) % stamps.len();
    }
}

/// Allocates a zeroed table in huge pages. Faulting in small pages would be a third of a simple kernel's time.
fn zeros(cells: usize) -> Vec<Stamp> {
    const HUGE_PAGE: usize = 2 << 20;
    let mut table = vec![0; cells];
    let (start, bytes) = (table.as_mut_ptr().cast::<u8>(), size_of_val(&table[..]));
    let skipped = start.align_offset(HUGE_PAGE);
    if bytes > skipped + HUGE_PAGE {
        // SAFETY: the range is in the table, and this advice changes no contents. It may be ignored.
        unsafe {
            libc::madvise(start.add(skipped).cast(), (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, libc::MADV_HUGEPAGE)
        };
    }
    table
}

/// A table that has not been made is all zeros.
#[inline(always)]
fn at(table: &[Stamp], cell: usize) -> Stamp {
    if cell < table.len() { table[cell] } else { 0 }
}

/// Repeats each entry of a table `1 << power` times.
fn repeated<T: Copy>(table: &[T], power: u32) -> Vec<T> {
    table.iter().flat_map(|&entry| std::iter::repeat_n(entry, 1 << power)).collect()
}
