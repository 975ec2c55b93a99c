//! The impls that std's derives write, as source.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{
    ext::IdentExt,
    visit_mut::{self, VisitMut},
};

use super::{Parser, attrs::is_built_in_and_inert};
use crate::front::{
    error::{Refusal, Result},
    types::ty::Prim,
};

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

impl Parser<'_> {
    /// Adds the impls that the type's derives write.
    pub(super) fn derives(&mut self, input: &syn::DeriveInput) -> Result<()> {
        let (mut is_copy, is_u128) = (false, self.repr(&input.attrs)?.int == Some(Prim::U128));
        let mut is_separated = false;
        for attr in input.attrs.chunks(1) {
            let paths = self.listed::<syn::Path>(attr, "derive")?;
            // rustc's derives know of a `Copy` in their own attribute or an earlier one, unless it expands another between.
            let has_copy = paths.iter().any(|path| is_in(path, &["core", "std"]) && last_name(path) == "Copy");
            is_separated |= is_copy && is_expanded(&attr[0]);
            is_copy |= has_copy;
            for path in paths {
                if is_separated && last_name(&path) == "Clone" && input.generics.type_params().next().is_none() {
                    return self.refuse(&path, Refusal::SeparatedDerives);
                }
                let is_element = last_name(&path) == "Element";
                // Another crate's derive may write anything, so GPU code does not have its impl.
                if !is_in(&path, if is_element { &["kernel_runtime"] } else { &["core", "std"] }) {
                    continue;
                }
                let Some(derived) = expand(input, last_name(&path), is_copy, is_u128) else { continue };
                match path.get_ident() {
                    Some(name) => self.assume_macro(name)?,
                    None => self.assume_crate(&path)?,
                }
                let derived = self.syntax(syn::parse2(derived))?;
                self.impl_(&derived)?;
            }
        }
        Ok(())
    }
}

/// Whether rustc's expander handles an attribute as it does a macro, which it does even for a tool's or a derive's own.
fn is_expanded(attr: &syn::Attribute) -> bool {
    !is_built_in_and_inert(attr) && !["derive", "non_exhaustive", "repr"].iter().any(|name| attr.path().is_ident(name))
}

fn last_name(path: &syn::Path) -> &syn::Ident {
    &path.segments[path.segments.len() - 1].ident
}

/// Whether the path is a lone name, or leads into one of these crates.
fn is_in(path: &syn::Path, crates: &[&str]) -> bool {
    path.segments.len() == 1 || crates.iter().any(|name| path.segments[0].ident == name)
}

/// The impl that the derive `name` writes, or `None` if GPU code does not have its trait.
fn expand(input: &syn::DeriveInput, name: &syn::Ident, is_copy: bool, is_u128: bool) -> Option<TokenStream> {
    let (span, shapes) = (name.span(), shapes(input));
    let discriminant = if is_u128 { quote!(::core::primitive::u128) } else { quote!(::core::primitive::i128) };
    let ordering = quote!(::core::cmp::Ordering);
    let (module, method) = match name.to_string().as_str() {
        "Copy" => (quote!(core::marker), quote!()),
        "Eq" => (quote!(core::cmp), quote!()),
        "Element" => (quote!(kernel_runtime::prelude), quote!()),
        "Clone" if is_copy && input.generics.type_params().next().is_none() => (
            quote!(core::clone),
            quote_spanned!(span=> fn clone(&self) -> Self { *self } fn __is_copy() -> ::core::primitive::bool { true }),
        ),
        "Clone" => (quote!(core::clone), clone(&shapes, span)),
        "Default" => (quote!(core::default), default(&shapes, span)?),
        "PartialEq" => (quote!(core::cmp), eq(&shapes, span)),
        "PartialOrd" => {
            let output = quote!(::core::option::Option<#ordering>);
            let equal = quote!(::core::option::Option::Some(#ordering::Equal));
            (quote!(core::cmp), order(&shapes, name, &format_ident!("partial_cmp"), &output, &equal, &discriminant))
        }
        "Ord" => {
            let equal = quote!(#ordering::Equal);
            (quote!(core::cmp), order(&shapes, name, &format_ident!("cmp"), &ordering, &equal, &discriminant))
        }
        _ => return None,
    };
    let trait_ = quote_spanned!(span=> ::#module::#name);
    let mut generics = input.generics.clone();
    let bounds = bounded_types(input, name, &shapes).into_iter();
    let bounds = bounds.map(|ty| -> syn::WherePredicate { syn::parse_quote!(#ty: #trait_) });
    generics.make_where_clause().predicates.extend(bounds);
    let (params, args, predicates) = generics.split_for_impl();
    let ty = &input.ident;
    Some(quote_spanned!(span=> impl #params #trait_ for #ty #args #predicates { #method }))
}

/// The types of which a derived impl requires its own trait. For std's derives those are the type parameters, and each
/// `T::Name` in a field.
fn bounded_types(input: &syn::DeriveInput, derive: &syn::Ident, shapes: &[Shape<'_>]) -> Vec<syn::Type> {
    struct Projections<'a> {
        generics: &'a syn::Generics,
        found: Vec<syn::Type>,
    }

    impl VisitMut for Projections<'_> {
        fn visit_type_mut(&mut self, ty: &mut syn::Type) {
            if let syn::Type::Path(syn::TypePath { qself: None, path, .. }) = ty
                && path.segments.len() > 1
                && self.generics.type_params().any(|param| param.ident == path.segments[0].ident)
            {
                self.found.push(ty.clone());
            }
            visit_mut::visit_type_mut(self, ty);
        }
    }

    let generics = &input.generics;
    // An enum's default is a variant without fields.
    if generics.type_params().next().is_none() || derive == "Default" && matches!(input.data, syn::Data::Enum(_)) {
        return Vec::new();
    }
    let fields = shapes.iter().flat_map(|shape| shape.fields).map(|field| field.ty.clone());
    if derive == "Element" {
        return fields.collect();
    }
    let params = generics.type_params().map(|syn::TypeParam { ident, .. }| syn::parse_quote!(#ident));
    let mut projections = Projections { generics, found: params.collect() };
    fields.for_each(|mut ty| projections.visit_type_mut(&mut ty));
    projections.found
}

impl Shape<'_> {
    /// Gives a pattern for the struct or variant, and the variables that it binds to the fields.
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
        let mut pairs: Vec<_> = shape.fields.iter().zip(a.iter().zip(&b)).collect();
        pairs.sort_by_key(|(field, _)| !looks_scalar(&field.ty));
        let tests = pairs.iter().map(|(_, (a, b))| quote_spanned!(span=> if !(*#a == *#b) { return false; }));
        quote_spanned!(span=> (#left, #right) => { #(#tests)* true })
    });
    quote_spanned!(span=> fn eq(&self, other: &Self) -> bool { match (self, other) { #(#arms)* _ => false } })
}

/// The names of the types that rustc's derived `eq` compares first. `usize` and `isize` are not among them.
const COMPARED_FIRST: &str = "bool char f16 f32 f64 f128 i8 i16 i32 i64 i128 u8 u16 u32 u64 u128";

/// Tells whether a derived `eq` compares a field of this type before the others. rustc goes by the syntax alone.
fn looks_scalar(ty: &syn::Type) -> bool {
    match ty {
        syn::Type::Group(it) => looks_scalar(&it.elem),
        syn::Type::Reference(it) => looks_scalar(&it.elem),
        syn::Type::Ptr(it) => looks_scalar(&it.elem),
        syn::Type::Tuple(it) => it.elems.is_empty(),
        syn::Type::Path(it) => {
            let name = it.path.get_ident().filter(|_| it.qself.is_none());
            name.is_some_and(|name| COMPARED_FIRST.split(' ').any(|it| name.unraw() == it))
        }
        _ => false,
    }
}

fn order(
    shapes: &[Shape<'_>],
    trait_: &syn::Ident,
    method: &syn::Ident,
    output: &TokenStream,
    equal: &TokenStream,
    integer: &TokenStream,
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
        match (self, other) { #(#arms)* _ => #compare(&(#discriminant(self) as #integer), &(#discriminant(other) as #integer)) }
    })
}
