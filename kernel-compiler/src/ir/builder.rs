//! Writes a kernel's body in order.

use super::*;

/// Appends statements to the innermost open body, and folds operations on constants.
#[derive(Debug)]
pub struct Builder {
    pub kernel: Kernel,
    /// The source position that the next statements get.
    pub at: Loc,
    stmts: Vec<Stmt>,
    /// The statements so far of each body around the open one.
    outer: Vec<Vec<Stmt>>,
}

impl Builder {
    pub fn new(kernel: Kernel) -> Self {
        Self { at: kernel.at, kernel, stmts: Vec::new(), outer: Vec::new() }
    }

    pub fn finish(mut self, exit: Exit) -> Kernel {
        assert!(self.outer.is_empty(), "a body is still open");
        self.kernel.body = Body { stmts: self.stmts, exit };
        self.kernel
    }

    /// Starts a nested body.
    pub fn open(&mut self) {
        self.outer.push(std::mem::take(&mut self.stmts));
    }

    /// Ends the body that [`open`](Self::open) started. The caller puts it in a statement or a loop.
    pub fn close(&mut self, exit: Exit) -> Body {
        let outer = self.outer.pop().expect("no body is open");
        Body { stmts: std::mem::replace(&mut self.stmts, outer), exit }
    }

    pub fn push(&mut self, kind: StmtKind) {
        self.stmts.push(self.kernel.new_stmt(kind, self.at));
    }

    /// Continues the open body with the statements of a closed one.
    pub fn append(&mut self, stmts: Vec<Stmt>) {
        self.stmts.extend(stmts);
    }

    pub fn constant(&mut self, constant: Const) -> Value {
        self.kernel.constant(constant)
    }

    pub fn op(&mut self, op: Op) -> Value {
        if let Some(result) = self.kernel.fold(op) {
            return self.constant(result);
        }
        let value = self.kernel.new_op(op);
        self.push(StmtKind::Let(value));
        value
    }

    pub fn effect(&mut self, effect: Effect) {
        self.push(StmtKind::Effect { effect, result: None });
    }

    pub fn effect_with_result(&mut self, effect: Effect, ty: Scalar) -> Value {
        let result = self.kernel.values.alloc(ValueData { ty, def: Def::Effect });
        self.push(StmtKind::Effect { effect, result: Some(result) });
        result
    }

    /// Takes `exit` if `cond` is true.
    pub fn exit_if(&mut self, cond: Value, exit: Exit) {
        self.push(StmtKind::If { cond, body: Body { stmts: Vec::new(), exit } });
    }
}

impl Kernel {
    /// Folds an operation on constants to its result, if every device would compute the same one.
    pub fn fold(&self, op: Op) -> Option<Const> {
        let mut foldable = match op {
            Op::Offset { .. } | Op::Unary(Unary::Approx(_), _) => false,
            // A fused operation on halves is left to the back end.
            Op::Fma(a, ..) => !self.ty(a).is_half(),
            _ => true,
        };
        let op = op.map(|operand| {
            self.as_const(operand).unwrap_or_else(|| {
                foldable = false;
                Const::bool(false)
            })
        });
        if foldable { op.evaluate() } else { None }
    }
}
