//! Guesses the stride between the pixels of a tensor whose last axis is a few channels, as in `image[[y, x, 2]]`.
//!
//! With a constant in its place, adjacent threads' accesses are a known distance apart, and can be vectorised.

use rustc_hash::FxHashMap;

use super::{movement::WIDEST_ACCESS, require::Requirement};
use crate::{
    analysis::{
        polynomial::Symbol,
        provenance::{Origin, Provenance},
        scalar_evolution::ScalarEvolution,
    },
    ir::*,
    passes::transform::{cleanup::clean_up, edit::Substitution},
};

/// Replaces each such stride with the number of channels that the kernel names, and gives what that requires.
pub(super) fn fix_strides(kernel: &mut Kernel) -> Vec<Requirement> {
    if kernel.axes.is_empty() {
        return Vec::new();
    }
    let (mut replaced, mut requirements) = (Substitution::default(), Vec::new());
    for (stride, channels) in guesses(kernel) {
        replaced.insert(kernel.param(stride), kernel.constant(Const::u64(channels)));
        requirements.push(Requirement::Equal(stride, channels));
    }
    if replaced.apply(kernel) {
        clean_up(kernel);
    }
    requirements
}

/// Lists the stride of each tensor's last axis but one, with its likely value, if the last index is always a constant.
fn guesses(kernel: &Kernel) -> Vec<(ParamId, u64)> {
    let (evolution, provenance) = (ScalarEvolution::modular(kernel, &[]), Provenance::of(kernel));
    let is_stride = |symbol: &Symbol| matches!(*symbol, Symbol::Value(it) if matches!(kernel.def(it), Def::Param(it) if kernel.is_stride(it)));
    // The greatest offset into a pixel of each buffer, in bytes, or `None` if one is not a constant.
    let mut reach = FxHashMap::<ParamId, Option<u64>>::default();
    kernel.body.for_each_stmt(&mut |stmt| {
        if let StmtKind::Effect { effect: Effect::Load { address, .. } | Effect::Store { address, .. }, .. } = stmt.kind
            && let Some(Origin::Buffer(buffer)) = provenance.origins(address).single()
        {
            let polynomial = evolution.polynomial(address);
            // The buffer's address is the only other term.
            let is_constant = polynomial.terms().filter(|term| !term.0.iter().any(is_stride)).count() == 1;
            let offset = u64::try_from(polynomial.constant()).ok().filter(|_| is_constant);
            let most = reach.entry(buffer).or_insert(offset);
            *most = most.zip(offset).map(|(a, b)| a.max(b));
        }
    });
    let guess = |Contents { start, element_size, strides, .. }: &Contents| {
        let (Def::Param(buffer), &[.., stride, _]) = (kernel.def(*start), &strides[..]) else { return None };
        let channels = reach.get(&buffer).copied()??.checked_div(*element_size)? + 1;
        (channels > 1 && channels * element_size <= WIDEST_ACCESS).then_some((stride, channels))
    };
    kernel.contents.iter().filter_map(guess).collect()
}
