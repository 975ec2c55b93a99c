//! The IR for each intrinsic.

use super::{Flow, Leaves, Lowerer, Stop, place::Place};
use crate::{
    front::{error::Refusal, intrinsic::Intrinsic, layout::MAX_LEAVES, ty::Ty},
    ir::{Effect, Exit, MemoryOrder, Op, Scalar, Shuffle, Space, Value},
};

/// In the order of the library's `atomic::Ordering`.
const ORDERS: [MemoryOrder; 5] =
    [MemoryOrder::Relaxed, MemoryOrder::Release, MemoryOrder::Acquire, MemoryOrder::AcqRel, MemoryOrder::SeqCst];

impl Lowerer<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, types: &[Ty], mut args: Vec<Leaves>) -> Flow<Leaves> {
        let arg = |position: usize| args[position][0];
        let value = match intrinsic {
            Intrinsic::Unary(op) => self.builder.op(Op::Unary(op, arg(0))),
            Intrinsic::Binary(op) => self.builder.op(Op::Binary(op, arg(0), arg(1))),
            Intrinsic::Operator(op) => self.scalar_binary(op, arg(0), arg(1))?,
            Intrinsic::UnaryOperator(op) => self.scalar_unary(op, arg(0)),
            Intrinsic::Fma => self.builder.op(Op::Fma(arg(0), arg(1), arg(2))),
            Intrinsic::Builtin(builtin) => self.builder.kernel.builtin(builtin),
            Intrinsic::Effect(effect) => {
                self.builder.effect(effect);
                return Ok(Vec::new());
            }
            Intrinsic::Shuffle(mode) => return self.shuffle(mode, &types[0], &args[0], arg(1)),
            Intrinsic::Atomic(op) => {
                // The strongest order serves for one that is chosen at run time.
                let order =
                    self.builder.kernel.as_const(arg(2)).map_or(MemoryOrder::SeqCst, |it| ORDERS[it.bits() as usize]);
                let ty = self.builder.kernel.ty(arg(1));
                self.builder.effect_with_result(Effect::Atomic { op, address: arg(0), value: arg(1), order }, ty)
            }
            Intrinsic::Cast => return self.cast(args.remove(0), &types[0], &types[1]),
            Intrinsic::Reinterpret => match &types[1] {
                Ty::Prim(to) if to.scalar() != self.builder.kernel.ty(arg(0)) => {
                    self.builder.op(Op::Bitcast(to.scalar(), arg(0)))
                }
                _ => return Ok(args.remove(0)),
            },
            Intrinsic::Zeroed => return self.assemble(&self.layout(&types[0])?, Vec::new()),
            Intrinsic::Shared => return self.shared(&types[0]),
            Intrinsic::SizeOf | Intrinsic::AlignOf => {
                let layout = self.layout(&types[0])?;
                if layout.holds.rust_layout || layout.holds.pointer {
                    return Err(Refusal::UnknownLayout(self.program.show(&types[0], None)).at(self.builder.at).into());
                }
                self.u64(if matches!(intrinsic, Intrinsic::SizeOf) { layout.size } else { layout.align.into() })
            }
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

    fn shuffle(&mut self, mode: Shuffle, ty: &Ty, leaves: &[Value], lane: Value) -> Flow<Leaves> {
        let layout = self.layout(ty)?;
        if layout.holds.pointer || layout.is_large() {
            return Err(Refusal::ShuffleType(self.program.show(ty, None), MAX_LEAVES as usize)
                .at(self.builder.at)
                .into());
        }
        let shuffle = |&value| {
            let ty = self.builder.kernel.ty(value);
            self.builder.effect_with_result(Effect::Shuffle { mode, value, lane }, ty)
        };
        Ok(leaves.iter().map(shuffle).collect())
    }

    fn shared(&mut self, ty: &Ty) -> Flow<Leaves> {
        let (layout, at) = (self.layout(ty)?, self.builder.at);
        if self.loop_depth > 0 {
            return Err(Refusal::SharedInLoop.at(at).into());
        }
        // It starts with any bits in it, and races can leave any.
        if layout.holds.pointer || layout.holds.choice {
            return Err(Refusal::SharedType(self.program.show(ty, None)).at(at).into());
        }
        let place = self.allocate("".into(), Space::Shared, &layout);
        self.borrow(&place)
    }
}
