//! Measures a loop nest as it would be after unrolling.

use super::Labels;
use crate::{
    analysis::loops::{LoopControl, LoopEvaluator, LoopState},
    ir::*,
};

/// A loop, its size, and the loops directly inside it.
pub(super) struct Nest<'a> {
    pub(super) control: LoopControl<'a>,
    pub(super) inner: Vec<Nest<'a>>,
    /// The number of statements and exits that are in no inner loop.
    size: u64,
}

/// The wanted loops of a nest whose iterations could be counted on some entry, and those where they could not.
#[derive(Default)]
pub(super) struct Expansion {
    pub(super) counted: Labels,
    pub(super) uncounted: Labels,
}

impl<'a> Nest<'a> {
    /// Lists a kernel's outermost loops.
    pub(super) fn all_in(kernel: &'a Kernel) -> Vec<Self> {
        let mut nests = Vec::new();
        measure(&kernel.body, &mut nests);
        nests
    }

    /// Tries unrolling the `wanted` loops and those that ask for it. It gives `None` if that exceeds `budget`
    /// statements.
    pub(super) fn expand(&self, kernel: &Kernel, wanted: &Labels, budget: u64) -> Option<Expansion> {
        let mut expander = Expander { evaluator: LoopEvaluator::new(kernel), wanted, found: Expansion::default() };
        expander.size(self, budget)?;
        Some(expander.found)
    }
}

/// Gives the size of `body` without its loops, which it adds to `nests`.
fn measure<'a>(body: &'a Body, nests: &mut Vec<Nest<'a>>) -> u64 {
    let nested: u64 = body.stmts.iter().filter_map(Stmt::body).map(|body| measure(body, nests)).sum();
    if let Exit::Loop(source) = &body.exit {
        let mut inner = Vec::new();
        let size = measure(&source.body, &mut inner);
        nests.push(Nest { control: LoopControl::of(source), inner, size });
    }
    nested + body.stmts.len() as u64 + 1
}

struct Expander<'a> {
    evaluator: LoopEvaluator<'a>,
    wanted: &'a Labels,
    found: Expansion,
}

impl Expander<'_> {
    fn size(&mut self, nest: &Nest<'_>, budget: u64) -> Option<u64> {
        let Loop { label, unroll, .. } = *nest.control.source;
        let is_wanted = unroll == Unroll::Auto && self.wanted.contains(&label);
        let most = budget / nest.size + 1;
        let iterations = match unroll {
            Unroll::Auto if !is_wanted => None,
            Unroll::Auto | Unroll::Full => self.evaluator.iterations(&nest.control, most),
            Unroll::By(times) => {
                let most = most.min(times.into());
                let copies = self.evaluator.iterations(&nest.control, most).map_or(most, |all| all.len() as u64);
                Some(vec![LoopState::new(); copies.max(1) as usize])
            }
        };
        if is_wanted {
            let set = if iterations.is_some() { &mut self.found.counted } else { &mut self.found.uncounted };
            set.insert(label);
        }
        let mut left = budget;
        for state in iterations.unwrap_or_else(|| vec![LoopState::new()]) {
            self.evaluator.enter(label, &state);
            left = left.checked_sub(nest.size)?;
            for inner in &nest.inner {
                left -= self.size(inner, left)?;
            }
        }
        Some(budget - left)
    }
}
