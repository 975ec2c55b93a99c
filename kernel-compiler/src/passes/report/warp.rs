//! Where the lanes of a block's first warp go at each load and store.

use super::WarpAccess;
use crate::{
    analysis::{
        addresses::{Addresses, Reach},
        block_shape::thread_idx,
        polynomial::{Polynomial, Symbol},
        provenance::{Origin, Provenance},
        scalar_evolution::ThreadIndex,
    },
    ir::*,
};

pub(super) const WARP_SIZE: u32 = 32;

/// An access whose every address is known, but for symbols that all lanes share.
pub(super) struct Pattern {
    pub(super) access: WarpAccess,
    pub(super) region: Region,
    /// The size of each lane's access, in bytes.
    pub(super) size: i128,
    /// The lanes that take part, in order. There are at least two.
    pub(super) lanes: Vec<Lane>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Region {
    Global,
    Shared,
}

pub(super) struct Lane {
    pub(super) number: u32,
    /// Whether the lane starts a row of the block, and so is no neighbour of the lane before.
    starts_row: bool,
    /// The part of the address that has symbols. The address is this plus `offset`.
    pub(super) symbolic: Polynomial,
    pub(super) offset: i128,
}

pub(super) fn accesses(kernel: &Kernel, addresses: &Addresses) -> Vec<Pattern> {
    let block @ [width, height, depth] = kernel.options.block.unwrap_or([WARP_SIZE, 1, 1]);
    let run =
        |lane| addresses.accesses(Some(ThreadIndex { axes: thread_idx(block, lane), lane, warp_size: WARP_SIZE }));
    let threads: Vec<_> = (0..WARP_SIZE.min(width * height * depth)).map(run).collect();
    let provenance = Provenance::of(kernel);
    let is_flat = !kernel
        .used_values()
        .iter()
        .any(|(value, ())| matches!(kernel.def(value), Def::Builtin(Builtin::ThreadIdx(Axis::Y | Axis::Z))));
    let assumes_wide_block = kernel.options.block.is_none() && !is_flat;

    let pattern = |position: usize| {
        let first = &threads[0][position];
        let mut lanes = Vec::new();
        for (number, access) in (0..).zip(threads.iter().map(|thread| &thread[position])) {
            match access.reach {
                Reach::Never => {}
                Reach::Usually if addresses.is_common(&access.address) => {
                    let (symbolic, offset) = (access.address.without_constant(), access.address.constant());
                    lanes.push(Lane { number, starts_row: width > 1 && number % width == 0, symbolic, offset });
                }
                Reach::Usually | Reach::Unknown => return None,
            }
        }
        let span = lanes.iter().map(|lane| lane.offset).max()? - lanes.iter().map(|lane| lane.offset).min()?;
        let (region, name) = match provenance.origins(first.pointer).single()? {
            Origin::Buffer(param) if kernel.scratch.iter().any(|&(_, scratch)| scratch == param) => return None,
            Origin::Buffer(param) => (Region::Global, kernel.params[param].name.as_str().into()),
            Origin::Memory(memory) => match &kernel.memories[memory] {
                // An array too small for a whole warp shows that the block is narrower than we assumed.
                Memory { space: Space::Shared, name, size, .. } if span < (*size).into() => {
                    (Region::Shared, name.clone())
                }
                Memory { space: Space::DynamicShared, name, .. } if kernel.shared_slices.len() == 1 => {
                    (Region::Shared, name.clone())
                }
                Memory { space: Space::DynamicShared, .. } => (Region::Shared, "".into()),
                _ => return None,
            },
        };
        let access = WarpAccess { at: first.at, kind: first.kind, name, assumes_wide_block };
        (lanes.len() > 1).then_some(Pattern { access, region, size: first.size.into(), lanes })
    };
    (0..threads[0].len()).filter_map(pattern).collect()
}

impl Pattern {
    /// The distance from each lane to its neighbour, if it is always the same.
    pub(super) fn stride(&self) -> Option<Polynomial> {
        let neighbours =
            self.lanes.windows(2).filter(|pair| pair[0].number + 1 == pair[1].number && !pair[1].starts_row);
        let mut distances = neighbours
            .map(|pair| pair[1].symbolic.minus(&pair[0].symbolic)?.plus(&(pair[1].offset - pair[0].offset).into()));
        let first = distances.next()?;
        distances.all(|distance| distance == first).then_some(first)?
    }

    /// Lists the accesses that move in step with this one, itself included, each with its distance from this one in
    /// bytes.
    pub(super) fn companions<'a>(&'a self, all: &'a [Pattern]) -> impl Iterator<Item = (i128, &'a Pattern)> {
        all.iter().filter_map(|other| {
            let shift = other.lanes[0].offset - self.lanes[0].offset;
            let in_step = |(mine, theirs): (&Lane, &Lane)| {
                (mine.number, mine.offset + shift, &mine.symbolic) == (theirs.number, theirs.offset, &theirs.symbolic)
            };
            let is_alike = other.access.kind == self.access.kind && other.lanes.len() == self.lanes.len();
            (is_alike && self.lanes.iter().zip(&other.lanes).all(in_step)).then_some((shift, other))
        })
    }

    /// Gives the shortest constant distance, in bytes, that the access moves from one iteration of a loop to the next.
    pub(super) fn step(&self) -> Option<i128> {
        let steps = self.lanes[0].symbolic.terms().filter(|(product, _)| matches!(product, [Symbol::Trips(_)]));
        steps.map(|(_, factor)| factor.abs()).min()
    }
}
