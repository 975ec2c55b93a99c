//! Has rustc confirm the compiler's claims, so that a disagreement is an error and never a wrong result.
//!
//! - `identity` gives each `#[device]` item the hidden impls by which other code can refer to it.
//! - `names` checks that each path which leads out of an item means what was linked.
//! - `owners` finds the functions, constants, types and impls, and gives each a place for its checks.
//! - `copy` writes those checks into a copy of a body, and `probes` writes the ones about lookups.

mod copy;
mod identity;
mod names;
mod owners;
mod probes;

use kernel_compiler::{
    front::confirm::{OwnerClaims, SiteClaims, UnitClaims},
    source::SourceMap,
};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::{ParseStream, Parser};

use self::owners::Draft;
pub(crate) use self::{
    identity::{define_constants, define_identities, define_kernel, seal_types},
    names::{instances, same_kernel, tools, unit_names},
    owners::{Owner, Placement, checked_kernel_copy, instrument},
};
use crate::{located_at, private, report, source};

/// The arguments of `confirm_body!` that come before an owner's [`Draft`].
pub(crate) fn claims_as_tokens(claims: &OwnerClaims, sources: &SourceMap) -> TokenStream {
    let (sites, names) = (Literal::byte_string(&claims.sites.encode()), prologue(claims, sources));
    quote!(#sites { #names })
}

/// The statements that come before an owner's body.
fn prologue(OwnerClaims { names, not_copy, .. }: &OwnerClaims, sources: &SourceMap) -> TokenStream {
    let moves = not_copy.iter().map(|(at, ty)| probes::not_copy(ty, sources.span(*at).unwrap_or_else(Span::call_site)));
    moves.chain([names::check_all(names, sources)]).collect()
}

/// Gives an error if the macro did not find some owner, whose claims would go unchecked.
pub(crate) fn unplaced(claims: &UnitClaims, place: Span) -> Option<TokenStream> {
    let message = "rustc cannot be asked about an item in a type or in a macro's arguments; move it out to a block";
    (!claims.owners.is_empty()).then(|| syn::Error::new(place, message).into_compile_error())
}

/// Expands `confirm_body!(b"claims" { checks of names } { body } { frame })`.
///
/// It is a macro of its own so that the body comes straight from the user's item, with the hygiene that it has there.
pub(crate) fn expand_body(input: TokenStream) -> syn::Result<TokenStream> {
    let parse = |input: ParseStream<'_>| {
        let (claims, names) = (input.parse::<syn::LitByteStr>()?, input.parse::<proc_macro2::Group>()?.stream());
        let (body, frame) = (input.parse()?, input.parse::<proc_macro2::Group>()?.stream());
        let claims = SiteClaims::decode(&claims.value()).ok_or_else(|| input.error("these are not claims"))?;
        // The names come from a hidden macro's rule, which rustc's notes would name.
        let names = report::as_written(quote!(call_site #names));
        Ok(checked(Draft { body, frame }, claims, &names))
    };
    parse.parse2(input)
}

/// The frame with the checked body in it.
///
/// The body is unreachable. So rustc infers its types, but neither checks its borrows nor makes code for it.
fn checked(Draft { mut body, frame }: Draft, claims: SiteClaims, names: &TokenStream) -> TokenStream {
    let errors = copy::add_checks(&mut body, claims);
    source::replace_word(frame, owners::BODY, &quote!({ loop {} #errors #names #body }))
}

/// The module with the checks, as the start of a path that is shown at `span`.
fn checks(span: Span) -> TokenStream {
    let private = source::respan(private(), located_at(span));
    quote_spanned!(span=> #private::confirm)
}

/// A call of one of the checks that wait for inference to end. Its error is shown at `span`.
fn check(name: &str, generics: &TokenStream, args: &TokenStream, span: Span) -> TokenStream {
    let (checks, name) = (checks(span), proc_macro2::Ident::new(name, span));
    quote_spanned!(span=> #checks::#name::<#generics>(#args 0))
}

fn spelled(spelling: &str) -> TokenStream {
    spelling.parse().expect("the compiler spells types in Rust")
}

/// Gives the attributes that silence lints in code which the user did not write, or has been warned about already.
fn allow_all() -> TokenStream {
    quote! {
        #[allow(unreachable_code, unused, unstable_name_collisions, deprecated, nonstandard_style)]
        #[allow(private_bounds, private_interfaces, non_local_definitions, unreachable_pub, unused_qualifications)]
        #[allow(non_shorthand_field_patterns)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery)]
    }
}
