//! The library's items that the compiler itself refers to.

use crate::front::syntax::ast::{BinaryOp, UnaryOp};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Lang {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Assign(BinaryOp),
    FloatRem,
    Index,
    IndexMut,
    Deref,
    DerefMut,
    Fn,
    FnMut,
    FnOnce,
    Clone,
    Copy,
    Sized,
    Element,
    Sync,
    Atomic,
    Tensor,
    /// The function that a thread calls last, if the kernel has a barrier for the whole grid.
    LeaveGrid,
}

impl Lang {
    /// Gives the item's name, and the name of its method.
    pub(super) fn names(self) -> (&'static str, &'static str) {
        use BinaryOp::*;
        let operator = |op| match op {
            Add => [("Add", "add"), ("AddAssign", "add_assign")],
            Sub => [("Sub", "sub"), ("SubAssign", "sub_assign")],
            Mul => [("Mul", "mul"), ("MulAssign", "mul_assign")],
            Div => [("Div", "div"), ("DivAssign", "div_assign")],
            Rem => [("Rem", "rem"), ("RemAssign", "rem_assign")],
            BitAnd => [("BitAnd", "bitand"), ("BitAndAssign", "bitand_assign")],
            BitOr => [("BitOr", "bitor"), ("BitOrAssign", "bitor_assign")],
            BitXor => [("BitXor", "bitxor"), ("BitXorAssign", "bitxor_assign")],
            Shl => [("Shl", "shl"), ("ShlAssign", "shl_assign")],
            Shr => [("Shr", "shr"), ("ShrAssign", "shr_assign")],
            Eq => [("PartialEq", "eq"); 2],
            Ne => [("PartialEq", "ne"); 2],
            Lt => [("PartialOrd", "lt"); 2],
            Le => [("PartialOrd", "le"); 2],
            Gt => [("PartialOrd", "gt"); 2],
            Ge => [("PartialOrd", "ge"); 2],
        };
        match self {
            Lang::Unary(UnaryOp::Neg) => ("Neg", "neg"),
            Lang::Unary(UnaryOp::Not) => ("Not", "not"),
            Lang::Binary(op) => operator(op)[0],
            Lang::Assign(op) => operator(op)[1],
            Lang::FloatRem => ("FloatRem", "float_rem"),
            Lang::Index => ("Index", "index"),
            Lang::IndexMut => ("IndexMut", "index_mut"),
            Lang::Deref => ("Deref", "deref"),
            Lang::DerefMut => ("DerefMut", "deref_mut"),
            Lang::Fn => ("Fn", ""),
            Lang::FnMut => ("FnMut", ""),
            Lang::FnOnce => ("FnOnce", "Output"),
            Lang::Clone => ("Clone", "clone"),
            Lang::Copy => ("Copy", ""),
            Lang::Sized => ("Sized", ""),
            Lang::Element => ("Element", ""),
            Lang::Sync => ("Sync", ""),
            Lang::Atomic => ("Atomic", ""),
            Lang::Tensor => ("Tensor", ""),
            Lang::LeaveGrid => ("leave_grid", ""),
        }
    }
}
