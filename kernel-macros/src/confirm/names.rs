//! Checks that each path which leads out of an item means to rustc what it did to the compiler. An item without
//! `#[device]` may hide one of std's or the prelude's, or hide a `#[device]` item but not its macro.

use kernel_compiler::{
    front::{
        BuiltIn, BuiltInKind, Import, Namespace, Source,
        confirm::{Constructor, Meaning, NameClaim, UnitClaims},
        tool_of,
    },
    source::SourceMap,
};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::visit_mut::VisitMut;

use super::{
    allow_all, check, checked, checks,
    owners::{BODY, Draft, constants_in},
    probes, spelled,
};
use crate::{
    import::{self, path_segment},
    located_at, private, source,
};

/// An item with the checks that need no generic parameter.
pub(crate) fn unit_names(source: &Source, claims: &UnitClaims, sources: &SourceMap) -> TokenStream {
    let absences =
        claims.absences.iter().map(|(at, it)| probes::absence(it, sources.span(*at).unwrap_or_else(Span::call_site)));
    let built_ins = source.built_ins().iter().map(|it| not_hidden(it, claims, sources));
    let (allow, names) = (allow_all(), check_all(&claims.names, sources));
    quote!(#allow const _: () = { if false { loop {} #(#built_ins)* #names } #({ #absences })* };)
}

/// Gives the items of [`unit_names`], and checks of the const arguments of these instances.
pub(crate) fn instances(source: &Source, paths: &[syn::Expr], claims: UnitClaims, sources: &SourceMap) -> TokenStream {
    let (allow, body) = (allow_all(), Ident::new(BODY, Span::call_site()));
    let names = unit_names(source, &claims, sources);
    let items = paths.iter().zip(claims.instances).filter(|(_, claims)| !claims.is_empty()).map(|(path, claims)| {
        let syn::Expr::Path(path) = path else { return TokenStream::new() };
        let stmts = constants_in(path, VisitMut::visit_expr_path_mut);
        let frame = quote!(#allow const _: () = { if false #body };);
        checked(
            Draft { body: syn::Block { brace_token: Default::default(), stmts }, frame },
            claims,
            &TokenStream::new(),
        )
    });
    items.chain([names]).collect()
}

/// Gives the statements that check these claims. They belong in unreachable code.
pub(super) fn check_all(claims: &[NameClaim], sources: &SourceMap) -> TokenStream {
    let blocks = claims.iter().map(|claim| check_name(&claim.written, &claim.meaning, sources));
    quote!(#({ #blocks };)*)
}

fn check_name(written: &Import, meaning: &Meaning, sources: &SourceMap) -> TokenStream {
    let (path, span) = (import::path(written, sources).0, sources.span(written.at).unwrap_or_else(Span::call_site));
    let (checks, private) = (checks(span), private());
    match meaning {
        Meaning::LibraryItem(ours) => {
            // In a pattern, a variant's name that is not imported is a variable.
            let is_imported =
                (written.namespace == Some(Namespace::Value)).then(|| quote_spanned!(span=> { use #path as _; }));
            let same = same_item(written, &spelled(ours), span, sources);
            quote!(#is_imported { #same })
        }
        Meaning::SameTrait(other) => {
            let (name, other) = (path_segment(&written.segments[0], span), import::path(other, sources).0);
            let same = not_hidden_from(&name, &other, &[Namespace::Value]);
            quote_spanned!(span=> { use #name::{self as _}; } #same)
        }
        // A new module has none of the user's imports, but inherits `#[no_implicit_prelude]`.
        Meaning::Prelude => quote_spanned!(span=> mod prelude { const _: &dyn #path = &(); }),
        Meaning::LibraryFunction(ours) => library_item(&path, ours, span),
        Meaning::Function(id) => function(&path, *id, span),
        Meaning::StdConstant(ours) => same_constant(&path, &spelled(ours), 0, span),
        Meaning::Constant { id, ty, references } => {
            let (ty, id, borrow) = (spelled(ty), id_type(*id), borrow_through(*references));
            let same_type = check("value", &quote!(#ty, _, _), &quote!(#path,), span);
            same_bytes(&path, &same_type, &quote!(#borrow #path), &quote!(<#id as #checks::Constant<_>>::BYTES), span)
        }
        Meaning::WitnessedConstant { witness, module } => {
            let (witness, module) = (Ident::new(witness, span), import::path(module, sources).0);
            let (flag, as_value) =
                (witness_flag(&witness), Import { namespace: Some(Namespace::Value), ..written.clone() });
            let same = same_item(&as_value, &quote!(#witness), span, sources);
            // The enum lets the import succeed without the witness, whose absence has its own error.
            quote_spanned! {span=>
                { type #flag = #checks::Missing; { use #module::*; #checks::witness::<#flag>(); } }
                use #module::*;
                enum #witness {}
                { #same }
            }
        }
        Meaning::Witnessed { witness, name, module } => {
            let (witness, module) = (Ident::new(witness, span), import::path(module, sources).0);
            let (flag, name) = (witness_flag(&witness), path_segment(name, span));
            let namespace = written.namespace.unwrap_or(Namespace::Type);
            let written = Import { namespace: Some(namespace), ..written.clone() };
            let same = same_item(&written, &quote!(__home::#name), span, sources);
            // This item and the function let the imports succeed without the witness, whose absence has its own error.
            let other = if namespace == Namespace::Type { quote!(fn #name() {}) } else { quote!(enum #name {}) };
            quote_spanned! {span=>
                { type #flag = #checks::Missing; { use #module::*; #checks::generic_witness::<#flag>(); } }
                mod __home { pub #other }
                { use #module::*; fn #witness() {} use #witness as __home; { #same } }
            }
        }
        Meaning::Type { ty, args, constructor } => {
            let ty = spelled(ty);
            let as_type = args.as_ref().map(|args| {
                let args = args.iter().map(|arg| spelled(arg));
                check("type_name", &quote_spanned!(span=> #ty, #path<#(#args),*>, _), &TokenStream::new(), span)
            });
            let as_value = constructor.map(|constructor| match constructor {
                Constructor::Unit => check("value", &quote!(#ty, _, _), &quote!(#path,), span),
                // A function of the same name is refused as a pattern.
                Constructor::Tuple => quote_spanned!(span=> let #path(..) = #private::unreachable::<#ty>()),
            });
            quote!(#as_type; #as_value;)
        }
        Meaning::Trait { method } => {
            let (subject, unsized_) = (probes::subject(), quote!(?::core::marker::Sized));
            let (fallback, answer) = probes::trait_method(method, &quote!(*#subject), span);
            let check = check("trait_name", &quote!(_, _), &quote!(#answer,), span);
            let declares = declares_method(&path, &[quote!(__T)], method, span);
            // An error in the second function would keep rustc from showing the first, which has the better words.
            quote! {
                fn __check_trait<__T: #path + #unsized_>(#subject: &__T) { loop {} #fallback #check }
                fn __check_declaration<__T: #path + #unsized_>() { loop {} #declares }
            }
        }
        Meaning::ForAll { params, meaning } => {
            let (params, check) = (params.iter().map(|it| spelled(it)), check_name(written, meaning, sources));
            let bound = if let Meaning::GenericTrait { args, .. } = &**meaning {
                let mut args = args.iter().map(|arg| spelled(arg));
                args.next().map(|ty| quote!(where #ty: #path<#(#args),*>))
            } else {
                None
            };
            quote!(fn __check_name<#(#params),*>() #bound { loop {} #check })
        }
        Meaning::GenericTrait { method, args } => {
            declares_method(&path, &args.iter().map(|arg| spelled(arg)).collect::<Vec<_>>(), method, span)
        }
    }
}

/// Gives a statement that fails unless the trait at `path` has this hidden method itself, and not from a supertrait.
/// `args` start with `Self`. The form `<T as Trait>::method` would show the method's name in its error.
fn declares_method(path: &TokenStream, args: &[TokenStream], method: &str, span: Span) -> TokenStream {
    // In our edition, rustc does not go on to try `dyn Trait`.
    let (span, [ty, args @ ..]) = (located_at(span), args) else { unreachable!("a trait has a `Self`") };
    let (method, private) = (Ident::new(method, span), private());
    let is_dollar_crate = |token: &proc_macro2::TokenTree| token.to_string() == "$crate";
    let path = path
        .clone()
        .into_iter()
        .map(|it| if is_dollar_crate(&it) { it.into() } else { source::respan(it.into(), span) });
    let path: TokenStream = path.collect();
    quote_spanned!(span=> #path::<#(#args),*>::#method(#private::unreachable::<&#ty>());)
}

/// The type that stands beside a witness, to show that it is there.
pub(super) fn witness_flag(witness: &Ident) -> Ident {
    format_ident!("{}_IS_HERE", witness)
}

/// The operators that make a reference to what this many references lead to.
pub(super) fn borrow_through(references: usize) -> TokenStream {
    let stars = std::iter::repeat_n(quote!(*), references);
    quote!(&#(#stars)*)
}

pub(super) fn id_type(id: u64) -> TokenStream {
    let (checks, id) = (checks(Span::call_site()), Literal::u64_unsuffixed(id));
    quote!(#checks::Id<#id>)
}

/// An expression for the function at `path`, which must be the `#[device]` function with this id.
pub(super) fn function(path: &TokenStream, id: u64, span: Span) -> TokenStream {
    let (checks, id) = (checks(span), id_type(id));
    check("function", &quote!(_, _, _), &quote!(#path, <#id as #checks::Function<_>>::pair,), span)
}

/// An expression for the function at `path`, which must be the host function of the kernel with this id.
pub(crate) fn same_kernel(path: &TokenStream, id: u64, span: Span) -> TokenStream {
    let (checks, id) = (checks(span), id_type(id));
    check("kernel", &quote!(_, _, _), &quote!(#path, <#id as #checks::Function<_>>::pair,), span)
}

/// An expression for the value at `path`, which must have the type of the library's item.
pub(super) fn library_item(path: &TokenStream, ours: &str, span: Span) -> TokenStream {
    same_value(path, &spelled(ours), span)
}

/// An expression for the value at `path`, which must have the type of the one at `ours`.
pub(super) fn same_value(path: &TokenStream, ours: &TokenStream, span: Span) -> TokenStream {
    check("library_item", &quote!(_, _, _), &quote!(#path, &#ours,), span)
}

/// An item that fails unless two constants have one type and, behind that many references, the same bytes.
pub(super) fn same_constant(path: &TokenStream, ours: &TokenStream, references: usize, span: Span) -> TokenStream {
    let (private, borrow) = (private(), borrow_through(references));
    same_bytes(
        path,
        &same_value(path, ours, span),
        &quote!(#borrow #path),
        &quote!(#private::bytes_of!(#borrow #ours)),
        span,
    )
}

fn same_bytes(
    path: &TokenStream,
    same_type: &TokenStream,
    value: &TokenStream,
    ours: &TokenStream,
    span: Span,
) -> TokenStream {
    // rustc shows no place for a panic in a macro whose path has another.
    let (checks, private) = (checks(span), source::respan(private(), located_at(span)));
    let name = path.to_string().replace(' ', "");
    let message = format!("`{name}` is used in GPU code, but its definition has no `#[device]` attribute; add that");
    quote_spanned! {span=>
        const _: () = {
            let _ = #same_type;
            #private::std_macros::assert!(#checks::same_bytes(#private::bytes_of!(#value), #ours), "{}", #message);
        };
    }
}

fn not_hidden(BuiltIn { kind, name, at }: &BuiltIn, claims: &UnitClaims, sources: &SourceMap) -> TokenStream {
    let span = sources.span(*at).unwrap_or_else(Span::call_site);
    if let BuiltInKind::Edition { is_before_2021 } = *kind {
        return has_edition(is_before_2021, span);
    }
    let (private, ident) = (private(), path_segment(name, span));
    match kind {
        BuiltInKind::Edition { .. } => unreachable!("it has no name"),
        BuiltInKind::Primitive => {
            quote_spanned!(span=> let _ = <#ident as #private::IsPrimitive<#private::primitive::#ident>>::YES;)
        }
        BuiltInKind::Crate => not_hidden_from(&ident, &quote!(#private::crates::#ident), &[Namespace::Value]),
        BuiltInKind::Tool => is_tool(&ident),
        // In an empty module, the lone name is the crate's.
        BuiltInKind::AbsoluteCrate => {
            let check = not_hidden_from(&ident, &quote!(#private::crates::#ident), &[Namespace::Value]);
            quote!({ mod #ident { const _: () = { #check }; } };)
        }
        // It is compared under another name, since std's prelude may have a macro of this one too.
        BuiltInKind::Macro if &**name == "panic" && claims.has_core_panic => {
            let (alias, ours) = (Ident::new("core_panic", span), quote!(#private::crates::core::#ident));
            let same = not_hidden_from(&alias, &ours, &[Namespace::Type, Namespace::Value]);
            quote_spanned!(span=> { use #ident as #alias; #same };)
        }
        // It cannot be imported, since an attribute has its name too.
        BuiltInKind::Macro if &**name == "cfg" => quote_spanned! {span=>
            const _: () = #private::std_macros::assert!(
                #ident!(all()) && !#ident!(any()),
                "GPU code has only std's `cfg!`, which another macro hides here; rename that one"
            );
        },
        BuiltInKind::Macro => {
            not_hidden_from(&ident, &quote!(#private::std_macros::#ident), &[Namespace::Type, Namespace::Value])
        }
    }
}

/// Gives a statement that fails unless a token has this edition. Before 2021, an array's `into_iter` borrows it.
fn has_edition(is_before_2021: bool, span: Span) -> TokenStream {
    let (checks, into_iter) = (checks(span), Ident::new("into_iter", span));
    let ours = if is_before_2021 { quote!(&#checks::Found) } else { quote!(#checks::Found) };
    let items = quote_spanned!(span=> [#checks::Found].#into_iter());
    quote!(#[allow(array_into_iter)] { use ::core::iter::IntoIterator as _; #checks::edition::<#ours, _>(#items) };)
}

/// Gives the items that fail if a module hides a tool which these attributes name.
pub(crate) fn tools(attrs: &[syn::Attribute]) -> TokenStream {
    attrs.iter().filter_map(tool_of).map(is_tool).collect()
}

/// Gives an item that fails if the name is a module's or a crate's. Only a tool takes an attribute of any name.
/// Clippy refuses those of its own that it does not know, but it builds no code.
fn is_tool(name: &Ident) -> TokenStream {
    quote_spanned! {name.span()=>
        #[cfg(not(clippy))]
        #[allow(unknown_lints, unknown_or_malformed_diagnostic_attributes)]
        const _: () = {
            #[#name::rename_the_module_that_hides_this_tool]
            const _: () = ();
        };
    }
}

/// A block that fails unless the written path leads to `ours`.
fn same_item(written: &Import, ours: &TokenStream, span: Span, sources: &SourceMap) -> TokenStream {
    let ignored = match written.namespace {
        Some(Namespace::Type) => &[Namespace::Value][..],
        Some(Namespace::Value) => &[Namespace::Type],
        None => &[],
    };
    let mut module = written.clone();
    let name = path_segment(&module.segments.pop().expect("a path has a segment"), span);
    if module.segments.is_empty() {
        return not_hidden_from(&name, ours, ignored);
    }
    // An import from a macro may not hide a different item from a glob in its own block. Names outside do not count.
    let (module, private, ignored) = (import::path(&module, sources).0, private(), placeholders(&name, ignored));
    quote_spanned!(span=> {
        use #module::*;
        use #ours as #name;
        { #ignored use #private::not_device as #name; { use #name as _; } }
    };)
}

/// Gives items that hide a name in these namespaces.
fn placeholders(name: &Ident, namespaces: &[Namespace]) -> TokenStream {
    let items = namespaces.iter().map(|namespace| match namespace {
        Namespace::Type => quote!(enum #name {}),
        Namespace::Value => quote!(fn #name() {}),
    });
    items.collect()
}

/// Gives a block that fails unless `name` means `ours`. An import from a macro may repeat an outer name, but may not
/// hide a different item.
fn not_hidden_from(name: &Ident, ours: &TokenStream, ignored: &[Namespace]) -> TokenStream {
    let (private, span, ignored) = (private(), name.span(), placeholders(name, ignored));
    quote_spanned!(span=> { #private::emit! { use #ours as #name; } { #ignored use #name as _; } };)
}
