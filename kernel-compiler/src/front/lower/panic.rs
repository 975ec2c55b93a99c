//! Checks and panics, with the messages that the host will format.

use super::{Flow, Leaves, Lowerer, Stop, format::Message};
use crate::{
    front::{syntax::ast::Piece, types::typed::ExprId},
    ir::{Compare, Exit, Op, PanicKind, PanicSite, Value},
};

impl Lowerer<'_> {
    fn panic(&mut self, kind: PanicKind, format: &str, values: Vec<Value>) -> Exit {
        let (kernel, at) = (&mut self.builder.kernel, self.builder.at);
        let types = values.iter().map(|&value| kernel.ty(value)).collect();
        Exit::Panic { site: kernel.panics.alloc(PanicSite { at, kind, format: format.into(), values: types }), values }
    }

    pub(super) fn panic_if(&mut self, cond: Value, message: &str) -> Flow<()> {
        self.exit_if(cond, |this| this.panic(PanicKind::Other, message, Vec::new()))
    }

    pub(super) fn check_index(&mut self, index: Value, len: Value) -> Flow<()> {
        let is_outside = self.builder.op(Op::Compare(Compare::Ge, index, len));
        let format = "index out of bounds: the len is {0} but the index is {1}";
        self.exit_if(is_outside, |this| this.panic(PanicKind::Bounds, format, vec![len, index]))
    }

    pub(super) fn panic_expr(&mut self, kind: PanicKind, pieces: &[Piece], args: &[ExprId]) -> Flow<Leaves> {
        let Message { format, values } = self.message(pieces, args, PanicSite::MAX_VALUES)?;
        Err(Stop::Exit(self.panic(kind, &format, values)))
    }
}
