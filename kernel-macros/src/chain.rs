//! How an item learns about the `#[device]` items that it names, with no global state.
//!
//! Each `#[device]` item has a macro of its own name, so `use` finds both together, wherever they are. For every path
//! that leads out of an item, that macro is called in turn: it appends its answer to the tokens and calls the next.
//! A path without a macro gets a stand-in that answers with nothing. The last call is to [`finish`](crate::finish).
//!
//! An answer holds the whole closure of its item, each package as one byte string, so nothing is gathered twice.

use std::{mem, rc::Rc};

use kernel_compiler::{
    front::{DeviceItem, Import, Linked, Package, PackageId, Source},
    source::SourceMap,
};
use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};

use crate::{
    export::{self, Export},
    import, private,
    report::Failure,
    resolver::{self, Resolver},
};

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Kernel,
    Device,
    /// A generic kernel that is to be exported for `instantiate!`.
    GenericKernel,
    Instance,
    /// The function that `reflect!` names.
    Reflected,
}

/// The input that a macro's first step sends down the chain, and that its second step gets back.
pub(crate) struct Request {
    pub(crate) kind: Kind,
    pub(crate) options: TokenStream,
    pub(crate) items: TokenStream,
}

/// The request as it comes back from the chain, with an answer for each import.
pub(crate) struct Reply {
    pub(crate) kind: Kind,
    pub(crate) options: TokenStream,
    pub(crate) items: TokenStream,
    answers: Vec<Option<DeviceItem>>,
    /// The packages that the answers need, each once and after those that it uses.
    pub(crate) packages: Vec<EncodedPackage>,
}

/// A package as tokens, on its way through a chain.
pub(crate) struct EncodedPackage {
    pub(crate) id: PackageId,
    pub(crate) bytes: Literal,
    /// A token on each of the package's source lines, for breakpoints: bytes cannot hold a span.
    pub(crate) lines: Group,
}

/// Where a chain in an expression looks for the imports' macros.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// The search covers only the module, since no block around the expression has names of its own.
    Module,
    /// The enclosing blocks are searched too. A misspelt name that is not a variable's gives a second error, about its
    /// import.
    Blocks,
    /// The enclosing blocks are searched too, and each lone name gets a placeholder, which the chain's result can see.
    BlocksWithPlaceholders,
}

impl Request {
    fn looks_like_variable(&self, name: &str) -> bool {
        name.starts_with(char::is_lowercase) && !is_called(name, self.items.clone())
    }

    fn start(&self, hops: &[TokenStream]) -> TokenStream {
        let (Request { options, items, .. }, private) = (self, private());
        let kind = self.kind as u8;
        let finish = quote!(#private::finish);
        let mut hops = hops.iter().chain([&finish]);
        let first = hops.next();
        quote!(#first! { [#(#hops,)*] #kind (#options) { #items } })
    }

    /// Writes the chain as an expression. An import that has no macro leaves the outer block's stand-in visible.
    pub(crate) fn in_expression(
        &self,
        source: &Source,
        imports: &[Import],
        scope: Scope,
        sources: &SourceMap,
    ) -> TokenStream {
        let (mut stand_ins, mut uses, mut hops, private) = (Vec::new(), Vec::new(), Vec::new(), private());
        let (mut resolver, allow) = (Resolver::default(), resolver::allow());
        for (number, import) in imports.iter().enumerate() {
            let may_lead_nowhere = import::lone_name(import)
                .is_some_and(|name| import.is_optional || (scope == Scope::Blocks && self.looks_like_variable(name)));
            let (path, span) = import::path(import, sources);
            if scope == Scope::Module || import.starts_at_module() || import::is_contested(import) || may_lead_nowhere {
                let found = resolver.find(import, source.presence(import, sources), sources);
                hops.push(found.map_or_else(stand_in, |found| quote_spanned!(span=> __resolver::#found)));
                continue;
            }
            let alias = format_ident!("__import_{number}", span = span);
            stand_ins.push(quote!(#[allow(unused_imports)] use #private::not_device as #alias;));
            uses.push(quote_spanned!(span=> #[allow(unused_imports)] use #path as #alias;));
            hops.push(quote!(#alias));
        }
        let start = self.start(&hops);
        let placeholders = (scope == Scope::BlocksWithPlaceholders).then(|| import::placeholders(imports));
        let resolver =
            (!resolver.is_empty()).then(|| resolver.into_items()).map(|it| quote!(#allow mod __resolver { #it }));
        quote!({ #resolver #(#stand_ins)* { #placeholders #(#uses)* { #start } } })
    }

    /// The chain inside a module of this name, so that its result can be exported, and the user's own module never
    /// waits for it.
    pub(crate) fn in_module(
        &self,
        module: &Ident,
        exports: &[Export<'_>],
        source: Option<&Source>,
        sources: &SourceMap,
    ) -> TokenStream {
        let mut resolver = Resolver::default();
        let mut hop = |source: &Source, import: &Import| match source.globs_behind_own_item(import, sources) {
            Some(globs) => resolver.find_among(import, &globs, sources),
            None => resolver.find(import, source.presence(import, sources), sources).unwrap_or_else(stand_in),
        };
        let hops: Vec<_> =
            source.map(|it| it.imports().iter().map(|import| hop(it, import)).collect()).unwrap_or_default();
        let (start, allow, resolver) = (self.start(&hops), resolver::allow(), resolver.into_items());
        let results = export::results(exports);
        quote! {
            #allow
            #[doc(hidden)]
            #[allow(unused_macros, dead_code, unreachable_pub)]
            mod #module { #resolver #results #start }
        }
    }
}

/// Gives the path of the macro that answers with nothing.
fn stand_in() -> TokenStream {
    let private = private();
    quote!(#private::not_device)
}

fn is_called(name: &str, tokens: TokenStream) -> bool {
    let mut follows_name = false;
    tokens.into_iter().any(|token| {
        let follows_name = mem::replace(&mut follows_name, matches!(&token, TokenTree::Ident(it) if it == name));
        match token {
            TokenTree::Group(group) => {
                (follows_name && group.delimiter() == Delimiter::Parenthesis) || is_called(name, group.stream())
            }
            TokenTree::Punct(it) => follows_name && it.as_char() == ':',
            _ => false,
        }
    })
}

impl Reply {
    pub(crate) fn parse(input: TokenStream) -> syn::Result<Self> {
        Self::read(input).ok_or_else(|| {
            let message = "this names a macro that does not come from `#[device]`; rename the macro or the item";
            syn::Error::new(Span::call_site(), message)
        })
    }

    fn read(input: TokenStream) -> Option<Self> {
        let inside = |token| if let TokenTree::Group(group) = token { Some(group.stream()) } else { None };
        let number = |token: TokenTree| syn::parse2::<syn::LitInt>(token.into()).ok()?.base10_parse::<u64>().ok();
        let mut input = input.into_iter().skip(1);
        let kind = *[Kind::Kernel, Kind::Device, Kind::GenericKernel, Kind::Instance, Kind::Reflected]
            .get(number(input.next()?)? as usize)?;
        let (options, items) = (inside(input.next()?)?, inside(input.next()?)?);
        let (mut answers, mut packages, mut seen) = (Vec::new(), Vec::new(), std::collections::HashSet::new());
        for answer in input {
            let mut answer = inside(answer)?.into_iter();
            let Some(index) = answer.next() else {
                answers.push(None);
                continue;
            };
            // The item's own package is the last.
            let mut package = PackageId(0);
            while let (Some(id), Some(TokenTree::Literal(bytes)), Some(TokenTree::Group(lines))) =
                (answer.next(), answer.next(), answer.next())
            {
                package = PackageId(id.to_string().parse().ok()?);
                if seen.insert(package) {
                    packages.push(EncodedPackage { id: package, bytes, lines });
                }
            }
            answers.push(Some(DeviceItem { package, index: number(index)? as u32 }));
        }
        Some(Self { kind, options, items, answers, packages })
    }

    pub(crate) fn link(&self, source: &Source, sources: &mut SourceMap) -> Result<Linked, Failure> {
        self.packages.iter().flat_map(|it| it.lines.stream()).for_each(|token| sources.note_line(token.span()));
        Ok(source.link(&self.answers, &self.used()?, sources)?)
    }

    fn used(&self) -> Result<Vec<(PackageId, Rc<Package>)>, Failure> {
        let decode = |EncodedPackage { id, bytes: literal, .. }: &EncodedPackage| {
            let bytes = || {
                if let syn::Lit::ByteStr(bytes) = syn::Lit::new(literal.clone()) { bytes.value() } else { Vec::new() }
            };
            Ok((*id, Package::decode(*id, bytes).ok_or(Failure::OtherVersion)?))
        };
        self.packages.iter().map(decode).collect()
    }

    /// Tells whether the request's first path leads to no `#[device]` item.
    pub(crate) fn first_is_unknown(&self) -> bool {
        self.answers.first().is_none_or(Option::is_none)
    }

    /// Tells whether an item that the request uses has an error, which was reported where that item is defined.
    pub(crate) fn uses_broken_items(&self) -> bool {
        self.used().is_ok_and(|used| used.iter().any(|(_, package)| package.has_errors))
    }
}
