//! Finds the loads with which a thread starts a new wait for memory.
//!
//! A warp issues in order, and the assembler moves a load up only within straight code. So a load starts a round trip if
//! its address needs the latest one, or if a branch or a store to its buffer has used that.

use la_arena::ArenaMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::is_buffer;
use crate::{
    analysis::provenance::{Origin, Provenance},
    ir::*,
};

/// The most statements in an arm that becomes predicated instructions, which leave the code straight.
const PREDICATED: usize = 6;
/// The iterations that the back end unrolls a simple loop by, and the statements that they may have together.
const UNROLLED: f32 = 4.0;
const UNROLLED_SIZE: f32 = 320.0;

pub(super) struct RoundTrips(FxHashSet<StmtId>);

impl RoundTrips {
    pub(super) fn of(kernel: &Kernel, provenance: &Provenance) -> Self {
        let (waits_for, stored, starts) = Default::default();
        let mut walk = Walk { kernel, provenance, waits_for, stored, starts };
        walk.body(&kernel.body, Progress::default());
        Self(walk.starts)
    }

    /// Counts the round trips that a statement starts.
    pub(super) fn at(&self, stmt: &Stmt) -> f32 {
        self.0.contains(&stmt.id).into()
    }
}

/// Counts the iterations of a counted loop whose loads are in flight together, once the back end has unrolled it.
pub(super) fn overlap(inner: &Loop) -> f32 {
    let body = &inner.body;
    let is_straight = body.stmts.iter().filter(|stmt| stmt.body().is_some()).count() == 1 && !body.has_loop();
    let only_loads = !body.any_effect(|effect| !matches!(effect, Effect::Load { .. }));
    if is_straight && only_loads { (UNROLLED_SIZE / body.size() as f32).clamp(1.0, UNROLLED) } else { 1.0 }
}

/// Numbers of round trips along one path.
#[derive(Clone, Copy, Default)]
struct Progress {
    started: u32,
    /// The round trips whose results have been used.
    used: u32,
    /// The round trips that had been used at the last branch, which every later load follows.
    ended: u32,
}

struct Walk<'a> {
    kernel: &'a Kernel,
    provenance: &'a Provenance,
    /// The number of the round trip that each value needs.
    waits_for: ArenaMap<Value, u32>,
    /// The same for the last store to each buffer.
    stored: FxHashMap<Option<Origin>, u32>,
    starts: FxHashSet<StmtId>,
}

impl Walk<'_> {
    /// Gives the furthest progress at any of a body's ends.
    fn body(&mut self, body: &Body, mut now: Progress) -> Progress {
        let mut furthest = now;
        for stmt in &body.stmts {
            let mut needed = 0;
            self.kernel.for_each_operand(stmt, |it| needed = needed.max(self.waits_for.get(it).copied().unwrap_or(0)));
            now.used = now.used.max(needed);
            let buffer = |address| self.provenance.origins(address).single();
            match stmt.kind {
                StmtKind::Let(value) => _ = self.waits_for.insert(value, needed),
                StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(value) }
                    if is_buffer(self.provenance, address) =>
                {
                    let after = needed.max(now.ended).max(self.stored.get(&buffer(address)).copied().unwrap_or(0));
                    if after >= now.started {
                        now.started = after + 1;
                        self.starts.insert(stmt.id);
                    }
                    self.waits_for.insert(value, now.started.min(after + 1));
                }
                StmtKind::Effect { effect: Effect::Store { address, .. }, .. } => {
                    self.stored.insert(buffer(address), needed);
                }
                StmtKind::Effect { effect, .. } if effect.is_barrier() => now.ended = now.used,
                StmtKind::Effect { .. } => {}
                StmtKind::If { body: ref arm, .. } => {
                    if arm.size() > PREDICATED || arm.can_panic() {
                        now.ended = now.used;
                    }
                    furthest = furthest.max(self.body(arm, now));
                }
                StmtKind::Block { label, body: ref inner } => {
                    let inside = self.body(inner, now);
                    let is_predicated = inner.size() <= 2 * PREDICATED && !inner.has_loop();
                    now = Progress { ended: if is_predicated { now.ended } else { inside.used }, ..inside };
                    for &param in &self.kernel.labels[label].params {
                        self.waits_for.insert(param, now.started);
                    }
                }
            }
        }
        if let Exit::Loop(inner) = &body.exit {
            let Progress { started, .. } = self.body(&inner.body, Progress::settled(now.started));
            now = Progress::settled(started);
        }
        furthest.max(now)
    }
}

impl Progress {
    fn settled(trips: u32) -> Self {
        Self { started: trips, used: trips, ended: trips }
    }

    fn max(self, other: Self) -> Self {
        Self {
            started: self.started.max(other.started),
            used: self.used.max(other.used),
            ended: self.ended.max(other.ended),
        }
    }
}
