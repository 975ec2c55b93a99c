//! The tuned variants in which each of the GPU's threads is one of the kernel's.

use super::{
    Tuned,
    batch::{self, Depth, Reuse},
    coalesce, fields, finish, finish_batched, peel, tails,
    vectorise::{self, Alignment},
};
use crate::{analysis::vector_accesses::ScalarAccess, ir::*, passes::transform::cleanup::clean_up};

/// Makes the variants of `base`, whose conditions are `conditions`. The likeliest to be fastest comes first.
pub(super) fn variants(mut base: Kernel, conditions: &Conditions) -> Vec<Tuned> {
    let loops = base.body.loops().len();
    peel::run_on_neighbours(&mut base);
    // The back end packs arithmetic on bytes and halves only where it sees the iterations side by side.
    let may_pack = base.body.loops().len() < loops && loads_parts_of_words(&base);
    let (has_tails, has_whole_stores) = (tails::run(&mut base), fields::run(&mut base));
    let (mut kernel, mut needs) = (base.clone(), conditions.clone());
    let found = batch::run(&mut kernel, &mut needs, Depth::Deep);
    let aligned = finish_batched(kernel, needs, Alignment::Required, found.is_batched);
    let unaligned_deep = aligned
        .as_ref()
        .and_then(|it| unaligned(it, conditions, || finish(base.clone(), conditions, Alignment::AsItIs)));
    let short = found.is_ragged.then(|| shallow("batched-shallow", &base, conditions, Alignment::AsItIs)).flatten();
    let (mut kernel, mut needs) = (base.clone(), conditions.clone());
    let reuse = found.is_batched.then(|| batch::keep_rows(&mut kernel, &mut needs)).flatten();
    let [kept, unaligned_kept] = if reuse.is_some() { kept(kernel, &needs) } else { [None, None] };
    let is_worth_keeping = aligned.is_some() || has_whole_stores || has_tails || may_pack;
    let aligned = aligned.unwrap_or_else(|| {
        let mut conditions = conditions.clone();
        vectorise::run(&mut base, &mut conditions, Alignment::AsItIs);
        let name = if has_whole_stores { "joined" } else { "unrolled" };
        Tuned { name: name.to_owned(), kernel: base, conditions }
    });
    let coalesced = coalesced(aligned.kernel.clone(), aligned.conditions.clone());
    let mut variants = [coalesced, is_worth_keeping.then_some(aligned), kept, short, unaligned_deep, unaligned_kept];
    // A nest holds twice the registers, which only a measurement can show to pay.
    if reuse == Some(Reuse::Passes) {
        variants.swap(1, 2);
    }
    variants.into_iter().flatten().collect()
}

/// Finishes a kernel that keeps rows in registers, and makes a variant for the launches that are not aligned for it.
fn kept(mut kernel: Kernel, conditions: &Conditions) -> [Option<Tuned>; 2] {
    clean_up(&mut kernel);
    let make = |alignment| shallow("kept", &kernel, conditions, alignment);
    let aligned = make(Alignment::Required);
    let other = aligned.as_ref().and_then(|aligned| unaligned(aligned, conditions, || make(Alignment::AsItIs)));
    [aligned, other]
}

/// Makes a variant whose batches are small.
fn shallow(name: &str, base: &Kernel, conditions: &Conditions, alignment: Alignment) -> Option<Tuned> {
    let (mut kernel, mut conditions) = (base.clone(), conditions.clone());
    batch::run(&mut kernel, &mut conditions, Depth::Shallow);
    let variant = finish_batched(kernel, conditions, alignment, true)?;
    Some(Tuned { name: name.to_owned(), ..variant })
}

fn loads_parts_of_words(kernel: &Kernel) -> bool {
    let mut found = false;
    kernel.body.for_each_stmt(&mut |stmt| {
        found |= ScalarAccess::of(kernel, 0, stmt).is_some_and(|it| it.kind == Access::Read && it.size < 4);
    });
    found
}

fn coalesced(mut kernel: Kernel, conditions: Conditions) -> Option<Tuned> {
    coalesce::run(&mut kernel).then(|| {
        clean_up(&mut kernel);
        Tuned { name: "coalesced".to_owned(), kernel, conditions }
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
    needs_less.then(|| Tuned { name: format!("{}-unaligned", variant.name), ..variant })
}
