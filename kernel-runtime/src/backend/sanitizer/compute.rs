//! Runs pure operations, and checks expectations, for the threads of a block.

use std::ops::Range;

use kernel_abi::{
    Const, Expectation, Op, Scalar, float,
    program::{Operand, Pc},
};

use super::{
    block::Block,
    fault::{Fault, Outcome},
    lanewise::Lanewise,
};

impl Block {
    pub(super) fn compute(
        &mut self,
        op: Op<Operand>,
        to: Operand,
        lanewise: Option<&Lanewise>,
        ftz: bool,
        runs: &[Range<usize>],
    ) {
        let (registers, lanes) = (&mut self.registers, runs.iter().cloned().flatten());
        match lanewise {
            Some(lanewise) => registers.run(lanewise, to.register, runs),
            None => {
                for lane in lanes.clone() {
                    registers.set(to, lane, result(op.map(|operand| registers.get(operand, lane)), to.ty, ftz));
                }
            }
        }
        if registers.has_taints() {
            lanes.for_each(|lane| registers.set_taint(to, lane, registers.taint_after(op, lane)));
        }
    }

    pub(super) fn expect(
        &mut self,
        pc: Pc,
        expectation: Expectation<Operand>,
        lanewise: Option<&Lanewise>,
        lanes: Range<usize>,
    ) -> Outcome {
        if let Some(lanewise) = lanewise {
            lanewise.run(&self.registers, &mut self.flags, lanes.clone());
            if count_ones(&self.flags[lanes.clone()]) == 0 {
                return Ok(());
            }
        }
        for lane in lanes {
            let mut is_specified = true;
            let values = expectation.map(|operand| {
                is_specified &= self.registers.taint(operand, lane).is_none();
                self.registers.get(operand, lane)
            });
            if is_specified && !values.holds() {
                return Err(Fault::Unexpected { who: self.at(pc)(lane), values }.into());
            }
        }
        Ok(())
    }
}

/// Counts the true ones among cells that hold `bool`s.
#[inline]
pub(super) fn count_ones(cells: &[u64]) -> usize {
    let (mut lane, mut count) = (0, 0u64);
    // Not an iterator, which costs several calls for each thread in a debug build.
    while lane < cells.len() {
        count = count.wrapping_add(cells[lane]);
        lane += 1;
    }
    count as usize
}

/// Evaluates an operation whose result has the type `ty`, flushing subnormals as the CPU device does.
fn result(op: Op<Const>, ty: Scalar, ftz: bool) -> Const {
    let is_flushed = ftz && !matches!(op, Op::Select { .. } | Op::Bitcast(..));
    let flush =
        |it: Const| if is_flushed && it.ty() == Scalar::F32 { Const::f32(float::flush(it.to_f32())) } else { it };
    // Only an unspecified divisor gets past a division's checks.
    flush(op.map(flush).evaluate().unwrap_or(Const::zero(ty)))
}
