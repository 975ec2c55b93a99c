//! Rewrites optimised IR that LLVM's code generator for AMD gets wrong. Each fault was seen in LLVM 22.

/// As LLVM prints them, each with its type's two names.
const ZEROS: [(&str, &str, &str); 2] = [(" 0.000000e+00", "float", "f32"), (" 0xH0000", "half", "f16")];

const ROUND: &str = "half @llvm.fptrunc.round.f16.f32";

pub(super) fn avoid(module: &str) -> String {
    let mut mended = String::new();
    for (number, line) in module.lines().enumerate() {
        // A line that starts otherwise may hold the user's text.
        let instruction = line.starts_with("  %").then_some(line);
        let replacement =
            instruction.and_then(|it| unsigned(it).or_else(|| rounded(it)).or_else(|| hidden_zero(it, number)));
        emit!(mended, "{}", replacement.as_deref().unwrap_or(line));
    }
    for (_, ty, suffix) in ZEROS {
        emit!(mended, "declare {ty} @llvm.arithmetic.fence.{suffix}({ty})");
    }
    mended + "declare " + ROUND + "(float, metadata)\n"
}

/// An extension of a loaded value moves out of the branch that knows its sign, and keeps the claim.
fn unsigned(line: &str) -> Option<String> {
    line.split_once(" = zext nneg ").map(|(result, rest)| format!("{result} = zext {rest}"))
}

/// A product and its conversion to `half` become one instruction that adds zero, and so loses the sign of -0.0.
fn rounded(line: &str) -> Option<String> {
    let (result, rest) = line.split_once(" = fptrunc ")?;
    let operand = rest.strip_suffix(" to half").filter(|operand| operand.starts_with("float "))?;
    Some(format!("{result} = call {ROUND}({operand}, metadata !\"round.tonearest\")"))
}

/// `0.0 - x` is taken for `-x`, which has the wrong sign if `x` is zero. Such subtractions are made from other sums too,
/// so each sum gets a zero that the code generator cannot see.
fn hidden_zero(line: &str, number: usize) -> Option<String> {
    let is_sum_of = |ty, suffix| {
        let openings = [format!(" = fadd {ty} "), format!(" = fsub {ty} "), format!(" @llvm.fma.{suffix}(")];
        openings.iter().any(|opening| line.contains(opening))
    };
    let (zero, ty, suffix) =
        ZEROS.into_iter().find(|&(zero, ty, suffix)| line.contains(zero) && is_sum_of(ty, suffix))?;
    let hidden = format!(" %hidden_zero{number}");
    Some(format!("{hidden} = call {ty} @llvm.arithmetic.fence.{suffix}({ty}{zero})\n{}", line.replace(zero, &hidden)))
}
