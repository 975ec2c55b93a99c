//! Atomic accesses: the target's instruction where that is exact, and a compare-and-swap loop elsewhere.

use super::{Lowering, number_type};
use crate::{
    back::llvm::{
        target::{Cell, Region, Support},
        text::{Function, Operand, Type},
    },
    ir::*,
};

#[derive(Clone, Copy)]
struct Update {
    access: Atomic<Operand>,
    cell: Cell,
    /// Whether anything uses the old value.
    wanted: bool,
}

impl Lowering<'_> {
    /// Lowers an atomic access, and gives the old value if it is `wanted`.
    pub(super) fn atomic(&mut self, access: Atomic, address: Value, cell: Cell, wanted: bool) -> Option<Operand> {
        let update = Update { access: access.map(|operand| self.value(operand)), cell, wanted };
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

    fn plain_update(&mut self, Update { access, cell, wanted }: Update) -> Option<Operand> {
        let old = self.f.load(number_type(cell.ty), cell.address, cell.ty.size());
        let old = self.f.freeze(old);
        let new = apply(&mut self.f, access, cell.ty, old);
        self.f.store(cell.address, new, cell.ty.size());
        wanted.then_some(old)
    }

    fn atomic_update(&mut self, update: Update) -> Option<Operand> {
        let support = match update.access {
            Atomic::Load | Atomic::Store(_) => Support::Always,
            Atomic::Update(op, value) => self.target.atomic_support(&mut self.f, op, update.cell, value),
            Atomic::CompareExchange { .. } if update.cell.ty.bits() >= 32 => Support::Always,
            Atomic::CompareExchange { .. } => Support::Never,
        };
        match support {
            Support::Always => self.native_update(update),
            Support::When(is_exact) => self.either(is_exact, update, [Self::native_update, Self::looping_update]),
            Support::Never => self.looping_update(update),
        }
    }

    fn native_update(&mut self, Update { access, cell, wanted }: Update) -> Option<Operand> {
        let f = &mut self.f;
        let old = match access {
            Atomic::Load => self.target.atomic_load(f, cell),
            Atomic::Store(value) => {
                let bits = f.bits_of(value);
                self.target.atomic_store(f, cell, bits);
                return None;
            }
            Atomic::Update(op, value) => return self.target.atomic_update(f, op, cell, value, wanted),
            Atomic::CompareExchange { expected, new } => self.target.compare_exchange(f, cell, expected, new),
        };
        wanted.then(|| f.cast("bitcast", old, number_type(cell.ty)))
    }

    fn looping_update(&mut self, Update { access, cell, wanted }: Update) -> Option<Operand> {
        let f = &mut self.f;
        let field = Field::of(f, cell.address, number_type(cell.ty));
        let (ty, word_ty) = (cell.ty, cell.ty.to_unsigned().max(Scalar::U32));
        let cell = Cell { address: field.word_address, ty: word_ty, ..cell };
        let (retry, done) = (f.new_block(), f.new_block());
        let word = f.add_phi(retry, field.word_type);
        let first = self.target.atomic_load(f, Cell { order: MemoryOrder::Relaxed, ..cell });
        f.jump(retry, &[first]);

        f.enter(retry);
        let old = field.extract(f, word);
        let new = apply(f, access, ty, old);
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
        let old = update.wanted.then(|| self.f.add_phi(done, number_type(update.cell.ty)));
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

/// Computes what a cell that held `old` holds after the access.
fn apply(f: &mut Function, access: Atomic<Operand>, ty: Scalar, old: Operand) -> Operand {
    let (op, value) = match access {
        Atomic::Load => return old,
        Atomic::Store(value) => return value,
        Atomic::Update(op, value) => (op, value),
        Atomic::CompareExchange { expected, new } => {
            let is_expected = f.compare("icmp eq", old, expected);
            return f.select(is_expected, new, old);
        }
    };
    let (zero, one) = (old.ty.constant(0u8), old.ty.constant(1u8));
    match op {
        AtomicOp::Swap => value,
        AtomicOp::Add => f.binary(if ty.is_float() { "fadd" } else { "add" }, old, value),
        AtomicOp::And => f.binary("and", old, value),
        AtomicOp::Or => f.binary("or", old, value),
        AtomicOp::Xor => f.binary("xor", old, value),
        AtomicOp::Min if ty.is_int() => f.overloaded(if ty.is_signed() { "smin" } else { "umin" }, &[old, value]),
        AtomicOp::Max if ty.is_int() => f.overloaded(if ty.is_signed() { "smax" } else { "umax" }, &[old, value]),
        AtomicOp::Min | AtomicOp::Max | AtomicOp::NanMin | AtomicOp::NanMax => extreme(f, op, old, value),
        AtomicOp::Inc => {
            let (wraps, next) = (f.compare("icmp uge", old, value), f.binary("add", old, one));
            f.select(wraps, zero, next)
        }
        AtomicOp::Dec => {
            let previous = f.binary("sub", old, one);
            f.overloaded("umin", &[previous, value])
        }
    }
}

/// Computes a float minimum or maximum on the bits, so that zeros are ordered and no math option changes the winner.
fn extreme(f: &mut Function, op: AtomicOp, old: Operand, value: Operand) -> Operand {
    let [old_bits, bits] = [old, value].map(|number| f.bits_of(number));
    let either_sign = f.binary("or", old_bits, bits);
    let has_negative = f.compare("icmp slt", either_sign, bits.ty.constant(0u8));
    let [as_signed, as_unsigned] = if matches!(op, AtomicOp::Min | AtomicOp::NanMin) {
        ["icmp slt", "icmp ugt"]
    } else {
        ["icmp sgt", "icmp ult"]
    };
    let (if_positive, if_negative) = (f.compare(as_signed, bits, old_bits), f.compare(as_unsigned, bits, old_bits));
    let beats_number = f.select(has_negative, if_negative, if_positive);
    let beats_nan = Type::BOOL.constant(matches!(op, AtomicOp::NanMin | AtomicOp::NanMax));
    let (old_is_nan, is_number) = (f.compare("fcmp uno", old, old), f.compare("fcmp ord", value, value));
    let wins = f.select(old_is_nan, beats_nan, beats_number);
    let wins = f.binary("and", wins, is_number);
    f.select(wins, value, old)
}

/// Where a number lies in the aligned word that holds it, since nothing under 32 bits can be swapped.
struct Field {
    ty: Type,
    word_type: Type,
    word_address: Operand,
    /// The number's distance in bits from the word's low end.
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
