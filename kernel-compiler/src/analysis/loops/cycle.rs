//! Tells the statements that a loop repeats from those that are in its body only on the way out.

use rustc_hash::FxHashSet;

use crate::ir::*;

/// The part of a loop's body from which its start can be reached again.
pub(crate) struct Cycle<'a> {
    /// The labels from which the loop's start can be reached.
    leads_back: FxHashSet<Label>,
    /// The statements that the loop repeats, in the reverse order of the text.
    pub(crate) stmts: Vec<&'a Stmt>,
    /// The conditions of the branches of which only one side leads back to the loop's start.
    pub(crate) exits: Vec<Value>,
}

impl<'a> Cycle<'a> {
    pub(crate) fn of(source: &'a Loop) -> Self {
        let mut cycle = Self { leads_back: FxHashSet::from_iter([source.label]), stmts: Vec::new(), exits: Vec::new() };
        cycle.body(&source.body);
        cycle
    }

    /// Follows a body backwards, and tells whether its start leads back.
    fn body(&mut self, body: &'a Body) -> bool {
        let mut leads_back = match &body.exit {
            Exit::Jump { label, .. } => self.leads_back.contains(label),
            Exit::Loop(nested) => {
                let is_inside =
                    nested.body.any_exit(|exit| exit.target().is_some_and(|to| self.leads_back.contains(&to)));
                self.leads_back.extend(is_inside.then_some(nested.label));
                self.body(&nested.body)
            }
            Exit::Return | Exit::Panic { .. } | Exit::Unreachable => false,
        };
        for stmt in body.stmts.iter().rev() {
            match stmt.kind {
                StmtKind::If { cond, ref body } => {
                    let taken = self.body(body);
                    self.exits.extend((taken != leads_back).then_some(cond));
                    leads_back |= taken;
                }
                StmtKind::Block { label, ref body } => {
                    self.leads_back.extend(leads_back.then_some(label));
                    leads_back = self.body(body);
                }
                StmtKind::Let(_) | StmtKind::Effect { .. } => {}
            }
            self.stmts.extend(leads_back.then_some(stmt));
        }
        leads_back
    }
}
