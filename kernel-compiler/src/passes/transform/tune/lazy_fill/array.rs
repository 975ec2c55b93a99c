//! Recognises the local arrays that start as copies of one constant element, and the element behind each access.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    analysis::loops::{LoopControl, Step},
    ir::*,
    passes::transform::tune::copy::Emitter,
};

/// The smallest array that is filled lazily. A smaller one takes under eight stores of 16 bytes.
const MIN_SIZE: u64 = 128;
/// The most fields in an element. Each holds a register for its mark.
const MAX_FIELDS: usize = 4;

pub(super) struct Array {
    pub(super) memory: MemoryId,
    /// The size of an element, of which every stride into the memory is a multiple.
    pub(super) stride: u64,
    pub(super) len: u32,
    /// The statements that fill the array. They are in one body, with only operations between them.
    pub(super) fill: Vec<StmtId>,
    pub(super) fields: Vec<Field>,
    /// All the other loads and stores of the memory.
    pub(super) accesses: FxHashMap<StmtId, Element>,
}

/// One scalar of each element.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Field {
    pub(super) offset: u64,
    pub(super) align: u32,
    pub(super) initial: Const,
}

/// What one access reaches.
pub(super) struct Element {
    /// The field's position in [`Array::fields`].
    pub(super) field: usize,
    /// The element's index is `constant` plus each of these values times its factor.
    pub(super) terms: Vec<(Value, u32)>,
    constant: u32,
}

impl Element {
    /// Computes the index, with each term replaced by what `value_of` makes of it. An access is within its array, so
    /// 32 bits are enough.
    pub(super) fn index(&self, code: &mut Emitter<'_>, value_of: impl Fn(Value) -> Value) -> Value {
        let constant = code.kernel.constant(Const::u32(self.constant));
        self.terms.iter().fold(constant, |sum, &(term, factor)| {
            let low = code.op(Op::Convert(Scalar::U32, value_of(term)));
            let scaled = code.with_number(Binary::Mul(Overflow::Wraps), low, factor);
            code.op(Op::Binary(Binary::Add(Overflow::Wraps), sum, scaled))
        })
    }
}

impl Array {
    /// Finds the arrays that stay in local memory and may gain by a lazy fill.
    pub(super) fn all_in(kernel: &Kernel) -> Vec<Self> {
        let is_large = |memory: &Memory| memory.space == Space::Local && memory.size >= MIN_SIZE;
        let mut fills = Vec::new();
        if kernel.memories.values().any(is_large) {
            kernel.body.walk(&mut |body| fills.extend(Fill::all_in(kernel, body)));
        }
        fills.retain(|fill| is_large(&kernel.memories[fill.memory]));
        let mut arrays = Vec::<Self>::new();
        for fill in fills {
            if arrays.iter().all(|array| array.memory != fill.memory) {
                arrays.extend(Self::of(kernel, fill));
            }
        }
        arrays
    }

    fn of(kernel: &Kernel, fill: Fill) -> Option<Self> {
        let (uses, Memory { size, align, .. }) = (Use::all_of(kernel, &fill)?, &kernel.memories[fill.memory]);
        // An array that only unrolled loops index dissolves into registers. One that is updated in place at scattered
        // indices is a histogram, whose gaps are dearer to fill one by one.
        let loaded = FxHashSet::from_iter(uses.iter().filter(|it| !it.is_store).map(|it| (it.pointer, it.value)));
        let is_update = |it: &Use| {
            let mut found = false;
            if let Def::Op(op) = kernel.def(it.value) {
                op.for_each_operand(|operand| found |= loaded.contains(&(it.pointer, operand)));
            }
            found && !it.address.terms.is_empty()
        };
        if uses.iter().all(|it| it.is_unrolled || it.address.terms.is_empty()) || uses.iter().any(is_update) {
            return None;
        }
        let stride = uses.iter().flat_map(|it| &it.address.terms).map(|term| term.1).fold(fill.period, gcd);
        let (mut fields, mut accesses) = (Vec::new(), FxHashMap::default());
        for Use { id, value, address: Address { terms, bytes, .. }, .. } in uses {
            let ty = kernel.ty(value);
            let offset = bytes.rem_euclid(stride as i64) as u64;
            let initial = fill.initial(offset, stride).filter(|it| it.ty() == ty && offset + ty.size() <= stride)?;
            let align = [*align as u64, stride, offset].into_iter().fold(ty.size(), gcd) as u32;
            let own = Field { offset, align, initial };
            if u64::from(align) < ty.size() {
                return None;
            }
            fields.extend((!fields.contains(&own)).then_some(own));
            let terms = terms.into_iter().map(|(term, bytes)| (term, (bytes / stride) as u32)).collect();
            let field = fields.iter().position(|&it| it == own)?;
            accesses.insert(id, Element { field, terms, constant: bytes.div_euclid(stride as i64) as u32 });
        }
        let len = (size / stride).try_into().ok().filter(|_| fields.len() <= MAX_FIELDS)?;
        Some(Self { memory: fill.memory, stride, len, fill: fill.stmts, fields, accesses })
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// A pointer into a memory: its base, plus `bytes`, plus each of the `terms` times its stride.
struct Address {
    memory: MemoryId,
    terms: Vec<(Value, u64)>,
    bytes: i64,
}

impl Address {
    fn of(kernel: &Kernel, mut pointer: Value) -> Option<Self> {
        let (mut terms, mut bytes) = (Vec::new(), 0i64);
        while let Def::Op(Op::Offset { base, index, stride }) = kernel.def(pointer) {
            match kernel.constant_bytes(index, stride) {
                Some(more) => bytes = bytes.wrapping_add(more),
                None => terms.push((index, stride)),
            }
            pointer = base;
        }
        let Def::Base(memory) = kernel.def(pointer) else { return None };
        Some(Self { memory, terms, bytes })
    }
}

/// Statements that write the same constants to each period of a memory, and do nothing else.
struct Fill {
    memory: MemoryId,
    stmts: Vec<StmtId>,
    /// A number of bytes that divides the memory's size.
    period: u64,
    /// The constants of one period, by their offsets, which ascend. They do not overlap.
    pattern: Vec<(u64, Const)>,
}

impl Fill {
    /// Finds the fills among a body's own statements: loops, and runs of stores, whose period is the whole memory.
    fn all_in(kernel: &Kernel, body: &Body) -> Vec<Self> {
        let (mut fills, mut run) = (Vec::new(), None::<Self>);
        for stmt in body.stmts.iter().filter(|stmt| !matches!(stmt.kind, StmtKind::Let(_))) {
            let store = constant_store(kernel, stmt).filter(|(address, _)| address.terms.is_empty());
            if !run.as_mut().zip(store.as_ref()).is_some_and(|(run, store)| run.extend(store)) {
                fills.extend(run.take().into_iter().chain(Self::of_loop(kernel, stmt)));
                run = store.and_then(|store| Self::starting(&store, kernel.memories[store.0.memory].size));
            }
            run.iter_mut().for_each(|run| run.stmts.push(stmt.id));
        }
        fills.extend(run);
        fills
    }

    /// Recognises a block that holds only a loop from 0 to a memory's length, with a store to each field.
    fn of_loop(kernel: &Kernel, block: &Stmt) -> Option<Self> {
        let StmtKind::Block { label: end, body: Body { stmts, exit: Exit::Loop(inner) } } = &block.kind else {
            return None;
        };
        let mut steps = inner.body.stmts.iter().filter(|stmt| !matches!(stmt.kind, StmtKind::Let(_)));
        let StmtKind::If { cond, body: leave } = &steps.next()?.kind else { return None };
        let Def::Op(Op::Compare(Compare::Ge, index, len)) = kernel.def(*cond) else { return None };
        let counter = LoopControl::of(inner).counter(kernel, index)?;
        let stores: Vec<_> = steps.map(|stmt| constant_store(kernel, stmt)).collect::<Option<_>>()?;
        let &[(_, period)] = &stores.first()?.0.terms[..] else { return None };
        let mut fill = Self::starting(&stores[0], period)?;
        let is_whole = stmts.is_empty()
            && *leave == Body { stmts: Vec::new(), exit: Exit::Jump { label: *end, args: Vec::new() } }
            && matches!(inner.body.exit, Exit::Jump { label, .. } if label == inner.label)
            && matches!(counter.step, Step::Constant(1))
            && kernel.as_const(counter.start)?.bits() == 0
            && kernel.as_const(len)?.to_i128().checked_mul(period.into())
                == Some(kernel.memories[fill.memory].size.into())
            && stores.iter().all(|(address, _)| address.terms == [(index, period)])
            && stores[1..].iter().all(|store| fill.extend(store));
        is_whole.then(|| Self { stmts: vec![block.id], ..fill })
    }

    fn starting(store: &(Address, Const), period: u64) -> Option<Self> {
        let mut fill = Self { memory: store.0.memory, stmts: Vec::new(), period, pattern: Vec::new() };
        fill.extend(store).then_some(fill)
    }

    /// Adds a store to the pattern, if it lies in the period and beyond the others.
    fn extend(&mut self, &(ref address, constant): &(Address, Const)) -> bool {
        let end = self.pattern.last().map_or(0, |(offset, last)| offset + last.ty().size());
        let fits = |&offset: &u64| offset >= end && offset + constant.ty().size() <= self.period;
        let offset = u64::try_from(address.bytes).ok().filter(fits).filter(|_| address.memory == self.memory);
        self.pattern.extend(offset.map(|offset| (offset, constant)));
        offset.is_some()
    }

    /// Gives the constant that the fill writes at `offset` in every element of `stride` bytes, if there is one.
    fn initial(&self, offset: u64, stride: u64) -> Option<Const> {
        let own = Vec::from_iter(self.pattern.iter().filter(|it| it.0 % stride == offset).map(|it| it.1));
        (own.len() as u64 == self.period / stride && own.iter().all(|&it| it == own[0])).then(|| own[0])
    }
}

fn constant_store(kernel: &Kernel, stmt: &Stmt) -> Option<(Address, Const)> {
    let StmtKind::Effect { effect: Effect::Store { address, value, .. }, .. } = stmt.kind else { return None };
    Address::of(kernel, address).zip(kernel.as_const(value).filter(|it| it.ty() != Scalar::Ptr))
}

/// A load or a store of an array.
struct Use {
    id: StmtId,
    pointer: Value,
    address: Address,
    /// The value that is loaded or stored.
    value: Value,
    is_store: bool,
    /// Whether the loop around the access is to be unrolled wholly.
    is_unrolled: bool,
}

impl Use {
    /// Lists the accesses to a memory besides its fill. It gives `None` if the memory's address goes anywhere else.
    fn all_of(kernel: &Kernel, fill: &Fill) -> Option<Vec<Self>> {
        let mut search = Search { kernel, fill, uses: Vec::new(), escapes: false };
        search.body(&kernel.body, false);
        (!search.escapes).then_some(search.uses)
    }
}

struct Search<'a> {
    kernel: &'a Kernel,
    fill: &'a Fill,
    uses: Vec<Use>,
    escapes: bool,
}

impl Search<'_> {
    fn body(&mut self, body: &Body, is_unrolled: bool) {
        let (kernel, fill) = (self.kernel, self.fill);
        let is_own = |value| kernel.def(kernel.base_of(value)) == Def::Base(fill.memory);
        for stmt in body.stmts.iter().filter(|stmt| !fill.stmts.contains(&stmt.id)) {
            let (pointer, value, is_store) = match stmt.kind {
                StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(it) } => (address, it, false),
                StmtKind::Effect { effect: Effect::Store { address, value, .. }, .. } => (address, value, true),
                StmtKind::Let(value) if matches!(kernel.op_of(value), Op::Offset { .. }) => continue,
                _ => {
                    kernel.for_each_operand(stmt, |operand| self.escapes |= is_own(operand));
                    stmt.body().into_iter().for_each(|inside| self.body(inside, is_unrolled));
                    continue;
                }
            };
            self.escapes |= is_own(value);
            if let Some(address) = Address::of(kernel, pointer).filter(|it| it.memory == fill.memory) {
                self.uses.push(Use { id: stmt.id, pointer, address, value, is_store, is_unrolled });
            }
        }
        self.escapes |= body.exit.operands().iter().copied().any(is_own);
        if let Exit::Loop(inner) = &body.exit {
            self.body(&inner.body, inner.unroll == Unroll::Full);
        }
    }
}
