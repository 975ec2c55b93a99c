//! Hidden modules that find the macro of a path as the user's module sees it, and nothing else of that name.
//!
//! A plain `use` of the path would fail if the path is misspelt, would bring a trait into scope, and is ambiguous if an
//! item from a macro hides a glob import or the prelude. A glob import of the path's module has none of these faults.
//! It costs rustc a copy of all that module's names, though, so it is left out where the source file rules them out.

use std::collections::{BTreeMap, BTreeSet};

use kernel_compiler::{
    front::{Import, Presence, is_extern_crate},
    source::SourceMap,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

use crate::{import, private};

/// The name of the module that has a search's or a chain's results. rustc quotes it for a cycle that the source files do not show,
/// such as one that a macro wrote.
pub(crate) const RESULTS: &str = "in_a_cycle_of_device_items_put_them_in_one_device_mod";

/// The contents of a child of the user's module.
#[derive(Default)]
pub(crate) struct Resolver {
    /// The modules that follow one segment of a path each. Each has a module of that name, which is empty if there
    /// is no such.
    steps: Vec<TokenStream>,
    /// What is looked for in each module of the user's, by the path of that module.
    searches: BTreeMap<String, Search>,
}

struct Search {
    name: Ident,
    modules: Vec<TokenStream>,
    /// Whether the only module is known to have every wanted name, so that no glob is needed.
    is_by_name: bool,
    wanted: BTreeSet<Ident>,
}

impl Resolver {
    /// Gives the path, from the resolver's own module, of the import's macro, or of a stand-in if it has none. The path
    /// ends in the user's own name, which rustc shows if two globs give that name. Gives `None` if there is surely no
    /// such macro.
    pub(crate) fn find(&mut self, import: &Import, presence: Presence, sources: &SourceMap) -> Option<TokenStream> {
        let (segments, span) = import::segments(import, sources);
        let (last, prefix) = segments.split_last().expect("a path has a segment");
        let is_by_name = match presence {
            Presence::Absent | Presence::InType => return None,
            Presence::Named => !import::is_contested_name(&import.segments[prefix.len()]),
            Presence::Unknown => false,
        };
        let key = format!("{is_by_name} {} {}", import.is_absolute, import.segments[..prefix.len()].join("::"));
        if !self.searches.contains_key(&key) {
            let name = format_ident!("search_{}", self.searches.len());
            let modules = vec![if is_by_name { known_module(prefix) } else { self.module(prefix, import.is_absolute) }];
            self.searches.insert(key.clone(), Search { name, modules, is_by_name, wanted: BTreeSet::new() });
        }
        let Search { name, wanted, .. } = self.searches.get_mut(&key).expect("it has just been inserted");
        wanted.insert(import::path_segment(&import.segments[prefix.len()], Span::call_site()));
        Some(result(name, last, span))
    }

    /// Gives a path as [`find`](Self::find) does, but looks for the import's last name in these modules.
    pub(crate) fn find_among(&mut self, import: &Import, modules: &[Import], sources: &SourceMap) -> TokenStream {
        let (segments, span) = import::segments(import, sources);
        let last = segments.last().expect("a path has a segment");
        let modules = modules.iter().map(|it| self.module(&import::segments(it, sources).0, it.is_absolute)).collect();
        let name = format_ident!("search_{}", self.searches.len());
        self.searches.insert(
            name.to_string(),
            Search { name: name.clone(), modules, is_by_name: false, wanted: [last.clone()].into() },
        );
        result(&name, last, span)
    }

    /// Gives a path to a module that is valid in any grandchild of the resolver's module.
    fn module(&mut self, segments: &[Ident], is_absolute: bool) -> TokenStream {
        let mut module = quote!(super::super::super);
        for (position, segment) in segments.iter().enumerate() {
            module = match &*segment.to_string() {
                "self" => module,
                "super" => quote!(#module::super),
                "crate" | "$crate" => quote!(#segment),
                _ if position > 0 => inside(&self.step(&module, segment, None), segment),
                name => {
                    let outer = match is_extern_crate(name) {
                        true => self.add_step(&quote!(pub(in super::super) use ::#segment;)),
                        // An `extern crate` item may give a crate this name.
                        false => self.step(&quote!(crate), segment, None),
                    };
                    inside(&if is_absolute { outer } else { self.step(&module, segment, Some(outer)) }, segment)
                }
            };
        }
        module
    }

    /// Adds a step that has `parent`'s module of this name, or else that of the step `fallback`, or else an empty one.
    fn step(&mut self, parent: &TokenStream, name: &Ident, fallback: Option<TokenStream>) -> TokenStream {
        let private = private();
        let contents = glob(std::slice::from_ref(parent), &quote!(#private::not_a_module), [name]);
        let empty = fallback.is_none().then(|| quote!(mod __empty { pub use #private::nowhere as #name; }));
        let fallback = fallback.unwrap_or_else(|| quote!(self::__empty));
        self.add_step(&quote!(#contents #empty pub(in super::super) use {#fallback::*, self::__all::#name};))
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
        let searches = self.searches.into_values().map(|Search { name, modules, is_by_name, wanted }| {
            let (contents, module) = match is_by_name {
                true => (None, modules[0].clone()),
                false => (Some(glob(&modules, &quote!(#private::NotAMacro), &wanted)), quote!(super::__all)),
            };
            let (visibility, results) = (quote!(pub(in super::super::super)), Ident::new(RESULTS, Span::call_site()));
            // A macro that hides one from a glob is ambiguous to rustc, unless it is reached through another glob.
            quote!(pub(super) mod #name {
                #contents
                mod stand_ins { #visibility use {#(#private::not_device as #wanted),*}; }
                mod either { #visibility use {super::stand_ins::*, #module::{#(#wanted),*}}; }
                pub(in super::super) mod #results { #visibility use super::either::*; }
            })
        });
        quote!(#(#steps)* #(#searches)*)
    }
}

/// Gives a path as [`Resolver::module`] does, to a module that is known to exist.
fn known_module(segments: &[Ident]) -> TokenStream {
    segments.iter().fold(quote!(super::super::super), |module, segment| match &*segment.to_string() {
        "self" => module,
        "crate" => quote!(#segment),
        _ => quote!(#module::#segment),
    })
}

/// Gives the path of what a search has found for a name.
fn result(search: &Ident, name: &Ident, span: Span) -> TokenStream {
    let results = Ident::new(RESULTS, span);
    quote_spanned!(span=> #search::#results::#name)
}

/// Gives the path of a step's module from a child of another step.
fn inside(step: &TokenStream, name: &Ident) -> TokenStream {
    quote!(super::#step::#name)
}

/// Gives a module `__all` with the contents of `modules`, where `placeholder` hides each of these names in its own namespaces.
fn glob<'a>(
    modules: &[TokenStream],
    placeholder: &TokenStream,
    names: impl IntoIterator<Item = &'a Ident>,
) -> TokenStream {
    let names = names.into_iter();
    quote!(mod __all { pub(in super::super::super) use {#(#modules::*,)* #(#placeholder as #names),*}; })
}

/// The lints that a resolver's module would set off.
pub(crate) fn allow() -> TokenStream {
    quote!(#[allow(unused_imports, deprecated, nonstandard_style, clippy::wildcard_imports, clippy::enum_glob_use)])
}
