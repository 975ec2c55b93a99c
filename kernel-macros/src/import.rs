//! Writes the paths that lead out of an item as `use` declarations can take them.

use std::collections::BTreeMap;

use kernel_compiler::{
    front::{Import, Namespace},
    source::SourceMap,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::located_at;

/// Names that a `#[device]` item may well share with a prelude's item, macro or attribute. rustc calls such a name
/// ambiguous in a `use`, since the item comes from a macro, unless the path starts at a module.
const CONTESTED: &str = "Atomic Box Buffer Complex Device Dim3 Float Grid Result String Tensor Vec bf16 f16 f128 fence \
    shared allow assert bench cfg cold column concat dbg deny deprecated derive device doc env expect feature file \
    forbid format ignore include inline kernel line link matches panic path print println repr stringify test todo \
    unimplemented unreachable used vec warn write writeln";

fn is_contested(import: &Import) -> bool {
    lone_name(import).is_some_and(|name| CONTESTED.split(' ').any(|it| it == name))
}

fn lone_name(import: &Import) -> Option<&str> {
    match &import.segments[..] {
        [name] if !import.is_absolute && !matches!(&**name, "crate" | "self" | "super" | "$crate") => Some(name),
        _ => None,
    }
}

/// For a block that imports these: an item of each lone name, in the namespace where the code does not look for it.
/// So the import succeeds even if the name is misspelt, and rustc reports that only where the user wrote it.
pub(crate) fn placeholders(imports: &[Import]) -> TokenStream {
    let is_shared = |name: &str| imports.iter().filter(|it| &*it.segments[0] == name).count() > 1;
    let items = imports
        .iter()
        .filter(|import| !is_contested(import))
        .filter_map(|import| Some(placeholder(lone_name(import).filter(|name| !is_shared(name))?, import.namespace?)));
    quote!(#(#[allow(dead_code, nonstandard_style)] #items)*)
}

/// An item of this name that a look into `namespace` does not find.
fn placeholder(name: &str, namespace: Namespace) -> TokenStream {
    let name = path_segment(name, Span::call_site());
    match namespace {
        Namespace::Type => quote!(fn #name() {}),
        Namespace::Value => quote!(enum #name {}),
    }
}

pub(crate) fn path_segment(name: &str, span: Span) -> Ident {
    let is_keyword = name == "gen" || syn::parse_str::<Ident>(name).is_err();
    let is_raw = is_keyword && !matches!(name, "crate" | "self" | "super");
    if is_raw { Ident::new_raw(name, span) } else { Ident::new(name, span) }
}

/// The path as the user wrote it, and the span of its last segment.
pub(crate) fn path(import: &Import, sources: &SourceMap) -> (TokenStream, Span) {
    // With the user's own span, rustc shows an error in the import as one with the same error in the code.
    let user = sources.span(import.at).unwrap_or_else(Span::call_site);
    let span = located_at(user);
    let segments = import.segments.iter().map(|name| match &**name {
        // Only the user's own token knows which crate this is.
        "$crate" => sources.dollar_crate().map_or_else(|| Ident::new("crate", span), Ident::clone),
        name => path_segment(name, user),
    });
    let root = import.is_absolute.then(|| quote_spanned!(span=> ::));
    (quote_spanned!(span=> #root #(#segments)::*), span)
}

/// The same, for a path that has turned out to name a `#[device]` item.
pub(crate) fn device_path(import: &Import, sources: &SourceMap) -> (TokenStream, Span) {
    let (path, span) = path(import, sources);
    (if is_contested(import) { quote_spanned!(span=> self::#path) } else { path }, span)
}

/// For each import, a path that finds its macro if it has one; and the module `lookout`, if any of them needs it.
///
/// That module has the macros of the user's, and an item for each name that is contested or may be misspelt, so that
/// the path leads somewhere.
pub(crate) fn macro_paths(
    imports: &[Import],
    lookout: &Ident,
    may_be_misspelt: impl Fn(&str) -> bool,
    sources: &SourceMap,
) -> (Option<TokenStream>, Vec<(TokenStream, Span)>) {
    let (mut items, mut paths) = (BTreeMap::new(), Vec::new());
    for import in imports {
        let ((mut path, span), name) = (path(import, sources), &*import.segments[0]);
        let item = if is_contested(import) {
            let name = path_segment(name, Span::call_site());
            Some(quote!(struct #name;))
        } else {
            let may_lead_nowhere = |name| import.is_optional || may_be_misspelt(name);
            import.namespace.filter(|_| lone_name(import).is_some_and(may_lead_nowhere)).map(|it| placeholder(name, it))
        };
        if let Some(item) = item {
            items.insert(name, item);
            path = quote_spanned!(span=> #lookout::#path);
        }
        paths.push((path, span));
    }
    let (is_needed, items) = (!items.is_empty(), items.values());
    let module = quote! {
        #[allow(dead_code, unused_imports, nonstandard_style, clippy::wildcard_imports)]
        mod #lookout { pub(super) use super::*; #(pub(super) #items)* }
    };
    (is_needed.then_some(module), paths)
}

/// Imports what a path leads to into a grandchild of the module that it is written in. Gives what that module has to
/// import, under `alias`, and the grandchild's items, which end in a `use` that lacks its `as`.
///
/// The module must not import a longer path itself: if that is a trait, it would come into scope for the user's code.
/// The grandchild takes it through a glob, so that the chain goes on if the path is misspelt.
pub(crate) fn into_grandchild(
    import: &Import,
    path: &TokenStream,
    alias: &Ident,
) -> (Option<TokenStream>, TokenStream) {
    let (span, tokens) = (alias.span(), path.clone().into_iter().collect::<Vec<_>>());
    let ([_, _, ..], [prefix @ .., name]) = (&import.segments[..], &tokens[..]) else {
        return (
            Some(quote_spanned!(span=> #path as #alias)),
            quote_spanned!(span=> pub(super) use super::super::#alias),
        );
    };
    let (home, first) = (quote_spanned!(span=> super::super::super), &prefix[0]);
    let (outside, root, prefix) = match &*import.segments[0] {
        _ if import.is_absolute => (None, None, quote!(#(#prefix)*)),
        "crate" | "$crate" => (None, None, quote!(#(#prefix)*)),
        "self" => (None, None, prefix[1..].iter().fold(home, |path, token| quote!(#path #token))),
        "super" => (None, None, quote_spanned!(span=> #home::#(#prefix)*)),
        _ => (
            Some(quote_spanned!(span=> #first::{self as #alias})),
            Some(quote_spanned!(span=> use #home::#alias as #first;)),
            quote_spanned!(span=> self::#(#prefix)*),
        ),
    };
    // The placeholder is a value, so that it leaves the module's name alone.
    let inside = quote_spanned! {span=>
        #[allow(dead_code, nonstandard_style, clippy::wildcard_imports)]
        mod lookout { #root pub(in super::super) use #prefix *; pub(in super::super) fn #name() {} }
        pub(super) use self::lookout::#name
    };
    (outside, inside)
}
