//! Adjacent loads from a buffer that no variant joins, because nothing aligns them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::{Finding, Misalignment};
use crate::{
    analysis::{
        polynomial::{Polynomial, Symbol},
        provenance::{Origin, Provenance},
        scalar_evolution::ScalarEvolution,
        vector_accesses::{self, ScalarAccess},
    },
    ir::*,
    passes::{Variants, transform::unroll},
    source::Loc,
};

/// The fewest adjacent loads that are reported. Two are usually the ends of a range or of an interpolation, which overlap
/// those of other threads.
const MIN_LOADS: u64 = 3;

pub(super) fn findings(variants: &Variants) -> Vec<Finding> {
    let mut kernel = variants.fastest().clone().into_inner();
    unroll::short_loops(&mut kernel, unroll::MAX_JOINED_NEST, usize::MAX);
    let (evolution, provenance) = (ScalarEvolution::modular(&kernel, &[]), Provenance::of(&kernel));
    let (mut settled, mut findings) = (joined_places(variants), Vec::new());
    kernel.body.walk(&mut |body| {
        let mut groups = BTreeMap::<_, (Loc, BTreeSet<_>)>::new();
        for stmt in &body.stmts {
            if let Some(ScalarAccess { kind: Access::Read, address, size, .. }) = ScalarAccess::of(&kernel, 0, stmt)
                && let Some(Origin::Buffer(buffer)) = provenance.origins(address).single()
            {
                let address = evolution.polynomial(address);
                let group = groups.entry((buffer, size, address.without_constant()));
                group.or_insert((stmt.at, BTreeSet::new())).1.insert(address.constant());
            }
        }
        for ((buffer, size, address), (at, offsets)) in groups {
            let count = offsets.len() as u64;
            let is_run = offsets.iter().zip(offsets.iter().skip(1)).all(|(low, high)| high - low == size.into());
            if is_run
                && count >= MIN_LOADS
                && let Some(cause) = misalignment(&kernel, &address, size, count)
                && settled.insert((at, buffer))
            {
                findings.push(Finding::NarrowLoads {
                    at,
                    name: kernel.params[buffer].name.clone(),
                    count,
                    size,
                    cause,
                });
            }
        }
    });
    findings
}

/// Lists the places, each with its buffer, where some variant makes a vector load.
fn joined_places(variants: &Variants) -> FxHashSet<(Loc, ParamId)> {
    let mut places = FxHashSet::default();
    for (_, kernel) in variants.iter() {
        let provenance = Provenance::of(kernel);
        kernel.body.walk(&mut |body| {
            let vectors = vector_accesses::in_place(kernel, &provenance, &body.stmts);
            for load in vectors.iter().flat_map(|vector| &vector.members).filter(|it| it.kind == Access::Read) {
                if let Some(Origin::Buffer(buffer)) = provenance.origins(load.address).single() {
                    places.insert((body.stmts[load.position].at, buffer));
                }
            }
        });
    }
    places
}

/// Finds a term of `address` that no launch can align to two loads. A window that slides with the thread has none, since
/// it could not be written otherwise.
fn misalignment(kernel: &Kernel, address: &Polynomial, size: u64, count: u64) -> Option<Misalignment> {
    address.terms().find_map(|(symbols, factor)| {
        let (&[symbol], Ok(stride)) = (symbols, u64::try_from(factor)) else { return None };
        match symbol {
            _ if stride.is_multiple_of(2 * size) => None,
            Symbol::Value(value) if matches!(kernel.def(value), Def::Param(_)) => None,
            _ if stride >= size * count => Some(Misalignment::Stride(stride)),
            Symbol::Value(value) if kernel.def(value) == Def::Effect => Some(Misalignment::Index),
            Symbol::Value(_) | Symbol::Trips(_) | Symbol::StepSum(_) => None,
        }
    })
}
