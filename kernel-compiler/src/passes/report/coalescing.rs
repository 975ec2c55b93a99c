//! Accesses to buffers for which a warp moves at least twice the memory that it uses.

use std::collections::BTreeSet;

use super::{
    Finding, Stride,
    warp::{Pattern, Region},
};
use crate::{
    analysis::{
        loops::trip_count,
        polynomial::{Polynomial, Symbol},
    },
    ir::*,
};

/// The bytes that a GPU's caches move at once.
pub(super) const SECTOR: i128 = 32;

pub(super) fn finding(kernel: &Kernel, pattern: &Pattern, all: &[Pattern]) -> Option<Finding> {
    let distance = pattern.stride().filter(|_| pattern.region == Region::Global)?;
    let stride = stride(kernel, &distance)?;
    let (sectors, needed) = traffic(pattern, &[(0, pattern.size)]);
    if sectors < 2 * needed {
        return None;
    }
    // Other accesses may use the gaps, as those to a small struct's fields do. They then merge, or hit the cache.
    if let Some(bytes) = distance.as_constant().map(i128::abs).filter(|&bytes| bytes <= SECTOR) {
        let near = pattern.companions(all).filter(|(shift, _)| shift.abs() < bytes);
        let (sectors, needed) = traffic(pattern, &Vec::from_iter(near.map(|(shift, other)| (shift, other.size))));
        if sectors < 2 * needed || pattern.step().is_some_and(|step| step < bytes) {
            return None;
        }
    }
    if distance.as_constant().is_none() && takes_short_run(kernel, pattern, all) {
        return None;
    }
    Some(Finding::Uncoalesced { access: pattern.access.clone(), stride, sectors, needed })
}

/// Whether each lane takes a few neighbouring elements, as it does a pixel's channels. A stride that the launch decides
/// is then likely to be just as short.
fn takes_short_run(kernel: &Kernel, pattern: &Pattern, all: &[Pattern]) -> bool {
    let mut found = pattern.companions(all).any(|(shift, _)| shift != 0 && shift.abs() < SECTOR);
    kernel.body.walk(&mut |body| {
        let Exit::Loop(inner) = &body.exit else { return };
        if let Some((_, step)) = pattern.lanes[0].symbolic.terms().find(|term| term.0 == [Symbol::Trips(inner.label)]) {
            let trips = trip_count(kernel, inner, SECTOR as u64);
            found |= trips.is_some_and(|trips| i128::from(trips) * step.abs() <= SECTOR);
        }
    });
    found
}

/// The fewest sectors that hold these parts, each an offset from a lane's address and a size, wherever the buffer
/// starts; and how many their bytes would fill. Addresses whose symbols differ count as far apart.
fn traffic(pattern: &Pattern, parts: &[(i128, i128)]) -> (u64, u64) {
    let mut bytes = BTreeSet::new();
    for lane in &pattern.lanes {
        let row = pattern.lanes.iter().position(|first| first.symbolic == lane.symbolic);
        bytes.extend(parts.iter().flat_map(|&(shift, size)| shift..shift + size).map(|byte| (row, lane.offset + byte)));
    }
    let sectors = |start: i128| {
        let mut sectors: Vec<_> = bytes.iter().map(|&(row, byte)| (row, (start + byte).div_euclid(SECTOR))).collect();
        sectors.dedup();
        sectors.len() as u64
    };
    let fewest = (0..SECTOR).step_by(pattern.size as usize).map(sectors).min().unwrap_or(0);
    (fewest, bytes.len().div_ceil(SECTOR as usize) as u64)
}

/// Describes the distance between neighbouring lanes, if it is a constant or a product of quantities that the user has
/// names for.
fn stride(kernel: &Kernel, distance: &Polynomial) -> Option<Stride> {
    // A larger one is a hash's, and relies on wrapping.
    let bytes = |factor: i128| u64::try_from(factor.abs()).ok().filter(|&bytes| bytes < 1 << 30);
    let name = |symbol: &Symbol| {
        let Symbol::Value(value) = *symbol else { return None };
        let axis = |axis: Axis| ["x", "y", "z"][axis as usize];
        match kernel.def(value) {
            Def::Param(param) => Some(kernel.params[param].name.clone()),
            Def::Builtin(Builtin::BlockDim(along)) => Some(format!("block_dim().{}", axis(along))),
            Def::Builtin(Builtin::GridDim(along)) => Some(format!("grid_dim().{}", axis(along))),
            _ => None,
        }
    };
    match (&distance.terms().collect::<Vec<_>>()[..], distance.constant()) {
        ([], constant) => bytes(constant).map(Stride::Bytes),
        ([(product, factor)], 0) => {
            let names: Option<Vec<_>> = product.iter().map(name).collect();
            Some(Stride::Scaled(bytes(*factor)?, names?.join(" * ")))
        }
        _ => None,
    }
}
