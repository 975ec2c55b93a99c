//! The function that `#[kernel]` leaves for the host. It depends on the signature's syntax alone, since an editor
//! expands the macro without the `#[device]` items.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use crate::{located_at, private, runtime};

pub(crate) struct Host<'a> {
    kernel: &'a syn::ItemFn,
    params: Vec<(Ident, Passing<'a>)>,
}

enum Passing<'a> {
    Value(&'a syn::Type),
    /// A slice of this element.
    Read(&'a syn::Type),
    Write(&'a syn::Type),
}

impl<'a> Host<'a> {
    pub(crate) fn new(kernel: &'a syn::ItemFn) -> syn::Result<Self> {
        let params = kernel.sig.inputs.iter().enumerate().map(|(position, input)| {
            let syn::FnArg::Typed(input) = input else {
                return Err(syn::Error::new_spanned(input, "a kernel cannot take `self`; make it a free function"));
            };
            let name = match &*input.pat {
                syn::Pat::Ident(it) => it.ident.clone(),
                _ => format_ident!("argument{position}", span = Span::mixed_site()),
            };
            Ok((name, Passing::of(&input.ty)))
        });
        Ok(Self { kernel, params: params.collect::<syn::Result<_>>()? })
    }

    /// `original` is the user's function, and `code` an expression for the compiled kernel.
    pub(crate) fn function(&self, original: &TokenStream, code: &TokenStream) -> TokenStream {
        let (runtime, private) = (runtime(), private());
        let syn::ItemFn { attrs, vis, sig: syn::Signature { safety, fn_token, ident, generics, .. }, .. } = self.kernel;
        let (generic_params, predicates) = (&generics.params, &generics.where_clause);
        let call = Ident::new("call", Span::mixed_site());
        let (mut params, mut pushes) = (Vec::new(), Vec::new());
        for (name, passing) in &self.params {
            let (ty, push) = match passing {
                Passing::Value(ty) => (quote!(#ty), quote_spanned!(located_at(ty.span())=> value(&#name))),
                Passing::Read(element) => (
                    quote!(&'call (impl #runtime::Arg<#element> + ?::core::marker::Sized)),
                    quote!(read::<#element>(#name)),
                ),
                Passing::Write(element) => (
                    quote!(&'call mut (impl #runtime::ArgMut<#element> + ?::core::marker::Sized)),
                    quote!(write::<#element>(#name)),
                ),
            };
            params.push(quote!(#name: #ty));
            pushes.push(quote!(#call.#push;));
        }
        quote! {
            #(#attrs)*
            #vis #safety #fn_token #ident<'call, #generic_params>(#(#params),*) -> #runtime::Call<'call> #predicates {
                #original
                #[allow(unused_mut)]
                let mut #call = #private::CallBuilder::new(#code);
                #(#pushes)*
                // The arguments are those of the signature that the code was compiled from.
                unsafe { #call.finish() }
            }
        }
    }
}

impl<'a> Passing<'a> {
    fn of(ty: &'a syn::Type) -> Self {
        let syn::Type::Reference(reference) = bare(ty) else { return Passing::Value(ty) };
        let syn::Type::Slice(slice) = bare(&reference.elem) else { return Passing::Value(ty) };
        match (atomic_number(&slice.elem), reference.mutability) {
            (Some(number), _) => Passing::Write(number),
            (None, Some(_)) => Passing::Write(&slice.elem),
            (None, None) => Passing::Read(&slice.elem),
        }
    }
}

fn bare(ty: &syn::Type) -> &syn::Type {
    match ty {
        syn::Type::Group(syn::TypeGroup { elem, .. }) | syn::Type::Paren(syn::TypeParen { elem, .. }) => bare(elem),
        _ => ty,
    }
}

/// The `T` of `Atomic<T>`.
fn atomic_number(ty: &syn::Type) -> Option<&syn::Type> {
    let syn::Type::Path(path) = bare(ty) else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == "Atomic")?;
    let syn::PathArguments::AngleBracketed(args) = &last.arguments else { return None };
    if let syn::GenericArgument::Type(number) = args.args.first()? { Some(number) } else { None }
}
