//! Finds the branches after which a thread is sure to panic.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;

/// Finds each `If` of which just one side always panics, with the value of its condition that leads there. Every thread
/// that panics either passes one of them, or is sure to from the start.
pub(super) fn branches(kernel: &Kernel) -> FxHashMap<StmtId, bool> {
    let mut search = Search::default();
    search.always_panics(&kernel.body);
    search.branches
}

#[derive(Default)]
struct Search {
    /// The blocks that only a panic follows.
    panicking_labels: FxHashSet<Label>,
    branches: FxHashMap<StmtId, bool>,
}

impl Search {
    fn always_panics(&mut self, body: &Body) -> bool {
        let mut rest_panics = match &body.exit {
            Exit::Panic { .. } => true,
            Exit::Jump { label, .. } => self.panicking_labels.contains(label),
            Exit::Loop(inner) => self.always_panics(&inner.body),
            Exit::Return | Exit::Unreachable => false,
        };
        for stmt in body.stmts.iter().rev() {
            match &stmt.kind {
                StmtKind::If { body, .. } => {
                    let body_panics = self.always_panics(body);
                    if body_panics != rest_panics {
                        self.branches.insert(stmt.id, body_panics);
                        rest_panics = false;
                    }
                }
                StmtKind::Block { label, body } => {
                    self.panicking_labels.extend(rest_panics.then_some(label));
                    rest_panics = self.always_panics(body);
                }
                StmtKind::Let(_) | StmtKind::Effect { .. } => {}
            }
        }
        rest_panics
    }
}
