//! Writes neighbouring loads or stores as one vector access.
//!
//! LLVM joins scalar accesses only at the end of its pipeline. By then it may have moved some of them elsewhere: a load
//! to the branch that uses it, or a store to the common end of two paths.

use rustc_hash::FxHashMap;

use super::{Lowering, memory::stored_type};
use crate::{
    analysis::vector_accesses::{self, ScalarAccess, VectorAccess},
    back::llvm::text::{Operand, Type},
    ir::*,
};

/// What takes the place of a load or a store that is part of a vector.
pub(super) enum Joined {
    /// The whole vector is accessed here.
    Here(VectorAccess),
    Elsewhere,
}

impl Lowering<'_> {
    /// Finds the accesses of a body that are parts of vectors, by their positions.
    pub(super) fn joined_accesses(&self, body: &Body) -> FxHashMap<usize, Joined> {
        let mut joined = FxHashMap::default();
        for vector in vector_accesses::in_place(self.kernel, &self.provenance, &body.stmts) {
            if leader(&vector).kind == Access::Read
                && self.packing.splits_word(vector.members.iter().map(|member| (member.value, member.size)))
            {
                continue;
            }
            joined.extend(vector.members.iter().map(|member| (member.position, Joined::Elsewhere)));
            joined.insert(leader(&vector).position, Joined::Here(vector));
        }
        joined
    }

    pub(super) fn vector_access(&mut self, vector: &VectorAccess) {
        let &ScalarAccess { kind, address, offset, .. } = leader(vector);
        let (pointer, back) = (self.value(address), Type::I64.constant((vector.start - offset) as u64));
        let pointer = self.f.offset(pointer, back, 1);
        // Each member is aligned to its size, so it lies in one lane.
        let lane_size = vector.members.iter().map(|member| member.size).max().expect("a vector has members");
        let has_words = kind == Access::Read && vector.members.iter().any(|it| self.packing.is_part(it.value));
        let lane_size = if has_words { lane_size.max(4) } else { lane_size };
        let (lane, count) = (Type::Int(8 * lane_size as u32), (vector.width / lane_size) as usize);
        let place = |member: &ScalarAccess| {
            let byte = (member.offset - vector.start) as u64;
            ((byte / lane_size) as usize, lane.constant(8 * (byte % lane_size)))
        };

        if kind == Access::Write {
            let mut lanes: Vec<Option<Operand>> = vec![None; count];
            for member in &vector.members {
                let ((index, shift), value) = (place(member), self.value(member.value));
                let mut bits = self.f.bits_of(value);
                bits = self.f.resize(bits, lane);
                if member.size < lane_size {
                    bits = self.f.binary("shl", bits, shift);
                }
                lanes[index] = Some(lanes[index].map_or(bits, |others| self.f.binary("or", others, bits)));
            }
            self.f.store_vector(pointer, &Vec::from_iter(lanes.into_iter().map(|it| it.expect("a store has no gap"))));
            return self.annotate_store(address);
        }
        let mut loaded = self.f.load_vector(lane, count, pointer);
        let may_race = self.annotate_load(address);
        // Freezing also keeps LLVM from taking the load apart, which would lose its annotations.
        let is_frozen = self.f.freeze_vector(&mut loaded);
        for member in &vector.members {
            let (index, shift) = place(member);
            let mut bits = self.f.extract_lane(loaded, index);
            if may_race && !is_frozen {
                bits = self.f.freeze(bits);
            }
            if self.packing.is_part(member.value) {
                let word_start = (member.offset - vector.start) as u64 % lane_size / 4 * 4;
                let shifted = self.f.binary("lshr", bits, lane.constant(8 * word_start));
                let word = self.f.resize(shifted, Type::I32);
                let part = self.take_part(member.value, |_, _| word).expect("it is a part");
                self.values.insert(member.value, part);
                continue;
            }
            if member.size < lane_size {
                bits = self.f.binary("lshr", bits, shift);
                bits = self.f.resize(bits, Type::Int(8 * member.size as u32));
            }
            let stored = self.f.cast("bitcast", bits, stored_type(self.kernel.ty(member.value), self.target));
            let decoded = self.decode(stored, member.value);
            self.values.insert(member.value, decoded);
        }
    }
}

/// Gives the member at which the whole vector is accessed: the first load, or the last store.
fn leader(vector: &VectorAccess) -> &ScalarAccess {
    let first = &vector.members[0];
    if first.kind == Access::Read { first } else { &vector.members[vector.members.len() - 1] }
}
