//! The user's tokens: whether they are safe to parse, and the two forms in which they are passed on.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::VisitMut;

use crate::cfg::Strip;

/// syn's parser recurses on brackets, and must not overflow rustc's stack.
const MAX_BRACKETS: usize = 128;

pub(crate) fn check_nesting(tokens: &TokenStream) -> syn::Result<()> {
    let mut open = vec![tokens.clone().into_iter()];
    while let Some(innermost) = open.last_mut() {
        match innermost.next() {
            Some(TokenTree::Group(group)) if open.len() > MAX_BRACKETS => {
                let message = format!("brackets here are nested more than {MAX_BRACKETS} deep, the limit for GPU code");
                return Err(syn::Error::new(group.span_open(), message));
            }
            Some(TokenTree::Group(group)) => open.push(group.stream().into_iter()),
            Some(_) => {}
            None => drop(open.pop()),
        }
    }
    Ok(())
}

/// The items as the compiler reads them.
pub(crate) fn for_compiler(items: TokenStream) -> syn::Result<Vec<syn::Item>> {
    let mut file = syn::parse2(items)?;
    Strip.visit_file_mut(&mut file);
    Ok(file.items)
}

/// The item as rustc reads it, without the attributes that only the compiler knows.
pub(crate) fn for_rustc(mut item: syn::Item) -> TokenStream {
    RemoveUnroll.visit_item_mut(&mut item);
    item.into_token_stream()
}

pub(crate) struct RemoveUnroll;

impl VisitMut for RemoveUnroll {
    fn visit_attributes_mut(&mut self, attrs: &mut Vec<syn::Attribute>) {
        attrs.retain(|attr| !attr.path().is_ident("unroll"));
    }
}
