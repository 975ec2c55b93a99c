//! Which values are the same for all of a block's threads, and whether those threads agree on which barrier is next.

mod branches;
pub(super) mod lanes;

use la_arena::ArenaMap;

use self::{
    branches::{Branches, Parting},
    lanes::Warp,
};
use super::{edit::for_each_argument, error::PassError, provenance::Provenance};
use crate::ir::*;

/// Lanes that differ within a warp of this size do so on every device.
const NARROWEST_WARP: u32 = 32;

#[derive(Debug)]
pub struct Uniformity {
    spreads: ArenaMap<Value, Spread>,
    partings: Vec<Parting>,
}

/// How a value differs among the threads of a block that compute it in the same iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    Uniform,
    /// It comes from mutable memory or another thread, so only the programmer knows.
    Unproven,
    /// It is computed from the thread's index.
    ByThread,
}

/// Who is proven to arrive at every barrier together, from the most that can be said to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arrival {
    WholeBlock,
    /// All but those that return or panic without meeting another barrier.
    AllThatRemain,
    Unproven,
}

impl Uniformity {
    pub fn of(kernel: &Kernel) -> Self {
        let Branches { decisions, partings } = Branches::of(kernel, Effect::is_barrier);
        let mut graph = Graph::of(kernel);
        for (cond, param) in decisions {
            graph.link(cond, param);
        }
        Self { spreads: graph.solve(), partings }
    }

    /// Whether it is proven the same for all the threads of a block that compute it in the same iteration.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.spread(value) == Spread::Uniform
    }

    /// Whether it is computed from the thread's index.
    pub(super) fn depends_on_index(&self, value: Value) -> bool {
        self.spread(value) == Spread::ByThread
    }

    pub fn arrival(&self) -> Arrival {
        let divergent = self.partings.iter().filter(|parting| !self.is_uniform(parting.cond));
        let arrivals =
            divergent.map(|parting| if parting.others_end { Arrival::AllThatRemain } else { Arrival::Unproven });
        arrivals.max().unwrap_or(Arrival::WholeBlock)
    }

    /// Finds the barriers and warp operations at which threads would wait in vain because of their index.
    pub(super) fn errors(&self, kernel: &Kernel) -> Vec<PassError> {
        let errors = self.divergent_barriers();
        if errors.is_empty() { Vec::from_iter(self.split_warp(kernel)) } else { errors }
    }

    /// Finds the first branch that sends lanes of one warp to different warp operations, or to one and to a barrier.
    fn split_warp(&self, kernel: &Kernel) -> Option<PassError> {
        let mut has_warp_operation = false;
        kernel.body.for_each_stmt(&mut |stmt| {
            has_warp_operation |= matches!(stmt.kind, StmtKind::Effect { effect, .. } if is_warp_operation(effect));
        });
        if !has_warp_operation {
            return None;
        }
        let mut suspects = Branches::of(kernel, |effect| effect.is_barrier() || is_warp_operation(effect)).partings;
        suspects.retain(|parting| parting.both_wait && self.depends_on_index(parting.cond));
        if suspects.is_empty() {
            return None;
        }
        let mut warps = Vec::from_iter(Warp::all(kernel, NARROWEST_WARP));
        let split = suspects.iter().rfind(|parting| warps.iter_mut().any(|warp| warp.lanes(parting.cond).differ()))?;
        Some(PassError::SplitWarp { at: split.barrier, cause: split.at })
    }

    /// Gives an error for each barrier that threads reach or skip by their index.
    fn divergent_barriers(&self) -> Vec<PassError> {
        let mut wrong: Vec<_> = self.partings.iter().rev().collect();
        wrong.retain(|parting| !parting.others_end && self.depends_on_index(parting.cond));
        let mut reported = rustc_hash::FxHashSet::default();
        wrong.retain(|parting| reported.insert(parting.barrier));
        wrong
            .into_iter()
            .map(|parting| PassError::DivergentBarrier { at: parting.barrier, cause: parting.at })
            .collect()
    }

    fn spread(&self, value: Value) -> Spread {
        self.spreads.get(value).copied().unwrap_or(Spread::Uniform)
    }
}

fn is_warp_operation(effect: Effect) -> bool {
    matches!(effect, Effect::WarpBarrier | Effect::Ballot(_) | Effect::Shuffle { .. })
}

/// A value is at least as spread as its source says, and as any value that it depends on.
#[derive(Default)]
struct Graph {
    sources: Vec<(Value, Spread)>,
    dependents: ArenaMap<Value, Vec<Value>>,
}

impl Graph {
    fn of(kernel: &Kernel) -> Self {
        let mut graph = Self::default();
        for (value, data) in kernel.values.iter() {
            if let Def::Builtin(Builtin::ThreadIdx(_) | Builtin::Lane) = data.def {
                graph.sources.push((value, Spread::ByThread));
            }
        }
        for_each_argument(kernel, |param, arg| graph.link(arg, param));
        let provenance = Provenance::of(kernel);
        kernel.body.for_each_stmt(&mut |stmt| match stmt.kind {
            StmtKind::Let(value) => kernel.for_each_operand(stmt, |operand| graph.link(operand, value)),
            StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(result) } => {
                graph.link(address, result);
                if !provenance.origins(address).all(|origin| origin.is_read_only(kernel)) {
                    graph.sources.push((result, Spread::Unproven));
                }
            }
            StmtKind::Effect { effect: Effect::Count(_), .. } => {}
            // A shuffle is how a block of one warp makes a value uniform, so its operand does not count.
            StmtKind::Effect { result: Some(result), .. } => graph.sources.push((result, Spread::Unproven)),
            StmtKind::Effect { result: None, .. } | StmtKind::If { .. } | StmtKind::Block { .. } => {}
        });
        graph
    }

    fn link(&mut self, from: Value, to: Value) {
        self.dependents.entry(from).or_default().push(to);
    }

    fn solve(self) -> ArenaMap<Value, Spread> {
        let mut spreads = ArenaMap::new();
        let mut pending = self.sources;
        while let Some((value, spread)) = pending.pop() {
            if spreads.get(value).is_none_or(|&known| known < spread) {
                spreads.insert(value, spread);
                pending.extend(self.dependents.get(value).into_iter().flatten().map(|&dependent| (dependent, spread)));
            }
        }
        spreads
    }
}
