//! Chooses which threads to merge. A wrong choice costs speed and nothing else.

use super::{interleave::Interleaving, regroup::Regrouped};
use crate::{
    analysis::{
        polynomial::Symbol,
        provenance::{Origin, Provenance},
        scalar_evolution::ScalarEvolution,
    },
    ir::*,
};

/// The most statements for all the merged threads together.
const BUDGET: usize = 1600;
/// The size of the widest vectorised access, in bytes.
const WIDEST_ACCESS: u64 = 16;

/// How an access moves from one thread to the next along x.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Movement {
    None,
    /// The access moves by this many bytes, which are few enough that the threads share cache lines.
    Dense(u64),
    /// The access moves by more than a dense one or by an argument, as when each thread has a row.
    Strided,
    /// The access moves in no known way, as through an index from memory.
    Irregular,
}

struct Use {
    movement: Movement,
    is_load: bool,
}

/// Lists the ways to merge a kernel, the best first. `path` has been cut down to what threads do away from the edges.
pub(super) fn choices(path: &Regrouped, bail_out: &Exit) -> Vec<Merging> {
    let Regrouped { kernel, indices, indexed, .. } = path;
    let (root, size) = (&kernel.body, kernel.body.size());
    let touches_memory = |body: &Body| body.any_effect(|_| true);
    // `None` if threads would take turns at a loop that waits for memory, or that is all their work.
    let turns = |factors| {
        let interleaving = Interleaving::of(kernel, *indices, factors, bail_out);
        let (serial_parts, mut loads_together) = (interleaving.serial_parts(root), 0isize);
        for (body, weight) in [(root, 1)].into_iter().chain(serial_parts.iter().map(|body| (body, -1))) {
            body.for_each_stmt(&mut |stmt| {
                if matches!(stmt.kind, StmtKind::Effect { effect: Effect::Load { address, .. }, .. } if interleaving.varies(address)) {
                    loads_together += weight;
                }
            });
        }
        let is_useful = loads_together > 0 || serial_parts.is_empty();
        (is_useful
            && interleaving.is_sound(root)
            && !serial_parts.iter().any(|body| body.has_loop() && touches_memory(body)))
        .then_some(serial_parts)
    };

    let analysis = (
        ScalarEvolution::modular(kernel, indices),
        Provenance::of(kernel),
        Interleaving::of(kernel, *indices, [2, 1, 1], bail_out),
    );
    let uses = |body: &Body| uses(&analysis, indices[0], body);
    let all = uses(root);
    let widest =
        all.iter().filter_map(|it| if let Movement::Dense(bytes) = it.movement { Some(bytes) } else { None }).max();
    // A stride of 12 bytes needs four threads to come round to a multiple of 16.
    let width = widest
        .map(|bytes| (WIDEST_ACCESS >> bytes.trailing_zeros().min(4)).clamp(1, 8) as u32)
        .filter(|&width| width > 1);
    let is_row_each = all.iter().any(|it| it.movement == Movement::Strided);
    let joinable = width.filter(|&width| {
        let is_scattered = |it: &Use| it.movement == Movement::Irregular && !it.is_load;
        let has_dense = |body: &Body| uses(body).iter().any(|it| matches!(it.movement, Movement::Dense(_)));
        !is_row_each
            && !all.iter().any(is_scattered)
            && turns([width, 1, 1]).is_some_and(|bodies| !bodies.iter().any(has_dense))
    });

    let scans_own_data =
        root.loops().iter().any(|inner| uses(&inner.body).iter().any(|it| it.movement != Movement::None));

    let fitting = |most: u32, others: u32| {
        [4, 2].into_iter().find(|&factor| factor <= most && (factor * others) as usize * size <= BUDGET)
    };
    let adjacent = |factors| Merging { factors, spacing: Spacing::Adjacent, indexed: *indexed };
    let mut choices = Vec::new();
    match (1..3).find(|&axis| indexed[axis]) {
        Some(outer) => {
            let along = |x, factor| {
                adjacent(std::array::from_fn(|axis| [x, if axis == outer { factor } else { 1 }][axis.min(1)]))
            };
            // In a loop, every row that is added saves loads. Otherwise the cache does as well.
            let rows = if root.has_loop() { 4 } else { 1 };
            choices.extend(joinable.map(|width| along(width, fitting(rows, width).unwrap_or(1))));
            choices.extend(fitting(4, 1).map(|rows| along(1, rows)));
        }
        // Merged threads share no such load, and a multiprocessor's cache would have to hold several times as much.
        None if scans_own_data => {}
        None if joinable.is_some() => choices.extend(joinable.map(|width| adjacent([width, 1, 1]))),
        None => choices.extend(fitting(4, 1).map(|x| Merging { spacing: Spacing::Block, ..adjacent([x, 1, 1]) })),
    }
    choices.retain(|Merging { factors, .. }| {
        let is_along_used_axes = (0..3).all(|axis| indexed[axis] || factors[axis] == 1);
        is_along_used_axes && factors.iter().product::<u32>() as usize * size <= BUDGET && turns(*factors).is_some()
    });
    choices
}

/// Lists a body's accesses to buffers.
fn uses(
    (evolution, provenance, along_x): &(ScalarEvolution<'_>, Provenance, Interleaving<'_>),
    x: Value,
    body: &Body,
) -> Vec<Use> {
    let mut uses = Vec::new();
    body.for_each_stmt(&mut |stmt| {
        let StmtKind::Effect { effect, .. } = stmt.kind else { return };
        let (Effect::Load { address, .. } | Effect::Store { address, .. } | Effect::Atomic { address, .. }) = effect
        else {
            return;
        };
        if provenance.origins(address).all(|origin| matches!(origin, Origin::Memory(_))) {
            return;
        }
        let polynomial = evolution.polynomial(address);
        let is_opaque = |symbol| matches!(symbol, Symbol::Value(it) if it != x && along_x.varies(it));
        let terms: Vec<_> = polynomial.terms().filter(|(symbols, _)| symbols.contains(&Symbol::Value(x))).collect();
        let movement = match terms[..] {
            _ if polynomial.symbols().any(is_opaque) => Movement::Irregular,
            [] => Movement::None,
            // Atomics are never joined.
            [([_], bytes @ 1..=16)] if !matches!(effect, Effect::Atomic { .. }) => Movement::Dense(bytes as u64),
            _ => Movement::Strided,
        };
        uses.push(Use { movement, is_load: matches!(effect, Effect::Load { .. }) });
    });
    uses
}
