//! Visits the statements and exits of a body, in order, nested ones included.

use la_arena::ArenaMap;

use super::{Body, BodyId, Def, Exit, Kernel, Label, PanicId, PanicKind, Stmt, StmtKind, Value};

impl Body {
    /// Visits this body, then each one nested in it.
    pub fn walk<'a>(&'a self, f: &mut impl FnMut(&'a Body)) {
        f(self);
        self.stmts.iter().filter_map(Stmt::body).for_each(|body| body.walk(f));
        if let Exit::Loop(inner) = &self.exit {
            inner.body.walk(f);
        }
    }

    /// Visits the bodies as [`walk`](Self::walk) does, each with its id. `id` is this body's.
    pub fn walk_with_ids<'a>(&'a self, id: BodyId, f: &mut impl FnMut(BodyId, &'a Body)) {
        f(id, self);
        for stmt in &self.stmts {
            stmt.body().into_iter().for_each(|body| body.walk_with_ids(BodyId::Stmt(stmt.id), f));
        }
        if let Exit::Loop(inner) = &self.exit {
            inner.body.walk_with_ids(BodyId::Loop(inner.label), f);
        }
    }

    pub fn walk_mut(&mut self, f: &mut impl FnMut(&mut Body)) {
        f(self);
        self.stmts.iter_mut().filter_map(Stmt::body_mut).for_each(|body| body.walk_mut(f));
        if let Exit::Loop(inner) = &mut self.exit {
            inner.body.walk_mut(f);
        }
    }

    /// Visits every statement in the order of the text, so that a definition comes before its uses.
    pub fn for_each_stmt<'a>(&'a self, f: &mut impl FnMut(&'a Stmt)) {
        for stmt in &self.stmts {
            f(stmt);
            if let Some(body) = stmt.body() {
                body.for_each_stmt(f);
            }
        }
        if let Exit::Loop(inner) = &self.exit {
            inner.body.for_each_stmt(f);
        }
    }
}

impl Stmt {
    pub fn body(&self) -> Option<&Body> {
        match &self.kind {
            StmtKind::If { body, .. } | StmtKind::Block { body, .. } => Some(body),
            StmtKind::Let(_) | StmtKind::Effect { .. } => None,
        }
    }

    pub fn body_mut(&mut self) -> Option<&mut Body> {
        match &mut self.kind {
            StmtKind::If { body, .. } | StmtKind::Block { body, .. } => Some(body),
            StmtKind::Let(_) | StmtKind::Effect { .. } => None,
        }
    }
}

impl Exit {
    /// The label whose parameters receive the [`operands`](Self::operands).
    pub fn target(&self) -> Option<Label> {
        match self {
            Exit::Jump { label, .. } => Some(*label),
            Exit::Loop(inner) => Some(inner.label),
            Exit::Return | Exit::Panic { .. } | Exit::Unreachable => None,
        }
    }

    /// The values that the exit itself reads, and not those that a loop's body does.
    pub fn operands(&self) -> &[Value] {
        match self {
            Exit::Jump { args: values, .. } | Exit::Panic { values, .. } => values,
            Exit::Loop(inner) => &inner.init,
            Exit::Return | Exit::Unreachable => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Value] {
        match self {
            Exit::Jump { args: values, .. } | Exit::Panic { values, .. } => values,
            Exit::Loop(inner) => &mut inner.init,
            Exit::Return | Exit::Unreachable => &mut [],
        }
    }
}

impl Kernel {
    /// Visits what a statement itself reads, not what its body does.
    pub fn for_each_operand(&self, stmt: &Stmt, mut f: impl FnMut(Value)) {
        match stmt.kind {
            StmtKind::Let(value) => {
                if let Def::Op(op) = self.def(value) {
                    op.for_each_operand(f);
                }
            }
            StmtKind::Effect { effect, .. } => effect.for_each_operand(f),
            StmtKind::If { cond, .. } => f(cond),
            StmtKind::Block { .. } => {}
        }
    }

    /// The values that a statement or an exit reads.
    pub fn used_values(&self) -> ArenaMap<Value, ()> {
        let mut used = ArenaMap::new();
        self.body.walk(&mut |body| {
            for stmt in &body.stmts {
                self.for_each_operand(stmt, |operand| _ = used.insert(operand, ()));
            }
            used.extend(body.exit.operands().iter().map(|&operand| (operand, ())));
        });
        used
    }

    /// The places that can still report an index out of bounds.
    pub fn bounds_checks(&self) -> Vec<PanicId> {
        let mut sites = Vec::new();
        self.body.walk(&mut |body| match body.exit {
            Exit::Panic { site, .. } if self.panics[site].kind == PanicKind::Bounds => sites.push(site),
            _ => {}
        });
        sites.sort();
        sites.dedup();
        sites
    }
}
