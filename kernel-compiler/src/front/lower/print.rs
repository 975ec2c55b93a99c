//! `println!` and its like, as ordinary writes to the launch's [log](Scratch::Log).

use super::{Flow, Leaves, Lowerer, format::Message};
use crate::{
    front::{syntax::ast::Piece, types::typed::ExprId},
    ir::*,
};

const MAX_VALUES: usize = 256;

impl Lowerer<'_> {
    pub(super) fn print(&mut self, output: Output, pieces: &[Piece], args: &[ExprId]) -> Flow<Leaves> {
        let Message { format, values } = self.message(pieces, args, MAX_VALUES)?;
        let kernel = &mut self.builder.kernel;
        let types = values.iter().map(|&value| kernel.ty(value)).collect();
        kernel.prints.push(PrintSite { output, format: format.into(), values: types });
        let site = kernel.constant(Const::u64(kernel.prints.len() as u64));

        let ([log, len], slots) = (self.scratch(Scratch::Log), self.u64(values.len() as u64 + 1));
        let taken = self.count_up(log, slots);
        let last = self.builder.op(Op::Binary(Binary::Add(Overflow::Wraps), taken, slots));
        self.value_block(|this, done| {
            this.attempt(done, |this, is_full| {
                let overflows = this.builder.op(Op::Compare(Compare::Ge, last, len));
                this.jump_if(overflows, is_full)?;
                let base = this.builder.op(Op::Offset { base: log, index: taken, stride: Scratch::SLOT });
                for (value, slot) in [site].into_iter().chain(values).zip(1..) {
                    let index = this.u64(slot);
                    let address = this.builder.op(Op::Offset { base, index, stride: Scratch::SLOT });
                    this.builder.effect(Effect::Store { address, value, align: Scratch::SLOT as u32 });
                }
                Ok(Vec::new())
            })?;
            let one = this.u64(1);
            let lost = this.builder.op(Op::Offset { base: log, index: one, stride: Scalar::U64.size() });
            this.count_up(lost, one);
            Ok(Vec::new())
        })
    }

    fn count_up(&mut self, address: Value, by: Value) -> Value {
        let access = Atomic::Update(AtomicOp::Add, by);
        self.builder.effect_with_result(Effect::Atomic { access, address, order: MemoryOrder::Relaxed }, Scalar::U64)
    }
}
