//! A kernel's parameters, and the local memories that need not exist because they would only repeat some of them.
//!
//! An argument that is indexed at run time is read where the launch put it. Otherwise every thread would first make its
//! own copy, which ptxas may even turn into a comparison for each element at each access.

use std::{cmp::Reverse, ops::Range};

use la_arena::ArenaMap;

use super::memory::stored_type;
use crate::{
    analysis::{
        lookup_tables::{Table, Tables},
        provenance::{Origin, Origins, Provenance},
    },
    back::llvm::{
        target::{Region, Target},
        text::{Function, Operand},
    },
    ir::*,
};

/// The alignment of a launch's bytes, which suits any scalar.
const MAX_ALIGN: u64 = 16;

#[derive(Default)]
pub(super) struct Params {
    /// Each parameter's value, with the type that memory would hold it as.
    pub(super) values: ArenaMap<ParamId, Operand>,
    /// The addresses of the memories that are a part of the parameters. Stores to them are left out.
    pub(super) memories: ArenaMap<MemoryId, Operand>,
}

impl Params {
    /// Adds the kernel's parameters to `f`, which is in its entry block.
    pub(super) fn declare(kernel: &Kernel, target: &dyn Target, f: &mut Function) -> Self {
        let (layout, mut params) = (kernel.param_layout(), Self::default());
        let groups = groups(kernel, &layout);
        let mut open: Option<(&Group, Operand)> = None;
        for (id, param) in kernel.params.iter() {
            let offset = layout.offsets[id];
            open = open.filter(|(group, _)| group.bytes.contains(&offset)).or_else(|| {
                let group = groups.iter().find(|group| group.bytes.start == offset)?;
                let base = target.add_bytes_param(f, group.bytes.end - offset, align_at(offset))?;
                params.memories.extend(group.copies.iter().map(|&(id, start)| (id, advance(f, base, start - offset))));
                Some((group, base))
            });
            let value = match (param.kind, open) {
                (ParamKind::Scalar(ty), Some((group, base))) => {
                    let address = advance(f, base, offset - group.bytes.start);
                    f.load(stored_type(ty, target), address, ty.size())
                }
                (ParamKind::Scalar(ty), None) => target.add_scalar_param(f, stored_type(ty, target)),
                (ParamKind::Buffer { align, access }, _) => {
                    // Only this gets it libNVVM's read-only loads. No thread writes it, so it is true.
                    let constant = if access == Access::Read && f.is_llvm7() { "noalias readonly" } else { "" };
                    f.add_param(target.pointer(Region::Global), format_args!("{constant} align {align}"))
                }
            };
            params.values.insert(id, value);
        }
        params
    }
}

/// Neighbouring scalars that are declared as one array of bytes.
struct Group {
    bytes: Range<u64>,
    /// Each memory that repeats some of them, and where those start.
    copies: Vec<(MemoryId, u64)>,
}

/// Finds the groups of parameters that local memories repeat. No two groups overlap.
fn groups(kernel: &Kernel, layout: &ParamLayout) -> Vec<Group> {
    let tables = Tables::of(kernel);
    let copies = tables.iter().filter_map(|(id, table)| Some((id, copied_bytes(kernel, layout, id, table)?)));
    let mut copies: Vec<_> = copies.collect();
    if !copies.is_empty() {
        let exposed = exposed_origins(kernel);
        copies.retain(|&(id, _)| !exposed.contains(&Origin::Memory(id)));
    }
    copies.sort_by_key(|(_, bytes)| Reverse(bytes.end - bytes.start));
    let mut groups: Vec<Group> = Vec::new();
    for (id, bytes) in copies {
        match groups.iter_mut().find(|group| group.bytes.start < bytes.end && bytes.start < group.bytes.end) {
            Some(group) => {
                let is_inside = group.bytes.start <= bytes.start && bytes.end <= group.bytes.end;
                if is_inside && u64::from(kernel.memories[id].align) <= align_at(group.bytes.start) {
                    group.copies.push((id, bytes.start));
                }
            }
            None => groups.push(Group { copies: vec![(id, bytes.start)], bytes }),
        }
    }
    groups
}

/// Lists the targets of the pointers that are stored or compared. LLVM's NVPTX back end crashes if a parameter's own
/// address reaches a comparison, or the `freeze` after a load.
fn exposed_origins(kernel: &Kernel) -> Vec<Origin> {
    let (provenance, mut pointers) = (Provenance::of(kernel), Vec::new());
    kernel.body.for_each_stmt(&mut |stmt| match stmt.kind {
        StmtKind::Effect { effect: Effect::Store { value, .. }, .. } => pointers.push(value),
        StmtKind::Let(value) if let Def::Op(Op::Compare(_, a, b)) = kernel.def(value) => pointers.extend([a, b]),
        _ => {}
    });
    let origins = pointers.into_iter().flat_map(|pointer| match provenance.origins(pointer) {
        Origins::Known(origins) => &origins[..],
        Origins::Unknown => &[],
    });
    origins.copied().collect()
}

/// The bytes of a launch that the whole memory repeats, if they are scalars in the same order and as well aligned.
fn copied_bytes(kernel: &Kernel, layout: &ParamLayout, id: MemoryId, table: &Table) -> Option<Range<u64>> {
    let Def::Param(first) = kernel.def(*table.get(&0)?) else { return None };
    let (start, mut size) = (layout.offsets[first], 0);
    let mut params = kernel.params.iter().skip(first.into_raw().into_u32() as usize);
    for (&offset, &value) in table {
        let (param, &Param { kind: ParamKind::Scalar(ty), .. }) = params.next()? else { return None };
        if kernel.def(value) != Def::Param(param) || layout.offsets[param] != start + offset {
            return None;
        }
        size = offset + ty.size();
    }
    let memory = &kernel.memories[id];
    let align = u64::from(memory.align);
    (size.next_multiple_of(align) == memory.size && align <= align_at(start)).then_some(start..start + size)
}

/// The alignment of this offset into a launch's bytes. A parameter declared with it lands there and no earlier.
fn align_at(offset: u64) -> u64 {
    1 << (offset | MAX_ALIGN).trailing_zeros()
}

fn advance(f: &mut Function, base: Operand, bytes: u64) -> Operand {
    f.compute(base.ty, format_args!("getelementptr i8, {base}, i64 {bytes}"))
}
