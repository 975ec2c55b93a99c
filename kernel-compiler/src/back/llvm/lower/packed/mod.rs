//! Keeps narrow numbers packed in their words, on a target that has instructions for that, such as `dp4a`.
//!
//! Every operation that these replace is lowered too, and LLVM deletes those that nothing else uses.

mod sums;
mod terms;
#[cfg(test)]
mod tests;
mod window;
mod words;

use rustc_hash::FxHashMap;

use self::{
    sums::{Input, Step, Sum, Term},
    terms::{Field, Source, Vector},
    words::{Part, Place},
};
use super::{Lowering, number_type};
use crate::{
    analysis::provenance::Provenance,
    back::llvm::{
        target::{Packed, PackedArithmetic, Target},
        text::{Operand, Type},
    },
    ir::*,
};

/// The loads and the sums of a kernel that work on whole words.
#[derive(Default)]
pub(super) struct Packing {
    parts: FxHashMap<Value, Part>,
    sums: FxHashMap<Value, Sum>,
    /// The words that have been loaded so far.
    words: FxHashMap<Value, Operand>,
    /// The words of the windows that have been loaded so far.
    windows: FxHashMap<Value, Vec<Operand>>,
}

impl Packing {
    pub(super) fn of(kernel: &Kernel, provenance: &Provenance, target: &dyn Target) -> Self {
        if target.packed_arithmetic().is_none() {
            return Self::default();
        }
        let parts = words::find(kernel, provenance);
        Self { sums: sums::find(kernel, provenance, &parts), parts, ..Self::default() }
    }

    pub(super) fn is_part(&self, loaded: Value) -> bool {
        self.parts.contains_key(&loaded)
    }

    /// Whether these results of loads, each with its size, have bytes of a word but not the whole of an aligned one.
    pub(super) fn splits_word(&self, loads: impl Iterator<Item = (Value, u64)>) -> bool {
        let mut bytes = FxHashMap::<Value, u32>::default();
        for (part, size) in loads.filter_map(|(it, size)| Some((self.parts.get(&it)?, size))) {
            if let Place::Unaligned(_) | Place::Aligned(..4) = part.place {
                return true;
            }
            *bytes.entry(part.word).or_default() |= ((1 << size) - 1) << part.byte;
        }
        bytes.into_values().any(|bytes| bytes != 0b1111)
    }
}

impl Lowering<'_> {
    /// Takes a load's result from its word, if it is part of one. The first part loads the word.
    pub(super) fn load_from_word(&mut self, address: Value, result: Value) -> Option<Operand> {
        self.take_part(result, |this, Part { byte, place, .. }| match place {
            Place::Aligned(align) => {
                let pointer = this.value(address);
                let start = this.f.offset(pointer, Type::I64.constant(u64::from(byte).wrapping_neg()), 1);
                this.load_as(Type::I32, start, address, align)
            }
            Place::Unaligned(window) => this.word_of_window(window, address, byte),
        })
    }

    /// Takes a load's result from its word, if it is part of one. `load` gives the word, if no other part has yet.
    pub(super) fn take_part(
        &mut self,
        result: Value,
        load: impl FnOnce(&mut Self, Part) -> Operand,
    ) -> Option<Operand> {
        let part @ Part { word, byte, .. } = *self.packing.parts.get(&result)?;
        if !self.packing.words.contains_key(&word) {
            let loaded = load(self, part);
            self.packing.words.insert(word, loaded);
        }
        let (ty, loaded) = (self.kernel.ty(result), self.packing.words[&word]);
        let low = match ty {
            // If LLVM saw the byte, it would narrow the arithmetic on it to 16 bits, which costs a GPU more.
            Scalar::U8 | Scalar::I8 => {
                let extend = Packed::Byte { position: byte, is_signed: ty.is_signed() };
                self.target.packed_arithmetic()?(&mut self.f, extend, &[loaded])
            }
            _ => self.f.binary("lshr", loaded, Type::I32.constant(8 * byte)),
        };
        let bits = self.f.resize(low, Type::Int(ty.bits()));
        Some(self.f.cast("bitcast", bits, number_type(ty)))
    }

    /// Computes a value from whole words, if there is a way.
    pub(super) fn packed_op(&mut self, op: Op, result: Value) -> Option<Operand> {
        match op {
            Op::Convert(_, half) if self.kernel.ty(half) == Scalar::Bf16 => self.widen_in_word(half),
            Op::Binary(op @ (Binary::Min | Binary::Max), a, b) if self.kernel.ty(a).size() == 1 => {
                self.compare_in_word(op, a, b)
            }
            _ => {
                let sum = self.packing.sums.remove(&result)?;
                Some(self.packed_sum(&sum, self.kernel.ty(result), self.target.packed_arithmetic()?))
            }
        }
    }

    /// Converts a `bf16` to `f32` with one shift or mask of its word.
    fn widen_in_word(&mut self, half: Value) -> Option<Operand> {
        let Part { word, byte, .. } = *self.packing.parts.get(&half).filter(|_| !self.kernel.options.math.ftz)?;
        let high = self.f.binary("shl", self.packing.words[&word], Type::I32.constant(16 - 8 * byte));
        let bits = self.f.binary("and", high, Type::I32.constant(0xffff_0000u32));
        Some(self.f.cast("bitcast", bits, Type::Float))
    }

    /// Takes the minimum or maximum of two bytes in 32 bits, the width at which they come out of their words.
    fn compare_in_word(&mut self, op: Binary, a: Value, b: Value) -> Option<Operand> {
        if self.packing.parts.is_empty() {
            return None;
        }
        let operands = [a, b].map(|operand| self.convert(operand, Scalar::I32));
        let chosen = self.f.overloaded(if op == Binary::Min { "smin" } else { "smax" }, &operands);
        Some(self.f.resize(chosen, Type::I8))
    }

    fn packed_sum(&mut self, sum: &Sum, ty: Scalar, emit: PackedArithmetic) -> Operand {
        let wide = if ty.bits() <= 32 { Scalar::I32 } else { Scalar::I64 };
        let constant = |number: i64| number_type(wide).constant(Const::new(wide, number as u128).bits());
        let add_multiple = |this: &mut Self, total, term, factor| {
            let multiple = this.f.binary("mul", term, constant(factor));
            this.f.binary("add", total, multiple)
        };
        let mut total = constant(sum.constant);
        for &Term { value, factor } in &sum.rest {
            let term = self.convert(value, wide);
            total = add_multiple(self, total, term, factor);
        }
        for &Step { instruction, inputs, factor } in &sum.steps {
            let [a, b] = inputs.map(|input| self.input(input, emit));
            total = if factor == 1 && wide == Scalar::I32 {
                emit(&mut self.f, instruction, &[a, b, total])
            } else {
                // In a sum of 64 bits, each step's result is below 2^26.
                let term = emit(&mut self.f, instruction, &[a, b, Type::I32.constant(0u8)]);
                let term = self.f.cast("sext", term, total.ty);
                add_multiple(self, total, term, factor)
            };
        }
        self.f.resize(total, number_type(ty))
    }

    fn input(&mut self, input: Input, emit: PackedArithmetic) -> Operand {
        match input {
            Input::Constant(word) => Type::I32.constant(word),
            Input::Scalar(value) => self.convert(value, Scalar::I32),
            Input::Vector { vector, shift, mask } => {
                let word = match vector {
                    Vector::Fields(field) => self.fields(field),
                    Vector::Distances(a, b) => {
                        let operands = [self.fields(a), self.fields(b)];
                        emit(&mut self.f, Packed::ByteDistances, &operands)
                    }
                };
                let opcode = if shift < 0 { "shl" } else { "lshr" };
                let shifted = self.f.binary(opcode, word, Type::I32.constant(8 * shift.unsigned_abs()));
                self.f.binary("and", shifted, Type::I32.constant(mask))
            }
        }
    }

    /// Gives the word that has this field in its first lane, and those like it in the others.
    fn fields(&mut self, Field { source, shift, width, .. }: Field) -> Operand {
        let source = match source {
            Source::Loaded(word) => self.packing.words[&word],
            Source::Computed(value) => self.value(value),
        };
        let shifted = self.f.binary("lshr", source, source.ty.constant(shift));
        let word = self.f.resize(shifted, Type::I32);
        self.f.binary("and", word, Type::I32.constant(u32::from_le_bytes([u8::MAX >> (8 - width.min(8)); 4])))
    }
}
