//! `reflect!`. A kernel's code exists already, and its host function leads to it. A `#[device]` function is compiled here.

use kernel_compiler::{
    front::{Role, check_nesting},
    source::SourceMap,
};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{spanned::Spanned, visit_mut::VisitMut};

use crate::{
    chain::{Kind, Reply, Request, Scope},
    confirm,
    instantiate::{last_name, no_code, parse_instance},
    is_in_editor, kernel, located_at, private,
    report::{Report, catch_panic},
    runtime,
    source::Ungroup,
};

pub(crate) fn start(input: TokenStream) -> syn::Result<TokenStream> {
    check_nesting(&input)?;
    let (path, runtime, private) = (parse_path(input)?, runtime(), private());
    if is_in_editor() {
        return Ok(quote!({ let _ = #path; #private::unreachable::<#runtime::Kernel>() }));
    }
    let mut sources = SourceMap::default();
    Ok(match parse_instance(&path, &mut sources) {
        Ok(source) => Request { kind: Kind::Reflected, options: TokenStream::new(), items: quote!(#path) }
            .in_expression(&source, &source.imports(), Scope::BlocksWithPlaceholders, &sources),
        Err(_) => through_host_function(&path),
    })
}

fn parse_path(input: TokenStream) -> syn::Result<syn::ExprPath> {
    let mut expr = syn::parse2(input)?;
    Ungroup.visit_expr_mut(&mut expr);
    match expr {
        syn::Expr::Path(path) => Ok(path),
        syn::Expr::Group(group) => parse_path(quote::ToTokens::into_token_stream(group.expr)),
        _ => Err(syn::Error::new_spanned(expr, "write only the function's path: `reflect!(power::<f32, 2>)`")),
    }
}

fn through_host_function(path: &syn::ExprPath) -> TokenStream {
    let private = private();
    quote_spanned!(located_at(path.span())=> #private::kernel_of(#path))
}

/// An expression of type `Kernel`.
pub(crate) fn finish(reply: &Reply) -> syn::Result<TokenStream> {
    let (path, private, mut sources) = (syn::parse2(reply.items.clone())?, private(), SourceMap::default());
    if reply.first_is_unknown() {
        return Ok(through_host_function(&path));
    }
    let compiled = catch_panic(|| {
        let source = parse_instance(&path, &mut sources)?;
        let linked = reply.link(&source, &mut sources)?;
        let instance = linked.instance(0)?;
        if instance.role() == Role::Kernel {
            return Ok(through_host_function(&path));
        }
        let code = kernel::compile_instance(&instance, &sources)?;
        let names = confirm::instances(&source, &[syn::Expr::Path(path.clone())], linked.claims, &sources);
        Ok(quote!({ #names let _ = #path; #private::kernel_with(#code) }))
    });
    Ok(compiled.unwrap_or_else(|failure| {
        let hint = "`reflect!` needs concrete types, so a generic parameter will not do";
        let report = Report::new(failure, &sources, path.span()).with_hint_on_names(hint);
        let errors =
            if reply.uses_broken_items() { report.into_last_resort() } else { report.in_body(last_name(&path)) };
        let (runtime, nothing) = (runtime(), no_code(&errors));
        quote!(::core::convert::identity::<#runtime::Kernel>(#nothing))
    }))
}
