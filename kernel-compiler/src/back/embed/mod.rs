//! Puts everything that a launch needs into the user's program, as one static.

mod conditions;
mod messages;

extern crate proc_macro;

use proc_macro2::TokenStream;
use quote::quote;

use super::{cpu, llvm};
use crate::{
    diagnostic::Diagnostic,
    ir::{SharedSlice, Sm, Verified},
    passes::Variants,
};

/// An expression for a reference to the static among these [`items`].
pub(crate) fn embed(items: &str, runtime: &TokenStream) -> TokenStream {
    let items = tokens(items);
    // In a module of their own, the items see none of the user's names and generic parameters.
    quote!({
        mod embedded {
            use #runtime::__private::embedded::*;
            #items
        }
        &embedded::CODE
    })
}

/// The source of a `static CODE: KernelCode`, with blanks for its places.
pub(crate) fn items(Variants { checked, proven, specialised }: &Variants) -> Result<String, Diagnostic> {
    let mut sites = messages::panic_sites(checked);
    let architectures = llvm::architectures(checked);
    let checked_variant = variant(checked, &architectures, !sites.is_empty())?;
    let mut faster = String::new();
    for proven in specialised.iter().chain(proven) {
        let proven_sites = messages::panic_sites(&proven.kernel);
        let variant = variant(&proven.kernel, &architectures, !proven_sites.is_empty())?;
        sites.extend(proven_sites);
        let conditions = conditions::function(checked, &proven.conditions);
        emit!(faster, "{{ {conditions} Proven {{ variant: {variant}, failed_condition }} }},");
    }
    let (layout, mut shared_slices) = (checked.param_layout(), String::new());
    for SharedSlice { len, size, align } in &checked.shared_slices {
        emit!(shared_slices, "SharedSlice {{ len_at: {}, size: {size}, align: {align} }},", layout.offsets[*len]);
    }
    Ok(format!(
        "pub(super) static CODE: KernelCode = KernelCode {{
            name: {name:?},
            block: {block:?},
            params_size: {params_size},
            shared_slices: &[{shared_slices}],
            scratch: &[{scratch}],
            panics: {panics},
            prints: {prints},
            checked: {checked_variant},
            proven: &[{faster}],
            modules: Modules::new(),
        }};",
        name = checked.name,
        block = checked.options.block,
        params_size = layout.arguments_size,
        scratch = checked.scratch.iter().map(|(kind, _)| format!("Scratch::{kind:?},")).collect::<String>(),
        prints = messages::prints(checked),
        panics = messages::panics(checked, &sites),
    ))
}

/// An expression of type `Variant`.
fn variant(kernel: &Verified, architectures: &[Sm], can_panic: bool) -> Result<String, Diagnostic> {
    let mut modules = String::new();
    for &architecture in architectures {
        let llvm::Ptx { text, entry, version, .. } = llvm::ptx(kernel, architecture)?;
        let Sm { number, is_specific, .. } = architecture;
        let arch = format!("Sm {{ number: {number}, is_specific: {is_specific} }}");
        emit!(modules, "Ptx {{ text: {text:?}, entry: {entry:?}, arch: {arch}, version: {version:?} }},");
    }
    Ok(format!(
        "Variant {{
            ptx: &[{modules}],
            cpu: {cpu},
            checks_left: {checks_left},
            can_panic: {can_panic},
        }}",
        cpu = cpu::code(kernel),
        checks_left = kernel.bounds_checks().len(),
    ))
}

/// The tokens get the macro call's span, so that the lints that spare a macro's output, such as `unsafe_code`, do.
fn tokens(source: &str) -> TokenStream {
    // Inside a macro `proc_macro2` would first check the text with its own lexer, which runs unoptimised.
    let tokens = match proc_macro::is_available() {
        true => source.parse::<proc_macro::TokenStream>().ok().map(TokenStream::from),
        false => source.parse().ok(),
    };
    tokens.expect("the user's text is escaped, and the rest is ours")
}
