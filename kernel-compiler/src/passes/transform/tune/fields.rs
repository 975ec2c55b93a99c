//! Makes an update in place load each field once and store each once, so that the struct can move whole.
//!
//! A field that was read and not changed is stored again, if that completes a vector or the struct. No other thread can
//! be writing it, since that would race with the read, and one that reads it sees the same bits. So this must run before
//! any pass that adds a load which the kernel might not have made.

use std::collections::BTreeMap;

use super::fault::{Fault, planted};
use crate::{
    analysis::{
        provenance::Provenance,
        vector_accesses::{ScalarAccess, WIDEST_ACCESS, is_transparent},
    },
    ir::*,
    passes::transform::{cleanup::clean_up, edit::Substitution},
};

/// The size of the largest struct that is completed as a whole, in bytes. If half of it changes, the rest is at most one
/// 32-byte sector, so nearly every sector would have been written anyway.
const MAX_STRUCT: u64 = 64;

/// Rewrites a kernel, and tells whether it has completed a struct or a vector.
pub(super) fn run(kernel: &mut Kernel) -> bool {
    let (provenance, mut root) = (Provenance::of(kernel), std::mem::take(&mut kernel.body));
    let (mut loads, mut has_completed) = (Substitution::default(), false);
    root.walk_mut(&mut |body| {
        let mut walk =
            Walk { kernel, provenance: &provenance, stmts: Vec::new(), known: Vec::new(), has_completed: false };
        for stmt in std::mem::take(&mut body.stmts) {
            walk.stmt(stmt, &mut loads);
        }
        walk.complete();
        body.stmts.extend(walk.stmts.into_iter().flatten());
        has_completed |= walk.has_completed;
    });
    kernel.body = root;
    if loads.apply(kernel) {
        clean_up(kernel);
    }
    has_completed
}

/// Follows what one body knows of memory.
struct Walk<'a> {
    kernel: &'a mut Kernel,
    provenance: &'a Provenance,
    /// The statements so far. One that has been removed is `None`.
    stmts: Vec<Option<Stmt>>,
    known: Vec<Field>,
    has_completed: bool,
}

/// The last access to some bytes, whose value they still hold.
struct Field {
    access: ScalarAccess,
    /// Whether the access is a store, and no branch or load has come that could see it.
    is_unseen: bool,
}

impl Walk<'_> {
    fn stmt(&mut self, stmt: Stmt, loads: &mut Substitution) {
        match ScalarAccess::of(self.kernel, self.stmts.len(), &stmt) {
            Some(access) => {
                let is_same = |old: &ScalarAccess| {
                    old.address == access.address && self.kernel.ty(old.value) == self.kernel.ty(access.value)
                };
                let earlier = self.known.iter().find(|field| is_same(&field.access));
                match (access.kind, earlier) {
                    (Access::Read, Some(field)) => return loads.insert(access.value, field.access.value),
                    (Access::Write, Some(field)) if field.is_unseen => self.stmts[field.access.position] = None,
                    _ => {}
                }
                self.note(access);
            }
            None if is_transparent(self.kernel, self.provenance, &stmt) => {}
            None => {
                self.complete();
                self.known.iter_mut().for_each(|field| field.is_unseen = false);
                // What follows an `If` has not run its body.
                self.known.retain(|_| matches!(stmt.kind, StmtKind::If { .. }));
            }
        }
        self.stmts.push(Some(stmt));
    }

    fn note(&mut self, access: ScalarAccess) {
        let is_store = access.kind == Access::Write;
        self.known.retain_mut(|field| {
            let overlaps = field.access.may_overlap(&access, self.provenance);
            field.is_unseen &= !overlaps;
            !(overlaps && is_store) || field.access.base != access.base && planted(Fault::StaleField)
        });
        if access.is_joinable(self.kernel, self.provenance) {
            self.known.push(Field { access, is_unseen: is_store });
        }
    }

    /// Stores the unchanged fields of each vector or struct of which at least half has just been stored.
    fn complete(&mut self) {
        let mut units = BTreeMap::<_, Vec<&Field>>::new();
        for field @ &Field { access: ScalarAccess { base, offset, .. }, .. } in &self.known {
            if let Def::Op(Op::Offset { stride, .. }) = self.kernel.def(base)
                && let Some(offset) = u64::try_from(offset).ok().filter(|offset| offset + field.access.size <= stride)
            {
                let size = if stride.is_multiple_of(WIDEST_ACCESS) { WIDEST_ACCESS } else { stride };
                units.entry((base, offset / size, size)).or_default().push(field);
            }
        }
        for ((.., size), mut fields) in units {
            fields.sort_by_key(|field| field.access.offset);
            let is_disjoint = fields.windows(2).all(|two| !two[0].access.may_overlap(&two[1].access, self.provenance));
            let (stored, read): (Vec<_>, Vec<_>) = fields.into_iter().partition(|field| field.is_unseen);
            let bytes = |fields: &[&Field]| fields.iter().map(|field| field.access.size).sum::<u64>();
            // A `bool` has lost the bits that it was loaded from.
            let is_exact = |field: &&Field| self.kernel.ty(field.access.value) != Scalar::Bool;
            if is_disjoint
                && size <= MAX_STRUCT
                && stored.len() > 1
                && bytes(&stored) + bytes(&read) == size
                && bytes(&stored) >= bytes(&read)
                && read.iter().all(is_exact)
            {
                for &Field { access: ScalarAccess { address, value, align, .. }, .. } in read {
                    let effect = Effect::Store { address, value, align: align as u32 };
                    let at = self.stmts[stored[0].access.position].as_ref().expect("it is the last store").at;
                    self.stmts.push(Some(self.kernel.new_stmt(StmtKind::Effect { effect, result: None }, at)));
                    self.has_completed = true;
                }
            }
        }
    }
}
