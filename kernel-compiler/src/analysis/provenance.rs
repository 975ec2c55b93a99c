//! Which buffers and memories each pointer may point into.
//!
//! It follows pointers through local memory too, and so relies on their being loaded and stored as pointers.

use la_arena::ArenaMap;

use crate::ir::*;

#[derive(Debug)]
pub struct Provenance {
    pointers: ArenaMap<Value, Origins>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origins {
    /// The possible origins, sorted and each listed once. Null, which is never accessed, has none.
    Known(Vec<Origin>),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Origin {
    Buffer(ParamId),
    Memory(MemoryId),
}

static NULL: Origins = Origins::Known(Vec::new());

impl Provenance {
    pub fn of(kernel: &Kernel) -> Self {
        let mut solver = Solver { kernel, result: Self { pointers: ArenaMap::new() }, stored: ArenaMap::new() };
        for (value, data) in kernel.values.iter().filter(|(_, data)| data.ty == Scalar::Ptr) {
            match data.def {
                Def::Param(param) => solver.add(value, &Origins::Known(vec![Origin::Buffer(param)])),
                Def::Base(memory) => solver.add(value, &Origins::Known(vec![Origin::Memory(memory)])),
                Def::Const(_) | Def::Builtin(_) | Def::Op(_) | Def::Effect | Def::Label(_) => false,
            };
        }
        let flows = kernel.pointer_flows();
        while flows.iter().filter(|&&flow| solver.apply(flow)).count() > 0 {}
        solver.result
    }

    pub fn origins(&self, pointer: Value) -> &Origins {
        self.pointers.get(pointer).unwrap_or(&NULL)
    }
}

impl Origins {
    /// Gives the origin, if there is exactly one.
    pub fn single(&self) -> Option<Origin> {
        match self {
            Origins::Known(origins) if origins.len() == 1 => Some(origins[0]),
            Origins::Known(_) | Origins::Unknown => None,
        }
    }

    /// Whether the origins are known, and every one passes `test`.
    pub fn all(&self, test: impl FnMut(Origin) -> bool) -> bool {
        matches!(self, Origins::Known(origins) if origins.iter().copied().all(test))
    }

    /// Adds the `other` origins, and tells whether any was new.
    fn include(&mut self, other: &Origins) -> bool {
        match (&mut *self, other) {
            (Origins::Unknown, _) => false,
            (_, Origins::Unknown) => {
                *self = Origins::Unknown;
                true
            }
            (Origins::Known(mine), Origins::Known(theirs)) => {
                let before = mine.len();
                for origin in theirs {
                    if let Err(place) = mine.binary_search(origin) {
                        mine.insert(place, *origin);
                    }
                }
                mine.len() > before
            }
        }
    }
}

impl Origin {
    /// Whether nothing writes this buffer or memory while the kernel runs.
    pub fn is_read_only(self, kernel: &Kernel) -> bool {
        match self {
            Origin::Buffer(param) => {
                matches!(kernel.params[param].kind, ParamKind::Buffer { access: Access::Read, .. })
            }
            Origin::Memory(memory) => matches!(kernel.memories[memory].space, Space::Constant(_)),
        }
    }

    /// Gives the memory, if it is a local one, of which each thread has its own.
    pub fn as_local(self, kernel: &Kernel) -> Option<MemoryId> {
        match self {
            Origin::Memory(memory) if kernel.memories[memory].space == Space::Local => Some(memory),
            Origin::Memory(_) | Origin::Buffer(_) => None,
        }
    }
}

struct Solver<'a> {
    kernel: &'a Kernel,
    result: Provenance,
    /// The pointers that each memory may hold.
    stored: ArenaMap<MemoryId, Origins>,
}

impl Solver<'_> {
    /// Moves origins along one flow, and tells whether any was new.
    fn apply(&mut self, flow: PointerFlow) -> bool {
        match flow {
            PointerFlow::Copy { from, to } => self.add(to, &self.result.origins(from).clone()),
            PointerFlow::Load { address, to } => {
                let mut loaded = NULL.clone();
                let is_local = self.result.origins(address).all(|origin| {
                    let Some(memory) = origin.as_local(self.kernel) else { return false };
                    loaded.include(self.stored.get(memory).unwrap_or(&NULL));
                    true
                });
                self.add(to, if is_local { &loaded } else { &Origins::Unknown })
            }
            PointerFlow::Store { address, from } => {
                let targets: Vec<_> = match self.result.origins(address) {
                    Origins::Known(origins) => origins.iter().filter_map(|to| to.as_local(self.kernel)).collect(),
                    Origins::Unknown => self.kernel.memories.iter().map(|(memory, _)| memory).collect(),
                };
                let mut learnt = false;
                for memory in targets {
                    learnt |= self.stored.entry(memory).or_insert(NULL.clone()).include(self.result.origins(from));
                }
                learnt
            }
        }
    }

    fn add(&mut self, pointer: Value, origins: &Origins) -> bool {
        self.result.pointers.entry(pointer).or_insert(NULL.clone()).include(origins)
    }
}
