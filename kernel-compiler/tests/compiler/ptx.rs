//! Properties of the PTX that Rust source becomes.

use kernel_abi::artifact::Ptx;
use kernel_compiler::{
    back::llvm::{architectures, hangs_after_panic, ptx},
    front::lower_source,
    ir::ParamLayout,
    passes::{Variants, prepare},
};

use crate::ptxas;

/// Compiles the variant that a valid launch gets.
#[track_caller]
fn compile(source: &str) -> Ptx {
    let Variants { checked, proven, .. } = prepare(lower_source(source).unwrap()).unwrap();
    let kernel = proven.map_or(checked, |proven| proven.kernel);
    let ptx = ptx(&kernel, architectures(&kernel)[0]).unwrap();
    ptxas::assemble(&ptx);
    assert_declares(&ptx, &kernel.param_layout());
    ptx
}

/// Asserts that the entry's declared parameters, which the driver goes by, match the runtime's `layout`.
#[track_caller]
fn assert_declares(ptx: &Ptx, layout: &ParamLayout) {
    let number = |text: &str| text.trim_matches(|c: char| !c.is_ascii_digit()).parse::<u64>().unwrap();
    let mut end = 0u64;
    for declaration in ptx.text.lines().filter_map(|line| line.trim().strip_prefix(".param ")) {
        let words: Vec<_> = declaration.split([' ', '[']).collect();
        let (align, size) = match words[..] {
            [".align", align, ".b8", _, size] => (number(align), number(size)),
            _ => (number(words[0]) / 8, number(words[0]) / 8),
        };
        let start = end.next_multiple_of(align);
        assert!(start == 0 || layout.offsets.values().any(|&offset| offset == start), "{declaration}");
        end = start + size;
    }
    assert_eq!(end, layout.size);
}

/// The opcodes, with their qualifiers, that start with `prefix`.
fn opcodes<'a>(ptx: &'a Ptx, prefix: &str) -> Vec<&'a str> {
    let opcodes = ptx.text.lines().filter_map(|line| line.split_whitespace().find(|word| !word.starts_with('@')));
    opcodes.filter(|opcode| opcode.starts_with(prefix)).collect()
}

/// Checks how many instructions start with each prefix.
#[track_caller]
fn check(source: &str, expected: &[(&str, usize)]) {
    let ptx = compile(source);
    let found: Vec<_> = expected.iter().map(|&(prefix, _)| (prefix, opcodes(&ptx, prefix).len())).collect();
    assert_eq!(found, expected, "{}", ptx.text);
}

const STORE_ONE: &str = "#[kernel] fn one(out: &mut [u32]) { out[0] = 1; }";

#[test]
fn a_remainder_of_a_counter_stays_in_32_bits() {
    let source = "#[kernel(block = 32)] fn k(out: &mut [u32]) {
        let (rows, t) = (shared::<[[u32; 33]; 3]>(), thread_idx().x);
        for step in 1..=200 {
            rows[step % 3][t] = rows[(step - 1) % 3][t + 1] + 1;
            sync_threads();
        }
        out[t] = rows[0][t];
    }";
    check(source, &[("mul.hi.u64", 0)]);
}

#[test]
fn the_version_is_the_first_that_has_volta() {
    let ptx = compile(STORE_ONE);
    assert_eq!((ptx.architecture.number, ptx.version), (70, (6, 0)));
    assert!(ptx.text.contains(".target sm_70"));
    assert_eq!(ptx, compile(STORE_ONE), "the output is deterministic");
}

#[test]
fn any_name_gives_a_valid_entry() {
    let names =
        [("saxpy", "saxpy_kernel"), ("WARP_SZ", "WARP_SZ_kernel"), ("größe", "gruf6udfe_kernel"), ("_1", "_1_kernel")];
    for (name, entry) in names {
        let ptx = compile(&format!(
            "#[kernel] fn {name}(out: &mut [u32]) {{ let 表 = shared::<[u32; 4]>(); 表[thread_idx().x % 4] = 1; out[0] = 表[0]; }}"
        ));
        assert_eq!(ptx.entry, entry);
        assert!(ptx.text.contains(&format!(".entry {entry}(")));
    }
}

#[test]
fn accesses_through_a_helper_name_their_memory() {
    let source = "
        fn copy(from: &f32, to: &mut f32) { *to = *from; }
        #[kernel(block = 64)]
        fn reverse(input: &[f32], output: &mut [f32]) {
            let (tile, t) = (shared::<[f32; 64]>(), thread_idx().x);
            copy(&input[t], &mut tile[t]);
            sync_threads();
            copy(&tile[63 - t], &mut output[t]);
        }";
    let named = [("ld.global.nc", 1), ("st.shared", 1), ("ld.shared", 1), ("st.global", 1)];
    check(source, &[named.as_slice(), &[("st.", 2), ("cvta", 0), ("bar.sync", 1), (".reqntid", 1)]].concat());
}

#[test]
fn a_writable_buffer_is_never_read_through_the_constant_cache() {
    let source = "
        fn first(data: &[u32]) -> u32 { data[0] }
        #[kernel]
        fn stale(data: &mut [u32], out: &mut [u32]) {
            let before = first(data);
            sync_threads();
            out[thread_idx().x] = before ^ first(data);
        }";
    check(source, &[("ld.global.nc", 0), ("ld.global", 2)]);
}

#[test]
fn writable_buffers_do_not_overlap() {
    let source = "#[kernel] fn twice(a: &mut [u32], b: &mut [u32]) { let i = global_idx().x; b[i] = a[i]; a[i] += 1; b[i] += a[i]; }";
    check(source, &[("ld.global", 1), ("st.global", 2)]);
}

#[test]
fn a_check_of_unwritten_shared_memory_stays() {
    let source = "#[kernel] fn wild(out: &mut [u32]) { let index = shared::<[usize; 2]>(); out[index[thread_idx().x % 2]] = 1; }";
    let ptx = compile(source);
    assert!(!opcodes(&ptx, "setp").is_empty() && !opcodes(&ptx, "exit").is_empty(), "{}", ptx.text);
    assert_eq!(opcodes(&ptx, "trap"), [""; 0]);
}

#[test]
fn small_arrays_live_in_registers() {
    for (rows, columns) in [(1, 4), (12, 12)] {
        let source = format!(
            "#[kernel] fn sum(data: &mut [u32], rounds: u32) {{
                let mut cells = [[0u32; {columns}]; {rows}];
                for round in 0..rounds {{
                    for i in 0..{rows} {{ for j in 0..{columns} {{ cells[i][j] += data[i] * data[j] ^ round; }} }}
                }}
                let mut sum = 0;
                for i in (0..{rows}).rev() {{ for j in 0..={columns} - 1 {{ sum = sum * 3 + cells[i][j]; }} }}
                data[0] = sum;
            }}"
        );
        check(&source, &[(".local", 0)]);
    }
}

#[test]
fn an_argument_that_is_indexed_at_run_time_is_read_in_place() {
    let source = "
        #[derive(Clone, Copy)] enum Step { Add(f32), Scale { by: f32, twice: bool } }
        #[derive(Clone, Copy)] struct Plan { count: usize, steps: [Step; 8], shifts: [u32; 70] }
        fn last(steps: [Step; 8], n: usize) -> Step { steps[7 - n % 8] }
        #[kernel]
        fn apply(odd: u8, bytes: [u8; 3], plan: Plan, out: &mut [f32], weights: [f32; 5]) {
            let i = global_idx().x;
            if i >= plan.count { return; }
            let mut sum = (odd + bytes[i % 3]) as f32 + plan.shifts[i % 70] as f32;
            for k in 0..i % 5 { sum += weights[k]; }
            if let Step::Add(x) = last(plan.steps, i) { sum += x; }
            out[i] = match plan.steps[i % 8] { Step::Scale { by, twice: true } => sum * by, _ => sum };
        }";
    // With no compare-and-swap there is no panic, so the prover knew `plan.count` for an argument.
    check(source, &[(".local", 0), ("atom", 0)]);
}

#[test]
fn an_argument_that_is_written_is_each_threads_own() {
    let source = "
        #[kernel]
        fn bump(mut table: [u32; 9], out: &mut [u32]) {
            table[thread_idx().x % 9] += 1;
            out[thread_idx().x] = table[0] + table[block_idx().x % 9];
        }";
    check(source, &[(".local", 1), ("st.param", 0)]);
}

#[test]
fn an_aligned_struct_moves_in_one_access() {
    let source = "
        #[derive(Clone, Copy)] #[repr(C, align(16))] struct Quad { x: f32, y: f32, z: f32, w: f32 }
        #[kernel(block = 32)]
        fn copy(from: &mut [Quad], to: &mut [Quad]) {
            let (tile, t) = (shared::<[Quad; 32]>(), thread_idx().x);
            tile[t] = from[t];
            sync_threads();
            to[t] = tile[t ^ 1];
        }";
    check(source, &[("ld.global", 1), ("st.shared", 1), ("ld.shared", 1), ("st.global", 1)]);
}

#[test]
fn neighbouring_shared_floats_are_loaded_together() {
    let source = "
        #[kernel(block = 256)]
        fn rows(out: &mut [f32]) {
            let (tile, t) = (shared::<[f32; 256]>(), thread_idx().x);
            tile[t] = out[t];
            sync_threads();
            let mut sum = 0.0;
            for i in 0..8 { sum += tile[t / 16 * 8 + i]; }
            out[t] = sum;
        }";
    check(source, &[("ld.shared", 2)]);
}

#[test]
fn a_barrier_that_threads_may_reach_apart_is_not_aligned() {
    let source = "
        #[kernel]
        fn apart(out: &mut [u32], go: &mut [u32]) {
            let t = thread_idx().x;
            if go[0] != 0 { sync_threads(); }
            out[t] = 1;
        }";
    check(source, &[("barrier.sync", 1), ("bar.sync", 0)]);
}

#[test]
fn collectives_ask_who_is_there_only_if_a_thread_may_be_missing() {
    let asks = |body: &str| {
        let ptx = compile(&format!(
            "#[kernel(block = 128)] fn k(n: usize, x: &mut [u32]) {{ let t = thread_idx().x; {body} }}"
        ));
        !opcodes(&ptx, "vote").is_empty() || ptx.text.contains(".red.popc")
    };
    assert!(!asks("x[t] = block::scan(x[t], u32::max) + block::sum(x[t]);"));
    assert!(!asks("let mut v = 0; for _ in 0..t { v += x[t] * v; } for _ in 0..n { v = block::sum(v); } x[t] = v;"));
    assert!(!asks("if block_idx().x > n { return; } let v = warp::sum(x[t]); if t > 3 { return; } x[t] = v;"));
    let counted = |options| {
        format!(
            "let v: u32; unsafe {{ ptx!(\"popc.b32 {{}}, {{}};\", out(reg) v, in(reg) x[t], options({options})) }};"
        )
    };
    assert!(!asks(&format!("{} x[t] = block::sum(v);", counted("pure, nomem"))));
    assert!(asks(&format!("{} x[t] = block::sum(v);", counted("nomem"))));
    assert!(asks("if t < n { x[t] = warp::sum(x[t]); }"));
    assert!(asks("if t >= n { return; } x[t] = block::sum(x[t]);"));
    assert!(asks("x[t] = block::sum(x[x[t] as usize]);"));
    assert!(asks("for i in 0..n { x[t] = warp::sum(x[t]); if t == i { break; } }"));
}

#[test]
fn a_barrier_is_not_copied_into_branches() {
    let source = "
        #[kernel]
        fn twice(out: &mut [u32]) {
            let (cell, t) = (shared::<u32>(), thread_idx().x);
            if t == 0 { *cell += 5; }
            sync_threads();
            if t == 0 { out[0] = *cell; }
        }";
    check(source, &[("bar", 1)]);
}

#[test]
fn atomics_show_their_order_and_scope() {
    let source = "
        #[kernel]
        fn publish(flag: &[Atomic<u32>], out: &mut [u32]) {
            flag[0].fetch_add(1, Release);
            out[0] = flag[1].fetch_add(2, Acquire);
            shared::<[Atomic<u64>; 2]>()[thread_idx().x % 2].fetch_add(3, Relaxed);
        }";
    check(source, &[("red.release.gpu.global", 1), ("atom.acquire.gpu.global", 1), ("red.relaxed.cta.shared", 1)]);
}

#[test]
fn unroll_attributes_are_obeyed() {
    for (attribute, stores) in [("#[unroll]", 200), ("#[unroll(4)]", 4), ("#[unroll(1)]", 1)] {
        let source =
            format!("#[kernel] fn fill(out: &mut [u32]) {{ {attribute} for i in 0..200 {{ out[i * 9] = 1; }} }}");
        check(&source, &[("st.global", stores)]);
    }
}

#[test]
fn each_math_switch_changes_its_own_instructions() {
    let body = "fn k(x: &mut [[f32; 4]]) { let [a, b, c, d] = x[0]; x[0] = [a * b + c, a / b, c.sqrt(), d + a]; }";
    for (options, expected) in [
        ("", ["fma.rn.f32", "div.rn.f32", "sqrt.rn.f32", "add.rn.f32"]),
        ("fma = false", ["mul.rn.f32", "div.rn.f32", "sqrt.rn.f32", "add.rn.f32"]),
        ("ftz = true", ["fma.rn.ftz.f32", "div.rn.ftz.f32", "sqrt.rn.ftz.f32", "add.rn.ftz.f32"]),
        ("prec_div = false", ["fma.rn.f32", "div.full.f32", "sqrt.rn.f32", "add.rn.f32"]),
        ("prec_sqrt = false", ["fma.rn.f32", "div.rn.f32", "sqrt.approx.f32", "add.rn.f32"]),
        ("math = \"fast\"", ["fma.rn.ftz.f32", "div.approx.ftz.f32", "sqrt.approx.ftz.f32", "add.rn.ftz.f32"]),
        ("ftz = false, math = \"fast\"", ["fma.rn.f32", "div.approx.f32", "sqrt.approx.f32", "add.rn.f32"]),
        ("math = \"strict\", fma = true", ["fma.rn.f32", "div.rn.f32", "sqrt.rn.f32", "add.rn.f32"]),
    ] {
        let ptx = compile(&format!("#[kernel({options})] {body}"));
        expected.iter().for_each(|it| assert!(!opcodes(&ptx, it).is_empty(), "no {it} for `{options}`: {}", ptx.text));
    }
}

#[test]
fn halves_use_native_and_packed_instructions() {
    for (ty, architecture) in [("f16", "sm_70"), ("bf16", "sm_90")] {
        let head = format!("#[kernel(arch = [\"{architecture}\"])] fn k(a: {ty}, ");
        let one = format!("{head} x: &mut [{ty}]) {{ x[0] = a * x[0] + a; x[9] -= a; }}");
        check(&one, &[(&format!("fma.rn.{ty}"), 1), (&format!("sub.rn.{ty}"), 1), ("cvt", 0)]);
        let eight = format!(
            "#[derive(Clone, Copy)] #[repr(C, align(16))] struct Eight([{ty}; 8]);
            {head} x: &[Eight], y: &mut [Eight]) {{
                let (x, y) = (x[global_idx().x].0, &mut y[global_idx().x]);
                *y = Eight(std::array::from_fn(|k| (a * x[k] + y.0[k]) * x[k]));
            }}"
        );
        check(&eight, &[("ld.global", 2), ("st.global", 1)]);
        if let Some(sass) = ptxas::sass(&compile(&eight)) {
            assert_eq!(sass.matches("HFMA2").count() + sass.matches("HMUL2").count(), 8, "{sass}");
        }
    }
}

#[test]
fn bf16_is_compiled_for_each_architecture_that_helps_it() {
    let names =
        |source: &str| architectures(&lower_source(source).unwrap()).iter().map(|sm| sm.number).collect::<Vec<_>>();
    assert_eq!(names("#[kernel] fn k(x: &mut [bf16]) { x[0] = -x[1]; }"), [70, 80, 90]);
    assert_eq!(names("#[kernel] fn k(x: &mut [f16]) { x[0] = -x[1]; }"), [70]);
}

#[test]
fn a_table_is_in_constant_memory_unless_threads_read_different_places() {
    let read = |index| {
        format!("const T: [u32; 4] = [2, 3, 5, 7]; #[kernel] fn k(i: usize, x: &mut [u32]) {{ x[0] = T[{index}]; }}")
    };
    check(&read("i % 4"), &[("ld.const", 1), ("ld.global.nc", 0)]);
    check(&read("thread_idx().x % 4"), &[("ld.const", 0), ("ld.global.nc", 1)]);
}

#[test]
fn orderings_and_scopes_reach_the_instructions() {
    let source = "#[kernel] fn k(x: &[Atomic<u32>]) {
        let near = shared::<Atomic<u32>>();
        near.store(x[0].load(Acquire), Relaxed);
        x[0].store(near.load(SeqCst), Release);
        fence(AcqRel);
        x[0].fetch_or(1, Relaxed);
        let _ = x[0].compare_exchange(1, 2, Release, Acquire);
    }";
    let expected = [
        "ld.acquire.gpu.global",
        "st.relaxed.cta.shared",
        "fence.sc.cta",
        "st.release.gpu.global",
        "fence.acq_rel.gpu",
        "red.relaxed.gpu.global.or",
        "atom.acq_rel.gpu.global.cas",
    ];
    check(source, &expected.map(|instruction| (instruction, 1)));
}

#[test]
fn inline_ptx_keeps_its_text_and_its_operands_stay_in_registers() {
    let source = r#"#[kernel] fn k(x: &mut [u32]) {
        let (mut sum, is_odd): (u32, bool);
        sum = x[0];
        unsafe {
            ptx!("{{ // $0 \"e\" \\", "add.u32 {sum}, {sum}, {}; setp.eq.u32 {1}, {sum}, 1; st.u32 [{2}], 3; }}",
                const 7, out(reg) is_odd, in(reg) x.as_mut_ptr(), sum = inout(reg) sum);
        }
        x[1] = if is_odd { sum } else { 9 };
    }"#;
    let ptx = compile(source);
    assert!(ptx.text.contains(r#"{ // $0 "e" \"#) && ptx.text.contains(", 7; setp") && !ptx.text.contains(".local"));
}

#[test]
fn a_short_negation_is_widened_so_that_it_wraps() {
    let source = "#[kernel] fn k(x: &[i16], y: &mut [[i32; 4]]) {
        y[0] = [-x[0], x[1].wrapping_abs(), x[2] - x[3], 5 - x[4]].map(i32::from);
    }";
    check(source, &[("neg.s16", 0), ("abs.s16", 0), ("sub.s16", 0)]);
    if let Some(sass) = ptxas::sass(&compile("#[kernel] fn k(x: &[i16], y: &mut [i32]) { y[0] = (-x[0]).into(); }")) {
        let after_negation = sass.split_once("-R").unwrap().1;
        assert!(after_negation.contains("PRMT"), "the sign is not extended: {sass}");
    }
}

#[test]
fn an_instruction_or_a_cluster_that_the_architecture_lacks_is_refused() {
    let refusal = |source: &str| {
        let kernel = prepare(lower_source(source).unwrap()).unwrap().checked;
        ptx(&kernel, architectures(&kernel)[0]).err().map(|error| error.message)
    };
    let fence = |arch| {
        format!(
            r#"#[kernel(arch = "{arch}")] fn k() {{ unsafe {{ ptx!("wgmma.fence.sync.aligned;", options(sm_90a)) }} }}"#
        )
    };
    assert_eq!(refusal(&fence("sm_90a")), None);
    for arch in ["sm_80", "sm_90", "sm_100a"] {
        assert!(
            refusal(&fence(arch)).unwrap().contains(&format!("needs sm_90a, but this kernel is compiled for {arch};"))
        );
    }
    assert!(refusal("#[kernel(block = 32, cluster = 2)] fn k() {}").unwrap().starts_with("a cluster needs sm_90,"));
    assert!(
        compile(r#"#[kernel(block = 32, cluster = 2, arch = "sm_90")] fn k() {}"#)
            .text
            .contains(".reqnctapercluster 2, 1, 1")
    );
}

#[test]
fn an_array_operand_is_a_list_of_registers() {
    let source = r#"#[kernel] fn k(x: &mut [[u32; 2]], y: &mut [u64]) {
        unsafe { ptx!(concat!("mov", ".b64 {}, {{{}}};"), out(reg) y[0], in(reg) x[0], options(pure, nomem)) };
    }"#;
    assert!(
        compile(source)
            .text
            .lines()
            .any(|line| line.contains("mov.b64") && line.contains("{%r") && line.contains(", %r"))
    );
}

#[test]
fn an_instruction_gets_the_version_of_ptx_that_it_names() {
    let product = r#"#[kernel(arch = "sm_89")] fn k(a: &[[u32; 4]], b: &[[u32; 2]], c: &mut [[f32; 4]]) {
        unsafe {
            ptx!(
                "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 {{{0}}}, {{{1}}}, {{{2}}}, {{{0}}};",
                inout(reg) c[0], in(reg) a[0], in(reg) b[0], options(nomem, sm_89, ptx_8_4),
            )
        };
    }"#;
    let Ptx { text, version, .. } = compile(product);
    assert!(version == (8, 4) && text.contains(".version 8.4\n"), "{text}");

    let source =
        |options| format!(r#"#[kernel(arch = "sm_90")] fn k() {{ unsafe {{ ptx!("", options({options})) }} }}"#);
    let version = |options| {
        let kernel = prepare(lower_source(&source(options)).unwrap()).unwrap().checked;
        ptx(&kernel, architectures(&kernel)[0]).unwrap().version
    };
    // LLVM knows nothing of the last.
    let versions = ["sm_90", "sm_90, ptx_8_0", "ptx_7_0", "ptx_12_1"].map(version);
    assert_eq!(versions, [(8, 3), (8, 0), (8, 0), (12, 1)]);
    for options in ["ptx_84", "ptx_8_10", "ptx_8_4, ptx_8_5"] {
        assert!(lower_source(&source(options)).is_err(), "{options}");
    }
}

#[test]
fn a_family_has_its_instructions_in_its_later_members() {
    let source = |arch| {
        let fence = r#"ptx!("tcgen05.fence::before_thread_sync;", options(sm_100f))"#;
        format!(r#"#[kernel(arch = "{arch}")] fn k() {{ unsafe {{ {fence} }} }}"#)
    };
    for arch in ["sm_100f", "sm_100a", "sm_103f", "sm_103a"] {
        assert!(compile(&source(arch)).text.contains(&format!(".target {arch}\n")));
    }
    for arch in ["sm_100", "sm_110f", "sm_120f", "sm_121f"] {
        assert!(
            compile(&format!(r#"#[kernel(arch = "{arch}")] fn k() {{}}"#)).text.contains(&format!(".target {arch}\n"))
        );
        let kernel = prepare(lower_source(&source(arch)).unwrap()).unwrap().checked;
        assert!(ptx(&kernel, architectures(&kernel)[0]).unwrap_err().message.contains("needs sm_100f"));
    }
}

#[test]
fn a_module_tells_whether_it_waits() {
    let source = r#"#[kernel] fn k() {
        if kernel_runtime::target::sm() >= 90 { unsafe { ptx!("bar.sync 1, 64;", options(waits)) } }
    }"#;
    let kernel = prepare(lower_source(source).unwrap()).unwrap().checked;
    let waits = Vec::from_iter(architectures(&kernel).into_iter().map(|sm| hangs_after_panic(&kernel, sm).unwrap()));
    assert_eq!(waits, [false, false, true]);
}

/// Counts the loops of the checked variant that look for a panic. Each masks its count of iterations once.
#[track_caller]
fn polls(body: &str) -> usize {
    let source = format!(
        "#[kernel(block = 64)] fn k(n: u32, x: &[u32], out: &mut [u32], flag: &[Atomic<u32>]) {{
            let (cell, mut i, mut sum) = (shared::<u32>(), 0u32, 0u32);
            if thread_idx().x == 0 {{ *cell = n; }}
            sync_threads();
            {body}
        }}"
    );
    let kernel = prepare(lower_source(&source).unwrap()).unwrap().checked;
    let ptx = ptx(&kernel, architectures(&kernel)[0]).unwrap();
    ptxas::assemble(&ptx);
    ptx.text.lines().filter(|line| line.contains("and.b32") && line.ends_with(" 1023;")).count()
}

#[test]
fn a_loop_that_another_thread_steers_looks_for_a_panic() {
    for steered in [
        "while warp::shuffle(i, 0) < n { i += 1; }",
        "while warp::any(i < n) { i += 1; }",
        "while block::any(i < n) { i += 1; }",
        "while *cell != i { sync_threads(); i += 1; }",
        "while out[1] != i { sync_threads(); i += 1; }",
        "while flag[0].load(Relaxed) == 0 {}",
        "for k in 0..*cell { i = i * i + k; }",
        "while i < n { if *cell == 0 { i = i * 3 + 1; sum = x[i as usize]; } sync_threads(); }",
        "let mut own = [0; 8]; while own[n as usize % 8] == 0 { own[i as usize % 8] = warp::shuffle(i, 0); i += 1; }",
        "loop { i += 1; if warp::any(i < n) { continue; } if x[i as usize] == 0 { break; } }",
    ] {
        assert!(polls(&format!("{steered} out[0] = i + sum;")) > 0, "{steered}");
    }
}

#[test]
fn no_other_loop_looks_for_a_panic() {
    for unsteered in [
        "for k in 0..n { sum += x[k as usize] + *cell; sync_threads(); } out[0] = sum;",
        "for k in 0..x[0] { sum += warp::shuffle(sum + k, 0); } out[0] = sum;",
        "for k in 0..n { sum += x[warp::shuffle(k, 0) as usize]; } out[0] = sum;",
        "for k in 0..n { if warp::any(x[k as usize] == 0) { continue; } out[k as usize] = 1; }",
        "if *cell == 0 { for k in 0..n { out[k as usize] = 1; } }",
        // This one cannot panic.
        "while warp::any(i < n) { i += 1; } if let Some(first) = out.first_mut() { *first = i; }",
    ] {
        assert_eq!(polls(unsteered), 0, "{unsteered}");
    }
}

/// Counts the votes of a kernel that has this body and can panic at its end.
#[track_caller]
fn votes(body: &str) -> usize {
    let source = format!(
        "#[kernel(block = 64)] fn k(x: &[u32], out: &mut [u32]) {{
            let mut v = thread_idx().x as u32;
            {body}
            out[x.first().map_or(0, |&first| first as usize)] = v;
        }}"
    );
    opcodes(&compile(&source), "vote.sync").len()
}

/// A missing lane would make some lanes leave the loop for the barrier, and the rest wait for them at a shuffle.
#[test]
fn a_warp_that_a_panic_could_split_looks_for_a_missing_lane() {
    let largest = "v = v.max(warp::shuffle_xor(v, 1)); v = v.max(warp::shuffle_xor(v, 2));";
    assert_eq!(votes(&format!("loop {{ v = x[v as usize]; {largest} if v == 0 {{ break; }} }} sync_threads();")), 1);
    assert!(
        votes(&format!("v = x[v as usize]; {largest} if v > 9 {{ v = warp::shuffle(v, 0); }} sync_threads();")) > 0
    );
    assert_eq!(votes(&format!("v = x[v as usize]; {largest} if v > 9 {{ out[1] = 1; }} sync_threads();")), 0);
    assert_eq!(votes("v = 1; while v > 0 { v = warp::shuffle(x[v as usize], 0); } sync_threads();"), 0);
}

#[test]
fn a_collective_asks_who_is_there_after_a_loop_that_may_end_threads() {
    let wait = "let cell = shared::<[Atomic<u32>; 1]>(); while cell[0].load(Relaxed) == 0 {}";
    assert_eq!(votes(&format!("v = warp::sum(v); v = block::sum(v); {wait}")), 0);
    assert!(votes(&format!("{wait} v = warp::sum(v);")) > 0);
    assert!(votes("let cell = shared::<u32>(); for _ in 0..*cell { v = v * v + 1; } v = warp::sum(v);") > 0);
}

#[test]
fn a_warp_reduces_integers_with_one_instruction_from_ampere() {
    for (ty, reduction, opcode) in [
        ("i32", "warp::sum(v)", Some("redux.sync.add.s32")),
        ("u32", "block::sum(v)", Some("redux.sync.add.u32")),
        ("i32", "warp::reduce(v, |a, b| a.min(b))", Some("redux.sync.min.s32")),
        ("u32", "warp::reduce(v, u32::max)", Some("redux.sync.max.u32")),
        ("u32", "warp::reduce(v, |a, b| b ^ a)", Some("redux.sync.xor.b32")),
        ("i32", "warp::reduce(v, |a, b| a - b)", None),
        ("i32", "warp::reduce(v, |a, _| a + a)", None),
        ("i32", "warp::reduce(v, |a, b| a + b + 1)", None),
        ("u64", "warp::sum(v)", None),
        ("f32", "warp::sum(v)", None),
    ] {
        let source = format!(
            "#[kernel(block = 64)] fn k(x: &mut [{ty}]) {{ let v = x[thread_idx().x]; x[thread_idx().x] = {reduction}; }}"
        );
        let variants = prepare(lower_source(&source).unwrap()).unwrap();
        let newest = ptx(variants.fastest(), architectures(&variants.checked).pop().unwrap()).unwrap();
        ptxas::assemble(&newest);
        assert_eq!(opcodes(&newest, "redux"), Vec::from_iter(opcode), "{reduction}");
        assert_eq!(opcodes(&newest, "shfl").is_empty(), opcode.is_some(), "{reduction}");
        assert_eq!(opcodes(&compile(&source), "redux"), [""; 0]);
    }
}

#[test]
fn a_cast_rounds_and_saturates_in_one_instruction() {
    let source = "#[kernel] fn k(x: f32, y: f64, out: &mut [u8]) { (out[0], out[1]) = (x.floor() as u8, y.ceil() as i32 as u8); }";
    check(source, &[("cvt.rmi.u8.f32", 1), ("cvt.rpi.s32.f64", 1), ("cvt.r", 2), ("min", 0), ("max", 0)]);
}
