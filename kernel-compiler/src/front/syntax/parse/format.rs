//! Format strings. The host does the formatting, so a placeholder's spec is passed on unread.

use super::Parser;
use crate::{
    front::{
        error::{Expected, Refusal, Result},
        syntax::ast::*,
        types::ty::Mutability,
    },
    source::Loc,
};

impl Parser<'_> {
    /// Parses a format string. Gives its pieces, and a reference to each argument, with those captured by name last.
    pub(super) fn format(
        &mut self,
        format: &syn::Expr,
        args: &[syn::Expr],
        at: Loc,
    ) -> Result<(Vec<Piece>, Vec<Expr>)> {
        let literal = match format {
            syn::Expr::Group(it) => return self.format(&it.expr, args, at),
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(literal), .. }) => literal,
            syn::Expr::Macro(it) => return self.refuse_macro(&it.mac),
            _ => return Err(Expected::Format.at(at)),
        };
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for arg in args {
            let (name, value) = match arg {
                syn::Expr::Assign(it) => (quote::ToTokens::to_token_stream(&it.left).to_string(), &*it.right),
                _ => (String::new(), arg),
            };
            names.push(name);
            values.push(self.expr(value)?);
        }

        let (text, mut pieces, mut positions) = (literal.value(), Vec::new(), 0..);
        let mut rest = text.as_str();
        while let Some(start) = rest.find(['{', '}']) {
            let (brace, after) = rest[start..].split_at(1);
            if let Some(after) = after.strip_prefix(brace) {
                pieces.push(Piece::Text(rest[..=start].to_owned()));
                rest = after;
                continue;
            }
            let (placeholder, after) = split_placeholder(after).ok_or_else(|| Expected::Format.at(at))?;
            let (name, spec) = placeholder.split_once(':').unwrap_or((placeholder, ""));
            // The first character may be a fill, which can be anything.
            if spec.contains(".*") || spec.chars().skip(1).any(|c| c == '$') {
                return self.refuse(literal, Refusal::FormatCount);
            }
            let name = name.trim();
            let known = if name.is_empty() { positions.next() } else { name.parse().ok() };
            let index = match known.or_else(|| names.iter().position(|it| it == name)) {
                Some(index) => index,
                None => {
                    let mut ident: syn::Ident = syn::parse_str(name).map_err(|_| Expected::Format.at(at))?;
                    ident.set_span(literal.span());
                    names.push(name.to_owned());
                    values.push(self.path_expr(None, &ident.into())?);
                    values.len() - 1
                }
            };
            if index >= values.len() {
                return Err(Expected::Format.at(at));
            }
            let value = Piece::Value { index, spec: spec.to_owned(), optional: false };
            pieces.extend([Piece::Text(rest[..start].to_owned()), value]);
            rest = after;
        }
        pieces.push(Piece::Text(rest.to_owned()));

        let borrow = |value: Expr| {
            let at = value.at;
            ExprKind::Borrow(Mutability::Shared, Box::new(value)).at(at)
        };
        Ok((pieces, values.into_iter().map(borrow).collect()))
    }
}

/// Splits the text after a `{` at the brace that closes it. A brace before an alignment, as in `{:}>5}`, is the fill.
fn split_placeholder(text: &str) -> Option<(&str, &str)> {
    let mut end = text.find('}')?;
    if text.find(':').is_some_and(|colon| colon + 1 == end) && text[end + 1..].starts_with(['<', '^', '>']) {
        end += 1 + text[end + 1..].find('}')?;
    }
    Some((&text[..end], &text[end + 1..]))
}
