//! Loop analysis: a loop's back edges and exit tests, its [counters](Counter), and its [trip count](trip_count).

mod counter;
mod cycle;
mod inclusive;
mod trip_count;

pub(crate) use self::{
    counter::{Counter, Counters, Step},
    cycle::Cycle,
    inclusive::InclusiveRange,
    trip_count::{LoopEvaluator, LoopState, trip_count},
};
use crate::ir::*;

/// What decides how a loop's parameters change and when the loop ends.
pub(crate) struct LoopControl<'a> {
    pub(crate) source: &'a Loop,
    /// The arguments of each jump back to the loop's start.
    pub(crate) back_edges: Vec<&'a [Value]>,
}

impl<'a> LoopControl<'a> {
    pub(crate) fn of(source: &'a Loop) -> Self {
        Self { source, back_edges: jumps(&source.body, source.label) }
    }

    /// Lists the conditions that every iteration tests, each with the outcome that ends the loop. Checks are left out.
    pub(crate) fn exit_tests(&self) -> Vec<(Value, bool)> {
        let mut tests = Vec::new();
        for stmt in &self.source.body.stmts {
            let Some(arm) = stmt.body() else { continue };
            let back_edges = jumps(arm, self.source.label).len();
            match stmt.kind {
                StmtKind::If { .. } if matches!(arm.exit, Exit::Panic { .. }) => {}
                StmtKind::If { cond, .. } if back_edges == 0 => tests.push((cond, true)),
                StmtKind::If { cond, .. } if back_edges == self.back_edges.len() => tests.push((cond, false)),
                _ => {}
            }
            if back_edges > 0 {
                break;
            }
        }
        tests
    }
}

/// Lists the arguments of each jump from `body` to `target`.
fn jumps(body: &Body, target: Label) -> Vec<&[Value]> {
    let mut jumps = Vec::new();
    body.walk(&mut |body| match &body.exit {
        Exit::Jump { label, args } if *label == target => jumps.push(&args[..]),
        _ => {}
    });
    jumps
}
