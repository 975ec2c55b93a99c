//! The function that `#[kernel]` leaves for the host. It depends on the signature's syntax alone, since an editor
//! expands the macro without the `#[device]` items.

mod generic;
mod layouts;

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
    /// What the host passes, or the `T` of the `Arg<T>` that it passes.
    ty: syn::Type,
    /// The element type, if the parameter is a slice or a tensor.
    element: Option<&'a syn::Type>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Passing {
    Value,
    Read,
    Write,
}

/// The variable that gathers the arguments.
fn builder() -> Ident {
    Ident::new("__call", Span::mixed_site())
}

/// Gives the statements that pass these arguments to `code` and return the `Call`. The arguments must match the code's
/// signature.
pub(crate) fn build_call(code: &TokenStream, pushes: impl Iterator<Item = TokenStream>) -> TokenStream {
    let (private, call) = (private(), builder());
    quote! {
        #[allow(unused_mut)]
        let mut #call = #private::CallBuilder::new(#private::embedded::EmbeddedKernel::code(#code));
        #(#pushes)*
        unsafe { #call.finish() }
    }
}

impl<'a> Host<'a> {
    /// Reads a kernel's signature. `shared` has the positions of the `#[shared]` parameters.
    pub(crate) fn new(kernel: &'a syn::ItemFn, shared: &[usize]) -> syn::Result<Self> {
        let types = kernel.sig.inputs.iter().flat_map(|input| match input {
            syn::FnArg::Typed(it) => source::flatten(it.ty.to_token_stream()),
            syn::FnArg::Receiver(_) => Vec::new(),
        });
        let in_types: Vec<_> = types.filter(|it| matches!(it, TokenTree::Ident(_))).map(|it| it.to_string()).collect();
        // A parameter is renamed if it has the kernel's name, since the user's function is nested in the host function and
        // would hide it; if its `_` says that it is unused, since the host function uses it; or if a parameter's type has
        // its name, since that type could then not be imported.
        let is_usable = |name: &Ident| {
            *name != kernel.sig.ident && !name.to_string().starts_with('_') && !in_types.contains(&name.to_string())
        };
        let params = kernel.sig.inputs.iter().enumerate().map(|(position, input)| {
            let syn::FnArg::Typed(input) = input else {
                return Err(syn::Error::new_spanned(input, "a kernel cannot take `self`; make it a free function"));
            };
            let name = match &*input.pat {
                syn::Pat::Ident(it) if is_usable(&it.ident) => it.ident.clone(),
                // Both steps of the macro refer to it, and only the user's span is the same in both.
                _ => format_ident!("argument{position}", span = input.colon_token.span),
            };
            let param = Param::new(name, &input.ty);
            Ok(match shared.contains(&position) {
                true => Param { passing: Passing::Value, ty: syn::parse_quote!(::core::primitive::usize), ..param },
                false => param,
            })
        });
        Ok(Self { kernel, params: params.collect::<syn::Result<_>>()? })
    }

    pub(crate) fn has_param(&self, name: &str) -> bool {
        self.params.iter().any(|param| syn::ext::IdentExt::unraw(&param.name) == name)
    }

    /// Refuses the parameters whose syntax shows that the host cannot pass them.
    pub(crate) fn check_params(&self) -> syn::Result<()> {
        for ty in self.params.iter().map(|param| &param.ty) {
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
                    "the only references that a kernel can take are to slices and `Tensor`s; \
                     write `&[T]` or `&mut [T]`, for which the host passes a buffer, or take this by value"
                }
                _ => continue,
            };
            return Err(syn::Error::new_spanned(ty, message));
        }
        Ok(())
    }

    /// Writes the host function, whose body starts with the user's `original`.
    pub(crate) fn function(&self, original: &TokenStream, body: &TokenStream) -> TokenStream {
        let (syn::ItemFn { attrs, vis, .. }, signature) = (self.kernel, self.signature());
        quote!(#(#attrs)* #vis #signature { #original #body })
    }

    /// Writes the host function's signature.
    pub(crate) fn signature(&self) -> TokenStream {
        let (runtime, syn::Signature { safety, fn_token, ident, generics, .. }) = (runtime(), &self.kernel.sig);
        let (generic_params, predicates) = (&generics.params, &generics.where_clause);
        let params = self.params.iter().map(|Param { name, passing, ty, .. }| match passing {
            Passing::Value => quote!(#name: #ty),
            Passing::Read => quote!(#name: &'call (impl #runtime::Arg<#ty> + ?::core::marker::Sized)),
            Passing::Write => quote!(#name: &'call mut (impl #runtime::ArgMut<#ty> + ?::core::marker::Sized)),
        });
        quote!(#safety #fn_token #ident<'call, #generic_params>(#(#params),*) -> #runtime::Call<'call> #predicates)
    }

    /// Writes the host function's body. `codes` is an expression for an array with the compiled code of each instance.
    pub(crate) fn body(&self, codes: &TokenStream, instances: &[Vec<syn::GenericArgument>]) -> TokenStream {
        match instances {
            [args] if args.is_empty() => {
                let pushes = self.params.iter().map(|param| param.passing.push(&param.name, param.ty.span()));
                build_call(&quote!({ let [code] = #codes; code }), pushes)
            }
            _ => self.generic_body(codes, instances),
        }
    }

    /// Writes a body for a kernel that has an error. That body is never run.
    pub(crate) fn empty_body(&self) -> TokenStream {
        let (private, names) = (private(), self.params.iter().map(|param| &param.name));
        quote!(let _ = (#(&#names,)*); #private::unreachable())
    }
}

impl<'a> Param<'a> {
    fn new(name: Ident, ty: &'a syn::Type) -> Self {
        let by_value = |name| Self { name, passing: Passing::Value, ty: ty.clone(), element: None };
        let syn::Type::Reference(reference) = bare(ty) else { return by_value(name) };
        let (element, is_tensor) = match (bare(&reference.elem), first_argument(&reference.elem, "Tensor")) {
            (syn::Type::Slice(slice), _) => (&*slice.elem, false),
            (_, Some(element)) => (element, true),
            (_, None) => return by_value(name),
        };
        let is_ampersand = |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == '&');
        if source::flatten(element_of(element).to_token_stream()).iter().any(is_ampersand) {
            return by_value(name);
        }
        let atomic_inner = first_argument(element, "Atomic");
        let passing =
            if atomic_inner.is_some() || reference.mutability.is_some() { Passing::Write } else { Passing::Read };
        let element = atomic_inner.unwrap_or(element);
        let ty = if is_tensor { with_first_argument(&reference.elem, element) } else { element.clone() };
        Self { name, passing, ty, element: Some(element) }
    }
}

impl Passing {
    /// The statement that adds an argument. An error in it is shown at `place`.
    pub(crate) fn push(self, argument: &Ident, place: Span) -> TokenStream {
        // A method call could find a trait of the user's first.
        let (call, private) = (builder(), private());
        match self {
            Passing::Value => quote_spanned!(located_at(place)=> #private::CallBuilder::value(&mut #call, &#argument);),
            Passing::Read => quote!(#private::CallBuilder::read(&mut #call, #argument);),
            Passing::Write => quote!(#private::CallBuilder::write(&mut #call, #argument);),
        }
    }
}

fn bare(ty: &syn::Type) -> &syn::Type {
    match ty {
        syn::Type::Group(syn::TypeGroup { elem, .. }) | syn::Type::Paren(syn::TypeParen { elem, .. }) => bare(elem),
        _ => ty,
    }
}

/// Gives a type without the arrays around it, whose lengths are expressions.
fn element_of(ty: &syn::Type) -> &syn::Type {
    if let syn::Type::Array(array) = bare(ty) { element_of(&array.elem) } else { ty }
}

/// The `T` of `name<T, ..>`.
fn first_argument<'a>(ty: &'a syn::Type, name: &str) -> Option<&'a syn::Type> {
    let syn::Type::Path(path) = bare(ty) else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == name)?;
    let syn::PathArguments::AngleBracketed(args) = &last.arguments else { return None };
    if let syn::GenericArgument::Type(first) = args.args.first()? { Some(first) } else { None }
}

fn with_first_argument(ty: &syn::Type, first: &syn::Type) -> syn::Type {
    let mut ty = bare(ty).clone();
    if let syn::Type::Path(path) = &mut ty
        && let Some(syn::PathArguments::AngleBracketed(args)) =
            path.path.segments.last_mut().map(|it| &mut it.arguments)
    {
        args.args[0] = syn::GenericArgument::Type(first.clone());
    }
    ty
}
