//! A body after inference: every expression has its type, and every implicit borrow, dereference and coercion is
//! written out. It is still generic, so an operator or a trait's member finds its impl only when it is lowered.

use std::rc::Rc;

use la_arena::{Arena, Idx};

use super::{
    decision::Decisions,
    layout::Layout,
    ty::{Args, Head, Mutability, Ty},
};
pub(crate) use crate::front::syntax::ast::{BinaryOp, LabelId, Literal, LocalId, LogicalOp, Message, UnaryOp};
use crate::{
    front::{resolve::program::ItemId, syntax::ast},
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
    /// The user's types that closures were taken to move, where that shows, each with its closure's place. An
    /// `impl Copy` that we cannot see would make that wrong, so rustc has to confirm that there is none.
    pub(crate) not_copy: Vec<(Loc, Ty)>,
    /// The type behind each `impl Trait` of the output.
    pub(crate) opaques: Vec<(ItemId, Ty)>,
    /// The decisions for rustc to confirm. They are empty except in the unit that is being linked.
    pub(crate) decisions: Decisions,
}

pub(crate) type ExprId = Idx<Expr>;
pub(crate) type PatId = Idx<Pat>;

#[derive(Debug)]
pub(crate) struct Expr {
    pub(crate) kind: ExprKind,
    pub(crate) ty: Ty,
    pub(crate) at: Loc,
}

/// A typed expression. A [`Mutability`] in one says how its place is used.
#[derive(Clone, Debug)]
pub(crate) enum ExprKind {
    Literal(Literal),
    Local(LocalId),
    Const(ItemId, Args, Mutability),
    ConstParam(u32),
    /// `const { .. }`, which is inferred with the body around it and evaluated on its own.
    ConstBlock(ExprId),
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
    /// The coercion of a pointer to an array into a pointer to a slice.
    Unsize(ExprId),
    /// The coercion of `!` into any type.
    Never(ExprId),
    Cast(ExprId),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    Logical(LogicalOp, ExprId, ExprId),
    Assign(ExprId, ExprId),
    AssignOp(BinaryOp, ExprId, ExprId),
    /// A call. Its position is the callee's, which for a method is its name.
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
    Ptx(Rc<crate::front::syntax::ast::Ptx>, Vec<ExprId>),
}

#[derive(Clone, Debug)]
pub(crate) enum Stmt {
    Let { pat: PatId, init: Option<ExprId>, otherwise: Option<ExprId> },
    Expr(ExprId),
}

#[derive(Clone, Debug)]
pub(crate) struct Arm {
    pub(crate) pat: PatId,
    pub(crate) guard: Option<ExprId>,
    pub(crate) body: ExprId,
}

#[derive(Debug)]
pub(crate) struct Closure {
    pub(crate) params: Vec<PatId>,
    pub(crate) body: ExprId,
    pub(crate) at: Loc,
    pub(crate) is_move: bool,
    /// The closure's first own variable. Those before it are declared outside the closure.
    pub(crate) first_local: LocalId,
    /// How the closure is called. Until its captures are inferred, this is only what a bound on it asks for.
    pub(crate) kind: Option<CallKind>,
    /// The least that the closure's body needs of a call.
    pub(crate) needed_kind: CallKind,
    /// Whether rustc is sure to infer the same kind. It is if the closure is the whole value of a plain `let`, or an
    /// argument whose own parameter has an `Fn` bound.
    pub(crate) is_kind_certain: bool,
    pub(crate) captures: Vec<Capture>,
    /// The places outside the closure that it uses, each as far as Rust could capture it.
    pub(crate) used_places: Vec<(LocalId, Vec<Projection>)>,
}

/// How a call takes its callee: as `Fn`, `FnMut` or `FnOnce` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CallKind {
    Shared,
    Mutable,
    Once,
}

/// One step from a place to a part of it, or to what it points to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Projection {
    Field(u32),
    /// Follows a reference of this type.
    Deref(Ty),
}

/// A variable from outside a closure, or one field of it. No capture is a part of another.
///
/// Where Rust captures what a pointer leads to, this is the pointer, of which the closure keeps a copy. Each further
/// reference on the way is a later capture, since it may change or die while the closure lives.
#[derive(Clone, Debug)]
pub(crate) struct Capture {
    pub(crate) local: LocalId,
    pub(crate) path: Vec<Projection>,
    pub(crate) ty: Ty,
    pub(crate) mode: CaptureMode,
    /// Whether the closure writes the captured place itself.
    pub(crate) is_written: bool,
}

/// How a closure holds a place. Each mode allows all that the earlier ones do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CaptureMode {
    Shared,
    /// The closure writes only what a reference in the place leads to.
    Unique,
    Mutable,
    Value,
}

#[derive(Debug)]
pub(crate) struct Pat {
    pub(crate) kind: PatKind,
    pub(crate) at: Loc,
}

#[derive(Clone, Debug)]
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

impl Capture {
    /// The type of the closure's field in Rust, which decides what traits the closure has.
    pub(crate) fn field_ty(&self) -> Ty {
        match self.mode {
            CaptureMode::Shared => self.ty.clone().wrapped(Head::Ref(Mutability::Shared)),
            CaptureMode::Unique | CaptureMode::Mutable => self.ty.clone().wrapped(Head::Ref(Mutability::Mutable)),
            CaptureMode::Value => self.ty.clone(),
        }
    }

    /// Whether our closure holds the place's address. It copies what it only reads, since nothing but an atomic can
    /// change while it lives, unless that is too large to be worth copying.
    pub(crate) fn is_address(&self, layout: &Layout) -> bool {
        match self.mode {
            CaptureMode::Shared | CaptureMode::Unique => {
                layout.holds.atomic || layout.is_large() || layout.holds.array && !layout.holds.pointer
            }
            CaptureMode::Mutable => true,
            CaptureMode::Value => false,
        }
    }
}
