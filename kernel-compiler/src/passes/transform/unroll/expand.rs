//! Unrolls loops wholly, by partial evaluation: it copies one iteration after another and folds what is known, until an
//! iteration no longer jumps back.
//!
//! So it needs no trip count, and serves any iterator whose end follows from constants.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Labels;
use crate::{
    analysis::{loops::Cycle, provenance::Origin},
    ir::*,
    passes::transform::cleanup::{Displacement, Simpler, is_measured, load_constant, simplified},
    source::Loc,
};

/// The most statements that one call copies, counting the attempts that fail. It bounds the time of a build.
const MAX_WORK: usize = 50_000;

/// Which loops to unroll, and how far the kernel may grow.
pub(super) struct Request<'a> {
    /// The loops that are unrolled with up to [`MAX_WANTED_TRIPS`] iterations, even around a loop that stays.
    pub(super) wanted: &'a Labels,
    /// The most iterations of any other loop.
    pub(super) max_trips: usize,
    /// The most statements that a nest may become, unless its outermost loop is wanted.
    pub(super) max_nest: usize,
    /// The most statements that all the nests together may become.
    pub(super) room: usize,
}

/// An array of more elements than a thread has registers cannot be kept in them.
const MAX_WANTED_TRIPS: usize = 256;

/// Unrolls what `request` asks for, outer loops first, and tells whether there was any. It takes the room that it uses
/// from the request, and leaves the kernel to be cleaned up.
pub(super) fn run(kernel: &mut Kernel, request: &mut Request<'_>) -> bool {
    let (mut root, mut changed) = (std::mem::take(&mut kernel.body), false);
    let (mut endless, mut work) = (Labels::default(), MAX_WORK);
    root.walk_mut(&mut |body| {
        let Exit::Loop(source) = &body.exit else { return };
        let is_wanted = request.wanted.contains(&source.label);
        let room = if is_wanted { request.room } else { request.room.min(request.max_nest) };
        let (values, targets, measured) = Default::default();
        let (endless, work) = (&mut endless, &mut work);
        let mut expander = Expander { kernel, request, endless, work, room, values, targets, measured };
        let mut stmts = Vec::new();
        if let Ok(exit) = expander.unroll(source, &mut stmts) {
            request.room -= room - expander.room;
            body.stmts.extend(stmts);
            (body.exit, changed) = (exit, true);
        }
    });
    kernel.body = root;
    changed
}

/// Why a loop was not unrolled.
enum Refusal {
    /// The loop must stay, though one around it may still be unrolled.
    Stays,
    /// The whole nest has grown too large.
    TooLarge,
}

struct Expander<'a> {
    kernel: &'a mut Kernel,
    request: &'a Request<'a>,
    /// The loops that have been found to stay, which are not tried again.
    endless: &'a mut Labels,
    work: &'a mut usize,
    room: usize,
    /// What each value of the original has become, in the iteration that is being copied.
    values: FxHashMap<Value, Value>,
    targets: FxHashMap<Label, Target>,
    /// The conditions of the original that [are measured](is_measured) in the iteration that is being copied.
    measured: FxHashSet<Value>,
}

/// The copy of a label, and the arguments of the jumps to it so far.
#[derive(Clone)]
struct Target {
    label: Label,
    arrivals: Vec<Vec<Value>>,
}

impl Expander<'_> {
    /// Appends all the iterations of a loop to `out`, and gives the exit of the last.
    fn unroll(&mut self, source: &Loop, out: &mut Vec<Stmt>) -> Result<Exit, Refusal> {
        let is_wanted = self.request.wanted.contains(&source.label);
        let max_trips = if is_wanted { MAX_WANTED_TRIPS } else { self.request.max_trips };
        if max_trips == 0
            || matches!(source.unroll, Unroll::By(_))
            || self.endless.contains(&source.label)
            || source.body.any_effect(Effect::is_convergent)
        {
            return Err(Refusal::Stays);
        }
        let exits = Cycle::of(source).exits;
        self.bind(source.label, self.of_all(&source.init));
        for _ in 0..=max_trips {
            exits.iter().for_each(|cond| _ = self.measured.remove(cond));
            let copied = out.len();
            if let Some(exit) = self.block(source.label, &source.body, source.at, out)? {
                return Ok(exit);
            }
            let has_loop = out[copied..].iter().filter_map(Stmt::body).any(Body::has_loop);
            if has_loop && !is_wanted || !exits.iter().any(|cond| self.measured.contains(cond)) {
                break;
            }
        }
        self.endless.insert(source.label);
        Err(Refusal::Stays)
    }

    /// Appends a copy of `body` to `out`, and gives its exit.
    fn body(&mut self, body: &Body, out: &mut Vec<Stmt>) -> Result<Exit, Refusal> {
        *self.work = self.work.checked_sub(body.stmts.len() + 1).ok_or(Refusal::TooLarge)?;
        for stmt in &body.stmts {
            match stmt.kind {
                StmtKind::Let(value) => {
                    let copy = self.operation(self.kernel.op_of(value).map(|it| self.of(it)), stmt.at, out)?;
                    self.values.insert(value, copy);
                }
                StmtKind::Effect { effect, result } => self.effect(effect, result, stmt.at, out)?,
                StmtKind::If { cond: original, ref body } => {
                    let cond = self.of(original);
                    self.measured.extend(is_measured(self.kernel, cond).then_some(original));
                    match self.kernel.as_const(cond).map(Const::is_true) {
                        Some(true) => return self.body(body, out),
                        Some(false) => {}
                        None => {
                            let body = self.nested(body)?;
                            self.push(StmtKind::If { cond, body }, stmt.at, out)?;
                        }
                    }
                }
                StmtKind::Block { label, ref body } => {
                    if let Some(exit) = self.block(label, body, stmt.at, out)? {
                        return Ok(exit);
                    }
                }
            }
        }
        Ok(match &body.exit {
            Exit::Jump { label, args } => {
                let args = self.of_all(args);
                let Some(target) = self.targets.get_mut(label) else { return Ok(Exit::Jump { label: *label, args }) };
                target.arrivals.push(args.clone());
                Exit::Jump { label: target.label, args }
            }
            Exit::Loop(inner) => return self.inner_loop(inner, out),
            Exit::Panic { site, values } => Exit::Panic { site: *site, values: self.of_all(values) },
            exit @ (Exit::Return | Exit::Unreachable) => exit.clone(),
        })
    }

    fn nested(&mut self, body: &Body) -> Result<Body, Refusal> {
        let mut stmts = Vec::new();
        let exit = self.body(body, &mut stmts)?;
        Ok(Body { stmts, exit })
    }

    /// Copies a block, or one iteration of a loop, and binds the label's parameters for what follows. If nothing jumps
    /// to the label, nothing follows, and it gives the exit.
    fn block(&mut self, source: Label, body: &Body, at: Loc, out: &mut Vec<Stmt>) -> Result<Option<Exit>, Refusal> {
        let first_inside = self.kernel.values.len();
        let label = self.open(source);
        let body = self.nested(body)?;
        let Target { arrivals, .. } = self.targets.remove(&source).expect("it was opened");
        if arrivals.is_empty() {
            out.extend(body.stmts);
            return Ok(Some(body.exit));
        }
        if arrivals.len() == 1 && body.exit.target() == Some(label) {
            out.extend(body.stmts);
            self.bind(source, body.exit.operands().to_vec());
            return Ok(None);
        }
        self.push(StmtKind::Block { label, body }, at, out)?;
        let mut results = self.kernel.labels[label].params.clone();
        for (position, result) in results.iter_mut().enumerate() {
            let mut args = arrivals.iter().map(|args| Displacement::of(self.kernel, args[position]));
            let first = args.next().expect("there is a jump");
            let is_outside = (first.base.into_raw().into_u32() as usize) < first_inside;
            if (is_outside || self.kernel.def(first.base).is_ambient()) && args.all(|arg| arg == first) {
                *result = match first.sum(self.kernel) {
                    Some(sum) => self.operation(sum, at, out)?,
                    None => first.base,
                };
            }
        }
        self.bind(source, results);
        Ok(None)
    }

    /// Unrolls a loop inside the nest if it can, and otherwise copies it.
    fn inner_loop(&mut self, source: &Loop, out: &mut Vec<Stmt>) -> Result<Exit, Refusal> {
        let (start, room, targets) = (out.len(), self.room, self.targets.clone());
        match self.unroll(source, out) {
            Err(Refusal::Stays) => out.truncate(start),
            result => return result,
        }
        (self.room, self.targets) = (room, targets);
        let (init, label) = (self.of_all(&source.init), self.open(source.label));
        self.bind(source.label, self.kernel.labels[label].params.clone());
        let body = self.nested(&source.body)?;
        self.targets.remove(&source.label);
        Ok(Exit::Loop(Box::new(Loop { label, init, body, ..*source })))
    }

    fn operation(&mut self, op: Op, at: Loc, out: &mut Vec<Stmt>) -> Result<Value, Refusal> {
        let op = match simplified(self.kernel, op) {
            Simpler::Value(same) => return Ok(same),
            Simpler::Op(op) => op,
        };
        let value = self.kernel.new_op(op);
        self.push(StmtKind::Let(value), at, out)?;
        Ok(value)
    }

    fn effect(&mut self, effect: Effect, result: Option<Value>, at: Loc, out: &mut Vec<Stmt>) -> Result<(), Refusal> {
        let effect = effect.map(|operand| self.of(operand));
        if let (Effect::Load { address, .. }, Some(result)) = (effect, result)
            && let Some(constant) = load_constant(self.kernel, address, self.kernel.ty(result))
        {
            self.values.insert(result, self.kernel.constant(constant));
            return Ok(());
        }
        let copy = result.map(|result| self.kernel.values.alloc(self.kernel.values[result]));
        self.values.extend(result.zip(copy));
        self.push(StmtKind::Effect { effect, result: copy }, at, out)
    }

    /// Appends a statement. What only reaches a local array takes no room, since the array is about to dissolve.
    fn push(&mut self, kind: StmtKind, at: Loc, out: &mut Vec<Stmt>) -> Result<(), Refusal> {
        let is_free = match kind {
            StmtKind::Let(address)
            | StmtKind::Effect { effect: Effect::Load { address, .. } | Effect::Store { address, .. }, .. } => {
                let base = self.kernel.def(self.kernel.base_of(address));
                matches!(base, Def::Base(memory) if Origin::Memory(memory).as_local(self.kernel).is_some())
            }
            StmtKind::Effect { .. } | StmtKind::If { .. } | StmtKind::Block { .. } => false,
        };
        self.room = self.room.checked_sub(usize::from(!is_free)).ok_or(Refusal::TooLarge)?;
        out.push(self.kernel.new_stmt(kind, at));
        Ok(())
    }

    /// Makes the copy of a label, to which the jumps to `source` go from now on.
    fn open(&mut self, source: Label) -> Label {
        let label = self.kernel.new_label();
        for param in self.kernel.labels[source].params.clone() {
            self.kernel.add_label_param(label, self.kernel.ty(param));
        }
        self.targets.insert(source, Target { label, arrivals: Vec::new() });
        label
    }

    fn bind(&mut self, source: Label, values: Vec<Value>) {
        self.values.extend(self.kernel.labels[source].params.iter().copied().zip(values));
    }

    fn of(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    fn of_all(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.of(value)).collect()
    }
}
