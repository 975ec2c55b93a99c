//! `#[device]`.

use kernel_compiler::{
    front::{Package, SYMBOL_ATTRIBUTE, Source, check_nesting},
    source::SourceMap,
};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;

use crate::{
    cfg,
    chain::{Kind, Reply, Request},
    confirm,
    export::{self, Export},
    foreign, guard, is_in_editor, private,
    report::{Report, catch_panic},
    runtime, source, value,
};

pub(crate) fn start(options: TokenStream, tokens: TokenStream) -> syn::Result<TokenStream> {
    check_nesting(&tokens)?;
    let runtime = runtime();
    if let Some(both) = cfg::ask_rustc(&quote!(#[#runtime::device(#options)]), &tokens) {
        return Ok(both);
    }
    let Some(mut item) = source::parse(tokens)?.pop() else { return Ok(TokenStream::new()) };
    if let syn::Item::ForeignMod(_) = item {
        let functions = foreign::replace_blocks(vec![item])?;
        return Ok(quote!(#(#[#runtime::device(#options)] #functions)*));
    }
    if let syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = &mut item {
        *items = foreign::replace_blocks(std::mem::take(items))?;
    }
    let misuse = match &item {
        syn::Item::Fn(it) if it.sig.receiver().is_some() => {
            let message = "a method takes no `#[device]`; put its `impl` and its type in one `#[device] mod`";
            Some(syn::Error::new(it.sig.ident.span(), message))
        }
        syn::Item::Static(it) => {
            let message = "a `static` is not supported in GPU code; use a `const`, or pass a buffer";
            Some(syn::Error::new(it.static_token.span, message))
        }
        syn::Item::Mod(syn::ItemMod { content: Some(_), .. }) => None,
        syn::Item::Impl(it) => {
            let message = "an `impl` takes no `#[device]`; put it and its type, or its trait, in one `#[device] mod`";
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
    let mut plumbing = plumbing(contents)?;
    if !options.is_empty() {
        plumbing.extend(syn::Error::new_spanned(options, "`#[device]` has no options").into_compile_error());
    }
    // Some of `Float`'s methods, such as `erf`, have unstable namesakes in std.
    let allow = quote!(#[allow(unstable_name_collisions)]);
    if let syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = &mut item {
        items.push(syn::Item::Verbatim(plumbing));
        return Ok([allow, source::for_rustc(item)].into_iter().collect());
    }
    Ok([allow, source::for_rustc(item), plumbing].into_iter().collect())
}

/// What goes beside the items. It also has each function's body confirmed.
fn plumbing(contents: &mut [syn::Item]) -> syn::Result<TokenStream> {
    let tokens = quote!(#(#contents)*);
    let items = source::for_compiler(tokens.clone())?;
    let mut output: TokenStream = items.iter().filter_map(value::implement).collect();
    let Some((first, _)) = items.iter().find_map(name_of).filter(|_| !is_in_editor()) else { return Ok(output) };

    let (module, mut sources) = (export::module_name(first), SourceMap::default());
    let imports = Source::parse(&items, None, &[], &mut sources).map(|source| source.imports());
    let (is_readable, imports) = (imports.is_ok(), imports.unwrap_or_default());
    let request = Request { kind: Kind::Device, options: TokenStream::new(), items: tokens };
    output.extend(request.in_module(&module, &imports, &sources));
    output.extend(exports(&items).iter().map(|it| export::import_macro(&module, it.name, it.visibility)));
    if is_readable {
        output.extend(items.iter().filter_map(guard::no_drop));
    }
    output.extend(quote!(const _: () = { #module::confirm_names!(); };));
    for_each_function(contents, |signature, body| confirm_first(&module, signature, body));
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

/// Starts a function with a call of the macro that the second step defines in `module`. That confirms a copy of the
/// body, or shows the errors in it.
fn confirm_first(module: &Ident, signature: &syn::Signature, body: &mut syn::Block) {
    // The copy's closures would be other types than the original's, and both cannot be the one that is returned.
    let is_opaque = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "impl");
    let has_copy = !source::flatten(signature.output.to_token_stream()).iter().any(is_opaque);
    // The copy sees the original's items, and a second `impl` would conflict with the first.
    let stmts = body.stmts.iter().filter(|stmt| !matches!(stmt, syn::Stmt::Item(_)));
    let (key, name, copy) = (key_of(signature), &signature.ident, has_copy.then(|| quote!({ #(#stmts)* })));
    let call = syn::parse_quote!(if false { #module::confirm_body! { #key #name #copy } });
    body.stmts.insert(0, call);
}

/// Tells a function from the others of its attribute.
fn key_of(signature: &syn::Signature) -> String {
    let start = signature.ident.span().start();
    format!("{}:{}", start.line, start.column)
}

/// Visits the functions that have a body, each after those inside it.
fn for_each_function(items: &mut [syn::Item], visit: impl FnMut(&syn::Signature, &mut syn::Block)) {
    struct Functions<F>(F);

    impl<F: FnMut(&syn::Signature, &mut syn::Block)> VisitMut for Functions<F> {
        fn visit_item_fn_mut(&mut self, it: &mut syn::ItemFn) {
            let is_marked = |name| it.attrs.iter().any(|attr| source::is_attribute(attr, name));
            if !is_marked("kernel") && !is_marked(SYMBOL_ATTRIBUTE) {
                self.visit_block_mut(&mut it.block);
                self.0(&it.sig, &mut it.block);
            }
        }

        fn visit_impl_item_fn_mut(&mut self, it: &mut syn::ImplItemFn) {
            self.visit_block_mut(&mut it.block);
            self.0(&it.sig, &mut it.block);
        }

        fn visit_trait_item_fn_mut(&mut self, it: &mut syn::TraitItemFn) {
            if let Some(body) = &mut it.default {
                self.visit_block_mut(body);
                self.0(&it.sig, body);
            }
        }

        fn visit_item_mod_mut(&mut self, _: &mut syn::ItemMod) {}
    }

    let mut functions = Functions(visit);
    items.iter_mut().for_each(|item| functions.visit_item_mut(item));
}

/// The contents of the chain's module: a macro for each item, and those that confirm.
pub(crate) fn finish(reply: &Reply) -> syn::Result<TokenStream> {
    let (mut items, mut sources) = (source::for_compiler(reply.items.clone())?, SourceMap::default());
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
    let (mut report, mut doubts) = (Report::new(errors, &sources, place), Vec::new());
    for_each_function(&mut items, |signature, body| {
        let tokens: [&dyn ToTokens; 2] = [signature, body];
        let errors: Vec<_> = tokens.iter().filter_map(|it| report.take_doubts_about(it)).map(Report::in_body).collect();
        if !errors.is_empty() {
            let key = key_of(signature);
            doubts.push(quote!((#key $name:tt $($body:tt)?) => { #private::as_written! { $name #(#errors)* } };));
        }
    });
    let errors = report.into_items();
    let macros = export::define_macros(reply, &package, &sources, &exports(&items), &TokenStream::new());
    Ok(quote! {
        #inherent
        #errors
        #macros
        macro_rules! __confirm_names { () => { #names }; }
        macro_rules! __confirm_body { #(#doubts)* ($key:tt $name:tt) => {}; ($key:tt $name:tt $body:tt) => { #confirm_body }; }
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
