//! The function that `#[kernel]` leaves for the host. It depends on the signature's syntax alone, since an editor
//! expands the macro without the `#[device]` items.

mod generic;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use crate::{located_at, private, runtime, source};

pub(crate) struct Host<'a> {
    kernel: &'a syn::ItemFn,
    pub(crate) params: Vec<Param<'a>>,
}

pub(crate) struct Param<'a> {
    name: Ident,
    pub(crate) passing: Passing,
    /// Of a slice, its element.
    pub(crate) ty: &'a syn::Type,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Passing {
    Value,
    Read,
    Write,
}

/// The variable that gathers the arguments.
fn builder() -> Ident {
    Ident::new("call", Span::mixed_site())
}

/// Statements that pass these arguments to `code`, and then the `Call`. They must be those of its signature.
pub(crate) fn build_call(code: &TokenStream, pushes: impl Iterator<Item = TokenStream>) -> TokenStream {
    let (private, call) = (private(), builder());
    quote! {
        #[allow(unused_mut)]
        let mut #call = #private::CallBuilder::new(#code);
        #(#pushes)*
        unsafe { #call.finish() }
    }
}

impl<'a> Host<'a> {
    pub(crate) fn new(kernel: &'a syn::ItemFn) -> syn::Result<Self> {
        let types = kernel.sig.inputs.iter().flat_map(|input| match input {
            syn::FnArg::Typed(it) => source::flatten(it.ty.to_token_stream()),
            syn::FnArg::Receiver(_) => Vec::new(),
        });
        let in_types: Vec<_> = types.filter(|it| matches!(it, TokenTree::Ident(_))).map(|it| it.to_string()).collect();
        // A type cannot be imported where a variable has its name.
        let is_usable = |name: &Ident| !name.to_string().starts_with('_') && !in_types.contains(&name.to_string());
        let params = kernel.sig.inputs.iter().enumerate().map(|(position, input)| {
            let syn::FnArg::Typed(input) = input else {
                return Err(syn::Error::new_spanned(input, "a kernel cannot take `self`; make it a free function"));
            };
            let name = match &*input.pat {
                syn::Pat::Ident(it) if is_usable(&it.ident) => it.ident.clone(),
                // Both steps of the macro refer to it, and only the user's span is the same in both.
                _ => format_ident!("argument{position}", span = input.colon_token.span),
            };
            let (passing, ty) = Passing::of(&input.ty);
            Ok(Param { name, passing, ty })
        });
        Ok(Self { kernel, params: params.collect::<syn::Result<_>>()? })
    }

    pub(crate) fn has_param(&self, name: &str) -> bool {
        self.params.iter().any(|param| syn::ext::IdentExt::unraw(&param.name) == name)
    }

    /// Refuses the parameters whose syntax shows that the host cannot pass them.
    pub(crate) fn check_params(&self) -> syn::Result<()> {
        for ty in self.params.iter().map(|param| param.ty) {
            let message = match bare(ty) {
                syn::Type::ImplTrait(_) => {
                    "a kernel cannot take an `impl Trait` or a closure; \
                     name a generic parameter, and pass a `#[device]` struct that has the behaviour as a method"
                }
                syn::Type::Reference(it) if matches!(bare(&it.elem), syn::Type::Slice(_)) => {
                    "a kernel cannot take a slice of references, which would point into the host's memory; \
                     put all the elements in one slice"
                }
                syn::Type::Reference(_) => {
                    "the only references that a kernel can take are slices; \
                     write `&[T]` or `&mut [T]`, for which the host passes a buffer, or take this by value"
                }
                _ => continue,
            };
            return Err(syn::Error::new_spanned(ty, message));
        }
        Ok(())
    }

    /// The function, whose body starts with the user's `original`.
    pub(crate) fn function(&self, original: &TokenStream, body: &TokenStream) -> TokenStream {
        let runtime = runtime();
        let syn::ItemFn { attrs, vis, sig: syn::Signature { safety, fn_token, ident, generics, .. }, .. } = self.kernel;
        let (generic_params, predicates) = (&generics.params, &generics.where_clause);
        let params = self.params.iter().map(|Param { name, passing, ty }| match passing {
            Passing::Value => quote!(#name: #ty),
            Passing::Read => quote!(#name: &'call (impl #runtime::Arg<#ty> + ?::core::marker::Sized)),
            Passing::Write => quote!(#name: &'call mut (impl #runtime::ArgMut<#ty> + ?::core::marker::Sized)),
        });
        quote! {
            #(#attrs)*
            #vis #safety #fn_token #ident<'call, #generic_params>(#(#params),*) -> #runtime::Call<'call> #predicates {
                #original
                #body
            }
        }
    }

    /// `codes` is an expression for an array with the compiled code of each instance.
    pub(crate) fn body(&self, codes: &TokenStream, instances: &[Vec<syn::GenericArgument>]) -> TokenStream {
        match instances {
            [args] if args.is_empty() => {
                let pushes = self.params.iter().map(|param| param.passing.push(&param.name, param.ty.span()));
                build_call(&quote!({ let [code] = #codes; code }), pushes)
            }
            _ => self.generic_body(codes, instances),
        }
    }

    /// For a kernel that has an error. It is never run.
    pub(crate) fn empty_body(&self) -> TokenStream {
        let (private, names) = (private(), self.params.iter().map(|param| &param.name));
        quote!(let _ = (#(&#names,)*); #private::unreachable())
    }
}

impl Passing {
    fn of(ty: &syn::Type) -> (Self, &syn::Type) {
        let syn::Type::Reference(reference) = bare(ty) else { return (Passing::Value, ty) };
        let syn::Type::Slice(slice) = bare(&reference.elem) else { return (Passing::Value, ty) };
        let is_ampersand = |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == '&');
        if source::flatten(element_of(&slice.elem).to_token_stream()).iter().any(is_ampersand) {
            return (Passing::Value, ty);
        }
        match (atomic_number(&slice.elem), reference.mutability) {
            (Some(number), _) => (Passing::Write, number),
            (None, Some(_)) => (Passing::Write, &slice.elem),
            (None, None) => (Passing::Read, &slice.elem),
        }
    }

    /// The statement that adds an argument. An error in it is shown at `place`.
    pub(crate) fn push(self, argument: &Ident, place: Span) -> TokenStream {
        let call = builder();
        match self {
            Passing::Value => quote_spanned!(located_at(place)=> #call.value(&#argument);),
            Passing::Read => quote!(#call.read(#argument);),
            Passing::Write => quote!(#call.write(#argument);),
        }
    }
}

fn bare(ty: &syn::Type) -> &syn::Type {
    match ty {
        syn::Type::Group(syn::TypeGroup { elem, .. }) | syn::Type::Paren(syn::TypeParen { elem, .. }) => bare(elem),
        _ => ty,
    }
}

/// Without its arrays, whose lengths are expressions.
fn element_of(ty: &syn::Type) -> &syn::Type {
    if let syn::Type::Array(array) = bare(ty) { element_of(&array.elem) } else { ty }
}

/// The `T` of `Atomic<T>`.
fn atomic_number(ty: &syn::Type) -> Option<&syn::Type> {
    let syn::Type::Path(path) = bare(ty) else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == "Atomic")?;
    let syn::PathArguments::AngleBracketed(args) = &last.arguments else { return None };
    if let syn::GenericArgument::Type(number) = args.args.first()? { Some(number) } else { None }
}
