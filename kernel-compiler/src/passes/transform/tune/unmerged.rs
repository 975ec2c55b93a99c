//! The tuned variants in which each of the GPU's threads is one of the kernel's.

use super::{
    Tuned, coalesce, finish, peel,
    vectorise::{self, Alignment},
};
use crate::{ir::*, passes::transform::cleanup::clean_up};

/// Makes up to three variants of `base`, whose conditions are `conditions`. The likeliest to be fastest comes first.
pub(super) fn variants(mut base: Kernel, conditions: &Conditions) -> Vec<Tuned> {
    peel::run_on_neighbours(&mut base);
    let aligned = finish(base.clone(), conditions, Alignment::Required);
    let unaligned = aligned.as_ref().and_then(|aligned| unaligned(&base, conditions, aligned));
    let start = match &aligned {
        Some(aligned) => (aligned.kernel.clone(), aligned.conditions.clone()),
        None => {
            let mut conditions = conditions.clone();
            vectorise::run(&mut base, &mut conditions, Alignment::AsItIs);
            (base, conditions)
        }
    };
    [coalesced(start), aligned, unaligned].into_iter().flatten().collect()
}

fn coalesced((mut kernel, conditions): (Kernel, Conditions)) -> Option<Tuned> {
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
