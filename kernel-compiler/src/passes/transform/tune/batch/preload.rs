//! Loads the rows that are [kept](super::keep), before the loops that read them.

use rustc_hash::FxHashSet;

use super::{
    fence,
    keep::{GROUP, Kept, Row},
    plan::{Plan, can_fail},
    stride::Element,
    write::{compare, load, only_if},
};
use crate::{
    analysis::dependence::inputs_first,
    ir::*,
    passes::transform::{
        edit::wrapping,
        tune::copy::{Cloner, Emitter},
    },
};

/// Computes values of a loop's first iterations before that loop starts, or before one around it does.
pub(super) struct Hoister<'a> {
    pub(super) code: Emitter<'a>,
    /// The values that are not defined yet at that place.
    undefined: FxHashSet<Value>,
    /// What those have become that were computed there.
    hoisted: Cloner,
    /// How many of the first iterations run, and their early values. None of these is defined until it is hoisted.
    room: Value,
    iterations: Vec<Cloner>,
}

impl<'a> Hoister<'a> {
    /// Prepares for `count` iterations of the loop with this `plan` from `start`, at the place before `outer`.
    pub(super) fn new(kernel: &'a mut Kernel, outer: &Loop, plan: &Plan, start: &[Value], count: u32) -> Self {
        let mut code = Emitter::new(kernel, outer.at);
        let (room, iterations) = (plan.room(&mut code, start, count), plan.count_ahead(&mut code, start, count));
        let drafts = Body { stmts: std::mem::take(&mut code.stmts), exit: Exit::Loop(Box::new(outer.clone())) };
        let params = |label: Label| code.kernel.labels[label].params.clone();
        let mut undefined = FxHashSet::from_iter(drafts.loops().into_iter().flat_map(|inner| params(inner.label)));
        drafts.for_each_stmt(&mut |stmt| match stmt.kind {
            StmtKind::Let(value) | StmtKind::Effect { result: Some(value), .. } => _ = undefined.insert(value),
            StmtKind::Block { label, .. } => undefined.extend(params(label)),
            StmtKind::Effect { result: None, .. } | StmtKind::If { .. } => {}
        });
        Self { code, undefined, hoisted: Cloner::default(), room, iterations }
    }

    /// Computes a value, if operations that cannot fail lead to it from values that are defined.
    fn hoist(&mut self, value: Value) -> Option<Value> {
        let is_missing = |value: &Value| self.undefined.contains(value) && !self.hoisted.values.contains_key(value);
        let mut missing = inputs_first([value], |value, visit| match self.code.kernel.def(value) {
            Def::Op(op) if is_missing(&value) => op.for_each_operand(visit),
            _ => {}
        });
        missing.retain(is_missing);
        for value in missing {
            let Def::Op(op) = self.code.kernel.def(value) else { return None };
            let op = (!can_fail(self.code.kernel, op)).then(|| wrapping(op).map(|operand| self.hoisted.of(operand)))?;
            self.hoisted.values.insert(value, self.code.op(op));
        }
        Some(self.hoisted.of(value))
    }

    pub(super) fn length(&mut self) -> Option<Value> {
        self.hoist(self.room)
    }

    fn hoist_from(&mut self, number: usize, value: Value) -> Option<Value> {
        self.hoist(self.iterations[number].of(value))
    }

    /// Whether a row is the same in each iteration of the outer loop, and can be kept inside its buffer.
    pub(super) fn can_hoist(&mut self, row: &Row) -> bool {
        let address = self.hoist_from(1, row.address);
        address.and_then(|address| fence::is_outside(&mut self.code, address, row.identity.types[0].size())).is_some()
    }

    /// Loads rows for up to `count` iterations, and gives the number of those iterations too. `is_speculative` says that
    /// the loop may never be reached.
    pub(super) fn load_rows(&mut self, rows: &[&Row], count: u32, is_speculative: bool) -> Option<(Value, Vec<Kept>)> {
        let (mut length, mut kept) = (self.length()?, Vec::new());
        for &Row { address, element: Element { base, index, .. }, stride, identity, .. } in rows {
            let start = [self.hoist_from(0, *base)?, self.hoist_from(0, *index)?, self.hoist_from(1, *index)?];
            if let Some(stride) = stride.filter(|_| is_speculative) {
                let (address, code) = (self.hoist_from(1, *address)?, &mut self.code);
                let (_, limit) = fence::bound(code, address, identity.types[0].size())?;
                let elements = fence::saturating_sub(code, limit, start[1]);
                let elements = code.with_number(Binary::Min, elements, count * stride);
                let elements = code.op(Op::Convert(Scalar::U32, elements));
                let rounded = code.with_number(Binary::Add(Overflow::Never), elements, stride - 1);
                let inside = code.with_number(Binary::Div, rounded, stride);
                length = code.op(Op::Binary(Binary::Min, length, inside));
            }
            kept.push(Kept { identity: identity.clone(), start, values: Vec::new() });
        }
        for first in (0..count).step_by(GROUP as usize) {
            let places = (first..first + GROUP).flat_map(|number| rows.iter().map(move |&row| (number, row)));
            let loads = places.map(|(number, row)| Some((self.hoist_from(number as usize, row.address)?, row)));
            let (loads, code) = (loads.collect::<Option<Vec<_>>>()?, &mut self.code);
            for &(address, row) in loads.iter().filter(|(_, row)| is_speculative && row.stride.is_none()) {
                let cond = fence::is_outside(code, address, row.identity.types[0].size())?;
                let then = code.with_number(Binary::Min, length, first);
                length = code.op(Op::Select { cond, then, otherwise: length });
            }
            let is_whole = compare(code, Compare::Ge, length, first + GROUP);
            let values = only_if(code, Some(is_whole), |code| {
                loads.iter().map(|&(address, row)| load(code, address, row.align, row.result)).collect()
            });
            for (position, value) in values.into_iter().enumerate() {
                kept[position % rows.len()].values.push(value);
            }
        }
        Some((length, kept))
    }
}
