//! Atomic updates: the target's instruction where that is exact, and a compare-and-swap loop elsewhere.

use super::Lowering;
use crate::{
    back::llvm::{
        target::{Cell, Region, Support},
        text::{Function, Operand, Type},
    },
    ir::*,
};

#[derive(Clone, Copy)]
struct Update {
    op: AtomicOp,
    cell: Cell,
    value: Operand,
    /// Whether anything uses the old value.
    wanted: bool,
}

impl Lowering<'_> {
    /// Gives the old value, if it is `wanted`.
    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        address: Value,
        value: Value,
        order: MemoryOrder,
        wanted: bool,
    ) -> Option<Operand> {
        let cell = Cell { address: self.value(address), region: self.region(address), order };
        let update = Update { op, cell, value: self.value(value), wanted };
        // A GPU has no atomics on a thread's own memory, and needs none.
        if cell.region == Region::Local {
            self.plain_update(update)
        } else if self.provenance.origins(address).all(|origin| origin.as_local(self.kernel).is_none()) {
            self.atomic_update(update)
        } else {
            let is_local = self.target.is_local(&mut self.f, cell.address);
            self.either(is_local, update, [Self::plain_update, Self::atomic_update])
        }
    }

    fn plain_update(&mut self, Update { op, cell, value, wanted }: Update) -> Option<Operand> {
        let align = u64::from(value.ty.bits() / 8);
        let old = self.f.load(value.ty, cell.address, align);
        let old = self.f.compute(old.ty, format_args!("freeze {old}"));
        let new = apply(&mut self.f, op, old, value);
        self.f.store(cell.address, new, align);
        wanted.then_some(old)
    }

    fn atomic_update(&mut self, update: Update) -> Option<Operand> {
        match self.target.atomic_support(&mut self.f, update.op, update.cell, update.value) {
            Support::Always => self.native_update(update),
            Support::When(is_exact) => self.either(is_exact, update, [Self::native_update, Self::looping_update]),
            Support::Never => self.looping_update(update),
        }
    }

    fn native_update(&mut self, Update { op, cell, value, wanted }: Update) -> Option<Operand> {
        self.target.atomic(&mut self.f, op, cell, value, wanted)
    }

    fn looping_update(&mut self, Update { op, cell, value, wanted }: Update) -> Option<Operand> {
        let f = &mut self.f;
        let field = Field::of(f, cell.address, value.ty);
        let cell = Cell { address: field.word_address, ..cell };
        let (retry, done) = (f.new_block(), f.new_block());
        let word = f.add_phi(retry, field.word_type);
        let first = self.target.relaxed_load(f, cell, field.word_type);
        f.jump(retry, &[first]);

        f.enter(retry);
        let old = field.extract(f, word);
        let new = apply(f, op, old, value);
        let new_word = field.insert(f, word, new);
        if cell.order == MemoryOrder::Relaxed {
            // Such as adding zero, which should not have to win a race against every other thread.
            let changes_nothing = f.compare("icmp eq", new_word, word);
            let (unchanged, changed) = f.branch(changes_nothing);
            f.enter(unchanged);
            f.jump(done, &[]);
            f.enter(changed);
        }
        let found = self.target.compare_exchange(f, cell, word, new_word);
        let succeeded = f.compare("icmp eq", found, word);
        let (success, failure) = f.branch(succeeded);
        f.enter(failure);
        f.jump(retry, &[found]);
        f.enter(success);
        f.jump(done, &[]);

        f.enter(done);
        wanted.then_some(old)
    }

    /// Updates in the first way if `cond` is true, and else in the second.
    fn either(
        &mut self,
        cond: Operand,
        update: Update,
        ways: [fn(&mut Self, Update) -> Option<Operand>; 2],
    ) -> Option<Operand> {
        let done = self.f.new_block();
        let old = update.wanted.then(|| self.f.add_phi(done, update.value.ty));
        let (then, otherwise) = self.f.branch(cond);
        for (block, way) in [then, otherwise].into_iter().zip(ways) {
            self.f.enter(block);
            let old = way(self, update);
            self.f.jump(done, old.as_slice());
        }
        self.f.enter(done);
        old
    }
}

fn apply(f: &mut Function, op: AtomicOp, old: Operand, value: Operand) -> Operand {
    match op {
        AtomicOp::Add => f.binary(if value.ty.is_float() { "fadd" } else { "add" }, old, value),
    }
}

/// Where a number lies in the aligned word that holds it, since nothing under 32 bits can be swapped.
struct Field {
    ty: Type,
    word_type: Type,
    word_address: Operand,
    /// In bits, from the word's low end.
    position: Operand,
}

impl Field {
    fn of(f: &mut Function, address: Operand, ty: Type) -> Self {
        let word_type = Type::Int(ty.bits().max(32));
        if word_type.bits() == ty.bits() {
            return Self { ty, word_type, word_address: address, position: word_type.constant(0u8) };
        }
        let byte = f.cast("ptrtoint", address, word_type);
        let byte = f.binary("and", byte, word_type.constant(3u8));
        let back = f.binary("sub", word_type.constant(0u8), byte);
        let position = f.binary("shl", byte, word_type.constant(3u8));
        Self { ty, word_type, word_address: f.offset(address, back, 1), position }
    }

    fn extract(&self, f: &mut Function, word: Operand) -> Operand {
        let bits = f.binary("lshr", word, self.position);
        let bits = f.resize(bits, Type::Int(self.ty.bits()));
        f.cast("bitcast", bits, self.ty)
    }

    fn insert(&self, f: &mut Function, word: Operand, value: Operand) -> Operand {
        let mask = f.binary("shl", self.word_type.constant((1u128 << self.ty.bits()) - 1), self.position);
        let old = f.binary("and", word, mask);
        let others = f.binary("xor", word, old);
        let bits = f.bits_of(value);
        let bits = f.resize(bits, self.word_type);
        let bits = f.binary("shl", bits, self.position);
        f.binary("or", others, bits)
    }
}
