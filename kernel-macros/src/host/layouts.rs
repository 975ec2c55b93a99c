//! Has rustc confirm the layout of each parameter, so that a kernel stays inside its buffers even if the compiler took
//! one type for another.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::{Host, Param, Passing, first_argument};
use crate::private;

impl Host<'_> {
    /// Items that fail to compile unless, in each instance, each parameter has the compiler's fingerprint.
    pub(crate) fn confirm_layouts(
        &self,
        instances: &[Vec<syn::GenericArgument>],
        expected: &[Vec<u64>],
    ) -> TokenStream {
        let (private, count, mut generics) = (private(), self.params.len(), self.kernel.sig.generics.clone());
        let fingerprints = self.params.iter().map(Param::fingerprint);
        let fingerprints = quote!([#(#fingerprints),*]);
        let ty = quote!([#private::signature::Fingerprint; #count]);
        if generics.params.is_empty() {
            return expected.iter().map(|expected| self.compare(&ty, &fingerprints, expected)).collect();
        }
        let values = self.params.iter().filter(|param| param.passing == Passing::Value);
        let bounds = values.map(|Param { ty, .. }| -> syn::WherePredicate { syn::parse_quote!(#ty: #private::Value) });
        generics.make_where_clause().predicates.extend(bounds);
        let (params, _, predicates) = generics.split_for_impl();
        let checks = instances.iter().zip(expected);
        let checks =
            checks.map(|(args, expected)| self.compare(&ty, &quote!(__fingerprints::<#(#args),*>()), expected));
        quote! {
            #[allow(dead_code, clippy::all)]
            const fn __fingerprints #params() -> #ty #predicates { #fingerprints }
            #(#checks)*
        }
    }

    fn compare(&self, ty: &TokenStream, found: &TokenStream, expected: &[u64]) -> TokenStream {
        let checks = self.params.iter().zip(expected).enumerate().map(|(position, (param, expected))| {
            let is_same = quote!(__found[#position].bits() == #expected);
            quote_spanned!(param.element.unwrap_or(&param.ty).span()=> ::core::assert!(
                #is_same,
                "GPU code took this for a type with another layout; does it hide a `#[device]` type of the same name?"
            );)
        });
        quote!(const _: () = { let __found: #ty = #found; #(#checks)* };)
    }
}

impl Param<'_> {
    /// A constant expression for how the host lays out this argument.
    fn fingerprint(&self) -> TokenStream {
        let (private, ty, is_written) = (private(), &self.ty, self.passing == Passing::Write);
        match (self.passing, first_argument(ty, "Tensor")) {
            (Passing::Value, _) => quote!(<#ty as #private::Value>::FINGERPRINT),
            (_, Some(_)) => quote!(#private::signature::tensor(::core::marker::PhantomData::<#ty>, #is_written)),
            (_, None) => quote!(#private::signature::slice::<#ty>(#is_written)),
        }
    }
}
