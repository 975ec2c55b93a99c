//! Reads the crate's root file, to guess whether its prelude has core's macros or std's. rustc confirms the guess.

use std::{fs, sync::LazyLock};

use quote::ToTokens;
use syn::{Meta, Token, punctuated::Punctuated};

use super::identity::crate_root;
use crate::invocation::Invocation;

/// Tells whether the crate is `#![no_std]`, and does not bring std's macros back with `#[macro_use]`.
pub(crate) fn has_core_macros() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        let text = crate_root().and_then(|root| fs::read_to_string(root).ok()).unwrap_or_default();
        text.contains("no_std") && lacks_std_macros(&text, Invocation::of_this_build())
    });
    *ANSWER
}

fn lacks_std_macros(root: &str, build: &Invocation) -> bool {
    let Ok(file) = syn::parse_file(root) else { return false };
    let has = |attrs: &[syn::Attribute], name| attrs.iter().any(|attr| applies(&attr.meta, name, build));
    let is_removed =
        |attr: &syn::Attribute| attr.path().is_ident("cfg") && !arguments(&attr.meta).iter().all(|it| holds(it, build));
    let imports_macros = |item: &syn::Item| {
        matches!(item, syn::Item::ExternCrate(it)
            if it.ident == "std" && has(&it.attrs, "macro_use") && !it.attrs.iter().any(is_removed))
    };
    has(&file.attrs, "no_std") && !file.items.iter().any(imports_macros)
}

/// Whether an attribute is the one of this name, or a `cfg_attr` that gives it.
fn applies(attr: &Meta, name: &str, build: &Invocation) -> bool {
    match &arguments(attr)[..] {
        [predicate, given @ ..] if attr.path().is_ident("cfg_attr") => {
            holds(predicate, build) && given.iter().any(|attr| applies(attr, name, build))
        }
        _ => attr.path().is_ident(name),
    }
}

/// Evaluates a `cfg` predicate from rustc's arguments alone. An option that describes the target counts as unset.
fn holds(predicate: &Meta, build: &Invocation) -> bool {
    let mut parts = arguments(predicate).into_iter().map(|part| holds(&part, build));
    match &*predicate.to_token_stream().to_string().replace(' ', "") {
        _ if predicate.path().is_ident("all") => parts.all(|it| it),
        _ if predicate.path().is_ident("any") => parts.any(|it| it),
        _ if predicate.path().is_ident("not") => !parts.any(|it| it),
        "test" if !build.long("test").is_empty() => true,
        option => build.long("cfg").iter().any(|given| given.replace(' ', "") == option),
    }
}

fn arguments(meta: &Meta) -> Vec<Meta> {
    let parsed =
        meta.require_list().and_then(|list| list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated));
    parsed.map(Vec::from_iter).unwrap_or_default()
}

#[test]
fn the_root_and_the_arguments_tell_whose_macros_a_crate_has() {
    let optional = r#"#![cfg_attr(not(any(test, feature = "std")), no_std)]"#;
    for (root, arguments, expected) in [
        ("// no_std", "a.rs", false),
        ("#![no_std] extern crate std;", "a.rs", true),
        ("#![no_std] #[macro_use] extern crate std;", "a.rs", false),
        ("#![no_std] #[cfg(test)] #[macro_use] extern crate std;", "a.rs", true),
        (optional, "a.rs", true),
        (optional, "--test", false),
        (optional, r#"--cfg feature="std""#, false),
    ] {
        let build = Invocation::new(format!("rustc {arguments}").split(' ').map(str::to_owned));
        assert_eq!(lacks_std_macros(root, &build), expected, "{root} with {arguments}");
    }
}
