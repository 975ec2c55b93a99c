//! Loads consecutive bytes of shared memory at any alignment, from the aligned words around them.

use super::words::Window;
use crate::{
    back::llvm::{
        lower::Lowering,
        text::{Operand, Type},
    },
    ir::Value,
};

impl Lowering<'_> {
    /// Gives one word of a window, from the `address` of one of that word's bytes. The first call loads them all.
    pub(super) fn word_of_window(&mut self, Window { name, index, len }: Window, address: Value, byte: u32) -> Operand {
        if !self.packing.windows.contains_key(&name) {
            let pointer = self.value(address);
            let start = self.f.offset(pointer, Type::I64.constant(u64::from(4 * index + byte).wrapping_neg()), 1);
            let words = self.load_window(start, address, len);
            self.packing.windows.insert(name, words);
        }
        self.packing.windows[&name][index as usize]
    }

    /// Loads `len` words from `start`. Each aligned word that this reads has one of their bytes, and a memory's
    /// footprint is whole words, so it stays inside.
    fn load_window(&mut self, start: Operand, address: Value, len: u32) -> Vec<Operand> {
        let number = |number: u32| Type::I64.constant(number);
        let bits = self.f.cast("ptrtoint", start, Type::I64);
        let excess = self.f.binary("and", bits, number(3));
        let back = self.f.binary("sub", number(0), excess);
        let first = self.f.offset(start, back, 1);
        // The last byte is in one more word, unless the window is aligned.
        let last_byte = self.f.binary("add", excess, number(4 * len - 1));
        let last = self.f.binary("lshr", last_byte, number(2));
        let aligned = Vec::from_iter((0..len).map(number).chain([last]).map(|index| {
            let pointer = self.f.offset(first, index, 4);
            let word = self.load_as(Type::I32, pointer, address, 4);
            self.f.resize(word, Type::I64)
        }));
        let shift = self.f.binary("mul", excess, number(8));
        Vec::from_iter(aligned.windows(2).map(|pair| {
            let high = self.f.binary("shl", pair[1], number(32));
            let both = self.f.binary("or", high, pair[0]);
            let shifted = self.f.binary("lshr", both, shift);
            self.f.resize(shifted, Type::I32)
        }))
    }
}
