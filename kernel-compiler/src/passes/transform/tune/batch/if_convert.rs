//! If-conversion: one iteration of a loop as a list of steps without branches, each with the guard under which it runs.
//!
//! The loop itself is not changed. The guards are new values that no statement defines, until a batch copies them.

use rustc_hash::FxHashMap;

use crate::{ir::*, source::Loc};

pub(super) struct Iteration {
    /// The steps, in the order of the text. What runs only on the way out of the loop is not among them.
    pub(super) steps: Vec<Step>,
    /// The loop's parameters, and their values in the next iteration.
    pub(super) carried: Vec<(Value, Value)>,
    /// The branches of which both sides stay in the loop, each with its condition if it has no guard.
    pub(super) branches: Vec<(StmtId, Option<Value>)>,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) action: Action,
    /// The condition under which the step runs, if no step before it has left the loop. `None` is always true.
    pub(super) guard: Option<Value>,
    pub(super) at: Loc,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Defines the value of a `Let`, a guard, or a block's parameter as a choice between its arguments.
    Compute {
        value: Value,
        op: Op,
    },
    Load {
        result: Value,
        address: Value,
        align: u32,
    },
    /// Changes memory. Only a plain store has a `size`.
    Write {
        address: Value,
        size: Option<u64>,
    },
    /// Defines a value that only the loop's own code can compute: the result of an atomic operation or an inner loop.
    Opaque(Value),
    Leave(Leave),
}

/// A branch of which one side leaves the loop.
#[derive(Clone, Copy)]
pub(super) struct Leave {
    pub(super) branch: StmtId,
    /// Whether the side that stays in the loop is the branch's arm, and not the code after it.
    pub(super) arm_stays: bool,
    /// The condition under which the branch leaves, if it is reached.
    pub(super) cond: Value,
    /// The condition under which the branch is reached and leaves.
    pub(super) taken: Value,
    pub(super) is_check: bool,
}

/// A jump's guard and arguments.
type Arrival = (Option<Value>, Vec<Value>);

impl Iteration {
    /// Converts a loop's body. It gives `None` if an inner loop can do more than end, or if the loop never repeats.
    pub(super) fn of(kernel: &mut Kernel, source: &Loop) -> Option<Self> {
        let arrivals = FxHashMap::from_iter([(source.label, Vec::new())]);
        let mut converter = Converter { kernel, steps: Vec::new(), branches: Vec::new(), arrivals, at: source.at };
        converter.body(&source.body, None)?;
        let back_edges = converter.arrivals.remove(&source.label).filter(|edges| !edges.is_empty())?;
        let params = converter.kernel.labels[source.label].params.clone();
        let nexts = params.into_iter().enumerate().map(|(index, param)| (param, converter.choice(&back_edges, index)));
        let carried = nexts.collect();
        Some(Self { steps: converter.steps, carried, branches: converter.branches })
    }
}

struct Converter<'a> {
    kernel: &'a mut Kernel,
    steps: Vec<Step>,
    branches: Vec<(StmtId, Option<Value>)>,
    /// The jumps so far to the loop's start, and to each open block from whose end the loop can repeat.
    arrivals: FxHashMap<Label, Vec<Arrival>>,
    at: Loc,
}

impl Converter<'_> {
    fn body(&mut self, body: &Body, mut guard: Option<Value>) -> Option<()> {
        for (position, stmt) in body.stmts.iter().enumerate() {
            self.at = stmt.at;
            let rest = &body.stmts[position + 1..];
            match stmt.kind {
                StmtKind::Let(value) => self.push(Action::Compute { value, op: self.kernel.op_of(value) }, guard),
                StmtKind::Effect { effect: Effect::Load { address, align }, result: Some(result) } => {
                    self.push(Action::Load { result, address, align }, guard);
                }
                StmtKind::Effect { effect, result } => {
                    self.write(effect, guard);
                    result.into_iter().for_each(|result| self.push(Action::Opaque(result), guard));
                }
                StmtKind::If { cond, body: ref arm } if !self.stays(&arm.stmts, &arm.exit) => {
                    let taken = self.both(guard, cond);
                    let leave = Leave { branch: stmt.id, arm_stays: false, cond, taken, is_check: arm.fails_from(0) };
                    self.push(Action::Leave(leave), guard);
                }
                StmtKind::If { cond, body: ref arm } if !self.stays(rest, &body.exit) => {
                    let cond = self.compute(Op::Unary(Unary::Not, cond));
                    let (taken, is_check) = (self.both(guard, cond), body.fails_from(position + 1));
                    self.push(Action::Leave(Leave { branch: stmt.id, arm_stays: true, cond, taken, is_check }), guard);
                    return self.body(arm, guard);
                }
                StmtKind::If { cond, body: ref arm } => {
                    let otherwise = self.compute(Op::Unary(Unary::Not, cond));
                    let (taken, skipped) = (self.both(guard, cond), self.both(guard, otherwise));
                    self.branches.push((stmt.id, guard.is_none().then_some(cond)));
                    self.body(arm, Some(taken))?;
                    guard = Some(skipped);
                }
                StmtKind::Block { label, body: ref inside }
                    if !inside.jumps_to(label) || !self.stays(rest, &body.exit) =>
                {
                    return self.body(inside, guard);
                }
                StmtKind::Block { label, body: ref inside } if inside.has_loop() => {
                    self.inner_loop(label, inside, guard)?
                }
                StmtKind::Block { label, body: ref inside } => guard = self.block(label, inside, guard)?,
            }
        }
        let Exit::Jump { label, args } = &body.exit else { return None };
        self.arrivals.get_mut(label)?.push((guard, args.clone()));
        Some(())
    }

    /// Converts a block, and gives the guard of the code after it.
    fn block(&mut self, label: Label, body: &Body, guard: Option<Value>) -> Option<Option<Value>> {
        let has_bypass = self.stays(&body.stmts, &body.exit);
        self.arrivals.insert(label, Vec::new());
        self.body(body, guard)?;
        let arrivals = self.arrivals.remove(&label).filter(|arrivals| !arrivals.is_empty())?;
        for (index, value) in self.kernel.labels[label].params.clone().into_iter().enumerate() {
            let (choice, cond) = (self.choice(&arrivals, index), self.kernel.constant(Const::bool(true)));
            self.push(Action::Compute { value, op: Op::Select { cond, then: choice, otherwise: choice } }, None);
        }
        if !has_bypass {
            return Some(guard);
        }
        let guards: Option<Vec<_>> = arrivals.iter().map(|&(guard, _)| guard).collect();
        Some(guards.and_then(|guards| guards.into_iter().reduce(|a, b| self.compute(Op::Binary(Binary::Or, a, b)))))
    }

    /// Notes what a block with a loop in it writes and gives, if it does nothing else.
    fn inner_loop(&mut self, label: Label, body: &Body, guard: Option<Value>) -> Option<()> {
        if !body.is_left_only_by(label) || body.can_panic() {
            return None;
        }
        body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Effect { effect, .. } = stmt.kind {
                self.write(effect, guard);
            }
        });
        for param in self.kernel.labels[label].params.clone() {
            self.push(Action::Opaque(param), guard);
        }
        Some(())
    }

    fn write(&mut self, effect: Effect, guard: Option<Value>) {
        let (address, size) = match effect {
            Effect::Store { address, value, .. } => (address, Some(self.kernel.ty(value).size())),
            Effect::Atomic { address, .. } => (address, None),
            _ => return,
        };
        self.push(Action::Write { address, size }, guard);
    }

    /// Whether the loop can repeat after these statements and this exit start.
    fn stays(&self, stmts: &[Stmt], exit: &Exit) -> bool {
        let leads_back = |exit: &Exit| exit.target().is_some_and(|label| self.arrivals.contains_key(&label));
        leads_back(exit)
            || matches!(exit, Exit::Loop(inner) if inner.body.any_exit(leads_back))
            || stmts.iter().filter_map(Stmt::body).any(|body| body.any_exit(leads_back))
    }

    /// Gives the argument at `index` of the one jump whose guard holds.
    fn choice(&mut self, arrivals: &[Arrival], index: usize) -> Value {
        let ((_, last), others) = arrivals.split_last().expect("there is a jump");
        others.iter().fold(last[index], |otherwise, (guard, args)| {
            let (then, def) = (args[index], self.kernel.def(args[index]));
            let is_same = then == otherwise || matches!(def, Def::Op(_)) && def == self.kernel.def(otherwise);
            match *guard {
                Some(cond) if !is_same => self.compute(Op::Select { cond, then, otherwise }),
                Some(_) | None => then,
            }
        })
    }

    fn both(&mut self, guard: Option<Value>, cond: Value) -> Value {
        guard.map_or(cond, |guard| self.compute(Op::Binary(Binary::And, guard, cond)))
    }

    fn compute(&mut self, op: Op) -> Value {
        let value = self.kernel.new_op(op);
        self.push(Action::Compute { value, op }, None);
        value
    }

    fn push(&mut self, action: Action, guard: Option<Value>) {
        self.steps.push(Step { action, guard, at: self.at });
    }
}
