//! Finds a loop in which a lane waits for another lane of its own warp.
//!
//! Where lanes run in lockstep, none goes past a loop until all have left it. So a lane that spins on an atomic waits
//! for ever if it is another lane's next step to write that atomic, as when each thread takes one lock.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    analysis::{
        dependence::{Dependence, Lattice, Through, backward_slice},
        lane_values::{Lanes, Warp},
        loops::Cycle,
        uniformity::Uniformity,
    },
    ir::*,
    source::Loc,
};

/// A loop in which a lane waits for its own warp.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    /// The loop's place.
    pub at: Loc,
    /// The fewest threads of a block that has both lanes. A lock is fine in blocks of one thread.
    pub threads: u32,
}

/// Finds the wait that the smallest block has, for warps of `warp_size` lanes. A loop that is in doubt is let through.
pub fn wait_for_own_warp(kernel: &Kernel, warp_size: u32) -> Option<Wait> {
    let spins = kernel.body.loops().into_iter().filter_map(|inner| Some((inner.label, Spin::of(kernel, inner)?)));
    let spins = FxHashMap::from_iter(spins);
    if spins.is_empty() {
        return None;
    }
    let uniformity = Uniformity::of(kernel);
    Warp::all(kernel, warp_size).find_map(|warp| {
        let lanes = u64::MAX >> (64 - warp.lane_count());
        let mut walk = Walk { warp, uniformity: &uniformity, spins: &spins, arrivals: Vec::new(), found: None };
        walk.body(&kernel.body, Flow { lanes, waits: Vec::new() });
        walk.found
    })
}

/// A loop that repeats the same atomic accesses until one gives another result. A loop that retries an update with a
/// new value, probes another address or counts its tries is none, since it can end with no other thread's help.
struct Spin {
    at: Loc,
    /// The atomics' addresses.
    addresses: Vec<Value>,
    /// Whether the loop tries to change an atomic, so that one lane can succeed while the others fail.
    competes: bool,
    /// The conditions on which the loop ends.
    exits: Vec<Value>,
    /// The values that the exits compare the atomics with.
    targets: Vec<Value>,
    /// The statements that the loop repeats.
    repeated: FxHashSet<StmtId>,
}

/// Why a value may change from one iteration of a loop to the next.
#[derive(Clone, Copy, Default, PartialEq)]
struct Variance {
    /// The value is computed from an atomic's result.
    is_polled: bool,
    /// The value is computed from a label's parameter or a plain load, so it may change with no other thread's help.
    is_carried: bool,
}

impl Lattice for Variance {
    fn join(self, other: Self) -> Self {
        Self { is_polled: self.is_polled || other.is_polled, is_carried: self.is_carried || other.is_carried }
    }
}

impl Variance {
    const POLLED: Self = Self { is_polled: true, is_carried: false };
    const CARRIED: Self = Self { is_polled: false, is_carried: true };

    fn within(kernel: &Kernel, inner: &Loop, cycle: &Cycle<'_>) -> Dependence<Self> {
        let mut variance = Dependence::within(kernel, cycle.stmts.iter().copied(), Through::NoEffects);
        let mut carried = kernel.labels[inner.label].params.clone();
        for stmt in &cycle.stmts {
            match stmt.kind {
                StmtKind::Effect { effect: Effect::Atomic { .. }, result: Some(result) } => {
                    variance.mark(result, Self::POLLED);
                }
                StmtKind::Effect { result, .. } => carried.extend(result),
                StmtKind::Block { label, .. } => carried.extend(&kernel.labels[label].params),
                StmtKind::Let(_) | StmtKind::If { .. } => {}
            }
        }
        carried.into_iter().for_each(|value| _ = variance.mark(value, Self::CARRIED));
        variance
    }
}

impl Spin {
    fn of(kernel: &Kernel, inner: &Loop) -> Option<Self> {
        let cycle = Cycle::of(inner);
        let variance = Variance::within(kernel, inner, &cycle);
        let (mut addresses, mut competes) = (Vec::new(), false);
        for &stmt in cycle.stmts.iter().rev() {
            match stmt.kind {
                StmtKind::Effect { effect, .. } if effect.is_convergent() => return None,
                StmtKind::Effect { effect: Effect::Atomic { access, address, .. }, result: Some(_) } => {
                    if variance.of_operands(kernel, stmt) != Variance::default() {
                        return None;
                    }
                    addresses.push(address);
                    competes |= match access {
                        Atomic::Update(AtomicOp::Swap, _) | Atomic::CompareExchange { .. } => true,
                        // Adding zero is a way to load, and adding more makes progress.
                        Atomic::Update(AtomicOp::Or, bits) => kernel.as_const(bits).is_none_or(|it| it.bits() != 0),
                        _ => false,
                    };
                }
                _ => {}
            }
        }
        if cycle.exits.iter().any(|&cond| variance.get(cond).is_carried) {
            return None;
        }
        let is_polled = |value| variance.get(value).is_polled;
        let exits = Vec::from_iter(cycle.exits.into_iter().filter(|&cond| is_polled(cond)));
        let mut targets = backward_slice(exits.iter().copied(), |value, pending| match kernel.def(value) {
            Def::Op(op) if is_polled(value) => op.for_each_operand(|operand| pending.push_back(operand)),
            _ => {}
        });
        targets.retain(|&value| !is_polled(value));
        let repeated = cycle.stmts.iter().map(|stmt| stmt.id).collect();
        (!exits.is_empty()).then_some(Self { at: inner.at, addresses, competes, exits, targets, repeated })
    }

    fn repeats(&self, stmt: &Stmt) -> bool {
        self.repeated.contains(&stmt.id)
    }
}

/// A bit for each lane of a warp.
type Mask = u64;

/// The state of a warp at one point of the kernel.
#[derive(Clone, Default)]
struct Flow {
    /// The lanes that are taken to get here. None is, past a condition that may select any of them.
    lanes: Mask,
    /// The spins since the last barrier or warp operation, each with the lanes that wait in it.
    waits: Vec<(Label, Mask)>,
}

struct Walk<'a> {
    warp: Warp<'a>,
    uniformity: &'a Uniformity,
    spins: &'a FxHashMap<Label, Spin>,
    /// The blocks around the current statement, outermost first.
    arrivals: Vec<Arrivals>,
    found: Option<Wait>,
}

/// The lanes and the spins that have reached a block's end.
struct Arrivals {
    label: Label,
    flow: Flow,
    /// Whether any thread jumps past the end, or returns.
    is_left: bool,
}

impl Walk<'_> {
    fn body(&mut self, body: &Body, mut flow: Flow) {
        for (index, stmt) in body.stmts.iter().enumerate() {
            match stmt.kind {
                StmtKind::Effect { effect, .. } if effect.is_convergent() => flow.waits.clear(),
                StmtKind::Effect { effect: Effect::Atomic { access, address, .. }, .. } => {
                    if access.written().is_some() {
                        self.write(stmt, address, &flow);
                    }
                    let spins = self.spins.iter().filter(|(_, spin)| spin.repeats(stmt));
                    flow.waits.extend(spins.map(|(&label, _)| (label, flow.lanes)));
                }
                StmtKind::Let(_) | StmtKind::Effect { .. } => {}
                StmtKind::If { body: ref taken, .. } if taken.fails_from(0) => {}
                StmtKind::If { body: ref taken, .. } if body.fails_from(index + 1) => {
                    return self.body(taken, flow);
                }
                StmtKind::If { cond, body: ref taken } => {
                    let (yes, no) = self.sides(cond);
                    self.body(taken, Flow { lanes: flow.lanes & yes, ..flow.clone() });
                    flow.lanes &= no;
                }
                StmtKind::Block { label, ref body } => {
                    let entered = flow.lanes;
                    self.arrivals.push(Arrivals { label, flow: Flow::default(), is_left: false });
                    self.body(body, flow);
                    let arrivals = self.arrivals.pop().expect("it was pushed above");
                    flow =
                        Flow { lanes: if arrivals.is_left { arrivals.flow.lanes } else { entered }, ..arrivals.flow };
                }
            }
        }
        match &body.exit {
            Exit::Loop(inner) => {
                // A jump to the loop's start leaves only the blocks inside it.
                self.arrivals.push(Arrivals { label: inner.label, flow: Flow::default(), is_left: false });
                self.body(&inner.body, flow);
                self.arrivals.pop();
            }
            Exit::Jump { label, .. } => {
                let depth = self.arrivals.iter().rposition(|it| it.label == *label).expect("the kernel is verified");
                self.arrivals[depth + 1..].iter_mut().for_each(|it| it.is_left = true);
                let arrived = &mut self.arrivals[depth].flow;
                arrived.lanes |= flow.lanes;
                flow.waits.retain(|wait| !arrived.waits.contains(wait));
                arrived.waits.extend(flow.waits);
            }
            Exit::Return => self.arrivals.iter_mut().for_each(|it| it.is_left = true),
            Exit::Panic { .. } | Exit::Unreachable => {}
        }
    }

    /// Gives the lanes that are taken to find a condition true, and those that are taken to find it false.
    fn sides(&mut self, cond: Value) -> (Mask, Mask) {
        if self.spins.values().any(|spin| spin.exits.contains(&cond)) {
            return (Mask::MAX, Mask::MAX);
        }
        match self.warp.lanes(cond) {
            Lanes::Numbers { uses_argument: true, .. } | Lanes::Exchanged | Lanes::Unknown
                if self.uniformity.is_uniform(cond) =>
            {
                (Mask::MAX, Mask::MAX)
            }
            Lanes::Numbers { each, .. } => {
                let yes = each.iter().rev().fold(0, |mask, it| mask << 1 | Mask::from(it.is_true()));
                (yes, !yes)
            }
            Lanes::Data if self.uniformity.depends_on_index(cond) => (Mask::MAX, Mask::MAX),
            Lanes::Data | Lanes::Exchanged | Lanes::Unknown => (0, 0),
        }
    }

    /// Notes a spin in which one lane would still be waiting for this write of another's.
    fn write(&mut self, stmt: &Stmt, address: Value, flow: &Flow) {
        for &(label, waiters) in &flow.waits {
            let spin = &self.spins[&label];
            if spin.repeats(stmt) {
                continue;
            }
            let pairs = lanes_of(flow.lanes).flat_map(|writer| lanes_of(waiters).map(move |waiter| (writer, waiter)));
            for (writer, waiter) in pairs.filter(|(writer, waiter)| writer != waiter) {
                let threads = self.warp.thread(writer.max(waiter)) + 1;
                if self.found.is_none_or(|found| threads < found.threads)
                    && spin.addresses.iter().any(|&polled| self.may_coincide((address, writer), (polled, waiter)))
                    && (waiters >> writer & 1 == 0 || self.can_part(spin, writer, waiter))
                {
                    self.found = Some(Wait { at: spin.at, threads });
                }
            }
        }
    }

    /// Whether two lanes' addresses are taken to be the same.
    fn may_coincide(&mut self, (a, its_lane): (Value, usize), (b, other_lane): (Value, usize)) -> bool {
        match (self.warp.lanes(a), self.warp.lanes(b)) {
            (Lanes::Numbers { each: a, .. }, Lanes::Numbers { each: b, .. }) => a[its_lane] == b[other_lane],
            // The data chooses it, as with a lock for each bucket of a table.
            (Lanes::Data, _) => a == b && self.uniformity.depends_on_index(a),
            _ => a == b && self.uniformity.is_uniform(a),
        }
    }

    /// Whether one of two lanes can leave the spin while the other stays.
    fn can_part(&mut self, spin: &Spin, a: usize, b: usize) -> bool {
        spin.competes
            || spin.targets.iter().chain(&spin.addresses).any(|&value| match self.warp.lanes(value) {
                Lanes::Numbers { each, .. } => each[a] != each[b],
                Lanes::Data => true,
                Lanes::Exchanged | Lanes::Unknown => false,
            })
    }
}

fn lanes_of(mask: Mask) -> impl Iterator<Item = usize> {
    (0..Mask::BITS as usize).filter(move |lane| mask >> lane & 1 == 1)
}
