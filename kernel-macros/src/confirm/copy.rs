//! Puts a check at each site of a body that the compiler has a claim about.
//!
//! The copy must have the original's types, so a check goes only where it changes nothing: around a value whose context
//! would not coerce it, around a receiver, or in a statement of its own. Sites are visited in the parser's order.

use std::{
    collections::{HashMap, VecDeque},
    mem,
};

use kernel_compiler::front::{
    Token, TokenKind,
    confirm::{Claim, Comparison, Mutability, Probe, SiteClaims, Spelling},
};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    Token,
    ext::IdentExt,
    parse::{ParseStream, Parser},
    punctuated::Punctuated,
    spanned::Spanned,
    visit_mut::{self, VisitMut},
};

use super::{check, checks, names, probes, spelled};
use crate::private;

/// The macro that stands for a constant from outside any body, in a body that only holds checks.
const CONSTANT: &str = "__constant";

pub(super) fn constant_statement(expr: &syn::Expr) -> syn::Stmt {
    let name = Ident::new(CONSTANT, Span::call_site());
    syn::parse_quote!(#name!(#expr);)
}

/// Puts a check for each claim into the body. Gives an error for each claim that found no site.
pub(super) fn add_checks(body: &mut syn::Block, claims: SiteClaims) -> TokenStream {
    let claims = claims.0.into_iter().map(|(token, claims)| (token, claims.into())).collect();
    let mut checks = Checks { claims, before: Vec::new(), bindings: Vec::new(), errors: TokenStream::new() };
    checks.visit_block_mut(body);
    let unplaced = checks.claims.iter().filter(|(_, claims)| claims.iter().any(Option::is_some));
    let first = unplaced.map(|(token, _)| (token.line, token.column)).min().map(|(line, column)| {
        let message = format!("rustc cannot be asked what the GPU code at {line}:{column} means; move it into a `let`");
        syn::Error::new(Span::call_site(), message).into_compile_error()
    });
    checks.errors.into_iter().chain(first.into_iter().flatten()).collect()
}

struct Checks {
    claims: HashMap<Token, VecDeque<Option<Claim>>>,
    /// The checks to put before the statement that is being visited.
    before: Vec<TokenStream>,
    /// The checks of the variables in the pattern that is being visited.
    bindings: Vec<TokenStream>,
    errors: TokenStream,
}

impl Checks {
    fn take(&mut self, span: Span, kind: TokenKind) -> Option<Claim> {
        let start = span.start();
        self.claims.get_mut(&Token { line: start.line as u32, column: start.column as u32 + 1, kind })?.pop_front()?
    }

    /// Visits a pattern, and gives the statements that check its variables.
    fn pattern(&mut self, pat: &mut syn::Pat) -> TokenStream {
        let outer = mem::take(&mut self.bindings);
        self.visit_pat_mut(pat);
        mem::replace(&mut self.bindings, outer).into_iter().collect()
    }

    /// Visits a condition. Gives the checks of its variables, unless it can be a chain and so has them in it.
    fn condition(&mut self, condition: &mut syn::Expr, can_chain: bool) -> TokenStream {
        match condition {
            syn::Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::And(_), right, .. }) => {
                [left, right].into_iter().map(|part| self.condition(part, true)).collect()
            }
            syn::Expr::Let(it) => {
                self.visit_expr_mut(&mut it.expr);
                let checks = self.pattern(&mut it.pat);
                if checks.is_empty() || !can_chain {
                    return checks;
                }
                *condition = syn::Expr::Verbatim(quote!(#it && { #checks true }));
                TokenStream::new()
            }
            _ => {
                self.visit_expr_mut(condition);
                TokenStream::new()
            }
        }
    }

    /// Visits a guard, and puts before it the checks of the variables that it may shadow.
    fn guard(&mut self, guard: &mut syn::Expr, checks: &TokenStream) {
        self.condition(guard, true);
        if !checks.is_empty() {
            let is_loose = matches!(guard, syn::Expr::Binary(it) if matches!(it.op, syn::BinOp::Or(_)));
            *guard = syn::Expr::Verbatim(if is_loose {
                quote!(({ #checks true }) && (#guard))
            } else {
                quote!(({ #checks true }) && #guard)
            });
        }
    }

    fn block_after(&mut self, checks: &TokenStream, block: &mut syn::Block) {
        self.visit_block_mut(block);
        if !checks.is_empty() {
            block.stmts = vec![verbatim(quote!(#checks #block))];
        }
    }

    /// The statements that check a length, a const argument or a discriminant.
    fn constant(&mut self, expr: &syn::Expr) -> Option<TokenStream> {
        let Some(Claim::Constant { ty, sites }) = self.take(expr.span(), TokenKind::Constant) else {
            let syn::Expr::Block(it) = expr else { return None };
            let [syn::Stmt::Expr(inner, None)] = &it.block.stmts[..] else { return None };
            return self.constant(inner);
        };
        let mut body = block_of(syn::Stmt::Expr(expr.clone(), None));
        self.errors.extend(add_checks(&mut body, sites));
        let ty = spelled(&ty);
        Some(quote!(let _: #ty = #body;))
    }

    /// Adds checks to a constant expression. They stand in a dead branch, since the constant is evaluated.
    fn constant_in_place(&mut self, expr: &mut syn::Expr) {
        if let Some(checks) = self.constant(expr) {
            *expr = syn::Expr::Verbatim(quote!({ if false { loop {} #checks }; (#expr) }));
        }
    }

    /// Gives the check of a function, which goes around the path.
    fn path(&mut self, qself: &mut Option<syn::QSelf>, path: &mut syn::Path) -> Option<TokenStream> {
        qself.iter_mut().for_each(|qself| self.visit_qself_mut(qself));
        self.visit_path_mut(path);
        let last = &path.segments.last()?.ident;
        let span = last.span();
        match self.take(span, TokenKind::Path(last.unraw().to_string().into()))? {
            Claim::Associated { ty, probes, compared } => {
                let ty = ty.map_or_else(|| prefix_of(qself.as_ref(), path), |ty| spelled(&ty));
                let (private, subject) = (private(), probes::subject());
                let declaration = probes
                    .iter()
                    .any(Probe::has_subject)
                    .then(|| quote!(let #subject = #private::unreachable::<&#ty>();));
                let probes = probes::write(&probes, 0, span);
                self.before.push(quote!({ #declaration #probes };));
                let (written, ours) = (quote!(#path), quote_spanned!(span=> <#ty>::#last));
                let whole = syn::ExprPath { attrs: Vec::new(), qself: qself.clone(), path: path.clone() };
                let member_of = |ty: &str| {
                    let ty = spelled(ty);
                    quote_spanned!(span=> <#ty>::#last)
                };
                match compared? {
                    Comparison::Function => Some(names::same_value(&written, &ours, span)),
                    Comparison::FunctionOf(ty) => Some(names::same_value(&quote!(#whole), &member_of(&ty), span)),
                    Comparison::MemberOf(ty) => {
                        let ours = member_of(&ty);
                        Some(check("member", &quote!(_, _, _), &quote!(#whole, &#ours,), span))
                    }
                    Comparison::Constant { references } => {
                        self.before.push(names::same_constant(&written, &ours, references, span));
                        None
                    }
                }
            }
            Claim::Function(id) => Some(names::function(&quote!(#path), id, span)),
            Claim::LibraryFunction(ours) => Some(names::library_item(&quote!(#path), &ours, span)),
            _ => None,
        }
    }

    fn arguments_of(&mut self, mac: &mut syn::Macro) {
        let name = mac.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let checked = match &*name {
            "matches" => (|input: ParseStream<'_>| self.matches(input)).parse2(mac.tokens.clone()),
            "ptx" => (|input: ParseStream<'_>| self.ptx(input)).parse2(mac.tokens.clone()),
            _ => mac.parse_body_with(Punctuated::<syn::Expr, Token![,]>::parse_terminated).map(|mut args| {
                args.iter_mut().for_each(|arg| self.visit_expr_mut(arg));
                args.into_token_stream()
            }),
        };
        if let Ok(tokens) = checked {
            mac.tokens = tokens;
        }
    }

    fn matches(&mut self, input: ParseStream<'_>) -> syn::Result<TokenStream> {
        let (mut value, _) = (input.parse::<syn::Expr>()?, input.parse::<Token![,]>()?);
        let mut pat = syn::Pat::parse_multi_with_leading_vert(input)?;
        let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<syn::Expr>()).transpose()?;
        input.parse::<Option<Token![,]>>()?;
        self.visit_expr_mut(&mut value);
        let (checks, mut guard) = (self.pattern(&mut pat), guard.unwrap_or_else(|| syn::parse_quote!(true)));
        self.guard(&mut guard, &checks);
        Ok(quote!(#value, #pat if #guard))
    }

    /// Visits the operands of a `ptx!`. An operand's expression follows `const`, or a direction and `(reg)`.
    fn ptx(&mut self, input: ParseStream<'_>) -> syn::Result<TokenStream> {
        let mut tokens = TokenStream::new();
        while !input.is_empty() {
            let token = input.parse::<TokenTree>()?;
            let starts_operand = match &token {
                TokenTree::Ident(word) => word == "const",
                TokenTree::Group(group) => group.stream().to_string() == "reg",
                _ => false,
            };
            let is_const = matches!(token, TokenTree::Ident(_));
            tokens.extend([token]);
            if starts_operand {
                let original = input.parse::<syn::Expr>()?;
                let mut operand = original.clone();
                self.visit_expr_mut(&mut operand);
                tokens.extend(if is_const { in_dead_branch(&operand, &original) } else { quote!(#operand) });
            }
        }
        Ok(tokens)
    }
}

impl VisitMut for Checks {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let outer = mem::take(&mut self.before);
        for mut stmt in mem::take(&mut block.stmts) {
            let mut after = TokenStream::new();
            match &mut stmt {
                // An item has checks of its own.
                syn::Stmt::Item(_) => {}
                syn::Stmt::Macro(it) if it.mac.path.is_ident(CONSTANT) => {
                    let checks = it.mac.parse_body().ok().and_then(|expr| self.constant(&expr));
                    stmt = verbatim(checks.unwrap_or_default());
                }
                syn::Stmt::Local(local) => {
                    local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
                    after = self.pattern(&mut local.pat);
                }
                _ => self.visit_stmt_mut(&mut stmt),
            }
            block.stmts.extend(self.before.drain(..).map(verbatim));
            block.stmts.push(stmt);
            block.stmts.extend((!after.is_empty()).then(|| verbatim(after)));
        }
        self.before = outer;
    }

    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        let (span, kind) = match expr {
            syn::Expr::Path(it) => {
                if let Some(checked) = self.path(&mut it.qself, &mut it.path) {
                    *expr = syn::Expr::Verbatim(checked);
                }
                return;
            }
            // `-128` is an `i8` only in one piece.
            _ if let Some(literal) = literal_in(expr) => (literal.span(), TokenKind::Literal),
            _ => {
                visit_mut::visit_expr_mut(self, expr);
                let Some(site) = site_of(expr) else { return };
                site
            }
        };
        if let Some(Claim::Expr { ty, operands, receiver, probes, borrow, cast }) = self.take(span, kind) {
            check_parts(expr, &operands, receiver, &probes, borrow, span);
            ty.iter().for_each(|ty| check_value(expr, ty, span));
            if let Some(ty) = cast {
                let (checks, ty) = (checks(span), spelled(&ty));
                *expr = syn::Expr::Verbatim(quote!(#checks::coerced::<#ty>(#expr)));
            }
        }
    }

    fn visit_expr_if_mut(&mut self, it: &mut syn::ExprIf) {
        let checks = self.condition(&mut it.cond, false);
        self.block_after(&checks, &mut it.then_branch);
        it.else_branch.iter_mut().for_each(|(_, branch)| self.visit_expr_mut(branch));
    }

    fn visit_expr_while_mut(&mut self, it: &mut syn::ExprWhile) {
        let checks = self.condition(&mut it.cond, false);
        self.block_after(&checks, &mut it.body);
    }

    fn visit_expr_for_loop_mut(&mut self, it: &mut syn::ExprForLoop) {
        self.visit_expr_mut(&mut it.expr);
        let checks = self.pattern(&mut it.pat);
        self.block_after(&checks, &mut it.body);
    }

    /// Visits a `match` and adds a catch-all arm, so that only the original reports a missing one.
    fn visit_expr_match_mut(&mut self, it: &mut syn::ExprMatch) {
        visit_mut::visit_expr_match_mut(self, it);
        it.arms.iter_mut().for_each(|arm| _ = arm.comma.get_or_insert_default());
        it.arms.push(syn::parse_quote!(_ => loop {},));
    }

    fn visit_arm_mut(&mut self, syn::Arm { pat, body, .. }: &mut syn::Arm) {
        let checks = match pat {
            syn::Pat::Guard(it) => {
                let checks = self.pattern(&mut it.pat);
                self.guard(&mut it.guard, &checks);
                TokenStream::new()
            }
            pat => self.pattern(pat),
        };
        self.visit_expr_mut(body);
        if !checks.is_empty() {
            **body = syn::Expr::Verbatim(quote!({ #checks (#body) }));
        }
    }

    /// Visits a closure and makes its body unreachable, since rustc checks a closure's borrows even if it is never
    /// made.
    fn visit_expr_closure_mut(&mut self, it: &mut syn::ExprClosure) {
        let checks: TokenStream = it.inputs.iter_mut().map(|input| self.pattern(input)).collect();
        self.visit_return_type_mut(&mut it.output);
        self.visit_expr_mut(&mut it.body);
        let (span, private, body) = (it.inputs_begin.span, private(), &it.body);
        let (mut unpacks, mut result) = (TokenStream::new(), quote!((#body)));
        if let Some(Claim::Closure { inputs, output }) = self.take(span, TokenKind::Closure) {
            for (position, ty) in inputs {
                let pat = match &mut it.inputs[position] {
                    syn::Pat::Type(typed) => &mut *typed.pat,
                    pat => pat,
                };
                let (name, ty) =
                    (quote::format_ident!("__argument{position}", span = Span::mixed_site()), spelled(&ty));
                let check = check("place", &quote!(#ty, _, _), &quote_spanned!(span=> &#name,), span);
                unpacks.extend(quote!(#check; let #pat = #name;));
                *pat = syn::Pat::Verbatim(quote!(#name));
            }
            if let Some(ty) = output {
                // The second `return` takes its type from the first, and so changes no coercion.
                let mut second = syn::Expr::Verbatim(quote!(#private::unreachable()));
                check_value(&mut second, &ty, span);
                result = quote!(return #result; return #second;);
            }
        }
        let block = block_of(verbatim(quote!(loop {}; #unpacks #checks #result)));
        *it.body = syn::Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block });
    }

    fn visit_expr_const_mut(&mut self, it: &mut syn::ExprConst) {
        let original = it.block.clone();
        self.visit_block_mut(&mut it.block);
        it.block.stmts = vec![verbatim(in_dead_branch(&it.block, &original))];
    }

    fn visit_expr_repeat_mut(&mut self, it: &mut syn::ExprRepeat) {
        self.visit_expr_mut(&mut it.expr);
        self.constant_in_place(&mut it.len);
    }

    fn visit_type_array_mut(&mut self, it: &mut syn::TypeArray) {
        self.visit_type_mut(&mut it.elem);
        self.constant_in_place(&mut it.len);
    }

    fn visit_generic_argument_mut(&mut self, it: &mut syn::GenericArgument) {
        match it {
            syn::GenericArgument::Const(expr) => self.constant_in_place(expr),
            _ => visit_mut::visit_generic_argument_mut(self, it),
        }
    }

    /// Writes a shorthand field, as in `Point { x }`, in full, so that it has room for a check.
    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        self.visit_expr_mut(&mut field.expr);
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        self.visit_pat_mut(&mut field.pat);
    }

    fn visit_pat_mut(&mut self, pat: &mut syn::Pat) {
        match pat {
            // The value that it is matched against gives a literal its type, and a pattern has no room for a check.
            syn::Pat::Lit(it) => self.visit_expr_mut(&mut syn::Expr::Lit(it.clone())),
            syn::Pat::Range(it) => {
                [&it.start, &it.end].into_iter().flatten().for_each(|end| self.visit_expr_mut(&mut end.clone()))
            }
            syn::Pat::Path(it) => _ = self.path(&mut it.qself, &mut it.path),
            _ => visit_mut::visit_pat_mut(self, pat),
        }
    }

    fn visit_pat_ident_mut(&mut self, it: &mut syn::PatIdent) {
        it.subpat.iter_mut().for_each(|(_, inner)| self.visit_pat_mut(inner));
        let (name, span) = (&it.ident, it.ident.span());
        if let Some(Claim::Variable { ty, may_be_constant }) = self.take(span, TokenKind::Binding) {
            let ty = spelled(&ty);
            let check = check("place", &quote!(#ty, _, _), &quote_spanned!(span=> &#name,), span);
            self.bindings.push(quote!(#check;));
            // rustc refuses this form for a constant.
            if may_be_constant {
                it.subpat = Some((<Token![@]>::default(), Box::new(syn::parse_quote!(_))));
            }
        }
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        self.arguments_of(mac);
    }

    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
}

fn site_of(expr: &syn::Expr) -> Option<(Span, TokenKind)> {
    Some(match expr {
        syn::Expr::Call(it) => (it.paren_token.span.open(), TokenKind::Call),
        syn::Expr::MethodCall(it) => (it.method.span(), TokenKind::Method),
        syn::Expr::Field(it) => (it.member.span(), TokenKind::Field),
        syn::Expr::Index(it) => (it.bracket_token.span.open(), TokenKind::Index),
        syn::Expr::Binary(it) if !matches!(it.op, syn::BinOp::And(_) | syn::BinOp::Or(_)) => {
            (it.op.span(), TokenKind::Operator)
        }
        syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(star), .. }) => (star.span, TokenKind::Deref),
        _ => return None,
    })
}

/// Checks an expression's operands, and its receiver, its callee or the value that it takes a part of.
fn check_parts(
    expr: &mut syn::Expr,
    claims: &[(usize, Spelling)],
    receiver: Option<Spelling>,
    probes: &[Probe],
    borrow: Option<Mutability>,
    span: Span,
) {
    let (base, mut operands): (Option<&mut syn::Expr>, Vec<&mut syn::Expr>) = match expr {
        syn::Expr::Call(it) => (Some(&mut it.func), it.args.iter_mut().collect()),
        syn::Expr::MethodCall(it) => (Some(&mut it.receiver), it.args.iter_mut().collect()),
        syn::Expr::Field(it) => (Some(&mut it.base), Vec::new()),
        syn::Expr::Index(it) => (Some(&mut it.expr), vec![&mut it.index]),
        syn::Expr::Unary(it) => (Some(&mut it.expr), Vec::new()),
        syn::Expr::Binary(it) => (None, vec![&mut it.right]),
        _ => return,
    };
    for (position, ty) in claims {
        check_value(operands[*position], ty, span);
    }
    let Some(base) = base else { return };
    // A variable has been checked where it is declared, and a parameter's type is written.
    let is_variable = matches!(base, syn::Expr::Path(it) if it.path.get_ident().is_some_and(|it| it.to_string().starts_with(char::is_lowercase)));
    let subject = probes::subject();
    let ty = receiver.filter(|_| !is_variable).map(|ty| {
        let ty = spelled(&ty);
        let check = check("place", &quote!(#ty, _, _), &quote!(#subject,), span);
        quote!(#check;)
    });
    if ty.is_none() && probes.is_empty() && borrow.is_none() {
        return;
    }
    // The checks inside `base` see the borrow that we claim, and the one around it compares that with rustc's.
    let reference = if borrow == Some(Mutability::Mutable) { quote!(&*&mut (#base)) } else { quote!(&(#base)) };
    let probes = probes::write(probes, operands.len(), span);
    let mut pointer = quote!({ let #subject = #reference; #ty #probes #subject });
    if let Some(borrow) = borrow {
        let (checks, ours) =
            (checks(span), if borrow == Mutability::Mutable { quote!(Mutable) } else { quote!(Shared) });
        pointer = check("watch", &quote!(#checks::#ours, _, _, _), &quote!(#pointer, 0,), span);
    }
    *base = syn::Expr::Verbatim(quote!((*#pointer)));
}

fn check_value(expr: &mut syn::Expr, ty: &str, span: Span) {
    let ty = spelled(ty);
    *expr = syn::Expr::Verbatim(check("value", &quote!(#ty, _, _), &quote!(#expr,), span));
}

/// A constant expression with the value of `original`, and the types of `checked` too.
fn in_dead_branch(checked: &impl ToTokens, original: &impl ToTokens) -> TokenStream {
    quote!(if false { loop {}; (#checked) } else { (#original) })
}

fn block_of(stmt: syn::Stmt) -> syn::Block {
    syn::Block { brace_token: Default::default(), stmts: vec![stmt] }
}

/// The type in `Type::name`.
fn prefix_of(qself: Option<&syn::QSelf>, path: &syn::Path) -> TokenStream {
    let segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
    let (qself, path) = (qself.cloned(), syn::Path { segments, ..path.clone() });
    match qself {
        Some(qself) if path.segments.is_empty() => qself.ty.into_token_stream(),
        _ => syn::TypePath { attrs: Vec::new(), qself, path }.into_token_stream(),
    }
}

fn verbatim(statements: TokenStream) -> syn::Stmt {
    syn::Stmt::Expr(syn::Expr::Verbatim(statements), None)
}

pub(super) fn is_literal(expr: &syn::Expr) -> bool {
    literal_in(expr).is_some()
}

/// The literal that an expression is, or is the negation of.
fn literal_in(expr: &syn::Expr) -> Option<&syn::Lit> {
    fn plain(expr: &syn::Expr) -> Option<&syn::Lit> {
        match expr {
            syn::Expr::Lit(it) => Some(&it.lit),
            syn::Expr::Paren(syn::ExprParen { expr, .. }) | syn::Expr::Group(syn::ExprGroup { expr, .. }) => {
                plain(expr)
            }
            _ => None,
        }
    }
    match expr {
        syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => plain(expr),
        _ => plain(expr),
    }
}
