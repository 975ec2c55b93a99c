//! `instantiate!`, which compiles a generic kernel where its arguments are known.
//!
//! The call goes through the kernel's own macro, which knows how each argument is passed. So the arguments are
//! evaluated outside the chain's blocks, and their temporaries live as long as those of any call.

use kernel_compiler::{
    front::{Source, check_nesting},
    source::SourceMap,
};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{
    Token,
    parse::{ParseStream, Parser},
    punctuated::Punctuated,
    spanned::Spanned,
    visit_mut::VisitMut,
};

use crate::{
    chain::{Kind, Reply, Request, Scope},
    confirm,
    host::{Host, Passing, build_call},
    is_in_editor, kernel, private,
    report::{Failure, Report, catch_panic},
    source::Ungroup,
};

const PASSINGS: [Passing; 3] = [Passing::Value, Passing::Read, Passing::Write];

/// Writes the rule through which a generic kernel's macro answers `instantiate!`. `id` stands for its host function.
pub(crate) fn macro_rule(host: &Host<'_>, id: &TokenTree) -> TokenStream {
    let (private, passings) = (private(), host.params.iter().map(|param| param.passing as u8));
    quote!((instantiate $call:tt) => { #private::instantiate_call! { #id [#(#passings),*] $call } };)
}

pub(crate) fn start(input: TokenStream) -> syn::Result<TokenStream> {
    check_nesting(&input)?;
    let mut path = kernel_path(&parse_call(input.clone())?)?.path.clone();
    if is_in_editor() {
        return Ok(input);
    }
    path.segments.iter_mut().for_each(|segment| segment.arguments = syn::PathArguments::None);
    Ok(quote!(#path! { instantiate (#input) }))
}

fn parse_call(input: TokenStream) -> syn::Result<syn::ExprCall> {
    match syn::parse2(input)? {
        syn::Expr::Call(mut call) => {
            Ungroup.visit_expr_call_mut(&mut call);
            Ok(call)
        }
        syn::Expr::Group(group) => parse_call(quote::ToTokens::into_token_stream(group.expr)),
        other => Err(misuse(&other)),
    }
}

fn kernel_path(call: &syn::ExprCall) -> syn::Result<&syn::ExprPath> {
    match &*call.func {
        syn::Expr::Path(path) if path.path.segments.last().is_some_and(|last| !last.arguments.is_none()) => Ok(path),
        other => Err(misuse(other)),
    }
}

pub(crate) fn last_name(path: &syn::ExprPath) -> &syn::Ident {
    &path.path.segments.last().expect("a path has a segment").ident
}

fn misuse(expr: &syn::Expr) -> syn::Error {
    syn::Error::new_spanned(expr, "write a call with its generic arguments: `instantiate!(kernel::<Type>(arguments))`")
}

/// Expands `instantiate_call!(id [passings] (call))`.
pub(crate) fn call(input: TokenStream) -> syn::Result<TokenStream> {
    let parse = |input: ParseStream<'_>| {
        let id = input.parse::<syn::LitInt>()?.base10_parse()?;
        let (passings, call);
        syn::bracketed!(passings in input);
        syn::parenthesized!(call in input);
        let numbers = Punctuated::<syn::LitInt, Token![,]>::parse_terminated(&passings)?;
        let passings = numbers.iter().map(|number| Ok(PASSINGS[number.base10_parse::<usize>()?]));
        Ok((id, passings.collect::<syn::Result<Vec<_>>>()?, parse_call(call.parse()?)?))
    };
    let (id, passings, call) = parse.parse2(input)?;
    if passings.len() != call.args.len() {
        // rustc has the best words for this.
        return Ok(quote!(#call));
    }
    let (path, private, mut sources) = (kernel_path(&call)?, private(), SourceMap::default());
    let code = match parse_instance(path, &mut sources) {
        Ok(source) => Request { kind: Kind::Instance, options: TokenStream::new(), items: quote!(#path) }
            .in_expression(&source, &source.imports(), Scope::BlocksWithPlaceholders, &sources),
        Err(failure) => return Ok(no_code(&Report::new(failure, &sources, path.span()).in_body(last_name(path)))),
    };
    let names: Vec<_> =
        (0..passings.len()).map(|it| format_ident!("argument{it}", span = Span::mixed_site())).collect();
    let args = call.args.iter().zip(&passings).map(|(arg, passing)| match passing {
        Passing::Value => quote!(#arg),
        Passing::Read => quote!(#private::reborrow(#arg)),
        Passing::Write => quote!(#private::reborrow_mut(#arg)),
    });
    let pushes =
        passings.iter().zip(&names).zip(&call.args).map(|((passing, name), arg)| passing.push(name, arg.span()));
    let types = passings.iter().zip(&names).rfold(quote!(()), |rest, (passing, name)| match passing {
        Passing::Value => quote!((#private::signature::ByValue::of(&#name), #rest)),
        Passing::Read => quote!((#private::signature::InMemory::<_, false>::of(#name), #rest)),
        Passing::Write => quote!((#private::signature::InMemory::<_, true>::of(&*#name), #rest)),
    });
    let build = build_call(&quote!(#private::signature::Compiled::for_arguments(#code, #types)), pushes);
    let host_function = confirm::same_kernel(&quote!(#path), id, last_name(path).span());
    Ok(quote! {
        match (#(#args,)*) {
            (#(#names,)*) => {
                // rustc checks the call against the host function, but generates no code for it.
                #[allow(unreachable_code, clippy::all)]
                if false {
                    loop {}
                    let _ = #host_function(#(#names),*);
                }
                #build
            }
        }
    })
}

pub(crate) fn parse_instance(path: &syn::ExprPath, sources: &mut SourceMap) -> Result<Source, Failure> {
    Ok(Source::parse(&[], None, &[syn::Expr::Path(path.clone())], sources)?)
}

pub(crate) fn no_code(errors: &TokenStream) -> TokenStream {
    let private = private();
    quote!({ #errors #private::unreachable() })
}

/// An expression for the instance's compiled code, whose type has the fingerprint of its parameters.
pub(crate) fn finish(reply: &Reply) -> syn::Result<TokenStream> {
    let (path, mut sources) = (syn::parse2(reply.items.clone())?, SourceMap::default());
    let private = private();
    let compiled = catch_panic(|| {
        let source = parse_instance(&path, &mut sources)?;
        let linked = reply.link(&source, &mut sources)?;
        let instance = linked.kernel(0)?;
        let (code, fingerprint) = (kernel::compile_instance(&instance, &sources)?, instance.fingerprint_of_all()?);
        let names = confirm::instances(&source, &[syn::Expr::Path(path.clone())], linked.claims, &sources);
        Ok(quote!({ #names #private::signature::Compiled::<#fingerprint>(#code) }))
    });
    Ok(compiled.unwrap_or_else(|failure| {
        let hint = "`instantiate!` needs concrete types, so a generic parameter will not do";
        let report = Report::new(failure, &sources, path.span()).with_hint_on_names(hint);
        let nothing = no_code(&if reply.uses_broken_items() {
            report.into_last_resort()
        } else {
            report.in_body(last_name(&path))
        });
        quote!(#private::signature::Compiled::<0>(#nothing))
    }))
}
