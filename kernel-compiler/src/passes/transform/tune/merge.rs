//! Thread coarsening: one of the GPU's threads does the work of several of the kernel's.
//!
//! It [interleaves](Interleaving) them, along the path that they take away from the data's edges. If any of them would
//! leave that path, it bails out before any side effect, and runs the whole kernel for each in turn.

use super::{
    branch_prediction::Speculation,
    channels,
    copy::{Cloner, Emitter},
    early_loads,
    fast_path::{self, Cut},
    fault::{Fault, planted},
    interleave::{Interleaving, Member, private_memories},
    merge_plan::{self, Candidate, is_adjacent_along_x},
    movement::{Accesses, Movement},
    peel, placement, predicate,
    regroup::{Position, Regrouped, regroup},
    require::Requirement,
    vectorise::Alignment,
    window,
};
use crate::{
    analysis::block_shape::thread_idx,
    ir::{Binary::*, Overflow::Never, *},
};

/// The most statements in a kernel that is merged, with its short loops unrolled and its tests of edges still in them:
/// enough for the 49 guarded neighbours of a pixel. A longer one has enough to do while its loads arrive.
const MAX_SIZE: usize = 1500;

/// The most accesses whose addresses the slow path may keep from one thread to the next, at two registers each. With 50,
/// it took 189 registers, and the whole variant has as many as its slow path.
const MOST_KEPT_ADDRESSES: usize = 16;

/// A kernel whose threads are merged.
pub(super) struct Merged {
    pub(super) kernel: Kernel,
    /// What a launch needs for its windows to slide, and for most threads to stay on the fast path.
    pub(super) requirements: Vec<Requirement>,
    pub(super) alignment: Alignment,
    /// Whether a launch that has not been timed should prefer this to the kernel's unmerged variant.
    pub(super) is_safe: bool,
}

/// Makes the merged forms of a kernel, the safest first.
pub(super) fn kernels(base: &Kernel) -> Vec<Merged> {
    let Some(mut start) = (base.body.size() <= MAX_SIZE).then(|| regroup(base)).flatten() else { return Vec::new() };
    let whole = std::mem::take(&mut start.kernel.body);
    start.kernel.body = Cloner::default().body(&mut start.kernel, &whole);
    peel::run(&mut start.kernel, MAX_SIZE);
    let prelude = std::mem::take(&mut start.prelude);
    let mut paths = FastPaths { start, made: Vec::new() };
    let candidates = merge_plan::candidates(&mut paths);
    let merged = |Candidate { merging, alignment, is_safe }| {
        let path = paths.for_merging(merging);
        let (kernel, mut requirements) = merge(&prelude, &whole, path, merging);
        requirements.extend(&path.requirements);
        requirements.extend(path.cut.divisors.iter().map(|&it| Requirement::Multiple(it, merging.factors[0].into())));
        Merged { kernel, requirements, alignment, is_safe }
    };
    candidates.into_iter().map(merged).collect()
}

/// The fast paths of one kernel, each made when it is first wanted.
pub(super) struct FastPaths {
    start: Regrouped,
    made: Vec<(Speculation, FastPath)>,
}

impl FastPaths {
    /// Whether the kernel asks for its index along each axis.
    pub(super) fn indexed(&self) -> [bool; 3] {
        self.start.indexed
    }

    pub(super) fn get(&mut self, speculation: Speculation) -> &FastPath {
        let place = self.made.iter().position(|it| it.0 == speculation).unwrap_or_else(|| {
            self.made.push((speculation, FastPath::of(self.start.kernel.clone(), self.start.position, speculation)));
            self.made.len() - 1
        });
        &self.made[place].1
    }

    /// Gives the path that suits a way of merging. A warp lies along x, so an edge along x sends only some of its lanes
    /// to the slow path, and the others wait. Threads that are not merged along x therefore keep their tests of it.
    pub(super) fn for_merging(&mut self, merging @ Merging { factors, indexed, .. }: Merging) -> &FastPath {
        let is_adjacent = is_adjacent_along_x(merging);
        self.get(Speculation { axes: if is_adjacent { indexed } else { factors.map(|it| it > 1) }, is_adjacent })
    }
}

/// What one thread does away from the edges of the data, in the form that suits lockstep.
pub(super) struct FastPath {
    pub(super) kernel: Kernel,
    position: Position,
    pub(super) cut: Cut,
    pub(super) accesses: Accesses,
    pub(super) requirements: Vec<Requirement>,
}

impl FastPath {
    fn of(mut kernel: Kernel, position: Position, speculation: Speculation) -> Self {
        let requirements = if speculation.is_adjacent { channels::fix_strides(&mut kernel) } else { Vec::new() };
        let cut = fast_path::cut(&mut kernel, position, speculation);
        let interleaving = |kernel: &Kernel, axes: [bool; 3]| {
            Interleaving::of(kernel, position.indices, axes.map(|is_merged| 1 + u32::from(is_merged)), &cut.bail_out)
        };
        let accesses = Accesses::of(&kernel, position.indices).within(&kernel.body);
        let dense = accesses.iter().filter(|it| matches!(it.movement, Movement::Dense(_))).map(|it| it.address);
        // A load that a whole row makes or skips is a vector where it is.
        let plan = interleaving(&kernel, speculation.spanned());
        early_loads::run(&mut kernel, position, speculation, &plan, &Vec::from_iter(dense));
        // Cleaning up after this would thread the guards back into branches.
        let plan = interleaving(&kernel, speculation.axes);
        predicate::run(&mut kernel, &plan);
        Self { accesses: Accesses::of(&kernel, position.indices), kernel, position, cut, requirements }
    }

    pub(super) fn interleaving(&self, factors: [u32; 3]) -> Interleaving<'_> {
        Interleaving::of(&self.kernel, self.position.indices, factors, &self.cut.bail_out)
    }

    /// The bytes of local memory that each merged thread needs.
    pub(super) fn private_bytes(&self) -> u64 {
        private_memories(&self.kernel).iter().map(|it| self.kernel.memories[it.1].size).sum()
    }
}

fn merge(prelude: &[Stmt], whole: &Body, path: &FastPath, merging: Merging) -> (Kernel, Vec<Requirement>) {
    let (mut kernel, Position { indices, leader, last }) = (path.kernel.clone(), path.position);
    let (interleaving, bail_out, private) =
        (path.interleaving(merging.factors), &path.cut.bail_out, private_memories(&kernel));
    let (root, at) = (std::mem::take(&mut kernel.body), kernel.at);
    kernel.merging = Some(merging);
    let mut code = Emitter { stmts: prelude.to_vec(), kernel: &mut kernel, at };

    let is_long = root.has_loop();
    let groups = placement::groups(&mut code, indices, merging, path.cut.has_edges, is_long);
    let group = Axis::ALL.map(|axis| placement::first_and_step(&mut code, groups[axis as usize], axis, merging));
    let mut members = Vec::new();
    for number in 0..merging.factors.iter().product() {
        let position = thread_idx(merging.factors, number);
        let offsets = position.map(|offset| code.kernel.constant(Const::u32(offset)));
        members.push(Member { position, copy: with_indices(&mut code, indices, group, offsets) });
    }
    let ends = [0, members.len() - 1].map(|it| members[it].copy.of_all(&indices)).concat();
    for Member { copy, .. } in &mut members {
        copy.values.extend([leader, last].concat().into_iter().zip(ends.iter().copied()));
        for &(base, memory) in private.iter().filter(|_| !planted(Fault::SharedArrays)) {
            let own = code.kernel.memories.alloc(code.kernel.memories[memory].clone());
            copy.values.insert(base, code.kernel.base(own));
        }
    }
    let (mut together, label) = (interleaving.write(code.kernel, &root, &mut members), code.kernel.new_label());
    together.walk_mut(&mut |body| {
        if body.exit == *bail_out {
            body.exit = Exit::Jump { label, args: Vec::new() };
        }
    });
    code.push(StmtKind::Block { label, body: together });
    kernel.body = Body { stmts: code.stmts, exit: Exit::Return };
    let requirements =
        if is_adjacent_along_x(merging) { window::run(&mut kernel, merging.factors[0]) } else { Vec::new() };
    let hides_indices = path.accesses.within(&root).len() > MOST_KEPT_ADDRESSES;
    kernel.body.exit = one_by_one(&mut kernel, whole, indices, group, merging, hides_indices);
    (kernel, requirements)
}

/// The first of the merged threads along each axis, and the distance to the next.
type Group = [(Value, Value); 3];

/// A copy in which the indices are those of the merged thread at these offsets.
fn with_indices(code: &mut Emitter<'_>, indices: [Value; 3], group: Group, offsets: [Value; 3]) -> Cloner {
    let mut copy = Cloner::default();
    for (index, ((first, step), offset)) in indices.into_iter().zip(group.into_iter().zip(offsets)) {
        let distance = code.op(Op::Binary(Mul(Never), step, offset));
        copy.values.insert(index, code.op(Op::Binary(Add(Never), first, distance)));
    }
    copy
}

/// A loop over the merged threads, which runs all of the kernel for each. If it `hides_indices`, LLVM cannot tell how they
/// move, and so carries nothing that follows from them round the loop.
fn one_by_one(
    kernel: &mut Kernel,
    whole: &Body,
    indices: [Value; 3],
    group: Group,
    merging: Merging,
    hides_indices: bool,
) -> Exit {
    let ([width, height, depth], at) = (merging.factors, kernel.at);
    let (label, end) = (kernel.new_label(), kernel.new_label());
    let number = kernel.add_label_param(label, Scalar::U32);
    let mut code = Emitter::new(kernel, at);
    let count = code.kernel.constant(Const::u32(width * height * depth));
    let is_done = code.op(Op::Compare(Compare::Ge, number, count));
    code.leave_if_any(vec![is_done], Exit::Return);
    let offsets = [(1, width), (width, height), (width * height, depth)].map(|(unit, count)| {
        let quotient = code.with_number(Div, number, unit);
        code.with_number(Rem, quotient, count)
    });
    let mut copy = Cloner { end: Some(end), ..with_indices(&mut code, indices, group, offsets) };
    if hides_indices {
        // The host launches at most 2^31 threads along an axis.
        let (threads, most) =
            (code.kernel.prepare(Prepared::Threads(Axis::X)), code.kernel.constant(Const::u32(1 << 31)));
        let never = code.op(Op::Compare(Compare::Gt, threads, most));
        let zero = code.op(Op::Convert(Scalar::U32, never));
        let zero = code.op(Op::Binary(And, number, zero));
        for index in indices {
            copy.values.insert(index, code.op(Op::Binary(Xor, copy.of(index), zero)));
        }
    }
    let body = copy.body(code.kernel, whole);
    code.push(StmtKind::Block { label: end, body });
    let next = code.with_number(Add(Never), number, 1);
    let (body, first) =
        (Body { stmts: code.stmts, exit: Exit::Jump { label, args: vec![next] } }, kernel.constant(Const::u32(0)));
    Exit::Loop(Box::new(Loop { label, init: vec![first], unroll: Unroll::By(1), body, at }))
}
