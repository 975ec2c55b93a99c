//! The memory that evaluating a constant leaves behind, for a constant that points into it.

use std::{collections::BTreeMap, sync::Arc};

use la_arena::ArenaMap;

use super::{CONST_STEPS, Machine, Region, Run, Stop, locate};
use crate::ir::{Access, Const, Def, Kernel, Scalar};

/// A constant's value, and every allocation that it may point to.
#[derive(Debug)]
pub struct Image {
    pub allocations: Vec<Allocation>,
}

#[derive(Debug)]
pub struct Allocation {
    pub bytes: Arc<[u8]>,
    pub align: u32,
    /// The offset and the type of each scalar that was stored in the allocation.
    pub scalars: Vec<(u64, Scalar)>,
}

impl Image {
    /// The position of the allocation that holds the value itself.
    pub const RESULT: usize = 0;

    /// Runs a kernel as [`run_const`](super::run_const) does, but keeps all its memory.
    pub fn of(kernel: &Kernel, size: u64, align: u32) -> Result<Self, Stop> {
        let mut machine = Machine::new(CONST_STEPS);
        let params = &[machine.add_buffer(Region::new(vec![0; size as usize], Access::Write))];
        let (values, stores, at) = (ArenaMap::new(), Some(BTreeMap::new()), kernel.at);
        let mut run = Run {
            machine: &mut machine,
            kernel,
            params,
            place: None,
            values,
            steps_left: CONST_STEPS,
            at,
            stores,
            lane: None,
        };
        run.body(&kernel.body)?;

        let Run { values, stores, .. } = run;
        let allocation = |region: Region| Allocation { bytes: region.bytes.into(), align, scalars: Vec::new() };
        let mut allocations: Vec<_> = machine.regions.into_iter().map(allocation).collect();
        for (value, address) in values.iter() {
            if let Def::Base(memory) = kernel.def(value) {
                allocations[locate(address.bits() as u64).0].align = kernel.memories[memory].align;
            }
        }
        for ((address, _), ty) in stores.into_iter().flatten() {
            let (position, offset) = locate(address);
            allocations[position].scalars.push((offset, ty));
        }
        Ok(Self { allocations })
    }

    /// The image of a value without pointers.
    pub fn of_bytes(bytes: Arc<[u8]>, align: u32) -> Self {
        Self { allocations: vec![Allocation { bytes, align, scalars: Vec::new() }] }
    }

    /// Finds the position of the allocation that a scalar points into, and the offset there.
    pub fn target(&self, scalar: Const) -> Option<(usize, u64)> {
        let (position, offset) = locate(scalar.bits() as u64);
        (scalar.ty() == Scalar::Ptr && position < self.allocations.len()).then_some((position, offset))
    }
}
