//! Errors, as tokens that make rustc show them.

use std::panic::{self, AssertUnwindSafe};

use kernel_compiler::{
    diagnostic::{Blame, Diagnostic},
    source::{Loc, SourceMap},
};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::private;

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

/// A macro's entry point.
pub(crate) fn expand(expand: impl FnOnce() -> syn::Result<TokenStream>) -> proc_macro::TokenStream {
    let result = catch_panic(|| Ok(expand()))
        .unwrap_or_else(|failure| Ok(Report::new(failure, &SourceMap::default(), Span::call_site()).at_once()));
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The compiler may assume that a program is well typed, so its panic is a fault only if rustc finds no error.
pub(crate) fn catch_panic<T>(compile: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    panic::catch_unwind(AssertUnwindSafe(compile)).unwrap_or_else(|payload| {
        let cause = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        let message =
            format!("the kernel compiler has a bug; please report it with this code: {}", cause.unwrap_or("?"));
        Err(vec![Diagnostic { blame: Blame::MaybeRust, ..Diagnostic::new(Loc::default(), message) }].into())
    })
}

/// Errors with their spans.
#[derive(Clone)]
pub(crate) struct Report {
    certain: Vec<(Span, String)>,
    /// To be shown only if rustc reports nothing itself.
    doubtful: Vec<(Span, String)>,
}

impl Report {
    /// What is wrong in another item is shown at `fallback`, with its place in words.
    pub(crate) fn new(failure: Failure, sources: &SourceMap, fallback: Span) -> Self {
        let mut report = Self { certain: Vec::new(), doubtful: Vec::new() };
        let errors = match failure {
            Failure::Refused(errors) => errors,
            Failure::OtherVersion => {
                let message = "this uses GPU code from a crate that has another version of `kernel-runtime`; \
                    make both depend on the same one";
                vec![Diagnostic::new(Loc::default(), message)]
            }
        };
        for Diagnostic { at, mut message, notes, blame } in errors {
            let span = sources.span(at).unwrap_or(fallback);
            if sources.span(at).is_none() && at != Loc::default() {
                message += &format!("\nit is at {}", sources.display(at));
            }
            let mut marked = Vec::new();
            for (at, note) in notes {
                match sources.span(at) {
                    Some(span) => marked.push((span, note)),
                    None => message += &format!("\n{note}: {}", sources.display(at)),
                }
            }
            let list = if blame == Blame::Kernel { &mut report.certain } else { &mut report.doubtful };
            for error in [(span, message)].into_iter().chain(marked) {
                if !list.iter().any(|seen| seen.1 == error.1 && seen.0.start() == error.0.start()) {
                    list.push(error);
                }
            }
        }
        report
    }

    /// Items that show every error, whatever rustc thinks.
    pub(crate) fn at_once(mut self) -> TokenStream {
        self.certain.append(&mut self.doubtful);
        self.with_doubtful(|_, _| TokenStream::new())
    }

    /// Items that show the doubtful errors only if rustc accepts the function that `call` calls, which must return
    /// `impl Sized`. rustc does not evaluate a constant that needs the size of a type which it failed to infer.
    pub(crate) fn unless_rejected(self, call: &TokenStream) -> TokenStream {
        let private = private();
        self.with_doubtful(|span, message| {
            let panic = quote_spanned!(span=> ::core::panic!("{}", #message));
            quote!(const _: () = { #private::size_of_output(&|| #call); #panic };)
        })
    }

    /// Items that show the doubtful errors only if the whole crate has no other, since lints run last.
    pub(crate) fn as_lints(self) -> TokenStream {
        self.with_doubtful(|span, message| {
            quote_spanned! {span=>
                #[deny(unused_must_use)]
                const _: () = {
                    #[must_use = #message]
                    struct ErrorInGpuCode;
                    ErrorInGpuCode;
                };
            }
        })
    }

    /// The same as statements, which stop the build even in a dependency, whose lints cargo hides.
    pub(crate) fn as_lints_in_body(self) -> TokenStream {
        let fallback = self.certain.is_empty().then(|| self.clone().as_last_resort());
        self.as_lints().into_iter().chain(fallback.into_iter().flatten()).collect()
    }

    /// Statements for a function's body that stop the build when all checks have passed and code is generated.
    pub(crate) fn as_last_resort(mut self) -> TokenStream {
        self.doubtful.append(&mut self.certain);
        self.with_doubtful(|span, message| quote_spanned!(span=> if false { const { ::core::panic!("{}", #message) } }))
    }

    fn with_doubtful(self, show: impl Fn(Span, &str) -> TokenStream) -> TokenStream {
        let certain = self.certain.iter().map(|(span, message)| syn::Error::new(*span, message).into_compile_error());
        let doubtful =
            self.doubtful.iter().filter(|_| self.certain.is_empty()).map(|(span, message)| show(*span, message));
        certain.chain(doubtful).collect()
    }
}
