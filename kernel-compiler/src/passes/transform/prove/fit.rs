//! Whether 64-bit values fit in 32 bits, in the launches that the proven variant is for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    atom::{Atoms, Kind},
    clause::{Clause, is_type_limit},
    fault::{Fault, planted},
    interval::Interval,
    model::WideUse,
    poly::Poly,
    search::{Risk, Search},
    symbolic::Int,
};
use crate::ir::{Compare, Def, Kernel, Op, Scalar, StmtKind, Term, Value};

pub(in crate::passes) struct Fit<'a> {
    search: &'a mut Search,
    clauses: &'a mut Vec<Clause>,
    /// The uses of 64-bit values, by user and value.
    wide_uses: FxHashMap<(Value, Value), Vec<WideUse>>,
    /// The support of the parameters that may be large in an ordinary launch, as a seed may.
    not_sizes: u128,
}

impl<'a> Fit<'a> {
    pub(super) fn new(
        kernel: &Kernel,
        all: Vec<WideUse>,
        search: &'a mut Search,
        clauses: &'a mut Vec<Clause>,
    ) -> Self {
        let mut wide_uses: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for wide_use in all {
            wide_uses.entry((wide_use.user, wide_use.value)).or_default().push(wide_use);
        }
        Self { not_sizes: not_sizes(kernel, &search.atoms, clauses), search, clauses, wide_uses }
    }

    /// Makes it a condition that `values` fit in `ty` where `user` is defined, and tells whether it did. It does not if
    /// ordinary launches might fail that. Each value must be `user` or one of its operands.
    pub(in crate::passes) fn require(&mut self, values: &[Value], user: Value, ty: Scalar) -> bool {
        self.clauses_for(values, user, ty).map(|clauses| self.clauses.extend(clauses)).is_some()
    }

    fn clauses_for(&mut self, values: &[Value], user: Value, ty: Scalar) -> Option<Vec<Clause>> {
        let high = Interval::of(ty).high << u32::from(planted(Fault::NarrowTooLarge));
        // Without `i32::MIN`, whose remainder by -1 is undefined only in 32 bits.
        let (low, risk_below) = if ty.is_signed() { (-high, Risk::Overflow) } else { (0, Risk::Sign) };
        let mut clauses = Vec::new();
        for &value in values {
            // Code that is never run has no visits, and is not worth narrowing.
            for WideUse { int, scope, at, .. } in self.wide_uses.get(&(user, value))?.clone() {
                let poly = int.congruent();
                let mut needs = self.search.show(&(-poly + high), scope, Risk::Overflow)?;
                if ty.is_signed() || matches!(int, Int::Congruent(_)) && !planted(Fault::NarrowNegative) {
                    needs.extend(self.search.show(&(poly - low), scope, risk_below)?);
                }
                if needs.iter().any(|need| self.is_risky(need, ty)) {
                    return None;
                }
                clauses.extend(self.search.clauses_for(needs, scope, at));
            }
        }
        Some(clauses)
    }

    /// Whether a valid launch of an ordinary size might fail `need`. Narrowing gains too little to be worth that.
    fn is_risky(&mut self, need: &Poly, ty: Scalar) -> bool {
        let Search { atoms, samples, .. } = &mut *self.search;
        let of_warp = atoms.launch_deps(Term::WarpSize).map_or(0, |deps| deps.support);
        let is_huge = |atom| match &atoms[atom].kind {
            Kind::Wrapped(_, Scalar::U64) => true,
            // A mask of lanes, of which there may be 64.
            Kind::Power { amount, .. } => atoms.deps(amount).support & of_warp != 0,
            _ => false,
        };
        let may_be_huge = atoms.deps(need).support & self.not_sizes != 0 || need.atoms().any(is_huge);
        let is_required = || self.clauses.iter().any(|clause| clause.main.polys() == [need]);
        may_be_huge || !(is_type_limit(need) || is_required() || ty.is_signed() && samples.all_meet(need, atoms))
    }
}

/// Gives the support of the parameters that are not sizes. A size is a length, bears on a check, or ends a loop.
fn not_sizes(kernel: &Kernel, atoms: &Atoms, clauses: &[Clause]) -> u128 {
    let checked = clauses.iter().flat_map(|clause| clause.main.polys());
    let checked = checked.fold(0, |support, poly| support | atoms.deps(poly).support);
    let mut loop_ends = FxHashSet::default();
    kernel.body.for_each_stmt(&mut |stmt| {
        use Compare::{Ge, Gt, Le, Lt};
        if let StmtKind::Let(value) = stmt.kind
            && let Def::Op(Op::Compare(Lt | Le | Gt | Ge, a, b)) = kernel.def(value)
            && let [Def::Label(_), Def::Param(end)] | [Def::Param(end), Def::Label(_)] = [a, b].map(|x| kernel.def(x))
        {
            loop_ends.insert(end);
        }
    });
    let others = kernel
        .params
        .iter()
        .filter(|&(id, _)| !kernel.is_length(id) && !kernel.is_stride(id) && !loop_ends.contains(&id));
    let supports = others.filter_map(|(id, _)| Some(atoms.launch_deps(Term::Param(id))?.support));
    supports.filter(|support| support & checked == 0).fold(0, |all, support| all | support)
}
