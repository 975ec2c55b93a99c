//! What `prepare`, its analyses and the verifier decide. `filetests/` has the kernels that they refuse.

use kernel_compiler::{
    analysis::{
        provenance::{Origin, Origins, Provenance},
        uniformity::{Arrival, Uniformity},
    },
    ir::*,
    passes::prepare,
};

use crate::support::{cleaned, raw};

/// Lowers a kernel with this body.
fn kernel(body: &str) -> Kernel {
    let head = "#[kernel] fn k(a: &[usize], out: &mut [usize], n: usize, x: f32, y: f32) { let t = thread_idx().x;";
    raw(&format!("{head}\n{body}\n}}"))
}

fn prepared(body: &str) -> Verified {
    prepare(kernel(body)).unwrap_or_else(|errors| panic!("{errors:?} in\n{body}")).checked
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
fn an_unroll_within_the_limit_is_kept() {
    assert_eq!(unrolled("#[unroll] for i in 0..1000 { out[i] = i; }"), [true]);
    assert_eq!(unrolled("#[unroll(4)] for i in 0..1_000_000_000 { out[i] = i; }"), [false]);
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
