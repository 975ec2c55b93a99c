//! Finds the writable buffers in which each thread keeps to bytes of its own, so that plain accesses cannot race.
//!
//! Every access must be near one linear function of `global_idx()`. The launch checks that this function keeps threads
//! apart. Addresses are compared by their low 32 bits, which no wrapping changes.

use std::collections::BTreeMap;

use super::{Change, Rows};
use crate::{
    analysis::{
        polynomial::{Polynomial, Symbol},
        provenance::{Origin, Origins, Provenance},
        scalar_evolution::ScalarEvolution,
    },
    ir::*,
};

/// The bytes of one buffer that a thread accesses, as a linear function of its global index.
pub(crate) struct OwnedRange {
    pub(crate) buffer: ParamId,
    /// The number of bytes from the first that a thread accesses to the last.
    pub(crate) size: i128,
    /// The distance in bytes between neighbouring threads' ranges, along each axis. Their symbols are values that never
    /// change.
    pub(crate) strides: [Polynomial; 3],
    /// The bounds that hold for the threads that make each access.
    pub(crate) bounds: Vec<Vec<Bound>>,
}

/// The global index is less than `limit + excess`, if the launch has at most 2^30 threads along the axis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Bound {
    pub(crate) axis: Axis,
    pub(crate) limit: Value,
    pub(crate) excess: i128,
}

struct BufferAccess {
    address: Value,
    /// The access's size in bytes, or `None` for an atomic.
    size: Option<u64>,
    bounds: Vec<Bound>,
}

pub(super) fn owned_ranges(rows: &Rows<'_>, provenance: &Provenance) -> Vec<OwnedRange> {
    let kernel = rows.kernel;
    let mut finder = Finder {
        rows,
        evolution: ScalarEvolution::modular(kernel, &[]),
        indices: indices(kernel),
        accesses: Vec::new(),
    };
    finder.body(&kernel.body, Vec::new());
    let mut by_buffer = BTreeMap::<ParamId, Vec<&BufferAccess>>::new();
    for access in &finder.accesses {
        let Origins::Known(origins) = provenance.origins(access.address) else { return Vec::new() };
        for origin in origins.iter().filter(|origin| !origin.is_read_only(kernel)) {
            if let Origin::Buffer(buffer) = *origin {
                by_buffer.entry(buffer).or_default().push(access);
            }
        }
    }
    by_buffer.into_iter().filter_map(|(buffer, accesses)| finder.owned_range(buffer, &accesses)).collect()
}

/// Gives the global index along each axis, and a symbol whose coefficient in it is one.
fn indices(kernel: &Kernel) -> [Option<(Polynomial, Symbol)>; 3] {
    let symbol =
        |builtin| kernel.values.iter().find(|it| it.1.def == Def::Builtin(builtin)).map(|it| Symbol::Value(it.0));
    Axis::ALL.map(|axis| {
        let block = symbol(Builtin::BlockIdx(axis))?;
        let size: Polynomial = match kernel.options.block.map(|block| block[axis as usize]) {
            Some(1) => return Some((block.into(), block)),
            Some(size) => i128::from(size).into(),
            None => symbol(Builtin::BlockDim(axis))?.into(),
        };
        let thread = symbol(Builtin::ThreadIdx(axis))?;
        Some((size.times(&block.into())?.plus(&thread.into())?, thread))
    })
}

struct Finder<'a> {
    rows: &'a Rows<'a>,
    evolution: ScalarEvolution<'a>,
    indices: [Option<(Polynomial, Symbol)>; 3],
    accesses: Vec<BufferAccess>,
}

impl Finder<'_> {
    fn body(&mut self, body: &Body, mut bounds: Vec<Bound>) {
        let kernel = self.rows.kernel;
        let size = |value| Some(kernel.ty(value).size());
        for stmt in &body.stmts {
            let (address, size) = match stmt.kind {
                StmtKind::Effect { effect: Effect::Load { address, .. }, result } => (address, result.and_then(size)),
                StmtKind::Effect { effect: Effect::Store { address, value, .. }, .. } => (address, size(value)),
                StmtKind::Effect { effect: Effect::Atomic { address, .. }, .. } => (address, None),
                StmtKind::If { cond, ref body } => {
                    let mut inside = bounds.clone();
                    self.learn(cond, true, &mut inside, 0);
                    self.body(body, inside);
                    self.learn(cond, false, &mut bounds, 0);
                    continue;
                }
                StmtKind::Block { ref body, .. } => {
                    self.body(body, bounds.clone());
                    continue;
                }
                StmtKind::Effect { .. } | StmtKind::Let(_) => continue,
            };
            self.accesses.push(BufferAccess { address, size, bounds: bounds.clone() });
        }
        if let Exit::Loop(inner) = &body.exit {
            self.body(&inner.body, bounds);
        }
    }

    fn learn(&self, cond: Value, outcome: bool, bounds: &mut Vec<Bound>, depth: u32) {
        match (self.rows.kernel.def(cond), outcome) {
            _ if depth > 8 => {}
            (Def::Op(Op::Unary(Unary::Not, a)), _) => self.learn(a, !outcome, bounds, depth + 1),
            (Def::Op(Op::Binary(Binary::And, a, b)), true) | (Def::Op(Op::Binary(Binary::Or, a, b)), false) => {
                [a, b].into_iter().for_each(|part| self.learn(part, outcome, bounds, depth + 1));
            }
            (Def::Op(Op::Compare(test, a, b)), _) => {
                let test = if outcome { test } else { test.negated() };
                bounds.extend(self.bound(test, a, b).or_else(|| self.bound(test.swapped(), b, a)));
            }
            _ => {}
        }
    }

    fn bound(&self, test: Compare, index: Value, limit: Value) -> Option<Bound> {
        // Such a value is at least its low 32 bits, if those are less than 2^31.
        let is_at_least_its_polynomial = matches!(self.rows.kernel.ty(index), Scalar::U32 | Scalar::I32 | Scalar::U64);
        let polynomial = self.evolution.polynomial(index);
        let (added, rest) = (polynomial.constant(), polynomial.without_constant());
        let axis =
            Axis::ALL.into_iter().find(|&it| self.indices[it as usize].as_ref().is_some_and(|it| it.0 == rest))?;
        let holds =
            is_at_least_its_polynomial && (0..1 << 30).contains(&added) && matches!(test, Compare::Lt | Compare::Le);
        let excess = i128::from(test == Compare::Le) - added;
        (holds && self.rows.change(limit) == Change::Never).then_some(Bound { axis, limit, excess })
    }

    fn owned_range(&self, buffer: ParamId, accesses: &[&BufferAccess]) -> Option<OwnedRange> {
        let common = self.evolution.polynomial(accesses[0].address).without_constant();
        let (mut start, mut end) = (i128::MAX, i128::MIN);
        for access in accesses {
            let polynomial = Some(self.evolution.polynomial(access.address))
                .filter(|polynomial| polynomial.without_constant() == common)?;
            (start, end) =
                (start.min(polynomial.constant()), end.max(polynomial.constant() + i128::from(access.size?)));
        }
        let (mut rest, mut strides) = (common.clone(), <[Polynomial; 3]>::default());
        for (stride, index) in strides.iter_mut().zip(&self.indices) {
            if let Some((index, symbol)) = index {
                *stride = coefficient(&common, *symbol)?;
                rest = rest.minus(&stride.times(index)?)?;
            }
        }
        let never_changes = |it| matches!(it, Symbol::Value(value) if self.rows.change(value) == Change::Never);
        let is_linear = strides.iter().chain([&rest]).flat_map(Polynomial::symbols).all(never_changes);
        let mut bounds: Vec<_> = accesses.iter().map(|access| access.bounds.clone()).collect();
        bounds.dedup();
        is_linear.then_some(OwnedRange { buffer, size: end - start, strides, bounds })
    }
}

/// Gives what `symbol` is multiplied by in `polynomial`.
fn coefficient(polynomial: &Polynomial, symbol: Symbol) -> Option<Polynomial> {
    polynomial.terms().try_fold(Polynomial::default(), |sum, (product, factor)| {
        let Some(place) = product.iter().position(|&it| it == symbol) else { return Some(sum) };
        let mut others = product[..place].iter().chain(&product[place + 1..]);
        sum.plus(&others.try_fold(Polynomial::from(factor), |term, &other| term.times(&other.into()))?)
    })
}
