//! Finds the kernels that make several passes over their data, as softmax and normalisation do over a row.

use rustc_hash::FxHashSet;

use super::{any_effect, any_exit};
use crate::{
    ir::*,
    passes::{
        provenance::{Origin, Provenance},
        uniformity::Uniformity,
        unroll::trip_count,
    },
};

/// Whether a block of one warp would suit it. A multiprocessor then holds half as many threads, so that their data stays
/// in its cache from one pass to the next.
pub(crate) fn prefers_few_threads(kernel: &Kernel) -> bool {
    let mut scans = Vec::new();
    kernel.body.walk(&mut |body| match &body.exit {
        Exit::Loop(inner)
            if !any_exit(&inner.body, |it| matches!(it, Exit::Loop(_))) && trip_count(kernel, inner, 8).is_none() =>
        {
            scans.push(inner);
        }
        _ => {}
    });
    if scans.len() < 2 || kernel.options.block.is_some() || any_effect(&kernel.body, Effect::is_barrier) {
        return false;
    }
    let (provenance, uniformity, mut scanned) = (Provenance::of(kernel), Uniformity::of(kernel), FxHashSet::default());
    scans.into_iter().any(|scan| {
        let mut buffers = FxHashSet::default();
        scan.body.for_each_stmt(&mut |stmt| match stmt.kind {
            StmtKind::Effect { effect: Effect::Load { address, .. }, .. } if !uniformity.is_uniform(address) => {
                buffers.extend(provenance.origins(address).single().filter(|it| matches!(it, Origin::Buffer(_))));
            }
            _ => {}
        });
        buffers.into_iter().any(|buffer| !scanned.insert(buffer))
    })
}
