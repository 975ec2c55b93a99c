//! Generates sums of narrow numbers, and compares their packed form, run on the host, with the IR's interpreter.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::words::{self, Place};
use crate::{
    analysis::provenance::Provenance,
    back::llvm::{self, host::Jit},
    front,
    ir::{
        interpret::{Machine, Region, Thread},
        *,
    },
    passes,
};

const SUMS: usize = 12;
/// The element types of the buffers that a kernel reads, the narrow integers first.
const ELEMENTS: [&str; 9] = ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "bf16"];
/// Types for arithmetic, with the usual ones more often.
const ARITHMETIC: [&str; 12] = ["i32", "i32", "i32", "i32", "u32", "u32", "u64", "i64", "i16", "u16", "u8", "i8"];

/// Each buffer has this many bytes, and is aligned to them.
#[derive(Clone, Copy)]
#[repr(align(128))]
struct Bytes([u8; 128]);

/// Writes an expression for the narrow number `K` of some sequence.
fn sequence(rng: &mut Rng) -> String {
    let (start, narrow) = (rng.choice([0, 0, 0, 0, 1, 2, 3, 4]).unwrap(), rng.choice(&ELEMENTS[..4]).unwrap());
    let word = rng.choice(["u32s[0]", "u32s[1]", "i32s[0]", "u64s[0]", "i64s[1]"]).unwrap();
    let (shift, mask) = (rng.choice([0, 0, 0, 4, 4, 1, 7]).unwrap(), rng.choice([15, 15, 255, 3, 511, 14]).unwrap());
    match rng.u8(..18) {
        0..5 => format!("u8s[{} + K]", 4 * rng.u8(..3) + start / 3),
        5..8 => format!("{narrow}s[{start} + K]"),
        8 => format!("(i8s[7 - K % 8] as {narrow})"),
        9 => format!("({word}.wrapping_shr({} * K + {shift}) as {narrow})", rng.choice([8, 8, 16]).unwrap()),
        10 => format!("({word}.wrapping_shr(8 * K + {shift}) & {mask})"),
        11 => format!("{word}.to_le_bytes()[K % 4]"),
        12 => format!("({narrow}s[K] {})", rng.choice([">> 4", "& 15", "/ 16", "% 16", ">> 7 & 1"]).unwrap()),
        13 => format!("tile[{start} + K]"),
        14 | 16 => format!("tile[row * {} + K]", rng.choice([4, 2, 1, 7]).unwrap()),
        // Devices differ in whether widening sets the quiet bit of a NaN.
        15 => format!("(bf16s[{start} + K].to_f32().to_bits() | 1 << 22).rotate_left(16)"),
        _ => format!("i8s[{start} + K]"),
    }
}

/// Writes an expression for the term `K` of a sum, in which `W` stands for a weight.
fn term(rng: &mut Rng, sum: &str) -> String {
    let ty = if rng.bool() { sum } else { rng.choice(ARITHMETIC).unwrap() };
    let [a, b] = [(); 2].map(|()| format!("({} as {ty})", sequence(rng)));
    let [x, y] = [(); 2].map(|()| format!("({}i32 as {ty})", rng.choice([0, 8, 8, 127, 128, 129, -3]).unwrap()));
    let (p, q, narrow) = ("u8s[K]", "u8s[8 + K]", rng.choice(&ELEMENTS[..6]).unwrap());
    let (a, b) = if rng.u8(..4) == 0 { (format!("({p} as {ty})"), format!("({q} as {ty})")) } else { (a, b) };
    let term = match rng.u8(..15) {
        0 => a,
        13 | 14 => {
            let [wide, byte] = [&ELEMENTS[2..4], &ELEMENTS[..2]].map(|types| rng.choice(types).unwrap());
            format!("{wide}s[K] as {ty} * {byte}s[K] as {ty}")
        }
        12 => format!("({a} as {narrow}).{}({b} as {narrow})", rng.choice(["min", "max"]).unwrap()),
        1 | 2 => format!("{a} * (W as {ty})"),
        3 | 4 => format!("{a} * {b}"),
        5 => format!("({a} - {x}) * ({b} + {y})"),
        6 => format!("({a} - {b}) * ({a} - {b})"),
        7 => format!("({a} as {narrow}).abs_diff({b} as {narrow})"),
        8 if ty.starts_with('i') => format!("({a} - {b}).{}()", rng.choice(["abs", "unsigned_abs"]).unwrap()),
        8 | 9 => format!("if {a} {} {b} {{ {a} - {b} }} else {{ {b} - {a} }}", rng.choice([">", ">=", "<"]).unwrap()),
        10 => format!("{a} * {b} * {x} << {}", rng.u8(..8)),
        _ => format!("{a} << K % 8"),
    };
    format!("(({term}) as {sum})")
}

fn source(rng: &mut Rng) -> String {
    let mut body = "let (tile, row) = (shared::<[u8; 32]>(), u32s[2] as usize & 3);\n".to_owned();
    for index in 0..32 {
        emit!(body, "tile[{index}] = u8s[{}];", 64 + index);
    }
    for index in 0..SUMS {
        let ty = rng.choice(ARITHMETIC).unwrap();
        let terms =
            Vec::from_iter((0..rng.u8(1..3)).map(|_| (term(rng, ty), if rng.u8(..6) == 0 { '-' } else { '+' })));
        let weights = rng.choice([0..4, -128..128, 0..256, -129..257, -32768..32768, 0..65536, -70000..70000]).unwrap();
        emit!(body, "let mut sum = u32s[3] as {ty};");
        for lane in (0..rng.choice([2, 4, 4, 8, 8, 9]).unwrap()).chain(rng.u8(..8).checked_sub(7)) {
            for (term, sign) in &terms {
                let weight = format!("{}i32", rng.i32(weights.clone()));
                emit!(body, "sum {sign}= {};", term.replace('K', &lane.to_string()).replace('W', &weight));
            }
            match rng.u8(..40) {
                0 => emit!(body, "out[{SUMS}] ^= sum as u64;"),
                1 => emit!(body, "tile[{}] = sum as u8;", rng.u8(..8)),
                _ => {}
            }
        }
        emit!(body, "out[{index}] = sum as u64;");
    }
    let params = ELEMENTS.map(|ty| format!("{ty}s: &[{ty}], ")).concat();
    format!("#[kernel(block = 1)] fn sums({params}out: &mut [u64]) {{\n{body}}}")
}

/// Compiles a source to its proven variant, whose loads from aligned buffers are marked as tuning would mark them.
fn joined(source: &str) -> Verified {
    let variants = front::lower_source(source).and_then(passes::prepare);
    let mut kernel = variants.unwrap_or_else(|errors| panic!("{errors:?}\n{source}")).fastest().clone().into_inner();
    let mut body = std::mem::take(&mut kernel.body);
    body.walk_mut(&mut |body| {
        for stmt in &mut body.stmts {
            let StmtKind::Effect { effect: Effect::Load { address, align }, .. } = &mut stmt.kind else { continue };
            let offset = match kernel.def(*address) {
                Def::Param(_) => Some(0),
                Def::Op(Op::Offset { base, index, stride }) if matches!(kernel.def(base), Def::Param(_)) => {
                    kernel.constant_bytes(index, stride)
                }
                _ => None,
            };
            *align = offset.map_or(*align, |offset| 1 << (offset | 16).trailing_zeros());
        }
    });
    kernel.body = body;
    Verified::new(kernel).unwrap()
}

/// Makes a launch of one thread, from the address of each buffer.
fn launch(kernel: &Kernel, addresses: impl IntoIterator<Item = Const>) -> Launch {
    let lens = kernel.contents.iter().map(|contents| Const::u64(size_of::<Bytes>() as u64 / contents.element_size));
    let params = addresses.into_iter().zip(lens).flat_map(<[Const; 2]>::from).collect();
    Launch { params, block_dim: [1; 3], grid_dim: [1; 3], warp_size: 1 }
}

#[track_caller]
fn assert_agree(source: &str, kernel: &Verified, rng: &mut Rng) {
    let jit = Jit::new(kernel).unwrap();
    for _ in 0..8 {
        let mut byte = |_| if rng.bool() { rng.u8(..) } else { rng.choice([0, 1, 127, 128, 255]).unwrap() };
        let mut buffers = [(); ELEMENTS.len() + 1].map(|()| Bytes(std::array::from_fn(&mut byte)));

        let mut machine = Machine::new(1 << 20);
        let addresses = buffers.map(|bytes| machine.add_buffer(Region::new(bytes.0.to_vec(), Access::Write)));
        machine.run(kernel, &launch(kernel, addresses), Thread::default()).unwrap();

        let addresses =
            buffers.each_mut().map(|it| Const::new(Scalar::Ptr, (&raw mut *it).expose_provenance() as u128));
        // SAFETY: the buffers are live, aligned, as long as the launch says, and longer than any index of the kernel's.
        assert!(unsafe { jit.run(&launch(kernel, addresses), [0; 3], [0; 3]) }.is_ok());
        let results = buffers[ELEMENTS.len()].0.chunks(8).zip(machine.regions[ELEMENTS.len()].bytes.chunks(8));
        for (index, (packed, plain)) in results.enumerate() {
            assert_eq!(packed, plain, "at `out[{index}]` in\n{source}");
        }
    }
}

fn ptx_of(kernel: &Verified) -> String {
    llvm::ptx(kernel, Sm::VOLTA).unwrap().text
}

#[test]
fn packed_sums_agree_with_plain_ones() {
    let seeds = std::env::var("PACKED_SEEDS").map_or(40, |count| count.parse().unwrap());
    let dots = ["dp4a", "dp2a.lo", "dp2a.hi"]
        .into_iter()
        .flat_map(|name| ["u32.u32", "u32.s32", "s32.u32", "s32.s32"].map(|signs| format!("{name}.{signs}")));
    let others = ["vabsdiff4.u32.u32.u32 ", "vabsdiff4.u32.u32.u32.add", "sad.u32", "sad.s32"].map(String::from);
    let mut windows = 0;
    let mut counts = BTreeMap::from_iter(dots.chain(others).map(|opcode| (opcode, 0)));
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let source = source(rng);
        let kernel = joined(&source);
        assert_agree(&source, &kernel, rng);
        let parts = words::find(&kernel, &Provenance::of(&kernel));
        windows += parts.values().filter(|part| matches!(part.place, Place::Unaligned(_))).count();
        let ptx = ptx_of(&kernel);
        counts.iter_mut().for_each(|(opcode, count)| *count += ptx.matches(&**opcode).count());
    }
    assert!(counts.values().all(|&count| count > 0) && windows > 0, "{counts:?}, {windows}");
}

#[test]
fn a_word_takes_one_instruction() {
    for (term, opcode) in [
        ("i8s[K] as i32 * i8s[8 + K] as i32", "dp4a.s32.s32"),
        ("(u8s[K] as i16 * i8s[K] as i16) as i32", "dp4a."),
        ("u8s[K] as i32", "dp4a.u32.u32"),
        ("(u32s[0] >> 8 * K & 15) as i32 * i8s[K] as i32", "dp4a."),
        ("u8s[K].abs_diff(u8s[8 + K]) as i32", "vabsdiff4.u32.u32.u32.add"),
        ("(u8s[K] as i32 - u8s[8 + K] as i32).abs()", "vabsdiff4.u32.u32.u32.add"),
        ("(u8s[K] as i32 - u8s[8 + K] as i32) * (u8s[K] as i32 - u8s[8 + K] as i32)", "dp4a.u32.u32"),
    ] {
        let sum = ["0", "1", "2", "3"].map(|lane| term.replace('K', lane)).join(" + ");
        let source =
            format!("#[kernel] fn k(u8s: &[u8], i8s: &[i8], u32s: &[u32], out: &mut [i32]) {{ out[0] = {sum}; }}");
        let ptx = ptx_of(&joined(&source));
        assert!(ptx.matches(opcode).count() == 1 && !ptx.contains("mul.") && !ptx.contains("mad."), "{term}: {ptx}");
    }
}
