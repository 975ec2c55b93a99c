//! `ptx!` and calls of foreign functions, whose operands go through a frame in local memory that the back end dissolves.

use super::{Flow, Leaves, Lowerer};
use crate::{
    front::{
        error::Refusal,
        resolve::program::ItemId,
        syntax::ast::{Operand, Ptx},
        types::{
            layout::{MAX_LEAVES, Shape},
            ty::{Prim, Ty},
            typed::ExprId,
        },
    },
    ir::*,
};

impl Lowerer<'_> {
    /// Lowers a `ptx!`. `inputs` has an expression for each operand that is read, and `id` is the tuple of the outputs.
    pub(super) fn assembly(&mut self, ptx: &Ptx, inputs: &[ExprId], id: ExprId) -> Flow<Leaves> {
        let (result, at) = (self.layout_of(id)?, self.builder.at);
        let (mut inputs, mut outputs) = (inputs.iter(), result.ty.args().iter());
        // What each operand is in the template, the value that goes into each register, and how many each output has.
        let (mut spellings, mut operands, mut values, mut widths) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for &operand in &ptx.operands {
            let input = operand.is_read().then(|| *inputs.next().expect("the parser gave it one"));
            let output = operand.is_written().then(|| outputs.next().expect("inference gave it one").clone());
            let ty = input.map(|input| self.type_of(input)).transpose()?.or(output).expect("it is read or written");
            let (scalar, width) = self.registers(&ty, operand)?;
            let leaves = input.map(|input| self.value(input)).transpose()?;
            widths.extend(operand.is_written().then_some(width));
            spellings.push(match operand {
                Operand::Register(direction) => {
                    let registers = operands.len()..operands.len() + width;
                    operands.resize(registers.end, (direction, scalar));
                    values.extend((0..width).map(|index| leaves.as_ref().map(|leaves| leaves[index])));
                    let comma = || TemplatePiece::Text(", ".to_owned());
                    registers.flat_map(|register| [comma(), TemplatePiece::Operand(register)]).skip(1).collect()
                }
                Operand::Const => {
                    let constant = leaves.and_then(|leaves| self.builder.kernel.as_const(leaves[0]));
                    vec![TemplatePiece::Text(constant.ok_or_else(|| Refusal::PtxConst.at(at))?.to_i128().to_string())]
                }
            });
        }

        let template = ptx.template.iter().flat_map(|piece| match piece {
            TemplatePiece::Operand(index) => spellings[*index].clone(),
            text => vec![text.clone()],
        });
        let code = AssemblyCode::Template(template.collect());
        let mut written =
            self.run_assembly(Assembly { code, operands, reach: ptx.reach, needs: ptx.needs }, values).into_iter();
        let parts = widths.into_iter().map(|width| written.by_ref().take(width).collect()).enumerate().collect();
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
        let assembly = Assembly { code, operands, reach: AssemblyReach::Anything, needs: Default::default() };
        Ok(self.run_assembly(assembly, values.into_iter().map(|leaves| Some(leaves[0]))))
    }

    /// Emits the assembly statement and gives its outputs. `values` has the inputs, each at its operand's position.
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

    /// The type of an operand's registers, and their number.
    fn registers(&self, ty: &Ty, operand: Operand) -> Flow<(Scalar, usize)> {
        match &self.layout(ty)?.shape {
            &Shape::Array(ref element, len @ 1..=MAX_LEAVES) if operand != Operand::Const => {
                Ok((self.register_type(&element.ty, operand)?, len as usize))
            }
            _ => Ok((self.register_type(ty, operand)?, 1)),
        }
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
