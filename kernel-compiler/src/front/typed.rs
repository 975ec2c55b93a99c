//! A body after inference: every expression has its type, and every implicit borrow, dereference and coercion is
//! written out. It is still generic, so an operator or a trait's member finds its impl only when it is lowered.

use std::rc::Rc;

use la_arena::{Arena, Idx};

pub(crate) use super::ast::{BinaryOp, LabelId, Literal, LocalId, LogicalOp, Message, UnaryOp};
use super::{
    ast,
    layout::Layout,
    program::ItemId,
    ty::{Args, Mutability, Ty},
};
use crate::{
    ir::{Output, PanicKind, Unroll},
    source::Loc,
};

#[derive(Debug)]
pub(crate) struct Body {
    pub(crate) exprs: Arena<Expr>,
    pub(crate) pats: Arena<Pat>,
    pub(crate) locals: Vec<(ast::Local, Ty)>,
    pub(crate) params: Vec<PatId>,
    pub(crate) value: ExprId,
    pub(crate) closures: Vec<Closure>,
    /// The type behind each `impl Trait` of the output.
    pub(crate) opaques: Vec<(ItemId, Ty)>,
    /// The expression at each token that rustc can be asked about.
    pub(crate) tokens: Vec<(Loc, ExprId)>,
    /// For each call of an inherent method, the types of the receiver that had none of that name.
    pub(crate) passed_over: Vec<(super::ast::Name, Loc, Ty)>,
}

pub(crate) type ExprId = Idx<Expr>;
pub(crate) type PatId = Idx<Pat>;

#[derive(Debug)]
pub(crate) struct Expr {
    pub(crate) kind: ExprKind,
    pub(crate) ty: Ty,
    pub(crate) at: Loc,
}

/// A [`Mutability`] says how a place is used.
#[derive(Debug)]
pub(crate) enum ExprKind {
    Literal(Literal),
    Local(LocalId, Mutability),
    Const(ItemId, Args, Mutability),
    ConstParam(u32),
    /// A function or a constructor. Its type says which.
    Function,
    /// A tuple, an array, a struct or a variant: its fields by position, in the order written.
    Aggregate {
        variant: u32,
        fields: Vec<(u32, ExprId)>,
        rest: Option<ExprId>,
    },
    Repeat(ExprId),
    Field(ExprId, u32),
    Index(ExprId, ExprId, Mutability),
    Deref(ExprId, Mutability),
    Borrow(ExprId),
    /// From a pointer to an array to a pointer to a slice.
    Unsize(ExprId),
    /// From `!` to any type.
    Never(ExprId),
    Cast(ExprId),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    Logical(LogicalOp, ExprId, ExprId),
    Assign(ExprId, ExprId),
    AssignOp(BinaryOp, ExprId, ExprId),
    /// It is at the callee's place, which for a method is its name.
    Call(ExprId, Vec<ExprId>),
    /// The value of a place, as a place of its own.
    Copy(ExprId),
    Closure(u32),
    Block {
        label: Option<LabelId>,
        stmts: Vec<Stmt>,
        tail: Option<ExprId>,
    },
    Let(PatId, ExprId),
    If(ExprId, ExprId, Option<ExprId>),
    Match(ExprId, Vec<Arm>),
    Loop {
        label: LabelId,
        unroll: Unroll,
        body: ExprId,
    },
    Break(LabelId, Option<ExprId>),
    Continue(LabelId),
    Return(Option<ExprId>),
    Panic(PanicKind, Message, Vec<ExprId>),
    Print(Output, Message, Vec<ExprId>),
    Ptx(Rc<super::ast::Ptx>, Vec<ExprId>),
}

#[derive(Debug)]
pub(crate) enum Stmt {
    Let { pat: PatId, init: Option<ExprId>, otherwise: Option<ExprId> },
    Expr(ExprId),
}

#[derive(Debug)]
pub(crate) struct Arm {
    pub(crate) pat: PatId,
    pub(crate) guard: Option<ExprId>,
    pub(crate) body: ExprId,
}

#[derive(Debug)]
pub(crate) struct Closure {
    pub(crate) params: Vec<PatId>,
    pub(crate) body: ExprId,
    pub(crate) is_move: bool,
    pub(crate) captures: Vec<Capture>,
}

/// A variable from outside a closure, or one field of it. No capture is a part of another.
#[derive(Debug)]
pub(crate) struct Capture {
    pub(crate) local: LocalId,
    pub(crate) fields: Rc<[u32]>,
    /// One of its uses, for its type.
    pub(crate) expr: ExprId,
    pub(crate) mutability: Mutability,
}

#[derive(Debug)]
pub(crate) struct Pat {
    pub(crate) kind: PatKind,
    pub(crate) at: Loc,
}

#[derive(Debug)]
pub(crate) enum PatKind {
    Wild,
    Bind {
        local: LocalId,
        by_ref: bool,
        inner: Option<PatId>,
    },
    Deref(PatId),
    Equals(ExprId),
    Range {
        start: Option<ExprId>,
        end: Option<ExprId>,
        is_inclusive: bool,
    },
    /// A tuple, a struct or a variant.
    Fields {
        variant: u32,
        fields: Vec<(u32, PatId)>,
    },
    Slice {
        before: Vec<PatId>,
        middle: Option<PatId>,
        after: Vec<PatId>,
    },
    Or(Vec<PatId>),
}

impl Body {
    /// Whether the pattern, or one inside it, passes the test.
    pub(crate) fn any_pat(&self, pat: PatId, test: &impl Fn(&Pat) -> bool) -> bool {
        test(&self.pats[pat]) || self.pats[pat].kind.parts().into_iter().any(|part| self.any_pat(part, test))
    }
}

impl PatKind {
    pub(crate) fn parts(&self) -> Vec<PatId> {
        match self {
            PatKind::Wild | PatKind::Equals(_) | PatKind::Range { .. } => Vec::new(),
            PatKind::Bind { inner, .. } => inner.iter().copied().collect(),
            PatKind::Deref(inner) => vec![*inner],
            PatKind::Fields { fields, .. } => fields.iter().map(|field| field.1).collect(),
            PatKind::Slice { before, middle, after } => before.iter().chain(middle).chain(after).copied().collect(),
            PatKind::Or(cases) => cases.clone(),
        }
    }
}

impl Closure {
    /// A closure copies what it only reads, as nothing can change that while it lives. Arrays are not worth copying.
    pub(crate) fn borrows(&self, capture: &Capture, layout: &Layout) -> bool {
        !self.is_move && (capture.is_written() || layout.holds.array && !layout.holds.pointer)
    }
}

impl Capture {
    pub(crate) fn is_written(&self) -> bool {
        self.mutability == Mutability::Mutable
    }
}

/// If the expression is a variable or a field of one: that variable, how it is used, and the fields in order.
pub(crate) fn variable_part(exprs: &Arena<Expr>, expr: ExprId) -> Option<(LocalId, Mutability, Vec<u32>)> {
    match exprs[expr].kind {
        ExprKind::Local(local, mutability) => Some((local, mutability, Vec::new())),
        ExprKind::Field(base, field) => {
            let mut part = variable_part(exprs, base)?;
            part.2.push(field);
            Some(part)
        }
        _ => None,
    }
}
