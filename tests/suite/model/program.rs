//! Chooses operations, and does each both on the device and in the model.

use std::{collections::BTreeMap, mem, ops::Range};

use fastrand::Rng;
use kernel_runtime::{Buffer, Device, Graph, Pinned, Queue, Result, Stream};

use super::{
    exchange, mix, outcome,
    sequential::{Fault, Model, Part, Source, Step},
};

/// Elements that a buffer on a GPU has past those in use, so that a leak is large enough to see.
const BALLAST: usize = 1 << 18;

/// The model's number for the device's own stream, which all programs share.
const DEVICE_STREAM: usize = 0;

pub struct Program {
    pub model: Model,
    dev: Device,
    seed: u64,
    rng: Rng,
    /// Each memory and the length in use, by its cell.
    memories: BTreeMap<usize, (Memory, usize)>,
    streams: Vec<(Stream, usize)>,
    graphs: Vec<(Graph, Vec<Step>)>,
    /// Counts the operations, and gives faults and streams their numbers.
    clock: usize,
    forgets_left: usize,
    forgotten_buffers: usize,
}

enum Memory {
    Buffer(Buffer<u32>),
    /// Pinned memory, which has no slices and so is always used whole.
    Pinned(Pinned<u32>),
}

/// Evaluates `$body` with a part of a memory as `$name`, whatever its kind.
macro_rules! with_part {
    ($memory:expr, $slice:ident($part:expr), |$name:pat_param| $body:expr) => {
        match $memory {
            Memory::Buffer(buffer) => {
                let $name = &mut buffer.$slice($part.range.clone());
                $body
            }
            Memory::Pinned($name) => $body,
        }
    };
}

impl Program {
    /// Starts a program that may `mem::forget` up to `forgets` things that own memory.
    pub fn new(dev: &Device, seed: u64, forgets: usize) -> Result<Self> {
        Ok(Self {
            model: Model::default(),
            dev: dev.clone(),
            seed,
            rng: Rng::with_seed(seed),
            memories: BTreeMap::new(),
            streams: (1..=3).map(|number| Ok((dev.stream()?, number))).collect::<Result<_>>()?,
            graphs: vec![],
            clock: 3,
            forgets_left: forgets,
            forgotten_buffers: 0,
        })
    }

    /// Reads what is left, and gives at most how many buffers were forgotten.
    pub fn finish(mut self) -> usize {
        for (cell, len) in Vec::from_iter(self.memories.iter().map(|(&cell, &(_, len))| (cell, len))) {
            self.read(&Part { cell, range: 0..len });
        }
        self.forgotten_buffers
    }

    pub fn operate(&mut self) -> Result<()> {
        self.clock += 1;
        let index = self.rng.usize(..self.streams.len());
        let (stream, number) = self.streams[index].clone();
        if self.memories.len() < 4 {
            return self.allocate(&stream);
        }
        match self.rng.u32(..100) {
            0..8 if self.memories.len() < 10 => self.allocate(&stream)?,
            0..12 => {
                let cell = self.part().cell;
                let memory = self.memories.remove(&cell);
                self.discard(memory, 1);
            }
            12..50 => {
                let step = self.step();
                self.queue(&step, &stream, &stream)?;
                self.model.run(&step, number);
            }
            50..56 => {
                let step = self.step();
                self.queue(&step, &self.dev.clone(), &stream)?;
                self.model.run(&step, DEVICE_STREAM);
            }
            56..72 => {
                let part = self.part();
                self.read(&part);
            }
            72..76 => self.overwrite()?,
            76..79 => self.launch_into_host(&stream, number),
            79..82 => self.record(&stream)?,
            82..90 if !self.graphs.is_empty() => {
                let (graph, steps) = &self.graphs[self.rng.usize(..self.graphs.len())];
                graph.launch(&stream)?;
                steps.iter().for_each(|step| self.model.run(step, number));
            }
            82..95 => {
                let result = if self.rng.bool() { stream.synchronize() } else { pollster::block_on(stream.finished()) };
                let expected = self.model.synchronize(number);
                self.compare(result, expected);
            }
            95..98 => self.streams[self.rng.usize(..3)].0.wait_for(&stream.event()?)?,
            98 => drop(stream.finished()),
            _ => {
                let old = mem::replace(&mut self.streams[index], (self.dev.stream()?, self.clock));
                self.discard(old, 0);
            }
        }
        Ok(())
    }

    #[track_caller]
    fn compare<T: PartialEq + std::fmt::Debug>(&self, result: Result<T>, expected: Result<T, Fault>) {
        assert_eq!(outcome(result), expected, "at operation {} of program {}", self.clock, self.seed);
    }

    fn discard<T>(&mut self, owner: T, buffers: usize) {
        if self.forgets_left > 0 && self.rng.u32(..20) == 0 {
            (self.forgets_left, self.forgotten_buffers) = (self.forgets_left - 1, self.forgotten_buffers + buffers);
            mem::forget(owner);
        }
    }

    fn numbers(&mut self, len: usize) -> Vec<u32> {
        (0..len).map(|_| self.rng.u32(..)).collect()
    }

    fn allocate(&mut self, stream: &Stream) -> Result<()> {
        // The longest is past what a copy from the host stages on the device.
        let len = [0, 1, 33, 64, 64, 64, 64, 300, 300, 17_000][self.rng.usize(..10)];
        let (mut data, ballast) = (vec![0; len], if self.dev.is_gpu() { BALLAST } else { 0 });
        let memory = match self.rng.u32(..5) {
            0 => Memory::Pinned(self.dev.pinned(len)?),
            1 => Memory::Buffer(self.dev.zeros(len + ballast)?),
            2 => Memory::Buffer(stream.zeros(len + ballast)?),
            _ => {
                data = self.numbers(len);
                Memory::Buffer(self.dev.upload(&data)?)
            }
        };
        self.memories.insert(self.model.add(data).cell, (memory, len));
        Ok(())
    }

    fn is_pinned(&self, part: &Part) -> bool {
        matches!(self.memories[&part.cell].0, Memory::Pinned(_))
    }

    fn part(&mut self) -> Part {
        let (&cell, (memory, len)) = self.rng.choice(&self.memories).unwrap();
        let is_whole = matches!(memory, Memory::Pinned(_)) || self.rng.bool();
        let start = if is_whole { 0 } else { self.rng.usize(..=*len) };
        Part { cell, range: start..if is_whole { *len } else { self.rng.usize(start..=*len) } }
    }

    fn fault(&mut self) -> Fault {
        if self.rng.u32(..10) == 0 {
            (self.clock as u64 * super::PROGRAMS + self.seed % super::PROGRAMS) as Fault
        } else {
            0
        }
    }

    fn step(&mut self) -> Step {
        let (mut first, mut second, fault) = (self.part(), self.part(), self.fault());
        if first.cell == second.cell {
            if self.is_pinned(&first) {
                return Step::Fill { to: first, value: self.rng.u32(..) };
            }
            let Range { start, end } = first.range;
            let middle = self.rng.usize(start..=end);
            (first.range, second.range) = (start..middle, middle..end);
        }
        match self.rng.u32(..10) {
            0 => Step::Fill { to: first, value: self.rng.u32(..) },
            1 => Step::Copy { from: Source::Host(self.numbers(first.range.len())), to: first },
            2 => Step::Mix { from: Source::Host(self.numbers(first.range.len())), to: first, fault },
            3..5 => Step::Exchange { left: first, right: second, fault },
            5..7 => {
                let len = first.range.len().min(second.range.len());
                if [&first, &second].iter().any(|part| part.range.len() > len && self.is_pinned(part)) {
                    return self.step();
                }
                (first.range.end, second.range.end) = (first.range.start + len, second.range.start + len);
                Step::Copy { from: Source::Part(first), to: second }
            }
            _ => Step::Mix { from: Source::Part(first), to: second, fault },
        }
    }

    /// Queues a step. Launches go to `on`, and the rest to `stream`.
    fn queue(&mut self, step: &Step, on: &impl Queue, stream: &Stream) -> Result<()> {
        let size = |part: &Part| part.range.len().max(1);
        // With both parts as arguments: halves of one buffer, or parts of two memories.
        macro_rules! with_both {
            ($first:expr, $second:expr, |$a:ident, $b:ident| $body:expr) => {{
                let mut cells = self.memories.iter_mut().filter(|it| [$first.cell, $second.cell].contains(it.0));
                match (cells.next().unwrap(), cells.next()) {
                    ((_, (Memory::Buffer(buffer), _)), None) => {
                        let (mut low, mut high) = buffer.split_at_mut($second.range.start);
                        let $a = &mut low.slice_mut($first.range.clone());
                        let $b = &mut high.slice_mut(..$second.range.len());
                        $body
                    }
                    (one, other) => {
                        let mut both = [one, other.unwrap()];
                        both.sort_by_key(|it| *it.0 != $first.cell);
                        let [(_, (first, _)), (_, (second, _))] = both;
                        with_part!(first, slice_mut($first), |$a| with_part!(second, slice_mut($second), |$b| $body))
                    }
                }
            }};
        }
        match step {
            Step::Mix { from: Source::Part(from), to, fault } => {
                with_both!(from, to, |a, b| mix(*fault, &*a, b).launch(on, size(to)))
            }
            Step::Exchange { left, right, fault } => {
                with_both!(left, right, |a, b| exchange(*fault, a, b).launch(on, size(left)))
            }
            Step::Copy { from: Source::Part(from), to } => with_both!(from, to, |a, b| stream.copy(b, &*a)),
            Step::Mix { from: Source::Host(from), to, fault } => {
                with_part!(self.memory(to), slice_mut(to), |b| mix(*fault, from, b).launch(on, size(to)))
            }
            Step::Copy { from: Source::Host(from), to } => {
                with_part!(self.memory(to), slice_mut(to), |b| stream.copy(b, from))
            }
            Step::Fill { to, value } => with_part!(self.memory(to), slice_mut(to), |b| stream.fill(b, *value)),
        }
    }

    fn memory(&mut self, part: &Part) -> &mut Memory {
        &mut self.memories.get_mut(&part.cell).unwrap().0
    }

    fn read(&mut self, part: &Part) {
        let result = match self.memory(part) {
            Memory::Buffer(buffer) => buffer.slice(part.range.clone()).to_vec(),
            Memory::Pinned(pinned) => pinned.read().map(|data| data.to_vec()),
        };
        let expected = self.model.read(part);
        self.compare(result, expected);
    }

    /// Writes from the host, with no stream named.
    fn overwrite(&mut self) -> Result<()> {
        let to = self.part();
        let data = self.numbers(to.range.len());
        match self.memory(&to) {
            Memory::Buffer(buffer) => {
                buffer.slice_mut(to.range.clone()).copy_from(&data)?;
                self.model.run(&Step::Copy { from: Source::Host(data), to }, DEVICE_STREAM);
            }
            Memory::Pinned(pinned) => {
                let mut swapped = data.clone();
                let result = pinned.write().map(|mut elements| elements.swap_with_slice(&mut swapped));
                let expected = self.model.borrow(&to).inspect(|_| self.model.data(&to).copy_from_slice(&data));
                self.compare(result.map(|()| swapped), expected);
            }
        }
        Ok(())
    }

    fn launch_into_host(&mut self, stream: &Stream, number: usize) {
        let (from, fault, mut out) = (self.part(), self.fault(), self.numbers(40));
        let to = self.model.add(out.clone());
        let result = with_part!(self.memory(&from), slice(from), |a| mix(fault, &*a, &mut out).launch(stream, 40));
        self.model.run(&Step::Mix { from: Source::Part(from), to: to.clone(), fault }, number);
        let expected = self.model.read(&to);
        self.compare(result.map(|()| out), expected);
    }

    fn record(&mut self, stream: &Stream) -> Result<()> {
        let steps = Vec::from_iter((0..self.rng.usize(..5)).map(|_| self.step()));
        let graph = stream.record(|on| steps.iter().try_for_each(|step| self.queue(step, on, on)))?;
        self.graphs.push((graph, steps));
        if self.graphs.len() > 3 {
            let (graph, steps) = self.graphs.swap_remove(self.rng.usize(..3));
            self.discard(graph, 2 * steps.len() + 1);
        }
        Ok(())
    }
}
