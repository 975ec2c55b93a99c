//! Puts everything that a launch needs into the user's program, as one static.

mod conditions;
mod interface;
pub(super) mod lines;
mod messages;

use proc_macro2::TokenStream;
use quote::quote;

pub(super) use self::{interface::Interface, messages::panic_sites};
use super::{
    Compiled, Places, Reflection, bytecode,
    compiled::{AmdModule, CompiledVariant, Module},
    link::{File, Linking},
    llvm,
    places::blank,
};
use crate::{
    front::Instance,
    ir::{Architecture, Merging, Prepared, SharedSlice, Sm, Verified},
    passes::{Proven, Variants, check::warp_deadlock, target},
    profile::{Profile, Purpose},
    source::SourceMap,
};

/// An expression for a reference to the static. `more` has further items to go beside it.
pub(crate) fn embed(
    compiled: &Compiled,
    instance: &Instance<'_>,
    reflection: Reflection,
    more: &str,
    places: &Places,
    sources: &SourceMap,
    runtime: &TokenStream,
) -> TokenStream {
    let mut items = more.to_owned();
    let is_shown = reflection == Reflection::On;
    emit!(items, "const SIGNATURE: &str = {:?};", instance.signature());
    emit!(items, "const TYPED: Option<&str> = {:?};", is_shown.then(|| instance.typed()));
    for (number, File { input, path }) in compiled.files.iter().enumerate() {
        let literal = || format!("b\"{}\"", input.bytes.escape_ascii());
        let bytes = path.as_ref().map_or_else(literal, |path| format!("self::include_bytes!({path:?})"));
        emit!(items, "const FILE{number}: LinkInput = LinkInput {{ name: Cow::Borrowed({:?}),", input.name);
        emit!(items, "kind: LinkKind::{:?}, bytes: Cow::Borrowed({bytes}) }};", input.kind);
    }
    let (mut for_cpu, checked) = (String::new(), compiled.variants.len() - 1);
    let purpose = Profile::of_this_build().purpose;
    for (number, CompiledVariant { lowered, modules, amd_modules, cpu }) in compiled.variants.iter().enumerate() {
        for_cpu += &format!("const CPU{number}: Option<Result<CpuCode, &str>> = ");
        match cpu {
            None => emit!(for_cpu, "None;"),
            // rustc spends most of a rebuild on this code, and all variants give the same results.
            Some(_) if purpose == Purpose::Check => emit!(for_cpu, "None;"),
            Some(_) if purpose == Purpose::Draft && number != checked => emit!(for_cpu, "CPU{checked};"),
            Some(code) => emit!(for_cpu, "Some({});", places.fill_in(code, sources)),
        }
        emit!(items, "const LOWERED{number}: Option<&str> = {:?};", lowered.as_ref().filter(|_| is_shown));
        emit!(items, "const PTX{number}: &[Ptx] = &[");
        for Module { ptx, linking, nvvm_and_llvm, .. } in modules {
            let llvm::Ptx { text, entry, architecture, version, waits } = ptx;
            let interface = (number == checked).then(|| compiled.interface.json(ptx));
            let Sm { number, reach, .. } = architecture;
            emit!(items, "Ptx {{ text: {text:?}, entry: {entry:?}, version: {version:?}, waits: {waits},");
            emit!(items, "linking: {}, interface: {interface:?},", self::linking(linking));
            emit!(items, "arch: Arch {{ number: {number}, reach: Reach::{reach:?} }},");
            emit!(items, "nvvm_and_llvm: {:?} }},", nvvm_and_llvm.as_ref().filter(|_| is_shown));
        }
        emit!(items, "]; const GCN{number}: &[Gcn] = &[");
        for AmdModule { gcn: llvm::Gcn { object, assembly, entry, architecture, metadata }, nvvm_and_llvm } in
            amd_modules
        {
            let llvm::Metadata { sgprs, vgprs, lds, scratch, max_threads, .. } = metadata;
            emit!(items, "Gcn {{ object: b\"{}\", assembly: {assembly:?},", object.escape_ascii());
            emit!(items, "entry: {entry:?}, arch: \"{architecture}\", max_threads: {max_threads},");
            let offsets: Vec<_> = metadata.explicit_arguments().map(|(offset, _)| offset).collect();
            emit!(items, "argument_offsets: &{offsets:?},");
            emit!(items, "sgprs: {sgprs}, vgprs: {vgprs}, lds: {lds}, scratch: {scratch},");
            emit!(items, "nvvm_and_llvm: {:?} }},", nvvm_and_llvm.as_ref().filter(|_| is_shown));
        }
        emit!(items, "];");
    }
    let items = [&items, &for_cpu, &compiled.items].map(|text| lines::tokens(text, places, sources));
    // In a module of their own, the items see none of the user's names and generic parameters.
    quote!({
        mod embedded {
            use #runtime::__private::embedded::*;
            #(#items)*
        }
        &embedded::CODE
    })
}

fn linking(Linking { files, cubin, log }: &Linking) -> String {
    let list = |files: &Vec<_>| files.iter().map(|number| format!("FILE{number},")).collect::<String>();
    let files =
        files.as_ref().map(|files| format!("Some({{ const FILES: &[LinkInput] = &[{}]; FILES }})", list(files)));
    let cubin = cubin.as_ref().map(|cubin| format!("Some(b\"{}\")", cubin.escape_ascii()));
    let [files, cubin] = [files, cubin].map(|it| it.unwrap_or("None".into()));
    format!("Linking {{ files: {files}, cubin: {cubin}, log: {log:?} }}")
}

/// The source of a `static CODE: KernelCode`, with blanks for its places. [`embed`] adds the constants that it names.
pub(super) fn items(variants: &Variants) -> String {
    let Variants { checked, proven, specialised, tuned, .. } = variants;
    let (mut sites, mut faster, mut count) = (messages::panic_sites(checked), String::new(), 0);
    let mut variant = |name: &str, kernel: &Verified| {
        let (own_sites, number) = (messages::panic_sites(kernel), count);
        count += 1;
        sites.extend(&own_sites);
        format!(
            "Variant {{
                name: {name:?},
                lowered: LOWERED{number},
                ptx: PTX{number},
                gcn: GCN{number},
                cpu: CPU{number},
                checks_left: {checks_left},
                can_panic: {can_panic},
            }}",
            checks_left = kernel.bounds_checks().len(),
            can_panic = !own_sites.is_empty(),
        )
    };
    let mut for_gpus = String::new();
    for Proven { name, kernel, conditions } in tuned {
        let (variant, conditions) = (variant(name, kernel), conditions::function(checked, conditions));
        emit!(for_gpus, "{{ {conditions} Tuned {{ variant: {variant}, failed_condition, {} }} }},", tuning(kernel));
    }
    for proven in specialised.iter().chain(proven) {
        let (variant, conditions) =
            (variant(&proven.name, &proven.kernel), conditions::function(checked, &proven.conditions));
        emit!(faster, "{{ {conditions} Proven {{ variant: {variant}, failed_condition }} }},");
    }
    let checked_variant = variant("checked", checked);
    let (layout, mut shared_slices) = (checked.param_layout(), String::new());
    for SharedSlice { len, size, align } in &checked.shared_slices {
        emit!(shared_slices, "SharedSlice {{ len_at: {}, size: {size}, align: {align} }},", layout.offsets[*len]);
    }
    format!(
        "pub(super) static CODE: KernelCode = KernelCode {{
            name: {name:?},
            signature: SIGNATURE,
            typed: TYPED,
            block: {block:?},
            prefers_few_threads: {prefers_few_threads},
            params_size: {params_size},
            params_skipped: 0,
            shared_slices: &[{shared_slices}],
            scratch: &[{scratch}],
            panics: {panics},
            prints: {prints},
            checked: {checked_variant},
            proven: &[{faster}],
            tuned: &[{for_gpus}],
            lockstep_waits: &[{lockstep_waits}],
            bytecode: {bytecode},
            modules: Modules::new(),
        }};",
        name = checked.name,
        lockstep_waits = lockstep_waits(checked),
        bytecode = bytecode::code(variants),
        block = checked.options.block,
        prefers_few_threads = crate::analysis::data_reuse::prefers_few_threads(variants.fastest()),
        params_size = layout.arguments_size,
        scratch = checked.scratch.iter().map(|(kind, _)| format!("Scratch::{kind:?},")).collect::<String>(),
        prints = messages::prints(checked),
        panics = messages::panics(checked, &sites),
    )
}

/// Lists the AMD targets on which a lane would wait for its own warp, each with the loop's place.
fn lockstep_waits(kernel: &Verified) -> String {
    let on_target = |&architecture: &Architecture| {
        let gfx = architecture.amd()?;
        let kernel = target::specialise(kernel, Some(architecture)).ok()?;
        let warp_deadlock::Wait { at, threads } = warp_deadlock::wait_for_own_warp(&kernel, gfx.warp_size())?;
        Some(format!("LockstepWait {{ arch: \"{gfx}\", threads: {threads}, at: \"{}\" }},", blank(at)))
    };
    kernel.options.architectures.iter().filter_map(on_target).collect()
}

/// The fields of a `Tuned` that say how to launch it.
fn tuning(kernel: &Verified) -> String {
    let merging = kernel.merging.map(|Merging { factors, indexed, .. }| {
        format!("Some(Merging {{ factors: {factors:?}, indexed: {indexed:?} }})")
    });
    let prepared = kernel.prepared.iter().map(|(what, _)| match *what {
        Prepared::Threads(axis) => format!("Prepared::Threads({}),", axis as usize),
        Prepared::BlockDim(axis) => format!("Prepared::BlockDim({}),", axis as usize),
        Prepared::Multiplier(ref divisor) => {
            format!("Prepared::Reciprocal({{ use steps::*; &{:?} }}),", divisor.formula)
        }
        Prepared::Addend(_) | Prepared::Shift(_) => String::new(),
    });
    format!("merging: {}, prepared: &[{}]", merging.as_deref().unwrap_or("None"), prepared.collect::<String>())
}
