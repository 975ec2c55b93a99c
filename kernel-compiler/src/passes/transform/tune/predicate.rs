//! If-conversion for merged threads: short branches on which they may differ become selects and guarded accesses.
//!
//! All the arms' arithmetic then runs in every thread, and the threads stay in lockstep. Stores that different arms make
//! to one address become a single store, which can be vectorised.

use rustc_hash::FxHashMap;

use super::{
    copy::{Cloner, Emitter},
    fault::{Fault, planted},
    interleave::{Interleaving, only_panics},
    prologue::may_be_undefined,
};
use crate::{analysis::provenance::Provenance, ir::*, passes::transform::edit::wrapping};

/// The most instructions in arms that access memory, which merged threads should do together. An H100 issues about 80 in the time that it moves a thread's 8
/// bytes, so fewer hide behind the accesses.
const MAX_COST_BESIDE_ACCESS: usize = 64;
/// The most instructions in other arms: about what four threads' branches would cost.
const MAX_COST: usize = 16;
/// The instructions in a correctly rounded division or square root.
const DIVISION_COST: usize = 8;
/// The most branches that are converted together. A [`Paths`] has a bit for each way through them.
const MAX_BRANCHES: u32 = Paths::BITS.ilog2();

/// A set of outcomes of the branches. Bit `k` of an outcome's number says whether branch `k` is taken, if it is reached.
type Paths = u128;

pub(super) fn run(kernel: &mut Kernel, interleaving: &Interleaving<'_>) {
    let (provenance, mut root) = (Provenance::of(kernel), std::mem::take(&mut kernel.body));
    Converter { interleaving, provenance: &provenance }.body(kernel, &mut root, None);
    kernel.body = root;
}

struct Converter<'a> {
    interleaving: &'a Interleaving<'a>,
    provenance: &'a Provenance,
}

impl Converter<'_> {
    /// Converts the rest of a body from the first branch that may part the threads, and then the bodies that remain.
    /// `in_loop` is the label of the loop whose body this is.
    fn body(&self, kernel: &mut Kernel, body: &mut Body, in_loop: Option<Label>) {
        let mut start = body.stmts.iter().position(|stmt| self.parts_threads(stmt)).unwrap_or(body.stmts.len());
        if start < body.stmts.len() {
            let rest = Body { stmts: body.stmts[start..].to_vec(), exit: body.exit.clone() };
            match self.destination(kernel, &rest) {
                Some(destination) => {
                    let flat = Flattener::new(kernel, self.provenance).finish(&rest, destination);
                    body.stmts.splice(start.., flat.stmts);
                    body.exit = flat.exit;
                }
                None => {
                    if let Some(label) = in_loop {
                        rejoin(kernel, body, start, label);
                    }
                    start = body.stmts.len();
                }
            }
        }
        body.stmts[..start].iter_mut().filter_map(Stmt::body_mut).for_each(|it| self.body(kernel, it, None));
        if let Exit::Loop(inner) = &mut body.exit {
            self.body(kernel, &mut inner.body, Some(inner.label));
        }
    }

    /// Whether some of the merged threads may reach the statement after this one, and others not.
    fn parts_threads(&self, stmt: &Stmt) -> bool {
        match stmt.kind {
            StmtKind::If { cond, ref body } => self.interleaving.varies(cond) && !only_panics(body),
            StmtKind::Block { label, ref body } => self.interleaving.may_part_in(body) && !body.is_left_only_by(label),
            StmtKind::Let(_) | StmtKind::Effect { .. } => false,
        }
    }

    /// Finds where all of a region's paths lead, if there is one such place and the region is worth converting.
    fn destination(&self, kernel: &Kernel, region: &Body) -> Option<Destination> {
        let (mut cost, mut branches, mut is_safe, mut own) = (0, 0, true, Vec::new());
        let mut pending = vec![region];
        let mut destinations = Vec::new();
        while let Some(body) = pending.pop() {
            for stmt in &body.stmts {
                match stmt.kind {
                    StmtKind::Let(value) => {
                        is_safe &= !may_be_undefined(kernel, kernel.op_of(value));
                        cost += match kernel.op_of(value) {
                            Op::Offset { .. } | Op::Bitcast(..) => 0,
                            Op::Binary(Binary::Div | Binary::Rem, ..) | Op::Unary(Unary::Sqrt, _) => DIVISION_COST,
                            _ => 1,
                        };
                    }
                    StmtKind::Effect { result, .. } => is_safe &= result.is_none_or(|it| kernel.ty(it) != Scalar::Ptr),
                    StmtKind::If { ref body, .. } if only_panics(body) => {}
                    StmtKind::If { ref body, .. } => {
                        branches += 1;
                        pending.push(body);
                    }
                    StmtKind::Block { label, ref body } => {
                        own.push(label);
                        pending.push(body);
                    }
                }
            }
            is_safe &= body.exit.operands().iter().all(|&it| kernel.ty(it) != Scalar::Ptr);
            match body.exit {
                Exit::Jump { label, .. } if !own.contains(&label) => destinations.push(Destination::Label(label)),
                Exit::Return => destinations.push(Destination::Return),
                Exit::Loop(_) => return None,
                Exit::Jump { .. } | Exit::Panic { .. } | Exit::Unreachable => {}
            }
        }
        let most = if region.any_effect(|_| true) { MAX_COST_BESIDE_ACCESS } else { MAX_COST };
        let first = *destinations.first()?;
        let is_short = cost <= most && branches <= MAX_BRANCHES;
        (is_safe
            && is_short
            && destinations.iter().all(|&it| it == first)
            && !region.any_exit(|it| it == self.interleaving.bail_out))
        .then_some(first)
    }
}

/// Makes a block of a loop's body from `start` on, if all its paths lead to the next iteration, as after a `continue`. The
/// threads then take turns at that block alone, and not at the whole loop.
fn rejoin(kernel: &mut Kernel, body: &mut Body, start: usize, next: Label) {
    let mut rest = Body { stmts: body.stmts[start..].to_vec(), exit: body.exit.clone() };
    let (mut jumps, mut defined) = (Vec::new(), Vec::new());
    rest.walk(&mut |body| jumps.extend((body.exit.target() == Some(next)).then(|| body.exit.operands().to_vec())));
    rest.for_each_stmt(&mut |stmt| match stmt.kind {
        StmtKind::Let(value) | StmtKind::Effect { result: Some(value), .. } => defined.push(value),
        StmtKind::Block { label, .. } => defined.extend(&kernel.labels[label].params),
        StmtKind::Effect { result: None, .. } | StmtKind::If { .. } => {}
    });
    let Some(mut args) = jumps.first().cloned().filter(|_| rest.is_left_only_by(next) && !rest.has_loop()) else {
        return;
    };
    // The counter bypasses the block, so the threads still agree on it.
    let is_chosen = |&it: &usize| defined.contains(&args[it]) || jumps.iter().any(|jump| jump[it] != args[it]);
    let (chosen, label) = (Vec::from_iter((0..args.len()).filter(is_chosen)), kernel.new_label());
    for &place in &chosen {
        args[place] = kernel.add_label_param(label, kernel.ty(args[place]));
    }
    rest.walk_mut(&mut |body| {
        if body.exit.target() == Some(next) {
            body.exit = Exit::Jump { label, args: chosen.iter().map(|&it| body.exit.operands()[it]).collect() };
        }
    });
    let block = kernel.new_stmt(StmtKind::Block { label, body: rest }, body.stmts[start].at);
    body.stmts.splice(start.., [block]);
    body.exit = Exit::Jump { label: next, args };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Destination {
    Label(Label),
    Return,
}

/// The condition under which code runs.
#[derive(Clone, Copy)]
struct Guard {
    paths: Paths,
    value: Value,
}

/// A store that has not been written yet, since another arm may make it too.
struct Store {
    guard: Guard,
    address: Value,
    value: Value,
    align: u32,
    at: crate::source::Loc,
}

/// Writes the arms of a region one after another.
struct Flattener<'a> {
    code: Emitter<'a>,
    provenance: &'a Provenance,
    copy: Cloner,
    /// The operations that have been written, so that two arms' copies of an address become one value.
    available: FxHashMap<Op, Value>,
    branches: u32,
    /// The paths that no thread is on any more, because they end in a panic or cannot be taken.
    ended: Paths,
    /// The jumps to each place so far, with their arguments.
    arrivals: FxHashMap<Destination, Vec<(Guard, Vec<Value>)>>,
    /// The waiting stores, each with one of the original addresses that it stands for.
    stores: Vec<(Store, Value)>,
}

impl<'a> Flattener<'a> {
    fn new(kernel: &'a mut Kernel, provenance: &'a Provenance) -> Self {
        let (code, (copy, available, arrivals, stores)) =
            (Emitter::new(kernel, Default::default()), Default::default());
        Self { code, provenance, copy, available, branches: 0, ended: 0, arrivals, stores }
    }

    fn finish(mut self, region: &Body, destination: Destination) -> Body {
        let always = Guard { paths: Paths::MAX, value: self.code.kernel.constant(Const::bool(true)) };
        self.body(region, always);
        let exit = match (self.join(destination), destination) {
            (Some((_, args)), Destination::Label(label)) => Exit::Jump { label, args },
            (Some(_), Destination::Return) => Exit::Return,
            (None, _) => Exit::Unreachable,
        };
        self.write_stores();
        Body { stmts: self.code.stmts, exit }
    }

    fn body(&mut self, body: &Body, mut guard: Guard) {
        for stmt in &body.stmts {
            self.code.at = stmt.at;
            match stmt.kind {
                StmtKind::Let(value) => {
                    let copy = self.op(wrapping(self.code.kernel.op_of(value)).map(|it| self.copy.of(it)));
                    self.copy.values.insert(value, copy);
                }
                StmtKind::Effect { effect, result } => self.effect(effect, result, guard),
                StmtKind::If { cond, ref body } if only_panics(body) => {
                    let cond = self.op(Op::Binary(Binary::And, guard.value, self.copy.of(cond)));
                    let body = self.copy.body(self.code.kernel, body);
                    self.code.push(StmtKind::If { cond, body });
                }
                StmtKind::If { cond, ref body } => {
                    let (cond, branch) = (self.copy.of(cond), self.branches);
                    self.branches += 1;
                    let taken = (0..Paths::BITS).fold(0, |paths, it| paths | Paths::from(it >> branch & 1) << it);
                    let arm = self.narrow(guard, taken, cond);
                    self.body(body, arm);
                    let opposite = self.op(Op::Unary(Unary::Not, cond));
                    guard = self.narrow(guard, !taken, opposite);
                }
                StmtKind::Block { label, ref body } => {
                    self.body(body, guard);
                    let Some((joined, args)) = self.join(Destination::Label(label)) else { return };
                    self.copy.values.extend(self.code.kernel.labels[label].params.iter().copied().zip(args));
                    if guard.paths & !(joined.paths | self.ended) != 0 {
                        guard = joined;
                    }
                }
            }
        }
        let destination = match body.exit {
            Exit::Jump { label, .. } => Destination::Label(label),
            Exit::Return => Destination::Return,
            Exit::Panic { .. } => {
                let body = self.copy.tail(self.code.kernel, &[], &body.exit);
                self.code.push(StmtKind::If { cond: guard.value, body });
                return self.ended |= guard.paths;
            }
            Exit::Unreachable => return self.ended |= guard.paths,
            Exit::Loop(_) => unreachable!("a region with a loop is not converted"),
        };
        self.arrivals.entry(destination).or_default().push((guard, self.copy.of_all(body.exit.operands())));
    }

    fn effect(&mut self, original: Effect, result: Option<Value>, guard: Guard) {
        let effect = original.map(|it| self.copy.of(it));
        match (original, effect) {
            (Effect::Store { address: pointer, .. }, Effect::Store { address, value, align }) => {
                return self.store(Store { guard, address, value, align, at: self.code.at }, pointer);
            }
            (Effect::Load { address, .. }, _) => {
                let origin = |pointer| self.provenance.origins(pointer).single();
                let may_feed = |(store, pointer): &(Store, Value)| {
                    store.guard.paths & guard.paths != 0
                        && origin(address).zip(origin(*pointer)).is_none_or(|(a, b)| a == b)
                };
                if self.stores.iter().any(may_feed) && !planted(Fault::StoreLate) {
                    self.write_stores();
                }
            }
            _ => self.write_stores(),
        }
        let given = self.write_guarded(effect, result.map(|it| self.code.kernel.ty(it)), guard);
        self.copy.values.extend(result.zip(given));
    }

    /// Joins a store to a waiting one of another arm, if no store of its own paths lies between, or else makes it wait.
    fn store(&mut self, store: Store, pointer: Value) {
        let ty = |it: &Store| self.code.kernel.ty(it.value);
        let is_apart = |other: &Store| other.guard.paths & store.guard.paths == 0;
        let start = self.stores.iter().rposition(|it| !is_apart(&it.0)).map_or(0, |it| it + 1);
        let is_twin = |other: &Store| (other.address, ty(other)) == (store.address, ty(&store));
        let Some(twin) = (start..self.stores.len()).find(|&it| is_twin(&self.stores[it].0)) else {
            return self.stores.push((store, pointer));
        };
        let Store { guard, value: otherwise, align, .. } = self.stores[twin].0;
        let value = self.op(Op::Select { cond: store.guard.value, then: store.value, otherwise });
        self.stores[twin].0 =
            Store { guard: self.either(guard, store.guard), value, align: align.min(store.align), ..store };
    }

    fn write_stores(&mut self) {
        let outer = self.code.at;
        for (Store { guard, address, value, align, at }, _) in std::mem::take(&mut self.stores) {
            self.code.at = at;
            self.write_guarded(Effect::Store { address, value, align }, None, guard);
        }
        self.code.at = outer;
    }

    /// Writes an effect that happens only under `guard`, and gives its result, which is zero otherwise.
    fn write_guarded(&mut self, effect: Effect, ty: Option<Scalar>, guard: Guard) -> Option<Value> {
        let result = ty.map(|ty| self.code.kernel.values.alloc(ValueData { ty, def: Def::Effect }));
        if guard.paths | self.ended == Paths::MAX {
            self.code.push(StmtKind::Effect { effect, result });
            return result;
        }
        let (is_off, label) = (self.op(Op::Unary(Unary::Not, guard.value)), self.code.kernel.new_label());
        let mut arm = Emitter::new(self.code.kernel, self.code.at);
        let args = Vec::from_iter(ty.map(|ty| arm.kernel.constant(Const::zero(ty))));
        arm.leave_if_any(vec![is_off], Exit::Jump { label, args });
        arm.push(StmtKind::Effect { effect, result });
        let body = Body { stmts: arm.stmts, exit: Exit::Jump { label, args: Vec::from_iter(result) } };
        self.code.push(StmtKind::Block { label, body });
        ty.map(|ty| self.code.kernel.add_label_param(label, ty))
    }

    /// Gives the condition under which any jump reaches a place, and the arguments of the one that does.
    fn join(&mut self, destination: Destination) -> Option<(Guard, Vec<Value>)> {
        self.arrivals.remove(&destination)?.into_iter().rev().reduce(|(later, others), (guard, args)| {
            let choose = |(then, otherwise)| self.op(Op::Select { cond: guard.value, then, otherwise });
            let args = args.into_iter().zip(others).map(choose).collect();
            (self.either(guard, later), args)
        })
    }

    fn narrow(&mut self, guard: Guard, paths: Paths, cond: Value) -> Guard {
        Guard { paths: guard.paths & paths, value: self.op(Op::Binary(Binary::And, guard.value, cond)) }
    }

    fn either(&mut self, a: Guard, b: Guard) -> Guard {
        Guard { paths: a.paths | b.paths, value: self.op(Op::Binary(Binary::Or, a.value, b.value)) }
    }

    fn op(&mut self, op: Op) -> Value {
        *self.available.entry(op).or_insert_with(|| self.code.op(op))
    }
}
