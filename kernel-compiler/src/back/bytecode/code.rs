//! Flattens the IR's blocks and loops into jumps.

use kernel_abi::program::{Action, Collective, Instruction, Operand, Pc};
use la_arena::ArenaMap;

use super::operand;
use crate::{analysis::provenance::Provenance, back::places::place, ir::*, source::Loc};

pub(super) struct Writer<'a> {
    kernel: &'a Kernel,
    provenance: Provenance,
    used: ArenaMap<Value, ()>,
    pub(super) code: Vec<Instruction>,
    /// The jumps to each open label, whose place is not known yet.
    jumps: ArenaMap<Label, Vec<Pc>>,
    /// The last read of an atomic, and the last plain read of memory that another thread may write.
    last_poll: Option<Pc>,
    last_load: Option<Pc>,
    /// Registers that hold no value of the IR, for jumps that exchange a loop's parameters.
    spares: u32,
}

/// Stands for the end of the iteration while a barrier or a warp operation is in no loop.
const NO_LOOP: Pc = u32::MAX as Pc;

impl<'a> Writer<'a> {
    pub(super) fn write(kernel: &'a Kernel) -> Self {
        let (provenance, used, spares) = (Provenance::of(kernel), kernel.used_values(), kernel.values.len() as u32);
        let (code, jumps, last_poll, last_load) = Default::default();
        let mut writer = Self { kernel, provenance, used, code, jumps, last_poll, last_load, spares };
        writer.body(&kernel.body, kernel.at);
        writer
    }

    fn body(&mut self, body: &Body, mut at: Loc) {
        for stmt in &body.stmts {
            at = stmt.at;
            match stmt.kind {
                StmtKind::Let(value) => {
                    let Def::Op(op) = self.kernel.def(value) else { unreachable!("the kernel is verified") };
                    self.push(Action::Compute { op: op.map(|it| self.operand(it)), to: self.operand(value) });
                }
                StmtKind::Effect { effect, result } => self.effect(effect, result, at),
                StmtKind::If { cond, ref body } => {
                    let skip = self.push_at(Action::JumpUnless { cond: self.operand(cond), to: 0 }, at);
                    self.body(body, at);
                    self.arrive(vec![skip]);
                }
                StmtKind::Block { label, ref body } => self.labelled(label, body, at),
            }
        }
        match &body.exit {
            Exit::Jump { label, args } => {
                self.pass(*label, args);
                let jump = self.push(Action::Jump(0));
                self.jumps[*label].push(jump);
            }
            Exit::Loop(inner) => self.repeat(inner),
            Exit::Return => _ = self.push(Action::Return),
            Exit::Panic { site, values } => {
                let panic = Action::Panic { site: site.into_raw().into_u32(), values: self.operands(values) };
                self.push_at(panic, self.kernel.panics[*site].at);
            }
            Exit::Unreachable => _ = self.push_at(Action::Unreachable, at),
        }
    }

    /// Writes a body, and makes the jumps to `label` lead to its end.
    fn labelled(&mut self, label: Label, body: &Body, at: Loc) {
        self.jumps.insert(label, Vec::new());
        self.body(body, at);
        let jumps = self.jumps.remove(label).unwrap_or_default();
        self.arrive(jumps);
    }

    fn arrive(&mut self, jumps: Vec<Pc>) {
        let here = self.code.len();
        for jump in jumps {
            if let Action::Jump(to) | Action::JumpUnless { to, .. } = &mut self.code[jump].action {
                *to = here;
            }
        }
    }

    fn repeat(&mut self, inner: &Loop) {
        self.pass(inner.label, &inner.init);
        let (start, state) = (self.code.len(), self.operands(&self.kernel.labels[inner.label].params));
        self.labelled(inner.label, &inner.body, inner.at);
        // A loop that carries nothing can end only through memory, even if it races to read that.
        let may_wait = self.last_poll >= Some(start) || state.is_empty() && self.last_load >= Some(start);
        let end = self.code.len();
        for instruction in &mut self.code[start..] {
            if let Action::Collective { iteration_end, .. } = &mut instruction.action {
                // Threads that give way can be in different iterations, so being ahead in one shows nothing.
                *iteration_end = if may_wait { 0 } else { end.min(*iteration_end) };
            }
        }
        if may_wait {
            self.last_poll = Some(end);
            self.push_at(Action::GiveWay { state }, inner.at);
        }
        self.push(Action::Jump(start));
    }

    /// Sets a label's parameters, all at once.
    fn pass(&mut self, label: Label, args: &[Value]) {
        let (kernel, mut copies) = (self.kernel, Vec::new());
        for (&param, &arg) in kernel.labels[label].params.iter().zip(args).filter(|(param, arg)| param != arg) {
            let mut from = self.operand(arg);
            if kernel.def(arg) == Def::Label(label) {
                let spare = Operand { register: self.spares, ..from };
                self.spares += 1;
                self.push(Action::Copy { from, to: spare });
                from = spare;
            }
            copies.push(Action::Copy { from, to: self.operand(param) });
        }
        copies.into_iter().for_each(|copy| _ = self.push(copy));
    }

    fn effect(&mut self, effect: Effect, result: Option<Value>, at: Loc) {
        let (kernel, here) = (self.kernel, Some(self.code.len()));
        let operand = |value| operand(kernel, value);
        let to = result.map(operand);
        let meet = |collective| Action::Collective { collective, to, iteration_end: NO_LOOP };
        let action = match effect {
            Effect::Load { address, align } => {
                if !self.provenance.origins(address).all(|it| it.is_read_only(kernel) || it.as_local(kernel).is_some())
                {
                    self.last_load = here;
                }
                Action::Load { address: operand(address), align, to: to.expect("a load has a result") }
            }
            Effect::Store { address, value, align } => {
                Action::Store { address: operand(address), align, value: operand(value) }
            }
            Effect::Atomic { access, address, order } => {
                if result.is_some_and(|result| self.used.contains_idx(result)) {
                    self.last_poll = here;
                }
                Action::Atomic { access: access.map(operand), address: operand(address), order, to }
            }
            Effect::Fence(order) => Action::Fence(order),
            Effect::Barrier => meet(Collective::Barrier),
            Effect::Count(vote) => meet(Collective::Count(operand(vote))),
            Effect::WarpBarrier => meet(Collective::WarpBarrier),
            Effect::Ballot(vote) => meet(Collective::Ballot(operand(vote))),
            Effect::Shuffle { mode, value, lane } => {
                meet(Collective::Shuffle { mode, value: operand(value), lane: operand(lane) })
            }
            // The launch is refused.
            Effect::Assembly { .. } => Action::Unreachable,
            Effect::Expect(expectation) if is_certain(kernel, expectation) => return,
            Effect::Expect(expectation) => Action::Expect(expectation.map(operand)),
        };
        self.push_at(action, at);
    }

    fn push(&mut self, action: Action) -> Pc {
        self.code.push(Instruction { action, place: place(self.kernel.at) });
        self.code.len() - 1
    }

    fn push_at(&mut self, action: Action, at: Loc) -> Pc {
        let pc = self.push(action);
        self.code[pc].place = place(at);
        pc
    }

    fn operand(&self, value: Value) -> Operand {
        operand(self.kernel, value)
    }

    fn operands(&self, values: &[Value]) -> Vec<Operand> {
        values.iter().map(|&value| self.operand(value)).collect()
    }
}

fn is_certain(kernel: &Kernel, expectation: Expectation<Value>) -> bool {
    let constants = match expectation.map(|value| (kernel.ty(value), kernel.as_const(value))) {
        Expectation::NoOverflow(op @ (Arithmetic::Shl | Arithmetic::Shr), (ty, _), (_, Some(amount))) => {
            Expectation::NoOverflow(op, Const::zero(ty), amount)
        }
        Expectation::NoOverflow(op, (_, Some(a)), (_, Some(b))) => Expectation::NoOverflow(op, a, b),
        Expectation::InBounds { holds: (_, Some(holds)), .. } | Expectation::True((_, Some(holds))) => {
            Expectation::True(holds)
        }
        _ => return false,
    };
    constants.holds()
}
