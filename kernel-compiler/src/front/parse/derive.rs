//! The impls that std's derives write, as source.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

/// A struct, or one variant of an enum.
pub(super) struct Shape<'a> {
    pub(super) ident: &'a syn::Ident,
    pub(super) fields: &'a syn::Fields,
    pub(super) discriminant: Option<&'a syn::Expr>,
    path: TokenStream,
    is_default: bool,
}

pub(super) fn shapes(input: &syn::DeriveInput) -> Vec<Shape<'_>> {
    match &input.data {
        syn::Data::Struct(it) => {
            vec![Shape {
                ident: &input.ident,
                fields: &it.fields,
                discriminant: None,
                path: quote!(Self),
                is_default: true,
            }]
        }
        syn::Data::Enum(it) => (it.variants.iter())
            .map(|syn::Variant { attrs, ident, fields, discriminant }| Shape {
                ident,
                fields,
                discriminant: discriminant.as_ref().map(|(_, expr)| expr),
                path: quote!(Self::#ident),
                is_default: attrs.iter().any(|attr| attr.path().is_ident("default")),
            })
            .collect(),
        syn::Data::Union(_) => Vec::new(),
    }
}

/// `None` for a derive that gives GPU code nothing to call.
pub(super) fn expand(input: &syn::DeriveInput, derive: &syn::Path) -> Option<TokenStream> {
    let name = &derive.segments.last()?.ident;
    let (span, shapes) = (name.span(), shapes(input));
    let (module, method) = match name.to_string().as_str() {
        "Clone" => (quote!(clone), clone(&shapes, span)),
        "Default" => (quote!(default), default(&shapes, span)?),
        "PartialEq" => (quote!(cmp), eq(&shapes, span)),
        "PartialOrd" => {
            let ordering = quote!(::core::option::Option<::core::cmp::Ordering>);
            let equal = quote!(::core::option::Option::Some(::core::cmp::Ordering::Equal));
            (quote!(cmp), order(&shapes, name, &format_ident!("partial_cmp"), &ordering, &equal))
        }
        "Ord" => {
            let ordering = quote!(::core::cmp::Ordering);
            (quote!(cmp), order(&shapes, name, &format_ident!("cmp"), &ordering, &quote!(#ordering::Equal)))
        }
        _ => return None,
    };
    let trait_ = quote_spanned!(span=> ::core::#module::#name);
    let mut generics = input.generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(syn::parse_quote!(#trait_)));
    let (params, args, predicates) = generics.split_for_impl();
    let ty = &input.ident;
    Some(quote_spanned!(span=> impl #params #trait_ for #ty #args #predicates { #method }))
}

impl Shape<'_> {
    /// A pattern for it, and the variables that it binds to the fields.
    fn unpack(&self, prefix: &str, span: Span) -> (TokenStream, Vec<syn::Ident>) {
        let names: Vec<_> = (0..self.fields.len()).map(|index| format_ident!("{prefix}{index}", span = span)).collect();
        (self.pack(names.iter().map(|name| quote!(#name))), names)
    }

    fn pack(&self, values: impl Iterator<Item = TokenStream>) -> TokenStream {
        let (path, members) = (&self.path, self.fields.members());
        quote!(#path { #(#members: #values),* })
    }
}

fn clone(shapes: &[Shape<'_>], span: Span) -> TokenStream {
    let arms = shapes.iter().map(|shape| {
        let (pattern, fields) = shape.unpack("a", span);
        let copy = shape.pack(fields.iter().map(|field| quote_spanned!(span=> ::core::clone::Clone::clone(#field))));
        quote!(#pattern => #copy,)
    });
    quote_spanned!(span=> fn clone(&self) -> Self { match self { #(#arms)* } })
}

fn default(shapes: &[Shape<'_>], span: Span) -> Option<TokenStream> {
    let shape = shapes.iter().find(|shape| shape.is_default)?;
    let value = shape.pack(shape.fields.iter().map(|_| quote_spanned!(span=> ::core::default::Default::default())));
    Some(quote_spanned!(span=> fn default() -> Self { #value }))
}

fn eq(shapes: &[Shape<'_>], span: Span) -> TokenStream {
    let arms = shapes.iter().map(|shape| {
        let ((left, a), (right, b)) = (shape.unpack("a", span), shape.unpack("b", span));
        quote_spanned!(span=> (#left, #right) => { #(if !(*#a == *#b) { return false; })* true })
    });
    quote_spanned!(span=> fn eq(&self, other: &Self) -> bool { match (self, other) { #(#arms)* _ => false } })
}

fn order(
    shapes: &[Shape<'_>],
    trait_: &syn::Ident,
    method: &syn::Ident,
    output: &TokenStream,
    equal: &TokenStream,
) -> TokenStream {
    let span = trait_.span();
    let compare = quote_spanned!(span=> ::core::cmp::#trait_::#method);
    let arms = shapes.iter().map(|shape| {
        let ((left, a), (right, b)) = (shape.unpack("a", span), shape.unpack("b", span));
        quote_spanned!(span=> (#left, #right) => {
            #(match #compare(#a, #b) { #equal => {} order => return order })*
            #equal
        })
    });
    let discriminant = quote_spanned!(span=> ::core::intrinsics::discriminant);
    quote_spanned!(span=> fn #method(&self, other: &Self) -> #output {
        match (self, other) { #(#arms)* _ => #compare(&#discriminant(self), &#discriminant(other)) }
    })
}
