//! Fills in the parts of a kernel's [`Manifest`] that are the same for every back end.

use kernel_abi::{Grouping, Manifest, Proven, SharedSlice, Tuned, Variant, skeleton::Skeleton};

use super::{
    Reflection, bytecode,
    messages::{self, Formatters},
    places::place,
};
use crate::{
    analysis::{global_index, skeleton::skeleton, workload},
    ir::Kernel,
    passes::{self, Variants},
};

/// Describes the variants, without their artifacts. The result depends only on the IR, so it can be cached.
pub(super) fn describe(variants: &Variants, reflection: Reflection, formatters: &mut Formatters) -> Manifest {
    let (checked, layout) = (&variants.checked, variants.checked.param_layout());
    let grouping = global_index::grouping(checked);
    let has_choice = grouping != Grouping::Blocks || variants.all_tuned().next().is_some();
    let variant = |name: &str, kernel: &Kernel| Variant {
        name: name.to_owned(),
        lowered: (reflection == Reflection::On).then(|| kernel.to_string()),
        artifacts: Vec::new(),
        checks_left: kernel.bounds_checks().len(),
        can_panic: !messages::panic_sites(kernel).is_empty(),
        skeleton: if has_choice { skeleton(kernel) } else { Skeleton::default() },
    };
    let proven = |it: &passes::ConditionalVariant| Proven {
        variant: variant(&it.name, &it.kernel),
        conditions: it.conditions.lower(|param| checked.param_slot(&layout, param), place),
        prepared: it.kernel.prepared.iter().map(|(what, _)| what.clone()).collect(),
        is_partial: variants.partial.as_ref().is_some_and(|partial| partial.name == it.name),
    };
    let tuned = |tuned: &passes::ConditionalVariant| {
        let Proven { variant, conditions, prepared, .. } = proven(tuned);
        Tuned { variant, conditions, merging: tuned.kernel.merging, prepared }
    };
    let shared_slice =
        |&SharedSlice { len, size, align }: &_| SharedSlice { len: checked.param_slot(&layout, len), size, align };
    Manifest {
        name: checked.name.clone(),
        block: checked.options.block,
        grouping,
        workload: workload::workload(variants.fastest()),
        is_measured: !checked.options.skips_measuring,
        params_size: layout.arguments_size as usize,
        params_skipped: 0,
        shared_slices: checked.shared_slices.iter().map(shared_slice).collect(),
        scratch: checked.scratch.iter().map(|&(kind, _)| kind).collect(),
        prints: messages::prints(checked, formatters),
        panics: messages::panics(variants, formatters),
        tuned: variants.all_tuned().map(tuned).collect(),
        proven: variants.untuned().map(proven).collect(),
        checked: variant("checked", checked),
        bytecode: bytecode::program(variants).encode(),
        // These three depend on the source, and are added after the cache.
        signature: String::new(),
        typed: None,
        places: Vec::new(),
    }
}

/// Removes the text of the stages that only reflection shows.
pub(crate) fn strip_listings(manifest: &mut Manifest) {
    for variant in manifest.variants_mut() {
        variant.lowered = None;
        variant.artifacts.iter_mut().for_each(|artifact| artifact.listings.clear());
    }
}
