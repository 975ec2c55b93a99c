//! Coalesces the stores of an array of structs, by transposing the structs across a warp.
//!
//! A thread that stores its own `[f32; 9]` makes nine stores, each of which writes a ninth of the warp's 36 sectors. The
//! first-level cache passes every one on, so each sector travels up to eight times. After the transposition each store
//! writes 32 adjacent pieces. Structs of whole sectors need less: two lanes write a sector of one, and then of the other.
//! Loads are left as they are, since the cache keeps their sectors.
//!
//! The warp tests at run time that it is whole and that its structs are adjacent, and otherwise stores as before.

use std::collections::BTreeMap;

use super::{
    copy::Emitter,
    fault::{Fault, planted},
};
use crate::{
    analysis::{
        polynomial::Symbol,
        provenance::Provenance,
        scalar_evolution::ScalarEvolution,
        vector_accesses::{ScalarAccess, WIDEST_ACCESS, is_transparent},
    },
    ir::{Binary::*, Overflow::Wraps, *},
};

/// The number of lanes that exchange their structs. Every GPU's warp is a multiple of it.
const LANES: u32 = 32;
/// The size of the largest struct, in bytes. The transposition holds it twice, in a quarter of a thread's registers.
const MAX_STRUCT: u64 = 128;

/// Coalesces what it can, and tells whether there was anything. The accesses of a struct must share their base.
pub(super) fn run(kernel: &mut Kernel) -> bool {
    // The lanes that store will wait for the others to end. So none may wait for anything else.
    let may_wait =
        kernel.body.any_effect(Effect::is_convergent) || kernel.body.uses_atomic_result(&kernel.used_values());
    if may_wait || kernel.options.block.is_some_and(|[width, ..]| width < LANES) {
        return false;
    }
    let finder =
        Finder { kernel, evolution: ScalarEvolution::modular(kernel, &[]), provenance: Provenance::of(kernel) };
    let Some((id, structs)) = finder.first_body(BodyId::Kernel, &kernel.body) else { return false };

    let mut root = std::mem::take(&mut kernel.body);
    let body = body_mut(&mut root, id).expect("the finder has been there");
    for (position, stmt) in std::mem::take(&mut body.stmts).into_iter().enumerate() {
        match structs.iter().find(|it| it.fields.iter().any(|field| field.position == position)) {
            Some(store) if store.last == position => body.stmts.extend(store.write(Emitter::new(kernel, stmt.at))),
            Some(_) => {}
            None => body.stmts.push(stmt),
        }
    }
    kernel.body = root;
    true
}

fn body_mut(root: &mut Body, id: BodyId) -> Option<&mut Body> {
    if id == BodyId::Kernel {
        return Some(root);
    }
    root.stmts.iter_mut().find_map(|stmt| {
        let id = if id == BodyId::Stmt(stmt.id) { BodyId::Kernel } else { id };
        body_mut(stmt.body_mut()?, id)
    })
}

/// Stores that together write a whole struct, which the next thread's struct is expected to follow.
struct StructStore {
    /// The stores, in the order of their addresses. All have one size.
    fields: Vec<ScalarAccess>,
    /// The position of the last store in the text, to which all of them can be delayed.
    last: usize,
    /// The size of the aligned pieces that lanes exchange, in bytes. A struct has an odd number of them, unless
    /// they are halves of sectors.
    piece: u64,
}

struct Finder<'a> {
    kernel: &'a Kernel,
    evolution: ScalarEvolution<'a>,
    provenance: Provenance,
}

impl Finder<'_> {
    /// Finds the first body that stores structs. It looks into no block or loop, so a lane that misses the body only ends.
    fn first_body(&self, id: BodyId, body: &Body) -> Option<(BodyId, Vec<StructStore>)> {
        let mut by_base = BTreeMap::<_, Vec<_>>::new();
        let accesses = body.stmts.iter().enumerate().filter_map(|(at, stmt)| ScalarAccess::of(self.kernel, at, stmt));
        for store in accesses.filter(|access| access.kind == Access::Write) {
            by_base.entry(store.base).or_default().push(store);
        }
        let structs = Vec::from_iter(by_base.into_values().filter_map(|fields| self.struct_store(body, fields)));
        if !structs.is_empty() {
            return Some((id, structs));
        }
        body.stmts.iter().find_map(|stmt| match &stmt.kind {
            StmtKind::If { body, .. } => self.first_body(BodyId::Stmt(stmt.id), body),
            StmtKind::Let(_) | StmtKind::Effect { .. } | StmtKind::Block { .. } => None,
        })
    }

    fn struct_store(&self, body: &Body, mut fields: Vec<ScalarAccess>) -> Option<StructStore> {
        let last = fields.last()?.position;
        let can_wait = fields.iter().all(|field| {
            (field.position + 1..=last).all(|at| match ScalarAccess::of(self.kernel, at, &body.stmts[at]) {
                Some(other) => !field.may_overlap(&other, &self.provenance),
                None => is_transparent(self.kernel, &self.provenance, &body.stmts[at]),
            })
        });
        fields.sort_by_key(|field| field.offset);
        let ScalarAccess { base, offset, size, align, .. } = fields[0];
        let bytes = size * fields.len() as u64;
        let is_whole = fields.iter().zip((offset..).step_by(size as usize)).all(|(field, offset)| {
            (field.offset, field.size) == (offset, size) && field.is_joinable(self.kernel, &self.provenance)
        });
        let is_lane = |symbol| matches!(symbol, Symbol::Value(it) if self.kernel.def(it) == Def::Builtin(Builtin::ThreadIdx(Axis::X)));
        let is_dense = (self.evolution.polynomial(base).terms())
            .any(|(symbols, factor)| matches!(*symbols, [symbol] if is_lane(symbol)) && factor == bytes.into());
        let piece = WIDEST_ACCESS.min(1 << bytes.trailing_zeros());
        (can_wait
            && is_whole
            && is_dense
            && matches!(self.kernel.def(self.kernel.base_of(base)), Def::Param(_))
            && matches!(size, 4 | 8)
            && piece <= align
            && (2 * piece..=MAX_STRUCT).contains(&bytes))
        .then_some(StructStore { fields, last, piece })
    }
}

impl StructStore {
    fn size(&self) -> u64 {
        self.fields[0].size * self.fields.len() as u64
    }

    /// Builds `block { if !dense { the old stores; jump }; the coalesced stores; jump }`.
    fn write(&self, mut code: Emitter<'_>) -> Vec<Stmt> {
        let label = code.kernel.new_label();
        let done = Exit::Jump { label, args: Vec::new() };
        let is_scattered = self.is_scattered(&mut code);

        let mut plain = Emitter::new(code.kernel, code.at);
        for &ScalarAccess { address, value, align, .. } in &self.fields {
            plain
                .push(StmtKind::Effect { effect: Effect::Store { address, value, align: align as u32 }, result: None });
        }
        let plain = Body { stmts: plain.stmts, exit: done.clone() };
        let mut inside = Emitter::new(code.kernel, code.at);
        inside.push(StmtKind::If { cond: is_scattered, body: plain });
        // The barriers order a lane's other accesses to its struct with the stores that other lanes make for it.
        inside.push(StmtKind::Effect { effect: Effect::WarpBarrier, result: None });
        if self.size().is_multiple_of(2 * self.piece) {
            self.store_in_pairs(&mut inside);
        } else {
            self.store_transposed(&mut inside);
        }
        inside.push(StmtKind::Effect { effect: Effect::WarpBarrier, result: None });
        let body = Body { stmts: inside.stmts, exit: done };
        code.push(StmtKind::Block { label, body });
        code.stmts
    }

    /// Tests whether a lane is missing, or has a struct that does not follow that of the lane before it.
    fn is_scattered(&self, code: &mut Emitter<'_>) -> Value {
        let lane = code.kernel.builtin(Builtin::Lane);
        let mut start = scaled(code, lane, self.size().wrapping_neg());
        let mut pointer = self.fields[0].base;
        while let Def::Op(Op::Offset { base, index, stride }) = code.kernel.def(pointer) {
            let bytes = scaled(code, index, stride);
            (start, pointer) = (code.op(Op::Binary(Add(Wraps), start, bytes)), base);
        }
        let first_lane = code.kernel.constant(Const::u32(0));
        let firsts = shuffle(code, start, first_lane);
        let agrees = code.op(Op::Compare(Compare::Eq, start, if planted(Fault::AnyStructs) { start } else { firsts }));
        let votes = effect(code, Effect::Ballot(agrees), Scalar::U64);
        let (count, size) = (code.op(Op::Unary(Unary::CountOnes, votes)), code.kernel.builtin(Builtin::WarpSize));
        let count = code.op(Op::Convert(Scalar::U32, count));
        code.op(Op::Compare(Compare::Ne, count, size))
    }

    /// Number the pieces of 32 structs in the order of their addresses, and let a struct have `count`. Lane `l` holds the
    /// pieces `l * count + j`, and lane `t` is to store the pieces `t + 32 * s`.
    fn store_transposed(&self, code: &mut Emitter<'_>) {
        let ScalarAccess { base, size, .. } = self.fields[0];
        let (count, per_piece) = ((self.size() / self.piece) as u32, (self.piece / size) as usize);
        let lane = code.kernel.builtin(Builtin::Lane);
        let (own, first) = (code.with_number(And, lane, LANES - 1), code.with_number(And, lane, !(LANES - 1)));

        // Since `count` is odd, each lane wants piece `j` of exactly one lane, which is `(t - j) / count` modulo 32.
        let inverse = (1..LANES).find(|inverse| inverse * count % LANES == 1).expect("an odd number has an inverse");
        let (quotient, mut words) = (code.with_number(Mul(Wraps), own, inverse), Vec::new());
        for (piece, j) in self.fields.chunks(per_piece).zip(0..) {
            let source = code.with_number(Sub(Wraps), quotient, j * inverse);
            let source = code.with_number(And, source, LANES - 1);
            let source = code.op(Op::Binary(Or, source, first));
            for field in piece {
                let word = bits_of(code, field);
                words.push(shuffle(code, word, source));
            }
        }

        // Store `s` takes the piece that came as `j = (t + 32 * s) % count`. A rotation by `t % count` makes that constant.
        let (turn, zero) = (code.with_number(Rem, own, count), code.kernel.constant(Const::u32(0)));
        for step in (0..=(count - 1).ilog2()).map(|bit| 1 << bit) {
            let bit = code.with_number(And, turn, step);
            let cond = code.op(Op::Compare(Compare::Ne, bit, zero));
            let rotated = words.iter().cycle().skip(step as usize * per_piece).zip(&words);
            words = rotated.map(|(&then, &otherwise)| code.op(Op::Select { cond, then, otherwise })).collect();
        }

        let index = scaled(code, own, self.piece.wrapping_sub(self.size()));
        let base = code.op(Op::Offset { base, index, stride: 1 });
        for s in 0..count {
            let piece = words.chunks(per_piece).nth((LANES * s % count) as usize).expect("there are `count`");
            self.store_piece(code, base, u64::from(LANES * s) * self.piece, piece);
        }
    }

    /// Has an even lane store the first half of each sector of its own struct and of its neighbour's, and the odd lane
    /// the second halves.
    fn store_in_pairs(&self, code: &mut Emitter<'_>) {
        let (lane, zero) = (code.kernel.builtin(Builtin::Lane), code.kernel.constant(Const::u32(0)));
        let (parity, partner) = (code.with_number(And, lane, 1), code.with_number(Xor, lane, 1));
        let is_odd = code.op(Op::Compare(Compare::Ne, parity, zero));
        let index = scaled(code, parity, self.piece.wrapping_sub(self.size()));
        let base = code.op(Op::Offset { base: self.fields[0].base, index, stride: 1 });
        let per_piece = (self.piece / self.fields[0].size) as usize;
        for (sector, start) in self.fields.chunks(2 * per_piece).zip((0..).step_by(2 * self.piece as usize)) {
            let (mut of_even, mut of_odd) = (Vec::new(), Vec::new());
            for (first, second) in sector.iter().zip(&sector[per_piece..]) {
                let (first, second) = (bits_of(code, first), bits_of(code, second));
                let sent = code.op(Op::Select { cond: is_odd, then: first, otherwise: second });
                let received = shuffle(code, sent, partner);
                of_even.push(code.op(Op::Select { cond: is_odd, then: received, otherwise: first }));
                of_odd.push(code.op(Op::Select { cond: is_odd, then: second, otherwise: received }));
            }
            self.store_piece(code, base, start, &of_even);
            self.store_piece(code, base, start + self.size(), &of_odd);
        }
    }

    /// Stores one piece, `distance` bytes after where a struct at `base` would have its first.
    fn store_piece(&self, code: &mut Emitter<'_>, base: Value, distance: u64, words: &[Value]) {
        let ScalarAccess { offset, size, .. } = self.fields[0];
        for (&value, within) in words.iter().zip((0..).step_by(size as usize)) {
            let index = code.kernel.constant(Const::new(Scalar::I64, (offset + (distance + within) as i64) as u128));
            let address = code.op(Op::Offset { base, index, stride: 1 });
            let align = 1 << (within | self.piece).trailing_zeros();
            code.push(StmtKind::Effect { effect: Effect::Store { address, value, align }, result: None });
        }
    }
}

fn bits_of(code: &mut Emitter<'_>, field: &ScalarAccess) -> Value {
    code.op(Op::Bitcast(if field.size == 4 { Scalar::U32 } else { Scalar::U64 }, field.value))
}

/// Multiplies an integer by `factor`, as an `i64` that may wrap.
fn scaled(code: &mut Emitter<'_>, value: Value, factor: u64) -> Value {
    let (wide, factor) = (code.op(Op::Convert(Scalar::I64, value)), Const::new(Scalar::I64, factor.into()));
    let factor = code.kernel.constant(factor);
    code.op(Op::Binary(Mul(Wraps), wide, factor))
}

fn shuffle(code: &mut Emitter<'_>, value: Value, lane: Value) -> Value {
    effect(code, Effect::Shuffle { mode: Shuffle::Index, value, lane }, code.kernel.ty(value))
}

fn effect(code: &mut Emitter<'_>, effect: Effect, ty: Scalar) -> Value {
    let result = code.kernel.values.alloc(ValueData { ty, def: Def::Effect });
    code.push(StmtKind::Effect { effect, result: Some(result) });
    result
}
