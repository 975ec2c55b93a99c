//! Whether 64-bit values fit in 32 bits, in the launches that the proven variant is for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    atom::{Atoms, Dependencies, Kind},
    clause::{Clause, is_type_limit},
    fault::{Fault, planted},
    interval::Interval,
    model::WideUse,
    poly::Poly,
    scope::Scope,
    search::{Needs, Risk, Search},
    symbolic::Int,
};
use crate::{
    analysis::dependence::backward_slice,
    ir::{Binary, Compare, Def, Kernel, Op, ParamId, Scalar, StmtKind, Term, Value},
};

pub(in crate::passes) struct Fit<'a> {
    search: &'a mut Search,
    clauses: &'a mut Vec<Clause>,
    /// The uses of 64-bit values, by user and value.
    wide_uses: FxHashMap<(Value, Value), Vec<&'a WideUse>>,
    /// The parameters that are small in any ordinary launch. Another may be large, as a seed may.
    sizes: &'a FxHashSet<ParamId>,
    asks: Asks,
}

/// What narrowing may ask of a launch, beyond what the variant's checks do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Asks {
    /// It may ask for whatever ordinary launches meet, such as that a signed size is not negative.
    WhatIsUsual,
    /// It may ask only that the launch is not huge.
    TypeLimits,
}

/// The range that a value must lie in for its low half to stand for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::passes) enum Width {
    U32,
    /// The range of `i32`. A `u64` lies in it if it is such a number with its sign extended.
    I32,
    /// The range of `i32` without `i32::MIN`, whose remainder by -1 is undefined only in 32 bits.
    I32WithoutMin,
    /// The range of `i32` without `i32::MAX`, at which a conversion saturates.
    I32WithoutMax,
    /// The range of `u32` without `u32::MAX`, at which a conversion saturates.
    U32WithoutMax,
    /// The range that `u32` and `i32` share.
    U31,
}

impl Width {
    /// Gives the type whose range includes this one, and this one.
    fn range(self) -> (Scalar, Interval) {
        let (ty, above_least, below_greatest) = match self {
            Self::U32 => (Scalar::U32, 0, 0),
            Self::I32 => (Scalar::I32, 0, 0),
            Self::I32WithoutMin => (Scalar::I32, 1, 0),
            Self::I32WithoutMax => (Scalar::I32, 0, 1),
            Self::U32WithoutMax => (Scalar::U32, 0, 1),
            Self::U31 => (Scalar::U32, 0, 1 << 31),
        };
        let Interval { low, high } = Interval::of(ty);
        (ty, Interval::new(low + above_least, high - below_greatest))
    }
}

/// The most passed checks that are used for one value, which is one for each axis of the largest tensor.
const MAX_CHECKS: usize = 6;

impl<'a> Fit<'a> {
    pub(super) fn new(
        sizes: &'a FxHashSet<ParamId>,
        all: &'a [WideUse],
        search: &'a mut Search,
        clauses: &'a mut Vec<Clause>,
        asks: Asks,
    ) -> Self {
        let mut wide_uses: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for wide_use in all {
            wide_uses.entry((wide_use.user, wide_use.value)).or_default().push(wide_use);
        }
        Self { sizes, search, clauses, wide_uses, asks }
    }

    /// Makes it a condition that `values` fit in `width` where `user` is defined, and tells whether it did. It does not
    /// if ordinary launches might fail that. Each value must be `user` or one of its operands.
    pub(in crate::passes) fn require(&mut self, values: &[Value], user: Value, width: Width) -> bool {
        self.clauses_for(values, user, width).map(|clauses| self.clauses.extend(clauses)).is_some()
    }

    fn clauses_for(&mut self, values: &[Value], user: Value, width: Width) -> Option<Vec<Clause>> {
        let mut clauses = Vec::new();
        for &value in values {
            // Code that is never run has no visits, and is not worth narrowing.
            for wide_use @ WideUse { int, scope, at, .. } in self.wide_uses.get(&(user, value))?.clone() {
                let needs = self.needs(int, *scope, width).or_else(|| {
                    let scope = self.after_checks(wide_use)?;
                    // A sum with a term from a float may wrap, and its check is then of what it has wrapped to.
                    let wrapped = Int::Exact(int.exact(Scalar::U64, &mut self.search.atoms));
                    let may_differ = width == Width::U32 && wrapped != *int;
                    self.needs(int, scope, width).or_else(|| may_differ.then(|| self.needs(&wrapped, scope, width))?)
                })?;
                clauses.extend(self.search.clauses_for(needs, *scope, *at));
            }
        }
        let is_allowed = |clause| self.asks == Asks::WhatIsUsual || self.search.asks_no_more(clause, self.clauses);
        clauses.iter().all(is_allowed).then_some(clauses)
    }

    fn needs(&mut self, int: &Int, scope: Scope, width: Width) -> Option<Needs> {
        let (ty, Interval { low, high }) = width.range();
        let high = high << u32::from(planted(Fault::NarrowTooLarge));
        let poly = int.congruent();
        let mut needs = self.search.show(&(-poly + high), scope, Risk::Overflow)?;
        if ty.is_signed() {
            needs.extend(self.search.show(&(poly - low), scope, Risk::Overflow)?);
        } else if matches!(int, Int::Congruent(_)) && !planted(Fault::NarrowNegative) {
            needs.extend(self.search.show(poly, scope, Risk::Sign)?);
        }
        let (risky, fair): (Needs, _) = needs.into_iter().partition(|need| self.is_risky(need, ty));
        // That `min(x, n - 2) + 1` is not negative follows from the `n >= 2` that the variant already asks for.
        risky.iter().all(|need| self.search.is_implied(need, scope, self.clauses)).then_some(fair)
    }

    /// Adds to a use's scope the checks that its thread has passed, if any of them bears on the value. An index from
    /// memory is as small as a length once it has been checked.
    fn after_checks(&mut self, WideUse { int, scope, passed, .. }: &WideUse) -> Option<Scope> {
        let Search { atoms, scopes, .. } = &mut *self.search;
        let support = atoms.deps(int.congruent()).support & Dependencies::VARYING;
        let mut checks = scopes.since(Scope::default(), *passed);
        checks.retain(|&guard| scopes.deps(&[guard]).support & support != 0);
        let latest = &checks[checks.len().saturating_sub(MAX_CHECKS)..];
        (!latest.is_empty()).then(|| scopes.enter(*scope, latest))
    }

    /// Whether a valid launch of an ordinary size might fail `need`. Narrowing gains too little to be worth that.
    fn is_risky(&mut self, need: &Poly, ty: Scalar) -> bool {
        let Search { atoms, samples, .. } = &mut *self.search;
        let is_huge = |atom| match &atoms[atom].kind {
            Kind::Wrapped(_, Scalar::U64) => true,
            // A mask of lanes, of which there may be 64.
            Kind::Power { amount, .. } => atoms.inputs([amount]).contains(&Term::WarpSize),
            _ => false,
        };
        let is_no_size = |input| matches!(input, Term::Param(param) if !self.sizes.contains(&param));
        let may_be_huge = atoms.inputs([need]).into_iter().any(is_no_size) || need.atoms().any(is_huge);
        let is_required = || self.clauses.iter().any(|clause| clause.main.polys() == [need]);
        may_be_huge || !(is_type_limit(need) || is_required() || ty.is_signed() && samples.all_meet(need, atoms))
    }
}

/// Finds the parameters that are sizes. A size is a length or a stride, bears on one of the `clauses` of the checks,
/// ends a loop, or is a term or a factor of an index.
pub(super) fn sizes<'a>(
    kernel: &Kernel,
    atoms: &Atoms,
    clauses: impl Iterator<Item = &'a Clause>,
) -> FxHashSet<ParamId> {
    let params = kernel.params.iter().map(|(id, _)| id);
    let mut sizes: FxHashSet<_> = params.filter(|&id| kernel.is_length(id) || kernel.is_stride(id)).collect();
    for input in atoms.inputs(clauses.flat_map(|clause| clause.main.polys())) {
        sizes.extend(if let Term::Param(param) = input { Some(param) } else { None });
    }
    let mut indices = Vec::new();
    kernel.body.for_each_stmt(&mut |stmt| {
        use Compare::{Ge, Gt, Le, Lt};
        let StmtKind::Let(value) = stmt.kind else { return };
        match kernel.op_of(value) {
            Op::Offset { index, .. } => indices.push(index),
            Op::Compare(Lt | Le | Gt | Ge, a, b) => {
                if let [Def::Label(_), Def::Param(end)] | [Def::Param(end), Def::Label(_)] =
                    [a, b].map(|x| kernel.def(x))
                {
                    sizes.insert(end);
                }
            }
            _ => {}
        }
    });
    let arguments = kernel.label_arguments();
    // A seed gets into an index only through a remainder, a mask, a shift or a cast to a narrower type.
    let parts = backward_slice(indices, |value, pending| match kernel.def(value) {
        Def::Op(Op::Binary(Binary::Add(_) | Binary::Sub(_) | Binary::Mul(_) | Binary::Max, a, b)) => {
            pending.extend([a, b])
        }
        Def::Op(Op::Convert(to, a)) if kernel.ty(a).is_int() && kernel.ty(a).bits() <= to.bits() => {
            pending.push_back(a)
        }
        _ => pending.extend(arguments.get(value).into_iter().flatten()),
    });
    for part in parts {
        sizes.extend(if let Def::Param(param) = kernel.def(part) { Some(param) } else { None });
    }
    sizes
}
