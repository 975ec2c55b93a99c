//! `ptx!` and calls of foreign functions, whose operands go through a frame in local memory that the back end dissolves.

use super::{Flow, Leaves, Lowerer};
use crate::{
    front::{
        ast::{Operand, Ptx},
        error::Refusal,
        layout::Shape,
        program::ItemId,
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

        let template = ptx.template.iter().map(|piece| match piece {
            TemplatePiece::Operand(index) => spellings[*index].clone(),
            text => text.clone(),
        });
        let assembly = Assembly { code: AssemblyCode::Template(template.collect()), operands, reach: ptx.reach };
        let parts = self.run_assembly(assembly, values).into_iter().map(|value| vec![value]).enumerate().collect();
        self.assemble(&result, parts)
    }

    pub(super) fn foreign_call(&mut self, id: ItemId, symbol: &str, values: Vec<Leaves>) -> Flow<Leaves> {
        let (signature, at) = (self.program.signature(id)?, self.program.item(id).at);
        let operand = |ty: &Ty, direction| {
            let ty = self.program.concrete(ty.clone(), at)?;
            match (&ty, &self.layout(&ty)?.shape) {
                (Ty::Prim(prim), _)
                    if *prim != Prim::Char && prim.scalar().bits() <= 64 && !prim.scalar().is_half() =>
                {
                    Ok((direction, prim.scalar()))
                }
                (_, Shape::Scalar(Scalar::Ptr)) if direction == Direction::In => Ok((direction, Scalar::Ptr)),
                _ => Err(Refusal::ForeignType(self.program.show(&ty, None)).at(at)),
            }
        };
        let output = (signature.output != Ty::unit()).then(|| operand(&signature.output, Direction::Out));
        let operands = signature.inputs.iter().map(|ty| operand(ty, Direction::In)).chain(output);
        let (code, operands) = (AssemblyCode::Foreign(symbol.to_owned()), operands.collect::<Result<Vec<_>, _>>()?);
        if self.builder.kernel.assemblies.values().any(|other| other.code == code && other.operands != operands) {
            return Err(Refusal::ForeignSignature(symbol.to_owned()).at(at).into());
        }
        let assembly = Assembly { code, operands, reach: AssemblyReach::Anything };
        Ok(self.run_assembly(assembly, values.into_iter().map(|leaves| Some(leaves[0]))))
    }

    /// `values` has those that are read, in their operands' places. Gives those that are written.
    pub(super) fn run_assembly(
        &mut self,
        assembly: Assembly,
        values: impl IntoIterator<Item = Option<Value>>,
    ) -> Leaves {
        let (operands, at) = (assembly.operands.clone(), self.builder.at);
        let size = operands.len() as u64 * Assembly::SLOT;
        let kernel = &mut self.builder.kernel;
        let frame = kernel.memories.alloc(Memory { name: "".into(), at, space: Space::Local, size, align: ALIGN });
        let (frame, id) = (kernel.base(frame), kernel.assemblies.alloc(assembly));

        let slots: Vec<_> = (0..operands.len() as u64).map(|slot| self.slot(frame, slot)).collect();
        for (&address, value) in slots.iter().zip(values) {
            value.inspect(|&value| self.builder.effect(Effect::Store { address, value, align: ALIGN }));
        }
        self.builder.effect(Effect::Assembly { id, frame });
        let written = slots.into_iter().zip(operands).filter(|(_, (direction, _))| *direction != Direction::In);
        written
            .map(|(address, (_, ty))| self.builder.effect_with_result(Effect::Load { address, align: ALIGN }, ty))
            .collect()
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
