//! Writes the paths that lead out of an item as `use` declarations can take them.

use kernel_compiler::{front::Import, source::SourceMap};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::located_at;

/// Names that a `#[device]` item may well share with a prelude's item, macro or attribute. rustc calls such a name
/// ambiguous in a `use`, since the item comes from a macro, unless the path starts at a module.
const CONTESTED: &str = "Atomic Box Buffer Complex Device Dim3 Float Grid Result String Tensor Vec bf16 f16 fence \
    shared allow assert bench cfg cold column concat dbg deny deprecated derive device doc env expect feature file \
    forbid format ignore include inline kernel line link matches panic path print println repr stringify test todo \
    unimplemented unreachable used vec warn write writeln";

fn is_contested(import: &Import) -> bool {
    matches!(&import.segments[..], [name] if !import.is_absolute && CONTESTED.split(' ').any(|it| it == &**name))
}

pub(crate) fn path_segment(name: &str, span: Span) -> Ident {
    let is_keyword = name == "gen" || syn::parse_str::<Ident>(name).is_err();
    let is_raw = is_keyword && !matches!(name, "crate" | "self" | "super");
    if is_raw { Ident::new_raw(name, span) } else { Ident::new(name, span) }
}

/// The path as the user wrote it, and the span of its last segment.
pub(crate) fn path(import: &Import, sources: &SourceMap) -> (TokenStream, Span) {
    let span = located_at(sources.span(import.at).unwrap_or_else(Span::call_site));
    let segments = import.segments.iter().map(|name| match &**name {
        // Only the user's own token knows which crate this is.
        "$crate" => sources.dollar_crate().map_or_else(|| Ident::new("crate", span), Ident::clone),
        name => path_segment(name, span),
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
/// That module has the macros of the user's, and a type for each contested name so that the path leads somewhere.
pub(crate) fn macro_paths(
    imports: &[Import],
    lookout: &Ident,
    sources: &SourceMap,
) -> (Option<TokenStream>, Vec<(TokenStream, Span)>) {
    let (mut contested, mut paths) = (Vec::new(), Vec::new());
    for import in imports {
        let (mut path, span) = path(import, sources);
        if is_contested(import) {
            if !contested.contains(&&import.segments[0]) {
                contested.push(&import.segments[0]);
            }
            path = quote_spanned!(span=> #lookout::#path);
        }
        paths.push((path, span));
    }
    let names = contested.iter().map(|name| Ident::new(name, Span::call_site()));
    let module = quote! {
        #[allow(dead_code, unused_imports, nonstandard_style, clippy::wildcard_imports)]
        mod #lookout { pub(super) use super::*; #(pub(super) struct #names;)* }
    };
    ((!contested.is_empty()).then_some(module), paths)
}
