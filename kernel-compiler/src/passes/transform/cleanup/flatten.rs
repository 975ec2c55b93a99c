//! Removes the blocks and loops that control flow does not need, and moves out of a block whatever precedes its first
//! jump. Both widen scopes, so that more code lies behind the conditions that guard it.

use la_arena::ArenaMap;

use crate::{
    ir::*,
    passes::transform::edit::{Substitution, new_let},
    source::Loc,
};

/// Code that is nested this deeply is not moved into another block, since every pass recurses on nesting.
const MAX_SUNK_HEIGHT: u32 = 24;

pub(super) fn run(kernel: &mut Kernel) -> bool {
    let body = std::mem::take(&mut kernel.body);
    let (targets, params) = Default::default();
    let mut flattener = Flattener { kernel, targets, params, changed: false };
    let body = flattener.body(body).into_body();
    let Flattener { params, changed, .. } = flattener;
    kernel.body = body;
    params.apply(kernel);
    changed
}

/// Works from the end of each body to its start.
struct Flattener<'a> {
    kernel: &'a mut Kernel,
    targets: ArenaMap<Label, Target>,
    params: Substitution,
    changed: bool,
}

enum Target {
    /// A block, with the number of jumps to it. Here and for a loop, that includes jumps in code that has since been
    /// dropped.
    Block {
        jumps: u32,
    },
    Loop {
        jumps: u32,
    },
    /// A block that only this exit followed.
    Forwarded(Exit),
}

impl Flattener<'_> {
    fn body(&mut self, body: Body) -> Tail {
        let Body { mut stmts, mut exit } = body;
        exit = self.forward(exit);
        // The exit is not counted until it is known to stay.
        while self.can_forward_to(&exit)
            && let Some(Stmt { kind: StmtKind::Block { label, body }, .. }) =
                stmts.pop_if(|last| matches!(last.kind, StmtKind::Block { .. }))
        {
            self.targets.insert(label, Target::Forwarded(exit));
            self.changed = true;
            stmts.extend(body.stmts);
            exit = self.forward(body.exit);
        }
        let mut tail = self.exit(exit);
        while let Some(stmt) = stmts.pop() {
            match stmt.kind {
                StmtKind::Let(_) | StmtKind::Effect { .. } => tail.reversed.push(stmt),
                StmtKind::If { cond, body } => {
                    let taken = self.body(body);
                    let invert = tail.is_panic() && !taken.is_panic();
                    tail = self.branch(cond, taken, tail, invert, stmt.at);
                }
                StmtKind::Block { label, body } => tail = self.block(label, body, tail, stmt.at),
            }
        }
        tail
    }

    /// Whether jumps may be replaced with copies of `exit`. A jump back is not copied, since later stages handle a loop
    /// with only one best.
    fn can_forward_to(&self, exit: &Exit) -> bool {
        match exit {
            Exit::Jump { label, .. } => matches!(self.targets[*label], Target::Block { .. }),
            Exit::Loop(_) => false,
            Exit::Return | Exit::Panic { .. } | Exit::Unreachable => true,
        }
    }

    fn forward(&self, exit: Exit) -> Exit {
        let Exit::Jump { label, args } = &exit else { return exit };
        let Target::Forwarded(next) = &self.targets[*label] else { return exit };
        let mut next = next.clone();
        for operand in next.operands_mut() {
            if let Some(index) = self.kernel.labels[*label].params.iter().position(|param| param == operand) {
                *operand = args[index];
            }
        }
        next
    }

    fn exit(&mut self, exit: Exit) -> Tail {
        let mut height = 0;
        let exit = match exit {
            Exit::Jump { label, .. } => {
                if let Target::Block { jumps } | Target::Loop { jumps } = &mut self.targets[label] {
                    *jumps += 1;
                }
                exit
            }
            Exit::Loop(mut inner) => {
                self.targets.insert(inner.label, Target::Loop { jumps: 0 });
                let body = self.body(std::mem::take(&mut inner.body));
                if matches!(self.targets[inner.label], Target::Loop { jumps: 0 }) {
                    self.bind(inner.label, &inner.init);
                    return body;
                }
                height = body.height + 1;
                inner.body = body.into_body();
                Exit::Loop(inner)
            }
            Exit::Return | Exit::Panic { .. } | Exit::Unreachable => exit,
        };
        Tail { reversed: Vec::new(), exit, height }
    }

    fn bind(&mut self, label: Label, args: &[Value]) {
        for (&param, &arg) in self.kernel.labels[label].params.iter().zip(args) {
            self.params.insert(param, arg);
        }
        self.changed = true;
    }

    /// Builds `If cond { taken }; other`, or its equivalent with the arms exchanged if `invert` is set.
    fn branch(&mut self, cond: Value, taken: Tail, other: Tail, invert: bool, at: Loc) -> Tail {
        if taken.is_unreachable() || other.is_unreachable() {
            self.changed = true;
            return if taken.is_unreachable() { other } else { taken };
        }
        if !invert {
            return other.after(self.kernel, taken, at, |body| StmtKind::If { cond, body });
        }
        self.changed = true;
        let (cond, negation) = new_let(self.kernel, Op::Unary(Unary::Not, cond), at);
        let mut tail = taken.after(self.kernel, other, at, |body| StmtKind::If { cond, body });
        tail.reversed.push(negation);
        tail
    }

    fn block(&mut self, label: Label, body: Body, rest: Tail, at: Loc) -> Tail {
        self.targets.insert(label, Target::Block { jumps: 0 });
        let mut inside = self.body(body);
        if matches!(self.targets[label], Target::Block { jumps: 0 }) {
            self.changed = true;
            return inside;
        }
        let may_sink = rest.height < MAX_SUNK_HEIGHT;
        if matches!(self.targets[label], Target::Block { jumps: 1 })
            && is_open(inside.reversed.iter(), &inside.exit, label, may_sink)
        {
            return self.graft(inside.into_body(), label, rest);
        }
        let first_jump = inside.reversed.iter().rposition(|stmt| jumps_to(stmt, label));
        let prefix = inside.reversed.split_off(first_jump.map_or(0, |index| index + 1));
        self.changed |= !prefix.is_empty();
        let mut tail = rest.after(self.kernel, inside, at, |body| StmtKind::Block { label, body });
        tail.reversed.extend(prefix);
        tail
    }

    /// Puts `rest` in the place of the one jump to `label`, which [`is_open`].
    fn graft(&mut self, body: Body, label: Label, rest: Tail) -> Tail {
        let Body { mut stmts, exit } = body;
        let holder = if exit.target() == Some(label) { None } else { stmts.iter().position(|s| jumps_to(s, label)) };
        let Some(index) = holder else {
            self.bind(label, exit.operands());
            return rest.after_all(stmts);
        };
        let other = Tail::from(Body { stmts: stmts.split_off(index + 1), exit });
        let Stmt { kind, at, .. } = stmts.remove(index);
        let tail = match kind {
            StmtKind::If { cond, body } => {
                let taken = self.graft(body, label, rest);
                let invert = other.weight() <= taken.weight();
                self.branch(cond, taken, other, invert, at)
            }
            StmtKind::Block { label: inner, body } => {
                let inside = self.graft(body, label, rest);
                other.after(self.kernel, inside, at, |body| StmtKind::Block { label: inner, body })
            }
            StmtKind::Let(_) | StmtKind::Effect { .. } => unreachable!("it holds a jump"),
        };
        tail.after_all(stmts)
    }
}

fn jumps_to(stmt: &Stmt, label: Label) -> bool {
    stmt.body().is_some_and(|body| body.jumps_to(label))
}

/// Whether there is a jump to `label` outside any loop, and outside any block unless `may_sink`.
fn is_open<'a>(mut stmts: impl Iterator<Item = &'a Stmt>, exit: &Exit, label: Label, may_sink: bool) -> bool {
    exit.target() == Some(label)
        || stmts.any(|stmt| match &stmt.kind {
            StmtKind::Block { .. } if !may_sink => false,
            StmtKind::If { body, .. } | StmtKind::Block { body, .. } => {
                is_open(body.stmts.iter(), &body.exit, label, may_sink)
            }
            StmtKind::Let(_) | StmtKind::Effect { .. } => false,
        })
}

/// The finished end of a body.
struct Tail {
    reversed: Vec<Stmt>,
    exit: Exit,
    /// An upper bound on the depth of the bodies nested in this one.
    height: u32,
}

impl Tail {
    fn into_body(mut self) -> Body {
        self.reversed.reverse();
        Body { stmts: self.reversed, exit: self.exit }
    }

    /// Puts in front a statement that holds `nested`.
    fn after(mut self, kernel: &mut Kernel, nested: Tail, at: Loc, kind: impl FnOnce(Body) -> StmtKind) -> Tail {
        self.height = self.height.max(nested.height + 1);
        self.reversed.push(kernel.new_stmt(kind(nested.into_body()), at));
        self
    }

    fn after_all(mut self, mut stmts: Vec<Stmt>) -> Tail {
        self.height = self.height.max(stmts_height(&stmts));
        stmts.reverse();
        self.reversed.append(&mut stmts);
        self
    }

    fn is_panic(&self) -> bool {
        self.height == 0 && matches!(self.exit, Exit::Panic { .. })
    }

    fn is_unreachable(&self) -> bool {
        self.height == 0 && matches!(self.exit, Exit::Unreachable)
    }

    /// Ranks an arm of a branch. The lighter of two is nested, which keeps nesting shallow and a check in the form `If
    /// failed { Panic }`.
    fn weight(&self) -> (u32, bool, bool) {
        (self.height, !self.is_panic(), !self.reversed.is_empty())
    }
}

impl From<Body> for Tail {
    fn from(Body { mut stmts, exit }: Body) -> Self {
        let height = body_height(&stmts, &exit);
        stmts.reverse();
        Tail { reversed: stmts, exit, height }
    }
}

fn body_height(stmts: &[Stmt], exit: &Exit) -> u32 {
    match exit {
        Exit::Loop(inner) => stmts_height(stmts).max(body_height(&inner.body.stmts, &inner.body.exit) + 1),
        Exit::Jump { .. } | Exit::Return | Exit::Panic { .. } | Exit::Unreachable => stmts_height(stmts),
    }
}

fn stmts_height(stmts: &[Stmt]) -> u32 {
    stmts.iter().filter_map(Stmt::body).map(|body| body_height(&body.stmts, &body.exit) + 1).max().unwrap_or(0)
}
