//! The macros of std that GPU code may call, with std's own messages.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::{Token, parse::ParseStream, punctuated::Punctuated, spanned::Spanned};

use super::{Origin, Parser, condition::condition_text};
use crate::{
    front::{
        error::{Expected, Refusal, Result},
        syntax::ast::*,
        types::ty::Mutability,
    },
    ir::{Output, PanicKind},
    source::Loc,
};

impl Parser<'_> {
    pub(super) fn macro_call(&mut self, mac: &syn::Macro) -> Result<Expr> {
        let at = self.loc(mac.path.segments[0].ident.span());
        let names: Vec<_> = mac.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        let name = match &names[..] {
            [name] => self.assume_macro(&mac.path.segments[0].ident).map(|()| name.as_str())?,
            [root, name] if root == "std" || root == "core" => self.assume_crate(&mac.path).map(|()| name.as_str())?,
            [root, .., name] if root == "kernel_runtime" && name == "ptx" => {
                self.assume_crate(&mac.path).map(|()| name.as_str())?
            }
            _ => return self.refuse_macro(mac),
        };
        if let Some(attribute) = cfg_attribute_in(mac.tokens.clone()) {
            return Err(Refusal::CfgInMacro.at(self.loc(attribute)));
        }
        match name {
            "panic" => self.panic(mac, PanicKind::Other, "explicit panic", "", at),
            "out_of_bounds" if self.origin == Origin::Library => self.panic(mac, PanicKind::Bounds, "", "", at),
            "unreachable" => self.panic_with_prefix(mac, "internal error: entered unreachable code", at),
            "todo" => self.panic_with_prefix(mac, "not yet implemented", at),
            "unimplemented" => self.panic_with_prefix(mac, "not implemented", at),
            "assert" => self.assert(mac, at),
            "assert_eq" => self.assert_compare(mac, BinaryOp::Eq, at),
            "assert_ne" => self.assert_compare(mac, BinaryOp::Ne, at),
            "debug_assert" => self.assert(mac, at).map(|it| self.only_in_constants(it)),
            "debug_assert_eq" => self.assert_compare(mac, BinaryOp::Eq, at).map(|it| self.only_in_constants(it)),
            "debug_assert_ne" => self.assert_compare(mac, BinaryOp::Ne, at).map(|it| self.only_in_constants(it)),
            // The macros have had rustc replace the predicate with its value.
            "cfg" if let Ok(value) = mac.parse_body::<syn::LitBool>() => {
                Ok(ExprKind::Literal(Literal::Bool(value.value)).at(at))
            }
            "matches" => self.matches(mac, at),
            "print" => self.print(mac, Output::Stdout, "", at),
            "println" => self.print(mac, Output::Stdout, "\n", at),
            "eprint" => self.print(mac, Output::Stderr, "", at),
            "eprintln" => self.print(mac, Output::Stderr, "\n", at),
            "ptx" => self.ptx(mac, at),
            _ => self.refuse_macro(mac),
        }
    }

    pub(super) fn refuse_macro<T>(&mut self, mac: &syn::Macro) -> Result<T> {
        let name = mac.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
        let why = match &*name {
            "vec" | "format" => Refusal::Heap(name + "!"),
            "macro_rules" => Refusal::MacroRules,
            _ => Refusal::Macro(name),
        };
        Err(why.at(self.loc(mac.path.span())))
    }

    fn macro_args(&mut self, mac: &syn::Macro, at: Loc) -> Result<Vec<syn::Expr>> {
        let args = mac.parse_body_with(Punctuated::<syn::Expr, Token![,]>::parse_terminated);
        Ok(args.map_err(|_| Expected::Format.at(at))?.into_iter().collect())
    }

    fn panic_with_prefix(&mut self, mac: &syn::Macro, text: &str, at: Loc) -> Result<Expr> {
        self.panic(mac, PanicKind::Other, text, &format!("{text}: "), at)
    }

    fn panic(&mut self, mac: &syn::Macro, kind: PanicKind, default: &str, prefix: &str, at: Loc) -> Result<Expr> {
        let args = self.macro_args(mac, at)?;
        let always_formats =
            mac.path.segments.last().is_some_and(|it| it.ident == "todo" || it.ident == "unimplemented");
        let (pieces, values) = match always_formats {
            true => self.message(&args, default, prefix, at)?,
            false => self.panic_message(mac, &args, default, prefix, at)?,
        };
        Ok(ExprKind::Panic(kind, pieces.into(), values).at(at))
    }

    fn print(&mut self, mac: &syn::Macro, output: Output, end: &str, at: Loc) -> Result<Expr> {
        let args = self.macro_args(mac, at)?;
        let (mut pieces, values) = self.message(&args, "", "", at)?;
        pieces.push(Piece::Text(end.to_owned()));
        Ok(ExprKind::Print(output, pieces.into(), values).at(at))
    }

    /// Parses the message of a panic. Before edition 2021, a literal on its own is no format string.
    fn panic_message(
        &mut self,
        mac: &syn::Macro,
        args: &[syn::Expr],
        default: &str,
        prefix: &str,
        at: Loc,
    ) -> Result<(Vec<Piece>, Vec<Expr>)> {
        let literal = match args {
            [only] => literal_text(only),
            _ => None,
        };
        if literal.as_ref().is_some_and(|text| text.contains(['{', '}'])) {
            // rustc takes the call's edition from either end.
            self.assume_edition(mac.path.segments[0].ident.span());
            self.assume_edition(mac.delimiter.span().close());
        }
        match literal {
            Some(text) if self.unit.is_before_2021 => self.message(&[], &(prefix.to_owned() + &text), prefix, at),
            _ => self.message(args, default, prefix, at),
        }
    }

    /// The formatted arguments after `prefix`, or `default` if there are none.
    fn message(&mut self, args: &[syn::Expr], default: &str, prefix: &str, at: Loc) -> Result<(Vec<Piece>, Vec<Expr>)> {
        let [format, args @ ..] = args else { return Ok((vec![Piece::Text(default.to_owned())], Vec::new())) };
        let (mut pieces, values) = self.format(format, args, at)?;
        pieces.insert(0, Piece::Text(prefix.to_owned()));
        Ok((pieces, values))
    }

    fn assert(&mut self, mac: &syn::Macro, at: Loc) -> Result<Expr> {
        let args = self.macro_args(mac, at)?;
        let [cond, message @ ..] = &args[..] else { return Err(Expected::Format.at(at)) };
        let default = format!("assertion failed: {}", condition_text(cond, mac));
        let (cond, (pieces, values)) = (self.expr(cond)?, self.panic_message(mac, message, &default, "", at)?);
        Ok(panic_unless(cond, pieces, values, at))
    }

    fn assert_compare(&mut self, mac: &syn::Macro, op: BinaryOp, at: Loc) -> Result<Expr> {
        let args = self.macro_args(mac, at)?;
        let [left, right, message @ ..] = &args[..] else { return Err(Expected::Format.at(at)) };
        let heading = format!("assertion `left {} right` failed", if op == BinaryOp::Eq { "==" } else { "!=" });
        let (left, right) = (self.boxed(left)?, self.boxed(right)?);
        let (mut pieces, mut values) = self.message(message, &heading, &format!("{heading}: "), at)?;
        let mut stmts = Vec::new();
        let mut operand = |label: &str, expr| {
            let init = Some(Box::new(ExprKind::Borrow(Mutability::Shared, expr).at(at)));
            let local = self.new_local("".into(), at, false);
            let pat = Box::new(Pat { kind: PatKind::Bind { local, by_ref: None, is_mut: false, inner: None }, at });
            stmts.push(Stmt::Let { pat, ty: Type::Infer, init, otherwise: None });
            let value = Piece::Value { index: values.len(), spec: "?".to_owned(), optional: true };
            pieces.extend([Piece::Text(label.to_owned()), value]);
            values.push(ExprKind::Local(local).at(at));
            Box::new(ExprKind::Deref(Box::new(ExprKind::Local(local).at(at))).at(at))
        };
        // `assert_ne!` calls `eq` too, and never `ne`.
        let mut cond = ExprKind::Binary(BinaryOp::Eq, operand("\n  left: ", left), operand("\n right: ", right)).at(at);
        if op == BinaryOp::Ne {
            cond = ExprKind::Unary(UnaryOp::Not, Box::new(cond)).at(at);
        }
        Ok(ExprKind::Block { label: None, stmts, tail: Some(Box::new(panic_unless(cond, pieces, values, at))) }.at(at))
    }

    /// Wraps a debug assertion so that a kernel never runs it. A constant does if rustc's evaluation of it would.
    fn only_in_constants(&self, assertion: Expr) -> Expr {
        let is_enabled = self.origin == Origin::User && crate::profile::has_debug_assertions();
        let (runs, at) = (if is_enabled { Literal::InConstant } else { Literal::Bool(false) }, assertion.at);
        ExprKind::If(Box::new(ExprKind::Literal(runs).at(at)), Box::new(assertion), None).at(at)
    }

    fn matches(&mut self, mac: &syn::Macro, at: Loc) -> Result<Expr> {
        let parsed = mac.parse_body_with(|input: ParseStream<'_>| {
            let (value, _) = (input.parse::<syn::Expr>()?, input.parse::<Token![,]>()?);
            let pat = syn::Pat::parse_multi_with_leading_vert(input)?;
            let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<syn::Expr>()).transpose()?;
            input.parse::<Option<Token![,]>>()?;
            Ok((value, pat, guard))
        });
        let (value, pat, guard) = self.syntax(parsed)?;
        let answer = |value| ExprKind::Literal(Literal::Bool(value)).at(at);
        let value = self.boxed(&value)?;
        let yes = self.arm(&pat, guard.as_ref(), |_| Ok(answer(true)))?;
        let no = Arm { pat: Pat { kind: PatKind::Wild, at }, guard: None, body: answer(false) };
        Ok(ExprKind::Match(value, vec![yes, no]).at(at))
    }
}

/// Finds a `#[cfg]` or a `#[cfg_attr]` among a macro's arguments, where nothing has applied it.
fn cfg_attribute_in(tokens: TokenStream) -> Option<Span> {
    let mut follows_hash = false;
    tokens.into_iter().find_map(|token| {
        let is_attribute = follows_hash;
        follows_hash =
            matches!(&token, TokenTree::Punct(it) if it.as_char() == '#' || is_attribute && it.as_char() == '!');
        let TokenTree::Group(group) = token else { return None };
        let is_cfg = || matches!(group.stream().to_string().split('(').next().map(str::trim), Some("cfg" | "cfg_attr"));
        if is_attribute && is_cfg() { Some(group.span()) } else { cfg_attribute_in(group.stream()) }
    })
}

fn panic_unless(cond: Expr, pieces: Vec<Piece>, values: Vec<Expr>, at: Loc) -> Expr {
    let failed = ExprKind::Unary(UnaryOp::Not, Box::new(cond)).at(at);
    ExprKind::If(Box::new(failed), Box::new(ExprKind::Panic(PanicKind::Other, pieces.into(), values).at(at)), None)
        .at(at)
}

/// Gives the text of a string literal, which a macro may have passed on as a fragment.
fn literal_text(expr: &syn::Expr) -> Option<String> {
    match expr {
        syn::Expr::Group(it) => literal_text(&it.expr),
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}
