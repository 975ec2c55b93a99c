//! Which values are the same for all of a block's threads, and whether those threads agree on which barrier is next.

pub(crate) mod branches;
mod warp;

use rustc_hash::FxHashSet;

use self::branches::{BarrierBranch, Branches};
use super::{
    dependence::{Dependence, Lattice, Through},
    provenance::Provenance,
};
use crate::ir::*;

#[derive(Debug)]
pub struct Uniformity {
    divergence: Dependence<Divergence>,
    barrier_branches: Vec<BarrierBranch>,
}

/// How a value differs among the threads of a block that compute it in the same iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Default)]
enum Divergence {
    #[default]
    Uniform,
    /// The value comes from mutable memory or another thread, so only the programmer knows whether it is uniform.
    Unproven,
    /// The value is computed from the thread's index.
    ByThread,
}

/// Which threads are proven to arrive at every barrier together, from the strongest claim to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arrival {
    WholeBlock,
    /// All threads arrive but those that return or panic without meeting another barrier.
    AllThatRemain,
    Unproven,
}

impl Uniformity {
    pub fn of(kernel: &Kernel) -> Self {
        Self::except(kernel, &FxHashSet::default())
    }

    /// Answers the same questions about each warp of [`NARROWEST_WARP`](super::block_shape::NARROWEST_WARP) lanes, for
    /// as long as none of its lanes has ended.
    pub(crate) fn within_warps(kernel: &Kernel) -> Self {
        Self::except(kernel, &warp::shared_values(kernel))
    }

    /// Follows a kernel in which the `shared` values are uniform whatever they are made from.
    fn except(kernel: &Kernel, shared: &FxHashSet<Value>) -> Self {
        let Branches { decisions, barrier_branches } = Branches::of(kernel, Effect::is_barrier);
        let mut stmts = Vec::new();
        kernel.body.for_each_stmt(&mut |stmt| {
            stmts.extend((!matches!(stmt.kind, StmtKind::Let(value) if shared.contains(&value))).then_some(stmt));
        });
        // A shuffle is how a block of one warp makes a value uniform, so its operand does not count.
        let mut divergence = Dependence::within(kernel, stmts, Through::Loads);
        kernel.for_each_argument(|param, arg| divergence.link(arg, param));
        for (cond, param) in decisions {
            divergence.link(cond, param);
        }
        mark_sources(kernel, shared, &mut divergence);
        Self { divergence, barrier_branches }
    }

    /// Whether a value is proven the same for all the threads of a block that compute it in the same iteration.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.divergence.get(value) == Divergence::Uniform
    }

    /// Whether threads may differ at one of a body's branches that is no check.
    pub(crate) fn may_diverge_in(&self, body: &Body) -> bool {
        let mut found = false;
        body.for_each_stmt(&mut |stmt| {
            found |=
                matches!(&stmt.kind, StmtKind::If { cond, body } if !body.always_fails() && !self.is_uniform(*cond));
        });
        found
    }

    /// Whether a value is computed from the thread's index.
    pub(crate) fn depends_on_index(&self, value: Value) -> bool {
        self.divergence.get(value) == Divergence::ByThread
    }

    pub fn arrival(&self) -> Arrival {
        let divergent = self.barrier_branches.iter().filter(|branch| !self.is_uniform(branch.cond));
        let arrivals =
            divergent.map(|branch| if branch.others_end { Arrival::AllThatRemain } else { Arrival::Unproven });
        arrivals.max().unwrap_or(Arrival::WholeBlock)
    }

    /// Lists the branches whose arms do not lead to the same barrier, in the reverse order of the text.
    pub(crate) fn barrier_branches(&self) -> &[BarrierBranch] {
        &self.barrier_branches
    }
}

impl Lattice for Divergence {
    fn join(self, other: Self) -> Self {
        self.max(other)
    }
}

/// Marks the values that differ between threads whatever their operands are.
fn mark_sources(kernel: &Kernel, shared: &FxHashSet<Value>, divergence: &mut Dependence<Divergence>) {
    for (value, data) in kernel.values.iter().filter(|(value, _)| !shared.contains(value)) {
        if let Def::Builtin(Builtin::ThreadIdx(_) | Builtin::Lane) = data.def {
            divergence.mark(value, Divergence::ByThread);
        }
    }
    let provenance = Provenance::of(kernel);
    kernel.body.for_each_stmt(&mut |stmt| {
        let StmtKind::Effect { effect, result: Some(result) } = stmt.kind else { return };
        let is_same_for_all = match effect {
            Effect::Load { address, .. } => provenance.origins(address).all(|origin| origin.is_read_only(kernel)),
            Effect::Count(_) => true,
            _ => shared.contains(&result),
        };
        if !is_same_for_all {
            divergence.mark(result, Divergence::Unproven);
        }
    });
}
