//! `#[kernel]`.

use kernel_compiler::{
    back,
    front::{Options, Source, instance_path},
    passes,
    source::SourceMap,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use crate::{
    cfg,
    chain::{Kind, Reply, Request},
    confirm::{self, Items},
    host::Host,
    is_in_editor, private,
    report::{Failure, Report, catch_panic},
    runtime, source,
};

/// The function and its options.
struct Kernel {
    function: syn::ItemFn,
    options: Options,
    instances: Vec<syn::Expr>,
}

impl Kernel {
    fn parse(options: TokenStream, item: TokenStream) -> syn::Result<Self> {
        let Some(syn::Item::Fn(function)) = source::for_compiler(item)?.pop() else {
            return Err(syn::Error::new(Span::call_site(), "`#[kernel]` goes on a function"));
        };
        let options: Options = syn::parse2(options)?;
        let instances = options.instances(&function.sig.generics)?;
        let instances = instances.iter().map(|args| instance_path(&function.sig.ident, args)).collect();
        Ok(Self { function, options, instances })
    }

    fn name(&self) -> &Ident {
        &self.function.sig.ident
    }

    fn source(&self, sources: &mut SourceMap) -> Result<Source, Failure> {
        // The attributes stay on the host function, where they cannot change what the kernel does.
        let function = syn::Item::Fn(syn::ItemFn { attrs: Vec::new(), ..self.function.clone() });
        Ok(Source::parse(&[function], Some((self.name(), &self.options)), &self.instances, sources)?)
    }

    /// The user's function, for rustc to check and the editor to read. It is never called.
    fn original(&self) -> TokenStream {
        let mut function = syn::ItemFn { attrs: Vec::new(), vis: syn::Visibility::Inherited, ..self.function.clone() };
        if matches!(function.sig.output, syn::ReturnType::Default) && !is_in_editor() {
            function.sig.output = syn::parse_quote!(-> impl ::core::marker::Sized);
        }
        let sizes = &self.options.block;
        function.block.stmts.insert(0, syn::parse_quote!(let _ = (#(#sizes,)*);));
        let function = source::for_rustc(syn::Item::Fn(function));
        quote!(#[allow(dead_code)] #function)
    }

    /// Shows each error, but leaves it to rustc to speak first about those that may be ordinary mistakes.
    fn report(&self, failure: Failure, sources: &SourceMap) -> TokenStream {
        let (report, private) = (Report::new(failure, sources, self.name().span()), private());
        let Some(instance) = self.instances.first() else { return report.as_lints() };
        let args = self.function.sig.inputs.iter().map(|_| quote!(#private::unreachable()));
        let call = quote!(#instance(#(#args),*));
        let is_unsafe = matches!(self.function.sig.safety, syn::Safety::Unsafe(_));
        report.unless_rejected(&if is_unsafe { quote!(unsafe { #call }) } else { call })
    }
}

pub(crate) fn start(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    source::check_nesting(&item)?;
    let (runtime, private) = (runtime(), private());
    if let Some(both) = cfg::ask_rustc(&quote!(#[#runtime::kernel(#options)]), &item) {
        return Ok(both);
    }
    // Bad options still leave a host function, so that its uses cause no more errors.
    let (kernel, bad_options) = match Kernel::parse(options.clone(), item.clone()) {
        Ok(kernel) => (kernel, None),
        Err(error) => (Kernel::parse(TokenStream::new(), item.clone()).map_err(|_| error.clone())?, Some(error)),
    };
    let mut sources = SourceMap::default();
    let no_code = |errors| quote!({ #errors #private::unreachable() });
    let code = match (bad_options, kernel.source(&mut sources)) {
        _ if is_in_editor() => no_code(TokenStream::new()),
        (Some(error), _) => no_code(error.into_compile_error()),
        (None, Err(failure)) => no_code(kernel.report(failure, &sources)),
        (None, Ok(source)) => {
            Request { kind: Kind::Kernel, options, items: item }.in_expression(&source.imports(), &sources)
        }
    };
    Ok(Host::new(&kernel.function)?.function(&kernel.original(), &code))
}

/// An expression for the kernel's compiled code.
pub(crate) fn finish(reply: &Reply) -> syn::Result<TokenStream> {
    let (kernel, mut sources) = (Kernel::parse(reply.options.clone(), reply.items.clone())?, SourceMap::default());
    let failure = match catch_panic(|| compile(&kernel, reply, &mut sources)) {
        Ok(code) => return Ok(code),
        Err(failure) => failure,
    };
    let is_reported = reply.used().is_ok_and(|used| used.iter().any(|(_, package)| package.has_errors));
    let errors = match is_reported {
        true => Report::new(failure, &sources, kernel.name().span()).as_last_resort(),
        false => kernel.report(failure, &sources),
    };
    let private = private();
    Ok(quote!({ #errors #private::unreachable() }))
}

fn compile(kernel: &Kernel, reply: &Reply, sources: &mut SourceMap) -> Result<TokenStream, Failure> {
    let linked = reply.link(&kernel.source(sources)?, sources)?;
    if !linked.errors.is_empty() {
        return Err(linked.errors.into());
    }
    let variants = passes::prepare(linked.lower(0)?)?;
    let code = back::embed(&variants, sources, &runtime()).map_err(|error| vec![error])?;

    let names = confirm::names(&linked.assumptions, sources);
    let types = confirm::inferred_types(&linked, sources);
    let copy = confirm::checked_copy((*kernel.function.block).clone(), &types, Items::AreConfirmedToo);
    let signature = syn::Signature { ident: Ident::new("__confirm", Span::call_site()), ..kernel.function.sig.clone() };
    Ok(quote!({
        #names
        #[allow(unused, clippy::all, clippy::pedantic)]
        #signature #copy
        #code
    }))
}
