//! Keeps the start of a row in registers, where several loops read it, as the passes of a softmax do.
//!
//! The first iterations' loads of the first such loop are made before it. Each of the loops then gets batches that use
//! those values, and reads from memory only what is left of a longer row. It first tests that it has the same first
//! two indices as the first loop, from which all the others follow. So the choice of rows here is only about speed.
//!
//! An inner loop that reads the same row in each iteration of an outer one, as a search for the nearest centre does, has
//! it loaded before the outer loop.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    if_convert::Action,
    plan::Plan,
    preload::Hoister,
    stride::Element,
    write::{Span, compare},
};
use crate::{
    analysis::{
        loops::Counters,
        polynomial::{Polynomial, Symbol},
        provenance::{Origin, Provenance},
        scalar_evolution::ScalarEvolution,
        uniformity::Uniformity,
    },
    ir::*,
    passes::transform::tune::{
        copy::{Emitter, clone_label},
        fault::{Fault, planted},
    },
};

/// The registers that hold rows. As many again for the rest of a kernel still allow a block of 1,024 threads.
const REGISTERS: u32 = 32;
/// The registers that hold rows throughout an outer loop, if blocks may have 512 threads or fewer. Such a loop waits little
/// for memory, so a quarter of a multiprocessor's threads keep it busy.
const NESTED_REGISTERS: u32 = 64;
/// The number of iterations that are kept, or not, together. They share one test, and a row's last few are read again.
pub(super) const GROUP: u32 = 4;
/// The fewest iterations that are worth keeping. Shorter rows stay in the cache, of which a full multiprocessor has 32
/// words for each thread.
const MIN_KEPT: u32 = 8;
/// The most statements that the copies of all the loops may have, which bounds the time to compile them.
const MAX_SIZE: usize = 4096;

/// A loop that loads rows.
struct Pass {
    plan: Plan,
    size: usize,
    rows: Vec<Row>,
}

/// A load that steps through a buffer.
#[derive(Clone)]
pub(super) struct Row {
    pub(super) result: Value,
    pub(super) address: Value,
    pub(super) align: u32,
    pub(super) element: Element,
    /// The index's stride, if that is a positive constant.
    pub(super) stride: Option<u32>,
    /// Whether every iteration that passes its counters' tests makes the load.
    is_certain: bool,
    pub(super) identity: Identity,
}

/// What two loads of one row have in common.
#[derive(Clone, PartialEq)]
pub(super) struct Identity {
    buffer: Origin,
    /// The loaded value's type and the index's.
    pub(super) types: [Scalar; 2],
    size: u64,
    bytes: i64,
    /// The base and the first index, as far as they can be told.
    start: [Vec<(Vec<Symbol>, i128)>; 2],
}

/// A row's first elements.
pub(super) struct Kept {
    pub(super) identity: Identity,
    /// The row's base, and its first two indices.
    pub(super) start: [Value; 3],
    pub(super) values: Vec<Value>,
}

/// Rows that have been loaded.
struct Loaded {
    stmts: Vec<Stmt>,
    /// How many of each row's `count` values were loaded. Only whole groups were.
    length: Value,
    count: u32,
    kept: Vec<Kept>,
    /// The loops that read the rows, each with a position in `kept`.
    readers: Vec<(Label, usize)>,
    reuse: Reuse,
}

/// How a kernel comes to read a row again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in super::super) enum Reuse {
    /// Several loops read it, one after another.
    Passes,
    /// An inner loop reads it in each iteration of an outer one.
    Nest,
}

/// Keeps the rows that a kernel reads several times. It gives `None` if there was none.
pub(in super::super) fn keep_rows(kernel: &mut Kernel, conditions: &mut Conditions) -> Option<Reuse> {
    if kernel.body.loops().len() < 2 {
        return None;
    }
    let provenance = Provenance::of(kernel);
    let passes = find_passes(kernel, &provenance);
    let mut root = std::mem::take(&mut kernel.body);
    let mut keeper = Keeper { whole: root.clone(), provenance, passes, conditions, reuse: None };
    root.walk_mut(&mut |body| {
        // Keeping a row moves the statements after it, which are then tried again.
        let mut position = 0;
        while position <= body.stmts.len() {
            keeper.keep_at(kernel, body, position);
            position += 1;
        }
    });
    kernel.body = root;
    keeper.reuse
}

fn find_passes(kernel: &mut Kernel, provenance: &Provenance) -> FxHashMap<Label, Pass> {
    let root = std::mem::take(&mut kernel.body);
    let plan = |inner: &Loop| {
        Some((inner.label, Plan::of(kernel, provenance, inner).filter(|it| !it.is_convergent)?, inner.body.size()))
    };
    let plans: Vec<_> = root.loops().into_iter().filter(|inner| !inner.body.has_loop()).filter_map(plan).collect();
    kernel.body = root;
    if plans.is_empty() {
        return FxHashMap::default();
    }
    let evolution = ScalarEvolution::assuming_no_wrap(kernel, &Counters::of(kernel, |_, _| true), None);
    let uniformity = Uniformity::of(kernel);
    let pass = |(label, plan, size): (Label, Plan, usize)| {
        let is_moving = |symbol: &Symbol| match *symbol {
            Symbol::Trips(it) => it == label,
            Symbol::StepSum(param) => kernel.def(param) == Def::Label(label),
            Symbol::Value(_) => false,
        };
        let at_start = |polynomial: Polynomial| {
            let terms = polynomial.terms().filter(|(symbols, _)| !symbols.iter().any(is_moving));
            let terms = terms.map(|(symbols, factor)| (symbols.to_vec(), factor));
            terms.chain([(Vec::new(), polynomial.constant())]).collect()
        };
        let rows = plan.steps.iter().filter_map(|step| {
            let Action::Load { result, address, align } = step.action else { return None };
            let buffer = *plan.origins.get(&result).filter(|it| matches!(it, Origin::Buffer(_)))?;
            // A row that all threads share costs a warp one access to the cache.
            let element = plan.element(kernel, address).filter(|_| !uniformity.is_uniform(address))?;
            let Element { base, index, size, bytes } = element;
            let start = [base, index].map(|value| at_start(evolution.polynomial(value)));
            let identity = Identity { buffer, types: [result, index].map(|it| kernel.ty(it)), size, bytes, start };
            let is_certain = step.guard.is_none() && !plan.tests_data();
            let stride = plan.constant_stride(kernel, index).and_then(|stride| stride.try_into().ok());
            Some(Row { result, address, align, element, stride, is_certain, identity })
        });
        let rows = rows.collect();
        (label, Pass { plan, size, rows })
    };
    plans.into_iter().map(pass).collect()
}

struct Keeper<'a> {
    /// The kernel's body as it was.
    whole: Body,
    provenance: Provenance,
    /// The loops that have no kept row yet.
    passes: FxHashMap<Label, Pass>,
    conditions: &'a mut Conditions,
    reuse: Option<Reuse>,
}

impl Keeper<'_> {
    /// Keeps rows from before the statement at `position`, or the exit after the last, if that is a loop.
    fn keep_at(&mut self, kernel: &mut Kernel, body: &mut Body, position: usize) {
        let exit = match body.stmts.get(position).map(|stmt| &stmt.kind) {
            Some(StmtKind::Block { body: Body { stmts, exit }, .. }) if stmts.is_empty() => exit,
            Some(_) => return,
            None => &body.exit,
        };
        let Exit::Loop(outer) = exit else { return };
        let mut later = Vec::new();
        outermost_loops(&body.stmts[position..], &body.exit, &mut later);
        let loaded =
            [&**outer].into_iter().chain(outer.body.loops()).find_map(|it| self.load(kernel, it, outer, &later));
        let Some(Loaded { stmts, length, count, kept, readers, reuse }) = loaded else { return };
        body.walk_mut(&mut |body| {
            let Exit::Loop(inner) = &mut body.exit else { return };
            let own = readers.iter().filter(|&&(label, _)| label == inner.label).map(|&(_, row)| &kept[row]);
            let own: Vec<_> = own.collect();
            let Some(pass) = (!own.is_empty()).then(|| self.passes.remove(&inner.label)).flatten() else { return };
            pass.plan.requirements(kernel).into_iter().for_each(|need| need.add_to(self.conditions, kernel));
            body.stmts.push(pass.read_kept(kernel, inner, &own, length, count));
        });
        body.stmts.splice(position..position, stmts);
        self.reuse = self.reuse.max(Some(reuse));
    }

    /// Loads the rows of `source` that are read again, before `outer`, which is that loop or one around it. `later` has
    /// `outer` and the loops after it.
    fn load(&self, kernel: &mut Kernel, source: &Loop, outer: &Loop, later: &[&Loop]) -> Option<Loaded> {
        let (pass, is_nested) =
            (self.passes.get(&source.label).filter(|pass| !pass.rows.is_empty())?, source.label != outer.label);
        let is_small_block = kernel.options.block.is_none_or(|block| block.iter().product::<u32>() <= 512);
        let budget = if is_nested && is_small_block { NESTED_REGISTERS } else { REGISTERS };
        let mut hoister = Hoister::new(kernel, outer, &pass.plan, &source.init, budget);
        hoister.length()?;

        let (mut rows, mut readers, mut registers) = (Vec::<&Row>::new(), Vec::new(), 0);
        for row in &pass.rows {
            let own = self.readers(hoister.code.kernel, row, later);
            let words = row.identity.types[0].size().div_ceil(4) as u32;
            let is_read_again = if is_nested { hoister.can_hoist(row) } else { row.is_certain && own.len() > 1 };
            let is_new = rows.iter().all(|other| other.identity != row.identity);
            if is_read_again && own.contains(&source.label) && is_new && (registers + words) * MIN_KEPT <= budget {
                readers.extend(own.into_iter().map(|label| (label, rows.len())));
                rows.push(row);
                registers += words;
            }
        }
        let labels = FxHashSet::from_iter(readers.iter().map(|&(label, _)| label));
        let size: usize = labels.iter().map(|label| self.passes[label].size).sum();
        let count = budget.checked_div(registers)?.min((MAX_SIZE / size) as u32) / GROUP * GROUP;
        if count < MIN_KEPT {
            return None;
        }
        let (length, kept) = hoister.load_rows(&rows, count, is_nested && !planted(Fault::RowAlwaysRead))?;
        let reuse = if is_nested { Reuse::Nest } else { Reuse::Passes };
        Some(Loaded { stmts: hoister.code.stmts, length, count, kept, readers, reuse })
    }

    /// Lists the loops in `later`, or nested in them, that read a row while it is sure to be as the first found it.
    fn readers(&self, kernel: &Kernel, row: &Row, later: &[&Loop]) -> Vec<Label> {
        let buffer = row.identity.buffer;
        let count_writes = |body: &Body| {
            let mut count = 0;
            body.for_each_stmt(&mut |stmt| {
                if let StmtKind::Effect {
                    effect: Effect::Store { address, .. } | Effect::Atomic { address, .. }, ..
                } = stmt.kind
                {
                    count += usize::from(!self.provenance.origins(address).all(|origin| origin != buffer));
                }
            });
            count
        };
        let mut loops: Vec<_> = later.iter().flat_map(|&outer| [outer].into_iter().chain(outer.body.loops())).collect();
        if !buffer.is_read_only(kernel) && !planted(Fault::KeepStale) {
            // Only the last reader may write the buffer. Other threads run it too, but if only the block's barriers
            // order their stores, none comes after this thread's first pass and before another.
            let orders_otherwise = |effect| match effect {
                Effect::Atomic { order, .. } => order != MemoryOrder::Relaxed,
                _ => matches!(effect, Effect::Fence(_) | Effect::WarpBarrier | Effect::Assembly { .. }),
            };
            let writes = count_writes(&self.whole);
            let writer = later.iter().position(|it| !it.body.has_loop() && count_writes(&it.body) == writes);
            match writer.filter(|_| !self.whole.any_effect(orders_otherwise)) {
                None => return Vec::new(),
                Some(_) if writes == 0 => {}
                Some(writer) => loops = later[..=writer].to_vec(),
            }
        }
        let reads = |label: &Label| {
            self.passes.get(label).is_some_and(|pass| pass.rows.iter().any(|it| it.identity == row.identity))
        };
        loops.into_iter().map(|inner| inner.label).filter(reads).collect()
    }
}

/// Lists the loops of some statements and their exit that are in no other of those loops, in the order of the text.
fn outermost_loops<'a>(stmts: &'a [Stmt], exit: &'a Exit, found: &mut Vec<&'a Loop>) {
    for body in stmts.iter().filter_map(Stmt::body) {
        outermost_loops(&body.stmts, &body.exit, found);
    }
    if let Exit::Loop(inner) = exit {
        found.push(inner);
    }
}

impl Pass {
    /// Builds the block that runs a loop's first iterations on `kept` rows, and makes the loop go on after them. The
    /// rows have `count` values, of which the whole groups among the first `length` were loaded.
    fn read_kept(&self, kernel: &mut Kernel, inner: &mut Loop, kept: &[&Kept], length: Value, count: u32) -> Stmt {
        let (rest, mut state) = (clone_label(kernel, inner.label), inner.init.clone());
        let mut code = Emitter::new(kernel, inner.at);
        let (copies, mut values, mut differences) =
            (self.plan.count_ahead(&mut code, &state, 2), FxHashMap::default(), Vec::new());
        for Row { result, element: Element { base, index, .. }, identity, .. } in &self.rows {
            let Some(row) = kept.iter().find(|row| row.identity == *identity) else { continue };
            let start = [copies[0].of(*base), copies[0].of(*index), copies[1].of(*index)];
            let pairs = start.into_iter().zip(row.start).filter(|_| !planted(Fault::KeepOtherRow));
            differences.extend(pairs.map(|(own, kept)| code.op(Op::Compare(Compare::Ne, own, kept))));
            values.insert(*result, &row.values[..]);
        }
        code.leave_if_any(differences, Exit::Jump { label: rest, args: state.clone() });
        let room = self.plan.room(&mut code, &state, count);
        let room = code.op(Op::Binary(Binary::Min, room, length));
        for first in (0..count).step_by(GROUP as usize) {
            let is_short = compare(&mut code, Compare::Lt, room, first + GROUP);
            code.leave_if_any(vec![is_short], Exit::Jump { label: rest, args: state.clone() });
            let kept = &values.iter().map(|(&load, row)| (load, &row[first as usize..])).collect();
            state =
                self.plan.run(&mut code, &Span { source: inner.label, rest, count: GROUP, room: None, kept }, &state);
        }
        let body = Body { stmts: code.stmts, exit: Exit::Jump { label: rest, args: state } };
        inner.init = kernel.labels[rest].params.clone();
        kernel.new_stmt(StmtKind::Block { label: rest, body }, inner.at)
    }
}
