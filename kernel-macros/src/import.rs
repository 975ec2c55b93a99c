//! Writes the paths that lead out of an item as `use` declarations can take them.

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
    forbid format ignore include inline kernel line link matches panic path print println ptx repr stringify test todo \
    unimplemented unreachable used vec warn write writeln";

pub(crate) fn is_contested(import: &Import) -> bool {
    lone_name(import).is_some_and(is_contested_name)
}

pub(crate) fn is_contested_name(name: &str) -> bool {
    CONTESTED.split(' ').any(|it| it == name)
}

pub(crate) fn lone_name(import: &Import) -> Option<&str> {
    match &import.segments[..] {
        [name] if !import.starts_at_module() => Some(name),
        _ => None,
    }
}

/// Gives a placeholder item for each lone name, in the namespace where the code does not look for it. The name's import
/// then succeeds even if it is misspelt, and rustc reports that only where the user wrote it.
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

/// Gives the path's segments as the user wrote them, and the place of the last.
pub(crate) fn segments(import: &Import, sources: &SourceMap) -> (Vec<Ident>, Span) {
    // With the user's own span, rustc shows an error in the import as one with the same error in the code.
    let user = sources.span(import.at).unwrap_or_else(Span::call_site);
    let span = located_at(user);
    let segments = import.segments.iter().map(|name| match &**name {
        // Only the user's own token knows which crate this is.
        name if name.starts_with("$crate") => {
            sources.dollar_crate(name).map_or_else(|| Ident::new("crate", span), Ident::clone)
        }
        name => path_segment(name, user),
    });
    (segments.collect(), span)
}

/// Gives the path as the user wrote it, and the place of its last segment.
pub(crate) fn path(import: &Import, sources: &SourceMap) -> (TokenStream, Span) {
    let (segments, span) = segments(import, sources);
    let root = import.is_absolute.then(|| quote_spanned!(span=> ::));
    (quote_spanned!(span=> #root #(#segments)::*), span)
}
