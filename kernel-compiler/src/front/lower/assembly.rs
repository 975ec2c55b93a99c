//! `ptx!`, whose operands go through a frame in local memory that the back end dissolves.

use super::{Flow, Leaves, Lowerer};
use crate::{
    front::{
        ast::{Operand, Ptx},
        error::Refusal,
        layout::Shape,
        ty::{Prim, Ty},
        typed::ExprId,
    },
    ir::*,
};

impl Lowerer<'_> {
    /// `inputs` has an expression for each operand that is read, and `id` is the tuple of those that are written.
    pub(super) fn assembly(&mut self, ptx: &Ptx, inputs: &[ExprId], id: ExprId) -> Flow<Leaves> {
        let (result, at) = (self.layout_of(id)?, self.builder.at);
        let (mut inputs, mut outputs) = (inputs.iter(), result.ty.args().iter());
        // What each operand is in the template, and the value that goes into each register.
        let (mut spellings, mut operands, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for &operand in &ptx.operands {
            let input = operand.is_read().then(|| *inputs.next().expect("the parser gave it one"));
            let output = operand.is_written().then(|| outputs.next().expect("inference gave it one").clone());
            let ty = input.map(|input| self.type_of(input)).transpose()?.or(output).expect("it is read or written");
            let scalar = self.register_type(&ty, operand)?;
            let value = input.map(|input| self.scalar(input)).transpose()?;
            spellings.push(match operand {
                Operand::Register(direction) => {
                    operands.push((direction, scalar));
                    values.push(value);
                    TemplatePiece::Operand(operands.len() - 1)
                }
                Operand::Const => {
                    let constant = value.and_then(|value| self.builder.kernel.as_const(value));
                    TemplatePiece::Text(constant.ok_or_else(|| Refusal::PtxConst.at(at))?.to_i128().to_string())
                }
            });
        }

        let size = operands.len() as u64 * Assembly::SLOT;
        let kernel = &mut self.builder.kernel;
        let frame = kernel.memories.alloc(Memory { name: "".into(), at, space: Space::Local, size, align: ALIGN });
        let frame = kernel.base(frame);
        let template = ptx.template.iter().map(|piece| match piece {
            TemplatePiece::Operand(index) => spellings[*index].clone(),
            text => text.clone(),
        });
        let assembly = Assembly { template: template.collect(), operands: operands.clone(), reach: ptx.reach };
        let id = kernel.assemblies.alloc(assembly);

        let slots: Vec<_> = (0..operands.len() as u64).map(|slot| self.slot(frame, slot)).collect();
        for (&address, value) in slots.iter().zip(values) {
            value.inspect(|&value| self.builder.effect(Effect::Store { address, value, align: ALIGN }));
        }
        self.builder.effect(Effect::Assembly { id, frame });
        let written = slots.into_iter().zip(operands).filter(|(_, (direction, _))| *direction != Direction::In);
        let mut load = |address, ty| vec![self.builder.effect_with_result(Effect::Load { address, align: ALIGN }, ty)];
        let parts = written.map(|(address, (_, ty))| load(address, ty)).enumerate().collect();
        self.assemble(&result, parts)
    }

    fn slot(&mut self, frame: Value, slot: u64) -> Value {
        let index = self.u64(slot);
        self.builder.op(Op::Offset { base: frame, index, stride: Assembly::SLOT })
    }

    fn register_type(&self, ty: &Ty, operand: Operand) -> Flow<Scalar> {
        match (ty, &self.layout(ty)?.shape) {
            (Ty::Prim(prim), _) if operand == Operand::Const && prim.is_int() => Ok(prim.scalar()),
            _ if operand == Operand::Const => Err(Refusal::PtxConst.at(self.builder.at).into()),
            (Ty::Prim(prim), _) if *prim != Prim::Char && matches!(prim.scalar().bits(), 1 | 16..=64) => {
                Ok(prim.scalar())
            }
            // Nothing would be known of where a pointer that comes out points.
            (_, Shape::Scalar(Scalar::Ptr)) if !operand.is_written() => Ok(Scalar::Ptr),
            _ => Err(Refusal::PtxOperand(self.program.show(ty, None)).at(self.builder.at).into()),
        }
    }
}

const ALIGN: u32 = Assembly::SLOT as u32;
