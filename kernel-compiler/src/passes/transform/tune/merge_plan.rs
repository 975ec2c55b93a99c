//! Lists a few different ways to merge a kernel's threads. The runtime times them, so a poor one costs only a trial.

use super::{
    branch_prediction::{MOST_ADJACENT, Speculation},
    merge::{FastPath, FastPaths},
    movement::{BufferAccess, Movement, WIDEST_ACCESS},
    vectorise::Alignment,
};
use crate::ir::*;

/// The most statements for all the merged threads together. That is about 32 KiB of machine code, a quarter of a
/// multiprocessor's instruction cache.
const BUDGET: usize = 2400;
/// The same for a tile without a loop, which saves only loads that the cache would serve.
/// On an H200, eight threads of over 200 statements each took 130 registers and twice the time of one row.
const TILE_BUDGET: usize = 1400;
/// The most statements in a loop of all the merged threads together. On an H200, 16 threads of 50 statements took 168
/// registers and were slower than four.
const LOOP_BUDGET: usize = 512;
/// The most threads in a tile. Each holds its sums in registers, and 16 leave room for 24 warps on a multiprocessor.
const MOST_MERGED: u32 = 16;
/// The bytes that a thread must have in flight for an H100's 2,048 threads on each multiprocessor to cover the latency
/// of its memory twice over. A thread that loads more gains less by merging, and its registers cost occupancy.
const ENOUGH_LOADED: u64 = 32;
/// The most bytes of local arrays that a thread may have. Each merged thread has its own, and all should stay in L1.
const MAX_LOCAL_BYTES: u64 = 128;
/// The size of a body that has a branch, an access and their two exits.
const GUARDED_ACCESS: usize = 4;

pub(super) struct Candidate {
    pub(super) merging: Merging,
    pub(super) alignment: Alignment,
    /// Whether a launch that has not been timed should prefer this to the kernel's unmerged variant.
    pub(super) is_safe: bool,
}

/// Lists the ways to merge a kernel, the safest first.
pub(super) fn candidates(paths: &mut FastPaths) -> Vec<Candidate> {
    let indexed = paths.indexed();
    let survey = Survey::of(paths.get(Speculation { axes: indexed, is_adjacent: true }), indexed);
    let wishes = if survey.outer_axes.is_empty() { survey.along_a_line() } else { survey.in_tiles() };
    let mut chosen = Vec::<Candidate>::new();
    for alternatives in wishes {
        let merging = alternatives.into_iter().find(|&it| is_viable(paths.for_merging(it), it));
        if let Some(merging) = merging.filter(|&merging| chosen.iter().all(|it| it.merging != merging)) {
            let is_safe = paths.for_merging(merging).private_bytes() == 0 && !survey.scans_own_rows();
            chosen.push(Candidate { merging, alignment: Alignment::Required, is_safe });
        }
    }
    // One candidate is for the launches that are not aligned for the others. A lone one keeps its vectors if they are in
    // a loop or a line, where few launches fail their conditions.
    let keeps_vectors =
        chosen.iter().all(|it| !is_adjacent_along_x(it.merging)) && (survey.has_loop || survey.outer_axes.is_empty());
    if let Some(fallback) = chosen.iter_mut().filter(|it| !is_adjacent_along_x(it.merging)).nth(keeps_vectors.into()) {
        fallback.alignment = Alignment::AsItIs;
    }
    chosen
}

pub(super) fn is_adjacent_along_x(Merging { factors, spacing, .. }: Merging) -> bool {
    factors[0] > 1 && spacing == Spacing::Adjacent
}

/// Whether merged threads fit the budgets, and do enough together.
fn is_viable(path: &FastPath, Merging { factors, .. }: Merging) -> bool {
    let (root, count, interleaving) = (&path.kernel.body, factors.iter().product::<u32>(), path.interleaving(factors));
    let is_tile = factors[0] > 1 && count > factors[0];
    let budget = if is_tile && !root.has_loop() { TILE_BUDGET } else { BUDGET };
    let is_heavy = |it: &&Loop| count > 4 && !it.body.has_loop() && interleaving.size(&it.body, factors) > LOOP_BUDGET;
    let is_large =
        count > MOST_MERGED || interleaving.size(root, factors) > budget || root.loops().iter().any(is_heavy);
    if is_large || path.private_bytes() > MAX_LOCAL_BYTES {
        return false;
    }
    let serial_parts = interleaving.serial_parts(root);
    let loads = |body| path.accesses.within(body).iter().filter(|it| it.loaded > 0).count();
    // A block that only guards an access does not wait for it, so the next thread's follows at once.
    let waits = |body: &&Body| body.size() > GUARDED_ACCESS;
    let loads_in_turn: usize = serial_parts.iter().filter(waits).map(loads).sum();
    interleaving.is_sound(root)
        && serial_parts.iter().all(|body| path.accesses.in_loops(body).is_empty())
        && (loads(root) > loads_in_turn || !serial_parts.iter().any(|it| waits(&it)))
}

/// Alternative forms of one candidate, of which the first that is viable is taken.
type Wish = Vec<Merging>;

/// What the choice of candidates rests on.
struct Survey {
    indexed: [bool; 3],
    accesses: Vec<BufferAccess>,
    in_loops: Vec<BufferAccess>,
    /// Whether the threads can run a loop together.
    has_loop: bool,
    /// The number of adjacent threads that make the widest dense access a whole number of vectors.
    width: Option<u32>,
    /// Whether adjacent threads would make an access one after another, or one that is not dense.
    is_ragged: bool,
    /// Whether adjacent threads would need more of a launch than aligned buffers.
    is_demanding: bool,
    has_edges: bool,
    /// The axes besides x that the kernel uses, first the one along which threads share the most loads in loops.
    outer_axes: Vec<usize>,
}

impl Survey {
    fn of(path: &FastPath, indexed: [bool; 3]) -> Self {
        let root = &path.kernel.body;
        let (accesses, in_loops) = (path.accesses.within(root), path.accesses.in_loops(root));
        let dense =
            accesses.iter().filter_map(|it| if let Movement::Dense(bytes) = it.movement { Some(bytes) } else { None });
        // A stride of 12 bytes needs four threads to come round to a multiple of 16.
        let width = dense.max().map(|bytes| ((WIDEST_ACCESS >> bytes.trailing_zeros()) as u32).min(MOST_ADJACENT));
        let serial_parts = path.interleaving([2, 1, 1]).serial_parts(root);
        let is_scattered = |it: &BufferAccess| {
            it.movement == Movement::Strided || it.movement == Movement::Irregular && it.loaded == 0
        };
        let is_ragged =
            accesses.iter().any(is_scattered) || serial_parts.iter().any(|it| !path.accesses.within(it).is_empty());
        let has_loop = root.loops().len() > serial_parts.iter().map(|it| it.loops().len()).sum();

        let mut outer_axes = Vec::from_iter((1..3).filter(|&axis| indexed[axis]));
        outer_axes.sort_by_cached_key(|&axis| {
            let along = path.interleaving(factors(1, axis, 2));
            in_loops.iter().filter(|it| it.movement != Movement::None && along.varies(it.address)).count()
        });
        let is_demanding = !path.cut.divisors.is_empty() || !path.requirements.is_empty();
        Self {
            indexed,
            accesses,
            in_loops,
            has_loop,
            width: width.filter(|&it| it > 1),
            is_ragged,
            is_demanding,
            has_edges: path.cut.has_edges,
            outer_axes,
        }
    }

    /// Whether each thread of a line reads a row of its own, or scattered data in a loop. Merged threads would need several
    /// times as much cache or as many registers, and on an H200 they took 1.3 to 2.5 times as long.
    fn scans_own_rows(&self) -> bool {
        let in_rows: u64 = self.accesses.iter().filter(|it| it.movement == Movement::Strided).map(|it| it.loaded).sum();
        let loops_over_them =
            self.in_loops.iter().any(|it| matches!(it.movement, Movement::Strided | Movement::Irregular));
        self.outer_axes.is_empty() && (in_rows > WIDEST_ACCESS || loops_over_them)
    }

    /// Lists the candidates for a kernel that uses only x.
    fn along_a_line(&self) -> Vec<Wish> {
        if !self.indexed[0] {
            return Vec::new();
        }
        let apart = |counts: &[u32]| -> Wish {
            counts.iter().map(|&x| Merging { spacing: Spacing::Block, ..self.adjacent([x, 1, 1]) }).collect()
        };
        let vectors = self.vectors(1, &[1]);
        if self.scans_own_rows() {
            // A flat index may hide a matrix product, whose adjacent threads share the loads that follow from a quotient.
            let shares_loads = self.in_loops.iter().any(|it| it.movement == Movement::None && it.loaded > 0);
            return if shares_loads && self.is_demanding { vec![vectors] } else { Vec::new() };
        }
        if self.has_loop {
            // Threads that share a loop's loads gain with their number, until too few are left to fill the GPU.
            return vec![vectors, apart(&[4]), apart(&[2])];
        }
        let loaded: u64 = self.accesses.iter().filter(|it| it.movement != Movement::None).map(|it| it.loaded).sum();
        let apart = if loaded <= ENOUGH_LOADED { apart(&[4, 2]) } else { apart(&[2]) };
        let is_plain = |it: &BufferAccess| !it.is_displaced && it.movement != Movement::Irregular;
        match self.is_ragged {
            true => vec![apart, vectors],
            false if !vectors.is_empty() && !self.is_demanding && self.accesses.iter().all(is_plain) => {
                vec![[vectors, apart].concat()]
            }
            false => vec![vectors, apart],
        }
    }

    /// Lists the candidates for a kernel that uses y or z.
    fn in_tiles(&self) -> Vec<Wish> {
        let outer = self.outer_axes[0];
        let rows = |counts: &[u32]| Wish::from_iter(counts.iter().map(|&it| self.adjacent(factors(1, outer, it))));
        // In a loop, every row that is added saves loads. Otherwise the cache mostly does as well.
        let mut wishes = match self.has_loop {
            true => vec![self.vectors(outer, &[4, 2, 1]), rows(&[4, 2]), self.vectors(outer, &[1])],
            false => vec![self.vectors(outer, &[1]), rows(&[4, 2])],
        };
        // In a small image, most warps of adjacent threads would meet an edge, and run its loops for each thread in turn.
        if self.is_ragged || self.has_loop && self.has_edges {
            wishes.swap(0, 1);
        }
        let loads = self.accesses.iter().filter(|it| it.loaded > 0 && it.movement != Movement::None);
        match (self.has_loop, &self.outer_axes[..]) {
            (true, [_, _]) => wishes.push([[1, 4, 4], [1, 2, 2]].map(|it| self.adjacent(it)).to_vec()),
            (true, _) if self.is_ragged || self.width.is_none() => wishes.insert(2, rows(&[8, 2])),
            (true, _) => {}
            // A stencil's rows share loads.
            (false, _) if loads.count() > 4 && !self.is_ragged => {
                wishes.push(self.width.map_or(rows(&[2]), |it| vec![self.adjacent(factors(it, outer, 2))]))
            }
            (false, _) => {}
        }
        wishes
    }

    /// Lists the forms in which adjacent threads make vectorised accesses, with each of these counts along `outer`.
    fn vectors(&self, outer: usize, counts: &[u32]) -> Wish {
        let widths = std::iter::successors(self.width, |width| Some(width / 2).filter(|&it| it > 1));
        widths.flat_map(|x| counts.iter().map(move |&count| self.adjacent(factors(x, outer, count)))).collect()
    }

    fn adjacent(&self, factors: [u32; 3]) -> Merging {
        Merging { factors, spacing: Spacing::Adjacent, indexed: self.indexed }
    }
}

/// Gives the factors that merge `x` threads along x and `count` along another axis.
fn factors(x: u32, outer: usize, count: u32) -> [u32; 3] {
    let mut factors = [x, 1, 1];
    factors[outer] = count;
    factors
}
