//! Moves the operands of `ptx!` or of a foreign call out of their frame and back.

use super::{Lowering, memory::stored_type};
use crate::{back::llvm::text::Type, ir::*};

impl Lowering<'_> {
    pub(super) fn assembly(&mut self, id: AssemblyId, frame: Value) {
        let (assembly, frame) = (&self.kernel.assemblies[id], self.value(frame));
        let (mut operands, mut outputs) = (Vec::new(), Vec::new());
        for (&(direction, ty), slot) in assembly.operands.iter().zip(0u32..) {
            let (address, stored) =
                (self.f.offset(frame, Type::I64.constant(slot), Assembly::SLOT), stored_type(ty, self.target));
            let value = self.f.load(stored, address, Assembly::SLOT);
            operands.push(if ty == Scalar::Bool { self.f.resize(value, Type::BOOL) } else { value });
            if direction != Direction::In {
                outputs.push(address);
            }
        }
        for (value, address) in self.target.assembly(&mut self.f, assembly, &operands).into_iter().zip(outputs) {
            let value = if value.ty == Type::BOOL { self.f.resize(value, Type::I8) } else { value };
            self.f.store(address, value, Assembly::SLOT);
        }
    }
}
