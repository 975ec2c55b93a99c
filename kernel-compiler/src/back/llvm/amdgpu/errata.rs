//! Rewrites optimised IR that LLVM's code generator for AMD gets wrong.

/// As LLVM prints them, each with its type's two names.
const ZEROS: [(&str, &str, &str); 2] = [(" 0.000000e+00", "float", "f32"), (" 0xH0000", "half", "f16")];

/// LLVM 22 takes `0.0 - x` for `-x`, which has the wrong sign if `x` is zero. It makes such subtractions from other sums
/// too, so each sum gets a zero that it cannot see. `None` if there is none.
pub(super) fn avoid(module: &str) -> Option<String> {
    let (mut mended, mut hidden) = (String::new(), 0);
    for line in module.lines() {
        let is_sum_of = |ty, suffix| {
            let openings = [format!(" = fadd {ty} "), format!(" = fsub {ty} "), format!(" @llvm.fma.{suffix}(")];
            openings.iter().any(|opening| line.contains(opening))
        };
        match ZEROS.into_iter().find(|&(zero, ty, suffix)| line.contains(zero) && is_sum_of(ty, suffix)) {
            Some((zero, ty, suffix)) => {
                emit!(mended, "%hidden_zero{hidden} = call {ty} @llvm.arithmetic.fence.{suffix}({ty}{zero})");
                emit!(mended, "{}", line.replace(zero, &format!(" %hidden_zero{hidden}")));
                hidden += 1;
            }
            None => emit!(mended, "{line}"),
        }
    }
    for (_, ty, suffix) in ZEROS {
        emit!(mended, "declare {ty} @llvm.arithmetic.fence.{suffix}({ty})");
    }
    (hidden > 0).then_some(mended)
}
