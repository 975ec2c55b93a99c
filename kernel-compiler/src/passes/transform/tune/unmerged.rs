//! The tuned variants in which each of the GPU's threads is one of the kernel's.

use super::{
    Kind, Tuned,
    batch::{self, Depth, Reuse},
    coalesce, converge, fields, finish, finish_batched, lazy_fill, peel, period, tails,
    vectorise::{self, Alignment},
};
use crate::{analysis::vector_accesses::ScalarAccess, ir::*, passes::transform::cleanup::clean_up};

/// Makes the variants of `base`, whose conditions are `conditions`. The likeliest to be fastest comes first.
pub(super) fn variants(mut base: Kernel, conditions: &Conditions) -> Vec<Tuned> {
    let lazy = lazy_fill::run(&base).map(|kernel| lazy(kernel, conditions));
    let loops = base.body.loops().len();
    peel::run_on_neighbours(&mut base);
    // The back end packs arithmetic on bytes and halves only where it sees the iterations side by side.
    let may_pack = base.body.loops().len() < loops && loads_parts_of_words(&base);
    let (has_tails, has_whole_stores) = (tails::run(&mut base), fields::run(&mut base));
    let converged = converged(base.clone(), conditions);
    let (mut kernel, mut needs) = (base.clone(), conditions.clone());
    let found = batch::run(&mut kernel, &mut needs, Depth::Deep);
    let has_periods = period::run(&mut kernel);
    if has_periods && !found.is_batched {
        base = kernel.clone();
    }
    let aligned = finish_batched(kernel, needs, Alignment::Required, found.is_batched.then_some(Kind::Batched));
    let unaligned_deep = aligned
        .as_ref()
        .and_then(|it| unaligned(it, conditions, || finish(base.clone(), conditions, Alignment::AsItIs)));
    let short = found.is_ragged.then(|| shallow(Kind::Batched, &base, conditions, Alignment::AsItIs)).flatten();
    let short = short.map(|it| it.with_suffix("shallow"));
    let (mut kernel, mut needs) = (base.clone(), conditions.clone());
    let reuse = found.is_batched.then(|| batch::keep_rows(&mut kernel, &mut needs)).flatten();
    let [kept, unaligned_kept] = if reuse.is_some() { kept(kernel, &needs) } else { [None, None] };
    let is_worth_keeping = aligned.is_some() || has_whole_stores || has_tails || has_periods || may_pack;
    let aligned = aligned.unwrap_or_else(|| {
        let mut conditions = conditions.clone();
        vectorise::run(&mut base, &mut conditions, Alignment::AsItIs);
        Tuned::new(if has_whole_stores { Kind::Joined } else { Kind::Unrolled }, base, conditions)
    });
    let coalesced = coalesced(aligned.kernel.clone(), aligned.conditions.clone());
    let aligned = is_worth_keeping.then_some(aligned);
    let mut variants = [coalesced, aligned, kept, converged, short, unaligned_deep, unaligned_kept];
    // A nest holds twice the registers, which only a measurement can show to pay.
    if reuse == Some(Reuse::Passes) {
        variants.swap(1, 2);
    }
    lazy.into_iter().flatten().chain(variants).flatten().collect()
}

/// Finishes a kernel that fills its arrays lazily, without batches and with them. Its threads each have a long chain of
/// work, so whether the batches repay their registers is for a measurement to show.
fn lazy(mut kernel: Kernel, conditions: &Conditions) -> [Option<Tuned>; 2] {
    peel::run_on_neighbours(&mut kernel);
    let plain = finish_batched(kernel.clone(), conditions.clone(), Alignment::AsItIs, Some(Kind::Lazy));
    let mut conditions = conditions.clone();
    let is_batched = batch::run(&mut kernel, &mut conditions, Depth::Shallow).is_batched;
    let batched = is_batched.then(|| finish_batched(kernel, conditions, Alignment::AsItIs, Some(Kind::Lazy)));
    [plain, batched.flatten().map(|it| it.with_suffix("batched"))]
}

/// Finishes a kernel that keeps rows in registers, and makes a variant for the launches that are not aligned for it.
fn kept(mut kernel: Kernel, conditions: &Conditions) -> [Option<Tuned>; 2] {
    clean_up(&mut kernel);
    let make = |alignment| shallow(Kind::Kept, &kernel, conditions, alignment);
    let aligned = make(Alignment::Required);
    let other = aligned.as_ref().and_then(|aligned| unaligned(aligned, conditions, || make(Alignment::AsItIs)));
    [aligned, other]
}

/// Makes a variant whose batches are small.
fn shallow(kind: Kind, base: &Kernel, conditions: &Conditions, alignment: Alignment) -> Option<Tuned> {
    let (mut kernel, mut conditions) = (base.clone(), conditions.clone());
    batch::run(&mut kernel, &mut conditions, Depth::Shallow);
    finish_batched(kernel, conditions, alignment, Some(kind))
}

fn loads_parts_of_words(kernel: &Kernel) -> bool {
    let mut found = false;
    kernel.body.for_each_stmt(&mut |stmt| {
        found |= ScalarAccess::of(kernel, 0, stmt).is_some_and(|it| it.kind == Access::Read && it.size < 4);
    });
    found
}

/// Makes the variant whose lanes meet after each inner loop. It has no batches, which add ways out of their own.
fn converged(mut kernel: Kernel, conditions: &Conditions) -> Option<Tuned> {
    let kind = converge::run(&mut kernel).then_some(Kind::Converged)?;
    finish_batched(kernel, conditions.clone(), Alignment::AsItIs, Some(kind))
}

fn coalesced(mut kernel: Kernel, conditions: Conditions) -> Option<Tuned> {
    coalesce::run(&mut kernel).then(|| {
        clean_up(&mut kernel);
        Tuned::new(Kind::Coalesced, kernel, conditions)
    })
}

/// Makes a variant that keeps all the other gains of `aligned` for a launch that is not aligned, or whose width is odd.
/// Both start from `conditions`, and `make` gives the variant without asking for alignment.
fn unaligned(aligned: &Tuned, conditions: &Conditions, make: impl FnOnce() -> Option<Tuned>) -> Option<Tuned> {
    if aligned.conditions.required.len() == conditions.required.len() {
        return None;
    }
    let variant = make()?;
    let is_needed = |it: &Condition| variant.conditions.required.iter().any(|other| other.text == it.text);
    let needs_less = !aligned.conditions.required.iter().all(is_needed);
    needs_less.then(|| variant.with_suffix("unaligned"))
}
