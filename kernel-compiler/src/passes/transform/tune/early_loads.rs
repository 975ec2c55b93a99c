//! Takes loads out of the branches of a fast path, so that merged threads can make them together.
//!
//! A load that repeats an earlier one takes that one's value. Another is made at the kernel's start, whether or not the
//! thread will need it, after a test that it lies in its buffer.

use super::{
    branch_prediction::{Speculation, only_returns},
    fault::{Fault, planted},
    interleave::Interleaving,
    prologue::Prologue,
    regroup::Position,
};
use crate::{
    analysis::provenance::{Origin, Provenance},
    ir::{Binary::*, Compare::*, Overflow::Wraps, *},
    passes::transform::{cleanup::clean_up, edit::Substitution},
};

/// The most loads that move to the start. Each holds a register for every merged thread from there on.
const MOST_HOISTED: usize = 12;

/// Removes repeated loads, and hoists those from the `wanted` addresses that wait for a check of other loaded data.
///
/// For adjacent threads it also hoists those that only some of them may make, since they can then be one vector.
pub(super) fn run(
    kernel: &mut Kernel,
    position: Position,
    speculation: Speculation,
    interleaving: &Interleaving<'_>,
    wanted: &[Value],
) {
    let (provenance, mut root) = (Provenance::of(kernel), std::mem::take(&mut kernel.body));
    let (prologue, (hoisted, replaced)) = (Prologue::new(position, speculation.spanned()), Default::default());
    let mut hoister = Hoister { kernel, provenance, speculation, interleaving, wanted, prologue, hoisted, replaced };
    hoister.body(&mut root, State::default());
    let Hoister { prologue, hoisted, replaced, .. } = hoister;
    root.stmts.splice(
        0..0,
        prologue.finish(kernel, interleaving.bail_out).into_iter().chain(hoisted.into_iter().map(|it| it.1)),
    );
    kernel.body = root;
    if replaced.apply(kernel) {
        clean_up(kernel);
    }
}

struct Hoister<'a> {
    kernel: &'a mut Kernel,
    provenance: Provenance,
    speculation: Speculation,
    interleaving: &'a Interleaving<'a>,
    wanted: &'a [Value],
    prologue: Prologue,
    /// The loads that follow the prologue, each with the original address.
    hoisted: Vec<(Value, Stmt)>,
    replaced: Substitution,
}

/// What holds on every path to a statement.
#[derive(Clone, Default)]
struct State {
    /// The address and the result of each load so far.
    loads: Vec<(Value, Value)>,
    /// The effects so far that may change what a load gives.
    writes: Vec<Effect>,
    /// Whether some of the merged threads may get here without the others.
    is_divergent: bool,
    /// Whether an argument may keep all threads away, in which case a buffer may well be empty.
    is_optional: bool,
    /// Whether a check has had to wait for a load.
    has_waited: bool,
}

impl State {
    fn add_writes(&mut self, body: &Body) {
        body.for_each_stmt(&mut |stmt| match stmt.kind {
            StmtKind::Effect { effect, .. } if super::has_side_effect(effect) => self.writes.push(effect),
            _ => {}
        });
    }
}

impl Hoister<'_> {
    fn body(&mut self, body: &mut Body, mut state: State) {
        for stmt in &mut body.stmts {
            match &mut stmt.kind {
                &mut StmtKind::Effect { effect: Effect::Load { address, align }, result: Some(value) } => {
                    match self.earlier(address, align, self.kernel.ty(value), &state) {
                        Some(earlier) => self.replaced.insert(value, earlier),
                        None => state.loads.push((address, value)),
                    }
                }
                StmtKind::Effect { effect, .. } => state.writes.push(*effect),
                StmtKind::If { body, .. } if body.fails_from(0) => state.has_waited |= !state.loads.is_empty(),
                StmtKind::If { cond, body } => {
                    let varies = self.interleaving.varies(*cond);
                    state.is_divergent |= varies;
                    state.is_optional |= !varies && !only_returns(body);
                    self.body(body, state.clone());
                }
                StmtKind::Block { label, body } => {
                    self.body(body, state.clone());
                    state.add_writes(body);
                    if !body.is_left_only_by(*label) {
                        let parts = self.interleaving.may_part_in(body);
                        state.is_divergent |= parts;
                        state.is_optional |= !parts;
                    }
                }
                StmtKind::Let(_) => {}
            }
        }
        if let Exit::Loop(inner) = &mut body.exit {
            state.add_writes(&inner.body);
            self.body(&mut inner.body, state);
        }
    }

    /// Finds or makes an earlier load that gives the same value.
    fn earlier(&mut self, address: Value, align: u32, ty: Scalar, state: &State) -> Option<Value> {
        let origin @ Origin::Buffer(buffer) = self.provenance.origins(address).single()? else { return None };
        // After an atomic operation, a load may see what another thread has written.
        let may_change = |effect: &Effect| match *effect {
            Effect::Store { address, .. } => !self.provenance.origins(address).all(|it| it != origin),
            _ => true,
        };
        if !origin.is_read_only(self.kernel) && state.writes.iter().any(may_change) && !planted(Fault::LoadEarly) {
            return None;
        }
        let result = |stmt: &Stmt| if let StmtKind::Effect { result, .. } = stmt.kind { result } else { None };
        let hoisted = self.hoisted.iter().filter_map(|(address, stmt)| Some((*address, result(stmt)?)));
        let mut known = state.loads.iter().copied().chain(hoisted);
        if let Some((_, value)) = known.find(|&(from, value)| from == address && self.kernel.ty(value) == ty) {
            return Some(value);
        }
        let gains = if state.is_divergent { self.speculation.is_adjacent } else { state.has_waited };
        if !gains || state.is_optional || self.hoisted.len() == MOST_HOISTED || !self.wanted.contains(&address) {
            return None;
        }
        let effect = Effect::Load { address: self.checked_address(address, buffer, align, ty.size())?, align };
        let value = self.kernel.values.alloc(ValueData { ty, def: Def::Effect });
        self.hoisted
            .push((address, self.kernel.new_stmt(StmtKind::Effect { effect, result: Some(value) }, self.kernel.at)));
        Some(value)
    }

    /// Computes an address in the prologue, which bails out unless `size` bytes from there are in the buffer.
    fn checked_address(&mut self, address: Value, buffer: ParamId, align: u32, size: u64) -> Option<Value> {
        let (kernel, prologue) = (&mut *self.kernel, &mut self.prologue);
        let address = prologue.compute(kernel, address)?;
        let (mut pointer, mut steps) = (address, Vec::new());
        while let Def::Op(Op::Offset { base, index, stride }) = kernel.def(pointer) {
            steps.push((index, stride));
            pointer = base;
        }
        // The load must be aligned whatever its indices are.
        let is_aligned = |&(index, stride): &(Value, u64)| {
            kernel.constant_bytes(index, stride).map_or(stride, i64::unsigned_abs).is_multiple_of(align.into())
        };
        let ParamKind::Buffer { align: buffer_align, .. } = kernel.params[buffer].kind else { return None };
        if kernel.def(pointer) != Def::Param(buffer) || buffer_align < align || !steps.iter().all(is_aligned) {
            return None;
        }

        let (mut offset, size) = (kernel.constant(Const::u64(0)), kernel.constant(Const::u64(size)));
        for (index, stride) in steps {
            let (index, stride) =
                (prologue.op(kernel, Op::Convert(Scalar::U64, index)), kernel.constant(Const::u64(stride)));
            let bytes = prologue.op(kernel, Op::Binary(Mul(Wraps), index, stride));
            offset = prologue.op(kernel, Op::Binary(Add(Wraps), offset, bytes));
        }
        let span = span_in_bytes(kernel, buffer, |kernel, op| prologue.op(kernel, op));
        let last = prologue.op(kernel, Op::Binary(Sub(Wraps), span, size));
        prologue.bail_out_if(kernel, span, Lt, size);
        prologue.bail_out_if(kernel, offset, Gt, if planted(Fault::LoadPastEnd) { span } else { last });
        Some(address)
    }
}

/// Computes the bytes from a buffer's first element to the end of its last, as a `u64`. `add` places an operation.
pub(super) fn span_in_bytes(
    kernel: &mut Kernel,
    buffer: ParamId,
    mut add: impl FnMut(&mut Kernel, Op) -> Value,
) -> Value {
    let contents = kernel.contents.iter().find(|it| kernel.def(it.start) == Def::Param(buffer));
    let Contents { element_size, lens, strides, .. } = contents.expect("each buffer is described").clone();
    let [zero, one, size] = [0, 1, element_size].map(|it| kernel.constant(Const::u64(it)));
    let mut elements = if strides.is_empty() { lens.first().map_or(one, |&len| kernel.param(len)) } else { one };
    let axes =
        Vec::from_iter(lens.iter().zip(&strides).map(|(&len, &stride)| (kernel.param(len), kernel.param(stride))));
    for &(len, stride) in &axes {
        let last = add(kernel, Op::Binary(Sub(Wraps), len, one));
        let reach = add(kernel, Op::Binary(Mul(Wraps), last, stride));
        elements = add(kernel, Op::Binary(Add(Wraps), elements, reach));
    }
    for &(len, _) in &axes {
        let cond = add(kernel, Op::Compare(Eq, len, zero));
        elements = add(kernel, Op::Select { cond, then: zero, otherwise: elements });
    }
    add(kernel, Op::Binary(Mul(Wraps), elements, size))
}
