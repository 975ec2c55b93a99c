//! Turns local memory into SSA values, where every access is at a constant offset and the address goes nowhere else.

use std::{collections::BTreeMap, ops::Range};

use la_arena::ArenaMap;

use crate::{
    ir::*,
    passes::transform::edit::{Substitution, arguments_mut, map_operands},
};

pub(super) fn run(kernel: &mut Kernel) -> bool {
    let uses = LocalUses::of(kernel);
    if uses.slots.iter().all(|slot| uses.stays(slot.place.memory)) {
        return false;
    }
    let mut body = std::mem::take(&mut kernel.body);
    let current = vec![None; uses.slots.len()];
    let (undo, carried, loads) = Default::default();
    Promoter { kernel, uses: &uses, current, undo, carried, loads, position: 0 }.body(&mut body);
    kernel.body = body;
    true
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    memory: MemoryId,
    offset: i64,
}

/// One scalar in a memory. A position is a number of accesses in the order of the text.
struct Slot {
    place: Place,
    ty: Scalar,
    /// The positions from the first access to the end of its body, if that access is a store.
    first_store: Option<Range<usize>>,
    last_access: usize,
}

type SlotId = usize;

impl Slot {
    /// Whether no value from before `position` is ever read, nor any after the body around it.
    fn is_declared_from(&self, position: usize) -> bool {
        self.first_store.as_ref().is_some_and(|scope| scope.start >= position && self.last_access < scope.end)
    }
}

/// How the kernel uses its local memories.
#[derive(Default)]
struct LocalUses {
    addresses: ArenaMap<Value, Place>,
    slots: Vec<Slot>,
    slot_at: BTreeMap<Place, SlotId>,
    /// The slot that is accessed at each position, and whether it is written.
    accesses: Vec<(SlotId, bool)>,
    /// The positions inside each label's body.
    extents: ArenaMap<Label, Range<usize>>,
    staying: ArenaMap<MemoryId, ()>,
}

impl LocalUses {
    fn of(kernel: &Kernel) -> Self {
        let mut uses = Self::default();
        uses.body(kernel, &kernel.body);
        let slots = || uses.slot_at.values().map(|&slot| &uses.slots[slot]);
        for (slot, next) in slots().zip(slots().skip(1)) {
            let distance = next.place.offset.abs_diff(slot.place.offset);
            if slot.place.memory == next.place.memory && distance < slot.ty.size() {
                uses.staying.insert(slot.place.memory, ());
            }
        }
        uses
    }

    fn stays(&self, memory: MemoryId) -> bool {
        self.staying.contains_idx(memory)
    }

    fn place(&self, kernel: &Kernel, value: Value) -> Option<Place> {
        match kernel.values[value] {
            ValueData { def: Def::Base(memory), .. } => {
                matches!(kernel.memories[memory].space, Space::Local).then_some(Place { memory, offset: 0 })
            }
            ValueData { ty: Scalar::Ptr, .. } => self.addresses.get(value).copied(),
            _ => None,
        }
    }

    fn body(&mut self, kernel: &Kernel, body: &Body) {
        let mut declared = Vec::new();
        for stmt in &body.stmts {
            match stmt.kind {
                StmtKind::Let(value) if self.follow_offset(kernel, value).is_some() => {}
                StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(result) } => {
                    self.access(kernel, address, kernel.ty(result), false);
                }
                StmtKind::Effect { effect: Effect::Store { address, value, .. }, .. } => {
                    self.escape(kernel, value);
                    let (slot, position) = (self.slots.len(), self.accesses.len());
                    self.access(kernel, address, kernel.ty(value), true);
                    if self.slots.len() > slot {
                        declared.push((slot, position));
                    }
                }
                StmtKind::Let(_) | StmtKind::Effect { .. } => {
                    kernel.for_each_operand(stmt, |operand| self.escape(kernel, operand));
                }
                StmtKind::If { ref body, .. } => self.body(kernel, body),
                StmtKind::Block { label, ref body } => self.labelled(kernel, label, body),
            }
        }
        body.exit.operands().iter().for_each(|&operand| self.escape(kernel, operand));
        if let Exit::Loop(inner) = &body.exit {
            self.labelled(kernel, inner.label, &inner.body);
        }
        for (slot, position) in declared {
            self.slots[slot].first_store = Some(position..self.accesses.len());
        }
    }

    fn labelled(&mut self, kernel: &Kernel, label: Label, body: &Body) {
        let start = self.accesses.len();
        self.body(kernel, body);
        self.extents.insert(label, start..self.accesses.len());
    }

    fn follow_offset(&mut self, kernel: &Kernel, value: Value) -> Option<()> {
        let Def::Op(Op::Offset { base, index, stride }) = kernel.def(value) else { return None };
        let Place { memory, offset } = self.place(kernel, base)?;
        let offset = offset.wrapping_add(kernel.constant_bytes(index, stride)?);
        self.addresses.insert(value, Place { memory, offset });
        Some(())
    }

    fn escape(&mut self, kernel: &Kernel, value: Value) {
        if let Some(place) = self.place(kernel, value) {
            self.staying.insert(place.memory, ());
        }
    }

    fn access(&mut self, kernel: &Kernel, address: Value, ty: Scalar, writes: bool) {
        let Some(place) = self.place(kernel, address) else { return };
        let slot = *self.slot_at.entry(place).or_insert_with(|| {
            self.slots.push(Slot { place, ty, first_store: None, last_access: 0 });
            self.slots.len() - 1
        });
        if self.slots[slot].ty != ty {
            self.staying.insert(place.memory, ());
        }
        self.slots[slot].last_access = self.accesses.len();
        self.accesses.push((slot, writes));
    }
}

struct Promoter<'a> {
    kernel: &'a mut Kernel,
    uses: &'a LocalUses,
    /// What each slot holds here.
    current: Vec<Option<Value>>,
    undo: Vec<(SlotId, Option<Value>)>,
    /// The slots for which a label has gained parameters, and those parameters.
    carried: ArenaMap<Label, Vec<(SlotId, Value)>>,
    loads: Substitution,
    position: usize,
}

impl Promoter<'_> {
    fn body(&mut self, body: &mut Body) {
        let outer = self.undo.len();
        body.stmts.retain_mut(|stmt| self.keeps(stmt));
        for operand in body.exit.operands_mut() {
            *operand = self.loads.resolve(*operand);
        }
        if let Exit::Loop(inner) = &body.exit {
            self.add_params(inner.label);
        }
        if let Some((label, args)) = arguments_mut(&mut body.exit) {
            for index in 0..self.carried[label].len() {
                args.push(self.read(self.carried[label][index].0));
            }
        }
        if let Exit::Loop(inner) = &mut body.exit {
            self.arrive(inner.label);
            self.body(&mut inner.body);
        }
        for (slot, value) in self.undo.drain(outer..).rev() {
            self.current[slot] = value;
        }
    }

    fn keeps(&mut self, stmt: &mut Stmt) -> bool {
        // Before the operands change: an address that was loaded is not one that `LocalUses` saw.
        let slot = match stmt.kind {
            StmtKind::Effect { effect: Effect::Load { address, .. } | Effect::Store { address, .. }, .. } => {
                self.promoted_slot(address)
            }
            _ => None,
        };
        map_operands(self.kernel, stmt, &|operand| self.loads.resolve(operand));
        match (&mut stmt.kind, slot) {
            (StmtKind::Effect { effect: Effect::Store { value, .. }, .. }, Some(slot)) => self.write(slot, *value),
            (StmtKind::Effect { result: Some(result), .. }, Some(slot)) => {
                let value = self.read(slot);
                self.loads.insert(*result, value);
            }
            (StmtKind::Let(_) | StmtKind::Effect { .. }, _) => {}
            (StmtKind::If { body, .. }, _) => self.body(body),
            (StmtKind::Block { label, body }, _) => {
                self.add_params(*label);
                self.body(body);
                self.arrive(*label);
            }
        }
        slot.is_none()
    }

    fn promoted_slot(&mut self, address: Value) -> Option<SlotId> {
        let place = self.uses.place(self.kernel, address)?;
        self.position += 1;
        (!self.uses.stays(place.memory)).then(|| self.uses.accesses[self.position - 1].0)
    }

    /// Gives a label a parameter for each slot that its body writes and does not declare. Other passes remove those not
    /// needed.
    fn add_params(&mut self, label: Label) {
        let uses = self.uses;
        let extent = &uses.extents[label];
        let mut slots = Vec::new();
        for &(id, writes) in &uses.accesses[extent.clone()] {
            let slot = &uses.slots[id];
            if writes && !slot.is_declared_from(extent.start) && !uses.stays(slot.place.memory) {
                slots.push(id);
            }
        }
        slots.sort_unstable();
        slots.dedup();
        let params = slots.into_iter().map(|slot| (slot, self.kernel.add_label_param(label, uses.slots[slot].ty)));
        self.carried.insert(label, params.collect());
    }

    fn arrive(&mut self, label: Label) {
        for index in 0..self.carried[label].len() {
            let (slot, param) = self.carried[label][index];
            self.write(slot, param);
        }
    }

    fn read(&mut self, slot: SlotId) -> Value {
        self.current[slot].unwrap_or_else(|| self.kernel.constant(Const::zero(self.uses.slots[slot].ty)))
    }

    fn write(&mut self, slot: SlotId, value: Value) {
        self.undo.push((slot, self.current[slot].replace(value)));
    }
}
