//! Rewrites PTX that NVIDIA's compiler, and so the driver, gets wrong.

/// Rewrites a module to avoid the known faults, each of which was seen in CUDA 13.0.
pub(super) fn avoid(ptx: &str) -> String {
    let (mut mended, mut in_inline_asm) = (String::with_capacity(ptx.len()), false);
    for line in ptx.lines() {
        match line.trim() {
            "// begin inline asm" => in_inline_asm = true,
            "// end inline asm" => in_inline_asm = false,
            _ => {}
        }
        emit!(mended, "{}", widened(line).filter(|_| !in_inline_asm).as_deref().unwrap_or(line));
        if line.trim_start().starts_with(".address_size") {
            emit!(mended, "{NO_UNROLLING}");
        }
    }
    mended
}

/// Turns off the assembler's loop unrolling, which LLVM has already done. The assembler assumes that a counter never
/// passes `i32::MAX` or `i64::MAX`, even an unsigned one, and that a few steps add up without overflow. So
/// `for i in start..1u32 << 31` may never end.
const NO_UNROLLING: &str = ".pragma \"nounroll\";";

/// Rewrites a 16-bit negation, absolute value or subtraction in 32 bits, where it is right and no slower. The first two
/// do not wrap, so `-i16::MIN` widens to 32768, and the assembler turns a subtraction from zero into a negation.
fn widened(line: &str) -> Option<String> {
    let (instruction, operands) = line.trim_start().split_once(char::is_whitespace)?;
    let opcode @ ("neg" | "abs" | "sub") = instruction.strip_suffix(".s16")? else { return None };
    let operands: Vec<_> = operands.split_once(';')?.0.split(',').map(str::trim).collect();
    let (result, sources) = operands.split_first()?;
    let (mut code, mut wide) = ("\t{ .reg .s32 wide<2>;".to_owned(), String::new());
    for (source, number) in sources.iter().zip(0..) {
        let conversion = if source.starts_with('%') { "cvt.s32.s16" } else { "mov.s32" };
        code += &format!(" {conversion} wide{number}, {source};");
        wide += &format!(", wide{number}");
    }
    Some(format!("{code} {opcode}.s32 wide0{wide}; cvt.u16.u32 {result}, wide0; }}"))
}

#[test]
fn an_instruction_is_mended_however_it_is_spaced() {
    for line in ["\tneg.s16 \t%rs1, %rs2;", "neg.s16\t%rs1,%rs2 ; // a comment"] {
        assert!(avoid(line).contains("cvt.s32.s16 wide0, %rs2; neg.s32 wide0, wide0; cvt.u16.u32 %rs1"), "{line}");
    }
}
