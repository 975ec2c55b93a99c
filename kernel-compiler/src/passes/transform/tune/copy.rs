//! Copies of code, with values and labels of their own.

use rustc_hash::FxHashMap;

use crate::ir::*;
pub(super) use crate::passes::transform::edit::Emitter;

/// Copies code, and remembers what each value and label of the original has become. One that it has no entry for stays
/// as it is.
#[derive(Clone, Default)]
pub(super) struct Cloner {
    pub(super) values: FxHashMap<Value, Value>,
    pub(super) labels: FxHashMap<Label, Label>,
    /// The label that a copied `return` jumps to instead.
    pub(super) end: Option<Label>,
}

impl Cloner {
    pub(super) fn of(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub(super) fn of_all(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.of(value)).collect()
    }

    pub(super) fn body(&mut self, kernel: &mut Kernel, body: &Body) -> Body {
        self.tail(kernel, &body.stmts, &body.exit)
    }

    pub(super) fn tail(&mut self, kernel: &mut Kernel, stmts: &[Stmt], exit: &Exit) -> Body {
        let stmts = stmts.iter().map(|stmt| self.stmt(kernel, stmt)).collect();
        let exit = match exit {
            Exit::Jump { label, args } => {
                Exit::Jump { label: self.labels.get(label).copied().unwrap_or(*label), args: self.of_all(args) }
            }
            Exit::Loop(inner) => {
                let (init, label) = (self.of_all(&inner.init), self.label(kernel, inner.label));
                Exit::Loop(Box::new(Loop { label, init, body: self.body(kernel, &inner.body), ..**inner }))
            }
            Exit::Return => self.end.map_or(Exit::Return, |label| Exit::Jump { label, args: Vec::new() }),
            Exit::Panic { site, values } => Exit::Panic { site: *site, values: self.of_all(values) },
            Exit::Unreachable => Exit::Unreachable,
        };
        Body { stmts, exit }
    }

    pub(super) fn stmt(&mut self, kernel: &mut Kernel, stmt: &Stmt) -> Stmt {
        let kind = match stmt.kind {
            StmtKind::Let(value) => StmtKind::Let(self.define(kernel, value, kernel.op_of(value))),
            StmtKind::Effect { effect, result } => {
                let effect = effect.map(|operand| self.of(operand));
                let copy = result.map(|result| kernel.values.alloc(kernel.values[result]));
                self.values.extend(result.zip(copy));
                StmtKind::Effect { effect, result: copy }
            }
            StmtKind::If { cond, ref body } => StmtKind::If { cond: self.of(cond), body: self.body(kernel, body) },
            StmtKind::Block { label, ref body } => {
                StmtKind::Block { label: self.label(kernel, label), body: self.body(kernel, body) }
            }
        };
        kernel.new_stmt(kind, stmt.at)
    }

    /// Defines the copy of `value` as `op`, whose operands are the original's values. The caller places the `Let`.
    pub(super) fn define(&mut self, kernel: &mut Kernel, value: Value, op: Op) -> Value {
        let copy = kernel.new_op(op.map(|operand| self.of(operand)));
        self.values.insert(value, copy);
        copy
    }

    pub(super) fn label(&mut self, kernel: &mut Kernel, label: Label) -> Label {
        let copy = clone_label(kernel, label);
        self.values.extend(kernel.labels[label].params.iter().copied().zip(kernel.labels[copy].params.iter().copied()));
        self.labels.insert(label, copy);
        copy
    }
}

/// Makes a new label whose parameters have the same types as those of `label`.
pub(super) fn clone_label(kernel: &mut Kernel, label: Label) -> Label {
    let copy = kernel.new_label();
    for param in kernel.labels[label].params.clone() {
        kernel.add_label_param(copy, kernel.ty(param));
    }
    copy
}
