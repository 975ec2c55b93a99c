//! Finds the kernels that make several passes over their data, as softmax and normalisation do over a row.

use rustc_hash::FxHashSet;

use super::{
    loops::trip_count,
    provenance::{Origin, Provenance},
    uniformity::Uniformity,
};
use crate::ir::*;

/// Whether blocks of one warp would suit a kernel. A multiprocessor then holds half as many threads, so that their data
/// stays in its cache from one pass to the next.
pub(crate) fn prefers_few_threads(kernel: &Kernel) -> bool {
    let mut scans = kernel.body.loops();
    scans.retain(|inner| !inner.body.has_loop() && trip_count(kernel, inner, 8).is_none());
    if scans.len() < 2 || kernel.options.block.is_some() || kernel.body.any_effect(Effect::is_barrier) {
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
