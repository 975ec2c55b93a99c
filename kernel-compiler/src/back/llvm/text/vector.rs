//! Loads and stores of vectors of integers.

use super::{Function, Operand, Type};

/// A vector of `count` integers of the type `lane`.
#[derive(Clone, Copy)]
pub(in crate::back::llvm) struct Vector {
    /// Only this register's name is used, since a [`Type`] has no such vector.
    register: Operand,
    lane: Type,
    count: usize,
}

fn vector_type(lane: Type, count: usize) -> String {
    format!("<{count} x {lane}>")
}

impl Function {
    /// Loads a vector from an address that is aligned to its size.
    pub(in crate::back::llvm) fn load_vector(&mut self, lane: Type, count: usize, address: Operand) -> Vector {
        let (ty, align) = (vector_type(lane, count), lane.bits() as usize / 8 * count);
        let address = self.pointer_to(&ty, address);
        Vector { register: self.compute(lane, format_args!("load {ty}, {address}, align {align}")), lane, count }
    }

    /// Freezes a vector, which libNVVM can do only lane by lane. It tells whether it did.
    pub(in crate::back::llvm) fn freeze_vector(&mut self, vector: &mut Vector) -> bool {
        let Vector { register, lane, count } = *vector;
        if !self.is_llvm7() {
            vector.register =
                self.compute(lane, format_args!("freeze {} {}", vector_type(lane, count), register.bare()));
        }
        !self.is_llvm7()
    }

    pub(in crate::back::llvm) fn extract_lane(&mut self, vector: Vector, index: usize) -> Operand {
        let Vector { register, lane, count } = vector;
        self.compute(lane, format_args!("extractelement {} {}, i32 {index}", vector_type(lane, count), register.bare()))
    }

    /// Stores `lanes` as one vector, at an address that is aligned to its size.
    pub(in crate::back::llvm) fn store_vector(&mut self, address: Operand, lanes: &[Operand]) {
        let (ty, align) = (vector_type(lanes[0].ty, lanes.len()), lanes[0].ty.bits() as usize / 8 * lanes.len());
        let mut vector = "zeroinitializer".to_owned();
        for (index, lane) in lanes.iter().enumerate() {
            let next = self.compute(lane.ty, format_args!("insertelement {ty} {vector}, {lane}, i32 {index}"));
            vector = next.bare().to_string();
        }
        let address = self.pointer_to(&ty, address);
        self.run(format_args!("store {ty} {vector}, {address}, align {align}"));
    }
}
