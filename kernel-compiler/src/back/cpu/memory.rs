//! Gives a place to each memory that a kernel uses.

use kernel_abi::artifact::Footprint;

use super::Scope;
use crate::ir::{Memory, Space};

#[derive(Default)]
pub(super) struct Memories {
    pub(super) shared: Frame,
    pub(super) local: Frame,
    /// A static for each constant.
    pub(super) constants: String,
    constant_count: usize,
}

impl Memories {
    /// Places a memory, and gives the expression for its address.
    pub(super) fn place(&mut self, memory: &Memory) -> (Scope, String) {
        match &memory.space {
            Space::Local => (Scope::Thread, format!("offset(t.locals, 1, {})", self.local.add(memory))),
            Space::Shared => (Scope::Block, format!("offset(b.shared, 1, {})", self.shared.add(memory))),
            Space::DynamicShared => (Scope::Block, "b.dynamic_shared".to_owned()),
            Space::Constant(bytes) => {
                let n = self.constant_count;
                self.constant_count += 1;
                emit!(self.constants, "#[repr(C, align({}))] struct Bytes{n}([u8; {}]);", memory.align, bytes.len());
                emit!(self.constants, "static BYTES{n}: Bytes{n} = Bytes{n}(*b\"{}\");", bytes.escape_ascii());
                (Scope::Block, format!("BYTES{n}.0.as_ptr().cast_mut()"))
            }
        }
    }
}

/// Memories that lie side by side.
#[derive(Default)]
pub(super) struct Frame {
    size: u64,
    align: u32,
}

impl Frame {
    /// Adds a memory, and gives its offset. A total that overflows saturates, so that the launch is refused.
    fn add(&mut self, memory: &Memory) -> u64 {
        let offset = round_up(self.size, memory.align);
        self.size = offset.saturating_add(memory.size);
        self.align = self.align.max(memory.align);
        offset
    }

    pub(super) fn footprint(&self) -> Footprint {
        let align = self.align.max(1);
        Footprint { size: round_up(self.size, align) as usize, align: align as usize }
    }
}

fn round_up(size: u64, align: u32) -> u64 {
    size.checked_next_multiple_of(align.into()).unwrap_or(u64::MAX)
}
