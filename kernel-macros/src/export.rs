//! The macro that each `#[device]` item and generic kernel has beside it, to answer for it in a [`chain`](crate::chain).

use std::{cell::RefCell, collections::HashMap};

use kernel_compiler::{front::Package, source::SourceMap};
use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use crate::{
    chain::{EncodedPackage, Reply},
    private,
    resolver::RESULTS,
};

/// An item that other code can name.
pub(crate) struct Export<'a> {
    pub(crate) name: &'a Ident,
    pub(crate) visibility: &'a syn::Visibility,
}

impl<'a> Export<'a> {
    pub(crate) fn new(name: &'a Ident, visibility: &'a syn::Visibility) -> Self {
        Self { name, visibility }
    }
}

/// The hidden module that holds the chain and the macros of the items, of which this is the first.
/// Each call gives a new name, since one that `use super::*` also brings would be ambiguous.
pub(crate) fn module_name(first: &Ident) -> Ident {
    thread_local!(static NAMESAKES: RefCell<HashMap<String, u32>> = RefCell::default());
    let name = first.unraw().to_string();
    match NAMESAKES.with_borrow_mut(|seen| *seen.entry(name.clone()).and_modify(|count| *count += 1).or_default()) {
        0 => format_ident!("__device_{name}", span = Span::call_site()),
        count => format_ident!("__device{count}_{name}", span = Span::call_site()),
    }
}

fn macro_alias(name: &Ident) -> Ident {
    format_ident!("macro_{}", name.unraw(), span = Span::call_site())
}

/// Gives a text that tells an item from every other. The span's debug text differs between two expansions of one
/// `macro_rules!` body.
fn origin(name: &Ident) -> String {
    let variable = |name| std::env::var(name).unwrap_or_default();
    format!("{} {} {:?}", variable("CARGO_CRATE_NAME"), variable("CARGO_PKG_VERSION"), name.span())
}

/// Gives the hidden module's child through which the user's module reaches the macros that the chain defines.
///
/// A chain never ends if it waits for an import that has an error. Each name then leads to a stand-in, so that rustc
/// reports that import, and not these names too.
pub(crate) fn results(exports: &[Export<'_>]) -> TokenStream {
    let (private, aliases) = (private(), exports.iter().map(|it| macro_alias(it.name)).collect::<Vec<_>>());
    let results = Ident::new(RESULTS, Span::call_site());
    // The enums outside let the import succeed without the macros, and those inside keep them from coming along.
    quote! {
        #(pub enum #aliases {})*
        pub enum confirm_body {}
        pub enum confirm_names {}
        mod stand_ins {
            pub use #private::{#(never_gathered as #aliases,)* never_gathered as confirm_body, never_gathered as confirm_names};
        }
        mod either { pub use super::{stand_ins::*, #(#aliases,)* confirm_body, confirm_names}; }
        pub(super) mod #results { pub use super::either::*; #(enum #aliases {})* }
    }
}

/// Gives the error of the stand-in in [`results`]. It is shown at the item's name, which is the last word of a call.
pub(crate) fn never_gathered(input: TokenStream) -> syn::Error {
    let name = input.into_iter().filter(|token| matches!(token, TokenTree::Ident(_))).last();
    let message = "GPU code cannot gather the items that this uses; \
        if no other error says why, some use each other, and must be in one `#[device] mod`";
    syn::Error::new(name.map_or_else(Span::call_site, |name| name.span()), message)
}

/// Gives the path of one of the hidden module's macros from the user's module.
pub(crate) fn macro_path(module: &Ident, name: &str) -> TokenStream {
    let (results, name) = (Ident::new(RESULTS, Span::call_site()), Ident::new(name, Span::call_site()));
    quote!(#module::#results::#name)
}

/// Gives the macro the item's own name and visibility.
pub(crate) fn import_macro(module: &Ident, name: &Ident, visibility: &syn::Visibility) -> TokenStream {
    let path = macro_path(module, &macro_alias(name).to_string());
    quote!(#[doc(hidden)] #[allow(unused_imports)] #visibility use #path as #name;)
}

/// The macros for these items of `package`, each with the `extra` rule.
pub(crate) fn define_macros(
    reply: &Reply,
    package: &Package,
    sources: &SourceMap,
    exports: &[Export<'_>],
    extra: &TokenStream,
) -> TokenStream {
    let Some(first) = exports.first() else { return TokenStream::new() };
    let (id, bytes) = package.encode(&origin(first.name));
    let lines = sources.own_lines().map(|line| TokenTree::from(Ident::new("line", line))).collect();
    let own = EncodedPackage { id, bytes: Literal::byte_string(&bytes), lines: Group::new(Delimiter::Bracket, lines) };
    let closure = reply.packages.iter().chain([&own]).map(|EncodedPackage { id, bytes, lines }| {
        let id = Literal::u64_unsuffixed(id.0);
        quote!(#id #bytes #lines)
    });
    let closure: TokenStream = closure.collect();
    let macros = exports.iter().map(|Export { name, visibility }| {
        let alias = macro_alias(name);
        let unique = format_ident!("__device_{alias}_{:016x}", id.0);
        let index = package.index_of(&name.unraw().to_string()).unwrap_or(0);
        let (export, visibility) = match visibility {
            syn::Visibility::Public(_) => (quote!(#[macro_export]), quote!(pub)),
            _ => (quote!(), quote!(pub(crate))),
        };
        quote! {
            #[doc(hidden)]
            #export
            macro_rules! #unique {
                #extra
                ([$next:path, $($rest:tt)*] $($request:tt)*) => {
                    $next! { [$($rest)*] $($request)* { #index #closure } }
                };
            }
            #visibility use #unique as #alias;
        }
    });
    macros.collect()
}
