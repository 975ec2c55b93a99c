//! What a program should do: its steps one after another, under the rules for panics in `docs/runtime.md`.

use std::ops::Range;

/// The number in a panic's message. Zero is no panic.
pub type Fault = u32;

#[derive(Clone, Debug)]
pub struct Part {
    pub cell: usize,
    pub range: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum Source {
    Part(Part),
    Host(Vec<u32>),
}

/// Work that can be queued or recorded.
#[derive(Clone, Debug)]
pub enum Step {
    Mix { from: Source, to: Part, fault: Fault },
    Exchange { left: Part, right: Part, fault: Fault },
    Copy { from: Source, to: Part },
    Fill { to: Part, value: u32 },
}

/// Cells and panics are known by their places here, and streams by numbers that are never used again.
#[derive(Default)]
pub struct Model {
    cells: Vec<Cell>,
    panics: Vec<Panic>,
}

/// The memory of a buffer.
struct Cell {
    data: Vec<u32>,
    spoiled_by: Option<usize>,
    is_rewritten: bool,
}

struct Panic {
    fault: Fault,
    is_reported: bool,
    /// The streams whose `synchronize` has yet to return it.
    owed_to: Vec<usize>,
}

impl Model {
    pub fn add(&mut self, data: Vec<u32>) -> Part {
        let range = 0..data.len();
        self.cells.push(Cell { data, spoiled_by: None, is_rewritten: false });
        Part { cell: self.cells.len() - 1, range }
    }

    pub fn data(&mut self, part: &Part) -> &mut [u32] {
        &mut self.cells[part.cell].data[part.range.clone()]
    }

    fn source(&mut self, source: &Source) -> (Option<usize>, Vec<u32>) {
        match source {
            Source::Part(part) => (Some(part.cell), self.data(part).to_vec()),
            Source::Host(data) => (None, data.clone()),
        }
    }

    pub fn run(&mut self, step: &Step, stream: usize) {
        match step {
            Step::Mix { from, to, fault } => {
                let (read, from) = self.source(from);
                if *fault == 0 {
                    self.data(to).iter_mut().zip(from).for_each(|(to, from)| *to = super::blend(*to, from));
                }
                self.spread(read, &[to.cell], *fault, stream);
            }
            Step::Exchange { left, right, fault } => {
                if *fault == 0 {
                    let mut other = self.data(right).to_vec();
                    self.data(left).iter_mut().zip(&mut other).for_each(|(left, right)| std::mem::swap(left, right));
                    self.data(right).copy_from_slice(&other);
                }
                self.spread(None, &[left.cell, right.cell], *fault, stream);
            }
            Step::Copy { to, .. } | Step::Fill { to, .. } if to.range.is_empty() => {}
            Step::Copy { from, to } => {
                let (read, from) = self.source(from);
                self.data(to).copy_from_slice(&from);
                self.spread(read, &[to.cell], 0, stream);
            }
            Step::Fill { to, value } => {
                self.data(to).fill(*value);
                self.spread(None, &[to.cell], 0, stream);
            }
        }
    }

    /// The panic that a read of the cell gives.
    fn taint(&self, cell: usize) -> Option<usize> {
        let Cell { spoiled_by, is_rewritten, .. } = self.cells[cell];
        spoiled_by.filter(|&panic| !(is_rewritten && self.panics[panic].is_reported))
    }

    fn spread(&mut self, read: Option<usize>, written: &[usize], fault: Fault, stream: usize) {
        for &cell in written {
            self.cells[cell].spoiled_by.take_if(|panic| self.panics[*panic].is_reported);
        }
        let is_sound = fault == 0 && read.is_none_or(|cell| self.taint(cell).is_none());
        let taints = read.iter().chain(written).filter_map(|&cell| self.taint(cell));
        let mut cause = taints.min_by_key(|&panic| self.panics[panic].is_reported);
        if fault != 0 {
            let panic = cause.filter(|&panic| !self.panics[panic].is_reported).unwrap_or_else(|| {
                self.panics.push(Panic { fault, is_reported: false, owed_to: vec![] });
                self.panics.len() - 1
            });
            self.panics[panic].owed_to.push(stream);
            cause = Some(panic);
        }
        for &cell in written {
            let cell = &mut self.cells[cell];
            cell.is_rewritten = cell.spoiled_by.is_some() && is_sound;
            cell.spoiled_by = cell.spoiled_by.or(cause);
        }
    }

    fn report(&mut self, panic: Option<usize>) -> Result<(), Fault> {
        let Some(panic) = panic else { return Ok(()) };
        self.panics[panic].is_reported = true;
        Err(self.panics[panic].fault)
    }

    pub fn read(&mut self, part: &Part) -> Result<Vec<u32>, Fault> {
        self.report(self.taint(part.cell)).map(|()| self.data(part).to_vec())
    }

    /// A mutable borrow of pinned memory.
    pub fn borrow(&mut self, part: &Part) -> Result<Vec<u32>, Fault> {
        self.report(self.taint(part.cell).filter(|&panic| !self.panics[panic].is_reported))?;
        self.cells[part.cell].spoiled_by = None;
        self.read(part)
    }

    pub fn synchronize(&mut self, stream: usize) -> Result<(), Fault> {
        let owed = Vec::from_iter((0..self.panics.len()).filter(|&it| self.panics[it].owed_to.contains(&stream)));
        let result = self.report(owed.iter().copied().min_by_key(|&panic| self.panics[panic].is_reported));
        for panic in owed {
            if self.panics[panic].is_reported {
                self.panics[panic].owed_to.clear();
            }
        }
        result
    }

    /// Synchronizes the device until it has nothing to say. Gives the panics that were owed: the news, and the rest.
    pub fn synchronize_all(&mut self) -> [Vec<Fault>; 2] {
        let mut owed = [vec![], vec![]];
        for panic in self.panics.iter_mut().filter(|panic| !panic.owed_to.is_empty()) {
            owed[usize::from(panic.is_reported)].push(panic.fault);
            (panic.is_reported, panic.owed_to) = (true, vec![]);
        }
        owed
    }
}
