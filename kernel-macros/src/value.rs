//! Lets a `#[device]` struct or enum be passed to a kernel by value.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::private;

/// The impl of `Value`, which pushes the scalars in the compiler's order: an enum's tag, then every variant's fields.
pub(crate) fn implement(item: &syn::Item) -> Option<TokenStream> {
    let private = private();
    let (name, generics, variants): (_, _, Vec<_>) = match item {
        syn::Item::Struct(it) => (&it.ident, &it.generics, vec![(quote!(Self), &it.fields)]),
        syn::Item::Enum(it) => {
            let variants = it.variants.iter().map(|syn::Variant { ident, fields, .. }| (quote!(Self::#ident), fields));
            (&it.ident, &it.generics, variants.collect())
        }
        _ => return None,
    };
    // It has a reference, so no kernel can take it. Bounds that differ only in a lifetime would be ambiguous, too.
    if generics.lifetimes().next().is_some() {
        return None;
    }
    let is_enum = matches!(item, syn::Item::Enum(_));
    let zeros = |fields: &syn::Fields| {
        let types = fields.iter().map(|field| &field.ty);
        quote!(#(<#types as #private::Value>::push_zeroed(__params);)*)
    };
    let tag = |number: u32| is_enum.then(|| quote!(#private::Value::push(&#number, __params);));
    let tags = variants.iter().zip(0..).filter(|_| is_enum).map(|((path, _), number)| {
        let tag = tag(number);
        quote!(if let #path { .. } = self { #tag })
    });
    let pushes = variants.iter().map(|(path, fields)| {
        let names: Vec<_> = (0..fields.len()).map(|position| format_ident!("__field{position}")).collect();
        let (members, zeros) = (fields.members(), zeros(fields));
        quote!(if let #path { #(#members: #names),* } = self { #(#private::Value::push(#names, __params);)* } else { #zeros })
    });
    let (zero_tag, all_zeros) = (tag(0), variants.iter().map(|(_, fields)| zeros(fields)));

    let example = variants.first().map_or_else(
        || quote!(#private::unreachable()),
        |(path, fields)| {
            let members = fields.members();
            quote!(#path { #(#members: #private::Value::example()),* })
        },
    );

    // The `for` keeps rustc from refusing a bound that is simply false, as for a field that is a reference.
    let mut generics = generics.clone();
    let types = variants.iter().flat_map(|(_, fields)| fields.iter().map(|field| &field.ty));
    let (tag_type, field_types) = (if is_enum { quote!(::core::primitive::u32) } else { quote!(()) }, types.clone());
    let bounds = types.map(|ty| -> syn::WherePredicate {
        syn::parse_quote!(for<'__any> #ty: #private::Value + ::core::marker::Sized)
    });
    generics.make_where_clause().predicates.extend(bounds);
    let (params, args, predicates) = generics.split_for_impl();
    Some(quote! {
        #[automatically_derived]
        #[allow(irrefutable_let_patterns, private_bounds, deprecated)]
        unsafe impl #params #private::Value for #name #args #predicates {
            const FINGERPRINT: #private::signature::Fingerprint =
                <#tag_type as #private::Value>::FINGERPRINT #(.then(<#field_types as #private::Value>::FINGERPRINT))*;
            fn push(&self, __params: &mut #private::Params) { #(#tags)* #(#pushes)* }
            fn push_zeroed(__params: &mut #private::Params) { #zero_tag #(#all_zeros)* }
            fn example() -> Self { #example }
        }
    })
}
