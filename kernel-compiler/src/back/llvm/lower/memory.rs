//! Memories, address spaces, and plain loads and stores.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Lowering, number_type};
use crate::{
    analysis::{
        provenance::{Origin, Origins, Provenance},
        uniformity::Uniformity,
    },
    back::llvm::{
        target::{Region, Target},
        text::{Function, Node, Operand, Type, escaped, identifier, list},
    },
    ir::*,
};

impl Lowering<'_> {
    pub(super) fn load(&mut self, address: Value, align: u32, result: Value) -> Operand {
        if let Some(part) = self.load_from_word(address, result) {
            return part;
        }
        let (pointer, ty) = (self.value(address), stored_type(self.kernel.ty(result), self.target));
        let loaded = self.load_as(ty, pointer, address, align);
        self.decode(loaded, result)
    }

    /// Loads through a `pointer` into the memory that `address` points into.
    pub(super) fn load_as(&mut self, ty: Type, pointer: Operand, address: Value, align: u32) -> Operand {
        let mut loaded = self.f.load(ty, pointer, align.into());
        if self.annotate_load(address) {
            loaded = self.f.freeze(loaded);
        }
        loaded
    }

    /// Annotates the last instruction, which loads from `address`, and tells whether its result must be frozen. To LLVM,
    /// a racing or unwritten value may differ at each use: in a bounds check and in the access after it.
    pub(super) fn annotate_load(&mut self, address: Value) -> bool {
        let is_read_only = self.provenance.origins(address).all(|origin| origin.is_read_only(self.kernel));
        if is_read_only {
            let nothing = self.f.node("");
            self.f.attach("invariant.load", nothing);
        } else {
            self.scopes.annotate(&mut self.f, self.provenance.origins(address));
        }
        !is_read_only
    }

    pub(super) fn store(&mut self, address: Value, value: Value, align: u32) {
        if let Some(Origin::Memory(memory)) = self.provenance.origins(address).single()
            && self.params.memories.contains_idx(memory)
        {
            return;
        }
        let (pointer, operand, ty) = (self.value(address), self.value(value), self.kernel.ty(value));
        let stored = match stored_type(ty, self.target) {
            byte if ty == Scalar::Bool => self.f.resize(operand, byte),
            stored => self.cast_pointer(operand, stored),
        };
        self.f.store(pointer, stored, align.into());
        self.annotate_store(address);
    }

    /// Annotates the last instruction, which stores to `address`.
    pub(super) fn annotate_store(&mut self, address: Value) {
        self.scopes.annotate(&mut self.f, self.provenance.origins(address));
    }

    /// Turns what memory or a parameter held into `value`.
    pub(super) fn decode(&mut self, stored: Operand, value: Value) -> Operand {
        match self.type_of(value) {
            Type::BOOL => self.f.compare("icmp ne", stored, stored.ty.constant(0u8)),
            ty => self.cast_pointer(stored, ty),
        }
    }

    /// Casts a pointer to another address space. A value that already has the type `to` is left alone.
    pub(super) fn cast_pointer(&mut self, pointer: Operand, to: Type) -> Operand {
        if pointer.ty == to {
            return pointer;
        }
        // LLVM casts only to and from the generic address space.
        let generic = self.f.cast("addrspacecast", pointer, self.target.pointer(Region::Any));
        self.f.cast("addrspacecast", generic, to)
    }

    pub(super) fn region(&self, pointer: Value) -> Region {
        let Origins::Known(origins) = self.provenance.origins(pointer) else { return Region::Any };
        let regions = origins.iter().map(|&origin| match origin {
            Origin::Buffer(_) => Region::Global,
            Origin::Memory(memory) => self.region_of(memory),
        });
        regions.reduce(|a, b| if a == b { a } else { Region::Any }).unwrap_or(Region::Any)
    }

    fn region_of(&self, memory: MemoryId) -> Region {
        match self.kernel.memories[memory].space {
            Space::Local => Region::Local,
            Space::Shared | Space::DynamicShared => Region::Shared,
            Space::Constant(_) if self.constants.contains(&memory) => Region::Constant,
            Space::Constant(_) => Region::Global,
        }
    }

    /// Allocates a memory, and gives its address.
    pub(super) fn allocate(&mut self, id: MemoryId) -> Operand {
        if let Some(&address) = self.params.memories.get(id) {
            return address;
        }
        let memory = &self.kernel.memories[id];
        let ty = self.target.pointer(self.region_of(id));
        let (size, align) = memory.footprint();
        let linkage = if memory.space == Space::DynamicShared { "external" } else { "internal" };
        let (role, definition) = match &memory.space {
            Space::Local => return self.f.alloca(ty, size, align),
            Space::Shared => ("shared", format!("global [{size} x i8] undef")),
            Space::DynamicShared => ("shared", "global [0 x i8]".to_owned()),
            Space::Constant(bytes) => {
                let padded = bytes.iter().chain(std::iter::repeat(&0)).take(size as usize);
                let escaped = escaped(padded.copied());
                ("constant", format!("constant [{size} x i8] c\"{escaped}\""))
            }
        };
        let name = identifier(&memory.name, format_args!("{role}{}", id.into_raw().into_u32()));
        self.f.add_item(format!("@{name} = {linkage} addrspace({}) {definition}, align {align}", ty.address_space()));
        self.f.global(ty, &name, if memory.space == Space::DynamicShared { 0 } else { size })
    }
}

/// The type that holds a scalar in memory and in parameters.
pub(super) fn stored_type(ty: Scalar, target: &dyn Target) -> Type {
    match ty {
        Scalar::Bool => Type::I8,
        Scalar::Ptr => target.pointer(Region::Any),
        _ => number_type(ty),
    }
}

/// CUDA's limit on a module's constant memory.
const MAX_CONSTANT: u64 = 64 << 10;

/// The constants whose readers all read the same place at once, as many as fit.
pub(super) fn in_constant_memory(kernel: &Kernel, provenance: &Provenance) -> FxHashSet<MemoryId> {
    let is_constant = |(id, memory): (_, &Memory)| matches!(memory.space, Space::Constant(_)).then_some(id);
    let mut constants: Vec<_> = kernel.memories.iter().filter_map(is_constant).collect();
    let used = kernel.used_values();
    constants.retain(|&id| used.iter().any(|(value, ())| kernel.def(value) == Def::Base(id)));
    if constants.is_empty() {
        return FxHashSet::default();
    }
    let uniformity = Uniformity::of(kernel);
    for (pointer, ()) in used.iter() {
        if let Origins::Known(origins) = provenance.origins(pointer)
            && (origins.len() > 1 || !uniformity.is_uniform(pointer))
        {
            constants.retain(|&id| !origins.contains(&Origin::Memory(id)));
        }
    }
    let mut end = 0u64;
    let fits = |&id: &MemoryId| {
        let (size, align) = kernel.memories[id].footprint();
        end += size + u64::from(align);
        end <= MAX_CONSTANT
    };
    constants.into_iter().take_while(fits).collect()
}

/// Tells LLVM that writable buffers do not overlap. `noalias` would also say that no other thread writes them.
pub(super) struct AliasScopes {
    scopes: Vec<(Origin, Node)>,
    /// The scopes that an access is in and those that it is outside, for each list of origins.
    lists: FxHashMap<Vec<Origin>, [Node; 2]>,
}

impl AliasScopes {
    pub(super) fn new(kernel: &Kernel, f: &mut Function) -> Self {
        let domain = f.distinct_node(None);
        let writable = kernel
            .params
            .iter()
            .filter(|(_, param)| matches!(param.kind, ParamKind::Buffer { access: Access::Write, .. }));
        let scopes = writable.map(|(param, _)| (Origin::Buffer(param), f.distinct_node(Some(domain)))).collect();
        Self { scopes, lists: FxHashMap::default() }
    }

    /// Annotates the last instruction, which is an access through a pointer with these origins.
    fn annotate(&mut self, f: &mut Function, origins: &Origins) {
        let Origins::Known(origins) = origins else { return };
        // An origin without a scope could be shared by two accesses whose scopes differ.
        let has_scope = |origin| self.scopes.iter().any(|(scoped, _)| scoped == origin);
        if self.scopes.len() < 2 || origins.is_empty() || !origins.iter().all(has_scope) {
            return;
        }
        let [inside, outside] = *self.lists.entry(origins.clone()).or_insert_with(|| {
            [true, false].map(|inside| {
                let scopes = self.scopes.iter().filter(|(origin, _)| origins.contains(origin) == inside);
                f.node(list(scopes.map(|(_, scope)| scope)))
            })
        });
        f.attach("alias.scope", inside);
        f.attach("noalias", outside);
    }
}
