//! Expands `#[derive(Element)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Token, punctuated::Punctuated};

use crate::runtime;

pub(crate) fn derive(input: &syn::DeriveInput) -> syn::Result<TokenStream> {
    let (name, runtime) = (&input.ident, runtime());
    let syn::Data::Struct(data) = &input.data else {
        let message = "only a struct can be an `Element`, since a race could leave an enum in no variant; \
            store its number instead";
        return Err(syn::Error::new(name.span(), message));
    };
    let mut hints = Vec::new();
    for attr in input.attrs.iter().filter(|attr| attr.path().is_ident("repr")) {
        hints.extend(attr.parse_args_with(Punctuated::<syn::Meta, Token![,]>::parse_terminated)?);
    }
    let has = |name| hints.iter().any(|hint| hint.path().is_ident(name));
    if !(has("C") || has("transparent")) || has("packed") {
        let message = "an `Element` needs `#[repr(C)]`, without `packed`, so that the GPU knows its layout";
        return Err(syn::Error::new(name.span(), message));
    }

    let mut generics = input.generics.clone();
    let types = data.fields.iter().map(|field| &field.ty);
    let bounds = types.map(|ty| -> syn::WherePredicate { syn::parse_quote!(#ty: #runtime::Element) });
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.extend(bounds);
    if !input.generics.params.is_empty() {
        predicates.push(
            syn::parse_quote!(Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static),
        );
    }
    let types: Vec<_> = data.fields.iter().map(|field| &field.ty).collect();
    let (params, args, predicates) = generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #params #runtime::Element for #name #args #predicates {
            const __NAME: &'static str = ::core::concat!(::core::module_path!(), "::", ::core::stringify!(#name));
            const __IS_ANY_BITS: bool = true #(&& <#types as #runtime::Element>::__IS_ANY_BITS)*;
            const __IS_DENSE: bool = ::core::mem::size_of::<Self>() == 0 #(+ ::core::mem::size_of::<#types>())*
                #(&& <#types as #runtime::Element>::__IS_DENSE)*;
        }
    })
}
