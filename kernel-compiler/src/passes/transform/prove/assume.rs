//! Sizes and thread indices that are simply required not to wrap.
//!
//! `n - 1` or `global_idx().x as i32` wraps only in a launch that is empty or huge. Ruling those out at the start makes
//! the guards on such values exact, so that bounds are tighter and conditions shorter.

use la_arena::ArenaMap;
use rustc_hash::FxHashSet;

use super::{
    atom::{Atom, Atoms, Kind},
    interval::Interval,
    poly::{Monomial, Poly},
};
use crate::{
    ir::{Binary, Def, Effect, Kernel, Op, ParamId, Scalar, StmtKind, Term, Value},
    source::Loc,
};

/// What a model may take for granted, and so require of a launch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Assumes {
    /// No size is negative, and none wraps.
    OrdinarySizes,
    /// Only that the launch is not huge.
    TypeLimits,
}

/// The largest coefficient that is assumed not to wrap. A larger one is likelier a hash's than a stride.
const MAX_COEFFICIENT: u128 = 1 << 16;

/// The values that an index grows with, and those that they are compared with. A seed or a hash, which does wrap in
/// valid launches, gets into an index only through a remainder, a mask or a shift.
pub(super) fn index_parts(kernel: &Kernel) -> FxHashSet<Value> {
    let args = kernel.label_arguments();
    let (mut pending, partners) = (Vec::new(), partners(kernel));
    kernel.body.for_each_stmt(&mut |stmt| {
        if let StmtKind::Effect { effect, .. } = stmt.kind {
            pending.extend(address_of(effect));
        }
    });

    // As the mask `len - 1` is.
    let is_difference = |value| matches!(kernel.def(value), Def::Op(Op::Binary(Binary::Sub(_), ..)));
    let mut parts = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if kernel.as_const(value).is_some() || kernel.ty(value).is_float() || !parts.insert(value) {
            continue;
        }
        pending.extend(partners.get(value).into_iter().chain(args.get(value)).flatten());
        let Def::Op(op) = kernel.def(value) else { continue };
        use Binary::*;
        match op {
            Op::Binary(Add(_) | Sub(_) | Mul(_) | Div | Min | Max, a, b)
            | Op::Offset { base: a, index: b, .. }
            | Op::Select { then: a, otherwise: b, .. } => pending.extend([a, b]),
            Op::Binary(Rem, _, a) | Op::Convert(_, a) => pending.push(a),
            Op::Binary(And, a, b) => pending.extend([a, b].into_iter().filter(|&mask| is_difference(mask))),
            _ => {}
        }
    }
    parts
}

/// The signed parameters that are factors of an index's divisor, of its dividend or of what that is compared with.
///
/// They are sizes, as `w` is in `i / w`. Once they cannot be negative, the divisions round down as unsigned ones do.
/// A term of a dividend is left out, since `shift` in `(i + shift) % n` may well be negative.
pub(super) fn signed_sizes(kernel: &Kernel, index_parts: &FxHashSet<Value>) -> Vec<(ParamId, Loc)> {
    let (mut sizes, ends) = (Vec::new(), partners(kernel));
    kernel.body.for_each_stmt(&mut |stmt| {
        let StmtKind::Let(value) = stmt.kind else { return };
        let Def::Op(Op::Binary(Binary::Div | Binary::Rem, dividend, divisor)) = kernel.def(value) else { return };
        if !kernel.ty(value).is_signed() || !index_parts.contains(&value) && !index_parts.contains(&dividend) {
            return;
        }
        let (mut pending, mut seen) = (vec![dividend, divisor], FxHashSet::default());
        pending.extend(ends.get(dividend).into_iter().flatten());
        while let Some(factor) = pending.pop() {
            match kernel.def(factor) {
                _ if !kernel.ty(factor).is_signed() || kernel.ty(factor).bits() > 64 || !seen.insert(factor) => {}
                Def::Param(param) if sizes.iter().all(|&(known, _)| known != param) => sizes.push((param, stmt.at)),
                Def::Op(Op::Binary(Binary::Mul(_), a, b)) => pending.extend([a, b]),
                Def::Op(Op::Convert(_, a)) => pending.push(a),
                _ => {}
            }
        }
    });
    sizes
}

/// Lists what each value is compared with.
fn partners(kernel: &Kernel) -> ArenaMap<Value, Vec<Value>> {
    let mut partners = ArenaMap::<_, Vec<_>>::new();
    kernel.body.for_each_stmt(&mut |stmt| {
        if let StmtKind::Let(value) = stmt.kind
            && let Def::Op(Op::Compare(_, a, b)) = kernel.def(value)
        {
            partners.entry(a).or_default().push(b);
            partners.entry(b).or_default().push(a);
        }
    });
    partners
}

fn address_of(effect: Effect) -> Option<Value> {
    match effect {
        Effect::Load { address, .. } | Effect::Store { address, .. } | Effect::Atomic { address, .. } => Some(address),
        _ => None,
    }
}

/// Lists what must be at least zero for `poly` to lie within `ty`, if the host can tell and ordinary launches meet it.
pub(super) fn needs_to_fit(poly: &Poly, ty: Scalar, atoms: &Atoms) -> Option<Vec<Poly>> {
    let variable_terms = || poly.terms().iter().filter(|term| term.0 != Monomial::ONE);
    if ty.bits() < 32 || poly.terms().iter().any(|term| term.1.unsigned_abs() > MAX_COEFFICIENT) {
        return None;
    }
    let range = Interval::of(ty);
    let needs = if atoms.is_host(poly) {
        // `!mask` and `n.wrapping_neg()` are meant to wrap.
        (ty.is_signed() || variable_terms().any(|term| term.1 > 0))
            .then(|| vec![poly - range.low, -poly + range.high])?
    } else if atoms.range(poly).low >= range.low && variable_terms().all(|term| term.1 > 0) {
        vec![-in_last_thread(poly, atoms)? + range.high]
    } else {
        return None;
    };
    let doubtful: Vec<_> = needs.into_iter().filter(|need| atoms.range(need).low < 0).collect();
    doubtful.iter().all(|need| !need.is_lost()).then_some(doubtful)
}

/// Gives a polynomial's value in the launch's last thread, if it has only indices and the launch's shape, which are
/// never negative.
fn in_last_thread(poly: &Poly, atoms: &Atoms) -> Option<Poly> {
    let greatest = |atom: Atom| match &atoms[atom].kind {
        Kind::Launch(Term::BlockDim(_) | Term::GridDim(_) | Term::WarpSize) => Some(atom.into()),
        Kind::Index { count } if atoms.is_host(count) => Some(count - 1),
        _ => None,
    };
    poly.terms().iter().try_fold(Poly::from(0), |sum, &(monomial, coefficient)| {
        Some(
            sum + monomial
                .atoms()
                .try_fold(Poly::from(coefficient), |product, atom| Some(product * greatest(atom)?))?,
        )
    })
}
