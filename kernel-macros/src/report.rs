//! Errors, as tokens that make rustc show them.

use std::panic::{self, AssertUnwindSafe};

use kernel_compiler::{
    diagnostic::{Blame, Diagnostic},
    source::{Loc, SourceMap},
    stack::on_own_stack,
};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};

use crate::{private, source};

/// Why an item could not be compiled.
pub(crate) enum Failure {
    Refused(Vec<Diagnostic>),
    OtherVersion,
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(errors: Vec<Diagnostic>) -> Self {
        Failure::Refused(errors)
    }
}

/// Runs a macro on a large stack, and turns its errors and panics into compile errors.
pub(crate) fn expand(expand: impl FnOnce() -> syn::Result<TokenStream>) -> proc_macro::TokenStream {
    on_own_stack(|| {
        let result = catch_panic(|| Ok(expand()))
            .unwrap_or_else(|failure| Ok(Report::new(failure, &SourceMap::default(), Span::call_site()).at_once()));
        result.unwrap_or_else(syn::Error::into_compile_error).into()
    })
}

/// Turns a panic of the compiler into an error. The compiler may assume that a program is well typed, so the error is
/// shown only if rustc finds none.
pub(crate) fn catch_panic<T>(compile: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    panic::catch_unwind(AssertUnwindSafe(compile)).unwrap_or_else(|payload| {
        let cause = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        let message =
            format!("the kernel compiler has a bug; please report it with this code: {}", cause.unwrap_or("?"));
        Err(vec![Diagnostic { blame: Blame::MaybeRust, ..Diagnostic::new(Loc::default(), message) }].into())
    })
}

/// `as_written!(anchor tokens)` gives the tokens the hygiene of the anchor. An error that has been through a
/// `macro_rules!` would otherwise come with notes about that macro.
pub(crate) fn as_written(input: TokenStream) -> TokenStream {
    fn resolve(tokens: impl Iterator<Item = TokenTree>, anchor: Span) -> TokenStream {
        let resolve = |mut token: TokenTree| {
            if let TokenTree::Group(group) = &mut token {
                *group = source::regroup(group, resolve(group.stream().into_iter(), anchor));
            }
            // The hygiene of `$crate` says which crate it is.
            if !matches!(&token, TokenTree::Ident(word) if word == "$crate") {
                token.set_span(token.span().resolved_at(anchor));
            }
            token
        };
        tokens.map(resolve).collect()
    }
    let mut input = input.into_iter();
    input.next().map(|anchor| resolve(input, anchor.span())).unwrap_or_default()
}

/// Errors with their spans: of all that were found, those that rustc is least likely to report itself.
#[derive(Clone)]
pub(crate) struct Report {
    blame: Blame,
    errors: Vec<(Span, String)>,
}

impl Report {
    /// Gives each error its span. An error in another item is shown at `fallback`, with its place in words.
    pub(crate) fn new(failure: Failure, sources: &SourceMap, fallback: Span) -> Self {
        let mut errors = match failure {
            Failure::Refused(errors) => errors,
            Failure::OtherVersion => {
                let message = "this uses GPU code from a crate that has another version of `kernel-runtime`; \
                    make both depend on the same one";
                vec![Diagnostic::new(Loc::default(), message)]
            }
        };
        let blame = errors.iter().map(|error| error.blame).min().unwrap_or(Blame::Kernel);
        errors.retain(|error| error.blame == blame);
        let mut report = Self { blame, errors: Vec::new() };
        for Diagnostic { at, mut message, notes, .. } in errors {
            let span = sources.span(at).unwrap_or(fallback);
            if sources.span(at).is_none() && at != Loc::default() {
                message += &format!("\nthe place is {}, in a `#[device]` item that this uses", sources.display(at));
            }
            let mut marked = Vec::new();
            for (at, note) in notes {
                match sources.span(at) {
                    Some(span) => marked.push((span, note)),
                    None => message += &format!("\n{note}: {}", sources.display(at)),
                }
            }
            for error in [(span, message)].into_iter().chain(marked) {
                if !report.errors.iter().any(|seen| seen.1 == error.1 && seen.0.start() == error.0.start()) {
                    report.errors.push(error);
                }
            }
        }
        report
    }

    /// Takes out the errors at these tokens, if [`in_body`](Self::in_body) is the better way to show them.
    pub(crate) fn take_doubts_about(&mut self, tokens: &impl ToTokens) -> Option<Self> {
        if self.errors.is_empty() || matches!(self.blame, Blame::Kernel | Blame::Rust) {
            return None;
        }
        let place = |span: Span| (span.file(), span.start());
        let places: Vec<_> = source::flatten(tokens.to_token_stream()).iter().map(|it| place(it.span())).collect();
        let errors: Vec<_> = self.errors.extract_if(.., |error| places.contains(&place(error.0))).collect();
        (!errors.is_empty()).then_some(Self { blame: self.blame, errors })
    }

    /// Adds a line to each error about a name.
    pub(crate) fn with_hint_on_names(mut self, hint: &str) -> Self {
        if self.blame == Blame::KernelOrName {
            self.errors.iter_mut().for_each(|(_, message)| *message += &format!("\n{hint}"));
        }
        self
    }

    /// Items that show every error, whatever rustc thinks.
    pub(crate) fn at_once(self) -> TokenStream {
        self.each(|span, message| syn::Error::new(span, message).into_compile_error())
    }

    /// Statements that show doubtful errors only if rustc accepts the function that `call` calls, which must return
    /// `impl Sized`. rustc does not evaluate a constant that needs the size of a type which it failed to infer.
    pub(crate) fn unless_rejected(self, call: &TokenStream) -> TokenStream {
        let private = private();
        self.with_doubt(|panic| quote!({ const _: () = { #private::size_of_output(&|| #call); #panic }; }))
    }

    /// Statements that show doubtful errors only if rustc accepts the body that they are in. It evaluates an
    /// associated constant in a pattern once the body's types are right.
    ///
    /// rustc's message has that constant's path, so the constant and its type take the name of `owner`.
    pub(crate) fn in_body(self, owner: &Ident) -> TokenStream {
        let owner = source::respan(owner.to_token_stream(), Span::call_site());
        self.with_doubt(|panic| {
            quote!(#[allow(nonstandard_style)] {
                enum #owner {}
                impl #owner { const #owner: bool = #panic; }
                if let #owner::#owner = true {}
            })
        })
    }

    fn with_doubt(self, show: impl Fn(TokenStream) -> TokenStream) -> TokenStream {
        match self.blame {
            Blame::Kernel => self.at_once(),
            Blame::Rust => [self.clone().into_lints(), self.into_last_resort()].into_iter().collect(),
            _ => self.each(|span, message| show(quote_spanned!(span=> ::core::panic!("{}", #message)))),
        }
    }

    /// Gives items that show the errors which belong to no function or constant.
    pub(crate) fn into_items(self) -> TokenStream {
        if self.blame <= Blame::KernelOrName { self.at_once() } else { self.into_lints() }
    }

    /// Items that show the errors only if the whole crate has no other, since lints run last.
    fn into_lints(self) -> TokenStream {
        self.each(|span, message| {
            quote_spanned! {span=>
                #[deny(unfulfilled_lint_expectations)]
                #[expect(unused_variables, reason = #message)]
                const _: () = ();
            }
        })
    }

    /// Statements for a function's body that stop the build when all checks have passed and code is generated. They do
    /// so even in a dependency, whose lints cargo hides.
    pub(crate) fn into_last_resort(self) -> TokenStream {
        self.each(|span, message| quote_spanned!(span=> if false { const { ::core::panic!("{}", #message) } }))
    }

    fn each(self, show: impl Fn(Span, &str) -> TokenStream) -> TokenStream {
        self.errors.iter().map(|(span, message)| show(*span, message)).collect()
    }
}
