//! Puts everything that a launch needs into the user's program, as one static.

mod conditions;
mod panics;

extern crate proc_macro;

use proc_macro2::TokenStream;
use quote::quote;

use super::{cpu, llvm};
use crate::{diagnostic::Diagnostic, ir::Verified, passes::Variants, source::SourceMap};

/// An expression of type `&'static KernelCode`. `runtime` is a path to the runtime crate that is valid in any module.
pub fn embed(variants: &Variants, sources: &SourceMap, runtime: &TokenStream) -> Result<TokenStream, Diagnostic> {
    let items = tokens(&items(variants, sources)?);
    // In a module of their own, the items see none of the user's names and generic parameters.
    Ok(quote!({
        mod embedded {
            use #runtime::__private::embedded::*;
            #items
        }
        &embedded::CODE
    }))
}

fn items(Variants { checked, proven }: &Variants, sources: &SourceMap) -> Result<String, Diagnostic> {
    let mut sites = panics::sites(checked);
    let checked_variant = variant(checked, !sites.is_empty(), sources)?;
    let proven = match proven {
        Some(proven) => {
            let proven_sites = panics::sites(&proven.kernel);
            let variant = variant(&proven.kernel, !proven_sites.is_empty(), sources)?;
            sites.extend(proven_sites);
            let conditions = conditions::function(checked, &proven.conditions, sources);
            format!("{{ {conditions} Some(Proven {{ variant: {variant}, failed_condition }}) }}")
        }
        None => "None".to_owned(),
    };
    Ok(format!(
        "pub(super) static CODE: KernelCode = KernelCode {{
            name: {name:?},
            block: {block:?},
            params_size: {params_size},
            panics: {panics},
            checked: {checked_variant},
            proven: {proven},
            modules: Modules::new(),
        }};",
        name = checked.name,
        block = checked.options.block,
        params_size = checked.param_layout().size,
        panics = panics::table(checked, &sites, sources),
    ))
}

/// An expression of type `Variant`.
fn variant(kernel: &Verified, can_panic: bool, sources: &SourceMap) -> Result<String, Diagnostic> {
    let llvm::Ptx { text, entry, architecture, version } = llvm::ptx(kernel)?;
    Ok(format!(
        "Variant {{
            ptx: Ptx {{ text: {text:?}, entry: {entry:?}, arch: {architecture}, version: {version:?} }},
            cpu: {cpu},
            checks_left: {checks_left},
            can_panic: {can_panic},
        }}",
        cpu = cpu::code(kernel, sources),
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
