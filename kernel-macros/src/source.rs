//! The user's tokens, and the two forms in which they are passed on.

use std::mem;

use kernel_compiler::front::SYMBOL_ATTRIBUTE;
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    parse::Parser,
    visit_mut::{self, VisitMut},
};

use crate::cfg::Strip;

/// The word that stands for a body with a syntax error, while the rest of its item is read.
const UNREAD: &str = "__unread_body";

/// Reads items. A function's body that has a syntax error is kept as it is, so that the function is still declared,
/// and rustc and the editor can say what they have to.
pub(crate) fn parse(items: TokenStream) -> syn::Result<Vec<syn::Item>> {
    let file = syn::parse2::<syn::File>(items.clone());
    let file = file.or_else(|error| syn::parse2(end_statements(items.clone())).map_err(|_| error)).or_else(|error| {
        let mut file = syn::parse2(hide_bad_bodies(items)).map_err(|_| error)?;
        RestoreBodies.visit_file_mut(&mut file);
        syn::Result::Ok(file)
    });
    let mut file = file?;
    Ungroup.visit_file_mut(&mut file);
    Ok(file.items)
}

/// Puts a semicolon after each `$statement` of a `macro_rules!` that the next statement follows directly. rustc needs
/// none there, but syn does.
fn end_statements(tokens: TokenStream) -> TokenStream {
    let is_statement = |group: &Group| {
        group.delimiter() == Delimiter::None
            && match group.stream().into_iter().next() {
                Some(TokenTree::Ident(word)) => ["for", "if", "loop", "match", "while"].iter().any(|it| word == it),
                Some(TokenTree::Group(block)) => block.delimiter() == Delimiter::Brace,
                _ => false,
            }
    };
    let starts_another = |token: &TokenTree| match token {
        TokenTree::Ident(word) => word != "as" && word != "else",
        TokenTree::Group(group) => group.delimiter() == Delimiter::None,
        TokenTree::Literal(_) => true,
        TokenTree::Punct(_) => false,
    };
    let (mut tokens, mut ended) = (tokens.into_iter().peekable(), TokenStream::new());
    while let Some(token) = tokens.next() {
        let TokenTree::Group(group) = token else {
            ended.extend([token]);
            continue;
        };
        let end = (is_statement(&group) && tokens.peek().is_some_and(starts_another)).then(|| quote!(;));
        let group = regroup(&group, end_statements(group.stream()));
        ended.extend(quote!(#group #end));
    }
    ended
}

/// The items as the compiler reads them.
pub(crate) fn for_compiler(items: TokenStream) -> syn::Result<Vec<syn::Item>> {
    let mut file = syn::File { items: parse(items)?, ..syn::parse_quote!() };
    Strip.visit_file_mut(&mut file);
    RemoveAttribute("device").visit_file_mut(&mut file);
    Ok(file.items)
}

/// The item as rustc reads it, without the attributes that only the compiler knows. A `#[device]` inside GPU code has
/// nothing left to do.
pub(crate) fn for_rustc(mut item: syn::Item) -> TokenStream {
    RemoveOurAttributes.visit_item_mut(&mut item);
    RemoveAttribute(SYMBOL_ATTRIBUTE).visit_item_mut(&mut item);
    item.into_token_stream()
}

/// Removes the attributes that the compiler knows in a body.
pub(crate) struct RemoveOurAttributes;

impl VisitMut for RemoveOurAttributes {
    fn visit_attributes_mut(&mut self, attrs: &mut Vec<syn::Attribute>) {
        attrs.retain(|attr| !is_attribute(attr, "unroll") && !is_attribute(attr, "device"));
    }
}

struct RemoveAttribute(&'static str);

impl VisitMut for RemoveAttribute {
    fn visit_attributes_mut(&mut self, attrs: &mut Vec<syn::Attribute>) {
        attrs.retain(|attr| !is_attribute(attr, self.0));
    }
}

/// Tells whether an attribute is ours of this name, by whatever path.
pub(crate) fn is_attribute(attr: &syn::Attribute, name: &str) -> bool {
    attr.path().segments.last().is_some_and(|last| last.ident == name)
}

/// Every token, with those inside brackets after the brackets themselves.
pub(crate) fn flatten(tokens: TokenStream) -> Vec<TokenTree> {
    let mut all: Vec<_> = tokens.into_iter().collect();
    let mut next = 0;
    while let Some(token) = all.get(next) {
        if let TokenTree::Group(group) = token {
            all.extend(group.stream());
        }
        next += 1;
    }
    all
}

/// Puts other tokens in place of a word, wherever it is.
pub(crate) fn replace_word(tokens: TokenStream, word: &str, replacement: &TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == word => replacement.clone(),
        TokenTree::Group(group) => regroup(&group, replace_word(group.stream(), word, replacement)).into_token_stream(),
        token => token.into(),
    };
    tokens.into_iter().map(replace).collect()
}

/// Gives the outermost tokens this span.
pub(crate) fn respan(tokens: TokenStream, span: Span) -> TokenStream {
    let respan = |mut token: TokenTree| {
        token.set_span(span);
        token
    };
    tokens.into_iter().map(respan).collect()
}

pub(crate) fn regroup(old: &Group, stream: TokenStream) -> Group {
    let mut group = Group::new(old.delimiter(), stream);
    group.set_span(old.span());
    group
}

/// Takes away the invisible brackets around a `macro_rules!` argument, so that syn prints real ones where they matter.
/// rustc ignores invisible ones that a procedural macro gives back, and would read `x * $sum` as `x * a + b`.
pub(crate) struct Ungroup;

impl VisitMut for Ungroup {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let syn::Expr::Cast(cast) = expr
            && let syn::Type::Group(group) = &*cast.ty
        {
            cast.ty = group.elem.clone();
        }
        if let syn::Expr::Group(group) = expr
            && group.attrs.is_empty()
        {
            *expr = mem::replace(&mut group.expr, syn::Expr::PLACEHOLDER);
        }
    }

    fn visit_token_stream_mut(&mut self, tokens: &mut TokenStream) {
        *tokens = parenthesise(mem::take(tokens));
    }
}

/// Does the work of [`Ungroup`] on tokens that are not read as a tree, such as a macro's arguments.
fn parenthesise(tokens: TokenStream) -> TokenStream {
    let parenthesise = |token| {
        let TokenTree::Group(group) = token else { return token };
        let inside = parenthesise(group.stream());
        let is_operation = group.delimiter() == Delimiter::None
            && matches!(
                syn::parse2(inside.clone()),
                Ok(syn::Expr::Binary(_) | syn::Expr::Cast(_) | syn::Expr::Unary(_))
            );
        if is_operation { Group::new(Delimiter::Parenthesis, inside) } else { regroup(&group, inside) }.into()
    };
    tokens.into_iter().map(parenthesise).collect()
}

/// Takes the invisible brackets off each `macro_rules!` argument that is a `let`, a block or a `cfg`, and makes them real
/// around a pattern of several parts. syn reads through them in a pattern, and would take `n @ $pattern` for `n @ 1 | 2`.
pub(crate) fn settle_fragments(tokens: TokenStream) -> TokenStream {
    fn has_invisible(tokens: TokenStream) -> bool {
        let mut groups =
            tokens.into_iter().filter_map(|it| if let TokenTree::Group(it) = it { Some(it) } else { None });
        groups.any(|group| group.delimiter() == Delimiter::None || has_invisible(group.stream()))
    }
    let settle = |token| {
        let TokenTree::Group(group) = token else { return TokenStream::from(token) };
        let (inside, is_fragment) = (settle_fragments(group.stream()), group.delimiter() == Delimiter::None);
        let is_statement = || match &inside.clone().into_iter().take(2).collect::<Vec<_>>()[..] {
            [TokenTree::Ident(word), _] => word == "let",
            [TokenTree::Group(block)] => block.delimiter() == Delimiter::Brace,
            _ => false,
        };
        let is_cfg = || syn::parse2::<syn::MetaList>(inside.clone()).is_ok_and(|it| it.path.is_ident("cfg"));
        if is_fragment && (is_statement() || is_cfg()) {
            return inside;
        }
        let is_loose = match is_fragment.then(|| syn::Pat::parse_multi_with_leading_vert.parse2(inside.clone())) {
            Some(Ok(syn::Pat::Or(_))) => true,
            Some(Ok(syn::Pat::Range(it))) => it.start.is_some() && it.end.is_some(),
            Some(Ok(syn::Pat::Ident(it))) => it.mutability.is_some() && it.by_ref.is_none(),
            _ => false,
        };
        if is_loose { Group::new(Delimiter::Parenthesis, inside) } else { regroup(&group, inside) }.into_token_stream()
    };
    if has_invisible(tokens.clone()) { tokens.into_iter().map(settle).collect() } else { tokens }
}

fn hide_bad_bodies(items: TokenStream) -> TokenStream {
    let mut is_in_signature = false;
    let hide = |token: TokenTree| match &token {
        TokenTree::Group(body) if is_in_signature && body.delimiter() == Delimiter::Brace => {
            is_in_signature = false;
            if syn::parse2::<syn::Block>(body.to_token_stream()).is_ok() {
                return token;
            }
            let marker = quote::format_ident!("{UNREAD}");
            regroup(body, quote!(#marker! #body)).into()
        }
        TokenTree::Group(group) => regroup(group, hide_bad_bodies(group.stream())).into(),
        _ => {
            is_in_signature |= matches!(&token, TokenTree::Ident(word) if word == "fn");
            token
        }
    };
    items.into_iter().map(hide).collect()
}

struct RestoreBodies;

impl VisitMut for RestoreBodies {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        match &block.stmts[..] {
            [syn::Stmt::Macro(it)] if it.mac.path.is_ident(UNREAD) => {
                block.stmts = vec![syn::Stmt::Expr(syn::Expr::Verbatim(without_unroll(it.mac.tokens.clone())), None)];
            }
            _ => visit_mut::visit_block_mut(self, block),
        }
    }
}

fn without_unroll(tokens: TokenStream) -> TokenStream {
    let mut kept = Vec::new();
    for token in tokens {
        let TokenTree::Group(group) = &token else {
            kept.push(token);
            continue;
        };
        let is_unroll = matches!(group.stream().into_iter().next(), Some(TokenTree::Ident(name)) if name == "unroll");
        if !is_unroll || kept.pop_if(|last| matches!(last, TokenTree::Punct(it) if it.as_char() == '#')).is_none() {
            kept.push(regroup(group, without_unroll(group.stream())).into());
        }
    }
    kept.into_iter().collect()
}
