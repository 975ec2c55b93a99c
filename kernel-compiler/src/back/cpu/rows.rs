//! The code around the threads of a kernel that runs in [`Rows`]: where a stretch ends, and whether threads keep apart.

use super::{
    declaration,
    expression::{Operand, operation, type_name},
};
use crate::{
    analysis::{
        polynomial::{Polynomial, Symbol},
        rows::{Bound, Change, OwnedRange, Rows},
    },
    ir::*,
};

/// The values that [`start_of_stretch`] and [`are_apart`] work out, or need to have declared.
pub(super) fn inputs(rows: &Rows<'_>) -> Vec<Value> {
    rows.with_operands(rows.steady.iter().copied().chain(territory_inputs(rows)))
}

/// Writes the statements for a stretch's first thread, which shorten `len` to the stretch and keep each steady value.
pub(super) fn start_of_stretch(kernel: &Kernel, rows: &Rows<'_>) -> String {
    let (mut code, name) = (String::new(), |value| Operand::new(kernel, value));
    for value in rows.with_operands(rows.steady.iter().copied()) {
        let Def::Op(op) = kernel.def(value) else { continue };
        code += &definition(kernel, value);
        let rises = |value| rows.change(value) == Change::Rises;
        if rises(value) {
            emit!(code, "len = up_to(len, {} as i128, {}::MAX as i128);", name(value), type_name(kernel.ty(value)));
        } else if rows.steady.contains(&value) {
            emit!(code, "let first_{0} = {0};", name(value));
            if let Op::Compare(_, a, b) = op {
                let (index, bound) = if rises(a) { (a, b) } else { (b, a) };
                emit!(code, "len = same_order(len, {} as i128, {} as i128);", name(index), name(bound));
            }
        }
    }
    code
}

/// Writes the expression for a steady value in the `k`th thread of its stretch.
pub(super) fn steady(kernel: &Kernel, value: Value) -> String {
    let name = Operand::new(kernel, value);
    match kernel.def(value) {
        Def::Op(Op::Offset { stride, .. }) => format!("offset(first_{name}, k as isize, {stride})"),
        _ => format!("first_{name}"),
    }
}

/// An expression for whether, in this launch, no two threads share a byte of any owned_range.
pub(super) fn are_apart(kernel: &Kernel, rows: &Rows<'_>) -> String {
    let name = |value| Operand::new(kernel, value);
    let mut code: String =
        rows.with_operands(territory_inputs(rows)).iter().map(|&it| definition(kernel, it)).collect();
    let low_bits = |form: &Polynomial| {
        let mut sum = format!("{}u32", form.constant() as u32);
        for (product, factor) in form.terms() {
            let factors = product.iter().map(|&it| format!(".wrapping_mul({} as u32)", name(value_of(it))));
            emit!(sum, ".wrapping_add({}u32{})", factor as u32, factors.collect::<String>());
        }
        sum
    };
    let bound =
        |Bound { axis, limit, excess }: &Bound| format!("({}, {} as i128, {excess}),", *axis as usize, name(*limit));
    for OwnedRange { size, strides, bounds, .. } in &rows.owned_ranges {
        let bounds = bounds.iter().map(|all| format!("&[{}],", all.iter().map(bound).collect::<String>()));
        let strides = strides.each_ref().map(low_bits).join(",");
        emit!(code, "b.keeps_apart({size}, [{strides}], &[{}]) &&", bounds.collect::<String>());
    }
    format!("{{ {code} true }}")
}

fn territory_inputs(rows: &Rows<'_>) -> impl Iterator<Item = Value> {
    rows.owned_ranges.iter().flat_map(|owned_range| {
        let limits = owned_range.bounds.iter().flatten().map(|bound| bound.limit);
        owned_range.strides.iter().flat_map(Polynomial::symbols).map(value_of).chain(limits)
    })
}

fn value_of(symbol: Symbol) -> Value {
    let Symbol::Value(value) = symbol else { unreachable!("a stride never changes") };
    value
}

/// Writes the `let` that computes a value, or nothing for an ambient one.
fn definition(kernel: &Kernel, value: Value) -> String {
    let Def::Op(op) = kernel.def(value) else { return String::new() };
    format!("let {} = {};", declaration(kernel, value), operation(op.map(|it| Operand::new(kernel, it))))
}
