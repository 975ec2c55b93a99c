//! The tuned variants in which each of the GPU's threads is one of the kernel's.

use super::{
    Tuned,
    batch::{self, Depth},
    coalesce, fields, finish, finish_batched, peel,
    vectorise::{self, Alignment},
};
use crate::{ir::*, passes::transform::cleanup::clean_up};

/// Makes the variants of `base`, whose conditions are `conditions`. The likeliest to be fastest comes first.
pub(super) fn variants(mut base: Kernel, conditions: &Conditions) -> Vec<Tuned> {
    peel::run_on_neighbours(&mut base);
    let has_whole_stores = fields::run(&mut base);
    let (mut kernel, mut needs) = (base.clone(), conditions.clone());
    let found = batch::run(&mut kernel, &mut needs, Depth::Deep);
    let aligned = finish_batched(kernel, needs, Alignment::Required, found.is_batched);
    let shallow = found.is_ragged.then(|| shallow("batched-4", base.clone(), conditions.clone())).flatten();
    let kept = found.is_batched.then(|| kept(base.clone(), conditions.clone())).flatten();
    let unaligned = aligned.as_ref().and_then(|aligned| unaligned(&base, conditions, aligned));
    let is_worth_keeping = aligned.is_some() || has_whole_stores;
    let aligned = aligned.unwrap_or_else(|| {
        let mut conditions = conditions.clone();
        vectorise::run(&mut base, &mut conditions, Alignment::AsItIs);
        Tuned { name: "joined".to_owned(), kernel: base, conditions }
    });
    let coalesced = coalesced(aligned.kernel.clone(), aligned.conditions.clone());
    [coalesced, is_worth_keeping.then_some(aligned), kept, shallow, unaligned].into_iter().flatten().collect()
}

fn kept(mut kernel: Kernel, mut conditions: Conditions) -> Option<Tuned> {
    batch::keep_rows(&mut kernel, &mut conditions).then(|| {
        clean_up(&mut kernel);
        shallow("kept", kernel, conditions)
    })?
}

/// Makes a variant whose batches are small.
fn shallow(name: &str, mut kernel: Kernel, mut conditions: Conditions) -> Option<Tuned> {
    batch::run(&mut kernel, &mut conditions, Depth::Shallow);
    let variant = finish_batched(kernel, conditions, Alignment::AsItIs, true)?;
    Some(Tuned { name: name.to_owned(), ..variant })
}

fn coalesced(mut kernel: Kernel, conditions: Conditions) -> Option<Tuned> {
    coalesce::run(&mut kernel).then(|| {
        clean_up(&mut kernel);
        Tuned { name: "coalesced".to_owned(), kernel, conditions }
    })
}

/// Makes a variant that keeps all the other gains of `aligned` for a launch that is not aligned, or whose width is odd.
fn unaligned(base: &Kernel, conditions: &Conditions, aligned: &Tuned) -> Option<Tuned> {
    if aligned.conditions.required.len() == conditions.required.len() {
        return None;
    }
    let variant = finish(base.clone(), conditions, Alignment::AsItIs)?;
    let is_needed = |it: &Condition| variant.conditions.required.iter().any(|other| other.text == it.text);
    let needs_less = !aligned.conditions.required.iter().all(is_needed);
    needs_less.then(|| Tuned { name: format!("{}-unaligned", variant.name), ..variant })
}
