//! The values of a block's threads, and which of them came from a lane that was not there.

use std::{mem, ops::Range};

use kernel_abi::{
    Binary, Const, Op,
    program::{Operand, Pc},
};
use rustc_hash::FxHashMap;

use super::{lanewise::Lanewise, memory::Pointer};

pub(super) struct Registers {
    /// The bits of each register in each thread, extended with zeros.
    cells: Vec<Box<[u64]>>,
    /// The origin of each unspecified value, by register and thread. The table is empty until there is such a value.
    taints: Vec<Box<[Option<Taint>]>>,
    stored_taints: FxHashMap<(Pointer, usize), Taint>,
}

/// A shuffle that read a lane which had returned, or never existed. That is a fault only once the value is used.
#[derive(Clone, Copy)]
pub(super) struct Taint {
    pub(super) pc: Pc,
    pub(super) reader: u16,
    pub(super) source: u16,
}

impl Registers {
    pub(super) fn new(count: u32, threads: usize) -> Self {
        Self {
            cells: vec![vec![0; threads].into(); count as usize],
            taints: Vec::new(),
            stored_taints: FxHashMap::default(),
        }
    }

    #[inline]
    pub(super) fn cells(&self, register: u32) -> &[u64] {
        &self.cells[register as usize]
    }

    #[inline]
    pub(super) fn cells_mut(&mut self, register: u32) -> &mut [u64] {
        &mut self.cells[register as usize]
    }

    pub(super) fn get(&self, Operand { register, ty }: Operand, lane: usize) -> Const {
        let high = if ty.size() > 8 { self.cells(register + 1)[lane] } else { 0 };
        Const::new(ty, u128::from(high) << 64 | u128::from(self.cells(register)[lane]))
    }

    /// The value is then specified.
    pub(super) fn set(&mut self, to: Operand, lane: usize, value: Const) {
        self.cells_mut(to.register)[lane] = value.bits() as u64;
        if to.ty.size() > 8 {
            self.cells_mut(to.register + 1)[lane] = (value.bits() >> 64) as u64;
        }
        self.set_taint(to, lane, None);
    }

    pub(super) fn fill(&mut self, to: Operand, bits: u128) {
        for half in 0..to.ty.size().div_ceil(8) as u32 {
            self.cells_mut(to.register + half).fill((bits >> (64 * half)) as u64);
        }
    }

    pub(super) fn copy(&mut self, from: Operand, to: Operand, lanes: Range<usize>) {
        for half in 0..to.ty.size().div_ceil(8) as u32 {
            let both = self.cells.get_disjoint_mut([from.register + half, to.register + half].map(|it| it as usize));
            let [from, to] = both.expect("no result shares a register with an operand");
            to[lanes.clone()].copy_from_slice(&from[lanes.clone()]);
        }
        if self.has_taints() {
            lanes.for_each(|lane| self.set_taint(to, lane, self.taint(from, lane)));
        }
    }

    pub(super) fn run(&mut self, lanewise: &Lanewise, to: u32, runs: &[Range<usize>]) {
        let mut results = mem::take(&mut self.cells[to as usize]);
        runs.iter().for_each(|lanes| lanewise.run(self, &mut results, lanes.clone()));
        self.cells[to as usize] = results;
    }

    #[inline]
    pub(super) fn has_taints(&self) -> bool {
        !self.taints.is_empty()
    }

    pub(super) fn forget_taints(&mut self) {
        self.taints.clear();
        self.stored_taints.clear();
    }

    pub(super) fn taint(&self, operand: Operand, lane: usize) -> Option<Taint> {
        self.taints.get(operand.register as usize)?[lane]
    }

    pub(super) fn set_taint(&mut self, to: Operand, lane: usize, taint: Option<Taint>) {
        if taint.is_some() && !self.has_taints() {
            self.taints = self.cells.iter().map(|cells| vec![None; cells.len()].into()).collect();
        }
        if self.has_taints() {
            self.taints[to.register as usize][lane] = taint;
        }
    }

    /// Gives the origin of an operation's result, if that is unspecified. An operand that settles the result on its own
    /// makes it specified.
    pub(super) fn taint_after(&self, op: Op<Operand>, lane: usize) -> Option<Taint> {
        let taint = |operand| self.taint(operand, lane);
        let is = |operand: Operand, bits| {
            taint(operand).is_none() && self.get(operand, lane) == Const::new(operand.ty, bits)
        };
        match op {
            Op::Select { cond, then, otherwise } => taint(cond).or(taint(if is(cond, 1) { then } else { otherwise })),
            Op::Binary(Binary::And | Binary::Mul(_), a, b) if !a.ty.is_float() && (is(a, 0) || is(b, 0)) => None,
            Op::Binary(Binary::Or, a, b) if is(a, u128::MAX) || is(b, u128::MAX) => None,
            _ => {
                let mut first = None;
                op.for_each_operand(|operand| first = first.or(taint(operand)));
                first
            }
        }
    }

    /// Remembers whether a value that is stored to the thread's own memory is unspecified.
    pub(super) fn store_taint(&mut self, value: Operand, address: Operand, lane: usize) {
        let place = (self.cells(address.register)[lane], lane);
        match self.taint(value, lane) {
            Some(taint) => self.stored_taints.insert(place, taint),
            None => self.stored_taints.remove(&place),
        };
    }

    /// Marks each loaded value as unspecified if the value that was stored there was.
    pub(super) fn recall_taints(&mut self, to: Operand, address: Operand, lanes: Range<usize>) {
        if self.has_taints() {
            for lane in lanes {
                self.set_taint(to, lane, self.stored_taints.get(&(self.cells(address.register)[lane], lane)).copied());
            }
        }
    }
}
