//! Writes a kernel as LLVM assembly, for any target. This file has its control flow.
//!
//! What LLVM is told must hold even in a program that races, or it could delete a bounds check. So nothing is
//! `noundef`, `nnan`, `inbounds` or `mustprogress`, and memory that any thread may write is never `noalias`.

mod assembly;
mod atomic;
mod convert;
mod fused;
mod memory;
mod op;
mod packed;
mod panic;
mod panic_paths;
mod params;
mod reconverge;
mod unroll;
mod vector;
mod warp;

use la_arena::ArenaMap;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::fused::fused_bf16;
use self::{memory::AliasScopes, packed::Packing, panic::PanicPath, params::Params, vector::Joined};
use super::{
    target::{Cell, Region, Target},
    text::{Block, Function, Node, Operand, Type},
};
use crate::{
    analysis::{
        loops::InclusiveRange,
        provenance::Provenance,
        uniformity::{Arrival, Uniformity},
        wait_loops,
    },
    ir::*,
};

/// Every kernel's attributes. No C library exists on a GPU, so LLVM must not turn loops into calls of it.
const KERNEL_ATTRIBUTES: &str = "convergent nounwind \"no-builtins\"";

/// The largest unroll count that we pass on. LLVM obeys any, however long that takes.
const MAX_UNROLL: u32 = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LineTable {
    Written,
    Omitted,
}

/// Lowers a kernel to the text of a module whose one function is named `entry`.
pub(super) fn lower(kernel: &Verified, target: &dyn Target, entry: &str, lines: LineTable) -> String {
    let mut f = Function::new(entry, target.llvm7());
    if lines == LineTable::Written {
        f.start_lines(kernel.at);
    }
    f.add_attribute(KERNEL_ATTRIBUTES);
    let global = target.pointer(Region::Global);
    let record = f.add_param(global, "align 16");
    let params = Params::declare(kernel, target, &mut f);
    target.apply_options(&mut f, &kernel.options);

    let provenance = Provenance::of(kernel);
    let polling = wait_loops::loops_to_poll(kernel, &provenance);
    let guards_exchanges = !target.runs_in_lockstep() && wait_loops::panic_can_split_warp(kernel, &provenance);
    let mut lowering = Lowering {
        kernel,
        target,
        arrival: None,
        used: kernel.used_values(),
        constants: memory::in_constant_memory(kernel, &provenance),
        packing: Packing::of(kernel, &provenance, target),
        provenance,
        params,
        values: ArenaMap::new(),
        labels: ArenaMap::new(),
        scopes: AliasScopes::new(kernel, &mut f),
        panic: PanicPath::new(kernel, record, &mut f),
        panic_branches: if target.runs_in_lockstep() && !polling.is_empty() {
            panic_paths::branches(kernel)
        } else {
            FxHashMap::default()
        },
        reconverges_after: (!target.runs_in_lockstep() && polling.is_empty())
            .then(|| reconverge::block(kernel))
            .flatten(),
        polling,
        guards_exchanges,
        loops: 0,
        open_loops: 0,
        hoisted_tests: FxHashSet::default(),
        f,
    };
    lowering.kernel_body();
    lowering.f.finish(target.calling_convention())
}

struct Lowering<'a> {
    kernel: &'a Kernel,
    target: &'a dyn Target,
    f: Function,
    provenance: Provenance,
    /// Which threads are sure to reach the barriers. It is worked out at the first one.
    arrival: Option<Arrival>,
    used: ArenaMap<Value, ()>,
    /// The memories in [`Region::Constant`].
    constants: FxHashSet<MemoryId>,
    packing: Packing,
    params: Params,
    values: ArenaMap<Value, Operand>,
    /// Where a jump goes: the code after a block, or the one latch of a loop.
    labels: ArenaMap<Label, Block>,
    scopes: AliasScopes,
    /// The shared panic path, unless the kernel cannot panic.
    panic: Option<PanicPath>,
    /// The branches that need a [warning](Self::warn_of_panic), as [`panic_paths::branches`] gives them.
    panic_branches: FxHashMap<StmtId, bool>,
    /// The loops that may be waiting for a thread that has panicked.
    polling: FxHashSet<Label>,
    /// The block after which the warp [must come together](reconverge).
    reconverges_after: Option<Label>,
    /// Whether a shuffle needs a [guard](Self::end_warp_if_lane_panicked).
    guards_exchanges: bool,
    /// How many loops have started so far.
    loops: usize,
    /// How many loops are around the current statement.
    open_loops: usize,
    /// The tests of inclusive ranges that have been made once, before their loops.
    hoisted_tests: FxHashSet<StmtId>,
}

impl Lowering<'_> {
    fn kernel_body(&mut self) {
        // The entry block stays open to the end, and collects the ambient values as they are first used.
        let start = self.f.new_block();
        self.f.enter(start);
        self.body(&self.kernel.body);
        self.f.move_to(self.kernel.at);
        self.report_panic();
        self.f.enter(Function::ENTRY);
        self.f.jump(start, &[]);
    }

    fn body(&mut self, body: &Body) {
        // No lane can panic between two shuffles with no branch between them, so one guard serves both.
        let mut is_guarded = false;
        let joined = self.joined_accesses(body);
        for (position, stmt) in body.stmts.iter().enumerate() {
            self.f.move_to(stmt.at);
            is_guarded &= stmt.body().is_none();
            match &stmt.kind {
                &StmtKind::Let(value) => {
                    let Def::Op(op) = self.kernel.def(value) else { unreachable!("a `Let` computes an operation") };
                    let result = self.packed_op(op, value).unwrap_or_else(|| self.op(op, value));
                    self.values.insert(value, result);
                }
                StmtKind::Effect { .. } if let Some(joined) = joined.get(&position) => match joined {
                    Joined::Here(vector) => self.vector_access(vector),
                    Joined::Elsewhere => {}
                },
                &StmtKind::Effect { effect, result } => {
                    if self.guards_exchanges && !is_guarded && wait_loops::is_exchange(self.kernel, effect) {
                        self.end_warp_if_lane_panicked();
                        is_guarded = true;
                    }
                    if let (Some(operand), Some(value)) = (self.effect(effect, result), result) {
                        self.values.insert(value, operand);
                    }
                }
                StmtKind::If { .. } if self.hoisted_tests.contains(&stmt.id) => {}
                StmtKind::If { cond, body } => self.conditional(stmt.id, *cond, body),
                StmtKind::Block { label, body } => {
                    let after = self.block_for(*label);
                    self.labels.insert(*label, after);
                    self.body(body);
                    if !self.f.is_reached(after) {
                        return;
                    }
                    self.enter_label(*label, after);
                    self.hide_way_out(*label);
                    if self.reconverges_after == Some(*label) {
                        self.target.warp_barrier(&mut self.f);
                    }
                }
            }
        }
        self.exit(&body.exit);
    }

    /// Hides the first parameter of a block that [is a meeting](LabelData::is_meeting).
    fn hide_way_out(&mut self, label: Label) {
        let LabelData { params, is_meeting } = &self.kernel.labels[label];
        if let Some(&way) = params.first().filter(|&&way| *is_meeting && self.kernel.ty(way) == Scalar::U32) {
            let hidden = self.target.meet(&mut self.f, self.values[way]);
            self.values.insert(way, hidden);
        }
    }

    fn conditional(&mut self, id: StmtId, cond: Value, body: &Body) {
        let cond = self.value(cond);
        if let Some(&fatal) = self.panic_branches.get(&id) {
            let will_panic = self.f.compare("icmp eq", cond, Type::BOOL.constant(fatal));
            self.warn_of_panic(will_panic);
        }
        let (then, otherwise) = self.f.branch(cond);
        if matches!(body.exit, Exit::Panic { .. }) && body.always_fails() {
            self.f.expect_false();
        }
        self.f.enter(then);
        self.body(body);
        self.f.enter(otherwise);
    }

    fn exit(&mut self, exit: &Exit) {
        match exit {
            Exit::Jump { label, args } => self.jump(self.labels[*label], args),
            Exit::Loop(inner) => match self.reduce_warp(inner) {
                Some(after) => self.body(after),
                None => self.repeat(inner),
            },
            Exit::Return => self.f.run(format_args!("ret void")),
            Exit::Panic { site, values } => self.panic(*site, values),
            Exit::Unreachable => self.f.run(format_args!("unreachable")),
        }
    }

    fn repeat(&mut self, inner: &Loop) {
        let (header, latch) = (self.block_for(inner.label), self.block_for(inner.label));
        self.labels.insert(inner.label, latch);
        let range = InclusiveRange::of(self.kernel, inner).filter(|_| self.panic_branches.is_empty());
        let mut init = self.arguments(header, &inner.init);
        if let Some(InclusiveRange { flag, tests: [_, second], start, limit, beyond }) = range {
            // LLVM finds a loop's length only if it has one exit.
            init[flag] = self.compare(beyond, start, limit);
            self.hoisted_tests.insert(inner.body.stmts[second].id);
        }
        self.f.jump(header, &init);
        self.enter_label(inner.label, header);
        self.loops += 1;
        let loops_before = self.loops;
        self.open_loops += 1;
        self.body(&inner.body);
        self.open_loops -= 1;
        if !self.f.is_reached(latch) {
            return;
        }

        self.f.enter(latch);
        self.f.move_to(inner.at);
        if self.polling.contains(&inner.label) {
            self.poll_for_panic();
        }
        self.pin_sums(inner, latch);
        self.f.jump(header, &self.f.phis(latch));
        let unroll = self.choose_unroll(inner, self.loops > loops_before);
        if let Some(hint) = self.unroll_hint(unroll) {
            let id = self.f.distinct_node(Some(hint));
            self.f.attach("llvm.loop", id);
        }
    }

    fn unroll_hint(&mut self, unroll: Unroll) -> Option<Node> {
        Some(match unroll {
            Unroll::Auto => return None,
            // As CUDA's `#pragma unroll`: wholly if the trip count is known and the code stays sane, else in part.
            Unroll::Full => self.f.node("!\"llvm.loop.unroll.enable\""),
            Unroll::By(0 | 1) => self.f.node("!\"llvm.loop.unroll.disable\""),
            Unroll::By(n) => self.f.node(format_args!("!\"llvm.loop.unroll.count\", i32 {}", n.min(MAX_UNROLL))),
        })
    }

    /// A new block with a phi for each of the label's parameters.
    fn block_for(&mut self, label: Label) -> Block {
        let block = self.f.new_block();
        for &param in &self.kernel.labels[label].params {
            self.f.add_phi(block, self.type_of(param));
        }
        block
    }

    fn enter_label(&mut self, label: Label, block: Block) {
        self.f.enter(block);
        self.values.extend(self.kernel.labels[label].params.iter().copied().zip(self.f.phis(block)));
    }

    fn jump(&mut self, to: Block, args: &[Value]) {
        let args = self.arguments(to, args);
        self.f.jump(to, &args);
    }

    fn arguments(&mut self, to: Block, args: &[Value]) -> Vec<Operand> {
        args.iter().zip(self.f.phis(to)).map(|(&arg, phi)| self.value_as(arg, phi.ty)).collect()
    }

    fn effect(&mut self, effect: Effect, result: Option<Value>) -> Option<Operand> {
        match effect {
            Effect::Load { address, align } => return result.map(|result| self.load(address, align, result)),
            Effect::Store { address, value, align } => self.store(address, value, align),
            Effect::Atomic { access, address, order } => {
                let wanted = result.is_some_and(|result| self.used.contains_idx(result));
                let ty = self.kernel.ty(access.written().or(result).expect("it reads or writes"));
                let cell = Cell { address: self.value(address), ty, region: self.region(address), order };
                return self.atomic(access, address, cell, wanted);
            }
            Effect::Fence(order) => self.target.fence(&mut self.f, order),
            Effect::Barrier => {
                let arrival = self.arrival();
                self.target.barrier(&mut self.f, arrival);
            }
            Effect::Count(vote) => {
                let (arrival, vote) = (self.arrival(), self.value(vote));
                return Some(self.target.count(&mut self.f, arrival, vote));
            }
            Effect::Ballot(vote) => {
                let vote = self.value(vote);
                return Some(self.target.ballot(&mut self.f, vote));
            }
            Effect::Expect(_) => {}
            Effect::Assembly { id, frame } => self.assembly(id, frame),
            Effect::WarpBarrier => self.target.warp_barrier(&mut self.f),
            Effect::Shuffle { mode, value, lane } => return Some(self.shuffle(mode, value, lane)),
        }
        None
    }

    fn arrival(&mut self) -> Arrival {
        // Each thread that polls ends when it sees the panic, which need not be when its neighbours do.
        let polls = self.guards_exchanges || !self.polling.is_empty();
        let at_best = if polls { Arrival::AllThatRemain } else { Arrival::WholeBlock };
        *self.arrival.get_or_insert_with(|| Uniformity::of(self.kernel).arrival().max(at_best))
    }

    fn value(&mut self, value: Value) -> Operand {
        if let Some(&operand) = self.values.get(value) {
            return operand;
        }
        let interrupted = self.f.enter(Function::ENTRY);
        let operand = match self.kernel.def(value) {
            Def::Const(constant) => self.type_of(value).constant(constant.bits()),
            Def::Param(param) => self.decode(self.params.values[param], value),
            Def::Builtin(builtin) => self.target.builtin(&mut self.f, builtin, self.kernel.options.block),
            Def::Base(memory) => self.allocate(memory),
            Def::Op(_) | Def::Effect | Def::Label(_) => unreachable!("a value is defined before it is used"),
        };
        self.f.enter(interrupted);
        self.values.insert(value, operand);
        operand
    }

    /// Gives a value as the type `ty`, which differs from its own only in a pointer's address space.
    fn value_as(&mut self, value: Value, ty: Type) -> Operand {
        let operand = self.value(value);
        self.cast_pointer(operand, ty)
    }

    fn type_of(&self, value: Value) -> Type {
        match self.kernel.ty(value) {
            Scalar::Ptr => self.target.pointer(self.region(value)),
            ty => number_type(ty),
        }
    }
}

/// Finds LLVM's type for a number or a `bool`.
fn number_type(ty: Scalar) -> Type {
    match ty {
        Scalar::F16 => Type::Half,
        Scalar::Bf16 => Type::BFloat,
        Scalar::F32 => Type::Float,
        Scalar::F64 => Type::Double,
        _ => Type::Int(ty.bits()),
    }
}
