//! Operations and expectations.

use std::ops::Range;

use half::{bf16, f16};
use kernel_abi::{
    Approx, Const, Expectation, Op, Scalar, Unary,
    program::{Operand, Pc},
};

use super::{
    block::Block,
    fault::{Fault, Outcome},
    lanewise::Lanewise,
};
use crate::backend::cpu::ops;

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
        if registers.has_doubts() {
            lanes.for_each(|lane| registers.set_doubt(to, lane, registers.doubt_after(op, lane)));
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
                is_specified &= self.registers.doubt(operand, lane).is_none();
                self.registers.get(operand, lane)
            });
            if is_specified && !values.holds() {
                return Err(Fault::Unexpected { who: self.at(pc)(lane), values }.into());
            }
        }
        Ok(())
    }
}

/// Of cells that hold `bool`s.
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

/// With the bits that the CPU device gives.
fn result(op: Op<Const>, ty: Scalar, ftz: bool) -> Const {
    let is_flushed = ftz && !matches!(op, Op::Select { .. } | Op::Bitcast(..));
    let flush = |it: Const| if is_flushed && it.ty() == Scalar::F32 { Const::f32(ops::flush(it.to_f32())) } else { it };
    flush(match (op.map(flush), ty) {
        (Op::Fma(a, b, c), Scalar::F16) => {
            let [a, b, c] = [a, b, c].map(|it| f16::from_bits(it.bits() as u16));
            Const::new(ty, ops::fma_f16(a, b, c).to_bits().into())
        }
        (Op::Fma(a, b, c), Scalar::Bf16) => {
            let [a, b, c] = [a, b, c].map(|it| bf16::from_bits(it.bits() as u16));
            Const::new(ty, ops::fma_bf16(a, b, c).to_bits().into())
        }
        (Op::Unary(Unary::Approx(Approx::RsqrtSeed | Approx::Rsqrt), a), Scalar::F32) => {
            Const::f32(ops::rsqrt_f32(a.to_f32()))
        }
        (op @ Op::Unary(Unary::Approx(Approx::RecipSeed | Approx::RsqrtSeed), _), Scalar::F64) => {
            Const::f64(ops::high_word(op.evaluate().map_or(0.0, Const::to_f64)))
        }
        // Only an unspecified divisor gets past a division's checks.
        (op, _) => op.evaluate().unwrap_or(Const::zero(ty)),
    })
}
