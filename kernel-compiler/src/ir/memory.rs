//! What a kernel is given, and the memory that it owns.

use std::sync::Arc;

use kernel_abi::ParamSlot;
pub use kernel_abi::Scratch;
use la_arena::{ArenaMap, Idx};

use super::{Kernel, Outline, Scalar, Value};
use crate::source::Loc;

pub type ParamId = Idx<Param>;

/// One scalar that the host passes. A struct is several, and a slice is a buffer followed by its `u64` length.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    /// The parameter's name, as the user would write it: `n`, `point.x`, `data.len()`.
    pub name: String,
    pub kind: ParamKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ParamKind {
    Scalar(Scalar),
    /// A pointer into global memory, aligned to `align` bytes. A writable buffer overlaps no other.
    Buffer {
        access: Access,
        align: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Nothing writes the buffer while the kernel runs.
    Read,
    /// Every thread of the launch may write the buffer.
    Write,
}

impl Param {
    pub fn ty(&self) -> Scalar {
        match self.kind {
            ParamKind::Scalar(ty) => ty,
            ParamKind::Buffer { .. } => Scalar::Ptr,
        }
    }
}

/// One axis of a tensor. A tensor's parameters are a buffer, each axis's length, and each axis's stride in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TensorAxis {
    pub len: ParamId,
    pub stride: ParamId,
    /// Whether this is the tensor's last axis, whose stride is usually 1.
    pub is_inner: bool,
}

/// A `#[shared]` parameter.
pub type SharedSlice = kernel_abi::SharedSlice<ParamId>;

/// The bytes that a launch passes, on every device: the address of its panic record, then each parameter at the next
/// multiple of its size.
#[derive(Clone, Debug)]
pub struct ParamLayout {
    pub offsets: ArenaMap<ParamId, u64>,
    /// The end of the last parameter.
    pub size: u64,
    /// The end of the user's last parameter, before any [`Scratch`].
    pub arguments_size: u64,
}

impl ParamLayout {
    /// The most bytes that a launch may pass: CUDA's limit before Volta and CUDA 12.1, and HIP's.
    pub const MAX_SIZE: u64 = 4096;
    /// The most bytes of parameters that the runtime holds without allocating.
    pub const INLINE_SIZE: u64 = 512;
}

impl Kernel {
    /// Whether `param` is the length of a slice or of an axis.
    pub fn is_length(&self, param: ParamId) -> bool {
        let before = param.into_raw().into_u32().checked_sub(1).map(|raw| ParamId::from_raw(raw.into()));
        before.is_some_and(|before| matches!(self.params[before].kind, ParamKind::Buffer { .. }))
            || self.axes.iter().any(|axis| axis.len == param)
            || self.shared_slices.iter().any(|slice| slice.len == param)
    }

    pub fn is_stride(&self, param: ParamId) -> bool {
        self.axes.iter().any(|axis| axis.stride == param)
    }

    pub fn scratch_param(&self, kind: Scratch) -> Option<ParamId> {
        self.scratch.iter().find(|it| it.0 == kind).map(|it| it.1)
    }

    /// Gives a parameter's type and offset, by which the runtime finds it. `layout` is this kernel's.
    pub fn param_slot(&self, layout: &ParamLayout, param: ParamId) -> ParamSlot {
        ParamSlot { ty: self.params[param].ty(), offset: layout.offsets[param] as usize }
    }

    pub fn param_layout(&self) -> ParamLayout {
        let size = Scalar::Ptr.size();
        let mut layout = ParamLayout { offsets: ArenaMap::new(), size, arguments_size: size };
        for (id, param) in self.params.iter() {
            let offset = layout.size.next_multiple_of(param.ty().size());
            layout.offsets.insert(id, offset);
            layout.size = offset + param.ty().size();
            if self.scratch.first().is_none_or(|&(_, first)| id < first) {
                layout.arguments_size = layout.size;
            }
        }
        layout
    }
}

/// What a buffer or a shared memory holds, for the sanitizer to bound it and to name places in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Contents {
    /// The buffer's parameter, or the memory's base.
    pub start: Value,
    pub element_size: u64,
    pub element: Outline,
    /// The length of each axis. A slice has no strides, and what `shared()` gives is a single element with no axis.
    pub lens: Vec<ParamId>,
    pub strides: Vec<ParamId>,
}

pub type MemoryId = Idx<Memory>;

/// Bytes that last as long as the thread, the block or the program. A memory whose base is unused takes no room.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    /// The name of the variable that it holds, if there is one.
    pub name: Arc<str>,
    pub at: Loc,
    pub space: Space,
    pub size: u64,
    pub align: u32,
}

impl Memory {
    /// The memory's size and alignment on a GPU: whole words, which small atomics work on, and aligned so that
    /// neighbouring accesses can merge into one of up to 16 bytes.
    pub fn footprint(&self) -> (u64, u32) {
        let size = self.size.max(1).checked_next_multiple_of(4).unwrap_or(u64::MAX);
        (size, self.align.max(1 << size.min(16).ilog2()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Each thread has its own copy, whose contents start unspecified.
    Local,
    /// Each block has its own copy, whose contents start unspecified.
    Shared,
    /// Shared memory whose size the launch decides. A kernel has at most one.
    DynamicShared,
    /// Read-only memory that holds these bytes.
    Constant(Arc<[u8]>),
}
