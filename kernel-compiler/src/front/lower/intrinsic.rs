//! Lowers each intrinsic to the IR.

use std::rc::Rc;

use super::{Flow, Leaves, Lowerer, Stop, place::Place};
use crate::{
    front::{
        error::Refusal,
        library::intrinsic::Intrinsic,
        types::{layout::Layout, ty::Ty},
    },
    ir::{Atomic, Binary, Compare, Const, Effect, Exit, Op, Scalar, Scratch, Value},
};

impl Lowerer<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, types: &[Ty], mut args: Vec<Leaves>) -> Flow<Leaves> {
        let arg = |position: usize| args[position][0];
        let value = match intrinsic {
            Intrinsic::Unary(op) => self.builder.op(Op::Unary(op, arg(0))),
            // Of two zeros, rustc's constant evaluation picks the first.
            Intrinsic::Binary(op @ (Binary::Min | Binary::Max)) if self.is_constant => {
                let is_tie = self.builder.op(Op::Compare(Compare::Eq, arg(0), arg(1)));
                let winner = self.builder.op(Op::Binary(op, arg(0), arg(1)));
                self.builder.op(Op::Select { cond: is_tie, then: arg(0), otherwise: winner })
            }
            Intrinsic::Binary(op) => self.builder.op(Op::Binary(op, arg(0), arg(1))),
            Intrinsic::Operator(op) => {
                self.expect_no_overflow(op, arg(0), arg(1));
                self.scalar_binary(op, arg(0), arg(1))?
            }
            Intrinsic::Expect(expectation) => {
                self.builder.effect(Effect::Expect(expectation.map(arg)));
                return Ok(Vec::new());
            }
            Intrinsic::UnaryOperator(op) => self.scalar_unary(op, arg(0)),
            Intrinsic::Fma => self.builder.op(Op::Fma(arg(0), arg(1), arg(2))),
            Intrinsic::Polynomial => {
                let sum = args[1].iter().rev().copied().reduce(|sum, next| self.builder.op(Op::Fma(sum, arg(0), next)));
                sum.expect("a polynomial has a coefficient")
            }
            Intrinsic::IsFastMath => {
                self.builder.constant(Const::bool(self.builder.kernel.options.math.fast_functions))
            }
            Intrinsic::Builtin(builtin) => self.builder.kernel.builtin(builtin),
            Intrinsic::Effect(effect) => {
                self.builder.effect(effect);
                return Ok(Vec::new());
            }
            Intrinsic::Shuffle(mode) => return self.shuffle(mode, &types[0], &args[0], arg(1)),
            Intrinsic::Count => self.builder.effect_with_result(Effect::Count(arg(0)), Scalar::U32),
            Intrinsic::Ballot => self.builder.effect_with_result(Effect::Ballot(arg(0)), Scalar::U64),
            Intrinsic::AtomicLoad => return self.atomic(Atomic::Load, &types[0], arg(0), arg(1)),
            Intrinsic::AtomicStore => return self.atomic(Atomic::Store(arg(1)), &types[0], arg(0), arg(2)),
            Intrinsic::AtomicUpdate(op) => return self.atomic(Atomic::Update(op, arg(1)), &types[0], arg(0), arg(2)),
            Intrinsic::CompareExchange => return Ok(self.compare_exchange(arg(0), arg(1), arg(2), arg(3))),
            Intrinsic::Fence => {
                self.builder.effect(Effect::Fence(self.order(arg(0))));
                return Ok(Vec::new());
            }
            Intrinsic::GridScratch => return Ok(self.scratch(Scratch::Grid).into()),
            Intrinsic::BlockScratch => return self.block_scratch(&types[0]),
            Intrinsic::IsInLoop => self.builder.constant(Const::bool(self.loop_depth > 0)),
            Intrinsic::HasFixedBlock => self.builder.constant(Const::bool(self.builder.kernel.options.block.is_some())),
            Intrinsic::Cast => return self.cast(args.remove(0), &types[0], &types[1]),
            Intrinsic::Reinterpret => match &types[1] {
                Ty::Prim(to) => self.retyped(arg(0), to.scalar()),
                _ => return Ok(args.remove(0)),
            },
            Intrinsic::Transmute => return self.transmute(&args[0], &types[0], &types[1]),
            Intrinsic::Zeroed => return self.assemble(&self.layout(&types[0])?, Vec::new()),
            Intrinsic::Shared => return self.shared(&types[0]),
            Intrinsic::SizeOf | Intrinsic::AlignOf => {
                let layout = self.fixed_layout(&types[0])?;
                self.u64(if matches!(intrinsic, Intrinsic::SizeOf) { layout.size } else { layout.align.into() })
            }
            Intrinsic::IsPrimitive => self.builder.constant(Const::bool(matches!(types[0], Ty::Prim(_)))),
            Intrinsic::IsLarge => self.builder.constant(Const::bool(self.layout(&types[0])?.is_large())),
            Intrinsic::FromRawParts => return Ok(args.concat()),
            Intrinsic::Discriminant => {
                self.discriminant(&Place::behind(&args[0], self.layout(&types[0])?), Scalar::I128)?
            }
            Intrinsic::Len => args[0][1],
            Intrinsic::Offset | Intrinsic::Part => {
                let stride = self.layout(&types[0])?.size;
                let start = self.builder.op(Op::Offset { base: arg(0), index: arg(1), stride });
                return Ok([start].into_iter().chain(args.get(2).map(|len| len[0])).collect());
            }
            Intrinsic::Unreachable => return Err(Stop::Exit(Exit::Unreachable)),
        };
        Ok(vec![value])
    }

    /// The layout of a type that rustc is sure to lay out as we do.
    pub(super) fn fixed_layout(&self, ty: &Ty) -> Flow<Rc<Layout>> {
        let layout = self.layout(ty)?;
        if layout.holds.rust_layout || layout.holds.pointer {
            return Err(Refusal::UnknownLayout(self.program.show(ty, None)).at(self.builder.at).into());
        }
        Ok(layout)
    }

    /// Transmutes a value by shifting its bits into place, so that it need not be in memory.
    fn transmute(&mut self, leaves: &[Value], from: &Ty, to: &Ty) -> Flow<Leaves> {
        let (source, target) = (self.fixed_layout(from)?, self.fixed_layout(to)?);
        if source.is_large() || target.is_large() {
            let (from, to) = (self.program.show(from, None), self.program.show(to, None));
            return Err(Refusal::Cast { from, to }.at(self.builder.at).into());
        }
        let parts: Vec<_> = source.scalars().into_iter().zip(leaves).collect();
        let gather = |(start, ty): (u64, Scalar)| {
            let mut whole = self.builder.constant(Const::zero(ty.to_unsigned()));
            for &((offset, part_ty), &part) in &parts {
                if offset < start + ty.size() && start < offset + part_ty.size() {
                    let bits = self.retyped(part, part_ty.to_unsigned());
                    let bits = self.shifted(Binary::Shr, bits, start.saturating_sub(offset));
                    let bits = self.builder.op(Op::Convert(ty.to_unsigned(), bits));
                    let bits = self.shifted(Binary::Shl, bits, offset.saturating_sub(start));
                    whole = self.builder.op(Op::Binary(Binary::Or, whole, bits));
                }
            }
            self.retyped(whole, ty)
        };
        Ok(target.scalars().into_iter().map(gather).collect())
    }

    fn shifted(&mut self, direction: Binary, bits: Value, bytes: u64) -> Value {
        let amount = self.builder.constant(Const::u32(bytes as u32 * 8));
        self.builder.op(Op::Binary(direction, bits, amount))
    }

    /// Reinterprets a value's bits as another scalar type of the same size.
    pub(super) fn retyped(&mut self, value: Value, to: Scalar) -> Value {
        let op = match (self.builder.kernel.ty(value), to) {
            (from, to) if from == to => return value,
            (Scalar::Bool, to) => Op::Convert(to, value),
            (from, Scalar::Bool) => Op::Compare(Compare::Ne, value, self.builder.constant(Const::zero(from))),
            (_, to) => Op::Bitcast(to, value),
        };
        self.builder.op(op)
    }
}
