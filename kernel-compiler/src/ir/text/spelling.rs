//! How the text spells keywords, names and constants. Each rule is beside its inverse.

use std::fmt::Debug;

use crate::ir::{Const, Math, Scalar, TemplatePiece};

/// Spells an enum's variant: `ThreadIdx(X)` is `thread_idx.x`.
pub(super) fn keyword(variant: impl Debug) -> String {
    let mut text = String::new();
    for c in format!("{variant:?}").chars().filter(|&c| c != ')') {
        if c.is_uppercase() && !text.is_empty() && !text.ends_with('.') {
            text.push('_');
        }
        text.push(if c == '(' { '.' } else { c.to_ascii_lowercase() });
    }
    text
}

/// Finds the variant whose [`keyword`] is `word`.
pub(super) fn from_keyword<T: Debug>(variants: impl IntoIterator<Item = T>, word: &str) -> Option<T> {
    variants.into_iter().find(|variant| keyword(variant) == word)
}

/// Spells a constant like a Rust literal. A NaN other than the usual one shows its bits: `NaN_0xffc00001_f32`.
pub(super) fn literal(constant: Const) -> String {
    let ty = constant.ty();
    if ty.is_float() && constant.to_f64().is_nan() && Some(constant) != float(ty, "NaN") {
        return format!("NaN_{:#x}_{ty}", constant.bits());
    }
    constant.to_string()
}

/// Reads a [`literal`]. A number that its type cannot hold is none.
pub(super) fn from_literal(word: &str) -> Option<Const> {
    if let Ok(truth) = word.parse() {
        return Some(Const::bool(truth));
    }
    // In reverse, `bf16` is tried before `f16`.
    let (ty, number) = Scalar::ALL.into_iter().rev().find_map(|ty| Some((ty, word.strip_suffix(ty.name())?)))?;
    let exactly = |bits| Some(Const::new(ty, bits)).filter(|constant| constant.bits() == bits);
    match number.strip_prefix("NaN_0x") {
        Some(digits) if ty.is_float() => exactly(u128::from_str_radix(digits.strip_suffix('_')?, 16).ok()?),
        _ if ty.is_float() => float(ty, number),
        _ if ty.is_signed() => {
            let number: i128 = number.parse().ok()?;
            Some(Const::new(ty, number as u128)).filter(|constant| constant.to_i128() == number)
        }
        _ => exactly(number.parse().ok()?),
    }
}

fn float(ty: Scalar, number: &str) -> Option<Const> {
    if ty == Scalar::F64 { number.parse().ok().map(Const::f64) } else { Some(Const::rounded(ty, number.parse().ok()?)) }
}

/// Spells a name as it is if `plain_len` would find its end, and otherwise as a quoted string.
pub(super) fn name(name: &str, plain_len: fn(&str) -> usize) -> String {
    if !name.is_empty() && plain_len(name) == name.len() { name.to_owned() } else { format!("{name:?}") }
}

/// The length of the parameter's name that `text` starts with, such as `point.x` or `image.shape()[1]`.
pub(super) fn param_name_len(text: &str) -> usize {
    let mut open_bracket = None;
    for (position, c) in text.char_indices() {
        match (c, open_bracket) {
            ('(' | '[', None) => open_bracket = Some(position),
            (')' | ']', Some(_)) => open_bracket = None,
            _ if c.is_alphanumeric() || c == '_' || c == '.' => {}
            _ => return open_bracket.unwrap_or(position),
        }
    }
    open_bracket.unwrap_or(text.len())
}

/// The length of the kernel's name that `text` starts with, such as `sort::<(u32, f32), 4>`.
pub(super) fn kernel_name_len(text: &str) -> usize {
    let (mut depth, mut end) = (0, 0);
    for (position, c) in text.char_indices() {
        match c {
            '\n' => break,
            '<' => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth > 0 || c.is_alphanumeric() || c == '_' || c == ':' => {}
            _ => break,
        }
        if depth == 0 {
            end = position + c.len_utf8();
        }
    }
    end
}

/// The sets of math options that have names.
pub(super) const MATH_PRESETS: [(&str, Math); 2] = [("strict", Math::STRICT), ("fast", Math::FAST)];

/// Each math option, with its name.
pub(super) fn math_flags(math: &mut Math) -> [(&'static str, &mut bool); 5] {
    let Math { fma, ftz, prec_div, prec_sqrt, fast_functions } = math;
    [("fma", fma), ("ftz", ftz), ("prec_div", prec_div), ("prec_sqrt", prec_sqrt), ("fast_functions", fast_functions)]
}

/// Spells inline PTX as a format string, with `{0}` for an operand.
pub(super) fn template(pieces: &[TemplatePiece]) -> String {
    let spell = |piece: &TemplatePiece| match piece {
        TemplatePiece::Text(text) => text.replace('{', "{{").replace('}', "}}"),
        TemplatePiece::Operand(number) => format!("{{{number}}}"),
    };
    pieces.iter().map(spell).collect()
}

/// Reads a [`template`].
pub(super) fn from_template(mut rest: &str) -> Option<Vec<TemplatePiece>> {
    let (mut pieces, mut text) = (Vec::new(), String::new());
    while let Some(position) = rest.find(['{', '}']) {
        let (brace, after) = rest[position..].split_at(1);
        text += &rest[..position];
        if let Some(after_double) = after.strip_prefix(brace) {
            text += brace;
            rest = after_double;
        } else {
            let (number, after_operand) = after.split_once('}').filter(|_| brace == "{")?;
            pieces.push(TemplatePiece::Text(std::mem::take(&mut text)));
            pieces.push(TemplatePiece::Operand(number.parse().ok()?));
            rest = after_operand;
        }
    }
    pieces.push(TemplatePiece::Text(text + rest));
    pieces.retain(|piece| !matches!(piece, TemplatePiece::Text(text) if text.is_empty()));
    Some(pieces)
}
