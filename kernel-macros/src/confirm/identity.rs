//! The hidden impls and members by which code anywhere can refer to a `#[device]` item in a check. The compiler knows
//! which item it took, but not a path that leads there from where it is used.

use kernel_compiler::front::{
    DERIVES, UnitIdentity,
    confirm::{ExportedConstant, SealedType},
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{
    ext::IdentExt,
    punctuated::Punctuated,
    visit_mut::{self, VisitMut},
};

use super::{
    allow_all, checks,
    names::{borrow_through, id_type, witness_flag},
    owners::Members,
};
use crate::{import::path_segment, private, source};

const CONST_PARAMETER_TYPES: [&str; 14] =
    ["bool", "char", "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

/// Gives each trait its hidden method, and returns the items that go beside all of them.
pub(crate) fn define_identities(items: &mut [syn::Item], identity: &UnitIdentity) -> TokenStream {
    let (mut impls, mut witnesses) = (copies_are_seen(items), TokenStream::new());
    let mut seen = Members::default();
    for item in items {
        if let syn::Item::Struct(syn::ItemStruct { vis, ident, generics, .. })
        | syn::Item::Enum(syn::ItemEnum { vis, ident, generics, .. }) = item
        {
            witnesses.extend(has_bounds(generics).then(|| home(vis, ident, identity)));
        }
        match item {
            syn::Item::Fn(it) if !(identity.is_module && matches!(it.vis, syn::Visibility::Inherited)) => {
                impls.extend(function(&it.sig, identity));
            }
            syn::Item::Struct(it) => {
                let args = it.generics.split_for_impl().1;
                let (name, fields) = (&it.ident, it.fields.iter().map(|field| (&it.ident, &field.vis)));
                impls.extend([
                    adt(name, &it.generics, identity),
                    visibilities(&it.generics, &quote!(#name #args), fields, identity),
                ]);
            }
            syn::Item::Enum(it) => impls.extend(adt(&it.ident, &it.generics, identity)),
            syn::Item::Impl(it) if it.trait_.is_none() => {
                let syn::ItemImpl { generics, self_ty, items, .. } = &*it;
                let members = items.iter().filter_map(|member| match member {
                    syn::ImplItem::Fn(it) => Some((&it.sig.ident, &it.vis)),
                    syn::ImplItem::Const(it) => Some((&it.ident, &it.vis)),
                    _ => None,
                });
                let members = members.filter(|(name, _)| seen.is_new(it, name));
                impls.extend(visibilities(generics, &quote!(#self_ty), members, identity));
            }
            syn::Item::Trait(it) => {
                it.items.push(trait_method(&it.ident, &it.generics, identity));
                let has_others = it.generics.params.len() > it.generics.type_params().count();
                witnesses.extend((has_others || has_bounds(&it.generics)).then(|| home(&it.vis, &it.ident, identity)));
            }
            syn::Item::Const(it) if it.ident != "_" && !is_number(&it.ty) => witnesses.extend(witness(it, identity)),
            _ => {}
        }
    }
    let (allow, Marker { definition, .. }) = (allow_all(), Marker::new(&syn::Generics::default()));
    let impls = (!impls.is_empty()).then(|| quote!(#allow const _: () = { #definition #impls };));
    quote!(#impls #witnesses)
}

/// Gives the item by which `instantiate!` recognises a generic kernel's host function, which has this signature.
pub(crate) fn define_kernel(signature: &syn::Signature, identity: &UnitIdentity) -> TokenStream {
    let (allow, implementation) = (allow_all(), function(signature, identity));
    quote!(#allow #implementation)
}

/// A local type with these generic parameters, which lets an impl of a foreign trait have them all in its header.
pub(super) struct Marker {
    pub(super) definition: TokenStream,
    pub(super) ty: TokenStream,
}

impl Marker {
    pub(super) fn new(generics: &syn::Generics) -> Self {
        let (lifetimes, types) =
            (generics.lifetimes().map(|it| &it.lifetime), generics.type_params().map(|it| &it.ident));
        let params = generics.params.iter().map(|param| match param {
            syn::GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }) => quote!(#lifetime),
            syn::GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident: ?::core::marker::Sized),
            syn::GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty),
        });
        let args = generics.split_for_impl().1;
        let definition = quote!(pub struct __Local<#(#params),*>(#(&#lifetimes (),)* #(*const #types,)*););
        Self { definition, ty: quote!(__Local #args) }
    }
}

fn id_of(name: &Ident, identity: &UnitIdentity) -> TokenStream {
    id_type(identity.id_of(&name.unraw().to_string()))
}

fn function(signature: &syn::Signature, identity: &UnitIdentity) -> TokenStream {
    let (name, checks, private) = (&signature.ident, checks(Span::call_site()), private());
    let named = kernel_compiler::front::generic_names(&signature.generics);
    let mut params = NameImplTraits(signature.generics.clone());
    let mut inputs = signature.inputs.clone();
    inputs.iter_mut().for_each(|input| params.visit_fn_arg_mut(input));
    inputs.iter_mut().for_each(|input| InferLifetimes.visit_fn_arg_mut(input));
    let NameImplTraits(generics) = params;
    // Only a call can say what an `impl Trait` stands for.
    let call = (generics.params.len() > signature.generics.params.len()).then(|| {
        let types =
            inputs.iter().filter_map(|input| if let syn::FnArg::Typed(it) = input { Some(&it.ty) } else { None });
        let call = quote!(__ours(#(#private::unreachable::<#types>()),*));
        if matches!(signature.safety, syn::Safety::Unsafe(_)) {
            quote!(let _ = unsafe { #call };)
        } else {
            quote!(let _ = #call;)
        }
    });
    let (Marker { definition, ty: marker }, id) = (Marker::new(&generics), id_of(name, identity));
    let (params, _, predicates) = generics.split_for_impl();
    let implementation = quote! {
        impl #params #checks::Function<#marker> for #id #predicates {
            fn pair<__F>(__other: __F) -> impl ::core::marker::Sized {
                loop {}
                let __ours = #name::<#(#named),*>;
                #call
                #checks::Pair(__other, __ours, ::core::marker::PhantomData)
            }
        }
    };
    if generics.params.is_empty() { implementation } else { quote!(const _: () = { #definition #implementation };) }
}

/// Replaces each lifetime by `'_`, since an impl lacks the outlives bounds that a function's inputs imply.
struct InferLifetimes;

impl VisitMut for InferLifetimes {
    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        *lifetime = syn::Lifetime::new("'_", lifetime.span());
    }
}

/// Replaces each `impl Trait` by a new generic parameter.
struct NameImplTraits(syn::Generics);

impl VisitMut for NameImplTraits {
    fn visit_type_mut(&mut self, ty: &mut syn::Type) {
        visit_mut::visit_type_mut(self, ty);
        if let syn::Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ty {
            let name = format_ident!("__Impl{}", self.0.params.len());
            self.0.params.push(syn::parse_quote!(#name: #bounds));
            *ty = syn::parse_quote!(#name);
        }
    }
}

/// The impls that name and mark the type, and one that fails if it has a `Drop`, which GPU code would not run.
fn adt(name: &Ident, generics: &syn::Generics, identity: &UnitIdentity) -> TokenStream {
    let (checks, id, tuple) = (checks(Span::call_site()), id_of(name, identity), parameter_tuple(generics));
    let (params, args, predicates) = generics.split_for_impl();
    let ty = quote!(#name #args);
    let named = quote!(impl #params #checks::Type<#ty, #tuple> for #id #predicates { type Type = #ty; } #[doc(hidden)] impl #params #checks::Concrete for #ty #predicates {});
    let at_name = super::checks(name.span());
    let check = quote_spanned!(name.span()=> #at_name::no_drop(#at_name::impls(__value).has_drop()));
    let no_drop =
        quote_spanned!(name.span()=> const _: () = { fn check #params(__value: &#ty) #predicates { #check } };);
    source::replace_word(quote!(#named #no_drop), "Self", &ty)
}

/// A derived `Clone` is a plain copy if `Copy` is derived with it. So where a derive that the compiler does not know
/// could be `Copy` under another name, these items fail if the type is `Copy`.
fn copies_are_seen(items: &[syn::Item]) -> TokenStream {
    let is_named = |path: &syn::Path, name: &str| path.segments.last().is_some_and(|last| last.ident == name);
    let has_impl = |name: &Ident| {
        items.iter().any(|item| {
            matches!(item, syn::Item::Impl(syn::ItemImpl { trait_: Some((path, ..)), self_ty, .. })
                if is_named(path, "Copy") && last_name(self_ty) == Some(name))
        })
    };
    let checks = items.iter().filter_map(|item| {
        let (syn::Item::Struct(syn::ItemStruct { attrs, ident, generics, .. })
        | syn::Item::Enum(syn::ItemEnum { attrs, ident, generics, .. })) = item
        else {
            return None;
        };
        let lists = attrs.iter().filter(|attr| attr.path().is_ident("derive"));
        let parse = Punctuated::<syn::Path, syn::Token![,]>::parse_terminated;
        let derives: Vec<_> = lists.flat_map(|attr| attr.parse_args_with(parse).unwrap_or_default()).collect();
        let has = |name| derives.iter().any(|path| is_named(path, name));
        let is_unknown = |path: &syn::Path| !DERIVES.iter().any(|name| is_named(path, name));
        let is_open = has("Clone") && !has("Copy") && derives.iter().any(is_unknown) && !has_impl(ident);
        let (checks, (params, args, predicates)) = (checks(ident.span()), generics.split_for_impl());
        (is_open && generics.type_params().next().is_none()).then(|| {
            quote_spanned!(ident.span()=> const _: () = {
                fn check #params(__value: &#ident #args) #predicates { #checks::no_copy(#checks::impls(__value).has_copy()) }
            };)
        })
    });
    checks.collect()
}

/// The generic parameters as one type. The compiler writes the arguments in the same way.
fn parameter_tuple(generics: &syn::Generics) -> TokenStream {
    let checks = checks(Span::call_site());
    let parts = generics.params.iter().filter_map(|param| match param {
        syn::GenericParam::Lifetime(_) => None,
        syn::GenericParam::Type(syn::TypeParam { ident, .. }) => Some(quote!(*const #ident)),
        syn::GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
            let ty = last_name(ty).filter(|name| CONST_PARAMETER_TYPES.iter().any(|it| name == it))?;
            Some(quote!(#checks::constant::#ty<#ident>))
        }
    });
    quote!((#(#parts,)*))
}

fn last_name(ty: &syn::Type) -> Option<&Ident> {
    match ty {
        syn::Type::Group(it) => last_name(&it.elem),
        syn::Type::Path(it) => it.path.segments.last().map(|last| &last.ident),
        _ => None,
    }
}

fn is_number(ty: &syn::Type) -> bool {
    last_name(ty).is_some_and(|name| CONST_PARAMETER_TYPES.iter().chain(&["f32", "f64"]).any(|it| name == it))
}

/// An impl with a hidden method for each visibility that other units cannot judge.
fn visibilities<'a>(
    generics: &syn::Generics,
    ty: &TokenStream,
    parts: impl Iterator<Item = (&'a Ident, &'a syn::Visibility)>,
    identity: &UnitIdentity,
) -> TokenStream {
    let (checks, mut names) = (checks(Span::call_site()), Vec::new());
    let methods = parts.filter_map(|(owner, visibility)| {
        let name =
            identity.visibility_method(&owner.unraw().to_string(), visibility).filter(|it| !names.contains(it))?;
        let method = Ident::new(&name, Span::call_site());
        names.push(name);
        Some(quote!(#[doc(hidden)] #visibility fn #method(&self) -> #checks::Found { #checks::Found }))
    });
    let (methods, (params, _, predicates)) = (methods.collect::<TokenStream>(), generics.split_for_impl());
    if methods.is_empty() { methods } else { quote!(impl #params #ty #predicates { #methods }) }
}

fn trait_method(name: &Ident, generics: &syn::Generics, identity: &UnitIdentity) -> syn::TraitItem {
    let method = Ident::new(&identity.trait_method(&name.unraw().to_string()), Span::call_site());
    let (checks, private, tuple, allow) =
        (checks(Span::call_site()), private(), parameter_tuple(generics), allow_all());
    syn::TraitItem::Verbatim(quote! {
        #allow #[doc(hidden)] fn #method(&self) -> #checks::Trait<#tuple> { #private::unreachable() }
    })
}

/// A second name for a constant, and a type of that name which shows that it is there.
fn witness(syn::ItemConst { vis, ident, .. }: &syn::ItemConst, identity: &UnitIdentity) -> TokenStream {
    let witness = Ident::new(&identity.witness(&ident.unraw().to_string()), Span::call_site());
    let (allow, checks, flag) = (allow_all(), checks(Span::call_site()), witness_flag(&witness));
    let module = format_ident!("__{witness}");
    // The private enum keeps a type of the constant's name from coming along.
    quote! {
        #allow mod #module { pub use super::*; enum #ident {} }
        #allow #[doc(hidden)] #vis use self::#module::#ident as #witness;
        #allow #[doc(hidden)] #vis type #flag = #checks::Found;
    }
}

fn has_bounds(generics: &syn::Generics) -> bool {
    generics.where_clause.is_some() || generics.type_params().any(|param| !param.bounds.is_empty())
}

/// Gives the witness of a type or a trait: a module that has it, and a type that shows that this is there. A second name,
/// as a constant gets, would bring a hidden trait into scope.
fn home(vis: &syn::Visibility, ident: &Ident, identity: &UnitIdentity) -> TokenStream {
    let witness = Ident::new(&identity.witness(&ident.unraw().to_string()), Span::call_site());
    let (allow, checks, flag) = (allow_all(), checks(Span::call_site()), witness_flag(&witness));
    quote! {
        #allow #[doc(hidden)] #vis mod #witness { pub use super::*; }
        #allow #[doc(hidden)] #vis type #flag = #checks::Found;
    }
}

/// The impls that give the bytes of these constants. They go in the constants' own module.
pub(crate) fn define_constants(constants: &[ExportedConstant]) -> Option<TokenStream> {
    let (checks, private, allow) = (checks(Span::call_site()), private(), allow_all());
    let Marker { definition, ty: marker } = Marker::new(&syn::Generics::default());
    let impls = constants.iter().map(|ExportedConstant { name, id, references }| {
        let (name, id, borrow) = (path_segment(name, Span::call_site()), id_type(*id), borrow_through(*references));
        let bytes = quote!(&'static [::core::primitive::u8]);
        quote!(impl #checks::Constant<#marker> for #id { const BYTES: #bytes = #private::bytes_of!(#borrow #name); })
    });
    (!constants.is_empty()).then(|| quote!(#allow const _: () = { #definition #(#impls)* };))
}

/// Modules that define each sealed member as an inherent one. They are private, so nothing finds them, but a second
/// definition is an error. They go in a module that is a child of the items' own.
pub(crate) fn seal_types(items: &[syn::Item], sealed: &[SealedType]) -> TokenStream {
    let modules = items.iter().enumerate().filter_map(|(number, item)| {
        let (syn::Item::Struct(syn::ItemStruct { ident, generics, .. })
        | syn::Item::Enum(syn::ItemEnum { ident, generics, .. })) = item
        else {
            return None;
        };
        let SealedType { members, .. } = sealed.iter().find(|it| ident.unraw() == it.name)?;
        let members = members.iter().map(|name| path_segment(name, ident.span()));
        let ((params, args, predicates), module) = (generics.split_for_impl(), format_ident!("sealed_{number}"));
        let (allow, members) = (allow_all(), quote_spanned!(ident.span()=> #(const #members: () = ();)*));
        Some(quote!(#allow mod #module { use super::super::*; impl #params #ident #args #predicates { #members } }))
    });
    modules.collect()
}
