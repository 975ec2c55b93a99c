//! Expands `#[device]`.

use kernel_compiler::{
    front::{Linked, Package, Source, UnitIdentity, check_module_attributes, check_nesting, check_not_member},
    source::SourceMap,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    ext::IdentExt,
    parse::{ParseStream, Parser},
    visit_mut::VisitMut,
};

use crate::{
    cfg,
    chain::{Kind, Reply, Request},
    confirm::{self, Owner, Placement},
    export::{self, Export},
    foreign, is_in_editor, located_at, private,
    report::{Report, catch_panic},
    runtime, source, value,
};

pub(crate) fn start(options: TokenStream, tokens: TokenStream) -> syn::Result<TokenStream> {
    check_nesting(&tokens)?;
    let (runtime, tokens) = (runtime(), source::settle_fragments(tokens));
    if let Some(cfg_branches) = cfg::ask_rustc(&quote!(#[#runtime::device(#options)]), &tokens) {
        return Ok(cfg_branches);
    }
    let Some(mut item) = source::parse(tokens)?.pop() else { return Ok(TokenStream::new()) };
    if let syn::Item::ForeignMod(_) = item {
        let functions = foreign::replace_blocks(vec![item])?;
        return Ok(quote!(#(#[#runtime::device(#options)] #functions)*));
    }
    if let syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = &mut item {
        *items = foreign::replace_blocks(std::mem::take(items))?;
    }
    cfg::Strip.visit_item_mut(&mut item);
    let misuse = match &item {
        syn::Item::Fn(it) if it.sig.receiver().is_some() => {
            let message = "a method takes no `#[device]`; put its `impl` and its type in one `#[device] mod`";
            Some(syn::Error::new(it.sig.ident.span(), message))
        }
        syn::Item::Static(it) => {
            let message = "a `static` is not supported in GPU code; use a `const`, or pass a buffer";
            Some(syn::Error::new(it.static_token.span, message))
        }
        syn::Item::Mod(syn::ItemMod { attrs, content: Some(_), .. }) => check_module_attributes(attrs).err(),
        syn::Item::Impl(it) => {
            let message = "an `impl` takes no `#[device]`; put it and its type, or its trait, in one `#[device] mod`";
            Some(syn::Error::new(it.impl_token.span, message))
        }
        _ if let Some((name, _)) = name_of(&item) => check_not_member(name).err(),
        _ => {
            let message = "`#[device]` goes on a `fn`, `const`, `type`, `struct`, `enum`, `trait` or inline `mod`";
            Some(syn::Error::new(Span::call_site(), message))
        }
    };
    if let Some(error) = misuse {
        return Ok([source::for_rustc(item), error.into_compile_error()].into_iter().collect());
    }

    let is_module = matches!(item, syn::Item::Mod(_));
    let contents = match &mut item {
        syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => &mut items[..],
        item => std::slice::from_mut(item),
    };
    let mut plumbing = plumbing(contents, is_module)?;
    if !options.is_empty() {
        plumbing.extend(syn::Error::new_spanned(options, "`#[device]` has no options").into_compile_error());
    }
    // Some of `Float`'s methods, such as `erf`, have unstable namesakes in std.
    let allow = quote!(#[allow(unstable_name_collisions)]);
    if let syn::Item::Mod(syn::ItemMod { attrs, content: Some((_, items)), .. }) = &mut item {
        items.push(syn::Item::Verbatim(plumbing));
        return Ok([confirm::tools(attrs), allow, source::for_rustc(item)].into_iter().collect());
    }
    Ok([allow, source::for_rustc(item), plumbing].into_iter().collect())
}

/// Gives the hidden items that go beside the user's, and gives each of the user's a place for its checks.
fn plumbing(contents: &mut [syn::Item], is_module: bool) -> syn::Result<TokenStream> {
    let tokens = quote!(#(#contents)*);
    let items = source::for_compiler(tokens.clone())?;
    let mut output: TokenStream = items.iter().filter_map(value::implement).collect();
    let Some((first, _)) = items.iter().find_map(name_of).filter(|_| !is_in_editor()) else { return Ok(output) };

    let (module, mut sources) = (export::module_name(first), SourceMap::default());
    let source = Source::parse(&items, None, &[], &mut sources).ok();
    let misplaced = source.as_ref().and_then(|source| source.check_place(&sources).err());
    let source = source.filter(|_| misplaced.is_none());
    let (is_readable, is_misplaced) = (source.is_some(), misplaced.is_some());
    output.extend(misplaced.map(|error| Report::new(vec![*error].into(), &sources, first.span()).at_once()));
    let identity = UnitIdentity::new(&first.span().file(), &first.to_string(), is_module);
    let UnitIdentity { id, is_module, .. } = identity;
    let request = Request { kind: Kind::Device, options: quote!(#id #is_module #is_misplaced), items: tokens };
    // Nothing outside a module can use its private item, whose macro would clash with that of an imported namesake.
    let would_clash = |it: &Export<'_>| {
        let is_private = is_module && matches!(it.visibility, syn::Visibility::Inherited);
        is_private && source.as_ref().is_some_and(|source| source.links_to(&it.name.unraw().to_string()))
    };
    let exports = exports(&items);
    output.extend(request.in_module(&module, &exports, source.as_ref(), &sources));
    output.extend(
        exports.iter().filter(|it| !would_clash(it)).map(|it| export::import_macro(&module, it.name, it.visibility)),
    );
    let [confirm_names, confirm_body] = ["confirm_names", "confirm_body"].map(|it| export::macro_path(&module, it));
    output.extend(quote!(const _: () = { #confirm_names!(#first); };));
    // The second step defines this macro. It checks an owner, or shows the errors in it.
    output.extend(confirm::instrument(contents, |Owner { key, name, placement, draft }| {
        let kind = if matches!(placement, Placement::Function(..)) { quote!(fn) } else { quote!(item) };
        let draft = draft.filter(|_| is_readable).map(|draft| draft());
        Some(quote!(#confirm_body! { #key #kind #name #draft }))
    }));
    if is_readable {
        output.extend(confirm::define_identities(contents, &identity));
    }
    Ok(output)
}

fn name_of(item: &syn::Item) -> Option<(&Ident, &syn::Visibility)> {
    Some(match item {
        syn::Item::Fn(it) => (&it.sig.ident, &it.vis),
        syn::Item::Const(it) => (&it.ident, &it.vis),
        syn::Item::Struct(it) => (&it.ident, &it.vis),
        syn::Item::Enum(it) => (&it.ident, &it.vis),
        syn::Item::Trait(it) => (&it.ident, &it.vis),
        syn::Item::Type(it) => (&it.ident, &it.vis),
        _ => return None,
    })
}

/// The contents of the chain's module: a macro for each item, and those that confirm.
pub(crate) fn finish(reply: &Reply) -> syn::Result<TokenStream> {
    let (mut items, mut sources) = (source::for_compiler(reply.items.clone())?, SourceMap::default());
    let place = items.iter().find_map(name_of).map_or_else(Span::call_site, |(name, _)| name.span());
    let options = |input: ParseStream<'_>| {
        let (id, flag) =
            (input.parse::<syn::LitInt>()?.base10_parse()?, || input.parse().map(|it: syn::LitBool| it.value));
        Ok((UnitIdentity::with_id(id, flag()?), flag()?))
    };
    let ((identity, is_misplaced), private) = (options.parse2(reply.options.clone())?, private());
    let linked = catch_panic(|| {
        if is_misplaced {
            // The first step has said so.
            return Err(Vec::new().into());
        }
        let source = Source::parse(&items, None, &[], &mut sources)?.with_identity(identity);
        Ok((reply.link(&source, &mut sources)?, source))
    });
    let (package, mut claims, names, errors) = match linked {
        Ok((Linked { package, claims, errors, .. }, source)) => {
            let names = errors.is_empty().then(|| confirm::unit_names(&source, &claims, &sources));
            (package, claims, names, errors.into())
        }
        Err(failure) => (Package::broken(), Default::default(), None, failure),
    };
    let (mut report, mut rules) = (Report::new(errors, &sources, place), Vec::new());
    confirm::instrument(&mut items, |Owner { key, name, placement, draft }| {
        if let Some(claims) = draft.and_then(|_| claims.owners.remove(key)) {
            let claims = confirm::claims_as_tokens(&claims, &sources);
            // If this call had the attribute's place, rustc's notes would name the hidden macro and not the attribute.
            let span = located_at(name.span());
            let path = source::respan(quote!(#private::confirm_body), span);
            let call = quote_spanned!(span=> #path! { #claims $body $frame });
            rules.push(quote!((#key $kind:tt $name:tt $body:tt $frame:tt) => { #call };));
        }
        let (kind, tokens) = match placement {
            Placement::Function(signature, body) => (quote!(fn), quote!(#signature #body)),
            Placement::Constant(value) if name != "_" => (quote!(item), quote!(#value)),
            _ => return None,
        };
        let errors = report.take_doubts_about(&tokens)?.in_body(name);
        rules.push(quote!((#key #kind $name:tt $($draft:tt)*) => { #private::as_written! { $name #errors } };));
        None
    });
    let unplaced = confirm::unplaced(&claims, place);
    let (sealed, constants) =
        (confirm::seal_types(&items, &claims.sealed), confirm::define_constants(&claims.constants));
    let errors = report.into_items();
    let macros = export::define_macros(reply, &package, &sources, &exports(&items), &TokenStream::new());
    Ok(quote! {
        #sealed
        #unplaced
        #errors
        #macros
        macro_rules! __confirm_names { ($name:tt) => { #private::as_written! { $name #names #constants } }; }
        macro_rules! __confirm_body { #(#rules)* ($($unclaimed:tt)*) => {}; }
        pub(super) use {__confirm_body as confirm_body, __confirm_names as confirm_names};
    })
}

/// Lists the names that get a macro. A type and a function of one name share one, which is as visible as either.
fn exports(items: &[syn::Item]) -> Vec<Export<'_>> {
    let mut exports: Vec<Export<'_>> = Vec::new();
    for (name, visibility) in items.iter().filter_map(name_of).filter(|(name, _)| *name != "_") {
        match exports.iter_mut().find(|seen| seen.name == name) {
            None => exports.push(Export::new(name, visibility)),
            Some(Export { visibility: syn::Visibility::Public(_), .. }) => {}
            Some(_) if matches!(visibility, syn::Visibility::Inherited) => {}
            Some(seen) => seen.visibility = visibility,
        }
    }
    exports
}
