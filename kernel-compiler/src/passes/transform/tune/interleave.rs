//! Writes the code of several threads as one: each statement for all of them before the next.
//!
//! That needs them to branch alike. A block in which they may not is written for one after another, and so is the rest
//! of the kernel from the first branch that has no such block around it.

use rustc_hash::FxHashSet;

use super::{
    copy::{Cloner, Emitter},
    fault::{Fault, planted},
    has_side_effect,
};
use crate::{
    analysis::{
        dependence::{Dependence, Lattice, Through},
        lookup_tables::Tables,
        provenance::Origin,
    },
    ir::*,
};

/// A bit for each axis along which a value differs between the threads.
#[derive(Clone, Copy, Default, PartialEq)]
struct Axes(u8);

impl Axes {
    const ALL: Self = Self(0b111);
}

impl Lattice for Axes {
    fn join(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The plan for interleaving merged threads: which values differ between them, and which code they must run one after
/// another.
pub(super) struct Interleaving<'a> {
    pub(super) bail_out: &'a Exit,
    axes: Dependence<Axes>,
    /// The blocks that the threads run one after another.
    serial_blocks: FxHashSet<Label>,
    /// The position in the kernel's body from which the threads run all the rest one after another.
    serial_tail: Option<usize>,
}

/// One of the user's threads that are merged into one.
pub(super) struct Member {
    /// The thread's position among the merged ones, along each axis.
    pub(super) position: [u32; 3],
    pub(super) copy: Cloner,
}

impl<'a> Interleaving<'a> {
    pub(super) fn of(kernel: &Kernel, indices: [Value; 3], factors: [u32; 3], bail_out: &'a Exit) -> Self {
        let mut axes = Dependence::of(kernel, Through::AllEffects);
        for (base, _) in private_memories(kernel) {
            axes.mark(base, Axes::ALL);
        }
        for axis in (0..3).filter(|&axis| factors[axis] > 1) {
            axes.mark(indices[axis], Axes(1 << axis));
        }
        kernel.body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Effect { effect: Effect::Atomic { .. }, result: Some(old) } = stmt.kind {
                axes.mark(old, Axes::ALL);
            }
        });
        let mut this = Self { bail_out, axes, serial_blocks: FxHashSet::default(), serial_tail: None };
        // The results of a block that is run in turn differ too, which may make an earlier branch of a loop diverge.
        loop {
            let before = this.serial_blocks.len();
            this.serial_tail = this.first_divergence(kernel, &kernel.body);
            if this.serial_blocks.len() == before {
                return this;
            }
        }
    }

    /// Whether a value may differ between the merged threads.
    pub(super) fn varies(&self, value: Value) -> bool {
        self.axes.get(value) != Axes::default()
    }

    /// Whether a body has a branch, at any depth, that the merged threads may not all take.
    pub(super) fn may_part_in(&self, body: &Body) -> bool {
        let mut parts = false;
        body.for_each_stmt(&mut |stmt| {
            parts |= matches!(stmt.kind, StmtKind::If { cond, ref body } if self.varies(cond) && !only_panics(body));
        });
        parts
    }

    /// Finds the first statement that the threads cannot run together, or the body's length if that is its exit.
    fn first_divergence(&mut self, kernel: &Kernel, body: &Body) -> Option<usize> {
        let parts = |stmt: &Stmt| match stmt.kind {
            StmtKind::If { ref body, .. } if only_panics(body) => false,
            StmtKind::If { cond, ref body } => {
                self.varies(cond) && !planted(Fault::FollowFirst) || self.first_divergence(kernel, body).is_some()
            }
            StmtKind::Block { label, ref body } => {
                let parts = self.first_divergence(kernel, body).is_some();
                if parts && body.is_left_only_by(label) {
                    self.serial_blocks.insert(label);
                    kernel.labels[label].params.iter().for_each(|&param| _ = self.axes.mark(param, Axes::ALL));
                    return false;
                }
                parts
            }
            StmtKind::Let(_) | StmtKind::Effect { .. } => false,
        };
        body.stmts.iter().position(parts).or_else(|| match &body.exit {
            Exit::Loop(inner) => self.first_divergence(kernel, &inner.body).map(|_| body.stmts.len()),
            _ => None,
        })
    }

    /// Lists the parts of the kernel that the threads run one after another.
    pub(super) fn serial_parts(&self, root: &Body) -> Vec<Body> {
        let tail = self.serial_tail.map(|start| Body { stmts: root.stmts[start..].to_vec(), exit: root.exit.clone() });
        let mut bodies = Vec::from_iter(tail);
        root.for_each_stmt(&mut |stmt| match &stmt.kind {
            StmtKind::Block { label, body } if self.serial_blocks.contains(label) => bodies.push(body.clone()),
            _ => {}
        });
        bodies
    }

    /// Estimates the statements that a part of the kernel becomes. What the threads share counts once.
    pub(super) fn size(&self, body: &Body, factors: [u32; 3]) -> usize {
        let mut size = 0;
        body.for_each_stmt(&mut |stmt| {
            let Axes(axes) = match stmt.kind {
                StmtKind::Let(value)
                | StmtKind::Effect { result: Some(value), .. }
                | StmtKind::If { cond: value, .. } => self.axes.get(value),
                StmtKind::Block { label, .. } if !self.serial_blocks.contains(&label) => Axes::default(),
                StmtKind::Effect { result: None, .. } | StmtKind::Block { .. } => Axes::ALL,
            };
            size += (0..3).filter(|axis| axes >> axis & 1 == 1).map(|axis| factors[axis] as usize).product::<usize>();
        });
        size
    }

    /// Whether no thread can bail out after another has had a side effect.
    pub(super) fn is_sound(&self, root: &Body) -> bool {
        !self
            .serial_parts(root)
            .iter()
            .any(|body| body.any_effect(has_side_effect) && body.any_exit(|exit| exit == self.bail_out))
    }

    /// Writes the interleaved code. Each member's copy must already map the global indices to its own.
    pub(super) fn write(&self, kernel: &mut Kernel, root: &Body, members: &mut [Member]) -> Body {
        let Some(serial_tail) = self.serial_tail else { return self.body(kernel, root, members) };
        let mut stmts = self.stmts(kernel, &root.stmts[..serial_tail], members);
        for Member { copy, .. } in members {
            let label = kernel.new_label();
            copy.end = Some(label);
            let body = copy.tail(kernel, &root.stmts[serial_tail..], &root.exit);
            stmts.push(kernel.new_stmt(StmtKind::Block { label, body }, kernel.at));
        }
        Body { stmts, exit: Exit::Return }
    }

    fn body(&self, kernel: &mut Kernel, body: &Body, members: &mut [Member]) -> Body {
        let stmts = self.stmts(kernel, &body.stmts, members);
        let exit = match &body.exit {
            Exit::Jump { label, args } => {
                Exit::Jump { label: members[0].copy.labels[label], args: self.arguments(kernel, *label, args, members) }
            }
            Exit::Loop(inner) => {
                let (init, label) = (
                    self.arguments(kernel, inner.label, &inner.init, members),
                    self.label(kernel, inner.label, members),
                );
                Exit::Loop(Box::new(Loop { label, init, body: self.body(kernel, &inner.body, members), ..**inner }))
            }
            exit => members[0].copy.tail(kernel, &[], exit).exit,
        };
        Body { stmts, exit }
    }

    fn stmts(&self, kernel: &mut Kernel, stmts: &[Stmt], members: &mut [Member]) -> Vec<Stmt> {
        let mut code = Emitter::new(kernel, crate::source::Loc::default());
        let mut stores = Vec::new();
        for stmt in stmts {
            code.at = stmt.at;
            if !may_pass_stores(code.kernel, stmt) {
                write_stores(&mut code, &mut stores, members);
            }
            match stmt.kind {
                StmtKind::Effect { effect: Effect::Store { .. }, .. } => stores.push(stmt),
                StmtKind::Let(value) | StmtKind::Effect { effect: Effect::Load { .. }, result: Some(value) } => {
                    self.define_once_per_leader(value, members, |copy| code.stmts.push(copy.stmt(code.kernel, stmt)));
                }
                StmtKind::If { cond, ref body } if body.exit == *self.bail_out && only_panics(body) => {
                    let conds = self.leaders(cond, members).map(|member| member.copy.of(cond)).collect();
                    code.leave_if_any(conds, body.exit.clone());
                }
                StmtKind::If { cond, ref body } if !only_panics(body) => {
                    let (cond, body) = (members[0].copy.of(cond), self.body(code.kernel, body, members));
                    code.push(StmtKind::If { cond, body });
                }
                StmtKind::Block { label, ref body } if !self.serial_blocks.contains(&label) => {
                    let (label, body) =
                        (self.label(code.kernel, label, members), self.body(code.kernel, body, members));
                    code.push(StmtKind::Block { label, body });
                }
                _ => code.stmts.extend(members.iter_mut().map(|member| member.copy.stmt(code.kernel, stmt))),
            }
        }
        write_stores(&mut code, &mut stores, members);
        code.stmts
    }

    /// Copies a label, with one parameter for each member that may have its own value.
    fn label(&self, kernel: &mut Kernel, label: Label, members: &mut [Member]) -> Label {
        let joint = kernel.new_label();
        for param in kernel.labels[label].params.clone() {
            let ty = kernel.ty(param);
            self.define_once_per_leader(param, members, |copy| {
                _ = copy.values.insert(param, kernel.add_label_param(joint, ty))
            });
        }
        members.iter_mut().for_each(|member| _ = member.copy.labels.insert(label, joint));
        joint
    }

    fn arguments(&self, kernel: &Kernel, label: Label, args: &[Value], members: &[Member]) -> Vec<Value> {
        let pairs = kernel.labels[label].params.iter().zip(args);
        pairs.flat_map(|(&param, &arg)| self.leaders(param, members).map(move |member| member.copy.of(arg))).collect()
    }

    /// Lists the first of each set of members that agree on a value.
    fn leaders<'m>(&self, value: Value, members: &'m [Member]) -> impl Iterator<Item = &'m Member> + use<'m> {
        let axes = self.axes.get(value);
        members.iter().filter(move |member| leader_of(member.position, axes) == member.position)
    }

    /// Has each leader `define` the value, for the others too.
    fn define_once_per_leader(&self, value: Value, members: &mut [Member], mut define: impl FnMut(&mut Cloner)) {
        for index in 0..members.len() {
            let leader = leader_of(members[index].position, self.axes.get(value));
            match members[..index].iter().find(|member| member.position == leader).map(|it| it.copy.of(value)) {
                Some(same) => _ = members[index].copy.values.insert(value, same),
                None => define(&mut members[index].copy),
            }
        }
    }
}

/// Lists the local memories of which each merged thread needs its own copy, with their addresses. A table holds the same
/// in all of them.
pub(super) fn private_memories(kernel: &Kernel) -> Vec<(Value, MemoryId)> {
    let local = |(value, &())| match kernel.def(value) {
        Def::Base(memory) if kernel.memories[memory].space == Space::Local => Some((value, memory)),
        _ => None,
    };
    let mut memories = Vec::from_iter(kernel.used_values().iter().filter_map(local));
    if !memories.is_empty() {
        let tables = Tables::of(kernel);
        memories.retain(|it| tables.iter().all(|(table, _)| table != it.1));
    }
    memories
}

/// Whether a statement may run before the stores that precede it, or is a store that can wait with them.
fn may_pass_stores(kernel: &Kernel, stmt: &Stmt) -> bool {
    match stmt.kind {
        StmtKind::Let(_) | StmtKind::Effect { effect: Effect::Store { .. }, .. } => true,
        StmtKind::Effect { effect: Effect::Load { address, .. }, .. } => {
            matches!(kernel.def(kernel.base_of(address)), Def::Param(it) if Origin::Buffer(it).is_read_only(kernel))
        }
        StmtKind::Effect { .. } | StmtKind::If { .. } | StmtKind::Block { .. } => false,
    }
}

/// Writes a run of stores for one row of threads after another. Nothing shows that two rows do not overlap, so a store to
/// another row would keep the parts of a vector apart.
fn write_stores(code: &mut Emitter<'_>, stores: &mut Vec<&Stmt>, members: &mut [Member]) {
    for row in members.chunk_by_mut(|a, b| a.position[1..] == b.position[1..]) {
        for stmt in &*stores {
            code.stmts.extend(row.iter_mut().map(|member| member.copy.stmt(code.kernel, stmt)));
        }
    }
    stores.clear();
}

fn leader_of(position: [u32; 3], Axes(axes): Axes) -> [u32; 3] {
    std::array::from_fn(|axis| position[axis] * u32::from(axes >> axis & 1))
}

/// Whether an arm does nothing but panic or bail out. Either ends all the merged threads, so they need not agree on it.
pub(super) fn only_panics(arm: &Body) -> bool {
    matches!(arm.exit, Exit::Panic { .. }) && arm.stmts.iter().all(|stmt| matches!(stmt.kind, StmtKind::Let(_)))
}
