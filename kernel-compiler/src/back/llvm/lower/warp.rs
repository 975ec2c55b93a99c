//! Shuffles of any scalar, as shuffles of 32-bit words, and the reductions that need none.

use super::Lowering;
use crate::{
    analysis::warp_reductions::WarpReduction,
    back::llvm::text::{Block, Operand, Type},
    ir::*,
};

impl Lowering<'_> {
    /// Lowers a loop that is a reduction to the target's instruction, if it has one, and gives what runs after it.
    pub(super) fn reduce_warp<'l>(&mut self, inner: &'l Loop) -> Option<&'l Body> {
        let WarpReduction { op, input, value, step, test, after } = WarpReduction::of(self.kernel, inner)?;
        let word = self.value(input);
        self.f.move_to(inner.at);
        let total = self.target.reduce_warp(&mut self.f, op, self.kernel.ty(value).is_signed(), word)?;
        let size = self.target.builtin(&mut self.f, Builtin::WarpSize, None);
        self.values.extend([(value, total), (step, size), (test, Type::BOOL.constant(true))]);
        Some(after)
    }

    /// Keeps the floats that a loop computes from shuffles in that loop. Once it is unrolled, LLVM would sink them past
    /// the next check, and the shuffles, which cannot follow, would each hold a register until then.
    pub(super) fn pin_sums(&mut self, inner: &Loop, latch: Block) {
        if self.panic.is_some() && inner.body.any_effect(|effect| matches!(effect, Effect::Shuffle { .. })) {
            for value in self.f.phis(latch).into_iter().filter(|it| matches!(it.ty, Type::Float | Type::Double)) {
                self.target.pin(&mut self.f, value);
            }
        }
    }

    pub(super) fn shuffle(&mut self, mode: Shuffle, value: Value, lane: Value) -> Operand {
        let (value, lane) = (self.value(value), self.value(lane));
        let f = &mut self.f;
        let bits = f.bits_of(value);
        let padded = f.resize(bits, Type::Int(bits.ty.bits().max(32)));

        let mut result = padded.ty.constant(0u8);
        for position in (0..padded.ty.bits()).step_by(32).map(|bit| padded.ty.constant(bit)) {
            let word = f.binary("lshr", padded, position);
            let word = f.resize(word, Type::I32);
            let word = self.target.shuffle(f, mode, word, lane);
            let word = f.resize(word, padded.ty);
            let word = f.binary("shl", word, position);
            result = f.binary("or", result, word);
        }
        let result = f.resize(result, bits.ty);
        f.cast("bitcast", result, value.ty)
    }
}
