//! What `prepare` decides and refuses before the split into variants.

use expect_test::{Expect, expect};
use kernel_compiler::{
    analysis::{
        provenance::{Origin, Origins, Provenance},
        uniformity::{Arrival, Uniformity},
    },
    ir::*,
    passes::prepare,
};

use crate::clean_up::{cleaned, raw};

/// The body is line 2.
fn kernel(body: &str) -> Kernel {
    let head = "#[kernel] fn k(a: &[usize], out: &mut [usize], n: usize, x: f32, y: f32) { let t = thread_idx().x;";
    raw(&format!("{head}\n{body}\n}}"))
}

fn prepared(body: &str) -> Verified {
    prepare(kernel(body)).unwrap_or_else(|errors| panic!("{errors:?} in\n{body}")).checked
}

fn check_errors(body: &str, expected: Expect) {
    let mut text = String::new();
    for error in prepare(kernel(body)).expect_err(body) {
        for (at, message) in [(error.at, error.message)].into_iter().chain(error.notes) {
            text += &format!("{}:{}: {message}\n", at.line, at.column);
        }
    }
    expected.assert_eq(&text);
}

#[test]
fn a_barrier_under_the_threads_index_is_refused() {
    check_errors(
        "if t < 16 { sync_threads(); } out[t] = 1;",
        expect![[r#"
        2:13: whether a thread reaches this barrier depends on its index, but all threads of a block that have not returned must reach the same call; move the call out of the condition, or give the loop the same number of iterations in every thread
        2:1: this condition depends on the thread's index
    "#]],
    );
    for body in [
        "if t < 16 { sync_threads(); } sync_threads();",
        "if t < 16 { out[0] = 1; sync_threads(); } else { sync_threads(); }",
        "let mut s = n; while s > 0 { if t < s { out[t] += 1; sync_threads(); } s /= 2; }",
        "for _ in 0..t { sync_threads(); } out[t] = 1;",
        "for i in 0..n { if i == t { continue; } sync_threads(); }",
        "for i in 0..n { sync_threads(); if i == t { break; } } sync_threads();",
        "if a[t] > 0 { sync_threads(); } out[t] = 1;",
        "let mut m = 1; if t < 4 { out[0] = 1; m = 2; } for _ in 0..m { sync_threads(); } out[t] = 1;",
        "let mut m = 0; while m * m < t { m += 1; } if m > 2 { sync_threads(); } out[t] = 1;",
    ] {
        let errors = prepare(kernel(body)).expect_err(body);
        assert!(errors.len() == 1 && errors[0].message.contains("this barrier"), "{errors:?} in\n{body}");
    }
}

#[test]
fn correct_barriers_are_accepted_and_graded() {
    use Arrival::*;
    for (body, arrival) in [
        ("if t < out.len() { out[t] = 1; } sync_threads(); out[t] = 2;", WholeBlock),
        ("if block_idx().x < n { sync_threads(); } out[t] = 1;", WholeBlock),
        ("if a[0] > 0 { sync_threads(); } out[t] = 1;", WholeBlock),
        ("for i in 0..n { sync_threads(); if t < i { continue; } if t < out.len() { out[t] = i; } }", WholeBlock),
        ("for _ in 0..n { sync_threads(); for j in t..out.len() { out[j] = 1; } } out[t] = 1;", WholeBlock),
        ("out[t] = 1; sync_threads(); out[t] = 2;", AllThatRemain),
        ("if t >= n { return; } sync_threads(); out[t] = 1;", AllThatRemain),
        ("if t < n { out[t] = 1; sync_threads(); out[t] = 2; }", AllThatRemain),
        ("if t >= n || t == 3 { out[0] = 1; return; } sync_threads(); out[t] = 1;", AllThatRemain),
        ("for i in (t..n).step_by(32) { out[i] = 1; sync_threads(); }", AllThatRemain),
        ("while out[0] > 0 { sync_threads(); } out[t] = 1;", Unproven),
        ("if warp::shuffle(t, 0) == 0 { sync_threads(); } out[t] = 1;", Unproven),
    ] {
        assert_eq!(Uniformity::of(&prepared(body)).arrival(), arrival, "{body}");
    }
}

#[test]
fn memory_past_the_limits_is_refused() {
    let shared =
        |words| format!("let p = shared::<[u32; 8192]>(); let q = shared::<[u32; {words}]>(); p[t] = 1; q[t] = 2;");
    prepared(&shared(4096));
    prepared("let _unused = shared::<[u32; 100_000]>();");
    check_errors(
        &shared(4097),
        expect![[r#"
        2:9: this kernel needs 49156 bytes of shared memory, 32768 of them here, but a block can have 49152 (48 KiB); use smaller or fewer `shared` arrays
    "#]],
    );
    prepared("let mut big = [0usize; 65536]; big[n] = 1; out[0] = big[t];");
    check_errors(
        "let mut big = [0usize; 65537]; big[n] = 1; out[0] = big[t];",
        expect![[r#"
        2:15: this kernel needs 524296 bytes of local variables, 524296 of them here, but a thread can have 524288 (512 KiB); use a smaller array, or pass a buffer
    "#]],
    );
}

/// Whether each loop is wholly unrolled, outer ones first.
fn unrolled(body: &str) -> Vec<bool> {
    let mut loops = Vec::new();
    prepared(body).body.walk(&mut |body| {
        if let Exit::Loop(inner) = &body.exit {
            loops.push(inner.unroll == Unroll::Full);
        }
    });
    loops
}

#[test]
fn loops_that_index_a_small_array_are_unrolled() {
    let tile = "let mut c = [[0; 8]; 8];
        for k in 0..n { for i in 0..8 { for j in (0..=i).rev() { c[i][j] += a[k]; } } } out[0] = c[7][3];";
    assert!(unrolled(tile).ends_with(&[false, true, true]), "{:?}", unrolled(tile));
    assert_eq!(unrolled("let mut c = [0; 4]; for i in 0..4 { c[i] = a[i]; } out[0] = c[n];"), [false]);
    assert_eq!(unrolled("let mut c = [0; 4]; for i in 0..n { c[i] = a[i]; } out[0] = c[1];"), [false]);
    assert_eq!(unrolled("let mut c = [0; 4]; for i in 0..9999 { c[i % 4] += a[i]; } out[0] = c[1];"), [false]);
}

#[test]
fn an_unroll_past_the_limit_is_refused() {
    assert_eq!(unrolled("#[unroll] for i in 0..1000 { out[i] = i; }"), [true]);
    assert_eq!(unrolled("#[unroll(4)] for i in 0..1_000_000_000 { out[i] = i; }"), [false]);
    check_errors(
        "#[unroll] for i in 0..1_000_000_000 { out[i] = i; }",
        expect![[r#"
        2:11: unrolling this loop would give more than 100000 operations; unroll it in part, as with `#[unroll(4)]`, or remove the attribute
    "#]],
    );
    for body in [
        "#[unroll] for i in 0..300 { #[unroll] for j in 0..300 { out[i] = j; } }",
        "#[unroll(1024)] for i in 0..n { #[unroll(64)] for j in 0..n { out[i] = j; } }",
    ] {
        assert_eq!(prepare(kernel(body)).expect_err(body).len(), 1);
    }
}

#[test]
fn products_fuse_unless_the_options_forbid_it() {
    let body = "let r = (x * y + 1.0, x * x - y, x - y * y, x * 3.0 - x * 3.0);
        if n < out.len() { out[n] = r.0.max(r.1).max(r.2).max(r.3) as usize; }";
    expect![[r#"
        kernel k(a: read align 8, a.len(): u64, out: write align 8, out.len(): u64, n: u64, x: f32, y: f32) {
          v0: f32 = fma $x, $y, 1.0f32
          v1: f32 = neg $y
          v2: f32 = fma $x, $x, v1
          v3: f32 = fma v1, $y, $x
          v4: f32 = mul $x, 3.0f32
          v5: f32 = sub v4, v4
          v6: bool = ge $n, $out.len()
          if v6 {
            return
          }
          v7: f32 = max v0, v2
          v8: f32 = max v7, v3
          v9: f32 = max v8, v5
          v10: u64 = convert v9
          v11: ptr = offset.8 $out, $n
          store.8 v11, v10
          return
        }
    "#]]
    .assert_eq(&prepared(body).to_string());
    let mut strict = kernel(body);
    strict.options.math.fma = false;
    assert!(!prepare(strict).expect("it is valid").checked.to_string().contains("fma"));
}

#[test]
fn provenance_follows_pointers_through_jumps_and_local_memory() {
    let origins_of_last_load = |body| {
        let kernel = cleaned(kernel(body));
        let mut last = None;
        kernel.body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Effect { effect: Effect::Load { address, .. }, .. } = stmt.kind {
                last = Some(address);
            }
        });
        let Origins::Known(origins) = Provenance::of(&kernel).origins(last.expect("it loads")).clone() else {
            return vec!["unknown".to_owned()];
        };
        let name = |origin| match origin {
            Origin::Buffer(param) => kernel.params[param].name.clone(),
            Origin::Memory(memory) => kernel.memories[memory].name.to_string(),
        };
        origins.into_iter().map(name).collect()
    };
    assert_eq!(
        origins_of_last_load("let mut p = &a[0]; for _ in 0..n { p = &out[1]; } let v = *p; out[0] = v;"),
        ["a", "out"]
    );
    assert_eq!(origins_of_last_load("let both = [&a[0], &a[1]]; out[0] = *both[n];"), ["a"]);
}

#[test]
fn the_verifier_finds_each_kind_of_fault() {
    let broken = |damage: fn(&mut Kernel)| {
        let mut kernel = cleaned(kernel("for i in 0..n { out[i] = 1; } out[n] = 2;"));
        damage(&mut kernel);
        Verified::new(kernel).expect_err("it is damaged").rule
    };
    assert!(matches!(broken(|k| k.body.stmts.reverse()), BrokenRule::OutOfScope(_)));
    assert!(matches!(broken(|k| k.body.stmts.push(k.body.stmts[1].clone())), BrokenRule::DefinedTwice(_)));
    assert!(matches!(broken(|k| k.body.stmts.push(k.body.stmts[0].clone())), BrokenRule::LabelPlacedTwice));
    assert!(matches!(broken(|k| k.body.stmts[1].id = k.body.stmts[0].id), BrokenRule::StmtPlacedTwice));
    let jump_back_in = |k: &mut Kernel| {
        let StmtKind::Block { label, .. } = k.body.stmts[0].kind else { panic!("{k}") };
        k.body.exit = Exit::Jump { label, args: Vec::new() };
    };
    assert!(matches!(broken(jump_back_in), BrokenRule::LabelOutOfScope));
    let add_param = |k: &mut Kernel| {
        let StmtKind::Block { label, .. } = k.body.stmts[0].kind else { panic!("{k}") };
        k.add_label_param(label, Scalar::U8);
    };
    assert!(matches!(broken(add_param), BrokenRule::Arguments { .. }));
    let mix_types = |k: &mut Kernel| {
        let (a, b) = (k.constant(Const::u32(1)), k.constant(Const::u64(1)));
        let sum = k.new_op(Op::Binary(Binary::Max, a, b));
        let stmt = k.new_stmt(StmtKind::Let(sum), k.at);
        k.body.stmts.push(stmt);
    };
    assert!(matches!(broken(mix_types), BrokenRule::Operation(_)));
}

#[test]
fn the_verifier_refuses_writes_to_read_only_memory() {
    let broken_rule = |body: &str| {
        let source = format!(
            "const TABLE: [u32; 2] = [1, 2];
             #[kernel] fn k(n: usize, a: &[u32], out: &mut [u32]) {{
                 let (input, output) = (a.as_ptr().cast_mut(), out.as_mut_ptr());
                 unsafe {{ {body} }}
             }}"
        );
        let kernel = kernel_compiler::front::lower_source(&source).unwrap();
        Verified::new(cleaned(kernel)).err().map(|error| error.rule)
    };
    for (body, name) in [
        ("*input.add(n) = 1;", "a"),
        ("*TABLE.as_ptr().cast_mut().add(n) = 1;", "TABLE"),
        ("Atomic::from_mut(&mut *input).fetch_add(1, Relaxed);", "a"),
        ("*(if n > 1 { output } else { input }) = 1;", "a"),
        ("let mut p = output; for _ in 0..n { *p = 1; p = input; }", "a"),
        ("let all = [(input, output), (input.add(1), output)]; *all[n].0 = 1;", "a"),
        ("let mut all = [input; 99]; all[n] = input.add(1); *all[7] = 1;", "a"),
    ] {
        assert_eq!(broken_rule(body), Some(BrokenRule::ReadOnly(name.to_owned())), "{body}");
    }
    for body in [
        "let mut p = input; let value = *p; p = output; *p = value;",
        "let all = [(input, output), (input.add(1), output)]; *all[n].1 = *all[n].0;",
        "let all = ([input; 2], [output; 2]); *all.1[n] = *all.0[n];",
    ] {
        assert_eq!(broken_rule(body), None, "{body}");
    }
}

#[test]
fn lanes_that_would_wait_at_different_calls_are_refused() {
    check_errors(
        "if t < 20 { out[t] = warp::sum(t); } sync_threads();",
        expect![[r#"
            2:22: some lanes of a warp would wait at this call while others wait at another, but all that have not returned must reach the same warp operation; move the call out of the condition, or give the whole warp one condition with `warp::any`
            2:1: this condition differs between the lanes of a warp
        "#]],
    );
    for body in [
        "if t == 40 { out[0] = warp::shuffle(t, 0); } sync_threads();",
        "if warp::lane() == 0 { warp::sync(); } out[t] = warp::sum(t);",
        "if t % 2 == 0 { out[t] = warp::shuffle(t, 0); } else { warp::sync(); }",
        "if global_idx().x < n { out[t] = warp::sum(t); } out[0] = block::sum(t);",
        "if a[t] > 0 { out[t] = warp::sum(t); } sync_threads();",
        "let mut v = 0; for i in (t..n).step_by(32) { v += warp::shuffle(i, 0); } out[t] = warp::sum(v);",
        "let mut i = t; while i < n { i += 1 + warp::shuffle(i, 0); } sync_threads();",
    ] {
        let errors = prepare(kernel(body)).err().unwrap_or_default();
        assert!(errors.len() == 1 && errors[0].message.contains("some lanes of a warp"), "{errors:?} in\n{body}");
    }
}

#[test]
fn whole_warps_may_skip_a_warp_operation_and_so_may_lanes_that_end() {
    for body in [
        "if t < 32 { out[t] = warp::sum(t); } sync_threads();",
        "if t / warp::size() == 1 { out[t] = warp::sum(t); } sync_threads();",
        "if global_idx().x / 32 < n { out[t] = warp::sum(t); } sync_threads();",
        "if t < 32 * n { out[t] = warp::sum(t); } sync_threads();",
        "if t / n == 0 { out[t] = warp::sum(t); } sync_threads();",
        "if t < block_dim().x / 2 { out[t] = warp::sum(t); } sync_threads();",
        "if a[t / 32] > 0 { out[t] = warp::sum(t); } sync_threads();",
        "if a[t].max(warp::shuffle_xor(a[t], 1)) > 0 { out[t] = warp::sum(t); } sync_threads();",
        "if warp::any(t < 20) { out[t] = warp::sum(t); } sync_threads();",
        "for _ in 0..t / 32 { out[t] += warp::sum(t); } sync_threads();",
        "for i in (t..n).step_by(32) { out[i] = 1; } out[t] = warp::sum(t);",
        "if t >= 20 { return; } out[t] = warp::sum(t); sync_threads();",
        "if t < n { out[t] = warp::sum(t) + block::sum(t); }",
    ] {
        prepared(body);
    }
}
