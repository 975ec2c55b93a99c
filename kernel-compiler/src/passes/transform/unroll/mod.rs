//! Asks the back end to unroll the loops that keep a small array out of registers, and refuses an `#[unroll]` that
//! would take too long to compile.

mod nest;

use la_arena::ArenaMap;
use rustc_hash::FxHashSet;

use self::nest::{Expansion, Nest};
use crate::{
    analysis::{
        dependence::backward_slice,
        provenance::{Origins, Provenance},
    },
    ir::*,
    passes::check::error::PassError,
};

/// The most statements that a user's request may expand to.
const MAX_REQUESTED: u64 = 100_000;
/// The most statements that a nest may expand to unasked: enough for a 16 by 16 tile.
const MAX_UNASKED: u64 = 8192;
/// The largest array that could stay in registers, of which a thread has 255 of four bytes.
const MAX_ARRAY_BYTES: u64 = 1024;

pub(in crate::passes) fn mark_loops(kernel: &mut Kernel) -> Vec<PassError> {
    let mut planner = Planner { kernel, wanted: indexing_loops(kernel), chosen: Labels::default(), errors: Vec::new() };
    Nest::all_in(kernel).iter().for_each(|nest| planner.plan(nest));
    let Planner { chosen, errors, .. } = planner;
    kernel.body.walk_mut(&mut |body| match &mut body.exit {
        Exit::Loop(inner) if chosen.contains(&inner.label) => inner.unroll = Unroll::Full,
        _ => {}
    });
    errors
}

type Labels = FxHashSet<Label>;

struct Planner<'a> {
    kernel: &'a Kernel,
    wanted: Labels,
    chosen: Labels,
    errors: Vec<PassError>,
}

impl Planner<'_> {
    fn plan(&mut self, nest: &Nest<'_>) {
        let Loop { label, unroll, at, .. } = *nest.control.source;
        if unroll != Unroll::Auto {
            if !self.choose(nest, MAX_REQUESTED)
                && nest.expand(self.kernel, &Labels::default(), MAX_REQUESTED).is_none()
            {
                self.errors.push(PassError::UnrollTooLarge { at, limit: MAX_REQUESTED });
            }
        } else if !(self.wanted.contains(&label) && self.choose(nest, MAX_UNASKED)) {
            nest.inner.iter().for_each(|inner| self.plan(inner));
        }
    }

    /// Chooses all the wanted loops in `nest` that can be counted, if they fit.
    fn choose(&mut self, nest: &Nest<'_>, budget: u64) -> bool {
        let Some(Expansion { counted, uncounted }) = nest.expand(self.kernel, &self.wanted, budget) else {
            return false;
        };
        self.chosen.extend(counted.difference(&uncounted));
        true
    }
}

/// The labels whose parameters index a small local memory, where nothing else does but constants. One index that is
/// known only at run time keeps the whole memory out of registers, and then unrolling gains nothing.
fn indexing_loops(kernel: &Kernel) -> Labels {
    let provenance = Provenance::of(kernel);
    let mut addresses: ArenaMap<MemoryId, Vec<Value>> = ArenaMap::new();
    let mut inputs = kernel.label_arguments();
    kernel.body.for_each_stmt(&mut |stmt| {
        let StmtKind::Effect { effect: Effect::Load { address, .. } | Effect::Store { address, .. }, result } =
            stmt.kind
        else {
            return;
        };
        let Origins::Known(origins) = provenance.origins(address) else { return };
        for memory in origins.iter().filter_map(|origin| origin.as_local(kernel)) {
            addresses.entry(memory).or_default().push(address);
        }
        // A table or an index array folds away too. A buffer's address will end the search.
        if let Some(result) = result {
            inputs.insert(result, vec![address]);
        }
    });
    let small = addresses.iter().filter(|&(memory, _)| kernel.memories[memory].size <= MAX_ARRAY_BYTES);
    small.filter_map(|(_, addresses)| labels_behind(kernel, &inputs, addresses)).flatten().collect()
}

/// Finds the labels whose parameters `addresses` are computed from, unless an address depends on the launch too.
fn labels_behind(kernel: &Kernel, inputs: &ArenaMap<Value, Vec<Value>>, addresses: &[Value]) -> Option<Vec<Label>> {
    let slice = backward_slice(addresses.iter().copied(), |value, pending| match kernel.def(value) {
        Def::Op(op) => op.for_each_operand(|operand| pending.push_back(operand)),
        _ => pending.extend(inputs.get(value).into_iter().flatten()),
    });
    let mut labels = Vec::new();
    for value in slice {
        match kernel.def(value) {
            Def::Base(memory) if kernel.memories[memory].space == Space::Shared => return None,
            Def::Param(_) | Def::Builtin(_) => return None,
            Def::Effect | Def::Label(_) if !inputs.contains_idx(value) => return None,
            Def::Label(label) => labels.push(label),
            Def::Const(_) | Def::Base(_) | Def::Op(_) | Def::Effect => {}
        }
    }
    Some(labels)
}
