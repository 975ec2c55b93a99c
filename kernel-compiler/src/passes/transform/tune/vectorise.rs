//! Gives the accesses that are a constant apart one address, and says which are aligned. The back end then joins
//! neighbours into accesses of up to 16 bytes, and LLVM drops the loads that repeat.
//!
//! Polynomials show such a distance only modulo 2^32 elements. But both accesses are inside one buffer, so the distance
//! is exact if the buffer has at most 2^31. That becomes a condition, and so does whatever an alignment rests on.

use std::collections::BTreeMap;

use super::{
    cluster,
    copy::Emitter,
    fault::{Fault, planted},
    require::Requirement,
};
use crate::{
    analysis::{
        polynomial::{Polynomial, Symbol},
        provenance::{Origin, Provenance},
        scalar_evolution::ScalarEvolution,
        vector_accesses::{WIDEST_ACCESS, is_buffer_or_shared},
    },
    ir::*,
    passes::transform::cleanup::clean_up,
};

/// Accesses to one buffer or shared memory whose polynomials differ only in their constants. The first is made before each of the
/// others.
struct Group {
    origin: Origin,
    /// The polynomial that the accesses share, without its constant.
    polynomial: Polynomial,
    first: (Value, i128),
    members: Vec<Member>,
    /// Whether the accesses are on the slow path of merged threads, which is not worth a condition on the launch.
    is_on_slow_path: bool,
}

struct Member {
    offset: i128,
    size: u64,
    align: u64,
    is_store: bool,
}

/// The largest constant offset, in bytes, of an access in a group. It is far below any modulus.
const MAX_OFFSET: i128 = 1 << 20;

/// How much alignment a variant may require of its launch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Alignment {
    /// Any that vectorised accesses need, of buffers and of arguments such as a row's width.
    Required,
    /// Only what every slice of a whole buffer has: that it starts at a multiple of its elements' size.
    AsItIs,
}

/// Groups a kernel's accesses, and tells whether any neighbours can now be joined that could not before.
pub(super) fn run(kernel: &mut Kernel, conditions: &mut Conditions, alignment: Alignment) -> bool {
    let (evolution, provenance) = (ScalarEvolution::modular(kernel, &[]), Provenance::of(kernel));
    let mut finder =
        Finder { kernel, evolution, provenance, groups: Vec::new(), open: BTreeMap::new(), found: Vec::new() };
    finder.body(&kernel.body);
    let Finder { groups, found, .. } = finder;
    let widths_of_rows =
        Vec::from_iter(groups.iter().flat_map(|it| it.polynomial.terms()).filter_map(|(symbols, _)| {
            let params = Vec::from_iter(symbols.iter().filter_map(|it| param_of(kernel, it)));
            (params.len() == 1 && symbols.len() > 1).then(|| params[0])
        }));

    let (mut widths, mut gains) = (Vec::new(), false);
    for group in &groups {
        if let Origin::Buffer(buffer) = group.origin
            && let [first, _, ..] = &group.members[..]
        {
            let smallest = group.members.iter().fold(first.size, |smallest, member| smallest.min(member.size));
            Requirement::Extent(buffer, smallest << 31).add_to(conditions, kernel);
        }
        let alignment = if group.is_on_slow_path { Alignment::AsItIs } else { alignment };
        let (width, needs) = group.widest(kernel, alignment, &widths_of_rows).unwrap_or((1, Vec::new()));
        // In shared memory, LLVM finds by itself the alignment that holds in every launch.
        gains |= !group.is_on_slow_path
            && group.members.iter().all(|member| member.align < width)
            && (matches!(group.origin, Origin::Buffer(_)) || !needs.is_empty());
        // The back end packs bytes of shared memory into words, but only from loops that are unrolled here.
        let byte_loads = group.members.iter().filter(|member| member.size == 1 && !member.is_store).count();
        gains |= matches!(group.origin, Origin::Memory(_)) && byte_loads >= 2 * size_of::<u32>();
        needs.into_iter().for_each(|(param, of)| Requirement::Multiple(param, of).add_to(conditions, kernel));
        // Pairs of bytes are worth no condition and no variant, but packed arithmetic needs to know of them.
        let has_pairs = width == 1
            && group.fills(2)
            && group.alignment_needs(kernel, 2, &widths_of_rows).is_some_and(|it| it.is_empty());
        widths.push(if has_pairs { 2 } else { width });
    }
    let mut body = std::mem::take(&mut kernel.body);
    let mut places =
        found.into_iter().map(|found| found.map(|(group, offset)| (groups[group].first, offset, widths[group])));
    rewrite(kernel, &mut body, &mut places);
    kernel.body = body;
    clean_up(kernel);
    cluster::run(kernel);
    gains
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
                StmtKind::Effect { effect: Effect::Load { address, align }, result: Some(value) } => {
                    self.access(address, value, align, false)
                }
                StmtKind::Effect { effect: Effect::Store { address, value, align }, .. } => {
                    self.access(address, value, align, true)
                }
                _ => {
                    stmt.body().into_iter().for_each(|body| self.body(body));
                    continue;
                }
            };
            self.found.push(found);
        }
        if let Exit::Loop(inner) = &body.exit {
            let before = self.groups.len();
            self.body(&inner.body);
            if self.kernel.merging.is_some() && std::ptr::eq(body, &self.kernel.body) {
                self.groups[before..].iter_mut().for_each(|group| group.is_on_slow_path = true);
            }
        }
        self.open.retain(|_, group| *group < outer);
    }

    fn access(&mut self, address: Value, value: Value, align: u32, is_store: bool) -> Option<(usize, i128)> {
        let origin = self.provenance.origins(address).single().filter(|&it| is_buffer_or_shared(self.kernel, it))?;
        let (polynomial, size) = (self.evolution.polynomial(address), self.kernel.ty(value).size());
        let (offset, polynomial) = (polynomial.constant(), polynomial.without_constant());
        // Shared memory is so small that a distance modulo 2^32 bytes is exact.
        let is_exact = matches!(origin, Origin::Memory(_)) || self.evolution.stride_factor(address) >= size;
        if offset.abs() > MAX_OFFSET || !is_exact {
            return None;
        }
        let group = *self.open.entry(polynomial.clone()).or_insert_with(|| {
            self.groups.push(Group {
                origin,
                polynomial,
                first: (address, offset),
                members: Vec::new(),
                is_on_slow_path: false,
            });
            self.groups.len() - 1
        });
        self.groups[group].members.push(Member { offset, size, align: align.into(), is_store });
        Some((group, offset))
    }
}

/// A parameter, and what it must be a multiple of.
type Need = (ParamId, u64);

impl Group {
    /// Finds the widest vector that the group has a use for and can be aligned to, and what that needs of the launch.
    fn widest(&self, kernel: &Kernel, alignment: Alignment, rows: &[ParamId]) -> Option<(u64, Vec<Need>)> {
        let is_allowed = |&(param, multiple): &Need| {
            let mut contents = kernel.contents.iter().filter(|it| kernel.def(it.start) == Def::Param(param));
            alignment == Alignment::Required || contents.any(|it| it.element_size.is_multiple_of(multiple))
        };
        let mut widths = [WIDEST_ACCESS, 8, 4].into_iter().filter(|&width| self.fills(width));
        widths.find_map(|width| {
            self.alignment_needs(kernel, width, rows)
                .filter(|needs| needs.iter().all(is_allowed))
                .map(|needs| (width, needs))
        })
    }

    /// Whether, of some `width` bytes at a multiple of that, several stores cover all or several loads over half.
    fn fills(&self, width: u64) -> bool {
        let mut covered = BTreeMap::<_, u32>::new();
        for &Member { offset, size, is_store, .. } in self.members.iter().filter(|member| member.size < width) {
            let (chunk, start) = (offset.div_euclid(width.into()), offset.rem_euclid(width.into()));
            *covered.entry((chunk, is_store)).or_default() |= ((1 << size) - 1) << start;
        }
        let least = |is_store| if is_store { width } else { width / 2 + 1 };
        covered.into_iter().any(|((_, is_store), bytes)| u64::from(bytes.count_ones()) >= least(is_store))
    }

    /// Finds what makes every term of the group's polynomial a multiple of `width`, if a launch can.
    /// Of a product of arguments, it asks that of one which is the width of `rows` elsewhere, or a length.
    fn alignment_needs(&self, kernel: &Kernel, width: u64, rows: &[ParamId]) -> Option<Vec<Need>> {
        let param = |symbol: &Symbol| param_of(kernel, symbol);
        let mut needs: Vec<Need> = Vec::new();
        let mut terms: Vec<_> = self.polynomial.terms().collect();
        // A term with one parameter has no choice, and may settle those with more.
        terms.sort_by_key(|(symbols, _)| symbols.iter().filter_map(param).count());
        for (symbols, factor) in terms {
            let zeros =
                factor.trailing_zeros() + symbols.iter().map(|&it| trailing_zeros(kernel, it, width)).sum::<u32>();
            let missing = width >> zeros.min(width.ilog2());
            let params: Vec<_> = symbols.iter().filter_map(param).filter(|&it| !kernel.is_prepared(it)).collect();
            if missing > 1
                && !planted(Fault::FreeAlignment)
                && !needs.iter().any(|(param, multiple)| params.contains(param) && *multiple >= missing)
            {
                let likeliest = params.iter().max_by_key(|&&it| (rows.contains(&it), kernel.is_length(it)))?;
                needs.push((*likeliest, missing));
            }
        }
        Some(needs)
    }
}

fn param_of(kernel: &Kernel, symbol: &Symbol) -> Option<ParamId> {
    match *symbol {
        Symbol::Value(value) if let Def::Param(param) = kernel.def(value) => Some(param),
        _ => None,
    }
}

/// Counts the low bits of a symbol that are zero in every launch. A buffer that falls short of `width` counts none, since
/// a condition states the whole of its alignment.
fn trailing_zeros(kernel: &Kernel, symbol: Symbol, width: u64) -> u32 {
    let Symbol::Value(value) = symbol else { return 0 };
    match kernel.def(value) {
        Def::Base(memory) => kernel.memories[memory].footprint().1.ilog2(),
        Def::Param(param) => match kernel.params[param].kind {
            ParamKind::Buffer { align, .. } if u64::from(align) >= width => align.ilog2(),
            ParamKind::Buffer { .. } | ParamKind::Scalar(_) => 0,
        },
        Def::Op(Op::Binary(Binary::And, _, mask)) => kernel.as_const(mask).map_or(0, |it| it.bits().trailing_zeros()),
        _ => 0,
    }
}
