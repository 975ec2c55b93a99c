//! Guards against items that the compiler cannot see, but that change what rustc makes of a name.

use kernel_compiler::{
    front::{Assumption, BuiltIn, BuiltInKind, Import, Linked, Namespace, PassedOver, Source, TraitImpl},
    source::SourceMap,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};

use crate::{
    chain::Reply,
    import::{self, path_segment},
    located_at, private, runtime,
};

/// Statements that fail if a path leads elsewhere for rustc than it did for us: to an item that hides one of std's or
/// the prelude's, or that hides a `#[device]` item but not its macro.
pub(crate) fn names(reply: &Reply, source: &Source, linked: &Linked, sources: &SourceMap) -> TokenStream {
    let built_in = linked.assumptions.iter().map(|Assumption { written, meant }| {
        let (path, span) = import::path(written, sources);
        let root = if &*meant[0] == "core" { quote!(::core) } else { runtime() };
        let segments = meant[1..].iter().map(|name| Ident::new(name, span));
        let alias = format_ident!("{}_in_gpu_code_needs_the_device_attribute", *meant[meant.len() - 1], span = span);
        same_item(
            &quote_spanned!(span=> #root #(::#segments)* as #alias),
            &alias,
            &path,
            &ignored(&alias, written.namespace),
        )
    });
    let device = source.imports().into_iter().zip(&reply.witnesses).filter_map(|(written, witness)| {
        let (path, span) = import::device_path(&written, sources);
        let alias = Ident::new(&witness.as_ref()?.to_string(), span);
        let ignored = ignored(&alias, written.namespace);
        let module = Import { segments: written.segments[..written.segments.len() - 1].to_vec(), ..written };
        let glob = match module.segments.len() {
            0 => quote!({}),
            _ => {
                let module = import::path(&module, sources).0;
                quote!(#module::*)
            }
        };
        Some(same_item(&glob, &alias, &path, &ignored))
    });
    let unhidden = source.built_ins().iter().map(|it| not_hidden(it, sources));
    let methods = linked.passed_over().into_iter().filter_map(|it| no_extension(&it, sources));
    built_in.chain(device).chain(unhidden).chain(methods).collect()
}

/// `<Type>::method` is ambiguous if any other trait in scope gives the type that method.
fn no_extension(PassedOver { method, at, ty }: &PassedOver, sources: &SourceMap) -> Option<TokenStream> {
    let span = located_at(sources.span(*at)?);
    let (method, ty) = (path_segment(method, span), ty.parse::<TokenStream>().ok()?);
    Some(quote_spanned!(span=> {
        #[allow(nonstandard_style)]
        trait GpuCodeCannotSeeATraitWithoutTheDeviceAttribute { const #method: () = (); }
        impl<T: ?::core::marker::Sized> GpuCodeCannotSeeATraitWithoutTheDeviceAttribute for T {}
        let _ = <#ty>::#method;
    }))
}

fn not_hidden(BuiltIn { kind, name, at }: &BuiltIn, sources: &SourceMap) -> TokenStream {
    let span = located_at(sources.span(*at).unwrap_or_else(Span::call_site));
    let (private, ident) = (private(), path_segment(name, span));
    match kind {
        BuiltInKind::Primitive => {
            quote_spanned!(span=> let _ = <#ident as #private::IsPrimitive<#private::primitive::#ident>>::YES;)
        }
        BuiltInKind::Crate => {
            let alias = format_ident!("{ident}_in_gpu_code_must_be_the_crate", span = span);
            let ignored = ignored(&alias, Some(Namespace::Type));
            same_item(&quote_spanned!(span=> ::#ident as #alias), &alias, &quote!(#ident), &ignored)
        }
        // std's and core's are two macros, and either will do.
        BuiltInKind::Macro if &**name == "panic" => quote_spanned!(span=> let _: fn() -> ! = || panic!("");),
        // It cannot be imported, since an attribute has its name too.
        BuiltInKind::Macro if &**name == "cfg" => TokenStream::new(),
        BuiltInKind::Macro => {
            let alias = format_ident!("{ident}_in_gpu_code_must_be_the_macro_of_std", span = span);
            let ignored = [Namespace::Type, Namespace::Value].map(|it| ignored(&alias, Some(it)));
            let outer = quote_spanned!(span=> #private::std_macros::#ident as #alias);
            same_item(&outer, &alias, &quote!(#ident), &quote!(#(#ignored)*))
        }
    }
}

/// An item that keeps [`same_item`] from comparing what has the name in the other namespace.
fn ignored(alias: &Ident, namespace: Option<Namespace>) -> TokenStream {
    match namespace {
        Some(Namespace::Type) => quote!(#[allow(dead_code, nonstandard_style)] fn #alias() {}),
        Some(Namespace::Value) => quote!(#[allow(dead_code, nonstandard_style)] enum #alias {}),
        None => TokenStream::new(),
    }
}

/// A name that a macro imports may repeat one from outside that macro, but may not hide a different item.
fn same_item(outer: &TokenStream, alias: &Ident, path: &TokenStream, ignored: &TokenStream) -> TokenStream {
    let (private, span) = (private(), alias.span());
    quote_spanned!(span=> {
        #[allow(unused_imports, clippy::wildcard_imports)]
        use #outer;
        {
            #private::emit! { #[allow(unused_imports, deprecated)] use #path as #alias; }
            {
                #ignored
                #[allow(unused_imports)]
                use #alias as _;
            }
        }
    })
}

/// Items that fail if a type has an inherent member, in an `impl` that we cannot see, which rustc would prefer to a
/// trait's. They go in a module that is a child of the items' own.
pub(crate) fn inherent_members(items: &[syn::Item], linked: &Linked, sources: &mut SourceMap) -> TokenStream {
    let guards = linked.trait_impls().into_iter().filter_map(|TraitImpl { at, own_type, members }| {
        let span = located_at(sources.span(at)?);
        let members: Vec<_> = members.iter().map(|name| path_segment(name, span)).collect();
        let (ty, generics) = items.iter().find_map(|item| match item {
            syn::Item::Struct(syn::ItemStruct { ident, generics, .. }) | syn::Item::Enum(syn::ItemEnum { ident, generics, .. })
                if own_type.as_deref().is_some_and(|name| ident == name) =>
            {
                let args = generics.split_for_impl().1;
                Some((quote!(#ident #args), generics))
            }
            syn::Item::Impl(it) if own_type.is_none() && sources.locate(it.impl_token.span) == at => {
                let mut ty = it.self_ty.clone();
                NameLifetimes.visit_type_mut(&mut ty);
                Some((quote!(#ty), &it.generics))
            }
            _ => None,
        })?;
        match (generics.params.is_empty(), own_type) {
            (true, _) => Some(probe(&ty, &members, span)),
            // These are private, so nothing finds them, but a second definition of one is an error.
            (false, Some(_)) => {
                let (params, _, predicates) = generics.split_for_impl();
                Some(quote_spanned!(span=> use super::super::*; impl #params #ty #predicates { #(const #members: () = ();)* }))
            }
            (false, None) => None,
        }
    });
    let modules = guards.enumerate().map(|(number, guard)| {
        let module = format_ident!("guard_{number}");
        quote!(#[allow(dead_code, nonstandard_style, clippy::wildcard_imports)] mod #module { #guard })
    });
    modules.collect()
}

/// An impl's header may leave out lifetimes, but an associated type may not.
struct NameLifetimes;

impl VisitMut for NameLifetimes {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert_with(|| syn::parse_quote!('_));
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = syn::parse_quote!('static);
        }
    }
}

/// With no other trait in scope, `Type::member` is the probe's constant unless there is an inherent one.
fn probe(ty: &TokenStream, members: &[Ident], span: Span) -> TokenStream {
    let private = private();
    let traits: Vec<_> = (0..members.len()).map(|number| format_ident!("Visible{number}")).collect();
    let messages = members.iter().map(|member| {
        format!(
            "rustc prefers an inherent `{member}` of this type to the trait's, but GPU code cannot see that one; \
             move its `impl` into the `#[device] mod` of the type, or rename one of the two"
        )
    });
    quote_spanned! {span=>
        use super::super::*;
        struct Subject;
        impl #private::Names for Subject { type Type = #ty; }
        #(
            #[diagnostic::on_unimplemented(message = #messages, label = "this is hidden")]
            trait #traits {}
            #[diagnostic::do_not_recommend]
            impl #traits for () {}
        )*
        #[no_implicit_prelude]
        mod alone {
            trait Probe { #(const #members: () = ();)* }
            impl<T: ?::core::marker::Sized> Probe for T {}
            #(fn #members() -> impl super::#traits { <<super::Subject as #private::Names>::Type>::#members })*
        }
    }
}

/// An item that fails if the struct or enum has a `Drop`, which GPU code would not run.
pub(crate) fn no_drop(item: &syn::Item) -> Option<TokenStream> {
    let (syn::Item::Struct(syn::ItemStruct { ident, generics, .. })
    | syn::Item::Enum(syn::ItemEnum { ident, generics, .. })) = item
    else {
        return None;
    };
    let (params, args, predicates) = generics.split_for_impl();
    Some(quote_spanned! {located_at(ident.span())=>
        #[allow(dead_code, drop_bounds, deprecated)]
        const _: () = {
            trait DeviceTypesCannotImplementDrop {}
            impl<T: ::core::ops::Drop> DeviceTypesCannotImplementDrop for T {}
            impl #params DeviceTypesCannotImplementDrop for #ident #args #predicates {}
        };
    })
}
