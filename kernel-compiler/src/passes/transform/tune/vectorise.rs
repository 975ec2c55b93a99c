//! Gives the accesses that are a constant apart one address, and says which are aligned. LLVM then drops the loads that
//! repeat, and joins neighbours into accesses of up to 16 bytes.
//!
//! Polynomials show such a distance only modulo 2^32 elements. But both accesses are inside one buffer, so the distance
//! is exact if the buffer has at most 2^31. That becomes a condition, and so does whatever an alignment rests on.

use std::collections::BTreeMap;

use super::{
    copy::Emitter,
    fault::{Fault, planted},
    require::Requirement,
};
use crate::{
    analysis::{
        polynomial::{Polynomial, Symbol},
        provenance::{Origin, Provenance},
        scalar_evolution::ScalarEvolution,
    },
    ir::*,
};

/// Accesses to one buffer whose polynomials differ only in their constants. The first is made before each of the
/// others.
struct Group {
    buffer: ParamId,
    /// The polynomial that the accesses share, without its constant.
    polynomial: Polynomial,
    first: (Value, i128),
    members: Vec<Member>,
}

struct Member {
    offset: i128,
    size: u64,
    is_store: bool,
}

/// The largest constant offset, in bytes, of an access in a group. It is far below any modulus.
const MAX_OFFSET: i128 = 1 << 20;

/// Whether a variant may require its launch to be aligned for vectorised accesses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Alignment {
    Required,
    AsItIs,
}

/// Groups a kernel's accesses, and tells whether any neighbours can now be joined.
pub(super) fn run(kernel: &mut Kernel, conditions: &mut Conditions, alignment: Alignment) -> bool {
    let (evolution, provenance) = (ScalarEvolution::modular(kernel, &[]), Provenance::of(kernel));
    let mut finder =
        Finder { kernel, evolution, provenance, groups: Vec::new(), open: BTreeMap::new(), found: Vec::new() };
    finder.body(&kernel.body);
    let Finder { groups, found, .. } = finder;

    let mut widths = Vec::new();
    for group in &groups {
        let smallest = group.members.iter().map(|member| member.size).min().filter(|_| group.members.len() > 1);
        smallest.into_iter().for_each(|size| Requirement::Extent(group.buffer, size << 31).add_to(conditions, kernel));
        let mut joined = [16, 8, 4].into_iter().filter(|&width| alignment == Alignment::Required && group.fills(width));
        let (width, needs) =
            joined.find_map(|width| Some((width, group.alignment_needs(kernel, width)?))).unwrap_or((1, Vec::new()));
        needs.into_iter().for_each(|need| need.add_to(conditions, kernel));
        widths.push(width);
    }
    let mut body = std::mem::take(&mut kernel.body);
    let mut places =
        found.into_iter().map(|found| found.map(|(group, offset)| (groups[group].first, offset, widths[group])));
    rewrite(kernel, &mut body, &mut places);
    kernel.body = body;
    widths.iter().any(|&width| width > 1)
}

/// Rewrites each access from its group's first address. `places` has an item for each load and store in the order of
/// the text: that address and its offset, the access's own offset, and the alignment at offset 0.
fn rewrite(
    kernel: &mut Kernel,
    body: &mut Body,
    places: &mut impl Iterator<Item = Option<((Value, i128), i128, u64)>>,
) {
    for mut stmt in std::mem::take(&mut body.stmts) {
        if let StmtKind::Effect {
            effect: Effect::Load { address, align } | Effect::Store { address, align, .. }, ..
        } = &mut stmt.kind
            && let Some(((base, start), offset, width)) = places.next().expect("each was visited")
        {
            let mut code = Emitter::new(kernel, stmt.at);
            let index = code.kernel.constant(Const::new(Scalar::I64, (offset - start) as u128));
            *address = code.op(Op::Offset { base, index, stride: 1 });
            *align = (1 << (offset as u64 | width).trailing_zeros()).max(*align);
            body.stmts.extend(code.stmts);
        }
        stmt.body_mut().into_iter().for_each(|body| rewrite(kernel, body, places));
        body.stmts.push(stmt);
    }
    if let Exit::Loop(inner) = &mut body.exit {
        rewrite(kernel, &mut inner.body, places);
    }
}

struct Finder<'a> {
    kernel: &'a Kernel,
    evolution: ScalarEvolution<'a>,
    provenance: Provenance,
    groups: Vec<Group>,
    /// The groups whose first access is on every path to the current statement.
    open: BTreeMap<Polynomial, usize>,
    /// The group and the offset of each load and store.
    found: Vec<Option<(usize, i128)>>,
}

impl Finder<'_> {
    fn body(&mut self, body: &Body) {
        let outer = self.groups.len();
        for stmt in &body.stmts {
            let found = match stmt.kind {
                StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(value) } => {
                    self.access(address, value, false)
                }
                StmtKind::Effect { effect: Effect::Store { address, value, .. }, .. } => {
                    self.access(address, value, true)
                }
                _ => {
                    stmt.body().into_iter().for_each(|body| self.body(body));
                    continue;
                }
            };
            self.found.push(found);
        }
        if let Exit::Loop(inner) = &body.exit {
            self.body(&inner.body);
        }
        self.open.retain(|_, group| *group < outer);
    }

    fn access(&mut self, address: Value, value: Value, is_store: bool) -> Option<(usize, i128)> {
        let Origin::Buffer(buffer) = self.provenance.origins(address).single()? else { return None };
        let (polynomial, size) = (self.evolution.polynomial(address), self.kernel.ty(value).size());
        let (offset, polynomial) = (polynomial.constant(), polynomial.without_constant());
        if offset.abs() > MAX_OFFSET || self.evolution.stride_factor(address) < size {
            return None;
        }
        let group = *self.open.entry(polynomial.clone()).or_insert_with(|| {
            self.groups.push(Group { buffer, polynomial, first: (address, offset), members: Vec::new() });
            self.groups.len() - 1
        });
        self.groups[group].members.push(Member { offset, size, is_store });
        Some((group, offset))
    }
}

impl Group {
    /// Whether several of the group's loads, or of its stores, cover some `width` bytes at a multiple of that.
    fn fills(&self, width: u64) -> bool {
        let mut covered = BTreeMap::<_, u32>::new();
        for &Member { offset, size, is_store } in self.members.iter().filter(|member| member.size < width) {
            let (chunk, start) = (offset.div_euclid(width.into()), offset.rem_euclid(width.into()));
            *covered.entry((chunk, is_store)).or_default() |= ((1 << size) - 1) << start;
        }
        covered.into_values().any(|bytes| bytes == (1 << width) - 1)
    }

    /// Finds what makes every term of the group's polynomial a multiple of `width`, if a launch can.
    fn alignment_needs(&self, kernel: &Kernel, width: u64) -> Option<Vec<Requirement>> {
        let param = |symbol: &Symbol| match *symbol {
            Symbol::Value(value) if let Def::Param(param) = kernel.def(value) => Some(param),
            _ => None,
        };
        let mut needs: Vec<(ParamId, u64)> = Vec::new();
        let mut terms: Vec<_> = self.polynomial.terms().collect();
        // A term with one parameter has no choice, and may settle those with more.
        terms.sort_by_key(|(symbols, _)| symbols.iter().filter_map(param).count());
        for (symbols, factor) in terms {
            let missing = width >> factor.trailing_zeros().min(width.ilog2());
            let params: Vec<_> = symbols.iter().filter_map(param).filter(|&it| !kernel.is_prepared(it)).collect();
            if missing > 1
                && !planted(Fault::FreeAlignment)
                && !needs.iter().any(|(param, multiple)| params.contains(param) && *multiple >= missing)
            {
                needs.push((*params.last()?, missing));
            }
        }
        Some(needs.into_iter().map(|(param, multiple)| Requirement::Multiple(param, multiple)).collect())
    }
}
