//! The sanitizer's memory regions, and its pointers into them.

use kernel_abi::{
    artifact::Footprint,
    program::{Home, Program, Sequence},
};
use rustc_hash::FxHashMap;

use super::{shadow::Shadow, vector_clock::VectorClock};
use crate::{
    Result,
    backend::{
        Job,
        cpu::{Scratch, pointer},
    },
    hardware::Address,
    lang::params::Params,
};

/// A pointer in the sanitizer: the number of its region, from 1, above an offset. So a pointer cannot stray into
/// another region.
pub(super) type Pointer = u64;

const OFFSET_BITS: u32 = 48;
/// The constant that is added to each offset, so that a pointer may lie before its region for a while.
const BIAS: u64 = 1 << (OFFSET_BITS - 1);

pub(super) fn start_of(region: usize) -> Pointer {
    (region as u64 + 1) << OFFSET_BITS | BIAS
}

/// Gives the index of a pointer's region, or `usize::MAX` for null.
#[inline]
pub(super) fn region_of(pointer: Pointer) -> usize {
    ((pointer >> OFFSET_BITS) as usize).wrapping_sub(1)
}

/// Moves a pointer. A pointer that would leave the range of offsets goes to the lowest offset, and so stays out of
/// bounds.
#[inline(always)]
pub(super) fn advance(pointer: Pointer, bytes: u64) -> Pointer {
    let moved = pointer.wrapping_add(bytes);
    if (moved ^ pointer) >> OFFSET_BITS == 0 { moved } else { pointer >> OFFSET_BITS << OFFSET_BITS }
}

/// The regions that belong to a launch, or to a block.
pub(super) struct Space {
    /// The memory of each of the program's regions, or `None` for a region of the other space.
    pub(super) areas: Vec<Option<Area>>,
    /// The clock that an acquiring read of each atomic gains.
    pub(super) released: FxHashMap<Pointer, VectorClock>,
}

pub(super) struct Area {
    /// The first byte on the host. The memory is valid for `size` bytes at each thread's multiple of `thread_stride`.
    pub(super) start: *mut u8,
    pub(super) size: usize,
    pub(super) thread_stride: usize,
    pub(super) is_writable: bool,
    /// The record of accesses, which is kept only where there could be a race or a read of unwritten memory.
    pub(super) shadow: Option<Shadow>,
    _owner: Option<Scratch>,
}

impl Space {
    /// # Safety
    /// The job's buffers are valid for their lengths while this lives, and the writable ones are its alone.
    pub(super) unsafe fn global(program: &Program, job: &Job) -> Self {
        let area = |start, size, is_writable, has_shadow: bool| {
            let shadow = has_shadow.then(|| Shadow::new(size));
            Some(Area { start, size, thread_stride: 0, is_writable, shadow, _owner: None })
        };
        let address = |at: &usize| pointer(job.params.get::<Address>(*at));
        let areas = program.regions.iter().map(|region| match &region.home {
            Home::Buffer { address_at, is_writable, contents } => {
                let has_shadow = *is_writable && region.has_plain_access;
                area(address(address_at), extent(contents, &job.params), *is_writable, has_shadow)
            }
            Home::Scratch { address_at, contents } => {
                area(address(address_at), extent(contents, &job.params), true, false)
            }
            Home::Constant(bytes) => area(bytes.as_ptr().cast_mut(), bytes.len(), false, false),
            Home::Shared { .. } | Home::DynamicShared(_) | Home::Local { .. } => None,
        });
        Self { areas: areas.collect(), released: FxHashMap::default() }
    }

    pub(super) fn of_block(program: &Program, job: &Job) -> Result<Self> {
        let area = |size: usize, copies: Option<usize>| {
            let owner = Scratch::new(Footprint { size, align: 1 }, copies.unwrap_or(1))?;
            let (thread_stride, shadow) = if copies.is_some() { (size, None) } else { (0, Some(Shadow::new(size))) };
            Ok(Some(Area { start: owner.start(), size, thread_stride, is_writable: true, shadow, _owner: Some(owner) }))
        };
        let areas = program.regions.iter().map(|region| match region.home {
            Home::Shared { size, .. } => area(size, None),
            Home::DynamicShared(_) => area(job.dynamic_shared, None),
            Home::Local { size, .. } => area(size, Some(job.shape.threads_per_block() as usize)),
            Home::Buffer { .. } | Home::Scratch { .. } | Home::Constant(_) => Ok(None),
        });
        Ok(Self { areas: areas.collect::<Result<_>>()?, released: FxHashMap::default() })
    }

    /// Clears the record of accesses, so that the next block can use this space.
    pub(super) fn forget(&mut self) {
        self.areas.iter_mut().flatten().filter_map(|area| area.shadow.as_mut()).for_each(Shadow::clear);
        self.released.clear();
    }

    /// Tells whether the pointer is to shadowed memory of this space that nothing has written.
    pub(super) fn is_unwritten(&self, pointer: Pointer) -> bool {
        let region = region_of(pointer);
        let Some(Some(Area { shadow: Some(shadow), .. })) = self.areas.get(region) else { return false };
        !shadow.is_written(shadow.cells(pointer.wrapping_sub(start_of(region)) as usize, 0).start)
    }

    pub(super) fn has(&self, region: usize) -> bool {
        self.areas.get(region).is_some_and(Option::is_some)
    }
}

/// Gives the bytes of a slice or a tensor, from its first element to the end of its last.
pub(super) fn extent(sequence: &Sequence, params: &Params) -> usize {
    let axes = axes(sequence, params);
    let last: u64 = axes.iter().map(|(len, stride)| len.saturating_sub(1) * stride).sum();
    if axes.iter().any(|&(len, _)| len == 0) { 0 } else { ((last + 1) * sequence.element_size) as usize }
}

/// Gives the length of each axis, and its stride in elements.
pub(super) fn axes(sequence: &Sequence, params: &Params) -> Vec<(u64, u64)> {
    let stride = |axis: usize| sequence.strides_at.get(axis).map_or(1, |&at| params.get(at));
    sequence.lens_at.iter().enumerate().map(|(axis, &at)| (params.get(at), stride(axis))).collect()
}
