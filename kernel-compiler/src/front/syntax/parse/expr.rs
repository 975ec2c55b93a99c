//! Expressions, other than those that steer control.

use std::mem;

use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;

use super::{
    Origin, Parser, member_name, name_of,
    scope::Namespace,
    ty::{ImplTrait, mutability},
};
use crate::{
    front::{
        error::{Refusal, Result},
        syntax::ast::*,
        types::ty::Prim,
    },
    source::Loc,
};

impl ExprKind {
    pub(super) fn at(self, at: Loc) -> Expr {
        Expr { kind: self, at, site: None }
    }
}

impl Parser<'_> {
    pub(super) fn expr(&mut self, expr: &syn::Expr) -> Result<Expr> {
        self.nested(expr, |this| match expr {
            syn::Expr::Group(it) => this.inert(&it.attrs).and_then(|()| this.expr(&it.expr)),
            syn::Expr::Paren(it) => this.parenthesised(it),
            syn::Expr::Lit(it) => this.inert(&it.attrs).and_then(|()| this.literal(&it.lit)),
            syn::Expr::Path(it) => this.inert(&it.attrs).and_then(|()| this.path_expr(it.qself.as_ref(), &it.path)),
            syn::Expr::Binary(it) => this.binary(it),
            syn::Expr::Call(it) => this.call(it),
            syn::Expr::MethodCall(it) => this.method_call(it),
            syn::Expr::Assign(it) => this.assign(it),
            syn::Expr::Struct(it) => this.struct_literal(it),
            syn::Expr::Range(it) => this.range(it),
            syn::Expr::Closure(it) => this.closure(it),
            syn::Expr::Macro(it) => this.inert(&it.attrs).and_then(|()| this.macro_call(&it.mac)),
            syn::Expr::Field(_) | syn::Expr::Index(_) | syn::Expr::Cast(_) => this.postfix(expr),
            syn::Expr::Tuple(_)
            | syn::Expr::Array(_)
            | syn::Expr::Repeat(_)
            | syn::Expr::Reference(_)
            | syn::Expr::RawAddr(_)
            | syn::Expr::Unary(_)
            | syn::Expr::Const(_) => this.prefix(expr),
            _ => this.control(expr),
        })
    }

    pub(super) fn boxed(&mut self, expr: &syn::Expr) -> Result<Box<Expr>> {
        self.expr(expr).map(Box::new)
    }

    pub(super) fn optional(&mut self, expr: Option<&syn::Expr>) -> Result<Option<Box<Expr>>> {
        expr.map(|expr| self.boxed(expr)).transpose()
    }

    pub(super) fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e syn::Expr>) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    /// An expression that starts at `span` and has these attributes.
    pub(super) fn finish(&mut self, kind: ExprKind, attrs: &[syn::Attribute], span: Span) -> Result<Expr> {
        self.inert(attrs)?;
        Ok(kind.at(self.loc(span)))
    }

    fn parenthesised(&mut self, it: &syn::ExprParen) -> Result<Expr> {
        self.inert(&it.attrs)?;
        Ok(Expr { at: self.loc(it.paren_token.span.open()), ..self.expr(&it.expr)? })
    }

    fn postfix(&mut self, expr: &syn::Expr) -> Result<Expr> {
        let (attrs, first) = match expr {
            syn::Expr::Field(it) => (&it.attrs, self.boxed(&it.base)?),
            syn::Expr::Index(it) => (&it.attrs, self.boxed(&it.expr)?),
            syn::Expr::Cast(it) => (&it.attrs, self.boxed(&it.expr)?),
            _ => unreachable!("not a postfix expression"),
        };
        self.inert(attrs)?;
        let at = first.at;
        let (kind, site) = match expr {
            syn::Expr::Field(it) => {
                let span = it.member.span();
                (ExprKind::Field(first, member_name(&it.member), self.loc(span)), self.site(span, TokenKind::Field))
            }
            syn::Expr::Index(it) => {
                let kind = ExprKind::Index(first, self.boxed(&it.index)?);
                (kind, self.site(it.bracket_token.span.open(), TokenKind::Index))
            }
            syn::Expr::Cast(it) => (ExprKind::Cast(first, self.ty(&it.ty)?), None),
            _ => unreachable!("not a postfix expression"),
        };
        Ok(Expr { kind, at, site })
    }

    fn prefix(&mut self, expr: &syn::Expr) -> Result<Expr> {
        let (kind, attrs, span) = match expr {
            syn::Expr::Tuple(it) => (ExprKind::Tuple(self.exprs(&it.elems)?), &it.attrs, it.paren_token.span.open()),
            syn::Expr::Array(it) => (ExprKind::Array(self.exprs(&it.elems)?), &it.attrs, it.bracket_token.span.open()),
            syn::Expr::Repeat(it) => {
                let kind = ExprKind::Repeat(self.boxed(&it.expr)?, self.const_arg(&it.len)?);
                (kind, &it.attrs, it.bracket_token.span.open())
            }
            syn::Expr::Reference(it) => {
                let kind = ExprKind::Borrow(mutability(it.mutability.is_some()), self.boxed(&it.expr)?);
                (kind, &it.attrs, it.and_token.span)
            }
            syn::Expr::RawAddr(it) => {
                let mutability = mutability(matches!(it.mutability, syn::PointerMutability::Mut(_)));
                let borrow = ExprKind::Borrow(mutability, self.boxed(&it.expr)?).at(self.loc(it.and_token.span));
                let kind = ExprKind::Cast(Box::new(borrow), Type::Ptr(mutability, Box::new(Type::Infer)));
                (kind, &it.attrs, it.and_token.span)
            }
            syn::Expr::Unary(it) => {
                let operand = self.boxed(&it.expr)?;
                let kind = match it.op {
                    syn::UnOp::Deref(_) => ExprKind::Deref(operand),
                    syn::UnOp::Not(_) => ExprKind::Unary(UnaryOp::Not, operand),
                    syn::UnOp::Neg(_) => ExprKind::Unary(UnaryOp::Neg, operand),
                    _ => return self.refuse(&it.op, Refusal::UnknownSyntax),
                };
                if let ExprKind::Deref(_) = kind {
                    let site = self.site(it.op.span(), TokenKind::Deref);
                    return Ok(Expr { site, ..self.finish(kind, &it.attrs, it.op.span())? });
                }
                (kind, &it.attrs, it.op.span())
            }
            syn::Expr::Const(it) => {
                (ExprKind::ConstBlock(Box::new(self.block(&it.block, None)?)), &it.attrs, it.const_token.span)
            }
            _ => unreachable!("not a prefix expression"),
        };
        self.finish(kind, attrs, span)
    }

    fn literal(&mut self, lit: &syn::Lit) -> Result<Expr> {
        let at = self.loc(lit.span());
        let suffix = Prim::named(lit.suffix());
        let (literal, is_negative) = match lit {
            _ if suffix.is_none() && !lit.suffix().is_empty() => return Err(Refusal::UnknownSyntax.at(at)),
            syn::Lit::Int(it) => {
                let digits = it.base10_digits().trim_start_matches('-');
                let literal = match suffix {
                    Some(prim) if prim.is_float() => Literal::Float(digits.into(), suffix),
                    _ => Literal::Int(digits.parse().map_err(|_| Refusal::UnknownSyntax.at(at))?, suffix),
                };
                (literal, it.base10_digits().starts_with('-'))
            }
            syn::Lit::Float(it) => {
                let digits = it.base10_digits();
                (Literal::Float(digits.trim_start_matches('-').into(), suffix), digits.starts_with('-'))
            }
            syn::Lit::Bool(it) => (Literal::Bool(it.value), false),
            syn::Lit::Char(it) => (Literal::Char(it.value()), false),
            syn::Lit::Byte(it) => (Literal::Int(it.value().into(), Some(Prim::U8)), false),
            syn::Lit::ByteStr(it) => {
                let byte = |byte: u8| ExprKind::Literal(Literal::Int(byte.into(), Some(Prim::U8))).at(at);
                let bytes = match it.value() {
                    bytes if bytes.is_empty() => ExprKind::Repeat(Box::new(byte(0)), Type::Literal(0)),
                    bytes => ExprKind::Array(bytes.into_iter().map(byte).collect()),
                };
                return Ok(ExprKind::Borrow(mutability(false), Box::new(bytes.at(at))).at(at));
            }
            syn::Lit::Str(it) => (Literal::Str(it.value().into()), false),
            _ => return Err(Refusal::Literal.at(at)),
        };
        let expr = Expr { kind: ExprKind::Literal(literal), at, site: self.site(lit.span(), TokenKind::Literal) };
        Ok(if is_negative { ExprKind::Unary(UnaryOp::Neg, Box::new(expr)).at(at) } else { expr })
    }

    pub(super) fn path_expr(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path) -> Result<Expr> {
        let at = self.loc(qself.map_or_else(|| path.segments[0].ident.span(), |qself| qself.lt_token.span));
        if let (None, Some(ident)) = (qself, path.get_ident())
            && let Some(local) = self.variable(ident)?
        {
            return Ok(ExprKind::Local(local).at(at));
        }
        let (kind, last) = (ExprKind::Path(Box::new(self.path(qself, path, Namespace::Value)?)), last_ident(path));
        Ok(Expr { kind, at, site: self.site(last.span(), TokenKind::Path(name_of(last))) })
    }

    fn binary(&mut self, it: &syn::ExprBinary) -> Result<Expr> {
        use {BinaryOp::*, syn::BinOp as Syn};
        self.inert(&it.attrs)?;
        let (left, right) = (self.boxed(&it.left)?, self.boxed(&it.right)?);
        let at = left.at;
        let (build, op): (fn(_, _, _) -> _, _) = match it.op {
            Syn::And(_) => return Ok(ExprKind::Logical(LogicalOp::And, left, right).at(at)),
            Syn::Or(_) => return Ok(ExprKind::Logical(LogicalOp::Or, left, right).at(at)),
            Syn::Add(_) => (ExprKind::Binary, Add),
            Syn::Sub(_) => (ExprKind::Binary, Sub),
            Syn::Mul(_) => (ExprKind::Binary, Mul),
            Syn::Div(_) => (ExprKind::Binary, Div),
            Syn::Rem(_) => (ExprKind::Binary, Rem),
            Syn::BitAnd(_) => (ExprKind::Binary, BitAnd),
            Syn::BitOr(_) => (ExprKind::Binary, BitOr),
            Syn::BitXor(_) => (ExprKind::Binary, BitXor),
            Syn::Shl(_) => (ExprKind::Binary, Shl),
            Syn::Shr(_) => (ExprKind::Binary, Shr),
            Syn::Eq(_) => (ExprKind::Binary, Eq),
            Syn::Ne(_) => (ExprKind::Binary, Ne),
            Syn::Lt(_) => (ExprKind::Binary, Lt),
            Syn::Le(_) => (ExprKind::Binary, Le),
            Syn::Gt(_) => (ExprKind::Binary, Gt),
            Syn::Ge(_) => (ExprKind::Binary, Ge),
            Syn::AddAssign(_) => (ExprKind::AssignOp, Add),
            Syn::SubAssign(_) => (ExprKind::AssignOp, Sub),
            Syn::MulAssign(_) => (ExprKind::AssignOp, Mul),
            Syn::DivAssign(_) => (ExprKind::AssignOp, Div),
            Syn::RemAssign(_) => (ExprKind::AssignOp, Rem),
            Syn::BitAndAssign(_) => (ExprKind::AssignOp, BitAnd),
            Syn::BitOrAssign(_) => (ExprKind::AssignOp, BitOr),
            Syn::BitXorAssign(_) => (ExprKind::AssignOp, BitXor),
            Syn::ShlAssign(_) => (ExprKind::AssignOp, Shl),
            Syn::ShrAssign(_) => (ExprKind::AssignOp, Shr),
            _ => return self.refuse(&it.op, Refusal::UnknownSyntax),
        };
        Ok(Expr { kind: build(op, left, right), at, site: self.site(it.op.span(), TokenKind::Operator) })
    }

    fn call(&mut self, it: &syn::ExprCall) -> Result<Expr> {
        self.inert(&it.attrs)?;
        let callee = self.boxed(&it.func)?;
        let (at, kind) = (callee.at, ExprKind::Call(callee, self.exprs(&it.args)?));
        Ok(Expr { kind, at, site: self.site(it.paren_token.span.open(), TokenKind::Call) })
    }

    fn method_call(&mut self, it: &syn::ExprMethodCall) -> Result<Expr> {
        self.inert(&it.attrs)?;
        let receiver = self.boxed(&it.receiver)?;
        let args = it.turbofish.as_ref().map(|args| self.angle_args(args, &mut ImplTrait::Refused)).transpose()?;
        let method =
            Segment { name: name_of(&it.method), args: args.unwrap_or_default(), at: self.loc(it.method.span()) };
        let (at, kind) = (receiver.at, ExprKind::MethodCall(receiver, Box::new(method), self.exprs(&it.args)?));
        Ok(Expr { kind, at, site: self.site(it.method.span(), TokenKind::Method) })
    }

    /// A call of a function in the library, for desugared code.
    pub(super) fn library_call(&mut self, path: &str, args: Vec<Expr>, at: Loc) -> Expr {
        let callee = ExprKind::Path(Box::new(self.library_path(path, at))).at(at);
        ExprKind::Call(Box::new(callee), args).at(at)
    }

    fn struct_literal(&mut self, it: &syn::ExprStruct) -> Result<Expr> {
        let path = Box::new(self.path(it.qself.as_ref(), &it.path, Namespace::Type)?);
        let mut fields = Vec::new();
        for field in &it.fields {
            self.inert(&field.attrs)?;
            fields.push((member_name(&field.member), self.expr(&field.expr)?));
        }
        let rest = self.optional(it.rest.as_deref())?;
        self.finish(ExprKind::Struct { path, fields, rest }, &it.attrs, it.path.segments[0].ident.span())
    }

    fn range(&mut self, it: &syn::ExprRange) -> Result<Expr> {
        self.inert(&it.attrs)?;
        let (start, end) = (self.optional(it.start.as_deref())?, self.optional(it.end.as_deref())?);
        let at = start.as_ref().map_or_else(|| self.loc(it.limits.span()), |start| start.at);
        let is_closed = matches!(it.limits, syn::RangeLimits::Closed(_));
        let (path, fields) = match (start, end) {
            (Some(start), Some(end)) if is_closed => {
                return Ok(self.library_call("ops::RangeInclusive::new", vec![*start, *end], at));
            }
            (Some(start), Some(end)) => ("ops::Range", vec![("start".into(), *start), ("end".into(), *end)]),
            (Some(start), None) => ("ops::RangeFrom", vec![("start".into(), *start)]),
            (None, Some(end)) if is_closed => ("ops::RangeToInclusive", vec![("end".into(), *end)]),
            (None, Some(end)) => ("ops::RangeTo", vec![("end".into(), *end)]),
            (None, None) => ("ops::RangeFull", Vec::new()),
        };
        Ok(ExprKind::Struct { path: Box::new(self.library_path(path, at)), fields, rest: None }.at(at))
    }

    fn closure(&mut self, it: &syn::ExprClosure) -> Result<Expr> {
        if let Some(token) = &it.asyncness {
            return self.refuse(token, Refusal::Async);
        }
        // The edition decides whether a closure captures fields or whole variables. rustc takes it from either end.
        if self.origin == Origin::User {
            let start = it.capture.map_or(it.inputs_begin.span, |token| token.span);
            let end = it.body.to_token_stream().into_iter().last().map(|token| token.span());
            [start].into_iter().chain(end).for_each(|span| self.assume_edition(span));
        }
        let first_local = LocalId(self.body.locals.len() as u32);
        let labels = mem::take(&mut self.body.labels);
        let closure = self.scoped(|this| -> Result<_> {
            let params = it.inputs.iter().map(|input| this.typed_pat(input, false)).collect::<Result<_>>()?;
            let output = match &it.output {
                syn::ReturnType::Default => Type::Infer,
                syn::ReturnType::Type(_, ty) => this.ty(ty)?,
            };
            Ok(Closure { is_move: it.capture.is_some(), first_local, params, output, body: this.expr(&it.body)? })
        });
        self.body.labels = labels;
        let expr = self.finish(ExprKind::Closure(Box::new(closure?)), &it.attrs, it.inputs_begin.span)?;
        Ok(Expr { site: self.site(it.inputs_begin.span, TokenKind::Closure), ..expr })
    }

    /// Reads an assignment. `(a, b) = value` is desugared into `{ let (x, y) = value; a = x; b = y; }`.
    fn assign(&mut self, it: &syn::ExprAssign) -> Result<Expr> {
        self.inert(&it.attrs)?;
        let mut stmts = Vec::new();
        let Some(pat) = self.assignee(&it.left, &mut stmts)? else {
            let (place, value) = (self.boxed(&it.left)?, self.boxed(&it.right)?);
            let at = place.at;
            return Ok(ExprKind::Assign(place, value).at(at));
        };
        let (at, init) = (pat.at, Some(self.boxed(&it.right)?));
        stmts.insert(0, Stmt::Let { pat: Box::new(pat), ty: Type::Infer, init, otherwise: None });
        Ok(ExprKind::Block { label: None, stmts, tail: None }.at(at))
    }

    /// The pattern for the left of an assignment, or `None` if it is one place.
    fn assignee(&mut self, expr: &syn::Expr, stmts: &mut Vec<Stmt>) -> Result<Option<Pat>> {
        let kind = match expr {
            syn::Expr::Infer(it) => self.inert(&it.attrs).map(|()| PatKind::Wild)?,
            syn::Expr::Tuple(it) => {
                let (fields, gap) = self.assignees(&it.elems, stmts)?;
                PatKind::Tuple { path: None, fields, gap }
            }
            syn::Expr::Array(it) => {
                let (mut before, gap) = self.assignees(&it.elems, stmts)?;
                let after = before.split_off(gap.unwrap_or(before.len()));
                let middle = gap.map(|_| Box::new(Pat { kind: PatKind::Wild, at: Loc::default() }));
                PatKind::Slice { before, middle, after }
            }
            syn::Expr::Call(it) if let syn::Expr::Path(name) = &*it.func => {
                let path = Some(Box::new(self.path(name.qself.as_ref(), &name.path, Namespace::Value)?));
                let (fields, gap) = self.assignees(&it.args, stmts)?;
                PatKind::Tuple { path, fields, gap }
            }
            syn::Expr::Struct(it) => {
                let path = Box::new(self.path(it.qself.as_ref(), &it.path, Namespace::Type)?);
                it.fields.iter().try_for_each(|field| self.inert(&field.attrs))?;
                let (pats, _) = self.assignees(it.fields.iter().map(|field| &field.expr), stmts)?;
                let names = it.fields.iter().map(|field| member_name(&field.member));
                PatKind::Struct { path, fields: names.zip(pats).collect() }
            }
            syn::Expr::Paren(it) if is_rest(&it.expr) => {
                PatKind::Tuple { path: None, fields: Vec::new(), gap: Some(0) }
            }
            syn::Expr::Paren(it) => return self.assignee(&it.expr, stmts),
            syn::Expr::Group(it) => return self.assignee(&it.expr, stmts),
            _ => return Ok(None),
        };
        Ok(Some(Pat { kind, at: self.loc(expr.span()) }))
    }

    fn assignees<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e syn::Expr>,
        stmts: &mut Vec<Stmt>,
    ) -> Result<(Vec<Pat>, Option<usize>)> {
        let (mut pats, mut gap) = (Vec::new(), None);
        for expr in exprs {
            if let syn::Expr::Range(rest) = expr
                && is_rest(expr)
            {
                self.inert(&rest.attrs)?;
                gap = Some(pats.len());
            } else if let Some(pat) = self.assignee(expr, stmts)? {
                pats.push(pat);
            } else {
                let place = self.boxed(expr)?;
                let at = place.at;
                let (pat, value) = self.temporary(at, false);
                stmts.push(Stmt::Expr { expr: ExprKind::Assign(place, Box::new(value)).at(at), has_semicolon: true });
                pats.push(pat);
            }
        }
        Ok((pats, gap))
    }

    /// A variable without a name: the pattern that binds it, and a use of it.
    pub(super) fn temporary(&mut self, at: Loc, is_assigned: bool) -> (Pat, Expr) {
        let local = self.new_local("".into(), at, is_assigned);
        (
            Pat { kind: PatKind::Bind { local, by_ref: None, is_mut: false, inner: None }, at },
            ExprKind::Local(local).at(at),
        )
    }
}

fn last_ident(path: &syn::Path) -> &syn::Ident {
    &path.segments[path.segments.len() - 1].ident
}

/// Tells whether a part of an assignment's left side is `..`.
fn is_rest(expr: &syn::Expr) -> bool {
    matches!(expr, syn::Expr::Range(syn::ExprRange { start: None, end: None, .. }))
}
