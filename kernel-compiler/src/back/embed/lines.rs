//! Turns our text into tokens, and gives the CPU's statements their lines in the user's source, for debuggers.
//!
//! Every token keeps the macro call's hygiene. So the lints that spare a macro's output, such as `unsafe_code`, do. And
//! rustc keeps the lines: it collapses only those that come from another expansion than their function.

extern crate proc_macro;

use proc_macro::{Group, Span, TokenStream, TokenTree};

use crate::{
    back::Places,
    profile::Profile,
    source::{Loc, SourceMap},
};

/// The character on each side of a place's number in code. The user's text is always escaped, so it never has one.
const MARK: char = '\u{1}';

/// The punctuation that a mark becomes among tokens, before the number of its span. Our code has no other use for it.
const SIGN: char = '@';

/// Says that the code from here to the next mark, or to the closing bracket, is for this place.
pub(in crate::back) fn mark(numbered: Loc) -> String {
    format!("{MARK}{}{MARK}", numbered.line)
}

/// Parses generated Rust, and gives each token that follows a [`mark`] the user's line, if the build has debug information.
pub(super) fn tokens(source: &str, places: &Places, sources: &SourceMap) -> proc_macro2::TokenStream {
    const VALID: &str = "the user's text is escaped, and the rest is ours";
    let unmarked = || source.split(MARK).step_by(2).collect::<String>();
    if !proc_macro::is_available() {
        return unmarked().parse().expect(VALID);
    }
    // From here on, not through `proc_macro2`, which would first check the text with its own lexer, unoptimised.
    if !source.contains(MARK) || !Profile::of_this_build().has_debug_info {
        return unmarked().parse::<TokenStream>().expect(VALID).into();
    }
    let (mut signed, mut spans, mut pieces) = (String::new(), Vec::new(), source.split(MARK));
    while let Some(piece) = pieces.next() {
        signed += piece;
        if let Some(number) = pieces.next() {
            let line = sources.line(places.get(number.parse().expect("`mark` wrote it")));
            emit!(signed, "{SIGN}{} ", spans.len());
            spans.push(line.map(|line| Span::call_site().located_at(line.unwrap())));
        }
    }
    locate(signed.parse().expect(VALID), None, &spans).into()
}

/// Removes each [`SIGN`] and its number, and gives that span to the tokens that follow.
fn locate(tokens: TokenStream, mut current: Option<Span>, spans: &[Option<Span>]) -> TokenStream {
    let (mut located, mut tokens) = (Vec::new(), tokens.into_iter());
    while let Some(mut token) = tokens.next() {
        match &token {
            TokenTree::Punct(sign) if sign.as_char() == SIGN => {
                let number = tokens.next().and_then(|number| number.to_string().parse::<usize>().ok());
                current = spans[number.expect("a number follows each sign")];
                continue;
            }
            TokenTree::Group(group) => {
                token = Group::new(group.delimiter(), locate(group.stream(), current, spans)).into()
            }
            TokenTree::Punct(_) | TokenTree::Ident(_) | TokenTree::Literal(_) => {}
        }
        if let Some(span) = current {
            token.set_span(span);
        }
        located.push(token);
    }
    located.into_iter().collect()
}
