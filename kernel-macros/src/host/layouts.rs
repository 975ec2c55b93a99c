//! Has rustc confirm the layout of each parameter, so that a kernel stays inside its buffers even if the compiler took
//! one type for another.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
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
        let (private, generics) = (private(), &self.kernel.sig.generics);
        if generics.params.is_empty() {
            return expected.iter().map(|expected| self.compare(expected, |_, ty| quote!(#ty))).collect();
        }
        // rustc does not enforce an alias's bounds, so it reports an instance that breaks one only once.
        let alias = |position: usize| format_ident!("__Parameter{position}");
        let (params, _, predicates) = generics.split_for_impl();
        let used: Vec<_> = generics.type_params().map(|param| &param.ident).collect();
        let aliases = self.params.iter().enumerate().map(|(position, Param { ty, .. })| {
            let name = alias(position);
            quote! {
                #[allow(dead_code, type_alias_bounds, clippy::all)]
                type #name #params #predicates = <(#ty, (#(*const #used,)*)) as #private::signature::Pair>::First;
            }
        });
        let checks = instances.iter().zip(expected).map(|(args, expected)| {
            self.compare(expected, |position, _| {
                let name = alias(position);
                quote!(#name<#(#args),*>)
            })
        });
        aliases.chain(checks).collect()
    }

    /// Writes the comparisons for one instance. `in_instance` writes a parameter's type, given its position, with that
    /// instance's arguments.
    fn compare(&self, expected: &[u64], in_instance: impl Fn(usize, &syn::Type) -> TokenStream) -> TokenStream {
        let checks = self.params.iter().zip(expected).enumerate().map(|(position, (param, expected))| {
            let found = param.fingerprint(&in_instance(position, &param.ty));
            let is_same = quote!(#found.bits() == #expected);
            quote_spanned!(param.element.unwrap_or(&param.ty).span()=> ::core::assert!(
                #is_same,
                "GPU code took this for a type with another layout; does it hide a `#[device]` type of the same name? \
                 A slice of atomics must be written `&[Atomic<T>]`, with no alias"
            );)
        });
        quote!(const _: () = { #(#checks)* };)
    }
}

impl Param<'_> {
    /// A constant expression for how the host lays out this argument, where `ty` stands for its type.
    fn fingerprint(&self, ty: &TokenStream) -> TokenStream {
        let (private, is_written) = (private(), self.passing == Passing::Write);
        match (self.passing, first_argument(&self.ty, "Tensor")) {
            (Passing::Value, _) => quote!(<#ty as #private::Value>::FINGERPRINT),
            (_, Some(_)) => quote!(#private::signature::tensor(::core::marker::PhantomData::<#ty>, #is_written)),
            (_, None) => quote!(#private::signature::slice::<#ty>(#is_written)),
        }
    }
}
