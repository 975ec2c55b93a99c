//! Further variants for a GPU, which keep more loads in flight and make fewer of them. Each gives the same bits.
//!
//! They start from the fastest variant that the prover made, and add to its conditions. `docs/tuning.md` has the rules.

mod adjacent;
mod batch;
mod copy;
mod divide;
mod edges;
mod fault;
mod global_index;
mod guess;
mod lockstep;
mod merge;
mod peel;
mod plan;
mod require;
mod rescans;
mod residue;
#[cfg(test)]
mod tests;

use self::adjacent::Alignment;
pub(crate) use self::rescans::prefers_few_threads;
pub(super) use self::{global_index::cannot_tell_blocks, residue::Residues};
use super::clean_up;
use crate::ir::*;

pub(super) struct Tuned {
    pub(super) name: String,
    pub(super) kernel: Kernel,
    pub(super) conditions: Conditions,
}

/// The fastest first. `conditions` are those of `base`.
pub(super) fn variants(base: &Kernel, conditions: &Conditions) -> Vec<Tuned> {
    // The registers of its variants decide how large a cooperative launch may be.
    if base.scratch_param(Scratch::Grid).is_some() {
        return Vec::new();
    }
    let mut variants = Vec::<Tuned>::new();
    for kernel in merge::kernels(base) {
        // The second is for the launches that are not aligned for the first.
        let alignment = if variants.is_empty() { Alignment::Required } else { Alignment::AsItIs };
        variants.extend(finish(kernel, conditions, alignment));
    }
    variants.extend(finish(base.clone(), conditions, Alignment::Required));
    variants
}

/// `None` unless it gains something.
fn finish(mut kernel: Kernel, conditions: &Conditions, alignment: Alignment) -> Option<Tuned> {
    let (is_batched, mut conditions) = (batch::run(&mut kernel), conditions.clone());
    // A kernel that fixes its block is never merged, so its author gives each thread neighbours of its own.
    let (is_by_hand, divides) = (kernel.options.block.is_some(), divide::pays(&kernel));
    if !is_batched && kernel.merging.is_none() && !divides && !is_by_hand {
        return None;
    }
    if is_by_hand {
        peel::run_on_neighbours(&mut kernel);
    }
    clean_up(&mut kernel);
    let has_wide_accesses = adjacent::run(&mut kernel, &mut conditions, alignment);
    if is_batched || kernel.merging.is_some() || divides {
        divide::run(&mut kernel);
    }
    clean_up(&mut kernel);
    let name = match kernel.merging {
        // Each thread's accesses would be apart from its neighbours', for nothing.
        Some(Merging { factors: [2..=u32::MAX, ..], spacing: Spacing::Adjacent, .. }) if !has_wide_accesses => {
            return None;
        }
        Some(Merging { factors: [x, 1, 1], .. }) => format!("merged-{x}"),
        Some(Merging { factors: [x, y, 1], .. }) => format!("merged-{x}x{y}"),
        Some(Merging { factors: [x, y, z], .. }) => format!("merged-{x}x{y}x{z}"),
        None if is_batched => "batched".to_owned(),
        None if kernel.prepared.is_empty() => has_wide_accesses.then(|| "joined".to_owned())?,
        None => "reciprocal".to_owned(),
    };
    (kernel.param_layout().size <= ParamLayout::MAX_SIZE).then_some(Tuned { name, kernel, conditions })
}

/// In statements and exits.
fn size_of(body: &Body) -> usize {
    let mut size = 0;
    body.walk(&mut |body| size += body.stmts.len() + 1);
    size
}

fn any_effect(body: &Body, test: impl Fn(Effect) -> bool) -> bool {
    let mut found = false;
    body.for_each_stmt(&mut |stmt| found |= matches!(stmt.kind, StmtKind::Effect { effect, .. } if test(effect)));
    found
}

fn any_exit(body: &Body, test: impl Fn(&Exit) -> bool) -> bool {
    let mut found = false;
    body.walk(&mut |body| found |= test(&body.exit));
    found
}

/// Whether the only way out of a block, but for a panic, is its end.
fn is_closed(label: Label, body: &Body) -> bool {
    let mut own = vec![label];
    body.walk(&mut |body| {
        own.extend(
            body.stmts
                .iter()
                .filter_map(|it| if let StmtKind::Block { label, .. } = it.kind { Some(label) } else { None }),
        );
        own.extend(if let Exit::Loop(inner) = &body.exit { Some(inner.label) } else { None });
    });
    !any_exit(body, |exit| *exit == Exit::Return || exit.target().is_some_and(|target| !own.contains(&target)))
}

/// Whether running it twice differs from running it once.
fn is_lasting(effect: Effect) -> bool {
    !matches!(effect, Effect::Load { .. })
}
