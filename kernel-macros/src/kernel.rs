//! Expands `#[kernel]`.

use kernel_compiler::{
    back::Reflection,
    front::{Instance, Options, Package, Source, UnitIdentity, check_nesting, generic_names, instance_path},
    source::SourceMap,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{ext::IdentExt, visit_mut::VisitMut};

use crate::{
    cfg,
    chain::{Kind, Reply, Request, Scope},
    confirm,
    export::{self, Export},
    host::Host,
    instantiate, is_in_editor, located_at, private,
    report::{Failure, Report, catch_panic},
    runtime, source,
};

/// A `#[kernel]` function, with its options and its listed instances.
struct Kernel {
    function: syn::ItemFn,
    options: Options,
    instances: Vec<Vec<syn::GenericArgument>>,
}

impl Kernel {
    fn parse(options: TokenStream, item: TokenStream) -> syn::Result<Self> {
        let Some(syn::Item::Fn(mut function)) = source::for_compiler(item)?.pop() else {
            return Err(syn::Error::new(Span::call_site(), "`#[kernel]` goes on a function"));
        };
        let mut options: Options = syn::parse2(options)?;
        options.take_shared(&mut function.sig);
        Ok(Self { instances: options.instances(&function.sig.generics)?, function, options })
    }

    fn name(&self) -> &Ident {
        &self.function.sig.ident
    }

    fn host(&self) -> syn::Result<Host<'_>> {
        Host::new(&self.function, &self.options.shared)
    }

    fn is_generic(&self) -> bool {
        !generic_names(&self.function.sig.generics).is_empty()
    }

    fn scope(&self, source: &Source) -> Scope {
        match () {
            () if source.is_kernel_in_module() => Scope::Module,
            // Placeholders would change the errors in the copy that `Kernel::report` makes.
            () if self.instances.is_empty() => Scope::Blocks,
            () => Scope::BlocksWithPlaceholders,
        }
    }

    fn instance_paths(&self) -> Vec<syn::Expr> {
        self.instances.iter().map(|args| instance_path(self.name(), args)).collect()
    }

    fn source(&self, instances: &[syn::Expr], sources: &mut SourceMap) -> Result<Source, Failure> {
        // The attributes stay on the host function, where they cannot change what the kernel does.
        let function = syn::Item::Fn(syn::ItemFn { attrs: Vec::new(), ..self.function.clone() });
        Ok(Source::parse(&[function], Some((self.name(), &self.options)), instances, sources)?)
    }

    /// The user's function, for rustc to check and the editor to read, with `first` before its body. It is never called.
    fn original(&self, first: &TokenStream) -> TokenStream {
        let mut function = syn::ItemFn { attrs: Vec::new(), vis: syn::Visibility::Inherited, ..self.function.clone() };
        source::RemoveOurAttributes.visit_block_mut(&mut function.block);
        let (sizes, span) = (&self.options.block, self.name().span());
        let mut start = quote!(#first let _ = (#(#sizes,)*););
        if matches!(function.sig.output, syn::ReturnType::Default) && !is_in_editor() {
            // For `Report::unless_rejected`. The first `return` settles that the type is `()`.
            function.sig.output = syn::parse_quote_spanned!(span=> -> impl ::core::marker::Sized);
            start.extend(quote_spanned!(located_at(span)=> if false { return; }));
        }
        function.block.stmts.insert(0, syn::Stmt::Expr(syn::Expr::Verbatim(start), None));
        quote!(#[allow(dead_code, unstable_name_collisions)] #function)
    }

    /// Has rustc check the bounds of each listed instance.
    fn mention_instances(&self) -> TokenStream {
        let paths = self.instance_paths().into_iter().filter(|_| self.is_generic());
        quote!(#(const _: () = { let _ = #paths; };)*)
    }

    /// Shows each error, but leaves it to rustc to speak first about those that may be ordinary mistakes.
    fn report(&self, failure: Failure, sources: &SourceMap) -> TokenStream {
        let (report, private) = (Report::new(failure, sources, self.name().span()), private());
        let Some(instance) = self.instance_paths().into_iter().next() else {
            // An error in this copy is the same as the original's, so rustc shows it once.
            let copy = self.original(&report.in_body(self.name()));
            return quote!({ #copy });
        };
        let args = self.function.sig.inputs.iter().map(|_| quote!(#private::unreachable()));
        let call = quote!(#instance(#(#args),*));
        let is_unsafe = matches!(self.function.sig.safety, syn::Safety::Unsafe(_));
        report.unless_rejected(&if is_unsafe { quote!(unsafe { #call }) } else { call })
    }
}

pub(crate) fn start(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    check_nesting(&options)?;
    check_nesting(&item)?;
    let (runtime, item) = (runtime(), source::settle_fragments(item));
    if let Some(cfg_branches) = cfg::ask_rustc(&quote!(#[#runtime::kernel(#options)]), &item) {
        return Ok(cfg_branches);
    }
    // Bad options and parameters still leave a host function, so that its uses cause no more errors.
    let (kernel, misuse) = match Kernel::parse(options.clone(), item.clone()) {
        Ok(kernel) => (kernel, None),
        Err(error) => (Kernel::parse(TokenStream::new(), item.clone()).map_err(|_| error.clone())?, Some(error)),
    };
    let (host, mut sources) = (kernel.host()?, SourceMap::default());
    let misuse = misuse.or_else(|| host.check_params().err());
    let without_code = |errors: TokenStream| [errors, host.empty_body()].into_iter().collect();
    let request = |kind| Request { kind, options: options.clone(), items: item.clone() };
    let body = match (&misuse, kernel.source(&kernel.instance_paths(), &mut sources)) {
        _ if is_in_editor() => host.empty_body(),
        (Some(error), _) => without_code(error.to_compile_error()),
        (None, Err(failure)) => without_code(kernel.report(failure, &sources)),
        (None, Ok(source)) => {
            let mut imports = source.imports();
            // An import with no namespace gets no placeholder item, which could hide the parameter of that name.
            imports.iter_mut().filter(|it| host.has_param(&it.segments[0])).for_each(|it| it.namespace = None);
            request(Kind::Kernel).in_expression(&source, &imports, kernel.scope(&source), &sources)
        }
    };
    let mut output =
        host.function(&[kernel.original(&TokenStream::new()), kernel.mention_instances()].into_iter().collect(), &body);
    if kernel.is_generic() && misuse.is_none() && !is_in_editor() {
        let source = kernel.source(&[], &mut sources).ok();
        let module = export::module_name(kernel.name());
        let name = kernel.name().unraw().to_string();
        let identity = UnitIdentity::new(&kernel.name().span().file(), &name, false);
        let id = identity.id_of(&name);
        let request = Request { options: quote!(#id #options), ..request(Kind::GenericKernel) };
        output.extend(confirm::define_kernel(&syn::parse2(host.signature())?, &identity));
        output.extend(request.in_module(
            &module,
            &[Export::new(kernel.name(), &kernel.function.vis)],
            source.as_ref(),
            &sources,
        ));
        output.extend(export::import_macro(&module, kernel.name(), &kernel.function.vis));
    }
    Ok(output)
}

/// Compiles the kernel once the chain has answered, and gives the rest of the host function's body.
pub(crate) fn finish(reply: &Reply) -> syn::Result<TokenStream> {
    let (kernel, mut sources) = (Kernel::parse(reply.options.clone(), reply.items.clone())?, SourceMap::default());
    let host = kernel.host()?;
    Ok(catch_panic(|| compile(&kernel, &host, reply, &mut sources)).unwrap_or_else(|failure| {
        let errors = match reply.uses_broken_items() {
            true => Report::new(failure, &sources, kernel.name().span()).into_last_resort(),
            false => kernel.report(failure, &sources),
        };
        let rest = host.empty_body();
        quote!({ #errors #rest })
    }))
}

fn compile(kernel: &Kernel, host: &Host<'_>, reply: &Reply, sources: &mut SourceMap) -> Result<TokenStream, Failure> {
    let source = kernel.source(&kernel.instance_paths(), sources)?;
    let mut linked = reply.link(&source, sources)?;
    if !linked.errors.is_empty() {
        return Err(linked.errors.into());
    }
    let codes = (0..kernel.instances.len()).map(|number| compile_instance(&linked.kernel(number)?, sources));
    let codes = codes.collect::<Result<Vec<_>, _>>()?;

    let fingerprints = (0..kernel.instances.len()).map(|number| linked.kernel(number)?.fingerprints());
    let layouts = host.confirm_layouts(&kernel.instances, &fingerprints.collect::<Result<Vec<_>, _>>()?);
    let checked_copy = confirm::checked_kernel_copy(
        &kernel.function,
        kernel.options.block_sizes(),
        &mut linked.claims.owners,
        sources,
    );
    let unplaced = confirm::unplaced(&linked.claims, kernel.name().span());
    let name_checks = confirm::instances(&source, &kernel.instance_paths(), linked.claims, sources);
    let body = host.body(&quote!([#(#codes),*]), &kernel.instances);
    Ok(quote!({
        #name_checks
        #layouts
        #checked_copy
        #unplaced
        #body
    }))
}

/// Lowers and compiles one instance, and gives an expression for its `&'static EmbeddedKernel`.
pub(crate) fn compile_instance(instance: &Instance<'_>, sources: &SourceMap) -> Result<TokenStream, Failure> {
    let reflection = if cfg!(feature = "reflect") { Reflection::On } else { Reflection::Off };
    Ok(kernel_compiler::compile(instance, reflection, sources, &runtime())?)
}

/// The macro through which `instantiate!` finds a generic kernel. Its errors are reported by [`finish`].
pub(crate) fn export(reply: &Reply) -> syn::Result<TokenStream> {
    let mut options = reply.options.clone().into_iter();
    let id = options.next().expect("`start` puts the host function's id first");
    let (kernel, mut sources) = (Kernel::parse(options.collect(), reply.items.clone())?, SourceMap::default());
    let linked = catch_panic(|| reply.link(&kernel.source(&[], &mut sources)?, &mut sources));
    let package = linked.map_or_else(|_| Package::broken(), |linked| linked.package);
    let rule = instantiate::macro_rule(&kernel.host()?, &id);
    Ok(export::define_macros(reply, &package, &sources, &[Export::new(kernel.name(), &kernel.function.vis)], &rule))
}
