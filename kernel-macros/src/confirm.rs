//! Has rustc confirm what the compiler took for granted, so that a disagreement is an error and never a wrong result.
//!
//! Types are confirmed in a copy of the body, in which each literal and call is wrapped in a check. The copy is
//! unreachable, so it is not borrow-checked. A check goes through an associated type, which cannot steer inference.

use std::{collections::HashMap, mem};

use kernel_compiler::{front::Linked, source::SourceMap};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    Token,
    parse::{ParseStream, Parser},
    punctuated::Punctuated,
    visit_mut::{self, VisitMut},
};

use crate::{cfg::Strip, located_at, private, source};

/// The primitive type that was inferred at each token, as text: one line for each, `file:line:column type`.
pub(crate) fn inferred_types(linked: &Linked, sources: &SourceMap) -> String {
    linked.inferred_types().into_iter().map(|(token, ty)| format!("{} {ty}\n", sources.display(token))).collect()
}

/// `confirm_body!("types" { body })`, inside the function whose body it is.
pub(crate) fn expand_body(input: TokenStream) -> syn::Result<TokenStream> {
    let parse = |input: ParseStream<'_>| Ok((input.parse::<syn::LitStr>()?, input.parse::<syn::Block>()?));
    let (types, body) = parse.parse2(input)?;
    Ok(checked_copy(body, &types.value(), Items::ConfirmThemselves))
}

/// What becomes of the items that a body declares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Items {
    ConfirmThemselves,
    AreConfirmedToo,
}

/// A block to put in a function that has the body's signature.
pub(crate) fn checked_copy(mut body: syn::Block, types: &str, items: Items) -> TokenStream {
    Strip.visit_block_mut(&mut body);
    source::remove_our_attributes(&mut body);
    let types = types.lines().filter_map(|line| line.rsplit_once(' ')).collect();
    Checks { types, items, is_refutable: false }.visit_block_mut(&mut body);
    quote!({
        #[allow(unreachable_code, unused, unstable_name_collisions, clippy::all, clippy::pedantic, clippy::nursery)]
        let () = { loop {} return #body; };
    })
}

struct Checks<'a> {
    types: HashMap<&'a str, &'a str>,
    items: Items,
    is_refutable: bool,
}

impl Checks<'_> {
    fn inferred_at(&self, token: Span) -> Option<&str> {
        let start = token.start();
        self.types.get(&*format!("{}:{}:{}", token.file(), start.line, start.column + 1)).copied()
    }

    fn refutable(&mut self, pat: &mut syn::Pat) {
        let outer = mem::replace(&mut self.is_refutable, true);
        self.visit_pat_mut(pat);
        self.is_refutable = outer;
    }

    /// A cast gives its type to a literal that is directly under it, and would not through a check.
    fn cast_operand(&mut self, operand: &mut syn::Expr) {
        match operand {
            syn::Expr::Lit(_) => {}
            syn::Expr::Paren(syn::ExprParen { expr, .. })
            | syn::Expr::Group(syn::ExprGroup { expr, .. })
            | syn::Expr::Unary(syn::ExprUnary { expr, .. }) => self.cast_operand(expr),
            syn::Expr::Block(syn::ExprBlock { block, .. }) | syn::Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
                if let [stmts @ .., syn::Stmt::Expr(tail, None)] = &mut block.stmts[..] {
                    stmts.iter_mut().for_each(|stmt| self.visit_stmt_mut(stmt));
                    self.cast_operand(tail);
                }
            }
            _ => self.visit_expr_mut(operand),
        }
    }
}

impl VisitMut for Checks<'_> {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        let token = match expr {
            syn::Expr::Cast(it) => return self.cast_operand(&mut it.expr),
            syn::Expr::Repeat(it) => return self.visit_expr_mut(&mut it.expr),
            syn::Expr::Let(it) => {
                self.refutable(&mut it.pat);
                return self.visit_expr_mut(&mut it.expr);
            }
            syn::Expr::Lit(it) => untyped_number(&it.lit),
            syn::Expr::Call(it) => Some(it.paren_token.span.open()),
            syn::Expr::MethodCall(it) => Some(it.method.span()),
            _ => None,
        };
        // `-128` is an `i8` only in one piece: in a constant, negating a checked `128` would overflow.
        let negated = match expr {
            syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => literal(expr),
            _ => None,
        };
        let token = negated.and_then(untyped_number).or(token);
        if negated.is_none() {
            visit_mut::visit_expr_mut(self, expr);
        }
        if let Some((token, ty)) = token.and_then(|token| Some((token, self.inferred_at(token)?))) {
            let (private, span) = (private(), located_at(token));
            let ty = Ident::new(ty, span);
            let check = respan(quote!(#private::confirm::<#private::primitive::#ty, _>), span);
            *expr = syn::Expr::Verbatim(quote_spanned!(span=> #check(#expr)));
        }
    }

    /// A missing arm is for the original to report.
    fn visit_expr_match_mut(&mut self, it: &mut syn::ExprMatch) {
        visit_mut::visit_expr_match_mut(self, it);
        it.arms.iter_mut().for_each(|arm| _ = arm.comma.get_or_insert_default());
        it.arms.push(syn::parse_quote!(_ => loop {},));
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.refutable(&mut arm.pat);
        self.visit_expr_mut(&mut arm.body);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        if let Some(init) = &mut local.init {
            self.visit_local_init_mut(init);
            if init.diverge.is_some() {
                self.refutable(&mut local.pat);
            }
        }
    }

    /// A name that we took for a variable becomes `name @ _`, which rustc refuses if it is a constant.
    fn visit_pat_mut(&mut self, pat: &mut syn::Pat) {
        match pat {
            syn::Pat::Lit(_) | syn::Pat::Range(_) | syn::Pat::Const(_) => {}
            syn::Pat::Or(it) => it.cases.iter_mut().for_each(|case| self.refutable(case)),
            syn::Pat::Guard(it) => {
                self.visit_pat_mut(&mut it.pat);
                let outer = mem::take(&mut self.is_refutable);
                self.visit_expr_mut(&mut it.guard);
                self.is_refutable = outer;
            }
            syn::Pat::Ident(it @ syn::PatIdent { subpat: None, .. }) => {
                if self.is_refutable && !it.ident.to_string().trim_start_matches('_').starts_with(char::is_uppercase) {
                    it.subpat = Some((<Token![@]>::default(), Box::new(syn::parse_quote!(_))));
                }
            }
            _ => visit_mut::visit_pat_mut(self, pat),
        }
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        self.visit_pat_mut(&mut field.pat);
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        let outer = mem::take(&mut self.is_refutable);
        if mac.path.segments.last().is_some_and(|last| last.ident == "matches") {
            let test = mac.parse_body_with(|input: ParseStream<'_>| {
                let (value, _) = (input.parse::<syn::Expr>()?, input.parse::<Token![,]>()?);
                let pat = syn::Pat::parse_multi_with_leading_vert(input)?;
                let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<syn::Expr>()).transpose()?;
                input.parse::<Option<Token![,]>>()?;
                Ok((value, pat, guard))
            });
            if let Ok((mut value, mut pat, mut guard)) = test {
                self.refutable(&mut pat);
                guard.iter_mut().chain([&mut value]).for_each(|expr| self.visit_expr_mut(expr));
                let guard = guard.iter();
                mac.tokens = quote!(#value, #pat #(if #guard)*);
            }
        } else if let Ok(mut args) = mac.parse_body_with(Punctuated::<syn::Expr, Token![,]>::parse_terminated) {
            args.iter_mut().for_each(|arg| self.visit_expr_mut(arg));
            mac.tokens = quote!(#args);
        }
        self.is_refutable = outer;
    }

    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        if self.items == Items::AreConfirmedToo {
            visit_mut::visit_item_mut(self, item);
        }
    }

    /// A check would end the promotion of `&1` to a constant, which code that is borrow-checked may need.
    fn visit_expr_reference_mut(&mut self, it: &mut syn::ExprReference) {
        if matches!(*it.expr, syn::Expr::Call(_) | syn::Expr::MethodCall(_) | syn::Expr::Index(_)) {
            self.visit_expr_mut(&mut it.expr);
        }
    }

    // Types and generic arguments hold only constants.
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
}

/// The literal that an expression is, inside any parentheses.
fn literal(expr: &syn::Expr) -> Option<&syn::Lit> {
    match expr {
        syn::Expr::Lit(it) => Some(&it.lit),
        syn::Expr::Paren(syn::ExprParen { expr, .. }) | syn::Expr::Group(syn::ExprGroup { expr, .. }) => literal(expr),
        _ => None,
    }
}

fn untyped_number(lit: &syn::Lit) -> Option<Span> {
    (matches!(lit, syn::Lit::Int(_) | syn::Lit::Float(_)) && lit.suffix().is_empty()).then(|| lit.span())
}

fn respan(tokens: TokenStream, span: Span) -> TokenStream {
    let respan = |mut token: proc_macro2::TokenTree| {
        token.set_span(span);
        token
    };
    tokens.into_iter().map(respan).collect()
}
