//! Finds the loads, or the stores, that one aligned access of up to 16 bytes can stand for.

use std::collections::BTreeMap;

use super::provenance::{Origin, Origins, Provenance};
use crate::ir::*;

/// The size of the widest vectorised access, in bytes.
pub(crate) const WIDEST_ACCESS: u64 = 16;

/// A load or a store of a number or a `bool`, in a buffer or in shared memory.
#[derive(Clone, Copy)]
pub(crate) struct ScalarAccess {
    /// The statement's position in its body.
    pub(crate) position: usize,
    pub(crate) kind: Access,
    pub(crate) address: Value,
    /// The address without its last step, if that is constant.
    pub(crate) base: Value,
    /// The distance from `base` to `address`, in bytes.
    pub(crate) offset: i64,
    pub(crate) align: u64,
    /// The value that is loaded or stored.
    pub(crate) value: Value,
    pub(crate) size: u64,
}

/// Several accesses within `width` bytes that are aligned to their size.
pub(crate) struct VectorAccess {
    /// The first byte's distance from the members' base.
    pub(crate) start: i64,
    pub(crate) width: u64,
    /// The accesses, in the order of the text.
    pub(crate) members: Vec<ScalarAccess>,
}

impl ScalarAccess {
    /// Describes any load or store.
    pub(crate) fn of(kernel: &Kernel, position: usize, stmt: &Stmt) -> Option<Self> {
        let (kind, address, align, value) = match stmt.kind {
            StmtKind::Effect { effect: Effect::Load { address, align }, result } => {
                (Access::Read, address, align, result?)
            }
            StmtKind::Effect { effect: Effect::Store { address, value, align }, .. } => {
                (Access::Write, address, align, value)
            }
            _ => return None,
        };
        let (base, offset) = match kernel.def(address) {
            Def::Op(Op::Offset { base, index, stride })
                if let Some(bytes) = kernel.constant_bytes(index, stride).and_then(|it| i32::try_from(it).ok()) =>
            {
                (base, bytes.into())
            }
            _ => (address, 0),
        };
        Some(Self { position, kind, address, base, offset, align: align.into(), value, size: kernel.ty(value).size() })
    }

    /// Whether the access could be part of a vector. Local memory and tables are left for LLVM to dissolve.
    pub(crate) fn is_joinable(&self, kernel: &Kernel, provenance: &Provenance) -> bool {
        kernel.ty(self.value) != Scalar::Ptr
            && provenance.origins(self.address).all(|origin| is_buffer_or_shared(kernel, origin))
    }

    /// Whether the two accesses may have a byte in common.
    pub(crate) fn may_overlap(&self, other: &Self, provenance: &Provenance) -> bool {
        if self.base == other.base {
            return self.offset < other.end() && other.offset < self.end();
        }
        let Origins::Known(theirs) = provenance.origins(other.address) else { return true };
        !provenance.origins(self.address).all(|origin| !theirs.contains(&origin))
    }

    fn end(&self) -> i64 {
        self.offset + self.size as i64
    }
}

pub(crate) fn is_buffer_or_shared(kernel: &Kernel, origin: Origin) -> bool {
    match origin {
        Origin::Buffer(_) => true,
        Origin::Memory(memory) => matches!(kernel.memories[memory].space, Space::Shared | Space::DynamicShared),
    }
}

/// Whether any access to a buffer or to shared memory can move past a statement: an operation, or a block that always
/// comes to its end and touches only read-only and local memory.
pub(crate) fn is_transparent(kernel: &Kernel, provenance: &Provenance, stmt: &Stmt) -> bool {
    let is_private = |origin: Origin| origin.is_read_only(kernel) || origin.as_local(kernel).is_some();
    let is_harmless = |effect| match effect {
        Effect::Load { address, .. } | Effect::Store { address, .. } => provenance.origins(address).all(is_private),
        _ => false,
    };
    match &stmt.kind {
        StmtKind::Let(_) => true,
        StmtKind::Block { label, body } => {
            !body.any_effect(|effect| !is_harmless(effect)) && !body.can_panic() && body.is_left_only_by(*label)
        }
        StmtKind::Effect { .. } | StmtKind::If { .. } => false,
    }
}

/// Finds the vectors among `stmts` whose loads can all be made at the first one, or whose stores at the last one.
pub(crate) fn in_place(kernel: &Kernel, provenance: &Provenance, stmts: &[Stmt]) -> Vec<VectorAccess> {
    let (mut loads, mut stores, mut vectors) = (Vec::<ScalarAccess>::new(), Vec::<ScalarAccess>::new(), Vec::new());
    for (position, stmt) in stmts.iter().enumerate().filter(|(_, stmt)| !is_transparent(kernel, provenance, stmt)) {
        let access = ScalarAccess::of(kernel, position, stmt);
        let is_next_store = |new: ScalarAccess| {
            new.kind == Access::Write
                && stores.iter().all(|old| old.base == new.base && !old.may_overlap(&new, provenance))
        };
        if !access.is_some_and(is_next_store) {
            vectors.extend(pack(kernel, provenance, std::mem::take(&mut stores)));
        }
        // A later load from the same base could overlap this store, so only the origins can tell them apart.
        let is_ended = |load: &mut ScalarAccess| match access {
            Some(store @ ScalarAccess { kind: Access::Write, .. }) => {
                load.base == store.base || load.may_overlap(&store, provenance)
            }
            Some(_) => false,
            None => true,
        };
        vectors.extend(pack(kernel, provenance, loads.extract_if(.., is_ended).collect()));
        if let Some(access) = access.filter(|access| access.is_joinable(kernel, provenance)) {
            if access.kind == Access::Read { &mut loads } else { &mut stores }.push(access);
        }
    }
    vectors.extend([loads, stores].into_iter().flat_map(|accesses| pack(kernel, provenance, accesses)));
    vectors
}

/// Packs accesses of one kind into vectors, the widest first, as if nothing stood between them.
pub(crate) fn pack(kernel: &Kernel, provenance: &Provenance, accesses: Vec<ScalarAccess>) -> Vec<VectorAccess> {
    let mut by_base = BTreeMap::<_, Vec<_>>::new();
    accesses.into_iter().for_each(|access| by_base.entry(access.base).or_default().push(access));
    let mut vectors = Vec::new();
    for mut rest in by_base.into_values().filter(|accesses| accesses.len() > 1) {
        let anchor = *rest.iter().max_by_key(|access| access.align).expect("there are several");
        let span = rest.iter().fold(anchor.offset..anchor.end(), |span, access| {
            span.start.min(access.offset)..span.end.max(access.end())
        });
        for width in [WIDEST_ACCESS, 8, 4, 2].into_iter().filter(|&width| width <= anchor.align) {
            let mut windows = BTreeMap::<_, Vec<_>>::new();
            for access in std::mem::take(&mut rest) {
                let start = access.offset - (access.offset - anchor.offset).rem_euclid(width as i64);
                windows.entry(start).or_default().push(access);
            }
            for (start, members) in windows {
                let vector = VectorAccess { start, width, members };
                let is_inside = || {
                    span.start <= start && start + width as i64 <= span.end
                        || holds_whole_windows(kernel, provenance.origins(anchor.address), width)
                };
                if vector.has_both_halves() && (vector.is_full() || anchor.kind == Access::Read && is_inside()) {
                    vectors.push(vector);
                } else {
                    rest.extend(vector.members);
                }
            }
        }
    }
    vectors
}

/// Whether the memory starts and ends at a multiple of `width` if any address in it is known to be one. A load may then
/// read a whole window for a part of it.
fn holds_whole_windows(kernel: &Kernel, origins: &Origins, width: u64) -> bool {
    origins.all(|origin| {
        let start = match origin {
            Origin::Buffer(param) => Def::Param(param),
            Origin::Memory(memory) => Def::Base(memory),
        };
        let mut contents = kernel.contents.iter().filter(|it| kernel.def(it.start) == start).peekable();
        contents.peek().is_some() && contents.all(|it| it.element_size.is_multiple_of(width))
    })
}

impl VectorAccess {
    /// Gives a bit for each byte of the window that a member covers.
    fn covered(&self) -> u32 {
        self.members.iter().fold(0, |bytes, it| bytes | ((1 << it.size) - 1) << (it.offset - self.start))
    }

    fn is_full(&self) -> bool {
        self.covered() == (1 << self.width) - 1
    }

    /// Whether a narrower access would not do.
    fn has_both_halves(&self) -> bool {
        let half = self.width / 2;
        self.members.iter().all(|member| member.size <= half)
            && self.covered() >> half != 0
            && self.covered() & ((1 << half) - 1) != 0
    }
}
