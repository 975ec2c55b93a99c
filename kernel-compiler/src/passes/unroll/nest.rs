//! Measures a loop nest as it would be after unrolling.
//!
//! Iterations are counted by running the counters on constants. That serves any step, either direction and triangular
//! nests, and the budget bounds its cost.

use rustc_hash::FxHashMap;

use super::Labels;
use crate::{ir::*, source::Loc};

/// The longest chain of operations from a counter to its test or its next value.
const MAX_DEPTH: u32 = 6;

/// What matters of a loop for its size.
pub(super) struct Nest {
    pub(super) label: Label,
    pub(super) unroll: Unroll,
    pub(super) at: Loc,
    pub(super) inner: Vec<Nest>,
    /// The statements and exits that are in no inner loop.
    size: u64,
    init: Vec<Value>,
    /// The arguments of each jump back.
    repeats: Vec<Vec<Value>>,
    /// The conditions that every iteration tests, and the outcome on which each ends the loop.
    ends: Vec<(Value, bool)>,
}

/// The wanted loops of a nest whose iterations could be counted on some entry, and those where they could not.
#[derive(Default)]
pub(super) struct Expansion {
    pub(super) counted: Labels,
    pub(super) uncounted: Labels,
}

impl Nest {
    /// The outermost loops.
    pub(super) fn all_in(kernel: &Kernel) -> Vec<Nest> {
        let mut nests = Vec::new();
        measure(&kernel.body, &mut nests);
        nests
    }

    /// Unrolls the `wanted` loops and those that ask for it. `None` if that gives more statements than `budget`.
    pub(super) fn expand(&self, kernel: &Kernel, wanted: &Labels, budget: u64) -> Option<Expansion> {
        let mut expander = Expander { kernel, wanted, counters: FxHashMap::default(), found: Expansion::default() };
        expander.size(self, budget)?;
        Some(expander.found)
    }

    fn new(source: &Loop) -> Self {
        let Loop { label, unroll, at, ref init, ref body } = *source;
        let (mut inner, mut repeats) = (Vec::new(), Vec::new());
        let size = measure(body, &mut inner);
        for_each_repeat(body, label, |args| repeats.push(args.to_vec()));
        let mut ends = Vec::new();
        for stmt in &body.stmts {
            let Some(arm) = stmt.body() else { continue };
            let mut repeats_in_arm = 0;
            for_each_repeat(arm, label, |_| repeats_in_arm += 1);
            match stmt.kind {
                StmtKind::If { .. } if matches!(arm.exit, Exit::Panic { .. }) => {}
                StmtKind::If { cond, .. } if repeats_in_arm == 0 => ends.push((cond, true)),
                StmtKind::If { cond, .. } if repeats_in_arm == repeats.len() => ends.push((cond, false)),
                _ => {}
            }
            if repeats_in_arm > 0 {
                break;
            }
        }
        Self { label, unroll, at, inner, size, init: init.clone(), repeats, ends }
    }
}

/// How often a loop repeats, counted up to `most`. `None` if constants do not decide it.
pub(crate) fn trip_count(kernel: &Kernel, source: &Loop, most: u64) -> Option<u64> {
    let wanted = &Labels::default();
    let mut expander = Expander { kernel, wanted, counters: FxHashMap::default(), found: Expansion::default() };
    Some(expander.iterations(&Nest::new(source), most)?.len() as u64)
}

/// The size of `body` without its loops, which are added to `nests`.
fn measure(body: &Body, nests: &mut Vec<Nest>) -> u64 {
    let nested: u64 = body.stmts.iter().filter_map(Stmt::body).map(|body| measure(body, nests)).sum();
    if let Exit::Loop(inner) = &body.exit {
        nests.push(Nest::new(inner));
    }
    nested + body.stmts.len() as u64 + 1
}

fn for_each_repeat(body: &Body, start: Label, mut f: impl FnMut(&[Value])) {
    body.walk(&mut |body| match &body.exit {
        Exit::Jump { label, args } if *label == start => f(args),
        _ => {}
    });
}

struct Expander<'a> {
    kernel: &'a Kernel,
    wanted: &'a Labels,
    /// The known parameters of the loops that are being unrolled.
    counters: FxHashMap<Value, Const>,
    found: Expansion,
}

/// The values of a loop's parameters on one iteration.
type State = Vec<Option<Const>>;

impl Expander<'_> {
    fn size(&mut self, nest: &Nest, budget: u64) -> Option<u64> {
        let is_wanted = nest.unroll == Unroll::Auto && self.wanted.contains(&nest.label);
        let most = budget / nest.size + 1;
        let iterations = match nest.unroll {
            Unroll::Auto if !is_wanted => None,
            Unroll::Auto | Unroll::Full => self.iterations(nest, most),
            Unroll::By(times) => {
                let most = most.min(times.into());
                let copies = self.iterations(nest, most).map_or(most, |iterations| iterations.len() as u64);
                Some(vec![State::new(); copies.max(1) as usize])
            }
        };
        if is_wanted {
            let set = if iterations.is_some() { &mut self.found.counted } else { &mut self.found.uncounted };
            set.insert(nest.label);
        }
        let mut left = budget;
        for state in iterations.unwrap_or_else(|| vec![State::new()]) {
            self.enter(nest, &state);
            left = left.checked_sub(nest.size)?;
            for inner in &nest.inner {
                left -= self.size(inner, left)?;
            }
        }
        Some(budget - left)
    }

    /// The state on each iteration, up to the `most`th. `None` if constants do not decide when the loop ends.
    fn iterations(&mut self, nest: &Nest, most: u64) -> Option<Vec<State>> {
        let mut state: State = nest.init.iter().map(|&value| self.evaluate(value, MAX_DEPTH)).collect();
        let mut iterations = Vec::new();
        while (iterations.len() as u64) < most {
            self.enter(nest, &state);
            let ends = |&(cond, outcome)| Some(self.evaluate(cond, MAX_DEPTH)?.is_true() == outcome);
            if nest.ends.iter().filter_map(ends).reduce(|a, b| a || b)? {
                break;
            }
            let next = (0..state.len()).map(|index| state[index].and_then(|_| self.next_value(nest, index))).collect();
            // A loop that makes no progress waits for something else.
            if next == state {
                return None;
            }
            iterations.push(std::mem::replace(&mut state, next));
        }
        Some(iterations)
    }

    fn next_value(&self, nest: &Nest, index: usize) -> Option<Const> {
        let values = nest.repeats.iter().map(|args| self.evaluate(args[index], MAX_DEPTH));
        values.reduce(|a, b| a.filter(|_| a == b))?
    }

    /// The parameters past the end of `state` are unknown.
    fn enter(&mut self, nest: &Nest, state: &[Option<Const>]) {
        for (index, &param) in self.kernel.labels[nest.label].params.iter().enumerate() {
            match state.get(index) {
                Some(&Some(constant)) => self.counters.insert(param, constant),
                Some(None) | None => self.counters.remove(&param),
            };
        }
    }

    fn evaluate(&self, value: Value, depth: u32) -> Option<Const> {
        let operand = |operand| self.evaluate(operand, depth.checked_sub(1)?);
        match self.kernel.def(value) {
            Def::Const(constant) => Some(constant),
            Def::Label(_) => self.counters.get(&value).copied(),
            Def::Op(op) => {
                let mut known = true;
                let op = op.map(|value| {
                    let constant = if known { operand(value) } else { None };
                    known = constant.is_some();
                    constant.unwrap_or(Const::bool(false))
                });
                known.then(|| op.evaluate())?
            }
            Def::Param(_) | Def::Builtin(_) | Def::Base(_) | Def::Effect => None,
        }
    }
}
