//! Guards against items that the compiler cannot see, but that change what rustc makes of a name.

use kernel_compiler::{
    front::{Assumption, Import, Linked, Source, TraitImpl},
    source::SourceMap,
};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};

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
        same_item(&quote_spanned!(span=> #root #(::#segments)* as #alias), &alias, &path)
    });
    let device = source.imports().into_iter().zip(&reply.witnesses).filter_map(|(written, witness)| {
        let (path, span) = import::device_path(&written, sources);
        let alias = Ident::new(&witness.as_ref()?.to_string(), span);
        let module = Import { segments: written.segments[..written.segments.len() - 1].to_vec(), ..written };
        let glob = match module.segments.len() {
            0 => quote!({}),
            _ => {
                let module = import::path(&module, sources).0;
                quote!(#module::*)
            }
        };
        Some(same_item(&glob, &alias, &path))
    });
    built_in.chain(device).collect()
}

/// A name that a macro imports may repeat one from outside that macro, but may not hide a different item.
fn same_item(outer: &TokenStream, alias: &Ident, path: &TokenStream) -> TokenStream {
    let (private, span) = (private(), alias.span());
    quote_spanned!(span=> {
        #[allow(unused_imports, clippy::wildcard_imports)]
        use #outer;
        {
            #private::emit! { #[allow(unused_imports, deprecated)] use #path as #alias; }
            #[allow(unused_imports)]
            use #alias as _;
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
                Some((quote::ToTokens::to_token_stream(&it.self_ty), &it.generics))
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
        quote!(#[allow(dead_code, non_upper_case_globals, clippy::wildcard_imports)] mod #module { #guard })
    });
    modules.collect()
}

/// With no other trait in scope, `Type::member` is the probe's constant unless there is an inherent one.
fn probe(ty: &TokenStream, members: &[Ident], span: proc_macro2::Span) -> TokenStream {
    let private = private();
    quote_spanned! {span=>
        use super::super::*;
        struct Subject;
        impl #private::Names for Subject { type Type = #ty; }
        #[no_implicit_prelude]
        mod alone {
            trait Probe { #(const #members: #private::NotInherent = #private::NotInherent;)* }
            impl<T: ?::core::marker::Sized> Probe for T {}
            fn check() { #(#private::not_inherent(<<super::Subject as #private::Names>::Type>::#members);)* }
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
