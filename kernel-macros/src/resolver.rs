//! Hidden modules that find the macro of a path as the user's module sees it, and nothing else of that name.
//!
//! A plain `use` of the path would fail if the path is misspelt, would bring a trait into scope, and is ambiguous if an
//! item from a macro hides a glob import or the prelude. A glob import of the path's module has none of these faults.

use std::collections::{BTreeMap, BTreeSet};

use kernel_compiler::{
    front::{Import, is_extern_crate},
    source::SourceMap,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

use crate::{import, private};

/// The contents of a child of the user's module.
#[derive(Default)]
pub(crate) struct Resolver {
    /// The modules that follow one segment of a path each. Each has a `__module`, which is empty if there is no such.
    steps: Vec<TokenStream>,
    /// What is looked for in each module of the user's, by the path of that module.
    searches: BTreeMap<String, Search>,
}

struct Search {
    name: Ident,
    module: TokenStream,
    wanted: BTreeSet<Ident>,
}

impl Resolver {
    /// Gives a path, from the resolver's own module, that always resolves, and has the import's macro if there is one.
    pub(crate) fn find(&mut self, import: &Import, sources: &SourceMap) -> TokenStream {
        let (segments, span) = import::segments(import, sources);
        let (last, prefix) = segments.split_last().expect("a path has a segment");
        let key = format!("{} {}", import.is_absolute, import.segments[..prefix.len()].join("::"));
        if !self.searches.contains_key(&key) {
            let name = format_ident!("search_{}", self.searches.len());
            let module = self.module(prefix, import.is_absolute);
            self.searches.insert(key.clone(), Search { name, module, wanted: BTreeSet::new() });
        }
        let Search { name, wanted, .. } = self.searches.get_mut(&key).expect("it has just been inserted");
        wanted.insert(import::path_segment(&import.segments[prefix.len()], Span::call_site()));
        quote_spanned!(span=> #name::#last)
    }

    /// Gives a path to a module that is valid in any grandchild of the resolver's module.
    fn module(&mut self, segments: &[Ident], is_absolute: bool) -> TokenStream {
        let (private, mut module) = (private(), quote!(super::super::super));
        let nowhere = quote!(#private::nowhere);
        for (position, segment) in segments.iter().enumerate() {
            module = match &*segment.to_string() {
                "self" => module,
                "super" => quote!(#module::super),
                "crate" | "$crate" => quote!(#segment),
                _ if position > 0 => inside(&self.step(&module, segment, &nowhere)),
                name => {
                    let outer = match is_extern_crate(name) {
                        true => self.add_step(&quote!(pub(in super::super) use ::#segment as __module;)),
                        // An `extern crate` item may give a crate this name.
                        false => self.step(&quote!(crate), segment, &nowhere),
                    };
                    inside(&if is_absolute { outer } else { self.step(&module, segment, &outer) })
                }
            };
        }
        module
    }

    /// Adds a step whose `__module` is `parent`'s module of this name, or else that of the step `fallback`.
    fn step(&mut self, parent: &TokenStream, name: &Ident, fallback: &TokenStream) -> TokenStream {
        let private = private();
        let contents = glob(parent, &quote!(#private::not_a_module), [name]);
        self.add_step(&quote! {
            #contents
            pub(in super::super) use {#fallback::*, self::__all::#name as __module};
        })
    }

    /// Gives the step's path from any other.
    fn add_step(&mut self, contents: &TokenStream) -> TokenStream {
        let name = format_ident!("step_{}", self.steps.len());
        self.steps.push(quote!(mod #name { #contents }));
        quote!(super::#name)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.searches.is_empty()
    }

    /// Gives the items of the resolver's module.
    pub(crate) fn into_items(self) -> TokenStream {
        let (steps, private) = (self.steps, private());
        let searches = self.searches.into_values().map(|Search { name, module, wanted }| {
            let contents = glob(&module, &quote!(#private::NotAMacro), &wanted);
            quote!(pub(super) mod #name { #contents pub(in super::super) use self::__all::{#(#wanted),*}; })
        });
        quote!(#(#steps)* #(#searches)*)
    }
}

/// Gives the path of a step's module from a child of another step.
fn inside(step: &TokenStream) -> TokenStream {
    quote!(super::#step::__module)
}

/// Gives a module `__all` with the contents of `module`, where `placeholder` hides each of these names in its own namespaces.
fn glob<'a>(
    module: &TokenStream,
    placeholder: &TokenStream,
    names: impl IntoIterator<Item = &'a Ident>,
) -> TokenStream {
    let names = names.into_iter();
    quote!(mod __all { pub(in super::super::super) use {#module::*, #(#placeholder as #names),*}; })
}

/// The lints that a resolver's module would set off.
pub(crate) fn allow() -> TokenStream {
    quote!(#[allow(unused_imports, deprecated, nonstandard_style, clippy::wildcard_imports, clippy::enum_glob_use)])
}
