//! The edits that several passes make.

use la_arena::ArenaMap;

use crate::ir::*;

/// Values that are to be replaced at every use.
#[derive(Default)]
pub(super) struct Substitution {
    replacements: ArenaMap<Value, Value>,
    is_used: bool,
}

impl Substitution {
    /// Notes that `new` replaces `old`. `new` may be replaced in its turn, earlier or later.
    pub(super) fn insert(&mut self, old: Value, new: Value) {
        self.replacements.insert(old, new);
        self.is_used = true;
    }

    pub(super) fn resolve(&self, mut value: Value) -> Value {
        while let Some(&next) = self.replacements.get(value) {
            value = next;
        }
        value
    }

    /// Makes the replacements throughout a kernel, and tells whether there were any.
    pub(super) fn apply(&self, kernel: &mut Kernel) -> bool {
        if self.is_used {
            let mut body = std::mem::take(&mut kernel.body);
            rename(kernel, &mut body, &|value| self.resolve(value));
            kernel.body = body;
        }
        self.is_used
    }
}

/// Maps every operand in `body`, nested bodies included.
pub(super) fn rename(kernel: &mut Kernel, body: &mut Body, new_name: &impl Fn(Value) -> Value) {
    body.walk_mut(&mut |body| {
        for stmt in &mut body.stmts {
            map_operands(kernel, stmt, new_name);
        }
        for operand in body.exit.operands_mut() {
            *operand = new_name(*operand);
        }
    });
}

/// Maps what a statement itself reads, not what its body does.
pub(super) fn map_operands(kernel: &mut Kernel, stmt: &mut Stmt, f: &impl Fn(Value) -> Value) {
    match &mut stmt.kind {
        StmtKind::Let(value) => kernel.values[*value].def = Def::Op(kernel.op_of(*value).map(f)),
        StmtKind::Effect { effect, .. } => *effect = effect.map(f),
        StmtKind::If { cond, .. } => *cond = f(*cond),
        StmtKind::Block { .. } => {}
    }
}

/// Makes a new value, and the statement that computes it.
pub(super) fn new_let(kernel: &mut Kernel, op: Op, at: crate::source::Loc) -> (Value, Stmt) {
    let value = kernel.new_op(op);
    (value, kernel.new_stmt(StmtKind::Let(value), at))
}

/// Drops an operation's promise that it does not overflow.
pub(super) fn wrapping(op: Op) -> Op {
    match op {
        Op::Binary(Binary::Add(Overflow::Never), a, b) => Op::Binary(Binary::Add(Overflow::Wraps), a, b),
        Op::Binary(Binary::Sub(Overflow::Never), a, b) => Op::Binary(Binary::Sub(Overflow::Wraps), a, b),
        Op::Binary(Binary::Mul(Overflow::Never), a, b) => Op::Binary(Binary::Mul(Overflow::Wraps), a, b),
        _ => op,
    }
}

/// The label that an exit passes arguments to, and those arguments.
pub(super) fn arguments_mut(exit: &mut Exit) -> Option<(Label, &mut Vec<Value>)> {
    match exit {
        Exit::Jump { label, args } => Some((*label, args)),
        Exit::Loop(inner) => Some((inner.label, &mut inner.init)),
        Exit::Return | Exit::Panic { .. } | Exit::Unreachable => None,
    }
}

/// Collects new statements, which all get the source position `at`.
pub(super) struct Emitter<'a> {
    pub(super) kernel: &'a mut Kernel,
    pub(super) stmts: Vec<Stmt>,
    pub(super) at: crate::source::Loc,
}

impl<'a> Emitter<'a> {
    pub(super) fn new(kernel: &'a mut Kernel, at: crate::source::Loc) -> Self {
        Self { kernel, stmts: Vec::new(), at }
    }

    pub(super) fn push(&mut self, kind: StmtKind) {
        self.stmts.push(self.kernel.new_stmt(kind, self.at));
    }

    pub(super) fn op(&mut self, op: Op) -> Value {
        let value = self.kernel.new_op(op);
        self.push(StmtKind::Let(value));
        value
    }

    pub(super) fn effect_with_result(&mut self, effect: Effect, ty: Scalar) -> Value {
        let result = self.kernel.values.alloc(ValueData { ty, def: Def::Effect });
        self.push(StmtKind::Effect { effect, result: Some(result) });
        result
    }

    pub(super) fn with_number(&mut self, op: Binary, a: Value, number: u32) -> Value {
        let b = self.kernel.constant(Const::new(self.kernel.ty(a), number.into()));
        self.op(Op::Binary(op, a, b))
    }

    /// Joins values with an operation, unless there are none.
    pub(super) fn reduce(&mut self, op: Binary, values: Vec<Value>) -> Option<Value> {
        values.into_iter().reduce(|a, b| self.op(Op::Binary(op, a, b)))
    }

    /// Takes `exit` if any of the conditions is true.
    pub(super) fn leave_if_any(&mut self, conds: Vec<Value>, exit: Exit) {
        if let Some(cond) = self.reduce(Binary::Or, conds) {
            self.push(StmtKind::If { cond, body: Body { stmts: Vec::new(), exit } });
        }
    }
}
