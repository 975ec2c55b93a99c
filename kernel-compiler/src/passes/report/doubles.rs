//! Finds arithmetic in `f64` in a kernel that has no `f64` data.

use la_arena::ArenaMap;
use rustc_hash::FxHashSet;

use super::Finding;
use crate::{
    analysis::provenance::{Origin, Provenance},
    ir::*,
    source::Loc,
};

pub(super) fn finding(kernel: &Kernel) -> Option<Finding> {
    let places = arithmetic(kernel);
    let ((&first, others), data) = (places.split_first()?, data_types(kernel));
    let is_narrow = data.iter().any(|ty| ty.is_float()) && !data.contains(&Scalar::F64);
    is_narrow.then(|| Finding::Doubles { first, others: others.to_vec() })
}

/// Lists the places where the user computes in `f64`. The library's own `f64`, as in the sine of a huge `f32`, begins
/// and ends at the place of one call, while the user's passes from one expression to another.
fn arithmetic(kernel: &Kernel) -> Vec<Loc> {
    let (mut defined, mut places, mut by_user) = (ArenaMap::new(), Vec::new(), FxHashSet::default());
    kernel.body.for_each_stmt(&mut |stmt| {
        kernel.for_each_operand(stmt, |operand| {
            if let Some(&from) = defined.get(operand).filter(|&&from| from != stmt.at) {
                by_user.extend([from, stmt.at]);
            }
        });
        if let StmtKind::Let(value) | StmtKind::Effect { result: Some(value), .. } = stmt.kind
            && kernel.ty(value) == Scalar::F64
        {
            defined.insert(value, stmt.at);
            if let Def::Op(Op::Unary(..) | Op::Binary(..) | Op::Fma(..)) = kernel.def(value) {
                places.push(stmt.at);
            }
        }
    });
    places.retain(|at| by_user.remove(at));
    places
}

/// Lists the types of the arguments, and of what is read from buffers and written to them.
fn data_types(kernel: &Kernel) -> Vec<Scalar> {
    let provenance = Provenance::of(kernel);
    let mut types: Vec<_> = kernel.params.values().map(Param::ty).collect();
    kernel.body.for_each_stmt(&mut |stmt| {
        let StmtKind::Effect { effect, result } = stmt.kind else { return };
        let (address, value) = match effect {
            Effect::Load { address, .. } => (address, result),
            Effect::Store { address, value, .. } => (address, Some(value)),
            Effect::Atomic { address, access, .. } => (address, result.or(access.written())),
            _ => return,
        };
        if !provenance.origins(address).all(|origin| matches!(origin, Origin::Memory(_))) {
            types.extend(value.map(|value| kernel.ty(value)));
        }
    });
    types
}
