//! Finds the narrow loads that together fill a 32-bit word, so that one load can serve them all.
//!
//! LLVM would join them too, but only after its optimiser has lost sight of the word, which packed arithmetic needs.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    analysis::{
        polynomial::{Polynomial, Symbol},
        provenance::{Origin, Provenance},
        scalar_evolution::ScalarEvolution,
    },
    ir::*,
};

/// The place of a load's result in a word.
#[derive(Clone, Copy)]
pub(in crate::back::llvm::lower) struct Part {
    /// The result of one of the word's loads, which names the word.
    pub(super) word: Value,
    /// The offset into the word, in bytes.
    pub(super) byte: u32,
    pub(super) place: Place,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// The word starts at a multiple of this many bytes. If that is two, it takes two loads.
    Aligned(u32),
    Unaligned(Window),
}

/// A word's place among consecutive words of shared memory, whose alignment is not known.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// The result of a load that names these words.
    pub(super) name: Value,
    pub(super) index: u32,
    /// The number of words.
    pub(super) len: u32,
}

/// The fewest words in a window. It loads one more than it has, and one word would then save only two loads of four.
const MIN_WINDOW: u32 = 2;

const WORD: u32 = 4;

/// Finds the results of the loads that are parts of a word.
pub(super) fn find(kernel: &Kernel, provenance: &Provenance) -> FxHashMap<Value, Part> {
    let (uses, parts) = (Uses::of(kernel), FxHashMap::default());
    if uses.wanted.is_empty() {
        return parts;
    }
    let mut finder = Finder { kernel, provenance, uses, evolution: None, runs: BTreeMap::new(), parts };
    kernel.body.walk(&mut |body| finder.body(body));
    finder.parts
}

/// What the uses of narrow values say about loading their words. A wrong answer costs only speed.
#[derive(Default)]
struct Uses {
    /// The integers that arithmetic uses, and the `bf16`s that are widened.
    wanted: FxHashSet<Value>,
    /// The values that LLVM or the assembler packs by itself, if it sees them loaded.
    unwanted: FxHashSet<Value>,
}

impl Uses {
    fn of(kernel: &Kernel) -> Self {
        let mut uses = Self::default();
        kernel.body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Let(value) = stmt.kind {
                uses.add(kernel, kernel.op_of(value));
            }
        });
        uses
    }

    fn add(&mut self, kernel: &Kernel, op: Op) {
        op.for_each_operand(|operand| match kernel.ty(operand) {
            _ if kernel.def(operand) != Def::Effect => {}
            Scalar::U8 | Scalar::I8 | Scalar::U16 | Scalar::I16 => _ = self.wanted.insert(operand),
            Scalar::Bf16 if matches!(op, Op::Convert(..)) && !kernel.options.math.ftz => {
                _ = self.wanted.insert(operand)
            }
            Scalar::Bf16 => _ = self.unwanted.insert(operand),
            _ => {}
        });
        let converted =
            |value| if let Def::Op(Op::Convert(_, narrow)) = kernel.def(value) { Some(narrow) } else { None };
        match op {
            // One operation between two conversions is arithmetic on halves to LLVM.
            Op::Convert(Scalar::Bf16, wide)
                if let Def::Op(inner @ (Op::Unary(..) | Op::Binary(..))) = kernel.def(wide) =>
            {
                inner.for_each_operand(|operand| {
                    self.unwanted.extend(converted(operand).filter(|&half| kernel.ty(half) == Scalar::Bf16));
                });
            }
            // LLVM turns bytes that are put together again into one load.
            Op::Binary(Binary::Shl, wide, amount) if kernel.as_const(amount).is_some_and(|it| it.bits() % 8 == 0) => {
                self.unwanted.extend(converted(wide));
            }
            _ => {}
        }
    }
}

struct Finder<'a> {
    kernel: &'a Kernel,
    provenance: &'a Provenance,
    uses: Uses,
    /// It is worked out at the first narrow load from shared memory.
    evolution: Option<ScalarEvolution<'a>>,
    /// The loads that could all be made at the first of them, by the part of their address that is not constant.
    runs: BTreeMap<Polynomial, Run>,
    parts: FxHashMap<Value, Part>,
}

struct Run {
    origin: Origin,
    loads: Vec<Load>,
}

#[derive(Clone, Copy)]
struct Load {
    result: Value,
    offset: i64,
    align: u32,
}

impl Finder<'_> {
    fn body(&mut self, body: &Body) {
        let kernel = self.kernel;
        for stmt in &body.stmts {
            match stmt.kind {
                StmtKind::Effect { effect: Effect::Load { address, align }, result: Some(result) } => {
                    self.load(address, align, result);
                }
                StmtKind::Let(_) => {}
                StmtKind::Effect { effect: Effect::Store { .. }, .. } => {
                    self.end_runs(|run| !run.origin.is_read_only(kernel))
                }
                // What follows may not run, and then its addresses need not be in bounds.
                StmtKind::Effect { .. } | StmtKind::If { .. } | StmtKind::Block { .. } => self.end_runs(|_| true),
            }
        }
        self.end_runs(|_| true);
    }

    fn load(&mut self, address: Value, align: u32, result: Value) {
        let kernel = self.kernel;
        if !matches!(kernel.ty(result), Scalar::U8 | Scalar::I8 | Scalar::U16 | Scalar::I16 | Scalar::Bf16) {
            return;
        }
        let Some(origin) = self.provenance.origins(address).single() else { return };
        let (start, offset, align) = match origin {
            // Local memory is to become registers.
            _ if origin.as_local(kernel).is_some() => return,
            Origin::Buffer(_) => {
                let (base, offset) = without_constant_offset(kernel, address);
                (Symbol::Value(base).into(), offset, align)
            }
            Origin::Memory(memory) => self.place_in(memory, address, align),
        };
        let run = Run { origin, loads: Vec::new() };
        self.runs.entry(start).or_insert(run).loads.push(Load { result, offset, align });
    }

    /// Splits an address in a memory into a polynomial and a constant, and finds its alignment. A polynomial is exact
    /// only modulo 2^32, but a memory is far smaller than that.
    fn place_in(&mut self, memory: MemoryId, address: Value, known: u32) -> (Polynomial, i64, u32) {
        let kernel = self.kernel;
        let polynomial =
            self.evolution.get_or_insert_with(|| ScalarEvolution::modular(kernel, &[])).polynomial(address);
        let multiples = polynomial.terms().map(|(symbols, factor)| match *symbols {
            [Symbol::Value(base)] if kernel.def(base) == Def::Base(memory) => kernel.memories[memory].footprint().1,
            _ => factor as u32,
        });
        let offset = polynomial.constant();
        let align = 1 << multiples.fold(offset as u32 | 16, |all, multiple| all | multiple).trailing_zeros();
        (polynomial.without_constant(), offset as i64, known.max(align))
    }

    fn end_runs(&mut self, ends: impl Fn(&Run) -> bool) {
        for (_, Run { origin, loads }) in Vec::from_iter(self.runs.extract_if(.., |_, run| ends(run))) {
            match (loads.iter().find(|load| load.align >= WORD), origin) {
                (Some(aligned), _) => {
                    for parts in self.whole_words(&loads, aligned.offset) {
                        let starts = parts.iter().filter(|(_, byte)| *byte == 0);
                        self.add(&parts, Place::Aligned(starts.fold(WORD, |align, (load, _)| align.max(load.align))));
                    }
                }
                (None, Origin::Memory(memory)) if self.kernel.memories[memory].space == Space::Shared => {
                    self.add_windows(loads);
                }
                (None, _) => self.add_pairs(loads),
            }
        }
    }

    /// Makes words of the bytes that are aligned only in pairs, as they are after a half in a struct.
    fn add_pairs(&mut self, mut loads: Vec<Load>) {
        loads.retain(|load| self.kernel.ty(load.result).size() == 1);
        let Some(start) = loads.iter().filter(|load| load.align == 2).map(|load| load.offset).min() else { return };
        for parts in self.whole_words(&loads, start) {
            self.add(&parts, Place::Aligned(2));
        }
    }

    fn add_windows(&mut self, mut loads: Vec<Load>) {
        loads.retain(|load| self.kernel.ty(load.result).size() == 1);
        loads.sort_by_key(|load| load.offset);
        for consecutive in loads.chunk_by(|a, b| b.offset <= a.offset.saturating_add(1)) {
            let Load { result: name, offset: start, .. } = consecutive[0];
            let len = (consecutive[consecutive.len() - 1].offset - start + 1) as u32 / WORD;
            for parts in self.whole_words(consecutive, start).into_iter().filter(|_| len >= MIN_WINDOW) {
                let index = (parts[0].0.offset - start) as u32 / WORD;
                self.add(&parts, Place::Unaligned(Window { name, index, len }));
            }
        }
    }

    /// Divides loads among words, one of which starts at `start`, and gives each its byte there. It keeps the words
    /// that are filled and worth loading.
    fn whole_words(&self, loads: &[Load], start: i64) -> Vec<Vec<(Load, u32)>> {
        let mut words = BTreeMap::<i64, Vec<(Load, u32)>>::new();
        for &load in loads {
            let distance = load.offset.wrapping_sub(start);
            words.entry(distance.div_euclid(WORD.into())).or_default().push((load, distance as u32 % WORD));
        }
        Vec::from_iter(words.into_values().filter(|parts| {
            let bytes_of = |&(load, byte): &(Load, u32)| ((1 << self.kernel.ty(load.result).size()) - 1) << byte;
            let is_filled = parts.iter().map(bytes_of).fold(0u32, |all, bytes| all | bytes) == (1 << WORD) - 1;
            let has = |values: &FxHashSet<Value>| parts.iter().any(|(load, _)| values.contains(&load.result));
            is_filled && has(&self.uses.wanted) && !has(&self.uses.unwanted)
        }))
    }

    fn add(&mut self, parts: &[(Load, u32)], place: Place) {
        let word = parts[0].0.result;
        self.parts.extend(parts.iter().map(|&(load, byte)| (load.result, Part { word, byte, place })));
    }
}

fn without_constant_offset(kernel: &Kernel, address: Value) -> (Value, i64) {
    match kernel.def(address) {
        Def::Op(Op::Offset { base, index, stride }) if let Some(bytes) = kernel.constant_bytes(index, stride) => {
            (base, bytes)
        }
        _ => (address, 0),
    }
}
