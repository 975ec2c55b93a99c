//! `extern "C"` blocks. Each function becomes an ordinary one that names its symbol, and that panics on the host.

use kernel_compiler::front::SYMBOL_ATTRIBUTE;
use proc_macro2::{Ident, Span};
use syn::{parse_quote, spanned::Spanned};

use crate::{private, source};

/// Replaces each `extern` block among the items by its functions.
pub(crate) fn replace_blocks(items: Vec<syn::Item>) -> syn::Result<Vec<syn::Item>> {
    let mut replaced = Vec::new();
    for item in items {
        match item {
            syn::Item::ForeignMod(block) => replaced.extend(functions(&block)?),
            item => replaced.push(item),
        }
    }
    Ok(replaced)
}

fn functions(block: &syn::ItemForeignMod) -> syn::Result<Vec<syn::Item>> {
    if let Some(abi) = block.abi.name.as_ref().filter(|abi| abi.value() != "C") {
        return Err(syn::Error::new(abi.span(), "GPU code can only call `extern \"C\"` functions"));
    }
    if let Some(link) = block.attrs.iter().find(|attr| source::is_attribute(attr, "link")) {
        return Err(syn::Error::new_spanned(
            link,
            "name the files on the kernel, as in `#[kernel(link = [\"helpers.cu\"])]`",
        ));
    }
    let function = |item: &syn::ForeignItem| match item {
        syn::ForeignItem::Fn(it) if it.sig.variadic.is_none() && it.sig.generics.type_params().count() == 0 => {
            function(block, it.clone())
        }
        _ => Err(syn::Error::new(item.span(), "GPU code can only link a function with fixed parameters")),
    };
    block.items.iter().map(function).collect()
}

fn function(block: &syn::ItemForeignMod, item: syn::ForeignItemFn) -> syn::Result<syn::Item> {
    let syn::ForeignItemFn { mut attrs, vis, mut sig, .. } = item;
    if let syn::Safety::Safe(token) = sig.safety {
        return Err(syn::Error::new(
            token.span(),
            "a linked function is always `unsafe`; wrap it in a `#[device]` function",
        ));
    }
    sig.safety = syn::Safety::Unsafe(syn::Token![unsafe](block.abi.extern_token.span));
    let symbol = match attrs.extract_if(.., |attr| source::is_attribute(attr, "link_name")).next() {
        Some(attr) => {
            let value = &attr.meta.require_name_value()?.value;
            syn::parse2(quote::quote!(#value))?
        }
        None => syn::LitStr::new(sig.ident.to_string().trim_start_matches("r#"), sig.ident.span()),
    };
    let name = symbol.value();
    if !name.starts_with(|c: char| !c.is_ascii_digit()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return Err(syn::Error::new(symbol.span(), "a symbol of GPU code has only ASCII letters, digits and `_`"));
    }
    let outer = block.attrs.iter().filter(|attr| !attr.path().is_ident("doc") && !source::is_attribute(attr, "device"));
    let (marker, private) = (Ident::new(SYMBOL_ATTRIBUTE, Span::call_site()), private());
    Ok(parse_quote! {
        #(#outer)* #(#attrs)*
        #[allow(unused_variables, non_snake_case, clippy::missing_safety_doc, clippy::too_many_arguments)]
        #[#marker(#symbol)]
        #vis #sig { #private::only_in_kernels(#symbol) }
    })
}
