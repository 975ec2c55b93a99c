//! Further variants for a GPU, which keep more loads in flight and make fewer of them. Each gives the same bits.
//!
//! They start from the fastest variant that the prover made, and add to its conditions. `docs/tuning.md` has the rules.

mod batch;
mod branch_prediction;
mod channels;
mod cluster;
mod coalesce;
mod converge;
mod copy;
mod divide;
mod early_loads;
mod fast_path;
mod fault;
mod fields;
mod interleave;
mod lazy_fill;
mod merge;
mod merge_plan;
mod movement;
mod peel;
mod period;
mod placement;
mod predicate;
mod prologue;
mod regroup;
mod require;
mod tails;
#[cfg(test)]
mod tests;
mod unmerged;
mod vectorise;
mod widen;
mod window;

use self::{batch::Depth, merge::Merged, vectorise::Alignment};
use super::{cleanup::clean_up, unroll};
use crate::ir::*;

/// The most tuned variants of a kernel. Each costs time in the build, and launches in which the runtime measures it.
const MAX_VARIANTS: usize = 5;

pub(in crate::passes) struct Tuned {
    pub(in crate::passes) kind: Kind,
    /// The kind's name, and what sets this variant apart from others of its kind.
    pub(in crate::passes) name: String,
    pub(in crate::passes) kernel: Kernel,
    pub(in crate::passes) conditions: Conditions,
}

/// The optimisation that a variant is named after.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::passes) enum Kind {
    Merged(Merging),
    Coalesced,
    Lazy,
    Kept,
    Batched,
    Converged,
    Reciprocal,
    Joined,
    Unrolled,
}

impl Tuned {
    fn new(kind: Kind, kernel: Kernel, conditions: Conditions) -> Self {
        let name = match kind {
            Kind::Merged(Merging { factors: [x, ..], spacing: Spacing::Block, .. }) => &format!("merged-{x}-apart"),
            Kind::Merged(Merging { factors: [x, 1, 1], .. }) => &format!("merged-{x}"),
            Kind::Merged(Merging { factors: [x, y, 1], .. }) => &format!("merged-{x}x{y}"),
            Kind::Merged(Merging { factors: [x, y, z], .. }) => &format!("merged-{x}x{y}x{z}"),
            Kind::Coalesced => "coalesced",
            Kind::Lazy => "lazy",
            Kind::Kept => "kept",
            Kind::Batched => "batched",
            Kind::Converged => "converged",
            Kind::Reciprocal => "reciprocal",
            Kind::Joined => "joined",
            Kind::Unrolled => "unrolled",
        };
        Self { kind, name: name.to_owned(), kernel, conditions }
    }

    fn with_suffix(self, suffix: &str) -> Self {
        Self { name: format!("{}-{suffix}", self.name), ..self }
    }
}

/// Makes the tuned variants of `base`, the safest first. `conditions` are those of `base`.
pub(in crate::passes) fn variants(base: &Kernel, conditions: &Conditions) -> Vec<Tuned> {
    // A kernel that uses `grid::sync` is not tuned: all its blocks must be resident at once, and a variant with more
    // registers would let fewer fit.
    if base.scratch_param(Scratch::Grid).is_some() {
        return Vec::new();
    }
    let mut base = base.clone();
    unroll::dissolve_arrays(&mut base);
    let (mut variants, mut doubtful, mut merged) = (Vec::new(), Vec::new(), merge::kernels(&base));
    let unmerged = Vec::from_iter(unmerged::variants(base, conditions).into_iter().take(MAX_VARIANTS));
    merged.truncate(MAX_VARIANTS - unmerged.len());
    // Data that a thread reads again must stay in the cache, which merged threads would need several times over.
    let reads_again = unmerged.iter().any(|it| it.kind == Kind::Kept);
    for Merged { kernel, requirements, alignment, is_safe } in merged {
        let mut conditions = conditions.clone();
        requirements.into_iter().for_each(|it| it.add_to(&mut conditions, &kernel));
        if is_safe && !reads_again { &mut variants } else { &mut doubtful }.extend(finish(
            kernel,
            &conditions,
            alignment,
        ));
    }
    let mut variants = Vec::from_iter(variants.into_iter().chain(unmerged).chain(doubtful));
    // Without a loop, the stores are much of a thread's work. Merged threads would still scatter them.
    variants.sort_by_key(|it| it.kind != Kind::Coalesced || it.kernel.body.has_loop());
    variants
}

/// Makes the one tuned form of a variant for tensors with any strides. Its batches are small, to keep the build short.
pub(in crate::passes) fn strided(base: &Kernel, conditions: &Conditions) -> Option<Tuned> {
    let (mut kernel, mut conditions) = (base.clone(), conditions.clone());
    let may_tune = base.scratch_param(Scratch::Grid).is_none();
    let is_batched = may_tune && batch::run(&mut kernel, &mut conditions, Depth::Shallow).is_batched;
    let gains = is_batched || may_tune && divide::pays(&kernel);
    gains.then(|| finish_batched(kernel, conditions, Alignment::AsItIs, is_batched.then_some(Kind::Batched)))?
}

/// Batches a kernel's loops, vectorises its accesses and replaces its divisions. It gives `None` if the result gains
/// nothing.
fn finish(mut kernel: Kernel, conditions: &Conditions, alignment: Alignment) -> Option<Tuned> {
    let mut conditions = conditions.clone();
    let found = batch::run(&mut kernel, &mut conditions, Depth::Deep);
    finish_batched(kernel, conditions, alignment, found.is_batched.then_some(Kind::Batched))
}

/// Does the rest of [`finish`] after batching. `gain` is what the kernel has gained so far, if anything.
fn finish_batched(
    mut kernel: Kernel,
    mut conditions: Conditions,
    alignment: Alignment,
    gain: Option<Kind>,
) -> Option<Tuned> {
    let divides = divide::pays(&kernel);
    clean_up(&mut kernel);
    let has_wide_accesses = vectorise::run(&mut kernel, &mut conditions, alignment);
    if gain.is_some() || kernel.merging.is_some() || divides {
        divide::run(&mut kernel);
    }
    widen::run(&mut kernel);
    clean_up(&mut kernel);
    let kind = match (kernel.merging, gain) {
        // Merging adjacent threads along x makes a warp's accesses uncoalesced, which pays only if they are
        // vectorised.
        (Some(merging), _) if merge_plan::is_adjacent_along_x(merging) && !has_wide_accesses => return None,
        (Some(merging), _) => Kind::Merged(merging),
        (None, Some(kind)) => kind,
        (None, None) if kernel.prepared.is_empty() => has_wide_accesses.then_some(Kind::Joined)?,
        (None, None) => Kind::Reciprocal,
    };
    (kernel.param_layout().size <= ParamLayout::MAX_SIZE).then(|| Tuned::new(kind, kernel, conditions))
}

/// Whether running an effect twice differs from running it once.
fn has_side_effect(effect: Effect) -> bool {
    !matches!(effect, Effect::Load { .. })
}
