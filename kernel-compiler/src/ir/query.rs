//! Small questions about values and bodies that analyses, passes and back ends all ask.

use la_arena::ArenaMap;

use super::{Body, Def, Effect, Exit, Kernel, Label, Loop, Op, StmtKind, Value};

impl Kernel {
    /// Gives the operation of a value that a [`StmtKind::Let`] defines.
    pub fn op_of(&self, value: Value) -> Op {
        match self.def(value) {
            Def::Op(op) => op,
            def => unreachable!("a `Let` defines {def:?}"),
        }
    }

    /// Finds the start of the chain of offsets that ends in `pointer`.
    pub fn base_of(&self, mut pointer: Value) -> Value {
        while let Def::Op(Op::Offset { base, .. }) = self.def(pointer) {
            pointer = base;
        }
        pointer
    }

    /// Gives the bytes that an [`Op::Offset`] adds, if its index is constant.
    pub fn constant_bytes(&self, index: Value, stride: u64) -> Option<i64> {
        Some((self.as_const(index)?.to_i128() as i64).wrapping_mul(stride as i64))
    }

    /// Calls `f` with each label parameter and each value that it is given. All of a label's parameters get theirs in
    /// the same order.
    pub fn for_each_argument(&self, mut f: impl FnMut(Value, Value)) {
        self.body.walk(&mut |body| {
            if let Some(label) = body.exit.target() {
                self.labels[label].params.iter().zip(body.exit.operands()).for_each(|(&param, &arg)| f(param, arg));
            }
        });
    }

    /// Lists the values that each label parameter is given, in the order of
    /// [`for_each_argument`](Self::for_each_argument).
    pub fn label_arguments(&self) -> ArenaMap<Value, Vec<Value>> {
        let mut arguments = ArenaMap::<_, Vec<_>>::new();
        self.for_each_argument(|param, arg| arguments.entry(param).or_default().push(arg));
        arguments
    }
}

impl Body {
    /// Counts the statements and exits of this body and of those nested in it.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |body| size += body.stmts.len() + 1);
        size
    }

    /// Whether an effect in this body, or in one nested in it, passes `test`.
    pub fn any_effect(&self, test: impl Fn(Effect) -> bool) -> bool {
        let mut found = false;
        self.for_each_stmt(&mut |stmt| found |= matches!(stmt.kind, StmtKind::Effect { effect, .. } if test(effect)));
        found
    }

    /// Whether this body has an atomic operation whose result is among the `used` values. In a loop, that may be a wait
    /// for another thread.
    pub fn uses_atomic_result(&self, used: &ArenaMap<Value, ()>) -> bool {
        let mut found = false;
        self.for_each_stmt(&mut |stmt| {
            if let StmtKind::Effect { effect: Effect::Atomic { .. }, result: Some(result) } = stmt.kind {
                found |= used.contains_idx(result);
            }
        });
        found
    }

    /// Whether the exit of this body, or of one nested in it, passes `test`.
    pub fn any_exit(&self, test: impl Fn(&Exit) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |body| found |= test(&body.exit));
        found
    }

    /// Whether this body has a loop at any depth.
    pub fn has_loop(&self) -> bool {
        self.any_exit(|exit| matches!(exit, Exit::Loop(_)))
    }

    /// Whether this body has a panic at any depth.
    pub fn can_panic(&self) -> bool {
        self.any_exit(|exit| matches!(exit, Exit::Panic { .. }))
    }

    /// Whether this body jumps to `label` from any depth.
    pub fn jumps_to(&self, label: Label) -> bool {
        self.any_exit(|exit| exit.target() == Some(label))
    }

    /// Lists the loops at any depth of this body, each before those nested in it.
    pub fn loops(&self) -> Vec<&Loop> {
        let mut loops = Vec::new();
        self.walk(&mut |body| {
            if let Exit::Loop(inner) = &body.exit {
                loops.push(&**inner);
            }
        });
        loops
    }

    /// Whether the only way out of this body, but for a panic, is a jump to `label`.
    pub fn is_left_only_by(&self, label: Label) -> bool {
        let mut own = vec![label];
        own.extend(self.loops().iter().map(|inner| inner.label));
        self.for_each_stmt(&mut |stmt| {
            if let StmtKind::Block { label, .. } = stmt.kind {
                own.push(label);
            }
        });
        !self.any_exit(|exit| *exit == Exit::Return || exit.target().is_some_and(|target| !own.contains(&target)))
    }

    /// Whether every path through this body ends in a panic or nowhere, whatever it tests on the way.
    pub fn always_fails(&self) -> bool {
        !self.any_exit(|exit| !matches!(exit, Exit::Panic { .. } | Exit::Unreachable))
    }

    /// Whether the statements from position `start` on lead straight to a panic, or to nowhere.
    pub fn fails_from(&self, start: usize) -> bool {
        matches!(self.exit, Exit::Panic { .. } | Exit::Unreachable)
            && self.stmts[start..].iter().all(|stmt| stmt.body().is_none())
    }
}
