//! `#[device]`.

use kernel_compiler::{
    front::{Package, Source},
    source::SourceMap,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};

use crate::{
    cfg,
    chain::{Kind, Reply, Request},
    confirm,
    export::{self, Export},
    guard, is_in_editor, private,
    report::{Report, catch_panic},
    runtime, source, value,
};

pub(crate) fn start(options: TokenStream, tokens: TokenStream) -> syn::Result<TokenStream> {
    source::check_nesting(&tokens)?;
    let runtime = runtime();
    if let Some(both) = cfg::ask_rustc(&quote!(#[#runtime::device(#options)]), &tokens) {
        return Ok(both);
    }
    let mut item: syn::Item = syn::parse2(tokens.clone())?;
    let misuse = match &item {
        _ if !options.is_empty() => Some(syn::Error::new_spanned(options, "`#[device]` has no options")),
        syn::Item::Mod(syn::ItemMod { content: Some(_), .. }) => None,
        syn::Item::Impl(it) => {
            let message = "an `impl` goes in the same `#[device] mod` as its type or its trait";
            Some(syn::Error::new(it.impl_token.span, message))
        }
        _ if name_of(&item).is_some() => None,
        _ => {
            let message = "`#[device]` goes on a `fn`, `const`, `type`, `struct`, `enum`, `trait` or inline `mod`";
            Some(syn::Error::new(Span::call_site(), message))
        }
    };
    if let Some(error) = misuse {
        return Ok([source::for_rustc(item), error.into_compile_error()].into_iter().collect());
    }

    let contents = match &mut item {
        syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => &mut items[..],
        item => std::slice::from_mut(item),
    };
    let plumbing = plumbing(contents)?;
    if let syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = &mut item {
        items.push(syn::Item::Verbatim(plumbing));
        return Ok(source::for_rustc(item));
    }
    Ok([source::for_rustc(item), plumbing].into_iter().collect())
}

/// What goes beside the items. It also has each function's body confirmed.
fn plumbing(contents: &mut [syn::Item]) -> syn::Result<TokenStream> {
    let tokens = quote!(#(#contents)*);
    let items = source::for_compiler(tokens.clone())?;
    let mut output: TokenStream = items.iter().filter_map(value::implement).collect();
    let Some((first, _)) = items.iter().find_map(name_of).filter(|_| !is_in_editor()) else { return Ok(output) };

    let (module, mut sources) = (export::module_name(first), SourceMap::default());
    let imports = Source::parse(&items, None, &[], &mut sources).map(|source| source.imports()).unwrap_or_default();
    let request = Request { kind: Kind::Device, options: TokenStream::new(), items: tokens };
    output.extend(request.in_module(&module, &imports, &sources));
    output.extend(exports(&items).iter().map(|it| export::import_macro(&module, it.name, it.visibility)));
    output.extend(items.iter().filter_map(guard::no_drop));
    output.extend(quote!(const _: () = { #module::confirm_names!(); };));
    contents.iter_mut().for_each(|item| ConfirmBodies(&module).visit_item_mut(item));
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

/// Starts each function with a call of the macro that the second step defines in this module.
struct ConfirmBodies<'a>(&'a Ident);

impl ConfirmBodies<'_> {
    fn function(&mut self, signature: &syn::Signature, body: &mut syn::Block) {
        let (module, copy) = (self.0, body.to_token_stream());
        visit_mut::visit_block_mut(self, body);
        // The copy's closures would be other types than the original's, and both cannot be the one that is returned.
        let returns_opaque = signature
            .output
            .to_token_stream()
            .to_string()
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| word == "impl");
        if !returns_opaque {
            body.stmts.insert(0, syn::parse_quote!(if false { #module::confirm_body! { #copy } }));
        }
    }
}

impl VisitMut for ConfirmBodies<'_> {
    fn visit_item_fn_mut(&mut self, it: &mut syn::ItemFn) {
        self.function(&it.sig, &mut it.block);
    }

    fn visit_impl_item_fn_mut(&mut self, it: &mut syn::ImplItemFn) {
        self.function(&it.sig, &mut it.block);
    }

    fn visit_trait_item_fn_mut(&mut self, it: &mut syn::TraitItemFn) {
        it.default.iter_mut().for_each(|body| self.function(&it.sig, body));
    }

    fn visit_item_mod_mut(&mut self, _: &mut syn::ItemMod) {}
}

/// The contents of the chain's module: a macro for each item, and those that confirm.
pub(crate) fn finish(reply: &Reply) -> syn::Result<TokenStream> {
    let (items, mut sources) = (source::for_compiler(reply.items.clone())?, SourceMap::default());
    let place = items.iter().find_map(name_of).map_or_else(Span::call_site, |(name, _)| name.span());
    let linked = catch_panic(|| {
        let source = Source::parse(&items, None, &[], &mut sources)?;
        Ok((reply.link(&source, &mut sources)?, source))
    });
    let (mut names, mut inherent, mut confirm_body, private) = (None, None, None, private());
    let (package, errors) = match linked {
        Ok((linked, source)) => {
            if linked.errors.is_empty() {
                let types = confirm::inferred_types(&linked, &sources);
                confirm_body = Some(quote!(#private::confirm_body! { #types $body }));
                names = Some(guard::names(reply, &source, &linked, &sources));
                inherent = Some(guard::inherent_members(&items, &linked, &mut sources));
            }
            (linked.package, linked.errors.into())
        }
        Err(failure) => (Package::broken(), failure),
    };
    let errors = Report::new(errors, &sources, place).as_lints();
    let macros = export::define_macros(reply, &package, &exports(&items), &TokenStream::new());
    Ok(quote! {
        #inherent
        #errors
        #macros
        macro_rules! __confirm_names { () => { #names }; }
        macro_rules! __confirm_body { ($body:tt) => { #confirm_body }; }
        pub(super) use {__confirm_body as confirm_body, __confirm_names as confirm_names};
    })
}

/// A type and a function of one name can have only one macro between them.
fn exports(items: &[syn::Item]) -> Vec<Export<'_>> {
    let mut exports: Vec<Export<'_>> = Vec::new();
    for (name, visibility) in items.iter().filter_map(name_of) {
        if name != "_" && exports.iter().all(|seen| seen.name != name) {
            exports.push(Export::new(name, visibility));
        }
    }
    exports
}
